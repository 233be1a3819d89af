use linklet_core::domains::{Domain, DomainList};

fn stored(domains: &str) -> DomainList {
    DomainList::from_json(1, &format!(r#"{{"domains": [{domains}], "blocks": []}}"#)).unwrap()
}

#[test]
fn there_may_be_a_thousand_domains() {
    let hosts =
        (0..DomainList::MAX).map(|n| format!(r#"{{"host": "d{n}.example", "otherHosts": []}}"#));
    let full = stored(&hosts.collect::<Vec<_>>().join(","));
    let with = |host: &str| full.with(Domain::new(host.parse().unwrap())).map(drop);
    assert_eq!(with("d7.example"), Ok(()));
    assert!(with("more.example").unwrap_err().0.contains("1000 domains"));
}

#[test]
fn a_newer_releases_fields_outlast_a_change() {
    let known = stored(r#"{"host": "a.example", "otherHosts": [], "colour": "red"}"#);
    let changed = known.with(Domain::new("b.example".parse().unwrap())).unwrap().to_json();
    assert_eq!(
        (changed.matches(r#""colour":"red""#).count(), changed.matches("homeUrl").count()),
        (1, 2)
    );
}
