//! Links at the limits of every option, and visits as large as a request may be.
//!
//! Work is measured by the memory that a visit asks for. Every key of these queries is percent-encoded, so
//! each parsing of one shows there.

use linklet_core::{
    MAX_LOCATION_BYTES, Target, Time,
    links::{
        Code, Decision, Intent, Link, LinkId, MAX_PLACEHOLDERS, MAX_QUERY_KEYS, MAX_RULE_VALUES,
        MAX_RULES, MAX_SHARES, Visit, Visitor, decide,
        options::{Kind, LinkOption, MAX_COUNT, OPTIONS, Options},
    },
};
use proptest::{prelude::*, test_runner::Config};
use serde_json::{Map, Value, json};

const REQUEST_BYTES: usize = 64 << 10;
/// The most that `LINKLET_MAX_URL_BYTES` may be.
const URL_BYTES: usize = 30_000;

#[derive(Debug, Clone)]
struct Shape {
    placeholders: usize,
    in_query: bool,
    url_bytes: usize,
    rules: usize,
    query_keys: usize,
    has_started: bool,
}

impl Shape {
    fn url(&self, most_bytes: usize) -> String {
        let (joint, placeholder) =
            if self.in_query { ("?q=", "{path}") } else { ("", "%7Bpath%7D") };
        let url = format!("https://example.com/{joint}{}", placeholder.repeat(self.placeholders));
        format!("{url:x<0$}", self.url_bytes.min(most_bytes))
    }

    /// A rule's last key is in no visit, so that all of them are looked at.
    fn rule(&self, number: usize) -> Value {
        let keys = (1..self.query_keys).map(|key| (format!("k{key}"), json!(true)));
        let query: Map<_, _> = keys.chain([(format!("z{number}"), json!("v"))]).collect();
        let mut when = json!({ "query": query });
        let languages = (MAX_RULE_VALUES / self.rules).saturating_sub(self.query_keys);
        if languages > 0 {
            when["language"] = [vec!["de"; languages - 1], vec!["en"]].concat().into();
        }
        json!({ "when": when, "longUrl": self.url(1500) })
    }

    /// A new kind of option must say here what its largest value is.
    fn largest(&self, option: &LinkOption) -> Value {
        match option.kind {
            Kind::Boolean => true.into(),
            Kind::Integer { max, .. } => max.into(),
            Kind::Line { max_chars } => "𝒳".repeat(max_chars).into(),
            Kind::Set => (0..32).map(|tag| format!("{tag:𝒳<64}")).collect(),
            Kind::Choice(names) => names[0].into(),
            Kind::Count => MAX_COUNT.into(),
            Kind::Time => json!((!self.has_started).then_some("2099-01-01T00:00:00Z")),
            Kind::Card => json!({ "title": "𝒳".repeat(200), "description": "𝒳".repeat(500) }),
            Kind::Url => self.url(URL_BYTES).into(),
            Kind::Targets("Rule") => (0..self.rules).map(|number| self.rule(number)).collect(),
            Kind::Targets(_) => {
                vec![json!({ "longUrl": self.url(9000), "weight": u32::MAX }); MAX_SHARES].into()
            }
        }
    }

    fn link(&self) -> Link {
        let values: Map<_, _> =
            OPTIONS.iter().map(|option| (option.name.into(), self.largest(option))).collect();
        let options = Options::check(|name| values.get(name), &|url| Ok(Target::from_stored(url)));
        let target = Target::from_stored(&self.url(URL_BYTES));
        let mut link =
            Link::new(Code::from_stored("k"), LinkId::NONE, target, Time::from_millis(0));
        options.map_err(|refusal| format!("{refusal:?}")).unwrap().apply(&mut link);
        link
    }
}

fn at_the_limits() -> impl Strategy<Value = Shape> {
    let sizes = (prop_oneof![Just(0), Just(URL_BYTES)], prop_oneof![Just(1), Just(MAX_RULES)]);
    (0..=MAX_PLACEHOLDERS, any::<bool>(), sizes, prop::bool::weighted(0.8)).prop_map(
        |(placeholders, in_query, (url_bytes, rules), has_started)| Shape {
            placeholders,
            in_query,
            url_bytes,
            rules,
            query_keys: MAX_QUERY_KEYS,
            has_started,
        },
    )
}

