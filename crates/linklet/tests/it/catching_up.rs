//! Copy, switch, catch up: a later export brings a copy of an installation up to date.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use linklet_testkit::{ADMIN_KEY, App, Backend, eventually};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use crate::{
    OTHER_URL, URL, add_member,
    cli::{Ran, from_afar},
    click, each,
    exporting::{content, export},
    importing::link,
    make, with_provider,
};

in_both_forms!(all_that_changed_at_the_source_arrives, what_changed_on_the_copy_stays);

fn whole_export(app: &App) -> String {
    from_afar(app, ADMIN_KEY, &["export", "--format", "jsonl"], "").success().out
}

fn catch_up(copy: &App, export: &str) -> Ran {
    from_afar(copy, ADMIN_KEY, &["import", "-", "--update"], export)
}

async fn call(app: &App, method: &str, path: &str, body: Value) -> Value {
    let call = app.api().call(method, &format!("/v1/{path}")).key(ADMIN_KEY);
    let answer = if body.is_null() { call } else { call.body(body) }.await;
    assert!(answer.status < 300, "{method} {path}: {}", answer.text());
    answer.json
}

/// Without what each installation has for itself.
fn comparable(app: &App) -> Vec<Value> {
    let line = |line: &str| {
        let mut line: Value = serde_json::from_str(line).unwrap();
        for record in line.as_object_mut().unwrap().values_mut().filter_map(Value::as_object_mut) {
            record.retain(|name, _| {
                !["progress", "disabledReason", "purgeAt", "version"].contains(&&**name)
            });
        }
        line
    };
    content(&export(app, "jsonl")).lines().map(line).collect()
}

