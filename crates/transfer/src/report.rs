//! What an import says while it runs, and in the end.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What has happened since the last one.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[schema(as = ImportStep)]
#[serde(default)]
pub struct Step {
    /// How many are done in all.
    #[schema(required)]
    pub rows: usize,
    /// How much of the file has been read.
    #[schema(required)]
    pub bytes: u64,
    /// For the store, which is out of reach.
    #[schema(required)]
    pub waiting: bool,
    /// Each with its place in the file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<String>,
    /// The links of rows that had no name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub drawn: Vec<ImportedLink>,
    /// Why the store is out of reach, which is not for a server's clients.
    #[serde(skip)]
    pub cause: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = ImportReport)]
pub struct Report {
    pub created: u64,
    pub updated: u64,
    pub unchanged: u64,
    pub refused: u64,
    /// Nothing was refused, and no link is missing, elsewhere or less restricted unless `acceptLosses` allows it.
    pub complete: bool,
    /// For people: the totals, how the file was read, and where a link is not as it was.
    pub notes: Vec<String>,
    /// The first 1,000 refusals, each with its place in the file.
    pub refusals: Vec<String>,
    /// The first 20 links that are new or updated.
    pub sample: Vec<ImportedLink>,
    /// The first 100, in the file's order.
    pub columns: Vec<ReadColumn>,
    /// The fields that `column` can give to a column.
    pub fields: Vec<String>,
    /// Why the rest of the file was not read.
    #[schema(required)]
    pub stop: Option<Question>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportedLink {
    pub short_url: String,
    pub long_url: String,
    pub disabled: bool,
}

#[derive(PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = ImportColumn)]
pub struct ReadColumn {
    pub name: String,
    /// Null if it is not read.
    #[schema(required)]
    pub field: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = ImportStop)]
pub struct Question {
    #[schema(inline)]
    pub about: About,
    pub text: String,
}

/// What settles it: `column`, for names and for other columns; `acceptLosses`; or only a change to the file.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum About {
    Names,
    Columns,
    Losses,
    #[serde(other)]
    File,
}
