//! `import --from-shlink`, against a stand-in that answers as Shlink's OpenAPI description says.

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
    routing::get,
};
use linklet_testkit::{ADMIN_KEY, App, Backend, built};
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::block_in_place};

use crate::{OTHER_URL, URL, cli::run};

/// It has its own idea of a page's size.
const PAGE: usize = 2;

fn links() -> Vec<Value> {
    let link = |domain: Option<&str>, code: &str, url: &str, meta: Value| {
        let mut all = json!({ "validSince": null, "validUntil": null, "maxVisits": null });
        all.as_object_mut().unwrap().extend(meta.as_object().unwrap().clone());
        json!({
            "shortCode": code, "shortUrl": format!("https://{}/{code}", domain.unwrap_or("en.example")),
            "longUrl": url, "dateCreated": "2024-03-01T12:00:00+01:00", "tags": ["a,b", "c"], "meta": all,
            "domain": domain, "title": null, "crawlable": false, "forwardQuery": domain.is_none(),
            "visitsSummary": { "total": 10, "nonBots": 8, "bots": 2 }, "hasRedirectRules": code == "ruled",
        })
    };
    vec![
        link(None, "manual", URL, json!({ "validUntil": "2099-01-01T00:00:00+01:00" })),
        link(
            Some("de.example"),
            "manual",
            OTHER_URL,
            json!({ "validSince": "2020-01-01T00:00:00Z" }),
        ),
        link(None, "later", URL, json!({ "validSince": "2099-01-01T00:00:00Z" })),
        link(None, "limited", URL, json!({ "maxVisits": 100 })),
        link(None, "ruled", URL, json!({})),
    ]
}

async fn answer(uri: Uri, headers: HeaderMap) -> Result<Json<Value>, StatusCode> {
    headers.get("x-api-key").filter(|key| *key == "secret").ok_or(StatusCode::UNAUTHORIZED)?;
    if uri.path().ends_with("rules") {
        let rule = |kind, value| json!({ "longUrl": OTHER_URL, "conditions": [{ "type": kind, "matchKey": "a", "matchValue": value }] });
        return Ok(Json(
            json!({ "redirectRules": [rule("ip-address", "192.0.2.1"), rule("query-param", "b"), rule("after-date", "2099-01-01T01:00:00+01:00"), rule("before-date", "2001-01-01T00:00:00Z")] }),
        ));
    }
    if uri.path().ends_with("domains") {
        let redirects = json!({ "baseUrlRedirect": URL, "regular404Redirect": null, "invalidShortUrlRedirect": "https://example.com/{DOMAIN}/{ORIGINAL_PATH}" });
        let data = [("en.example", true), ("de.example", false)]
            .map(|(host, is_default)| json!({ "domain": host, "isDefault": is_default, "redirects": redirects }));
        return Ok(Json(json!({ "domains": { "data": data, "defaultRedirects": {} } })));
    }
    let page =
        uri.query().unwrap().split('&').find_map(|pair| pair.strip_prefix("page=")?.parse().ok());
    let (all, page): (_, usize) = (links(), page.unwrap_or(1));
    let data = all.chunks(PAGE).nth(page - 1).ok_or(StatusCode::BAD_REQUEST)?;
    let pagination = json!({
        "currentPage": page, "pagesCount": all.len().div_ceil(PAGE), "itemsPerPage": PAGE,
        "itemsInCurrentPage": data.len(), "totalItems": all.len(),
    });
    Ok(Json(json!({ "shortUrls": { "data": data, "pagination": pagination } })))
}

