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
}

#[derive(Clone)]
pub enum Principal {
    Anonymous,
    /// The bearer of a manage token, which only a link can confirm.
    Token(Digest),
    Key(Arc<Key>, Secret),
    Person(Arc<SignedIn>),
    /// Someone at the command line, who holds the store's own credentials.
    Operator,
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
        }
    }

    pub fn key(&self) -> Option<&Key> {
        match &self.principal {
            Principal::Key(key, _) => Some(key),
            _ => None,
        }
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

    pub fn actor(&self) -> Actor {
        match &self.principal {
            Principal::Anonymous => ActorKind::Anonymous.into(),
            Principal::Token(_) => ActorKind::Token.into(),
            Principal::Key(key, _) => Actor::named(
                ActorKind::Key,
                key.id().as_str(),
                key.name.as_ref().map(Title::as_str),
            ),
            Principal::Person(it) => {
                Actor::named(ActorKind::Person, it.id.as_str(), Some(it.profile.label()))
            }
            Principal::Operator => ActorKind::Operator.into(),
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
            Principal::Key(key, _) => write!(f, "key {} of {}", key.id(), key.owner),
            Principal::Person(person) => write!(f, "person {}", person.id),
            Principal::Operator => f.write_str("operator"),
        }
    }
}
