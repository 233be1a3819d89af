//! Checks that every redirect was counted once.

use std::{collections::HashMap, time::Duration};

use linklet_testkit::{ADMIN_KEY, Service};
use tokio::time::{Instant, sleep};

use crate::history::{History, Life, Seen, Visit};

const TIME_TO_SHOW: Duration = Duration::from_secs(60);

/// A redirector may have lost the clicks from before it last `started`, and may have counted a visit
/// whose answer was lost.
pub(crate) async fn are_counted_once(api: &Service, history: &History, started: [Duration; 2]) {
    let is_certain = |visit: &&Visit| {
        matches!(visit.seen, Seen::Target(_)) && visit.during.start >= started[visit.redirector]
    };
    let is_possible = |visit: &&Visit| matches!(visit.seen, Seen::Target(_) | Seen::Failed(_));
    let deadline = Instant::now() + TIME_TO_SHOW;
    loop {
        let counted = counted(api).await;
        let judge = |(code, life): (&String, &Life)| {
            let visits = life.visits.iter();
            let allowed =
                visits.clone().filter(is_certain).count()..=visits.filter(is_possible).count();
            let clicks = counted.get(code).copied().flatten();
            assert!(
                clicks <= Some(*allowed.end()),
                "{code} has {clicks:?} clicks, and not {allowed:?}"
            );
            (clicks < Some(*allowed.start()))
                .then(|| format!("{code}: {clicks:?}, and not {allowed:?}"))
        };
        let missing: Vec<_> = history.links.iter().filter_map(judge).collect();
        if missing.is_empty() {
            return;
        }
        assert!(Instant::now() < deadline, "clicks are missing: {missing:#?}");
        sleep(Duration::from_secs(1)).await;
    }
}

async fn counted(api: &Service) -> HashMap<String, Option<usize>> {
    let mut counted = HashMap::new();
    for list in ["/v1/urls?limit=1000", "/v1/urls?limit=1000&state=deleted"] {
        let mut cursor = Some(String::new());
        while let Some(at) = cursor {
            let page = api.get(list).query("cursor", &at).key(ADMIN_KEY).await.expect(200);
            for link in page.items() {
                let clicks = link["clicks"].as_u64().map(|it| it as usize);
                counted.insert(link["code"].as_str().unwrap().to_owned(), clicks);
            }
            cursor = page.json["nextCursor"].as_str().map(str::to_owned);
        }
    }
    counted
}
