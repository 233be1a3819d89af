//! `GET /v1/urls` and `GET /v1/link-count`.

use axum::{Json, extract::State};
use linklet_app::{
    Context, Failure, InField,
    links::{Condition, OnDomain, Page, Search, Total, Whose},
    stats::RankedPage,
};
use linklet_core::{
    Owner, Time,
    domains::Blocklist,
    links::{Code, Position, State as LinkState},
};
use serde::{Deserialize, Serialize};
use utoipa::{
    IntoParams, ToSchema,
    openapi::{ObjectBuilder, Type},
};

use super::link::WholeLink;
use crate::http::{
    api::{Api, Shared},
    caller::Caller,
    params::{Query, optional},
    problem::Result,
};

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ListQuery {
    /// Only links on this domain. The default domain goes by the public URL's host.
    domain: Option<String>,
    /// Only links to this target.
    long_url: Option<String>,
    /// Only links with a URL on this host or below it: those that a block of it would stop.
    target_host: Option<String>,
    /// Only links with this tag, in any case.
    tag: Option<String>,
    /// Only links in this state. `blocked` are those that an admin disabled, deleted ones too.
    #[param(schema_with = states)]
    state: Option<String>,
    /// A short URL, the host of a short domain, or words to find in the code, the title, the tags or any target. Case and accents do not matter.
    #[param(max_length = 200)]
    q: Option<String>,
    /// Another of your teams. For admins, any owner, or `*` for all links.
    owner: Option<String>,
    /// Only links that this person or key made, by its id.
    created_by: Option<String>,
    /// `created` (the default) has the newest first, and `clicks` the most clicked.
    sort: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 50)]
    limit: Option<usize>,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LinkPage {
    items: Vec<ListedLink>,
    /// Null on the last page. A page of large links may hold fewer than `limit`.
    #[schema(required)]
    next_cursor: Option<String>,
    /// How many links the whole list has, or at least how many. Null on all pages but the first.
    #[schema(required)]
    total: Option<usize>,
    /// False if the list may have more links than `total`.
    total_is_exact: bool,
    /// The search ran out of time before it had filled the page. `nextCursor` goes on from there.
    stopped_early: bool,
    /// The codes of links that were left out of this page because the store cannot read them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    damaged: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct ListedLink {
    #[serde(flatten)]
    link: WholeLink,
    /// Null if the statistics are out of reach.
    #[schema(required)]
    clicks: Option<u64>,
}

const STATES: [(&str, Condition); 8] = [
    ("active", Condition::In(LinkState::Active)),
    ("scheduled", Condition::In(LinkState::Scheduled)),
    ("usedUp", Condition::In(LinkState::UsedUp)),
    ("hostBlocked", Condition::In(LinkState::HostBlocked)),
    ("expired", Condition::In(LinkState::Expired)),
    ("disabled", Condition::In(LinkState::Disabled)),
    ("deleted", Condition::In(LinkState::Deleted)),
    ("blocked", Condition::Blocked),
];

/// List and search your links
#[utoipa::path(get, path = "/v1/urls", operation_id = "listLinks", tag = "links", params(ListQuery),
    responses((status = 200, description = "Deleted links come only by `state`", body = LinkPage)))]
