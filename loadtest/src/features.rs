//! What a feature costs a warm visit. Each takes turns with a plain link.

use std::fs;

use anyhow::{Context, Result, ensure};
use linklet_testkit::{ADMIN_KEY, Provider, Sandbox, Service, eventually};
use serde_json::{Value, json};

use crate::{
    Plan, links, pinned,
    redirects::{Pace, Speed, speed},
    report::Report,
};

pub(crate) async fn run(
    sandbox: &Sandbox,
    store_url: &str,
    plan: &Plan,
    report: &mut Report,
) -> Result<()> {
    let (copy, lines) = (sandbox.path("streamed.db"), sandbox.path("visits.jsonl"));
    fs::copy(store_url.trim_start_matches("sqlite:"), &copy)?;
    let linklet = pinned(sandbox, "linklet", &[("STORE_URL", store_url)]).await;
    let rate = async |server: &Service, code: &str, pace: Pace<'_>| {
        let list = sandbox.path("one-code");
        fs::write(&list, format!("{code}\n"))?;
        speed(&server.process, &server.url(), &list, pace, plan).await
    };
    let mut compare = async |name: &str,
                             server: &Service,
                             code: &str,
                             pace: Pace<'_>,
                             least: f64|
           -> Result<()> {
        let (mut plain, mut other) = (Vec::new(), Vec::new());
        for _ in 0..2 * plan.rounds + 1 {
            plain.push(rate(&linklet, &links::code(0), Pace::FullSpeed).await?);
            other.push(rate(server, code, pace).await?);
        }
        let [plain, other] = [plain, other].map(|rounds| Speed::mean(&rounds));
        let share = other.per_second / plain.per_second;
        let result = format!("{other}; a plain link {plain}: {share:.2} of its rate");
        report.judge(name, &result, &format!("rate ≥ {least}"), share >= least);
        Ok(())
    };

    give_ten_rules(&linklet, 1).await?;
    compare("A warm link with ten rules", &linklet, &links::code(1), Pace::FullSpeed, 0.8).await?;

    for alias in ["interim", "final"] {
        let rename = linklet.call("POST", &format!("/v1/urls/{}/rename", links::code(2)));
        rename.key(ADMIN_KEY).body(json!({ "alias": alias })).await.expect(200);
    }
    compare("A renamed link's first name", &linklet, &links::code(2), Pace::FullSpeed, 0.95)
        .await?;
    compare("A later name, old or new", &linklet, "interim", Pace::FullSpeed, 0.95).await?;

    let provider = Provider::start().await;
    let copy_url = format!("sqlite:{}", copy.display());
    let settings = [&[("STORE_URL", &*copy_url)][..], &provider.settings()].concat();
    let internal = pinned(sandbox, "linklet", &settings).await;
    let pass = pass_for_team_link(&internal, &provider, 3).await?;
    compare("With a pass", &internal, &links::code(3), Pace::With(&format!("Cookie: {pass}")), 0.7)
        .await?;
    let last_visit = internal.visit(&links::code(3)).session(&pass).await;
    ensure!(last_visit.location() == links::target(3), "the pass ended too soon");
    drop(internal);

    let place = format!("file:{}", lines.display());
    let streaming =
        pinned(sandbox, "linklet", &[("STORE_URL", &copy_url), ("VISIT_STREAM", &place)]).await;
    compare(
        "With the stream of visits to a file",
        &streaming,
        &links::code(0),
        Pace::FullSpeed,
        0.8,
    )
    .await?;
    ensure!(
        streaming.metric("linklet_visit_stream_dropped_total", &[]).await == 0.0,
        "lines were dropped"
    );
    ensure!(fs::metadata(&lines)?.len() > 0, "no line was written");
    Ok(())
}

/// Closes the link to all but its owner's members and admins, and gives an admin's cookie for it.
async fn pass_for_team_link(
    linklet: &Service,
    provider: &Provider,
    number: usize,
) -> Result<String> {
    let code = links::code(number);
    let edit = linklet.call("PATCH", &format!("/v1/urls/{code}")).key(ADMIN_KEY);
    edit.body(json!({ "audience": "owner", "owner": "admin" })).await.expect(200);
    let session = provider.sign_in(linklet, json!({ "sub": "staff", "groups": ["admins"] })).await;
    eventually("a key for passes", async || {
        linklet.visit(&code).await.location().contains("/-/pass/")
    })
    .await;
    let way = linklet.visit(&code).await.location().to_owned();
    let path = &way[way.find("/-/").context("the way to a pass")?..];
    Ok(linklet.get(path).session(&session).await.expect(303).cookie())
}

/// Only the last one matches.
async fn give_ten_rules(linklet: &Service, number: usize) -> Result<()> {
    let misses = [
        json!({ "os": ["ios"], "device": ["tablet"] }),
        json!({ "language": ["fr", "pt-BR"] }),
        json!({ "query": { "promo": true } }),
    ];
    let conditions = misses.iter().cycle().take(9).cloned().chain([json!({ "language": ["en"] })]);
    let rules: Vec<Value> = conditions
        .zip((1..=10).rev())
        .map(|(when, n)| json!({ "when": when, "longUrl": links::target(n) }))
        .collect();
    let code = links::code(number);
    let edit = linklet.call("PATCH", &format!("/v1/urls/{code}")).key(ADMIN_KEY);
    edit.body(json!({ "longUrl": links::target(0), "rules": rules })).await.expect(200);
    let headers =
        include_str!("../browser-headers.txt").lines().filter_map(|it| it.split_once(": "));
    let visit = headers.fold(linklet.visit(&code), |it, (name, value)| it.header(name, value));
    ensure!(visit.await.location() == links::target(1), "another rule matched");
    Ok(())
}
