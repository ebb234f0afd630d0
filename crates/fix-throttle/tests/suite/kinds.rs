//! Limits per key, by the calendar and on outstanding units, by example; and the venue's own count.

use crate::{MS, ORDER, SECOND, drain, encode, one, parse, refused_for, send, start, with_defaults};
use fix_throttle::{
    Config, Key, Ledger, LedgerErrorKind, ManualClock, Message, Outbox, Polled, Retry, Throttle,
    ThrottleGroup,
};
use std::time::Duration;

const HOUR: u64 = 3600 * SECOND;

fn order(symbol: impl ToString) -> Message {
    ORDER.with_key(Key::new(55, symbol.to_string()))
}

#[test]
fn asking_tells_a_wait_for_an_answer_from_any_other() {
    let config = parse("limit = [{ name = 'a', outstanding = 1 }, { name = 'b', rate = '1/s' }]");
    let ((mut throttle, _), mut outbox) = (start(&config), Outbox::new(&config));
    send(&mut throttle, ORDER, 1);
    outbox.push(&mut throttle, ORDER, None, ()).unwrap();
    let second = Duration::from_secs(1);
    for retry in [Retry::AfterAnswer, Retry::After(second)] {
        assert_eq!(
            [ORDER, ORDER.with_weight(2)].map(|order| throttle.retry_for(order)),
            [retry, Retry::Never]
        );
        assert_eq!(outbox.poll(&mut throttle.batch()), Polled::Wait(second));
        assert_eq!(outbox.awaits_answer(), retry == Retry::AfterAnswer);
        throttle.answered(ORDER);
    }
}

#[test]
fn one_verdict_covers_a_key_and_its_session_or_neither() {
    let limits =
        "{ name = 'pair', rate = '1/s', burst = 3, per = 55 }, { name = 'session', rate = '5/100ms' }";
    let (mut throttle, clock) = start(&parse(&format!("limit = [{limits}]")));
    assert_eq!([order("A"), order("B")].map(|order| drain(&mut throttle, order)), [3, 2]);
    for (symbol, limit) in [("A", "pair"), ("B", "session"), ("C", "session"), ("C", "session")] {
        assert_eq!(throttle.admit(order(symbol)).unwrap_err().limit(), Some(limit));
    }
    clock.set(100 * MS);
    assert_eq!([order("A"), order("B"), order("C")].map(|order| drain(&mut throttle, order)), [0, 1, 3]);
}

#[test]
fn messages_with_no_key_share_one_count_and_only_that_keeps_room_for_heartbeats() {
    let (mut throttle, _) = start(&with_defaults("limit = [{ name = 'a', rate = '50/s', per = 55 }]"));
    let other_tag = ORDER.with_key(Key::new(1, "A"));
    assert_eq!(
        [ORDER, order(""), other_tag, order("A")].map(|order| drain(&mut throttle, order)),
        [48, 0, 0, 50]
    );
}

#[test]
fn keys_are_read_from_their_tags_and_long_values_stay_apart() {
    let (mut throttle, _) = start(&parse(
        "limit = [{ name = 'a', rate = '1/s', per = 55 }, { name = 'b', rate = '2/s', per = 1 }]",
    ));
    let mut offer = |fields: &str| {
        let message = throttle.read_fix(&encode(&format!("35=D|95=6|96=|55=Z||{fields}|"))).unwrap();
        throttle.admit(message).err().map(|refusal| refusal.limit().unwrap().to_owned())
    };
    let long = ["BTC-27DEC27-100000-C", "BTC-27DEC27-100000-P"];
    let offers = [
        format!("1=x|55={}", long[0]),
        format!("55={}|1=x", long[1]),
        "55=A|1=x".into(),
        "55=A|1=y|55=B".into(),
        "55=A|1=z".into(),
    ];
    assert_eq!(offers.map(|fields| offer(&fields)), [None, None, Some("b".into()), None, Some("a".into())]);
    assert_eq!(
        ["ETH/USD", "14-bytes-whole", long[0]].map(|value| Key::new(55, value).to_string()),
        ["ETH/USD", "14-bytes-whole", "BTC-27D..."]
    );
}

