//! A link as a row, and the readers of columns that other tables share.

use std::{error::Error, str::FromStr};

use linklet_core::{Code, Link, Owner, Tag, Target, Time, Title};
use rusqlite::{CachedStatement, Result, Row, params, types::FromSqlError};
use serde::de::DeserializeOwned;
use serde_json::json;

pub(super) const COLUMNS: &str = "code, id, version, is_alias, target, status, forward_query, \
    title, tags, owner, token, created_at, expires_at, deleted_at, purge_at, disabled, blocked, \
    requires, target_hash, changed_at";
pub(super) const VALUES: &str =
    "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20";

/// Runs a statement that takes [`VALUES`], and says whether it wrote a row.
pub(super) fn write(
    statement: &mut CachedStatement,
    link: &Link,
    changed_at: Option<Time>,
) -> Result<bool> {
    let written = statement.execute(params![
        link.code.as_str(),
        link.id.to_string(),
        link.version,
        link.is_alias,
        link.target.as_str(),
        link.status.number(),
        link.forward_query,
        link.title.as_ref().map(Title::as_str),
        json!(link.tags.iter().map(Tag::as_str).collect::<Vec<_>>()).to_string(),
        link.owner.as_ref().map(Owner::as_str),
        link.token.map(|token| token.to_string()),
        link.created_at.millis(),
        link.expires_at.map(Time::millis),
        link.deleted_at.map(Time::millis),
        link.purge_at.map(Time::millis),
        link.disabled,
        link.blocked,
        json!(link.requires).to_string(),
        link.target.hash(),
        changed_at.map(Time::millis),
    ])?;
    Ok(written > 0)
}

/// Reads a row of [`COLUMNS`].
pub(super) fn read(row: &Row) -> Result<Link> {
    Ok(Link {
        code: Code::from_stored(text(row, 0)?),
        id: parsed(text(row, 1)?)?,
        version: row.get(2)?,
        is_alias: row.get(3)?,
        target: Target::from_stored(text(row, 4)?),
        status: row.get::<_, u16>(5)?.try_into().map_err(FromSqlError::other)?,
        forward_query: row.get(6)?,
        title: optional_text(row, 7)?.map(Title::from_stored),
        tags: from_json::<Vec<String>>(row, 8)?.iter().map(|tag| Tag::from_stored(tag)).collect(),
        owner: optional_text(row, 9)?.map(Owner::from_stored),
        token: optional_text(row, 10)?.map(parsed).transpose()?,
        created_at: time(row, 11)?,
        expires_at: optional_time(row, 12)?,
        deleted_at: optional_time(row, 13)?,
        purge_at: optional_time(row, 14)?,
        disabled: row.get(15)?,
        blocked: row.get(16)?,
        requires: from_json(row, 17)?,
    })
}

pub(super) fn changed_at(row: &Row) -> Result<Time> {
    time(row, 19)
}

pub(super) fn text<'a>(row: &'a Row, column: usize) -> Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

pub(super) fn optional_text<'a>(row: &'a Row, column: usize) -> Result<Option<&'a str>> {
    Ok(row.get_ref(column)?.as_str_or_null()?)
}

pub(super) fn time(row: &Row, column: usize) -> Result<Time> {
    row.get(column).map(Time::from_millis)
}

pub(super) fn parsed<T: FromStr<Err: Error + Send + Sync + 'static>>(text: &str) -> Result<T> {
    Ok(text.parse().map_err(FromSqlError::other)?)
}

pub(super) fn optional_time(row: &Row, column: usize) -> Result<Option<Time>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(Time::from_millis))
}

pub(super) fn from_json<T: DeserializeOwned>(row: &Row, column: usize) -> Result<T> {
    Ok(serde_json::from_str(text(row, column)?).map_err(FromSqlError::other)?)
}
