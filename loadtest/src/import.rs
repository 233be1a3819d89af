//! `linklet import` into SQLite: its rate, and its memory as the file grows.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use linklet_core::{Digest, Seed, links::CodeStyle};
use linklet_testkit::{Process, Sandbox, built};

use crate::{
    Plan, links,
    report::{Report, whole},
};

pub(crate) async fn run(plan: &Plan, report: &mut Report) -> Result<()> {
    let count = 10 * plan.links;
    let ((_, small), (rate, large)) = (import(count / 2).await?, import(count).await?);
    let result = format!("{}/s in {large:.0} MB; half as many took {small:.0} MB", whole(rate));
    let met = rate >= 20_000.0 && large < 200.0;
    report.judge(
        &format!("Importing {} links with titles and clicks", whole(count as f64)),
        &result,
        "≥ 20,000, < 200 MB",
        met,
    );
    Ok(())
}

/// Links a second, and the peak of resident megabytes.
async fn import(count: usize) -> Result<(f64, f64)> {
    let sandbox = Sandbox::new();
    let mut file = BufWriter::new(File::create(sandbox.path("links.csv"))?);
    writeln!(file, "keyword,url,title,timestamp,ip,clicks")?;
    for n in 0..count {
        let code = CodeStyle::default().draw(Seed(Digest::of(&[&n.to_le_bytes()])));
        let made = linklet_core::Time::from_millis(1_600_000_000_000 + n as i64 * 60_000)
            .timestamp()
            .strftime("%F %T");
        writeln!(file, "{code},{},Article {n},{made},192.0.2.1,{}", links::target(n), n % 7)?;
    }
    file.flush()?;

    let mut command = built("linklet");
    command.current_dir(sandbox.path("")).args(["import", "--create-store", "links.csv"]);
    let (started, import, mut peak) = (Instant::now(), Process::start(&sandbox, command), 0.0);
    while import.status().is_none() {
        let status =
            fs::read_to_string(format!("/proc/{}/status", import.id())).unwrap_or_default();
        let kib = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok());
        peak = kib.map_or(peak, |kib: f64| kib * 1024.0 / 1e6);
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    ensure!(import.log().contains(&format!("{count} new")), "the import said: {}", import.log());
    Ok((count as f64 / started.elapsed().as_secs_f64(), peak))
}
