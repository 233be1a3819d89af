//! What the user must be told of a file: how it was read, and where a link is not as it was.

use std::collections::BTreeMap;

use linklet_core::Host;

use crate::{
    columns::{Columns, Product},
    report::{Question, ReadColumn},
};

#[derive(Default)]
pub struct Notes {
    pub(crate) columns: Vec<ReadColumn>,
    /// It ended the reading.
    pub(crate) question: Option<Question>,
    /// A link is missing, or leads some visitors elsewhere than it did.
    pub has_losses: bool,
    general: Vec<String>,
    /// How each word of a column of states was read.
    states: Vec<String>,
    /// How many links each remark is about, and the first of them.
    remarks: BTreeMap<&'static str, (u64, String)>,
    /// Short domains whose links went to the default domain, with how many.
    merged: BTreeMap<Host, u64>,
}

/// Of columns, and of domains.
const MAX_NAMED: usize = 100;
const MAX_STATES: usize = 20;

impl Notes {
    pub(crate) fn columns(&mut self, columns: &Columns) {
        let found = columns.found.iter().map(|it| (it.place, &it.name, Some(it.field.name())));
        let mut all: Vec<_> =
            found.chain(columns.ignored.iter().map(|(place, name)| (*place, name, None))).collect();
        all.sort_by_key(|(place, ..)| *place);
        for (_, name, field) in all {
            add(
                &mut self.columns,
                ReadColumn { name: format!("{name:.200}"), field: field.map(str::to_owned) },
            );
        }
        if columns.product == Product::Golink {
            self.say(
                "golink ignores every - in a name; here a name works as written and without any."
                    .into(),
            );
        }
    }

    pub(crate) fn say(&mut self, note: String) {
        add(&mut self.general, note);
    }

    pub(crate) fn lose(&mut self, note: String) {
        self.has_losses = true;
        self.say(note);
    }

    pub(crate) fn state(&mut self, column: &str, word: &str, is_live: bool) {
        if self.states.len() < MAX_STATES {
            let read = if is_live { "live" } else { "disabled" };
            add(&mut self.states, format!("{column:.40} \"{word:.40}\" as {read}"));
        }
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

    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let read = |it: &ReadColumn| Some(format!("{:?} as {}", it.name, it.field.as_ref()?));
        let read: Vec<_> = self.columns.iter().filter_map(read).collect();
        if !read.is_empty() {
            let ignored: Vec<_> =
                self.columns.iter().filter(|it| it.field.is_none()).map(|it| &it.name).collect();
            let ignored =
                if ignored.is_empty() { String::new() } else { format!(" Ignoring {ignored:?}.") };
            lines.push(format!("Reading {}.{ignored}", read.join(", ")));
        }
        if !self.states.is_empty() {
            lines.push(format!("Reading {}.", self.states.join(", ")));
        }
        lines.extend(self.general.iter().cloned());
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

fn add<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if list.len() < MAX_NAMED && !list.contains(&item) {
        list.push(item);
    }
}
