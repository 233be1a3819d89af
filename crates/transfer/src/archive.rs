//! The JSON Lines form, which holds all of an installation. Files of it outlive releases, so a
//! field may be added, and none may change.

use std::{io::BufRead, sync::Arc};

use anyhow::{Context, Result, anyhow, ensure};
use linklet_app::import::{Baselines, Given, Incoming, Item, Origin, Published, Start};
use linklet_core::{
    Actor, Digest, Host, Target, Time,
    access::{Allowance, Key, Person, Revocation, Rights, Role, Team},
    domains::{Block, Domain, Hosts},
    event::Event,
    history::Webhook,
    links::{
        Audience, Code, Link, PasswordHash, TargetRules, number_targets,
        options::{OPTIONS, Options},
    },
    stats::{Bucket, Day, Detail, Entry, Quarter, SharedReport, Summary, Totals},
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    lines::lines,
    links::derived_id,
    reader::{Place, Reader},
};

pub(crate) const FORMAT: u32 = 3;

const LAST_DAY: i32 = 1_000_000;
const MAX_LINE_BYTES: u64 = 16 << 20;
/// Enough for a link that was viral on every day of ten years, with the quarters that an export gives it.
const MAX_BYTES_WITH_DAYS: u64 = 512 << 20;
/// The first that has a last line.
const FORMAT_WITH_END: u32 = 3;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Line<O = Map<String, Value>> {
    /// The first line.
    #[serde(rename_all = "camelCase")]
    Linklet {
        format: u32,
        /// The store's id, by which a copy knows a later export of its original.
        #[serde(default)]
        store: String,
        made_at: Option<Time>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        copied_from: Vec<String>,
    },
    Key(Box<ArchivedKey>),
    Domain(Box<Domain>),
    Hosts(Hosts),
    Revocation(Revocation),
    Person(Box<Person>),
    Team(Team),
    Block(Block),
    Webhook(Box<Webhook>),
    SharedReport(Box<SharedReport>),
    Event(Box<Event>),
    Link(Box<ArchivedLink<O>>),
    /// A name that has lately become free.
    Released {
        code: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        domain: Option<Host>,
        id: String,
    },
    /// The last line, without which the export was cut off.
    #[serde(rename_all = "camelCase")]
    End {
        /// How many records the export lacks, since the store could not read them.
        #[serde(skip_serializing_if = "Option::is_none")]
        left_out: Option<u64>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ArchivedLink<O> {
    code: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    domain: Option<Host>,
    id: String,
    version: i64,
    is_alias: bool,
    /// Those that renames have given it. The last one leads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    names: Vec<Box<str>>,
    long_url: String,
    /// Written as checked [`Options`], and read as any fields.
    #[serde(flatten)]
    options: O,
    /// So that it does not come in public on another domain.
    #[serde(default, skip_serializing_if = "Audience::is_public")]
    domain_audience: Audience,
    #[serde(skip_serializing_if = "Option::is_none")]
    password_hash: Option<PasswordHash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    visits_spent: Option<u32>,
    owner: Option<String>,
    token_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    created_by: Option<Actor>,
    created_at: String,
    expires_at: Option<String>,
    deleted_at: Option<String>,
    purge_at: Option<String>,
    disabled: bool,
    blocked: bool,
    requires: Vec<String>,
    /// What a file of links last said of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    baselines: Option<Baselines>,
    stats: Option<Summary>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    buckets: Vec<(Day, Bucket)>,
    /// The clicks of the buckets again, by the quarter of an hour since 1970.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    quarters: Vec<(i32, Bucket)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ArchivedKey {
    hash: String,
    owner: String,
    name: Option<String>,
    admin: bool,
    rate_limit: Option<String>,
    /// Its rate, its balance, and when that was counted.
    allowance: Option<(String, f64, String)>,
    created_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    domains: Option<Vec<Host>>,
    /// Some files have a key's hash here, and a dummy in `hash`.
    #[serde(rename = "narrowedHash", skip_serializing)]
    true_hash: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    created_by: Option<Actor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_used_at: Option<Time>,
}

pub(crate) fn read(text: impl BufRead, format: u32, reader: &mut Reader) -> Result<()> {
    ensure!(
        format <= FORMAT,
        "the file has format {format}, and this Linklet reads up to {FORMAT}; upgrade Linklet"
    );
    let max_bytes = |start: &[u8]| match String::from_utf8_lossy(start).contains(r#""days":"#) {
        true => MAX_BYTES_WITH_DAYS,
        false => MAX_LINE_BYTES,
    };
    let (mut has_ended, mut origin) = (false, None::<Arc<str>>);
    lines(text, max_bytes, reader, |reader, place, line| {
        let line = serde_json::from_str::<Line>(line);
        has_ended = matches!(line, Ok(Line::End { .. }));
        let item = match line {
            Ok(Line::Linklet { store, made_at, copied_from, .. }) => {
                ensure!(
                    origin.as_ref().is_none_or(|first| first.is_empty() && store.is_empty()),
                    "{place} begins another export; import each by itself"
                );
                let store = origin.insert(store.into()).clone();
                let Some(made_at) = made_at.filter(|_| !store.is_empty()) else { return Ok(()) };
                Ok(Item::Start(Start { store, made_at, copied_from }))
            }
            Ok(Line::End { left_out }) => {
                left_out.inspect(|count| {
                    reader.notes.lose(format!(
                        "The export lacks {count} records, which its store could not read."
                    ))
                });
                return Ok(());
            }
            Ok(Line::Released { domain: Some(host), .. }) if !reader.rules.takes(Some(&host)) => {
                return Ok(());
            }
            Ok(Line::Released { code, domain, id }) => {
                let domain =
                    domain.and_then(|host| reader.rules.destination(&host, true).flatten());
                let parts = code
                    .parse::<Code>()
                    .and_then(|code| Ok((code.on(domain.as_ref()), id.parse()?)));
                parts.map(|(code, id)| Item::Released(code, id)).context("its code or its id")
            }
            Ok(Line::Domain(domain)) => return reader.give_domain(*domain, place),
            Ok(Line::Key(key)) => key.restore().map(|key| Item::Key(key.into())),
            Ok(Line::Hosts(hosts)) => Ok(Item::Hosts(hosts)),
            Ok(Line::Revocation(it)) => Ok(Item::Revocation(it)),
            Ok(Line::Person(person)) => Ok(Item::Person(person)),
            Ok(Line::Block(block)) => Ok(Item::Block(block)),
            Ok(Line::Webhook(webhook)) => Ok(Item::Webhook(webhook)),
            Ok(Line::SharedReport(it)) => Ok(Item::SharedReport(it)),
            Ok(Line::Event(event)) => Ok(Item::Event(event)),
            Ok(Line::Team(team)) => Ok(Item::Team(team)),
            Ok(Line::Link(link))
                if link.domain.is_some() && !reader.rules.takes(link.domain.as_ref()) =>
            {
                return Ok(());
            }
            Ok(Line::Link(link)) => {
                let origin = Origin::Export(origin.clone().unwrap_or_default());
                incoming(*link, origin, reader, place).map(|it| Item::Link(it.into()))
            }
            Err(error) => Err(error.into()),
        };
        reader.give(place, item)
    })?;
    ensure!(
        has_ended || format < FORMAT_WITH_END,
        r#"the export was cut off, since its last line is not {{"end":{{}}}}; make it again"#
    );
    Ok(())
}

fn incoming(
    mut archived: ArchivedLink<Map<String, Value>>,
    origin: Origin,
    reader: &mut Reader,
    place: Place,
) -> Result<Incoming> {
    let mut detail =
        read_detail(std::mem::take(&mut archived.buckets), std::mem::take(&mut archived.quarters))?;
    let totals = archived.stats.take().unwrap_or_default().into_totals(&mut detail.days);
    let visits_spent = archived.visits_spent.unwrap_or(0);
    let mut link = archived.restore(&reader.rules.targets)?;
    let (source, choices) = (link.code.domain(), &reader.rules.choices);
    link.owner = choices.owner.clone().or(link.owner);
    link.forward_query = choices.forward_query.unwrap_or(link.forward_query);
    if let Some(source) = &source {
        let domain = reader.place_on(source, true, false, place)?;
        if domain.as_ref() != Some(source) {
            link.code = link.code.on(domain.as_ref());
            link.id = derived_id(source.as_str(), &link.code);
        }
    }
    let options = OPTIONS.iter().map(|option| option.name).collect();
    let given = Given { creation: true, expiry: true, options };
    let published = Published { host: source, path: None };
    Ok(Incoming {
        source_id: link.id,
        link,
        totals,
        detail,
        visits_spent,
        lacks_password: false,
        is_drawn: false,
        origin,
        given,
        published,
    })
}

fn read_detail(buckets: Vec<(Day, Bucket)>, parts: Vec<(i32, Bucket)>) -> Result<Detail> {
    ensure!(buckets.is_sorted_by(|a, b| a.0 < b.0), "buckets must be in the order of their days");
    ensure!(parts.is_sorted_by(|a, b| a.0 < b.0), "quarters must be in their order");
    let mut detail = Detail::default();
    for (day, bucket) in buckets {
        ensure!((0..=LAST_DAY).contains(&day.number()), "buckets has a day that is out of range");
        bucket.check().with_context(|| format!("the bucket of {day}"))?;
        detail.days.insert(day, for_a_file(bucket));
    }
    for (quarter, part) in parts.into_iter().map(|(number, part)| (Quarter(number), part)) {
        part.check().with_context(|| format!("the quarter {}", quarter.0))?;
        // An export may have read it just before its day was purged, or just after an import.
        if detail
            .days
            .get(&quarter.day())
            .is_none_or(|it| it.clicks_under(Entry::People(quarter.place())) < part.totals().0)
        {
            continue;
        }
        detail.quarters.add(quarter, &for_a_file(part));
    }
    Ok(detail)
}

fn for_a_file(mut bucket: Bucket) -> Bucket {
    bucket.cut();
    bucket.missed.clear();
    bucket
}

impl ArchivedLink<Options> {
    pub(crate) fn of(
        link: Link,
        totals: Totals,
        Detail { mut days, quarters }: Detail,
        visits_spent: u32,
    ) -> Self {
        let stats = Summary::of(totals, &mut days);
        Self {
            code: link.code.name().into(),
            domain: link.code.domain(),
            id: link.id.to_string(),
            version: link.version,
            is_alias: link.is_alias,
            long_url: link.target.to_string(),
            options: Options::of(&link),
            requires: link.all_requirements(),
            baselines: Baselines::of(&link).into_those_of_files(),
            domain_audience: link.policy.domain_audience,
            password_hash: link.policy.password,
            visits_spent: Some(visits_spent).filter(|&spent| spent > 0),
            owner: text(link.owner),
            token_hash: text(link.token),
            created_by: link.created_by,
            created_at: link.created_at.to_string(),
            expires_at: text(link.expires_at),
            deleted_at: text(link.deleted_at),
            purge_at: text(link.purge_at),
            disabled: link.disabled,
            blocked: link.blocked,
            stats: Some(stats).filter(|stats| *stats != Summary::default()),
            names: link.names,
            buckets: days.into_iter().map(|(day, bucket)| (day, for_a_file(bucket))).collect(),
            quarters: quarters
                .buckets()
                .iter()
                .map(|(at, part)| (at.0, for_a_file(part.clone())))
                .collect(),
        }
    }
}

impl ArchivedLink<Map<String, Value>> {
    pub(crate) fn restore(mut self, rules: &TargetRules) -> Result<Link> {
        // A link that was taken down for its target must stay on record, blocklist or not.
        let is_down = self.blocked || self.deleted_at.is_some();
        let target = if Link::is_required_by_remnants(&self.requires) {
            Ok(Target::from_stored(&self.long_url))
        } else if is_down {
            rules.normalize(&self.long_url)
        } else {
            rules.check_imported(&self.long_url)
        };
        let check_url = |url: &str| if is_down { rules.normalize(url) } else { rules.check(url) };
        ensure!((0..1 << 52).contains(&self.version), "version is out of range");
        for name in ["rules", "split"] {
            self.options.get_mut(name).into_iter().for_each(number_targets);
        }
        self.names.iter().try_for_each(|name| name.parse::<Code>().map(drop)).context("names")?;
        let options = Options::check(|name| self.options.get(name), &check_url);
        let code = self.code.parse::<Code>().context("code")?.on(self.domain.as_ref());
        let id = self.id.parse().context("id")?;
        let created_at = self.created_at.parse().context("createdAt")?;
        let mut link = Link {
            version: self.version,
            is_alias: self.is_alias,
            names: self.names,
            owner: parsed(self.owner).context("owner")?,
            token: parsed(self.token_hash).context("tokenHash")?,
            expires_at: parsed(self.expires_at).context("expiresAt")?,
            deleted_at: parsed(self.deleted_at).context("deletedAt")?,
            purge_at: parsed(self.purge_at).context("purgeAt")?,
            disabled: self.disabled,
            blocked: self.blocked,
            created_by: self.created_by,
            baselines: self.baselines.and_then(|it| it.into_those_of_files()?.into_text()),
            ..Link::new(code, id, target.context("longUrl")?, created_at)
        };
        options.map_err(|(name, why)| anyhow!("{name}: {why}"))?.apply(&mut link);
        (link.policy.password, link.policy.domain_audience) =
            (self.password_hash, self.domain_audience);
        let link = link.requiring(self.requires);
        let purged_at = link.is_remnant().then(|| link.deleted_at.unwrap_or(link.created_at));
        Ok(purged_at.map(|at| Link { purge_at: link.purge_at, ..link.purged(at) }).unwrap_or(link))
    }
}

impl ArchivedKey {
    pub(crate) fn of(key: Key) -> Self {
        Self {
            hash: key.hash.to_string(),
            owner: key.owner.to_string(),
            name: text(key.name),
            admin: key.admin,
            rate_limit: text(key.rate),
            allowance: key
                .allowance
                .map(|a| (a.rate.to_string(), a.balance, a.counted_at.to_string())),
            created_at: key.created_at.to_string(),
            role: Some(key.rights.role).filter(|role| *role != Role::default()),
            expires_at: key.rights.expires_at,
            domains: key.rights.domains,
            true_hash: None,
            created_by: key.created_by,
            last_used_at: key.last_used_at,
        }
    }

    pub(crate) fn restore(self) -> Result<Key> {
        let allowance = |(rate, balance, at): (String, f64, String)| -> Result<_> {
            Ok(Allowance { rate: rate.parse()?, balance, counted_at: at.parse()? })
        };
        Ok(Key {
            hash: self.true_hash.map_or_else(|| self.hash.parse(), Ok).context("hash")?,
            owner: self.owner.parse().context("owner")?,
            name: parsed(self.name).context("name")?,
            admin: self.admin,
            rate: parsed(self.rate_limit).context("rateLimit")?,
            allowance: self.allowance.map(allowance).transpose().context("allowance")?,
            created_at: self.created_at.parse().context("createdAt")?,
            rights: Rights {
                role: self.role.unwrap_or_default(),
                expires_at: self.expires_at,
                domains: self.domains,
            },
            created_by: self.created_by,
            last_used_at: self.last_used_at,
        })
    }
}

fn text(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}

fn parsed<T: std::str::FromStr>(text: Option<String>) -> Result<Option<T>, T::Err> {
    text.map(|text| text.parse()).transpose()
}
