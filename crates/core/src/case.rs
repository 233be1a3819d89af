//! Comparing text in any letter case, and for a search also without its accents.

use std::borrow::Cow;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};

/// The same for texts that differ only in case, or in how their accents are encoded.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    normalize(text).chars().map(fold_letter).collect()
}

/// [`fold`], and as it is typed on a keyboard that lacks its accents: `Café` is `cafe`, and `Straße` is `strasse`.
///
/// Marks that make another syllable, as in Japanese or Hindi, stay.
pub fn fold_for_search(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut bare = String::with_capacity(text.len());
    for letter in
        DecomposingNormalizerBorrowed::new_nfkd().normalize_iter(text.chars()).map(fold_letter)
    {
        match letter {
            '\u{300}'..='\u{36f}' => {}
            'ß' => bare.push_str("ss"),
            'æ' => bare.push_str("ae"),
            'œ' => bare.push_str("oe"),
            'ø' => bare.push('o'),
            'ł' => bare.push('l'),
            'đ' => bare.push('d'),
            other => bare.push(other),
        }
    }
    normalize(&bare).into()
}

/// The ways to write `letter`, itself among them.
pub fn forms(letter: char) -> Vec<char> {
    let small = fold_letter(letter);
    let mut all = vec![letter, small, only(small.to_uppercase()).unwrap_or(small)];
    all.extend(IRREGULAR.into_iter().filter(|&other| fold_letter(other) == small));
    all.sort_unstable();
    all.dedup();
    all
}

/// Every way of writing as much of the start of `text` as has at most `limit` of them.
pub fn forms_of_start(text: &str, limit: usize) -> Vec<String> {
    let mut starts = vec![String::new()];
    for forms in text.chars().map(forms) {
        if starts.len() * forms.len() > limit {
            break;
        }
        let longer = |start| forms.iter().map(move |form| format!("{start}{form}"));
        starts = starts.iter().flat_map(longer).collect();
    }
    starts
}

/// Letters in everyday use that are neither the small nor the capital form of their fold.
const IRREGULAR: [char; 4] = ['ς', 'ı', 'İ', 'ẞ'];

fn fold_letter(letter: char) -> char {
    let capital = only(letter.to_uppercase()).unwrap_or(letter);
    capital.to_lowercase().next().unwrap_or(letter)
}

fn only(mut letters: impl ExactSizeIterator<Item = char>) -> Option<char> {
    letters.next().filter(|_| letters.len() == 0)
}

/// Unicode NFC, so that `é` is the same text however it was typed.
pub(crate) fn normalize(text: &str) -> Cow<'_, str> {
    ComposingNormalizerBorrowed::new_nfc().normalize(text)
}
