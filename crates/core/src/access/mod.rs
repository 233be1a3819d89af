//! Keys, people, teams and their roles.

mod admission;
mod key;
mod people;
mod revocation;
mod role;
mod store;

pub use self::{
    admission::Admission,
    key::{Allowance, Key, KeyChange, KeyId, Rights, Secret},
    people::{Person, PersonId, Profile, Session, Team},
    revocation::Revocation,
    role::Role,
    store::KeyStore,
};
