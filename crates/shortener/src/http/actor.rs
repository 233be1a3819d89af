//! An actor as the API shows it.

use linklet_core::{Actor, ActorKind};
use serde::Serialize;
use utoipa::ToSchema;

/// Who did something.
#[derive(Serialize, ToSchema)]
#[schema(as = Actor)]
pub(crate) struct ShownActor {
    /// `person`, `key`, `token`, `anonymous`, `operator` or `system`.
    #[serde(rename = "type")]
    #[schema(value_type = String)]
    kind: ActorKind,
    /// That of the person or the key.
    #[schema(required)]
    id: Option<String>,
    /// What they were called at the time.
    #[schema(required)]
    name: Option<String>,
}

impl From<Actor> for ShownActor {
    fn from(actor: Actor) -> Self {
        Self { kind: actor.kind, id: actor.id, name: actor.name }
    }
}
