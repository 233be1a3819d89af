//! `import --from-dub`, against a stand-in that answers as Dub's source does.

use std::collections::HashMap;

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode, Uri},
};
use linklet_testkit::{App, Backend, built};
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::block_in_place};

use crate::{OTHER_URL, URL, cli::run, importing::link};

const LAST_PAGE: usize = 2;

fn links() -> Vec<Value> {
    let special = [
        json!({ "key": "Locked", "password": "no", "tags": [{ "id": "t1", "name": "print, A4" }] }),
        json!({ "key": "archived", "archived": true, "expiresAt": "2020-01-01T00:00:00.000Z", "expiredUrl": OTHER_URL }),
        json!({ "key": "filed", "folderId": "f1", "ios": OTHER_URL }),
        json!({ "key": "off", "disabledAt": "2026-01-01T00:00:00.000Z" }),
    ];
    let all = special.into_iter().chain((0..250).map(|n| json!({ "key": format!("n{n}") })));
    let whole = |(n, own): (usize, Value)| {
        let mut link = json!({
            "id": format!("link_{n:04}"), "domain": "dub.sh", "url": URL, "archived": false, "expiresAt": null, "expiredUrl": null,
            "disabledAt": null, "password": null, "rewrite": false, "ios": null, "android": null, "geo": null, "publicStats": false,
            "tags": [], "folderId": null, "testVariants": null, "testCompletedAt": null, "clicks": 2,
            "shortLink": format!("https://dub.sh/{}", own["key"].as_str().unwrap()), "createdAt": "2025-01-01T00:00:00.000Z",
        });
        link.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
        link
    };
    all.enumerate().map(whole).collect()
}

async fn answer(uri: Uri, headers: HeaderMap) -> Result<Json<Value>, StatusCode> {
    headers
        .get("authorization")
        .filter(|key| *key == "Bearer secret")
        .ok_or(StatusCode::UNAUTHORIZED)?;
    let query: HashMap<_, _> = form_urlencoded::parse(uri.query().unwrap().as_bytes()).collect();
    let get = |name: &str| query.get(name).map(|it| &**it);
    let mut links = links();
    links.retain(|it| {
        it["folderId"].as_str() == get("folderId")
            && (it["archived"] == false || get("showArchived") == Some("true"))
    });
    if get("sortOrder") != Some("asc") {
        links.reverse();
    }
    let start = match (get("startingAfter"), get("page").map_or(1, |it| it.parse().unwrap())) {
        (Some(id), _) => links.iter().position(|it| it["id"] == id).unwrap() + 1,
        (None, page @ ..=LAST_PAGE) => (page - 1) * 100,
        (None, _) => return Err(StatusCode::UNPROCESSABLE_ENTITY),
    };
    Ok(Json(match uri.path() {
        "/folders" => json!([{ "id": "f1", "name": "Print" }]),
        "/links/count" => links.len().into(),
        "/links" => links.into_iter().skip(start).take(100).collect(),
        "/short/links/count" => 1.into(),
        "/short/links" => json!([]),
        _ => return Err(StatusCode::NOT_FOUND),
    }))
}

#[tokio::test(flavor = "multi_thread")]
async fn every_link_comes_with_what_restricted_it_also_archived_and_filed_ones() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    let app = App::start(Backend::Sqlite, &[]).await;
    let import = |url: &str, key: &str| {
        let mut command = built("linklet");
        command.env("DUB_API_KEY", key);
        block_in_place(|| run(command, &app, &["import", "--from-dub", url], ""))
    };
    import(&url, "").failure("DUB_API_KEY");
    import(&url, "wrong").failure("refuses the key");
    import(&format!("{url}/short"), "secret").failure("it counts 1 links, but lists only 0");
    import(&url, "secret")
        .success()
        .says("254 new (1 of them disabled), 0 updated, 0 already there");

    let locked = link(&app, "locked").await;
    assert_eq!(json!([locked["hasPassword"], locked["tags"]]), json!([true, ["print, A4"]]));
    assert_eq!(link(&app, "filed").await["rules"][0]["longUrl"], OTHER_URL);
    assert_eq!(app.visit("archived").await.location(), OTHER_URL);
    assert_eq!(app.visit("N249?a=1").await.location(), format!("{URL}?a=1"));
}
