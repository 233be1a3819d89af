//! What became of each row, and how the user is told.

use std::{
    fmt,
    io::{self, Write, stderr, stdout},
};

use linklet_core::Link;

use super::read::Place;

pub(super) enum Outcome {
    New {
        is_disabled: bool,
    },
    /// The row had no code, so its reader must be told which it got.
    Drawn {
        is_new: bool,
        line: String,
    },
    Updated,
    Same,
    Refused(String),
}

#[derive(Default, PartialEq)]
pub(super) struct Totals {
    new: u64,
    switched_off: u64,
    updated: u64,
    pub(super) same: u64,
    pub(super) refused: u64,
}

impl Outcome {
    pub(super) fn added(link: &Link) -> Self {
        Self::New { is_disabled: link.disabled || link.blocked }
    }
}

impl Totals {
    /// Also prints a drawn code as a result, and a refusal as an error.
    pub(super) fn add(&mut self, place: Place, outcome: Outcome) -> io::Result<()> {
        match outcome {
            Outcome::New { is_disabled } => {
                self.new += 1;
                self.switched_off += u64::from(is_disabled);
            }
            Outcome::Drawn { is_new, line } => {
                *(if is_new { &mut self.new } else { &mut self.same }) += 1;
                // A reader that has left is no reason to stop halfway.
                let _ = writeln!(stdout(), "{line}");
            }
            Outcome::Updated => self.updated += 1,
            Outcome::Same => self.same += 1,
            Outcome::Refused(why) => {
                self.refused += 1;
                writeln!(stderr(), "{place}: {}", why.replace(char::is_control, " "))?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { new, switched_off, updated, same, refused } = self;
        write!(f, "{new} new")?;
        if *switched_off > 0 {
            write!(f, " ({switched_off} of them disabled)")?;
        }
        write!(f, ", {updated} updated, {same} already there, {refused} refused.")
    }
}
