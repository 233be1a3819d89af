//! The words of the visitors' pages. Each language is one file in `languages/`, and one line here.

use std::sync::LazyLock;

use linklet_core::links::Language;
use linklet_serve::Head;
use serde::Deserialize;

/// The first is for visitors who read none of the others, and for programs.
const FILES: [(&str, &str); 6] = [
    ("en", include_str!("../languages/en.json")),
    ("de", include_str!("../languages/de.json")),
    ("es", include_str!("../languages/es.json")),
    ("fr", include_str!("../languages/fr.json")),
    ("ja", include_str!("../languages/ja.json")),
    ("pt", include_str!("../languages/pt.json")),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Words {
    #[serde(skip)]
    pub(crate) tag: &'static str,
    pub(crate) missing: Message,
    pub(crate) gone: Message,
    pub(crate) needs_pass: Message,
    /// `{limit}` stands for a number of bytes.
    pub(crate) too_long: Message,
    pub(crate) unavailable: Message,
    pub(crate) scanning: Message,
    pub(crate) guessing: Message,
    pub(crate) confirm: Message,
    pub(crate) private: Message,
    pub(crate) needs_password: String,
    pub(crate) password: String,
    pub(crate) wrong_password: String,
    pub(crate) proceed: String,
    pub(crate) leads_to: String,
    pub(crate) go_there: String,
    pub(crate) report_abuse: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Message {
    pub(crate) heading: String,
    pub(crate) text: String,
}

static ALL: LazyLock<[Words; FILES.len()]> = LazyLock::new(|| {
    FILES.map(|(tag, file)| Words {
        tag,
        ..serde_json::from_str(file).expect("a language's file is whole")
    })
});

impl Words {
    pub(crate) fn english() -> &'static Self {
        &ALL[0]
    }

    /// The language that the visitor likes best among those that there are.
    pub(crate) fn of(head: &Head) -> &'static Self {
        let for_tag = |tag: &str| {
            let language = tag.split('-').next()?;
            ALL.iter().find(|it| it.tag.eq_ignore_ascii_case(language))
        };
        let header = head.header("accept-language").and_then(|it| str::from_utf8(it).ok());
        header.and_then(|it| Language::best_in(it, for_tag)).unwrap_or(Self::english())
    }
}
