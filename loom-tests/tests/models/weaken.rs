//! The check that the models can fail: each ordering in the library is needed by one of them.

use std::path::Path;
use std::process::Command;

/// `file:line:half` for each acquire and each release under `folder`.
fn orderings(folder: &Path, prefix: &str) -> Vec<String> {
    let mut found = Vec::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = format!("{prefix}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            found.extend(orderings(&entry.path(), &name));
            continue;
        }
        for (index, line) in std::fs::read_to_string(entry.path()).unwrap().lines().enumerate() {
            assert!(!line.contains("SeqCst"), "{name} uses an ordering that this check cannot weaken");
            let halves = ["Acquire", "Release"]
                .into_iter()
                .filter(|half| line.contains(&format!("{half})")) || line.contains("AcqRel)"));
            found.extend(halves.map(|half| format!("{name}:{}:{half}", index + 1)));
        }
    }
    found
}

/// Runs each model in a process of its own, since a failing one may abort, and stops at the first.
fn models_pass(weaken: &str) -> bool {
    let run = |args: &[&str]| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(args).env("WEAKEN", weaken).env("RUST_BACKTRACE", "0").output().unwrap()
    };
    let list = String::from_utf8(run(&["--list", "--skip", "weaken::"]).stdout).unwrap();
    list.lines()
        .filter_map(|line| line.strip_suffix(": test"))
        .all(|model| run(&["--exact", model]).status.success())
}

#[test]
fn weakening_any_one_ordering_fails_a_model() {
    let orderings =
        orderings(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/fix-throttle/src"), "src");
    assert!(!orderings.is_empty() && models_pass("nothing"));
    println!("weakening {orderings:#?}");
    let unnoticed: Vec<_> = orderings.iter().filter(|ordering| models_pass(ordering)).collect();
    assert!(unnoticed.is_empty(), "no model needs {unnoticed:?}");
}
