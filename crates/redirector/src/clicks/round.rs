//! Packs the clicks of one round.

use linklet_core::stats::{Day, Mark, Pack, Packer, Record, VisitorKey};

use super::{Click, Visitor};

/// A round of more bytes goes to the store in several parts.
pub(super) const PACK_BYTES: usize = 1 << 20;

/// It empties `lists`, and leaves each the room that it has just needed.
pub(super) fn pack(lists: &mut [Vec<Click>], keys: &[(Day, VisitorKey)]) -> Vec<Pack> {
    let mut sorted: Vec<_> = lists.iter().flatten().map(|click| (click.key, click)).collect();
    sorted.sort_unstable_by_key(|it| it.0);
    let (mut packer, mut marks, mut quarters) = (Packer::new(PACK_BYTES), Vec::new(), Vec::new());
    let are_alike = |a: &Click, b: &Click| a.quarter == b.quarter && a.visitor == b.visitor;
    for alike in sorted.chunk_by(|a, b| a.0 == b.0 && are_alike(a.1, b.1)) {
        let (Click { key, code, is_alias, quarter, visitor, .. }, count) =
            (alike[0].1, alike.len() as u64);
        if let Some((_, secret)) = keys.iter().find(|(day, _)| *day == quarter.day()) {
            marks.extend(alike.iter().filter_map(|(_, click)| Some(secret.mark(click.who?))));
            Mark::keep_highest(&mut marks);
        }
        visitor.pack(&mut quarters, *quarter, count, &marks);
        let as_alias = if *is_alias { code.lower_case() } else { None };
        let code = as_alias.as_ref().unwrap_or(code).as_str();
        let (clicks, bot_clicks) = if *visitor == Visitor::Bot { (0, count) } else { (count, 0) };
        packer.add(Record { key: *key, code, clicks, bot_clicks, quarters: &quarters });
        marks.clear();
        quarters.clear();
    }
    for list in lists {
        let used = list.len();
        list.clear();
        list.shrink_to(2 * used);
    }
    packer.finish()
}
