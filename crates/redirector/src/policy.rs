//! A visit to a link that is not plain: `decide` says what to do, and this does it.

use std::cell::OnceCell;

use linklet_cache::Unresolved;
use linklet_core::{
    Host, Time,
    access::Pass,
    links::{
        Admission, Audience, Choice, Code, Decision, Intent, Language, PasswordHash, Policy, Route,
        Visit, Visitor, decide,
    },
};
use linklet_serve::{Head, Peer, Reply};

use crate::{
    caching::Caching,
    dead_ends::DeadEnd,
    find::FurtherName,
    form,
    handler::{Noted, VisitHandler, redirect},
    stream::ClickId,
    visitors::Seen,
};

pub(crate) struct Request<'a> {
    pub(crate) head: &'a Head<'a>,
    pub(crate) peer: Peer,
    /// `None` is the default domain.
    pub(crate) domain: Option<&'a Host>,
    /// That of the domain, and the pass that it took to get this far.
    pub(crate) audience: Audience,
    pub(crate) pass: Option<Pass>,
    /// What the link forwards.
    pub(crate) path: &'a str,
    /// The name by which it was reached.
    pub(crate) code: Code,
    pub(crate) further: Option<FurtherName>,
    /// The visitor asks only to see where it leads.
    pub(crate) is_preview: bool,
    pub(crate) is_form_post: bool,
    pub(crate) now: Time,
}

impl VisitHandler {
    pub(crate) async fn follow_policy(
        &self,
        route: &Route,
        request: Request<'_>,
    ) -> Result<Reply, DeadEnd> {
        let Request { head, peer, is_preview, now, .. } = request;
        let preview = is_preview.then_some(&request.code);
        let (policy, seen) = (route.policy(), self.see(head, peer, request.is_form_post));
        let ticket =
            if policy.has_limit() { form::ticket(head, &seen, route, request.path) } else { None };
        let (mut id, id_of_ticket) =
            (route.has_click_id.then(|| ClickId::new(now)), OnceCell::new());
        let first_id = id;
        let (site, mut admission) = (|| self.site(head, request.domain), None);
        let mut visit =
            Visit { click_id: first_id.as_ref().map(ClickId::as_str), ..describe(&request, &seen) };
        visit.wants_card =
            policy.card.is_some() && !is_preview && head.method != "POST" && seen.shows_cards();
        visit.is_admitted = request.pass.as_ref().is_some_and(|pass| pass.admits(policy.team));
        // The link's route names its team only once the domain's audience is noted on it.
        if request.audience == Audience::Owner && policy.team.is_none() && !route.withdrawn {
            return Err(DeadEnd::Unavailable);
        }
        // A preview presses the button in thought, unless that would give a secret away.
        if is_preview {
            visit.intent = if policy.hides_target(now) { Intent::Look } else { Intent::Submit };
        }
        // Each further round knows one more thing: that the link is spent, which visit is the caller's, or that the pass or the password is right.
        loop {
            let decision = match decide(route, &visit, now) {
                Decision::Redirect(to, _) | Decision::Fallback(to) if self.is_blocked(&to) => {
                    Decision::Gone
                }
                Decision::Ask(_) | Decision::CheckPassword(_) | Decision::Card(_)
                    if self.is_all_blocked(route, policy) =>
                {
                    Decision::Gone
                }
                decision => decision,
            };
            let needs_a_visit = matches!(
                decision,
                Decision::Redirect(..) | Decision::Ask(_) | Decision::CheckPassword(_)
            );
            if needs_a_visit && admission.is_none() {
                if matches!(decision, Decision::CheckPassword(_)) && head.body.is_none() {
                    return Ok(Reply::NeedsBody);
                }
                let spends = matches!(decision, Decision::Redirect(..));
                let answer = self.limits.admit(route, spends, ticket).await;
                match answer.map_err(|Unresolved| DeadEnd::Unavailable)? {
                    Admission::Refused => {
                        visit.is_spent = true;
                        continue;
                    }
                    // The target must get the id under which the visit is streamed, whichever post reaches it.
                    answer @ (Admission::Admitted(at) | Admission::Again(at))
                        if spends && let Some(ticket) = ticket =>
                    {
                        let own = id_of_ticket.get_or_init(|| ClickId::of(ticket, at));
                        (admission, id, visit.click_id) =
                            (Some(answer), Some(*own), Some(own.as_str()));
                        continue;
                    }
                    _ => {}
                }
            }
            return match (decision, preview) {
                (Decision::Redirect(to, _) | Decision::Fallback(to), Some(code)) => {
                    Ok(Reply::Other(site().preview(code, Some(&to))))
                }
                (Decision::Ask(_), Some(code)) => Ok(Reply::Other(site().preview(code, None))),
                (Decision::Redirect(to, choice), None) => {
                    let headers = if visit.is_admitted {
                        Caching::NEVER
                    } else {
                        self.caching.headers(route, now)
                    };
                    if !matches!(admission, Some(Admission::Again(_))) {
                        self.note(
                            Noted {
                                route,
                                name: request.code,
                                further: request.further,
                                choice,
                                id,
                                now,
                            },
                            seen,
                        );
                    }
                    let is_posted =
                        request.is_form_post || (head.method == "POST" && policy.has_form());
                    let status = if is_posted { 303 } else { route.status.number() };
                    redirect(status, to, headers)
                }
                (Decision::Card(card), _) => {
                    self.note(
                        Noted {
                            route,
                            name: request.code,
                            further: request.further,
                            choice: Choice::Main,
                            id,
                            now,
                        },
                        seen,
                    );
                    Ok(Reply::Other(site().card(card)))
                }
                (Decision::Fallback(to), None) => redirect(302, to, Caching::NEVER),
                (Decision::Ask(prompt), None) => {
                    Ok(Reply::Other(site().form(prompt, &seen.referrer)))
                }
                (Decision::CheckPassword(hash), _) => {
                    if !self.has_the_password(head, &seen, route, hash).await? {
                        return Ok(Reply::Other(site().wrong_password(&seen.referrer)));
                    }
                    visit.gave_the_password = true;
                    continue;
                }
                (Decision::AskForPass, _) => {
                    if !self.pass(head, peer, request.domain, now)?.admits(policy.team) {
                        return Err(DeadEnd::NeedsPass(policy.team));
                    }
                    visit.is_admitted = true;
                    continue;
                }
                (Decision::NotFound, _) => Err(DeadEnd::Missing),
                (Decision::Gone, _) => Err(DeadEnd::Gone),
                (Decision::TooLong, _) => Err(DeadEnd::TooLong),
                (Decision::Unsupported, _) => Err(DeadEnd::Unavailable),
            };
        }
    }

