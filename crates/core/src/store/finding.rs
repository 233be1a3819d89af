//! What `linklet doctor` has to say about one thing.

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Finding {
    Ok(String),
    /// Linklet works, but not as well or as safely as it could. The text says what to do.
    Warning(String),
    /// Something does not work. The text says what to do.
    Problem(String),
}
