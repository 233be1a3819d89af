//! Deliveries, to receivers on loopback.

use std::collections::HashSet;

use linklet_testkit::{ADMIN_KEY, App, Backend, eventually};
use serde_json::json;

use crate::{
    OTHER_URL, URL,
    cli::linklet,
    click, create_as, each,
    importing::import,
    make,
    receiver::{LOOPBACK, Received, Receiver, SILENT, read},
};

in_both_forms!(
    a_team_gets_its_own_events_once_and_signed,
    a_delivery_keeps_its_id_through_failures_and_restarts,
    clicks_come_in_batches_that_add_up,
    refused_events_hold_up_no_other_and_can_be_sent_again,
);

async fn a_team_gets_its_own_events_once_and_signed(backend: Backend) {
    const LINKS: usize = 250;
    let app = App::start(backend, &[LOOPBACK]).await;
    let key = app.issue_key(json!({ "owner": "team", "role": "manager" })).await.field("key");
    let (team, all) = (Receiver::start(204).await, Receiver::start(200).await);
    let webhook = team.subscribe(&app, &key, &["link.updated", "link.created"]).await;
    let of_admin = all.subscribe(&app, ADMIN_KEY, &["link.deleted"]).await;
    let never_sent = json!({ "url": team.url, "events": ["block.created"] });
    let path = format!("/v1/webhooks/{}", webhook.field("id"));
    for call in [
        app.api().post("/v1/webhooks", &never_sent),
        app.api().call("PATCH", &path).body(&never_sent),
    ] {
        call.key(&key).await.expect_problem(400, "block.created");
    }
    make(&app, "theirs", json!({})).await;
    create_as(&app, "ours", json!({})).key(&key).await.expect(201);
    app.edit("ours", json!({ "longUrl": OTHER_URL })).key(&key).await.expect(200);
    app.delete("ours").key(&key).await.expect(204);
    app.shorteners[1]
        .post("/v1/bulk", json!({ "items": vec![json!({ "longUrl": URL }); LINKS] }))
        .key(&key)
        .await
        .expect(200);

    team.at_least(LINKS + 2).await;
    eventually("the end", async || read(&app, &webhook, "").await.json["waiting"] == 0).await;
    let calls = team.at_least(0).await;
    assert_eq!(
        (calls.len(), calls.iter().map(Received::id).collect::<HashSet<_>>().len()),
        (LINKS + 2, LINKS + 2)
    );
    assert!(calls.iter().all(|it| it.is_signed_with(&webhook.field("secret"))
        && !it.is_signed_with(&of_admin.field("secret"))));
    let edit = app.api().get("/v1/urls/ours/history").key(&key).await.items()[1].clone();
    let told = calls.iter().find(|it| it.id() == edit["id"]).unwrap();
    assert_eq!(told.json, json!({ "type": "link.updated", "timestamp": edit["at"], "data": edit }));
    assert_eq!(all.at_least(1).await[0].json["data"]["link"]["code"], "ours");

    let listed = app.api().get("/v1/webhooks").key(&key).await;
    assert!(listed.items().len() == 1 && !listed.text().contains("whsec_"));
    assert_eq!(read(&app, &webhook, "/deliveries").await.items().len(), 50);
    linklet(&app, &["webhooks", "edit", &of_admin.field("id"), "--event", "link.created"], "")
        .success();
    make(&app, "later", json!({})).await;
    assert_eq!(all.at_least(2).await[1].json["data"]["subject"], "later");
    let test = async |app: &App| {
        app.api()
            .post(&format!("/v1/webhooks/{}/test", of_admin.field("id")), "")
            .key(ADMIN_KEY)
            .await
    };
    assert_eq!(test(&app).await.json["status"], 200);

    let copy = App::start(Backend::Sqlite, &[LOOPBACK]).await;
    import(&copy, linklet(&app, &["export", "--format", "jsonl"], "").success().out, &[]).success();
    assert!(read(&copy, &of_admin, "").await.field("disabledReason").contains("import"));
    test(&copy).await.expect(200);
    assert!(all.at_least(4).await[3].is_signed_with(&of_admin.field("secret")));
}

