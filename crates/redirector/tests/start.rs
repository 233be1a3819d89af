//! What the binary refuses to start without.

#[test]
fn there_is_no_default_store() -> std::io::Result<()> {
    let output = linklet_testkit::built("redirector").output()?;
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("LINKLET_STORE_URL must be set"));
    Ok(())
}
