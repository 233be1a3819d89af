//! golink's targets, which may be Go templates.

use anyhow::{Result, ensure};
use linklet_core::{Target, links::TargetRules};

/// The ways of writing the rest of the path, without their spaces.
const PATHS: [&str; 6] =
    [".Path", "PathEscape.Path", "QueryEscape.Path", ".", "PathEscape.", "QueryEscape."];

pub(crate) fn target(template: &str, targets: &TargetRules) -> Result<Target> {
    let mut parts = template.split("{{");
    let mut url = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (action, text) = part.split_once("}}").unwrap_or((part, ""));
        let action: String = action.trim_matches('-').split_whitespace().collect();
        match &*action {
            "if.Path" | "with.Path" => url.push_str("{{if}}"),
            action if PATHS.contains(&action) => url.push_str("{path}"),
            action => url.extend(["{{", action, "}}"]),
        }
        url.push_str(text);
    }
    // Adding the path if there is one is what a link that forwards paths does anyway.
    let appending = ["{{if}}/{path}{{end}}", "{{if}}{path}{{end}}"];
    let url = match appending.map(|it| url.strip_suffix(it)) {
        [Some(base), _] => base.into(),
        [_, Some(base)] if base.ends_with('/') => base.into(),
        [_, Some(base)] => format!("{base}{{path}}"),
        _ => url,
    };
    ensure!(
        !url.contains("{{"),
        "is a Go template that does more than pass the path on, which Linklet cannot run; make this link by hand"
    );
    // golink's own links, which it follows by itself.
    Ok(match url.strip_prefix("http://go/").or(url.strip_prefix('/')) {
        Some(name) => targets.check_imported(&format!("{}/{name}", targets.public_url))?,
        None => targets.check_imported(&url)?,
    })
}
