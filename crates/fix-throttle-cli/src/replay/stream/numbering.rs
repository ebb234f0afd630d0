//! What MsgSeqNum(34) says of whether some messages are really one stream, on one clock.

use crate::log::SECOND_NS;
use crate::replay::read::Line;
use fix_throttle::Class;

#[derive(Default)]
pub struct Numbering {
    last: u64,
    last_sub_ids: u64,
    /// The times of the last two messages, the last first.
    last_ns: [u64; 2],
    highest: u64,
    /// A bit for that number and for each of those just below it, if it has come.
    seen: u128,
    /// Messages whose number did not rise.
    pub backwards: u64,
    /// Those of them that did not just fill a gap, as a line does that is logged late.
    pub clashes: u64,
    /// Those of them whose SubIDs differ from the message before.
    clashes_of_sub_ids: u64,
    /// When time last ran back while the numbers rose: where it had been, and where it went.
    stepped_from_ns: u64,
    pub stepped_to_ns: u64,
    /// Messages since such a step that are still more than a small step behind where time had been.
    pub after_a_step: u64,
}

impl Numbering {
    #[inline]
    pub fn follow(&mut self, line: &Line, now_ns: u64, period_ns: u64) {
        if line.number == 0 || line.class == Class::Resend {
            return;
        }
        let (rises, is_earlier) = (line.number > self.last, now_ns < self.last_ns[0]);
        if rises && is_earlier {
            // One wild time just before is no step.
            (self.stepped_from_ns, self.stepped_to_ns) = (self.last_ns[0].min(self.last_ns[1]), now_ns);
        } else if !rises || now_ns >= self.stepped_from_ns {
            self.stepped_from_ns = 0;
        }
        let small_step_ns = period_ns.min(SECOND_NS).max(period_ns / 10);
        self.after_a_step += u64::from(now_ns + small_step_ns < self.stepped_from_ns);

        let distance = u32::try_from(line.number.abs_diff(self.highest)).unwrap_or(u32::MAX);
        if line.number > self.highest {
            (self.highest, self.seen) = (line.number, self.seen.unbounded_shl(distance) | 1);
        } else if line.is_numbered_in_turn() {
            let bit = 1u128.unbounded_shl(distance);
            let is_clash = !rises && !is_earlier && bit & !self.seen == 0;
            self.seen |= bit;
            self.backwards += u64::from(!rises);
            self.clashes += u64::from(is_clash);
            self.clashes_of_sub_ids += u64::from(is_clash && line.sub_ids != self.last_sub_ids);
        } else {
            (self.highest, self.seen) = (line.number, 1);
        }
        (self.last, self.last_sub_ids, self.last_ns) = (line.number, line.sub_ids, [now_ns, self.last_ns[0]]);
    }

    /// A SubID often just names a trader inside one session. Then no number comes twice.
    pub fn is_split_by_sub_id(&self, messages: u64) -> bool {
        self.clashes_of_sub_ids > messages / 1000
    }
}
