//! Bytes with a right checksum give an error, or a throttle that keeps its limits.
#![no_main]

use fix_throttle::{Config, ManualClock, Message, Throttle};
use std::sync::LazyLock;

static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    "margin = '1s'\nlimit = [{ name = 'w', rate = '5/min' }, { name = 'b', rate = '2.5/s', burst = 9 }]"
        .parse()
        .unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut sealed = bytes[..bytes.len().saturating_sub(8)].to_vec();
    sealed.extend(u64::from(crc32fast::hash(&sealed)).to_le_bytes());
    let clock = ManualClock::new(2_000_000_000);
    if let Ok(mut throttle) = Throttle::restore_with_clock(&CONFIG, &sealed, &clock) {
        assert!((0..9).filter(|_| throttle.admit(Message::CANCEL).is_ok()).count() <= 5);
        assert_eq!(throttle.monitor().read().limits.len(), 2);
        assert!(Throttle::restore_with_clock(&CONFIG, &throttle.snapshot(), &clock).is_ok());
    }
});
