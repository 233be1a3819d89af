//! Erasing links and people. Each test puts `secret` wherever something must go, and then looks for it everywhere.

use futures_util::TryStreamExt;
use linklet_core::{
    Time,
    links::{Link, Replacement},
    store::Record,
};
use linklet_testkit::{ADMIN_KEY, Answer, App, Backend, Call, Provider, eventually};
use mongodb::bson::{Document, doc};
use serde_json::{Value, json};

use crate::{
    URL, add_member,
    cli::linklet,
    click, create_as, database_of, each,
    exporting::export,
    importing::{import, link},
    make,
    receiver::{LOOPBACK, Receiver},
    report_at, store_of, with_provider,
};

in_both_forms!(
    an_erased_link_leaves_its_name_and_one_event,
    an_erased_person_leaves_their_id_and_their_links,
    a_job_finishes_the_erasures_that_a_crash_has_cut_off,
    an_erasure_reaches_a_copy_and_no_older_file_undoes_it
);

const SECRET: &str = "zxqsecret";
const SECRET_URL: &str = "https://example.com/zxqsecret";

fn erase(app: &App, code: &str) -> Call {
    app.api().post(&format!("/v1/urls/{code}/erase"), "")
}

fn export_all(app: &App) -> String {
    linklet(app, &["export", "--format", "jsonl"], "").success().out
}

/// The files of the store or its collections, and the keys in Redis, that hold the secret.
async fn traces(app: &App) -> Vec<String> {
    let mut places = Vec::new();
    match app.store_url.strip_prefix("sqlite:") {
        Some(path) => places.extend(
            ["", "-wal"]
                .map(|end| (format!("file{end}"), std::fs::read(format!("{path}{end}")).unwrap())),
        ),
        None => {
            let database = database_of(app).await;
            for name in database.list_collection_names().await.unwrap() {
                let all: Vec<Document> = database
                    .collection(&name)
                    .find(doc! {})
                    .await
                    .unwrap()
                    .try_collect()
                    .await
                    .unwrap();
                places.extend(all.iter().map(|it| (format!("{name}: {it}"), it.to_vec().unwrap())));
            }
        }
    }
    if let Some(redis) = &app.redis {
        for key in redis.run::<Vec<String>>("KEYS *").await.unwrap() {
            places.push((key.clone(), redis.run(&format!("GET {key}")).await.unwrap_or_default()));
        }
    }
    places
        .into_iter()
        .filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains(SECRET))
        .map(|it| it.0)
        .collect()
}

async fn events(app: &App) -> Answer {
    app.api().get("/v1/events?limit=1000").key(ADMIN_KEY).await.expect(200)
}

