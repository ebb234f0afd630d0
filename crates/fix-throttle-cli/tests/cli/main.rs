//! The command as its users run it.

mod accounts;
mod files;
mod kinds;
mod logs;
#[cfg(target_os = "linux")]
mod operate;
mod replay;
mod suggest;

use serde_json::Value;
use std::io::Write;
use std::process::{Command, Stdio};

const TWO_A_SECOND: &str = "margin = '0s'\nlimit = [{ name = 'session', rate = '2/s' }]";

struct Outcome {
    code: i32,
    out: String,
    err: String,
    folder: tempfile::TempDir,
}

/// Runs in a folder that holds `config.toml` and `log`, with the log on standard input too.
fn run(args: &str, config: &str, log: impl AsRef<[u8]>) -> Outcome {
    run_among(args, &[("config.toml", config.as_bytes()), ("log", log.as_ref())])
}

/// Runs in a folder that holds these files, with the last on standard input too.
fn run_among(args: &str, files: &[(&str, &[u8])]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_fix-throttle"));
    command
        .args(args.split_whitespace())
        .current_dir(&folder)
        .stdin(std::fs::File::open(folder.path().join(files[files.len() - 1].0)).unwrap());
    finish(&mut command, folder)
}

fn finish(command: &mut Command, folder: tempfile::TempDir) -> Outcome {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { code: output.status.code().unwrap(), out, err, folder }
}

impl Outcome {
    #[track_caller]
    fn says(self, parts: &[&str]) -> Self {
        assert_eq!((self.code, self.err.as_str()), (0, ""));
        parts.iter().for_each(|part| assert!(self.out.contains(part), "no {part:?} in\n{}", self.out));
        self
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(&self.says(&[]).out).unwrap()
    }

    #[track_caller]
    fn fails(self, parts: &[&str]) -> Self {
        assert_eq!((self.code, self.out.as_str()), (2, ""));
        parts.iter().for_each(|part| assert!(self.err.contains(part), "no {part:?} in\n{}", self.err));
        self
    }
}

fn json(options: &str, config: &str, log: impl AsRef<[u8]>) -> Value {
    run(&format!("replay config.toml log --json {options}"), config, log).json()
}

/// A message with `|` for its separators, sent `seconds` after 09:00.
fn message(from: &str, to: &str, msg_type: &str, seconds: &str, rest: &str) -> String {
    let body = format!("35={msg_type}|49={from}|56={to}|52=20270104-09:00:{seconds}|{rest}");
    format!("8=FIX.4.4|9={}|{body}10=000|", body.len())
}

fn order(seconds: &str, rest: &str) -> String {
    message("ME", "VENUE", "D", seconds, rest) + "\n"
}

/// A session's message with its number, sent this many microseconds after 09:00.
fn numbered(from: &str, msg_type: &str, number: usize, us: u64, rest: &str) -> String {
    let seconds = us / 1_000_000;
    let time = format!(
        "{:02}:{:02}:{:02}.{:06}",
        9 + seconds / 3600,
        seconds / 60 % 60,
        seconds % 60,
        us % 1_000_000
    );
    let to = if from == "VENUE" { "ME" } else { "VENUE" };
    let body = format!("35={msg_type}|34={number}|49={from}|52=20270104-{time}|56={to}|{rest}");
    format!("8=FIX.4.4|9={}|{body}10=000|\n", body.len())
}

/// Orders that ME sends at these times, one a line.
fn orders(times_us: impl IntoIterator<Item = u64>) -> Vec<String> {
    (1..).zip(times_us).map(|(id, us)| numbered("ME", "D", id, us, &format!("11={id}|55=ACME|"))).collect()
}

/// A config of one limit named `a`, with these further keys and no margin.
fn one(keys: &str) -> String {
    format!("margin = 0\nheartbeat = 0\noutbox.max_age = 'never'\nlimit = [{{ name = 'a', {keys} }}]")
}

/// The values at these JSON pointers, which spaces separate.
fn pick(report: &Value, pointers: &str) -> Value {
    pointers.split(' ').map(|pointer| report.pointer(pointer).expect(pointer).clone()).collect()
}

