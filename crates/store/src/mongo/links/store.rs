//! What a shortener reads and writes of links in MongoDB.

use async_trait::async_trait;
use linklet_core::{
    Host, Owner, Tag, Time,
    event::Event,
    links::{Audience, Code, Link, LinkStore, Position, Replacement, Scope},
    store::{Part, Result},
};
use mongodb::{
    Database,
    bson::{Document, RawDocumentBuf, doc},
};

use super::document::{LinkDocument, outline_fields, read, read_outline};
use crate::mongo::{
    connection::Mongo,
    driver::{
        inserts::insert_each,
        query::Query,
        timeouts::{READ_DEADLINE, WRITE_DEADLINE, WRITE_MAX_TIME, time_for},
        values::{date, encode, time},
    },
    history::batch::Entry,
};

#[async_trait]
impl LinkStore for Mongo {
    async fn link(&self, code: &Code) -> Result<Option<Link>> {
        let find = Query::new(&self.db, "links", doc! { "_id": code.as_str() }).first();
        Ok(self.reads.of(code).run(READ_DEADLINE, find).await?.as_deref().map(read))
    }

    async fn links(&self, codes: &[Code]) -> Result<Part<Link>> {
        self.find_links(Query::by_ids(&self.db, "links", codes)).await
    }

    async fn outlines(&self, codes: &[Code]) -> Result<Vec<Link>> {
        self.find_outlines(Query::by_ids(&self.db, "links", codes)).await
    }

    async fn insert(&self, links: Vec<(Link, Option<Event>)>) -> Vec<Result<()>> {
        let insert = async {
            let mut documents: Vec<_> = links
                .iter()
                .map(|it| encode(&LinkDocument::with_event(it, self.outbox.old_log.has_ended())))
                .collect::<Result<_>>()?;
            match &links[..] {
                [] => Ok(Vec::new()),
                [(link, _)] => {
                    let (document, range) = (documents.remove(0), self.writes.of(&link.code));
                    Ok(vec![self.new_links.run(document, self.shards.one_is_out(), range).await])
                }
                _ => {
                    let extra_time = time_for(links.len());
                    let insert = insert_each(
                        self.db.collection("links"),
                        documents,
                        WRITE_MAX_TIME + extra_time,
                    );
                    self.bulk_writes.run(WRITE_DEADLINE + extra_time, insert).await
                }
            }
        };
        let outcomes = insert.await.unwrap_or_else(|error| vec![Err(error); links.len()]);
        let stored = links.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_ok());
        self.outbox
            .links_written(stored.map(|((_, event), _)| event.iter().map(Entry::of).collect()));
        outcomes
    }

    async fn replace(&self, replacements: Vec<Replacement>) -> Vec<Result<()>> {
        let outcomes = self.replace_all(&replacements).await;
        outcomes.unwrap_or_else(|error| vec![Err(error); replacements.len()])
    }

    async fn links_due(
        &self,
        after: &Position,
        now: Time,
        limit: usize,
    ) -> Result<Part<(Position, Link)>> {
        let filter = doc! { "$or": [
            { "purgeAt": { "$gt": date(after.time), "$lte": date(now) } },
            { "purgeAt": date(after.time), "_id": { "$gt": after.code.as_str() } },
        ] };
        let query = Query::new(&self.db, "links", filter).index("by_purge");
        let find = query.sort(doc! { "purgeAt": 1, "_id": 1 }).limit(limit).part();
        let due = |raw: &RawDocumentBuf| {
            let (link, time) = (read(raw), raw.get_datetime("purgeAt").map_or(now, time));
            (Position { time, code: link.code.clone() }, link)
        };
        Ok(self.queries.run(READ_DEADLINE, find).await?.decoded(due))
    }

    async fn remove(&self, links: &[Link]) -> Result<()> {
        let each =
            links.iter().map(|link| doc! { "_id": link.code.as_str(), "version": link.version });
        self.remove_matching("links", doc! { "$or": each.collect::<Vec<_>>() }, links.len()).await
    }

    async fn list(
        &self,
        scope: &Scope,
        before: Option<&Position>,
        limit: usize,
    ) -> Result<Part<Link>> {
        self.find_links(list(&self.db, scope, before).limit(limit)).await
    }

    async fn links_on(
        &self,
        domain: Option<&Host>,
        after: &Code,
        limit: usize,
    ) -> Result<Part<Link>> {
        let mut filter = doc! { "_id": { "$gt": after.as_str() } };
        filter.extend(domain.map(|host| ("domain".into(), host.as_str().into())));
        let query = Query::new(&self.db, "links", filter)
            .index(domain.map_or("_id_", |_| "by_domain_and_code"));
        self.find_links(query.sort(doc! { "_id": 1 }).limit(limit)).await
    }

    async fn outlines_starting_with(
        &self,
        prefixes: &[String],
        domain: Option<&Host>,
        limit: usize,
    ) -> Result<Vec<Link>> {
        let range =
            |prefix| doc! { "_id": starting_with(prefix), "domain": domain.map(Host::as_str) };
        let filter = doc! { "$or": prefixes.iter().map(range).collect::<Vec<_>>() };
        self.find_outlines(Query::new(&self.db, "links", filter).index("_id_").limit(limit)).await
    }

    async fn log_events(&self) -> Result<()> {
        self.outbox.hurry().await
    }

    async fn tag_starting_with(&self, owner: &Owner, prefixes: &[String]) -> Result<Option<Tag>> {
        let query = Query::new(&self.db, "links", tagged(owner, prefixes)).index("by_tag").limit(1);
        let link = self.find_outlines(query).await?.pop();
        let fits = |tag: &Tag| prefixes.iter().any(|prefix| tag.as_str().starts_with(prefix));
        Ok(link.and_then(|link| link.tags.into_iter().find(fits)))
    }
}

impl Mongo {
    /// Each is decoded apart, so that a damaged one spoils no other.
    async fn find_links(&self, query: Query) -> Result<Part<Link>> {
        Ok(self.queries.run(READ_DEADLINE, query.part()).await?.decoded(|it| read(it)))
    }

    async fn find_outlines(&self, query: Query) -> Result<Vec<Link>> {
        let find = query.with(|options| options.projection = Some(outline_fields())).all();
        Ok(self.queries.run(READ_DEADLINE, find).await?.into_iter().map(read_outline).collect())
    }
}

pub(crate) fn list(db: &Database, scope: &Scope, before: Option<&Position>) -> Query {
    let (filter, index) = listing(scope, before);
    Query::new(db, "links", filter).index(index).sort(newest_first())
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
        Scope::Internal => (doc! { "requires": Audience::FEATURE }, "internal"),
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
    use linklet_core::Time;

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
            requires: vec![Audience::FEATURE.into()],
            ..Link::new(
                Code::from_stored(&format!("{n:04}")),
                "1".parse().unwrap(),
                target.clone(),
                now,
            )
        };
        assert!(
            store
                .insert((0..2000).map(|n| (link(n), None)).collect())
                .await
                .iter()
                .all(Result::is_ok)
        );

        for scope in [
            Scope::All,
            Scope::Internal,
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
