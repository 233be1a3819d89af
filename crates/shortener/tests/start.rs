//! What the binary refuses to start without.

use linklet_testkit::built;

#[test]
fn there_is_no_default_store_or_public_url() -> std::io::Result<()> {
    for (given, value, missing) in [
        ("LINKLET_PUBLIC_URL", "https://example.com", "LINKLET_STORE_URL"),
        ("LINKLET_STORE_URL", "sqlite:unused.db", "LINKLET_PUBLIC_URL"),
    ] {
        let output = built("shortener").env(given, value).output()?;
        assert_eq!(output.status.code(), Some(1));
        assert!(
            String::from_utf8_lossy(&output.stderr).contains(&format!("{missing} must be set"))
        );
    }
    Ok(())
}
