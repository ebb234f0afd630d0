use crate::{TWO_A_SECOND, json, message, order, run};
use serde_json::json;

fn session() -> Vec<String> {
    let mine = |msg_type, seconds, rest| message("ME", "VENUE", msg_type, seconds, rest);
    vec![
        mine("A", "00.000", "95=5|96=a|b=c|554=hunter2|"),
        message("VENUE", "ME", "A", "00.001", ""),
        mine("D", "00.100", "11=1|128=FIXHUB|129=DESK|58=FIX.4 algo|59=0|58=one;two|three in|"),
        message("VENUE", "ME", "8", "00.101", "11=1|"),
        mine("D", "00.200", "11=2|"),
        mine("D", "00.300", "43=Y|11=1|"),
        mine("F", "01.200", "11=3|41=1|"),
    ]
}

#[test]
fn every_layout_gives_the_same_report() {
    let layout = |before: &str, separator: &str, after: &str| -> String {
        session()
            .iter()
            .map(|message| format!("{before}{}{after}", message.replace('|', separator)))
            .collect()
    };
    let clean = json("", TWO_A_SECOND, layout("", "\x01", "\n"));
    let figures =
        ["messages", "admitted", "refused", "skipped", "other_messages"].map(|key| clean[key].clone());
    assert_eq!(
        (figures, &clean["limits"][0]["peak"]),
        ([5, 4, 1, 0, 2].map(|count| json!(count)), &json!(4))
    );
    for log in [
        layout("20270104-09:00:00.882067000 : ", "\x01", "\r\n"),
        layout("2027/01/04 09:00:00.174454 ", "|", "\n\n"),
        layout("INFO [main] quickfix.Log - FIX.4.4:A->B: ", "^A", " (12 ms)\nother text\n"),
        layout("", ";", "\r"),
        layout("done in 3 ms: ", "|", "\n").replacen("done", "sent", 3),
        layout("", " | ", "\n"),
        layout("\"", "\\u0001", "\",\n"),
        layout("", "\x01", ""),
        layout("", "|", ""),
        format!("\u{feff}Session log\n\n{}", layout("  ", "|", "\n").replace("000|\n", "000\n")),
        layout("", "|", "\n").replace("|9=", "|9=0000"),
        layout("", "\x01", "\n").replace("\x019=", "\x019=1"),
        layout("", "|", "\n").replace("95=5|96=a|b=c", "95=88|96=***"),
        "x".repeat((4 << 20) - 3) + &layout("", "|", &" ".repeat(1_500_000)),
    ] {
        assert_eq!(json("", TWO_A_SECOND, &log), clean, "{:.300}", log);
    }
    run("replay config.toml -", TWO_A_SECOND, layout("", "|", "\n")).says(&["peak demand 4 in 1s"]);
}

#[test]
fn a_wrong_body_length_never_swallows_the_next_message() {
    let (first, second) = (order("00", ""), order("01", ""));
    for length in 1..200 {
        let log = first.replacen(first.split('|').nth(1).unwrap(), &format!("9={length}"), 1) + &second;
        assert_eq!(json("", TWO_A_SECOND, log)["messages"], 2, "BodyLength {length}");
    }
}

#[test]
fn a_message_inside_a_data_field_is_not_counted() {
    let inner = message("ME", "VENUE", "D", "00", "");
    let log = order("00", &format!("212={}|213={inner}|", inner.len()));
    for separator in ["\x01", "|"] {
        let report = json("", TWO_A_SECOND, log.replace('|', separator));
        assert_eq!((&report["messages"], &report["skipped"]), (&json!(1), &json!(0)));
    }
}

#[test]
fn skipped_messages_are_counted_by_cause() {
    let whole = order("00", "11=1|");
    let log = [
        &whole[..40],
        "\n",
        &whole,
        &whole.replace("20270104", "20270231"),
        &whole.replace("49=ME|", ""),
        &whole.replace("35=D|", ""),
        &whole[..50],
    ];
    let parts = [
        "Skipped 5 messages: 2 cut short, 1 malformed, 1 without a usable SenderCompID",
        "1 without a valid SendingTime",
    ];
    run("replay config.toml log", TWO_A_SECOND, log.concat()).says(&parts);
}

#[test]
fn sending_time_is_read_at_every_precision_and_may_run_backwards() {
    let log = ["00", "00.999", "00.999999", "00.999999999", "01.000000000999", "00.5"]
        .map(|seconds| order(seconds, ""))
        .concat();
    let report = json("", TWO_A_SECOND, &log);
    let figures = ["admitted", "time_backwards", "furthest_back_ns"].map(|key| report[key].clone());
    assert_eq!(
        (figures, &report["limits"][0]["peak"]),
        ([3, 1, 500_000_000].map(|count| json!(count)), &json!(5))
    );
    run("replay config.toml log", TWO_A_SECOND, log)
        .says(&["ran backwards on 1 message, by up to 500ms", "too coarse"]);
    assert_eq!(json("", TWO_A_SECOND, order("00.001", ""))["limits"][0]["time_too_coarse"], false);
}

