//! What `linklet doctor` says of signing in.

use linklet_core::store::Finding::{self, Problem, Warning};
use linklet_setup::SignInSettings;

use super::Provider;

impl Provider {
    pub(crate) async fn examine(&self) -> Vec<Finding> {
        let SignInSettings { issuer, scopes, groups_claim, admission, .. } = &self.settings;
        let found = match self.discover().await {
            Ok(found) => found,
            Err(why) => {
                let advice = "Check LINKLET_OIDC_ISSUER, to the last slash, and LINKLET_CA_FILE";
                return vec![Problem(format!("{why:#}. {advice}."))];
            }
        };
        let mut findings = vec![
            Finding::Ok(format!(
                "{issuer} answers. It must allow the redirect URI {}, and the scopes openid {}.",
                self.redirect_uri.as_str(),
                scopes.join(" ")
            )),
            Finding::Ok(format!(
                "To get in, a person needs {}.",
                admission.needs(issuer, groups_claim).join("; or ")
            )),
        ];
        let is_offered = |scope: &str| {
            found.scopes_supported().is_some_and(|all| all.iter().any(|it| **it == scope))
        };
        for (scope, is_needed) in [
            ("email", admission.reads_email()),
            (groups_claim.as_str(), admission.reads_groups() && is_offered(groups_claim)),
        ] {
            if is_needed && !scopes.iter().any(|it| it == scope) {
                findings.push(Warning(format!(
                    "The provider may send the claim {scope} only for the scope of that name. Add it to LINKLET_OIDC_SCOPES."
                )));
            }
        }
        findings
    }
}
