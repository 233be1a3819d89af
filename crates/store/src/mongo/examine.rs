//! What `linklet doctor` asks of MongoDB. It needs no right beyond those of the services.

use linklet_core::store::{Finding, Result, StoreError};
use mongodb::{
    Database, IndexModel,
    bson::{Bson, Document, doc, serialize_to_bson},
};
use serde::Deserialize;

use super::{
    driver::commands::{Hello, run},
    history::log,
    migrations::indexes::all_indexes,
};

type Rights = &'static [(&'static str, &'static str)];

const REDIRECTOR: Rights =
    &[("links", "find"), ("meta", "find"), ("stats", "find insert update"), ("clicks", "insert")];
const SHORTENER: Rights = &[
    ("links", "find insert update remove createIndex"),
    ("stats", "find insert update remove"),
    ("claims", "find insert remove"),
    ("keys", "find insert update remove"),
    ("records", "find insert update remove"),
    ("events", "find insert update remove createIndex"),
    ("history", "find insert update remove createIndex"),
    ("clicks", "find remove"),
    ("meta", "find insert update"),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    auth_info: AuthInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AuthInfo {
    authenticated_users: Vec<Document>,
    #[serde(default)]
    authenticated_user_privileges: Vec<Privilege>,
}

#[derive(Deserialize)]
struct Privilege {
    resource: Document,
    actions: Vec<String>,
}

pub(crate) async fn examine(db: Database) -> Result<Vec<Finding>> {
    let hello = Hello::of(db.clone()).await?;
    let (mut indexing, mut sharding) = (Vec::new(), Vec::new());
    for (collection, indexes) in all_indexes() {
        let explain = doc! { "explain": { "find": collection }, "verbosity": "queryPlanner" };
        let plan: Document = match run(db.clone(), explain).await {
            // A redirector's user may not read every collection.
            Err(StoreError::Refused(_)) => continue,
            plan => plan?,
        };
        if hello.is_from_mongos() && !plan.to_string().contains("SHARDING_FILTER") {
            let name = format!("{}.{collection}", db.name());
            let key = if collection == log::COLLECTION { "{_id: 1}" } else { r#"{_id: "hashed"}"# };
            sharding.push(Finding::Warning(format!(
                "{collection} is not sharded, so one shard holds all of it. Run \
                 db.{collection}.createIndex({key}) and sh.shardCollection({name:?}, {key})."
            )));
        }
        for index in indexes {
            indexing.extend(missing_index(&db, collection, index).await?);
        }
    }
    if indexing.is_empty() {
        indexing.push(Finding::Ok("Every index is there.".into()));
    }
    if sharding.is_empty() {
        sharding.push(match (hello.is_from_mongos(), hello.cluster_time) {
            (true, _) => Finding::Ok("The collections are sharded.".into()),
            (false, Some(_)) => Finding::Ok("It is a replica set, without sharding.".into()),
            (false, None) => Finding::Warning(
                "It is a lone server, so every link is on one disk. Use a replica set of three members.".into(),
            ),
        });
    }
    Ok([vec![rights(&db).await?], indexing, sharding].concat())
}

/// Asks for the index by a hint, which fails if any shard lacks it.
async fn missing_index(
    db: &Database,
    collection: &str,
    index: IndexModel,
) -> Result<Option<Finding>> {
    let name = index.options.as_ref().and_then(|options| options.name.clone()).unwrap_or_default();
    let find = doc! { "find": collection, "hint": &name, "limit": 1, "singleBatch": true };
    match run::<Document>(db.clone(), find).await {
        Err(StoreError::Internal(_)) => {
            let index = serialize_to_bson(&index).unwrap_or(Bson::Null);
            Ok(Some(Finding::Problem(format!(
                "{collection} lacks its index {name}. Run db.runCommand({{createIndexes: {collection:?}, indexes: [{index}]}})."
            ))))
        }
        found => found.map(|_| None),
    }
}

async fn rights(db: &Database) -> Result<Finding> {
    let Status { auth_info } =
        run(db.clone(), doc! { "connectionStatus": 1, "showPrivileges": true }).await?;
    if auth_info.authenticated_users.is_empty() {
        let advice =
            "It asks for no password. Turn access control on, and give each service a user.";
        return Ok(Finding::Warning(advice.into()));
    }
    let has = |collection: &str, action: &str| {
        auth_info.authenticated_user_privileges.iter().any(|Privilege { resource, actions }| {
            let covers =
                |field, name| resource.get_str(field).is_ok_and(|it| it.is_empty() || it == name);
            (resource.contains_key("anyResource")
                || (covers("db", db.name()) && covers("collection", collection)))
                && actions.iter().any(|held| held == action || held == "anyAction")
        })
    };
    let lacking = |rights: Rights| {
        let all = rights
            .iter()
            .flat_map(|(on, actions)| actions.split(' ').map(move |action| (on, action)));
        let lacking = all.filter(|(on, action)| !has(on, action));
        lacking.map(|(on, action)| format!("{action} on {on}")).collect::<Vec<_>>().join(", ")
    };
    Ok(match (&*lacking(REDIRECTOR), &*lacking(SHORTENER)) {
        ("", "") => Finding::Ok("This user has the rights of both services.".into()),
        ("", more) => Finding::Warning(format!(
            "This user has the rights of a redirector. For a shortener, also grant {more}."
        )),
        (needed, _) => Finding::Problem(format!(
            "This user lacks rights that every service needs. Grant {needed}."
        )),
    })
}
