use std::fs;

use linklet_testkit::{
    ADMIN_KEY, App, Backend, Call, NGINX, Process, client, eventually, free_port,
};
use serde_json::json;

use crate::{OTHER_URL, URL};

/// It caches only as the origin's headers say.
const PROXY: &str = "daemon off; pid nginx.pid; user root; events {} http {
    access_log off; proxy_cache_path cache keys_zone=links:1m;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    server { listen 127.0.0.1:PORT; location / {
        proxy_pass ORIGIN; proxy_redirect off; proxy_cache links; add_header x-cache $upstream_cache_status always;
    } }
}";

#[tokio::test]
#[ignore = "needs nginx: run `cargo xtask test`"]
async fn a_shared_cache_keeps_a_redirect_for_a_while_and_through_an_outage_but_not_past_its_expiry()
{
    let app = App::start(Backend::Sqlite, &[("CDN_LIFETIME", "3s")]).await;
    let (folder, port, client) = (app.sandbox.folder(), free_port(), client());
    fs::write(
        folder.join("nginx.conf"),
        PROXY.replace("PORT", &port.to_string()).replace("ORIGIN", &app.api().url()),
    )
    .unwrap();
    let mut nginx = NGINX.command();
    nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder);
    let nginx = Process::start(&app.sandbox, nginx);
    nginx.listening_on(port).await;
    let visit = |code: &str| Call::new(&client, "GET", &format!("http://127.0.0.1:{port}/{code}"));

    visit("lasting").await.expect(404);
    app.create(json!({ "longUrl": URL, "alias": "lasting" })).await.expect(201);
    let first = visit("lasting").await.expect(302);
    assert_eq!(
        first.header("cache-control"),
        "public, max-age=0, s-maxage=3, stale-if-error=86400"
    );
    assert_eq!(visit("lasting").await.header("x-cache"), "HIT");
    app.edit("lasting", json!({ "longUrl": OTHER_URL })).key(ADMIN_KEY).await.expect(200);
    eventually("the edit to get through", async || visit("lasting").await.location() == OTHER_URL)
        .await;

    app.create(json!({ "longUrl": URL, "alias": "brief", "expiresIn": "6s" })).await.expect(201);
    visit("brief").await.expect(302);
    app.api().process.kill();
    eventually("the expiry", async || visit("brief").await.status == 502).await;
    let stale = visit("lasting").await.expect(302);
    assert_eq!((stale.header("x-cache"), stale.location()), ("STALE", OTHER_URL));
}
