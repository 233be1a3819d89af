//! From a row of any product's export to the links that it stands for.

use anyhow::{Context, Result, anyhow, bail, ensure};
use linklet_app::import::{Given, Incoming, Item};
use linklet_core::{
    Digest, Host, Owner, Seed, Target, Time,
    links::{Code, Link, LinkId, StoredPolicy, options::OPTIONS},
    stats::{Totals, sum},
};

use crate::{
    cells,
    columns::{Columns, Field, Product},
    dates,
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
/// The Go templates that only put the rest of the path somewhere.
const PATH_TEMPLATES: [&str; 3] = ["{{.Path}}", "{{PathEscape .Path}}", "{{QueryEscape .Path}}"];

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
            self.give(place, item.map(|incoming| Item::Link(incoming.into())))?;
        }
        Ok(())
    }

    fn shared(&self, row: &Row) -> Result<Shared> {
        let (now, product, choices) = (Time::now(), row.columns.product, &self.rules.choices);
        let target = row.read(Field::Target, |url| self.target(url, product))?;
        let own_owner = row.read(Field::Owner, |name| Ok(name.parse()?));
        let owner = choices.owner.clone().map_or(own_owner, |owner| Ok(Some(owner)))?;
        let mut link = Link {
            owner: owner.or_else(|| (product != Product::Linklet).then(Owner::admin)),
            created_at: row
                .read(Field::Created, |it| dates::start(it, choices))?
                .flatten()
                .unwrap_or(now),
            expires_at: row.read(Field::Expires, |it| dates::end(it, choices))?.flatten(),
            forward_query: matches!(
                product,
                Product::Shlink | Product::ShlinkApi | Product::Golink
            ),
            ..Link::new(
                Code::from_stored(""),
                LinkId::NONE,
                target.context("the row has no URL")?,
                now,
            )
        };
        let separators: &[char] = match product {
            Product::Linklet | Product::Shlink | Product::ShlinkApi | Product::Sink => &['|'],
            Product::Dub => &[','],
            Product::Golink | Product::Other => &['|', ',', ';'],
        };
        link.policy.forward_path = product == Product::Golink;
        let (targeting, check_url) =
            (targeting::rules(row)?, |url: &str| self.rules.targets.check(url));
        for option in OPTIONS {
            if option.name == "rules" && !targeting.is_empty() {
                let rules = targeting.iter().flatten().cloned().collect();
                option.set(&mut link, &rules, &check_url).map_err(|why| anyhow!("rules {why}"))?;
            }
            row.read(Field::Option(option.name), |text| {
                let value = option_cells::read_option(option.kind, text, separators, choices)?;
                Ok(option.set(&mut link, &value, &check_url)?)
            })?;
        }
        link.forward_query = choices.forward_query.unwrap_or(link.forward_query);
        let mut remarks = restrictions::apply(row, &mut link)?;
        let lacks_password = !link.disabled && remarks.contains(&restrictions::NO_PASSWORD);
        link.disabled |= lacks_password;
        remarks.extend(targeting.contains(&None).then_some(RULE_LOST));
        link.purge_at = self.rules.lifetimes.purge_time(&link, now);
        let count = |field| row.read(field, cells::count).map(Option::unwrap_or_default);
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

    fn target(&self, url: &str, product: Product) -> Result<Target> {
        let targets = &self.rules.targets;
        if product != Product::Golink {
            return Ok(targets.check_imported(url)?);
        }
        let url = &*PATH_TEMPLATES.iter().fold(url.to_owned(), |url, it| url.replace(it, "{path}"));
        ensure!(
            !url.contains("{{"),
            "is a Go template, which Linklet cannot run; make this link by hand"
        );
        // golink's own links, which it follows by itself.
        match url.strip_prefix("http://go/").or(url.strip_prefix('/')) {
            Some(name) => Ok(targets.check_imported(&format!("{}/{name}", targets.public_url))?),
            None => Ok(targets.check_imported(url)?),
        }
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
                let (code, is_alias) = names::code(row, path)?;
                (link.code, link.is_alias) = (code.on(domain.as_ref()), is_alias);
                let has_moved = domain != source.filter(|_| is_kept);
                let own_id = row.read(Field::Id, |id| Ok(id.parse()?))?.filter(|_| !has_moved);
                link.id = own_id.unwrap_or_else(|| derived_id(&name.authority, &link.code));
            }
            None => {
                let seed = seed_for(&link, domain.as_ref());
                link.code = self.rules.code_style.draw(seed).on(domain.as_ref());
                link.id = LinkId::draw(seed);
            }
        }
        if let Err((option @ "forwardPath", why)) = link.check_policy() {
            bail!("{option} {why}");
        }
        if let Err((option, why)) = link.check_sizes(None) {
            bail!("{option} {why}");
        }
        shared.remarks.iter().for_each(|remark| self.notes.remark(remark, link.code.as_str()));
        Ok(Incoming {
            is_archived: false,
            link,
            // The row has one total, which must not count twice.
            totals: std::mem::take(&mut shared.totals),
            visits_spent: shared.visits_spent,
            lacks_password: shared.lacks_password,
            days: Default::default(),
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
                || (*name == FORWARD_QUERY && self.rules.choices.forward_query.is_some())
        };
        Given {
            creation: columns.has(Field::Created),
            expiry: columns.has(Field::Expires),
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
    let policy = StoredPolicy::of(link).text;
    parts.extend(policy.as_deref().map(str::as_bytes));
    Seed(Digest::of(&parts))
}
