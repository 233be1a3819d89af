//! Names that people choose for their links.

use std::str::FromStr;

use icu_properties::{
    CodePointMapData, CodePointSetData,
    props::{
        DefaultIgnorableCodePoint, Emoji, EmojiComponent, GeneralCategory, GeneralCategoryGroup,
    },
};

use super::Code;
use crate::{Invalid, case::normalize, refuse};

/// A chosen name, which is stored in lower case and reached in any case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Alias {
    typed: Code,
    stored: Code,
}

const MAX_CHARS: usize = 64;

impl Alias {
    pub fn code(&self) -> &Code {
        &self.stored
    }

    /// The name as typed, if that is not lower case. A link of exactly that name would hide the alias.
    pub fn as_typed(&self) -> Option<&Code> {
        (self.typed != self.stored).then_some(&self.typed)
    }
}

impl FromStr for Alias {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = normalize(text);
        if !(1..=MAX_CHARS).contains(&text.chars().count()) {
            refuse!("must be 1 to {MAX_CHARS} characters long");
        }
        let mut before = None;
        for c in text.chars() {
            if !stands_alone(c) && !before.is_some_and(|before| attaches(c, before)) {
                refuse!(
                    "must not contain {c:?}; use letters, digits, emoji, -, _, and inner dots and slashes"
                );
            }
            before = Some(c);
        }
        if text.split('/').any(str::is_empty) {
            refuse!("must not start or end with a slash, or have two in a row");
        }
        if text.split('/').any(|part| part.starts_with('.') || part.ends_with('.')) {
            refuse!("must not start or end with a dot, or have one beside a slash");
        }
        let typed: Code = text.parse()?;
        let stored = typed.lower_case().as_ref().unwrap_or(&typed).as_str().parse()?;
        Ok(Self { typed, stored })
    }
}

fn stands_alone(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.' | '/');
    }
    let visible = !is_invisible(c) && !is_mark(c);
    visible && (c.is_alphanumeric() || CodePointSetData::new::<Emoji>().contains(c))
}

/// Accents and vowel signs, and the joiners and selectors within emoji and some scripts.
/// An invisible character after plain ASCII would only disguise one alias as another.
fn attaches(c: char, before: char) -> bool {
    const NON_JOINER: char = '\u{200c}';
    if is_invisible(c) {
        let joins = c == NON_JOINER || CodePointSetData::new::<EmojiComponent>().contains(c);
        let starts_keycap = before.is_ascii_digit() && c == '\u{fe0f}';
        return joins && (!before.is_ascii() || starts_keycap);
    }
    is_mark(c)
}

fn is_mark(c: char) -> bool {
    GeneralCategoryGroup::Mark.contains(CodePointMapData::<GeneralCategory>::new().get(c))
}

fn is_invisible(c: char) -> bool {
    CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
}
