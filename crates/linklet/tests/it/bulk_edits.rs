//! One change for many links.

use futures_util::future::join_all;
use linklet_testkit::{ADMIN_KEY, Answer, App, Backend, Service, retrying};
use serde_json::{Value, json};

use crate::{URL, cli::linklet, create_as, each, importing::import, make};

in_both_forms!(
    each_link_passes_the_rules_alone_and_gets_its_event,
    changes_at_the_same_time_lose_nothing,
    an_admin_blocks_all_of_an_owners_links,
);

pub(crate) async fn edit(app: &App, key: &str, body: Value) -> Answer {
    app.api().post("/v1/bulk/edit", body).key(key).await
}

pub(crate) fn counts(answer: &Answer) -> [u64; 3] {
    ["matched", "changed", "failed"]
        .map(|name| answer.json[name].as_u64().unwrap_or_else(|| panic!("{}", answer.text())))
}

async fn each_link_passes_the_rules_alone_and_gets_its_event(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let key = app.key_for("team").await;
    app.add_domain(json!({ "host": "a.example" })).await.expect(201);
    let rules = json!([{ "when": { "os": ["ios"] }, "longUrl": "https://old.example/ios" }]);
    for (alias, mut fields) in [
        ("plain", json!({ "longUrl": "https://old.example/a" })),
        ("routed", json!({ "rules": rules })),
        ("blocked", json!({ "longUrl": "https://old.example/b" })),
        ("right", json!({})),
        ("abroad", json!({ "longUrl": "https://old.example/c", "domain": "a.example" })),
    ] {
        fields["tags"] = json!(["Print", "2030"]);
        create_as(&app, alias, fields).key(&key).await.expect(201);
    }
    make(&app, "theirs", json!({ "longUrl": "https://old.example/d", "tags": ["print"] })).await;
    app.edit("blocked", json!({ "blocked": true })).key(ADMIN_KEY).await.expect(200);

    let mend = |dry_run| json!({ "filter": { "tag": "print", "domain": "*" }, "change": { "replaceInUrl": { "from": "old.example", "to": "new.example" } }, "dryRun": dry_run });
    let preview = edit(&app, &key, mend(true)).await;
    assert_eq!(app.visit("plain").await.location(), "https://old.example/a");
    let done = edit(&app, &key, mend(false)).await;
    assert_eq!((counts(&done), counts(&preview)), ([5, 3, 1], [5, 3, 1]));
    for list in ["examples", "failures"] {
        assert_eq!(done.json[list], preview.json[list]);
    }
    assert_eq!(
        (&done.json["failures"][0]["code"], &done.json["failures"][0]["problem"]["status"]),
        (&json!("blocked"), &json!(403))
    );
    app.spread("plain", 302, "https://new.example/a").await;
    let read = async |path: &str| app.api().get(&format!("/v1/urls/{path}")).key(ADMIN_KEY).await;
    assert_eq!(read("routed").await.json["rules"][0]["longUrl"], "https://new.example/ios");
    assert_eq!(each(&read("plain/history").await, "type"), ["link.updated", "link.created"]);
    assert_eq!(each(&read("right/history").await, "type"), ["link.created"]);

    let codes = json!([
        "plain",
        "plain",
        "abroad@a.example",
        read("right").await.field("shortUrl"),
        "theirs",
        "missing"
    ]);
    let retag = json!({ "codes": codes, "change": { "addTags": ["2031", "PRINT"], "removeTags": ["2030"], "title": "Fair" } });
    assert_eq!(counts(&edit(&app, &key, retag).await), [4, 3, 2]);
    assert_eq!(read("abroad?domain=a.example").await.json["tags"], json!(["Print", "2031"]));
    for (to, why) in [("javascript:", "javascript"), ("https://a.example/", "short URL")] {
        let bad = json!({ "codes": ["plain"], "change": { "replaceInUrl": { "from": "https://new.example/", "to": to } } });
        assert!(
            edit(&app, &key, bad).await.json["failures"][0]["problem"]["detail"]
                .as_str()
                .unwrap()
                .contains(why)
        );
    }

    let command = ["edit-many", "--where", "owner=team", "--where", "tag=2031", "--delete"];
    assert!(
        linklet(&app, &[&command[..], &["--dry-run"]].concat(), "")
            .success()
            .out
            .contains("plain\tdeletedAt: null -> ")
    );
    linklet(&app, &command, "")
        .success()
        .says("3 matched, 3 changed.\nTo undo this: linklet undo edit-");
    app.spread("plain", 410, "").await;
    linklet(&app, &["edit-many", "plain", "--title", "Late"], "").failure("1 failed");
}

/// Follows the cursor, and starts again if the store was too slow for some links, as the manual says.
/// Gives how many were changed, and how many got a 503 and so may have been.
async fn edit_until_done(shortener: &Service, mut body: Value) -> [u64; 2] {
    let (mut changed, mut unknown) = (0, 0);
    for _ in 0..5 {
        let unknown_before = unknown;
        loop {
            let send = async || shortener.post("/v1/bulk/edit", &body).key(ADMIN_KEY).await;
            let answer = retrying(send).await;
            changed += counts(&answer)[1];
            unknown += counts(&answer)[2];
            for failure in answer.json["failures"].as_array().unwrap() {
                assert_eq!(failure["problem"]["status"], 503, "{failure}");
            }
            body["cursor"] = answer.json["nextCursor"].clone();
            if body["cursor"].is_null() {
                break;
            }
        }
        if unknown == unknown_before {
            return [changed, unknown];
        }
    }
    panic!("links still fail in the fifth pass");
}

