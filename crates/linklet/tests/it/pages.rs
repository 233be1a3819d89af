use linklet_testkit::{ADMIN_KEY, App, Backend, eventually};
use serde_json::json;

use crate::{URL, cli::linklet, make, qr_codes::logo};

in_both_forms!(a_domain_gives_its_pages_a_name_a_logo_a_colour_and_a_contact);

async fn a_domain_gives_its_pages_a_name_a_logo_a_colour_and_a_contact(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let look =
        json!({ "name": "Bikes <b>&", "color": "fe0", "abuseContact": " Abuse@Example.com " });
    app.add_domain(json!({ "host": "a.example", "visitorPages": look })).await.expect(201);
    let file = app.sandbox.path("logo.png");
    std::fs::write(&file, logo(64)).unwrap();
    linklet(&app, &["domains", "edit", "a.example", "--page-logo", file.to_str().unwrap()], "")
        .success();
    for (alias, field, value) in [
        ("safe", "password", json!("sesame")),
        ("once", "maxVisits", json!(1)),
        ("over", "title", json!("Old")),
    ] {
        make(&app, alias, json!({ "domain": "a.example", field: value })).await;
    }
    app.delete("over?domain=a.example").key(ADMIN_KEY).await.expect(204);
    app.spread_on("a.example/over", 410, "").await;

    let page = async |host, path| {
        app.visit(path).header("host", host).header("accept", "text/html").await.text()
    };
    eventually("the logo", async || page("a.example", "never").await.contains("data:image/png"))
        .await;
    for path in ["safe", "once", "over", "never", "once+"] {
        let page = page("a.example", path).await;
        for part in [
            "Bikes &#60;b&#62;&#38;",
            "data:image/png",
            "background: #ffee00",
            "color: #000000",
            "mailto:Abuse@example.com",
        ] {
            assert!(page.contains(part), "{part} is not in {page}");
        }
    }
    assert!(!page("127.0.0.1", "never").await.contains("Bikes"));

    for (field, value) in [
        ("abuseContact", "javascript:alert(1)"),
        ("abuseContact", "a?bcc=b@example.com"),
        ("color", "red;}"),
        ("logo", "https://example.com/a.png"),
    ] {
        let refused =
            app.add_domain(json!({ "host": "b.example", "visitorPages": { field: value } })).await;
        assert_eq!(refused.expect(400).json["field"], format!("visitorPages.{field}"));
    }

    let export = app.api().get("/v1/export/all").key(ADMIN_KEY).await.expect(200).text();
    let copy = App::start(Backend::Sqlite, &[]).await;
    copy.api().post("/v1/import", export).key(ADMIN_KEY).await.expect(200);
    let look_in = async |app: &App| {
        app.api().get("/v1/domains").key(ADMIN_KEY).await.items()[0]["visitorPages"].clone()
    };
    assert_eq!(look_in(&copy).await, look_in(&app).await);
}

#[tokio::test]
async fn a_page_is_in_the_best_language_that_there_is_and_a_problem_in_english() {
    let app = App::start(Backend::Sqlite, &[]).await;
    make(&app, "safe", json!({ "password": "sesame" })).await;
    for (languages, tag, word) in [
        ("de-CH,en;q=0.8", "de", "Passwort"),
        ("nl, FR;q=0.5, en;q=0.4", "fr", "Mot de passe"),
        ("en;q=0.1, es-419", "es", "Contraseña"),
        ("pt-BR", "pt", "Senha"),
        ("de;q=0, ja", "ja", "パスワード"),
        ("den, *", "en", "Password"),
        ("", "en", "Password"),
    ] {
        let page = app.visit("safe").header("accept-language", languages).await.expect(200);
        assert_eq!(
            (page.header("content-language"), page.header("vary")),
            (tag, "accept-language")
        );
        let text = page.text();
        assert!(
            text.contains(&format!("lang=\"{tag}\""))
                && text.contains(word)
                && !text.contains("<script"),
            "{text}"
        );
    }
    let missing = || app.visit("never").header("accept-language", "de");
    assert!(
        missing().header("accept", "text/html").await.expect(404).text().contains("Tippfehler")
    );
    missing().await.expect_problem(404, "Check the address");
}

#[tokio::test]
async fn the_files_of_the_page_are_kept_for_good_under_their_version() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let page = app.visit("-/").await.text();
    let files: Vec<_> = page.split('"').filter(|it| it.starts_with("/-/assets/")).collect();
    assert!(files.iter().any(|it| it.ends_with("/components/navigation.js")), "{page}");
    for file in files {
        let answer = app.api().get(file).await.expect(200);
        assert!(
            answer.header("cache-control").contains("immutable")
                && !answer.text().contains("@import \"")
        );
    }
    app.api().get("/-/assets/0123456789ab/main.js").await.expect(404);
}

#[tokio::test]
async fn a_plus_shows_where_a_link_leads() {
    let app = App::start(Backend::Sqlite, &[]).await;
    app.create(json!({ "longUrl": "mailto:<b>@example.com", "alias": "mail" })).await.expect(201);
    for path in ["mail+", "MAIL%2B", "mail%2b", "mail+.", "mail+)", "mail+/"] {
        let page = app.visit(path).await.expect(200).text();
        assert!(page.contains("@example.com") && !page.contains("<b>"), "{page}");
    }
    app.delete("mail").key(ADMIN_KEY).await.expect(204);
    assert!(!app.visit("mail+").await.expect(410).text().contains("example.com"));
}

#[tokio::test]
async fn an_operator_can_send_visitors_to_pages_of_their_own() {
    let [home, unknown, dead] =
        ["home", "unknown", "dead"].map(|page| format!("https://example.com/{page}"));
    let app = App::start(
        Backend::Sqlite,
        &[("HOME_URL", &home), ("NOT_FOUND_URL", &unknown), ("GONE_URL", &dead)],
    )
    .await;
    let code = app.shorten(URL).await;
    app.delete(&code).key(ADMIN_KEY).await.expect(204);
    for (path, location) in [("", &home), ("nothing", &unknown), (&code, &dead)] {
        let answer = app.visit(path).await.expect(302);
        assert_eq!((answer.location(), answer.header("cache-control")), (&**location, "no-store"));
    }
    app.api().get("/v1/urls/nothing").await.expect(404);
    assert!(
        app.visit("-/")
            .await
            .expect(200)
            .header("content-security-policy")
            .starts_with("default-src 'none'")
    );
}

#[tokio::test]
async fn the_page_is_found_under_the_public_path_without_its_final_slash() {
    let app = App::start(Backend::Sqlite, &[("PUBLIC_URL", "https://example.com/go")]).await;
    assert_eq!(app.visit("go").await.expect(302).location(), "/go/");
    assert!(app.visit("go/").await.expect(200).text().contains("/go/-/assets/"));
}
