//! Puts back what events have changed in links. That is an edit like any other, under the same rules.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use linklet_core::{
    Owner, Time,
    event::{Change, Changes, Event},
    links::{Code, Expiry, Link, TargetRules, link_field, options::Options},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    BulkOutcome, BulkRun, IfMatch, LinkEdit, Links, Selection,
    edit::{Prepared, refuse_to_edit},
    etag,
};
use crate::{Context, Failure, InField, Result, access::Action};

const CHANGED_AGAIN: Failure =
    Failure::Overtaken("This link was changed again since, and is left as it is.");
/// What keeps visitors out. It may have been set again to what reads as the same value.
const GUARDS: [&str; 4] = ["password", "blocked", "disabled", "deletedAt"];
const PASSWORD_IS_GONE: Failure = Failure::Overtaken(
    "This link had a password then, which cannot be brought back. Give it a password first.",
);
const PASSWORD_WAS_REPLACED: Failure =
    Failure::Overtaken("This link had another password then, which cannot be brought back.");

impl Links {
    /// Gives each field that `event` changed its earlier value, whatever has become of it since.
    pub(crate) async fn put_back(
        self: &Arc<Self>,
        cx: &Context,
        code: Code,
        seen: IfMatch,
        Event { changes, .. }: Event,
        rules: Arc<TargetRules>,
    ) -> Result<Link> {
        // A rename writes a second record, and so is a step of its own.
        let name = earlier::<String>(&changes, "code")
            .map(|it| it.parse())
            .transpose()
            .in_field("alias")?;
        let put_back = async move |this: Arc<Self>, cx: Context, code, seen: IfMatch| {
            let edit = this.prepare(&cx, edit_back(&changes, &rules)?).await?;
            let change = |old: &Link, below: &[Link], now| {
                seen.check(old)?;
                this.undone(&cx, old, (&changes, &edit), below, now)
            };
            this.change_with_nesting(&cx, &code, &seen, &edit, change).await
        };
        let link = self.admit_change(cx, code.clone(), seen, put_back).await?;
        match name {
            Some(name) => {
                self.rename(cx, code, IfMatch(Some(vec![etag(&link)])), name, false).await
            }
            None => Ok(link),
        }
    }

    /// Undoes `events`, which come newest first, in those links that are still as they left them. It says
    /// whether the store failed for any.
    pub(crate) async fn undo_all(
        &self,
        cx: &Context,
        events: Vec<Event>,
        (rules, run): (&TargetRules, BulkRun),
        outcome: &mut BulkOutcome,
    ) -> Result<bool> {
        // By the start that the ids of a link's events share.
        let (mut changes, mut codes) = (HashMap::<String, Changes>::new(), Vec::new());
        let mut newest_events = HashSet::new();
        for event in events.into_iter().filter(|it| self.may_see(cx, it)) {
            let prefix = event.id.trim_end_matches(|it: char| it.is_ascii_digit()).to_owned();
            let of_link = changes.entry(prefix).or_insert_with(|| {
                codes.push(Code::from_stored(&event.subject));
                newest_events.insert(event.id);
                Changes::new()
            });
            for (name, Change { from, to }) in event.changes {
                of_link.entry(name).or_insert(Change { from: Value::Null, to }).from = from;
            }
        }
        let (mut selection, mut is_store_failing) = (Selection::Codes(codes, 0), false);
        loop {
            let (mut links, next) = self.next_batch(cx, &mut selection, outcome).await?;
            let strangers =
                links.extract_if(.., |link| !changes.contains_key(&link.event_id_prefix()));
            strangers.for_each(|link| outcome.fail(&link.code, Failure::Replaced));
            let (mut edits, mut by_values) = (HashMap::new(), HashMap::new());
            for link in &links {
                let changes = &changes[&link.event_id_prefix()];
                // Most links of one edit go back to the same values, and preparing those may read the store.
                let values = json!(changes).to_string();
                if !by_values.contains_key(&values) {
                    let edit = async { self.prepare(cx, edit_back(changes, rules)?).await };
                    by_values.insert(values.clone(), edit.await.map(Arc::new));
                }
                edits.insert(link.id, (changes, by_values[&values].clone()));
            }
            let undone = |old: &Link, below: &[Link], now| {
                let (changes, edit) = &edits[&old.id];
                if changes
                    .iter()
                    .all(|(name, it)| it.from != it.to && link_field(old, name) == it.from)
                {
                    return Ok(old.clone());
                }
                refuse_if_changed_again(
                    old,
                    changes,
                    newest_events.contains(&old.event_id(false)),
                )?;
                self.undone(cx, old, (changes, edit.as_deref().map_err(Clone::clone)?), below, now)
            };
            let forwards =
                |link: &Link| edits[&link.id].1.as_ref().is_ok_and(|it| it.forwards_paths);
            is_store_failing |= self.edit_all(cx, &links, (&undone, &forwards), run, outcome).await;
            if next.is_none() {
                return Ok(is_store_failing);
            }
        }
    }