async fn changes_at_the_same_time_lose_nothing(backend: Backend) {
    const LINKS: u64 = 1100;
    let app = App::start(backend, &[]).await;
    let rows: String = (0..LINKS).map(|nth| format!("link{nth},{URL}\n")).collect();
    import(&app, format!("code,url\n{rows}"), &["--owner", "team"]).success();
    let add = async |nth: usize| {
        let change = json!({ "addTags": [format!("tag{nth}")] });
        let body = json!({ "filter": { "owner": "team" }, "change": change });
        let [changed, unknown] = edit_until_done(&app.shorteners[nth], body).await;
        assert!(changed <= LINKS && changed + unknown >= LINKS, "{changed} and {unknown} unknown");
    };
    join_all([add(0), add(1)]).await;
    let tags = linklet(&app, &["list", "--owner", "team", "--json"], "").success().out;
    assert_eq!(
        tags.lines().filter(|line| line.contains("tag0") && line.contains("tag1")).count() as u64,
        LINKS
    );

    let rest = json!({ "codes": ["link1", "link2", "link3"], "cursor": "2", "change": { "disabled": true } });
    assert_eq!(edit(&app, ADMIN_KEY, rest).await.json["examples"][0]["code"], "link3");
}

async fn an_admin_blocks_all_of_an_owners_links(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let key = app.key_for("spam").await;
    app.add_domain(json!({ "host": "a.example" })).await.expect(201);
    for (alias, fields) in
        [("live", json!({})), ("hidden", json!({})), ("abroad", json!({ "domain": "a.example" }))]
    {
        create_as(&app, alias, fields).key(&key).await.expect(201);
    }
    app.delete("hidden").key(&key).await.expect(204);
    assert_eq!(linklet(&app, &["blocks", "owner", "spam"], "").success().out, "3 blocked\n");
    assert_eq!(app.api().post("/v1/urls/hidden/restore", "").key(&key).await.json["blocked"], true);
    app.spread_on("a.example/abroad", 410, "").await;
    linklet(&app, &["edit-many", "--where", "owner=spam", "--where", "domain=*", "--unblock"], "")
        .success();
    app.spread("live", 302, URL).await;

    app.delete("live").key(&key).await.expect(204);
    linklet(&app, &["blocks", "owner", "spam"], "").success();
    let deleted = ["edit-many", "--where", "owner=spam", "--where", "state=deleted", "--unblock"];
    linklet(&app, &deleted, "").success();
    assert_eq!(app.api().post("/v1/urls/live/restore", "").key(&key).await.json["blocked"], false);
}

#[tokio::test]
async fn a_request_that_is_unclear_or_covers_everything_is_refused() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let (one, change) = (json!(["a"]), json!({ "title": "New" }));
    for (body, words) in [
        (json!({ "change": change }), "or codes must be given"),
        (json!({ "codes": one, "filter": { "tag": "a" }, "change": change }), "not both"),
        (json!({ "filter": {}, "change": change }), "filter is empty"),
        (json!({ "filter": { "domain": "*", "owner": "*" }, "change": change }), "filter is empty"),
        (json!({ "filter": { "owner": "team", "tag": "" }, "change": change }), "empty value"),
        (json!({ "filter": { "tags": "a" }, "change": change }), "unknown field `tags`"),
        (json!({ "codes": [], "change": change }), "1 to 10000"),
        (json!({ "codes": vec!["a"; 10_001], "change": change }), "1 to 10000"),
        (json!({ "codes": one, "change": {} }), "change is empty"),
        (json!({ "codes": one, "change": { "addTag": ["a"] } }), "addTags"),
        (json!({ "codes": one, "change": { "delete": true, "title": "New" } }), "alone"),
        (json!({ "codes": one, "change": { "tags": [], "addTags": ["a"] } }), "cannot go with"),
        (
            json!({ "codes": one, "change": { "replaceInUrl": { "from": "", "to": "a" } } }),
            "some text",
        ),
    ] {
        edit(&app, ADMIN_KEY, body).await.expect_problem(400, words);
    }
}

#[tokio::test]
async fn a_request_that_is_sent_twice_does_no_more_than_once() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let sale = make(&app, "sale", json!({})).await.field("shortUrl");
    make(&app, "trade", json!({ "longUrl": "https://example.com/docs/wholesale" })).await;
    let replace = |from: &str, to: &str| json!({ "codes": ["trade"], "change": { "replaceInUrl": { "from": from, "to": to } } });
    for request in [
        json!({ "filter": { "q": sale }, "change": { "delete": true } }),
        replace("/docs", "/docs/v2"),
    ] {
        for changed in [1, 0] {
            assert_eq!(counts(&edit(&app, ADMIN_KEY, request.clone()).await)[1], changed);
        }
    }
    assert!(
        edit(&app, ADMIN_KEY, replace("e", &"x".repeat(2048)))
            .await
            .text()
            .contains("would have over 8192 bytes")
    );
    for (from, to, stored) in [
        ("example.com", "New.example.com", "//new.example.com/"),
        ("example.com", "ü.example.com", "//xn--tda.example.com/"),
        ("/docs", "/docs/ü", "/docs/%C3%BC/"),
    ] {
        let refused = edit(&app, ADMIN_KEY, replace(from, to)).await;
        assert!(counts(&refused) == [1, 0, 1] && refused.text().contains(stored), "{refused:?}");
    }
    assert_eq!(app.visit("trade").await.location(), "https://example.com/docs/v2/wholesale");
}
