//! The one place that decides who may do what.

use linklet_core::{
    Anonymous, Host, Owner, Rate, Time,
    access::{Key, Role, Team},
    domains::DomainList,
    links::{Audience, Link},
};

use super::Access;
use crate::{
    context::{Context, Principal},
    failure::{Failure, Result},
};

/// Something that a caller wants to do, with what it would be done to.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    CreateLinks,
    /// `None` is the default domain.
    CreateOn(&'a DomainList, Option<&'a Host>),
    /// Something that any key or person may do. The text completes "You need a key to …".
    UseKey(&'static str),
    /// Repeat a create under an `Idempotency-Key` of so many bytes.
    Retry(usize),
    /// The links of one owner, or of all.
    List(Option<&'a Owner>),
    /// Asked before the link is read: whether the caller could read or manage any link at all.
    ManageLinks,
    /// Take over a link that was made without a key.
    Claim,
    /// See all of it, and its statistics.
    Read(&'a Link),
    /// Learn where a link on that domain and of that owner leads, as its visitors do.
    Visit(Option<&'a Host>, Option<&'a Owner>, Audience),
    /// Learn that its name is taken, where its domain is not public.
    KnowOf(&'a Link),
    /// Edit, delete and restore it.
    Manage(&'a Link),
    Rename(&'a DomainList, &'a Link),
    /// Let others read reports on the links of one owner, or of none, and end that.
    ShareReports(Option<&'a Owner>),
    /// Change the links of one owner, or links that are given by their codes. Each is then checked too.
    EditMany(Option<&'a Owner>),
    /// Give links of one owner, or of none, to another.
    Move {
        from: Option<&'a Owner>,
        to: &'a Owner,
    },
    /// Give that owner links on a domain.
    MoveOn(&'a DomainList, Option<&'a Host>, &'a Owner),
    /// Set or lift a block.
    Block,
    /// Enable it, or change its target, while it is blocked.
    Unblock,
    /// Put a new link under its name.
    TakeOver(&'a Link, Time),
    /// Let anyone have its name.
    Release(&'a Link),
    Erase(&'a Link),
    /// Make a name below this link, which forwards paths.
    NameBelow(&'a Link),
    /// Forward the paths among which this link's name lies.
    ForwardAbove(&'a Link),
    /// Asked before a key is read: whether the caller could manage any key at all.
    ManageKeys,
    /// See, rename and revoke it.
    ManageKey(&'a Key),
    /// Bring such a key about, by issuing it or by changing what it may do.
    Grant(&'a Key),
    /// Set a key's allowance, or top it up.
    Refill,
    /// Its members, and all its links as a whole.
    ManageTeam(&'a Owner),
    /// Asked of the team as the store has it now.
    ChangeMembers(&'a Team),
    ManagePeople,
    /// Learn the names of people whose ids the caller has.
    NamePeople,
    ManageBlocks,
    /// Asked before one is read: whether the caller could manage any webhook at all.
    ManageWebhooks,
    /// One that gets the events of one owner, or of all.
    ManageWebhook(Option<&'a Owner>),
    /// Say where a webhook delivers to.
    DirectWebhook,
    ManageDomains,
    /// Bring in links for one owner, or for whichever the file names, with their dates and clicks.
    Import(Option<&'a Owner>),
    /// `None` is the default domain.
    ImportOn(&'a DomainList, Option<&'a Host>, Option<&'a Owner>),
    /// Send a file that is then to be imported.
    Upload,
    /// Export or import all of a store, with its keys and secrets.
    TransferAll,
}

pub(crate) const NOT_YOURS: Failure =
    Failure::Forbidden("Only this link's owner, its manage token or an admin may do that.");
const TOKEN_ONLY: Failure = Failure::Forbidden("A manage token works for its own link alone.");
const BLOCKED: Failure = Failure::Forbidden(
    "An admin disabled this link, and only an admin can enable it or change its target.",
);
const CLOSED_DOMAIN: Failure =
    Failure::Forbidden("Only some owners may make links on this domain. Ask an admin.");
const OTHER_DOMAIN: Failure = Failure::Forbidden("This key works on other domains only.");

impl Access {
    pub fn authorize(&self, cx: &Context, action: Action) -> Result<()> {
        let needs_key = |to| match cx.principal {
            Principal::Key(..) | Principal::Person(_) | Principal::Operator | Principal::System => {
                Ok(())
            }
            Principal::Token(_) => Err(TOKEN_ONLY),
            Principal::Anonymous => Err(Failure::KeyRequired(to)),
        };
        let is_anonymous = matches!(cx.principal, Principal::Anonymous);
        let is_admin = cx.is_admin();
        let for_admins =
            |to, refusal| needs_key(to).and(only_if(is_admin, Failure::Forbidden(refusal)));
        match action {
            Action::CreateLinks => match self.anonymous {
                Anonymous::Everyone if is_anonymous => Ok(()),
                Anonymous::Local if is_anonymous && cx.is_local => Ok(()),
                _ => needs_key("create links here").and(cx.needs(
                    Role::Creator,
                    cx.owner(),
                    NOT_A_MEMBER,
                )),
            },
            Action::CreateOn(all, domain) => {
                if !all.audience(domain).is_public() {
                    needs_key("create links on this domain")?;
                }
                only_if(self.works_on(cx, domain), OTHER_DOMAIN)?;
                only_if(is_admin || all.admits(domain, cx.owner()), CLOSED_DOMAIN)
            }
            Action::UseKey(to) => needs_key(to),
            // Without a key, it alone tells callers apart and guards the manage token.
            Action::Retry(32..) => Ok(()),
            Action::Retry(_) => {
                needs_key("use an Idempotency-Key of fewer than 32 random characters")
            }
            Action::List(owner) => needs_key("list links").and(cx.needs(
                Role::Viewer,
                owner,
                Failure::Forbidden("Only an admin may list other owners' links."),
            )),
            Action::ManageLinks => only_if(!is_anonymous, Failure::KeyRequired("manage a link")),
            Action::Claim => {
                needs_key("claim a link").and(cx.needs(Role::Editor, cx.owner(), NOT_A_MEMBER))
            }
            Action::Read(link) => self.needs_for_link(cx, Role::Viewer, link),
            Action::Visit(_, _, Audience::Public) => Ok(()),
            Action::Visit(domain, owner, audience) => {
                let is_in_audience = cx.person().is_some()
                    && (cx.is_member_of(owner) || audience == Audience::SignedIn);
                only_if(
                    is_in_audience
                        || (cx.has_role(Role::Viewer, owner) && self.works_on(cx, domain)),
                    NOT_YOURS,
                )
            }
            Action::KnowOf(link) => {
                let domain = link.code.domain();
                let is_member = cx.is_member_of(link.owner.as_ref());
                only_if(
                    self.known_domains.audience(domain.as_ref()).is_public()
                        || cx.person().is_some()
                        || ((is_admin || is_member) && self.works_on(cx, domain.as_ref())),
                    Failure::NoSuchLink,
                )
            }
            Action::Manage(link) => self.needs_for_link(cx, Role::Editor, link),
            Action::Rename(all, link) => {
                self.authorize(cx, Action::Manage(link))?;
                only_if(
                    is_admin || all.admits(link.code.domain().as_ref(), link.owner.as_ref()),
                    CLOSED_DOMAIN,
                )?;
                only_if(
                    is_admin || !link.blocked,
                    Failure::Forbidden(
                        "An admin blocked this link, and only an admin can rename it.",
                    ),
                )
            }
            Action::ShareReports(owner) => {
                needs_key("share a report").and(cx.needs(Role::Editor, owner, NOT_A_MEMBER))
            }
            Action::EditMany(owner) => {
                // A person manages their own space, so some code may always be theirs.
                let of_key = cx.key().map(|key| &key.owner);
                needs_key("change many links at once")?;
                owner.or(of_key).map_or(Ok(()), |it| cx.needs(Role::Editor, Some(it), NOT_A_MEMBER))
            }
            Action::Move { from, to } => needs_key("hand links over").and(only_if(
                cx.has_role(Role::Manager, from) && cx.has_role(Role::Manager, Some(to)),
                Failure::Forbidden(
                    "Only an admin, or a manager of both owners, may hand links over.",
                ),
            )),
            Action::MoveOn(all, domain, to) => only_if(
                is_admin || all.admits(domain, Some(to)),
                Failure::Forbidden(
                    "One of these domains is kept for some owners, and the new owner is not among them. Ask an admin.",
                ),
            ),
            Action::Block => {
                only_if(is_admin, Failure::Forbidden("Only an admin may block or unblock a link."))
            }
            Action::Unblock => only_if(is_admin, BLOCKED),
            Action::TakeOver(old, now) => {
                let is_theirs = is_admin || (self.may(cx, Action::Manage(old)) && !old.blocked);
                only_if(old.is_dead(now) && is_theirs, Failure::AliasTaken(old.code.clone()))
            }
            Action::Release(link) => self.authorize(cx, Action::Manage(link)).and(only_if(
                is_admin || !link.blocked,
                Failure::Forbidden(
                    "An admin blocked this link, and only an admin can release its name.",
                ),
            )),
            Action::Erase(link) => {
                needs_key("erase a link")?;
                self.needs_for_link(cx, Role::Manager, link)?;
                only_if(
                    is_admin || !link.blocked,
                    Failure::Forbidden(
                        "An admin blocked this link, and only an admin can erase it.",
                    ),
                )
            }
            Action::NameBelow(link) => only_if(
                self.may(cx, Action::Manage(link)),
                Failure::Overlaps("alias", "lies below someone else's link, which forwards paths"),
            ),
            Action::ForwardAbove(link) => only_if(
                self.may(cx, Action::Manage(link)),
                Failure::Overlaps(
                    "forwardPath",
                    "cannot be on, since someone else has a name below this one",
                ),
            ),
            // Every person manages the keys of their own space.
            Action::ManageKeys => needs_key("manage keys").and(only_if(
                cx.person().is_some() || cx.has_role(Role::Manager, cx.owner()),
                Failure::Forbidden("Only an admin or a team's manager may manage keys."),
            )),
            Action::ManageKey(key) => only_if(
                is_admin
                    || (!key.admin
                        && cx.has_role(Role::Manager, Some(&key.owner))
                        && keeps_to_domains(cx, key)),
                Failure::NoSuchKey,
            ),
            Action::Grant(key) => self.may_grant(cx, key),
            Action::Refill => only_if(
                is_admin || cx.keys_drawn_on().all(|own| own.allowance.is_none()),
                Failure::Forbidden("A key with an allowance may not change or top up allowances."),
            ),
            Action::ManageTeam(owner) => {
                needs_key("manage a team")?;
                cx.needs(Role::Manager, Some(owner), NOT_A_MEMBER)?;
                // A member would work on every domain.
                only_if(
                    cx.key().is_none_or(|own| own.rights.domains.is_none()),
                    Failure::Forbidden(
                        "A key that works on some domains only may not manage a whole team.",
                    ),
                )
            }
            Action::ChangeMembers(_) if is_admin => Ok(()),
            Action::ChangeMembers(team) => match &cx.principal {
                Principal::Person(it) => only_if(
                    team.roles_of(&it.id, &it.profile.groups).contains(&Role::Manager),
                    NOT_A_MEMBER,
                ),
                // A member has none of its limits, and could lift them.
                Principal::Key(it, _) => only_if(
                    !it.key.rights.are_narrowed() && !cx.keys_drawn_on().any(Key::is_limited),
                    Failure::Forbidden(
                        "A key with an expiry, a rate or an allowance of its own may not change members.",
                    ),
                ),
                _ => Err(NOT_A_MEMBER),
            },
            Action::ManageBlocks => for_admins("manage blocks", "Only an admin may manage blocks."),
            Action::ManageWebhooks => needs_key("manage webhooks").and(only_if(
                self.may(cx, Action::ManageKeys),
                Failure::Forbidden("Only an admin or a team's manager may manage webhooks."),
            )),
            Action::ManageWebhook(Some(owner)) => self.authorize(cx, Action::ManageTeam(owner)),
            Action::ManageWebhook(None) => only_if(
                is_admin,
                Failure::Forbidden("Only an admin may get the events of all owners."),
            ),
            Action::DirectWebhook => only_if(
                cx.key().is_none_or(|key| key.rights.expires_at.is_none()),
                Failure::Forbidden(
                    "A key that expires may not set a webhook's address or secret, since that would outlast it.",
                ),
            ),
            Action::NamePeople => needs_key("read people's names").and(only_if(
                self.may(cx, Action::ManageKeys),
                Failure::Forbidden("Only people, admins and managers may read people's names."),
            )),
            Action::ManagePeople => for_admins("manage people", "Only an admin may manage people."),
            Action::ManageDomains => {
                for_admins("manage domains", "Only an admin may manage domains.")
            }
            Action::Import(owner) => {
                needs_key("import links").and(cx.needs(Role::Manager, owner, NOT_A_MEMBER))
            }
            Action::Upload => needs_key("import links").and(only_if(
                self.may(cx, Action::ManageKeys),
                Failure::Forbidden("Only an admin or a team's manager may import links."),
            )),
            Action::ImportOn(all, domain, owner) => {
                only_if(self.works_on(cx, domain), OTHER_DOMAIN)?;
                only_if(is_admin || all.admits(domain, owner), CLOSED_DOMAIN)
            }
            Action::TransferAll => {
                for_admins(
                    "move all of a store",
                    "Only an admin may export or import all of a store.",
                )?;
                only_if(
                    cx.key().is_none_or(|key| key.rights.expires_at.is_none()),
                    Failure::Forbidden(
                        "A key that expires may not export or import all of a store, whose keys and secrets would outlast it.",
                    ),
                )
            }
        }
    }

    pub fn may(&self, cx: &Context, action: Action) -> bool {
        self.authorize(cx, action).is_ok()
    }

    fn needs_for_link(&self, cx: &Context, role: Role, link: &Link) -> Result<()> {
        if let Principal::Token(hash) = cx.principal {
            let is_public = self.known_domains.audience_of(link).is_public();
            return only_if(link.token == Some(hash) && is_public, NOT_YOURS);
        }
        cx.needs(role, link.owner.as_ref(), NOT_YOURS)?;
        only_if(self.works_on(cx, link.code.domain().as_ref()), OTHER_DOMAIN)
    }

    /// `None` is the default domain.
    pub(crate) fn works_on(&self, cx: &Context, domain: Option<&Host>) -> bool {
        let hosts = cx.key().and_then(|key| key.rights.domains.as_ref());
        // The default domain may have had another host when the key was issued.
        let is_default = |host: &Host| {
            *host == self.public_url.host()
                || self
                    .known_domains
                    .get()
                    .is_some_and(|all| all.hosts().default.public_hosts.contains(host))
        };
        hosts.is_none_or(|hosts| {
            domain.map_or_else(|| hosts.iter().any(is_default), |it| hosts.contains(it))
        })
    }

    /// Nobody gives a key more than they have themselves.
    fn may_grant(&self, cx: &Context, key: &Key) -> Result<()> {
        let more = Failure::MoreThanHeld;
        let own = cx.key();
        let ends_in_time =
            within(own.and_then(|it| it.rights.expires_at), key.rights.expires_at, |it, own| {
                it <= own
            });
        if cx.is_admin() {
            // Or an admin key for a day could make itself one for ever.
            return only_if(!key.admin || ends_in_time, more("expiresAt"));
        }
        cx.needs(Role::Manager, Some(&key.owner), NOT_A_MEMBER)?;
        only_if(!key.admin, more("admin"))?;
        only_if(ends_in_time, more("expiresAt"))?;
        only_if(keeps_to_domains(cx, key), more("domains"))?;
        let rate = |key: Option<&Key>| key.and_then(|key| key.rate).or(self.key_rate);
        only_if(within(rate(own), rate(Some(key)), Rate::is_within), more("rateLimit"))?;
        let allowance = |key: &Key| key.allowance.map(|it| it.rate);
        only_if(within(own.and_then(allowance), allowance(key), Rate::is_within), more("allowance"))
    }
}

const NOT_A_MEMBER: Failure =
    Failure::Forbidden("You are not in this team. Ask one of its managers.");

fn only_if(allowed: bool, refusal: Failure) -> Result<()> {
    if allowed { Ok(()) } else { Err(refusal) }
}

fn keeps_to_domains(cx: &Context, key: &Key) -> bool {
    let own = cx.key().and_then(|own| own.rights.domains.as_ref());
    within(own, key.rights.domains.as_ref(), |hosts, own| hosts.iter().all(|it| own.contains(it)))
}

/// Whether `given` keeps to the limit `held`. For both, `None` is no limit.
fn within<T>(held: Option<T>, given: Option<T>, keeps_to: impl Fn(T, T) -> bool) -> bool {
    held.is_none_or(|held| given.is_some_and(|given| keeps_to(given, held)))
}

impl Context {
    pub fn is_admin(&self) -> bool {
        match &self.principal {
            Principal::Operator | Principal::System => true,
            Principal::Key(it, _) => it.key.admin,
            Principal::Person(person) => person.is_admin,
            Principal::Anonymous | Principal::Token(_) => false,
        }
    }

    /// Whether `other`, the same caller a moment later, may do just the same.
    pub fn has_rights_of(&self, other: &Self) -> bool {
        let rights = |cx: &Self| {
            (
                cx.is_admin(),
                cx.key().map(|it| it.rights.clone()),
                cx.person().map(|it| it.teams.clone()),
            )
        };
        rights(self) == rights(other)
    }

    /// Those that the caller was given in a team, the highest first.
    pub fn roles_in(&self, owner: &Owner) -> &[Role] {
        match &self.principal {
            Principal::Key(it, _) if it.key.owner == *owner => {
                std::slice::from_ref(&it.key.rights.role)
            }
            Principal::Person(person) => person.teams.get(owner).map_or(&[], Vec::as_slice),
            _ => &[],
        }
    }

    /// In any role.
    fn is_member_of(&self, owner: Option<&Owner>) -> bool {
        owner.is_some_and(|it| !self.roles_in(it).is_empty())
    }

    /// An admin has every role, also where there is no owner.
    pub(crate) fn has_role(&self, role: Role, owner: Option<&Owner>) -> bool {
        self.is_admin()
            || owner.is_some_and(|it| self.roles_in(it).iter().any(|held| held.includes(role)))
    }

    /// A member is told which role they lack, and anyone else gets `for_others`.
    fn needs(&self, role: Role, owner: Option<&Owner>, for_others: Failure) -> Result<()> {
        let held = owner.and_then(|owner| self.roles_in(owner).first());
        only_if(
            self.has_role(role, owner),
            held.map_or(for_others, |&held| Failure::LacksRole { held, needed: role }),
        )
    }
}
