//! QR codes for print.

use std::{
    collections::BTreeSet,
    io::{Cursor, Read},
};

use linklet_testkit::{ADMIN_KEY, App, Backend};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;

use crate::{URL, cli::linklet, importing::import, make};

in_both_forms!(
    codes_in_a_domains_style_can_be_scanned,
    a_tags_codes_come_as_one_archive_in_the_size_asked_for
);

/// A PNG's width, and its pixels.
fn pixels(file: &[u8]) -> (usize, Vec<[u8; 3]>) {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    (reader.next_frame(&mut bytes).unwrap().width as usize, bytes.as_chunks().0.to_vec())
}

/// The width of a PNG, and what it says to a camera that sees only brightness.
fn scan(file: &[u8]) -> (u32, String) {
    let (side, pixels) = pixels(file);
    let brightness = |[red, green, blue]: [u8; 3]| {
        ((77 * u32::from(red) + 150 * u32::from(green) + 29 * u32::from(blue)) >> 8) as u8
    };
    let mut image = rqrr::PreparedImage::prepare_from_greyscale(side, side, |x, y| {
        brightness(pixels[y * side + x])
    });
    (side as u32, image.detect_grids()[0].decode().unwrap().1)
}

/// Solid red, and twice as wide as it is high.
pub(crate) fn logo(width: u32) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, width / 2);
    encoder.set_color(png::ColorType::Rgb);
    encoder
        .write_header()
        .unwrap()
        .write_image_data(&[200, 0, 0].repeat((width * width / 2) as usize))
        .unwrap();
    file
}

