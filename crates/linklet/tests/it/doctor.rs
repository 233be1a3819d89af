use linklet_testkit::{App, Backend, Node, Sandbox, Service, built};
use mongodb::bson::doc;

use crate::{
    cli::{Ran, run},
    database_of, tamper,
};

in_both_forms!(a_missing_index_is_named_with_its_cure);

pub(crate) fn doctor(app: &App, settings: &[(&str, &str)]) -> Ran {
    let mut command = built("linklet");
    command.env("LINKLET_PUBLIC_URL", format!("http://localhost:{}", app.redirectors[0].port));
    command.envs(app.redis.as_ref().map(|redis| ("LINKLET_CACHE_URL", redis.url())));
    command.envs(settings.iter().map(|(name, value)| (format!("LINKLET_{name}"), value)));
    run(command, app, &["doctor"], "")
}

#[track_caller]
pub(crate) fn says(ran: &Ran, verdict: &str, words: &str) {
    assert!(
        ran.out.lines().any(|line| line.starts_with(verdict) && line.contains(words)),
        "{}",
        ran.out
    );
}

async fn a_missing_index_is_named_with_its_cure(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let healthy = doctor(&app, &[]).success();
    for words in ["index is there", "clock agrees", "leads to a redirector"] {
        says(&healthy, "ok", words);
    }
    tamper(&app, "DROP INDEX links_by_owner", doc! { "dropIndexes": "links", "index": "by_owner" })
        .await;
    let cure = if backend == Backend::Sqlite {
        "CREATE INDEX links_by_owner"
    } else {
        "by_owner. Run db.runCommand"
    };
    says(&doctor(&app, &[]).failure("1 of these"), "problem", cure);
}

#[tokio::test]
async fn a_public_url_that_leads_nowhere_or_differs_is_a_problem() {
    let app = App::start(Backend::Sqlite, &[]).await;
    says(&doctor(&app, &[("PUBLIC_URL", &app.api().url())]), "problem", "same LINKLET_PUBLIC_URL");
    app.api().process.kill();
    says(&doctor(&app, &[]), "problem", "cannot be reached");
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn sharding_and_redis_are_examined() {
    let app = App::start(Backend::Cluster, &[]).await;
    let (redis, db) = (app.redis.as_ref().unwrap(), database_of(&app).await);
    let ran = doctor(&app, &[]);
    says(&ran, "ok", "collections are sharded");
    says(&ran, "warning", "Set maxmemory,");

    db.run_command(doc! { "drop": "claims" }).await.unwrap();
    db.create_collection("claims").await.unwrap();
    redis.run::<()>("CONFIG SET maxmemory 1").await.unwrap();
    let ran = doctor(&app, &[]);
    says(&ran, "warning", "claims is not sharded");
    says(&ran, "warning", "Set maxmemory-policy allkeys-lru");
    says(&ran, "problem", "refuses writes");
    redis.process.kill();
    says(&doctor(&app, &[]), "problem", "Redis: It does not answer");
}

#[tokio::test]
#[ignore = "needs MongoDB: run `cargo xtask test`"]
async fn missing_rights_are_listed() {
    let (sandbox, mut app) = (Sandbox::new(), App::start(Backend::Sqlite, &[]).await);
    let mongo = Node::mongod(&sandbox, &["--auth"]);
    mongo.insist(doc! { "createUser": "root", "pwd": "root", "roles": ["root"] }).await;
    let url = |user: &str| {
        format!("mongodb://{user}:{user}@{}/linklet?authSource=admin", mongo.address())
    };
    app.store_url = url("root");
    Service::start(&sandbox, "linklet", &[("STORE_URL", &app.store_url)]).await;
    says(&doctor(&app, &[]), "ok", "rights of both services");

    let user = doc! { "createUser": "reader", "pwd": "reader", "roles": [{ "role": "read", "db": "linklet" }] };
    database_of(&app).await.client().database("admin").run_command(user).await.unwrap();
    app.store_url = url("reader");
    says(
        &doctor(&app, &[]),
        "problem",
        "Grant insert on stats, update on stats, insert on clicks.",
    );
}
