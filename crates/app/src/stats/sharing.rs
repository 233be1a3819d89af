//! Reports for people who have no account. Each is made with the rights that its sharer has at that moment.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};
use linklet_core::{
    Host, Lifetime, Tag,
    access::Secret,
    event::changes,
    links::{Code, State, TargetRules},
    stats::{About, SharedReport},
};
use serde_json::json;

use super::{Period, Report, Stats, Subject};
use crate::{
    Context, Failure, Result,
    access::{Action, Meter},
    jobs::Step,
    links::{OnDomain, Search, Whose},
    shared::Feature,
};

pub enum ToShare {
    Link(Code),
    /// On one domain, by its own host, or else on all.
    Tag(Whose, Tag, Option<Host>),
}

const USUAL_LIFETIME: Duration = Duration::from_hours(30 * 24);
const MAX_LIFETIME: Duration = Duration::from_hours(366 * 24);
/// Revoked ones count until they would have expired.
const MAX_PER_OWNER: usize = 1000;
const CHECKS_AT_ONCE: usize = 16;
/// It does not say why, nor whether there ever was one.
const NOT_SHARED: Failure = Failure::NotFound("This report is not shared, or no longer.");

impl Stats {
    pub async fn share(
        self: &Arc<Self>,
        cx: &Context,
        subject: ToShare,
        lifetime: Option<Lifetime>,
    ) -> Result<(SharedReport, Secret)> {
        self.access.authorize(cx, Action::UseKey("share a report"))?;
        self.access.limits.take(cx, Meter::Changes)?;
        let (owner, about) = match subject {
            ToShare::Link(code) => {
                let link = self.links.readable(cx, &code).await?;
                (
                    link.owner.clone(),
                    About::Link { code: link.name().to_string(), id: link.id.to_string() },
                )
            }
            ToShare::Tag(whose, tag, domain) => {
                let owner = self.links.owner_to_list(cx, &whose)?;
                let owner = owner.ok_or_else(|| Failure::invalid("owner", "must be one owner"))?;
                (Some(owner), About::Tag { tag: tag.to_string(), domain })
            }
        };
        self.access.authorize(cx, Action::ShareReports(owner.as_ref()))?;
        let (now, secret) = (self.shared.now(), Secret::for_a_report(&mut rand::rng()));
        let expires_at = lifetime.map_or(now + USUAL_LIFETIME, |it| it.after(now));
        if expires_at > now + MAX_LIFETIME {
            return Err(Failure::invalid("expiresIn", "may be a year at most"));
        }
        if self
            .counts
            .records
            .all(|it: &SharedReport| it.owner == owner && it.expires_at > now)
            .await?
            .len()
            >= MAX_PER_OWNER
        {
            return Err(Failure::invalid(
                "owner",
                format!(
                    "has shared {MAX_PER_OWNER} reports that have yet to expire, which is the limit"
                ),
            ));
        }
        let expires_at = cx
            .key()
            .and_then(|key| key.rights.expires_at)
            .map_or(expires_at, |end| end.min(expires_at));
        let report = SharedReport {
            hash: secret.hash(),
            owner,
            about,
            created_by: cx.actor(),
            created_at: now,
            expires_at,
            is_revoked: false,
        };
        self.run_to_end(cx, None, async move |this, cx| {
            this.write_shared(&cx, &report.id(), |_| Ok(report.clone()))
                .await
                .map(|()| (report, secret))
        })
        .await
    }

    /// Those that are open, the newest first, each with whether it is paused.
    pub async fn shared_reports(
        &self,
        cx: &Context,
        whose: &Whose,
        rules: Arc<TargetRules>,
    ) -> Result<Vec<(SharedReport, bool)>> {
        let owner = self.links.owner_to_list(cx, whose)?;
        self.access.authorize(cx, Action::ShareReports(owner.as_ref()))?;
        let is_wanted = |it: &SharedReport| {
            it.is_open(self.shared.now())
                && (owner.is_none() || it.owner == owner)
                && self.may_manage(cx, it)
        };
        let mut found = self.counts.records.all(is_wanted).await?;
        found.sort_by_key(|it| std::cmp::Reverse(it.created_at));
        let checks = stream::iter(found).map(|report| {
            let rules = rules.clone();
            async move {
                let is_paused = self.subject_of(cx, &report, rules).await?.is_none();
                Ok((report, is_paused))
            }
        });
        checks.buffered(CHECKS_AT_ONCE).try_collect().await
    }

    pub async fn revoke_shared(self: &Arc<Self>, cx: &Context, id: String) -> Result<()> {
        self.access.authorize(cx, Action::UseKey("revoke a shared report"))?;
        self.run_to_end(cx, None, async move |this, cx| {
            let revoke = |old: Option<SharedReport>| {
                let old = old.filter(|it| this.may_manage(&cx, it)).ok_or(NOT_SHARED)?;
                Ok(SharedReport { is_revoked: true, ..old })
            };
            this.write_shared(&cx, &id, revoke).await
        })
        .await
    }

