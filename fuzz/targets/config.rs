//! Text gives a one-line error, or a config that a throttle can run, reload and restore.
#![no_main]

use fix_throttle::{Config, ManualClock, Message, RetryBudget, Throttle};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let config = match text.parse::<Config>() {
        Ok(config) => config,
        Err(error) => return assert!(!error.to_string().contains(char::is_control)),
    };
    if config.rules().limits.iter().any(|limit| limit.burst.is_none() && limit.size() > 20_000) {
        return;
    }
    assert!(RetryBudget::new(&config).try_retry());
    let clock = ManualClock::new(0);
    let mut throttle = Throttle::with_clock(&config, &clock);
    for message in
        [Message::NEW_ORDER, Message::HEARTBEAT.with_weight(u32::MAX), Message::CANCEL.with_weight(3)]
    {
        let wait = throttle.wait_for(message).filter(|wait| wait.as_secs() < 1 << 30);
        clock.advance(wait.unwrap_or_default());
        assert!(throttle.admit(message).is_ok() || wait.is_none());
    }
    let mut restored = Throttle::restore_with_clock(&config, &throttle.snapshot(), &clock).unwrap();
    restored.controller().unwrap().reload(&config);
    assert_eq!(restored.wait_for(Message::NEW_ORDER), throttle.wait_for(Message::NEW_ORDER));
});
