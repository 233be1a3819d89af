//! The first step of erasing a link: the one write that ends it, and leaves only its name.

use std::sync::Arc;

use linklet_core::links::{Code, Link};

use super::{IfMatch, Links};
use crate::{Context, Failure, Principal, Result, access::Action, erasure::Erasure};

impl Links {
    /// It may be deleted, purged or released already, since its history outlasts all of those.
    pub(crate) async fn erase(
        self: &Arc<Self>,
        cx: &Context,
        code: Code,
        seen: IfMatch,
    ) -> Result<Link> {
        self.admit_change(cx, code, seen, async move |this, cx, code, seen| {
            let released =
                this.store.link(&code).await?.filter(|it| it.is_remnant() && cx.is_admin());
            let erase = |old: Option<&Link>, now| {
                let old = old.or(released.as_ref()).ok_or(Failure::NoSuchLink)?;
                this.access.authorize(&cx, Action::Erase(old))?;
                // The caller may be repeating a request whose answer was lost.
                if old.is_erased() && seen.accepts_a_version_of(old) {
                    return Ok(old.clone());
                }
                seen.check(old).map(|()| old.erased(now))
            };
            Ok(this.write_named(&cx, &code, erase).await?.link)
        })
        .await
    }

    /// To be called before each pair's second link is written over its first.
    pub(super) async fn note_erasures(&self, cx: &Context, pairs: &[(&Link, &Link)]) -> Result<()> {
        // Linklet itself erases only further names, after their link.
        let is_erasure = |(old, new): &&(&Link, &Link)| {
            new.is_erased() && !old.is_erased() && !matches!(cx.principal, Principal::System)
        };
        for (old, _) in pairs.iter().filter(is_erasure) {
            let note = Erasure::of_link(old, self.shared.now());
            self.records.write(&note.id(), |_| Ok(Some(note.clone()))).await?;
        }
        Ok(())
    }
}
