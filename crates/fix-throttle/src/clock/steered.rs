//! A fast counter held to the operating system's monotonic clock.
//!
//! The counter only ever interpolates: for at most one *horizon* after a reading of the operating
//! system's clock, and only at a scale that has been measured against that clock. Whatever the
//! counter does, time is never ahead by more than the horizon and errors do not add up.
//!
//! Messages at a venue's pace are milliseconds apart, so only a long horizon spares them the operating system. It
//! is long only where that costs next to nothing: the system's clock runs on the same counter, the counter has not been
//! found wrong lately, and the limits have a margin that dwarfs its drift.

use super::slew::Slew;
use super::source::{SCALE_BITS, Source};
use crate::memory::{Memory, Words};
use crate::sync::AtomicU64;
use crate::sync::Ordering::Relaxed;

/// How long any counter runs unchecked. A check takes about 60 ns, or 0.3% of this.
const SHORTEST_HORIZON_NS: u64 = 20_000;
const LONGEST_HORIZON_NS: u64 = 100_000_000;
/// A long horizon is this many margins. A counter that agrees with the clock then drifts by a hundredth of one.
const MARGINS: u64 = AGREEMENT / 100;
/// After a correction the horizon is the shortest for this long.
const SUSPICION_NS: u64 = 60_000_000_000;
/// A tick reading is an anchor only if the two clock readings around it are this close.
const BRACKET_NS: u64 = 400;
/// A scale is measured over at least this long, so that the brackets put it off by under 0.02%.
const BASELINE_NS: u64 = 2_000_000;
/// Counter and clock agree if they are within one part in this. A faster change of slew has the scale
/// measured again.
const AGREEMENT: u64 = 1000;
/// A measured scale is within one part in this of the claimed one, whose worst known error is 1.5%.
const PLAUSIBLE: u64 = 16;

/// The counter and the clock at one moment.
#[derive(Clone, Copy, Default)]
struct Pair {
    ticks: u64,
    ns: u64,
}

#[derive(Clone)]
pub(crate) struct Steered<S> {
    source: S,
    slew: Slew,
    /// The last reading. Neither half of a later one may be less.
    latest: Pair,
    /// Where interpolation starts; at or before `latest`.
    anchor: Pair,
    /// The ticks at which interpolation ends; 0 while the counter is not in use.
    horizon_ticks: u64,
    scale: u64,
    /// The horizon that the margins allow, and the time from which it is used.
    long_horizon_ns: u64,
    suspect_until_ns: u64,
    /// Whether two measurements in a row gave `scale`, and no anchor has contradicted it since.
    trusted: bool,
    /// Where the next measurement of the scale starts.
    baseline: Option<Pair>,
    /// How often the counter has been found wrong.
    pub(crate) corrections: Memory<AtomicU64>,
}

impl<S: Source> Steered<S> {
    pub(crate) fn new(source: S, slew_ns: Memory<AtomicU64>) -> Self {
        Self {
            scale: source.claimed_scale(),
            slew: Slew::new(&source, slew_ns),
            source,
            latest: Pair::default(),
            anchor: Pair::default(),
            horizon_ticks: 0,
            long_horizon_ns: SHORTEST_HORIZON_NS,
            suspect_until_ns: 0,
            trusted: false,
            baseline: None,
            corrections: Words::zeroed(1).map(|words| &words[0]),
        }
    }

    /// Takes the shortest margin of the limits that go by this clock.
    pub(crate) fn set_margin(&mut self, margin_ns: u64) {
        let longest_ns =
            if self.source.is_os_on_the_counter() { LONGEST_HORIZON_NS } else { SHORTEST_HORIZON_NS };
        self.long_horizon_ns = margin_ns.saturating_mul(MARGINS).clamp(SHORTEST_HORIZON_NS, longest_ns);
        self.horizon_ticks = 0;
    }

