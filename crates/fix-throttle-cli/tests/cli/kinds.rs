//! Limits per key, on the calendar and on outstanding units.

use crate::{json, message, one, order, pick, run};
use serde_json::json;

const SECOND_NS: u64 = 1_000_000_000;

fn reply(msg_type: &str, seconds: &str, rest: &str) -> String {
    message("VENUE", "ME", msg_type, seconds, rest)
}

#[test]
fn check_explains_them() {
    run("check config.toml", &one("rate = '1/s', burst = 60, per = 55, keys = 500"), "").says(&[
        "for each value of tag 55",
        "500 keys in use",
        "without tag 55",
        "kB of memory",
    ]);
    run("check config.toml", "limit = [{ name = 'a', rate = '50/10s', reset = '17:00-05:00' }]", "").says(&[
        "at 22:00 UTC and every 10s",
        "sustains   5 units a second",
        "up to 50 in each period, so 100 around a reset",
        "counts in both periods",
    ]);
    let outcome = run("check config.toml", &one("outstanding = 1024"), "")
        .says(&["at most 1024 units", "your program reports an answer"]);
    assert!(!outcome.out.contains("0/s") && !outcome.out.contains("sustains"), "{}", outcome.out);
}

#[test]
fn bench_times_them() {
    for keys in
        ["rate = '5/s', burst = 9, per = 55", "rate = '5/10s', reset = '00:00Z'", "outstanding = 2, per = 1"]
    {
        run("bench config.toml", &format!("limit = [{{ name = 'a', {keys} }}]"), "").says(&["\nrefusal"]);
    }
}

#[test]
fn a_keyed_limit_reports_its_busiest_key() {
    let sent = [("00", "A"), ("00", "\x1bB"), ("00", "A"), ("05", "\x1bB"), ("05", "\x1bB"), ("05", "\x1bB")];
    let log = sent.map(|(seconds, symbol)| order(seconds, &format!("55={symbol}|55=Z|"))).concat();
    let config = one("rate = '2/s', per = 55");
    let limit = &json("", &config, &log)["limits"][0];
    assert_eq!(
        pick(limit, "/bound /peak /keys/busiest /busiest/1"),
        json!([1, 3, "\x1bB", { "ending": "2027-01-04T09:00:00Z", "units": 1 }])
    );
    assert_eq!(pick(&json("--queue", &config, &log), "/admitted /delay_ns/max"), json!([6, SECOND_NS]));
    run("replay config.toml log --plot plot.svg", &config, log)
        .says(&["peak use 150%", r"peak demand 3 in 1s for 55=\u{1b}B"]);
    run("replay config.toml log", &config, order("00", "")).says(&["for messages without tag 55"]);
}

#[test]
fn keys_that_have_rested_make_room_and_too_many_at_once_are_reported() {
    let mut log = order("00", "55=HOT|").repeat(3);
    log.extend(
        (0..60_000).map(|id| order(&format!("{:02}.{:03}", id / 1000, id % 1000), &format!("55={id}|"))),
    );
    let figures = |keys| pick(&json("", &one(keys), &log)["limits"][0], "/peak /keys/busiest /keys/left_out");
    assert_eq!(figures("rate = '9/s', per = 55"), json!([3, "HOT", 0]));
    assert_eq!(figures("rate = '9/min', per = 55"), json!([3, "HOT", 10_001]));
    run("replay config.toml log", &one("rate = '9/s', per = 55, keys = 10"), log).says(&["raise its `keys`"]);
}

#[test]
fn a_calendar_limit_goes_by_the_logs_utc_time() {
    let log = ["08", "09", "09.999", "10", "10", "11"].map(|seconds| order(seconds, "")).concat();
    let figures = |reset| {
        let config = one(&format!("rate = '3/10s', reset = '{reset}'"));
        pick(&json("", &config, &log), "/refused /limits/0/peak /limits/0/most_per_period")
    };
    assert_eq!([figures("00:00Z"), figures("00:00:05Z")], [json!([0, 3, 3]), json!([3, 6, 3])]);
}

