//! The rules of RFC 9112, section 3.2, for the `Host` header. Proxies and caches in front must not be able to
//! take a request for another host's than Linklet does.

use axum::http::{HeaderValue, Version, header::HOST, request::Parts};

use crate::{Kind, Problem};

/// Afterwards there is at most one `Host`, and it is the one that counts.
pub(crate) fn settle(request: &mut Parts) -> Result<(), Problem> {
    let refuse = |why| Err(Problem::new(Kind::InvalidInput, why));
    let mut lines = request.headers.get_all(HOST).iter();
    let host = match (lines.next(), lines.next()) {
        (None, _) if request.version != Version::HTTP_10 => {
            return refuse("The header Host is missing.");
        }
        (_, Some(_)) => return refuse("The header Host may be sent only once."),
        (host, None) => host.map(HeaderValue::as_bytes),
    };
    let in_target = request.uri.authority().map(|it| it.as_str().as_bytes());
    if !host.into_iter().chain(in_target).all(is_valid) {
        return refuse(
            "The header Host must be a host name or an address, with or without a port.",
        );
    }
    if let Some(host) = in_target.and_then(|it| HeaderValue::from_bytes(it).ok()) {
        request.headers.insert(HOST, host);
    }
    Ok(())
}

/// As in RFC 3987, but without the comma, with which a proxy may have joined two headers.
pub(crate) fn is_valid(host: &[u8]) -> bool {
    let is_in_name = |byte: &&u8| {
        byte.is_ascii_alphanumeric()
            || !byte.is_ascii()
            || matches!(byte, b'-' | b'.' | b'_' | b'~' | b'!' | b'$'..=b'+' | b';' | b'=')
    };
    let rest = match host {
        [b'[', inside @ ..] => {
            let length = inside.iter().take_while(|it| is_in_name(it) || **it == b':').count();
            inside[length..].strip_prefix(b"]")
        }
        _ => Some(&host[host.iter().take_while(is_in_name).count()..]),
    };
    match rest {
        Some([]) => true,
        Some([b':', port @ ..]) => port.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}
