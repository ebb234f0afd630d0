//! A send loop as sessions run it: mixed messages at 4,000 a second, default margins, a reserve, a real
//! write, and other work in between.
//!
//! The limiters take short turns in one loop, so that all meet the same noise. One of the turns has no limiter. Its times
//! are the timer's own, and are taken off the others.

use crate::measure::trimmed_ns;
use crate::timer::ticks;
use benches::BILLION;
use fix_throttle::{Config, Key, Ledger, Message, Throttle};
use std::hint::black_box;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

/// Each limiter has this many turns, of this many messages.
const TURNS: usize = 40;
const MESSAGES: usize = 100;
const GAP: Duration = Duration::from_micros(250);
/// From a tick's arrival to its order.
const STRATEGY: Duration = Duration::from_micros(1);
const ORDER: [u8; 200] = [0; 200];

/// Ticks before the write, in it, and after it.
type Times = [u64; 3];

/// What a limiter is given for one message.
struct Tick<'a> {
    socket: &'a mut TcpStream,
    message: Message,
    symbol: u8,
    gives_the_hint: bool,
}

/// The strategy's work.
#[inline(always)]
fn think() {
    let start = Instant::now();
    while start.elapsed() < STRATEGY {}
}

/// Asks for a verdict, writes, and only then lets the verdict go.
#[inline(always)]
fn order<T, E>(socket: &mut TcpStream, ask: impl FnOnce() -> Result<T, E>) -> Times {
    think();
    // The first reading brings the timer's own code back into the cache.
    black_box(ticks());
    let start = ticks();
    let verdict = ask();
    let is_admitted = black_box(verdict.is_ok());
    let decided = ticks();
    assert!(is_admitted, "a call took another path than the one being timed");
    socket.write_all(&ORDER).unwrap();
    let written = ticks();
    drop(verdict);
    [decided - start, written - decided, ticks() - written]
}

type Limiter = (&'static str, Box<dyn FnMut(Tick) -> Times>);

fn ours(name: &'static str, throttle: Throttle) -> Limiter {
    let mut idle = Some(throttle);
    let on_tick = move |Tick { socket, message, gives_the_hint, .. }: Tick| {
        // A session has the handle among its own variables, as it has a peer's address. What each points to may be cold.
        let mut throttle = idle.take().unwrap();
        if gives_the_hint {
            throttle.prefetch();
        }
        let at_hand = black_box(&mut throttle);
        let times = order(socket, || at_hand.admit(message));
        idle = Some(throttle);
        times
    };
    (name, Box::new(on_tick))
}

fn peer<T: 'static>(name: &'static str, state: T, ask: impl Fn(&mut T, u8) -> bool + 'static) -> Limiter {
    let mut state = Box::new(state);
    let on_tick = move |tick: Tick| {
        let state = black_box(&mut *state);
        order(tick.socket, || ask(state, tick.symbol).then_some(()).ok_or(()))
    };
    (name, Box::new(on_tick))
}

fn limiters() -> Vec<Limiter> {
    let config = |keys: &str| -> Config {
        let window = format!("{{ name = 'session', rate = '500/100ms', reserve = 10, {keys} }}");
        let bucket = "{ name = 'orders', rate = '5000/s', burst = 1000, messages = 'order, replace' }";
        format!("limit = [{window}, {bucket}]").parse().unwrap()
    };
    let on_a_ledger = |keys| {
        let folder = tempfile::tempdir_in("/dev/shm").expect("a directory in memory");
        Ledger::open(&folder).unwrap().throttle("one", &config(keys)).unwrap()
    };
    vec![
        peer("No limiter", (), |(), _| true),
        ours("fix-throttle", Throttle::new(&config(""))),
        ours("on a ledger", on_a_ledger("")),
        ours("with the window shared", on_a_ledger("shared = true")),
        ours("with the window per symbol", on_a_ledger("per = 55")),
        peer("governor", benches::governor(1_000_000, 1_000_000), |it, _| it.check().is_ok()),
        peer(
            "governor, per symbol",
            governor::RateLimiter::keyed(benches::quota(1_000_000, 1_000_000)),
            |it, symbol| it.check_key(&symbol).is_ok(),
        ),
        peer("nexus-rate", benches::nexus(BILLION, BILLION, Instant::now()), |it, _| {
            it.try_acquire(1, Instant::now())
        }),
        peer("ratelimit", benches::ratelimit(BILLION, BILLION), |it, _| it.try_wait().is_ok()),
        peer("leaky-bucket", benches::leaky(BILLION, BILLION), |it, _| it.try_acquire(1)),
        peer("One load from memory", [1u64; 512], |words, _| words[256] == 1),
    ]
}

/// For each limiter, the nanoseconds before the write, in it and after it.
fn run(limiters: &mut [Limiter], other_megabytes: usize, gives_the_hint: bool) -> Vec<[f64; 3]> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    socket.set_nodelay(true).unwrap();
    let (mut venue, mut rng) = (listener.accept().unwrap().0, fastrand::Rng::with_seed(1));
    let (mut other, mut samples) = (vec![1u8; other_megabytes << 20], vec![Vec::new(); limiters.len()]);
    let count = limiters.len();
    for turn in 0..TURNS * count {
        let ((_, limiter), samples) = (&mut limiters[turn % count], &mut samples[turn % count]);
        for _ in 0..MESSAGES {
            let start = Instant::now();
            black_box(&mut other).iter_mut().step_by(64).for_each(|byte| *byte = byte.wrapping_add(1));
            while start.elapsed() < GAP {}
            let message = [Message::NEW_ORDER, Message::REPLACE, Message::CANCEL][rng.usize(..3)];
            let symbol = b'A' + rng.u8(..20);
            let message = black_box(message.with_key(Key::new(55, [symbol])));
            samples.push(limiter(Tick { socket: &mut socket, message, symbol, gives_the_hint }));
            venue.read_exact(&mut [0; ORDER.len()]).unwrap();
        }
    }
    let mean =
        |samples: &[Times], part: usize| trimmed_ns(samples.iter().map(|times| times[part]).collect(), 95);
    let timer = [mean(&samples[0], 0), 0.0, mean(&samples[0], 2)];
    samples.iter().map(|samples| [0, 1, 2].map(|part| mean(samples, part) - timer[part])).collect()
}

pub fn print() {
    let mut limiters = limiters();
    let [warm, cold, hinted] =
        [(0, false), (4, false), (4, true)].map(|(megabytes, hint)| run(&mut limiters, megabytes, hint));
    println!(
        "| ns in a send loop | Verdict | With its booking | Verdict after 4 MB | The same with `prefetch` |"
    );
    println!("|---|--:|--:|--:|--:|");
    for (index, (name, _)) in limiters.iter().enumerate().skip(1) {
        let [verdict, _, booking] = warm[index];
        // Less than that can hide in the timer's own fences.
        let cell = |ns: f64| if ns < 1.0 { " under 1 |".into() } else { format!(" {ns:.1} |") };
        println!(
            "| {name} |{}",
            [verdict, verdict + booking, cold[index][0], hinted[index][0]].map(cell).concat()
        );
    }
    println!("\nThe write itself takes {:.0} ns, and {:.0} ns after 4 MB.", warm[0][1], cold[0][1]);
}
