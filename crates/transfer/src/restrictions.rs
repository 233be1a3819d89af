//! Columns that keep a link from some or all of its visitors. What Linklet cannot enforce switches the
//! link off, so that it never comes in more public than it was.

use anyhow::{Context, Result, bail, ensure};
use linklet_core::{
    Digest, Seed,
    links::{Link, Password},
};

use crate::{
    cells::{self, is_nothing},
    columns::{Column, Product},
    fields::{Field, simple},
    notes::Notes,
    row::Row,
};

const LIVE: [&str; 8] =
    ["active", "enabled", "live", "published", "public", "ok", "hidden", "archived"];
const OFF: [&str; 11] = [
    "deleted",
    "disabled",
    "inactive",
    "banned",
    "blocked",
    "paused",
    "suspended",
    "expired",
    "draft",
    "private",
    "deactivated",
];

/// It is for the caller to disable the link.
pub(crate) const NO_PASSWORD: &str =
    "was protected, so it comes in disabled; give it a password, and enable it";

const CLOAKED: &str =
    "showed its target in a frame; here it redirects, so visitors see that address";

pub(crate) fn not_understood(names: &[&String]) -> String {
    format!(
        "{names:?} may restrict a link, and would be lost. Read each as what it is, as with --column \
         expires=NAME or --column disabled=NAME, or pass over it with --ignore-column"
    )
}

/// Gives what the user must be told of it, worded to follow its code.
pub(crate) fn apply(row: &Row, link: &mut Link, notes: &mut Notes) -> Result<Vec<&'static str>> {
    let is_set = |text: &str| !is_nothing(text) && cells::flag(text).unwrap_or(true);
    let is_filled =
        |place: usize| row.cells.get(place).is_some_and(|it| !it.is_empty() && is_set(it));
    let suspects = row.columns.suspects.iter().filter(|(place, _)| is_filled(*place));
    let suspects: Vec<_> = suspects.map(|(_, name)| name).collect();
    ensure!(suspects.is_empty(), not_understood(&suspects));

    // The same on every run, so that running again changes nothing.
    let names = [Field::Code, Field::ShortLink].map(|field| row.text(field).unwrap_or_default());
    let salt = || Seed(Digest::of(&[link.target.as_str(), names[0], names[1]].map(str::as_bytes)));
    let mut remarks = Vec::new();
    for column in &row.columns.found {
        let mut read = |text: &str| -> Result<()> {
            link.disabled |= match column.field {
                Field::Status | Field::Enabled | Field::MaybeStatus => {
                    let is_live = is_live(text).or_else(|why| {
                        if column.field == Field::MaybeStatus { Ok(true) } else { Err(why) }
                    })?;
                    notes.state(&column.name, text, is_live);
                    !is_live
                }
                Field::Disabled => is_set(text),
                Field::Cloaked => {
                    remarks.extend(is_set(text).then_some(CLOAKED));
                    false
                }
                Field::Blocked => {
                    link.blocked |= is_set(text);
                    false
                }
                Field::Password if is_set(text) || is_from_an_api(row, column) => {
                    match in_the_clear(row, column, text) {
                        Some(password) => {
                            link.policy.password = Some(password.hash(salt()));
                            remarks.push("asks for the password that the file gives");
                        }
                        None => remarks.push(NO_PASSWORD),
                    }
                    false
                }
                _ => false,
            };
            Ok(())
        };
        match column.cell(row.cells) {
            Some(text) => read(text).with_context(|| column.name.clone())?,
            // Where others are ticked as enabled, one that is left blank is not.
            None if column.field == Field::Enabled => {
                link.disabled = true;
                remarks.push("is not marked as enabled, so it comes in disabled");
            }
            None => {}
        }
    }
    remarks.retain(|remark| *remark != NO_PASSWORD || link.policy.password.is_none());
    remarks.dedup();
    Ok(remarks)
}

/// Most exports say only that there is a password, or give a mask, or a hash that Linklet cannot check.
fn in_the_clear(row: &Row, column: &Column, text: &str) -> Option<Password> {
    let is_hash = text.starts_with('$') || (text.len() >= 32 && !text.contains(' '));
    let is_mask = !text.contains(char::is_alphanumeric)
        || text.starts_with(['[', '<', '('])
        || text.chars().all(|c| c.eq_ignore_ascii_case(&'x'))
        || ["redacted", "hidden", "set"].contains(&&*text.to_lowercase());
    let is_typed = simple(&column.name) == "password" && row.columns.product != Product::Sink;
    let is_word = cells::flag(text).is_err() || is_from_an_api(row, column);
    text.parse().ok().filter(|_| is_typed && !is_hash && !is_mask && is_word)
}

/// There, `no` or `0` is a password like any other.
fn is_from_an_api(row: &Row, column: &Column) -> bool {
    let has_ids = row.columns.ignored.iter().any(|(_, name)| name == "idString");
    column.name == "password" && (row.columns.product == Product::DubApi || has_ids)
}

fn is_live(status: &str) -> Result<bool> {
    let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(status));
    match cells::flag(status) {
        Ok(is_on) => Ok(is_on),
        _ if is_among(&LIVE) || matches!(status.parse(), Ok(301..=308)) => Ok(true),
        _ if is_among(&OFF) => Ok(false),
        _ => bail!(
            "{status:?} is neither active nor disabled; write one of those, or use --ignore-column"
        ),
    }
}
