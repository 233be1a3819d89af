//! `cargo xtask cluster`: the production shape, on loopback.

use anyhow::{Result, anyhow};
use linklet_testkit::{Cluster, MONGOD, MONGOS, REDIS, Redis, Sandbox, Service, free_port};

use crate::{cargo, succeed};

const ADMIN_KEY: &str = "local-cluster-admin-key";

pub(crate) async fn run() -> Result<()> {
    for program in [MONGOD, MONGOS, REDIS] {
        program.find().map_err(|why| anyhow!(why))?;
    }
    succeed(&mut cargo(&["build", "--workspace", "--bins"]))?;
    tokio::select! {
        () = serve() => {}
        interrupted = tokio::signal::ctrl_c() => interrupted?,
    }
    println!("Stopped, and the data is removed.");
    Ok(())
}

async fn serve() {
    println!("Starting MongoDB and Redis...");
    let sandbox = Sandbox::new();
    let (mongo, redis) = tokio::join!(Cluster::sharded(&sandbox), Redis::start(&sandbox));
    let (store_url, cache_url) = (mongo.url("linklet"), redis.url());
    let listen = format!("127.0.0.1:{}", free_port());
    let public_url = format!("http://{listen}");
    let settings = [
        ("STORE_URL", &*store_url),
        ("CACHE_URL", &cache_url),
        ("PUBLIC_URL", &public_url),
        ("ADMIN_KEY", ADMIN_KEY),
    ];
    let shortener = Service::start(&sandbox, "shortener", &settings).await;
    let public = [&settings[..], &[("LISTEN", &listen)]].concat();
    let redirectors = [
        Service::start(&sandbox, "redirector", &public).await,
        Service::start(&sandbox, "redirector", &settings).await,
    ];

    println!();
    for set in mongo.config.iter().chain(&mongo.shards) {
        let members: Vec<_> = set.members.iter().map(|member| member.address()).collect();
        println!("  {:<11} {}", set.name, members.join(" "));
    }
    println!("  mongos      {store_url}\n  redis       {cache_url}");
    let services = [
        ("shortener", &shortener),
        ("redirector", &redirectors[0]),
        ("redirector", &redirectors[1]),
    ];
    for (name, service) in services {
        let (url, metrics) = (service.url(), service.metrics_port);
        println!(
            "  {name:<11} {url}  metrics :{metrics}  log {}",
            service.process.log_path().display()
        );
    }
    println!("  admin key   {ADMIN_KEY}\n");
    println!(r#"  curl {}/v1/urls -d '{{"longUrl": "https://example.com/"}}'"#, shortener.url());
    println!("\nCtrl-C stops everything.");
    std::future::pending().await
}
