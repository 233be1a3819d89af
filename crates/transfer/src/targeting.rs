//! Other products' ways of sending some visitors elsewhere, as Linklet's rules.

use anyhow::{Context, Result};
use linklet_core::Time;
use serde_json::{Map, Value, json};

use crate::{
    cells::{flag, is_nothing},
    choices::Choices,
    dates,
    fields::{Field, simple},
    row::Row,
};

/// The rules of a row, in order. `None` stands for one that Linklet has no counterpart to.
pub(crate) fn rules(row: &Row, choices: &Choices) -> Result<Vec<Option<Value>>> {
    let mut rules = Vec::new();
    for column in row.columns.found.iter().filter(|column| column.field == Field::Targeting) {
        let Some(text) = column.cell(row.cells).filter(|it| !is_nothing(it)) else { continue };
        let json = || serde_json::from_str::<Value>(text).ok();
        let rule =
            |when: Option<Value>, url: &Value| Some(json!({ "when": when?, "longUrl": url }));
        let by_key = |when: fn(&str) -> Option<Value>| -> Result<Vec<_>> {
            let urls = json().and_then(|it| it.as_object().cloned());
            let urls = urls.with_context(|| format!("{} must be a JSON object", column.name))?;
            Ok(urls
                .iter()
                .filter(|it| !it.1.is_null())
                .map(|(key, url)| rule(when(key), url))
                .collect())
        };
        match (&*simple(&column.name), flag(text)) {
            (_, Ok(false)) => {}
            // It says only that there are some, which is no news if they have come too.
            (_, Ok(true)) => rules.extend(rules.is_empty().then_some(None)),
            ("apple" | "ios" | "iphoneurl", _) => rules.push(rule(device("ios"), &text.into())),
            ("google" | "android" | "androidurl", _) => {
                rules.push(rule(device("android"), &text.into()))
            }
            ("geo", _) => rules.extend(by_key(|country| Some(json!({ "country": [country] })))?),
            // A split here has no end, and Short.io does not say which target its percentage is for.
            ("spliturl", _) => rules.push(None),
            ("testvariants", _) => rules.extend(is_still_tested(row, choices).then_some(None)),
            ("devicelongurls", _) => rules.extend(by_key(device)?),
            _ => {
                let listed = json().and_then(|it| it.as_array().cloned());
                let listed =
                    listed.with_context(|| format!("{} must be a JSON list", column.name))?;
                rules
                    .extend(listed.iter().map(|it| rule(shlink_when(it, choices), &it["longUrl"])));
            }
        }
    }
    Ok(rules)
}

fn is_still_tested(row: &Row, choices: &Choices) -> bool {
    let end = row.columns.ignored.iter().find(|(_, name)| name == "testCompletedAt");
    let end = end.and_then(|(place, _)| dates::start(row.cells.get(*place)?, choices).ok()?);
    end.is_some_and(|end| end > Time::now())
}

fn device(name: &str) -> Option<Value> {
    Some(match name {
        "desktop" => json!({ "device": ["desktop"] }),
        "mobile" => json!({ "device": ["mobile", "tablet"] }),
        "android" | "ios" | "windows" | "macos" | "linux" | "chromeos" => json!({ "os": [name] }),
        _ => return None,
    })
}

/// All of a Shlink rule's conditions must hold.
fn shlink_when(rule: &Value, choices: &Choices) -> Option<Value> {
    let (mut when, mut query) = (Map::new(), Map::new());
    for condition in rule["conditions"].as_array()? {
        let (key, value) = (condition["matchKey"].as_str(), &condition["matchValue"]);
        let time = || dates::start(value.as_str()?, choices).ok().flatten();
        let (into, part) = match condition["type"].as_str()? {
            "device" => (&mut when, device(value.as_str()?)?),
            "language" => (&mut when, json!({ "language": [value] })),
            "geolocation-country-code" => (&mut when, json!({ "country": [value] })),
            "after-date" => (&mut when, json!({ "from": time()? })),
            "before-date" => (&mut when, json!({ "until": time()? })),
            "query-param" => (&mut query, json!({ key?: value })),
            "any-value-query-param" => (&mut query, json!({ key?: true })),
            "valueless-query-param" => (&mut query, json!({ key?: "" })),
            _ => return None,
        };
        for (name, value) in part.as_object()? {
            // Two of a kind would have to hold both, where a list here means either.
            if into.insert(name.clone(), value.clone()).is_some() {
                return None;
            }
        }
    }
    when.extend((!query.is_empty()).then(|| ("query".into(), query.into())));
    (!when.is_empty()).then_some(when.into())
}
