//! A link's options, each defined once.
//!
//! The API and its description, the command line, `reuse`, import and export all work from
//! [`OPTIONS`]. Target and expiry are not among them, since the operator's settings bind those.
//! Nor is the password, which is hashed on its way in and never read back.

use serde::{Serialize, Serializer, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Audience, Card, Code, Link, LinkId, RedirectStatus, Rule, Share};
use crate::{Invalid, Tag, Target, Time, Title, refuse};

pub struct LinkOption {
    /// In the API and in exports.
    pub name: &'static str,
    /// On the command line.
    pub flag: &'static str,
    pub help: Option<&'static str>,
    pub kind: Kind,
    pub get: fn(&Link) -> Value,
    /// Checks the value, apart from its URLs, and sets it. `null` sets the default.
    set: fn(&mut Link, &Value) -> Result<(), Invalid>,
}

/// The check that every URL of a link must pass.
pub type CheckUrl<'a> = &'a dyn Fn(&str) -> Result<Target, Invalid>;

/// The type of an option's value, which decides how a flag, a cell and a schema express it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Boolean,
    Integer {
        min: u32,
        max: u32,
    },
    /// One line of text, or `null`.
    Line {
        max_chars: usize,
    },
    /// Texts whose order means nothing.
    Set,
    /// A whole number from 1 to [`MAX_COUNT`], or `null`.
    Count,
    /// An RFC 3339 time, or `null`.
    Time,
    /// A target, or `null`.
    Url,
    /// Objects of the schema of this name, each with an `id` and a `longUrl`.
    Targets(&'static str),
    /// A [`Card`], or `null`.
    Card,
    /// One of these words.
    Choice(&'static [&'static str]),
}

pub const MAX_COUNT: u32 = 1_000_000_000;

/// New options go at the end: the order is part of what an `Idempotency-Key` compares.
pub static OPTIONS: &[LinkOption] = &[
    LinkOption {
        name: "redirectStatus",
        flag: "status",
        help: Some("301, 302 (the default), 307 or 308."),
        kind: Kind::Integer { min: 301, max: 308 },
        get: |link| link.status.number().into(),
        set: |link, value| {
            let status = typed::<Option<u16>>(value)?.map(RedirectStatus::try_from);
            link.status = status.transpose()?.unwrap_or_default();
            Ok(())
        },
    },
    LinkOption {
        name: "forwardQuery",
        flag: "forward-query",
        help: Some("Add the query of each visit to the target."),
        kind: Kind::Boolean,
        get: |link| link.forward_query.into(),
        set: |link, value| {
            link.forward_query = typed(value)?;
            Ok(())
        },
    },
    LinkOption {
        name: "title",
        flag: "title",
        help: None,
        kind: Kind::Line { max_chars: Title::MAX_CHARS },
        get: |link| link.title.as_ref().map(Title::as_str).into(),
        set: |link, value| {
            link.title = Title::optional(&typed::<String>(value)?)?;
            Ok(())
        },
    },
    LinkOption {
        name: "tags",
        flag: "tag",
        help: None,
        kind: Kind::Set,
        get: |link| link.tags.iter().map(Tag::as_str).collect(),
        set: |link, value| {
            link.tags = Tag::list(typed::<Vec<String>>(value)?)?;
            Ok(())
        },
    },
    LinkOption {
        name: "startsAt",
        flag: "starts-at",
        help: Some("Before this time, visitors get 404."),
        kind: Kind::Time,
        get: |link| json!(link.policy.starts_at),
        set: |link, value| {
            let start = typed::<Option<String>>(value)?;
            link.policy.starts_at = start.map(|time| time.parse()).transpose()?;
            Ok(())
        },
    },
    LinkOption {
        name: "maxVisits",
        flag: "max-visits",
        help: Some("This many visitors get through, and then the link answers 410."),
        kind: Kind::Count,
        get: |link| link.policy.max_visits.into(),
        set: |link, value| {
            let count = value.as_u64().and_then(|count| u32::try_from(count).ok());
            if !value.is_null() && !count.is_some_and(|count| (1..=MAX_COUNT).contains(&count)) {
                refuse!("must be a whole number from 1 to {MAX_COUNT}");
            }
            link.policy.set_max_visits(count);
            Ok(())
        },
    },
    LinkOption {
        name: "confirm",
        flag: "confirm",
        help: Some("Visitors must press a button first. The default for a limit of one visit."),
        kind: Kind::Boolean,
        get: |link| link.policy.confirms().into(),
        set: |link, value| typed(value).map(|confirm| link.policy.set_confirm(confirm)),
    },
    LinkOption {
        name: "rules",
        flag: "rules",
        help: Some("Other targets for some visitors. The first rule that matches wins."),
        kind: Kind::Targets("Rule"),
        get: |link| json!(link.policy.rules),
        set: |link, value| {
            Rule::list(value, &link.policy.rules, age(link)).map(|rules| link.policy.rules = rules)
        },
    },
    LinkOption {
        name: "split",
        flag: "split",
        help: Some("Targets that share, by their weights, the visitors that no rule takes."),
        kind: Kind::Targets("SplitTarget"),
        get: |link| json!(link.policy.split),
        set: |link, value| {
            Share::list(value, &link.policy.split, age(link)).map(|split| link.policy.split = split)
        },
    },
    LinkOption {
        name: "forwardPath",
        flag: "forward-path",
        help: Some("Add what follows the code to the target's path, or put it in place of {path}."),
        kind: Kind::Boolean,
        get: |link| link.policy.forward_path.into(),
        set: |link, value| typed(value).map(|forward| link.policy.set_forward_path(forward)),
    },
    LinkOption {
        name: "fallbackUrl",
        flag: "fallback-url",
        help: Some("Where visitors go before the start, after the expiry and past the limit."),
        kind: Kind::Url,
        get: |link| json!(link.policy.fallback),
        set: |link, value| typed(value).map(|url| link.policy.fallback = url),
    },
    LinkOption {
        name: "card",
        flag: "card",
        help: Some("The title, description and image that chat and social apps show for the link."),
        kind: Kind::Card,
        get: |link| json!(link.policy.card),
        set: |link, value| Card::read(value).map(|card| link.policy.card = card),
    },
    LinkOption {
        name: "audience",
        flag: "audience",
        help: Some(
            "Who may open it: public (the default), signedIn, or owner for the members of its team.",
        ),
        kind: Kind::Choice(&Audience::NAMES),
        get: |link| json!(link.policy.audience),
        set: |link, value| {
            let audience = typed::<Option<String>>(value)?.map(|name| name.parse());
            link.policy.audience = audience.transpose()?.unwrap_or_default();
            Ok(())
        },
    },
];

