//! Finds the link for a visit that is not in memory under its whole path.
//!
//! The path may name a link, or go on from the name of one that forwards paths. That one lists the
//! names below it, so once it is in memory the store need not be asked about any other path.

use std::sync::Arc;

use linklet_cache::{MissLimit, Reach, Resolver, Unresolved};
use linklet_core::{
    ClientAddress, Host, Time,
    links::{Code, Route},
};

use crate::dead_ends::DeadEnd;

pub(crate) struct Finder {
    pub(crate) resolver: Arc<Resolver>,
    pub(crate) scans: MissLimit,
}

pub(crate) struct Wanted<'path, 'a> {
    /// As it was sent, without its leading slash.
    pub(crate) path: &'path str,
    /// The whole path as a code, if it can be one.
    pub(crate) code: Option<&'a Code>,
    pub(crate) domain: Option<&'a Host>,
}

/// A link, as it was found under a name.
pub(crate) struct Named {
    pub(crate) route: Route,
    pub(crate) further: Option<FurtherName>,
}

/// For a name that a rename has given to a link.
pub(crate) struct FurtherName {
    /// Where the link is stored.
    pub(crate) key: Code,
    pub(crate) is_alias: bool,
}

/// A link and, if it forwards the path, its own name and what is left of the path.
pub(crate) type Found<'a> = (Named, Option<Name<'a>>);
type Name<'a> = (Code, &'a str);

impl Finder {
    #[inline]
    pub(crate) fn in_memory(&self, name: &Code, now: Time) -> Option<Named> {
        let route = self.resolver.in_memory(name, now)?;
        let Some(key) = route.stands_for(name) else { return Some(Named { route, further: None }) };
        Some(Named::through(route, self.resolver.in_memory(&key, now)?.into(), key))
    }

    /// `client` is asked for only if memory does not have the answer. One that cannot be told from
    /// the others has no limit on scans, since a scanner would lock them all out.
    pub(crate) async fn find<'a>(
        &self,
        Wanted { path, code, domain }: Wanted<'a, '_>,
        client: impl Fn() -> Option<ClientAddress>,
    ) -> Result<Found<'a>, DeadEnd> {
        let above: Vec<_> =
            Code::above_visit(path).map(|(it, rest)| (it.on(domain), rest)).collect();
        let (search, now) = (Search { finder: self, client: &client }, Time::now());
        let in_memory = above.iter().enumerate().find_map(|(place, (name, _))| {
            Some((place, self.in_memory(name, now).filter(Named::forwards_paths)?))
        });
        let (place, forwarder) = match in_memory {
            Some(found) => found,
            None => match search.cold(code, &above).await? {
                Cold::Whole(route) => return Ok((route, None)),
                Cold::Forwarder(place, route) => (place, route),
            },
        };
        let is_listed = |name: &Code| {
            forwarder.route.policy.as_ref().is_some_and(|it| it.may_have_name_below(name))
        };
        if let Some(code) = code.filter(|code| is_listed(code))
            && let Some(route) = search.link(code).await?
        {
            return Ok((route, None));
        }
        for (name, rest) in above[place + 1..].iter().rev().filter(|(name, _)| is_listed(name)) {
            if let Some(route) = search.link(name).await?.filter(Named::forwards_paths) {
                return Ok((route, Some((name.clone(), rest))));
            }
        }
        // What a sentence leaves stuck to `/jira/` is not a path.
        let (name, rest) = &above[place];
        Ok((forwarder, (code != Some(name)).then(|| (name.clone(), *rest))))
    }
}

impl Named {
    /// Once its link is gone, a further name is only held, and answers as a dead link.
    fn through(name: Route, link: Option<Route>, key: Code) -> Self {
        match link.filter(|link| link.id == name.id) {
            Some(route) => {
                Self { route, further: Some(FurtherName { key, is_alias: name.is_alias }) }
            }
            None => Self { route: name, further: None },
        }
    }

    fn forwards_paths(&self) -> bool {
        self.route.forwards_paths()
    }
}

/// Looks `name` up, and then the link for which it may be a further name.
async fn follow<E, F: Future<Output = Result<Option<Route>, E>>>(
    name: &Code,
    look_up: impl Fn(Code) -> F,
) -> Result<Option<Named>, E> {
    let Some(route) = look_up(name.clone()).await? else { return Ok(None) };
    let Some(key) = route.stands_for(name) else { return Ok(Some(Named { route, further: None })) };
    Ok(Some(Named::through(route, look_up(key.clone()).await?, key)))
}

struct Search<'a, C> {
    finder: &'a Finder,
    client: &'a C,
}

enum Cold {
    Whole(Named),
    /// With its place among the names above.
    Forwarder(usize, Named),
}

impl<C: Fn() -> Option<ClientAddress>> Search<'_, C> {
    /// A whole path with capitals comes last. Else anyone could take the visits of the code
    /// `Xk3pQ9zL` with the alias `xk3pq9zl/setup`.
    async fn cold(&self, code: Option<&Code>, above: &[Name<'_>]) -> Result<Cold, DeadEnd> {
        let mut names: Vec<_> =
            above.iter().enumerate().map(|(at, it)| (&it.0, Some(at))).collect();
        if let Some(code) = code {
            names.insert(if code.lower_case().is_some() { names.len() } else { 0 }, (code, None));
        }
        let mut failure = None;
        for (name, place) in names {
            // After one failure only the caches are asked, since the visitor has waited enough.
            let found = match failure {
                None => self.link(name).await,
                Some(_) => {
                    let cached = |code| async move {
                        self.finder.resolver.resolve(&code, Reach::Caches).await
                    };
                    follow(name, cached).await.or(Ok(None))
                }
            };
            match (found, place) {
                (Ok(Some(route)), None) => return Ok(Cold::Whole(route)),
                (Ok(Some(route)), Some(place)) if route.forwards_paths() => {
                    return Ok(Cold::Forwarder(place, route));
                }
                (Ok(_), _) => {}
                (Err(end), _) => failure = Some(end),
            }
        }
        if let Some(name) = code.or(above.first().map(|it| &it.0)).filter(|_| failure.is_none())
            && let Some(client) = (self.client)()
        {
            self.finder.scans.missed_code(client, name);
        }
        Err(failure.unwrap_or(DeadEnd::Missing))
    }

    async fn link(&self, name: &Code) -> Result<Option<Named>, DeadEnd> {
        follow(name, |code| async move { self.route(&code).await }).await
    }

    async fn route(&self, code: &Code) -> Result<Option<Route>, DeadEnd> {
        if let Some(route) = self.finder.resolver.in_memory(code, Time::now()) {
            return Ok(Some(route));
        }
        let (client, scans) = ((self.client)(), &self.finder.scans);
        let limited = client.and_then(|client| scans.check(client).err());
        let reach = if limited.is_some() { Reach::Caches } else { Reach::Store };
        let found = self.finder.resolver.resolve(code, reach).await;
        let found =
            found.map_err(|Unresolved| limited.map_or(DeadEnd::Unavailable, DeadEnd::Scanning))?;
        if let Some(alias) =
            code.lower_case().filter(|_| found.as_ref().is_some_and(|it| it.is_alias))
            && let Some(client) = client
        {
            scans.found_by_variant(client, code, &alias);
        }
        Ok(found)
    }
}
