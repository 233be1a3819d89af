//! Keys, people, teams and their roles.

mod admission;
mod key;
mod oidc_claims;
mod pass;
mod people;
mod revocation;
mod role;
mod store;

pub use self::{
    admission::Admission,
    key::{Allowance, Key, KeyChange, KeyId, Rights, Secret},
    oidc_claims::OidcClaims,
    pass::{Pass, PassIssuer, PendingVisit, Signed, Ticket},
    people::{Person, PersonId, Profile, Session, Team},
    revocation::Revocation,
    role::Role,
    store::KeyStore,
};
