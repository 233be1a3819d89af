//! `reuse`: one link for one wish, however many ask at once.

use std::collections::BTreeSet;

use linklet_core::{
    Digest, Expiry, Link, LinkId, Owner, State, Tag, Time, Title,
    store::{Claim, Shelf},
};

use super::{Asked, Created, plan::Plan};
use crate::{
    Shortener,
    access::Client,
    failure::{Failure, Result},
};

/// How many of an owner's newest links to one target are considered.
const CANDIDATES: usize = 200;

impl Shortener {
    pub(super) async fn find_reusable(&self, plan: &Plan) -> Result<Option<Created>> {
        let shelf = Shelf::Target(plan.link.owner.clone(), plan.link.target.clone());
        let links = self.store.list(&shelf, None, CANDIDATES).await?;
        Ok(links.into_iter().rev().find(|link| self.fits(plan, link)).map(|link| found(plan, link)))
    }

    /// Those who found nothing agree on one seed through a claim, and so write the same link.
    pub(super) async fn place_once(&self, client: &Client, mut plan: Plan) -> Result<Created> {
        let (own_seed, name) = (plan.attempt.seed, wish(&plan));
        for _ in 0..4 {
            let claim = Claim { name, request: name, seed: own_seed, made_at: Time::now() };
            let holder = self.store.claim(claim).await?;
            if self.may_be_purged(holder.made_at) {
                self.store.release(&holder).await?;
                continue;
            }
            plan.attempt.seed = holder.seed;
            plan.link.id = LinkId::draw(holder.seed);
            plan.link.code = self.code(&plan.new, holder.seed, 0);
            let reused = holder.seed != own_seed;
            match self.place(client, &mut plan).await? {
                None => return Ok(Created { reused, ..plan.created(true) }),
                Some(twin) if self.fits(&plan, &twin) => {
                    return Ok(Created { link: twin, reused, ..plan.created(false) });
                }
                // The claim's link was edited or has ended, so the wish is open again.
                Some(_) => self.store.release(&holder).await?,
            }
        }
        Err(Failure::contended())
    }

    fn fits(&self, Plan { new, link: wanted, .. }: &Plan, link: &Link) -> bool {
        let now = Time::now();
        let same_end =
            self.end(link, new.expiry, link.created_at).is_ok_and(|end| end == link.expires_at);
        // Who asks for a week must not get a link that was made for a week six days ago.
        let lasts = matches!(new.expiry, Asked::Exactly(Expiry::At(_)))
            || link.expires_at.is_none_or(|end| end.since(now) >= now.since(link.created_at));
        link.state(now) == State::Active
            && (new.alias.is_none() || link.code == wanted.code)
            && (&link.target, link.status, link.forward_query)
                == (&new.target, new.status, new.forward_query)
            && (&link.title, tag_set(&link.tags)) == (&new.title, tag_set(&new.tags))
            && same_end
            && lasts
    }
}

fn found(plan: &Plan, link: Link) -> Created {
    Created { reused: link.id != plan.link.id, link, token: None, written: false }
}

fn tag_set(tags: &[Tag]) -> BTreeSet<&str> {
    tags.iter().map(Tag::as_str).collect()
}

/// The same for all requests that one link would satisfy.
fn wish(Plan { new, link, .. }: &Plan) -> Digest {
    let expiry = match new.expiry {
        Asked::Exactly(Expiry::At(end)) => end.to_string(),
        Asked::Exactly(Expiry::In(lifetime)) | Asked::Default(Some(lifetime)) => {
            lifetime.to_string()
        }
        Asked::Exactly(Expiry::Never) | Asked::Default(None) => String::new(),
    };
    let options = format!("{} {} {expiry}", new.status.number(), new.forward_query);
    let parts = [
        "reuse",
        link.owner.as_ref().map_or("", Owner::as_str),
        new.target.as_str(),
        new.alias.as_ref().map_or("", |alias| alias.code().as_str()),
        new.title.as_ref().map_or("", Title::as_str),
        &options,
    ];
    let parts: Vec<_> = parts.into_iter().chain(tag_set(&new.tags)).map(str::as_bytes).collect();
    Digest::of(&parts)
}
