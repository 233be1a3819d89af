//! The note of an erasure. It is written before anything is erased, and stays until nothing is left.

use linklet_core::{Owner, Time, access::PersonId, links::Link, store::Recorded};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Erasure {
    pub(super) of: Subject,
    pub(super) noted_at: Time,
    pub(super) stage: Stage,
    /// The second round is for what other processes were writing during the first.
    pub(super) is_second_round: bool,
    /// The log is done up to here.
    pub(super) position: i64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Subject {
    Link(ErasedLink),
    Person(ErasedPerson),
}

/// It holds nothing that is to be erased.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ErasedLink {
    pub(super) id: String,
    pub(super) created_at: Time,
    /// The first is the one that it is stored under.
    pub(super) names: Vec<String>,
    pub(super) owner: Option<Owner>,
    /// If it was purged already. What came later under its id is another link's, which an import has made anew.
    pub(super) purged_at: Option<Time>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ErasedPerson {
    pub(super) id: PersonId,
    /// The ids of the keys of their own space, which are often named after them.
    pub(super) keys: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Stage {
    /// All that can be found without a search.
    Records,
    Log,
    /// With the creation time and the code of the last link that is done.
    Links(Option<(Time, String)>),
    /// It only follows the log, until its next round or its end.
    Done(Time),
}

impl Recorded for Erasure {
    const KIND: &str = "erasure";
}

impl Erasure {
    pub(crate) fn of_link(link: &Link, now: Time) -> Self {
        let (id, names) =
            (link.id.to_string(), link.all_names().map(|it| it.to_string()).collect());
        Self::new(
            Subject::Link(ErasedLink {
                id,
                created_at: link.created_at,
                names,
                owner: link.owner.clone(),
                purged_at: link.deleted_at.filter(|_| link.is_remnant()),
            }),
            now,
        )
    }

    pub(super) fn new(of: Subject, now: Time) -> Self {
        Self { of, noted_at: now, stage: Stage::Records, is_second_round: false, position: 0 }
    }

    pub(crate) fn id(&self) -> String {
        match &self.of {
            Subject::Link(link) => link.id.clone(),
            Subject::Person(person) => person.id.to_string(),
        }
    }

    /// Whether its first round has ended.
    pub(super) fn is_done(&self) -> bool {
        self.is_second_round || matches!(self.stage, Stage::Done(_))
    }
}
