//! Files that are malformed, or far larger than they look.

use std::io::{Cursor, Read, Write};

use linklet_testkit::{ADMIN_KEY, App, Backend, Call, client, eventually};
use rust_xlsxwriter::{Url, Workbook};
use serde_json::{Value, json};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{URL, cli::linklet, click, importing::import, make};

/// A workbook of one link, with `from` replaced in each of its parts.
fn workbook_with(replacements: &[(&str, String)]) -> Vec<u8> {
    let mut book = Workbook::new();
    book.add_worksheet().write(0, 0, "url").unwrap().write(1, 0, Url::new(URL)).unwrap();
    let mut parts = ZipArchive::new(Cursor::new(book.save_to_buffer().unwrap())).unwrap();
    let mut changed = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..parts.len() {
        let (mut part, mut text) = (parts.by_index(index).unwrap(), String::new());
        part.read_to_string(&mut text).unwrap();
        changed.start_file(part.name().unwrap(), SimpleFileOptions::default()).unwrap();
        let text = replacements.iter().fold(text, |text, (from, to)| text.replacen(from, to, 1));
        changed.write_all(text.as_bytes()).unwrap();
    }
    changed.finish().unwrap().into_inner()
}

#[tokio::test]
async fn a_small_workbook_cannot_unpack_to_a_large_one() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let before = |tag: &'static str, text: String| (tag, text + tag);
    let far_corner = r#"<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>"#;
    let huge = [("A1:A2", "A1:XFD1048576".into()), before("</sheetData>", far_corner.into())];
    assert!(import(&app, workbook_with(&huge), &[]).success().err.contains("1 new"));

    let long = "x".repeat(900_000);
    let copies = format!(r#"<row r="3">{}</row>"#, r#"<c t="s"><v>2</v></c>"#.repeat(200));
    for (replacements, words) in [
        (
            vec![before("</sst>", format!("<si><t>{long}{long}</t></si>"))],
            "a cell or a text of over",
        ),
        (vec![before("</cellXfs>", "<xf/>".repeat(300_000))], "unpack to over"),
        (
            vec![
                (r#"" TargetMode"#, format!(r#"{long}" TargetMode"#)),
                before("</hyperlinks>", r#"<hyperlink ref="B9" r:id="rId1"/>"#.repeat(200)),
            ],
            "unpack to over",
        ),
        (
            vec![
                before("</sst>", format!("<si><t>{long}</t></si>")),
                before("</sheetData>", copies),
            ],
            "row 3 is longer",
        ),
    ] {
        let file = workbook_with(&replacements);
        assert!(file.len() < 20_000);
        import(&app, file, &[]).failure(words);
    }
}

#[tokio::test]
async fn an_endless_row_ends_an_import_before_it_is_read() {
    let app = App::start(Backend::Sqlite, &[]).await;
    for (start, filler, words) in [
        (format!("url,title\n{URL},ok\n{URL},\""), "x\n", "the row on line 3 is longer"),
        (format!("url,title\n{URL},ok\n{URL}"), ",", "the row on line 3 is longer"),
        (format!("{URL}\n{URL}/"), "x", "line 2 is longer"),
        (format!(r#"{{"data": [{{"url": "{URL}"}}, {{"url": ""#), "x", "item 2 is longer"),
        (format!(r#"[{{"url": "{URL}"}}, {{"tags": ["#), "1,", "item 2 is longer"),
        ("{\"linklet\":{\"format\":2}}\n{\"link\":\"".into(), "x", "line 2 is longer"),
    ] {
        let mut command = linklet_testkit::built("linklet");
        command.args(["import", "-"]).env("LINKLET_STORE_URL", &app.store_url);
        let piped = std::process::Stdio::piped;
        let mut child = command.stdin(piped()).stdout(piped()).stderr(piped()).spawn().unwrap();
        let (mut input, piece) =
            (child.stdin.take().unwrap(), filler.repeat((1 << 20) / filler.len()));
        input.write_all(start.as_bytes()).unwrap();
        let megabytes = (0..64).take_while(|_| input.write_all(piece.as_bytes()).is_ok()).count();
        drop(input);
        let said = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
        assert!(megabytes <= 16 && said.contains(words), "{start}: {megabytes} MB, {said}");
    }
}

#[tokio::test]
async fn a_link_with_days_of_clicks_may_have_a_longer_line() {
    let (app, copy) =
        (App::start(Backend::Sqlite, &[]).await, App::start(Backend::Sqlite, &[]).await);
    make(&app, "viral", json!({})).await;
    click(&app.redirectors[0], "viral").await.expect(302);
    let export = || linklet(&app, &["export", "--format", "jsonl"], "").success().out;
    eventually("the click", async || export().contains(r#""buckets":"#)).await;
    let padded =
        export().replace(r#""buckets":"#, &format!(r#""buckets":{}"#, " ".repeat(17 << 20)));
    import(&copy, padded, &[]).success();
    assert_eq!(copy.api().get("/v1/urls/viral/stats").key(ADMIN_KEY).await.json["clicks"], 1);
}

#[tokio::test]
async fn an_export_that_was_cut_off_does_not_pass_for_a_whole_one() {
    let app = App::start(Backend::Sqlite, &[]).await;
    make(&app, "one", json!({})).await;
    let whole = linklet(&app, &["export", "--format", "jsonl"], "").success().out;
    import(&app, &whole, &[]).success();
    import(&app, whole.trim_end().rsplit_once('\n').unwrap().0, &[]).failure("was cut off");
}

#[tokio::test]
async fn an_import_shows_that_it_waits_for_the_store_and_then_goes_on() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let other = rusqlite::Connection::open(app.store_url.strip_prefix("sqlite:").unwrap()).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let url = format!("{}/v1/import", app.api().url());
    let request =
        client().post(&url).bearer_auth(ADMIN_KEY).header("accept", "application/x-ndjson");
    let (mut answer, mut lines) =
        (request.body(format!("alias,url\none,{URL}\n")).send().await.unwrap(), String::new());
    while let Some(piece) = answer.chunk().await.unwrap() {
        lines += str::from_utf8(&piece).unwrap();
        if lines.contains(r#""waiting":true"#) && !other.is_autocommit() {
            other.execute_batch("COMMIT").unwrap();
        }
    }
    let last: Value = serde_json::from_str(lines.lines().last().unwrap()).unwrap();
    assert_eq!(
        (&last["rows"], &last["waiting"], &last["report"]["created"]),
        (&json!(1), &json!(false), &json!(1))
    );
    let refused = Call::new(&client(), "POST", &url)
        .key(ADMIN_KEY)
        .header("accept", "application/x-ndjson")
        .body(" ")
        .await;
    assert_eq!(refused.json["problem"]["status"], 400);
}
