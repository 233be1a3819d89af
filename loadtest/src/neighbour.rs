//! One owner's redirects and creates, while another does their worst to the same `linklet`.

use std::{collections::BTreeMap, process::Command, time::Duration};

use anyhow::{Result, ensure};
use linklet_testkit::{ADMIN_KEY, Answer, Sandbox, Service, built};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::{
    Plan,
    abuse::{Abuse, Abuser},
    links,
    report::{Report, median},
    usage, visitors,
};

const RATE: u32 = 1000;
const LINKS: usize = 1000;
const CAP_BYTES: u64 = 512_000_000;
const CREATE_PAUSE: Duration = Duration::from_millis(50);

struct Felt {
    p99_ms: f64,
    creates: usize,
    /// How many there were of each kind.
    failures: BTreeMap<String, u64>,
}

pub(crate) async fn run(plan: &Plan, report: &mut Report) -> Result<()> {
    let sandbox = Sandbox::new();
    let store_url = links::sqlite(&sandbox, LINKS).await?;
    // The limit covers all memory that the process may write to, whether or not it has.
    let mut capped = Command::new("prlimit");
    capped.arg(format!("--data={CAP_BYTES}")).arg(built("linklet").get_program());
    let settings =
        [("STORE_URL", &*store_url), ("ADMIN_KEY", ADMIN_KEY), ("WEBHOOK_NETWORKS", "127.0.0.1")];
    let linklet = Service::launch(&sandbox, usage::on_core(usage::SERVER_CORE, &capped), &settings);
    linklet.ready().await;
    let key =
        linklet.post("/v1/keys", json!({ "owner": "neighbour" })).key(ADMIN_KEY).await.field("key");
    let abuser = Abuser::prepare(&linklet, plan.links / 100).await?;
    links::check(&linklet.url(), 0..LINKS).await?;

    let feel = async || feel(&linklet, &key, 2 * plan.seconds).await;
    let (mut quiet, mut abused) = (Vec::new(), Vec::new());
    for _ in 0..plan.rounds {
        quiet.push(feel().await?.p99_ms);
    }
    let each = Abuse::ALL.iter().map(|abuse| (format!("{abuse:?}"), std::slice::from_ref(abuse)));
    for (name, abuses) in each.chain([("all at once".into(), &Abuse::ALL[..])]) {
        let felt = tokio::select! {
            felt = feel() => felt?,
            failed = abuser.keep_doing(abuses) => return failed,
        };
        ensure!(linklet.process.status().is_none(), "{name} ended the process");
        println!(
            "{name}: p99 {:.1} ms, peak {} MB, failures {:?}",
            felt.p99_ms,
            linklet.process.peak_memory() / 1_000_000,
            felt.failures
        );
        abused.push((name, felt));
    }
    let (quiet, peak) = (median(quiet), linklet.process.peak_memory());
    abused.sort_by(|a, b| b.1.p99_ms.total_cmp(&a.1.p99_ms));
    let (worst, Felt { p99_ms, .. }) = &abused[0];
    let creates: usize = abused.iter().map(|it| it.1.creates).sum();
    let failures: u64 = abused.iter().flat_map(|it| it.1.failures.values()).sum();
    report.judge(
        "A neighbour's redirects and creates, while one owner abuses a process capped at 512 MB",
        &format!(
            "p99 {:.2} × the quiet {quiet:.1} ms at worst ({worst}); {creates} creates, {failures} failures; at most {} MB",
            p99_ms / quiet,
            peak / 1_000_000
        ),
        "≤ 2 ×, and none fails",
        *p99_ms <= 2.0 * quiet && failures == 0,
    );
    Ok(())
}

/// Every other create is a bulk request.
async fn feel(linklet: &Service, key: &str, seconds: u32) -> Result<Felt> {
    let numbers = (0..(RATE * seconds) as usize).map(|it| it % LINKS).collect();
    let create = async {
        let (end, link) = (
            Instant::now() + Duration::from_secs(seconds.into()),
            json!({ "longUrl": links::target(0) }),
        );
        let mut outcomes = Vec::new();
        while Instant::now() < end {
            let single = linklet.post("/v1/urls", &link).key(key).attempt().await;
            let bulk =
                linklet.post("/v1/bulk", json!({ "items": [link] })).key(key).attempt().await;
            outcomes.push(failure(single, |it| it.status == 201));
            outcomes.push(failure(bulk, |it| it.json["items"][0]["code"].is_string()));
            sleep(CREATE_PAUSE).await;
        }
        outcomes
    };
    let (visits, creates) = tokio::join!(visitors::visit(linklet.port, numbers, RATE), create);
    let latency = visits?.since(0);
    let mut failures = latency.errors;
    for why in creates.iter().flatten() {
        *failures.entry(format!("create: {why}")).or_default() += 1;
    }
    Ok(Felt { p99_ms: latency.p99_ms, creates: creates.len(), failures })
}

fn failure(attempt: reqwest::Result<Answer>, is_made: fn(&Answer) -> bool) -> Option<String> {
    match attempt {
        Ok(answer) => (!is_made(&answer)).then(|| format!("{:.200}", answer.text())),
        Err(error) => Some(error.to_string()),
    }
}
