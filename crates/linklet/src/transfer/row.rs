//! From a row of any product's export to the links that it stands for.

use anyhow::{Context, Result, bail, ensure};
use linklet_core::{
    Code, CodeStyle, Digest, Key, Lifetimes, Link, LinkId, Owner, Seed, Tag, Tally, TargetRules,
    Time, Title,
};
use percent_encoding::percent_decode_str;

use super::{
    cells::{self, DateOrder},
    columns::{Columns, Field, Product},
};

/// What a file holds, checked.
pub(super) enum Item {
    Link(Box<Incoming>),
    Key(Key),
}

pub(super) struct Incoming {
    pub(super) link: Link,
    pub(super) tally: Tally,
    /// The row had no code, so one was drawn for it.
    pub(super) is_drawn: bool,
    pub(super) given: Given,
}

/// What the file has a column for. An update leaves the rest alone.
#[derive(Clone, Copy)]
pub(super) struct Given {
    pub(super) title: bool,
    pub(super) tags: bool,
    pub(super) expiry: bool,
    pub(super) options: bool,
}

impl Incoming {
    /// Roughly the bytes that vary from link to link.
    pub(super) fn weight(&self) -> usize {
        let Self { link, tally, .. } = self;
        let title = link.title.as_ref().map_or(0, |title| title.as_str().len());
        let entries = link.tags.len() + tally.days.len() + tally.referrers.0.len();
        link.target.as_str().len() + title + 48 * entries
    }
}

impl Given {
    pub(super) const ALL: Self = Self { title: true, tags: true, expiry: true, options: true };
}

pub(super) struct Rules {
    pub(super) targets: TargetRules,
    pub(super) lifetimes: Lifetimes,
    pub(super) code_style: CodeStyle,
    pub(super) owner: Option<Owner>,
    pub(super) dates: Option<DateOrder>,
    pub(super) domain: Option<String>,
}

struct Row<'a>(&'a Columns, &'a [&'a str]);

impl Rules {
    /// One result for each of the row's short links. An error in what they share refuses them all.
    pub(super) fn links(&self, columns: &Columns, cells: &[&str]) -> Vec<Result<Item>> {
        let row = Row(columns, cells);
        let mut names = names(&row);
        let is_drawn = names.is_empty();
        names.retain(|(domain, _)| {
            self.domain.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(domain))
        });
        let (link, mut tally) = match self.shared(&row) {
            Ok(shared) => shared,
            Err(_) if names.is_empty() && !is_drawn => return Vec::new(),
            Err(error) => return vec![Err(error)],
        };
        let [title, tags, expiry, options] =
            [Field::Title, Field::Tags, Field::Expires, Field::RedirectStatus]
                .map(|field| columns.has(field));
        let given = Given { title, tags, expiry, options };
        if is_drawn {
            // The same on every run, so that running again makes no second link.
            let owner = link.owner.as_ref().map_or("", Owner::as_str);
            let end = link.expires_at.map_or(0, Time::millis).to_le_bytes();
            let seed = Seed(Digest::of(&[
                b"import",
                owner.as_bytes(),
                link.target.as_str().as_bytes(),
                &end,
            ]));
            let link = Link { code: self.code_style.draw(seed), id: LinkId::draw(seed), ..link };
            return vec![Ok(Item::Link(Incoming { link, tally, is_drawn, given }.into()))];
        }
        let links = names.into_iter().map(|(domain, name)| {
            let link = named(&row, link.clone(), &domain, &name)?;
            // The row has one total, which must not count twice.
            Ok(Item::Link(
                Incoming { link, tally: std::mem::take(&mut tally), is_drawn, given }.into(),
            ))
        });
        links.collect()
    }

    fn shared(&self, row: &Row) -> Result<(Link, Tally)> {
        let (now, product) = (Time::now(), row.0.product);
        let target = row
            .read(Field::Target, |url| Ok(self.targets.check(url)?))?
            .context("the row has no URL")?;
        let time =
            |field| row.read(field, |text| cells::time(text, self.dates)).map(Option::flatten);
        let flag = |field| row.read(field, cells::flag).map(Option::unwrap_or_default);
        let separators: &[char] = match product {
            Product::Linklet | Product::Shlink => &['|'],
            Product::Dub => &[','],
            Product::Other => &['|', ',', ';'],
        };
        let is_off = |status: &str| {
            ["deleted", "disabled", "inactive", "banned"].contains(&&*status.to_lowercase())
        };
        // Linklet has no passwords, and a link that had one must not become public.
        let had_password =
            row.text(Field::Password).is_some_and(|text| cells::flag(text).unwrap_or(true));
        let own_owner = row.read(Field::Owner, |name| Ok(name.parse()?))?;
        let mut link = Link {
            title: row.read(Field::Title, title)?.flatten(),
            tags: row
                .read(Field::Tags, |text| Ok(Tag::list(cells::split_tags(text, separators))?))?
                .unwrap_or_default(),
            owner: self
                .owner
                .clone()
                .or(own_owner)
                .or_else(|| (product != Product::Linklet).then(Owner::admin)),
            created_at: time(Field::Created)?.unwrap_or(now),
            expires_at: time(Field::Expires)?,
            status: row
                .read(Field::RedirectStatus, |text| Ok(text.parse::<u16>()?.try_into()?))?
                .unwrap_or_default(),
            forward_query: flag(Field::ForwardQuery)?,
            disabled: flag(Field::Disabled)?
                || had_password
                || row.text(Field::Status).is_some_and(is_off),
            blocked: flag(Field::Blocked)?,
            ..Link::new(Code::from_stored(""), "0".parse()?, target, now)
        };
        link.purge_at = self.lifetimes.purge_time(&link, now);
        Ok((
            link,
            Tally {
                clicks: row.read(Field::Clicks, cells::count)?.unwrap_or(0),
                ..Tally::default()
            },
        ))
    }
}

