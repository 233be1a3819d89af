use futures_util::TryStreamExt;
use linklet_testkit::{ADMIN_KEY, Cluster, Node, Redis, Sandbox, Service, eventually};
use mongodb::bson::{Document, doc};
use serde_json::json;

use crate::{EDITED_URL, URL, rig::alone};

/// Region `n` has `mongos` number `n`, member `n` of each shard, and a Redis and services of its own.
struct Region {
    redis: Redis,
    shortener: Service,
    redirector: Service,
}

impl Region {
    async fn start(sandbox: &Sandbox, mongo: &Cluster, number: usize) -> Self {
        let redis = Redis::start(sandbox).await;
        let nearest = format!(
            "readPreference=nearest&readPreferenceTags=region:{number}&readPreferenceTags="
        );
        let (store_url, cache_url) =
            (format!("mongodb://{}/?{nearest}", mongo.routers[number].address()), redis.url());
        let settings = [
            ("STORE_URL", &*store_url),
            ("CACHE_URL", &cache_url),
            ("PUBLIC_URL", "https://s.example"),
            ("ADMIN_KEY", ADMIN_KEY),
        ];
        let shortener = Service::start(sandbox, "shortener", &settings).await;
        Self {
            redirector: Service::start(sandbox, "redirector", &settings).await,
            shortener,
            redis,
        }
    }

    async fn links(&self, count: usize) -> Vec<String> {
        let items = vec![json!({ "longUrl": URL }); count];
        let answer =
            self.shortener.post("/v1/bulk", json!({ "items": items })).key(ADMIN_KEY).await;
        answer.items().iter().map(|link| link["code"].as_str().unwrap().into()).collect()
    }

    async fn all_redirect(&self, codes: &[String]) {
        for code in codes {
            assert_eq!(self.redirector.visit(code).await.expect(302).location(), URL);
        }
    }
}

fn members(mongo: &Cluster, number: usize) -> impl Iterator<Item = &Node> {
    mongo.shards.iter().map(move |shard| &shard.members[number])
}

/// How many lookups of `codes` the members of one site have answered.
async fn lookups(mongo: &Cluster, site: usize, codes: &[String]) -> usize {
    let mut count = 0;
    for member in members(mongo, site) {
        let profile =
            member.client().await.database("linklet").collection::<Document>("system.profile");
        let calls: Vec<_> = profile.find(doc! {}).await.unwrap().try_collect().await.unwrap();
        // A shortener reads links too, but whole.
        let calls =
            calls.iter().map(Document::to_string).filter(|call| call.contains("projection"));
        count += calls.filter(|call| codes.iter().any(|code| call.contains(code))).count();
    }
    count
}

async fn replicated(mongo: &Cluster, site: usize, count: usize) {
    eventually("replication", async || {
        let mut held = 0;
        for member in members(mongo, site) {
            let links = member.client().await.database("linklet").collection::<Document>("links");
            let majority = mongodb::options::ReadConcern::majority();
            held += links.count_documents(doc! {}).read_concern(majority).await.unwrap_or(0);
        }
        held >= count as u64
    })
    .await;
}

/// A member that has just started needs a primary once, to learn which ranges it holds. A visit
/// would not make sure of that: it goes to another site while `mongos` has not yet seen this one.
async fn settled(mongo: &Cluster, site: usize) {
    let linklet = mongo.routers[site].client().await.database("linklet");
    let only_here = doc! { "mode": "nearest", "tags": [{ "region": site.to_string() }] };
    let count = doc! { "count": "links", "$readPreference": only_here };
    eventually("a read at home", async || linklet.run_command(count.clone()).await.is_ok()).await;
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn two_regions_read_at_home_agree_quickly_and_outlive_each_other() {
    let (_alone, sandbox) = (alone().await, Sandbox::new());
    // The third site holds the deciding vote, and never leads.
    let sites = [(0, 2), (1, 1), (2, 0)]
        .map(|(n, priority)| doc! { "tags": { "region": n.to_string() }, "priority": priority });
    let mut mongo = Cluster::sharded_with(&sandbox, &sites).await;
    mongo.add_router().await;
    let regions =
        [Region::start(&sandbox, &mongo, 0).await, Region::start(&sandbox, &mongo, 1).await];

    let made = [regions[1].links(40).await, regions[0].links(40).await];
    for member in mongo.shards.iter().flat_map(|shard| &shard.members) {
        let profile =
            doc! { "profile": 1, "filter": { "command.filter._id": { "$exists": true } } };
        member.client().await.database("linklet").run_command(profile).await.unwrap();
    }
    for (home, codes) in made.iter().enumerate() {
        replicated(&mongo, home, 80).await;
        // On a busy machine a lookup may rightly leave: as a retry, or while `mongos` has lost sight
        // of the member at home. If tags were ignored, ten would all stay once in 59,000 times.
        let mut strays = Vec::new();
        for codes in codes[..20].chunks(10) {
            settled(&mongo, home).await;
            let retries = async || {
                regions[home].redirector.metric("linklet_store_calls_total", &["retry"]).await
            };
            let away =
                async || lookups(&mongo, 1 - home, codes).await + lookups(&mongo, 2, codes).await;
            let before = retries().await;
            regions[home].all_redirect(codes).await;
            eventually("each lookup", async || {
                lookups(&mongo, home, codes).await + away().await >= 10
            })
            .await;
            strays.push(away().await as f64 - (retries().await - before));
        }
        assert!(
            strays.iter().any(|&count| count <= 0.0),
            "region {home} read elsewhere: {strays:?}"
        );
    }

    for (here, there) in [(&regions[0], &regions[1]), (&regions[1], &regions[0])] {
        let codes = here.links(1).await;
        there.all_redirect(&codes).await;
        let path = format!("/v1/urls/{}", codes[0]);
        let edit = here.shortener.call("PATCH", &path).body(json!({ "longUrl": EDITED_URL }));
        for (change, location) in [(edit, EDITED_URL), (here.shortener.call("DELETE", &path), "")] {
            change.key(ADMIN_KEY).await;
            let took = eventually("the change", async || {
                there.redirector.visit(&codes[0]).await.location() == location
            })
            .await;
            println!("\nMEASURED a change crossed regions in {took:.2?}");
        }
        eventually("its Redis", async || {
            there.redis.entry(&codes[0]).await.unwrap().contains(r#""gone":true"#)
        })
        .await;
    }

    for (dead, alive) in [(0, 1), (1, 0)] {
        replicated(&mongo, alive, 82).await;
        settled(&mongo, alive).await;
        regions[alive].redis.run::<()>("FLUSHALL").await.unwrap();

        members(&mongo, dead).chain([&mongo.routers[dead]]).for_each(|node| node.process.kill());
        regions[dead].redis.process.kill();
        regions[alive].all_redirect(&made[alive]).await;
        let create =
            || regions[alive].shortener.post("/v1/urls", json!({ "longUrl": URL })).key(ADMIN_KEY);
        eventually("creates", async || create().await.status == 201).await;
        for (region, status) in [(dead, 503), (alive, 200)] {
            eventually("the status", async || {
                regions[region].redirector.get("/-/status").await.status == status
            })
            .await;
        }
        regions[dead].redis.process.restart();
        mongo.revive().await;
        eventually("recovery", async || {
            regions[dead].redirector.get("/-/status").await.status == 200
        })
        .await;
    }
}
