//! `import --update` takes a field from the file only if the file has changed it.

use linklet_testkit::{ADMIN_KEY, App, Backend};
use serde_json::{Value, json};

use crate::{
    OTHER_URL, URL,
    exporting::export,
    importing::{import, link},
    make,
};

in_both_forms!(
    edits_on_either_side_are_kept_and_a_conflict_is_listed,
    clicks_and_spent_visits_follow_the_file
);

const THIRD_URL: &str = "https://example.com/third";

async fn edit(app: &App, code: &str, change: Value) {
    app.edit(code, change).key(ADMIN_KEY).await.expect(200);
}

async fn target_and_title(app: &App, code: &str) -> Value {
    let link = link(app, code).await;
    json!([link["longUrl"], link["title"]])
}

async fn edits_on_either_side_are_kept_and_a_conflict_is_listed(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let file = |url, title| {
        format!("alias,url,title\nours,{URL},{title}\ntheirs,{url},Old\nboth,{url},{title}\n")
    };
    import(&app, file(URL, "Old"), &[]).success();
    app.key_for("sales").await;
    edit(&app, "ours", json!({ "longUrl": THIRD_URL, "owner": "sales" })).await;
    edit(&app, "both", json!({ "longUrl": THIRD_URL })).await;
    for flags in [&[][..], &["--update"]] {
        import(&app, file(URL, "Old"), flags).success().says("0 updated, 3 already there");
    }

    for flags in [&["--update", "--dry-run"][..], &["--update"]] {
        import(&app, file(OTHER_URL, "New"), flags)
            .failure("line 4: \"both\" was changed here, and has another longUrl in the file")
            .says("2 updated");
    }
    assert_eq!(target_and_title(&app, "ours").await, json!([THIRD_URL, "New"]));
    assert_eq!(target_and_title(&app, "theirs").await, json!([OTHER_URL, "Old"]));
    assert_eq!(target_and_title(&app, "both").await, json!([THIRD_URL, "New"]));
    import(&app, file(OTHER_URL, "New"), &["--update"]).failure("line 4");

    // The baseline moves with the link.
    let copy = App::start(Backend::Sqlite, &[]).await;
    import(&copy, export(&app, "jsonl"), &[]).success();
    edit(&copy, "both", json!({ "longUrl": OTHER_URL })).await;
    import(&copy, file(OTHER_URL, "New"), &["--update"]).success().says("0 updated");
    import(&copy, file(URL, "New"), &["--update"]).success().says("2 updated");
    assert_eq!(link(&copy, "ours").await["longUrl"], THIRD_URL);

    import(&app, file(OTHER_URL, "New"), &["--overwrite"]).success();
    app.spread("both", 302, OTHER_URL).await;
    app.spread("ours", 302, URL).await;
}

async fn clicks_and_spent_visits_follow_the_file(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let file = |clicks: u32| format!("alias,url,clicks,maxVisits\nk,{URL},{clicks},100\n");
    import(&app, file(10), &[]).success();
    crate::click(&app.redirectors[0], "k").await.expect(302);
    for clicks in [30, 30, 20] {
        import(&app, file(clicks), &["--update"]).success();
        assert_eq!(link(&app, "k").await["visitsLeft"], 69);
    }
    linklet_testkit::eventually("the clicks", async || link(&app, "k/stats").await["clicks"] == 31)
        .await;
    import(&app, export(&app, "csv"), &["--update"]).success();
    assert_eq!(link(&app, "k/stats").await["clicks"], 31);
}

#[tokio::test]
async fn a_file_restricts_a_link_again_but_never_opens_one() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let update = |disabled| {
        import(&app, format!("alias,url,disabled\nk,{URL},{disabled}\n"), &["--update"]).success()
    };
    let is_disabled = async || link(&app, "k").await["disabled"] == true;
    update("yes");
    update("no");
    assert!(is_disabled().await);
    edit(&app, "k", json!({ "disabled": false })).await;
    update("yes");
    assert!(is_disabled().await);
    edit(&app, "k", json!({ "disabled": false })).await;
    update("yes");
    assert!(!is_disabled().await);
}

#[tokio::test]
async fn an_edited_export_changes_only_links_that_were_never_edited_here() {
    let app = App::start(Backend::Sqlite, &[]).await;
    make(&app, "plain", json!({})).await;
    make(&app, "edited", json!({})).await;
    let sheet = export(&app, "csv").replace(URL, OTHER_URL);
    edit(&app, "edited", json!({ "longUrl": THIRD_URL })).await;
    import(&app, &sheet, &["--update"]).failure("\"edited\" was changed here").says("1 updated");
    assert_eq!(
        [&link(&app, "plain").await["longUrl"], &link(&app, "edited").await["longUrl"]],
        [OTHER_URL, THIRD_URL]
    );
}
