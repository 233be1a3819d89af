//! What a shortener reads and writes of links in MongoDB.

use async_trait::async_trait;
use futures_util::TryStreamExt;
use linklet_core::{
    Code, Link, Owner, Tag, Time,
    domain::Host,
    event::Event,
    store::{Links, Position, Replacement, Result, Scope},
};
use mongodb::{
    Collection,
    bson::{Document, RawDocumentBuf, doc},
    options::Hint,
};

use super::{
    Mongo,
    document::{LinkDocument, date, read},
    failure::failure,
    inserts::insert_each,
    outbox::Source,
    timeouts::{READ_DEADLINE, READ_MAX_TIME, WRITE_DEADLINE, WRITE_MAX_TIME, time_for},
};

#[async_trait]
impl Links for Mongo {
    async fn link(&self, code: &Code) -> Result<Option<Link>> {
        let (links, filter) = (self.raw_links(), doc! { "_id": code.as_str() });
        let find =
            async move { links.find_one(filter).max_time(READ_MAX_TIME).await.map_err(failure) };
        Ok(self.reads.of(code).run(READ_DEADLINE, find).await?.as_deref().map(read))
    }

    async fn links(&self, codes: &[Code]) -> Result<Vec<Link>> {
        let (links, filter) = (
            self.raw_links(),
            doc! { "_id": { "$in": codes.iter().map(Code::as_str).collect::<Vec<_>>() } },
        );
        let count = codes.len() as u32;
        let find = async move {
            let find = links.find(filter).batch_size(count + 1).max_time(READ_MAX_TIME);
            find.await.map_err(failure)?.try_collect::<Vec<_>>().await.map_err(failure)
        };
        Ok(self.queries.run(READ_DEADLINE, find).await?.iter().map(|it| read(it)).collect())
    }

    async fn insert(&self, links: Vec<Link>) -> Vec<Result<()>> {
        self.insert_with_events(links.into_iter().map(|link| (link, None)).collect()).await
    }

    async fn insert_with_events(&self, links: Vec<(Link, Option<Event>)>) -> Vec<Result<()>> {
        let outcomes = match &links[..] {
            [] => Vec::new(),
            [one] => {
                let (document, range) =
                    (LinkDocument::with_event(one), self.writes.of(&one.0.code));
                vec![self.new_links.run(document, self.shards.one_is_out(), range).await]
            }
            _ => {
                let documents = links.iter().map(LinkDocument::with_event).collect();
                let extra_time = time_for(links.len());
                let insert =
                    insert_each(self.links.clone(), documents, WRITE_MAX_TIME + extra_time);
                let outcomes = self.bulk_writes.run(WRITE_DEADLINE + extra_time, insert).await;
                outcomes.unwrap_or_else(|error| vec![Err(error); links.len()])
            }
        };
        self.announce(links.iter().map(|(link, event)| (link, event)), &outcomes);
        outcomes
    }

    async fn replace(&self, link: &Link, expected: i64) -> Result<()> {
        self.replace_one(&Replacement::plain(link, expected)).await
    }

    async fn replace_each(&self, replacements: Vec<Replacement>) -> Vec<Result<()>> {
        let outcomes = match &replacements[..] {
            [one] => vec![self.replace_one(one).await],
            many => {
                self.replace_many(many).await.unwrap_or_else(|error| vec![Err(error); many.len()])
            }
        };
        self.announce(replacements.iter().map(|it| (&it.link, &it.event)), &outcomes);
        outcomes
    }

    async fn list(
        &self,
        scope: &Scope,
        before: Option<&Position>,
        limit: usize,
    ) -> Result<Vec<Link>> {
        let (links, (filter, index)) = (self.raw_links(), listing(scope, before));
        let find = async move {
            let find = links.find(filter).hint(Hint::Name(index.into())).sort(newest_first());
            let find = find.limit(limit as i64).batch_size(limit as u32).max_time(READ_MAX_TIME);
            find.await.map_err(failure)?.try_collect::<Vec<_>>().await.map_err(failure)
        };
        let documents = self.queries.run(READ_DEADLINE, find).await?;
        Ok(documents.iter().map(|document| read(document)).collect())
    }

    async fn has_links_on(&self, domain: &Host, now: Time) -> Result<bool> {
        let not_purged = doc! { "$not": { "$lte": date(now) } };
        let filter = doc! { "domain": domain.as_str(), "deletedAt": null, "purgeAt": not_purged };
        let links = self.raw_links();
        let find = async move {
            let find = links.find_one(filter).hint(Hint::Name("by_domain".into()));
            find.max_time(READ_MAX_TIME).await.map_err(failure)
        };
        Ok(self.queries.run(READ_DEADLINE, find).await?.is_some())
    }

    async fn links_starting_with(
        &self,
        prefixes: &[String],
        domain: Option<&Host>,
        limit: usize,
    ) -> Result<Vec<Link>> {
        let range =
            |prefix| doc! { "_id": starting_with(prefix), "domain": domain.map(Host::as_str) };
        let filter = doc! { "$or": prefixes.iter().map(range).collect::<Vec<_>>() };
        let links = self.raw_links();
        let find = async move {
            let find = links.find(filter).hint(Hint::Name("_id_".into())).limit(limit as i64);
            let found = find.max_time(READ_MAX_TIME).await.map_err(failure)?;
            found.try_collect::<Vec<_>>().await.map_err(failure)
        };
        Ok(self.queries.run(READ_DEADLINE, find).await?.iter().map(|it| read(it)).collect())
    }

