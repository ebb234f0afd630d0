use crate::{MS, ORDER, SECOND, drain, of_type, refused_for, send, start};
use fix_throttle::{Config, Message, PRESETS};

/// Checks the burst from rest, and the wait for one more.
#[track_caller]
fn assert_rule(preset: &str, message: Message, burst: usize, wait_ns: u64) {
    let (mut throttle, _) = start(&Config::preset(preset).unwrap());
    assert_eq!((drain(&mut throttle, message), refused_for(&mut throttle, message)), (burst, Some(wait_ns)));
}

/// How many fewer orders fit after one such message.
fn orders_displaced(preset: &str, message: Message) -> u64 {
    let (mut throttle, _) = start(&Config::preset(preset).unwrap());
    let before = throttle.headroom(ORDER);
    send(&mut throttle, message, 1);
    before - throttle.headroom(ORDER)
}

#[test]
fn the_window_venues_allow_their_count_in_their_period_and_margin() {
    assert_rule("nyse-pillar", ORDER, 500, 102 * MS);
    assert_rule("cboe-equities", ORDER, 5000, 1002 * MS);
    assert_rule("eurex-eti", ORDER, 150, 1002 * MS);
    assert_rule("binance-spot", ORDER, 10_000, 10_050 * MS);
    assert_rule("coinbase-exchange", ORDER, 100, 1050 * MS);
    assert_rule("Coinbase-International", ORDER, 800, 1050 * MS);
}

#[test]
fn cme_counts_three_groups_of_messages_over_three_seconds() {
    for (msg_types, count) in [("D G H R s c AF", 1500), ("F CA", 3000), ("i Z", 1050)] {
        msg_types
            .split(' ')
            .for_each(|own| assert_rule("cme-globex", of_type(own).with_weight(7), count, 3002 * MS));
    }
    assert_eq!(
        [Message::CANCEL, of_type("H")].map(|message| orders_displaced("cme-globex", message)),
        [0, 1]
    );
}

#[test]
fn the_bucket_venues_allow_their_burst_and_then_their_rate() {
    assert_rule("deribit", ORDER, 20, 250 * MS);
    assert_rule("kalshi", ORDER, 10, 150 * MS);
    assert_rule("kalshi", Message::MASS_CANCEL, 1, 1050 * MS);
    assert_rule("kraken-spot", ORDER, 60, 1050 * MS);
    assert_rule("kraken-spot", Message::CANCEL, 7, 4 * SECOND + 50 * MS);
}

#[test]
fn admin_is_free_only_where_the_venue_says_so_and_resends_never_are() {
    for (name, _) in PRESETS {
        let free = ["cboe-equities", "cme-globex", "kalshi", "kraken-spot"].contains(name);
        assert_eq!(orders_displaced(name, Message::HEARTBEAT), u64::from(!free), "{name}");
        assert_eq!(
            orders_displaced(name, ORDER.resent()),
            if *name == "kraken-spot" { 8 } else { 1 },
            "{name}"
        );
    }
    assert_eq!(orders_displaced("kalshi", of_type("A")), 1);
}

#[test]
fn each_states_its_source_and_what_it_cannot_cover() {
    for (name, text) in PRESETS {
        assert!(
            ["# Source: ", "# Confirm ", "# Not covered: ", "\nmargin = "]
                .iter()
                .all(|part| text.contains(part)),
            "{name}"
        );
    }
    assert!(Config::preset("nyse").unwrap_err().to_string().contains("nyse-pillar"));
}
