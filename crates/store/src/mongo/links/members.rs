//! Which members of a shard a visit may read.

use std::time::Duration;

use mongodb::{
    bson::{Document, serialize_to_document},
    options::{
        ReadPreference::{self, Nearest, PrimaryPreferred, Secondary, SecondaryPreferred},
        SelectionCriteria,
    },
};

pub(crate) struct Members {
    pub(crate) first: SelectionCriteria,
    /// After the first did not answer.
    pub(crate) second: SelectionCriteria,
    /// `first` as a `mongos` must be told it, if it has tags. The driver sends those as `tagSets`,
    /// which `mongos` ignores, and would so read from any region.
    pub(crate) first_with_tags: Option<Document>,
}

/// The least that MongoDB allows, and within the time for which redirectors hold recent changes.
/// A secondary further behind could bring back a link whose delete is no longer remembered.
const MAX_STALENESS: Duration = Duration::from_secs(90);

impl Members {
    /// `asked` comes from the connection string.
    pub(crate) fn new(asked: Option<SelectionCriteria>) -> Self {
        let (first, second) = match asked {
            Some(SelectionCriteria::ReadPreference(asked))
                if !matches!(asked, PrimaryPreferred { .. }) =>
            {
                (fresh(asked), PrimaryPreferred { options: None })
            }
            _ => (fresh(PrimaryPreferred { options: None }), SecondaryPreferred { options: None }),
        };
        let first_with_tags = serialize_to_document(&first).ok().and_then(|mut preference| {
            let tags = preference.remove("tagSets")?;
            preference.insert("tags", tags);
            Some(preference)
        });
        Self { first: first.into(), second: fresh(second).into(), first_with_tags }
    }
}

fn fresh(mut members: ReadPreference) -> ReadPreference {
    if let Nearest { options }
    | PrimaryPreferred { options }
    | Secondary { options }
    | SecondaryPreferred { options } = &mut members
    {
        options.get_or_insert_default().max_staleness = Some(MAX_STALENESS);
    }
    members
}
