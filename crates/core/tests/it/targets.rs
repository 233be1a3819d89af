use linklet_core::{
    Time,
    domains::Blocklist,
    links::{Code, Link, Route, Schemes, TargetRules},
};
use proptest::prelude::*;

fn rules() -> TargetRules {
    TargetRules {
        public_url: "https://s.example/go".parse().unwrap(),
        max_bytes: 8192,
        schemes: "Slack, ftp://".parse().unwrap(),
        blocklist: "evil.example\nböse.example".parse().unwrap(),
    }
}

#[test]
fn a_well_formed_url_keeps_its_bytes() {
    for text in [
        "https://example.com/c%2B%2B/a%2Fb?t=x%2By%3D&p=100%25",
        "https://example.com/find?red+green&print&k=1&k=2&e=#top",
        "mailto:team@example.com?subject=Hi%20all",
        "tel:112",
        "slack://open?team=T1",
        "https://s.example/pricing",
        "https://s.example/go/",
        "https://notevil.example/",
    ] {
        assert_eq!(rules().check(text).unwrap().as_str(), text);
    }
}

#[test]
fn a_url_as_people_type_it_is_completed() {
    for (text, target) in [
        ("  https://example.com/team notes.pdf\n", "https://example.com/team%20notes.pdf"),
        ("https://bücher.example.com/größe", "https://xn--bcher-kva.example.com/gr%C3%B6%C3%9Fe"),
        ("example.com/pricing", "https://example.com/pricing"),
        ("example.com:8443/a", "https://example.com:8443/a"),
        ("example.com/?next=http://b.example", "https://example.com/?next=http://b.example"),
        ("192.0.2.1:81", "https://192.0.2.1:81/"),
        ("HTTP://EXAMPLE.com", "http://example.com/"),
    ] {
        assert_eq!(rules().check(text).unwrap().as_str(), target);
    }
}

#[test]
fn a_refusal_names_its_cause() {
    for (text, cause) in [
        ("hello", "looks like"),
        ("not a url", "looks like"),
        ("/just/a/path", "looks like"),
        ("3.14", "looks like"),
        ("", "looks like"),
        ("https://", "looks like"),
        ("mailto:", "nothing after"),
        (" JavaScript:alert(1)", "javascript"),
        ("javascript:1", "javascript"),
        ("data:text/html,x", "data"),
        ("file:///etc/passwd", "file"),
        ("gopher://example.com", "LINKLET_EXTRA_SCHEMES"),
        ("https://bank.example@example.com/", "user name"),
        ("team@example.com", "user name"),
        ("https://example.com/a\r\nSet-Cookie: x", "line break"),
        ("http://S.example./go/abc", "already a short URL"),
        ("https://evil.example./", "blocks"),
        ("https://www.EVIL.example:8443/", "blocks"),
        ("slack://EVIL.example", "blocks"),
        ("https://a.xn--bse-sna.example", "blocks"),
    ] {
        let refusal = rules().check(text).unwrap_err().0;
        assert!(refusal.contains(cause), "{text:?}: {refusal}");
    }
}

#[test]
fn the_limit_counts_encoded_bytes() {
    let of_length = |length: usize| format!("https://example.com/{}", "a".repeat(length - 20));
    assert!(rules().check(&of_length(8192)).is_ok());
    assert!(rules().check(&of_length(8193)).unwrap_err().0.contains("8192"));
    assert!(rules().check(&format!("{}é", of_length(8190))).is_err());
}

#[test]
fn no_setting_allows_a_dangerous_scheme() {
    assert!("ftp,JavaScript".parse::<Schemes>().unwrap_err().0.contains("never"));
}

#[test]
fn a_blocklist_is_read_as_people_keep_it() {
    let text = "\u{feff}# bad\r\n\r\n*.A.example # why\r\nfe80::1%lo0 localhost\n0.0.0.0 b.example\nhttps://c.example/\n";
    let rules = TargetRules { blocklist: text.parse().unwrap(), ..rules() };
    for host in ["a.example", "x.b.example", "c.example"] {
        assert!(rules.check(host).unwrap_err().0.contains("blocks"), "{host}");
    }
    let refusal = "a.example\nb.example/one-page".parse::<Blocklist>().unwrap_err().0;
    assert!(refusal.contains("line 2"), "{refusal}");
}

#[test]
fn a_forwarded_query_goes_before_the_fragment() {
    for (target, location) in [
        ("https://example.com/app?v=1#/album/7", "https://example.com/app?v=1&ref=mail#/album/7"),
        ("https://example.com/#a?b", "https://example.com/?ref=mail#a?b"),
        ("https://example.com/?", "https://example.com/?ref=mail"),
    ] {
        let target = rules().check(target).unwrap();
        let link = Link::new(Code::from_stored("k"), "1".parse().unwrap(), target, Time::now());
        assert_eq!(link.route().location(Some("ref=mail")).unwrap(), link.target.as_str());
        let forwarding = Route { forward_query: true, ..link.route() };
        assert_eq!(forwarding.location(Some("ref=mail")).unwrap(), location);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn an_accepted_target_is_a_safe_header_and_is_accepted_unchanged(
        text in "(https://example\\.com/|example\\.com|https://|mailto:|tel:|javascript:|)(.|\n){0,20}",
    ) {
        let Ok(target) = rules().check(&text) else { return Ok(()) };
        prop_assert!(target.as_str().bytes().all(|byte| (b' '..=b'~').contains(&byte)));
        prop_assert!(!target.as_str().starts_with("javascript:"));
        prop_assert_eq!(rules().check(target.as_str()), Ok(target));
    }
}

#[test]
fn a_blocked_host_covers_what_is_below_it_and_nothing_else() {
    let list: linklet_core::domains::Blocklist =
        "evil.example 192.0.2.1 [2001:db8::1]".parse().unwrap();
    for url in [
        "https://a.b.evil.example./x",
        "app://EVIL.example?q",
        "http://u:p@evil.example:81/",
        "http://192.0.2.1:8/",
        "http://[::ffff:c000:201]/",
        "http://[2001:db8::1]/",
        "http://[2001:db8::1]:8/",
    ] {
        assert!(list.covering(url).is_some(), "{url}");
    }
    for url in [
        "https://notevil.example/",
        "https://evil.example.org/",
        "https://a.example/@evil.example",
        "https://a.example/?u=https://evil.example",
        "tel:1",
    ] {
        assert_eq!(list.covering(url), None, "{url}");
    }
}
