//! The words of a search, and the text of a link in which they are looked for.

use linklet_core::{
    Host, Tag, Title, case,
    domains::{DomainList, PublicUrl},
    links::Link,
};

pub(crate) struct Words(Vec<Word>);

struct Word {
    text: String,
    /// The short domain whose whole host it is. A part of a host would find all of its links.
    /// The inner `None` is the default domain.
    domain: Option<Option<Host>>,
}

impl Words {
    pub(crate) fn of(text: &str, domains: &DomainList, public_url: &PublicUrl) -> Self {
        let word = |word: &str| {
            let domain =
                Host::of_reference(word).ok().and_then(|host| domains.named(&host, public_url));
            Word {
                text: case::fold_for_search(word),
                domain: domain.map(|it| it.map(|it| it.host.clone())),
            }
        };
        Self(text.split_whitespace().map(word).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `text` is what [`searchable`] gives for a link on that domain.
    pub(crate) fn are_in(&self, text: &str, domain: &Option<Host>) -> bool {
        self.0.iter().all(|word| text.contains(&word.text) || word.domain.as_ref() == Some(domain))
    }
}

/// `with_urls` is false where the searcher may not learn where it leads.
pub(crate) fn searchable(link: &Link, with_urls: bool) -> String {
    let urls = link.urls().filter(|_| with_urls).map(|url| format!("{url} {}", url.readable()));
    let urls = urls.collect::<Vec<_>>().join(" ");
    let names = [link.code.name()].into_iter().chain(link.names.iter().map(AsRef::as_ref));
    let parts = names
        .chain(link.title.as_ref().map(Title::as_str))
        .chain(link.tags.iter().map(Tag::as_str))
        .chain([&*urls]);
    case::fold_for_search(&parts.collect::<Vec<_>>().join(" "))
}
