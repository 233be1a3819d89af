//! Import and export: a reader for each format, and then the use cases of `linklet-app`.

mod archive;
mod batches;
mod cells;
mod choices;
mod columns;
mod dates;
mod export;
mod json;
mod lines;
mod links;
mod names;
mod notes;
mod option_cells;
mod read;
mod reader;
mod restrictions;
mod row;
mod shlink;
mod table;
mod targeting;
mod totals;
mod unpacking;
mod verify;
mod workbook;

pub use self::{
    batches::{Batch, Batches, write_batch},
    choices::{Choices, Rules},
    export::{Format, Table, export, to_csv},
    reader::Place,
    totals::Totals,
    verify::{Verdict, judge},
};
