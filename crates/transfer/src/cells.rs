//! Single cells, as people and programs write them.

use anyhow::{Context, Result, bail};

/// A spreadsheet runs a cell that starts with one of these. A quote is here so that it survives.
const GUARDED: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\''];

pub(crate) fn guard(text: String) -> String {
    if text.starts_with(GUARDED) { format!("'{text}") } else { text }
}

pub(crate) fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| rest.starts_with(GUARDED)).unwrap_or(text)
}

/// The ways in which people and databases write that there is nothing.
pub(crate) fn is_nothing(text: &str) -> bool {
    ["null", "\\N", "none", "never", "n/a", "-"].iter().any(|word| word.eq_ignore_ascii_case(text))
}

pub(crate) fn flag(text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "on" | "x" | "1" => Ok(true),
        "false" | "f" | "no" | "n" | "off" | "0" => Ok(false),
        _ => bail!("{text:?} is neither true nor false"),
    }
}

/// Clicks are whole, so `1.234` and `1,234` can both only be a thousand and more.
pub(crate) fn count(text: &str) -> Result<u64> {
    let whole = [".0", ",0", ".00", ",00"]
        .iter()
        .find_map(|zeros| text.strip_suffix(zeros))
        .unwrap_or(text);
    let groups: Vec<_> = whole.split([',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}']).collect();
    let number = groups[1..]
        .iter()
        .all(|group| group.len() == 3)
        .then(|| groups.concat().parse::<u64>().ok());
    // A spreadsheet writes a number too wide for its column as `1.2E+07`.
    let scientific = || {
        Some(
            text.replace(',', ".")
                .parse::<f64>()
                .ok()
                .filter(|_| text.contains(['e', 'E']))?
                .round() as u64,
        )
    };
    number
        .flatten()
        .or_else(scientific)
        .filter(|&number| number < 1 << 52)
        .with_context(|| format!("{text:?} is not a whole number"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_may_be_grouped() {
        for text in ["1234", "1,234", "1.234", "1 234", "1234.0", "1.234E+03"] {
            assert_eq!(count(text).unwrap(), 1234);
        }
        assert!(["12.5", "-1", "many"].iter().all(|text| count(text).is_err()));
    }
}