#[test]
fn ten_thousand_keys_fit_and_a_full_table_refuses_until_a_key_has_rested() {
    for keys in ["rate = '1/s'", "rate = '1/s', burst = 1", "rate = '1/s', reset = '00:00Z'"] {
        let (mut throttle, clock) = start(&one(&format!("{keys}, per = 55")));
        (0..10_000).for_each(|symbol| send(&mut throttle, order(symbol), 1));
        let refusal = (10_000..16_000).find_map(|symbol| throttle.admit(order(symbol)).err()).unwrap();
        assert!(refusal.is_table_full() && refusal.to_string().contains("too many keys in use"), "{refusal}");
        assert_eq!(refusal.retry_after(), Some(Duration::from_secs(1)));
        assert!(
            (0..10_000)
                .all(|symbol| throttle.admit(order(symbol)).is_err_and(|refusal| !refusal.is_table_full()))
        );
        clock.set(SECOND);
        (40_000..50_000).for_each(|symbol| assert_eq!(drain(&mut throttle, order(symbol)), 1));
        let keys = throttle.monitor().read().limits[0].keys.unwrap();
        assert_eq!((keys.tag, keys.in_use, keys.most), (55, 10_000, 10_000));
    }
}

#[test]
fn a_full_table_passes_a_cancel_and_counts_it_against_whichever_key_comes_next() {
    let (mut throttle, clock) = start(&one("rate = '3/s', reserve = 1, per = 55, keys = 1"));
    ["A", "B"].into_iter().for_each(|symbol| send(&mut throttle, order(symbol), 1));
    clock.set(500 * MS);
    assert_eq!(
        (drain(&mut throttle, order("C")), drain(&mut throttle, Message::CANCEL.with_key(Key::new(55, "C")))),
        (0, 3)
    );
    clock.set(SECOND);
    assert_eq!(refused_for(&mut throttle, order("C")), Some(500 * MS));
}

#[test]
fn initial_holds_for_each_key_and_a_limit_that_gains_a_tag_keeps_its_use_in_each() {
    let (mut throttle, clock) = start(&one("rate = '1/s', burst = 9, initial = 2, per = 55"));
    assert_eq!(drain(&mut throttle, order("A")), 2);
    clock.set(3 * SECOND);
    assert_eq!([order("A"), order("B"), ORDER].map(|order| drain(&mut throttle, order)), [3, 5, 5]);

    let (mut throttle, _) = start(&one("rate = '9/s'"));
    send(&mut throttle, order("A"), 7);
    throttle.controller().unwrap().reload(&one("rate = '9/s', per = 55"));
    assert_eq!([order("A"), order("B")].map(|order| drain(&mut throttle, order)), [2, 2]);
}

#[test]
fn a_keyed_bucket_that_is_retuned_again_and_again_goes_on_earning() {
    let config = |rate: u64| one(&format!("rate = '{rate}/s', burst = 10, initial = 0, per = 55, keys = 9"));
    let (mut throttle, clock) = start(&config(10));
    let (mut controller, mut sent) = (throttle.controller().unwrap(), 0);
    for step in 1..=1200 {
        clock.set(step * 50 * MS);
        controller.reload(&config(10 + step % 2));
        sent += drain(&mut throttle, order("A"));
    }
    assert!((599..=630).contains(&sent), "{sent}");
}

#[test]
fn sessions_share_each_key_and_must_agree_on_the_tag() {
    let (ledger, config) = (Ledger::in_memory(&ManualClock::new(0)), Config::preset("nyse-pillar").unwrap());
    let shared = |per: u32| one(&format!("rate = '1/s', burst = 5, shared = true, keys = 9, per = {per}"));
    let [mut first, mut second] = ["one", "two"].map(|name| ledger.throttle(name, &shared(55)).unwrap());
    send(&mut first, order("A"), 3);
    assert_eq!([order("A"), order("B")].map(|order| drain(&mut second, order)), [2, 5]);
    for other in [shared(1), one("rate = '1/s', burst = 5, shared = true")] {
        let error = ledger.throttle("three", &other).unwrap_err();
        assert!(
            error.kind() == LedgerErrorKind::Conflict && error.to_string().contains("per tag 55"),
            "{error}"
        );
    }
    assert!(ledger.throttle("three", &config).is_ok());
}

#[test]
fn a_day_that_is_spent_at_eleven_is_free_at_midnight() {
    for (reset, wait_ns) in
        [("00:00Z", HOUR), ("17:00-05:00", 23 * HOUR), (" 0:30 utc+1 ", HOUR / 2), ("23:00:01z", SECOND)]
    {
        let (mut throttle, clock) =
            start(&one(&format!("rate = '5000000000000/d', cost = 1000000, reset = '{reset}'")));
        clock.set(20_000 * 24 * HOUR + 23 * HOUR);
        assert_eq!(drain(&mut throttle, ORDER.with_weight(1_000_000)), 5);
        assert_eq!(refused_for(&mut throttle, ORDER), Some(wait_ns), "{reset}");
        clock.advance(Duration::from_nanos(wait_ns));
        assert_eq!(throttle.headroom(ORDER), 5_000_000);
    }
    assert!(one("rate = '5000000000000/d', reset = '00:00Z'").sizing().all(|sizing| sizing.bytes < 4000));
}

