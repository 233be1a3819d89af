//! One change for many links. Each link passes the rules of a single edit, and succeeds or fails alone.

use std::{collections::HashMap, sync::Arc, time::Duration};

use linklet_core::{
    Tag, Target, Time, case,
    event::Changes,
    history::EditId,
    links::{Code, Link, Position, TargetRules, link_changes},
    store::{PART_BYTES, Part, Weighed},
};
use tokio::time::Instant;

use super::{
    Links,
    edit::{LinkEdit, Prepared, refuse_to_edit},
    find::{Condition, Search},
    write::{BATCH, Effect, Written, as_link},
};
use crate::{
    access::{Action, Meter},
    context::Context,
    failure::{Failure, InField, Result},
    shared::Feature,
};

pub enum Selection {
    /// With how many of them earlier requests have dealt with.
    Codes(Vec<Code>, usize),
    Matching(Box<Search>),
}

/// Where a request that ran out of time goes on.
pub enum Resume {
    AfterCodes(usize),
    Before(Position),
    /// For an undo: with the events before this position of the log.
    BeforeEvent(i64),
}

#[derive(Default)]
pub struct BulkChange {
    pub fields: LinkEdit,
    pub add_tags: Vec<Tag>,
    /// In any case.
    pub remove_tags: Vec<Tag>,
    pub replace_in_url: Option<UrlReplacement>,
    pub delete: bool,
    /// When it was previewed. Links that were made since are not its business, and those that were changed since fail.
    pub unchanged_since: Option<Time>,
}

/// One request of a bulk edit.
#[derive(Clone, Copy)]
pub struct BulkRun {
    pub id: EditId,
    pub is_dry: bool,
}

/// Applies to each of a link's URLs, those of its rules too, wherever `from` occurs.
pub struct UrlReplacement {
    pub from: String,
    pub to: String,
    pub rules: Arc<TargetRules>,
}

#[derive(Default)]
pub struct BulkOutcome {
    pub matched: u64,
    pub changed: u64,
    pub failed: u64,
    /// The first few of each.
    pub examples: Vec<(Code, Changes)>,
    pub failures: Vec<(Code, Failure)>,
    pub next: Option<Resume>,
    example_bytes: usize,
}

const CHANGED_SINCE_PREVIEW: Failure =
    Failure::Overtaken("This link was changed after the preview, and is left as it is.");
const TIME_LIMIT: Duration = Duration::from_secs(20);
const MAX_EXAMPLES: usize = 20;
const MAX_FAILURES: usize = 100;

impl Links {
    pub async fn edit_many(
        self: &Arc<Self>,
        cx: &Context,
        mut selection: Selection,
        mut change: BulkChange,
        run: BulkRun,
    ) -> Result<BulkOutcome> {
        let owner = match &selection {
            Selection::Codes(..) => None,
            Selection::Matching(search) => self.owner_to_list(cx, &search.whose)?,
        };
        self.access.authorize(cx, Action::EditMany(owner.as_ref()))?;
        self.run_in_bulk(cx, run, async move |this, cx| {
            let started = Instant::now();
            let edit = this.prepare(&cx, std::mem::take(&mut change.fields)).await?;
            let changed = |old: &Link, below: &[Link], now| {
                let link = this.changed_in_bulk(&cx, old, (&change, &edit), below, now)?;
                let is_unseen = change.unchanged_since.is_some_and(|seen| old.updated_at() > seen);
                if is_unseen && link != *old { Err(CHANGED_SINCE_PREVIEW) } else { Ok(link) }
            };
            let mut outcome = BulkOutcome::default();
            loop {
                let (mut links, next) =
                    match this.next_batch(&cx, &mut selection, &mut outcome).await {
                        Ok(found) => found,
                        // The caller must still learn what has been done, and where to go on.
                        Err(_) if outcome.next.is_some() => return Ok(outcome),
                        Err(failure) => return Err(failure),
                    };
                if let (Selection::Matching(search), Some(seen)) =
                    (&selection, change.unchanged_since)
                {
                    links.retain(|link| could_have_matched(link, search, seen, this.shared.now()));
                }
                let forwards = |_: &Link| edit.forwards_paths;
                let is_store_failing =
                    this.edit_all(&cx, &links, (&changed, &forwards), run, &mut outcome).await;
                outcome.next = next;
                if outcome.next.is_none() || is_store_failing || this.must_pause(started) {
                    return Ok(outcome);
                }
            }
        })
        .await
    }

