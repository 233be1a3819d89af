//! Moving links in and out, straight on the store.

mod archive;
mod cells;
mod clashes;
mod columns;
mod export;
mod import;
mod outcome;
mod read;
mod row;
mod table;
mod verify;
mod write;

pub(crate) use self::{export::Export, import::Import};
