//! A webhook's secrets, and the signatures of Standard Webhooks that they make.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD as BASE64};
use hmac::{Hmac, KeyInit, Mac};
use rand::{CryptoRng, RngExt};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use super::Webhook;
use crate::{Digest, Invalid, Time, refuse};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OldSecret {
    secret: String,
    signs_until: Time,
    /// Names the request that replaced it, so that a repeat replaces no other.
    replaced_by: Digest,
}

const PREFIX: &str = "whsec_";
const OVERLAP: Duration = Duration::from_hours(24);
const MAX_OLD_SECRETS: usize = 10;

impl Webhook {
    pub fn new_secret(rng: &mut impl CryptoRng) -> String {
        format!("{PREFIX}{}", BASE64.encode(rng.random::<[u8; 32]>()))
    }

    /// A second rotation does not cut the first one's day short, since the receiver may still have only the
    /// first secret.
    pub fn rotate_secret(
        &mut self,
        new: String,
        request: Digest,
        now: Time,
    ) -> Result<(), Invalid> {
        self.forget_old_secrets(now);
        if self.old_secrets.iter().any(|it| it.replaced_by == request) {
            return Ok(());
        }
        if self.old_secrets.len() >= MAX_OLD_SECRETS {
            refuse!("may be rotated at most {MAX_OLD_SECRETS} times in 24 hours");
        }
        let secret = std::mem::replace(&mut self.secret, new);
        self.old_secrets.push(OldSecret {
            secret,
            signs_until: now + OVERLAP,
            replaced_by: request,
        });
        Ok(())
    }

    pub fn has_secret_from(&self, request: Digest) -> bool {
        self.old_secrets.last().is_some_and(|it| it.replaced_by == request)
    }

    /// Those that no longer sign.
    pub fn forget_old_secrets(&mut self, now: Time) {
        self.old_secrets.retain(|it| it.signs_until > now);
    }

    /// Until when the secret before this one signs too. `None` once it does not.
    pub fn old_secret_until(&self, now: Time) -> Option<Time> {
        self.old_secrets.last().map(|it| it.signs_until).filter(|until| *until > now)
    }

    /// The header `webhook-signature`. `None` if a secret is not base64.
    pub fn signatures(&self, id: &str, now: Time, body: &str) -> Option<String> {
        let signed = format!("{id}.{}.{body}", now.millis() / 1000);
        let sign = |secret: &String| {
            let key = BASE64.decode(secret.strip_prefix(PREFIX)?).ok()?;
            let mac = Hmac::<Sha256>::new_from_slice(&key).ok()?.chain_update(&signed);
            Some(format!("v1,{}", BASE64.encode(mac.finalize().into_bytes())))
        };
        let old = self.old_secrets.iter().filter(|it| it.signs_until > now).map(|it| &it.secret);
        let all: Vec<_> = [&self.secret].into_iter().chain(old).map(sign).collect::<Option<_>>()?;
        Some(all.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_old_secret_signs_for_a_day_and_ten_are_the_limit() {
        let (start, secret) = (Time::from_millis(0), || Webhook::new_secret(&mut rand::rng()));
        let stored = json!({
            "id": "1", "url": "https://example.com/", "events": [], "secret": secret(),
            "createdAt": start, "createdBy": crate::Actor::from(crate::ActorKind::System),
        });
        let mut webhook: Webhook = serde_json::from_value(stored).unwrap();
        let at = |hour| start + Duration::from_hours(hour);
        let mut rotate = |request: u8, hour| {
            webhook.rotate_secret(secret(), Digest::of(&[&[request]]), at(hour))
        };
        for request in 0..10 {
            rotate(request, request.into()).unwrap();
        }
        assert!(rotate(3, 10).is_ok() && rotate(10, 23).is_err() && rotate(10, 24).is_ok());
        let signatures =
            |hour| webhook.signatures("id", at(hour), "{}").unwrap().split(' ').count();
        assert_eq!([24, 25, 47, 48].map(signatures), [11, 10, 2, 1]);
        assert_eq!([47, 48].map(|hour| webhook.old_secret_until(at(hour))), [Some(at(48)), None]);

        let before = webhook.secret.clone();
        webhook.rotate_secret(secret(), Digest::of(&[&[10]]), at(48)).unwrap();
        assert!(webhook.secret != before && webhook.old_secrets.len() == 1);
    }
}
