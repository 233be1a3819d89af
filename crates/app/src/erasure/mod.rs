//! Erasing a link or a person from wherever the store has them.
//!
//! The request does the work, and a job finishes what a crash or the time limit has left. Every step may be repeated.

mod link;
mod note;
mod person;

use std::time::Duration;

use linklet_core::links::{Code, Position};
use tokio::time::Instant;

pub(crate) use self::note::Erasure;
use self::note::{Stage, Subject};
use crate::{App, Context, Failure, Result, access::Action, jobs::Step};

/// Less than the minute for which gateways commonly wait.
const TIME_LIMIT: Duration = Duration::from_secs(20);
/// Any change that was admitted before the erasure has ended by then, and a crashed shortener's events are in the log.
const SETTLING_TIME: Duration = Duration::from_mins(2);
/// For so long it waits for a read to end that keeps the store from clearing its files.
const SCRUBBING_TIME: Duration = Duration::from_hours(24);
const BUSY_PAUSE: Duration = Duration::from_secs(2);
const IDLE_PAUSE: Duration = Duration::from_secs(10);

/// What a step has come to.
enum Progress {
    Made,
    /// The write that the note was made for has not happened, or not yet.
    NotBegun,
    Waits,
    Ended,
}

impl App {
    /// An export must hold nothing that was to be erased before it began.
    pub async fn finish_erasures(&self, cx: &Context) -> Result<()> {
        self.access.authorize(cx, Action::TransferAll)?;
        let deadline = Instant::now() + TIME_LIMIT;
        for note in self.records.all::<Erasure>(|_| true).await? {
            if !self.work_on(&note.id(), deadline).await? {
                return Err(Failure::ErasureUnderWay);
            }
        }
        Ok(())
    }

    pub(crate) async fn go_on_erasing(self) -> Result<Step> {
        let (started, mut has_more) = (Instant::now(), false);
        let notes = self.records.all::<Erasure>(|_| true).await?;
        for note in &notes {
            has_more |= matches!(self.take_step(&mut note.clone()).await?, Progress::Made);
        }
        Ok(Step::after(started, has_more, if notes.is_empty() { IDLE_PAUSE } else { BUSY_PAUSE }))
    }

    /// Says whether it is done.
    async fn work_on(&self, id: &str, deadline: Instant) -> Result<bool> {
        let Some(mut note) = self.records.get::<Erasure>(id).await? else { return Ok(true) };
        while matches!(self.take_step(&mut note).await?, Progress::Made) {
            if Instant::now() >= deadline || self.shared.tasks.is_stopping() {
                return Ok(note.is_done());
            }
        }
        Ok(true)
    }

    /// It saves `note`, unless another process has got further with it or begun it anew.
    async fn take_step(&self, note: &mut Erasure) -> Result<Progress> {
        let before = note.clone();
        let progress = self.advance(note).await?;
        let has_ended = match progress {
            Progress::NotBegun => note.noted_at + SETTLING_TIME <= self.now(),
            _ => matches!(progress, Progress::Ended),
        };
        let save = |stored: Option<Erasure>| {
            let is_ours = |it: &Erasure| {
                *it == before || (it.noted_at == note.noted_at && !it.is_done() && note.is_done())
            };
            Ok(if stored.as_ref().is_some_and(is_ours) {
                (!has_ended).then(|| note.clone())
            } else {
                stored
            })
        };
        self.records.write(&note.id(), save).await.map(|_| progress)
    }

    async fn advance(&self, note: &mut Erasure) -> Result<Progress> {
        let Erasure { of, noted_at, stage, is_second_round, position } = note;
        if *stage == Stage::Records {
            let is_begun = match of {
                Subject::Link(link) => self.erase_records_of_link(link).await?,
                Subject::Person(person) => {
                    if self.note_revoked_keys(person).await? {
                        *position = 0;
                    }
                    self.erase_records_of_person(person, *is_second_round).await?
                }
            };
            if !is_begun {
                return Ok(Progress::NotBegun);
            }
            *stage = Stage::Log;
        }
        // In every later stage too, since events keep reaching the log.
        let log_has_more = match of {
            Subject::Link(link) => {
                self.history
                    .rewrite_some(position, link.mentions(), |it| link.erased_from(it, *noted_at))
                    .await?
            }
            Subject::Person(person) => {
                self.history
                    .rewrite_some(position, vec![person.id.to_string()], |it| {
                        person.erased_from(it)
                    })
                    .await?
            }
        };
        if log_has_more {
            return Ok(Progress::Made);
        }
        *stage = match (&*stage, &*of) {
            (Stage::Log, Subject::Person(_)) => Stage::Links(None),
            (Stage::Links(before), Subject::Person(person)) => {
                let before = before
                    .as_ref()
                    .map(|(time, code)| Position { time: *time, code: Code::from_stored(code) });
                let next = self.history.anonymize_links(&person.actors(), before.as_ref()).await?;
                match next.filter(|it| !*is_second_round || it.time + SETTLING_TIME >= *noted_at) {
                    Some(next) => Stage::Links(Some((next.time, next.code.to_string()))),
                    None => self.end_round().await?,
                }
            }
            (Stage::Done(at), _) if *at + SETTLING_TIME > self.now() => return Ok(Progress::Waits),
            (Stage::Done(_), _) if *is_second_round => {
                if self.upkeep.scrub().await? || *noted_at + SCRUBBING_TIME <= self.now() {
                    return Ok(Progress::Ended);
                }
                Stage::Done(self.now())
            }
            (Stage::Done(_), _) => {
                *is_second_round = true;
                Stage::Records
            }
            _ => self.end_round().await?,
        };
        Ok(Progress::Made)
    }

    async fn end_round(&self) -> Result<Stage> {
        self.upkeep.scrub().await?;
        Ok(Stage::Done(self.now()))
    }
}