async fn a_delivery_keeps_its_id_through_failures_and_restarts(backend: Backend) {
    let app = App::start(backend, &[LOOPBACK]).await;
    let receiver = Receiver::start(307).await;
    let webhook = receiver.subscribe(&app, ADMIN_KEY, &["link.created"]).await;
    make(&app, "first", json!({})).await;
    eventually("the failure", async || {
        read(&app, &webhook, "").await.json["failingSince"].is_string()
    })
    .await;
    // The next attempt is under way when every shortener is killed.
    *receiver.status.lock() = SILENT;
    let before = receiver.at_least(0).await.len();
    receiver.at_least(before + 1).await;
    for shortener in &app.shorteners {
        shortener.process.restart();
        shortener.ready().await;
    }
    *receiver.status.lock() = 200;
    eventually("the success", async || read(&app, &webhook, "").await.json["waiting"] == 0).await;

    let (calls, attempts) = (receiver.at_least(3).await, read(&app, &webhook, "/deliveries").await);
    assert!(
        calls
            .iter()
            .all(|it| (it.id(), &it.text, &*it.path) == (calls[0].id(), &calls[0].text, "/hook"))
    );
    let [last, .., first] = attempts.items() else { panic!("{}", attempts.text()) };
    assert!(
        last["ok"] == true
            && first["error"].as_str().unwrap().contains("redirects are not followed")
    );
}

async fn refused_events_hold_up_no_other_and_can_be_sent_again(backend: Backend) {
    const LINKS: usize = 260;
    let app = App::start(backend, &[LOOPBACK]).await;
    let receiver = Receiver::start(422).await;
    let webhook = receiver.subscribe(&app, ADMIN_KEY, &["link.created"]).await;
    let links = json!({ "items": vec![json!({ "longUrl": URL }); LINKS] });
    app.api().post("/v1/bulk", links).key(ADMIN_KEY).await.expect(200);
    let shown = async |field: &str| read(&app, &webhook, "").await.json[field].clone();
    eventually("an attempt at each", async || shown("refused").await == LINKS).await;
    let refused = |flags: &[&str]| {
        linklet(&app, &[&["webhooks", "refused", &webhook.field("id")], flags].concat(), "")
            .success()
            .out
    };
    let listed = refused(&[]);
    assert!(listed.lines().count() == LINKS && listed.lines().all(|it| it.ends_with("\t422")));

    *receiver.status.lock() = 200;
    receiver.calls.lock().clear();
    refused(&["--resend"]);
    eventually("all to arrive", async || {
        shown("waiting").await == 0 && shown("refused").await == 0
    })
    .await;
    let arrived: HashSet<_> = receiver.calls.lock().iter().map(|it| it.id().to_owned()).collect();
    assert_eq!(arrived, listed.lines().map(|it| it.split('\t').nth(2).unwrap().into()).collect());

    *receiver.status.lock() = 400;
    make(&app, "unwanted", json!({})).await;
    eventually("the refusal", async || shown("refused").await == 1).await;
    refused(&["--discard"]);
    assert_eq!([shown("refused").await, shown("waiting").await], [0, 0]);
}

async fn clicks_come_in_batches_that_add_up(backend: Backend) {
    let app = App::start(backend, &[LOOPBACK]).await;
    let key = app.issue_key(json!({ "owner": "team", "role": "manager" })).await.field("key");
    create_as(&app, "ours", json!({})).key(&key).await.expect(201);
    make(&app, "theirs", json!({})).await;
    let receiver = Receiver::start(200).await;
    receiver.subscribe(&app, &key, &["link.clicked"]).await;
    for nth in 0..40 {
        click(&app.redirectors[nth % 2], if nth < 30 { "OURS" } else { "theirs" })
            .await
            .expect(302);
    }
    app.visit("ours").await.expect(302);
    let sum = |field: &str| {
        let calls = receiver.calls.lock();
        let links = calls.iter().flat_map(|it| it.json["data"]["links"].as_array().unwrap());
        links
            .inspect(|link| assert_eq!(link["code"], "ours"))
            .map(|link| link[field].as_u64().unwrap())
            .sum::<u64>()
    };
    eventually("the clicks", async || (sum("clicks"), sum("botClicks")) == (30, 1)).await;
    assert!(receiver.at_least(1).await.len() < 10);
    assert!(
        !each(&app.api().get("/v1/events").key(ADMIN_KEY).await, "type").contains(&"link.clicked")
    );
}

