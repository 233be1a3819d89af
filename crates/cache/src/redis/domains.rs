//! All domains as Redis holds them: the version in digits, for the script to compare, and then JSON.

use std::time::Duration;

use linklet_core::{Time, domains::DomainList};
use redis::Cmd;

use super::{Redis, WRITE_WINDOW, breaker::Session, script};

const KEY: &str = "domains:1";
/// Longer than any outage of the store.
const LIFETIME: Duration = Duration::from_hours(365 * 24);

impl Redis {
    pub(crate) async fn domains_after(&self, known: Option<i64>) -> Option<DomainList> {
        if self.domains_version().await? <= known {
            return None;
        }
        let text: Option<String> = self.run(Cmd::get(self.key(KEY)?)).await?;
        let (version, json) = text.as_ref()?.split_at(text.as_ref()?.find('{')?);
        DomainList::from_json(version.parse().ok()?, json).ok()
    }

    /// Whether Redis now holds these or newer ones.
    pub(crate) async fn put_domains(&self, domains: &DomainList) -> bool {
        let Some((key, held)) = self.key(KEY).zip(self.domains_version().await) else {
            return false;
        };
        let put = |session: &Session| {
            let mut put = script(include_str!("put.lua"), &key);
            put.arg(domains.version).arg(domains.to_json()).arg(LIFETIME.as_millis());
            put.arg((Time::now() + WRITE_WINDOW).millis() + session.skew);
            session.connection.clone().run::<bool>(put)
        };
        held >= Some(domains.version) || self.breaker.call(put).await == Some(true)
    }

    /// `Some(None)` if Redis answers, and holds none.
    async fn domains_version(&self) -> Option<Option<i64>> {
        let start: Vec<u8> = self.run(Cmd::getrange(self.key(KEY)?, 0, 20)).await?;
        let digits = start.split(|&byte| byte == b'{').next()?;
        Some(str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok()))
    }
}