#[tokio::test(flavor = "multi_thread")]
async fn every_page_comes_with_its_domains_and_its_protection() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let routes = Router::new()
        .route("/rest/v3/domains", get(answer))
        .route("/rest/v3/short-urls/ruled/redirect-rules", get(answer))
        .route("/rest/v3/short-urls", get(answer));
    tokio::spawn(axum::serve(listener, routes).into_future());
    let app = App::start(Backend::Sqlite, &[]).await;
    let import = |url: &str, key: &str| {
        let mut command = built("linklet");
        command.env("SHLINK_API_KEY", key);
        block_in_place(|| run(command, &app, &["import", "--from-shlink", url], ""))
    };
    import(&url, "").failure("SHLINK_API_KEY");
    import(&url, "wrong").failure("refuses the key");
    import(&format!("{url}/other"), "secret").failure("not a Shlink");
    let ran = import(&url, "secret").failure("--accept-losses");
    for words in ["5 new", "\"ruled\" sent some visitors elsewhere", "set LINKLET_HOME_URL"] {
        assert!(ran.err.contains(words), "{words} is not in {}", ran.err);
    }

    let get = |path: &str| app.api().get(&format!("/v1/urls/{path}")).key(ADMIN_KEY);
    assert_eq!(get("limited").await.json["visitsLeft"], 90);
    let (link, stats) = (get("manual").await.json, get("manual/stats").await.json);
    assert_eq!(
        json!([link["tags"], link["expiresAt"], stats["clicks"], stats["botClicks"]]),
        json!([["a,b", "c"], "2098-12-31T23:00:00Z", 8, 2])
    );

    let rules = get("ruled").await.json["rules"].take();
    assert_eq!(
        json!([rules[1]["when"], rules[2]["when"]]),
        json!([{ "from": "2099-01-01T00:00:00Z" }, { "until": "2001-01-01T00:00:00Z" }])
    );
    app.visit("MANUAL").await.expect(404);

    // Last, since these visits are counted.
    app.spread_on("de.example/manual?a=1", 302, OTHER_URL).await;
    app.spread_on("en.example/manual?a=1", 302, &format!("{URL}?a=1")).await;
    app.spread_on("de.example/none", 302, "https://example.com/de.example/none").await;
    app.visit("later").await.expect(404);
    app.spread("ruled?a=b", 302, &format!("{OTHER_URL}?a=b")).await;
}

/// Shlink 4.1 in its loose mode. Its list does not say which links have rules, and in its first order a tie hides `b`.
async fn loose_answer(uri: Uri) -> Response {
    let link = |code: &str| {
        let meta = json!({ "validSince": null, "validUntil": null, "maxVisits": null });
        json!({ "shortCode": code, "shortUrl": format!("https://en.example/{code}"), "longUrl": URL, "domain": null, "meta": meta })
    };
    let has = |part| uri.query().unwrap_or_default().contains(part);
    Json(match uri.path() {
        "/rest/health" => json!({ "status": "pass", "version": "4.1.1" }),
        "/rest/v3/domains" => json!({ "domains": { "data": [] } }),
        "/rest/v3/short-urls" => {
            let code = if has("page=2") && !has("shortCode-ASC") { "b" } else { "a" };
            json!({ "shortUrls": { "data": [link(code)], "pagination": { "pagesCount": 2, "totalItems": 2 } } })
        }
        "/rest/v3/short-urls/b/redirect-rules" => {
            json!({ "redirectRules": [{ "longUrl": OTHER_URL, "conditions": [{ "type": "device", "matchValue": "ios" }] }] })
        }
        path if path.ends_with("rules") => json!({ "redirectRules": [] }),
        _ => return (StatusCode::FOUND, [("location", URL)]).into_response(),
    })
    .into_response()
}

#[tokio::test(flavor = "multi_thread")]
async fn an_older_shlink_loses_no_rule_no_link_on_a_shifting_page_and_no_letter_case() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(loose_answer)).into_future());
    let (app, mut command) = (App::start(Backend::Sqlite, &[]).await, built("linklet"));
    command.env("SHLINK_API_KEY", "secret");
    block_in_place(|| run(command, &app, &["import", "--from-shlink", &url], ""))
        .success()
        .says("2 new, 0 updated, 0 already there");
    assert_eq!(crate::importing::link(&app, "b").await["rules"][0]["longUrl"], OTHER_URL);
    app.visit("A").await.expect(302);
}
