//! What Standard Webhooks advises, and real receivers rely on.

use std::{collections::HashSet, time::Duration};

use linklet_testkit::{ADMIN_KEY, App, Backend, eventually};
use serde_json::json;

use crate::{
    OTHER_URL, URL,
    cli::linklet,
    click,
    importing::import,
    make,
    receiver::{LOOPBACK, Received, Receiver, read},
};

in_both_forms!(
    retry_after_pauses_the_whole_webhook,
    bodies_stay_under_20_kb_and_leave_no_click_out,
    a_repeated_request_adds_one_webhook,
    after_a_rotation_both_secrets_sign_and_no_event_is_lost,
);

async fn make_many(app: &App, items: Vec<serde_json::Value>) {
    app.api().post("/v1/bulk", json!({ "items": items })).key(ADMIN_KEY).await.expect(200);
}

async fn retry_after_pauses_the_whole_webhook(backend: Backend) {
    const LINKS: usize = 30;
    let (app, receiver) = (App::start(backend, &[LOOPBACK]).await, Receiver::start(429).await);
    *receiver.retry_after.lock() = Some("8".into());
    let webhook = receiver.subscribe(&app, ADMIN_KEY, &["link.created"]).await;
    make_many(&app, vec![json!({ "longUrl": URL }); LINKS]).await;
    let shown = async |field: &str| read(&app, &webhook, "").await.json[field].clone();
    eventually("the failure", async || shown("failingSince").await.is_string()).await;
    *receiver.status.lock() = 200;
    make(&app, "later", json!({})).await;
    eventually("every event", async || {
        let arrived = receiver.calls.lock().iter().map(Received::id).collect::<HashSet<_>>().len();
        arrived == LINKS + 1 && shown("waiting").await == 0
    })
    .await;
    // Up to eight were under way when the first answer came.
    let calls = receiver.at_least(9).await;
    assert!(calls[8].at - calls[0].at >= Duration::from_secs(8));
    assert!(shown("pausedUntil").await.is_null() && shown("refused").await == 0);
}

#[tokio::test]
async fn a_pause_may_be_a_date_lasts_a_day_at_most_and_ends_with_a_test_or_a_new_address() {
    let (app, receiver) =
        (App::start(Backend::Sqlite, &[LOOPBACK]).await, Receiver::start(200).await);
    let webhook = receiver.subscribe(&app, ADMIN_KEY, &["link.created"]).await;
    let path = format!("/v1/webhooks/{}", webhook.field("id"));
    let pause_after = async |status, wait: &str| {
        (*receiver.status.lock(), *receiver.retry_after.lock()) = (status, Some(wait.into()));
        let at = app.api().post(&format!("{path}/test"), "").key(ADMIN_KEY).await.field("at");
        let until = read(&app, &webhook, "").await.json["pausedUntil"]
            .as_str()?
            .parse::<linklet_core::Time>();
        Some(until.unwrap().since(at.parse().unwrap()).as_secs())
    };
    for (status, wait, pause) in [
        (503, "Fri, 31 Dec 2100 23:59:59 GMT", Some(86_400)),
        (200, "600", None),
        (503, "Sun, 06 Nov 1994 08:49:37 GMT", None),
        (429, "soon", None),
        (500, "600", None),
        (429, "600", Some(600)),
        (429, "18446744073709551615", Some(86_400)),
    ] {
        assert_eq!(pause_after(status, wait).await, pause, "{status} {wait}");
    }
    let moved = Receiver::start(200).await;
    make(&app, "held", json!({})).await;
    app.api()
        .call("PATCH", &path)
        .body(json!({ "url": moved.url }))
        .key(ADMIN_KEY)
        .await
        .expect(200);
    assert_eq!(moved.at_least(1).await[0].json["data"]["subject"], "held");
}

async fn bodies_stay_under_20_kb_and_leave_no_click_out(backend: Backend) {
    const LINKS: usize = 600;
    let app = App::start(backend, &[LOOPBACK, ("MAX_URL_BYTES", "30000")]).await;
    let alias = |nth: usize| {
        if nth.is_multiple_of(2) {
            format!("{nth}-{}", "ü".repeat(25))
        } else {
            format!("link-{nth}")
        }
    };
    make_many(&app, (0..LINKS).map(|nth| json!({ "longUrl": URL, "alias": alias(nth) })).collect())
        .await;
    let (of_clicks, of_edits) = (Receiver::start(200).await, Receiver::start(200).await);
    of_clicks.subscribe(&app, ADMIN_KEY, &["link.clicked"]).await;
    for nth in 0..LINKS {
        click(&app.redirectors[0], &alias(nth)).await.expect(302);
    }
    // A link that changes hands between two clicks keeps both.
    app.issue_key(json!({ "owner": "team" })).await;
    app.edit("link-599", json!({ "owner": "team", "longUrl": OTHER_URL }))
        .key(ADMIN_KEY)
        .await
        .expect(200);
    let mut made = LINKS as u64;
    eventually("the handover", async || {
        made += 1;
        click(&app.redirectors[0], "link-599").await.location() == OTHER_URL
    })
    .await;
    let clicks = |call: &Received| {
        call.json["data"]["links"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["clicks"].as_u64().unwrap())
            .sum::<u64>()
    };
    eventually("the clicks", async || {
        of_clicks.calls.lock().iter().map(clicks).sum::<u64>() == made
    })
    .await;

    of_edits.subscribe(&app, ADMIN_KEY, &["link.updated"]).await;
    let edit = json!({ "longUrl": format!("{URL}/{}", "x".repeat(25_000)), "title": "Kept" });
    app.edit("link-1", edit).key(ADMIN_KEY).await.expect(200);
    let (clicked, edited) = (of_clicks.at_least(1).await, of_edits.at_least(1).await);
    assert!(clicked.iter().chain(&edited).all(|it| it.text.len() < 20_000));
    let data = &edited[0].json["data"];
    assert_eq!(data["changes"], json!({ "title": { "from": null, "to": "Kept" } }));
    assert_eq!(data["omittedChanges"], json!(["longUrl"]));
}

