//! Adding, changing and removing domains.

use std::sync::Arc;

use linklet_core::{
    Host,
    domains::{Domain, DomainList, Fallback, QrStyle, VisitorPages},
    event::{Event, changes, verb},
    links::Audience,
    store::StoreError,
};
use serde_json::{Value, json};

use super::Domains;
use crate::{
    access::Action,
    context::Context,
    failure::{Failure, InField, Result},
    shared::Feature,
};

/// What is absent stays as it is.
#[derive(Clone, Default)]
pub struct DomainEdit {
    pub home_url: Option<Option<Fallback>>,
    pub not_found_url: Option<Option<Fallback>>,
    pub gone_url: Option<Option<Fallback>>,
    pub owners: Option<Option<Vec<String>>>,
    pub other_hosts: Option<Vec<Host>>,
    pub audience: Option<Audience>,
    pub qr_style: Option<Option<QrStyle>>,
    pub visitor_pages: Option<Option<VisitorPages>>,
    pub apple_app_site_association: Option<Option<Value>>,
    pub asset_links: Option<Option<Value>>,
}

const MAX_RACES: usize = 50;

impl Domains {
    pub async fn add_domain(
        self: &Arc<Self>,
        cx: &Context,
        host: Host,
        edit: DomainEdit,
    ) -> Result<Domain> {
        self.admit_edit(cx, &edit)?;
        self.save_domain(cx, host.clone(), "added", move |all| match all.find(&host) {
            Some(holder) => Err(taken("host", &host, holder)),
            None => Ok(edit.apply(Domain::new(host.clone()))),
        })
        .await
    }

    pub async fn edit_domain(
        self: &Arc<Self>,
        cx: &Context,
        host: Host,
        edit: DomainEdit,
    ) -> Result<Domain> {
        self.admit_edit(cx, &edit)?;
        self.save_domain(cx, host.clone(), "edited", move |all| {
            Ok(edit.apply(named(all, &host)?.clone()))
        })
        .await
    }

    /// Links that are deleted do not keep a domain.
    pub async fn remove_domain(self: &Arc<Self>, cx: &Context, host: Host) -> Result<()> {
        self.access.authorize(cx, Action::ManageDomains)?;
        if host == self.public_url.host() {
            return Err(Failure::invalid(
                "host",
                "is that of the default domain, which cannot be removed",
            ));
        }
        self.run_to_end(cx, None, async move |this, cx| {
            let domain = named(&*this.latest().await?, &host)?.clone();
            let is_unused = async || match this.store.has_links_on(&host).await? {
                true => Err(Failure::DomainInUse(host.clone())),
                false => Ok(()),
            };
            is_unused().await?;
            this.change_domain(&cx, &host, |all| Ok(all.without(&host))).await?;
            // A link may have been made in between.
            if let Err(in_use) = is_unused().await {
                this.change_domain(&cx, &host, |all| this.with_domain(all, domain.clone())).await?;
                return Err(in_use);
            }
            log_domain(&cx, &host, "removed");
            Ok(())
        })
        .await
    }

    pub(super) fn admit_edit(&self, cx: &Context, edit: &DomainEdit) -> Result<()> {
        self.access.authorize(cx, Action::ManageDomains)?;
        self.access.admit_audience(cx, edit.audience.unwrap_or_default())
    }

    async fn save_domain(
        self: &Arc<Self>,
        cx: &Context,
        host: Host,
        outcome: &'static str,
        make: impl Fn(&DomainList) -> Result<Domain> + Send + Sync + 'static,
    ) -> Result<Domain> {
        self.run_to_end(cx, None, async move |this, cx| {
            let mut saved = None;
            this.change_domain(&cx, &host, |all| {
                this.with_domain(all, saved.insert(make(all)?).clone())
            })
            .await?;
            saved
                .inspect(|domain| log_domain(&cx, &domain.host, outcome))
                .ok_or_else(Failure::contended)
        })
        .await
    }

    /// `change` concerns the domain `host` alone.
    pub(crate) async fn change_domain(
        &self,
        cx: &Context,
        host: &Host,
        mut change: impl FnMut(&DomainList) -> Result<DomainList>,
    ) -> Result<()> {
        self.write_domains(|old| {
            let new = change(old)?;
            let [before, after] =
                [old, &new].map(|all| all.find(host).map(|domain| json!(**domain)));
            let kind = format!("domain.{}", verb(&before, &after));
            Ok((
                new,
                self.shared.event(
                    cx,
                    kind,
                    None,
                    host.as_str(),
                    changes(&json!(before), &json!(after)),
                ),
            ))
        })
        .await
    }

