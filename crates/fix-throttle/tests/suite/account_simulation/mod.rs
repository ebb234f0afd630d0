//! A seeded simulation of a whole account: sessions on one ledger, with every kind of limit and every event at once.
//!
//! Its counts follow the manual, and share no code with the library. `SEED=n` runs one long episode.

mod count;
mod events;
mod judge;
mod queueing;
mod rules;
mod world;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use world::World;

const LONG_EPISODE: u64 = 250_000;

/// Declares the situations that a run must reach.
macro_rules! situations {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Debug)]
        enum Seen { $($name),* }
        const SITUATIONS: &[Seen] = &[$(Seen::$name),*];
    };
}

situations! {
    Step Written Heartbeat Weighted GivenBack Stall KillBeforeWrite KillBeforeBooking Reopened
    Reload ReloadInStall Refund Rest DefaultMargin StatedMargin
    FullSharedWindow FullSharedBucket FullOwnWindow FullOwnBucket FullKey FullCalendar FullOutstanding
    Halted NeverFits CancelInHalt CancelInReserve CancelRefused WaitedOut VenueFull VenueFullAfterReload
    Released Expired Removed HandedBack OutboxFull OutboxWaited CancelQueued
}

/// How often each situation came up.
struct Reached([u64; SITUATIONS.len()]);

impl Reached {
    const NONE: Self = Self([0; SITUATIONS.len()]);

    fn note(&mut self, situation: Seen, has_come_up: bool) {
        self.0[situation as usize] += u64::from(has_come_up);
    }
}

/// Runs an episode for each seed, and checks that together they reached every situation.
fn simulate(seeds: u64, steps: u64, threads: usize) {
    if let Ok(seed) = std::env::var("SEED") {
        World::run(seed.parse().unwrap(), LONG_EPISODE);
        return;
    }
    let (next, totals) = (AtomicU64::new(0), [const { AtomicU64::new(0) }; SITUATIONS.len()]);
    let fails = |&seed: &u64| {
        let reached = std::panic::catch_unwind(|| World::run(seed, steps));
        let counts = reached.as_ref().map_or(Reached::NONE.0, |reached| reached.0);
        totals.iter().zip(counts).for_each(|(total, count)| _ = total.fetch_add(count, Relaxed));
        reached.inspect_err(|_| println!("that was seed {seed}")).is_err()
    };
    let untaken = || std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&seed| seed < seeds);
    let failed: Vec<_> = std::thread::scope(|scope| {
        let work = || untaken().filter(fails).take(10).collect::<Vec<_>>();
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    let totals: Vec<_> = SITUATIONS.iter().zip(totals.map(AtomicU64::into_inner)).collect();
    println!("{totals:?}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    totals.iter().for_each(|(situation, count)| assert!(*count >= 10, "{situation:?} came up {count} times"));
}

#[test]
fn the_promises_hold_with_everything_at_once() {
    simulate(24, 15_000, 1);
}

#[test]
#[ignore = "takes twenty minutes of one core in a release build"]
fn the_same_for_a_billion_steps() {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    simulate(1_000_000_000 / LONG_EPISODE, LONG_EPISODE, cores);
}
