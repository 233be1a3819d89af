//! Logs on standard error, for people or for machines.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    fmt,
    prelude::*,
};

use crate::settings::{LogFormat, Settings};

/// For a command whose lines would be too many to read, such as one for each link of an import.
pub fn start_if_debugging(settings: &Settings) {
    if settings.log_level >= LevelFilter::DEBUG {
        start(settings);
    }
}

pub fn start(settings: &Settings) {
    let (level, format) = (settings.log_level, settings.log_format);
    // Libraries stay silent: the drivers would log each failed call of an outage.
    let own = ["linklet", "shortener", "redirector"].map(|target| (target, level));
    // Reporting that a line could not be written, as on a full disk, would panic.
    let lines = fmt::layer().with_writer(stderr).with_target(false).log_internal_errors(false);
    let lines = match format {
        LogFormat::Text => lines.with_ansi(stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(Targets::from_iter(own)).init();
}
