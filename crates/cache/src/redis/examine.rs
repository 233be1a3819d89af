//! What `linklet doctor` asks of Redis.

use linklet_core::{
    Time,
    links::{Code, Link},
    store::Finding,
};

use super::{Redis, breaker::Session};

impl Redis {
    pub async fn examine(&self) -> Vec<Finding> {
        if let Err(why) = self.breaker.heartbeat().await {
            let advice = "Check LINKLET_CACHE_URL, LINKLET_CA_FILE, and that Redis runs";
            return vec![Finding::Problem(format!(
                "It does not answer as it should: {why}. {advice}."
            ))];
        }
        let Some(reports) =
            self.breaker.call(|session: &Session| session.connection.clone().info("memory")).await
        else {
            return vec![Finding::Problem("It does not answer INFO memory in time.".into())];
        };
        let (code, now) = (Code::from_stored("probe"), Time::now());
        let entry = Link { version: now.millis(), ..Link::unreadable(code.clone()) }.route();
        let writes = match self.put_below("linklet:doctor:", &[(&code, &entry)], now).await {
            true => Finding::Ok("It answers, and takes writes.".into()),
            false => Finding::Problem(
                "It refuses writes. Look at ACL LOG for a missing right, and at INFO errorstats for OOM.".into(),
            ),
        };
        let all_have = |setting: &dyn Fn(&str) -> bool| {
            reports.iter().all(|report| report.lines().any(setting))
        };
        let evicts = all_have(&|line| {
            line.starts_with("maxmemory_policy:") && !line.ends_with("noeviction")
        });
        let is_bounded = all_have(&|line| line.starts_with("maxmemory:") && line != "maxmemory:0");
        let eviction = match (evicts, is_bounded) {
            (true, true) => Finding::Ok("It evicts old entries when it is full.".into()),
            (false, true) => Finding::Warning(
                "It will refuse writes when it is full. Set maxmemory-policy allkeys-lru.".into(),
            ),
            (_, false) => Finding::Warning(
                "Its memory has no limit. Set maxmemory, and maxmemory-policy allkeys-lru.".into(),
            ),
        };
        vec![writes, eviction]
    }
}
