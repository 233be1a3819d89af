//! Today's code on the stores and exports of every released format.
//!
//! `fixtures/format-N` holds a dump of each store, and an export of the SQLite one, as that release
//! wrote them. Format 2 grew out of format 1, and both had imported `fixtures/imported.jsonl`. The
//! answers beside each dump are those that the release of format 2 gave for it.

use std::{fs, path::PathBuf, process::Command};

use futures_util::future::join_all;
use linklet_testkit::{
    ADMIN_KEY, App, Backend, Cluster, Node, Sandbox, Service, built, eventually, unique_name,
};
use mongodb::{
    Client, Database,
    bson::{DateTime, Document, doc},
};
use serde_json::{Value, json};

use crate::{URL, click, running::refusal, tamper};

in_both_forms!(
    stores_of_every_format_open_whole,
    exports_of_every_format_come_in_whole_and_go_out_again,
    clicks_from_before_the_migration_add_to_the_converted_ones,
    a_damaged_bucket_stops_no_migration_and_loses_no_old_day,
    a_key_that_format_2_writes_after_the_migration_works,
    running_processes_stop_when_the_store_outgrows_them,
);

struct Installation {
    sandbox: Sandbox,
    store_url: String,
    /// The lines of the answers that go with it.
    recorded: Vec<Value>,
}

/// So that nothing in the fixtures grows too old.
const SETTINGS: [(&str, &str); 6] = [
    ("PUBLIC_URL", "https://s.example"),
    ("ADMIN_KEY", ADMIN_KEY),
    ("ANONYMOUS", "true"),
    ("RETENTION", "forever"),
    ("STATS_RETENTION", "forever"),
    ("HISTORY_RETENTION", "forever"),
];

