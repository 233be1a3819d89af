//! Links that change their owner.

use linklet_testkit::{ADMIN_KEY, App, Backend, eventually, retrying};
use serde_json::json;

use crate::{
    URL, add_member, cli::linklet, click, create_as, each, importing::import, with_provider,
};

in_both_forms!(
    a_manager_of_both_sides_moves_a_link_with_its_clicks,
    a_transfer_that_was_killed_is_finished_by_the_next,
    a_link_without_an_owner_is_claimed_with_its_token,
);

async fn a_manager_of_both_sides_moves_a_link_with_its_clicks(backend: Backend) {
    let (app, provider) = with_provider(backend, &[]).await;
    let (sales, press) = (app.key_for("sales").await, app.key_for("press").await);
    let cookie = provider.sign_in(app.api(), json!({ "sub": "1", "groups": ["leads"] })).await;
    let reuse = async || {
        app.create(json!({ "longUrl": URL, "reuse": true, "tags": ["t"] }))
            .key(&sales)
            .await
            .field("code")
    };
    let code = reuse().await;
    click(&app.redirectors[0], &code).await.expect(302);
    let hand_over = || app.edit(&code, json!({ "owner": "press" }));
    hand_over().key(&sales).await.expect_problem(403, "manager of both");
    for (team, role, status) in
        [("sales", "manager", 403), ("press", "editor", 403), ("press", "manager", 200)]
    {
        add_member(&app, team, "group:leads", role).await.expect(200);
        hand_over().session(&cookie).await.expect(status);
    }
    let listed = async |key| app.api().get("/v1/urls?tag=t").key(key).await;
    assert!(listed(&sales).await.items().is_empty());
    eventually("the click", async || listed(&press).await.items()[0]["clicks"] == 1).await;
    assert_ne!(reuse().await, code);
    app.edit(&code, json!({ "owner": "person:0123456789abcdef0123" }))
        .key(ADMIN_KEY)
        .await
        .expect_problem(400, "unknown");
    app.edit(&code, json!({ "owner": null })).key(ADMIN_KEY).await.expect(400);
    linklet(&app, &["edit", &code, "--owner", "slaes"], "").failure("Check its spelling");
    linklet(&app, &["edit-many", &code, "--owner", "legal"], "").failure("Check its spelling");
    linklet(&app, &["edit-many", &code, "--owner", "sales"], "").success();
    assert!(listed(&press).await.items().is_empty());
}

async fn a_transfer_that_was_killed_is_finished_by_the_next(backend: Backend) {
    const LINKS: usize = 3000;
    let app = App::start(backend, &[]).await;
    app.key_for("new").await;
    let rows: String = (0..LINKS).map(|nth| format!("link{nth},{URL}/{nth}\n")).collect();
    import(&app, format!("code,url\n{rows}"), &["--owner", "old"]).success();
    app.delete("link0").key(ADMIN_KEY).await.expect(204);
    let count =
        |owner| linklet(&app, &["list", "--owner", owner], "").success().out.lines().count();

    let transfer =
        || app.api().post("/v1/owners/old/transfer", json!({ "to": "new" })).key(ADMIN_KEY);
    let first = tokio::spawn(transfer().attempt());
    let has_begun = async || {
        !app.api().get("/v1/urls?owner=new&limit=1").key(ADMIN_KEY).await.items().is_empty()
    };
    eventually("the transfer to begin", has_begun).await;
    app.api().process.restart();
    let _ = first.await.unwrap();
    app.api().ready().await;

    // A slow machine needs more than one request, and each must get further.
    loop {
        let answer = retrying(async || transfer().await).await.expect(200).json;
        if answer["done"] == true {
            break;
        }
        assert_ne!(answer["moved"], 0);
    }
    assert_eq!((count("old"), count("new")), (0, LINKS - 1));
    assert_eq!(transfer().await.json, json!({ "moved": 0, "damaged": 0, "done": true }));
    assert_eq!(
        each(&app.api().get("/v1/urls?owner=new&state=deleted").key(ADMIN_KEY).await, "code"),
        ["link0"]
    );
    assert_eq!(app.visit("link7").await.location(), format!("{URL}/7"));
    let feed = crate::store_of(&app)
        .await
        .changes(
            &linklet_core::links::Position::start_of(linklet_core::Time::from_millis(0)),
            linklet_core::Time::MAX,
            10,
        )
        .await;
    assert_eq!(feed.unwrap().changes.items.len(), 1, "only the delete concerns redirectors");
}

async fn a_link_without_an_owner_is_claimed_with_its_token(backend: Backend) {
    let (app, provider) = with_provider(backend, &[("ANONYMOUS", "true")]).await;
    let token = async |alias| create_as(&app, alias, json!({})).await.field("manageToken");
    let (first, second) = (token("first").await, token("second").await);
    let cookie = provider.sign_in(app.api(), json!({ "sub": "1", "name": "Writer" })).await;
    let claim =
        |token: &str| app.api().post("/v1/urls/first/claim", json!({ "manageToken": token }));
    claim(&second).session(&cookie).await.expect(403);
    let viewer = app.issue_key(json!({ "owner": "team", "role": "viewer" })).await.field("key");
    claim(&first).key(&viewer).await.expect_problem(403, "role editor");
    for _ in 0..2 {
        assert_eq!(
            claim(&first).session(&cookie).await.expect(200).json["createdBy"]["name"],
            "Writer"
        );
    }
    assert_eq!(
        app.api().get("/v1/urls").session(&cookie).await.items()[0]["createdBy"]["name"],
        "Writer"
    );
    app.delete("first").key(&first).await.expect(403);
    claim(&first).key(&app.key_for("other").await).await.expect(403);
    linklet(&app, &["claim", "second", "--token", "-"], &second).success();
    assert_eq!(app.api().get("/v1/urls/second").key(ADMIN_KEY).await.field("owner"), "admin");
}
