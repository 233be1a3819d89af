//! The files in which people keep their short links. No link loses its name without a word.

use std::process::Command;

use linklet_testkit::{ADMIN_KEY, App, Backend, built};
use serde_json::json;

use crate::{
    OTHER_URL, URL,
    importing::{import, link, links},
};

in_both_forms!(
    a_link_may_have_the_name_of_a_route_for_creates,
    each_row_is_a_link_in_the_preview_and_in_the_run
);

async fn start() -> App {
    App::start(
        Backend::Sqlite,
        &[("COUNTRY_HEADER", "x-country"), ("TRUSTED_PROXIES", "127.0.0.1")],
    )
    .await
}

#[tokio::test]
async fn names_are_found_under_their_usual_headers_or_asked_for() {
    let app = start().await;
    for (n, header) in [
        "slashtag,destination",
        "key,url",
        "slug,url",
        "Back-half,url",
        "Path,Original URL",
        "from,to",
    ]
    .iter()
    .enumerate()
    {
        assert!(import(&app, format!("{header}\nspring{n},{URL}\n"), &[]).success().out.is_empty());
        app.visit(&format!("spring{n}")).await.expect(302);
    }
    let table = format!("label,url,Bemerkung\nsummer,{URL},Flyer\n");
    let objects = json!([{ "label": "summer", "url": URL }]).to_string();
    for file in [&table, &objects] {
        import(&app, file, &[])
            .failure("\"label\"")
            .says("--column code=label")
            .says("with --column code=\n");
    }
    for header in ["Discount,url,Notes", "from,url,to"] {
        import(&app, format!("{header}\nsummer,{URL},\n"), &[]).failure("--column code=");
    }
    import(&app, format!(",url\nsummer,{URL}\n"), &[]).failure("under no header");
    import(&app, &table, &["--column", "code=lable"]).failure("not in the header");
    import(&app, &table, &["--column", "colour=label"]).failure("The fields are url, code");
    assert_eq!(links(&app).await.len(), 6);

    import(&app, &table, &["--column", "code=label", "--column", "title=Bemerkung"]).success();
    assert_eq!(link(&app, "summer").await["title"], "Flyer");
    assert_eq!(import(&app, &table, &["--column", "code="]).success().out.lines().count(), 1);
    let foreign = format!("Kürzel;Ziel;Ende\nherbst;{URL};2020-01-01\n");
    import(&app, &foreign, &[]).failure("--column url=NAME");
    import(
        &app,
        &foreign,
        &["--column=alias=Kürzel", "--column=url=Ziel", "--column=expires=Ende"],
    )
    .success();
    app.visit("herbst").await.expect(410);
}

#[tokio::test]
async fn each_line_of_redirects_works_as_it_did_or_is_refused() {
    let app = start().await;
    let file = "# links\n\n/slides https://example.com/s\n/talk\thttps://example.com/t#top  302! # for now\n\
        /blog https://example.com/b\n/blog/* https://example.com/b/:splat\n/find/* https://example.com/?q=:splat 307\n\
        /caf%C3%A9 https://example.com/c 308\n/proxy https://example.com/ 200\n/de https://example.com/ 302 Country=de\n\
        /user/:name https://example.com/:name\n/old /new\n/all/* https://example.com/\n/* https://example.com/:splat\n\
        /shop id=:id https://example.com/:id\n/slides https://example.com/second\n";
    let ran = import(&app, file, &[]).failure("5 new, 0 updated, 0 already there, 8 refused");
    let refused: Vec<_> =
        ran.err.lines().filter_map(|it| it.strip_prefix("line ")?.split(':').next()).collect();
    assert_eq!(refused, ["9", "10", "11", "12", "13", "14", "15", "16"]);
    for (path, status, to) in [
        ("slides?a=1", 301, "s?a=1"),
        ("talk", 302, "t#top"),
        ("blog", 301, "b"),
        ("blog/2026/may", 301, "b/2026/may"),
        ("find/rust", 307, "?q=rust"),
        ("café", 308, "c"),
    ] {
        assert_eq!(
            app.visit(path).await.expect(status).location(),
            format!("https://example.com/{to}")
        );
    }
}