#[test]
fn a_message_within_the_margin_of_a_boundary_counts_on_both_sides() {
    let config = parse("margin = '50ms'\nlimit = [{ name = 'a', rate = '5/10s', reset = '00:00Z' }]");
    for (at_ns, counts_in_the_next, waits_for_the_last) in
        [(9950 * MS - 1, 0, true), (9950 * MS, 2, true), (10_050 * MS - 1, 2, true), (10_050 * MS, 2, false)]
    {
        let (mut throttle, clock) = start(&config);
        send(&mut throttle, ORDER, 3);
        clock.set(at_ns);
        send(&mut throttle, ORDER, 2);
        assert_eq!(throttle.headroom(ORDER) == 0, waits_for_the_last, "{at_ns}");
        clock.set(10_050 * MS);
        assert_eq!(drain(&mut throttle, ORDER), 5 - counts_in_the_next, "{at_ns}");
    }
}

#[test]
fn outstanding_units_come_back_with_answers_or_a_disconnect_and_not_with_time() {
    let config = with_defaults("limit = [{ name = 'a', outstanding = 5, reserve = 1, messages = 'all' }]");
    let (mut throttle, clock) = start(&config);
    send(&mut throttle, Message::HEARTBEAT, 9);
    assert_eq!(drain(&mut throttle, ORDER.with_weight(2)), 2);
    clock.set(99 * HOUR);
    let mut throttle = Throttle::restore_with_clock(&config, &throttle.snapshot(), &clock).unwrap();
    let retries = [1, 5].map(|weight| throttle.admit(ORDER.with_weight(weight)).unwrap_err().retry());
    assert_eq!((retries, throttle.headroom(Message::CANCEL)), ([Retry::AfterAnswer, Retry::Never], 1));
    throttle.answered(ORDER.with_weight(2));
    assert_eq!(drain(&mut throttle, ORDER), 2);
    throttle.disconnected();
    throttle.answered(ORDER);
    assert_eq!(drain(&mut throttle, ORDER), 4);
}

#[test]
fn answers_in_any_order_free_all_that_a_key_sent_before_and_after_it_had_a_place() {
    let (mut throttle, _) = start(&one("outstanding = 4, per = 55, keys = 1"));
    let cancel = Message::CANCEL.with_key(Key::new(55, "C"));
    [order("A"), order("B"), cancel].into_iter().for_each(|message| send(&mut throttle, message, 1));
    throttle.answered(order("A"));
    send(&mut throttle, order("C").with_weight(3), 1);
    [cancel, order("C").with_weight(3)].into_iter().for_each(|message| throttle.answered(message));
    assert_eq!(drain(&mut throttle, order("C")), 4);
}

#[test]
fn a_limit_that_is_removed_and_brought_back_has_nothing_outstanding() {
    let (mut throttle, _) = start(&one("outstanding = 4"));
    let mut controller = throttle.controller().unwrap();
    send(&mut throttle, ORDER, 3);
    controller.reload(&one("rate = '9/s'"));
    (0..3).for_each(|_| throttle.answered(ORDER));
    controller.reload(&one("outstanding = 4"));
    assert_eq!(drain(&mut throttle, ORDER), 4);
}

#[test]
fn an_outbox_waits_for_an_answer_and_one_spent_key_neither_holds_nor_crowds_out_another() {
    let config = parse("outbox.capacity = 8\nlimit = [{ name = 'a', outstanding = 1, per = 55, keys = 9 }]");
    let ((mut throttle, _), mut outbox) = (start(&config), Outbox::new(&config));
    let taken = (0..9).filter(|&number| outbox.push(&mut throttle, order("A"), None, number).is_ok()).count();
    assert_eq!((taken, outbox.push(&mut throttle, order("B"), None, 9).is_ok()), (4, true));
    let wait = || Polled::Wait(Duration::from_secs(1));
    assert_eq!(
        [(); 3].map(|()| outbox.poll(&mut throttle.batch())),
        [Polled::Released(0), Polled::Released(9), wait()]
    );
    throttle.answered(order("A"));
    assert_eq!([(); 2].map(|()| outbox.poll(&mut throttle.batch())), [Polled::Released(1), wait()]);
}

#[test]
fn a_throttle_group_s_cap_becomes_a_limit_on_outstanding_units() {
    let group = |cap: u32| format!("1610=1|1612=1|1613={cap}|1618=1|1619=D|").replace('|', "\x01");
    let mut config = one("rate = '99/s'");
    for cap in [3, 7] {
        config = ThrottleGroup::from_fix(group(cap).as_bytes(), None).unwrap().apply_to(&config).unwrap();
        let (mut throttle, _) = start(&config);
        assert_eq!((config.rules().limits.len(), drain(&mut throttle, ORDER)), (2, cap as usize));
        assert!(throttle.admit(Message::CANCEL).is_ok());
    }
}