    /// Counts the request, and runs `work` to its end. Once that has answered, it can be undone.
    pub(crate) async fn run_in_bulk<F: Future<Output = Result<BulkOutcome>> + Send>(
        self: &Arc<Self>,
        cx: &Context,
        run: BulkRun,
        work: impl FnOnce(Arc<Self>, Context) -> F + Send + 'static,
    ) -> Result<BulkOutcome> {
        if !run.id.was_begun_by(&cx.actor()) {
            return Err(Failure::invalid("editId", "must be that of a bulk edit which you began"));
        }
        self.access.limits.take(cx, Meter::Changes)?;
        self.run_to_end(
            &Context { edit_id: Some(run.id), ..cx.clone() },
            None,
            async move |this, cx| {
                let places = if run.is_dry { &this.dry_runs } else { this.changes_to_many(&cx) };
                let _place = places.try_take(&cx)?;
                let outcome = work(this.clone(), cx).await?;
                if !run.is_dry && outcome.changed > 0 {
                    // The links are changed, and the recovery brings their events if this does not.
                    let _ = this.store.log_events().await;
                }
                Ok(outcome)
            },
        )
        .await
    }

    pub(crate) fn must_pause(&self, started: Instant) -> bool {
        started.elapsed() >= TIME_LIMIT || self.shared.tasks.is_stopping()
    }

    /// Also moves `selection` past them.
    pub(super) async fn next_batch(
        &self,
        cx: &Context,
        selection: &mut Selection,
        outcome: &mut BulkOutcome,
    ) -> Result<(Vec<Link>, Option<Resume>)> {
        match selection {
            Selection::Codes(all, done) => {
                let next = &all[all.len().min(*done)..all.len().min(*done + BATCH)];
                let ((codes, mut found), mut links) =
                    (self.read_first(next).await?, Vec::<Link>::new());
                for code in codes {
                    let link = match found
                        .remove(code)
                        .filter(|it| self.access.may(cx, Action::KnowOf(it)))
                    {
                        Some(name) if name.is_remnant() => match self.behind(&name).await? {
                            Some(link)
                                if let Err(refusal) =
                                    self.access.authorize(cx, Action::Manage(&link)) =>
                            {
                                outcome.matched += 1;
                                outcome.fail(code, refusal);
                                continue;
                            }
                            link => link,
                        },
                        link => link,
                    };
                    match link {
                        // It is here under another of its names.
                        Some(link)
                            if !link.names.is_empty()
                                && links.iter().any(|it| it.id == link.id) => {}
                        Some(link) if link.is_unreadable() => {
                            outcome.fail(code, Failure::Damaged("record"))
                        }
                        Some(link) => links.push(link),
                        None => outcome.fail(code, Failure::NoSuchLink),
                    }
                }
                *done += codes.len();
                Ok((links, (*done < all.len()).then_some(Resume::AfterCodes(*done))))
            }
            Selection::Matching(search) => {
                let mut page = self.find(cx, Search { limit: BATCH, ..(**search).clone() }).await?;
                // A list goes on to look for a short URL's code as a word. A change must not.
                if let Some(code) = &search.code {
                    page.links.retain(|link| link.is_reached_by(code));
                    return Ok((page.links, None));
                }
                page.damaged.iter().for_each(|code| outcome.fail(code, Failure::Damaged("record")));
                search.before = page.next.clone();
                Ok((page.links, page.next.map(Resume::Before)))
            }
        }
    }

    /// Says whether the store failed for any. `change` also gets the links below one that `forwards` paths from now on.
    pub(super) async fn edit_all(
        &self,
        cx: &Context,
        mut links: &[Link],
        edit: (&impl Fn(&Link, &[Link], Time) -> Result<Link>, &impl Fn(&Link) -> bool),
        run: BulkRun,
        outcome: &mut BulkOutcome,
    ) -> bool {
        let mut is_store_failing = false;
        while !links.is_empty() {
            is_store_failing |= self.edit_some(cx, &mut links, edit, run.is_dry, outcome).await;
        }
        is_store_failing
    }

