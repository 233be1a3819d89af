//! `linklet teams` and `linklet people`.

use anyhow::Result;
use clap::Subcommand;
use linklet_core::access::Role;
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    api::in_path,
    session::{Session, confirm, line, print},
};

#[derive(Subcommand)]
pub(crate) enum TeamCommand {
    /// Print the teams that you can act for, with your roles
    List,
    /// Print a team's members: id, role, name and email address
    Members { team: String },
    /// Add a member or change their role. An admin makes a new team this way
    #[command(after_help = "Example: linklet teams add marketing group:marketing --role editor")]
    Add {
        team: String,
        /// A person's id or verified email address, or group:NAME
        member: String,
        /// viewer, creator, editor or manager [default: editor, and a member keeps their role]
        #[arg(long)]
        role: Option<Role>,
    },
    /// Take a member out of a team
    Remove { team: String, member: String },
    /// Hand all of one owner's links to another, with their statistics
    #[command(after_help = "Example: linklet teams transfer sales marketing")]
    Transfer { from: String, to: String },
}

#[derive(Subcommand)]
pub(crate) enum PersonCommand {
    /// Print who has signed in: id, name, email address, last sign-in, and when they were removed
    List {
        /// Text in the name, the email address or the id
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
    },
    /// End a person's sessions and every key that they may know, and stop them from signing in
    Remove {
        /// As `linklet people list` shows it
        id: String,
        /// Hand their own links to this team
        #[arg(long, value_name = "TEAM")]
        links_to: Option<String>,
        /// Let this team key go on working; repeat it for several
        #[arg(long = "keep-key", value_name = "ID")]
        keep: Vec<String>,
        /// Print the keys that would be revoked, and remove nobody
        #[arg(long)]
        dry_run: bool,
    },
    /// Remove a person, and take their name and address out of every record and event
    Erase {
        id: String,
        /// Let this team key go on working; repeat it for several
        #[arg(long = "keep-key", value_name = "ID")]
        keep: Vec<String>,
    },
    /// Let a removed person sign in again
    Restore { id: String },
}

const MEMBER: [&str; 4] = ["id", "role", "name", "email"];
const PERSON: [&str; 5] = ["id", "name", "email", "signedInAt", "removedAt"];

const KEY: [&str; 4] = ["id", "owner", "name", "lastUsedAt"];

impl Session {
    pub(super) async fn teams(&self, command: TeamCommand) -> Result<()> {
        let api = &self.api;
        let members = |team: &str| format!("/v1/owners/{}/members", in_path(team));
        let one = |method, team: &str, member: &str| {
            api.request(method, &format!("{}/{}", members(team), in_path(member)))
        };
        match command {
            TeamCommand::List => self
                .print_items(api.request(Method::GET, "/v1/owners"), &["owner", "roles"])
                .await
                .map(drop),
            TeamCommand::Members { team } => {
                self.print_items(api.request(Method::GET, &members(&team)), &MEMBER).await.map(drop)
            }
            TeamCommand::Add { team, member, role } => {
                let body = json!({ "role": role.unwrap_or_default(), "keepRole": role.is_none() });
                let request = one(Method::PUT, &team, &member).json(&body);
                print(self.show(&api.json(request).await?, &MEMBER))
            }
            TeamCommand::Remove { team, member } => {
                api.send(one(Method::DELETE, &team, &member)).await.map(drop)
            }
            TeamCommand::Transfer { from, to } => self.transfer(&from, &to).await,
        }
    }

    pub(super) async fn people(&self, command: PersonCommand) -> Result<()> {
        let api = &self.api;
        let about = |method, id: &str, rest, keep: &[String]| {
            api.request(method, &format!("/v1/people/{}{rest}", in_path(id)))
                .query(&[("keep", keep.join(","))])
        };
        match command {
            PersonCommand::List { search } => {
                let request = api.request(Method::GET, "/v1/people").query(&[("q", search)]);
                let list = self.print_items(request, &PERSON).await?;
                if list["items"].as_array().is_some_and(|items| list["total"] != items.len()) {
                    eprintln!(
                        "These are the first of {}; narrow them with --search.",
                        list["total"]
                    );
                }
                Ok(())
            }
            PersonCommand::Remove { id, links_to, keep, dry_run } => {
                let request = |method, rest| about(method, &id, rest, &keep);
                if dry_run {
                    return self.print_items(request(Method::GET, "/keys"), &KEY).await.map(drop);
                }
                confirm_revoking(&api.json(request(Method::GET, "/keys")).await?)?;
                let person = api.json(request(Method::DELETE, "")).await?;
                let space = person["ownSpace"].as_str().unwrap_or_default();
                match links_to {
                    Some(team) => self.transfer(space, &team).await?,
                    None => eprintln!(
                        "Their own links still work. To hand them over: linklet teams transfer {space} TEAM"
                    ),
                }
                Ok(())
            }
            PersonCommand::Erase { id, keep } => {
                confirm_revoking(&api.json(about(Method::GET, &id, "/keys", &keep)).await?)?;
                confirm("Their name and address cannot be brought back.", "nobody was erased")?;
                while api.json(about(Method::POST, &id, "/erase", &keep)).await?["done"] == false {}
                Ok(())
            }
            PersonCommand::Restore { id } => {
                let request =
                    api.request(Method::POST, &format!("/v1/people/{}/restore", in_path(&id)));
                print(self.show(&api.json(request).await?, &PERSON))
            }
        }
    }

    async fn transfer(&self, from: &str, to: &str) -> Result<()> {
        let path = format!("/v1/owners/{}/transfer", in_path(from));
        self.repeat_until_done(
            || self.api.request(Method::POST, &path).json(&json!({ "to": to })),
            "moved",
        )
        .await
    }
}

/// Shows the keys, and asks whoever is at the terminal.
fn confirm_revoking(list: &Value) -> Result<()> {
    let Some(keys) = list["items"].as_array().filter(|keys| !keys.is_empty()) else {
        return Ok(());
    };
    eprintln!("These keys end with them. To keep a team's key, give --keep-key ID.");
    keys.iter().for_each(|key| eprint!("{}", line(key, &KEY)));
    confirm("They stop working at once.", "nobody was removed")
}
