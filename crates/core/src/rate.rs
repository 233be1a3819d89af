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
/// Longest first, each for one and for several.
const UNITS: [(&str, &str, u64); 7] = [
    ("year", "years", 365 * DAY),
    ("month", "months", 30 * DAY),
    ("week", "weeks", 7 * DAY),
    ("day", "days", DAY),
    ("hour", "hours", 3600),
    ("min", "min", 60),
    ("s", "s", 1),
];

impl Rate {
    pub const fn per_minute(count: u32) -> Self {
        Self { count, period: Duration::from_secs(60) }
    }

    pub fn times(self, factor: u32) -> Self {
        Self { count: self.count.saturating_mul(factor), ..self }
    }

    /// Whether it allows no more than `other`, both at once and in the long run.
    pub fn is_within(self, other: Self) -> bool {
        let scaled = |rate: Self, by: Self| u128::from(rate.count) * by.period.as_millis();
        self.count <= other.count && scaled(self, other) <= scaled(other, self)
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
        let fits = UNITS.into_iter().find(|unit| seconds.is_multiple_of(unit.2));
        let (one, several, unit) = fits.unwrap_or(UNITS[UNITS.len() - 1]);
        match seconds / unit {
            1 => write!(f, "{}/{one}", self.count),
            units => write!(f, "{}/{units}{several}", self.count),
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
    let one = if text.starts_with(char::is_alphabetic) { "1" } else { "" };
    let period = format!("{one}{text}").parse::<Lifetime>().ok()?.without_calendar();
    Some(Duration::from_secs(period.as_secs()))
}
