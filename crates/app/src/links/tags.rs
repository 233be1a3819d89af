//! Tags, which match in any case although the store's index holds them as they were typed.

use std::collections::HashMap;

use linklet_core::{
    Owner, Tag, case,
    links::{Position, Scope},
};
use tokio::time::Instant;

use super::{
    Links,
    find::{STRIDE, Whose},
};
use crate::{context::Context, failure::Result};

pub struct Tags {
    /// Each as its newest link has it, with its number of links. The most used come first.
    pub counts: Vec<(Tag, u64)>,
    /// Older links were not read.
    pub stopped_early: bool,
}

const MAX_TAGS: usize = 10_000;
/// How many ways of writing one tag, or its start, are looked for.
const MAX_PROBES: usize = 32;

impl Links {
    pub async fn tags(&self, cx: &Context, whose: &Whose) -> Result<Tags> {
        let scope = self.owner_to_list(cx, whose)?.map_or(Scope::All, Scope::Owner);
        let started = Instant::now();
        let (mut counts, mut before) = (HashMap::<_, (Tag, u64)>::new(), None);
        loop {
            let batch = self.store.list(&scope, before.as_ref(), STRIDE).await?;
            before = batch.last_before_more().map(Position::of_creation);
            let live = batch.items.iter().filter(|it| it.deleted_at.is_none());
            for link in live.filter(|it| self.access.works_on(cx, it.code.domain().as_ref())) {
                let once_each: HashMap<_, _> =
                    link.tags.iter().map(|tag| (case::fold(tag.as_str()), tag)).collect();
                for (folded, tag) in once_each {
                    counts.entry(folded).or_insert_with(|| (tag.clone(), 0)).1 += 1;
                }
            }
            let is_over = counts.len() >= MAX_TAGS || started.elapsed() >= self.search_time;
            if before.is_none() || is_over {
                let mut counts: Vec<_> = counts.into_values().collect();
                counts.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
                return Ok(Tags { counts, stopped_early: before.is_some() });
            }
        }
    }

    /// `tag`, and the other cases in which `owner`'s links may have it.
    ///
    /// Any other case starts as a known one does and then differs in one letter. So the index is
    /// asked for a tag with such a start, until there is none. Usually that is one probe.
    pub(crate) async fn tag_variants(&self, owner: &Owner, tag: &Tag) -> Result<Vec<Tag>> {
        let (mut variants, mut starts) = (vec![tag.clone()], Vec::new());
        follow(tag, tag, "", &mut starts);
        for _ in 0..MAX_PROBES {
            if starts.is_empty() {
                break;
            }
            let Some(found) = self.store.tag_starting_with(owner, &starts).await? else { break };
            let Some(start) = starts.extract_if(.., |it| found.as_str().starts_with(&**it)).next()
            else {
                break;
            };
            variants.extend(follow(tag, &found, &start, &mut starts));
        }
        Ok(variants)
    }
}

/// Reads `found` on from `start` for as long as it is `wanted` in some case, and notes each other
/// way in which it could have gone on. Gives the variant, if it came to the end of one.
fn follow(wanted: &Tag, found: &Tag, start: &str, starts: &mut Vec<String>) -> Option<Tag> {
    let (mut so_far, mut rest) = (start.to_owned(), found.as_str()[start.len()..].chars());
    for letter in wanted.as_str().chars().skip(start.chars().count()) {
        let (forms, next) = (case::forms(letter), rest.next());
        let others = forms.iter().filter(|&&form| Some(form) != next);
        starts.extend(others.map(|form| format!("{so_far}{form}")));
        so_far.push(next.filter(|next| forms.contains(next))?);
    }
    Some(Tag::from_stored(&so_far))
}
