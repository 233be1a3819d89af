//! A row's cells, found by what their columns mean.

use anyhow::{Result, bail};

use crate::{columns::Columns, fields::Field};

pub(crate) struct Row<'a> {
    pub(crate) columns: &'a Columns,
    pub(crate) cells: &'a [&'a str],
}

impl<'a> Row<'a> {
    pub(crate) fn text(&self, field: Field) -> Option<&'a str> {
        self.columns.found.iter().find(|column| column.field == field)?.cell(self.cells)
    }

    pub(crate) fn read<T>(
        &self,
        field: Field,
        read: impl FnOnce(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        let column = self.columns.found.iter().find(|column| column.field == field);
        let Some((column, text)) = column.and_then(|it| Some((it, it.cell(self.cells)?))) else {
            return Ok(None);
        };
        match read(text) {
            Ok(value) => Ok(Some(value)),
            Err(why) => bail!("{} {why:#}", column.name),
        }
    }
}
