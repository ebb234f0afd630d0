//! What a machine offers to tell the time with.

/// A scale is nanoseconds per tick, with this many binary places.
pub(crate) const SCALE_BITS: u32 = 32;

pub(crate) trait Source {
    /// The processor's counter: quick to read, and not to be trusted.
    fn ticks(&self) -> u64;
    /// The authority. Never decreases.
    fn os_ns(&self) -> u64;
    /// The same clock without a time daemon's corrections, from any origin. Never decreases.
    fn unslewed_ns(&self) -> u64;
    /// The scale that the counter's own calibration gives. It is not used until it is confirmed.
    fn claimed_scale(&self) -> u64;
    /// Whether the authority is itself worked out from the counter, so that the two can only jump together.
    fn is_os_on_the_counter(&self) -> bool;
}
