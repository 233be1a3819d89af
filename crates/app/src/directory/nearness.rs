//! How near a link's name is to one that somebody typed.

use linklet_core::case;

/// Longer names are compared by their starts.
const MAX_CHARS: usize = 48;
/// Shorter names are part of too many others.
const SHORTEST_PART: usize = 3;

/// Without case, and without what people put between words as they like.
pub(super) fn bare(name: &str) -> String {
    case::fold_for_search(name)
        .chars()
        .filter(|it| !matches!(it, '-' | '_' | '.' | ' ' | '+'))
        .take(MAX_CHARS)
        .collect()
}

/// The lower, the nearer. `None` if the two are not alike. Both are [`bare`].
pub(super) fn distance(typed: &str, name: &str) -> Option<usize> {
    let [typed_chars, name_chars] = [typed, name].map(|it| it.chars().count());
    let allowed = (typed_chars / 4).clamp(1, 3);
    let slips =
        (typed_chars.abs_diff(name_chars) <= allowed).then(|| strsim::osa_distance(typed, name));
    // What follows a slash may have been meant as a path.
    let first_part = || typed.split_once('/').and_then(|(first, _)| distance(first, name));
    let is_part = typed_chars.min(name_chars) >= SHORTEST_PART
        && (name.contains(typed) || typed.contains(name));
    slips.filter(|&slips| slips <= allowed).or_else(first_part).or(is_part.then_some(4))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_near_after_a_slip_other_punctuation_or_a_part_left_out() {
        for (typed, name, expected) in [
            ("Pay_Roll", "pay-roll", Some(0)),
            ("payrol", "payroll", Some(1)),
            ("pyaroll", "payroll", Some(1)),
            ("expensez-reprot", "expenses-report", Some(2)),
            ("jria/ABC-1", "jira", Some(1)),
            ("pay", "payroll", Some(4)),
            ("payroll-2031", "payroll", Some(4)),
            ("holiday", "payroll", None),
            ("ay", "payroll", None),
        ] {
            assert_eq!(distance(&bare(typed), &bare(name)), expected, "{typed}");
        }
    }
}
