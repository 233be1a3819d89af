//! `GET /v1/urls/{code}/qr`.

use axum::{extract::State, http::header::CONTENT_TYPE, response::IntoResponse};
use linklet_serve::{Kind, Problem};
use qrcode::{Color, QrCode, render::svg};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{
    Result, Shared,
    params::{CodeInPath, Query},
};
use crate::{access::Client, manage::Seen};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct QrQuery {
    #[param(inline, required = false)]
    #[serde(default)]
    format: Format,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Svg,
    Png,
}

/// The blank border that the standard asks for, in modules.
const MARGIN: usize = 4;
/// At one bit a pixel, each module of the PNG is 24 pixels wide.
const BYTES_PER_MODULE: usize = 3;

/// Get a link's QR code
#[utoipa::path(get, path = "/v1/urls/{code}/qr", operation_id = "getQrCode", tag = "links",
    params(("code" = String, Path), QrQuery), security((), ("key" = [])),
    responses((status = 200, description = "The short URL as an image", content(("image/svg+xml"), ("image/png")))))]
pub(super) async fn qr(
    State(api): Shared,
    client: Client,
    CodeInPath(code): CodeInPath,
    Query(query): Query<QrQuery>,
) -> Result<impl IntoResponse> {
    let (Seen::Whole(link) | Seen::Public(link)) = api.shortener.look_up(&client, &code).await?;
    let failed = |error: &dyn std::error::Error| {
        Problem::new(Kind::Internal, format!("No QR code: {error}."))
    };
    let qr = QrCode::new(api.public_url.short_url(&link.code)).map_err(|error| failed(&error))?;
    let (media_type, image) = match query.format {
        Format::Svg => ("image/svg+xml", qr.render::<svg::Color>().build().into_bytes()),
        Format::Png => ("image/png", png(&qr).map_err(|error| failed(&error))?),
    };
    Ok(([(CONTENT_TYPE, media_type)], image))
}

fn png(qr: &QrCode) -> Result<Vec<u8>, png::EncodingError> {
    let (inside, side) = (MARGIN..MARGIN + qr.width(), qr.width() + 2 * MARGIN);
    let is_dark = |x, y| {
        inside.contains(&x) && inside.contains(&y) && qr[(x - MARGIN, y - MARGIN)] == Color::Dark
    };
    let mut pixels = Vec::new();
    for y in 0..side {
        let modules =
            (0..side).flat_map(|x| [if is_dark(x, y) { 0 } else { u8::MAX }; BYTES_PER_MODULE]);
        pixels.extend(modules.collect::<Vec<_>>().repeat(8 * BYTES_PER_MODULE));
    }
    let (mut file, side) = (Vec::new(), (side * 8 * BYTES_PER_MODULE) as u32);
    let mut encoder = png::Encoder::new(&mut file, side, side);
    encoder.set_depth(png::BitDepth::One);
    encoder.write_header()?.write_image_data(&pixels)?;
    Ok(file)
}
