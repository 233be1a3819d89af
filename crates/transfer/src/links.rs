//! From a row of any product's export to the links that it stands for.

use anyhow::{Context, Result, anyhow, bail, ensure};
use linklet_app::import::{Given, Incoming, Item, Origin};
use linklet_core::{
    Digest, Host, Owner, Seed, Time,
    links::{Code, Link, LinkId, options::OPTIONS},
    stats::{Totals, sum},
};

use crate::{
    cells,
    columns::{Columns, Product},
    dates,
    fields::Field,
    golink,
    names::{self, Name},
    option_cells,
    reader::{Place, Reader},
    restrictions,
    row::Row,
    targeting,
};

/// What a row's short links have in common.
struct Shared {
    link: Link,
    totals: Totals,
    visits_spent: u32,
    lacks_password: bool,
    remarks: Vec<&'static str>,
}

const FORWARD_QUERY: &str = "forwardQuery";
const RULE_LOST: &str =
    "sent some visitors elsewhere by a rule that did not come in; look at its rules";
const CLICKS_LOST: &str = "has clicks that are not a number, so it comes in with none";
const CREATION_LOST: &str = "has a creation time that is not a date, so it counts as made today";
const TAGS_LOST: &str =
    "has more than 20 tags, or one of over 64 characters, so it comes in with none";

