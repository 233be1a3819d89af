use std::collections::HashMap;

use linklet_core::{
    Digest, Seed,
    domains::PublicUrl,
    links::{Alphabet, Code, CodeStyle},
};
use proptest::prelude::*;

fn seed(number: u64) -> Seed {
    Seed(Digest::of(&[&number.to_le_bytes()]))
}

#[test]
fn every_character_is_equally_likely_in_every_place() {
    const DRAWS: u64 = 20_000;
    for (alphabet, size) in [(Alphabet::Base62, 62), (Alphabet::Base58, 58)] {
        let style = CodeStyle::new(8, alphabet).unwrap();
        let mut places = vec![HashMap::<char, f64>::new(); 8];
        for code in (0..DRAWS).map(|n| style.draw(seed(n))) {
            for (counts, c) in places.iter_mut().zip(code.as_str().chars()) {
                *counts.entry(c).or_default() += 1.0;
            }
        }
        let expected = DRAWS as f64 / size as f64;
        for counts in places {
            assert_eq!(counts.len(), size);
            let chi_square: f64 = counts.values().map(|n| (n - expected).powi(2) / expected).sum();
            // An even draw passes 111 once in 10,000 times; a byte taken modulo 62 scores 190.
            assert!(chi_square < 111.0, "{alphabet:?}: {chi_square}");
        }
    }
}

#[test]
fn a_visit_loses_pasted_punctuation_and_nothing_else() {
    for path in ["menu", "menu/", "menu.", "menu).", "menu%20", "menu%E3%80%82", "%6denu"] {
        assert_eq!(Code::from_visit(path).unwrap().as_str(), "menu", "{path}");
    }
    for path in ["menu-", "menu_", "a/b", "MeNu"] {
        assert_eq!(Code::from_visit(path).unwrap().as_str(), path);
    }
    for path in ["", "/", "%ff", "a%00", "a@b", "v1/urls", ".well-known/x", &"a".repeat(513)] {
        assert_eq!(Code::from_visit(path), None, "{path}");
    }
}

#[test]
fn a_public_url_may_have_a_path_and_a_final_slash() {
    for text in ["https://example.com/go", "https://example.com/go/"] {
        let public: PublicUrl = text.parse().unwrap();
        assert_eq!(public.short_url(&"k".parse().unwrap()), "https://example.com/go/k");
        assert_eq!(public.prefix(), "/go");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_seed_always_draws_the_same_code_of_the_set_length(number: u64, length in 6..=16u32) {
        let style = CodeStyle::new(length, Alphabet::Base58).unwrap();
        let code = style.draw(seed(number));
        prop_assert_eq!(&code, &style.draw(seed(number)));
        prop_assert_ne!(&code, &style.draw(seed(!number)));
        prop_assert_eq!(code.as_str().len(), length as usize);
        prop_assert!(!code.as_str().contains(['0', 'O', 'I', 'l']));
    }
}
