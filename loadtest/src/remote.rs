//! Latency against an operator's own deployment, at an address that they name.

use anyhow::{Context, Result, ensure};
use linklet_testkit::{Call, Sandbox};
use serde_json::json;

use crate::{generators, links};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Measure your own deployment in place of all else: its API's address. Needs LINKLET_KEY, and
    /// makes 1,000 links that expire in two hours
    #[arg(long, value_name = "URL")]
    pub(crate) at: Option<String>,
    /// Redirects a second
    #[arg(long, requires = "at", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=200_000))]
    rate: u32,
    #[arg(long, requires = "at", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=3600))]
    seconds: u32,
}

impl Options {
    pub(crate) async fn run(&self, url: &str) -> Result<()> {
        generators::oha()?;
        let key =
            std::env::var("LINKLET_KEY").context("set LINKLET_KEY to a key of that deployment")?;
        let items: Vec<_> =
            (0..1000).map(|n| json!({ "longUrl": links::target(n), "expiresIn": "2h" })).collect();
        let client =
            reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build()?;
        let create = Call::new(&client, "POST", &format!("{}/v1/bulk", url.trim_end_matches('/')));
        let created = create.key(&key).body(json!({ "items": items })).attempt().await?;
        ensure!(created.status == 200, "the links were refused: {}", created.text());

        let mut urls = String::new();
        for (n, link) in created.items().iter().enumerate() {
            let short_url =
                link["shortUrl"].as_str().with_context(|| format!("a link was refused: {link}"))?;
            if n % 50 == 0 {
                let answer = Call::new(&client, "HEAD", short_url).attempt().await?;
                ensure!(
                    answer.location() == links::target(n),
                    "{short_url} answers {}",
                    answer.status
                );
            }
            urls += &format!("{short_url}\n");
        }
        let sandbox = Sandbox::new();
        std::fs::write(sandbox.path("urls"), urls)?;
        let latency =
            generators::visit_at_rate(&sandbox.path("urls"), self.rate, self.seconds).await?;
        println!("{latency}");
        ensure!(latency.errors.is_empty(), "some visits failed");
        Ok(())
    }
}