pub(crate) async fn list(
    State(api): Shared,
    Caller(cx, _): Caller,
    Query(mut query): Query<ListQuery>,
) -> Result<Json<LinkPage>> {
    let by_clicks = match given(query.sort.take()).as_deref() {
        None | Some("created") => false,
        Some("clicks") => true,
        Some(_) => return Err(Failure::invalid("sort", "must be created or clicks").into()),
    };
    let last_clicks = if by_clicks { take_clicks(&mut query.cursor)? } else { 0 };
    let search = api.search(query).await?;
    let (page, clicks, cursor_start) = if by_clicks {
        let RankedPage { page, clicks, last_clicks } =
            api.app.stats.most_clicked(&cx, search.clone(), last_clicks).await?;
        (page, clicks.into_iter().map(Some).collect(), format!("{last_clicks}."))
    } else {
        let page = api.app.links.find(&cx, search.clone()).await?;
        let clicks = api.app.stats.clicks_of(&page.links).await;
        (page, clicks, String::new())
    };
    let total = if search.before.is_none() {
        Some(api.total(&cx, search, &page, by_clicks).await?)
    } else {
        None
    };
    let left = api.app.links.visits_left(&page.links).await.unwrap_or_default();
    let links = page.links.iter().zip(clicks);
    Ok(Json(LinkPage {
        items: links
            .map(|(link, clicks)| ListedLink { link: api.whole(link, &left), clicks })
            .collect(),
        next_cursor: page.next.as_ref().map(|at| cursor_start + &api.cursor_of(at)),
        total_is_exact: total.as_ref().is_some_and(|it| it.is_exact),
        total: total.map(|it| it.links),
        stopped_early: page.stopped_early,
        damaged: page.damaged.iter().map(Code::to_string).collect(),
    }))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LinkCount {
    /// Those that this request has counted.
    count: usize,
    /// Null when all are counted. Else send the same request with this as `cursor`, and add the counts up.
    #[schema(required)]
    next_cursor: Option<String>,
}

/// Count your links
///
/// It takes the filters of the list, and counts for as long as a search may take.
#[utoipa::path(get, path = "/v1/link-count", operation_id = "countLinks", tag = "links", params(ListQuery),
    responses((status = 200, description = "How many there are", body = LinkCount)))]
pub(crate) async fn count(
    State(api): Shared,
    Caller(cx, _): Caller,
    Query(query): Query<ListQuery>,
) -> Result<Json<LinkCount>> {
    let search = api.search(ListQuery { sort: None, ..query }).await?;
    let (count, next) = api.app.links.count_on(&cx, search).await?;
    Ok(Json(LinkCount { count, next_cursor: next.map(|at| api.cursor_of(&at)) }))
}

/// The cursor of a list by clicks starts with those of its last link.
fn take_clicks(cursor: &mut Option<String>) -> Result<u64, Failure> {
    let Some(whole) = given(cursor.take()) else { return Ok(0) };
    let (clicks, rest) = whole.split_once('.').unwrap_or_default();
    *cursor = Some(rest.into());
    clicks.parse().map_err(|_| {
        Failure::invalid("cursor", "must be the nextCursor of an earlier page in the same order")
    })
}

impl Api {
    async fn total(
        &self,
        cx: &Context,
        search: Search,
        first: &Page,
        by_clicks: bool,
    ) -> Result<Total, Failure> {
        let (links, shown) = (&self.app.links, first.links.len());
        Ok(match &first.next {
            None => Total { links: shown, is_exact: true },
            Some(_) if by_clicks => {
                let all = links.count(cx, &search).await?;
                Total { links: all.links.max(shown), ..all }
            }
            next => {
                let rest = links.count(cx, &Search { before: next.clone(), ..search }).await?;
                Total { links: shown + rest.links, ..rest }
            }
        })
    }

    /// For the routes that cover many links.
    pub(crate) async fn search_all(
        &self,
        domain: Option<String>,
        tag: Option<String>,
        owner: Option<String>,
    ) -> Result<Search, Failure> {
        self.search(ListQuery { domain, tag, owner, ..ListQuery::default() }).await
    }

    pub(crate) async fn search(&self, query: ListQuery) -> Result<Search, Failure> {
        if query.sort.is_some() {
            return Err(Failure::invalid("sort", "is only for GET /v1/urls"));
        }
        let target = given(query.long_url).map(|url| self.targets().normalize(&url));
        let host = given(query.target_host)
            .map(|it| Blocklist::read_host(&it))
            .transpose()
            .in_field("targetHost")?;
        let text = short_enough(query.q)?;
        let code = self.app.domains.current().await?.code_in(text.trim(), &self.public_url);
        Ok(Search {
            whose: whose(query.owner)?,
            domain: self.domains_to_list(query.domain.as_deref()).await?,
            target: target.transpose().in_field("longUrl")?,
            target_host: host.map(|host| Blocklist::of([host].into_iter()).into()),
            tag: optional(given(query.tag), "tag")?,
            created_by: given(query.created_by),
            condition: given(query.state)
                .as_deref()
                .map_or(Ok(Condition::NotDeleted), condition)?,
            text: code.as_ref().map_or(text, |code| code.name().into()),
            code,
            before: given(query.cursor).map(|cursor| self.read_cursor(&cursor)).transpose()?,
            rules: self.targets(),
            except: Default::default(),
            limit: limit(query.limit)?,
        })
    }

