//! Removing a person and restoring them, which concerns their rights and their webhooks.

use linklet_core::access::{Person, PersonId};

use crate::{
    App,
    access::{Action, NO_SUCH_PERSON, log_person},
    context::Context,
    failure::{Failure, Result},
};

impl App {
    /// Ends their sessions, their own keys and the admin keys that they issued, and takes them out of every team. Their links stay.
    ///
    /// The first write alone shuts them out, so a crash leaves only tidying for a second call.
    pub async fn remove_person(&self, cx: &Context, id: PersonId) -> Result<Person> {
        self.access.authorize(cx, Action::ManagePeople)?;
        if cx.person().is_some_and(|caller| caller.id == id) {
            return Err(Failure::Forbidden("You cannot remove yourself. Ask another admin."));
        }
        self.run_to_end(cx, async move |app, cx| {
            let removed = |mut person: Person| {
                person.sessions.clear();
                person.removed_at.get_or_insert(app.now());
                person
            };
            let person = app
                .access
                .write_person(&cx, &id, |old| Ok(old.map(removed)))
                .await?
                .ok_or(NO_SUCH_PERSON)?;
            log_person(&cx, &id, "removed");
            app.clear_out(&cx, &id).await?;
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
                app.clear_out(&cx, &id).await?;
            }
            let restored = |mut person: Person| {
                person.removed_at = None;
                person
            };
            let person = app.access.write_person(&cx, &id, |old| Ok(old.map(restored))).await?;
            person.inspect(|_| log_person(&cx, &id, "restored")).ok_or(NO_SUCH_PERSON)
        })
        .await
    }

    async fn clear_out(&self, cx: &Context, id: &PersonId) -> Result<()> {
        self.access.revoke_keys_of(cx, id).await?;
        self.history.switch_off_webhooks_of(cx, id).await?;
        self.access.remove_from_teams(cx, id).await
    }
}
