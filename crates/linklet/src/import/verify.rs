//! `linklet import --verify`.

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use linklet_app::import::Item;
use linklet_core::{Time, links::reserved};
use linklet_transfer::{Batches, Place, Rules, Verdict, judge};
use reqwest::{
    Method,
    header::{HOST, LOCATION},
};

use super::{
    Source,
    progress::{Progress, say},
};
use crate::client::api::Api;

/// Asks a running instance for each short URL as its source published it, with `HEAD`, which is no
/// click.
pub(super) async fn verify(instance: &Api, source: Source, rules: Rules) -> Result<()> {
    let bar = Progress::new(source.length, true)?.bar;
    let mut batches = Batches::read(bar.wrap_read(source.bytes), rules, 1000);
    let check = async |(place, item): (Place, Result<Item>)| {
        let (link, spent, published) = match item {
            Ok(Item::Link(incoming)) => (incoming.link, incoming.visits_spent, incoming.published),
            Ok(_) => return anyhow::Ok(None),
            Err(why) => {
                return Ok(Some((
                    place,
                    "the row".into(),
                    Verdict::Differs(format!("is refused: {why:#}")),
                )));
            }
        };
        let path = published.path.as_deref().unwrap_or(link.code.name()).trim_start_matches('/');
        // Behind a gateway, these are sent on to that path first.
        let folder = if reserved::FOR_CREATES.contains(&path) { "urls/" } else { "" };
        let url = instance.server().with_path(&format!("{folder}{path}"));
        let host = published.host.or(link.code.domain()).map(|host| host.to_string());
        let request =
            host.iter().fold(instance.to(Method::HEAD, &url), |it, host| it.header(HOST, host));
        let answer = instance.exchange(request).await?;
        let location = answer.headers().get(LOCATION).and_then(|to| to.to_str().ok());
        let is_spent = link.policy.visits_left(spent) == Some(0);
        let verdict = judge(&link, is_spent, (answer.status().as_u16(), location), Time::now());
        Ok(Some((place, host.map_or(url, |host| format!("{host}/{path}")), verdict)))
    };
    let (mut same, mut dead, mut different) = (0, 0, 0);
    while let Some(batch) = batches.next().await {
        let checked: Vec<_> = stream::iter(batch).map(check).buffered(16).try_collect().await?;
        for (place, url, verdict) in checked.into_iter().flatten() {
            let (count, remark) = match verdict {
                Verdict::Redirects => (&mut same, None),
                Verdict::Dead(how) => (&mut dead, Some(how)),
                Verdict::Differs(how) => (&mut different, Some(how)),
            };
            *count += 1;
            remark.inspect(|it| bar.suspend(|| say(&format!("{place}: {url} {it}"))));
        }
    }
    bar.finish_and_clear();
    let (notes, read) = batches.finish().await;
    notes.lines().iter().for_each(|note| say(note));
    read.context(source.name)?;
    ensure!(same + dead + different > 0, "the file holds no links, or none of that --domain");
    eprintln!(
        "{same} answer as they should, {different} do not, and {dead} are dead, as in the file."
    );
    ensure!(different == 0, "the instance differs from the file");
    Ok(())
}
