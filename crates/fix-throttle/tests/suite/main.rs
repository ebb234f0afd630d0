//! The library as its users see it.

mod account_simulation;
mod allocation;
mod bucket;
mod config;
mod defaults;
mod fix;
mod hosts;
mod kinds;
mod ledger;
mod monitor;
mod outbox;
mod presets;
mod reload;
mod retry;
mod risk;
mod sending;
mod snapshot;
mod table_simulation;
mod threads;
mod throttle;
mod trial;
mod watch;
mod window;

use fix_throttle::{Config, ManualClock, Message, MsgType, Throttle};

const MS: u64 = 1_000_000;
const SECOND: u64 = 1000 * MS;
const ORDER: Message = Message::NEW_ORDER;

/// A config with its numbers as written: no margin, heartbeat room or expiry unless it states them.
fn parse(text: &str) -> Config {
    let mut rules = with_defaults(text).rules().clone();
    rules.margin.get_or_insert_default();
    if !text.contains("heartbeat") {
        rules.heartbeat = std::time::Duration::ZERO;
    }
    if !text.to_lowercase().replace('-', "_").contains("max_age") {
        rules.outbox.max_age = None;
    }
    Config::new(rules).unwrap()
}

fn with_defaults(text: &str) -> Config {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

/// A config of one limit named `a`, with these further keys.
fn one(keys: &str) -> Config {
    parse(&format!("limit = [{{ name = 'a', {keys} }}]"))
}

/// A throttle on a clock that reads 0.
fn start(config: &Config) -> (Throttle, ManualClock) {
    let clock = ManualClock::new(0);
    (Throttle::with_clock(config, &clock), clock)
}

fn of_type(msg_type: &str) -> Message {
    Message::new(MsgType::new(msg_type.as_bytes()).unwrap())
}

fn send(throttle: &mut Throttle, message: Message, count: u64) {
    (0..count).for_each(|sent| assert!(throttle.admit(message).is_ok(), "refused after {sent}"));
}

/// Sends until refused, and returns how many went.
fn drain(throttle: &mut Throttle, message: Message) -> usize {
    (0..100_000).take_while(|_| throttle.admit(message).is_ok()).count()
}

/// The wait in the refusal that `message` must get.
#[track_caller]
fn refused_for(throttle: &mut Throttle, message: Message) -> Option<u64> {
    throttle.admit(message).unwrap_err().retry_after().map(|wait| wait.as_nanos() as u64)
}

/// A whole FIX message around `body`, in which `|` stands for SOH.
fn encode(body: &str) -> Vec<u8> {
    let framed = format!("8=FIX.4.4|9={}|{body}", body.len()).replace('|', "\x01");
    format!("{framed}10={:03}\x01", framed.bytes().fold(0u8, u8::wrapping_add)).into_bytes()
}
