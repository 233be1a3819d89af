//! `linklet doctor`: checks an installation, and changes nothing in its store.

mod web;

use std::{
    io::{Write, stdout},
    time::Duration,
};

use anyhow::{Result, ensure};
use linklet_core::{
    Time,
    domains::DomainList,
    links::Position,
    store::{
        Finding::{self, Problem, Warning},
        Store, StoreError,
    },
};
use linklet_setup::{Backends, Settings};

/// Versions and expiry times come from each machine's own clock.
const MAX_SKEW: Duration = Duration::from_secs(1);

pub(crate) async fn run(settings: &Settings) -> Result<()> {
    let store_and_domains = async {
        let (findings, domains) = store(settings).await;
        (findings, web::domains(settings, &domains).await)
    };
    let ((store, domains), redis, public_url, sign_in) = tokio::join!(
        store_and_domains,
        redis(settings),
        web::public_url(settings),
        linklet_shortener::examine_provider(settings)
    );
    let mut problems = 0;
    for (subject, findings) in [
        ("Store", store),
        ("Redis", redis),
        ("Public URL", public_url),
        ("Domain", domains),
        ("Sign-in", sign_in),
    ] {
        for finding in findings {
            problems += usize::from(matches!(finding, Problem(_)));
            let (verdict, text) = match finding {
                Finding::Ok(text) => ("ok", text),
                Warning(text) => ("warning", text),
                Problem(text) => ("problem", text),
            };
            writeln!(stdout(), "{verdict:<8} {subject}: {text}")?;
        }
    }
    ensure!(problems == 0, "{problems} of these need attention");
    Ok(())
}

async fn store(settings: &Settings) -> (Vec<Finding>, DomainList) {
    let store = match Backends::existing_store(settings).await {
        Ok(store) => store,
        Err(why) => {
            let problem = Problem(format!("{why:#}. Check the address, and that the store runs."));
            return (vec![problem], DomainList::default());
        }
    };
    let failed =
        |why: StoreError| Problem(format!("A check failed: {why}. Mend that, and run this again."));
    let (migrations, shards, clock, particulars) =
        tokio::join!(migrations(&*store), shards(&*store), clock(&*store), store.examine());
    let mut findings = vec![Finding::Ok(format!(
        "{} answers, in a format that this release reads.",
        settings.store_url
    ))];
    findings.extend([migrations, shards, clock].map(|finding| finding.unwrap_or_else(failed)));
    findings.extend(particulars.unwrap_or_else(|why| vec![failed(why)]));
    let domains = store.domains_after(0).await.map_err(|why| findings.push(failed(why)));
    store.close().await;
    (findings, domains.ok().flatten().unwrap_or_default())
}

async fn migrations(store: &dyn Store) -> Result<Finding, StoreError> {
    Ok(match store.pending_migrations().await?.len() {
        0 => Finding::Ok("No migration is pending.".into()),
        count => Warning(format!("Migrations pending: {count}. Run `linklet migrate`.")),
    })
}

async fn shards(store: &dyn Store) -> Result<Finding, StoreError> {
    // The read also tells `mongos` how far each shard has written.
    store.changes(&Position::start_of(Time::now()), Time::MAX, 1).await?;
    match store.committed_until().await {
        Ok(_) => Ok(Finding::Ok("All of it answers, and its writes commit.".into())),
        Err(StoreError::Unavailable(_)) => Ok(Problem(
            "A shard has no primary, or its writes reach no majority. Run rs.status() on each, and \
             bring back the members that are down or behind."
                .into(),
        )),
        Err(error) => Err(error),
    }
}

async fn clock(store: &dyn Store) -> Result<Finding, StoreError> {
    let (before, theirs, after) = (Time::now(), store.clock().await?, Time::now());
    Ok(judge_clock(theirs.since(after).max(before.since(theirs))))
}

fn judge_clock(skew: Duration) -> Finding {
    if skew <= MAX_SKEW {
        return Finding::Ok("Its clock agrees with this machine's.".into());
    }
    Problem(format!("Its clock differs from this machine's by {skew:.1?}. Run NTP on both."))
}

async fn redis(settings: &Settings) -> Vec<Finding> {
    match Backends::redis(settings).await {
        Ok(Some(redis)) => redis.examine().await,
        Ok(None) => vec![Finding::Ok("None is set, and none is needed.".into())],
        Err(why) => vec![Problem(format!("{why:#}"))],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_is_off_by_seconds_is_a_problem() {
        assert!(matches!(judge_clock(Duration::from_millis(900)), Finding::Ok(_)));
        assert!(
            matches!(judge_clock(Duration::from_secs(3)), Problem(text) if text.contains("by 3.0s"))
        );
    }
}
