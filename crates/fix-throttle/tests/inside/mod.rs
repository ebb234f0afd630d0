//! Tests that are compiled into the library, because they inject a faulty counter or calendar.

mod calendar;
mod clock;
mod scenario;
mod simulation;
mod venue;
mod world;

use crate::clock::source::{SCALE_BITS, Source};
use crate::clock::steered::Steered;
use crate::memory::Words;
use crate::units::bounds::EPOCH_NS;
use std::sync::{Arc, Mutex, MutexGuard};

/// A machine whose true time and whose counter the test controls. Clones share one machine.
#[derive(Clone)]
struct Faulty(Arc<Mutex<Hardware>>);

struct Hardware {
    true_ns: u64,
    /// What a time daemon has added to the operating system's clock.
    slewed_ns: u64,
    /// The part of `true_ns` that the machine was suspended for.
    suspended_ns: u64,
    /// Thousandths of a tick.
    counter: i128,
    ticks_per_us: u64,
    /// Taken off each reading of the counter.
    lag_ticks: u64,
    /// How long each reading of the operating system's clock takes.
    os_read_ns: u64,
    os_reads: u64,
    is_os_on_the_counter: bool,
}

impl Hardware {
    fn advance(&mut self, ns: u64) {
        self.true_ns += ns;
        self.counter += i128::from(ns) * i128::from(self.ticks_per_us);
    }

    /// As when the thread lands on a core whose counter is off.
    fn jump(&mut self, ns: i64) {
        self.counter += i128::from(ns) * i128::from(self.ticks_per_us);
    }
}

impl Faulty {
    /// What the counter's calibration claims.
    const TICKS_PER_US: u64 = 2600;

    fn new(ticks_per_us: u64) -> Self {
        let hardware = Hardware {
            true_ns: 0,
            slewed_ns: 0,
            suspended_ns: 0,
            counter: 1 << 60,
            ticks_per_us,
            lag_ticks: 0,
            os_read_ns: 0,
            os_reads: 0,
            is_os_on_the_counter: true,
        };
        Self(Arc::new(Mutex::new(hardware)))
    }

    fn get(&self) -> MutexGuard<'_, Hardware> {
        self.0.lock().unwrap()
    }

    fn sound() -> Self {
        Self::new(Self::TICKS_PER_US)
    }

    fn advance(&self, ns: u64) {
        self.get().advance(ns);
    }

    fn clock(&self) -> Steered<Self> {
        Steered::new(self.clone(), Words::zeroed(1).map(|words| &words[0]))
    }
}

impl Source for Faulty {
    fn ticks(&self) -> u64 {
        let hardware = self.get();
        ((hardware.counter / 1000) as u64).wrapping_sub(hardware.lag_ticks)
    }

    fn os_ns(&self) -> u64 {
        let mut hardware = self.get();
        let read_ns = hardware.os_read_ns;
        hardware.advance(read_ns);
        hardware.os_reads += 1;
        EPOCH_NS + hardware.true_ns + hardware.slewed_ns
    }

    fn unslewed_ns(&self) -> u64 {
        let hardware = self.get();
        hardware.true_ns - hardware.suspended_ns
    }

    fn claimed_scale(&self) -> u64 {
        (1000 << SCALE_BITS) / Self::TICKS_PER_US
    }

    fn is_os_on_the_counter(&self) -> bool {
        self.get().is_os_on_the_counter
    }
}
