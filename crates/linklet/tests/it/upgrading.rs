//! Today's code on a store of another format.

use linklet_testkit::{App, Backend};
use mongodb::bson::doc;

use crate::{URL, tamper};

in_both_forms!(running_processes_stop_when_the_store_outgrows_them);

async fn running_processes_stop_when_the_store_outgrows_them(backend: Backend) {
    let app = App::start(backend, &[]).await;
    app.spread(&app.shorten(URL).await, 302, URL).await;
    let raise =
        doc! { "q": { "_id": "format" }, "u": { "$set": { "format": 99, "oldestReader": 99 } } };
    let sql = "UPDATE linklet_format SET format = 99, oldest_reader = 99";
    tamper(&app, sql, doc! { "update": "meta", "updates": [raise] }).await;
    for service in app.shorteners.iter().chain(&app.redirectors) {
        assert_eq!(service.process.ended().await.code(), Some(1));
        assert!(service.process.log().contains("the store has format 99"));
    }
}
