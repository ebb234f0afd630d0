//! What other threads cost the owner.

use crate::measure::{median, round};
use benches::{SETUPS, config};
use core_affinity::CoreId;
use fix_throttle::{Message, Throttle};
use std::hint::black_box;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::{Duration, Instant};

const IDLE: u8 = 0;
const READ: u8 = 1;
const RELOAD: u8 = 2;
const STOP: u8 = 3;

pub fn print(other_core: Option<CoreId>) {
    let Some(other_core) = other_core else { return println!("The threads table needs two cores.") };
    println!(
        "| ns per verdict and booking | Alone | A reader each ms | A reload each ms |\n|---|--:|--:|--:|"
    );
    for (name, limits) in SETUPS {
        let config = config("", limits);
        let mut throttle = Throttle::new(&config);
        let (monitor, mut controller, job) =
            (throttle.monitor(), throttle.controller().unwrap(), AtomicU8::new(IDLE));
        std::thread::scope(|scope| {
            let other = scope.spawn(|| {
                assert!(core_affinity::set_for_current(other_core), "cannot pin");
                let mut done = [0; 3];
                while let job @ ..STOP = job.load(Relaxed) {
                    let start = Instant::now();
                    match job {
                        READ => drop(black_box(monitor.read())),
                        RELOAD => controller.reload(&config),
                        _ => {}
                    }
                    done[usize::from(job)] += 1;
                    // It spins in every phase, so that the phases differ in nothing else.
                    while start.elapsed() < Duration::from_millis(1) {}
                }
                done
            });
            let mut timed = |work| {
                job.store(work, Relaxed);
                round(2_000_000, &mut || black_box(&mut throttle).admit(Message::NEW_ORDER).is_ok())
            };
            let rounds: Vec<_> = (0..31).map(|_| [IDLE, READ, RELOAD].map(&mut timed)).collect();
            job.store(STOP, Relaxed);
            assert!(other.join().unwrap().iter().all(|&count| count > 100), "the other thread hardly ran");
            let [read, reload] = [1, 2]
                .map(|phase| 100.0 * (median(rounds.iter().map(|ns| ns[phase] / ns[0]).collect()) - 1.0));
            println!(
                "| {name} | {:.1} | {read:+.1}% | {reload:+.1}% |",
                median(rounds.iter().map(|ns| ns[0]).collect())
            );
        });
    }
}
