//! Links.

pub(crate) mod bulk;
pub(crate) mod bulk_edit;
pub(crate) mod compatible;
pub(crate) mod create;
pub(crate) mod destinations;
pub(crate) mod directory;
pub(crate) mod export;
pub(crate) mod export_all;
pub(crate) mod handover;
pub(crate) mod import;
pub(crate) mod link;
pub(crate) mod list;
pub(crate) mod open_search;
pub(crate) mod options;
pub(crate) mod qr;
pub(crate) mod qr_archive;
pub(crate) mod qr_image;
pub(crate) mod tags;
pub(crate) mod trial;
pub(crate) mod uploads;
pub(crate) mod urls;

mod import_progress;
