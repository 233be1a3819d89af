//! The domains that an import makes, and puts its links on.

use linklet_core::{
    Host,
    domains::{Domain, DomainList, Hosts},
    links::{Audience, Code},
};

use super::{Import, Outcome};
use crate::{
    domains::log_domain,
    failure::{Failure, Result},
};

impl Import<'_> {
    pub(super) async fn write_domain(&mut self, wanted: &Domain) -> Result<Outcome> {
        if self.domains.hosts().default.hosts().any(|it| *it == wanted.host) {
            return Ok(Outcome::Nothing);
        }
        let (app, is_new) = (self.app, self.domains.find(&wanted.host).is_none());
        if !self.cx.is_admin() {
            let why = format!("{} is no domain here, and only an admin may add one", wanted.host);
            return Ok(if is_new { Outcome::Refused(why) } else { Outcome::Nothing });
        }
        let free: Vec<_> = wanted
            .other_hosts
            .iter()
            .filter(|it| self.domains.find(it).is_none())
            .cloned()
            .collect();
        if self
            .domains
            .find(&wanted.host)
            .is_some_and(|known| **known == merged(&self.domains, wanted))
        {
            return Ok(Outcome::Nothing);
        }
        let written = async {
            if self.mode.dry_run {
                return Ok(app
                    .domains
                    .with_domain(&self.domains, merged(&self.domains, wanted))?
                    .into());
            }
            app.domains
                .change_domain(&self.cx, &wanted.host, |all| {
                    app.domains.with_domain(all, merged(all, wanted))
                })
                .await?;
            log_domain(&self.cx, &wanted.host, "imported");
            app.domains.current().await
        };
        match written.await {
            Ok(domains) => self.domains = domains,
            Err(why @ (Failure::Invalid { .. } | Failure::HostTaken { .. })) => {
                return Ok(Outcome::Refused(format!("the domain {}: {why}", wanted.host)));
            }
            Err(failure) => return Err(failure),
        }
        let takes_visits = self.had_links && (is_new || !free.is_empty());
        Ok(Outcome::Domain { host: wanted.host.clone(), other_hosts: free, is_new, takes_visits })
    }

    pub(super) async fn write_hosts(&mut self, wanted: &Hosts) -> Result<Outcome> {
        // Links that are here already stay public, and those of the file take the audience as their own.
        let audience = if self.had_links { Audience::Public } else { wanted.default.audience };
        let merge = |all: &DomainList, Hosts { default, retired }: &mut Hosts| {
            let is_free =
                |host: &&Host| all.find(host).is_none() && !all.hosts().retired.contains(host);
            if default.other_hosts.is_empty() && default.owners.is_none() {
                default.owners.clone_from(&wanted.default.owners);
                default.other_hosts.extend(
                    wanted
                        .default
                        .other_hosts
                        .iter()
                        .filter(is_free)
                        .take(Domain::MAX_OTHER_HOSTS)
                        .cloned(),
                );
            }
            default
                .public_hosts
                .extend(wanted.default.public_hosts.iter().filter(is_free).cloned());
            default.audience = default.audience.max(audience);
            default.branding.fill_from(&wanted.default.branding);
            retired.extend(wanted.retired.iter().filter(is_free).cloned());
            Ok(())
        };
        let mut merged = self.domains.hosts().clone();
        merge(&self.domains, &mut merged)?;
        if merged != *self.domains.hosts() && !self.mode.dry_run {
            self.app.domains.change_hosts(&self.cx, merge).await?;
            self.domains = self.app.domains.current().await?;
        }
        Ok(Outcome::Nothing)
    }

    /// A file may name a domain by any of its hosts.
    pub(super) fn by_own_host(&self, code: &mut Code) -> Result<()> {
        let Some(host) = code.domain() else { return Ok(()) };
        let domain = self.app.domains.among(&self.domains, &host);
        let domain =
            domain.map_err(|_| Failure::Clash(format!("the domain {host} could not be made")))?;
        *code = code.on(domain.as_ref().map(|domain| &domain.host));
        Ok(())
    }
}

/// A host that belongs to another domain stays there.
fn merged(all: &DomainList, wanted: &Domain) -> Domain {
    let known = all.find(&wanted.host).map(|known| &**known);
    let mut domain = known.unwrap_or(wanted).clone();
    let free = wanted.other_hosts.iter().filter(|host| all.find(host).is_none());
    domain.other_hosts = known.iter().flat_map(|it| &it.other_hosts).chain(free).cloned().collect();
    domain.branding.fill_from(&wanted.branding);
    let (urls, wanted) = (&mut domain.fallbacks, wanted.fallbacks.clone());
    urls.home_url = urls.home_url.take().or(wanted.home_url);
    urls.not_found_url = urls.not_found_url.take().or(wanted.not_found_url);
    urls.gone_url = urls.gone_url.take().or(wanted.gone_url);
    domain
}
