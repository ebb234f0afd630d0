//! What an operator's reading and a limit on trial cost the owner.

use crate::measure::{each, median, round};
use benches::{BUCKET, WINDOW, config};
use core_affinity::CoreId;
use fix_throttle::{Console, Ledger, Message, Throttle};
use std::hint::black_box;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::{Duration, Instant};

const IDLE: u8 = 0;
const READ: u8 = 1;
const STOP: u8 = 2;

/// The owner's time alone, and by how many percent a status every 10 ms adds to it.
fn beside_a_console(limits: &[&str], other_core: CoreId) -> (f64, f64) {
    let folder = tempfile::tempdir_in("/dev/shm").expect("a directory in memory");
    let mut throttle = Ledger::open(&folder).unwrap().throttle("one", &config("", limits)).unwrap();
    let (console, job) = (Console::open(&folder).unwrap(), AtomicU8::new(IDLE));
    std::thread::scope(|scope| {
        let other = scope.spawn(|| {
            assert!(core_affinity::set_for_current(other_core), "cannot pin");
            let mut readings = 0;
            while let job @ ..STOP = job.load(Relaxed) {
                let start = Instant::now();
                readings += u32::from(job == READ && console.status().unwrap().sessions[0].reading.is_ok());
                // It spins in both phases, so that they differ in nothing else.
                while start.elapsed() < Duration::from_millis(10) {}
            }
            readings
        });
        let mut timed = |work| {
            job.store(work, Relaxed);
            round(5_000_000, &mut || black_box(&mut throttle).admit(Message::NEW_ORDER).is_ok())
        };
        let rounds: Vec<_> = (0..31).map(|_| [IDLE, READ].map(&mut timed)).collect();
        job.store(STOP, Relaxed);
        assert!(other.join().unwrap() > 50, "the other thread hardly ran");
        let added = median(rounds.iter().map(|ns| ns[1] / ns[0]).collect()) - 1.0;
        (median(rounds.iter().map(|ns| ns[0]).collect()), 100.0 * added)
    })
}

pub fn print(other_core: Option<CoreId>) {
    let Some(other_core) = other_core else { return println!("The operator's table needs two cores.") };
    println!("| ns per verdict and booking | Alone | With a status every 10 ms |\n|---|--:|--:|");
    let shared = format!("{BUCKET}, shared = true");
    let setups: [(_, &[&str]); 3] = [
        ("A bucket and a window", &[BUCKET, WINDOW]),
        ("A shared window", &["rate = '50000/100us', shared = true"]),
        ("A shared bucket", &[&shared]),
    ];
    for (name, limits) in setups {
        let (alone, added) = beside_a_console(limits, other_core);
        println!("| {name} | {alone:.1} | {added:+.1}% |");
    }

    println!("\n| ns, with one limit on trial | Verdict and booking |\n|---|--:|");
    for (name, rate) in [("It has room", "16384/10us"), ("It would refuse nearly all", "500/100ms")] {
        let mut throttle =
            Throttle::new(&config("", &[WINDOW, &format!("rate = '{rate}', enforce = false")]));
        let both = each(1, || black_box(&mut throttle).admit(Message::NEW_ORDER).is_ok());
        println!("| {name} | {both:.1} |");
    }
}
