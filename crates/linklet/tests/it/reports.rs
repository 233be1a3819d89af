//! `GET /v1/stats`.

use linklet_core::{Time, stats::Day};
use linklet_testkit::{ADMIN_KEY, Answer, App, Backend, eventually};
use serde_json::{Value, json};

use crate::{OTHER_URL, URL, cli::linklet, click, create_as, importing::import, store_of, tamper};

in_both_forms!(
    a_campaign_is_counted_across_links_and_redirectors,
    the_series_is_exact_in_every_zone,
    a_large_owner_is_read_from_the_links_that_were_clicked,
    an_import_says_that_it_leaves_out_days_that_would_be_purged,
);

const FOR_EVER: [(&str, &str); 1] = [("STATS_RETENTION", "forever")];
const HEADER: &str = "{\"linklet\":{\"format\":1}}\n";

async fn report(app: &App, query: &str) -> Answer {
    app.api().get(&format!("/v1/stats?{query}")).key(ADMIN_KEY).await
}

fn day(date: &str) -> i32 {
    Day::of(format!("{date}T00:00:00Z").parse().unwrap()).number()
}

/// A line of an archive, for a link of the admin's.
fn archived(code: &str, mut fields: Value) -> String {
    let link = json!({
        "code": code, "id": code, "version": 1, "isAlias": false, "longUrl": URL, "owner": "admin",
        "createdAt": "2020-01-01T00:00:00Z", "disabled": false, "blocked": false, "requires": [],
    });
    for (name, value) in link.as_object().unwrap() {
        fields.as_object_mut().unwrap().entry(name).or_insert(value.clone());
    }
    format!("{}\n", json!({ "link": fields }))
}

fn bring(app: &App, links: impl IntoIterator<Item = String>) {
    import(app, HEADER.to_owned() + &String::from_iter(links), &[]).success();
}

fn clicks(list: &Value) -> Vec<u64> {
    list.as_array().unwrap().iter().map(|it| it["clicks"].as_u64().unwrap()).collect()
}

async fn a_campaign_is_counted_across_links_and_redirectors(backend: Backend) {
    let app =
        App::start(backend, &[("TRUSTED_PROXIES", "127.0.0.1"), ("COUNTRY_HEADER", "x-country")])
            .await;
    let (key, stranger) = (app.key_for("team").await, app.key_for("stranger").await);
    app.add_domain(json!({ "host": "de.example" })).await.expect(201);
    let rules = json!([{ "when": { "query": { "r": true } }, "longUrl": OTHER_URL }]);
    for (alias, fields) in [
        ("a", json!({ "tags": ["Print"], "rules": rules, "forwardPath": true })),
        ("b", json!({ "tags": ["print"], "domain": "de.example" })),
        ("c", json!({})),
    ] {
        create_as(&app, alias, fields).key(&key).await.expect(201);
    }
    let knows = async || {
        app.redirectors[1].call("HEAD", "/b").header("host", "de.example").await.status == 302
    };
    eventually("the domain", knows).await;
    app.spread_on("de.example/a", 404, "").await;
    for n in 0..300 {
        for (nth, path, host) in
            [(0, ["A/x", "a?r", "a"][n % 3], "localhost"), (1, "b", "de.example")]
        {
            let visit =
                click(&app.redirectors[nth], path).header("host", host).header("x-country", "DE");
            let visit = visit.header("x-forwarded-for", &format!("198.18.0.{}", n % 200));
            visit.header("referer", "https://-x.example/").await.expect(302);
        }
    }
    app.visit("c").await.expect(302);
    click(&app.redirectors[0], "c").await.expect(302);
    let ask = |query: &str| app.api().get(&format!("/v1/stats?{query}")).key(&key);
    eventually("the clicks", async || ask("").await.json["clicks"] == 601).await;

    let campaign = ask("tag=PRINT").await.json;
    let all = |name| json!([{ "name": name, "clicks": 600 }]);
    let lists = ["referrers", "countries", "devices", "systems", "browsers", "targets"]
        .map(|it| campaign[it].clone());
    assert_eq!(
        lists,
        [all("-x.example"), all("DE"), all("desktop"), all("linux"), all("Firefox"), json!([])]
    );
    // The key is random, so this allows nine standard errors; and twice as many if midnight came between.
    let days = clicks(&campaign["series"]).iter().filter(|clicks| **clicks > 0).count() as u64;
    assert!((180..=220 * days).contains(&campaign["visitors"].as_u64().unwrap()), "{campaign}");
    assert_eq!(
        (campaign["series"].as_array().unwrap().len(), &campaign["links"][1]["domain"]),
        (30, &json!("de.example"))
    );
    let id = &app.api().get("/v1/urls/a").key(&key).await.json["rules"][0]["id"];
    let targets = json!([
        { "name": "default", "id": null, "longUrl": URL, "clicks": 200 },
        { "name": "rule 1", "id": id, "longUrl": OTHER_URL, "clicks": 100 },
    ]);
    assert_eq!(ask("code=a").await.json["targets"], targets);
    for (query, expected) in
        [("domain=de.example", 300), ("domain=de.example&code=b", 300), ("tag=none", 0)]
    {
        assert_eq!(ask(query).await.json["clicks"], expected, "{query}");
    }
    assert_eq!(ask("code=c").await.json["botClicks"], 1);
    assert_eq!(
        ask("format=csv&list=referrers").await.text(),
        "\u{feff}name,clicks\n'-x.example,600\n(direct),1\n"
    );

    assert_eq!(app.api().get("/v1/stats").key(&stranger).await.json["clicks"], 0);
    for query in ["code=a", "owner=team", "owner=*"] {
        app.api().get(&format!("/v1/stats?{query}")).key(&stranger).await.expect(403);
    }
    app.api().get("/v1/stats").await.expect(401);
    for (query, expected) in [("", 0), ("owner=team", 601), ("owner=*&tag=print", 600)] {
        assert_eq!(report(&app, query).await.json["clicks"], expected, "{query}");
    }
    let printed =
        linklet(&app, &["stats", "--owner", "team", "--days", "3", "--tz", "Asia/Tokyo"], "")
            .success()
            .out;
    assert!(
        printed.starts_with("clicks\t601\t")
            && printed.to_lowercase().contains("\ntag\tprint\t600\t")
            && printed.lines().all(|line| line.contains("Asia/Tokyo")),
        "{printed}"
    );
    let printed = linklet(&app, &["stats", "a", "--days", "3"], "").success().out;
    assert!(printed.contains("referrer\t-x.example\t300\tall time\n"), "{printed}");
}

