//! `/v1/domains` and `/-/domain-check`.

use axum::{
    Json,
    extract::State,
    http::{StatusCode, request::Parts},
};
use linklet_app::{Failure, InField, access::Action, domains::DomainEdit};
use linklet_core::{
    Host, Invalid, Owner,
    domains::{AppFile, DefaultDomain, Domain, Fallback},
    links::Code,
};
use linklet_serve::{Head, Peer};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::{qr_style::ShownQrStyle, visitor_pages::ShownVisitorPages};
use crate::http::{
    api::{Api, Shared},
    body::{JsonBody, present},
    caller::Caller,
    links::link::ShownAudience,
    params::{HostInPath, NoQuery, Query, optional},
    problem::Result,
};

#[derive(Deserialize, ToSchema)]
#[schema(as = NewDomain, example = json!({"host": "go.example.de", "otherHosts": ["www.go.example.de"]}))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct AddBody {
    host: String,
    /// Where `/` leads.
    home_url: Option<String>,
    /// Where an unknown code leads. `{path}` stands for what was asked for.
    not_found_url: Option<String>,
    /// Where a dead link leads.
    gone_url: Option<String>,
    /// Who may make links here, beside admins. Null is whoever may make links at all.
    owners: Option<Vec<String>>,
    /// They lead to the same links.
    other_hosts: Option<Vec<String>>,
    /// No link here is for more people than this, whenever it was made.
    #[schema(value_type = Option<ShownAudience>)]
    audience: Option<String>,
    qr_style: Option<ShownQrStyle>,
    visitor_pages: Option<ShownVisitorPages>,
    /// The JSON of `/.well-known/apple-app-site-association`.
    #[schema(value_type = Option<Object>)]
    apple_app_site_association: Option<Value>,
    /// The JSON of `/.well-known/assetlinks.json`.
    #[schema(value_type = Option<Vec<Object>>)]
    asset_links: Option<Value>,
}

/// A field that is absent stays as it is, and `null` clears it.
#[derive(Deserialize, ToSchema)]
#[schema(as = DomainEdit, example = json!({"notFoundUrl": "https://old.example.de/{path}"}))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct EditBody {
    #[serde(default, deserialize_with = "present")]
    home_url: Option<Option<String>>,
    #[serde(default, deserialize_with = "present")]
    not_found_url: Option<Option<String>>,
    #[serde(default, deserialize_with = "present")]
    gone_url: Option<Option<String>>,
    #[serde(default, deserialize_with = "present")]
    owners: Option<Option<Vec<String>>>,
    #[serde(default, deserialize_with = "present")]
    other_hosts: Option<Option<Vec<String>>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<ShownAudience>)]
    audience: Option<Option<String>>,
    #[serde(default, deserialize_with = "present")]
    qr_style: Option<Option<ShownQrStyle>>,
    #[serde(default, deserialize_with = "present")]
    visitor_pages: Option<Option<ShownVisitorPages>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<Object>)]
    apple_app_site_association: Option<Option<Value>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<Vec<Object>>)]
    asset_links: Option<Option<Value>>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Domain)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ShownDomain {
    /// In lower case and ASCII.
    host: String,
    #[schema(required)]
    home_url: Option<String>,
    #[schema(required)]
    not_found_url: Option<String>,
    #[schema(required)]
    gone_url: Option<String>,
    #[schema(required)]
    owners: Option<Vec<String>>,
    other_hosts: Vec<String>,
    audience: ShownAudience,
    /// For the default domain: the hosts of its earlier public URLs, which still lead to it.
    former_hosts: Vec<String>,
    #[schema(required)]
    qr_style: Option<ShownQrStyle>,
    #[schema(required)]
    visitor_pages: Option<ShownVisitorPages>,
    #[schema(value_type = Option<Object>, required)]
    apple_app_site_association: Option<Value>,
    #[schema(value_type = Option<Vec<Object>>, required)]
    asset_links: Option<Value>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct DomainList {
    /// That of the public URL. Its three URLs are settings, and null here.
    default: ShownDomain,
    /// All others.
    items: Vec<ShownDomain>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct DomainQuery {
    /// The link's domain, unless it is the default one.
    pub(crate) domain: Option<String>,
}

/// Add a domain
#[utoipa::path(post, path = "/v1/domains", operation_id = "createDomain", tag = "domains",
    request_body = AddBody,
    responses((status = 201, description = "Every process serves it within 2 s", body = ShownDomain)))]
