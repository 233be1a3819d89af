//! So many of something in so much time.

use std::{fmt, str::FromStr, time::Duration};

use crate::{Invalid, Lifetime, refuse};

/// A token bucket that holds `count` and refills evenly over `period`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rate {
    count: u32,
    period: Duration,
}

const DAY: u64 = 86_400;
const UNITS: [(&str, u64); 7] = [
    ("s", 1),
    ("min", 60),
    ("hour", 3600),
    ("day", DAY),
    ("week", 7 * DAY),
    ("month", 30 * DAY),
    ("year", 365 * DAY),
];

impl Rate {
    pub const fn per_minute(count: u32) -> Self {
        Self { count, period: Duration::from_secs(60) }
    }

    pub fn count(self) -> u32 {
        self.count
    }

    pub fn period(self) -> Duration {
        self.period
    }

    /// How long the bucket takes to earn `tokens`.
    pub fn time_for(self, tokens: f64) -> Duration {
        let seconds = self.period.as_secs_f64() * tokens.max(0.0) / f64::from(self.count);
        Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.period.as_secs();
        match UNITS.iter().find(|unit| unit.1 == seconds) {
            Some((name, _)) => write!(f, "{}/{name}", self.count),
            None => write!(f, "{}/{seconds}s", self.count),
        }
    }
}

impl FromStr for Rate {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let rate = text.to_lowercase().split_once('/').and_then(|(count, period)| {
            Some(Self { count: count.trim().parse().ok()?, period: read_period(period.trim())? })
        });
        match rate {
            Some(rate) if rate.count > 0 && !rate.period.is_zero() => Ok(rate),
            _ => refuse!("must be a rate such as 60/min, 1000/s, 500/day or 20/5min"),
        }
    }
}

fn read_period(text: &str) -> Option<Duration> {
    let seconds = match UNITS.iter().find(|unit| unit.0 == text) {
        Some(unit) => unit.1,
        None => {
            let one = if text.starts_with(char::is_alphabetic) { "1" } else { "" };
            format!("{one}{text}").parse::<Lifetime>().ok()?.duration().as_secs()
        }
    };
    Some(Duration::from_secs(seconds))
}