async fn an_erased_link_leaves_its_name_and_one_event(backend: Backend) {
    let app = App::start(backend, &[LOOPBACK, ("NAME_HOLD", "0")]).await;
    let manager = app
        .issue_key(json!({ "owner": "shop", "role": "manager", "name": "Desk" }))
        .await
        .field("key");
    let receiver = Receiver::start(503).await;
    receiver
        .subscribe(&app, &manager, &["link.created", "link.updated", "link.clicked", "link.erased"])
        .await;
    let fields = json!({
        "longUrl": SECRET_URL, "title": SECRET, "tags": [SECRET], "card": { "title": SECRET },
        "rules": [{ "when": { "os": ["ios"] }, "longUrl": SECRET_URL }],
    });
    // An earlier link of that name, and then the one to erase.
    create_as(&app, "offer", fields.clone()).key(&manager).await.expect(201);
    app.delete("offer").key(&manager).await.expect(204);
    create_as(&app, "offer", fields).key(&manager).await.expect(201);
    create_as(&app, "other", json!({})).key(&manager).await.expect(201);
    app.api()
        .post("/v1/urls/offer/rename", json!({ "alias": "deal" }))
        .key(&manager)
        .await
        .expect(200);
    let shared = app
        .api()
        .post("/v1/shared-reports", json!({ "code": "deal" }))
        .key(&manager)
        .await
        .field("secret");
    app.spread("deal", 302, SECRET_URL).await;
    for code in ["deal", "other"] {
        click(&app.redirectors[0], code).await.expect(302);
    }
    report_at(&app, "owner=shop", 2).await;
    let has_come = |code: &str| {
        receiver
            .calls
            .lock()
            .iter()
            .any(|it| it.json["type"] == "link.clicked" && it.text.contains(code))
    };
    eventually("the clicks to wait for the receiver", async || {
        has_come("deal") && has_come("other")
    })
    .await;
    app.edit("deal", json!({ "title": format!("{SECRET} 2") })).key(&manager).await.expect(200);
    assert_ne!(traces(&app).await, [""; 0]);

    assert_eq!(erase(&app, "deal").key(&manager).await.expect(200).json, json!({ "done": true }));
    assert_eq!(traces(&app).await, [""; 0]);
    assert!(!export_all(&app).contains(SECRET));
    assert_eq!(report_at(&app, "owner=shop", 1).await["links"].as_array().unwrap().len(), 1);
    app.api().get("/v1/stats/shared").key(&shared).await.expect(404);
    for code in ["offer", "deal"] {
        app.spread(code, 410, "").await;
        app.api().post(&format!("/v1/urls/{code}/restore"), "").key(ADMIN_KEY).await.expect(410);
        create_as(&app, code, json!({})).await.expect(409);
    }
    erase(&app, "offer").key(&manager).await.expect(200);
    let history = app.api().get("/v1/urls/offer/history").key(&manager).await.expect(200);
    let [event] = history.items() else { panic!("{}", history.text()) };
    assert_eq!(
        (&event["type"], &event["actor"]["name"], &event["changes"]),
        (&json!("link.erased"), &json!("Desk"), &json!({}))
    );
    let about_links = async || {
        let all = events(&app).await;
        all.items()
            .iter()
            .filter(|it| !it["link"].is_null())
            .map(|it| json!([it["type"], it["subject"]]))
            .collect::<Value>()
    };
    eventually("the log", async || {
        about_links().await == json!([["link.erased", "deal"], ["link.created", "other"]])
    })
    .await;

    // A turn that had begun before the erasure has ended once a later event has been tried.
    eventually("the erasure's event", async || {
        receiver.calls.lock().iter().any(|it| it.json["type"] == "link.erased")
    })
    .await;
    receiver.calls.lock().clear();
    *receiver.status.lock() = 200;
    eventually("the other link's clicks", async || has_come("other")).await;
    assert!(!has_come("deal") && receiver.calls.lock().iter().all(|it| !it.text.contains(SECRET)));

    app.api().post("/v1/urls/offer/release", "").key(&manager).await.expect(204);
    create_as(&app, "offer", json!({})).await.expect(201);
}

#[tokio::test]
async fn a_link_is_erased_whatever_has_become_of_it() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let manager = app.issue_key(json!({ "owner": "shop", "role": "manager" })).await.field("key");
    let secret = || json!({ "longUrl": SECRET_URL });
    let token = create_as(&app, "anonymous", secret()).await.field("manageToken");
    for code in ["deleted", "released", "blocked"] {
        create_as(&app, code, secret()).key(&manager).await.expect(201);
        app.delete(code).key(&manager).await.expect(204);
    }
    app.api().post("/v1/urls/released/release", "").key(&manager).await.expect(204);
    app.edit("blocked", json!({ "blocked": true })).key(ADMIN_KEY).await.expect(200);
    erase(&app, "anonymous").key(&token).await.expect(403);
    erase(&app, "blocked").key(&manager).await.expect_problem(403, "only an admin");
    erase(&app, "deleted").key(&manager).header("if-match", "\"a.1\"").await.expect(412);
    erase(&app, "unknown").key(ADMIN_KEY).await.expect(404);

    linklet(&app, &["erase", "anonymous", "deleted", "released", "blocked"], "").success();
    assert_eq!(traces(&app).await, [""; 0]);
    for code in ["anonymous", "released", "blocked"] {
        create_as(&app, code, json!({ "replace": true })).key(&manager).await.expect(409);
    }
}

