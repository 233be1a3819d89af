//! The `_redirects` file of Netlify and of Cloudflare Pages.

use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;

use crate::{
    choices::Choices,
    columns::Columns,
    lines::{MAX_LINE_BYTES, lines},
    reader::{Place, Reader},
    table::{HEADER_ROWS, is_url},
};

#[derive(PartialEq)]
struct Redirect {
    from: String,
    to: String,
    status: String,
    forwards_path: bool,
}

const HEADER: [&str; 5] = ["code", "url", "redirectStatus", "forwardPath", "forwardQuery"];

pub(crate) fn opens(start: &str) -> bool {
    let rules = start.split(['\r', '\n']).map(words).filter(|words| !words.is_empty());
    let rules: Vec<_> = rules.take(HEADER_ROWS).collect();
    let is_rule =
        |words: &Vec<&str>| is_address(words[0]) && words[1..].iter().any(|it| is_address(it));
    // Two URLs on a line could be a short and a long one in either order.
    let is_certain = |words: &Vec<&str>| {
        words[0].starts_with('/') || words.last().is_some_and(|it| is_status(it))
    };
    rules.first().is_some_and(is_rule) && rules.iter().any(|it| is_rule(it) && is_certain(it))
}

pub(crate) fn read(text: impl BufRead, reader: &mut Reader) -> Result<()> {
    let columns = Columns::of(&HEADER, &Choices::default()).context("no column")?;
    let give = |reader: &mut Reader, (place, it): (Place, Redirect)| {
        let cells = [&*it.from, &it.to, &it.status, &it.forwards_path.to_string(), "true"];
        reader.row(place, &columns, &cells)
    };
    // A name and its splat often follow each other, and are one link here.
    let mut last: Option<(Place, Redirect)> = None;
    lines(
        text,
        |_| MAX_LINE_BYTES,
        reader,
        |reader, place, line| {
            let words = words(line);
            if words.is_empty() {
                return Ok(());
            }
            let next = redirect(&words);
            if let (Some((_, last)), Ok(next)) = (&mut last, &next)
                && (last.from.trim_end_matches('/'), last.to.trim_end_matches('/'), &last.status)
                    == (
                        next.from.trim_end_matches('/'),
                        next.to.trim_end_matches('/'),
                        &next.status,
                    )
            {
                last.forwards_path |= next.forwards_path;
                return Ok(());
            }
            last.take().map_or(Ok(()), |last| give(reader, last))?;
            match next {
                Ok(next) => last = Some((place, next)),
                Err(why) => reader.give(place, Err(why))?,
            }
            Ok(())
        },
    )?;
    last.map_or(Ok(()), |last| give(reader, last))
}

fn redirect(words: &[&str]) -> Result<Redirect> {
    let (from, to, status, rest) = match *words {
        [_, query, ..] if query.contains('=') && !is_address(query) => {
            bail!("it holds only for the query {query}; make this link by hand, with a rule")
        }
        [from, to, status, ref rest @ ..] if is_status(status) => {
            (from, to, status.trim_end_matches('!'), rest)
        }
        [from, to, ref rest @ ..] => (from, to, "301", rest),
        _ => bail!("a line needs a path and a target"),
    };
    ensure!(is_address(from), "{from:?} is neither a path nor a URL");
    ensure!(
        rest.is_empty(),
        "it holds only for {}; make this link by hand, with a rule",
        rest.join(" ")
    );
    ensure!(
        ["301", "302", "307", "308"].contains(&status),
        "it answers {status}, and a link can only redirect, with 301, 302, 307 or 308"
    );
    ensure!(
        is_url(to),
        "its target {to:?} is a page of the same site; write that page's whole URL"
    );
    let name = from.strip_suffix("/*");
    ensure!(
        name != Some(""),
        "it takes every path; set LINKLET_NOT_FOUND_URL, or the domain's notFoundUrl, for that"
    );
    let to = match (name, to.strip_suffix("/:splat")) {
        (None, _) => to.into(),
        (Some(_), Some(base)) if !base.contains(['?', '#']) => format!("{base}/"),
        (Some(_), _) if to.contains(":splat") => to.replace(":splat", "{path}"),
        (Some(_), _) => bail!(
            "it sends every path below its name to one page, and a link can only pass them on; end its target in /:splat"
        ),
    };
    let from = name.unwrap_or(from);
    ensure!(
        !from.contains('*'),
        "its * is not a whole last part of the path, and a link can forward only those"
    );
    let from =
        if is_url(from) { from.into() } else { percent_decode_str(from).decode_utf8()?.into() };
    Ok(Redirect { from, to, status: status.into(), forwards_path: name.is_some() })
}

/// Without its comment.
fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().take_while(|word| !word.starts_with('#')).collect()
}

fn is_address(word: &str) -> bool {
    word.starts_with('/') || is_url(word)
}

fn is_status(word: &str) -> bool {
    word.trim_end_matches('!').parse::<u16>().is_ok()
}
