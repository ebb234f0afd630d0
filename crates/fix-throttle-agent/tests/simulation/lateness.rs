//! The last moments of a loan, one exchange at a time.

use crate::venue::{MS, Rule, SECOND};
use fix_throttle::{Ledger, ManualClock, Message, Throttle};
use fix_throttle_agent::{Book, Borrower, GRACE_NS, Page, TERM_NS};
use std::time::Duration;

/// Two hosts of a window of 1,000 a second, with floors of 30 for orders.
struct Pair {
    clock: ManualClock,
    hosts: [(Throttle, Borrower); 2],
    book: Option<Book>,
}

impl Pair {
    /// The first host has borrowed all that it can, just now.
    fn new() -> Self {
        let clock = ManualClock::new(0);
        let hosts = ["a", "b"].map(|name| {
            let ledger = Ledger::in_memory(&clock);
            let throttle = ledger.throttle("session", &Rule::Window(1000).config(2)).unwrap();
            (throttle, Borrower::new(ledger.purses([].into_iter()).unwrap().remove(0), name))
        });
        let mut pair = Self { clock, hosts, book: None };
        pair.exchange(0, 0);
        pair.exchange(1, 0);
        pair.ask(0);
        pair
    }

    fn pass(&self, ns: u64) {
        self.clock.advance(Duration::from_nanos(ns));
    }

    fn exchange(&mut self, host: usize, reply_ns: u64) {
        let borrower = &mut self.hosts[host].1;
        let report = borrower.report().unwrap();
        let page = Page { now_ns: self.clock.now_ns(), book: self.book.take() };
        let (book, answer) = borrower.trade(&report, page).unwrap();
        self.clock.advance(Duration::from_nanos(reply_ns));
        borrower.accept(report, answer);
        self.book = Some(book);
    }

    /// Has a message refused, makes an exchange, and returns the room for orders.
    fn ask(&mut self, host: usize) -> u64 {
        assert!(self.hosts[host].0.send(Message::NEW_ORDER.with_weight(400), || ()).is_err());
        self.exchange(host, 0);
        self.hosts[host].0.headroom(Message::NEW_ORDER)
    }
}

#[test]
fn a_late_reply_does_not_lengthen_a_loan() {
    // It keeps the 370 that its refused message lacked.
    for (reply_ns, room) in [(SECOND - 1, 400), (SECOND, 30)] {
        let mut pair = Pair::new();
        pair.pass(100 * MS);
        pair.exchange(0, reply_ns);
        assert_eq!(pair.hosts[0].0.headroom(Message::NEW_ORDER), room);
    }
}

#[test]
fn a_silent_hosts_loan_counts_until_a_message_that_stalled_on_it_has_left_the_window() {
    let mut pair = Pair::new();
    // The term, the longest stall, the margin and the period.
    pair.pass(3 * SECOND + 50 * MS);
    assert_eq!(pair.ask(1), 30);
    pair.pass(10 * MS);
    assert_eq!(pair.ask(1), 1000 - 32 - 2);
}

#[test]
fn a_loan_that_has_ended_is_not_reported_as_spent_while_a_message_may_still_rest_on_it() {
    let mut pair = Pair::new();
    pair.hosts[0].0.approve(Message::NEW_ORDER.with_weight(400)).unwrap();
    let is_reported =
        [TERM_NS, GRACE_NS - 1, 1].map(|ns| (pair.pass(ns), pair.hosts[0].1.report()).1.is_some());
    assert_eq!(is_reported, [false, false, true]);
}

#[test]
fn a_host_that_leaves_hands_back_all_but_what_an_unwritten_message_rests_on() {
    let mut pair = Pair::new();
    pair.hosts[0].0.approve(Message::NEW_ORDER.with_weight(400)).unwrap();
    pair.hosts[0].1.leave();
    pair.exchange(0, 0);
    pair.pass(1500 * MS);
    assert_eq!(pair.ask(1), 966 - 370);
}

#[test]
fn what_a_silent_host_had_spent_does_not_count_again_when_it_is_back() {
    let mut pair = Pair::new();
    pair.hosts[0].0.send(Message::NEW_ORDER.with_weight(400), || ()).unwrap();
    pair.pass(2500 * MS);
    pair.exchange(0, 0);
    pair.pass(600 * MS);
    assert_eq!(pair.ask(1), 966);
}

#[test]
fn a_store_that_has_lost_its_book_frees_each_unit_a_period_after_it_was_spent() {
    let mut pair = Pair::new();
    for weight in [300, 50] {
        pair.hosts[0].0.send(Message::NEW_ORDER.with_weight(weight), || ()).unwrap();
        pair.exchange(0, 0);
        pair.pass(400 * MS);
    }
    pair.book = None;
    for host in [0, 1] {
        pair.hosts[host].1.purse().take_back(0);
        pair.exchange(host, 0);
    }
    pair.hosts[0].1.leave();
    pair.exchange(0, 0);
    pair.pass(300 * MS);
    assert_eq!(pair.ask(1), 966 - 50);
}

#[test]
fn a_store_that_has_lost_its_book_does_not_count_an_old_overdraft_again() {
    let mut pair = Pair::new();
    pair.hosts[0].0.send(Message::HEARTBEAT.with_weight(1500), || ()).unwrap();
    pair.exchange(0, 0);
    pair.pass(5 * SECOND);
    pair.book = None;
    pair.exchange(0, 0);
    assert_eq!(pair.ask(1), 966);
}
