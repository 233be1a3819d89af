//! Import and export: a reader for each format, and then the use cases of `linklet-app`.

mod archive;
mod batches;
mod cells;
mod choices;
mod columns;
mod dates;
mod export;
mod fields;
mod golink;
mod import;
mod json;
mod lines;
mod links;
mod names;
mod notes;
mod option_cells;
mod pages;
mod questions;
mod read;
mod reader;
mod redirects;
mod report;
mod restrictions;
mod row;
mod shlink;
mod table;
mod targeting;
mod totals;
mod unpacking;
mod verify;
mod workbook;
mod yaml;

pub use self::{
    batches::{Batch, Batches},
    choices::{Choices, Rules},
    export::{Format, Piece, Table, export, to_csv},
    import::import,
    reader::Place,
    report::{About, ImportedLink, Question, Report, Step},
    verify::{Verdict, judge},
};
