//! Passes for links that are not public.

use linklet_core::{
    access::Pass,
    links::{Audience, TeamId},
};

use super::{Access, Action};
use crate::{Context, Failure, Principal, Result};

const NO_SIGN_IN: &str =
    "needs sign-in, which is not set up here. The operator must set LINKLET_OIDC_ISSUER";
const FOR_ITS_TEAM: Failure = Failure::Forbidden(
    "Only the members of its team may open it. Ask one of its managers to add you.",
);

impl Access {
    /// `wanted` is a team that the pass must cover.
    pub fn issue_pass(&self, cx: &Context, wanted: Option<TeamId>) -> Result<Pass> {
        let person = cx.person().ok_or(Failure::SessionEnded)?;
        let mut teams: Vec<_> = person.teams.keys().map(TeamId::of).collect();
        teams.sort_by_key(|team| Some(*team) != wanted);
        let pass = Pass::new(teams.into_iter(), person.is_admin, self.shared.now());
        if pass.admits(wanted) { Ok(pass) } else { Err(FOR_ITS_TEAM) }
    }

    /// Whether the caller may give a link or a domain that audience.
    pub(crate) fn admit_audience(&self, cx: &Context, audience: Audience) -> Result<()> {
        if audience.is_public() {
            return Ok(());
        }
        // A command that works straight on the store need not have the service's settings.
        let service_has_it = || self.known_domains.with(|all| all.passes.is_some()) == Some(true);
        if self.sign_in.is_none()
            && !(matches!(cx.principal, Principal::Operator) && service_has_it())
        {
            return Err(Failure::invalid("audience", NO_SIGN_IN));
        }
        self.authorize(cx, Action::UseKey("make a link that is not public"))
    }
}
