use std::time::Duration;

use linklet_core::{Lifetime, Rate, Time, access::Allowance};

#[test]
fn a_time_needs_an_offset() {
    let time: Time = "2031-03-01T12:00:00+05:30".parse().unwrap();
    assert_eq!(time.to_string(), "2031-03-01T06:30:00Z");
    for text in ["2031-03-01T12:00:00", "2031-03-01", "tomorrow"] {
        assert!(text.parse::<Time>().unwrap_err().0.contains("offset"));
    }
}

#[test]
fn a_lifetime_is_positive_and_has_a_unit() {
    let seconds = |text: &str| text.parse::<Lifetime>().map(|l| l.duration().as_secs()).ok();
    assert_eq!(["90s", "15m", "7d", "1h 30m"].map(seconds), [90, 900, 604_800, 5400].map(Some));
    assert_eq!(["90", "0s", "-1d", "soon", ""].map(seconds), [None; 5]);
}

#[test]
fn a_rate_reads_back_as_it_is_written() {
    for (text, written) in [
        ("60/min", "60/min"),
        ("5 / Second", "5/s"),
        ("20/5m", "20/5min"),
        ("9/month", "9/month"),
        ("9/months", "9/month"),
        ("9/2 months", "9/2months"),
        ("1/90s", "1/90s"),
        ("1/2y", "1/2years"),
        ("1/week", "1/week"),
    ] {
        let rate: Rate = text.parse().unwrap();
        assert_eq!(rate.to_string(), written);
        assert_eq!(written.parse(), Ok(rate));
    }
    for text in ["60", "0/min", "1/0s", "1/ms", "x/min"] {
        assert!(text.parse::<Rate>().is_err(), "{text}");
    }
}

#[test]
fn an_allowance_refills_to_its_size_and_keeps_a_top_up() {
    let at = |seconds| Time::from_millis(0) + Duration::from_secs(seconds);
    let spent = Allowance::full(Rate::per_minute(60), at(0)).spend(60, at(0)).unwrap();
    assert_eq!(spent.spend(1, at(0)), None);
    assert_eq!(spent.balance_at(at(15)), 15.0);
    assert_eq!(spent.balance_at(at(600)), 60.0);
    assert_eq!(spent.spend(-100, at(0)).unwrap().balance_at(at(600)), 100.0);
}
