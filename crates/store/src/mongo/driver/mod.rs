//! The few ways in which the driver is called.
//!
//! Its calls are generic over the type of document, and each use of one is slow to compile. So they
//! all take and give raw documents here.

pub(crate) mod commands;
pub(crate) mod failure;
pub(crate) mod inserts;
pub(crate) mod query;
pub(crate) mod timeouts;
pub(crate) mod values;