#[tokio::test]
async fn a_map_in_json_or_yaml_gives_each_link_its_name() {
    let many: serde_json::Map<_, _> = (0..200).map(|n| (format!("n{n}"), URL.into())).collect();
    for (file, names) in [
        (json!({ "docs": URL }).to_string(), &["docs"][..]),
        (
            json!({ "link": URL, "links": URL, "status": URL, "docs": URL }).to_string(),
            &["link", "links", "status", "docs"],
        ),
        (
            json!({ "data": { "url": URL }, "b": { "url": URL, "title": "B" } }).to_string(),
            &["data", "b"],
        ),
        (json!({ "links": many }).to_string(), &["n0", "n199"]),
        (format!("docs: {URL}\n"), &["docs"]),
        (
            format!(
                "# Ours\r\n---\r\nlinks:\r\n  007: {URL}\r\n  no: '{URL}' # Norway\r\n  a/b:\r\n    url: {URL}\r\n"
            ),
            &["007", "no", "a/b"],
        ),
        (format!("- slug: 010\n  url: {URL}\n  tags:\n    - print\n"), &["010"]),
    ] {
        let app = start().await;
        assert!(import(&app, &file, &[]).success().out.is_empty(), "{file}");
        for name in names {
            assert_eq!(app.visit(name).await.location(), URL, "{file}");
        }
    }
    let app = start().await;
    import(&app, format!("a: {URL}\nb: {URL}\nc:\n"), &[]).failure("item 3: the row has no URL");
    import(&app, format!("a: &x {URL}\nb: *x\n"), &[]).failure("line 2 refers to another value");
    import(&app, format!("a: {URL}\nb: \"{URL}\n"), &[]).failure("this is not YAML");
    import(&app, json!([{ "linklet": { "format": 3 } }]).to_string(), &[])
        .failure("one JSON object on each line");
}

#[tokio::test]
async fn the_objects_of_other_apis_keep_what_restricted_them() {
    let app = start().await;
    let yourls = json!({ "links": { "link_1": { "shorturl": "https://s.example/x", "url": URL, "ip": "192.0.2.1", "clicks": "3" } },
        "stats": { "total_links": "1", "total_clicks": "3" }, "statusCode": 200, "message": "success" });
    let short_io = json!({ "count": 2, "nextPageToken": null, "links": [
        { "idString": "lnk_1", "path": "app", "originalURL": URL, "androidURL": OTHER_URL, "iphoneURL": OTHER_URL,
          "ttl": 4_000_000_000_000u64, "expiresAt": null, "clicksLimit": 5, "redirectType": "301", "skipQS": true, "cloaking": true },
        { "idString": "lnk_2", "path": "pin", "originalURL": URL, "password": "0", "hasPassword": true },
    ] });
    let rebrandly = json!([{ "id": "1", "slashtag": "brand", "destination": URL, "domain": { "id": "d", "fullName": "b.example" },
        "status": "active", "isPublic": false, "forwardParameters": true, "clicks": 4 }]);
    for file in [yourls, short_io, rebrandly] {
        import(&app, file.to_string(), &[]).success();
    }
    let clicks: Vec<_> = links(&app)
        .await
        .iter()
        .filter(|it| it["clicks"] != 0)
        .map(|it| json!([it["code"], it["clicks"]]))
        .collect();
    assert_eq!(json!(clicks), json!([["brand", 4], ["x", 3]]));
    let it = link(&app, "app").await;
    assert_eq!(
        json!([
            it["rules"][0]["when"],
            it["rules"][1]["when"],
            it["expiresAt"],
            it["maxVisits"],
            it["redirectStatus"],
            it["forwardQuery"]
        ]),
        json!([{ "os": ["ios"] }, { "os": ["android"] }, "2096-10-02T07:06:40Z", 5, 301, false])
    );
    assert_eq!(link(&app, "pin").await["hasPassword"], true);
    assert_eq!(app.visit("brand?a=1").await.location(), format!("{URL}?a=1"));

    let split = format!("path,originalURL,splitURL\nab,{URL},{OTHER_URL}\n");
    import(&app, &split, &[]).failure("\"ab\" sent some visitors elsewhere");
    import(&app, &split, &["--accept-losses"]).success();
    import(&app, format!("short_url,long_url,secret_key,is_disabled\nPolr,{URL},,0\n"), &[])
        .success();
    app.visit("pOLR").await.expect(302);
}

#[tokio::test]
async fn golinks_templates_that_add_the_path_come_in() {
    let app = start().await;
    let golink = |name, long| {
        json!({ "Short": name, "Long": format!("https://example.com/{long}"), "Created": "2022-06-02T18:27:43Z", "Owner": "a@example.com" }).to_string()
    };
    for (name, long) in
        [("a", "d{{if .Path}}/{{.Path}}{{end}}"), ("b", "d{{ with .Path }}/{{ . }}{{ end }}")]
    {
        import(&app, golink(name, long), &[]).success();
        assert_eq!(app.visit(name).await.location(), "https://example.com/d");
        assert_eq!(app.visit(&format!("{name}/x")).await.location(), "https://example.com/d/x");
    }
    import(&app, golink("g", "{{if .Path}}search?q={{QueryEscape .Path}}{{end}}"), &[])
        .failure("Go template");
}

#[tokio::test]
async fn some_pages_do_not_pass_for_all() {
    let app = start().await;
    let page = |skip: u32| {
        json!({ "total": 2, "limit": 1, "skip": skip, "data": [{ "address": format!("k{skip}"), "target": URL }] }).to_string()
    };
    import(&app, page(0), &[]).failure("1 of the 2 links");
    import(&app, page(0) + &page(0), &[]).failure("1 of the 2 links");
    import(&app, page(0) + &page(1), &[]).success();
}

