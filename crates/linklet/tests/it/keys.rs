use std::{fs, os::unix::fs::PermissionsExt, time::Duration};

use linklet_testkit::{ADMIN_KEY, App, Backend, Sandbox, Service, built, eventually};
use serde_json::json;

use crate::URL;

in_both_forms!(a_revoked_key_stops_working_everywhere, the_command_line_manages_keys_on_the_store);

async fn a_revoked_key_stops_working_everywhere(backend: Backend) {
    let app = App::start(backend, &[("RATE_LIMIT", "off")]).await;
    let issued = app.issue_key(json!({ "owner": "team", "name": "CI" })).await;
    let (id, key) = (issued.field("id"), issued.field("key"));
    let listed = app.api().get("/v1/keys").key(ADMIN_KEY).await;
    assert_eq!(listed.items()[0]["name"], "CI");
    assert!(!listed.text().contains(&key));

    let elsewhere = async || app.shorteners[1].get("/v1/urls").key(&key).await.status;
    assert_eq!(elsewhere().await, 200);
    app.api().call("DELETE", &format!("/v1/keys/{id}")).key(ADMIN_KEY).await.expect(204);
    app.api().get("/v1/urls").key(&key).await.expect_problem(401, "revoked");
    assert!(
        eventually("the revocation", async || elsewhere().await == 401).await
            < Duration::from_secs(5)
    );
}

async fn the_command_line_manages_keys_on_the_store(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let keys = |store_url: &str, arguments: &[&str]| {
        let output = built("linklet")
            .env("LINKLET_STORE_URL", store_url)
            .arg("keys")
            .args(arguments)
            .output();
        let output = output.unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap().trim().to_owned();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    };
    let key = keys(&app.store_url, &["create", "--owner", "team", "--allowance", "5/day"]).unwrap();
    assert_eq!(app.create(json!({ "longUrl": URL })).key(&key).await.field("owner"), "team");
    let listed = keys(&app.store_url, &["list"]).unwrap();
    assert!(listed.ends_with("team\t4 left of 5/day"), "{listed}");
    keys(&app.store_url, &["revoke", &listed[..16]]).unwrap();
    assert!(keys(&app.store_url, &["revoke", &listed[..16]]).unwrap_err().contains("no key"));
    eventually("the revocation", async || app.api().get("/v1/urls").key(&key).await.status == 401)
        .await;

    let misspelt = format!("{}x", app.store_url);
    for _ in 0..2 {
        assert!(
            keys(&misspelt, &["create", "--owner", "team"])
                .unwrap_err()
                .contains("cannot use the store")
        );
    }
}

#[tokio::test]
async fn the_first_start_leaves_an_admin_key_in_a_private_file() {
    let sandbox = Sandbox::new();
    let store_url = format!("sqlite:{}", sandbox.path("links.db").display());
    let linklet = Service::start(&sandbox, "linklet", &[("STORE_URL", &store_url)]).await;
    let file = sandbox.path("links.db.admin-key");
    let key = fs::read_to_string(&file).unwrap().trim().to_owned();
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);

    linklet.process.restart();
    linklet.ready().await;
    assert_eq!(linklet.get("/v1/keys").key(&key).await.items().len(), 1);
    linklet.process.terminate();
    linklet.process.ended().await;
    let stored = String::from_utf8_lossy(&fs::read(sandbox.path("links.db")).unwrap()).into_owned();
    assert!(stored.contains("made at the first start") && !stored.contains(&key));
    assert!(!linklet.process.log().contains(&key));
}
