//! The indexes that each step gives the collections.

use std::time::Duration;

use linklet_core::{links::Audience, store::Claim};
use mongodb::{
    IndexModel,
    bson::{Document, doc},
    options::IndexOptions,
};

use crate::mongo::history::{link_events, log, pending};

/// Every collection that has indexes, with all that the steps give it.
pub(crate) fn all_indexes() -> [(&'static str, Vec<IndexModel>); 4] {
    let [mut links, mut stats, claims] = collections();
    links.1.extend(second_indexes().into_iter().chain([pending_events_index()]));
    links.1.extend([purge_index(), event_stamp_index()].into_iter().chain(audience_indexes()));
    stats.1.extend(third_indexes().into_iter().chain(stats_purge_indexes()));
    stats.1.push(clicked_by_owner_index());
    [links, stats, claims, (log::COLLECTION, log_indexes())]
}

pub(crate) fn audience_indexes() -> Vec<IndexModel> {
    let mut internal = index("internal", doc! { "createdAt": 1, "_id": 1 }, None);
    internal.options.get_or_insert_default().partial_filter_expression =
        Some(doc! { "requires": Audience::FEATURE });
    vec![internal, index("by_domain_and_code", doc! { "domain": 1, "_id": 1 }, Some("domain"))]
}

pub(crate) fn clicked_by_owner_index() -> IndexModel {
    index("by_owner", doc! { "owner": 1, "lastDay": 1 }, Some("lastDay"))
}

pub(crate) fn event_stamp_index() -> IndexModel {
    index("by_event", doc! { link_events::STAMP: 1 }, Some(link_events::STAMP))
}

pub(crate) fn log_indexes() -> Vec<IndexModel> {
    vec![
        index("by_id", doc! { "ids": 1 }, None),
        index("by_owner", doc! { "owners": 1, "_id": 1 }, None),
    ]
}

pub(crate) fn purge_index() -> IndexModel {
    index("by_purge", doc! { "purgeAt": 1, "_id": 1 }, Some("purgeAt"))
}

/// Of the statistics, only the secrets for counting visitors are removed by time alone.
pub(crate) fn stats_purge_indexes() -> Vec<IndexModel> {
    let mut secrets = index("secret_expiry", doc! { "purgeAt": 1 }, Some("secret"));
    secrets.options.get_or_insert_default().expire_after = Some(Duration::ZERO);
    vec![secrets, index("buckets_by_purge", doc! { "purgeAt": 1, "day": 1 }, Some("day"))]
}

pub(crate) fn pending_events_index() -> IndexModel {
    let at = format!("{}.at", pending::FIELD);
    index(pending::INDEX, doc! { &at: 1 }, Some(&at))
}

pub(crate) fn event_indexes() -> Vec<IndexModel> {
    let unique = IndexOptions::builder().name("by_id".to_owned()).unique(true).build();
    vec![
        IndexModel::builder().keys(doc! { "id": 1 }).options(unique).build(),
        index("by_owner", doc! { "owners": 1, "_id": 1 }, None),
    ]
}

pub(crate) fn third_indexes() -> Vec<IndexModel> {
    vec![
        index("by_link_and_day", doc! { "link": 1, "day": 1 }, Some("link")),
        index("by_last_day", doc! { "lastDay": 1 }, Some("lastDay")),
        index("with_undetailed_days", doc! { "linkVersion": 1 }, Some("tally.days.0")),
    ]
}

pub(crate) fn second_indexes() -> Vec<IndexModel> {
    // Only a shortener of format 2 uses this one.
    let due = "purgeTimesDue.linkVersion";
    vec![
        index("purge_times_due", doc! { due: 1 }, Some(due)),
        index("by_domain", doc! { "domain": 1, "deletedAt": 1 }, Some("domain")),
    ]
}

pub(crate) fn collections() -> [(&'static str, Vec<IndexModel>); 3] {
    let links = vec![
        index("by_age", doc! { "createdAt": 1, "_id": 1 }, None),
        index("by_owner", doc! { "owner": 1, "createdAt": 1, "_id": 1 }, Some("owner")),
        index("by_tag", doc! { "owner": 1, "tags": 1, "createdAt": 1, "_id": 1 }, Some("tags")),
        index("by_target", doc! { "targetHash": 1, "owner": 1, "createdAt": 1, "_id": 1 }, None),
        index("by_change", doc! { "changedAt": 1, "_id": 1 }, Some("changedAt")),
    ];
    [("links", links), ("stats", Vec::new()), ("claims", vec![expiry("madeAt", Claim::LIFETIME)])]
}

fn index(name: &str, keys: Document, only_with: Option<&str>) -> IndexModel {
    let filter = only_with.map(|field| doc! { field: { "$exists": true } });
    let options = IndexOptions::builder().name(name.to_owned()).partial_filter_expression(filter);
    IndexModel::builder().keys(keys).options(options.build()).build()
}

fn expiry(field: &str, after: Duration) -> IndexModel {
    let options =
        IndexOptions::builder().name("expiry".to_owned()).sparse(true).expire_after(after);
    IndexModel::builder().keys(doc! { field: 1 }).options(options.build()).build()
}