    fn horizon_ns(&self) -> u64 {
        if self.latest.ns < self.suspect_until_ns { SHORTEST_HORIZON_NS } else { self.long_horizon_ns }
    }

    #[inline]
    pub(crate) fn now_ns(&mut self) -> u64 {
        if self.horizon_ticks == 0 {
            return self.ask_the_os();
        }
        let ticks = self.source.ticks();
        // Joined with `||`, these two tests compile to slower code.
        if ticks <= self.latest.ticks {
            return self.ask_the_os();
        }
        if ticks >= self.horizon_ticks {
            return self.ask_the_os();
        }
        // Inside the horizon the product is below `LONGEST_HORIZON_NS << SCALE_BITS`.
        let ns = self.anchor.ns + (((ticks - self.anchor.ticks) * self.scale) >> SCALE_BITS);
        self.latest = Pair { ticks, ns: ns.max(self.latest.ns) };
        self.latest.ns
    }

    /// The time by the operating system alone, for any thread.
    pub(crate) fn reference_ns(&self) -> u64 {
        self.source.os_ns() - self.slew.removed_ns()
    }

    #[cold]
    #[inline(never)]
    fn ask_the_os(&mut self) -> u64 {
        self.horizon_ticks = 0;
        let os_ns = self.source.os_ns();
        self.slew.check(&self.source, os_ns);
        let mut now_ns = os_ns - self.slew.removed_ns();
        // An anchor is worth its two further reads only when calls come close together.
        if now_ns < self.latest.ns + self.horizon_ns() {
            let (before_ns, ticks) = (now_ns, self.source.ticks());
            now_ns = self.reference_ns();
            if now_ns.wrapping_sub(before_ns) <= BRACKET_NS && before_ns >= self.anchor.ns {
                self.set_anchor(Pair { ticks, ns: before_ns.midpoint(now_ns) });
            }
        }
        self.latest.ns = self.latest.ns.max(now_ns);
        self.latest.ns
    }

    fn set_anchor(&mut self, here: Pair) {
        if self.trusted && !self.predicts(here) {
            self.distrust(here);
        }
        let baseline = *self.baseline.get_or_insert(here);
        if here.ns - baseline.ns >= BASELINE_NS {
            let ticks = here.ticks.wrapping_sub(baseline.ticks).max(1);
            let measured = (u128::from(here.ns - baseline.ns) << SCALE_BITS) / u128::from(ticks);
            let measured = u64::try_from(measured).unwrap_or(0);
            // Two baselines that each hold the same jump agree with each other, but not with the claim.
            let claimed = self.source.claimed_scale();
            self.trusted = measured.abs_diff(claimed) < claimed / PLAUSIBLE;
            self.baseline = Some(here);
            if measured.abs_diff(self.scale) > self.scale / AGREEMENT {
                self.distrust(here);
            }
            self.scale = measured;
        }
        (self.anchor, self.latest.ticks) = (here, here.ticks);
        if self.trusted {
            self.horizon_ticks = here.ticks.saturating_add((self.horizon_ns() << SCALE_BITS) / self.scale);
        }
    }

    /// Whether the counter kept time from the last anchor to `here`.
    fn predicts(&self, here: Pair) -> bool {
        let ticks = here.ticks.wrapping_sub(self.anchor.ticks);
        let counted_ns = (u128::from(ticks) * u128::from(self.scale)) >> SCALE_BITS;
        let elapsed_ns = here.ns - self.anchor.ns;
        counted_ns.abs_diff(elapsed_ns.into()) <= u128::from(2 * BRACKET_NS + elapsed_ns / AGREEMENT)
    }

    /// Leaves the counter unused until its scale has been measured again.
    fn distrust(&mut self, here: Pair) {
        (self.trusted, self.baseline) = (false, Some(here));
        self.suspect_until_ns = here.ns + SUSPICION_NS;
        self.corrections.store(self.corrections.load(Relaxed).wrapping_add(1), Relaxed);
    }
}
