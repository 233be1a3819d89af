//! `POST /v1/bulk/edit`.

use std::collections::{BTreeMap, HashSet};

use axum::{
    Json,
    extract::{Request, State},
};
use linklet_app::{
    Context, Failure, InField,
    access::Action,
    links::{BulkChange, BulkOutcome, BulkRun, Resume, Selection, UrlReplacement},
};
use linklet_core::{Tag, Time, history::EditId, links::Code};
use linklet_serve::Problem;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{list::ListQuery, urls::EditBody};
use crate::http::{
    api::{Api, Shared},
    body,
    caller::Caller,
    history::events::{ShownChange, shown_changes},
    params::{NoQuery, optional},
    problem::{Result, problem},
};

/// Give either `codes` or `filter`.
#[derive(Deserialize, ToSchema)]
#[schema(as = BulkEdit, example = json!({"filter": {"tag": "print"}, "change": {"addTags": ["2031"]}, "dryRun": true}))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct BulkEditBody {
    /// Each is a code on the default domain, `code@host` on another, or a short URL.
    #[schema(max_items = 10000)]
    codes: Option<Vec<String>>,
    /// The filters of `GET /v1/urls`: `domain`, `longUrl`, `targetHost`, `tag`, `state`, `q`, `owner` and `createdBy`.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    filter: Option<ListQuery>,
    /// The fields of a `PATCH`, and `addTags`, `removeTags` and `replaceInUrl: {from, to}`. Or else `delete: true` alone.
    #[schema(value_type = BTreeMap<String, Value>)]
    change: Map<String, Value>,
    /// Answer as if, and write nothing.
    dry_run: Option<bool>,
    /// The `startedAt` of a dry run. A link that was made since is passed over, and one that was changed since fails.
    #[schema(format = DateTime)]
    unchanged_since: Option<String>,
    /// The `nextCursor` of the same request before.
    cursor: Option<String>,
    /// With `cursor`: the `editId` of the first answer, so that all of it is undone as one.
    edit_id: Option<String>,
}

