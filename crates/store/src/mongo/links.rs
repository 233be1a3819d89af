//! What a shortener reads and writes of links in MongoDB.

use async_trait::async_trait;
use futures_util::TryStreamExt;
use linklet_core::{
    Code, Link,
    store::{Links, Position, Result, Shelf, StoreError},
};
use mongodb::{
    bson::{Document, doc, serialize_to_document},
    options::Hint,
};

use super::{
    Mongo, READ_DEADLINE, READ_MAX_TIME, WRITE_DEADLINE,
    document::{LinkDocument, OPTIONAL_FIELDS, date},
    failure,
    inserts::insert_each,
};
use crate::damaged;

#[async_trait]
impl Links for Mongo {
    async fn link(&self, code: &Code) -> Result<Option<Link>> {
        let (links, filter) = (self.links.clone(), doc! { "_id": code.as_str() });
        let find =
            async move { links.find_one(filter).max_time(READ_MAX_TIME).await.map_err(failure) };
        self.reads.of(code).run(READ_DEADLINE, find).await?.map(LinkDocument::into_link).transpose()
    }

    async fn insert(&self, links: Vec<Link>) -> Vec<Result<()>> {
        match &links[..] {
            [] => Vec::new(),
            [link] => {
                vec![self.new_links.run(LinkDocument::of(link), self.writes.of(&link.code)).await]
            }
            _ => {
                let documents = links.iter().map(LinkDocument::of).collect();
                let insert = insert_each(self.links.clone(), documents);
                let outcomes = self.batches.run(WRITE_DEADLINE, insert).await;
                outcomes.unwrap_or_else(|error| vec![Err(error); links.len()])
            }
        }
    }

    async fn replace(&self, link: &Link, expected: i64) -> Result<()> {
        let fields = serialize_to_document(&LinkDocument::of(link)).map_err(damaged)?;
        let unknown_fields =
            doc! { "$cond": [{ "$eq": ["$id", link.id.to_string()] }, "$$ROOT", {}] };
        // Without `$literal`, a title that starts with `$` would be read as an expression.
        let parts = [unknown_fields, doc! { "$literal": fields }, doc! { "changedAt": "$$NOW" }];
        let update = vec![
            doc! { "$unset": OPTIONAL_FIELDS.as_slice() },
            doc! { "$replaceWith": { "$mergeObjects": parts.as_slice() } },
        ];
        let filter = doc! { "_id": link.code.as_str(), "version": expected };
        let links = self.links.clone();
        let write = async move { links.update_one(filter, update).await.map_err(failure) };
        let written = self.writes.of(&link.code).run(WRITE_DEADLINE, write).await?;
        (written.matched_count == 1).then_some(()).ok_or(StoreError::Conflict)
    }

    async fn list(
        &self,
        shelf: &Shelf,
        before: Option<&Position>,
        limit: usize,
    ) -> Result<Vec<Link>> {
        let (links, (filter, index)) = (self.links.clone(), listing(shelf, before));
        let find = async move {
            let find = links.find(filter).hint(Hint::Name(index.into())).sort(newest_first());
            let find = find.limit(limit as i64).batch_size(limit as u32).max_time(READ_MAX_TIME);
            find.await.map_err(failure)?.try_collect::<Vec<_>>().await.map_err(failure)
        };
        let documents = self.queries.run(READ_DEADLINE, find).await?;
        documents.into_iter().map(LinkDocument::into_link).collect()
    }
}

fn newest_first() -> Document {
    doc! { "createdAt": -1, "_id": -1 }
}

/// The filter, and the index that serves it.
fn listing(shelf: &Shelf, before: Option<&Position>) -> (Document, &'static str) {
    let (on_shelf, index) = match shelf {
        Shelf::All => (doc! {}, "by_age"),
        Shelf::Owner(owner) => (doc! { "owner": owner.as_str() }, "by_owner"),
        Shelf::Tag(owner, tag) => {
            (doc! { "owner": owner.as_str(), "tags": tag.as_str() }, "by_tag")
        }
        Shelf::Target(None, target) => (doc! { "targetHash": target.hash() }, "by_target"),
        Shelf::Target(Some(owner), target) => {
            (doc! { "targetHash": target.hash(), "owner": owner.as_str() }, "by_target")
        }
    };
    let Some(before) = before else { return (on_shelf, index) };
    // Two exact ranges of the index, so that a million links of one moment page like any others.
    let mut ranges = [
        doc! { "createdAt": { "$lt": date(before.time) } },
        doc! { "createdAt": date(before.time), "_id": { "$lt": before.code.as_str() } },
    ];
    ranges.iter_mut().for_each(|range| range.extend(on_shelf.clone()));
    (doc! { "$or": ranges.as_slice() }, index)
}

#[cfg(test)]
mod tests {
    use linklet_core::{Owner, Tag, Target, Time, store::Store};
    use linklet_testkit::{Cluster, Sandbox};

    use super::*;

    #[tokio::test]
    #[ignore = "needs MongoDB: run `cargo xtask test`"]
    async fn a_deep_page_reads_no_more_than_it_returns() {
        let cluster = Cluster::sharded(&Sandbox::new()).await;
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

        for shelf in [
            Shelf::All,
            Shelf::Owner(owner.clone()),
            Shelf::Tag(owner.clone(), tag.clone()),
            Shelf::Target(Some(owner.clone()), target.clone()),
        ] {
            for before in [None, Some(&Position::of_creation(&link(1000)))] {
                let (filter, hint) = listing(&shelf, before);
                let find = doc! {
                    "find": "links", "filter": filter, "hint": hint, "sort": newest_first(), "limit": 10,
                };
                let plan = store.db.run_command(doc! { "explain": find }).await.unwrap();
                let stats = plan.get_document("executionStats").unwrap();
                let keys = stats.get("totalKeysExamined").unwrap().to_string();
                assert!((10..=30).contains(&keys.parse().unwrap()), "{shelf:?}: {plan}");
            }
        }
    }
}
