//! Several sessions in one replay.

use crate::{json, message, numbered, one, pick, run};
use serde_json::json;

/// A sends three orders for X and one for Y, and then B sends the same.
fn two_sessions() -> String {
    let session = |(from, us)| {
        (1..)
            .zip(["X", "X", "X", "Y"])
            .map(move |(id, symbol)| numbered(from, "D", id, us, &format!("55={symbol}|")))
    };
    [("A", 0), ("B", 1000)].into_iter().flat_map(session).collect()
}

#[test]
fn a_shared_limit_is_spent_together_and_any_other_by_each_session() {
    let admitted = |keys| {
        let report = json("--all", &one(keys), two_sessions());
        pick(&report, "/sessions/0/admitted /sessions/1/admitted /limits/0/peak")
    };
    assert_eq!(admitted("rate = '3/s'"), json!([3, 3, 4]));
    assert_eq!(admitted("rate = '5/s', shared = true"), json!([4, 1, 8]));
    assert_eq!(admitted("rate = '2/s', per = 55"), json!([3, 3, 3]));
    assert_eq!(admitted("rate = '2/s', per = 55, shared = true"), json!([3, 1, 6]));
    assert_eq!(admitted("outstanding = 5, shared = true"), json!([4, 1, 8]));
}

#[test]
fn every_way_to_name_an_account_gives_the_same_table() {
    let (config, log) = (one("rate = '5/s', shared = true"), two_sessions());
    let all = json("--all", &config, &log);
    for options in
        ["", "--sender A --sender B", "--sender B,A", "--session FIX.4.4:A->VENUE --session FIX.4.4:B->VENUE"]
    {
        assert_eq!(json(options, &config, &log), all, "{options}");
    }
    run("replay config.toml log", &config, &log)
        .says(&["2 sessions as one account", "FIX.4.4:B->VENUE        4         1        3"]);
    run("replay config.toml log --sender A,C", &config, &log).fails(&["no session from sender \"C\""]);
}

#[test]
fn sessions_that_may_not_be_one_account_are_listed() {
    let choices = ["more than one session", "--all", "'FIX.4.4:A->VENUE': 4 messages"];
    run("replay config.toml log", &one("rate = '5/s'"), two_sessions()).fails(&choices);
    let two_venues = two_sessions() + &message("A", "OTHER", "D", "01", "");
    run("replay config.toml log", &one("rate = '5/s', shared = true"), two_venues).fails(&choices);
}

#[test]
fn a_pipe_that_would_have_to_be_read_twice_names_the_options_that_avoid_that() {
    let config = one("rate = '5/s', shared = true");
    let error =
        run("replay config.toml -", &config, two_sessions()).fails(&["a pipe can be read only once"]).err;
    let options = error.split_once("run again with").unwrap().1.replace('\'', "");
    assert_eq!(
        run(&format!("replay config.toml - --json {options}"), &config, two_sessions()).json()["admitted"],
        5
    );
}

#[test]
fn queued_sessions_take_turns_at_a_shared_limit() {
    let report = json("--queue", &one("rate = '1/s', shared = true"), two_sessions());
    let longest = [0, 1].map(|index| report["sessions"][index]["delay_ns"]["max"].as_u64().unwrap());
    assert_eq!(report["admitted"], 8);
    assert!(longest.iter().all(|&ns| ns >= 4_999_000_000), "{longest:?}");
}

#[test]
fn a_sender_that_is_named_belongs_to_the_account_even_with_no_orders() {
    let log = numbered("B", "H", 1, 0, "") + &numbered("A", "D", 1, 0, "");
    assert_eq!(json("--sender A,B", &one("rate = '1/s', shared = true"), log)["refused"], 1);
}

#[test]
fn the_venues_quotes_are_not_taken_for_the_users() {
    let config = one("rate = '5/s', shared = true");
    let asked = numbered("ME", "R", 1, 0, "") + &numbered("VENUE", "S", 1, 1, "");
    let traded = asked.clone() + &numbered("ME", "D", 2, 2, "");
    for (options, log) in [("", &asked), ("--all", &traded)] {
        run(&format!("replay config.toml log {options}"), &config, log).fails(&["either direction"]);
        assert_eq!(json("--sender ME", &config, log)["session"], "FIX.4.4:ME->VENUE");
    }
}
