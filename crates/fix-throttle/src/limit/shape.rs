//! A limit's numbers, checked against the bounds that its arithmetic relies on.

use crate::bucket::Bucket;
use crate::rate::Rate;
use crate::span::DAY_NS;

/// The most units in a window: 160 MB of history.
const LARGEST_WINDOW: u64 = 10_000_000;
const LONGEST_PERIOD_NS: u64 = 3660 * DAY_NS;

#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub(crate) rate: Rate,
    /// A window's count or a bucket's burst; at least 1.
    pub(crate) size: u64,
    /// At most `LONGEST_MARGIN_NS`.
    pub(crate) margin_ns: u64,
    /// A bucket of this shape, with room for a debt of one burst; `None` for a window.
    pub(crate) bucket: Option<Bucket>,
}

impl Shape {
    pub(crate) const LONGEST_MARGIN_NS: u64 = DAY_NS / 24;
    pub(crate) const LONGEST_SPAN_NS: u64 = LONGEST_PERIOD_NS + Self::LONGEST_MARGIN_NS;

    /// The error names the key at fault, and says why.
    pub(crate) fn new(
        rate: Rate,
        burst: Option<u64>,
        margin_ns: u64,
    ) -> Result<Self, (&'static str, String)> {
        let bad_rate = |cause: &str| ("rate", format!("rate \"{rate}\": {cause}"));
        if rate.period_ns > LONGEST_PERIOD_NS {
            return Err(bad_rate("the longest period is 3660d"));
        }
        let Some(burst) = burst else {
            return match rate.count.whole() {
                Some(size @ 1..=LARGEST_WINDOW) => Ok(Self { rate, size, margin_ns, bucket: None }),
                Some(0) => {
                    Err(bad_rate("nothing fits a window of 0; if it means unlimited, remove the limit"))
                }
                Some(_) => Err(bad_rate(&format!("a window holds at most {LARGEST_WINDOW} units"))),
                None => Err(bad_rate("a window counts whole units; add a burst to make it a bucket")),
            };
        };
        let most = Bucket::largest_capacity(rate) / 2;
        match Bucket::new(rate, burst, burst, 0) {
            Ok(bucket) if (1..=most).contains(&burst) => {
                Ok(Self { rate, size: burst, margin_ns, bucket: Some(bucket) })
            }
            _ if most == 0 => Err(bad_rate("too fine to count exactly in 64 bits")),
            _ => Err(("burst", format!("burst {burst}: at {rate} it must be from 1 to {most}"))),
        }
    }

    pub(crate) fn is_window(&self) -> bool {
        self.bucket.is_none()
    }

    /// More units than this in one booking would keep the limit shut no longer, and could overflow a sum.
    pub(crate) fn most_booked(&self) -> u64 {
        2 * self.size.max(u32::MAX.into())
    }

    /// How long a window keeps a unit.
    pub(crate) fn span_ns(&self) -> u64 {
        self.rate.period_ns + self.margin_ns
    }

    /// The entries that its ring must keep: one for each unit of a window, or a bucket's state.
    pub(crate) fn entries(&self) -> usize {
        if self.is_window() { self.size as usize } else { 1 }
    }

    /// Whether the two differ in nothing but the margin and the way a bucket's rate is written.
    pub(crate) fn same_rule(&self, other: &Self) -> bool {
        self.size == other.size
            && self.is_window() == other.is_window()
            && self.rate.per_ns() == other.rate.per_ns()
    }
}
