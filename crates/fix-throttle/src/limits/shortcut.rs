//! The quickest way to a shared limit's units, for the usual config in which one pool counts a message.
//!
//! The general way goes through the limit and its pool to the claim. After a write each of those steps is a cache miss.

use super::Limits;
use crate::message::OWN_LANES;
use crate::meter::ClaimWord;
use crate::units::bits::ones;

#[derive(Clone)]
pub(crate) struct Shortcut {
    claim: ClaimWord,
    /// A message costs this for each unit of its weight, and the second whatever it weighs. One of them is 0.
    per_weight: u32,
    per_message: u32,
}

/// For each of the lanes that have one MsgType.
pub(super) type Shortcuts = [Option<Shortcut>; OWN_LANES.len()];

impl Shortcut {
    #[inline(always)]
    pub(crate) fn spend(&self, weight: u32) -> bool {
        self.claim.spend(u64::from(self.per_weight) * u64::from(weight) + u64::from(self.per_message))
    }

    #[inline]
    pub(super) fn prefetch(&self) {
        self.claim.prefetch();
    }
}

impl Limits {
    /// It takes the place of [`Self::spend`].
    #[inline(always)]
    pub(crate) fn shortcut(&self, lane: usize) -> Option<&Shortcut> {
        self.shortcuts.get(lane)?.as_ref()
    }

    pub(super) fn find_shortcuts(&self) -> Shortcuts {
        std::array::from_fn(|lane| {
            let mut takers = ones(self.takers & self.config.lanes()[lane].limits);
            let (Some(only), None) = (takers.next(), takers.next()) else { return None };
            let limit = &self.in_force[only];
            let [per_weight, per_message] =
                [(0, 1), (1, 0)].map(|(count, weight)| limit.rule.units(lane, count, weight) as u32);
            Some(Shortcut { claim: limit.meter.pool()?.claim_word(), per_weight, per_message })
        })
    }
}
