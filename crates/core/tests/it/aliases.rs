use linklet_core::{
    domains::PublicUrl,
    links::{Alias, Code},
};
use proptest::prelude::*;

fn stored(text: &str) -> String {
    text.parse::<Alias>().unwrap().code().to_string()
}

#[test]
fn any_script_and_emoji_make_an_alias() {
    let family = "👨\u{200d}👩\u{200d}👧";
    for text in
        ["setup.sh", "🌵", "a-b_c", "größe", "हिन्दी", "東京", "❤️", "🇩🇪", "👍🏽", "1️⃣", family]
    {
        assert_eq!(stored(text), text);
    }
}

#[test]
fn aliases_are_stored_composed_and_in_lower_case() {
    assert_eq!(stored("SpringSale"), "springsale");
    assert_eq!(["ΟΔΟΣ", "οδοσ", "οδος"].map(stored), ["οδος"; 3]);
    assert_eq!(stored("CAFE\u{301}"), "caf\u{e9}");
}

#[test]
fn a_refusal_names_its_cause() {
    for (text, cause) in [
        ("deal?x=1", "'?'"),
        ("50%", "'%'"),
        ("a//b", "slash"),
        ("a/../b", "dot"),
        ("a b", "' '"),
        ("a@b", "'@'"),
        ("#", "'#'"),
        ("pay\u{200d}pal", "200d"),
        ("a\u{202e}b", "202e"),
        ("\u{3164}", "must not contain"),
        ("\u{301}a", "must not contain"),
        ("..", "dot"),
        ("menu.", "dot"),
        ("readyz", "reserved"),
        ("Robots.TXT", "reserved"),
        ("", "1 to 64"),
        (&"a".repeat(65), "1 to 64"),
    ] {
        let refusal = text.parse::<Alias>().unwrap_err().0;
        assert!(refusal.contains(cause), "{text:?}: {refusal}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn an_accepted_alias_is_reached_by_its_short_url_and_as_typed(
        text in "[\\p{L}\\p{N}\\p{Emoji}\\p{M}a-zA-Z._-]{1,6}|\\PC{1,3}",
    ) {
        let Ok(alias) = text.parse::<Alias>() else { return Ok(()) };
        let public: PublicUrl = "https://s.example".parse().unwrap();
        let short = url::Url::parse(&public.short_url(alias.code())).unwrap();
        prop_assert_eq!(Code::from_visit(&short.path()[1..]), Some(alias.code().clone()));

        let typed = Code::from_visit(&text).unwrap();
        prop_assert_eq!(&typed.lower_case().unwrap_or(typed), alias.code());
        prop_assert_eq!(alias.code().lower_case(), None);
    }
}