impl LinkOption {
    /// Its value, which is the same for two links exactly if it means the same.
    pub fn comparable(&self, link: &Link) -> Value {
        match (self.kind, (self.get)(link)) {
            (Kind::Set, Value::Array(mut items)) => {
                items.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
                Value::Array(items)
            }
            (Kind::Targets(_), Value::Array(mut items)) => {
                items
                    .iter_mut()
                    .filter_map(Value::as_object_mut)
                    .for_each(|it| drop(it.remove("id")));
                Value::Array(items)
            }
            (_, value) => value,
        }
    }

    /// Checks the value and sets it. It is given back with its URLs in their normal form.
    pub fn set(&self, link: &mut Link, value: &Value, check: CheckUrl) -> Result<Value, Invalid> {
        let normalize = |url: &mut Value| {
            url.as_str()
                .map(check)
                .transpose()
                .map(|it| it.into_iter().for_each(|it| *url = json!(it)))
        };
        let mut value = value.clone();
        match (self.kind, &mut value) {
            (Kind::Url, url) => normalize(url)?,
            (Kind::Targets(_), Value::Array(items)) => {
                for (item, number) in items.iter_mut().zip(1..) {
                    let checked = item.get_mut("longUrl").map_or(Ok(()), normalize);
                    checked.map_err(|why| Invalid(format!("item {number}: longUrl {why}")))?;
                }
            }
            _ => {}
        }
        (self.set)(link, &value).map(|()| value)
    }
}

/// Checked values for some of the options. Each is kept as JSON text, since parsed rules take forty times the room.
#[derive(Clone, Default)]
pub struct Options(Vec<(&'static LinkOption, String)>);

impl Options {
    /// Asks `value_of` for each option by name. The error names the option at fault.
    pub fn check<'a>(
        value_of: impl Fn(&str) -> Option<&'a Value>,
        check_url: CheckUrl,
    ) -> Result<Self, (&'static str, Invalid)> {
        let mut trial = blank_link();
        let given = OPTIONS.iter().filter_map(|option| Some((option, value_of(option.name)?)));
        let checked = given.map(|(option, value)| match option.set(&mut trial, value, check_url) {
            Ok(value) => Ok((option, value.to_string())),
            Err(why) => Err((option.name, why)),
        });
        checked.collect::<Result<_, _>>().map(Self)
    }

    /// What they make of a link that has nothing else.
    pub fn alone(&self) -> Link {
        let mut link = blank_link();
        self.apply(&mut link);
        link
    }

    /// All of a link's options.
    pub fn of(link: &Link) -> Self {
        Self(OPTIONS.iter().map(|option| (option, (option.get)(link).to_string())).collect())
    }

    /// Only those that are among `names`.
    pub fn only(mut self, names: &[&str]) -> Self {
        self.0.retain(|(option, _)| names.contains(&option.name));
        self
    }

    /// These, and after them `later`.
    pub fn and(mut self, later: Self) -> Self {
        self.0.extend(later.0);
        self
    }

    pub fn apply(&self, link: &mut Link) {
        for (option, value) in self.values() {
            // It has been checked.
            let _ = (option.set)(link, &value);
        }
    }

    fn values(&self) -> impl Iterator<Item = (&'static LinkOption, Value)> {
        self.0.iter().map(|(option, json)| (*option, json.parse().unwrap_or_default()))
    }

    /// The same text for two links exactly if their options mean the same.
    pub fn fingerprint(link: &Link) -> String {
        OPTIONS.iter().map(|option| option.comparable(link)).collect::<Value>().to_string()
    }
}

impl Serialize for Options {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.values().map(|(option, value)| (option.name, value)))
    }
}

/// Makes a [`Kind::Line`] of any text.
pub fn tidy_line(text: &str, max_chars: usize) -> String {
    let lines = text.split(char::is_control).map(str::trim).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join(" ").chars().take(max_chars).collect()
}

/// How long after its making it was last changed. 0 while it is being made.
fn age(link: &Link) -> i64 {
    if link.id == LinkId::NONE { 0 } else { link.version - link.created_at.millis() }
}

fn blank_link() -> Link {
    Link::new(Code::from_stored(""), LinkId::NONE, Target::from_stored(""), Time::from_millis(0))
}

fn typed<T: DeserializeOwned + Default>(value: &Value) -> Result<T, Invalid> {
    if value.is_null() {
        return Ok(T::default());
    }
    T::deserialize(value).map_err(|why| Invalid(format!("has an {:.400}", why.to_string())))
}
