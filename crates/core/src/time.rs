//! Moments and lengths of time, as people write them and as stores keep them.

use std::{
    fmt,
    num::NonZeroI64,
    ops::{Add, Sub},
    str::FromStr,
    time::{Duration, SystemTime},
};

use jiff::{Span, Timestamp, tz::TimeZone};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::{Invalid, refuse};

/// A moment, to the millisecond, as MongoDB keeps it.
///
/// Held doubled and odd, so never zero, which lets an `Option<Time>` take no more room in the cache.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Time(NonZeroI64);

/// A positive length of time such as `90s`, `7d` or `10y`. Months and years follow the calendar.
#[derive(Debug, Clone, Copy)]
pub struct Lifetime(Span);

impl Time {
    /// The last moment that can be written: late in the year 9999.
    const MAX_MILLIS: i64 = 253_402_207_200_000;

    pub const MAX: Self = Self(NonZeroI64::new(Self::MAX_MILLIS << 1 | 1).expect("it is odd"));

    /// For callers of this crate, which itself never reads the clock.
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    pub fn from_millis(millis: i64) -> Self {
        const ONE: NonZeroI64 = NonZeroI64::new(1).expect("one is not zero");
        Self(ONE | (millis.clamp(-Self::MAX_MILLIS, Self::MAX_MILLIS) << 1))
    }

    pub fn millis(self) -> i64 {
        self.0.get() >> 1
    }

    /// Zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis((self.millis() - earlier.millis()).try_into().unwrap_or(0))
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.millis()).unwrap_or(Timestamp::MAX)
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_millis(self.millis().saturating_add(millis(duration)))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::from_millis(self.millis().saturating_sub(millis(duration)))
    }
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self::from_millis(timestamp.as_millisecond())
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self::from_millis(time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, millis))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Time {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let Ok(timestamp) = text.parse::<Timestamp>() else {
            refuse!(
                "must be an RFC 3339 time with an offset, such as 2031-03-01T12:00:00Z \
                 or 2031-03-01T12:00:00+05:30"
            );
        };
        Ok(timestamp.into())
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(text: D) -> Result<Self, D::Error> {
        String::deserialize(text)?.parse().map_err(Error::custom)
    }
}

impl Lifetime {
    pub fn after(self, start: Time) -> Time {
        let end = start.timestamp().to_zoned_datetime(TimeZone::UTC).checked_add(self.0);
        end.map_or(Time::from_millis(i64::MAX), |end| end.timestamp().into())
    }

    /// Its length when counted from the start of 1970.
    pub fn duration(self) -> Duration {
        let start = Time::from_millis(0);
        self.after(start).since(start)
    }

    /// Its length with every month as 30 days and every year as 365.
    pub(crate) fn without_calendar(self) -> Duration {
        let days = 365 * i64::from(self.0.get_years()) + 30 * i64::from(self.0.get_months());
        Duration::from_hours(24 * days.unsigned_abs()) + Self(self.0.years(0).months(0)).duration()
    }
}

impl fmt::Display for Lifetime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl FromStr for Lifetime {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.trim().parse().map(Self) {
            Ok(lifetime) if !lifetime.duration().is_zero() => Ok(lifetime),
            _ => refuse!("must be a positive duration with a unit, such as 90s, 15m, 7d or 1y"),
        }
    }
}
