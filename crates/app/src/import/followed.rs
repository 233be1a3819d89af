//! For each kind of record, which of its fields follow a later export, and how they are written.

use std::fmt;

use linklet_core::{
    Host, Owner,
    access::{Key, KeyChange, KeyId, Person, PersonId, Role, Team},
    domains::{Block, Domain, DomainList, Hosts},
    history::Webhook,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Import, Item,
    baseline::{Baseline, Name},
};
use crate::{
    access::Member,
    failure::{Failure, Result},
};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Kind {
    Key,
    Person,
    Team,
    Domain,
    Block,
    Webhook,
}

pub(super) struct Followed {
    pub(super) kind: Kind,
    pub(super) name: String,
    pub(super) fields: Baseline,
}

impl Followed {
    /// What is left of an allowance. It changes with every use, so it is never a conflict.
    pub(super) const BALANCE: &str = "remaining";
    pub(super) const DEFAULT_DOMAIN: &str = "(default)";

    /// The fields of `theirs` that adding it leaves otherwise here.
    pub(super) fn left_unlike(&self, theirs: &Baseline) -> Vec<Name> {
        let is_added = |name: &str| {
            self.kind == Kind::Team
                || self.name == Self::DEFAULT_DOMAIN
                || name.ends_with("Url")
                || ["qrStyle", "visitorPages", "appleAppSiteAssociation", "assetLinks"]
                    .contains(&name)
        };
        let differs = |name: &&Name| {
            !self.fields.agrees_with(theirs, name) && (self.fields.has(name) || !is_added(name))
        };
        theirs
            .names()
            .filter(|name| ![Self::BALANCE, "otherHosts"].contains(&&***name))
            .filter(differs)
            .cloned()
            .collect()
    }

    pub(super) fn of(item: &Item) -> Option<Self> {
        let (kind, name, fields) = match item {
            Item::Key(key) => {
                let mut fields = key.fields();
                fields[Self::BALANCE] =
                    json!(key.allowance.map(|it| (it.balance as i64, it.counted_at)));
                (Kind::Key, key.id().to_string(), fields)
            }
            Item::Person(it) => (
                Kind::Person,
                it.id().to_string(),
                json!({ "removedAt": it.removed_at, "erased": it.is_erased().then_some(true) }),
            ),
            Item::Team(team) => {
                let roles = members(team).map(|(member, role)| (member.to_string(), json!(role)));
                (Kind::Team, team.owner.to_string(), roles.collect())
            }
            Item::Domain(domain) => (Kind::Domain, domain.host.to_string(), json!(domain)),
            Item::Hosts(Hosts { default, .. }) => {
                (Kind::Domain, Self::DEFAULT_DOMAIN.into(), default.fields())
            }
            Item::Block(block) => {
                (Kind::Block, block.host.clone(), json!({ "reason": block.reason }))
            }
            Item::Webhook(it) => {
                let fields = json!({ "url": it.url, "events": it.events, "secret": it.secret });
                (Kind::Webhook, it.id.clone(), fields)
            }
            _ => return None,
        };
        let Value::Object(fields) = fields else { return None };
        Some(Self { kind, name, fields: Baseline::of(fields) })
    }
}