async fn the_series_is_exact_in_every_zone(backend: Backend) {
    let app = App::start(backend, &FOR_EVER).await;
    let each_quarter: Value =
        (0..96).map(|n| (format!("q{n}"), 1)).chain([("dmobile".into(), 96)]).collect();
    let busy: Vec<_> = (day("2021-03-01")..day("2021-12-01"))
        .map(|day| json!([day, { "counts": each_quarter }]))
        .collect();
    let late = json!([[day("2021-06-01"), { "counts": { "q94": 1, "dmobile": 1 } }]]);
    let first_release = json!({ "clicks": 107, "days": [[day("2021-05-31"), 7, 2]] });
    bring(
        &app,
        [
            archived("busy", json!({ "stats": { "clicks": 1 }, "buckets": busy })),
            archived("late", json!({ "stats": first_release, "buckets": late })),
        ],
    );
    let series = async |query: &str| report(&app, query).await.expect(200).json["series"].clone();
    for (query, expected) in [
        ("from=2021-03-27&to=2021-03-29&tz=Europe/Berlin", vec![96, 92, 96]),
        ("from=2021-10-31&to=2021-10-31&tz=Europe/Berlin", vec![100]),
        ("from=2021-10-31&to=2021-10-31&tz=Europe/Berlin&interval=hour", vec![4; 25]),
        ("from=2021-10-03&to=2021-10-03&tz=Australia/Lord_Howe", vec![94]),
        ("from=2021-02-28&to=2021-03-02&tz=Asia/Kathmandu", vec![0, 73, 96]),
        ("from=2021-02-28&to=2021-02-28&tz=America/St_Johns", vec![14]),
        ("from=2021-09-05&to=2021-09-05&tz=America/Santiago", vec![92]),
        ("from=2021-06-05&to=2021-06-14&interval=week", vec![2 * 96, 7 * 96, 96]),
        ("from=2021-01-15&to=2021-04-01&interval=month", vec![0, 0, 31 * 96, 96]),
    ] {
        assert_eq!(clicks(&series(&format!("code=busy&{query}")).await), expected, "{query}");
    }
    let hours =
        series("code=busy&from=2021-04-04&to=2021-04-04&tz=Australia/Lord_Howe&interval=hour")
            .await;
    assert_eq!(clicks(&hours).iter().sum::<u64>(), 98);
    assert!(
        hours
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["start"].as_str().unwrap()[13..].starts_with(":00")),
        "{hours}"
    );
    let cut = report(&app, "code=busy&from=2021-07-01&to=2021-07-01&tz=Europe/Berlin").await.json;
    assert_eq!(json!([cut["listsAreExact"], cut["devices"][0]["clicks"]]), json!([false, 96]));

    let berlin =
        report(&app, "code=late&from=2021-05-31&to=2021-06-02&tz=Europe/Berlin").await.json;
    assert_eq!(clicks(&berlin["series"]), [7, 0, 1]);
    assert_eq!(berlin["series"][2]["start"], "2021-06-02T00:00:00+02:00");
    assert_eq!(
        ["clicks", "botClicks", "clicksWithoutDetail"].map(|it| berlin[it].clone()),
        [8, 2, 7]
    );
    let west = report(&app, "code=late&from=2021-05-31&to=2021-05-31&tz=America/Los_Angeles").await;
    assert_eq!(west.json["clicks"], 7);
}