/// As an earlier release may have stored them.
fn past_the_limits() -> impl Strategy<Value = Shape> {
    let wide = |shape| Shape { placeholders: 1300, rules: 1, query_keys: 8000, ..shape };
    at_the_limits().prop_map(wide)
}

/// A path and a query that together are short, or fill a request.
fn request() -> impl Strategy<Value = (String, String)> {
    let path_bytes = prop_oneof![0..20usize, 0..REQUEST_BYTES];
    (path_bytes, "a|é|&|%2F", any::<bool>()).prop_map(|(path_bytes, letter, is_full)| {
        let query_bytes = if is_full { REQUEST_BYTES - path_bytes } else { 20 };
        let mut query: String = (1..REQUEST_BYTES / 6).map(|key| format!("%6B{key}&")).collect();
        query.truncate(query_bytes);
        (letter.repeat(path_bytes / letter.len()), query)
    })
}

proptest! {
    #![proptest_config(Config { cases: 64, ..crate::seeded() })]

    #[test]
    fn the_answer_and_the_work_of_a_visit_stay_bounded(
        shape in prop_oneof![3 => at_the_limits(), 1 => past_the_limits()],
        (path, query) in request(),
    ) {
        let link = shape.link();
        prop_assert_eq!(link.check_sizes(None).is_ok(), shape.query_keys == MAX_QUERY_KEYS);
        prop_assert_eq!(link.check_sizes(Some(&link)), Ok(()));

        let visitor = Visitor { language: Some("en"), ..Visitor::default() };
        let visit =
            Visit { visitor, intent: Intent::Submit, path: &path, query: Some(&query), ..Visit::default() };
        let (route, mut decision) = (link.route(), Decision::Gone);
        let work = allocation_counter::measure(|| decision = decide(&route, &visit, Time::from_millis(0)));

        let sent = path.len() + query.len();
        match decision {
            Decision::Redirect(to, _) | Decision::Fallback(to) => {
                prop_assert!(to.len() <= MAX_LOCATION_BYTES);
            }
            Decision::TooLong => {
                let url_bytes = link.target.as_str().len();
                let filled = 3 * path.len() * shape.placeholders.max(1);
                prop_assert!(url_bytes + filled + query.len() + 2 > MAX_LOCATION_BYTES);
            }
            other => prop_assert!(false, "{other:?}"),
        }
        let keys = query.split('&').count() as u64;
        prop_assert!(work.count_total <= 4 * keys + 100, "{work:?}");
        prop_assert!(work.bytes_total as usize <= 40 * sent + 10 * MAX_LOCATION_BYTES, "{work:?}");
    }
}

#[test]
fn one_more_than_a_limit_is_refused_by_name() {
    let full = Shape {
        placeholders: MAX_PLACEHOLDERS,
        in_query: false,
        url_bytes: 0,
        rules: 1,
        query_keys: MAX_QUERY_KEYS,
        has_started: true,
    };
    let old = full.link();
    let refusal =
        |link: Link| link.check_sizes(Some(&old)).map_err(|(at, why)| format!("{at} {why}"));
    let wider = Shape { placeholders: MAX_PLACEHOLDERS + 1, ..full.clone() }.link();
    assert!(refusal(wider).unwrap_err().starts_with("forwardPath allows {path} at most 10 times"));
    let wider = Shape { query_keys: MAX_QUERY_KEYS + 1, ..full }.link();
    assert!(refusal(wider).unwrap_err().starts_with("rules item 1: when may have at most 20 keys"));
    let mut wider = old.clone();
    wider.policy.rules.extend(old.policy.rules.clone());
    assert!(refusal(wider).unwrap_err().starts_with("rules may name at most 1000"));
    let mut wider = old.clone();
    wider.policy.rules[0].long_url = Target::from_stored(&"x".repeat(100_000));
    assert!(refusal(wider).unwrap_err().starts_with("rules may be at most 100000 bytes"));
}