    fn may_see(&self, cx: &Context, event: &Event) -> bool {
        let mut owners =
            [event.owner.as_ref()].into_iter().chain(event.former_owner.as_ref().map(Some));
        owners.any(|owner| self.access.may(cx, Action::List(owner)))
            && self.access.works_on(cx, Code::from_stored(&event.subject).domain().as_ref())
    }

    fn undone(
        &self,
        cx: &Context,
        old: &Link,
        (changes, edit): (&Changes, &Prepared),
        below: &[Link],
        now: Time,
    ) -> Result<Link> {
        // The earlier destination may be what the password guarded.
        match changes.get("password").filter(|it| !it.from.is_null()) {
            Some(change) if !change.to.is_null() => return Err(PASSWORD_WAS_REPLACED),
            Some(_) if old.policy.password.is_none() => return Err(PASSWORD_IS_GONE),
            _ => {}
        }
        let (mut link, mut edit) = (old.clone(), edit.clone());
        match changes.get("deletedAt") {
            Some(_) if old.is_unreadable() => return Err(Failure::Damaged("record")),
            Some(Change { from: Value::Null, .. }) => link.deleted_at = None,
            Some(_) => link = link.deleted(now),
            None => refuse_to_edit(cx, old, &edit.fields)?,
        }
        // An edit cannot ask for an expiry that has passed.
        if let Some(end) = earlier::<Time>(changes, "expiresAt").filter(|end| *end <= now) {
            (link.expires_at, edit.fields.expiry) = (Some(end), None);
        }
        // Or an admin's `disabled` would block it.
        edit.fields.blocked.get_or_insert(old.blocked);
        // A limit of one would turn it on.
        if changes.contains_key("maxVisits") && !changes.contains_key("confirm") {
            edit.fields.options = edit.fields.options.and(Options::of(old).only(&["confirm"]));
        }
        self.edited(cx, old, link, &edit, below, now)
    }
}

fn refuse_if_changed_again(link: &Link, changes: &Changes, is_untouched: bool) -> Result<()> {
    if changes.get("password").is_some_and(|it| !it.from.is_null()) {
        return Err(PASSWORD_WAS_REPLACED);
    }
    let is_known = |(name, Change { from, to }): (&String, &Change)| {
        let lifts_a_guard = GUARDS.contains(&name.as_str()) && (from.is_null() || from == false);
        [from, to].contains(&&link_field(link, name)) && (is_untouched || !lifts_a_guard)
    };
    if changes.iter().all(is_known) { Ok(()) } else { Err(CHANGED_AGAIN) }
}

fn edit_back(changes: &Changes, rules: &TargetRules) -> Result<LinkEdit> {
    let was_unset = |name| changes.get(name).is_some_and(|it| it.from.is_null());
    if was_unset("owner") {
        return Err(Failure::invalid("owner", "cannot go back to nobody"));
    }
    let options = Options::check(|name| Some(&changes.get(name)?.from), &|url| rules.check(url));
    Ok(LinkEdit {
        target: earlier::<String>(changes, "longUrl")
            .map(|url| rules.check(&url))
            .transpose()
            .in_field("longUrl")?,
        expiry: changes
            .get("expiresAt")
            .map(|_| earlier(changes, "expiresAt").map_or(Expiry::Never, Expiry::At)),
        options: options.map_err(|(field, reason)| Failure::Invalid { field, reason })?,
        password: was_unset("password").then_some(None),
        disabled: earlier(changes, "disabled"),
        blocked: earlier(changes, "blocked"),
        owner: earlier::<Owner>(changes, "owner"),
    })
}

/// `None` if the field was not changed, or had no value.
fn earlier<T: DeserializeOwned>(changes: &Changes, name: &str) -> Option<T> {
    T::deserialize(&changes.get(name)?.from).ok()
}