pub(crate) async fn add(
    State(api): Shared,
    Caller(cx, _): Caller,
    _: NoQuery,
    JsonBody(body): JsonBody<AddBody>,
) -> Result<(StatusCode, Json<ShownDomain>)> {
    api.app.access.authorize(&cx, Action::ManageDomains)?;
    let host = body.host.parse().in_field("host")?;
    let edit = EditBody {
        home_url: Some(body.home_url),
        not_found_url: Some(body.not_found_url),
        gone_url: Some(body.gone_url),
        owners: Some(body.owners),
        other_hosts: Some(body.other_hosts),
        audience: Some(body.audience),
        qr_style: Some(body.qr_style),
        visitor_pages: Some(body.visitor_pages),
        apple_app_site_association: Some(body.apple_app_site_association),
        asset_links: Some(body.asset_links),
    };
    Ok((
        StatusCode::CREATED,
        Json(shown(&api.app.domains.add_domain(&cx, host, edit.check()?).await?)),
    ))
}

/// List the domains
#[utoipa::path(get, path = "/v1/domains", operation_id = "listDomains", tag = "domains",
    responses((status = 200, description = "The domains", body = DomainList)))]
pub(crate) async fn list(
    State(api): Shared,
    Caller(cx, _): Caller,
    _: NoQuery,
) -> Result<Json<DomainList>> {
    api.app.access.authorize(&cx, Action::ManageDomains)?;
    let all = api.app.domains.latest().await?;
    Ok(Json(DomainList {
        default: api.shown_default(&all.hosts().default),
        items: all.iter().map(shown).collect(),
    }))
}

/// Change a domain
///
/// The default domain goes by the public URL's host, and takes all but the three URLs.
#[utoipa::path(patch, path = "/v1/domains/{host}", operation_id = "editDomain", tag = "domains",
    params(("host" = String, Path)), request_body = EditBody,
    responses((status = 200, description = "The domain as it is now", body = ShownDomain)))]
pub(crate) async fn edit(
    State(api): Shared,
    Caller(cx, _): Caller,
    HostInPath(host): HostInPath,
    _: NoQuery,
    JsonBody(body): JsonBody<EditBody>,
) -> Result<Json<ShownDomain>> {
    api.app.access.authorize(&cx, Action::ManageDomains)?;
    if host == api.public_url.host() {
        return Ok(Json(
            api.shown_default(&api.app.domains.edit_default(&cx, body.check()?).await?),
        ));
    }
    Ok(Json(shown(&api.app.domains.edit_domain(&cx, host, body.check()?).await?)))
}

/// Remove a domain that has no links
#[utoipa::path(delete, path = "/v1/domains/{host}", operation_id = "deleteDomain", tag = "domains",
    params(("host" = String, Path)),
    responses((status = 204, description = "Its short URLs now answer 404 or 410")))]
pub(crate) async fn remove(
    State(api): Shared,
    Caller(cx, _): Caller,
    HostInPath(host): HostInPath,
    _: NoQuery,
) -> Result<StatusCode> {
    api.app.domains.remove_domain(&cx, host).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Tells a proxy whether it should get a certificate for a host.
pub(crate) async fn check(
    State(api): Shared,
    Query(query): Query<DomainQuery>,
) -> Result<&'static str> {
    let text = query.domain.ok_or_else(|| Failure::invalid("domain", "is missing"))?;
    api.app.domains.named(&Host::of_reference(&text).in_field("domain")?).await?;
    Ok("ok\n")
}

impl Api {
    fn shown_default(&self, default: &DefaultDomain) -> ShownDomain {
        let domain = default.as_domain(self.public_url.host());
        let former = default.public_hosts.iter().filter(|host| **host != domain.host);
        ShownDomain { former_hosts: former.map(Host::to_string).collect(), ..shown(&domain) }
    }

