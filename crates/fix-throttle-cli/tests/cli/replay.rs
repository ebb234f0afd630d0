use crate::{TWO_A_SECOND, json, message, one, order, orders, pick, run};
use serde_json::json;

#[test]
fn it_says_which_limit_bound_and_when_it_was_busiest() {
    let config = "margin = 0\nlimit = [{ name = 'all', rate = '3/s' }, { name = 'quotes', rate = '9/min', messages = 'quote' }]";
    let quote = |seconds, entries| message("ME", "VENUE", "i", seconds, &format!("295={entries}|"));
    let log =
        [quote("00.000", 3), order("00.999", ""), quote("01.000", 3), quote("05.000", 3), quote("09.000", 1)]
            .concat();
    let report = json("", config, log);
    let limit =
        |index: usize| ["name", "size", "peak", "bound"].map(|key| report["limits"][index][key].clone());
    assert_eq!(json!([limit(0), limit(1)]), json!([["all", 3, 4, 1], ["quotes", 9, 10, 1]]));
    assert_eq!(
        report["limits"][0]["busiest"][0],
        json!({ "ending": "2027-01-04T09:00:00.999Z", "units": 4 })
    );
    assert_eq!(
        report["classes"][1],
        json!({ "class": "quote", "admitted": 3, "refused": 1, "expired": 0, "removed": 0 })
    );
}

#[test]
fn the_peak_is_exact_when_a_period_holds_more_than_stays_in_memory() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut times: Vec<u64> = (0..90_000).map(|_| rng.u64(..60_000_000)).collect();
    times.sort_unstable();
    let log: String =
        times.iter().map(|us| order(&format!("{:02}.{:06}", us / 1_000_000, us % 1_000_000), "")).collect();
    let peak = (0..times.len())
        .map(|last| last + 1 - times.partition_point(|us| us + 25_000_000 <= times[last]))
        .max();
    assert_eq!(json("", "limit = [{ name = 'a', rate = '9/25s' }]", log)["limits"][0]["peak"], json!(peak));
}

#[test]
fn queue_reports_delays_expiries_and_removals() {
    let mut log: String = (1..=7).map(|id| order("00.000", &format!("11={id}|"))).collect();
    log += &message("ME", "VENUE", "G", "00.100", "11=3b|41=3|");
    log += &message("ME", "VENUE", "F", "00.200", "11=3c|41=3b|");
    let config = format!("outbox.max_age = '1.5s'\n{TWO_A_SECOND}");
    let report = json("--queue", &config, &log);
    let figures = ["messages", "admitted", "expired", "removed", "refused"].map(|key| report[key].clone());
    assert_eq!(json!(figures), json!([9, 4, 2, 3, 0]));
    assert_eq!(json!([report["delay_ns"]["p50"], report["delay_ns"]["max"]]), json!([0, 1_000_000_000]));
    run("replay config.toml log --queue", &config, log).says(&["delay p50", "1.0s  1.0s\n", "held 7"]);
}

#[test]
fn a_queued_cancel_does_not_wait_for_its_orders_replaces() {
    let mut log: String = (1..=4).map(|id| order("00.000", &format!("11={id}|"))).collect();
    log.extend((0..40).map(|step| {
        let earlier = if step == 0 { "1".into() } else { format!("a{}", step - 1) };
        message("ME", "VENUE", "G", "00.100", &format!("11=a{step}|41={earlier}|"))
    }));
    log += &message("ME", "VENUE", "F", "00.200", "11=x|41=a39|");
    let report = json("--queue", "limit = [{ name = 'a', rate = '5/s', reserve = 1 }]", log);
    assert_eq!(json!([report["admitted"], report["removed"], report["delay_ns"]["max"]]), json!([5, 40, 0]));
}

#[test]
fn a_queue_that_would_outlast_the_clock_still_finishes() {
    let log = order("00", "").repeat(40);
    let report = json("--queue", "outbox.max_age = 'never'\nlimit = [{ name = 'a', rate = '1/3660d' }]", log);
    assert_eq!(json!([report["admitted"], report["refused"]]), json!([24, 16]));
}

#[test]
fn users_text_stays_text_in_the_plot_and_on_the_terminal() {
    let config = "limit = [{ name = '<script>&', rate = '1/s' }]";
    let log = message("\x1b[2J<b>", "VENUE", "D", "00", "").repeat(2);
    let outcome = run("replay config.toml log --plot plot.svg", config, &log).says(&["\\x1b[2J<b>"]);
    let svg = std::fs::read_to_string(outcome.folder.path().join("plot.svg")).unwrap();
    assert!(
        svg.contains("&lt;script&gt;&amp;")
            && svg.contains("<circle")
            && !svg.contains(['\x1b'])
            && !svg.contains("<b>")
    );
    run("replay config.toml log --plot log", config, log).fails(&["would overwrite an input"]);
}

#[test]
fn a_name_that_xml_forbids_is_spelt_out() {
    let config = "limit = [{ name = \"a\\uFFFF\\u202E\", rate = '1/s' }]";
    let outcome = run("replay config.toml log --plot plot.svg", config, order("00", ""));
    let svg = std::fs::read_to_string(outcome.folder.path().join("plot.svg")).unwrap();
    for text in [svg, outcome.out, run("check config.toml", config, "").out] {
        assert!(text.contains(r"a\u{ffff}\u{202e}") && !text.contains(['\u{ffff}', '\u{202e}']), "{text}");
    }
}

#[test]
fn a_long_plot_shows_the_time_of_day() {
    let svg = |last_s: u64| {
        let outcome = run(
            "replay config.toml log --plot p.svg",
            TWO_A_SECOND,
            orders([0, last_s * 1_000_000]).concat(),
        );
        std::fs::read_to_string(outcome.folder.path().join("p.svg")).unwrap()
    };
    assert!(svg(3 * 3600).contains("10:30") && svg(20).contains("seconds from 2027-01-04T09:00:00Z"));
}

#[test]
fn queue_shows_the_wait_of_cancels_apart_from_that_of_orders() {
    let log = order("00", "").repeat(6) + &message("ME", "VENUE", "F", "00.25", "");
    let waits =
        |keys| pick(&json("--queue", &one(keys), &log), "/classes/0/delay_ns/max /classes/1/delay_ns/max");
    assert_eq!(waits("rate = '3/s'"), json!([2_000_000_000, 750_000_000]));
    assert_eq!(waits("rate = '4/s', reserve = 1"), json!([1_250_000_000, 0]));
}
