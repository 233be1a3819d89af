//! The note beside a link's totals of how many of its clicks imports have brought.

use linklet_core::stats::{NewClicks, Totals};

/// What the totals lack of `clicks`, and the new note. `is_marked` says that an import has been here:
/// without a note, nobody knows how many it brought, so no more are taken.
pub(crate) fn raise_imported(
    note: Option<&str>,
    is_marked: bool,
    clicks: &NewClicks,
) -> Option<(Totals, String)> {
    let mut imported = match note {
        Some(note) => serde_json::from_str(note).ok()?,
        None if is_marked => return None,
        None => Totals::default(),
    };
    Some((imported.raise_to(&clicks.totals)?, serde_json::to_string(&imported).ok()?))
}