    async fn tag_starting_with(&self, owner: &Owner, prefixes: &[String]) -> Result<Option<Tag>> {
        let (links, filter) = (self.raw_links(), tagged(owner, prefixes));
        let find = async move {
            let find = links.find_one(filter).hint(Hint::Name("by_tag".into()));
            find.max_time(READ_MAX_TIME).await.map_err(failure)
        };
        let link = self.queries.run(READ_DEADLINE, find).await?.as_deref().map(read);
        let fits = |tag: &Tag| prefixes.iter().any(|prefix| tag.as_str().starts_with(prefix));
        Ok(link.and_then(|link| link.tags.into_iter().find(fits)))
    }
}

impl Mongo {
    /// Tells the outbox of the events that were written.
    fn announce<'a>(
        &self,
        links: impl Iterator<Item = (&'a Link, &'a Option<Event>)>,
        outcomes: &[Result<()>],
    ) {
        let written =
            links.zip(outcomes).filter(|((_, event), outcome)| event.is_some() && outcome.is_ok());
        self.outbox.written(Source::Links, written.map(|((link, _), _)| &link.code));
    }

    /// Each is decoded apart, so that a damaged one spoils no other.
    fn raw_links(&self) -> Collection<RawDocumentBuf> {
        self.links.clone_with_type()
    }
}

fn newest_first() -> Document {
    doc! { "createdAt": -1, "_id": -1 }
}

fn starting_with(prefix: &String) -> Document {
    doc! { "$gte": prefix, "$lt": format!("{prefix}{}", char::MAX) }
}

/// One exact range of the index for each prefix.
fn tagged(owner: &Owner, prefixes: &[String]) -> Document {
    let range =
        |prefix| doc! { "owner": owner.as_str(), "tags": { "$elemMatch": starting_with(prefix) } };
    doc! { "$or": prefixes.iter().map(range).collect::<Vec<_>>() }
}

/// The filter, and the index that serves it.
fn listing(scope: &Scope, before: Option<&Position>) -> (Document, &'static str) {
    let (in_scope, index) = match scope {
        Scope::All => (doc! {}, "by_age"),
        Scope::Owner(owner) => (doc! { "owner": owner.as_str() }, "by_owner"),
        Scope::Tag(owner, tag) => {
            (doc! { "owner": owner.as_str(), "tags": tag.as_str() }, "by_tag")
        }
        Scope::Target(None, target) => (doc! { "targetHash": target.hash() }, "by_target"),
        Scope::Target(Some(owner), target) => {
            (doc! { "targetHash": target.hash(), "owner": owner.as_str() }, "by_target")
        }
    };
    let Some(before) = before else { return (in_scope, index) };
    // Two exact ranges of the index, so that a million links of one moment page like any others.
    let mut ranges = [
        doc! { "createdAt": { "$lt": date(before.time) } },
        doc! { "createdAt": date(before.time), "_id": { "$lt": before.code.as_str() } },
    ];
    ranges.iter_mut().for_each(|range| range.extend(in_scope.clone()));
    (doc! { "$or": ranges.as_slice() }, index)
}

#[cfg(test)]
mod tests {
    use linklet_core::{Target, store::Store};
    use linklet_testkit::Cluster;

    use super::*;

    #[tokio::test]
    #[ignore = "needs MongoDB: run `cargo xtask test`"]
    async fn a_deep_page_reads_no_more_than_it_returns() {
        let cluster = Cluster::shared().await;
        let store = Mongo::open(&cluster.url("plans")).await.unwrap();
        store.prepare().await.unwrap();
        let (owner, tag) = (Owner::admin(), Tag::from_stored("t"));
        let (target, now) = (Target::from_stored("https://example.com/"), Time::now());
        let link = |n: u32| Link {
            owner: Some(owner.clone()),
            tags: vec![tag.clone()],
            ..Link::new(
                Code::from_stored(&format!("{n:04}")),
                "1".parse().unwrap(),
                target.clone(),
                now,
            )
        };
        assert!(store.insert((0..2000).map(link).collect()).await.iter().all(Result::is_ok));

        for scope in [
            Scope::All,
            Scope::Owner(owner.clone()),
            Scope::Tag(owner.clone(), tag.clone()),
            Scope::Target(Some(owner.clone()), target.clone()),
        ] {
            for before in [None, Some(&Position::of_creation(&link(1000)))] {
                let (filter, hint) = listing(&scope, before);
                let find = doc! {
                    "find": "links", "filter": filter, "hint": hint, "sort": newest_first(), "limit": 10,
                };
                let plan = store.db.run_command(doc! { "explain": find }).await.unwrap();
                let stats = plan.get_document("executionStats").unwrap();
                let keys = stats.get("totalKeysExamined").unwrap().to_string();
                assert!((10..=30).contains(&keys.parse().unwrap()), "{scope:?}: {plan}");
            }
        }

        let filter = tagged(&owner, &["T".into(), "u".into()]);
        let find = doc! { "find": "links", "filter": filter, "hint": "by_tag", "limit": 1 };
        let plan = store.db.run_command(doc! { "explain": find }).await.unwrap();
        let keys = plan.get_document("executionStats").unwrap().get("totalKeysExamined").unwrap();
        assert!(keys.to_string().parse::<u32>().unwrap() <= 4, "{plan}");
    }
}