    /// `reader` is anyone, and is only counted against their rate.
    pub async fn read_shared(
        &self,
        reader: &Context,
        secret: &Secret,
        period: &Period,
        rules: Arc<TargetRules>,
    ) -> Result<(SharedReport, Report)> {
        self.access.limits.take(reader, Meter::Reads)?;
        let shared =
            self.counts.records.get::<SharedReport>(&SharedReport::id_of(secret.hash())).await?;
        let shared = shared
            .filter(|it| it.hash == secret.hash() && it.is_open(self.shared.now()))
            .ok_or(NOT_SHARED)?;
        let (sharer, subject) = self.subject_of(reader, &shared, rules).await?.ok_or(NOT_SHARED)?;
        let report = self.report_in(&self.shared_reports, &sharer, subject, period).await;
        let mut report = unless_refused(report)?.ok_or(NOT_SHARED)?;
        // The links' other tags were not shared.
        report.tags.clear();
        if let Some(link) = &report.link {
            if !shared.is_on(link) {
                return Err(NOT_SHARED);
            }
            let now = self.shared.now();
            // As to any stranger.
            let is_hidden = link.hides_target(now)
                || !self.domains.known.audience_of(link).is_public()
                || link.state(now) != State::Active;
            for row in &mut report.targets {
                row.long_url.take_if(|url| is_hidden || self.domains.known.block(url));
            }
        }
        Ok((shared, report))
    }

    /// Who shared it, and what it is on. `None` while they could not share that.
    async fn subject_of(
        &self,
        reader: &Context,
        shared: &SharedReport,
        rules: Arc<TargetRules>,
    ) -> Result<Option<(Context, Subject)>> {
        let found = async {
            let principal =
                self.access.principal_of(&shared.created_by).await?.ok_or(NOT_SHARED)?;
            let sharer = Context { principal, ..reader.clone() };
            self.access.authorize(&sharer, Action::ShareReports(shared.owner.as_ref()))?;
            let subject = match &shared.about {
                About::Link { code, .. } => {
                    let link = self.links.readable(&sharer, &Code::from_stored(code)).await?;
                    shared.is_on(&link).then_some(Subject::One(link.code)).ok_or(NOT_SHARED)?
                }
                About::Tag { tag, domain } => {
                    let domain = match domain {
                        Some(host) => OnDomain::One(self.domains.of_own_host(host).await?),
                        None => OnDomain::Any,
                    };
                    let all =
                        Search::new(Whose::Of(shared.owner.clone().ok_or(NOT_SHARED)?), rules, 1);
                    Subject::Many(Search { tag: Some(Tag::from_stored(tag)), domain, ..all }.into())
                }
            };
            Ok((sharer, subject))
        };
        unless_refused(found.await)
    }

    /// A key that works on some domains only has to do with the reports on those, and with its own.
    fn may_manage(&self, cx: &Context, report: &SharedReport) -> bool {
        let is_on_own_domains = match &report.about {
            About::Link { code, .. } => {
                self.access.works_on(cx, Code::from_stored(code).domain().as_ref())
            }
            About::Tag { .. } => cx.key().is_none_or(|key| {
                key.rights.domains.is_none() || report.created_by.id == cx.actor().id
            }),
        };
        is_on_own_domains && self.access.may(cx, Action::ShareReports(report.owner.as_ref()))
    }

    /// For an export. Revoked ones too.
    pub async fn all_shared(&self, cx: &Context) -> Result<Vec<SharedReport>> {
        self.access.authorize(cx, Action::TransferAll)?;
        self.counts.records.all(|it: &SharedReport| it.expires_at > self.shared.now()).await
    }

    /// One that is revoked on either side ends up revoked. It gives the one that was here.
    pub(crate) async fn import_shared(
        &self,
        cx: &Context,
        theirs: &SharedReport,
        dry_run: bool,
    ) -> Result<Option<SharedReport>> {
        let ours = self.counts.records.get::<SharedReport>(&theirs.id()).await?;
        let merge = |ours: Option<SharedReport>| {
            Ok(ours.map_or(theirs.clone(), |it| SharedReport {
                is_revoked: it.is_revoked || theirs.is_revoked,
                ..it
            }))
        };
        if !dry_run {
            self.write_shared(cx, &theirs.id(), merge).await?;
        }
        Ok(ours)
    }

    async fn write_shared(
        &self,
        cx: &Context,
        id: &str,
        change: impl Fn(Option<SharedReport>) -> Result<SharedReport>,
    ) -> Result<()> {
        let fields = |report: Option<&SharedReport>| match report
            .filter(|it| !it.is_revoked)
            .map(|it| (&it.about, it.expires_at))
        {
            Some((About::Link { code, .. }, end)) => json!({ "link": code, "expiresAt": end }),
            Some((About::Tag { tag, domain }, end)) => {
                json!({ "tag": tag, "domain": domain, "expiresAt": end })
            }
            None => json!(null),
        };
        let event = |old: Option<&SharedReport>, new: Option<&SharedReport>| {
            let kind = if new?.is_revoked { "report.revoked" } else { "report.shared" };
            self.shared.event(
                cx,
                kind.into(),
                new?.owner.as_ref(),
                id,
                changes(&fields(old), &fields(new)),
            )
        };
        self.counts.records.write_with_event(id, |old| change(old).map(Some), event).await?;
        self.shared.steps.note_write();
        Ok(())
    }

    pub(super) async fn remove_expired(self: Arc<Self>) -> Result<Step> {
        let (records, now) = (&self.counts.records, self.shared.now());
        for report in records.all(|it: &SharedReport| it.expires_at <= now).await? {
            records.write::<SharedReport>(&report.id(), |_| Ok(None)).await?;
        }
        Ok(Step::CaughtUp(Duration::from_hours(1)))
    }
}

/// A reader learns of an outage or a limit, and of no other reason.
fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(
            failure @ (Failure::Store(_)
            | Failure::TooWide(_)
            | Failure::RateLimited { .. }
            | Failure::Damaged(_)),
        ) => Err(failure),
        result => Ok(result.ok()),
    }
}
