//! Removing a person and restoring them, which concerns their rights and their webhooks.

use linklet_core::access::{Person, PersonId};

use crate::{
    App, Context, Failure, Result,
    access::{Action, NO_SUCH_PERSON, log_person},
};

impl App {
    /// Ends their sessions and every key that they may know, except for those in `keep`, and takes them
    /// out of every team. Their links stay.
    ///
    /// The first write alone shuts them out, and a second call finishes what a crash has left.
    pub async fn remove_person(
        &self,
        cx: &Context,
        id: PersonId,
        keep: Vec<String>,
    ) -> Result<Person> {
        self.admit_removal(cx, &id)?;
        self.run_to_end(cx, async move |app, cx| {
            app.check_kept_keys(&cx, &id, &keep).await?;
            let removed = |mut person: Person| {
                person.sessions.clear();
                person.removed_at.get_or_insert(app.now());
                person.kept_keys.clone_from(&keep);
                person
            };
            let person = app
                .access
                .write_person(&cx, &id, |old| Ok(old.map(removed)))
                .await?
                .ok_or(NO_SUCH_PERSON)?;
            log_person(&cx, &id, "removed");
            app.clear_out(&cx, &person).await?;
            Ok(person)
        })
        .await
    }

    /// Lets a removed person sign in again. Their keys, and their places in teams, do not come back.
    pub async fn restore_person(&self, cx: &Context, id: PersonId) -> Result<Person> {
        self.access.authorize(cx, Action::ManagePeople)?;
        self.run_to_end(cx, async move |app, cx| {
            let person = app.access.person(&id).await?.ok_or(NO_SUCH_PERSON)?;
            if person.removed_at.is_some() {
                app.clear_out(&cx, &person).await?;
            }
            let restored = |mut person: Person| {
                (person.removed_at, person.kept_keys) = Default::default();
                person
            };
            let person = app.access.write_person(&cx, &id, |old| Ok(old.map(restored))).await?;
            person.inspect(|_| log_person(&cx, &id, "restored")).ok_or(NO_SUCH_PERSON)
        })
        .await
    }

    pub(crate) fn admit_removal(&self, cx: &Context, id: &PersonId) -> Result<()> {
        self.access.authorize(cx, Action::ManagePeople)?;
        if cx.person().is_some_and(|caller| caller.id == *id) {
            return Err(Failure::Forbidden("You cannot remove yourself. Ask another admin."));
        }
        Ok(())
    }

    /// Before anything is written, so that a refused removal changes nothing.
    pub(crate) async fn check_kept_keys(
        &self,
        cx: &Context,
        id: &PersonId,
        keep: &[String],
    ) -> Result<()> {
        let known = self.access.keys_known_to(cx, id, &[]).await?.keys;
        let can_stay = |kept: &&String| {
            known.iter().any(|key| key.id().as_str() == *kept && key.owner != id.own_space())
        };
        if let Some(other) = keep.iter().find(|kept| !can_stay(kept)) {
            return Err(Failure::invalid(
                "keep",
                format!("holds {other:.64}, which is not a team's key that came from this person"),
            ));
        }
        let ending = self.access.keys_known_to(cx, id, keep).await?.keys;
        self.access.unless_last_admin_key(cx, &ending, async { Ok(()) }).await
    }

    pub(crate) async fn clear_out(&self, cx: &Context, person: &Person) -> Result<()> {
        let id = person.id();
        let issued = self.access.keys_known_to(cx, &id, &person.kept_keys).await?;
        self.history.switch_off_webhooks_of(cx, &id, &issued).await?;
        self.access.remove_from_teams(cx, &id).await?;
        self.access.revoke_all(cx, &issued.keys).await
    }
}