async fn a_repeated_request_adds_one_webhook(backend: Backend) {
    let (app, receiver) = (App::start(backend, &[LOOPBACK]).await, Receiver::start(200).await);
    let add = |nth: usize, key: &str, event: &str| {
        let body = json!({ "url": receiver.url, "events": [event] });
        app.shorteners[nth].post("/v1/webhooks", body).key(key).header("idempotency-key", "one")
    };
    let (first, rival) =
        tokio::join!(add(0, ADMIN_KEY, "link.created"), add(1, ADMIN_KEY, "link.created"));
    let first = first.expect(201);
    for repeat in [rival, add(1, ADMIN_KEY, "link.created").await] {
        assert_eq!(repeat.expect(201).json, first.json);
    }
    add(0, ADMIN_KEY, "link.deleted").await.expect(422);
    assert_eq!(app.api().get("/v1/webhooks").key(ADMIN_KEY).await.items().len(), 1);

    let other = app.issue_key(json!({ "owner": "ops", "admin": true })).await.field("key");
    assert_ne!(
        add(0, &other, "link.created").await.expect(201).field("secret"),
        first.field("secret")
    );
    linklet(&app, &["webhooks", "rotate-secret", &first.field("id")], "").success();
    add(1, ADMIN_KEY, "link.created").await.expect_problem(410, "since been replaced");
    linklet(&app, &["webhooks", "remove", &first.field("id")], "").success();
    add(1, ADMIN_KEY, "link.created").await.expect_problem(410, "has been deleted");
}

async fn after_a_rotation_both_secrets_sign_and_no_event_is_lost(backend: Backend) {
    let (app, receiver) = (App::start(backend, &[LOOPBACK]).await, Receiver::start(200).await);
    let webhook = receiver.subscribe(&app, ADMIN_KEY, &["link.created"]).await;
    let (id, path) = (webhook.field("id"), format!("/v1/webhooks/{}", webhook.field("id")));
    linklet(&app, &["webhooks", "edit", &id, "--disable"], "").success();
    make(&app, "before", json!({})).await;
    let rotate = |nth: usize| {
        app.shorteners[nth]
            .post(&format!("{path}/rotate-secret"), "")
            .header("idempotency-key", "one")
    };
    let second = rotate(0).key(ADMIN_KEY).await.expect(200);
    assert_eq!(rotate(1).key(ADMIN_KEY).await.expect(200).json, second.json);
    let told = json!({ "secret": { "from": "(secret)", "to": "(secret)" } });
    eventually("the event", async || {
        app.api()
            .get("/v1/events")
            .key(ADMIN_KEY)
            .await
            .items()
            .iter()
            .any(|it| it["changes"] == told)
    })
    .await;
    let expiring = json!({ "owner": "ops", "admin": true, "expiresAt": "2090-01-01T00:00:00Z" });
    rotate(0).key(&app.issue_key(expiring).await.field("key")).await.expect_problem(403, "outlast");

    let printed = linklet(&app, &["webhooks", "rotate-secret", &id], "").success().out;
    let secrets = [
        webhook.field("secret"),
        second.field("secret"),
        printed.split('\t').next().unwrap().into(),
    ];
    rotate(0).key(ADMIN_KEY).await.expect_problem(410, "since been replaced");
    assert_eq!(HashSet::from(secrets.clone()).len(), 3);
    linklet(&app, &["webhooks", "edit", &id, "--enable"], "").success();
    assert_eq!(receiver.at_least(1).await[0].json["data"]["subject"], "before");
    let shown = read(&app, &webhook, "").await;
    assert!(shown.json["oldSecretUntil"].is_string() && !shown.text().contains("whsec_"));

    let copy = App::start(Backend::Sqlite, &[LOOPBACK]).await;
    import(&copy, linklet(&app, &["export", "--format", "jsonl"], "").success().out, &[]).success();
    copy.api().post(&format!("{path}/test"), "").key(ADMIN_KEY).await.expect(200);
    for call in receiver.at_least(2).await {
        assert!(secrets.iter().all(|secret| call.is_signed_with(secret)));
    }
}
