//! What is shown while an import runs.

use std::{
    fmt::Display,
    io::{BufWriter, Write, stderr, stdout},
    time::{Duration, Instant},
};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use linklet_transfer::Step;

pub(super) struct Progress {
    pub(super) bar: ProgressBar,
    is_dry_run: bool,
    /// Where the links go. It is said once the file has proved to hold some.
    announcement: Option<String>,
    /// When the count of rows is next printed, where no bar is shown.
    report_at: Instant,
    is_waiting: bool,
}

const REPORT_PAUSE: Duration = Duration::from_secs(10);

impl Progress {
    pub(super) fn new(length: Option<u64>, is_dry_run: bool) -> Result<Self> {
        let template = match length {
            Some(_) => "{msg} {wide_bar} {bytes}/{total_bytes} {eta}",
            None => "{msg} {spinner} {bytes}",
        };
        let bar = length.map_or_else(ProgressBar::new_spinner, ProgressBar::new);
        let bar = bar
            .with_style(ProgressStyle::with_template(template)?)
            .with_finish(ProgressFinish::AndClear);
        Ok(Self {
            bar,
            is_dry_run,
            announcement: None,
            report_at: Instant::now() + REPORT_PAUSE,
            is_waiting: false,
        })
    }

    pub(super) fn announce(&mut self, place: impl Display) {
        let verb = if self.is_dry_run { "Would write" } else { "Writing" };
        self.announcement = Some(format!("{verb} to {place}."));
    }

    /// A drawn code is a result, and a refusal is an error. A reader that has left stops nothing.
    pub(super) fn show(&mut self, step: Step) {
        let is_due = self.bar.is_hidden() && self.report_at <= Instant::now() && !step.waiting;
        let has_turned = std::mem::replace(&mut self.is_waiting, step.waiting) != step.waiting;
        self.bar.set_position(step.bytes);
        self.bar.suspend(|| {
            self.announcement.take_if(|_| step.rows > 0 || step.waiting).inspect(|it| say(it));
            let mut out = BufWriter::new(stdout());
            let _ = step
                .drawn
                .iter()
                .try_for_each(|it| writeln!(out, "{}\t{}", it.short_url, it.long_url));
            step.refusals.iter().for_each(|line| say(line));
            if has_turned && step.waiting {
                let cause = step.cause.as_deref().unwrap_or("the store is out of reach");
                say(&format!("Waiting, since {cause}. Rows done: {}.", step.rows));
            } else if has_turned || is_due {
                self.report_at = Instant::now() + REPORT_PAUSE;
                say(&format!("Rows done: {}.", step.rows));
            }
        });
    }
}

/// A file's text must not steer the terminal.
pub(super) fn say(line: &str) {
    let _ = writeln!(stderr(), "{}", line.replace(char::is_control, " "));
}
