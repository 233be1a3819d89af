//! No imported link is more public, longer-lived or elsewhere than it was, without a word.

use linklet_testkit::{ADMIN_KEY, App, Backend};
use serde_json::json;

use crate::{
    OTHER_URL, URL,
    cli::linklet,
    importing::{import, link},
};

in_both_forms!(
    links_go_to_their_own_domains_or_where_they_are_mapped,
    a_link_to_another_works_and_never_loops,
    the_api_previews_imports_and_exports
);

async fn links_go_to_their_own_domains_or_where_they_are_mapped(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let file = format!(
        "createdAt,domain,shortCode,shortUrl,longUrl,title,tags,visits\n\
         ,DEFAULT,manual,https://en.example/manual,{URL},,,5\n\
         ,de.example,manual,https://de.example/manual,{OTHER_URL},,,7\n\
         ,old.example,caf%C3%A9,https://old.example/café,{URL},,,0\n"
    );
    let plain = import(&app, &file, &["--dry-run", "--accept-losses"]).failure("--keep-domains");
    for words in [
        "de.example (1), en.example (1), old.example (1)",
        "--map-domain",
        "--from-shlink",
        "Would write to the store",
    ] {
        assert!(plain.err.contains(words), "{words} is not in {}", plain.err);
    }
    let flags = [
        "--accept-losses",
        "--keep-domains",
        "--map-domain",
        "old.example=de.example",
        "--map-domain",
        "en.example=",
    ];
    import(&app, &file, &[&flags[..], &["--dry-run"]].concat()).success();
    assert!(app.api().get("/v1/domains").key(ADMIN_KEY).await.items().is_empty());
    assert!(import(&app, &file, &flags).success().err.contains("de.example is a new domain"));
    assert!(import(&app, &file, &flags).success().err.contains("3 already there"));

    app.spread_on("de.example/manual?a=1", 302, &format!("{OTHER_URL}?a=1")).await;
    for short_url in ["en.example/manual", "old.example/café", "de.example/café"] {
        app.spread_on(short_url, 302, URL).await;
    }
    assert_eq!(link(&app, "manual/stats?domain=de.example").await["clicks"], 7);
    let verify = |file: &str| import(&app, file, &["--verify", &app.redirectors[0].url()]);
    verify(&file).success();
    verify(&file.replace("old.example", "lost.example")).failure("lost.example/café answers 404");
}

async fn a_link_to_another_works_and_never_loops(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let file = format!(
        "short link,url\nb.example/first,https://b.example/second\nb.example/second,{URL}\n\
         b.example/ping,https://b.example/pong\nb.example/pong,https://b.example/ping\nb.example/self,https://b.example/self\n"
    );
    for flags in [&["--dry-run"][..], &["--keep-domains", "--dry-run"], &["--keep-domains"]] {
        let ran =
            import(&app, &file, flags).failure("3 new, 0 updated, 0 already there, 2 refused");
        assert!(ran.err.contains("line 5") && ran.err.contains("back to itself"), "{}", ran.err);
    }
    app.spread_on("b.example/first", 302, "https://b.example/second").await;
    let closing = "short link,url\nb.example/second,https://b.example/first\n";
    import(&app, closing, &["--keep-domains", "--update"]).failure("back to itself");

    import(&app, format!("alias,url\nown,http://localhost:8080/target\ntarget,{URL}\n"), &[])
        .success();
    import(&app, "alias,url\nround,http://localhost:8080/ROUND\n", &[]).failure("back to itself");
    import(&app, "alias,url,forwardPath\ndown,http://localhost:8080/down/x,true\n", &[])
        .failure("back to itself");
    let copy = App::start(Backend::Sqlite, &[]).await;
    import(&copy, linklet(&app, &["export", "--format", "jsonl"], "").out, &[]).success();
}