#[tokio::test]
async fn a_dead_receiver_delays_nobody_and_is_switched_off_in_the_end() {
    let app = App::start(Backend::Sqlite, &[LOOPBACK, ("WEBHOOK_RETRY_TIME", "4s")]).await;
    let [silent, failing, gone, well] = [
        Receiver::start(SILENT).await,
        Receiver::start(500).await,
        Receiver::start(410).await,
        Receiver::start(200).await,
    ];
    let mut webhooks = Vec::new();
    for receiver in [&silent, &failing, &gone, &well] {
        webhooks.push(receiver.subscribe(&app, ADMIN_KEY, &["link.created"]).await);
    }
    app.api()
        .post("/v1/bulk", json!({ "items": vec![json!({ "longUrl": URL }); 250] }))
        .key(ADMIN_KEY)
        .await
        .expect(200);
    well.at_least(250).await;
    assert!(read(&app, &webhooks[0], "").await.json["waiting"].as_u64().unwrap() <= 200);
    for (webhook, words) in
        webhooks.iter().zip(["did not answer within 10s", "answered 500", "410 Gone"])
    {
        eventually(words, async || read(&app, webhook, "").await.json["disabled"] == true).await;
        let now = read(&app, webhook, "").await;
        assert!(now.field("disabledReason").contains(words), "{}", now.text());
    }
    assert!(silent.at_least(0).await.len() <= 16);

    *failing.status.lock() = 200;
    failing.calls.lock().clear();
    linklet(&app, &["webhooks", "edit", &webhooks[1].field("id"), "--enable"], "").success();
    make(&app, "later", json!({})).await;
    assert_eq!(
        failing.at_least(251).await.iter().map(Received::id).collect::<HashSet<_>>().len(),
        251
    );
    let told = app.api().get("/v1/events?limit=2").key(ADMIN_KEY).await;
    assert_eq!(told.items()[1]["changes"], json!({ "disabled": { "from": true, "to": false } }));
}

#[tokio::test]
async fn an_address_that_is_not_allowed_is_refused_when_it_is_given_and_at_each_call() {
    let (allowing, receiver) =
        (App::start(Backend::Sqlite, &[LOOPBACK]).await, Receiver::start(200).await);
    let by_name = receiver.url.replace("127.0.0.1", "localhost");
    let add = |app: &App, url: &str| {
        app.api()
            .post("/v1/webhooks", json!({ "url": url, "events": ["link.created"] }))
            .key(ADMIN_KEY)
    };
    let strict = App::start(Backend::Sqlite, &[]).await;
    for url in [&receiver.url, &by_name] {
        add(&strict, url).await.expect_problem(400, "LINKLET_WEBHOOK_NETWORKS");
        let webhook = add(&allowing, url).await.expect(201);
        import(
            &strict,
            linklet(&allowing, &["export", "--format", "jsonl"], "").success().out,
            &[],
        )
        .success();
        assert!(
            linklet(&strict, &["webhooks", "test", &webhook.field("id")], "")
                .failure("failed")
                .out
                .contains("public address")
        );
    }
    assert!(receiver.calls.lock().is_empty());

    add(&allowing, &receiver.url.replace("http://", "ftp://"))
        .await
        .expect_problem(400, "https://");
    add(&allowing, &receiver.url.replace("http://", "http://user:password@"))
        .await
        .expect_problem(400, "user name");
    let expiring = allowing
        .issue_key(json!({ "owner": "ops", "admin": true, "expiresAt": "2090-01-01T00:00:00Z" }))
        .await;
    let body = json!({ "url": receiver.url, "events": ["link.created"] });
    allowing
        .api()
        .post("/v1/webhooks", body)
        .key(&expiring.field("key"))
        .await
        .expect_problem(403, "outlast");
    let events = allowing.api().get("/v1/events").key(ADMIN_KEY).await.text();
    assert!(
        events.contains("webhook.created")
            && !events.contains("/hook")
            && !events.contains("whsec_")
    );
    let unknown = json!({ "url": receiver.url, "events": ["link.visited"] });
    allowing
        .api()
        .post("/v1/webhooks", unknown)
        .key(ADMIN_KEY)
        .await
        .expect_problem(400, "link.clicked, link.created");
    assert_eq!(
        each(&allowing.api().get("/v1/webhooks").key(ADMIN_KEY).await, "url"),
        [&receiver.url, &by_name]
    );
}
