use std::time::Duration;

use linklet_core::{
    Time,
    history::{Delivery, Progress, Webhook},
};
use serde_json::json;

const DAY: Duration = Duration::from_hours(24);

/// With every place taken.
fn webhook() -> Webhook {
    let fields = json!({ "id": "w", "owner": null, "url": "", "events": [], "secret": "", "disabledReason": null,
        "createdAt": "2031-03-01T12:00:00Z", "createdBy": { "type": "operator" } });
    let mut webhook: Webhook = serde_json::from_value(fields).unwrap();
    webhook.progress.queue((0..Progress::MAX_WAITING as i64).collect(), Time::from_millis(0));
    webhook
}

fn answer(webhook: &mut Webhook, position: i64, status: u16, after: Duration) {
    let (id, kind, at) = (String::new(), String::new(), Time::from_millis(0) + after);
    let error = (status != 200).then(String::new);
    let attempt = Delivery {
        id,
        kind,
        at,
        number: 1,
        status: Some(status),
        error,
        next_attempt_at: None,
        pause_until: None,
    };
    webhook.note(Some(position), attempt, DAY);
}

#[test]
fn an_event_gives_way_only_if_the_failure_lies_with_it() {
    let minute = Duration::from_secs(60);
    for (status, attempts, others_pass, gives_way) in [
        (422, 1, false, true),
        (429, 20, false, false),
        (500, 20, false, false),
        (500, 7, true, false),
        (500, 8, true, true),
    ] {
        let mut webhook = webhook();
        answer(&mut webhook, 1, if others_pass { 200 } else { 503 }, minute);
        (0..attempts).for_each(|_| answer(&mut webhook, 0, status, minute));
        assert_eq!(
            webhook.progress.room(),
            usize::from(others_pass) + usize::from(gives_way),
            "{status} {attempts}"
        );
        assert_eq!(webhook.progress.refused.get(&0), gives_way.then_some(&Some(status)));
    }
}

#[test]
fn an_event_that_is_given_up_stays_listed_and_the_list_is_bounded() {
    let mut webhook = webhook();
    answer(&mut webhook, 1, 200, DAY);
    answer(&mut webhook, 0, 500, DAY);
    assert_eq!(webhook.progress.refused, [(0, Some(500))].into());
    let newest = 1000 + Progress::MAX_REFUSED as i64;
    for position in 1001..=newest {
        webhook.progress.queue(vec![position], Time::from_millis(0) + DAY);
        answer(&mut webhook, position, 422, DAY);
    }
    let Progress { refused, waiting, .. } = webhook.progress.clone();
    assert!(refused.into_keys().eq(1001..=newest) && waiting.len() == Progress::MAX_WAITING);

    webhook.progress.resend_refused();
    answer(&mut webhook, 2, 200, DAY);
    let room = webhook.progress.room() as i64;
    webhook
        .progress
        .queue((1..=room).map(|nth| newest + nth).collect(), Time::from_millis(0) + DAY);
    answer(&mut webhook, newest + 1, 422, DAY);
    assert!(webhook.progress.refused.contains_key(&(newest + 1)));
}

#[test]
fn a_day_of_failures_switches_a_webhook_off_but_a_day_of_refusals_does_not() {
    for (status, is_off) in [(500, true), (422, false)] {
        let mut webhook = webhook();
        answer(&mut webhook, 0, status, DAY);
        assert_eq!(webhook.disabled_reason.is_some(), is_off);
    }
}
