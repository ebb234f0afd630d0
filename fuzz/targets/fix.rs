//! The quick classifier agrees with a reading of every field.
#![no_main]

use fix_throttle::{Fields, Message, ThrottleGroup};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let _ = (Message::from_fix(body), ThrottleGroup::from_fix(body, None));
    let mut framed = [format!("8=FIX.4.4\x019={}\x01", body.len()).as_bytes(), body].concat();
    framed.extend(
        format!("10={:03}\x01", framed.iter().fold(0u8, |sum, &byte| sum.wrapping_add(byte))).bytes(),
    );
    match (Message::from_fix(&framed), Message::from_fields(Fields::new(body))) {
        (Ok(quick), Ok(full)) => assert_eq!(quick, full),
        (Ok(quick), Err(_)) => assert!(!quick.is_resend() && quick.weight() == 1),
        (Err(_), full) => assert!(full.is_err() || !body.starts_with(b"35=")),
    }
});
