//! The start of what a read asked for. A link or an event may be a thousand times as large as the next,
//! so a count alone would not bound a read.

use std::convert::Infallible;

/// A part ends with the item that reaches this. A thousand ordinary links take a tenth of it.
pub const PART_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, PartialEq)]
pub struct Part<T> {
    pub items: Vec<T>,
    /// It ended at a limit, so more may follow. It then holds at least one item.
    pub has_more: bool,
}

/// Something whose size varies widely.
pub trait Weighed {
    /// About how much memory it takes.
    fn bytes(&self) -> usize;
}

impl<T: Weighed> Part<T> {
    pub fn of(items: impl IntoIterator<Item = T>, limit: usize) -> Self {
        let Ok(part) = Self::read(items.into_iter().map(Ok::<_, Infallible>), limit);
        part
    }

    /// It takes from `rows` no further than it must.
    pub fn read<E>(rows: impl IntoIterator<Item = Result<T, E>>, limit: usize) -> Result<Self, E> {
        let (mut items, mut bytes) = (Vec::new(), 0);
        for row in rows.into_iter().take(limit) {
            if bytes >= PART_BYTES {
                return Ok(Self { items, has_more: true });
            }
            bytes += items.push_mut(row?).bytes();
        }
        Ok(Self { has_more: !items.is_empty() && items.len() == limit, items })
    }
}

impl<T> Part<T> {
    /// The item after which the next part begins, if there may be one.
    pub fn last_before_more(&self) -> Option<&T> {
        self.items.last().filter(|_| self.has_more)
    }

    /// Items may grow when they are decoded, so the part may end sooner.
    pub fn decoded<U: Weighed>(&self, decode: impl FnMut(&T) -> U) -> Part<U> {
        let part = Part::of(self.items.iter().map(decode), usize::MAX);
        Part { has_more: part.has_more || self.has_more, ..part }
    }
}

impl<T> Default for Part<T> {
    fn default() -> Self {
        Self { items: Vec::new(), has_more: false }
    }
}

impl<T: Weighed> Weighed for &T {
    fn bytes(&self) -> usize {
        T::bytes(self)
    }
}

/// An outcome, whose failure is small.
impl<T: Weighed, E> Weighed for Result<T, E> {
    fn bytes(&self) -> usize {
        self.as_ref().map_or(0, T::bytes)
    }
}

/// With a key or a position beside it.
impl<K, T: Weighed> Weighed for (K, T) {
    fn bytes(&self) -> usize {
        self.1.bytes()
    }
}
