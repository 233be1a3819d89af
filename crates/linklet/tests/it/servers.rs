use linklet_testkit::{ADMIN_KEY, Certificate, Node, Redis, Sandbox, Service, built, free_port};
use mongodb::bson::doc;
use serde_json::json;

use crate::{URL, running::refusal};

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn both_servers_work_with_tls_and_passwords() {
    let sandbox = Sandbox::new();
    let files = Certificate::new(&sandbox);
    let (authority, server) = (files.authority.to_str().unwrap(), files.server.to_str().unwrap());
    let mongo_tls =
        ["--tlsMode=allowTLS", "--tlsCertificateKeyFile", server, "--tlsCAFile", authority];
    let mongo = Node::mongod(
        &sandbox,
        &[&mongo_tls[..], &["--auth", "--tlsAllowConnectionsWithoutCertificates"]].concat(),
    );
    mongo.insist(doc! { "createUser": "app", "pwd": "s3cret/", "roles": ["root"] }).await;
    let port = free_port().to_string();
    let redis_tls = ["--tls-port", &port, "--tls-cert-file", server, "--tls-key-file", server];
    let _redis = Redis::start_with(
        &sandbox,
        &[&redis_tls[..], &["--tls-auth-clients", "no", "--requirepass", "s3cret"]].concat(),
    )
    .await;

    let store =
        |user: &str| format!("mongodb://{user}{}/?tls=true&tlsCAFile={authority}", mongo.address());
    let cache = |user: &str| format!("rediss://{user}localhost:{port}");
    let command = |binary| {
        let mut command = built(binary);
        command.env("LINKLET_CA_FILE", authority).env("LINKLET_PUBLIC_URL", "https://s.example");
        command
    };
    let (store_url, cache_url) = (store("app:s3cret%2F@"), cache(":s3cret@"));
    let settings =
        [("STORE_URL", &*store_url), ("CACHE_URL", &cache_url), ("ADMIN_KEY", ADMIN_KEY)];
    let [shortener, redirector] = ["shortener", "redirector"]
        .map(|binary| Service::launch(&sandbox, command(binary), &settings));
    shortener.ready().await;
    redirector.ready().await;
    let code =
        shortener.post("/v1/urls", json!({ "longUrl": URL })).key(ADMIN_KEY).await.field("code");
    assert_eq!(redirector.visit(&code).await.location(), URL);
    assert_eq!(redirector.get("/-/status").await.field("cache"), "up");
    assert!(!(shortener.process.log() + &redirector.process.log()).contains("s3cret"));

    for binary in ["shortener", "redirector"] {
        for (name, wrong, cause) in [
            ("STORE_URL", store("app:not-s3cret@"), "password"),
            ("STORE_URL", store(""), "denied access"),
            ("CACHE_URL", cache(":not-s3cret@"), "password"),
            ("CACHE_URL", cache(""), "password"),
        ] {
            let line =
                refusal(&sandbox, command(binary), &[&settings[..], &[(name, &wrong)]].concat())
                    .await;
            assert!(line.contains(name) && line.contains(cause), "{line}");
        }
    }
}