#[tokio::test]
async fn what_restricted_a_link_still_does_or_stops_the_import() {
    let app = App::start(Backend::Sqlite, &[]).await;
    for (n, (column, on, off)) in [
        ("disabled", "false", "TRUE"),
        ("is_disabled", "0", "1"),
        ("secret_key", "NULL", "x7Yq"),
        ("Active", "yes", "no"),
        ("Status", "Active", "Paused"),
    ]
    .into_iter()
    .enumerate()
    {
        let file = format!("short_url,long_url,{column}\non{n},{URL},{on}\noff{n},{URL},{off}\n");
        assert!(import(&app, &file, &[]).success().err.contains("1 of them disabled"), "{column}");
        app.visit(&format!("on{n}")).await.expect(302);
        app.visit(&format!("off{n}")).await.expect(410);
        let verified = import(&app, &file, &["--verify", &app.redirectors[0].url()]).success();
        assert!(
            verified.err.contains("1 answer as they should, 0 do not, and 1 are dead"),
            "{}",
            verified.err
        );
    }

    let file = format!("alias,url,Allowed IPs\nvpn,{URL},192.0.2.0/24\n");
    import(&app, &file, &[]).failure("[\"Allowed IPs\"] may restrict");
    import(
        &app,
        json!([{ "slug": "vpn", "url": URL, "allowedCountries": ["DE"] }]).to_string(),
        &[],
    )
    .failure("allowedCountries");
    import(&app, format!("alias,url,status\nvpn,{URL},in review\n"), &[])
        .failure("neither active nor disabled");
    app.visit("vpn").await.expect(404);
    import(&app, &file, &["--ignore-column", "allowed ips"]).success();
}

#[tokio::test]
async fn a_sheet_means_what_its_author_meant() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let sheet = |code| {
        format!(
            "Long URL,Tags,Domain,Short code,Owner,Expires,forwardQuery\n{URL},\"red,blue\",,{code},sales,2099-12-26,yes\n"
        )
    };
    let ran = import(&app, sheet("a"), &[]).success();
    assert!(
        ran.err.contains(&format!(
            "Writing to the store {}.",
            app.sandbox.path("linklet.db").display()
        ))
    );
    import(
        &app,
        sheet("b"),
        &["--owner", "other", "--timezone", "Europe/Berlin", "--forward-query=false"],
    )
    .success();
    for (code, expected) in [
        ("a", json!([["red", "blue"], "sales", "2099-12-27T00:00:00Z", true])),
        ("b", json!([["red", "blue"], "other", "2099-12-26T23:00:00Z", false])),
    ] {
        let link = link(&app, code).await;
        assert_eq!(
            json!([link["tags"], link["owner"], link["expiresAt"], link["forwardQuery"]]),
            expected
        );
    }

    let dump = format!(
        "-- MySQL dump 10.13\n\nINSERT INTO `yourls_url` VALUES ('x','{URL}','','2026-01-02 03:04:05','',1);\n"
    );
    let ran = import(&app, dump, &[]).failure("SQL dump");
    assert!(ran.err.lines().count() == 1 && ran.err.contains("mysql "), "{}", ran.err);
}

#[tokio::test]
async fn json_below_other_text_is_refused_once_with_its_line() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let links = json!([{ "url": URL, "alias": "a" }, { "url": OTHER_URL, "alias": "b" }]);
    for (file, line) in [
        (format!("```json\n{links:#}\n```\n"), 2),
        (format!("// Our links\r\n\r\n{links}\r\n"), 3),
        (format!("# Exported\n{}\n{}\n", links[0], links[1]), 2),
    ] {
        let ran = import(&app, file, &[]).failure(&format!("JSON begins on line {line},"));
        assert_eq!(ran.err.lines().count(), 1, "{}", ran.err);
    }
}

#[tokio::test]
async fn a_title_in_brackets_is_not_taken_for_json() {
    let app = App::start(Backend::Sqlite, &[]).await;
    for (title, alias) in [("[Draft] Links", "a"), ("[2026]", "b")] {
        import(&app, format!("{title}\nurl,alias\n{URL},{alias}\n"), &[]).success();
        assert_eq!(link(&app, alias).await["longUrl"], URL);
    }
}

