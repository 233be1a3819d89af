//! The colours and the logo of QR codes.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD as BASE64};
use serde::{Deserialize, Serialize};

use crate::{Invalid, refuse, text::json_as_text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct QrStyle {
    pub color: Color,
    pub background: Color,
    pub logo: Option<Logo>,
}

/// Red, green and blue.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Color(pub [u8; 3]);
json_as_text!(Color);

/// A PNG file, which is written as a `data:` URL.
#[derive(Debug, Clone, PartialEq)]
pub struct Logo(Vec<u8>);
json_as_text!(Logo);

/// ISO/IEC 15415 asks this much difference in reflectance for grade C.
const MIN_DIFFERENCE: f64 = 0.4;
/// As WCAG reckons it. Two light colours may differ enough on paper, and still not to a camera.
const MIN_RATIO: f64 = 3.0;

impl QrStyle {
    pub fn check_contrast(&self) -> Result<(), Invalid> {
        let (Self { color, background, .. }, dark, light) =
            (self, self.color.luminance(), self.background.luminance());
        if dark > light {
            refuse!(
                "would be light on dark, which many scanners cannot read; swap {color} and {background}"
            );
        }
        if light - dark < MIN_DIFFERENCE || (light + 0.05) / (dark + 0.05) < MIN_RATIO {
            refuse!(
                "would be too faint to scan, as {color} on {background}; take a darker colour or a lighter background"
            );
        }
        Ok(())
    }
}

impl Default for QrStyle {
    fn default() -> Self {
        Self { color: Color([0; 3]), background: Color([u8::MAX; 3]), logo: None }
    }
}

impl Color {
    /// Black or white, whichever is easier to read on it. That is a ratio of at least 4.5.
    pub fn ink(self) -> Self {
        let lightness = self.luminance() + 0.05;
        Self([if lightness / 0.05 > 1.05 / lightness { 0 } else { u8::MAX }; 3])
    }

    /// From 0 to 1, for sRGB.
    fn luminance(self) -> f64 {
        let linear = |value: f64| {
            if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
        };
        let [red, green, blue] = self.0.map(|value| linear(f64::from(value) / 255.0));
        0.2126 * red + 0.7152 * green + 0.0722 * blue
    }
}

impl FromStr for Color {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let digits = text.trim().trim_start_matches('#');
        let digits = if digits.len() == 3 {
            digits.chars().flat_map(|it| [it; 2]).collect()
        } else {
            digits.to_owned()
        };
        hex::FromHex::from_hex(digits)
            .map(Self)
            .map_err(|_| Invalid("must be a colour in hex, such as #1a237e".into()))
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", hex::encode(self.0))
    }
}

impl Logo {
    pub const MAX_BYTES: usize = 64 << 10;
    const PREFIX: &str = "data:image/png;base64,";

    pub fn of_png(file: Vec<u8>) -> Result<Self, Invalid> {
        if !file.starts_with(b"\x89PNG") || file.len() > Self::MAX_BYTES {
            refuse!("must be a PNG image of at most {} bytes", Self::MAX_BYTES);
        }
        Ok(Self(file))
    }

    pub fn png(&self) -> &[u8] {
        &self.0
    }
}

impl FromStr for Logo {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.strip_prefix(Self::PREFIX).map(|it| BASE64.decode(it.trim())) {
            Some(Ok(file)) => Self::of_png(file),
            _ => refuse!("must be a PNG image, written as {}…", Self::PREFIX),
        }
    }
}

impl fmt::Display for Logo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Self::PREFIX, BASE64.encode(&self.0))
    }
}
