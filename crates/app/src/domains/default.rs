//! The domain of the public URL.

use std::{sync::Arc, time::Duration};

use linklet_core::{
    Host,
    domains::{DefaultDomain, DomainList, Hosts},
    event::changes,
};

use super::{
    DomainEdit, Domains,
    edit::{check_sizes, taken},
    log_domain,
};
use crate::{
    Context, Failure, InField, Result,
    jobs::{Repeated, Scheduler, Step},
    shared::Feature,
};

impl Domains {
    /// Has the store remember the public URL's host, since links are about to be printed with it.
    /// It fails if that host is another domain's, whose links would get their visits.
    pub async fn remember_public_host(&self) -> Result<()> {
        let (host, all) = (self.public_url.host(), self.current().await?);
        refuse_if_taken(&all, "host", &host)?;
        if all.hosts().retired.contains(&host) {
            let why = format!(
                "{host} was another domain's. If that is meant, first add it to the default domain's other hosts"
            );
            return Err(Failure::HostTaken { field: "host", why });
        }
        if self.public_url.is_loopback() || all.hosts().default.public_hosts.contains(&host) {
            return Ok(());
        }
        self.change_hosts(&Context::system(), |all, hosts| {
            hosts.default.public_hosts.insert(host.clone());
            refuse_if_taken(all, "host", &host)
        })
        .await
    }

    pub(crate) fn schedule(self: &Arc<Self>, jobs: &Scheduler) {
        let (this, for_keys) = (self.clone(), self.clone());
        if self.has_sign_in {
            jobs.in_every_process()
                .run("pass-keys", move || Repeated(for_keys.clone(), Self::renew_pass_keys));
        }
        // The first write may fail, and a shortener of the last release drops the note with any domain's edit.
        jobs.in_every_process().run("public-host", move || {
            Repeated(this.clone(), |this| async move {
                this.remember_public_host().await.map(|()| Step::CaughtUp(Duration::from_secs(10)))
            })
        });
    }

    pub async fn edit_default(
        self: &Arc<Self>,
        cx: &Context,
        edit: DomainEdit,
    ) -> Result<DefaultDomain> {
        self.admit_edit(cx, &edit)?;
        for (field, url, setting) in [
            ("homeUrl", &edit.home_url, "LINKLET_HOME_URL"),
            ("notFoundUrl", &edit.not_found_url, "LINKLET_NOT_FOUND_URL"),
            ("goneUrl", &edit.gone_url, "LINKLET_GONE_URL"),
        ] {
            if url.is_some() {
                return Err(Failure::invalid(
                    field,
                    format!("of the default domain is the setting {setting}"),
                ));
            }
        }
        self.run_to_end(cx, None, async move |this, cx| {
            let host = this.public_url.host();
            this.change_hosts(&cx, |all, Hosts { default, .. }| {
                let domain = edit.apply(default.as_domain(host.clone()));
                check_sizes(&domain)?;
                default.take_from(domain);
                default.other_hosts.iter().try_for_each(|it| refuse_if_taken(all, "otherHosts", it))
            })
            .await?;
            log_domain(&cx, &host, "edited");
            Ok(this.current().await?.hosts().default.clone())
        })
        .await
    }

    pub(crate) async fn change_hosts(
        &self,
        cx: &Context,
        change: impl Fn(&DomainList, &mut Hosts) -> Result<()>,
    ) -> Result<()> {
        self.write_domains(|all| {
            let mut hosts = all.hosts().clone();
            change(all, &mut hosts)?;
            let [before, after] = [all.hosts(), &hosts].map(|it| it.default.fields());
            let host = self.public_url.host();
            let event = self.shared.event(
                cx,
                "domain.updated".into(),
                None,
                host.as_str(),
                changes(&before, &after),
            );
            Ok((all.with_hosts(hosts).in_field("otherHosts")?, event))
        })
        .await
    }
}

fn refuse_if_taken(all: &DomainList, field: &'static str, host: &Host) -> Result<()> {
    all.find(host).map_or(Ok(()), |holder| Err(taken(field, host, holder)))
}
