//! Who is asking, and under which request id.

use std::{
    collections::BTreeMap,
    fmt,
    net::{IpAddr, Ipv6Addr},
    sync::Arc,
};

use linklet_core::{
    Actor, ActorKind, ClientAddress, Digest, Owner, Title,
    access::{Key, PersonId, Profile, Role, Secret},
    event::Via,
    history::EditId,
    links::Code,
};

use crate::failure::Failure;

/// Goes with one request through every use case.
#[derive(Clone)]
pub struct Context {
    pub request_id: Arc<str>,
    pub principal: Principal,
    pub address: ClientAddress,
    /// From this machine, to this machine, and through no proxy.
    pub is_local: bool,
    pub via: Via,
    /// The bulk edit that is under way.
    pub edit_id: Option<EditId>,
}

#[derive(Clone)]
pub enum Principal {
    Anonymous,
    /// The bearer of a manage token, which only a link can confirm.
    Token(Digest),
    Key(Arc<Bearer>, Secret),
    Person(Arc<SignedIn>),
    /// Someone at the command line, who holds the store's own credentials.
    Operator,
    /// Linklet itself, in work that nobody asked for. It leaves no event.
    System,
}

pub struct Bearer {
    pub key: Key,
    /// The limited keys through which it was issued, the nearest first. It draws on each of them.
    pub issuers: Vec<Key>,
}

impl From<Key> for Bearer {
    fn from(key: Key) -> Self {
        Self { key, issuers: Vec::new() }
    }
}

pub struct SignedIn {
    pub id: PersonId,
    pub profile: Profile,
    pub is_admin: bool,
    /// Their own space too. Each has at least one role, and the highest comes first.
    pub teams: BTreeMap<Owner, Vec<Role>>,
    /// Whose links this request makes and lists. They need not be in that team.
    pub acts_for: Owner,
    pub(crate) session: Secret,
}

impl Context {
    pub fn operator() -> Self {
        Self {
            request_id: "command-line".into(),
            principal: Principal::Operator,
            address: IpAddr::from(Ipv6Addr::LOCALHOST).into(),
            is_local: true,
            via: Via::CommandLine,
            edit_id: None,
        }
    }

    pub(crate) fn system() -> Self {
        Self { request_id: "background".into(), principal: Principal::System, ..Self::operator() }
    }

    /// For a write that only follows from the caller's, and is no event of its own.
    pub(crate) fn without_events(&self) -> Self {
        Self { principal: Principal::System, ..self.clone() }
    }

    pub fn key(&self) -> Option<&Key> {
        self.keys_drawn_on().next()
    }

    /// The caller's key, and then the limited keys through which that was issued.
    pub(crate) fn keys_drawn_on(&self) -> impl Iterator<Item = &Key> {
        let bearer =
            if let Principal::Key(bearer, _) = &self.principal { Some(bearer) } else { None };
        bearer.into_iter().flat_map(|it| [&it.key].into_iter().chain(&it.issuers))
    }

    pub fn person(&self) -> Option<&SignedIn> {
        match &self.principal {
            Principal::Person(person) => Some(person),
            _ => None,
        }
    }

    /// Whom the caller acts for.
    pub fn owner(&self) -> Option<&Owner> {
        self.key().map(|key| &key.owner).or(self.person().map(|person| &person.acts_for))
    }

    /// Whose share of the service the request uses. All keys of one owner are one party, since a manager
    /// can issue more.
    pub fn party(&self) -> String {
        match &self.principal {
            Principal::Key(it, _) => format!("owner {}", it.key.owner),
            Principal::Anonymous | Principal::Token(_) => self.address.to_string(),
            _ => self.to_string(),
        }
    }

    pub fn actor(&self) -> Actor {
        match &self.principal {
            Principal::Anonymous => ActorKind::Anonymous.into(),
            Principal::Token(_) => ActorKind::Token.into(),
            Principal::Key(it, _) => Actor::named(
                ActorKind::Key,
                it.key.id().as_str(),
                it.key.name.as_ref().map(Title::as_str),
            ),
            Principal::Person(it) => {
                Actor::named(ActorKind::Person, it.id.as_str(), Some(it.profile.label()))
            }
            Principal::Operator => ActorKind::Operator.into(),
            Principal::System => ActorKind::System.into(),
        }
    }

    /// The caller, if they are a person or a key.
    pub(crate) fn creator(&self) -> Option<Actor> {
        Some(self.actor()).filter(|actor| actor.id.is_some())
    }

    /// The one line that says what became of a link.
    pub(crate) fn log(&self, link: &Code, outcome: &str) {
        let link = link.as_str();
        tracing::info!(
            request = &*self.request_id,
            caller = self.to_string(),
            link,
            outcome,
            "link"
        );
    }

    /// For a failure that no answer will log: that of one item, or of a caller who has left.
    pub(crate) fn log_failure(&self, link: Option<&Code>, failure: &Failure) {
        self.log_refusal(link.or(failure.code()), failure.name());
    }

    pub fn log_refusal(&self, link: Option<&Code>, outcome: &str) {
        let (request, link) = (&*self.request_id, link.map(Code::as_str));
        tracing::info!(request, caller = self.to_string(), link, outcome, "refused");
    }
}

/// The caller, for the log. It holds no secret, and no hash of a token.
impl fmt::Display for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.principal {
            Principal::Anonymous => write!(f, "anonymous at {}", self.address),
            Principal::Token(_) => write!(f, "manage token at {}", self.address),
            Principal::Key(it, _) => write!(f, "key {} of {}", it.key.id(), it.key.owner),
            Principal::Person(person) => write!(f, "person {}", person.id),
            Principal::Operator => f.write_str("operator"),
            Principal::System => f.write_str("linklet"),
        }
    }
}
