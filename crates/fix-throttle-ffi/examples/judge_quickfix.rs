//! Judges the QuickFIX and QuickFIX/J examples from the acceptor's own log: `judge_quickfix LOG`.
//!
//! It uses nothing of the library. Its numbers are those of `quickfix/throttle.toml`.

use std::collections::HashMap;

const LIMIT: usize = 100;
const RESERVE: usize = 10;
/// For the three heartbeats that fall due in a period, and one more admin message.
const ADMIN_ROOM: usize = 4;
const PERIOD_S: f64 = 2.5;
/// HeartBtInt, and half as much again. Without heartbeats, a spent limit would leave over 2 s.
const LONGEST_SILENCE_S: f64 = 1.5;
/// The ClOrdID of the first order that is tried while logged off, or in the halt.
const IN_VAIN: u64 = 1_000_000;

/// A message from the client, and when the acceptor logged it.
struct Arrival<'a> {
    second: f64,
    fields: HashMap<&'a str, &'a str>,
}

impl Arrival<'_> {
    fn has(&self, tag: &str, value: &str) -> bool {
        self.fields.get(tag) == Some(&value)
    }

    fn seconds_since(&self, earlier: &Self) -> f64 {
        (self.second - earlier.second).rem_euclid(86_400.0)
    }

    fn number(&self, tag: &str) -> u64 {
        self.fields[tag].parse().expect("a number")
    }
}

fn read(line: &str) -> Option<Arrival<'_>> {
    let (stamp, message) = line.split_once(": ")?;
    let second = stamp
        .trim_end()
        .split_once('-')?
        .1
        .split(':')
        .try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?))?;
    let fields = message.split('\x01').filter_map(|field| field.split_once('=')).collect();
    Some(Arrival { second, fields }).filter(|arrival| arrival.has("49", "CLIENT"))
}

fn main() {
    let log = std::fs::read_to_string(std::env::args().nth(1).expect("the acceptor's log"))
        .expect("a readable log");
    let all: Vec<_> = log.lines().filter_map(read).collect();
    // This replay needs longer than a hook may wait, so most of it is not paced. All else counts, heartbeats included.
    let in_window = |index: usize| {
        all[..index]
            .iter()
            .filter(|old| !old.has("43", "Y"))
            .filter(|old| all[index].seconds_since(old) < PERIOD_S)
            .count()
            + 1
    };
    let sent = |msg_type, again| {
        (0..all.len())
            .filter(|&i| all[i].has("35", msg_type) && all[i].has("43", "Y") == again)
            .collect::<Vec<_>>()
    };
    let (orders, cancels) = (sent("D", false), sent("F", false));

    let busiest =
        (0..all.len()).filter(|&index| !all[index].has("43", "Y")).map(in_window).max().unwrap_or(0);
    assert!(busiest <= LIMIT && orders.len() > 2 * LIMIT, "{} orders, {busiest} in one window", orders.len());
    println!("{} orders; at most {busiest} of {LIMIT} in a window, heartbeats included", orders.len());

    let let_out =
        all.iter().filter(|arrival| arrival.has("35", "D") && arrival.number("11") >= IN_VAIN).count();
    assert_eq!(let_out, 0, "orders from before the logon or from the halt");

    let numbers: Vec<_> =
        all.iter().filter(|arrival| !arrival.has("43", "Y")).map(|arrival| arrival.number("34")).collect();
    assert!(numbers.iter().copied().eq(1..=numbers.len() as u64), "a gap in {numbers:?}");
    let ids: Vec<_> = orders.iter().chain(&cancels).map(|&index| all[index].number("11")).collect();
    for call in 0..3 {
        let (through, refused): (Vec<_>, Vec<_>) =
            (1..*ids.iter().max().unwrap()).filter(|id| id % 3 == call).partition(|id| ids.contains(id));
        assert!(!through.is_empty() && !refused.is_empty(), "send call {call} was not tried both ways");
        println!("send call {call}: {} refused with no gap in the sequence numbers", refused.len());
    }

    let is_spent = |&index: &usize| in_window(index) > LIMIT - RESERVE - ADMIN_ROOM;
    let mut replies = sent("0", false).into_iter().filter(is_spent);
    assert!(replies.any(|index| all[index].has("112", "spent")), "no reply to the TestRequest");
    assert_eq!(cancels.into_iter().filter(is_spent).count(), RESERVE, "cancels while spent");
    println!("while spent: the TestRequest's reply and {RESERVE} cancels");

    // A heartbeat that the venue had to ask for does not count.
    let flood = &all[orders[0]..=orders[orders.len() - 1]];
    let unprompted: Vec<_> = flood.iter().filter(|arrival| !arrival.has("112", "TEST")).collect();
    let silence = unprompted.windows(2).map(|pair| pair[1].seconds_since(pair[0])).fold(0.0, f64::max);
    assert!(silence <= LONGEST_SILENCE_S, "no heartbeat for {silence:.2} s");
    println!("under the flood, never silent for over {silence:.2} s");

    let name = |&index: &usize| (all[index].number("34"), all[index].number("11"));
    let replayed = sent("D", true);
    // A new order can take a unit for which the replay was waiting. That one was not asked for.
    let before_the_request =
        log.lines().take_while(|line| !line.contains("\x0135=2\x01")).filter_map(read).count();
    let asked_for = orders.partition_point(|&index| index < before_the_request);
    assert!(
        replayed.len() >= asked_for
            && orders.iter().take(replayed.len()).map(name).eq(replayed.iter().map(name)),
        "{} of {asked_for} orders replayed",
        replayed.len(),
    );
    println!("all {} orders replayed, none gap-filled", replayed.len());

    // The orders were replayed only once, so the second request had none of them.
    assert_eq!((sent("H", false).len(), sent("H", true).len()), (1, 1), "status requests and their resends");
    println!("no order let out by the logon, the halt, or the resend in the halt");
}