#[test]
fn a_leap_second_is_a_second_like_any_other() {
    let times =
        ["20161231-23:59:59.500", "20161231-23:59:60.500", "20170101-00:00:00.499", "20170101-00:00:00.500"];
    let log = times.map(|time| order("00", "").replace("20270104-09:00:00", time)).concat();
    let report = json("", "margin = 0\nlimit = [{ name = 'a', rate = '1/s' }]", log);
    assert_eq!(
        [&report["refused"], &report["time_backwards"], &report["last"]],
        [&json!(1), &json!(0), &json!("2017-01-01T00:00:00.5Z")]
    );
}

#[test]
fn sessions_are_never_mixed_and_the_choices_are_listed() {
    let log = [("A", "X"), ("A", "Y"), ("A", "Y"), ("B", "X")]
        .map(|(from, to)| message(from, to, "D", "00", "554=hunter2|"))
        .join("\n");
    let listed = run("replay config.toml log", TWO_A_SECOND, &log).fails(&[
        "more than one",
        "'FIX.4.4:A->Y': 2 messages",
        "B->X",
    ]);
    assert!(!listed.err.contains("hunter2"));
    run("replay config.toml log --sender A", TWO_A_SECOND, &log).fails(&["more than one"]);
    run("replay config.toml log --sender C", TWO_A_SECOND, &log)
        .fails(&["no session from sender \"C\"", "B->X"]);
    assert_eq!(json("--sender B", TWO_A_SECOND, &log)["messages"], 1);
    assert_eq!(json("--session FIX.4.4:A->Y", TWO_A_SECOND, &log)["messages"], 2);
}

#[test]
fn sessions_that_differ_by_sub_id_are_told_from_traders_in_one_session() {
    let log = |lines: [(u8, u8); 4]| {
        lines.map(|(sub, number)| order("00", &format!("34={number}|50={sub}|"))).concat()
    };
    assert_eq!(json("", TWO_A_SECOND, log([(1, 1), (2, 2), (1, 3), (2, 4)]))["messages"], 4);
    let two = log([(1, 1), (2, 1), (1, 2), (2, 2)]);
    run("replay config.toml log", TWO_A_SECOND, &two).fails(&["--sub-id"]);
    run("replay config.toml log --sub-id 2", TWO_A_SECOND, &two).says(&["peak demand 2", "Left out 2"]);
    run("replay config.toml log --sub-id 3", TWO_A_SECOND, &two).fails(&["no message has that SubID"]);
    run("replay config.toml log", TWO_A_SECOND, log([(1, 1), (1, 1), (1, 2), (1, 2)]))
        .says(&["repeats 2 messages"]);
}

#[test]
fn equal_comp_ids_are_told_apart_by_their_markers_or_refused() {
    let lines = [("OUT", "A", 1), ("IN", "A", 1), ("OUT", "D", 2), ("IN", "8", 2), ("IN", "8", 3)];
    let log = lines
        .map(|(way, msg_type, number)| {
            format!("(09:00) {way} {}\r\n", message("X", "X", msg_type, "00", &format!("34={number}|")))
        })
        .concat();
    for options in ["", "--sender X"] {
        let report = json(options, TWO_A_SECOND, &log);
        assert_eq!((&report["session"], &report["messages"]), (&json!("FIX.4.4:X->X:out"), &json!(2)));
    }
    run("replay config.toml log", TWO_A_SECOND, log.replace("OUT", "").replace("IN", ""))
        .fails(&["both directions"]);
}

#[test]
fn a_log_with_nothing_to_replay_says_why() {
    let replay = |log: &[u8]| run("replay config.toml log", TWO_A_SECOND, log);
    replay(b"").fails(&["log: the log is empty"]);
    replay(&(0..=255).collect::<Vec<u8>>()).fails(&["no FIX message found"]);
    replay(order("xx", "").as_bytes()).fails(&["1 without a valid SendingTime"]);
    replay(order("00", &format!("58={}|", "x\n".repeat(1 << 20))).as_bytes()).fails(&["byte 0", "1 MiB"]);
    assert!(
        !replay(message("ME;554=hunter2", "V", "D", "00", "").as_bytes())
            .fails(&["SenderCompID"])
            .err
            .contains("hunter2")
    );
    run("replay config.toml missing", TWO_A_SECOND, "").fails(&["missing: "]);
}
