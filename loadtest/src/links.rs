//! The links of the benchmark. Each follows from its number, so none has to be remembered.

use std::{fs, path::PathBuf};

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use linklet_core::{
    Digest, Owner, Seed, Target, Time,
    links::{Code, Link, LinkId},
    store::StoreError,
};
use linklet_store::IfMissing;
use linklet_testkit::{Call, Sandbox, unique_name};

/// Codes rise with their number, in steps that spread ten million of them over all eight places.
pub(crate) fn code(number: usize) -> String {
    base62::encode(62u64.pow(7) + number as u64 * 21_000_011)
}

/// 100 bytes, a third of them random.
pub(crate) fn target(number: usize) -> String {
    let noise = Digest::of(&[&number.to_le_bytes()]);
    format!("https://www.example.com/articles/2026/how-links-work?utm_source=x&id={noise:.31}")
}

/// A file of codes, one a line, each after `prefix`.
pub(crate) fn file(
    sandbox: &Sandbox,
    prefix: &str,
    numbers: impl Iterator<Item = usize>,
) -> Result<PathBuf> {
    let path = sandbox.path(&unique_name());
    fs::write(
        &path,
        numbers.map(|number| format!("{prefix}{}\n", code(number))).collect::<String>(),
    )?;
    Ok(path)
}

pub(crate) async fn store(store_url: &str, count: usize) -> Result<()> {
    let store = linklet_store::open(&store_url.parse()?, IfMissing::Create).await?;
    store.prepare().await?;
    let link = |number| {
        let (code, target) =
            (Code::from_stored(&code(number)), Target::from_stored(&target(number)));
        let id = LinkId::draw(Seed(Digest::of(&[code.as_str().as_bytes()])));
        Link { owner: Some(Owner::admin()), ..Link::new(code, id, target, Time::now()) }
    };
    let insert = async |first: usize| {
        let (mut left, mut last_error): (Vec<_>, _) =
            ((first..count.min(first + 1000)).collect(), Ok(()));
        // Under this load a majority may come late. The link is then a conflict the next time.
        for _ in 0..10 {
            let outcomes =
                store.insert(left.iter().copied().map(|it| (link(it), None)).collect()).await;
            let failed = left
                .into_iter()
                .zip(outcomes)
                .filter(|(_, outcome)| !matches!(outcome, Ok(()) | Err(StoreError::Conflict)));
            let errors: Vec<_>;
            (left, errors) = failed.unzip();
            last_error = errors.into_iter().collect();
            if left.is_empty() {
                break;
            }
        }
        last_error
    };
    stream::iter((0..count).step_by(1000)).map(insert).buffered(3).try_collect::<()>().await?;
    store.close().await;
    Ok(())
}

/// The URL of a new SQLite store. Its indexes are built last, which is many times quicker.
pub(crate) async fn sqlite(sandbox: &Sandbox, count: usize) -> Result<String> {
    let path = sandbox.path(&unique_name());
    let url = format!("sqlite:{}", path.display());
    store(&url, 0).await?;
    let db = rusqlite::Connection::open(path)?;
    let query = "SELECT group_concat('DROP INDEX ' || name, ';'), group_concat(sql, ';')
        FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL";
    let (drop_all, create_all): (String, String) = db.query_one(query, [], |row| row.try_into())?;
    db.execute_batch(&drop_all)?;
    store(&url, count).await?;
    db.execute_batch(&create_all)?;
    Ok(url)
}

/// Asks for each link with `HEAD`, which warms the caches and is no click, and checks its target.
pub(crate) async fn check(base: &str, numbers: impl Iterator<Item = usize>) -> Result<()> {
    let client = linklet_testkit::client();
    let check = async |number| {
        let answer =
            Call::new(&client, "HEAD", &format!("{base}/{}", code(number))).attempt().await?;
        ensure!(
            answer.status == 302 && answer.location() == target(number),
            "a wrong answer: {answer:?}"
        );
        Ok(())
    };
    stream::iter(numbers).map(check).buffer_unordered(32).try_collect().await
}
