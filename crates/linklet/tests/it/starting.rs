//! What a process does before it serves.

use std::process::Command;

use linklet_testkit::{App, Backend, Process, Sandbox, Service, built, eventually, free_port};

use crate::{URL, running::refusal};

#[tokio::test]
async fn addresses_that_could_redirect_in_a_circle_are_refused() {
    let sandbox = Sandbox::new();
    let with = |settings: &[(&'static str, &'static str)]| {
        [&[("PUBLIC_URL", "https://s.example/go")], settings].concat()
    };
    for settings in [
        &[("HOME_URL", "https://s.example/go")][..],
        &[("HOME_URL", "http://S.example./go/?from=home")],
        &[("NOT_FOUND_URL", "https://s.example/go/oops")],
        &[("GONE_URL", "https://s.example/go/gone")],
        &[("NOT_FOUND_URL", "https://s.example/go/"), ("HOME_URL", "https://s.example/go/welcome")],
    ] {
        let line = refusal(&sandbox, built("linklet"), &with(settings)).await;
        assert!(line.contains(settings[0].0) && line.contains("to itself"), "{line}");
    }
    for settings in [
        &[("HOME_URL", "https://s.example/go/welcome"), ("GONE_URL", "https://s.example/gone")][..],
        &[("NOT_FOUND_URL", "https://s.example/go/"), ("HOME_URL", "https://s.example/go/-/")],
    ] {
        Service::start(&sandbox, "linklet", &with(settings)).await;
    }
}

#[tokio::test]
async fn a_process_that_waits_for_its_store_handles_sigterm_itself() {
    let store_url = format!("mongodb://127.0.0.1:{}", free_port());
    let linklet = Service::launch(&Sandbox::new(), built("linklet"), &[("STORE_URL", &store_url)]);
    linklet.process.listening_on(linklet.port).await;
    linklet.process.terminate();
    // As the first process of a container, it would ignore a signal that it did not handle.
    assert_eq!(linklet.process.ended().await.code(), Some(1));
    assert!(linklet.process.log().contains("stopped by SIGTERM"));
}

#[tokio::test]
#[ignore = "needs `unshare` for a network with no DNS: run `cargo xtask test`"]
async fn a_redirector_starts_in_a_namespace_without_dns() {
    let mut command = Command::new("unshare");
    command.arg("-Urn").arg(built("redirector").get_program());
    command
        .env("LINKLET_STORE_URL", "mongodb+srv://cluster.db.example/linklet")
        .env("LINKLET_LISTEN", "0.0.0.0:8082");
    let redirector = Process::start(&Sandbox::new(), command);
    eventually("the outage to be reported", async || {
        assert!(redirector.status().is_none(), "{}", redirector.log());
        redirector.log().contains("the store is out of reach")
    })
    .await;
    assert!(redirector.log().contains("is listening"));
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn redis_alone_makes_a_redirector_ready_only_for_a_store_that_is_known() {
    let app = App::start(Backend::Cluster, &[]).await;
    let (code, redis) = (app.shorten(URL).await, app.redis.as_ref().unwrap());
    let (mongos, database) = app.store_url.rsplit_once('/').unwrap();
    let road = linklet_testkit::Proxy::to(mongos.rsplit(':').next().unwrap().parse().unwrap());
    let (right, cache_url) = (format!("mongodb://{}/{database}", road.address()), redis.url());
    let launch = |store_url: &str| {
        let settings = [("STORE_URL", store_url), ("CACHE_URL", &cache_url)];
        Service::launch(&app.sandbox, built("redirector"), &settings)
    };
    let first = launch(&right);
    first.ready().await;
    first.visit(&code).await.expect(302);
    let is_known =
        async || redis.run::<Vec<String>>("KEYS linklet:address:*").await.unwrap().len() == 2;
    eventually("the store to be remembered", is_known).await;

    for wrong in [format!("mongodb://127.0.0.1:{}/{database}", free_port()), format!("{right}x")] {
        let misled = launch(&wrong);
        eventually("a refusal", async || {
            let answer = misled.get("/readyz").attempt().await;
            answer.is_ok_and(|answer| answer.expect(503).text().contains("LINKLET_STORE_URL"))
        })
        .await;
        misled.visit(&code).await.expect(503);
    }
    drop(road);
    let in_outage = launch(&right);
    in_outage.ready().await;
    eventually("a redirect", async || in_outage.visit(&code).await.status == 302).await;
}

#[tokio::test]
async fn a_near_miss_of_a_setting_stops_the_start_and_other_variables_do_not() {
    let sandbox = Sandbox::new();
    for (typed, meant) in [
        ("STORE_ULR", "STORE_URL"),
        ("STORE", "STORE_URL"),
        ("STOREURL", "STORE_URL"),
        ("ADMIN_KEYS", "ADMIN_KEY"),
        ("RETENSION", "RETENTION"),
    ] {
        let line = refusal(&sandbox, built("linklet"), &[(typed, "x")]).await;
        assert!(
            line.contains(&format!(
                "LINKLET_{typed} is not a setting; did you mean LINKLET_{meant}?"
            )),
            "{line}"
        );
    }
    let mut misspelt = built("linklet");
    misspelt.env("LINKET_STORE_URL", "x");
    assert!(refusal(&sandbox, misspelt, &[]).await.contains("did you mean LINKLET_STORE_URL?"));

    let others = [
        "PORT",
        "PORT_8080_TCP_ADDR",
        "SERVICE_HOST",
        "SERVICE_PORT",
        "STORE_PORT",
        "CACHE_PORT",
        "REDIRECTOR_SERVICE_HOST",
        "KEY",
        "SERVER",
    ];
    Service::start(&sandbox, "linklet", &others.map(|name| (name, "x"))).await;
}
