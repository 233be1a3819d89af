//! Keys, people, teams and signing in.

pub(crate) mod keys;
pub(crate) mod me;
pub(crate) mod pass;
pub(crate) mod people;
pub(crate) mod sign_in;
pub(crate) mod teams;

mod stop;