    /// Then nobody should be asked for a password in vain.
    fn is_all_blocked(&self, route: &Route, policy: &Policy) -> bool {
        self.is_blocked(route.target.as_str())
            && policy.urls().all(|(_, url)| self.is_blocked(url.as_str()))
    }

    async fn has_the_password(
        &self,
        head: &Head<'_>,
        seen: &Seen<'_>,
        route: &Route,
        hash: &PasswordHash,
    ) -> Result<bool, DeadEnd> {
        let mut fields = form_urlencoded::parse(head.body.unwrap_or_default());
        let given = fields.find(|(name, _)| name == "password").and_then(|it| it.1.parse().ok());
        let Some(password) = given else { return Ok(false) };
        Box::pin(self.passwords.check((route.id, hash), seen.address, password)).await
    }
}

fn describe<'a>(request: &Request<'a>, seen: &Seen<'a>) -> Visit<'a> {
    let &Request { head, path, .. } = request;
    let languages = head.header("accept-language").and_then(|it| str::from_utf8(it).ok());
    let visitor = Visitor {
        device: seen.browser.map(|browser| browser.device),
        os: seen.browser.and_then(|browser| browser.os),
        country: seen.country,
        language: languages.and_then(Language::preferred_in),
        address: Some(seen.address),
        agent: seen.agent,
    };
    Visit { visitor, intent: seen.intent(head), path, query: head.query, ..Visit::default() }
}
