//! What the user must be told of a file: how it was read, and where a link is not as it was.

use std::collections::BTreeMap;

use linklet_core::Host;

use crate::columns::{Columns, Field, Product};

#[derive(Default)]
pub(crate) struct Notes {
    read: Vec<String>,
    ignored: Vec<String>,
    general: Vec<String>,
    /// How many links each remark is about, and the first of them.
    remarks: BTreeMap<&'static str, (u64, String)>,
    /// Short domains whose links went to the default domain, with how many.
    merged: BTreeMap<Host, u64>,
}

/// Of columns, and of domains.
const MAX_NAMED: usize = 100;

impl Notes {
    pub(crate) fn columns(&mut self, columns: &Columns) {
        columns.found.iter().for_each(|column| add(&mut self.read, column.to_string()));
        columns.ignored.iter().for_each(|name| add(&mut self.ignored, name.clone()));
        let lacks = |fields: [Field; 2]| !fields.into_iter().all(|field| columns.has(field));
        let warning = match columns.product {
            Product::Shlink if lacks([Field::Expires, Field::Option("maxVisits")]) => {
                "Shlink's export leaves out validSince, validUntil, maxVisits and redirect rules, so \
                 these links are public for ever. To bring those, use `linklet import --from-shlink URL`."
            }
            Product::Dub if lacks([Field::Expires, Field::Password]) => {
                "Dub's export leaves out passwords, expiry and targeting, so these links are public \
                 for ever. Add the columns password and expires for the links that had one, and \
                 import the file with --update."
            }
            Product::Golink => {
                "golink ignores every - in a name; here a name works as written and without any."
            }
            _ => return,
        };
        self.say(warning.into());
    }

    pub(crate) fn say(&mut self, note: String) {
        add(&mut self.general, note);
    }

    /// `remark` is worded to follow the link's code.
    pub(crate) fn remark(&mut self, remark: &'static str, link: &str) {
        self.remarks.entry(remark).or_insert_with(|| (0, link.to_owned())).0 += 1;
    }

    pub(crate) fn merged(&mut self, host: &Host) {
        if let Some(count) = self.merged.get_mut(host) {
            *count += 1;
        } else if self.merged.len() < MAX_NAMED {
            self.merged.insert(host.clone(), 1);
        }
    }

    pub(crate) fn into_lines(self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.read.is_empty() {
            let ignored = Some(self.ignored).filter(|names| !names.is_empty());
            let ignored = ignored.map(|names| format!(" Ignoring {names:?}.")).unwrap_or_default();
            lines.push(format!("Reading {}.{ignored}", self.read.join(", ")));
        }
        lines.extend(self.general);
        lines.extend(self.remarks.iter().map(|(remark, (count, first))| match count {
            1 => format!("{first:?} {remark}."),
            _ => format!("{first:?}, like {} more, {remark}.", count - 1),
        }));
        if !self.merged.is_empty() {
            let hosts: Vec<_> =
                self.merged.iter().map(|(host, n)| format!("{host} ({n})")).collect();
            lines.push(format!(
                "Links of {} go to the default domain. --keep-domains puts each on its own, and \
                 --map-domain OLD=NEW on another.",
                hosts.join(", ")
            ));
        }
        lines
    }
}

fn add(list: &mut Vec<String>, text: String) {
    if list.len() < MAX_NAMED && !list.contains(&text) {
        list.push(text);
    }
}