#[test]
fn the_venue_s_count_raises_each_kind_and_never_lowers_it() {
    let kinds =
        ["rate = '9/s'", "rate = '9/s', burst = 9", "rate = '9/s', reset = '00:00Z'", "outstanding = 9"];
    for (keys, more) in kinds
        .into_iter()
        .flat_map(|keys| ["", ", shared = true", ", per = 55, keys = 9"].map(|more| (keys, more)))
    {
        let mut throttle =
            Ledger::in_memory(&ManualClock::new(0)).throttle("one", &one(&format!("{keys}{more}"))).unwrap();
        let key = if more.contains("per") { Key::new(55, "A") } else { Key::NONE };
        send(&mut throttle, order("A"), 1);
        throttle.begin_batch();
        throttle.approve(order("A")).unwrap();
        assert!(throttle.raise_key("a", key, 6) && throttle.raise_key("a", key, 4));
        throttle.book();
        assert_eq!(throttle.headroom(order("A")), 3, "{keys}{more}");
        assert!(throttle.refund_key("a", key, 2));
        assert_eq!(throttle.headroom(order("A")), 5, "{keys}{more}");
        assert!(throttle.raise_key("a", key, u64::MAX) && throttle.headroom(order("A")) == 0);
        assert!(!throttle.raise("b", 1) && !throttle.raise_key("a", Key::new(1, "A"), 1));
    }
}

#[test]
fn keys_that_contradict_each_other_are_errors_that_name_the_cause() {
    for (keys, cause) in [
        ("outstanding = 5\nrate = '5/s'", "line 4: limit \"a\": rate contradicts outstanding"),
        ("outstanding = 5\nburst = 5", "burst contradicts outstanding"),
        ("outstanding = 5\nreset = '00:00Z'", "reset contradicts outstanding"),
        ("outstanding = 5\ninitial = 0", "initial contradicts outstanding"),
        ("outstanding = 0", "outstanding 0: it must be from 1"),
        ("rate = '5/s'\nburst = 5\nreset = '00:00Z'", "line 5: limit \"a\": reset contradicts burst"),
        ("rate = '5/7s'\nreset = '00:00Z'", "the period must divide the day"),
        ("rate = '5/2d'\nreset = '00:00Z'", "the period must divide the day"),
        ("rate = '5/d'\nreset = '00:00'", "a time with its zone"),
        ("rate = '5/d'\nreset = '24:00Z'", "a time with its zone"),
        ("rate = '5/d'\nreset = '17:00 America/Chicago'", "does not follow daylight saving"),
        ("rate = '5/s'\nper = 'symbol'", "a tag's number, such as 55"),
        ("rate = '5/s'\nper = 0", "tags start at 1"),
        ("rate = '5/s'\nkeys = 9", "keys needs per"),
        ("rate = '5/s'\nper = 55\nkeys = 1000001", "from 1 to 1000000"),
        ("rate = '99/s'\nper = 55\nkeys = 1000000", "the most is 400; lower keys"),
    ] {
        let error = format!("[[limit]]\nname = 'a'\n{keys}").parse::<Config>().unwrap_err().to_string();
        assert!(error.contains(cause), "{keys}: {error}");
    }
    let three: String =
        (1..=3).map(|tag| format!("[[limit]]\nname = '{tag}'\nrate = '1/s'\nper = {tag}\n")).collect();
    assert!(three.parse::<Config>().unwrap_err().to_string().contains("the most is 2 tags"));
    let wide = "margin = '3s'\nlimit = [{ name = 'a', rate = '5/10s', reset = '00:00Z' }]";
    assert!(wide.parse::<Config>().unwrap_err().to_string().contains("over a quarter of the period"));
}

#[test]
fn a_limit_that_changes_its_tag_gives_each_new_key_the_use_of_the_fullest_old_one() {
    let (mut throttle, _) = start(&one("rate = '9/s', per = 55, keys = 9"));
    send(&mut throttle, order("A"), 7);
    throttle.controller().unwrap().reload(&one("rate = '9/s', per = 1, keys = 9"));
    assert_eq!(drain(&mut throttle, ORDER.with_key(Key::new(1, "x"))), 2);
}

#[test]
fn a_config_tells_that_only_messages_with_no_key_leave_room_for_heartbeats() {
    let config = with_defaults(
        "limit = [{ name = 'a', rate = '50/s', reserve = 5, per = 55 }, { name = 'b', rate = '50/s' }]",
    );
    let kept = [ORDER, order("A")].map(|order| config.kept_from(order).collect::<Vec<_>>());
    assert_eq!(kept, [[Some(7), Some(2)], [Some(5), Some(2)]]);
}
