//! Lets a caller change a link only if it is still as the caller saw it.

use linklet_core::links::Link;

use crate::failure::{Failure, Result};

/// The tags of the versions that the caller accepts. `None` accepts any.
#[derive(Debug, Clone, Default)]
pub struct IfMatch(pub Option<Vec<String>>);

/// Names one version of one link. It holds the id, since a code may go to another link.
pub fn etag(link: &Link) -> String {
    format!("\"{}.{}\"", link.id, link.version)
}

impl IfMatch {
    pub(crate) fn check(&self, link: &Link) -> Result<()> {
        match &self.0 {
            Some(tags) if !tags.contains(&etag(link)) => Err(Failure::Changed),
            _ => Ok(()),
        }
    }

    /// Whether every tag is that of some other link.
    pub(crate) fn is_for_another(&self, link: &Link) -> bool {
        let id = format!("\"{}", link.id);
        let names_another = |tag: &String| {
            tag.starts_with('"') && tag.split_once('.').is_some_and(|(named, _)| named != id)
        };
        self.0.as_ref().is_some_and(|tags| tags.iter().all(names_another))
    }

    pub(crate) fn accepts_a_version_of(&self, link: &Link) -> bool {
        let start = format!("\"{}.", link.id);
        self.0.as_ref().is_none_or(|tags| tags.iter().any(|tag| tag.starts_with(&start)))
    }
}
