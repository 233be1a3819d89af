//! All but the links and domains that an import brings.

use linklet_core::{
    access::{Key, Person, PersonId, Revocation, Team},
    domains::{Block, Blocklist},
    history::Webhook,
};

use super::{Import, Outcome, incoming::Item};
use crate::{
    access::{Member, log_person},
    failure::{Failure, InField, Result},
};

impl Import<'_> {
    pub(super) async fn write_key(&self, key: &Key) -> Result<Outcome> {
        let (access, id) = (&self.app.access, key.id());
        if access.was_revoked(&Revocation::of_key(&id)).await? {
            return Ok(Outcome::Revoked(format!("The key {id} of {}", key.owner)));
        }
        Ok(Outcome::Record { is_new: access.import_key(&self.cx, key, self.mode.dry_run).await? })
    }

    pub(super) async fn write_revocation(&self, revocation: Revocation) -> Result<Outcome> {
        if !self.mode.dry_run {
            self.app.access.note_revocation(revocation).await?;
        }
        Ok(Outcome::Repeat)
    }

    /// No file can sign anyone in.
    pub(super) async fn write_person(&self, mut person: Person) -> Result<Outcome> {
        person.sessions.clear();
        let id = person.id();
        let is_new = self.app.access.person(&id).await?.is_none();
        if is_new && !self.mode.dry_run {
            self.app
                .access
                .write_person(&self.cx, &id, |known| Ok(known.or(Some(person.clone()))))
                .await?;
            log_person(&self.cx, &id, "imported");
        }
        Ok(Outcome::Record { is_new })
    }

    /// A host that is blocked already keeps its reason.
    pub(super) async fn write_block(&self, mut block: Block) -> Result<Outcome> {
        let written = async {
            block.host = Blocklist::read_host(&block.host).in_field("host")?;
            let is_new =
                !self.app.domains.latest().await?.blocks().iter().any(|it| it.host == block.host);
            if is_new && !self.mode.dry_run {
                self.app
                    .domains
                    .write_block(&self.cx, &block.host, |known| Ok(known.or(Some(block.clone()))))
                    .await?;
            }
            Ok(Outcome::Record { is_new })
        };
        match written.await {
            Err(why @ Failure::Invalid { .. }) => Ok(Outcome::Refused(format!("a block's {why}"))),
            written => written,
        }
    }

    pub(super) async fn write_webhook(&self, webhook: Webhook) -> Result<Outcome> {
        if !webhook.id.bytes().all(|it| it.is_ascii_hexdigit())
            || webhook.id.len() != 16
            || webhook.signatures("", webhook.created_at, "").is_none()
        {
            return Ok(Outcome::Refused(
                "a webhook's id or secret is not as an export writes it".into(),
            ));
        }
        match self.app.history.import_webhook(&self.cx, webhook, self.mode.dry_run).await {
            Err(why @ Failure::Invalid { .. }) => {
                Ok(Outcome::Refused(format!("a webhook's {why}")))
            }
            is_new => Ok(Outcome::Record { is_new: is_new? }),
        }
    }

    /// Events come before the links of their file, so that a link keeps its true first event.
    pub(super) async fn write_events(&self, items: &[Item]) -> Result<()> {
        let events = items.iter().filter_map(|item| {
            if let Item::Event(event) = item { Some(*event.clone()) } else { None }
        });
        let events: Vec<_> = events.filter(|_| !self.mode.dry_run).collect();
        self.app.history.import_events(&events).await
    }

    pub(super) async fn write_team(&self, team: &Team) -> Result<Outcome> {
        let refused = |why| Ok(Outcome::Refused(format!("the team {}: {why}", team.owner)));
        if PersonId::of_space(&team.owner).is_some() {
            return refused("one person's own space has no members".into());
        }
        let known = self
            .app
            .access
            .team(&team.owner)
            .await?
            .unwrap_or_else(|| Team::new(team.owner.clone()));
        let people = team.people.iter().filter(|(id, _)| !known.people.contains_key(id));
        let groups = team.groups.iter().filter(|(name, _)| !known.groups.contains_key(*name));
        let people = people.map(|(id, role)| (Member::Person(id.clone()), *role));
        let wanted: Vec<_> =
            people.chain(groups.map(|(name, role)| (Member::Group(name.clone()), *role))).collect();
        let (mut lacking, mut revoked) = (Vec::new(), Vec::new());
        for (member, role) in wanted {
            if self
                .app
                .access
                .was_revoked(&Revocation::of_member(&team.owner, &member.to_string()))
                .await?
            {
                revoked.push(member.to_string());
                continue;
            }
            let person = match &member {
                Member::Person(id) => self.app.access.person(id).await?,
                Member::Group(_) => None,
            };
            lacking
                .extend(person.is_none_or(|it| it.removed_at.is_none()).then_some((member, role)));
        }
        for (member, role) in lacking.iter().filter(|_| !self.mode.dry_run) {
            match self.app.access.write_member(&self.cx, &team.owner, member, Some(*role)).await {
                Err(why @ Failure::Invalid { .. }) => return refused(why.to_string()),
                written => written?,
            }
        }
        if !revoked.is_empty() {
            return Ok(Outcome::Revoked(format!(
                "The place of {} in {}",
                revoked.join(", "),
                team.owner
            )));
        }
        Ok(Outcome::Record { is_new: !lacking.is_empty() })
    }
}
