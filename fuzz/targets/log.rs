//! The log reader ends, and lets no other field into the names that get printed.
#![no_main]

#[allow(dead_code, unused_imports, reason = "the rest of the command is not here")]
#[path = "../../crates/fix-throttle-cli/src/log/mod.rs"]
mod log;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut scanner, mut found) = (log::Scanner::new(bytes), 0);
    while let Ok(Some(record)) = scanner.next() {
        found += 1;
        assert!(found <= bytes.len() / 5);
        if let Ok(log::Record { session, .. }) = record {
            assert!(
                [session.version, session.sender, session.target].iter().all(|name| !name.contains(&b'='))
            );
        }
    }
});