#[test]
fn a_leap_second_belongs_to_the_period_before_it_and_moves_no_reset() {
    let log = ["00:59", "00:60.5", "01:00", "01:59.5", "02:00"]
        .map(|time| order("00", "").replace("09:00:00", &format!("09:{time}")));
    let report = json("", &one("rate = '1/min', reset = '00:00Z'"), log.concat());
    assert_eq!(pick(&report, "/admitted /limits/0/peak /time_backwards"), json!([3, 2, 0]));
}

#[test]
fn only_the_first_reply_from_the_other_direction_frees_a_unit() {
    let admitted = |between: &[String]| {
        let first = order("00", "34=7|11=a|") + &message("ME", "VENUE", "S", "00", "34=8|117=q|");
        let log = first + &between.concat() + &order("09", "").repeat(2);
        json("--sender ME", &one("outstanding = 2"), log)["admitted"].as_u64().unwrap() - 2
    };
    let [filled, quoted] = [reply("8", "01", "11=a|"), reply("AI", "01", "117=q|")];
    assert_eq!(admitted(&[reply("8", "01", "11=q|"), message("OTHER", "ME", "8", "01", "11=a|")]), 0);
    assert_eq!(admitted(&[filled.clone(), filled.clone(), reply("3", "01", "45=7|")]), 1);
    assert_eq!(admitted(&[filled, quoted]), 2);
    assert_eq!(admitted(&[reply("3", "59", "45=008|"), reply("j", "01", "379=a|")]), 2);
    assert_eq!(admitted(&[reply("5", "01", "")]), 2);
    assert_eq!(admitted(&[message("ME", "VENUE", "A", "01", "")]), 3);
}

#[test]
fn the_answer_to_a_refused_message_frees_nothing() {
    let log = [order("00", "11=a|"), order("00", "11=b|"), reply("8", "01", "11=b|"), order("02", "11=c|")]
        .concat();
    assert_eq!(
        pick(&json("", &one("outstanding = 1"), &log), "/admitted /limits/0/peak /answers"),
        json!([1, 2, { "answered": 1, "unanswered": 2, "stranded": 0 }])
    );
    run("replay config.toml log", &one("outstanding = 1"), log)
        .says(&["no answer to 2 messages", "peak demand 2 unanswered"]);
}

#[test]
fn a_queued_message_is_answered_as_long_after_its_release_as_in_the_log() {
    let ids = ["11=a|55=X|", "11=b|55=X|", "11=c|55=X|"];
    let log = ids.map(|id| order("00", id)).concat() + &ids.map(|id| reply("8", "02.5", id)).concat();
    for keys in ["outstanding = 1", "outstanding = 1, per = 55"] {
        assert_eq!(
            pick(&json("--queue", &one(keys), &log), "/admitted /delay_ns/max"),
            json!([3, 5 * SECOND_NS])
        );
    }
}

#[test]
fn a_queue_ends_when_no_answer_comes_however_long_the_log_is_silent() {
    let log = order("00", "55=X|").repeat(3) + &order("00", "55=X|").replace("2027", "2199");
    for config in [one("outstanding = 1"), one("outstanding = 1, per = 55, shared = true")] {
        assert_eq!(
            pick(&json("--queue", &config, &log), "/admitted /refused /answers/stranded"),
            json!([1, 3, 3])
        );
        run("replay config.toml log --queue", &config, &log)
            .says(&["holds no answers", "3 messages were left queued"]);
    }
}

#[test]
fn check_explains_a_limit_across_hosts_and_replay_takes_it_whole() {
    let config = one("rate = '100/s', reserve = 6, shared = true, hosts = 3");
    run("check config.toml", &config, "").says(&[
        "lends      88 units to the agents of 3 hosts",
        "fits       no order of over 46 units",
        "each host a floor of 4 units, which\n  keeps      2 units for cancels",
    ]);
    let log = message("ME", "VENUE", "D", "00.000", "").repeat(100);
    run("replay config.toml log --json", &config, log).says(&[r#""admitted":94,"refused":6"#]);
}
