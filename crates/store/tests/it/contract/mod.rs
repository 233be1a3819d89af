//! What both stores must do alike. Together these call every method of every trait.

macro_rules! on_both_stores {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            use linklet_testkit::{Cluster, unique_name};

            use super::$scenario;
            use crate::prepared;

            #[tokio::test]
            async fn sqlite() {
                let folder = tempfile::tempdir().unwrap();
                let store = prepared(&format!("sqlite:{}/db", folder.path().display())).await;
                $scenario(&*store).await;
                store.close().await;
            }

            #[tokio::test]
            #[ignore = "needs MongoDB: run `cargo xtask test`"]
            async fn mongodb() {
                let store = prepared(&Cluster::shared().await.url(&unique_name())).await;
                $scenario(&*store).await;
                store.close().await;
            }
        }
    )*};
}

mod access;
mod domains;
mod erasure;
mod history;
mod links;
mod stats;
mod whole;

use linklet_core::{Time, event::Event, history::EventQuery, links::Spending, store::Store};
use linklet_testkit::eventually;

fn visits(wanted: u32, limit: u32) -> Spending {
    Spending::without_tickets(wanted, limit, Time::now())
}

fn event(id: &str) -> Event {
    let fields = r#""type": "link.updated", "at": "2031-03-01T12:00:00Z", "actor": {"type": "operator"}, "via": "api""#;
    let json = format!(
        r#"{{"id": "{id}", {fields}, "requestId": "$r", "subject": "s", "changes": {{}}}}"#
    );
    serde_json::from_str(&json).unwrap()
}

/// Each position with its event's id, once there are `count` of them.
async fn logged(store: &dyn Store, count: i64) -> Vec<(i64, String)> {
    eventually("the log", async || store.last_position().await.unwrap() >= count).await;
    let all = EventQuery {
        mentions: Vec::new(),
        owner: None,
        kinds: vec!["link.updated".into(), "link.clicked".into()],
        positions: 0..i64::MAX,
        newest_first: false,
        limit: 1000,
    };
    store
        .events(all)
        .await
        .unwrap()
        .items
        .into_iter()
        .map(|it| (it.position, it.event.unwrap().id))
        .collect()
}
