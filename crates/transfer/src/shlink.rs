//! The domains in an answer of Shlink's REST API.

use anyhow::{Context, Result};
use linklet_core::{
    Host,
    domains::{Domain, Fallback},
};
use serde_json::Value;

use crate::reader::{Place, Reader};

pub(crate) fn domains(answer: &Value, reader: &mut Reader) -> Result<()> {
    for (listed, number) in answer["data"].as_array().into_iter().flatten().zip(1..) {
        let (place, is_default) = (Place::Item(number), listed["isDefault"] == true);
        let domain = match domain(listed, &answer["defaultRedirects"]) {
            Ok(domain) => domain,
            Err(why) => {
                reader.give(place, Err(why.context(format!("the domain {}", listed["domain"]))))?;
                continue;
            }
        };
        if reader.rules.destination(&domain.host, !is_default).flatten().is_some() {
            reader.give_domain(domain, place)?;
            continue;
        }
        let settings = [
            ("LINKLET_HOME_URL", domain.fallbacks.home_url),
            ("LINKLET_NOT_FOUND_URL", domain.fallbacks.not_found_url),
        ];
        for (name, url) in settings.into_iter().filter_map(|(name, url)| Some((name, url?))) {
            let (host, url) = (&domain.host, url.as_str());
            reader.notes.say(format!("To redirect as {host} did, set {name} to {url}"));
        }
    }
    Ok(())
}

fn domain(listed: &Value, defaults: &Value) -> Result<Domain> {
    let mut domain =
        Domain::new(Host::of_reference(listed["domain"].as_str().unwrap_or_default())?);
    let url = |name: &'static str, path: &str| {
        let url = listed["redirects"][name].as_str().or(defaults[name].as_str());
        // Shlink's path starts with its slash.
        let url = url.map(|url| {
            let url = url.replace("{DOMAIN}", domain.host.as_str());
            url.replace("/{ORIGINAL_PATH}", "{ORIGINAL_PATH}").replace("{ORIGINAL_PATH}", path)
        });
        url.map(|url| url.parse::<Fallback>()).transpose().context(name)
    };
    // Shlink treats a link that has ended as one that never was.
    let home = url("baseUrlRedirect", "/")?;
    let unknown =
        url("invalidShortUrlRedirect", "/{path}")?.or(url("regular404Redirect", "/{path}")?);
    domain.fallbacks.gone_url = unknown.clone().filter(|url| !url.has_path());
    (domain.fallbacks.home_url, domain.fallbacks.not_found_url) = (home, unknown);
    Ok(domain)
}
