//! Which waiting message goes next, and when, once the first in line has been refused.

use super::store::MOST_KINDS;
use crate::bits::ones;
use crate::message::Message;
use crate::throttle::{NEVER, Throttle};

pub(super) enum Next {
    /// The message at this place in the line can go now, or never can.
    Decide(usize),
    /// Nothing can go before this time.
    At(u64),
}

/// `line` is the oldest message of each kind, most urgent first. The throttle has caught up to `now_ns`.
///
/// A message passes one ahead of it only if that one has room in every limit they share, and will not
/// go any later for it. So a held message blocks only what would harm it, and cannot be starved.
pub(super) fn next(throttle: &Throttle, line: &[Message], now_ns: u64) -> Next {
    let config = &*throttle.config().0;
    let limits = |message| config.lanes[config.lane(message)].limits;
    let mut due = [NEVER; MOST_KINDS];
    for (place, &message) in line.iter().enumerate() {
        let mut start_ns = throttle.earliest_ns(message, now_ns);
        if start_ns == NEVER {
            return Next::Decide(place);
        }
        for (&ahead, &ahead_ns) in line[..place].iter().zip(&due) {
            // Whatever holds the one ahead covers this one too.
            if limits(ahead) & !limits(message) == 0 {
                start_ns = start_ns.max(ahead_ns);
                continue;
            }
            let shared = || ones(limits(ahead) & limits(message));
            start_ns =
                shared().map(|limit| throttle.ready_ns(limit, ahead, None, now_ns)).fold(start_ns, u64::max);
            if shared().any(|limit| throttle.ready_ns(limit, ahead, Some(message), start_ns) > ahead_ns) {
                start_ns = start_ns.max(ahead_ns);
            }
        }
        if start_ns == now_ns {
            return Next::Decide(place);
        }
        due[place] = start_ns;
    }
    Next::At(due.into_iter().fold(NEVER, u64::min))
}