#[tokio::test]
async fn erasing_what_a_purge_left_spares_the_link_that_an_import_made_anew() {
    let app = App::start(Backend::Sqlite, &[("RETENTION", "1s")]).await;
    let manager = app.issue_key(json!({ "owner": "shop", "role": "manager" })).await.field("key");
    let bring_in =
        || import(&app, format!("code,url,clicks\nx,{URL},7\n"), &["--owner", "shop"]).success();
    bring_in();
    app.api().post("/v1/urls/x/rename", json!({ "alias": "y" })).key(&manager).await.expect(200);
    app.delete("y").key(&manager).await.expect(204);
    let (store, name) = (store_of(&app).await, "y".parse().unwrap());
    eventually("the purge", async || !store.link(&name).await.unwrap().unwrap().is_further_name())
        .await;
    bring_in();
    app.edit("x", json!({ "owner": "admin" })).key(ADMIN_KEY).await.expect(200);

    erase(&app, "y").key(&manager).await.expect(200);
    assert_eq!(app.api().get("/v1/urls/x/stats").key(ADMIN_KEY).await.json["clicks"], 7);
    assert!(
        each(&app.api().get("/v1/urls/x/history").key(ADMIN_KEY).await, "type")
            .contains(&"link.updated")
    );
}

/// Someone who has left their name wherever one is kept. It gives their id, and a team's key that they issued.
async fn busy_person(app: &App, provider: &Provider) -> (String, String) {
    let claims = json!({ "sub": SECRET, "name": SECRET, "email": format!("{SECRET}@example.com"), "groups": ["admins"] });
    let session = provider.sign_in(app.api(), claims).await;
    let id = app.api().get("/v1/me").session(&session).await.json["person"]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    add_member(app, "shop", &id, "manager").await.expect(200);
    let post = async |path: &str, body: Value| {
        app.api().post(path, body).session(&session).await.expect(201)
    };
    let own_key = post(
        "/v1/keys",
        json!({ "owner": format!("person:{id}"), "name": format!("{SECRET}'s laptop") }),
    )
    .await;
    create_as(app, "by-key", json!({})).key(&own_key.field("key")).await.expect(201);
    app.api()
        .call("DELETE", &format!("/v1/keys/{}", own_key.field("id")))
        .session(&session)
        .await
        .expect(204);
    let team_key = post("/v1/keys", json!({ "owner": "shop", "name": "Till" })).await.field("id");
    post("/v1/urls", json!({ "longUrl": URL, "alias": "theirs" })).await;
    post("/v1/blocks", json!({ "host": "evil.example" })).await;
    post("/v1/shared-reports", json!({ "code": "theirs" })).await;
    post(
        "/v1/webhooks",
        json!({ "url": app.api().url() + "/healthz", "events": ["block.deleted"] }),
    )
    .await;
    app.api()
        .post("/v1/import?owner=shop", format!("code,url\nimported,{URL}\n"))
        .session(&session)
        .await
        .expect(200);
    make(app, "edited", json!({})).await;
    app.edit("edited", json!({ "title": "New" })).session(&session).await.expect(200);
    (id, team_key)
}

async fn an_erased_person_leaves_their_id_and_their_links(backend: Backend) {
    let (app, provider) = with_provider(backend, &[LOOPBACK]).await;
    let (id, team_key) = busy_person(&app, &provider).await;
    let before = link(&app, "theirs").await;
    assert_eq!(before["createdBy"]["name"], SECRET);

    linklet(&app, &["people", "erase", &id, "--keep-key", &team_key], "").success();
    assert_eq!(export_all(&app).lines().find(|it| it.contains(SECRET)), None);
    eventually("Redis to have the blocks anew", async || traces(&app).await.is_empty()).await;
    let after = link(&app, "theirs").await;
    assert_eq!(
        (&after["createdBy"], &after["etag"]),
        (&json!({ "type": "person", "id": id, "name": null }), &before["etag"])
    );
    assert_eq!(each(&app.api().get("/v1/keys").key(ADMIN_KEY).await, "name"), ["Till"]);
    assert_eq!(app.api().get("/v1/urls/edited/history").key(ADMIN_KEY).await.items().len(), 2);
    let person = app.api().get("/v1/people").key(ADMIN_KEY).await.items()[0].clone();
    assert_eq!(
        (&person["id"], &person["erased"], &person["groups"]),
        (&json!(id), &json!(true), &json!([]))
    );
    app.api().post(&format!("/v1/people/{id}/erase"), "").key(ADMIN_KEY).await.expect(200);
    let told = events(&app).await;
    assert_eq!(
        each(&told, "type").iter().filter(|it| it.starts_with("person.")).collect::<Vec<_>>(),
        [&"person.erased", &"person.removed"]
    );

    let come_back = async || {
        provider
            .visit(app.api(), "/-/sign-in", json!({ "sub": SECRET }))
            .await
            .return_to(app.api())
            .await
    };
    come_back().await.expect(403);
    assert_eq!(traces(&app).await, [""; 0]);
    let ask = |to| app.api().post(&format!("/v1/people/{id}/{to}"), "").key(ADMIN_KEY);
    for to in ["restore", "erase"] {
        ask(to).await.expect(200);
    }
    come_back().await.expect(403);
    ask("restore").await.expect(200);
    come_back().await.expect(303);
    assert_eq!(app.api().get("/v1/people").key(ADMIN_KEY).await.items()[0]["erased"], false);
}

