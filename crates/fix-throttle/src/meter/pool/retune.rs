//! Changing a pool's rule while other sessions go on.

use super::Pool;
use super::bucket::ticks_to_full;
use crate::meter::shared_rule::SharedRule;
use crate::sync::Ordering::SeqCst;
use crate::sync::fence;

impl Pool {
    /// Puts `rule` in force for all. It fails if another session has changed the rule since the last refresh.
    pub(crate) fn retune(&mut self, rule: &SharedRule, now_ns: u64) -> bool {
        let old = self.roster.rule;
        let has_more_in_use = !rule.shape.is_bucket() && self.count_again_for(rule, now_ns) > 0;
        // A bucket's word has to be converted, which is a second step. Until then both rules hold.
        if !self.roster.publish(&if rule.shape.is_bucket() { old.until(rule) } else { *rule }) {
            return false;
        }
        self.revoke_claims();
        if rule.shape.size < old.shape.size || has_more_in_use {
            self.use_reserve_left(u64::MAX);
        } else if rule.reserve < old.reserve {
            self.cut_reserve_left(rule.reserve);
        }
        !rule.shape.is_bucket() || self.convert(&old, rule, now_ns) && self.roster.publish(rule)
    }

    /// After a change of the rule or of the members.
    pub(super) fn revoke_claims(&self) {
        // SeqCst: pairs with the fence in `claim`. A claim is either checked against the change or taken back here.
        fence(SeqCst);
        self.take_back_claims(0);
    }

    /// Keeps the bucket's tokens, up to the new burst, and whatever is in transit.
    fn convert(&self, old: &SharedRule, new: &SharedRule, now_ns: u64) -> bool {
        let burst =
            |rule: &SharedRule| u128::from(rule.shape.size + rule.given_up) * u128::from(new.read_ticks);
        loop {
            let word = self.full_at();
            if !self.roster.is_current() {
                return false;
            }
            // After a stall, others have booked since `now_ns`. The new rate must not earn their tokens back early.
            let now_ns = self.newest_ns(now_ns);
            let missing = (u128::from(ticks_to_full(word, now_ns)) * u128::from(new.read_ticks))
                .div_ceil(old.read_ticks.into());
            let to_full = (missing + burst(new))
                .saturating_sub(burst(old))
                .min(2 * burst(new) + u128::from(new.margin_ticks()));
            let to_full = (to_full as u64).max(self.ticks_in_transit(new, 2 * new.shape.size, now_ns));
            // The word must change, so that a session that read it under the old rule fails to write it.
            let is_same = to_full == ticks_to_full(word, now_ns) && to_full > 0;
            if self.set_full_at(word, to_full + u64::from(is_same), now_ns) {
                return true;
            }
        }
    }
}