impl Import<'_> {
    /// The same thing as it is here.
    pub(super) async fn counterpart(&self, kind: Kind, name: &str) -> Result<Option<Followed>> {
        let (access, domains) = (&self.app.access, &self.domains);
        let item = match kind {
            Kind::Key => {
                access.stored_key(&KeyId::from_stored(name)).await?.map(|it| Item::Key(it.into()))
            }
            Kind::Person => {
                access.person(&PersonId::from_stored(name)).await?.map(|it| Item::Person(it.into()))
            }
            Kind::Team => {
                let owner = Owner::from_stored(name);
                Some(Item::Team(access.team(&owner).await?.unwrap_or_else(|| Team::new(owner))))
            }
            Kind::Domain if name == Followed::DEFAULT_DOMAIN => {
                Some(Item::Hosts(domains.hosts().clone()))
            }
            Kind::Domain => own_domain(domains, &Host::from_stored(name))
                .map(|it| Item::Domain(it.clone().into())),
            Kind::Block => {
                domains.blocks().iter().find(|it| it.host == name).cloned().map(Item::Block)
            }
            Kind::Webhook => {
                self.app.records.get::<Webhook>(name).await?.map(|it| Item::Webhook(it.into()))
            }
        };
        Ok(item.as_ref().and_then(Followed::of))
    }

    /// Takes these fields of `item`, and whatever of it only ever moves forward.
    pub(super) async fn take(&mut self, item: &Item, names: &[Name]) -> Result<()> {
        let (app, cx) = (self.app, &self.cx);
        match item {
            Item::Key(key) => return self.take_of_key(key, names).await,
            Item::Person(person) => return self.take_of_person(person, !names.is_empty()).await,
            _ if names.is_empty() => return Ok(()),
            Item::Team(team) => {
                for name in names {
                    let member = Member::from_stored(name);
                    let role = member.role_in(team);
                    if role.is_none() || self.is_present(&member).await? {
                        app.access.write_member(cx, &team.owner, &member, role).await?;
                    }
                }
            }
            Item::Domain(theirs) => {
                let change = |all: &DomainList| {
                    let ours = own_domain(all, &theirs.host).ok_or_else(Failure::contended)?;
                    app.domains.with_domain(all, with_fields(ours, theirs, names)?)
                };
                app.domains.change_domain(cx, &theirs.host, change).await?;
            }
            Item::Hosts(theirs) => {
                let change = |_: &DomainList, ours: &mut Hosts| {
                    with_fields(&ours.default, &theirs.default, names).map(|it| ours.default = it)
                };
                app.domains.change_hosts(cx, change).await?;
            }
            Item::Block(theirs) => {
                let change = |ours: Option<Block>| {
                    Ok(ours.map(|it| Block { reason: theirs.reason.clone(), ..it }))
                };
                app.domains.write_block(cx, &theirs.host, change).await?;
            }
            Item::Webhook(theirs) => {
                let old_secrets = names.contains(&"secret".into()).then(|| "oldSecrets".into());
                let names: Vec<_> = names.iter().cloned().chain(old_secrets).collect();
                let change = |ours: Option<Webhook>| {
                    ours.map(|it| with_fields(&it, theirs, &names)).transpose()
                };
                app.history.write_webhook(cx, &theirs.id, change).await?;
            }
            _ => {}
        }
        self.domains = app.domains.current().await?;
        Ok(())
    }

    async fn take_of_key(&self, theirs: &Key, names: &[Name]) -> Result<()> {
        let has = |name: &str| names.iter().any(|it| it == name);
        let change = KeyChange {
            name: has("name").then(|| theirs.name.clone()),
            rate: has("rateLimit").then_some(theirs.rate),
            allowance: has("allowance").then(|| theirs.allowance.map(|it| it.rate)),
            role: has("role").then_some(theirs.rights.role),
            expires_at: has("expiresAt").then_some(theirs.rights.expires_at),
            domains: has("domains").then(|| theirs.rights.domains.clone()),
            ..KeyChange::default()
        };
        self.app.access.follow_key(&self.cx, theirs, change, has(Followed::BALANCE)).await
    }

    async fn take_of_person(&self, theirs: &Person, takes_removal: bool) -> Result<()> {
        let (app, cx, id) = (self.app, &self.cx, theirs.id());
        let erases = theirs.is_erased() && takes_removal;
        if erases {
            app.note_erasure_of(cx, &id).await?;
        }
        let change = |ours: Option<Person>| {
            Ok(ours.map(|mut ours| {
                if theirs.signed_in_at > ours.signed_in_at
                    && !ours.is_erased()
                    && !theirs.is_erased()
                {
                    (ours.profile, ours.signed_in_at) =
                        (theirs.profile.clone(), theirs.signed_in_at);
                }
                if takes_removal {
                    (ours.removed_at, ours.kept_keys) =
                        (theirs.removed_at, theirs.kept_keys.clone());
                    ours.sessions.clear();
                }
                ours
            }))
        };
        let person = app.access.write_person(cx, &id, change).await?;
        if erases {
            app.erase_profile(cx, &id).await?;
        }
        // Also when only a repeated run gets this far.
        match person.filter(|it| it.removed_at.is_some() && it.removed_at == theirs.removed_at) {
            Some(removed) => app.clear_out(cx, &removed).await,
            None => Ok(()),
        }
    }

    pub(super) async fn remove(&self, kind: Kind, name: &str) -> Result<()> {
        let (app, cx) = (self.app, &self.cx);
        match kind {
            Kind::Domain => app.domains.remove_domain(cx, Host::from_stored(name)).await,
            Kind::Block => app.domains.write_block(cx, name, |_| Ok(None)).await.map(drop),
            Kind::Webhook => app.history.remove_webhook(cx, name.into()).await,
            Kind::Key | Kind::Person | Kind::Team => Ok(()),
        }
    }
}

pub(super) fn members(team: &Team) -> impl Iterator<Item = (Member, Role)> {
    let people = team.people.iter().map(|(id, role)| (Member::Person(id.clone()), *role));
    people.chain(team.groups.iter().map(|(name, role)| (Member::Group(name.clone()), *role)))
}

fn own_domain<'a>(all: &'a DomainList, host: &Host) -> Option<&'a Domain> {
    all.find(host).map(|it| &**it).filter(|it| it.host == *host)
}

/// `ours` with these fields of the JSON of `theirs`.
fn with_fields<T: Serialize + DeserializeOwned>(ours: &T, theirs: &T, names: &[Name]) -> Result<T> {
    let (mut ours, theirs) = (json!(ours), json!(theirs));
    for name in names {
        match (theirs.get(&**name), ours.as_object_mut()) {
            (Some(value), Some(ours)) => ours.insert(name.to_string(), value.clone()),
            (_, ours) => ours.and_then(|it| it.remove(&**name)),
        };
    }
    serde_json::from_value(ours).map_err(|why| Failure::Clash(why.to_string()))
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(json!(self).as_str().unwrap_or_default())
    }
}