async fn all_that_changed_at_the_source_arrives(backend: Backend) {
    let private = [("WEBHOOK_NETWORKS", "127.0.0.1/32")];
    let ((source, provider), copy) =
        (with_provider(Backend::Sqlite, &private).await, App::start(backend, &private).await);
    for name in ["edited", "deleted", "restored", "released", "replaced", "limited"] {
        make(&source, name, json!({ "maxVisits": (name == "limited").then_some(3), "password": (name == "edited").then_some("secret") })).await;
    }
    call(&source, "DELETE", "urls/restored", Value::Null).await;
    let revoked = call(&source, "POST", "keys", json!({ "owner": "sales" })).await;
    let narrowed = call(&source, "POST", "keys", json!({ "owner": "sales" })).await;
    provider.sign_in(source.api(), json!({ "sub": "1", "name": "Writer" })).await;
    let person = call(&source, "GET", "people", Value::Null).await["items"][0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    for (team, member) in [("sales", &*person), ("sales", "group:a"), ("press", "group:b")] {
        add_member(&source, team, member, "editor").await.expect(200);
    }
    for host in ["kept.example", "gone.example"] {
        call(&source, "POST", "domains", json!({ "host": host })).await;
    }
    call(&source, "POST", "blocks", json!({ "host": "bad.example" })).await;
    let hook =
        json!({ "url": "http://127.0.0.1:1/", "events": ["link.released"], "owner": "press" });
    let hooks = [
        call(&source, "POST", "webhooks", hook.clone()).await,
        call(&source, "POST", "webhooks", hook).await,
    ];
    click(source.api(), "limited").await.expect(302);
    let first = whole_export(&source);
    from_afar(&copy, ADMIN_KEY, &["import", "-"], &first).success();

    let id = |it: &Value| it["id"].as_str().unwrap().to_owned();
    for (method, path, body) in [
        (
            "PATCH",
            "urls/edited".into(),
            json!({ "longUrl": OTHER_URL, "password": null, "owner": "sales", "tags": ["a"] }),
        ),
        ("DELETE", "urls/deleted".into(), Value::Null),
        ("POST", "urls/restored/restore".into(), Value::Null),
        ("DELETE", "urls/released".into(), Value::Null),
        ("POST", "urls/released/release".into(), Value::Null),
        ("DELETE", "urls/replaced".into(), Value::Null),
        (
            "POST",
            "urls".into(),
            json!({ "longUrl": OTHER_URL, "alias": "replaced", "replace": true }),
        ),
        ("POST", "urls".into(), json!({ "longUrl": URL, "alias": "new" })),
        ("DELETE", format!("keys/{}", id(&revoked)), Value::Null),
        ("PATCH", format!("keys/{}", id(&narrowed)), json!({ "role": "viewer", "name": "Reader" })),
        ("DELETE", format!("people/{person}"), Value::Null),
        ("PUT", "owners/sales/members/group:a".into(), json!({ "role": "viewer" })),
        ("DELETE", "owners/press/members/group:b".into(), Value::Null),
        ("PATCH", "domains/kept.example".into(), json!({ "owners": ["sales"], "homeUrl": URL })),
        ("DELETE", "domains/gone.example".into(), Value::Null),
        ("DELETE", "blocks/bad.example".into(), Value::Null),
        ("PATCH", format!("webhooks/{}", id(&hooks[0])), json!({ "url": "http://127.0.0.1:2/" })),
        ("DELETE", format!("webhooks/{}", id(&hooks[1])), Value::Null),
    ] {
        call(&source, method, &path, body).await;
    }
    click(source.api(), "limited").await.expect(302);
    eventually("the clicks", async || link(&source, "limited/stats").await["clicks"] == 2).await;

    let later = whole_export(&source);
    from_afar(&copy, ADMIN_KEY, &["import", "-", "--update", "--dry-run"], &later).success();
    copy.api().get("/v1/urls").key(revoked["key"].as_str().unwrap()).await.expect(200);
    for updated in ["0 refused", "0 new, 0 updated"] {
        catch_up(&copy, &later).success().says(updated);
        assert_eq!(comparable(&copy), comparable(&source));
    }
    catch_up(&copy, &first).failure("was made before");
    for (name, status, to) in [
        ("edited", 302, OTHER_URL),
        ("deleted", 410, ""),
        ("restored", 302, URL),
        ("released", 404, ""),
        ("replaced", 302, OTHER_URL),
    ] {
        copy.spread(name, status, to).await;
    }
    copy.api().get("/v1/urls").key(revoked["key"].as_str().unwrap()).await.expect(401);
    let history = async |app: &App| app.api().get("/v1/urls/edited/history").key(ADMIN_KEY).await;
    let events = history(&source).await;
    eventually("the history", async || each(&history(&copy).await, "id") == each(&events, "id"))
        .await;
}

async fn what_changed_on_the_copy_stays(backend: Backend) {
    let (source, copy) = (App::start(Backend::Sqlite, &[]).await, App::start(backend, &[]).await);
    for name in ["apart", "both", "deleted", "released", "twice"] {
        make(&source, name, json!({})).await;
    }
    let key = call(&source, "POST", "keys", json!({ "owner": "sales" })).await;
    let key_path = format!("keys/{}", key["id"].as_str().unwrap());
    add_member(&source, "sales", "group:a", "editor").await.expect(200);
    catch_up(&copy, &whole_export(&source)).success();

    for name in ["apart", "both", "deleted"] {
        call(&source, "PATCH", &format!("urls/{name}"), json!({ "longUrl": OTHER_URL })).await;
    }
    call(&source, "PATCH", &key_path, json!({ "role": "manager" })).await;
    call(&copy, "PATCH", "urls/apart", json!({ "title": "Ours" })).await;
    call(&copy, "PATCH", "urls/both", json!({ "longUrl": "https://example.com/ours" })).await;
    call(&source, "DELETE", "urls/twice", Value::Null).await;
    for path in
        ["urls/deleted", "urls/released", "urls/twice", &key_path, "owners/sales/members/group:a"]
    {
        call(&copy, "DELETE", path, Value::Null).await;
    }
    call(&copy, "POST", "urls/released/release", Value::Null).await;
    catch_up(&copy, &whole_export(&source)).failure("\"both\" was changed here").says("1 refused");
    assert_eq!(link(&copy, "apart").await["title"], "Ours");
    copy.spread("released", 404, "").await;
    for (name, status, to) in
        [("apart", 302, OTHER_URL), ("both", 302, "https://example.com/ours"), ("deleted", 410, "")]
    {
        copy.spread(name, status, to).await;
    }
    copy.api().get("/v1/urls").key(key["key"].as_str().unwrap()).await.expect(401);
    assert_eq!(call(&copy, "GET", "owners/sales/members", Value::Null).await["items"], json!([]));
}

#[tokio::test]
async fn what_cannot_follow_is_listed() {
    let (source, copy) =
        (App::start(Backend::Sqlite, &[]).await, App::start(Backend::Sqlite, &[]).await);
    make(&source, "gone", json!({})).await;
    call(&source, "POST", "domains", json!({ "host": "closed.example", "owners": ["admin"] }))
        .await;
    call(&copy, "POST", "domains", json!({ "host": "closed.example" })).await;
    call(&source, "POST", "domains", json!({ "host": "edited.example" })).await;
    for _ in 0..2 {
        catch_up(&copy, &whole_export(&source))
            .failure("closed.example was changed here, and has another owners");
    }
    call(&copy, "PATCH", "domains/edited.example", json!({ "homeUrl": URL })).await;
    for (method, path) in [
        ("DELETE", "domains/edited.example"),
        ("DELETE", "urls/gone"),
        ("POST", "urls/gone/release"),
    ] {
        call(&source, method, path, Value::Null).await;
    }
    let later = whole_export(&source);
    from_afar(&copy, ADMIN_KEY, &["import", "-"], &later).failure("\"gone\" is gone in the file");
    catch_up(&copy, &later).failure("edited.example is gone in the file, but stays");
    from_afar(&copy, ADMIN_KEY, &["import", "-", "--overwrite"], &later).success();
    assert_eq!(comparable(&copy)[0], comparable(&source)[0]);
}

#[tokio::test]
async fn counts_that_go_round_are_not_counted_again() {
    let (source, copy) =
        (App::start(Backend::Sqlite, &[]).await, App::start(Backend::Sqlite, &[]).await);
    make(&source, "k", json!({ "maxVisits": 10 })).await;
    catch_up(&copy, &whole_export(&source)).success();
    click(copy.api(), "k").await.expect(302);
    let counts = async |app: &App| {
        json!([link(app, "k/stats").await["clicks"], link(app, "k").await["visitsLeft"]])
    };
    eventually("the click", async || counts(&copy).await == json!([1, 9])).await;
    for (from, to) in [(&copy, &source), (&source, &copy), (&copy, &source), (&copy, &copy)] {
        catch_up(to, &whole_export(from)).success();
        assert_eq!(counts(to).await, json!([1, 9]));
    }
    let backup = whole_export(&copy);
    call(&copy, "DELETE", "urls/k", Value::Null).await;
    call(&copy, "POST", "urls/k/release", Value::Null).await;
    catch_up(&copy, &backup).success();
    assert_eq!(link(&copy, "k").await["visitsLeft"], 9);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn one_machine_moves_to_a_cluster_under_load_and_loses_no_visit() {
    const LINKS: u64 = 40;
    const LIMIT: u64 = 1_000_000;
    let (old, new) =
        (App::start(Backend::Sqlite, &[]).await, App::start(Backend::Cluster, &[]).await);
    for n in 0..LINKS {
        make(&old, &format!("n{n}"), json!({ "maxVisits": (n == 0).then_some(LIMIT) })).await;
    }
    let (has_switched, is_over) = (AtomicBool::new(false), AtomicBool::new(false));
    let (visits, on_old) = (AtomicU64::new(0), AtomicU64::new(0));
    let visitor = async || {
        while !is_over.load(SeqCst) && visits.load(SeqCst) < LIMIT {
            let (n, is_old) = (visits.fetch_add(1, SeqCst), !has_switched.load(SeqCst));
            let app = if is_old { &old } else { &new };
            click(&app.redirectors[n as usize % 2], &format!("n{}", n % LINKS))
                .header("referer", "https://a.example/")
                .await
                .expect(302);
            on_old.fetch_add(u64::from(is_old), SeqCst);
        }
    };
    let totals = async |app: &App| call(app, "GET", "stats?owner=*", Value::Null).await;
    let more_visits = async || {
        let before = visits.load(SeqCst);
        eventually("more visits", async || visits.load(SeqCst) > before + 500).await;
    };
    let copy = || block_in_place(|| catch_up(&new, &whole_export(&old)).success());
    let the_move = async {
        for _ in 0..2 {
            more_visits().await;
            copy();
        }
        has_switched.store(true, SeqCst);
        more_visits().await;
        eventually("the old clicks", async || totals(&old).await["clicks"] == on_old.load(SeqCst))
            .await;
        copy();
        copy();
        is_over.store(true, SeqCst);
    };
    let runtime = tokio::runtime::Handle::current();
    std::thread::scope(|threads| {
        for _ in 0..3 {
            threads.spawn(|| runtime.block_on(visitor()));
        }
        let _ends_the_load = EndsTheLoad(&is_over);
        block_in_place(|| runtime.block_on(the_move));
    });

    let visits = visits.into_inner();
    eventually("equal totals", async || totals(&new).await["clicks"] == visits).await;
    assert_eq!(totals(&new).await["referrers"][0]["clicks"], visits);
    let of_first = visits.div_ceil(LINKS);
    assert_eq!(link(&new, "n0/stats").await["clicks"], of_first);
    assert_eq!(link(&new, "n0").await["visitsLeft"], LIMIT - of_first);
}

/// Also when the test fails.
struct EndsTheLoad<'a>(&'a AtomicBool);

impl Drop for EndsTheLoad<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}
