//! How large a link may be made. One that is stored already may be larger: it is served, exported and
//! edited like any other, and only what an edit brings is held to these limits.

use serde::Serialize;

use super::{Link, Rule, When};
use crate::{Invalid, forward::count_placeholders, refuse};

/// In one URL of a link that forwards paths.
pub const MAX_PLACEHOLDERS: usize = 10;
/// Of one rule.
pub const MAX_QUERY_KEYS: usize = 20;
/// Query keys and the items of lists, in all of a link's rules. There are 249 countries.
pub const MAX_RULE_VALUES: usize = 1000;
/// Of a link's rules as JSON, and of its split.
const MAX_JSON_BYTES: usize = 100_000;

impl Link {
    /// `old` is what it was before an edit. The error names the option at fault.
    pub fn check_sizes(&self, old: Option<&Self>) -> Result<(), (&'static str, Invalid)> {
        let (policy, before) = (&self.policy, old.map(|old| &old.policy));
        let (old_rules, old_split) = before.map_or((&[][..], &[][..]), |it| (&it.rules, &it.split));
        let outcomes = [
            ("forwardPath", self.check_placeholders(old)),
            ("rules", check_conditions(&policy.rules, old_rules)),
            ("rules", check_json(&policy.rules, old_rules)),
            ("split", check_json(&policy.split, old_split)),
        ];
        outcomes.into_iter().try_for_each(|(option, outcome)| outcome.map_err(|why| (option, why)))
    }

    fn check_placeholders(&self, old: Option<&Self>) -> Result<(), Invalid> {
        let most = |link: &Self| {
            let urls = link.urls().filter(|_| link.policy.forward_path);
            urls.map(|url| count_placeholders(url.as_str())).max().unwrap_or(0)
        };
        if most(self) > MAX_PLACEHOLDERS.max(old.map_or(0, most)) {
            refuse!("allows {{path}} at most {MAX_PLACEHOLDERS} times in one URL");
        }
        Ok(())
    }
}

fn check_conditions(rules: &[Rule], old: &[Rule]) -> Result<(), Invalid> {
    fn conditions(rules: &[Rule]) -> impl Iterator<Item = &When> {
        rules.iter().map(|rule| &rule.when)
    }
    if conditions(rules).eq(conditions(old)) {
        return Ok(());
    }
    if let Some(place) = conditions(rules).position(|when| when.query_keys() > MAX_QUERY_KEYS) {
        refuse!("item {}: when may have at most {MAX_QUERY_KEYS} keys in its query", place + 1);
    }
    if conditions(rules).map(When::values).sum::<usize>() > MAX_RULE_VALUES {
        refuse!("may name at most {MAX_RULE_VALUES} countries, languages and other values in all");
    }
    Ok(())
}

fn check_json<T: Serialize + PartialEq>(items: &[T], old: &[T]) -> Result<(), Invalid> {
    if items != old && serde_json::to_vec(items).is_ok_and(|json| json.len() > MAX_JSON_BYTES) {
        refuse!("may be at most {MAX_JSON_BYTES} bytes long as JSON");
    }
    Ok(())
}
