//! The page's files, which are built into the binary.
//!
//! Their addresses hold a digest of them all. So a browser keeps them for good, and a screen that it
//! loads after an upgrade is never of another version than the rest.

use std::{borrow::Cow, sync::LazyLock};

use axum::{
    http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use linklet_core::Digest;
use linklet_serve::{Kind, Problem};
use rust_embed::Embed;

use super::{page::POLICY, params::TextInPath, problem::Result};

#[derive(Embed)]
#[folder = "web"]
struct Web;

pub(super) static VERSION: LazyLock<String> = LazyLock::new(|| {
    let hashes: Vec<_> =
        Web::iter().filter_map(|path| Some(Web::get(&path)?.metadata.sha256_hash())).collect();
    format!("{:.12}", Digest::of(&[hashes.as_flattened()]))
});

/// The modules without which the page cannot start. A browser would find them one round trip after another.
pub(super) static FIRST_MODULES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let (mut modules, mut done) = (vec!["main.js".to_owned()], 0);
    while let Some(module) = modules.get(done).cloned() {
        for import in
            text(&module).lines().filter_map(|line| line.strip_prefix("import ")?.split('"').nth(1))
        {
            let path = beside(&module, import);
            if !modules.contains(&path) {
                modules.push(path);
            }
        }
        done += 1;
    }
    modules
});

pub(super) async fn serve(TextInPath(path): TextInPath) -> Result<Response> {
    let name = path.strip_prefix(&*VERSION).and_then(|rest| rest.strip_prefix('/'));
    let Some((name, file)) = name.and_then(|name| Some((name, Web::get(name)?))) else {
        return Err(
            Problem::new(Kind::NotFound, "This version of the page has no such file.").into()
        );
    };
    let headers = [
        (CONTENT_TYPE, file.metadata.mimetype()),
        (CACHE_CONTROL, "max-age=31536000, immutable"),
        (CONTENT_SECURITY_POLICY, POLICY),
    ];
    let content =
        if name.ends_with(".css") { Cow::Owned(with_imports(name).into()) } else { file.data };
    Ok((headers, content).into_response())
}

/// Empty if there is no such file.
pub(super) fn text(path: &str) -> String {
    Web::get(path).map(|file| String::from_utf8_lossy(&file.data).into()).unwrap_or_default()
}

/// A style sheet in one piece, since nothing is painted until all of it has come.
fn with_imports(sheet: &str) -> String {
    let line = |line: &str| match line.strip_prefix("@import ").and_then(|it| it.split('"').nth(1))
    {
        Some(import) => text(&beside(sheet, import)),
        None => format!("{line}\n"),
    };
    text(sheet).lines().map(line).collect()
}

/// The file that `file` means by the relative address `import`.
fn beside(file: &str, import: &str) -> String {
    let mut parts: Vec<_> = file.split('/').collect();
    parts.pop();
    for part in import.split('/') {
        match part {
            "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts.join("/")
}
