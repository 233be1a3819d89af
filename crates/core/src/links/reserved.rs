//! The names that no link may ever have.
//!
//! This list never grows: new routes go below `v1/` or `-/`, so that no release can hide a link.

const NAMES: [&str; 7] =
    ["healthz", "readyz", "robots.txt", "favicon.ico", "yourls-api.php", "shortlinks", "data/url"];
const FOLDERS: [&str; 6] = ["v1/", "-/", ".well-known/", "shortlinks/", "urls/", "data/url/"];

/// Whether `path`, given without its leading slash, belongs to Linklet itself.
pub fn contains(path: &str) -> bool {
    NAMES.contains(&path) || FOLDERS.iter().any(|folder| path.starts_with(folder))
}
