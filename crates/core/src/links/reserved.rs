//! The paths that are Linklet's own.
//!
//! This list never grows: new routes go below `v1/` or `-/`, so that no release can hide a link.

const NAMES: [&str; 5] = ["healthz", "readyz", "robots.txt", "favicon.ico", "yourls-api.php"];
const FOLDERS: [&str; 6] = ["v1/", "-/", ".well-known/", "shortlinks/", "urls/", "data/url/"];
/// Programs create links by sending a body to these, so a visit may still be for a link of that name.
pub const FOR_CREATES: [&str; 2] = ["shortlinks", "data/url"];

/// Whether no link may have `path`, which is given without its leading slash.
pub fn contains(path: &str) -> bool {
    NAMES.contains(&path) || FOLDERS.iter().any(|folder| path.starts_with(folder))
}