    /// Takes those that it has dealt with off `links`.
    async fn edit_some(
        &self,
        cx: &Context,
        links: &mut &[Link],
        (change, forwards): (
            &impl Fn(&Link, &[Link], Time) -> Result<Link>,
            &impl Fn(&Link) -> bool,
        ),
        dry_run: bool,
        outcome: &mut BulkOutcome,
    ) -> bool {
        let mut below = HashMap::new();
        for link in
            links.iter().filter(|link| forwards(link) && self.access.may(cx, Action::Manage(link)))
        {
            below.insert(link.id, self.links_below_any_name(link).await);
        }
        let changed = |old: &Link, now| {
            self.access.authorize(cx, Action::Manage(as_link(Some(old))?))?;
            change(old, &below.get(&old.id).cloned().transpose()?.unwrap_or_default(), now)
        };
        let try_out = |old| changed(old, self.shared.now()).map(|link| Written::over(old, link));
        let written = match dry_run {
            true => Part::of(links.iter().map(try_out), usize::MAX).items,
            false => self.write_links(cx, links, changed).await,
        };
        let (done, mut is_store_failing);
        ((done, *links), is_store_failing) = (links.split_at(written.len()), false);
        outcome.matched += done.len() as u64;
        for (old, written) in done.iter().zip(written) {
            match written {
                Ok(Written { effect: Effect::Unchanged, .. }) => {}
                Ok(Written { mut link, .. }) => {
                    if forwards(old) && !dry_run {
                        // The link is changed, and this only covers a race with another writer.
                        let _ = self.settle_nesting(cx, &mut link).await;
                    }
                    outcome.changed += 1;
                    if outcome.examples.len() < MAX_EXAMPLES && outcome.example_bytes < PART_BYTES {
                        let example = (old.name(), link_changes(Some(old), &link));
                        outcome.example_bytes += outcome.examples.push_mut(example).bytes();
                    }
                }
                Err(failure) => {
                    is_store_failing |= matches!(failure, Failure::Store(_));
                    // A stranger must not learn one name of a link from another.
                    if self.access.may(cx, Action::Read(old)) {
                        outcome.fail(&old.name(), failure)
                    } else {
                        outcome.fail(&old.code, failure)
                    }
                }
            }
        }
        is_store_failing
    }

    fn changed_in_bulk(
        &self,
        cx: &Context,
        old: &Link,
        (change, edit): (&BulkChange, &Prepared),
        below: &[Link],
        now: Time,
    ) -> Result<Link> {
        if change.delete && !old.is_unreadable() {
            return Ok(old.clone().deleted(now));
        }
        refuse_to_edit(cx, old, &edit.fields)?;
        let mut link = old.clone();
        if !change.add_tags.is_empty() || !change.remove_tags.is_empty() {
            let is_among = |tag: &Tag, tags: &[Tag]| {
                tags.iter().any(|it| case::fold(it.as_str()) == case::fold(tag.as_str()))
            };
            link.tags.retain(|tag| !is_among(tag, &change.remove_tags));
            let added = change.add_tags.iter().filter(|tag| !is_among(tag, &link.tags));
            link.tags =
                Tag::list(link.tags.iter().chain(added).map(Tag::as_str)).in_field("tags")?;
        }
        if let Some(replacement) = &change.replace_in_url {
            for url in link.policy.urls_mut().chain([&mut link.target]) {
                if let Some(new) = replacement.applied_to(url)? {
                    self.domains.refuse_short_url(&edit.domains, "longUrl", &new)?;
                    *url = new;
                }
            }
        }
        self.edited(cx, old, link, edit, below, now)
    }
}

/// Not if it was made after `then`, or if time alone has brought it into the state that is asked for.
fn could_have_matched(link: &Link, search: &Search, then: Time, now: Time) -> bool {
    let state_at = |time| link.exact_state(time, None, |_| false);
    link.created_at <= then
        && (!matches!(search.condition, Condition::In(_)) || state_at(then) == state_at(now))
}

impl UrlReplacement {
    /// `None` if there is nothing to replace.
    fn applied_to(&self, url: &Target) -> Result<Option<Target>> {
        let Some(text) = self.replaced_in(url)? else { return Ok(None) };
        let new = self.rules.check(&text).in_field("longUrl")?;
        // The check respelt `to`, so a repeated request would not know it and would put it in again.
        if !new.as_str().contains(&self.to) && self.replaced_in(&new)?.is_some() {
            let why = format!("must be spelt as it would be stored, which is as in {new}");
            return Err(Failure::invalid("replaceInUrl.to", why));
        }
        Ok(Some(new))
    }

    /// Where `to` contains `from`, text that reads as `to` already is left alone, so that doing it
    /// twice is the same as doing it once.
    fn replaced_in(&self, url: &Target) -> Result<Option<String>> {
        let (Self { from, to, rules }, url) = (self, url.as_str());
        let parts: Vec<_> = if to.contains(from) { url.split(to).collect() } else { vec![url] };
        let count: usize = parts.iter().map(|part| part.matches(from).count()).sum();
        // Before the text is made, since it could run to many megabytes.
        if url.len() + count * to.len() - count * from.len() > rules.max_bytes {
            return Err(Failure::invalid(
                "longUrl",
                format!("would have over {} bytes", rules.max_bytes),
            ));
        }
        let replaced =
            || parts.iter().map(|part| part.replace(from, to)).collect::<Vec<_>>().join(to);
        Ok((count > 0).then(replaced))
    }
}

impl BulkOutcome {
    pub(super) fn fail(&mut self, code: &Code, failure: Failure) {
        self.failed += 1;
        if self.failures.len() < MAX_FAILURES {
            self.failures.push((code.clone(), failure));
        }
    }
}
