use linklet_testkit::{ADMIN_KEY, App, Backend, built, unique_name};
use serde_json::{Value, json};

use crate::{
    OTHER_URL, URL,
    cli::{Ran, linklet, run},
};

in_both_forms!(
    each_products_export_keeps_its_links,
    running_again_doubles_nothing_and_overwrites_only_on_request
);

pub(crate) fn import(app: &App, content: impl AsRef<[u8]>, flags: &[&str]) -> Ran {
    let file = app.sandbox.path(&unique_name());
    std::fs::write(&file, content).unwrap();
    linklet(app, &[&["import", file.to_str().unwrap()], flags].concat(), "")
}

pub(crate) async fn link(app: &App, code: &str) -> Value {
    app.api().get(&format!("/v1/urls/{code}")).key(ADMIN_KEY).await.expect(200).json
}

pub(crate) async fn links(app: &App) -> Vec<Value> {
    app.api().get("/v1/urls?owner=*").key(ADMIN_KEY).await.items().to_vec()
}

async fn each_products_export_keeps_its_links(backend: Backend) {
    let app = App::start(backend, &[]).await;
    for file in [
        "Link,Custom Link,Date created,Title,Destination URL,Engagements,Status\n\
         bit.ly/3AbC,brand.example/Spring,2026-01-02T03:04:05+0000,Bitly,example.com/page,\"1,200\",Active\n",
        "Bitlink,Custom Bitlink,Long URL,Clicks\nhttps://bit.ly/old,,https://example.com/page,2\n",
        "keyword,url,title,timestamp,ip,clicks\nx,https://example.com/page,\"Two\nlines\",2026-01-02 03:04:05,192.0.2.1,3\n\
         X,https://example.com/other,,2026-01-02 03:04:05,192.0.2.1,0\n",
        "source,target,hits\r\n/abc/,https://example.com/page,4\r\n",
        "createdAt,domain,shortCode,shortUrl,longUrl,title,tags,visits\n\
         2026-01-02T04:04:05+01:00,,docs/v1,https://s.example/docs/v1,https://example.com/page,,\"a,b|c\",5\n",
        "Short link,Destination URL,Clicks,Created at,Tags\nhttps://dub.sh/MiXed,https://example.com/page,6,2026-01-02T03:04:05.000Z,\"'-a, b\"\n",
        r#"{"total": 3, "data": [
            {"id": "9f", "address": "kutt", "link": "https://kutt.example/kutt", "target": "https://example.com/page", "description": "Kutt",
             "created_at": "2026-01-02T03:04:05.000Z", "expire_in": "2131-01-01T00:00:00.000Z", "visit_count": 7, "password": false, "banned": false},
            {"address": "secret", "target": "https://example.com/page", "password": true, "banned": false},
            {"address": "banned", "target": "https://example.com/page", "password": false, "banned": true}]}"#,
    ] {
        import(&app, file, &["--owner", "team", "--accept-losses"]).success();
        import(&app, file, &["--verify", &app.redirectors[0].url()]).success();
    }
    let (links, when) = (links(&app).await, "2026-01-02T03:04:05Z");
    for expected in [
        json!({ "code": "3AbC", "clicks": 1200, "title": "Bitly", "createdAt": when, "owner": "team" }),
        json!({ "code": "Spring", "clicks": 0, "title": "Bitly" }),
        json!({ "code": "old", "clicks": 2 }),
        json!({ "code": "x", "clicks": 3, "title": "Two lines", "createdAt": when }),
        json!({ "code": "X", "longUrl": OTHER_URL }),
        json!({ "code": "abc", "clicks": 4 }),
        json!({ "code": "docs/v1", "clicks": 5, "tags": ["a,b", "c"], "createdAt": when }),
        json!({ "code": "mixed", "clicks": 6, "tags": ["-a", "b"] }),
        json!({ "code": "kutt", "clicks": 7, "title": "Kutt", "expiresAt": "2131-01-01T00:00:00Z" }),
    ] {
        let link = links.iter().find(|link| link["code"] == expected["code"]).unwrap();
        assert!(
            expected.as_object().unwrap().iter().all(|(field, value)| link[field] == *value),
            "{link}"
        );
    }
    for (path, status) in [
        ("docs/v1", 302),
        ("MIXED", 302),
        ("abc/", 302),
        ("ABC", 404),
        ("secret", 410),
        ("banned", 410),
    ] {
        app.visit(path).await.expect(status);
    }
}