/// The domain and the code of each short link in the row.
fn names(row: &Row) -> Vec<(String, String)> {
    let split = |url: &str| {
        let bare = url
            .split_once("://")
            .map_or(url, |(_, rest)| rest)
            .split(['?', '#'])
            .next()
            .unwrap_or(url);
        let (domain, path) = bare.split_once('/').unwrap_or(if url.contains("://") {
            (bare, "")
        } else {
            ("", bare)
        });
        (domain.to_lowercase(), percent_decode_str(path).decode_utf8_lossy().into_owned())
    };
    let short_link = row.text(Field::ShortLink).map(split);
    let main = match row.text(Field::Code) {
        Some(url) if url.contains("://") => Some(split(url)),
        Some(code) => {
            let domain = short_link
                .map(|(domain, _)| domain)
                .or(row.text(Field::Domain).map(str::to_lowercase));
            Some((domain.unwrap_or_default(), code.to_owned()))
        }
        None => short_link,
    };
    let custom = row
        .text(Field::CustomLinks)
        .into_iter()
        .flat_map(|links| links.split([',', ';', '|', ' ', '\n']));
    // Without a dot it is no short URL, but a way of writing "none".
    main.into_iter().chain(custom.filter(|link| link.contains('.')).map(split)).collect()
}

fn named(row: &Row, link: Link, domain: &str, name: &str) -> Result<Link> {
    ensure!(
        !name.trim_matches('/').is_empty(),
        "this is the domain's own page; set LINKLET_HOME_URL for it"
    );
    let mut code = Code::as_visited(name.trim_start_matches('/'))
        .with_context(|| format!("the code {name:?}"))?;
    ensure!(
        !code.as_str().ends_with('+'),
        "the code {name:?} ends in +, which asks for a link's preview"
    );
    let is_alias = match row.0.product {
        Product::Linklet => row.read(Field::IsAlias, cells::flag)?.unwrap_or_default(),
        Product::Dub => true,
        _ => row.0.has_alias_column() && code.lower_case().is_none(),
    };
    if let Some(lower) = code.lower_case().filter(|_| is_alias) {
        code = lower.as_str().parse().with_context(|| format!("the code {name:?}"))?;
    }
    // By this id a later run knows the link for its own, and a namesake from another domain is not.
    let derived = || {
        LinkId::draw(Seed(Digest::of(&[b"import", domain.as_bytes(), code.as_str().as_bytes()])))
    };
    let id = row.read(Field::Id, |id| Ok(id.parse()?))?.unwrap_or_else(derived);
    Ok(Link { code, id, is_alias, ..link })
}

/// Titles were scraped from pages, and an untidy one is no reason to break a link.
fn title(text: &str) -> Result<Option<Title>> {
    let lines: Vec<_> =
        text.split(char::is_control).map(str::trim).filter(|line| !line.is_empty()).collect();
    Ok(Title::optional(&lines.join(" ").chars().take(Title::MAX_CHARS).collect::<String>())?)
}

impl<'a> Row<'a> {
    fn text(&self, field: Field) -> Option<&'a str> {
        self.0.get(field, self.1).map(|(_, text)| text)
    }

    fn read<T>(&self, field: Field, read: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        let Some((column, text)) = self.0.get(field, self.1) else { return Ok(None) };
        match read(text) {
            Ok(value) => Ok(Some(value)),
            Err(why) => bail!("{column} {why:#}"),
        }
    }
}
