//! Sends orders as one session of an account until its limit is spent, and prints how many: `spend CONFIG LEDGER NAME`.

use fix_throttle::{Cause, Config, Ledger, Message};
use std::time::Duration;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [config, ledger, name] = &arguments[..] else { return Err("usage: spend CONFIG LEDGER NAME".into()) };
    let mut throttle = Ledger::open(ledger)?.throttle(name, &Config::load(config)?)?;
    let mut sent = 0;
    // A halt is waited out.
    while !throttle
        .send(Message::NEW_ORDER, || sent += 1)
        .is_err_and(|refusal| refusal.cause() == Cause::Limit)
    {
        std::thread::sleep(Duration::from_millis(1));
    }
    println!("{sent}");
    Ok(())
}
