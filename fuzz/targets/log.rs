//! The log reader ends, and lets no other field into the names that get printed.
#![no_main]

#[allow(dead_code, unused_imports, reason = "the rest of the command is not here")]
#[path = "../../crates/fix-throttle-cli/src/log/mod.rs"]
mod log;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut scanner, mut found) = (log::Scanner::new(bytes, &[55]), 0);
    let is_printable = |log::Record { session, .. }: &log::Record| {
        [session.version, session.sender, session.target].iter().all(|name| !name.contains(&b'='))
    };
    while let Ok(Some(is_printable)) = scanner.next(is_printable) {
        found += 1;
        assert!(found <= bytes.len() / 5 && is_printable != Ok(false));
    }
});
