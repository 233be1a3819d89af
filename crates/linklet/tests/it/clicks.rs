use futures_util::future::join_all;
use linklet_core::{
    Time,
    links::Link,
    stats::{NewClicks, Round, Totals},
};
use linklet_testkit::{ADMIN_KEY, App, Backend, eventually};
use serde_json::{Value, json};

use crate::{URL, store_of};

in_both_forms!(
    only_a_persons_get_is_a_click,
    counts_are_exact_across_redirectors_and_a_clean_stop,
    statistics_belong_to_one_link_and_go_with_it,
);

const DESKTOP: &str = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0";
const PHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) Mobile/15E148";

/// The statistics, once they show this many clicks.
async fn stats_at(app: &App, code: &str, clicks: u64) -> Value {
    let stats =
        async || app.api().get(&format!("/v1/urls/{code}/stats?days=2")).key(ADMIN_KEY).await.json;
    let took =
        eventually("the clicks to show", async || stats().await["clicks"].as_u64() >= Some(clicks))
            .await;
    println!("shown after {took:?}");
    stats().await
}

async fn only_a_persons_get_is_a_click(backend: Backend) {
    let app = App::start(
        backend,
        &[("COUNTRY_HEADER", "CF-IPCountry"), ("TRUSTED_PROXIES", "127.0.0.1")],
    )
    .await;
    let code = app.shorten(URL).await;
    for _ in 0..3 {
        app.redirectors[0]
            .call("HEAD", &format!("/{code}"))
            .header("user-agent", DESKTOP)
            .await
            .expect(302);
    }
    app.visit(&code)
        .header("user-agent", DESKTOP)
        .header("sec-purpose", "prefetch")
        .await
        .expect(302);
    app.visit(&format!("{code}+")).header("user-agent", DESKTOP).await.expect(200);
    app.visit(&code).header("user-agent", "Slackbot-LinkExpanding 1.0").await.expect(302);
    let visit = app.visit(&code).header("user-agent", PHONE).header("cf-ipcountry", "de");
    visit.header("referer", "https://www.News.example:8443/secret?path").await.expect(302);

    let stats = stats_at(&app, &code, 1).await;
    let one = |name| json!([{ "name": name, "clicks": 1 }]);
    assert_eq!([&stats["clicks"], &stats["botClicks"]], [1, 1]);
    assert_eq!(
        [&stats["referrers"], &stats["devices"], &stats["countries"]],
        [&one("news.example"), &one("mobile"), &one("DE")]
    );
    let days = stats["days"].as_array().unwrap();
    assert_eq!(
        (days.len(), days.iter().filter_map(|day| day["clicks"].as_u64()).sum::<u64>()),
        (2, 1)
    );
    assert_eq!(app.api().get("/v1/urls").key(ADMIN_KEY).await.items()[0]["clicks"], 1);
}

async fn counts_are_exact_across_redirectors_and_a_clean_stop(backend: Backend) {
    let app = App::start(backend, &[("DRAIN", "0"), ("COUNTRY_HEADER", "cf-ipcountry")]).await;
    let code = app.shorten(URL).await;
    let visit = |n: usize| {
        let visit = app.redirectors[n % 2]
            .visit(&code)
            .header("user-agent", DESKTOP)
            .header("cf-ipcountry", "DE");
        visit.header("referer", &format!("https://{n}.example/")).into_future()
    };
    for wave in 0..6 {
        join_all((wave * 100..wave * 100 + 100).map(visit)).await;
    }
    for redirector in &app.redirectors {
        redirector.process.terminate();
        assert!(redirector.process.ended().await.success());
        redirector.process.restart();
        redirector.ready().await;
    }
    let stats = stats_at(&app, &code, 600).await;
    let referrers = stats["referrers"].as_array().unwrap();
    assert_eq!(stats["clicks"], 600);
    assert_eq!(referrers.iter().filter_map(|share| share["clicks"].as_u64()).sum::<u64>(), 600);
    assert!(referrers.len() <= 250 && referrers[0]["name"] == "(other)");
    assert_eq!(stats["countries"], json!([]), "the peer is not trusted");
}

async fn statistics_belong_to_one_link_and_go_with_it(backend: Backend) {
    let app = App::start(backend, &[("RETENTION", "2s")]).await;
    let store = store_of(&app).await;
    let clicked = async |body: Value| -> Link {
        let code = app.create(body).key(ADMIN_KEY).await.expect(201).field("code");
        assert_eq!(stats_at(&app, &code, 0).await["clicks"], 0);
        eventually("a redirect", async || {
            app.visit(&code).header("user-agent", DESKTOP).await.status == 302
        })
        .await;
        assert_eq!(stats_at(&app, &code, 1).await["clicks"], 1);
        store.link(&code.parse().unwrap()).await.unwrap().unwrap()
    };
    let prolonged =
        clicked(json!({ "longUrl": URL, "alias": "prolonged", "expiresIn": "4s" })).await;
    app.edit("prolonged", json!({ "expiresAt": null })).key(ADMIN_KEY).await.expect(200);
    let first = clicked(json!({ "longUrl": URL, "alias": "name" })).await;
    app.delete("name").key(ADMIN_KEY).await.expect(204);
    // Not by `GET`, which could be counted later than this short retention allows for.
    let is_gone = async || app.redirectors[0].call("HEAD", "/name").await.status == 410;
    eventually("the delete to spread", is_gone).await;
    let second = clicked(json!({ "longUrl": URL, "alias": "name", "expiresIn": "4s" })).await;

    let kept = async || store.totals(&[first.id, second.id, prolonged.id]).await.unwrap();
    eventually("the purge", async || kept().await.len() <= 1).await;
    assert!(kept().await.contains_key(&prolonged.id));
}

/// Or clicks that are written late would start them anew, with no time to be purged at.
#[tokio::test]
async fn statistics_of_a_replaced_link_wait_for_its_last_clicks() {
    let app = App::start(Backend::Sqlite, &[("RETENTION", "forever")]).await;
    let store = store_of(&app).await;
    let create = async || {
        app.create(json!({ "longUrl": URL, "alias": "name" })).key(ADMIN_KEY).await.expect(201);
        store.link(&"name".parse().unwrap()).await.unwrap().unwrap()
    };
    let old = create().await;
    app.delete("name").key(ADMIN_KEY).await.expect(204);
    let new = create().await;

    let due = NewClicks::of(
        &Link { purge_at: Some(Time::now()), ..new.clone() },
        Totals::default(),
        [].into(),
    );
    store.add_clicks(vec![due], Round::IMPORT, None).await.unwrap();
    let kept = async |link: &Link| !store.totals(&[link.id]).await.unwrap().is_empty();
    eventually("a purge", async || !kept(&new).await).await;
    assert!(kept(&old).await);
}

#[tokio::test]
async fn counting_can_be_turned_off() {
    let app = App::start(Backend::Sqlite, &[("CLICKS", "off")]).await;
    let code = app.shorten(URL).await;
    app.visit(&code).header("user-agent", DESKTOP).await.expect(302);
    app.api().process.terminate();
    app.api().process.ended().await;
    app.api().process.restart();
    app.api().ready().await;
    assert_eq!(stats_at(&app, &code, 0).await["clicks"], 0);
}
