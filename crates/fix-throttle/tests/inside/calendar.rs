//! A calendar that is stepped, which supplied time cannot be.

use crate::config::{Config, Limit, Rules};
use crate::limits::Limits;
use crate::message::Message;
use crate::meter::Now;
use crate::units::bounds::{EPOCH_NS, SECOND_NS};
use std::time::Duration;

/// One order in ten seconds, on a calendar that reads 0 at the epoch.
fn limits(reset: Option<Duration>) -> Limits {
    let config = Config::new(Rules {
        limits: vec![Limit { reset, ..Limit::new("a", "1/10s".parse().unwrap()) }],
        margin: Some(Duration::ZERO),
        heartbeat: Duration::ZERO,
        ..Rules::default()
    })
    .unwrap();
    let none = Limits::saved(&config, Vec::new(), Vec::new());
    let mut limits = none.plan(&config, 1, false, None).build_private();
    limits.take_over(&none, Now { ns: EPOCH_NS, calendar_offset_ns: EPOCH_NS.wrapping_neg() });
    limits
}

#[test]
fn a_calendar_that_is_set_back_holds_a_spent_period_until_its_new_end() {
    assert!(!limits(None).has_calendars());
    let mut limits = limits(Some(Duration::ZERO));
    assert!(limits.has_calendars());
    let ns = EPOCH_NS + 5 * SECOND_NS;
    limits.note_calendar(Now { ns, calendar_offset_ns: (EPOCH_NS + 3 * SECOND_NS).wrapping_neg() });
    assert!(limits.obstacle_or_take(Message::NEW_ORDER, ns).is_none());
    limits.book_held(ns);
    assert_eq!(limits.earliest_ns(Message::NEW_ORDER, ns), EPOCH_NS + 13 * SECOND_NS);
}
