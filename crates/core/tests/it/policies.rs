use std::time::Duration;

use linklet_core::{
    Target, Time,
    links::{Code, Decision, Lifetimes, Link, LinkId, PasswordHash, Retention, Visit, decide},
};
use proptest::prelude::*;
use url::Url;

fn link(target: &str) -> Link {
    let target = Target::from_stored(Url::parse(target).unwrap().as_str());
    Link::new(Code::from_stored("k"), LinkId::NONE, target, Time::from_millis(0))
}

#[test]
fn a_link_with_a_fallback_is_kept_for_as_long_as_a_link_may_live() {
    let (mut link, day) = (link("https://example.com/"), |n: u64| {
        Time::from_millis(0) + Duration::from_hours(24 * n)
    });
    (link.expires_at, link.policy.fallback) = (Some(day(1)), Some(link.target.clone()));
    let lifetimes = |max: &str| Lifetimes {
        retention: Retention::For("30d".parse().unwrap()),
        max: max.parse().ok(),
        ..Lifetimes::default()
    };
    assert_eq!(lifetimes("").purge_time(&link, day(0)), None);
    assert_eq!(lifetimes("90d").purge_time(&link, day(0)), Some(day(90)));
    assert_eq!(lifetimes("2d").purge_time(&link, day(0)), Some(day(30)));
    assert_eq!(lifetimes("").purge_time(&link.deleted(day(2)), day(2)), Some(day(32)));
}

#[test]
fn a_hash_from_a_file_cannot_make_a_check_costly() {
    let hash = |costs| {
        PasswordHash::try_from(format!("$argon2id$v=19${costs},p=1$c2FsdHNhbHQ${}", "A".repeat(43)))
    };
    assert!(hash("m=19456,t=2").is_ok());
    assert!(hash("m=4000000,t=2").is_err() && hash("m=19456,t=1000").is_err());
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_forwarded_path_keeps_the_host_the_folder_and_the_query(
        target in "https://example\\.com/in/(a|a/|\\{path\\}|\\.\\{path\\}x|a/\\{path\\}/b)\\?k=(1|\\{path\\})",
        path in "(\\.|\\.\\.|/|\\\\|%2[eEfF]|%5c|%09|\t|@|:|;|&|=|#|\\?|a|é|\\{path\\}){0,8}",
    ) {
        let mut link = link(&target);
        link.policy.forward_path = true;
        let (route, visit) = (link.route(), Visit { path: &path, ..Visit::default() });
        let Decision::Redirect(to, _) = decide(&route, &visit, Time::from_millis(0)) else {
            prop_assert!(path.contains('.') || path.to_lowercase().contains("%2e"));
            return Ok(());
        };
        let url = Url::parse(&to).unwrap();
        prop_assert_eq!((url.host_str(), url.fragment()), (Some("example.com"), None));
        prop_assert!(url.path().starts_with("/in/"), "{}", to);
        prop_assert_eq!(url.query_pairs().count(), 1);
    }
}