    /// The own host of the domain that a parameter names. `None` is the default domain.
    pub(crate) async fn domain(&self, named: Option<&str>) -> Result<Option<Host>, Failure> {
        let Some(host) = reference(named)? else { return Ok(None) };
        Ok(self.app.domains.named(&host).await?.map(|domain| domain.host.clone()))
    }

    pub(crate) async fn on_domain(
        &self,
        code: Code,
        named: Option<String>,
    ) -> Result<Code, Failure> {
        Ok(code.on(self.domain(named.as_deref()).await?.as_ref()))
    }

    /// The domain that a request was sent to, as for a visit.
    pub(crate) async fn visited(&self, request: &Parts) -> Result<Option<Domain>, Failure> {
        self.app.domains.current().await?;
        let headers = Head::headers_of(request);
        let head = Head::of(request, &headers);
        let hosts = self.proxies.hosts(Peer::of(&request.extensions), &head);
        let domain = self.app.domains.known.of_request(hosts, &self.public_url.host());
        Ok(domain.ok().flatten().as_deref().cloned())
    }
}

/// A form sends the fields that were left empty too.
pub(crate) fn reference(named: Option<&str>) -> Result<Option<Host>, Failure> {
    named.filter(|text| !text.is_empty()).map(Host::of_reference).transpose().in_field("domain")
}

impl EditBody {
    fn check(self) -> Result<DomainEdit, Failure> {
        let url =
            |url: Option<Option<String>>, field| url.map(|it| optional(it, field)).transpose();
        let owners = |names: Option<Vec<String>>| {
            let owners = names.map(|names| each::<Owner>(&names)).transpose()?;
            Ok(owners.map(|owners| owners.iter().map(Owner::to_string).collect()))
        };
        let hosts = |names: Option<Vec<String>>| each(&names.unwrap_or_default());
        let file = |content: Option<Option<Value>>, file: AppFile, field| {
            content.map(|it| it.map(|it| file.check(it)).transpose()).transpose().in_field(field)
        };
        Ok(DomainEdit {
            qr_style: self
                .qr_style
                .map(|it| it.map(ShownQrStyle::check).transpose())
                .transpose()?,
            visitor_pages: self
                .visitor_pages
                .map(|it| it.map_or(Ok(None), ShownVisitorPages::check))
                .transpose()?,
            apple_app_site_association: file(
                self.apple_app_site_association,
                AppFile::Apple,
                "appleAppSiteAssociation",
            )?,
            asset_links: file(self.asset_links, AppFile::Android, "assetLinks")?,
            audience: self
                .audience
                .map(|it| optional(it, "audience"))
                .transpose()?
                .map(Option::unwrap_or_default),
            home_url: url(self.home_url, "homeUrl")?,
            not_found_url: url(self.not_found_url, "notFoundUrl")?,
            gone_url: url(self.gone_url, "goneUrl")?,
            owners: self.owners.map(owners).transpose().in_field("owners")?,
            other_hosts: self.other_hosts.map(hosts).transpose().in_field("otherHosts")?,
        })
    }
}

fn each<T: std::str::FromStr<Err = Invalid>>(texts: &[String]) -> Result<Vec<T>, Invalid> {
    texts.iter().map(|text| text.parse().map_err(|why| Invalid(format!("each {why}")))).collect()
}

fn shown(domain: &Domain) -> ShownDomain {
    let text = |url: &Option<Fallback>| url.as_ref().map(|url| url.as_str().to_owned());
    ShownDomain {
        host: domain.host.to_string(),
        home_url: text(&domain.fallbacks.home_url),
        not_found_url: text(&domain.fallbacks.not_found_url),
        gone_url: text(&domain.fallbacks.gone_url),
        owners: domain.owners.clone(),
        other_hosts: domain.other_hosts.iter().map(Host::to_string).collect(),
        audience: domain.audience.into(),
        former_hosts: Vec::new(),
        qr_style: domain.branding.qr_style.as_ref().map(ShownQrStyle::of),
        visitor_pages: domain.branding.visitor_pages.as_ref().map(ShownVisitorPages::of),
        apple_app_site_association: domain.branding.apple_app_site_association.clone(),
        asset_links: domain.branding.asset_links.clone(),
    }
}
