//! `linklet edit-many`, and undoing that.

use anyhow::{Result, ensure};
use clap::Args;
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    history::changes,
    link_flags::Change,
    session::{Session, given, print},
};

#[derive(Args)]
pub(crate) struct Bulk {
    /// Codes or short URLs
    #[arg(required_unless_present = "filter", conflicts_with = "filter")]
    links: Vec<String>,
    /// A filter of the list: tag, q, longUrl, targetHost, state, owner, createdBy or domain. Repeat it for several
    #[arg(long = "where", value_name = "NAME=VALUE", value_parser = pair)]
    filter: Vec<(String, String)>,
    #[command(flatten)]
    change: Change,
    #[arg(long = "add-tag", value_name = "TAG")]
    add_tags: Option<Vec<String>>,
    #[arg(long = "remove-tag", value_name = "TAG")]
    remove_tags: Option<Vec<String>>,
    /// Replace text in each of a link's URLs
    #[arg(long, num_args = 2, value_names = ["FROM", "TO"], action = clap::ArgAction::Set)]
    replace_in_url: Option<Vec<String>>,
    #[arg(long)]
    delete: bool,
    /// Print the first changes that would be made, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Change only links that are as they were at this time, which a dry run prints
    #[arg(long, value_name = "TIME")]
    unchanged_since: Option<String>,
}

impl Session {
    pub(super) async fn edit_many(&self, bulk: Bulk) -> Result<()> {
        let mut change = bulk.change.body();
        change.extend(given(&json!({
            "addTags": bulk.add_tags,
            "removeTags": bulk.remove_tags,
            "replaceInUrl": bulk.replace_in_url.map(|it| json!({ "from": it[0], "to": it[1] })),
            "delete": bulk.delete.then_some(true),
        })));
        let mut body = json!({ "change": change, "dryRun": bulk.dry_run, "unchangedSince": bulk.unchanged_since });
        match bulk.links.is_empty() {
            true => body["filter"] = bulk.filter.into_iter().collect(),
            false => body["codes"] = bulk.links.into(),
        }
        self.run_in_bulk("/v1/bulk/edit", body).await
    }

    /// Sends `body` until all is done.
    pub(super) async fn run_in_bulk(&self, path: &str, mut body: Value) -> Result<()> {
        let (dry_run, mut started_at) = (body["dryRun"] == true, None);
        let mut totals = [("matched", 0), ("changed", 0), ("failed", 0)];
        loop {
            let answer = self.api.json(self.api.request(Method::POST, path).json(&body)).await?;
            totals
                .iter_mut()
                .for_each(|(name, total)| *total += answer[*name].as_u64().unwrap_or(0));
            self.print_outcome(&answer, dry_run)?;
            started_at.get_or_insert(answer["startedAt"].clone());
            body["editId"] = answer["editId"].clone();
            body["cursor"] = answer["nextCursor"].clone();
            if body["cursor"].is_null() {
                break;
            }
        }
        let [matched, changed, failed] = totals.map(|total| total.1);
        eprintln!(
            "{matched} matched, {changed} {}.",
            if dry_run { "would change" } else { "changed" }
        );

        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        if changed > 0 && !dry_run {
            eprintln!("To undo this: linklet undo {}", text(&body["editId"]));
        } else if changed > 0 && body.get("change").is_some() {
            eprintln!(
                "To change no others, add --unchanged-since {}",
                text(&started_at.unwrap_or_default())
            );
        }
        ensure!(failed == 0, "{failed} {}", if dry_run { "would fail" } else { "failed" });
        Ok(())
    }

    fn print_outcome(&self, answer: &Value, dry_run: bool) -> Result<()> {
        if self.json {
            return print(format!("{answer}\n"));
        }
        let list = |name: &str| answer[name].as_array().into_iter().flatten();
        for failure in list("failures") {
            eprintln!(
                "{}: {}",
                failure["shortUrl"],
                failure["problem"]["detail"].as_str().unwrap_or_default()
            );
        }
        list("examples").filter(|_| dry_run).try_for_each(|example| {
            let line =
                json!({ "shortUrl": example["shortUrl"], "changes": changes(&example["changes"]) });
            print(self.show(&line, &["shortUrl", "changes"]))
        })
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("must be NAME=VALUE, as in tag=print")?;
    Ok((name.into(), value.into()))
}