async fn a_large_owner_is_read_from_the_links_that_were_clicked(backend: Backend) {
    let app = App::start(backend, &FOR_EVER).await;
    let today = Day::of(Time::now()).number();
    let by_first_release = |owner, days_ago: i32| json!({ "owner": owner, "stats": { "clicks": 5, "days": [[today - days_ago, 5, 0]] } });
    let clicked = [("old", "admin", 1), ("older", "admin", 90), ("theirs", "team", 1)];
    let clicked =
        clicked.map(|(code, owner, days_ago)| archived(code, by_first_release(owner, days_ago)));
    bring(&app, (0..2100).map(|n| archived(&format!("k{n}"), json!({}))).chain(clicked));
    create_as(&app, "new", json!({})).key(ADMIN_KEY).await.expect(201);
    click(&app.redirectors[0], "NEW").await.expect(302);
    eventually("the click", async || report(&app, "").await.json["clicks"] == 6).await;
    assert_eq!(clicks(&report(&app, "").await.json["links"]), [5, 1]);
    assert_eq!(report(&app, "owner=*").await.json["clicks"], 11);
    app.delete("old").key(ADMIN_KEY).await.expect(204);
    assert_eq!(report(&app, "").await.json["clicks"], 1);
}

async fn an_import_says_that_it_leaves_out_days_that_would_be_purged(backend: Backend) {
    let app = App::start(backend, &[("STATS_RETENTION", "7d")]).await;
    let today = Day::of(Time::now());
    let link = |code, days_ago: [i32; 2]| {
        let buckets = days_ago.map(|it| json!([today.number() - it, { "counts": { "q0": 1 } }]));
        archived(code, json!({ "stats": { "clicks": 2 }, "buckets": buckets }))
    };
    let file = HEADER.to_owned() + &link("old", [20, 0]) + &link("young", [5, 0]);
    for flags in [&["--dry-run"][..], &[]] {
        let said = import(&app, &file, flags).success().err;
        assert!(said.contains("\n1 had days of clicks that are older than"), "{said}");
    }
    let store = store_of(&app).await;
    let id = store.link(&"old".parse().unwrap()).await.unwrap().unwrap().id;
    assert_eq!(store.count_buckets(&[id], today.plus(-30)..=today).await, Ok(1));
    assert_eq!(report(&app, "").await.json["clicks"], 3);
    assert_eq!(app.api().get("/v1/urls/old/stats").key(ADMIN_KEY).await.json["clicks"], 2);
}

#[tokio::test]
async fn a_question_that_cannot_be_answered_whole_is_refused_or_says_so() {
    let app = App::start(Backend::Sqlite, &[("STATS_RETENTION", "7d")]).await;
    for (query, words) in [
        ("tz=Berlin", "Europe/Berlin"),
        ("from=1.3.2031", "such as 2031-03-01"),
        ("to=2031-02-30", "such as 2031-03-01"),
        ("from=2031-03-02&to=2031-03-01", "must not be after"),
        ("interval=year", "hour, day, week or month"),
        ("from=2000-01-01", "3660 days"),
        ("from=2020-01-01&to=2022-01-01&interval=hour", "10000 points"),
        ("code=a&tag=b", "cannot go with"),
        ("list=links", "format=csv"),
        ("format=csv&list=people", "referrers"),
        ("format=csv", "detail is purged"),
    ] {
        report(&app, query).await.expect_problem(400, words);
    }
    let today = Day::of(Time::now()).number();
    let buckets = [today - 5, today].map(|day| json!([day, { "counts": { "q0": 1 } }]));
    bring(&app, [archived("k", json!({ "stats": { "clicks": 2 }, "buckets": buckets }))]);
    let age = format!(
        "UPDATE buckets SET day = day - 15, purge_at = purge_at - 15 * 86400000 WHERE day < {today}"
    );
    tamper(&app, &age, Default::default()).await;
    let answer = report(&app, "").await.json;
    assert!(answer["clicks"] == 1 && answer["keptFrom"].is_string(), "{answer}");
    let db = rusqlite::Connection::open(app.store_url.trim_start_matches("sqlite:")).unwrap();
    let stored = || db.query_one("SELECT count(*) FROM buckets", [], |row| row.get::<_, u32>(0));
    // A start looks for old detail at once, and then every hour.
    app.api().process.restart();
    app.api().ready().await;
    eventually("the purge", async || stored() == Ok(1)).await;
    assert_eq!(app.api().get("/v1/urls/k/stats").key(ADMIN_KEY).await.json["clicks"], 2);
}
