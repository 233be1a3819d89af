//! Reading a file line by line.

use std::io::{BufRead, Read};

use anyhow::{Result, anyhow, ensure};

use crate::reader::{Place, Reader};

pub(crate) const NOT_UTF8: &str =
    "it is not UTF-8 text; name the file's encoding, as with --encoding windows-1252";
pub(crate) const MAX_LINE_BYTES: u64 = 1 << 20;

/// Gives each line that is not blank to `each`. `max_bytes` tells from the start of a long line how long it may be.
pub(crate) fn lines(
    mut text: impl BufRead,
    max_bytes: fn(&[u8]) -> u64,
    reader: &mut Reader,
    mut each: impl FnMut(&mut Reader, Place, &str) -> Result<()>,
) -> Result<()> {
    let (mut bytes, mut number) = (Vec::new(), 0);
    while text.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? > 0 {
        if bytes.len() as u64 == MAX_LINE_BYTES && !bytes.ends_with(b"\n") {
            let limit = max_bytes(&bytes);
            text.by_ref().take(limit - MAX_LINE_BYTES).read_until(b'\n', &mut bytes)?;
            ensure!(
                (bytes.len() as u64) < limit,
                "line {} is longer than {limit} bytes",
                number + 1
            );
        }
        // Old Mac files end their lines with a lone carriage return.
        for line in bytes.trim_ascii_end().split(|&byte| byte == b'\r') {
            number += 1;
            match str::from_utf8(line).map(str::trim) {
                Ok("") => {}
                Ok(line) => each(reader, Place::Line(number), line)?,
                Err(_) => reader.give(Place::Line(number), Err(anyhow!(NOT_UTF8)))?,
            }
        }
        bytes.clear();
    }
    Ok(())
}
