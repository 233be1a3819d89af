//! Clicks: totals for each link, and one bucket for each link and UTC day.

mod bucket;
mod day;
mod store;
mod totals;
mod visitors;

pub use self::{
    bucket::{Bucket, Entry, List, sum},
    day::{Day, Quarter},
    store::{ClickSink, NewClicks, Round, StatsStore, StoredBucket},
    totals::{Summary, Totals},
    visitors::{Fingerprint, Mark, Sketch, VisitorKey},
};