    /// The only code that writes domains and blocks: by compare-and-swap, as for a link.
    pub(crate) async fn write_domains(
        &self,
        mut change: impl FnMut(&DomainList) -> Result<(DomainList, Option<Event>)>,
    ) -> Result<()> {
        let _turn = self.turn.lock().await;
        for _ in 0..MAX_RACES {
            // Not the known list, which is ahead of a store that has just been restored.
            let old = self.store.domains_after(0).await?.unwrap_or_default();
            let (mut new, event) = change(&old)?;
            self.note_audience_changes(&old, &new).await?;
            new.version = self.shared.now().millis().max(old.version + 1);
            match self.store.replace_domains(&new, old.version, event).await {
                Err(StoreError::Conflict) => {}
                Err(StoreError::Refused(_)) => return Err(Failure::LacksRight("update on meta")),
                written => {
                    self.shared.steps.note_write();
                    return Ok(written.map(|()| self.known.learn(new))?);
                }
            }
        }
        Err(Failure::contended())
    }

    /// `all` with `domain` added or replaced, if the rules allow that.
    pub(crate) fn with_domain(&self, all: &DomainList, domain: Domain) -> Result<DomainList> {
        let (host, public_url) = (domain.host.clone(), &self.public_url);
        for name in domain.hosts() {
            let field = if *name == host { "host" } else { "otherHosts" };
            name.as_str().parse::<Host>().in_field(field)?;
            if *name == public_url.host() {
                let why = format!("{name} is the public URL's host, and so the default domain");
                return Err(Failure::HostTaken { field, why });
            }
            if all.hosts().default.hosts().any(|it| it == name) {
                let why = format!(
                    "{name} leads to the default domain, whose links may be printed with it"
                );
                return Err(Failure::HostTaken { field, why });
            }
            if let Some(holder) = all.find(name).filter(|holder| holder.host != host) {
                return Err(taken(field, name, holder));
            }
        }
        check_sizes(&domain)?;
        let urls = &domain.fallbacks;
        for (field, url) in [("homeUrl", &urls.home_url), ("goneUrl", &urls.gone_url)] {
            if url.as_ref().is_some_and(Fallback::has_path) {
                return Err(Failure::invalid(
                    field,
                    "cannot hold {path}, which is for notFoundUrl",
                ));
            }
        }
        let all = all.with(domain).in_field("host")?;
        match all.find_loop(&host, public_url, &self.fallbacks) {
            Some(field) => Err(Failure::invalid(
                field,
                "could redirect in a circle through this service; give an address elsewhere",
            )),
            None => Ok(all),
        }
    }
}

pub(super) fn check_sizes(domain: &Domain) -> Result<()> {
    for (field, count, most) in [
        ("otherHosts", domain.other_hosts.len(), Domain::MAX_OTHER_HOSTS),
        ("owners", domain.owners.as_ref().map_or(0, Vec::len), Domain::MAX_OWNERS),
    ] {
        if count > most {
            return Err(Failure::invalid(field, format!("may hold at most {most}")));
        }
    }
    Ok(())
}

impl DomainEdit {
    pub(super) fn apply(&self, mut domain: Domain) -> Domain {
        fn set<T: Clone>(field: &mut T, new: &Option<T>) {
            new.iter().for_each(|new| field.clone_from(new));
        }
        set(&mut domain.fallbacks.home_url, &self.home_url);
        set(&mut domain.fallbacks.not_found_url, &self.not_found_url);
        set(&mut domain.fallbacks.gone_url, &self.gone_url);
        set(&mut domain.owners, &self.owners);
        set(&mut domain.other_hosts, &self.other_hosts);
        set(&mut domain.audience, &self.audience);
        set(&mut domain.branding.qr_style, &self.qr_style);
        set(&mut domain.branding.visitor_pages, &self.visitor_pages);
        set(&mut domain.branding.apple_app_site_association, &self.apple_app_site_association);
        set(&mut domain.branding.asset_links, &self.asset_links);
        domain.other_hosts.retain(|other| *other != domain.host);
        domain.other_hosts.sort();
        domain.other_hosts.dedup();
        domain
    }
}

/// By its own host alone, so that removing `www.` never removes the domain.
fn named<'a>(all: &'a DomainList, host: &Host) -> Result<&'a Domain> {
    let found = all.find(host).filter(|domain| domain.host == *host);
    found.map(|domain| &**domain).ok_or_else(|| Failure::NoSuchDomain(host.clone()))
}

pub(super) fn taken(field: &'static str, host: &Host, holder: &Domain) -> Failure {
    let why = match holder.host == *host {
        true => format!("{host} is a domain already"),
        false => format!("{host} is one of the other hosts of {}", holder.host),
    };
    Failure::HostTaken { field, why }
}

pub(crate) fn log_domain(cx: &Context, host: &Host, outcome: &str) {
    let (request, domain) = (&*cx.request_id, host.as_str());
    tracing::info!(request, caller = cx.to_string(), domain, outcome, "domain");
}