fn fixture(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn read(format: u8, name: &str) -> String {
    fs::read_to_string(fixture(&format!("format-{format}/{name}"))).unwrap()
}

impl Installation {
    async fn empty(backend: Backend, answers: &str) -> Self {
        let sandbox = Sandbox::new();
        let store_url = match backend {
            Backend::Sqlite => format!("sqlite:{}", sandbox.path("linklet.db").display()),
            Backend::Cluster => Cluster::shared().await.url(&unique_name()),
        };
        let recorded = answers.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        Self { sandbox, store_url, recorded }
    }

    /// Its claims are made new, since a store forgets them after a day.
    async fn of_format(format: u8, backend: Backend) -> Self {
        let store = if backend == Backend::Sqlite { "sqlite" } else { "mongodb" };
        let this = Self::empty(backend, &read(format, &format!("{store}.answers.jsonl"))).await;
        if let Some(path) = this.store_url.strip_prefix("sqlite:") {
            let renew = "UPDATE claims SET made_at = unixepoch() * 1000";
            let db = rusqlite::Connection::open(path).unwrap();
            db.execute_batch(&(read(format, "sqlite.sql") + renew)).unwrap();
        } else {
            let db = this.database().await;
            for collection in ["links", "stats", "claims"] {
                let name = format!("{}.{collection}", db.name());
                let shard = doc! { "shardCollection": name, "key": { "_id": "hashed" } };
                db.client().database("admin").run_command(shard).await.unwrap();
            }
            load(&db, format).await;
        }
        this
    }

    async fn database(&self) -> Database {
        Client::with_uri_str(&self.store_url).await.unwrap().default_database().unwrap()
    }

    async fn execute(&self, sql: &str, command: Document) {
        match self.store_url.strip_prefix("sqlite:") {
            Some(path) => rusqlite::Connection::open(path).unwrap().execute_batch(sql).unwrap(),
            None => assert_eq!(
                self.database().await.run_command(command).await.unwrap().get_i32("n").unwrap(),
                1
            ),
        }
    }

    async fn forget_the_migration(&self) {
        let sql = "DELETE FROM linklet_migrations WHERE number >= 5;
                   DROP TRIGGER convert_new_key; DROP TRIGGER convert_changed_key;
                   DROP TRIGGER delete_quarters; DROP TRIGGER index_clicked;
                   DROP TRIGGER reindex_clicked; DROP TRIGGER unindex_clicked;
                   DROP TABLE packs; DROP TABLE quarters; DROP TABLE clicked_owners;
                   DROP TRIGGER delete_baselines; DROP TRIGGER delete_imported_visits;
                   DROP TABLE baselines; DROP TABLE imported_visits;
                   DROP TRIGGER delete_imported_quarters; DROP TRIGGER delete_names;
                   DROP TABLE imported_quarters; DROP TABLE names; DROP TABLE internal_links;
                   DROP TRIGGER index_internal; DROP TRIGGER unindex_internal;
                   DROP TRIGGER reindex_internal; DROP TABLE tickets";
        let forget = doc! { "q": { "_id": "migration-5" }, "limit": 1 };
        self.execute(sql, doc! { "delete": "meta", "deletes": [forget] }).await;
    }

    async fn start(&self, binary: &str, more: &[(&str, &str)]) -> Service {
        let settings = [&SETTINGS[..], &[("STORE_URL", &self.store_url)], more].concat();
        Service::start(&self.sandbox, binary, &settings).await
    }

    /// Gives the command's standard output.
    async fn run(&self, arguments: &[&str]) -> String {
        let mut command: Command = built("linklet");
        command.args(arguments).env("LINKLET_STORE_URL", &self.store_url);
        command.envs(SETTINGS.map(|(name, value)| (format!("LINKLET_{name}"), value)));
        let output = tokio::process::Command::from(command).output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    async fn import(&self, file: PathBuf) {
        self.run(&["import", "--create-store", file.to_str().unwrap()]).await;
    }

    async fn gives_the_recorded_answers(&self, service: &Service) {
        for line in &self.recorded {
            let text = |name: &str| line[name].as_str();
            if let Some(path) = text("get") {
                let mut get = service.get(path).key(text("key").unwrap());
                if path.starts_with("/v1/urls?") && !path.contains("domain=") {
                    // Those releases listed the default domain alone.
                    get = get.query("domain", &service.get("/v1/me").await.field("publicUrl"));
                }
                let answer = get.await.expect(200);
                assert_holds(&answer.json, &line["answer"], path);
            } else if let Some((host, code)) = text("visit").and_then(|it| it.split_once('/')) {
                let answer = service.call("HEAD", &format!("/{code}")).header("host", host).await;
                let given = json!([answer.status, answer.location()]);
                assert_eq!(given, json!([line["status"], line["location"]]), "{code}");
            }
        }
    }
}

async fn load(db: &Database, format: u8) {
    for line in read(format, "mongodb.jsonl").lines() {
        let mut command: Document = serde_json::from_str(line).unwrap();
        if matches!(command.get_str("insert"), Ok("claims")) {
            let claim = command.get_array_mut("documents").unwrap()[0].as_document_mut();
            claim.unwrap().insert("madeAt", DateTime::now());
        }
        let reply = db.run_command(command).await.unwrap();
        assert!(!reply.contains_key("writeErrors"), "{reply}");
    }
}

/// An answer may have gained fields since, and a list a row for the clicks that it has no name for.
fn assert_holds(given: &Value, recorded: &Value, place: &str) {
    match (given, recorded) {
        (Value::Object(given), Value::Object(recorded)) => {
            for (name, value) in recorded {
                assert_holds(given.get(name).expect(name), value, &format!("{place} {name}"));
            }
        }
        (Value::Array(given), Value::Array(recorded)) => {
            let given = Vec::from_iter(given.iter().filter(|it| it["name"] != "(unknown)"));
            assert_eq!(given.len(), recorded.len(), "{place}: {given:?}");
            given.iter().zip(recorded).for_each(|(a, b)| assert_holds(a, b, place));
        }
        _ => assert_eq!(given, recorded, "{place}"),
    }
}

async fn stores_of_every_format_open_whole(backend: Backend) {
    for format in [1, 2] {
        let old = Installation::of_format(format, backend).await;
        assert!(old.run(&["migrate", "--dry-run"]).await.contains("Migration 5"));
        join_all([(); 3].map(async |()| old.run(&["migrate"]).await)).await;
        let service = old.start("linklet", &[]).await;
        old.gives_the_recorded_answers(&service).await;

        let retry = old.recorded.last().unwrap();
        let create = service.post("/v1/urls", json!({ "longUrl": "https://example.com/retried" }));
        let replay = create.key(retry["key"].as_str().unwrap()).header("idempotency-key", "once");
        assert_eq!(replay.await.expect(201).json["code"], retry["code"]);

        // As if the migration had been killed just before its end, and the import were run again.
        old.forget_the_migration().await;
        old.import(fixture("imported.jsonl")).await;
        assert!(old.run(&["migrate"]).await.contains("is up to date"));
        old.gives_the_recorded_answers(&service).await;
    }
}

async fn exports_of_every_format_come_in_whole_and_go_out_again(backend: Backend) {
    for format in [1, 2] {
        let answers = read(format, "sqlite.answers.jsonl");
        let first = Installation::empty(backend, &answers).await;
        first.import(fixture(&format!("format-{format}/export.jsonl"))).await;
        first.gives_the_recorded_answers(&first.start("linklet", &[]).await).await;

        // An export migrates the store that it reads.
        let old = Installation::of_format(format, backend).await;
        let file = old.sandbox.path("export.jsonl");
        fs::write(&file, old.run(&["export", "--format", "jsonl", "--history"]).await).unwrap();
        let second = Installation {
            recorded: old.recorded.clone(),
            ..Installation::empty(Backend::Sqlite, "").await
        };
        second.import(file).await;
        second.gives_the_recorded_answers(&second.start("linklet", &[]).await).await;
    }
}

/// Redirectors go first in a rolling upgrade.
async fn clicks_from_before_the_migration_add_to_the_converted_ones(backend: Backend) {
    let old = Installation::of_format(2, backend).await;
    let redirector = old.start("redirector", &[]).await;
    click(&redirector, "imported").header("referer", "https://news.example/").await.expect(302);
    let written = async || redirector.metric("linklet_clicks_written_total", &[]).await == 1.0;
    // On SQLite the click waits for the migration's table.
    if backend == Backend::Cluster {
        eventually("the click to be written", written).await;
    }

    // Days without detail are shown whatever the retention.
    let shortener = old.start("shortener", &[("STATS_RETENTION", "1d")]).await;
    eventually("the click to be written", written).await;
    let totals = shortener.get("/v1/urls/imported/stats").key(ADMIN_KEY).await.expect(200).json;
    assert_eq!(totals["clicks"], 1002);
    assert_eq!(totals["referrers"][1], json!({ "name": "news.example", "clicks": 42 }));
    let report = shortener.get("/v1/stats?code=imported&from=2023-12-01&to=2024-12-01");
    let report = report.key(ADMIN_KEY).await.expect(200).json;
    assert_eq!(
        [&report["clicks"], &report["botClicks"], &report["clicksWithoutDetail"]],
        [42, 9, 42]
    );
}

async fn a_damaged_bucket_stops_no_migration_and_loses_no_old_day(backend: Backend) {
    let old = Installation::of_format(2, backend).await;
    let bucket = doc! { "_id": "7:19700", "link": "7", "day": 19700, "counts": "x" };
    old.execute(
        "INSERT INTO buckets VALUES ('7', 19700, 'x', NULL)",
        doc! { "insert": "stats", "documents": [bucket] },
    )
    .await;
    old.run(&["migrate"]).await;

    let sql = "DELETE FROM buckets WHERE bucket = 'x'";
    old.execute(
        sql,
        doc! { "delete": "stats", "deletes": [{ "q": { "_id": "7:19700" }, "limit": 1 }] },
    )
    .await;
    old.forget_the_migration().await;
    old.gives_the_recorded_answers(&old.start("linklet", &[]).await).await;
}

async fn a_key_that_format_2_writes_after_the_migration_works(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let key = app.issue_key(json!({ "owner": "team", "role": "viewer" })).await;
    let dummy = key.field("id") + &"0".repeat(48);
    let sql = format!("UPDATE keys SET (hash, narrowed_hash) = ('{dummy}', hash)");
    let update = doc! { "q": {}, "u": [{ "$set": { "hash": dummy, "narrowedHash": "$hash" } }] };
    tamper(&app, &sql, doc! { "update": "keys", "updates": [update] }).await;

    app.api().get("/v1/urls").key(&key.field("key")).await.expect(200);
    app.create(json!({ "longUrl": URL })).key(&key.field("key")).await.expect(403);
}

async fn running_processes_stop_when_the_store_outgrows_them(backend: Backend) {
    let app = App::start(backend, &[]).await;
    app.spread(&app.shorten(URL).await, 302, URL).await;
    let raise =
        doc! { "q": { "_id": "format" }, "u": { "$set": { "format": 99, "oldestReader": 99 } } };
    let sql = "UPDATE linklet_format SET format = 99, oldest_reader = 99";
    tamper(&app, sql, doc! { "update": "meta", "updates": [raise] }).await;
    for service in app.shorteners.iter().chain(&app.redirectors) {
        assert_eq!(service.process.ended().await.code(), Some(1));
        assert!(service.process.log().contains("the store has format 99"));
    }
}

#[tokio::test]
#[ignore = "needs MongoDB: run `cargo xtask test`"]
async fn shorteners_of_both_formats_share_one_log_for_a_day() {
    let old = Installation::of_format(2, Backend::Cluster).await;
    let (db, newest) = (old.database().await, doc! { "_id": -1 });
    let old_log = db.collection::<Document>("events");
    let last = async || old_log.find_one(doc! {}).sort(newest.clone()).await.unwrap();
    let shortener = old.start("shortener", &[]).await;
    let mut cursor =
        shortener.get("/v1/events?cursor=now").key(ADMIN_KEY).await.field("nextCursor");
    let mut next_event = async |shortener: &Service| {
        let read =
            async || shortener.get("/v1/events").query("cursor", &cursor).key(ADMIN_KEY).await;
        eventually("an event", async || !read().await.items().is_empty()).await;
        let page = read().await;
        cursor = page.field("nextCursor");
        assert_eq!(page.items().len(), 1);
        page.items()[0]["id"].as_str().unwrap().to_owned()
    };
    let create = async |shortener: &Service| {
        shortener.post("/v1/urls", json!({ "longUrl": URL })).key(ADMIN_KEY).await.expect(201)
    };
    create(&shortener).await;
    let id = next_event(&shortener).await;
    let model = last().await.unwrap();
    assert_eq!(model.get_str("id").unwrap(), id, "format 2 must see it");
    let append_as_format_2 = async |new_id: &str, nth: i64| {
        let json = model.get_str("json").unwrap().replace(&id, new_id);
        let mut event = model.clone();
        event.extend(
            doc! { "_id": model.get_i64("_id").unwrap() + nth, "id": new_id, "json": json },
        );
        old_log.insert_one(event).await.unwrap();
    };
    append_as_format_2("beside", 1).await;
    assert_eq!(next_event(&shortener).await, "beside");

    let day_is_over = doc! { "$set": { "until": DateTime::now() } };
    db.collection::<Document>("meta")
        .update_one(doc! { "_id": "old-log" }, day_is_over)
        .await
        .unwrap();
    create(&shortener).await;
    next_event(&shortener).await;
    append_as_format_2("late", 2).await;
    assert_eq!(next_event(&shortener).await, "late");
    shortener.process.restart();
    eventually("the old log to be emptied", async || last().await.is_none()).await;
}

#[tokio::test]
#[ignore = "needs MongoDB: run `cargo xtask test`"]
async fn a_migration_names_the_right_that_it_lacks() {
    let sandbox = Sandbox::new();
    let mongo = Node::mongod(&sandbox, &["--auth"]);
    mongo.insist(doc! { "createUser": "root", "pwd": "root", "roles": ["root"] }).await;
    let url = |user: &str| {
        format!("mongodb://{user}:{user}@{}/linklet?authSource=admin", mongo.address())
    };
    let root = Client::with_uri_str(url("root")).await.unwrap();
    load(&root.database("linklet"), 1).await;
    let rights = doc! { "resource": { "db": "linklet", "collection": "" }, "actions": ["find", "insert", "update"] };
    for command in [
        doc! { "createRole": "app", "privileges": [rights], "roles": [] },
        doc! { "createUser": "app", "pwd": "app", "roles": ["app"] },
    ] {
        root.database("admin").run_command(command).await.unwrap();
    }

    let settings = [("STORE_URL", &*url("app")), ("LOG_LEVEL", "warn")];
    let line = refusal(&sandbox, built("linklet"), &settings).await;
    assert!(line.contains("migration 2 needs the rights createIndex on links"), "{line}");
}
