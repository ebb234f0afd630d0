//! `--suggest`, and the use that is reported beside it.

use crate::{json, numbered, one, orders, pick, run};
use serde_json::{Value, json};

/// Each kind of limit, with `N` for the number that is varied, and the key of its suggestion.
const LIMITS: [(&str, &str); 14] = [
    ("rate = 'N/s'", "rate"),
    ("rate = 'N/100ms', reserve = 2", "rate"),
    ("rate = 'N/s', shared = true, reserve = 3", "rate"),
    ("rate = 'N/s', per = 55", "rate"),
    ("rate = 'N/s', per = 55, shared = true, cost.cancel = 2", "rate"),
    ("rate = 'N/2s', reset = '00:00Z', reserve = 1", "rate"),
    ("rate = 'N/s', burst = 40, reserve = 2", "rate"),
    ("rate = 'N/s', burst = 60, shared = true", "rate"),
    ("rate = 'N/s', burst = 30, per = 55", "rate"),
    ("rate = '20/s', burst = N, reserve = 2", "burst"),
    ("rate = '50/s', burst = N, shared = true", "burst"),
    ("rate = '5/s', burst = N, per = 55, shared = true", "burst"),
    ("outstanding = N", "outstanding"),
    ("outstanding = N, per = 55, reserve = 1", "outstanding"),
];

/// Two sessions with rushes, cancels and heartbeats. The venue answers each order a few messages later.
fn account(seed: u64) -> String {
    let (mut rng, mut us, mut log) = (fastrand::Rng::with_seed(seed), 0, String::new());
    for id in 1..400 {
        us += rng.u64(1..if id / 60 % 2 == 0 { 40_000 } else { 9_000 });
        let (from, symbol) = (["ME", "ME2"][id % 2], rng.u8(..3));
        let msg_type = rng.choice(["D", "D", "D", "D", "G", "F", "0"]).unwrap();
        log += &numbered(from, msg_type, id, us, &format!("11={id}|55={symbol}|"));
        if id > 10 {
            let reply = numbered("VENUE", "8", id, us, &format!("11={}|", id - 10));
            log += &reply.replace("56=ME|", &format!("56={from}|"));
        }
    }
    log
}

#[test]
fn the_suggested_number_refuses_nothing_and_one_less_does() {
    for (seed, (keys, key)) in (1..).zip(LIMITS) {
        let log = account(seed);
        let replay = |options: &str, count: u64| {
            let config = format!("limit = [{{ name = 'a', {} }}]", keys.replace('N', &count.to_string()));
            json(&format!("--all {options}"), &config, &log)
        };
        let suggestion = |from: u64| {
            let all = replay("--suggest", from)["limits"][0]["suggestions"].take();
            all.as_array().unwrap().iter().find(|one| one["key"] == key).unwrap().clone()
        };
        let found = suggestion(10);
        assert_eq!(suggestion(1000), found, "{keys}");
        let count = found["count"].as_u64().expect(keys);
        let outcome = |count| {
            let report = replay("", count);
            (report["refused"] != 0, report["limits"][0]["peak_use"]["percent"].as_u64().unwrap() > 100)
        };
        assert_eq!([outcome(count), outcome(count - 1)], [(false, false), (true, true)], "{keys}: {count}");
        let smaller = found["smaller"].as_array().unwrap();
        assert!(!smaller.is_empty(), "{keys}");
        for trial in smaller {
            assert_eq!(trial["refused"], replay("", trial["count"].as_u64().unwrap())["refused"], "{keys}");
        }
    }
}

#[test]
fn a_suggestion_takes_in_the_margin_the_reserve_and_the_room_for_heartbeats() {
    // 100 in any second, and 105 in a second and its margin.
    let log = orders((0..500).map(|count| count * 10_000)).concat();
    let count = |config: &str| json("--suggest", config, &log)["limits"][0]["suggestions"][0]["count"].take();
    assert_eq!(count(&one("rate = '9/s'")), 100);
    assert_eq!(count("heartbeat = 0\nlimit = [{ name = 'a', rate = '9/s' }]"), 105);
    assert_eq!(count("limit = [{ name = 'a', rate = '90/s', reserve = 7 }]"), 105 + 7 + 2);
    run("replay config.toml log --suggest", &one("rate = '9/s'"), &log)
        .says(&["rate = \"100/s\" is the smallest that refuses nothing", "50/s     250 (50.00%)"]);
}

#[test]
fn with_a_queue_the_smaller_sizes_show_their_delays() {
    let report = json("--suggest --queue", &one("rate = '1/s'"), orders([0; 20]).concat());
    assert_eq!(
        pick(
            &report["limits"][0]["suggestions"][0],
            "/count /smaller/2/count /smaller/2/delayed /smaller/2/delay_ns/max"
        ),
        json!([20, 10, 10, 1_000_000_000])
    );
}

#[test]
fn it_says_when_no_number_would_do_or_any_would() {
    let log = orders([0; 20]).concat();
    run("replay config.toml log --suggest", &one("rate = '5/s', burst = 10"), &log)
        .says(&["No value of rate at a burst of 10", "burst = 20 is the smallest"]);
    run("replay config.toml log --suggest", &one("rate = '5/s', messages = 'quote'"), &log)
        .says(&["could refuse none"]);
}

#[test]
fn a_log_that_outgrows_memory_gives_the_same_suggestion() {
    let times = (0..30_000).map(|count| count * 1000).chain([29_999_000; 77]);
    let report = json("--suggest", &one("rate = '9/s'"), orders(times).concat());
    assert_eq!(report["limits"][0]["suggestions"][0]["count"], 1077);
}

#[test]
fn a_bucket_that_refuses_is_over_its_limit_in_the_plot_too() {
    // Never more in a second than the burst, but three times the rate.
    let replay = |per_second: u64| {
        let log = orders((0..60 * per_second).map(|count| count * 1_000_000 / per_second)).concat();
        let outcome = run("replay deribit log --json --plot plot.svg", "", log);
        let svg = std::fs::read_to_string(outcome.folder.path().join("plot.svg")).unwrap();
        let report: Value = outcome.json();
        let percent = report["limits"][0]["peak_use"]["percent"].as_u64().unwrap();
        assert!(svg.contains(&format!("peak use {percent}%")));
        [report["refused"] != 0, percent > 100, svg.contains("<circle")]
    };
    assert_eq!([replay(15), replay(4)], [[true; 3], [false; 3]]);
}

#[test]
fn an_initial_runs_from_the_first_message_even_if_the_limit_does_not_count_that() {
    let log = numbered("ME", "A", 1, 0, "") + &numbered("ME", "D", 2, 60_000_000, "");
    let report = json("--suggest", &one("rate = '9/s', initial = 0, messages = 'order'"), log);
    assert_eq!(pick(&report, "/refused /limits/0/suggestions/0/count"), json!([0, 1]));
}
