//! What only the user can settle, and an import asks before it reads on.

use anyhow::{Error, Result, anyhow, ensure};

use crate::{
    columns::{Columns, Product},
    fields::{Field, simple},
    reader::Reader,
    report::{About, Question},
    restrictions::not_understood,
};

const SHLINK_LACKS: &str = "Shlink's CSV leaves out validSince, validUntil, maxVisits and redirect rules, so links \
    that had any would come in public for ever. `linklet import --from-shlink URL` brings them";
const DUB_LACKS: &str = "Dub's CSV leaves out passwords, expiry and targeting, so links that had any would come in \
    public for ever. It also lacks archived links and those in folders. `linklet import --from-dub` brings them";

impl Reader<'_> {
    /// For a table, before any of its rows.
    pub(crate) fn begin_table(&mut self, columns: &Columns) -> Result<()> {
        let is_there = |column: &String| {
            column.is_empty() || columns.found.iter().any(|it| simple(&it.name) == *column)
        };
        let missing = self.rules.choices.column.iter().find(|it| !is_there(&it.column));
        ensure!(
            missing.is_none(),
            "--column names {:?}, which is not in the header",
            missing.map_or("", |it| &it.column)
        );
        if !columns.suspects.is_empty() {
            self.notes.columns(columns);
            let names: Vec<_> = columns.suspects.iter().map(|(_, name)| name).collect();
            return Err(self.ask(About::Columns, not_understood(&names)));
        }
        self.begin(columns)
    }

    /// Before the rows that have these columns.
    pub(crate) fn begin(&mut self, columns: &Columns) -> Result<()> {
        self.notes.columns(columns);
        self.has_seen_names |= columns.has(Field::Code) || columns.has(Field::ShortLink);
        let names: Vec<_> =
            columns.may_be_names.iter().map(|it| &it.1).filter(|it| !it.is_empty()).collect();
        if let Some(first) = names.first().filter(|_| !self.has_seen_names) {
            let why = format!(
                "no column is known to hold the links' names, but {names:?} may. Name the one that does, as \
                 with --column code={}, or give every link a new name with --column code=",
                for_shell(first)
            );
            return Err(self.ask(About::Names, why));
        }
        let lacks = |fields: [Field; 2]| !fields.into_iter().all(|field| columns.has(field));
        let loss = match columns.product {
            Product::Shlink if lacks([Field::Expires, Field::Option("maxVisits")]) => SHLINK_LACKS,
            Product::Dub if lacks([Field::Expires, Field::Password]) => DUB_LACKS,
            _ => return Ok(()),
        };
        if !self.rules.choices.accept_losses {
            return Err(self.ask(
                About::Losses,
                format!("{loss}. To go on without them, add --accept-losses"),
            ));
        }
        self.notes.lose(format!("{loss}."));
        Ok(())
    }

    /// For what may be the header of a table whose URLs were not found.
    pub(crate) fn ask_for_urls(&mut self, header: &[&str], text: &str) -> Error {
        self.notes.columns(&Columns::whatever(header, &self.rules.choices));
        self.ask(About::Columns, text.into())
    }

    fn ask(&mut self, about: About, text: String) -> Error {
        anyhow!("{}", self.notes.question.insert(Question { about, text }).text)
    }
}

/// A column is found without its punctuation, so that needs no quotes.
fn for_shell(name: &str) -> String {
    name.chars().filter(|&c| c.is_alphanumeric() || c == '_').collect()
}