async fn codes_in_a_domains_style_can_be_scanned(backend: Backend) {
    let app = App::start(backend, &[("PUBLIC_URL", "https://s.example")]).await;
    let (file, edit) = (app.sandbox.path("logo.png"), ["domains", "edit", "s.example"]);
    let set_logo = |content: &[u8]| {
        std::fs::write(&file, content).unwrap();
        linklet(&app, &[&edit[..], &["--qr-logo", file.to_str().unwrap()]].concat(), "")
    };
    set_logo(b"GIF89a").failure("must be a PNG image");
    set_logo(&logo(100)[..60]).failure("cannot be read");
    set_logo(&logo(1100)).failure("at most 1024 pixels");
    set_logo(&logo(100)).success();
    linklet(&app, &[&edit[..], &["--qr-color", "ccc"]].concat(), "").failure("too faint");
    linklet(&app, &[&edit[..], &["--qr-color", "#1A237E", "--qr-background", "ffe"]].concat(), "")
        .success();

    let get = |code: &str, query: &str| {
        app.api().get(&format!("/v1/urls/{code}/qr?format=png&size=400&{query}")).key(ADMIN_KEY)
    };
    for alias in ["k", "spring-sale", &"long".repeat(9), &"長".repeat(20)] {
        let url = make(&app, alias, json!({ "tags": ["t"] })).await.field("shortUrl");
        assert_eq!(
            scan(&get(alias, "scan=true").await.expect(200).bytes),
            (400, format!("{url}?qr"))
        );
    }
    let colors = async |query: &str| BTreeSet::from_iter(pixels(&get("k", query).await.bytes).1);
    assert_eq!(colors("").await, [[0x1a, 0x23, 0x7e], [200, 0, 0], [255, 255, 0xee]].into());
    assert_eq!(colors("logo=false&color=000").await, [[0; 3], [255, 255, 0xee]].into());
    let svg = linklet(&app, &["qr", "k"], "").success().out;
    assert!(svg.contains(r##"fill="#1a237e""##) && svg.contains("data:image/png;base64,"), "{svg}");
    let archive = app
        .api()
        .get("/v1/qr?tag=t&format=png&size=300&scan=true")
        .key(ADMIN_KEY)
        .await
        .expect(200)
        .bytes;
    let mut bytes = Vec::new();
    zip::ZipArchive::new(Cursor::new(archive))
        .unwrap()
        .by_name("k.png")
        .unwrap()
        .read_to_end(&mut bytes)
        .unwrap();
    assert!(scan(&bytes).1 == "https://s.example/k?qr" && pixels(&bytes).1.contains(&[200, 0, 0]));
}

#[tokio::test]
async fn colours_are_either_refused_or_can_be_scanned() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let url = make(&app, "k", json!({})).await.field("shortUrl");
    let get = |color: &str, background: &str| {
        app.api()
            .get(&format!(
                "/v1/urls/k/qr?format=png&size=150&color={color}&background={background}"
            ))
            .key(ADMIN_KEY)
    };
    get("fff", "000").await.expect_problem(400, "light on dark");
    get("000", "f00").await.expect_problem(400, "too faint");
    get("blue", "fff").await.expect_problem(400, "in hex");
    let (mut random, mut accepted) = (StdRng::seed_from_u64(1), 0);
    for _ in 0..400 {
        let [color, background] =
            [(); 2].map(|()| format!("{:06x}", random.random_range(0..1 << 24)));
        let answer = get(&color, &background).await;
        if answer.status != 400 {
            assert_eq!(scan(&answer.bytes).1, url, "{color} on {background}");
            accepted += 1;
        }
    }
    assert!(accepted > 20, "{accepted}");
}

async fn a_tags_codes_come_as_one_archive_in_the_size_asked_for(backend: Backend) {
    let app = App::start(backend, &[("PUBLIC_URL", "https://s.example")]).await;
    import(
        &app,
        format!("code,url,tags\nAb,{URL},print\naB,{URL},Print\nx/../y,{URL},print\n"),
        &[],
    )
    .success();
    make(&app, "untagged", json!({})).await;
    let get = |path: &str| app.api().get(&format!("/v1/{path}")).key(ADMIN_KEY);
    let archive = get("qr?tag=print&format=png&size=301").await.expect(200).bytes;
    let mut archive = zip::ZipArchive::new(Cursor::new(archive)).unwrap();
    let count = archive.len();
    let mut file = |name: &str| {
        let mut bytes = Vec::new();
        archive.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
        bytes
    };
    let index = String::from_utf8(file("links.csv")).unwrap();
    let rows: Vec<Vec<_>> = index.lines().skip(1).map(|row| row.split(',').collect()).collect();
    for row in &rows {
        assert_eq!(scan(&file(row[0])), (301, row[1].to_owned()));
    }
    assert!(count == 4 && index.contains(" (2).png") && index.contains("x_.._y.png"), "{index}");

    assert!(
        linklet(&app, &["qr", "Ab", "--size", "500"], "")
            .success()
            .out
            .contains(r#"width="500" height="500""#)
    );
    get("urls/Ab/qr?size=5000").await.expect_problem(400, "64 to 4096");
    get("qr?tag=prnt").await.expect_problem(400, "none of these links");
    app.api().get("/v1/qr?tag=print").await.expect(401);
    app.api().get("/v1/qr?tag=print").key(&app.key_for("stranger").await).await.expect(400);
}

#[tokio::test]
async fn a_decoder_reads_the_short_url_from_either_qr_code() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let short_url = app.create(json!({ "longUrl": URL, "alias": "🌵" })).await.field("shortUrl");
    let answer = app.api().get("/v1/urls/🌵/qr?format=png").await.expect(200);
    assert_eq!(answer.header("content-type"), "image/png");
    assert_eq!(scan(&answer.bytes).1, short_url);

    // Each dark module is a square in the path, which starts `M x y`.
    let svg = app.api().get("/v1/urls/🌵/qr").await.expect(200).text();
    let corner = |square: &str| {
        let (x, y) = square.split('h').next()?.split_once(' ')?;
        Some((x.parse::<usize>().ok()?, y.parse::<usize>().ok()?))
    };
    let dark: std::collections::HashSet<_> = svg.split('M').filter_map(corner).collect();
    let mut image =
        rqrr::PreparedImage::prepare_from_bitmap(400, 400, |x, y| dark.contains(&(x / 8, y / 8)));
    assert_eq!(image.detect_grids()[0].decode().unwrap().1, short_url);

    app.api().get("/v1/urls/🌵/qr?format=gif").await.expect_problem(400, "format");
    app.api().get("/v1/urls/nothing/qr").await.expect(404);
}
