//! Domains and blocks.

pub(crate) mod blocks;
pub(crate) mod manage;
mod qr_style;
mod visitor_pages;
