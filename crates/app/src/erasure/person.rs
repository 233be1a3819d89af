//! Takes a person's name and address out of every record and event. Their id stays.

use std::time::Duration;

use linklet_core::{
    Actor,
    access::{Person, PersonId, Revocation},
    event::Event,
    history::Webhook,
    stats::SharedReport,
    store::Recorded,
};
use tokio::time::{Instant, sleep};

use super::{
    Erasure, TIME_LIMIT,
    note::{ErasedPerson, Subject},
};
use crate::{
    App, Context, Result,
    access::{NO_SUCH_PERSON, log_person},
};

/// For their session to end on every shortener, and for their last events to reach the log.
const LAST_WRITES: Duration = Duration::from_millis(2500);
const MAX_KEYS: usize = 1000;

impl App {
    /// It removes them first, as [`App::remove_person`] does, and says whether it is done. If not, it goes on by itself.
    pub async fn erase_person(
        &self,
        cx: &Context,
        id: PersonId,
        keep: Vec<String>,
    ) -> Result<bool> {
        self.admit_removal(cx, &id)?;
        self.run_to_end(cx, async move |app, cx| {
            let deadline = Instant::now() + TIME_LIMIT;
            let person = app.access.person(&id).await?.ok_or(NO_SUCH_PERSON)?;
            let is_new = person.removed_at.is_none();
            if is_new || !person.is_erased() {
                if is_new {
                    app.check_kept_keys(&cx, &id, &keep).await?;
                }
                app.note_erasure_of(&cx, &id).await?;
                if is_new {
                    app.remove_person(&cx, id.clone(), keep).await?;
                }
                app.erase_profile(&cx, &id).await?;
                sleep(LAST_WRITES).await;
            }
            app.work_on(id.as_str(), deadline).await
        })
        .await
    }

    /// It takes effect once they are removed.
    pub(crate) async fn note_erasure_of(&self, cx: &Context, id: &PersonId) -> Result<()> {
        let own_keys = self
            .access
            .keys_known_to(cx, id, &[])
            .await?
            .keys
            .into_iter()
            .filter(|it| it.owner == id.own_space());
        let keys = own_keys.take(MAX_KEYS).map(|key| key.id().to_string()).collect();
        let note = Erasure::new(Subject::Person(ErasedPerson { id: id.clone(), keys }), self.now());
        self.records.write(&note.id(), |_| Ok(Some(note.clone()))).await.map(drop)
    }

    /// `None` unless they are removed.
    pub(crate) async fn erase_profile(
        &self,
        cx: &Context,
        id: &PersonId,
    ) -> Result<Option<Person>> {
        let erased =
            |person: Person| if person.removed_at.is_some() { person.erased() } else { person };
        let person = self
            .access
            .write_person(cx, id, |old| Ok(old.map(erased)))
            .await?
            .filter(is_removed_and_erased);
        Ok(person.inspect(|_| log_person(cx, id, "erased")))
    }

    /// The ids of the revoked keys of these people's own spaces.
    pub(crate) async fn revoked_keys_of(&self, people: &[PersonId]) -> Result<Vec<String>> {
        let is_theirs = |it: &Revocation| {
            it.owner.as_ref().and_then(PersonId::of_space).is_some_and(|id| people.contains(&id))
        };
        let found = self.records.all(is_theirs).await?;
        Ok(found.iter().filter_map(Revocation::key_id).map(String::from).collect())
    }

    /// It says whether it found one that the note lacked.
    pub(super) async fn note_revoked_keys(&self, erased: &mut ErasedPerson) -> Result<bool> {
        let mut revoked = self.revoked_keys_of(std::slice::from_ref(&erased.id)).await?;
        revoked.truncate(MAX_KEYS);
        revoked.retain(|id| !erased.keys.contains(id));
        erased.keys.extend_from_slice(&revoked);
        Ok(!revoked.is_empty())
    }

    /// In the first round it does nothing, and says so, while they are not removed.
    pub(super) async fn erase_records_of_person(
        &self,
        erased: &ErasedPerson,
        is_second_round: bool,
    ) -> Result<bool> {
        if !is_second_round {
            let (cx, stored) = (Context::system(), self.access.person(&erased.id).await?);
            let person = match stored.filter(is_removed_and_erased) {
                None => self.erase_profile(&cx, &erased.id).await?,
                erased => erased,
            };
            let Some(person) = person else { return Ok(false) };
            self.clear_out(&cx, &person).await?;
        }
        let actors = erased.actors();
        self.access.anonymize_keys_from(&actors).await?;
        self.domains.anonymize_blocks(&actors).await?;
        self.anonymize_records(&actors, |it: &Webhook| it.id.clone(), |it| &mut it.created_by)
            .await?;
        self.anonymize_records(&actors, SharedReport::id, |it| &mut it.created_by).await?;
        Ok(true)
    }

    async fn anonymize_records<T: Recorded>(
        &self,
        actors: &[String],
        id_of: fn(&T) -> String,
        creator: fn(&mut T) -> &mut Actor,
    ) -> Result<()> {
        let anonymized = |mut record: T| {
            creator(&mut record).anonymize(actors);
            record
        };
        for record in self.records.all(|it: &T| anonymized(it.clone()) != *it).await? {
            self.records.write(&id_of(&record), |stored| Ok(stored.map(anonymized))).await?;
        }
        Ok(())
    }
}

impl ErasedPerson {
    /// The ids whose names are to go.
    pub(super) fn actors(&self) -> Vec<String> {
        [self.id.to_string()].into_iter().chain(self.keys.iter().cloned()).collect()
    }

    pub(super) fn erased_from(&self, mut event: Event) -> Event {
        if event.kind.starts_with("key.") && event.owner == Some(self.id.own_space()) {
            event.changes.remove("name");
        }
        event.actor.anonymize(&self.actors());
        event
    }
}

/// Someone who is restored stays erased until they sign in.
fn is_removed_and_erased(person: &Person) -> bool {
    person.removed_at.is_some() && person.is_erased()
}
