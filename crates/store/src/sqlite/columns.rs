//! Reads the columns of any table.

use std::{error::Error, str::FromStr};

use linklet_core::Time;
use rusqlite::{Result, Row, types::FromSqlError};
use serde::de::DeserializeOwned;

pub(crate) fn text<'a>(row: &'a Row, column: usize) -> Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

pub(crate) fn optional_text<'a>(row: &'a Row, column: usize) -> Result<Option<&'a str>> {
    Ok(row.get_ref(column)?.as_str_or_null()?)
}

pub(crate) fn time(row: &Row, column: usize) -> Result<Time> {
    row.get(column).map(Time::from_millis)
}

pub(crate) fn parsed<T: FromStr<Err: Error + Send + Sync + 'static>>(text: &str) -> Result<T> {
    Ok(text.parse().map_err(FromSqlError::other)?)
}

pub(crate) fn optional_time(row: &Row, column: usize) -> Result<Option<Time>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(Time::from_millis))
}

pub(crate) fn from_json<T: DeserializeOwned>(row: &Row, column: usize) -> Result<T> {
    Ok(serde_json::from_str(text(row, column)?).map_err(FromSqlError::other)?)
}
