//! Background work, with several shorteners on one store.

use linklet_testkit::{ADMIN_KEY, App, Backend, Service, eventually};
use mongodb::bson::{DateTime, Document, doc};
use serde_json::json;

use crate::{add_member, database_of, make};

in_both_forms!(one_shortener_does_the_background_work_and_another_takes_over);

async fn one_shortener_does_the_background_work_and_another_takes_over(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let settings = [
        ("STORE_URL", &*app.store_url),
        ("PUBLIC_URL", "http://localhost"),
        ("ADMIN_KEY", ADMIN_KEY),
    ];
    let late = Service::start(&app.sandbox, "shortener", &settings).await;
    let steps = async |service: &Service, job: &str| {
        service
            .metric("linklet_job_steps_total", &[&format!(r#"name="{job}""#), r#"outcome="ok""#])
            .await
    };
    eventually("some steps", async || steps(app.api(), "webhooks").await >= 3.0).await;
    let jobs = ["purge", "fold", "old-clicks", "old-events", "outbox", "webhooks"];
    for job in jobs {
        assert_eq!(steps(&late, job).await, 0.0);
        assert!(
            late.metrics()
                .await
                .contains(&format!(r#"linklet_job_backlog_seconds{{name="{job}"}} 0"#))
        );
    }
    assert_eq!(
        (
            app.api().metric("linklet_job_lease", &[]).await,
            late.metric("linklet_job_lease", &[]).await
        ),
        (1.0, 0.0)
    );

    app.shorteners.iter().for_each(|shortener| shortener.process.kill());
    for job in jobs {
        eventually(job, async || steps(&late, job).await > 0.0).await;
    }
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn a_change_whose_outbox_is_full_is_refused_at_its_first_attempt() {
    let app = App::start(Backend::Cluster, &[]).await;
    add_member(&app, "team", "group:a", "editor").await.expect(200);
    make(&app, "link", json!({})).await;
    let (db, later) = (database_of(&app).await, DateTime::from_millis(4_000_000_000_000));
    let event = app.api().get("/v1/urls/link/history").key(ADMIN_KEY).await.items()[0].clone();
    let item = |nth: u32| {
        let mut event = event.clone();
        (event["id"], event["changes"]) = (format!("stuck-{nth}").into(), json!({}));
        doc! { "id": format!("stuck-{nth}"), "at": later, "json": event.to_string() }
    };
    let fill = doc! { "$set": { "pendingEvents": (0..200).map(item).collect::<Vec<_>>() } };
    for (collection, id) in [("records", "team/team"), ("meta", "format"), ("links", "link")] {
        // The event of the last write must have left first, since its mover takes all that it finds.
        let (collection, filter) =
            (db.collection::<Document>(collection), doc! { "_id": id, "pendingEvents": null });
        eventually(id, async || {
            collection.update_one(filter.clone(), fill.clone()).await.unwrap().matched_count == 1
        })
        .await;
    }
    db.collection::<Document>("links")
        .update_one(doc! { "_id": "link" }, doc! { "$unset": { "eventAt": 1 } })
        .await
        .unwrap();

    let calls = async || app.api().metric("linklet_store_calls_total", &[r#"kind="key""#]).await;
    let before = calls().await;
    add_member(&app, "team", "group:b", "editor").await.expect(503);
    assert!(calls().await < before + 40.0, "it was tried again and again");
    app.add_domain(json!({ "host": "de.example" })).await.expect(503);
    app.edit("link", json!({ "title": "New" })).key(ADMIN_KEY).await.expect(503);
}
