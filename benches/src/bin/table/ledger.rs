//! Sessions on a ledger, beside governor in an `Arc`.

use crate::measure::{each, median, round, to_verdict, trimmed_ns};
use benches::{BILLION, BUCKET, config};
use core_affinity::CoreId;
use fix_throttle::{Config, Ledger, Message, Throttle};
use std::hint::{black_box, spin_loop};
use std::sync::atomic::{AtomicU64, Ordering::Acquire, Ordering::Release};
use std::sync::{Arc, Barrier};
use std::time::Instant;
use tempfile::TempDir;

const ORDER: Message = Message::NEW_ORDER;
/// A window that two cores cannot fill.
const WINDOW: &str = "rate = '50000/100us'";

fn in_memory() -> TempDir {
    tempfile::tempdir_in("/dev/shm").expect("a directory in memory")
}

/// Two sessions of one ledger. The files go with the directory, and the mappings stay.
fn sessions(keys: &str) -> [Throttle; 2] {
    let folder = in_memory();
    let ledger = Ledger::open(folder.path()).unwrap();
    ["one", "two"].map(|name| ledger.throttle(name, &config("", &[keys])).unwrap())
}

/// Runs `work` for two callers at once, one on each core, and returns the mean of its results.
fn on_two_cores<T: Send>(
    [here, there]: &mut [T; 2],
    other_core: CoreId,
    work: impl Fn(&mut T, u64) -> f64 + Sync,
) -> f64 {
    let start = Barrier::new(2);
    std::thread::scope(|scope| {
        let other = scope.spawn(|| {
            assert!(core_affinity::set_for_current(other_core), "cannot pin");
            start.wait();
            work(there, 1)
        });
        start.wait();
        work(here, 0).midpoint(other.join().unwrap())
    })
}

/// The time to the verdict when two cores send one message each in turn.
fn in_turns<T: Send>(
    callers: &mut [T; 2],
    other_core: CoreId,
    verdict: impl Fn(&mut T) -> u64 + Sync,
) -> f64 {
    let turn = AtomicU64::new(0);
    on_two_cores(callers, other_core, |caller, side| {
        let (timer, calls) = (0..200_000)
            .map(|round| {
                while turn.load(Acquire) != 2 * round + side {
                    spin_loop();
                }
                let ticks = (to_verdict!(Ok::<(), ()>(())), verdict(caller));
                turn.store(2 * round + side + 1, Release);
                ticks
            })
            .unzip();
        trimmed_ns(calls, 99) - trimmed_ns(timer, 99)
    })
}

fn flat_out<T: Send>(callers: &mut [T; 2], other_core: CoreId, send: impl Fn(&mut T) -> bool + Sync) -> f64 {
    median(
        (0..15)
            .map(|_| on_two_cores(callers, other_core, |caller, _| round(1_000_000, &mut || send(caller))))
            .collect(),
    )
}

fn opening_ms(preset: &str, is_first: bool) -> f64 {
    let config = Config::preset(preset).unwrap();
    let times = (0..15).map(|_| {
        let folder = in_memory();
        let open = || Ledger::open(folder.path()).unwrap().throttle("one", &config).unwrap();
        if !is_first {
            drop(open());
        }
        let (start, _throttle) = (Instant::now(), open());
        start.elapsed().as_secs_f64() * 1000.0
    });
    median(times.collect())
}

pub fn print(other_core: Option<CoreId>) {
    let Some(other_core) = other_core else { return println!("The ledger table needs two cores.") };
    let row = |work: &str, figures: &[f64]| {
        println!("| {work} |{}", figures.iter().map(|ns| format!(" {ns:.1} |")).collect::<String>());
    };
    let governor = Arc::new(benches::governor(BILLION, BILLION));
    let mut governors = [governor.clone(), governor];
    let mut private = Throttle::new(&config("", &[WINDOW]));
    let [mut own, _] = sessions(WINDOW);
    let mut shared = [WINDOW, BUCKET].map(|keys| sessions(&format!("{keys}, shared = true")));

    println!(
        "| ns | No ledger | Nothing shared | Shared window | Shared bucket | governor |\n|---|--:|--:|--:|--:|--:|"
    );
    let [[window, _], [bucket, _]] = &mut shared;
    let mut ours = [&mut private, &mut own, window, bucket];
    let both = ours.each_mut().map(|throttle| each(1, || black_box(&mut **throttle).admit(ORDER).is_ok()));
    row(
        "One session: verdict and booking",
        &[&both[..], &[each(1, || black_box(&governors[0]).check().is_ok())]].concat(),
    );

    let turns = shared.each_mut().map(|pair| {
        in_turns(pair, other_core, |throttle| to_verdict!(black_box(&mut *throttle).admit(ORDER)))
    });
    let theirs = in_turns(&mut governors, other_core, |governor| to_verdict!(black_box(&*governor).check()));
    row("Two cores taking turns: verdict | |", &[turns[0], turns[1], theirs]);
    let flat = shared
        .each_mut()
        .map(|pair| flat_out(pair, other_core, |throttle| black_box(throttle).admit(ORDER).is_ok()));
    let theirs = flat_out(&mut governors, other_core, |governor| black_box(governor).check().is_ok());
    row("Two cores flat out: verdict and booking | |", &[flat[0], flat[1], theirs]);

    println!("\n| Opening a session, ms | A new ledger | A restart |\n|---|--:|--:|");
    for preset in ["nyse-pillar", "binance-spot", "coinbase-international", "deribit"] {
        row(preset, &[true, false].map(|is_first| opening_ms(preset, is_first)));
    }
}
