//! `LINKLET_CA_FILE`. In these tests, `SSL_CERT_FILE` stands for the system's authorities.

use std::fs;

use linklet_testkit::{
    ADMIN_KEY, Certificate, Process, Provider, REDIS, Redis, Sandbox, Service, built, eventually,
    free_port,
};
use serde_json::json;

use crate::{
    receiver::{LOOPBACK, Receiver},
    running::refusal,
};

async fn start(
    sandbox: &Sandbox,
    system: &Certificate,
    added: Option<&Certificate>,
    more: &[(&str, &str)],
) -> Service {
    let mut command = built("linklet");
    command.env("SSL_CERT_FILE", &system.authority).env_remove("SSL_CERT_DIR").env("no_proxy", "*");
    command.envs(added.map(|it| ("LINKLET_CA_FILE", &it.authority)));
    let service =
        Service::launch(sandbox, command, &[more, &[("ADMIN_KEY", ADMIN_KEY), LOOPBACK]].concat());
    service.ready().await;
    service
}

#[tokio::test]
async fn the_provider_and_receivers_are_trusted_by_an_added_authority_or_by_the_systems() {
    let sandbox = Sandbox::new();
    let (theirs, other) = (Certificate::new(&sandbox), Certificate::new(&sandbox));
    let (provider, receiver) =
        (Provider::start_with(Some(&theirs)).await, Receiver::start(204).await);
    let port = reqwest::Url::parse(&receiver.url).unwrap().port().unwrap();
    let webhook = json!({ "url": format!("https://127.0.0.1:{}/", theirs.in_front_of(port).await), "events": ["link.created"] });
    for (system, added, is_trusted) in
        [(&other, Some(&theirs), true), (&theirs, Some(&other), true), (&other, None, false)]
    {
        let linklet = start(&Sandbox::new(), system, added, &provider.settings()).await;
        let id = linklet.post("/v1/webhooks", &webhook).key(ADMIN_KEY).await.field("id");
        let delivery = linklet.post(&format!("/v1/webhooks/{id}/test"), "").key(ADMIN_KEY).await;
        assert_eq!(delivery.json["ok"], is_trusted, "{}", delivery.text());
        if is_trusted {
            provider.sign_in(&linklet, json!({ "sub": "1" })).await;
        } else {
            linklet.get("/-/sign-in").await.expect(502);
        }
    }
}

#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn redis_is_trusted_the_same_way_alone_as_a_cluster_and_behind_sentinel() {
    let sandbox = Sandbox::new();
    let (theirs, other) = (Certificate::new(&sandbox), Certificate::new(&sandbox));
    let (server, authority) = (theirs.server.display(), theirs.authority.display());
    let tls = |port: u16| {
        format!(
            "--tls-port {port} --tls-cert-file {server} --tls-key-file {server} --tls-ca-cert-file {authority} \
            --tls-auth-clients no --tls-replication yes"
        )
    };
    let [one, node, bus, sentinel] = [(); 4].map(|()| free_port());
    let _one = Redis::start_with(&sandbox, &tls(one).split(' ').collect::<Vec<_>>()).await;
    let options = format!(
        "{} --cluster-enabled yes --tls-cluster yes --cluster-port {bus} --cluster-announce-ip 127.0.0.1",
        tls(node)
    );
    let cluster = Redis::start_with(&sandbox, &options.split(' ').collect::<Vec<_>>()).await;
    cluster.run::<()>("CLUSTER ADDSLOTSRANGE 0 16383").await.unwrap();
    let (file, mut command) = (sandbox.folder().join("sentinel.conf"), REDIS.command());
    fs::write(
        &file,
        format!(
            "bind 127.0.0.1\nport 0\nrequirepass s3cret\nsentinel monitor links 127.0.0.1 {one} 1\n"
        ),
    )
    .unwrap();
    command.arg(file).arg("--sentinel").args(tls(sentinel).split(' '));
    let watcher = Process::start(&sandbox, command);
    watcher.listening_on(sentinel).await;

    for url in [
        format!("rediss://127.0.0.1:{one}"),
        format!("rediss+cluster://127.0.0.1:{node}"),
        format!("rediss+sentinel://127.0.0.1:{sentinel}/links?sentinelPassword=s3cret"),
    ] {
        for (system, added) in [(&other, &theirs), (&theirs, &other)] {
            let linklet = start(&Sandbox::new(), system, Some(added), &[("CACHE_URL", &url)]).await;
            eventually(&url, async || linklet.get("/-/status").await.field("cache") == "up").await;
        }
        let linklet = start(&Sandbox::new(), &other, None, &[("CACHE_URL", &url)]).await;
        assert_eq!(linklet.get("/-/status").await.field("cache"), "down");
    }
}

#[tokio::test]
async fn a_file_without_a_usable_certificate_stops_the_start() {
    let sandbox = Sandbox::new();
    let file = sandbox.folder().join("ca.pem");
    let damaged = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    for (bytes, words) in [
        (None, "cannot read"),
        (Some(&b"\x30\x82\x01\xff"[..]), "as PEM text"),
        (Some(b"a key"), "has no line -----BEGIN CERTIFICATE-----"),
        (Some(damaged.as_bytes()), "damaged certificate"),
    ] {
        bytes.into_iter().for_each(|it| fs::write(&file, it).unwrap());
        let said =
            refusal(&sandbox, built("linklet"), &[("CA_FILE", file.to_str().unwrap())]).await;
        assert!(said.contains("LINKLET_CA_FILE") && said.contains(words), "{said}");
    }
}