impl Reader<'_> {
    /// Gives each of the row's short links. An error in what they share refuses them all.
    pub(crate) fn row(&mut self, place: Place, columns: &Columns, cells: &[&str]) -> Result<()> {
        let row = Row { columns, cells };
        let mut names = Name::all(&row, &self.rules.targets.public_url);
        if let Some(host) = self.rules.host_for_bare_codes() {
            let bare = names.iter_mut().filter(|name| name.authority.is_empty());
            bare.for_each(|name| name.authority = host.to_string());
        }
        let names_nothing = |name: &Name| name.path.is_none() && name.authority.is_empty();
        names.retain(|name| names_nothing(name) || self.rules.takes(name.host().as_ref()));
        let mut shared = match self.shared(&row) {
            _ if names.is_empty() => return Ok(()),
            Ok(shared) => shared,
            Err(error) => return self.give(place, Err(error)),
        };
        for name in names {
            let item = self.named(&row, &mut shared, &name, place);
            self.give(place, item.map(|incoming| Item::Link(incoming.prepared().into())))?;
        }
        Ok(())
    }

    fn shared(&mut self, row: &Row) -> Result<Shared> {
        let (now, product, choices) = (Time::now(), row.columns.product, &self.rules.choices);
        let target = row.read(Field::Target, |url| match product {
            Product::Golink => golink::target(url, &self.rules.targets),
            _ => Ok(self.rules.targets.check_imported(url)?),
        })?;
        // What no visitor notices is no reason to break a link.
        let mut remarks = Vec::new();
        let is_date = row
            .text(Field::Created)
            .is_none_or(|it| it.contains(|c: char| c.is_ascii_digit()) || cells::is_nothing(it));
        remarks.extend((!is_date).then_some(CREATION_LOST));
        let created_at =
            row.read(
                Field::Created,
                |it| if is_date { dates::start(it, choices) } else { Ok(None) },
            )?;
        let end = |field| row.read(field, |it| dates::end(it, choices)).map(Option::flatten);
        let skips_query = row.read(Field::SkipsQuery, cells::flag)?.unwrap_or_default();
        let own_owner = row.read(Field::Owner, |name| Ok(name.parse()?));
        let owner = choices.owner.clone().map_or(own_owner, |owner| Ok(Some(owner)))?;
        let mut link = Link {
            owner: owner.or_else(|| (product != Product::Linklet).then(Owner::admin)),
            created_at: created_at.flatten().unwrap_or(now),
            expires_at: end(Field::Expires)?.into_iter().chain(end(Field::Deletion)?).min(),
            forward_query: product.forwards_query() && !skips_query,
            ..Link::new(
                Code::from_stored(""),
                LinkId::NONE,
                target.context("the row has no URL")?,
                now,
            )
        };
        let separators: &[char] = match product {
            Product::Linklet
            | Product::Shlink
            | Product::ShlinkApi
            | Product::DubApi
            | Product::Sink => &['|'],
            Product::Dub => &[','],
            _ => &['|', ',', ';'],
        };
        link.policy.forward_path = product == Product::Golink;
        let (targeting, check_url) =
            (targeting::rules(row, choices)?, |url: &str| self.rules.targets.check(url));
        for option in OPTIONS {
            if option.name == "rules" && !targeting.is_empty() {
                let rules = targeting.iter().flatten().cloned().collect();
                option.set(&mut link, &rules, &check_url).map_err(|why| anyhow!("rules {why}"))?;
            }
            let set = row.read(Field::Option(option.name), |text| {
                let value = option_cells::read_option(option.kind, text, separators, choices)?;
                Ok(option.set(&mut link, &value, &check_url)?)
            });
            match set {
                Err(_) if option.name == "tags" => remarks.push(TAGS_LOST),
                Err(why) if option.name == "audience" => {
                    bail!("{why:#}; if the column means something else, use --ignore-column")
                }
                set => drop(set?),
            }
        }
        link.forward_query = choices.forward_query.unwrap_or(link.forward_query);
        remarks.extend(restrictions::apply(row, &mut link, &mut self.notes)?);
        let lacks_password = !link.disabled && remarks.contains(&restrictions::NO_PASSWORD);
        link.disabled |= lacks_password;
        remarks.extend(targeting.contains(&None).then_some(RULE_LOST));
        link.purge_at = self.rules.lifetimes.purge_time(&link, now);
        let mut count = |field| match row.read(field, cells::count) {
            // Of a limit, they say how much is left.
            Err(why)
                if link.policy.has_limit() && !row.text(field).is_some_and(cells::is_nothing) =>
            {
                Err(why)
            }
            Err(_) => {
                remarks.push(CLICKS_LOST);
                Ok(0)
            }
            Ok(count) => Ok(count.unwrap_or_default()),
        };
        let (clicks, bot_clicks) = (count(Field::Clicks)?, count(Field::BotClicks)?);
        // Other products count every visit against the limit.
        let limit = u64::from(link.policy.visits_left(0).unwrap_or(0));
        let left = row.read(Field::VisitsLeft, cells::count)?;
        let visits_spent =
            left.map_or(limit.min(clicks + bot_clicks), |left| limit.saturating_sub(left)) as u32;
        Ok(Shared {
            link,
            totals: Totals {
                clicks: sum(0, clicks),
                bot_clicks: sum(0, bot_clicks),
                ..Totals::default()
            },
            visits_spent,
            lacks_password,
            remarks,
        })
    }

    fn named(
        &mut self,
        row: &Row,
        shared: &mut Shared,
        name: &Name,
        place: Place,
    ) -> Result<Incoming> {
        let (source, product) = (name.host(), row.columns.product);
        // These tell their default domain from the others, so those stay apart unasked.
        let is_kept = matches!(product, Product::Linklet | Product::ShlinkApi)
            && row.text(Field::Domain).is_some();
        let choices = &self.rules.choices;
        ensure!(
            source.is_some()
                || name.authority.is_empty()
                || (!choices.keep_domains && choices.map_domain.is_empty()),
            "the domain {:?} is not a host name",
            name.authority
        );
        let is_own_default = product == Product::Linklet && !is_kept;
        let domain = match &source {
            Some(source) => self.place_on(source, is_kept, !is_own_default, place)?,
            None => None,
        };
        let mut link = shared.link.clone();
        match &name.path {
            Some(path) => {
                let (code, is_alias) = names::code(row, path, choices.ignore_case)?;
                (link.code, link.is_alias) = (code.on(domain.as_ref()), is_alias);
                link.names = row
                    .read(Field::FormerCodes, |it| names::former(it, &link.code))?
                    .unwrap_or_default();
                let has_moved = domain != source.filter(|_| is_kept);
                let own_id = row.read(Field::Id, |id| Ok(id.parse()?))?.filter(|_| !has_moved);
                link.id = own_id.unwrap_or_else(|| derived_id(&name.authority, &link.code));
            }
            None => {
                let is_filled =
                    |place: usize| row.cells.get(place).is_some_and(|it| !it.trim().is_empty());
                ensure!(
                    !row.columns
                        .may_be_names
                        .iter()
                        .any(|(place, name)| name.is_empty() && is_filled(*place)),
                    "a cell under no header may be its name. Call that column code, or give every link a new name with --column code="
                );
                let seed = self.seed_of_its_own(seed_for(&link, domain.as_ref()));
                link.code = self.rules.code_style.draw(seed).on(domain.as_ref());
                link.id = LinkId::draw(seed);
            }
        }
        if let Err((option @ ("forwardPath" | "alias"), why)) = link.check_policy() {
            bail!("{option} {why}");
        }
        // Linklet's own file may hold a link from before its mistake was refused.
        let mistakes = link.check_for_mistakes(Some(&link).filter(|_| product == Product::Linklet));
        if let Err((option, why)) = link.check_sizes(None).and(mistakes) {
            bail!("{option} {why}");
        }
        self.notes.has_losses |= shared.remarks.contains(&RULE_LOST);
        shared.remarks.iter().for_each(|remark| self.notes.remark(remark, link.code.as_str()));
        Ok(Incoming {
            origin: if product == Product::Linklet { Origin::Table } else { Origin::File },
            source_id: link.id,
            link,
            // The row has one total, which must not count twice.
            totals: std::mem::take(&mut shared.totals),
            visits_spent: shared.visits_spent,
            lacks_password: shared.lacks_password,
            detail: Default::default(),
            is_drawn: name.path.is_none(),
            given: self.given(row.columns),
            published: name.published(),
        })
    }

    fn given(&self, columns: &Columns) -> Given {
        let is_given = |name: &&'static str| {
            columns.has(Field::Option(name))
                || (*name == "rules" && columns.has(Field::Targeting))
                || (*name == "forwardPath" && columns.product == Product::Golink)
                || (*name == FORWARD_QUERY
                    && (self.rules.choices.forward_query.is_some()
                        || columns.has(Field::SkipsQuery)))
        };
        Given {
            creation: columns.has(Field::Created),
            expiry: columns.has(Field::Expires) || columns.has(Field::Deletion),
            options: OPTIONS.iter().map(|option| option.name).filter(is_given).collect(),
        }
    }
}

/// By this id a later run knows the link for its own, and a namesake from another domain is not.
pub(crate) fn derived_id(source: &str, code: &Code) -> LinkId {
    LinkId::draw(Seed(Digest::of(&[b"import", source.as_bytes(), code.as_str().as_bytes()])))
}

/// For a row without a code. It is the same on every run, so that running again makes no second link.
fn seed_for(link: &Link, domain: Option<&Host>) -> Seed {
    let owner = link.owner.as_ref().map_or("", Owner::as_str);
    let end = link.expires_at.map_or(0, Time::millis).to_le_bytes();
    let mut parts = vec![&b"import"[..], owner.as_bytes(), link.target.as_str().as_bytes(), &end];
    parts.extend(domain.map(|host| host.as_str().as_bytes()));
    let policy = link.policy.behaviour(link.expires_at);
    parts.extend(policy.as_deref().map(str::as_bytes));
    Seed(Digest::of(&parts))
}