async fn running_again_doubles_nothing_and_overwrites_only_on_request(backend: Backend) {
    let app = App::start(backend, &[]).await;
    app.create(json!({ "longUrl": OTHER_URL, "alias": "native" })).await.expect(201);
    let file = |url| format!("alias,url,clicks\nkept,{url},5\n,{URL},1\ngone,{url},0\n");
    assert!(import(&app, file(URL), &["--dry-run"]).success().err.contains("3 new"));
    assert_eq!(links(&app).await.len(), 1);

    let drawn = import(&app, file(URL), &[]).success().out;
    let again = import(&app, file(URL), &[]).success();
    assert!(
        again.err.contains("3 already there")
            && again.out == drawn
            && drawn.ends_with(&format!("\t{URL}\n"))
    );
    assert_eq!(links(&app).await.iter().filter_map(|link| link["clicks"].as_u64()).sum::<u64>(), 6);

    app.spread("kept", 302, URL).await;
    app.delete("gone").key(ADMIN_KEY).await.expect(204);
    import(&app, file(OTHER_URL), &[]).failure("line 2: \"kept\" already leads to");
    import(&app, file(OTHER_URL), &["--verify", &app.redirectors[0].url()])
        .failure(&format!("answers 302 {URL}"));
    import(&app, file(OTHER_URL), &["--update"]).failure("line 4: \"gone\" was deleted here");
    app.spread("kept", 302, OTHER_URL).await;
    app.spread("gone", 410, "").await;
    import(&app, format!("alias,url\nnative,{URL}"), &["--update"]).failure("is another link");
}

#[tokio::test]
async fn a_dry_run_needs_no_store_or_temporary_folder_and_makes_none() {
    let mut app = App::start(Backend::Sqlite, &[]).await;
    let (missing, empty) = (app.sandbox.path("missing.db"), app.sandbox.path("empty.db"));
    std::fs::write(&empty, "").unwrap();
    for file in [&missing, &empty] {
        app.store_url = format!("sqlite:{}", file.display());
        let mut command = built("linklet");
        command.env("TMPDIR", &missing);
        assert!(
            run(command, &app, &["import", "--dry-run", "-"], URL).success().err.contains("1 new")
        );
        linklet(&app, &["export"], "").failure("cannot use the store");
    }
}

#[tokio::test]
async fn each_refused_row_is_named_with_its_cause_and_the_rest_go_in() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let file = b"code,url,created\r\n\r\nreadyz,example.com,\r\nftp,ftp://example.com,\r\nwhen,example.com,01/02/2026\r\n\
        caf\xe9,example.com,\r\nlong,example.com,,extra\r\n50%,example.com,\r\n";
    let ran = import(&app, file, &[]).failure("1 new");
    for cause in [
        "line 3: the code \"readyz\"",
        "line 4: url has the scheme ftp:, which LINKLET_EXTRA_SCHEMES",
        "line 5: created",
        "--dates",
        "line 6: it is not UTF-8",
        "--encoding",
        "line 7: the row has more",
    ] {
        assert!(ran.err.contains(cause), "{cause} is not in {}", ran.err);
    }
    import(&app, file, &["--dates", "dmy", "--encoding", "windows-1252"]).failure("2 new");
    for path in ["50%25", "café", "when"] {
        app.visit(path).await.expect(302);
    }

    let two_domains = format!("code,domain,longUrl\nk,a.example,{URL}\nk,b.example,{OTHER_URL}\n");
    import(&app, &two_domains, &["--dry-run"]).failure("line 3");
    import(&app, &two_domains, &["--domain", "b.example"]).success();
    import(&app, &two_domains, &["--update"]).failure("--domain");
    assert_eq!(app.visit("k").await.location(), OTHER_URL);
    import(&app, format!("{URL},one\n{URL},two\n"), &[]).failure("no header");
    import(&app, "", &[]).failure("empty");
    import(&app, r#"{"linklet":{"format":99}}"#, &[]).failure("upgrade");
}