#[test]
fn check_explains_each_limit() {
    let config = "margin = 0\n[[limit]]\nname = 'b'\nrate = '150/s'\nburst = 150\nmessages = ['order', 'cancel']\ncost.cancel = 2\nreserve = 9";
    run("check config.toml", config, "").says(&[
        "order, cancel",
        "2 for cancel, 1 by default",
        "150 units a second",
        "up to 299 in any 1s",
        "9 units for cancels",
    ]);
    run("check config.toml", "margin = '25ms'\nlimit = [{ name = 'w', rate = '500/100ms' }]", "")
        .says(&["4000 units a second", "up to 500 in any 100ms"]);
    run("check config.toml", "[[limit]]\nname = 'a'\nrate = '1,000/s'", "")
        .fails(&["config.toml: line 3", "1,000/s"]);
    let config = "margin = '50ms'\nlimit = [{ name = 'b', rate = '10/s', burst = 1, messages = 'd' }]";
    run("check config.toml", config, "").says(&["6.667 units a second", "no limit counts new orders"]);
    run("check config.toml", "limit = [{ name = 'w', rate = '500/100ms', reserve = 10 }]", "").says(&[
        "margin     5ms",
        "a heartbeat every 5s",
        "10 units for cancels and 2 for heartbeats",
        "488 of 500 units for orders",
        "expire after 5s",
        "takes      9 kB",
    ]);
    run("check config.toml", "limit = [{ name = 'w', rate = '9/s' }]", "")
        .says(&["w is too small", "w has no `reserve`"]);
    run("check config.toml", "limit = [{ name = 'w', rate = '100/min' }]", "").says(&["can exceed it by 4."]);
    run("check config.toml", "limit = [{ name = 'b', rate = '5/s', burst = 20, shared = true }]", "")
        .says(&["all sessions of a ledger, where it does without 1 of those"]);
    run("check config.toml", "limit = [{ name = 'w', rate = '50/s', enforce = false }]", "")
        .says(&["it is on trial", "no limit is enforced"]);
    run("check missing.toml", "", "").fails(&["missing.toml"]);
}

#[test]
fn every_listed_preset_prints_a_config_that_checks() {
    let list = run("presets", "", "").says(&["nyse-pillar"]).out;
    assert_eq!(list.lines().count(), 10);
    for name in list.lines().filter_map(|line| line.split(' ').next()) {
        let printed = run(&format!("presets {}", name.to_uppercase()), "", "").out;
        let explained = run("check config.toml", &printed, "").says(&["Valid."]).out;
        assert!(!explained.contains("Note:"), "{explained}");
    }
    run("presets nasdaq", "", "").fails(&["\"nasdaq\"", "eurex-eti"]);
}

#[test]
fn a_presets_name_stands_for_its_config_unless_a_file_has_that_name() {
    let log = orders([0; 30]).concat();
    run("check Deribit", "", "").says(&["sub-account: a token bucket of 5/s"]);
    let printed = run("presets deribit", "", "").out;
    assert_eq!(run("replay deribit log --json", "", &log).json(), json("", &printed, &log));
    run_among("check deribit", &[("deribit", TWO_A_SECOND.as_bytes())]).says(&["session: "]);
    run("check nasdaq", "", "").fails(&["no file is named \"nasdaq\"", "eurex-eti"]);
}

#[test]
fn bench_takes_a_preset_and_prints_no_time_that_its_timer_cannot_tell_from_none() {
    let out = run("bench eurex-eti", "", "").says(&["\nverdict"]).out;
    assert!(!out.split_whitespace().any(|cell| cell == "0.0" || cell.starts_with("-0")), "{out}");
}

#[test]
fn bench_times_each_path_of_a_tight_config() {
    let config = "margin = '5ms'\nlimit = [{ name = 'a', rate = '1/min', burst = 3, messages = 'UCA' }]";
    run("bench config.toml", config, "").says(&[
        "CPU",
        "Timer",
        "35=UCA",
        "p99.9",
        "\nverdict",
        "\nbooking",
        "\nbatch of 3",
        "\nrefusal",
    ]);
    run("bench --core 99999", "", "").fails(&["--core 99999"]);
}

#[test]
fn a_closed_pipe_is_not_a_panic() {
    let config = concat!(env!("CARGO_MANIFEST_DIR"), "/../fix-throttle/presets/eurex-eti.toml");
    let mut command = Command::new(env!("CARGO_BIN_EXE_fix-throttle"));
    command.args(["replay", config, "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(order("00", "").as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}