#[tokio::test]
async fn chhoto_sink_and_golink_come_in() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let chhoto = json!([{ "shortlink": "ch", "longlink": URL, "hits": 3, "expiry_time": 0 }, { "shortlink": "ch-old", "longlink": URL, "hits": 0, "expiry_time": 1_700_000_000 }]);
    import(&app, chhoto.to_string(), &[]).success();
    let sink = json!({ "version": "1.0", "list_complete": false, "links": [
        { "id": "q", "slug": "sunk", "url": URL, "createdAt": 1_700_000_000, "updatedAt": 1, "expiration": 4_000_000_000u32, "apple": OTHER_URL },
        { "slug": "locked", "url": URL, "updatedAt": 1, "password": "hash", "image": "x.png" },
    ] });
    let ran = import(&app, sink.to_string(), &[]).failure("--accept-losses");
    for words in ["\"image\"", "more follow", "\"locked\" was protected"] {
        assert!(ran.err.contains(words), "{words} is not in {}", ran.err);
    }
    let golink = [("Meeting-Notes", URL), ("who", "https://example.com/{{.User}}"), ("bug", "https://example.com/{{.Path}}/edit")].map(|(short, long)| {
        json!({ "Short": short, "Long": long, "Created": "2022-06-02T18:27:43Z", "Owner": "team@example.com" }).to_string()
    });
    import(&app, golink.join("\n"), &[]).failure("Go template");
    for (path, status) in [
        ("ch", 302),
        ("ch-old", 410),
        ("SUNK", 302),
        ("locked", 410),
        ("meeting-notes", 302),
        ("MeetingNotes", 302),
        ("who", 404),
    ] {
        assert_eq!(app.visit(path).await.status, status, "{path}");
    }
    assert_eq!(app.visit("bug/7").await.location(), "https://example.com/7/edit");
    assert_eq!(app.visit("meetingnotes/may").await.location(), format!("{URL}/may"));
    assert_eq!(link(&app, "sunk").await["rules"][0]["when"], json!({ "os": ["ios"] }));
    assert_eq!(link(&app, "sunk").await["expiresAt"], "2096-10-02T07:06:40Z");
    assert_eq!(link(&app, "meeting-notes").await["owner"], "team@example.com");
}

async fn the_api_previews_imports_and_exports(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let key = app.key_for("sales").await;
    let rows: String = (0..1500).map(|n| format!("de.example/l{n},{URL},=title\n")).collect();
    let file = format!("short link,url,title\nde.example/bad,hello,\n{rows}");
    let send = |query: &str| {
        app.api().post(&format!("/v1/import?keepDomains=true&owner=sales&{query}"), &file)
    };
    send("").key(&key).await.expect(403);
    send("timezone=Mars").key(ADMIN_KEY).await.expect_problem(400, "time zone");
    app.api().post("/v1/import", " ").key(ADMIN_KEY).await.expect_problem(400, "empty");

    let preview = send("dryRun=true").key(ADMIN_KEY).await.expect(200).json;
    assert_eq!([&preview["created"], &preview["refused"]], [1500, 1]);
    assert!(preview["refusals"][0].as_str().unwrap().starts_with("line 2: url is not a URL"));
    app.api().get("/-/domain-check?domain=de.example").await.expect(404);
    assert_eq!(send("").key(ADMIN_KEY).await.expect(200).json, preview);
    app.spread_on("de.example/l1499", 302, URL).await;

    let export = |query: &str| app.api().get(&format!("/v1/export?{query}")).key(&key);
    let table = export("").await.expect(200).text();
    assert_eq!((table.lines().count(), table.matches(",'=title,").count()), (1501, 1500));
    assert_eq!(
        export(&format!("domain={}", app.api().get("/v1/me").await.field("publicUrl")))
            .await
            .text()
            .lines()
            .count(),
        1
    );
    export("owner=*").await.expect(403);
    assert!(import(&app, &table, &[]).success().err.contains("1500 already there"));
}

#[tokio::test]
async fn merged_hosts_make_no_circle_and_lose_no_limit_or_visitor_unsaid() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let bring =
        |rows: &str, flags: &[&str]| import(&app, format!("short link,url,expires\n{rows}"), flags);
    let two = format!("a.example/x,b.example/x,\nb.example/y,{URL},");
    for flags in [&[][..], &["--map-domain", "b.example=a.example", "--keep-domains", "--dry-run"]]
    {
        bring(&two, flags).failure("line 2: \"x");
    }
    bring("a.example/p,b.example/q,\nb.example/q,a.example/p,", &[])
        .failure("line 3: \"q\" would lead back");
    bring("bücher.example/u,bücher.example/u,", &[]).failure("back to itself");

    bring(&format!("b.example/y,{URL},2099-01-01"), &[]).failure("ends sooner in the file");
    bring(&format!("a.example/z,{URL},\nb.example/z,{URL},2099-01-01"), &["--update"])
        .failure("other limits");

    let made = bring(&format!("b.example/n,{URL},"), &["--keep-domains"]).success();
    assert!(made.err.contains("no longer work there"), "{}", made.err);
    let mapped = bring(&format!("b.example/m,{URL},"), &["--map-domain", "b.example=c.example"])
        .failure("--accept-losses");
    assert!(
        mapped.err.contains("1 were published on b.example")
            && !mapped.err.contains("leads to the links"),
        "{}",
        mapped.err
    );

    import(
        &app,
        format!("keyword,url,State,Published\nk,{URL},Ohio,2020-01-01"),
        &["--map-domain", "=y.example"],
    )
    .success();
    app.spread_on("y.example/k", 302, URL).await;
}