#[tokio::test]
async fn a_file_as_people_save_it_gives_the_same_links() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for file in [
        format!("alias,url,title,created\nmenü,{URL},\"a, b\",2026-01-22\n").into_bytes(),
        format!("\u{feff}sep=;\r\nLinks;;\r\n;;;\r\n Alias ;URL;TITLE;Created\r\n\r\nmenü ; {URL};a, b;22.01.2026\r\n;;;\r\n").into_bytes(),
        utf16(&format!("\u{feff}Links\r\nTitle\tLong URL\tAlias\tDate\r\n\"a, b\"\t{URL}\tmenü\t\"Jan 22, 2026\"\r\n")),
        format!("alias,url,title,created\rmenü,{URL},\"a, b\",1/22/2026\r").into_bytes(),
    ] {
        let app = App::start(Backend::Sqlite, &[]).await;
        import(&app, file, &[]).success();
        let found: Vec<_> = links(&app).await.iter().map(|l| json!([l["code"], l["longUrl"], l["title"], l["createdAt"]])).collect();
        assert_eq!(found, [json!(["menü", URL, "a, b", "2026-01-22T00:00:00Z"])]);
    }
    let app = App::start(Backend::Sqlite, &[]).await;
    let list = import(&app, format!("\u{feff}{URL}\r\n\r\nexample.com/a,b\r\n"), &[]).success().out;
    assert_eq!(
        list.lines().map(|line| line.split('\t').nth(1).unwrap()).collect::<Vec<_>>(),
        [URL, "https://example.com/a,b"]
    );
}

#[tokio::test]
async fn nothing_is_misread_or_overwritten_without_a_word() {
    let app = App::start(Backend::Sqlite, &[]).await;
    import(&app, format!("code,title,url\na,\"Sale,{URL}\nb,B,{URL}\nc,C,{URL}\n"), &[])
        .failure("quote is left open");
    import(&app, format!("code,url\n,{URL}\ntwice,{URL}\ntwice,{OTHER_URL}\n"), &["--update"])
        .failure("line 4");
    import(&app, format!("Short link,URL\nhttps://go.example,{URL}\n"), &[])
        .failure("LINKLET_HOME_URL");
    assert!(
        import(&app, format!("url,Notes\n{URL},red\n"), &[])
            .success()
            .err
            .contains("Ignoring [\"Notes\"]")
    );

    app.create(json!({ "longUrl": URL, "alias": "Promo" })).await.expect(201);
    import(&app, format!("keyword,url\nPromo,{OTHER_URL}\n"), &[])
        .failure("only in case from the alias");

    import(
        &app,
        format!("code,url,title\nhttps://old.example/k,{URL},Kept\n"),
        &["--owner", "first"],
    )
    .success();
    let correction = format!("code,url\nhttps://old.example/k,{OTHER_URL}\n");
    import(&app, &correction, &["--update", "--owner", "second"]).failure("another owner");
    import(&app, &correction, &["--update", "--owner", "first"]).success();
    let link = app.api().get("/v1/urls/k").key(ADMIN_KEY).await;
    assert_eq!([link.field("longUrl"), link.field("title")], [OTHER_URL, "Kept"]);
    import(&app, format!("code,url,password\nk,{OTHER_URL},true\n"), &[]).failure("public here");
}
