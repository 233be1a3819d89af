//! What the stream says of one visit. Others load these lines, so a field may be added and none may change.

use linklet_core::{
    Campaign, Time,
    links::{Code, Country, LinkId, System, Ticket},
};
use serde::{Serialize, Serializer};
use uuid::{Builder, fmt::Hyphenated};

use crate::visitors::Seen;

/// A UUID of version 7, so that ids sort by their time.
#[derive(Clone, Copy)]
pub(crate) struct ClickId([u8; Hyphenated::LENGTH]);

#[derive(Serialize)]
pub(crate) struct Line<'a> {
    id: &'a str,
    at: Time,
    #[serde(rename = "linkId", serialize_with = "as_text")]
    link_id: LinkId,
    code: &'a str,
    domain: Option<&'a str>,
    target: &'a str,
    #[serde(rename = "targetId")]
    target_id: Option<&'a str>,
    referrer: Option<&'a str>,
    country: Option<Country>,
    device: Option<&'static str>,
    system: Option<&'static str>,
    browser: Option<&'static str>,
    utm_source: Option<&'a str>,
    utm_medium: Option<&'a str>,
    utm_campaign: Option<&'a str>,
    utm_term: Option<&'a str>,
    utm_content: Option<&'a str>,
    bot: bool,
    scan: bool,
}

impl ClickId {
    pub(crate) fn new(now: Time) -> Self {
        Self::with(now, rand::random())
    }

    /// The same each time that a form is sent.
    pub(crate) fn of(ticket: Ticket, used_at: Time) -> Self {
        let mut bytes = [0; 10];
        bytes[2..].copy_from_slice(&ticket.0.to_le_bytes());
        Self::with(used_at, bytes)
    }

    fn with(time: Time, random: [u8; 10]) -> Self {
        let id = Builder::from_unix_timestamp_millis(time.millis() as u64, &random).into_uuid();
        let mut text = [0; Hyphenated::LENGTH];
        id.hyphenated().encode_lower(&mut text);
        Self(text)
    }

    pub(crate) fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

impl<'a> Line<'a> {
    /// `target` is the link's URL as it is stored, with the id of its rule or share.
    pub(crate) fn new(
        (id, at): (&'a ClickId, Time),
        (link_id, code): (LinkId, &'a Code),
        (target_id, target): (Option<&'a str>, &'a str),
        seen: &'a Seen,
    ) -> Self {
        let given = |text: &'a str| Some(text).filter(|it| !it.is_empty());
        let campaign: Option<&Campaign> = seen.campaign.as_deref();
        let [utm_source, utm_medium, utm_campaign, utm_term, utm_content] =
            campaign.map(|it| it.values.each_ref().map(|value| given(value))).unwrap_or_default();
        Self {
            id: id.as_str(),
            at,
            link_id,
            code: code.name(),
            domain: code.as_str().split_once('@').map(|it| it.1),
            target,
            target_id,
            referrer: given(&seen.referrer),
            country: seen.country,
            device: seen.browser.map(|it| it.device.name()),
            system: seen.browser.and_then(|it| Some(System::NAMES[it.os? as usize])),
            browser: seen.browser.and_then(|it| it.name()),
            utm_source,
            utm_medium,
            utm_campaign,
            utm_term,
            utm_content,
            bot: seen.browser.is_none(),
            scan: campaign.is_some_and(|it| it.is_scan),
        }
    }
}

fn as_text<S: Serializer>(id: &LinkId, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(id)
}
