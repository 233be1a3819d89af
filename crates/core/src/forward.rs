//! Puts the path or the query of a visit into a URL, such that it cannot change the host or leave the
//! URL's path.

use percent_encoding::{
    AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, percent_encode, utf8_percent_encode,
};

pub(crate) const PLACEHOLDER: &str = "{path}";
/// Parsing a URL escapes the braces in its path.
pub(crate) const ESCAPED_PLACEHOLDER: &str = "%7Bpath%7D";

const IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'?').add(b'\\');
const IN_VALUE: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'/');

/// `target` with `path` in place of `{path}`, or else at the end of its own path. `None` if that
/// would climb.
pub(crate) fn pass_on(target: &str, path: &str) -> Option<String> {
    let (origin, rest) = target.split_at(path_start(target));
    let rest = rest.replace(ESCAPED_PLACEHOLDER, PLACEHOLDER);
    let (own_path, tail) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
    let own_path = match rest.contains(PLACEHOLDER) || path.is_empty() {
        true => own_path.to_owned(),
        false => format!("{}/{PLACEHOLDER}", own_path.strip_suffix('/').unwrap_or(own_path)),
    };
    if own_path.contains(PLACEHOLDER) && climbs(path) {
        return None;
    }
    // Without a host, as in `mailto:`, a slash or a comma could name one.
    let as_value;
    let path = match origin.contains("://") {
        true => path,
        false => {
            as_value = one_value(path).replace('/', "%2F");
            &as_value
        }
    };
    Some(origin.to_owned() + &fill(&(own_path + tail), path))
}

/// Puts `path` in place of each `{path}`: as it was sent in the URL's own path, and as one value after it.
pub(crate) fn fill(url: &str, path: &str) -> String {
    let (start, rest) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
    start.replace(PLACEHOLDER, &utf8_percent_encode(path, IN_PATH).to_string())
        + &rest.replace(PLACEHOLDER, &one_value(path))
}

pub(crate) fn has_placeholder(url: &str) -> bool {
    url.contains(PLACEHOLDER) || url.contains(ESCAPED_PLACEHOLDER)
}

pub(crate) fn has_placeholder_in_host(url: &str) -> bool {
    has_placeholder(&url[..path_start(url)])
}

fn one_value(path: &str) -> String {
    percent_encode(&percent_decode_str(path).collect::<Vec<_>>(), IN_VALUE).to_string()
}

/// Some servers decode a path before they resolve it, take `\` for `/`, or drop what follows `;`.
fn climbs(path: &str) -> bool {
    let path = percent_decode_str(path).decode_utf8_lossy();
    path.split(['/', '\\']).any(|part| matches!(part.split(';').next(), Some("." | "..")))
}

fn path_start(url: &str) -> usize {
    let after_scheme = url.find(':').map_or(0, |colon| colon + 1);
    match url[after_scheme..].strip_prefix("//") {
        Some(rest) => after_scheme + 2 + rest.find(['/', '?', '#']).unwrap_or(rest.len()),
        None => after_scheme,
    }
}

pub(crate) fn with_query(url: &str, query: &str) -> String {
    let (head, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
    let joint = match head.split_once('?') {
        None => "?",
        Some((_, own)) if own.is_empty() || own.ends_with('&') => "",
        Some(_) => "&",
    };
    format!("{head}{joint}{query}{fragment}")
}
