//! Logs as they are kept: rotated, compressed, repeated, cut and out of order.

use crate::{TWO_A_SECOND, json, numbered, one, orders, pick, run, run_among};
use serde_json::{Value, json};
use std::io::Write;

/// Twenty orders: twelve 300 ms apart, and then eight in 70 ms.
fn twenty() -> Vec<String> {
    orders((0..12).map(|count| 1000 + count * 300_000).chain((0..8).map(|count| 9_000_000 + count * 10_000)))
}

fn figures(report: &Value) -> Value {
    pick(report, "/messages /refused /limits/0/peak /first /last")
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn zstd(text: &str) -> Vec<u8> {
    zstd::encode_all(text.as_bytes(), 1).unwrap()
}

#[test]
fn files_are_merged_by_time_in_any_order_and_any_compression() {
    let (lines, clean) = (twenty(), json("", TWO_A_SECOND, twenty().concat()));
    let every_third = |start: usize| lines[start..].iter().step_by(3).cloned().collect::<String>();
    let rotated = [&lines[..5], &lines[5..15], &lines[15..]].map(<[String]>::concat);
    for [a, b, c] in [rotated, [0, 1, 2].map(every_third)] {
        let (b, c) = (gzip(&b), zstd(&c));
        let files = [("config.toml", TWO_A_SECOND.as_bytes()), ("b", &b), ("c", &c), ("a", a.as_bytes())];
        for order in ["a b c", "c b a", "b - c"] {
            assert_eq!(
                run_among(&format!("replay config.toml --json {order}"), &files).json(),
                clean,
                "{order}"
            );
        }
    }
    // As `cat` joins them.
    for pack in [gzip, zstd] {
        let joined = [pack(&lines[..9].concat()), pack(&lines[9..].concat())].concat();
        assert_eq!(run("replay config.toml - --json", TWO_A_SECOND, joined).json(), clean);
    }
}

#[test]
fn a_file_that_cannot_be_read_whole_is_an_error_and_not_a_quiet_day() {
    let log = twenty().concat();
    for mut damaged in [gzip(&log), zstd(&log)] {
        damaged.truncate(damaged.len() - 20);
        run("replay config.toml log", TWO_A_SECOND, damaged).fails(&["log: "]);
    }
    let beside = |other: &[u8]| {
        let files = [("config.toml", TWO_A_SECOND.as_bytes()), ("other", other), ("log", log.as_bytes())];
        run_among("replay config.toml log other", &files)
    };
    beside(b"BZh91AY&SY\x00\x02").fails(&["other: ", "not text, gzip or zstd"]);
    beside(log.replace('|', "").as_bytes()).fails(&["other: ", "separators"]);
    beside(b"started\n").says(&["no FIX in 1 of the files"]);
    run("replay config.toml log ./log", TWO_A_SECOND, &log).fails(&["given twice"]);
}

#[test]
fn what_a_logger_does_to_the_lines_changes_no_figure() {
    let clean = json("", TWO_A_SECOND, twenty().concat());
    assert_eq!(pick(&clean, "/messages /limits/0/peak"), json!([20, 8]));
    let changes: [fn(usize, &str) -> String; 8] = [
        |index, line| format!("[{}] {line}", ["main", "inbound-1", "pool in 2", "fix_recv"][index % 4]),
        |_, line| format!("queued {line}written {line}"),
        |_, line| format!("{}\n", &line[..line.find("55=").unwrap() + 2]),
        |_, line| line.replace('|', "#001"),
        |_, line| line.replace("FIX.4.4", "IMIX.2.0"),
        |index, line| line.replace("|56=", &format!("|50=trader{}|56=", index % 2)),
        |index, line| {
            if index == 9 { format!("{}{}{line}", &line[..40], "\0".repeat(2 << 20)) } else { line.into() }
        },
        |index, _| twenty().swap_remove(19 - index),
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let log: String = twenty().iter().enumerate().map(|(index, line)| change(index, line)).collect();
        assert_eq!(figures(&json("", TWO_A_SECOND, log)), figures(&clean), "change {number}");
    }
}

#[test]
fn only_the_same_message_counts_once() {
    let (first, messages) = (&twenty()[0], |log: String| json("", TWO_A_SECOND, log)["messages"].take());
    assert_eq!(messages(first.repeat(2)), 1);
    for (old, new) in [("11=1|", "11=2|"), (".001000", ".001001"), ("34=1|", "34=2|"), ("11=", "43=Y|11=")] {
        assert_eq!(messages(first.clone() + &first.replace(old, new)), 2, "{new}");
    }
    assert_eq!(messages(first.replace("34=1|", "").repeat(2)), 2);
    let copies = [("config.toml", TWO_A_SECOND), ("a", &twenty().concat()), ("b", &twenty()[5..].concat())];
    let report =
        run_among("replay config.toml a b --json", &copies.map(|(name, text)| (name, text.as_bytes())));
    assert_eq!(pick(&report.json(), "/messages /repeated"), json!([20, 15]));
}

#[test]
fn two_traders_who_log_out_of_turn_are_one_session() {
    let mut lines = twenty();
    (0..20).for_each(|index| lines[index] = lines[index].replace("|56=", &format!("|50=t{}|56=", index % 2)));
    lines.swap(14, 15);
    assert_eq!(pick(&json("", TWO_A_SECOND, lines.concat()), "/messages /limits/0/peak"), json!([20, 8]));
}

#[test]
fn an_order_that_cannot_be_put_right_is_an_error() {
    let mut lines = orders((0..10_000).map(|count| count * 10_000));
    let fails = |lines: &[String], cause| {
        drop(run("replay config.toml log", TWO_A_SECOND, lines.concat()).fails(&[cause]))
    };
    lines.rotate_left(5000);
    fails(&lines, "Give joined files separately");
    lines.rotate_left(5000);
    lines.reverse();
    fails(&lines, "newest line first");
    fails(&orders((0..40).map(|count| count % 20 * 500_000)), "clock was set back");
    let half_a_period = orders((0..200).map(|count| count % 100 * 300_000)).concat();
    run("replay config.toml log", &one("rate = '999/min'"), half_a_period).fails(&["clock was set back"]);
}

#[test]
fn whole_seconds_are_too_coarse_however_many_zeros_follow() {
    let is_too_coarse = |step_us: u64| {
        let log = orders((0..20).map(|count| count / 4 * step_us)).concat();
        json("", &one("rate = '9/100ms'"), log)["limits"][0]["time_too_coarse"].take()
    };
    assert_eq!([is_too_coarse(1_000_000), is_too_coarse(1_001_000)], [true, false]);
}

fn of_files(options: &str, config: &str, [a, b]: [&str; 2]) -> Value {
    let [one_way, other_way] = [[a, b], [b, a]].map(|[a, b]| {
        let files = [("config.toml", config), ("a", a), ("b", b)].map(|(name, text)| (name, text.as_bytes()));
        run_among(&format!("replay config.toml a b --json {options}"), &files).json()
    });
    assert_eq!(
        pick(&one_way, "/messages /refused"),
        pick(&other_way, "/messages /refused"),
        "the names matter"
    );
    one_way
}

#[test]
fn the_venues_clock_moves_no_answer_away_from_its_order() {
    // Each order is answered on the next line, which is stamped this much later or earlier.
    let session = |from: &str, skew_us: i64| -> Vec<_> {
        let pair = |id: usize| {
            let (us, ids) = (10_000_000 + 10_000 * id as u64, format!("11={id}|"));
            let reply = numbered("VENUE", "8", id, us.strict_add_signed(skew_us), &ids);
            [numbered(from, "D", id, us, &ids), reply.replace("56=ME|", &format!("56={from}|"))]
        };
        (1..=50).flat_map(pair).collect()
    };
    let check = |files: [&String; 2]| {
        let report = of_files("--all", &one("outstanding = 1"), files.map(String::as_str));
        assert_eq!(pick(&report, "/refused /answers/unanswered"), json!([0, 0]));
    };
    for skew_us in [-200_000, 0, 50_000, 6_000_000] {
        let lines = session("A", skew_us);
        check([&lines.concat(), &session("B", 0).concat()]);
        check([&lines[..49].concat(), &lines[49..].concat()]);
    }
    let direction = |start: usize| session("A", 0).into_iter().skip(start).step_by(2).collect();
    check([&direction(0), &direction(1)]);
}

#[test]
fn a_copy_in_another_file_counts_once_though_it_is_cut_or_a_resend_in_a_whole_second() {
    let cut: String =
        twenty().iter().map(|line| format!("{}\n", &line[..line.find("|11=").unwrap() + 3])).collect();
    assert_eq!(of_files("", TWO_A_SECOND, [&twenty().concat(), &cut])["messages"], 20);
    let (order, resend) = (numbered("ME", "D", 1, 0, ""), numbered("ME", "D", 1, 1_000_000, "43=Y|"));
    assert_eq!(of_files("", TWO_A_SECOND, [&(order + &resend), &resend])["messages"], 2);
}
