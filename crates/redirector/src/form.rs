//! Tells the post of Linklet's own form from any other, since it must never be passed on to a target.

use compact_str::CompactString;
use linklet_core::links::{Route, Ticket};
use linklet_serve::Head;

use crate::visitors::{Seen, host_in};

/// Carries the host that the visitor came from past the form.
const REFERRER: &str = "linklet-referrer";
/// Tells one copy of the form from every other.
const NONCE: &str = "linklet-nonce";
const NONCE_LENGTH: usize = 32;
/// A password of 256 characters, each of four bytes and percent-encoded, a host, a nonce, and the fields' names.
const MAX_BYTES: usize = 256 * 12 + 100 + NONCE_LENGTH + 45;

pub(crate) fn new_nonce() -> String {
    format!("{:0NONCE_LENGTH$x}", rand::random::<u128>())
}

/// `None` if only the body can tell, and that has not been read.
pub(crate) fn is_posted(head: &Head) -> Option<bool> {
    let text = |name| head.header(name).and_then(|value| str::from_utf8(value).ok());
    let is_form = text("content-type")
        .is_some_and(|it| it.to_ascii_lowercase().starts_with("application/x-www-form-urlencoded"));
    let is_small =
        text("content-length").is_none_or(|it| it.parse().is_ok_and(|it: usize| it <= MAX_BYTES));
    if head.method != "POST" || !is_form || !is_small {
        return Some(false);
    }
    Some(
        form_urlencoded::parse(head.body?)
            .all(|(name, _)| ["password", REFERRER, NONCE].contains(&&*name)),
    )
}

/// `None` if the form does not say. It is empty for a visitor who came from nowhere.
pub(crate) fn referrer(head: &Head) -> Option<CompactString> {
    let (_, host) = form_urlencoded::parse(head.body?).find(|(name, _)| name == REFERRER)?;
    Some(host_in(format!("https://{host}").as_bytes()).unwrap_or_default())
}

/// It holds for one browser and one destination, so whatever chooses the destination goes into it.
pub(crate) fn ticket(head: &Head, seen: &Seen, route: &Route, path: &str) -> Option<Ticket> {
    let (_, nonce) = form_urlencoded::parse(head.body?).find(|(name, _)| name == NONCE)?;
    let mut circumstances = vec![
        seen.agent,
        head.header("accept-language").unwrap_or_default(),
        path.as_bytes(),
        head.query.unwrap_or_default().as_bytes(),
        route.target.as_str().as_bytes(),
    ];
    circumstances.extend(route.policy().urls().map(|(_, url)| url.as_str().as_bytes()));
    (nonce.len() == NONCE_LENGTH).then(|| Ticket::of(&nonce, seen.address, &circumstances))
}
