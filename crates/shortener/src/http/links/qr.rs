//! `GET /v1/urls/{code}/qr`.

use std::ops::RangeInclusive;

use axum::{
    extract::State,
    http::{
        HeaderMap,
        header::{ACCEPT, CONTENT_TYPE},
    },
    response::IntoResponse,
};
use linklet_app::Failure;
use linklet_serve::{Kind, Problem};
use qrcode::{Color, QrCode, render::svg};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::http::{
    api::Shared,
    body::File,
    caller::Caller,
    params::{CodeInPath, Query},
    problem::Result,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct QrQuery {
    /// The link's domain, unless it is the default one.
    domain: Option<String>,
    #[param(inline, required = false)]
    #[serde(default)]
    format: Format,
    /// The width in pixels, with the margin.
    #[param(minimum = 64, maximum = 4096)]
    size: Option<usize>,
}

#[derive(Default, Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    #[default]
    Svg,
    Png,
}

/// Some generators of clients know no other type for a body that is not text.
const BYTES: &str = "application/octet-stream";
/// The blank border that the standard asks for, in modules.
const MARGIN: usize = 4;
/// For a PNG of no given size.
const PIXELS_PER_MODULE: usize = 24;
const SIZES: RangeInclusive<usize> = 64..=4096;

/// Get a link's QR code
#[utoipa::path(get, path = "/v1/urls/{code}/qr", operation_id = "getQrCode", tag = "links",
    params(("code" = String, Path), QrQuery), security((), ("key" = [])),
    responses((status = 200, description = "The short URL as an image",
        content((File = "image/svg+xml"), (File = "image/png"), (File = "application/octet-stream")))))]
pub(crate) async fn qr(
    State(api): Shared,
    Caller(cx, _): Caller,
    CodeInPath(code): CodeInPath,
    Query(query): Query<QrQuery>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let code = api.on_domain(code, query.domain).await?;
    let view = api.app.links.look_up(&cx, &code).await?;
    let image = draw(&api.public_url.short_url(&view.link().code), query.format, query.size)?;
    let media_type =
        if matches!(query.format, Format::Svg) { "image/svg+xml" } else { "image/png" };
    let wants_bytes = headers.get(ACCEPT).is_some_and(|accepted| accepted == BYTES);
    Ok(([(CONTENT_TYPE, if wants_bytes { BYTES } else { media_type })], image))
}

pub(crate) fn check_size(size: Option<usize>) -> Result<()> {
    match size {
        Some(size) if !SIZES.contains(&size) => Err(Failure::invalid(
            "size",
            format!("must be from {} to {}", SIZES.start(), SIZES.end()),
        )
        .into()),
        _ => Ok(()),
    }
}

pub(crate) fn draw(url: &str, format: Format, size: Option<usize>) -> Result<Vec<u8>> {
    check_size(size)?;
    let failed = |error: &dyn std::error::Error| {
        Problem::new(Kind::Internal, format!("No QR code: {error}."))
    };
    let qr = QrCode::new(url).map_err(|error| failed(&error))?;
    let modules = qr.width() + 2 * MARGIN;
    match (format, size) {
        (Format::Svg, None) => Ok(qr.render::<svg::Color>().build().into_bytes()),
        (Format::Svg, Some(size)) => {
            let image = qr.render::<svg::Color>().module_dimensions(1, 1).build();
            let sides = |side| format!(r#"width="{side}" height="{side}""#);
            Ok(image.replacen(&sides(modules), &sides(size), 1).into_bytes())
        }
        (Format::Png, Some(size)) if size < modules => {
            Err(Failure::invalid("size", format!("must be at least {modules} for a URL this long"))
                .into())
        }
        (Format::Png, _) => {
            Ok(png(&qr, size.unwrap_or(modules * PIXELS_PER_MODULE)).map_err(|it| failed(&it))?)
        }
    }
}

/// Every module has the same whole number of pixels, and the margin takes what is left over.
fn png(qr: &QrCode, side: usize) -> Result<Vec<u8>, png::EncodingError> {
    let scale = side / (qr.width() + 2 * MARGIN);
    let margin = (side - scale * qr.width()) / 2;
    let blank = vec![u8::MAX; side.div_ceil(8)];
    let mut pixels = blank.repeat(margin);
    for y in 0..qr.width() {
        let mut row = blank.clone();
        for x in (0..scale * qr.width()).filter(|x| qr[(x / scale, y)] == Color::Dark) {
            row[(margin + x) / 8] &= !(0x80 >> ((margin + x) % 8));
        }
        pixels.extend(row.repeat(scale));
    }
    pixels.resize(blank.len() * side, u8::MAX);
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, side as u32, side as u32);
    encoder.set_depth(png::BitDepth::One);
    encoder.write_header()?.write_image_data(&pixels)?;
    Ok(file)
}
