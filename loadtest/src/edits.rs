//! Changes to many links: a bulk edit and a transfer, each beside single edits that must still spread.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use linklet_testkit::{ADMIN_KEY, Sandbox, Service, eventually};
use mongodb::bson::doc;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    Plan,
    installation::Installation,
    links,
    report::{Report, whole},
};

pub(crate) async fn run(plan: &Plan, report: &mut Report) -> Result<()> {
    let sandbox = Sandbox::new();
    let url = links::sqlite(&sandbox, plan.links).await?;
    let linklet =
        Service::start(&sandbox, "linklet", &[("STORE_URL", &url), ("ADMIN_KEY", ADMIN_KEY)]).await;
    measure("SQLite", [&linklet; 2], 10.0, plan, report).await?;
    drop(linklet);
    growth(&sandbox, plan, report).await?;

    let cluster = Installation::start(&sandbox).await;
    let bare = bare_update(&cluster, plan.links / 10, report).await?;
    links::store(&cluster.mongo.url("linklet"), plan.links).await?;
    measure("the cluster", [&cluster.shortener, &cluster.redirector], 1.5 * bare, plan, report)
        .await
}

/// One `updateMany` from the driver, which checks no version and writes no event. Gives its seconds.
async fn bare_update(cluster: &Installation, count: usize, report: &mut Report) -> Result<f64> {
    let bare = cluster.bare_collection().await?;
    let link = |number| doc! { "_id": links::code(number), "target": links::target(number) };
    bare.insert_many((0..count).map(link)).ordered(false).await?;
    let started = Instant::now();
    let updated = bare.update_many(doc! {}, doc! { "$set": { "target": links::target(count) } });
    ensure!(updated.await?.modified_count == count as u64, "not every document changed");
    let name = format!("A bare update of {} documents on the cluster", whole(count as f64));
    report.note(&name, &format!("{:.1} s", started.elapsed().as_secs_f64()));
    Ok(started.elapsed().as_secs_f64())
}

/// A bulk edit of all links, in two stores of which one has ten times as many.
async fn growth(sandbox: &Sandbox, plan: &Plan, report: &mut Report) -> Result<()> {
    let (counts, mut seconds) = ([plan.links / 5, 2 * plan.links], Vec::new());
    for count in counts {
        let url = links::sqlite(sandbox, count).await?;
        let linklet =
            Service::start(sandbox, "linklet", &[("STORE_URL", &url), ("ADMIN_KEY", ADMIN_KEY)])
                .await;
        let change = json!({ "replaceInUrl": { "from": "/2026/", "to": "/2027/" } });
        let (edit, started) =
            (json!({ "filter": { "owner": "admin" }, "change": change }), Instant::now());
        ensure!(
            to_the_end(&linklet, "/v1/bulk/edit", edit).await? == count as u64,
            "not every link changed"
        );
        seconds.push(started.elapsed().as_secs_f64());
    }
    let ([few, many], times) = (counts.map(|it| whole(it as f64)), seconds[1] / seconds[0]);
    report.judge(
        &format!("A bulk edit of {few} links on SQLite, and of {many}"),
        &format!("{:.1} s and {:.1} s: {times:.1} times as long", seconds[0], seconds[1]),
        "≤ 12 times",
        times <= 12.0,
    );
    Ok(())
}

/// The admin owns `plan.links` links.
async fn measure(
    place: &str,
    [api, redirector]: [&Service; 2],
    seconds_for_edit: f64,
    plan: &Plan,
    report: &mut Report,
) -> Result<()> {
    let key =
        api.post("/v1/keys", json!({ "owner": "bystander" })).key(ADMIN_KEY).await.field("key");
    let code =
        api.post("/v1/urls", json!({ "longUrl": links::target(0) })).key(&key).await.field("code");
    api.post("/v1/keys", json!({ "owner": "heir" })).key(ADMIN_KEY).await.expect(201);
    let edited = plan.links / 10;
    let codes: Vec<_> = (0..edited).map(links::code).collect();
    let edit = json!({ "codes": codes, "change": { "replaceInUrl": { "from": "/2026/", "to": "/2027/" } } });
    for (what, count, path, body, limit) in [
        ("A bulk edit of the targets of", edited, "/v1/bulk/edit", edit, seconds_for_edit),
        ("A transfer of", plan.links, "/v1/owners/admin/transfer", json!({ "to": "heir" }), 60.0),
    ] {
        let (started, mut slowest) = (Instant::now(), Duration::ZERO);
        let changed = tokio::select! {
            changed = to_the_end(api, path, body) => changed?,
            () = keep_editing(api, redirector, &code, &mut slowest) => unreachable!("it never ends"),
        };
        ensure!(changed == count as u64, "{changed} of {count} links changed");
        let seconds = started.elapsed().as_secs_f64();
        report.judge(
            &format!("{what} {} links on {place}", whole(count as f64)),
            &format!("{seconds:.1} s; other edits spread within {:.2} s", slowest.as_secs_f64()),
            &format!("< {limit:.1} s and < 1 s"),
            seconds < limit && slowest < Duration::from_secs(1),
        );
    }
    Ok(())
}

/// Gives how many links changed.
async fn to_the_end(api: &Service, path: &str, mut body: Value) -> Result<u64> {
    let mut changed = 0;
    loop {
        let answer = api
            .post(path, &body)
            .key(ADMIN_KEY)
            .timeout(Duration::from_secs(120))
            .attempt()
            .await?;
        ensure!(answer.status == 200, "{}", answer.text());
        changed +=
            ["changed", "moved"].iter().filter_map(|name| answer.json[name].as_u64()).sum::<u64>();
        match answer.json["nextCursor"].as_str() {
            Some(cursor) => body["cursor"] = cursor.into(),
            None if answer.json["done"] != false => return Ok(changed),
            None => {}
        }
    }
}

/// Keeps the longest time from an edit's answer to the redirector's following it.
async fn keep_editing(api: &Service, redirector: &Service, code: &str, slowest: &mut Duration) {
    for target in (1..).map(links::target) {
        let edit =
            api.call("PATCH", &format!("/v1/urls/{code}")).body(json!({ "longUrl": target }));
        edit.key(ADMIN_KEY).await.expect(200);
        let has_spread = async || redirector.visit(code).await.expect(302).location() == target;
        *slowest = eventually("the edit to spread", has_spread).await.max(*slowest);
        sleep(Duration::from_millis(100)).await;
    }
}