async fn a_job_finishes_the_erasures_that_a_crash_has_cut_off(backend: Backend) {
    let (app, provider) = with_provider(backend, &[LOOPBACK]).await;
    let (id, _) = busy_person(&app, &provider).await;
    make(&app, "offer", json!({ "longUrl": SECRET_URL })).await;
    let store = store_of(&app).await;
    let erasing = app.api().post(&format!("/v1/people/{id}/erase"), "").key(ADMIN_KEY).attempt();
    let crash = async {
        let person = async || store.record("person", &id).await.unwrap().unwrap().json.unwrap();
        eventually("the first writes", async || !person().await.contains(SECRET)).await;
        app.shorteners.iter().for_each(|it| it.process.kill());
    };
    let (_answer_if_any, ()) = tokio::join!(erasing, crash);

    // What a crash leaves just after a link's own write.
    let (old, now) = (store.link(&"offer".parse().unwrap()).await.unwrap().unwrap(), Time::now());
    let of = json!({ "link": { "id": old.id.to_string(), "createdAt": old.created_at, "names": ["offer"], "owner": "admin" } });
    let note = json!({ "of": of, "notedAt": now, "stage": "records", "isSecondRound": false, "position": 0 });
    let note = Record {
        kind: "erasure",
        id: old.id.to_string(),
        version: 1,
        json: Some(note.to_string()),
    };
    store.put_record(note, None, None).await.unwrap();
    let link = Link { version: old.version + 1, ..old.erased(now) };
    assert_eq!(
        store.replace(vec![Replacement { link, old, concerns_visitors: true, event: None }]).await,
        [Ok(())]
    );
    assert_ne!(traces(&app).await, [""; 0]);

    app.api().process.restart();
    eventually("the job", async || traces(&app).await.is_empty()).await;
    assert!(!export_all(&app).contains(SECRET));
}

async fn an_erasure_reaches_a_copy_and_no_older_file_undoes_it(backend: Backend) {
    let (source, provider) = with_provider(Backend::Sqlite, &[LOOPBACK]).await;
    let (id, _) = busy_person(&source, &provider).await;
    make(&source, "offer", json!({ "longUrl": SECRET_URL })).await;
    source
        .api()
        .post("/v1/urls/offer/rename", json!({ "alias": "deal" }))
        .key(ADMIN_KEY)
        .await
        .expect(200);
    let (older, table) = (export_all(&source), export(&source, "csv"));
    let (copy, _provider) = with_provider(backend, &[LOOPBACK]).await;
    import(&copy, &older, &[]).success();
    copy.edit("offer", json!({ "title": SECRET })).key(ADMIN_KEY).await.expect(200);

    erase(&source, "offer").key(ADMIN_KEY).await.expect(200);
    source.api().post(&format!("/v1/people/{id}/erase"), "").key(ADMIN_KEY).await.expect(200);
    let newer = export_all(&source);
    import(&copy, &newer, &["--update"]).success();
    assert!(!export_all(&copy).contains(SECRET));
    copy.spread("deal", 410, "").await;
    assert_eq!(
        each(&copy.api().get("/v1/urls/offer/history").key(ADMIN_KEY).await, "type"),
        ["link.erased"]
    );

    let (fresh, _provider) = with_provider(Backend::Sqlite, &[LOOPBACK]).await;
    import(&fresh, &newer, &[]).success();
    for app in [&source, &fresh] {
        for file in [&older, &table] {
            import(app, file, &[]);
        }
        app.spread("offer", 410, "").await;
        app.spread("deal", 410, "").await;
        assert!(!export_all(app).contains(SECRET), "{}", export_all(app));
    }
    import(&source, &table, &[]).failure("was erased here");
}
