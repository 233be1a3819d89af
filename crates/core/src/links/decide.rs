//! The one function that decides a visit. Its caller does the I/O, and asks again with what it learnt.

use arcstr::ArcStr;

use super::{Card, PasswordHash, Policy, Route, Share, Visitor, query::Query};
use crate::{Target, Time, Unfit, forward, query::with_query};

#[derive(Debug, Clone, Copy, Default)]
pub struct Visit<'a> {
    pub visitor: Visitor<'a>,
    pub intent: Intent,
    /// What follows the link's name and a slash, as it was sent.
    pub path: &'a str,
    pub query: Option<&'a str>,
    /// What `{clickId}` stands for. Without one, it stays as it is.
    pub click_id: Option<&'a str>,
    /// An app asks what to show for the link.
    pub wants_card: bool,
    /// The visitor has shown that they are in the link's audience.
    pub is_admitted: bool,
    pub gave_the_password: bool,
    /// The link's limit is known to be used up.
    pub is_spent: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Intent {
    /// `HEAD`, a prefetch or a bot.
    #[default]
    Look,
    Click,
    /// The `POST` of the link's form.
    Submit,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision<'a> {
    /// If the link has a limit, a visit must be spent first.
    Redirect(ArcStr, Choice),
    Fallback(ArcStr),
    /// The link is not public, and the visitor has yet to show that it is for them.
    AskForPass,
    Ask(Prompt),
    Card(&'a Card),
    CheckPassword(&'a PasswordHash),
    NotFound,
    Gone,
    /// With the visit's path or query, the location would be too long.
    TooLong,
    /// See [`Verdict::Unsupported`](super::Verdict::Unsupported).
    Unsupported,
}

/// Which of the link's targets it is. Places count from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Choice {
    Main,
    Rule(u8),
    Share(u8),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prompt {
    Password,
    Confirmation,
}

/// For a plain link this agrees with [`Route::verdict`], which is quicker.
pub fn decide<'a>(route: &'a Route, visit: &Visit, now: Time) -> Decision<'a> {
    let policy = route.policy();
    let needs_pass = !visit.is_admitted && !policy.effective_audience().is_public();
    let fallback_or =
        |end| match policy.fallback.as_ref().map(|url| with_click_id(route, url, visit)) {
            Some(_) if needs_pass => Decision::AskForPass,
            Some(Ok(url)) if policy.forward_path && forward::has_placeholder(&url) => {
                let filled = forward::pass_on(&url, visit.path);
                filled.map_or_else(Decision::from, |url| Decision::Fallback(url.into()))
            }
            Some(url) => url.map_or_else(Decision::from, Decision::Fallback),
            None => end,
        };
    if route.withdrawn {
        return Decision::Gone;
    }
    if route.unsupported {
        return if route.is_expired(now) { Decision::Gone } else { Decision::Unsupported };
    }
    if route.is_expired(now) || (visit.is_spent && policy.has_started(now)) {
        return fallback_or(Decision::Gone);
    }
    if !policy.has_started(now) {
        return fallback_or(Decision::NotFound);
    }
    if needs_pass {
        return Decision::AskForPass;
    }
    if let Some(card) =
        policy.card.as_ref().filter(|_| visit.wants_card && !policy.hides_target(now))
    {
        return Decision::Card(card);
    }
    let is_submitted = visit.intent == Intent::Submit;
    match &policy.password {
        Some(_) if visit.gave_the_password => {}
        Some(hash) if is_submitted => return Decision::CheckPassword(hash),
        Some(_) => return Decision::Ask(Prompt::Password),
        None => {}
    }
    let must_not_spend = policy.max_visits.is_some() && visit.intent == Intent::Look;
    if !is_submitted && (policy.confirms() || must_not_spend) {
        return Decision::Ask(Prompt::Confirmation);
    }
    let (target, choice) = choose(route, policy, visit, now);
    location(route, target, visit).map_or_else(Decision::from, |to| Decision::Redirect(to, choice))
}

/// Where the visitors go whom no rule takes, each place with its weight.
pub fn destinations(route: &Route, visit: &Visit) -> Result<Vec<(ArcStr, u32)>, Unfit> {
    let split = &route.policy().split;
    let shares = split.iter().filter(|it| it.weight > 0).map(|it| (&it.long_url, it.weight));
    let main = split.is_empty().then_some((&route.target, 1));
    shares
        .chain(main)
        .map(|(target, weight)| Ok((location(route, target, visit)?, weight)))
        .collect()
}

fn location(route: &Route, target: &Target, visit: &Visit) -> Result<ArcStr, Unfit> {
    let mut location = with_click_id(route, target, visit)?;
    if route.forwards_paths() {
        location = forward::pass_on(&location, visit.path)?.into();
    }
    if let Some(query) = visit.query.filter(|query| route.forward_query && !query.is_empty()) {
        location = with_query(&location, query)?.into();
    }
    Ok(location)
}

fn with_click_id(route: &Route, url: &Target, visit: &Visit) -> Result<ArcStr, Unfit> {
    match visit.click_id.filter(|_| route.has_click_id) {
        Some(id) => forward::with_click_id(url.as_str(), id).map(ArcStr::from),
        None => Ok(url.clone().into_shared()),
    }
}

fn choose<'a>(
    route: &'a Route,
    Policy { rules, split, .. }: &'a Policy,
    Visit { visitor, query, .. }: &Visit,
    now: Time,
) -> (&'a Target, Choice) {
    let query = Query::new(query.unwrap_or_default());
    if let Some(place) = rules.iter().position(|rule| rule.when.holds(visitor, &query, now)) {
        return (&rules[place].long_url, Choice::Rule(place as u8));
    }
    match Share::pick(split, route.id, visitor) {
        Some(place) => (&split[place].long_url, Choice::Share(place as u8)),
        None => (&route.target, Choice::Main),
    }
}

impl From<Unfit> for Decision<'_> {
    fn from(unfit: Unfit) -> Self {
        match unfit {
            Unfit::Climbs => Self::NotFound,
            Unfit::TooLong => Self::TooLong,
        }
    }
}
