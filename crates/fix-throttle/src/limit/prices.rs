//! What each lane of messages costs one limit.

/// A set of lanes fits in a `u64`.
pub(crate) const MOST_LANES: usize = 64;

#[derive(Clone)]
pub(crate) struct Prices {
    pub(crate) weighted: bool,
    /// Units for one message of each lane; 0 where the limit does not count it.
    pub(crate) by_lane: [u32; MOST_LANES],
}

impl Prices {
    pub(crate) const NOTHING: Self = Self { weighted: false, by_lane: [0; MOST_LANES] };

    /// The units for `count` messages of a lane whose weights add up to `weight`.
    #[inline]
    pub(crate) fn units(&self, lane: usize, count: u32, weight: u32) -> u64 {
        u64::from(self.by_lane[lane % MOST_LANES]) * u64::from(if self.weighted { weight } else { count })
    }
}
