//! What a new set of limits inherits from an old one, in a reload or a restart.

use super::{Account, Meter};

/// Starts each of `new` from `old`. `initial` gives the free units that a limit asks to start with.
pub(crate) fn carry_over(
    new: &mut [Account],
    old: &mut [Account],
    initial: impl Fn(usize) -> u64,
    now_ns: u64,
) {
    let succeeded =
        (0..new.len()).filter_map(|index| predecessor(index, new, old)).fold(0u64, |set, old| set | 1 << old);
    for index in 0..new.len() {
        let predecessor = predecessor(index, new, old);
        let account = &mut new[index];
        if let Some(predecessor) = predecessor {
            succeed(account, &mut old[predecessor], initial(index), now_ns);
            continue;
        }
        // Any limit on the same classes tells us something of the past.
        let mut free = initial(index);
        for (index, old) in old.iter_mut().enumerate().filter(|(_, old)| old.classes & account.classes != 0) {
            account.held = account.held.max(old.held);
            free = free.min(if succeeded & 1 << index == 0 {
                old.meter.free(now_ns)
            } else {
                account.shape.size.saturating_sub(recent_units(old, account.shape.span_ns(), now_ns))
            });
        }
        account.meter.start(free, now_ns);
    }
}

/// The old limit of the same name, or else the only one that can have been merely renamed.
fn predecessor(index: usize, new: &[Account], old: &[Account]) -> Option<usize> {
    let account = &new[index];
    old.iter().position(|old| old.name == account.name).or_else(|| {
        let mut renamed = old.iter().enumerate().filter(|(_, old)| {
            old.classes == account.classes
                && old.shape.same_rule(&account.shape)
                && new.iter().all(|new| new.name != old.name)
        });
        renamed.next().filter(|_| renamed.next().is_none()).map(|(index, _)| index)
    })
}

fn succeed(new: &mut Account, old: &mut Account, initial: u64, now_ns: u64) {
    new.held = old.held;
    match (&mut new.meter, &mut old.meter) {
        (Meter::Window(window), Meter::Window(old)) => window.continue_from(old, now_ns),
        (Meter::Bucket(bucket), Meter::Bucket(previous)) => {
            bucket.continue_from(previous, new.shape.same_rule(&old.shape), now_ns);
        }
        (meter, old) => meter.start(initial.min(old.free(now_ns)), now_ns),
    }
}

/// What a limit knows of the units sent in the last `span_ns`.
fn recent_units(account: &mut Account, span_ns: u64, now_ns: u64) -> u64 {
    match &mut account.meter {
        Meter::Window(window) => window.units_within(span_ns, now_ns),
        Meter::Bucket(bucket) => account.shape.size - bucket.free(now_ns),
    }
}
