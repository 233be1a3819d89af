//! `cargo xtask cluster`: the production shape, on loopback.

use linklet_testkit::{Cluster, Gateway, Redis, Sandbox, Service, free_port, haproxy};

const ADMIN_KEY: &str = "local-cluster-admin-key";

#[tokio::main]
async fn main() -> std::io::Result<()> {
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
    let port = free_port();
    let listen = format!("127.0.0.1:{port}");
    let public_url = format!("http://{listen}");
    let settings = [
        ("STORE_URL", &*store_url),
        ("CACHE_URL", &cache_url),
        ("PUBLIC_URL", &public_url),
        ("ADMIN_KEY", ADMIN_KEY),
        ("ANONYMOUS", "true"),
        ("TRUSTED_PROXIES", "127.0.0.1"),
    ];
    let shortener = Service::start(&sandbox, "shortener", &settings).await;
    // Without a gateway, the first redirector takes its place, so that short URLs still work.
    let no_gateway = haproxy().err();
    let first: Vec<_> =
        settings.into_iter().chain(no_gateway.as_ref().map(|_| ("LISTEN", &*listen))).collect();
    let redirectors = [
        &Service::start(&sandbox, "redirector", &first).await,
        &Service::start(&sandbox, "redirector", &settings).await,
    ];
    let gateway = match no_gateway {
        None => Ok(Gateway::start(&sandbox, port, &[&shortener], &redirectors, &[]).await),
        Some(why) => Err(why),
    };

    println!();
    for set in mongo.config.iter().chain(&mongo.shards) {
        let members: Vec<_> = set.members.iter().map(|member| member.address()).collect();
        println!("  {:<11} {}", set.name, members.join(" "));
    }
    println!("  mongos      {store_url}\n  redis       {cache_url}");
    let services =
        [("shortener", &shortener), ("redirector", redirectors[0]), ("redirector", redirectors[1])];
    for (name, service) in services {
        let (url, metrics) = (service.url(), service.metrics_port);
        println!(
            "  {name:<11} {url}  metrics :{metrics}  log {}",
            service.process.log_path().display()
        );
    }
    println!("  gateway     {}", gateway.as_ref().map_or_else(|why| why, |gateway| &gateway.url));
    let api = gateway.as_ref().map_or_else(|_| shortener.url(), |gateway| gateway.url.clone());
    println!("  admin key   {ADMIN_KEY}\n");
    println!(r#"  curl {api}/v1/urls -d '{{"longUrl": "https://example.com/"}}'"#);
    println!("\nCtrl-C stops everything.");
    std::future::pending().await
}
