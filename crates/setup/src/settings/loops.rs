//! Refuses addresses for the home page and for dead ends that could send a visitor round in a circle.

use anyhow::{Result, ensure};
use linklet_core::{Target, domains::PublicUrl};

#[derive(Clone, Copy, PartialEq)]
enum Leads {
    Away,
    Home,
    /// To a short URL of ours, which may itself be unknown or dead, now or later.
    ToLink,
}

/// `dead_ends` holds the names and values of the settings for unknown and dead links.
pub(super) fn refuse(
    public_url: &PublicUrl,
    home: Option<&Target>,
    dead_ends: [(&str, Option<&Target>); 2],
) -> Result<()> {
    let leads =
        |target: Option<&Target>| match target.and_then(|to| public_url.own_path(to)).as_deref() {
            None | Some("-/" | "-/docs" | "-/docs/") => Leads::Away,
            Some("") => Leads::Home,
            Some(_) => Leads::ToLink,
        };
    let home = leads(home);
    ensure!(
        home != Leads::Home,
        "LINKLET_HOME_URL is the public URL, so / would redirect to itself; unset it to show the web page"
    );
    for (name, target) in dead_ends {
        let end = leads(target);
        ensure!(
            end != Leads::ToLink && (end, home) != (Leads::Home, Leads::ToLink),
            "{name} leads to a short URL of this service, which redirects to itself for ever once \
             that link is unknown or dead; give the address that the link leads to"
        );
    }
    Ok(())
}