    pub(crate) async fn domains_to_list(&self, named: Option<&str>) -> Result<OnDomain, Failure> {
        Ok(match named {
            None | Some("" | "*") => OnDomain::Any,
            named => OnDomain::One(self.domain(named).await.map_err(Failure::in_domain_field)?),
        })
    }

    pub(crate) fn cursor_of(&self, at: &Position) -> String {
        let store = self.known_store.id().map(|id| format!("-{id}")).unwrap_or_default();
        hex::encode(format!("{} {}", at.time.millis(), at.code)) + &store
    }

    fn read_cursor(&self, cursor: &str) -> Result<Position, Failure> {
        let (place, store) =
            cursor.split_once('-').map_or((cursor, None), |(place, id)| (place, Some(id)));
        let read = || {
            let text = String::from_utf8(hex::decode(place).ok()?).ok()?;
            let (time, code) = text.split_once(' ')?;
            Some(Position {
                time: Time::from_millis(time.parse().ok()?),
                code: Code::from_stored(code),
            })
        };
        let refused = |why| Failure::invalid("cursor", why);
        let position =
            read().ok_or_else(|| refused("must be the nextCursor of an earlier page"))?;
        match store.zip(self.known_store.id()) {
            Some((named, own)) if named != own => {
                Err(refused("is from another store; begin again without it"))
            }
            _ => Ok(position),
        }
    }
}

/// A form sends the fields that were left empty too.
pub(crate) fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

pub(crate) fn short_enough(q: Option<String>) -> Result<String, Failure> {
    let text = q.unwrap_or_default();
    if text.chars().count() > 200 {
        return Err(Failure::invalid("q", "must be at most 200 characters long"));
    }
    Ok(text)
}

pub(crate) fn whose(owner: Option<String>) -> Result<Whose, Failure> {
    Ok(match given(owner) {
        Some(owner) if owner == Owner::EVERYONE => Whose::Everyone,
        owner => optional(owner, "owner")?.map_or(Whose::Own, Whose::Of),
    })
}

fn condition(state: &str) -> Result<Condition, Failure> {
    let known = STATES.into_iter().find(|known| known.0 == state).map(|known| known.1);
    known.ok_or_else(|| {
        Failure::invalid("state", format!("must be one of {}", STATES.map(|it| it.0).join(", ")))
    })
}

fn states() -> ObjectBuilder {
    ObjectBuilder::new().schema_type(Type::String).enum_values(Some(STATES.map(|state| state.0)))
}

pub(crate) fn limit(limit: Option<usize>) -> Result<usize, Failure> {
    match limit.unwrap_or(50) {
        limit @ 1..=1000 => Ok(limit),
        _ => Err(Failure::invalid("limit", "must be from 1 to 1000")),
    }
}

impl ListQuery {
    /// As the filter of a change to many links, which must not be all of them by oversight.
    pub(crate) fn into_filter(self, cursor: Option<String>) -> Result<Self, Failure> {
        if self.limit.is_some() || self.cursor.is_some() {
            return Err(Failure::invalid("filter", "takes no limit and no cursor"));
        }
        let narrowing =
            [&self.long_url, &self.target_host, &self.tag, &self.state, &self.q, &self.created_by];
        let scope = [&self.owner, &self.domain];
        // As from a script's variable that is not set.
        if narrowing.into_iter().chain(scope).flatten().any(|value| value.trim().is_empty()) {
            return Err(Failure::invalid(
                "filter",
                "has an empty value; leave out what should not narrow it",
            ));
        }
        match narrowing.into_iter().any(Option::is_some)
            || scope.into_iter().flatten().any(|it| it != "*")
        {
            true => Ok(Self { cursor, ..self }),
            false => {
                Err(Failure::invalid("filter", "is empty; for all of an owner's links, give owner"))
            }
        }
    }
}