/// What a change may hold beside the fields of a `PATCH`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Extras {
    add_tags: Option<Vec<String>>,
    remove_tags: Option<Vec<String>>,
    replace_in_url: Option<FromTo>,
    delete: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FromTo {
    from: String,
    to: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct BulkEditResult {
    /// The links that this request found. Those that are neither changed nor failed were as wanted already.
    matched: u64,
    changed: u64,
    /// Also counts the codes that name no link.
    failed: u64,
    /// The first 20 changes.
    examples: Vec<ChangedLink>,
    /// The first 100 failures.
    failures: Vec<FailedLink>,
    /// Its events carry this, and `POST /v1/bulk/undo` takes it.
    edit_id: String,
    #[schema(format = DateTime)]
    started_at: String,
    /// Null when all is done. Else send the same request again, with this as `cursor`.
    #[schema(required)]
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ChangedLink {
    code: String,
    short_url: String,
    changes: BTreeMap<String, ShownChange>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct FailedLink {
    code: String,
    short_url: String,
    problem: Problem,
}

const MAX_BYTES: usize = 2 << 20;
const MAX_CODES: usize = 10_000;
const EXTRAS: [&str; 4] = ["addTags", "removeTags", "replaceInUrl", "delete"];

/// Change or delete many links
///
/// Each link passes the rules of a single edit, and succeeds or fails alone.
#[utoipa::path(post, path = "/v1/bulk/edit", operation_id = "editLinks", tag = "links", request_body = BulkEditBody,
    responses((status = 200, description = "What was done, or would be", body = BulkEditResult)))]
pub(crate) async fn edit(
    State(api): Shared,
    Caller(cx, _): Caller,
    _: NoQuery,
    request: Request,
) -> Result<Json<BulkEditResult>> {
    api.app.access.authorize(&cx, Action::EditMany(None))?;
    let body: BulkEditBody = body::parse(&api.body_of(request, MAX_BYTES).await?)?;
    let selection = match (body.codes, body.filter) {
        (Some(codes), None) => {
            let done = body.cursor.map_or(Ok(0), |it| it.parse::<u16>());
            let done = done.map_err(|_| {
                Failure::invalid("cursor", "must be the nextCursor of an earlier answer")
            })?;
            Selection::Codes(api.codes(&codes).await?, done.into())
        }
        (None, Some(filter)) => {
            Selection::Matching(api.search(filter.into_filter(body.cursor)?).await?.into())
        }
        _ => return Err(Failure::invalid("filter", "or codes must be given, and not both").into()),
    };
    let unchanged_since = optional(body.unchanged_since, "unchangedSince")?;
    let change = BulkChange { unchanged_since, ..api.bulk_change(body.change)? };
    let (run, started_at) = (api.bulk_run(&cx, body.edit_id, body.dry_run)?, api.app.now());
    let outcome = api.app.links.edit_many(&cx, selection, change, run).await?;
    Ok(Json(api.bulk_result(outcome, run, started_at)))
}

impl Api {
    pub(crate) fn bulk_run(
        &self,
        cx: &Context,
        id: Option<String>,
        dry_run: Option<bool>,
    ) -> Result<BulkRun, Failure> {
        let new = || EditId::new(self.app.now(), rand::random(), &cx.actor());
        Ok(BulkRun {
            id: optional(id, "editId")?.unwrap_or_else(new),
            is_dry: dry_run == Some(true),
        })
    }

    pub(crate) fn bulk_result(
        &self,
        outcome: BulkOutcome,
        run: BulkRun,
        started_at: Time,
    ) -> BulkEditResult {
        let url = |code: &Code| self.public_url.short_url(code);
        let example = |(code, changes): (Code, _)| ChangedLink {
            code: code.name().into(),
            short_url: url(&code),
            changes: shown_changes(changes),
        };
        let failed = |(code, failure): (Code, _)| FailedLink {
            code: code.name().into(),
            short_url: url(&code),
            problem: problem(failure),
        };
        BulkEditResult {
            matched: outcome.matched,
            changed: outcome.changed,
            failed: outcome.failed,
            examples: outcome.examples.into_iter().map(example).collect(),
            failures: outcome.failures.into_iter().map(failed).collect(),
            edit_id: run.id.to_string(),
            started_at: started_at.to_string(),
            next_cursor: outcome.next.map(|next| match next {
                Resume::AfterCodes(done) => done.to_string(),
                Resume::Before(position) => self.cursor_of(&position),
                Resume::BeforeEvent(position) => position.to_string(),
            }),
        }
    }

    /// Each once. One that cannot name a link stays in the list, and fails there.
    async fn codes(&self, texts: &[String]) -> Result<Vec<Code>, Failure> {
        if !(1..=MAX_CODES).contains(&texts.len()) {
            return Err(Failure::invalid("codes", format!("must hold 1 to {MAX_CODES}")));
        }
        let (domains, mut seen) = (self.app.domains.current().await?, HashSet::new());
        let code = |text: &str| {
            domains
                .code_in(text, &self.public_url)
                .unwrap_or_else(|| Code::from_stored(&format!("{text:.512}")))
        };
        Ok(texts
            .iter()
            .map(|text| code(text.trim()))
            .filter(|code| seen.insert(code.clone()))
            .collect())
    }

    fn bulk_change(&self, mut fields: Map<String, Value>) -> Result<BulkChange> {
        let extras: Extras = body::parse_value(&fields)?;
        fields.retain(|name, _| !EXTRAS.contains(&name.as_str()));
        let tags =
            |tags: Option<Vec<_>>, field| Tag::list(tags.unwrap_or_default()).in_field(field);
        let change = BulkChange {
            fields: body::parse_value::<EditBody>(&fields)?.check(&self.targets(), &EXTRAS)?,
            add_tags: tags(extras.add_tags, "addTags")?,
            remove_tags: tags(extras.remove_tags, "removeTags")?,
            replace_in_url: extras.replace_in_url.map(|FromTo { from, to }| UrlReplacement {
                from,
                to,
                rules: self.targets(),
            }),
            delete: extras.delete == Some(true),
            unchanged_since: None,
        };
        let (retags, replacement) = (
            !change.add_tags.is_empty() || !change.remove_tags.is_empty(),
            change.replace_in_url.as_ref(),
        );
        let edits = !fields.is_empty() || retags || replacement.is_some();
        let refusals = [
            (!edits && !change.delete, "change", "is empty"),
            (edits && change.delete, "delete", "must stand alone in a change"),
            (retags && fields.contains_key("tags"), "tags", "cannot go with addTags or removeTags"),
            (
                replacement.is_some() && fields.contains_key("longUrl"),
                "longUrl",
                "cannot go with replaceInUrl",
            ),
            (
                replacement.is_some_and(|it| it.from.is_empty()),
                "replaceInUrl",
                "needs some text in from",
            ),
            (
                replacement.is_some_and(|it| it.to.len() > 2048),
                "replaceInUrl",
                "may have 2048 bytes in to",
            ),
        ];
        match refusals.into_iter().find(|refusal| refusal.0) {
            Some((_, field, why)) => Err(Failure::invalid(field, why).into()),
            None => Ok(change),
        }
    }
}
