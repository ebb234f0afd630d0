//! Which waiting message goes next, and when, once the first in line has been refused.

use super::groups::Parking;
use super::lines::Place;
use super::queue::{Entry, MOST_KINDS, Queue};
use crate::message::Role;
use crate::throttle::Outlook;
use crate::units::bounds::{AFTER_ANSWER, MOST_TAGS, NEVER};

/// A message may hold up others for this many times as long as its limits take to free their whole size.
const PATIENCE: u64 = 2;
/// How often to look whether another session's answers have made room in a shared limit on outstanding units.
const OTHERS_ANSWERS_NS: u64 = 1_000_000;
/// Another session's refund or reload can make room in any shared limit. A cancel looks for that this often, or a
/// thousand times in a longer wait.
const OTHERS_CHANGES_NS: u64 = 100_000_000;

pub(super) enum Next {
    /// This message can go now, or never can.
    Decide(Place),
    /// This message has held up others for too long.
    GiveUp(Place),
    /// This message has been parked, so there are others to look at.
    Parked,
    /// Nothing can go before this time.
    At(u64),
}

/// Looks at the first message of each kind, most urgent first.
///
/// A message passes one ahead of it only if that delays the one ahead by nothing. So a held message blocks
/// only what would harm it, and cheaper messages cannot starve it. A cancel waits for nobody.
pub(super) fn next<T>(outlook: &Outlook<'_>, queue: &mut Queue<T>) -> Next {
    let now_ns = outlook.now_ns;
    let mut heads = [(0, NEVER); MOST_KINDS];
    let count = heads.iter_mut().zip(queue.heads()).map(|(head, place)| head.0 = place).count();
    let heads = &mut heads[..count];
    heads.sort_unstable_by_key(|&(place, _)| queue[place].rank());

    for index in 0..count {
        let place = heads[index].0;
        let (message, role) = (queue[place].message, queue[place].role);
        let own_ns = outlook.earliest_ns(message);
        if own_ns == NEVER {
            return Next::Decide(place);
        }
        if let Some(next) = park(outlook, queue, place, own_ns) {
            return next;
        }
        let mut start_ns = own_ns;
        for &(ahead, ahead_ns) in heads[..index].iter().filter(|_| !role.is_cancel()) {
            let behind_ns = outlook.earliest_behind_ns((start_ns, message), (ahead_ns, queue[ahead].message));
            if behind_ns == start_ns || !is_overdue(queue, ahead, now_ns) {
                start_ns = behind_ns;
            } else if own_ns == now_ns && may_be_given_up(queue[ahead].role) {
                return Next::GiveUp(ahead);
            }
        }
        if start_ns == now_ns {
            return Next::Decide(place);
        }
        if start_ns == own_ns {
            // It waits only for its own room, which nothing but more urgent traffic can take from it.
            let patience_ns = outlook.refill_ns(message).saturating_mul(PATIENCE);
            queue[place].overdue_ns.get_or_insert(own_ns.saturating_add(patience_ns));
        }
        let holds_its_kind =
            || queue.has_company(place) && outlook.earliest_ns(message.with_weight(1)) == now_ns;
        if is_overdue(queue, place, now_ns) && may_be_given_up(role) && holds_its_kind() {
            return Next::GiveUp(place);
        }
        heads[index].1 = start_ns;
    }
    let first_due_ns = queue.groups.first_due().map_or(NEVER, |due| due.1);
    let looks = heads.iter().map(|&(place, ready_ns)| when_to_look(outlook, &queue[place], ready_ns));
    Next::At(looks.fold(first_due_ns, u64::min))
}

fn when_to_look(outlook: &Outlook<'_>, entry: &Entry, ready_ns: u64) -> u64 {
    let now_ns = outlook.now_ns;
    match ready_ns {
        AFTER_ANSWER if outlook.shares_outstanding() => now_ns + OTHERS_ANSWERS_NS,
        ..AFTER_ANSWER if entry.role.is_cancel() && outlook.is_shared(entry.message) => {
            ready_ns.min(now_ns + OTHERS_CHANGES_NS.max((ready_ns - now_ns) / 1000))
        }
        _ => ready_ns,
    }
}

/// Parks a message that has to wait for its own keys: for their room, or so as not to delay one that is parked.
fn park<T>(outlook: &Outlook<'_>, queue: &mut Queue<T>, place: Place, own_ns: u64) -> Option<Next> {
    let (now_ns, Entry { message, role, .. }) = (outlook.now_ns, queue[place]);
    queue[place].limit_keys?;
    let keys_ready_ns = outlook.keys_ready_ns(message);
    let mut due_ns = keys_ready_ns.into_iter().fold(now_ns, u64::max);
    let (mut behind, mut is_its_turn) = (None, true);
    let is_ahead = |&other: &Place| !role.is_cancel() && queue[other].rank() < queue[place].rank();
    for other in queue.groups.rivals(place).filter(is_ahead) {
        let ahead = queue[other].message;
        // It waits only as long as a key that they have in common lacks room for the other.
        let common = outlook.keys_ready_ns(ahead).into_iter().zip(queue.groups.common_keys(place, other));
        let common_ns = common.filter(|key| key.1).map(|key| key.0).fold(now_ns, u64::max);
        let behind_ns =
            outlook.earliest_behind_ns((own_ns, message), (outlook.earliest_ns(ahead), ahead)).min(common_ns);
        is_its_turn &= queue[other].role < Role::Status;
        if behind_ns <= own_ns {
            continue;
        } else if !is_overdue(queue, other, now_ns) {
            (due_ns, behind) = if behind_ns > due_ns { (behind_ns, Some(other)) } else { (due_ns, behind) };
        } else if own_ns == now_ns && may_be_given_up(queue[other].role) {
            return Some(Next::GiveUp(other));
        }
    }
    if due_ns == now_ns {
        return None;
    }
    let patience_ns = outlook.refill_ns(message).saturating_mul(PATIENCE);
    let overdue_ns = queue[place].overdue_ns.unwrap_or(due_ns.saturating_add(patience_ns));
    queue[place].overdue_ns = is_its_turn.then_some(overdue_ns);
    let holds_its_group = || {
        !queue.groups.is_last(place) && outlook.keys_ready_ns(message.with_weight(1)) == [now_ns; MOST_TAGS]
    };
    if is_overdue(queue, place, now_ns) && may_be_given_up(role) && holds_its_group() {
        return Some(Next::GiveUp(place));
    }
    let lacks_room = keys_ready_ns.map(|ready_ns| ready_ns > now_ns);
    queue.park(place, Parking { due_ns: when_to_look(outlook, &queue[place], due_ns), lacks_room, behind });
    Some(Next::Parked)
}

fn is_overdue<T>(queue: &Queue<T>, place: Place, now_ns: u64) -> bool {
    queue[place].overdue_ns.is_some_and(|overdue_ns| overdue_ns <= now_ns)
}

/// An overdue cancel or resend stays queued, and only stops holding up others.
fn may_be_given_up(role: Role) -> bool {
    role.can_be_refused() && !role.is_cancel()
}