#[tokio::test]
async fn a_csv_that_cannot_hold_restrictions_needs_a_yes() {
    let app = start().await;
    let dub = format!("Short link,Destination URL\nhttps://dub.sh/d,{URL}\n");
    import(&app, format!("shortCode,longUrl\ns,{URL}\n"), &[])
        .failure("leaves out validSince")
        .says("--accept-losses");
    import(&app, &dub, &["--dry-run"])
        .failure("leaves out passwords")
        .says("archived links and those in folders");
    app.api()
        .post("/v1/import", &dub)
        .key(ADMIN_KEY)
        .await
        .expect_problem(400, "leaves out passwords");

    let file = app.sandbox.path("dub.csv");
    std::fs::write(&file, &dub).unwrap();
    for (answer, status) in [("\n", 404), ("y\n", 302)] {
        // `script` gives the command a terminal.
        let mut terminal = Command::new("script");
        let line =
            format!("'{}' import '{}'", built("linklet").get_program().display(), file.display());
        terminal.args(["-qec", &line]).env("LINKLET_STORE_URL", &app.store_url);
        let ran = crate::cli::finish(terminal, &["/dev/null"], answer);
        assert!(ran.out.contains("[y/N]") && ran.ok == (status == 302), "{ran:?}");
        app.api().get("/v1/urls/d").key(ADMIN_KEY).await.expect(if ran.ok { 200 } else { 404 });
    }
    assert_eq!(app.visit("d?a=1").await.location(), format!("{URL}?a=1"));
}

#[tokio::test]
async fn what_no_visitor_notices_refuses_no_link_and_is_said() {
    let app = start().await;
    let long_tag = "t".repeat(65);
    let file = format!(
        "alias,url,clicks,created,tags,Status\na,{URL},n/a,unknown,,Archived\nb,{URL},many,,{long_tag},Paused\n"
    );
    import(&app, file, &[])
        .success()
        .says("\"a\", like 1 more, has clicks that are not a number")
        .says("counts as made today")
        .says("\"b\" has more than 20 tags")
        .says("Status \"Archived\" as live, Status \"Paused\" as disabled");
    app.visit("a").await.expect(302);
    import(&app, format!("alias,url,clicks,maxVisits\nc,{URL},many,5\n"), &[])
        .failure("not a whole number");
}

#[tokio::test]
async fn a_row_goes_to_its_domain_if_that_is_here() {
    let app = start().await;
    app.add_domain(json!({ "host": "de.example", "otherHosts": ["www.de.example"] }))
        .await
        .expect(201);
    import(
        &app,
        format!("alias,url,domain\nk,{URL},\nk,{OTHER_URL},DE.example\nw,{URL},www.de.example\n"),
        &[],
    )
    .success();
    app.spread_on("de.example/k", 302, OTHER_URL).await;
    app.spread_on("de.example/w", 302, URL).await;
    app.spread("k", 302, URL).await;
}

async fn each_row_is_a_link_in_the_preview_and_in_the_run(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let file = format!(
        "alias,url,title,maxVisits\n,{URL},Flyer,\n,{URL},Poster,\n,{URL},Poster,\ntwice,{URL},,\ntwice,{URL},,\nx,{URL},,5\nx,{URL},,\n"
    );
    let [preview, ran] = [&["--dry-run"][..], &[]].map(|flags| {
        import(&app, &file, flags).failure("5 new, 0 updated, 1 already there, 1 refused")
    });
    assert_eq!((preview.out.lines().count(), &preview.out), (3, &ran.out));
    assert_eq!(import(&app, &file, &[]).out, ran.out);
    assert_eq!(links(&app).await.len(), 5);
}

async fn a_link_may_have_the_name_of_a_route_for_creates(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let file = format!("code,url\nshortlinks,{URL}\ndata/url,{URL}\n");
    import(&app, &file, &[]).success();
    import(&app, &file, &["--verify", &app.redirectors[0].url()]).success();
    for (name, from_the_root) in
        [("shortlinks", "urls/shortlinks"), ("data/url", "../urls/data/url")]
    {
        app.spread(name, 302, URL).await;
        app.spread(&format!("urls/{name}"), 302, URL).await;
        if backend == Backend::Cluster {
            let sent_on = app.api().visit(&format!("{name}?a=1")).await.expect(307);
            assert_eq!(sent_on.location(), format!("{from_the_root}?a=1"));
        }
    }
    app.api().post("/shortlinks", json!({ "longUrl": URL })).key(ADMIN_KEY).await.expect(200);
    app.edit("shortlinks", json!({ "maxVisits": 5 }))
        .key(ADMIN_KEY)
        .await
        .expect_problem(400, "a form sent there");
}
