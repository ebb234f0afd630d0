//! A ledger in a directory, and all that can be wrong with one.

use super::{CANCEL, open};
use crate::{ORDER, drain, one, parse, send};
use fix_throttle::{Config, Key, Ledger, LedgerError, LedgerErrorKind as Kind, ManualClock, Throttle};
use std::collections::BTreeMap;
use std::fs::{self};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;
use tempfile::TempDir;

pub(super) fn config() -> Config {
    parse(
        "margin = '1s'
         limit = [{ name = 'w', rate = '9/d' }, { name = 'b', rate = '9/d', burst = 9 },
                  { name = 'sw', rate = '9/d', shared = true }, { name = 'sb', rate = '9/d', burst = 10, shared = true }]",
    )
}

/// A table of each kind, for one session and shared. Each has room for nine messages of a key.
fn tables() -> Config {
    let kinds =
        ["rate = '9/d'", "rate = '9/d', burst = 9", "rate = '9/d', reset = '00:00Z'", "outstanding = 9"];
    let limits = TABLES.iter().zip(kinds.iter().cycle()).map(|(name, kind)| {
        format!("{{ name = '{name}', {kind}, per = 55, keys = 2, shared = {} }}", name.starts_with('s'))
    });
    parse(&format!("margin = '1s'\nlimit = [{}]", Vec::from_iter(limits).join(", ")))
}

const TABLES: [&str; 8] = ["w", "b", "c", "o", "sw", "sb", "sc", "so"];
/// Their files, in the same order.
const TABLE_FILES: [&str; 8] = [
    "one.table.64",
    "one.table.65",
    "one.table.66",
    "one.table.67",
    "sw.per55x2.window",
    "sb.per55x2.bucket",
    "sc.per55x2.calendar",
    "so.per55x2.outstanding",
];

fn key(number: u8) -> Key {
    Key::new(55, [b'A' + number])
}

pub(super) fn open_at(path: &Path, session: &str, config: &Config) -> Result<Throttle, LedgerError> {
    Ledger::open(path)?.throttle(session, config)
}

/// A ledger whose session has sent six of its nine messages, and stopped.
pub(super) fn used() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    send(&mut open_at(folder.path(), "one", &config()).unwrap(), ORDER, 6);
    folder
}

/// A checksum of each file, by name.
fn contents(path: &Path) -> BTreeMap<String, u32> {
    let entries =
        path.read_dir().unwrap().map(Result::unwrap).filter(|entry| entry.file_type().unwrap().is_file());
    entries
        .map(|entry| {
            (entry.file_name().display().to_string(), crc32fast::hash(&fs::read(entry.path()).unwrap()))
        })
        .collect()
}

fn data_files(path: &Path) -> Vec<String> {
    contents(path).into_keys().filter(|name| !name.ends_with(".lock") && !name.ends_with(".alive")).collect()
}

/// Checks that opening fails for this cause, and changes nothing.
#[track_caller]
pub(super) fn assert_refused(path: &Path, session: &str, config: &Config, kind: Kind, words: &str) {
    let before = contents(path);
    let error = open_at(path, session, config).unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error}");
    assert_eq!(contents(path), before, "{error}");
}

#[test]
fn a_crash_loop_on_the_machines_clock_gets_no_fresh_burst_and_piles_up_no_files() {
    let folder = used();
    let files = contents(folder.path()).len();
    let sent: usize =
        (0..9).map(|_| drain(&mut open_at(folder.path(), "one", &config()).unwrap(), ORDER)).sum();
    assert_eq!((sent, contents(folder.path()).len()), (3, files));
    let mut throttle = open_at(folder.path(), "one", &config()).unwrap();
    let mut controller = throttle.controller().unwrap();
    for _ in 0..9 {
        controller.try_reload(&config()).unwrap();
        assert_eq!(drain(&mut throttle, ORDER), 0);
    }
    assert_eq!(contents(folder.path()).len(), files + 1, "the limits that the last reload replaced");
}

#[test]
fn a_second_owner_and_another_rule_are_refused() {
    let folder = used();
    let _first = open_at(folder.path(), "one", &config()).unwrap();
    assert_refused(
        folder.path(),
        "one",
        &config(),
        Kind::Owner,
        "session \"one\": another throttle has it open",
    );
    let other = parse(
        "limit = [{ name = 'new', rate = '1/s', shared = true }, { name = 'sw', rate = '8/d', shared = true }]",
    );
    assert_refused(
        folder.path(),
        "two",
        &other,
        Kind::Conflict,
        "\"9/d, margin 1s, reserve 0, counting all\", but this config has \"8/d,",
    );
}

#[test]
fn a_file_that_is_cut_foreign_or_newer_is_refused() {
    let folder = used();
    for name in data_files(folder.path()) {
        let path = folder.path().join(&name);
        let whole = fs::read(&path).unwrap();
        let changed = |index: usize, byte| [&whole[..index], &[byte], &whole[index + 1..]].concat();
        for (bytes, kind, words) in [
            (Vec::new(), Kind::Damaged, "cut short or altered"),
            (whole[..20].to_vec(), Kind::Damaged, "cut short or altered"),
            (whole[..whole.len() - 1].to_vec(), Kind::Damaged, "cut short or altered"),
            ([&whole[..], &[0; 8]].concat(), Kind::Damaged, "cut short or altered"),
            (changed(32, whole[32] ^ 1), Kind::Damaged, "cut short or altered"),
            (changed(8, 2), Kind::Format, "has format 2; this release reads format 1"),
            (b"[[limit]]\nname = 'a'\n".to_vec(), Kind::Damaged, "not a file of a fix-throttle ledger"),
        ] {
            fs::write(&path, bytes).unwrap();
            assert_refused(folder.path(), "one", &config(), kind, &format!("{name}: "));
            assert_refused(folder.path(), "one", &config(), kind, words);
        }
        fs::write(&path, whole).unwrap();
    }
    assert_eq!(drain(&mut open_at(folder.path(), "one", &config()).unwrap(), ORDER), 3);
}

#[test]
fn a_file_whose_state_is_zeroed_or_missing_gives_no_fresh_burst() {
    for (name, from) in [("one.limits.2", 2650), ("one.session", 128), ("sw.window", 128), ("sb.bucket", 128)]
    {
        let folder = used();
        drop(open_at(folder.path(), "two", &config()));
        let path = folder.path().join(name);
        let length = path.metadata().unwrap().len();
        fs::File::options()
            .write(true)
            .open(&path)
            .unwrap()
            .write_all_at(&vec![0; (length - from) as usize], from)
            .unwrap();
        assert_refused(folder.path(), "one", &config(), Kind::Damaged, name);
    }
    for name in ["one.limits.2", "one.session", "sw.window"] {
        let folder = used();
        fs::remove_file(folder.path().join(name)).unwrap();
        assert_refused(folder.path(), "one", &config(), Kind::Damaged, name);
    }
}

#[test]
fn one_damaged_word_neither_turns_a_shared_limit_off_nor_shuts_it_in_silence() {
    let config = one("rate = '9/d', shared = true");
    // The signal; the set of seats that have a history; the first seat's claim.
    for (name, word, value, left) in
        [("one.session", 32, 1u64 << 63, Some(3)), ("a.window", 17, 0, None), ("a.window", 6992, 0, None)]
    {
        let folder = tempfile::tempdir().unwrap();
        send(&mut open_at(folder.path(), "one", &config).unwrap(), ORDER, 6);
        let file = fs::File::options().write(true).open(folder.path().join(name)).unwrap();
        file.write_all_at(&value.to_le_bytes(), 8 * word).unwrap();
        let opened = open_at(folder.path(), "one", &config).map(|mut throttle| drain(&mut throttle, ORDER));
        assert_eq!(opened.map_err(|error| error.kind()), left.ok_or(Kind::Damaged), "{name}, word {word}");
    }
}

/// Whether before the opening or under a live session, and on supplied time so that nothing here can wait.
#[test]
fn no_content_of_a_file_causes_a_panic_or_a_hang() {
    let (mut rng, mut opened) = (fastrand::Rng::with_seed(1), 0);
    for round in 0..400 {
        let (folder, clock) = (tempfile::tempdir_in("/dev/shm").unwrap(), ManualClock::new(0));
        let ledger = Ledger::open_with_clock(folder.path(), &clock).unwrap();
        let mut sessions = ["one", "two"].map(|name| Some(open(&ledger, name, &config())));
        sessions.iter_mut().flatten().for_each(|session| send(session, ORDER, 3));
        sessions[0].take_if(|_| round % 2 == 0);

        let name = ["one.session", "one.limits.2", "sw.window", "sb.bucket"][rng.usize(..4)];
        let file = fs::File::options().read(true).write(true).open(folder.path().join(name)).unwrap();
        let mut bytes = vec![0; file.metadata().unwrap().len().min(120_000) as usize];
        file.read_exact_at(&mut bytes, 0).unwrap();
        let in_use: Vec<_> = (16..bytes.len() / 8).filter(|word| bytes[8 * word..][..8] != [0; 8]).collect();
        for _ in 0..rng.u8(1..6) {
            let word = (in_use[rng.usize(..in_use.len())] + rng.usize(..3)).min(bytes.len() / 8 - 1);
            let value =
                [0, 1, 1 << 31, 1 << 62, 1 << 63, u64::MAX - 1, u64::MAX, rng.u64(..)][rng.usize(..8)];
            file.write_all_at(&value.to_le_bytes(), 8 * word as u64).unwrap();
        }

        assert_eq!(ledger.console().status().unwrap().sessions.len(), 2);
        sessions[0] = sessions[0].take().or_else(|| ledger.throttle("one", &config()).ok());
        opened += u32::from(round % 2 == 0 && sessions[0].is_some());
        for session in sessions.iter_mut().flatten() {
            for message in [ORDER, crate::of_type("F"), crate::of_type("0")] {
                (0..12).for_each(|_| drop(session.admit(message)));
                assert!(["w", "b", "sw", "sb"].iter().all(|name| session.refund(name, 2)));
                clock.advance(session.wait_for(message).unwrap_or_default().min(Duration::from_hours(9)));
            }
            session.controller().unwrap().reload(&one("rate = '5/s', shared = true"));
            assert!(session.monitor().read().limits.iter().all(|limit| limit.in_use <= limit.size));
            assert!(!session.snapshot().is_empty());
        }
    }
    assert!((20..180).contains(&opened), "{opened} of 200 opened");
}

#[test]
fn a_table_file_that_is_cut_zeroed_or_missing_is_an_error_and_no_fresh_burst() {
    let (folder, order) = (tempfile::tempdir_in("/dev/shm").unwrap(), ORDER.with_key(key(0)));
    let ledger = Ledger::open_with_clock(folder.path(), &ManualClock::new(0)).unwrap();
    send(&mut open(&ledger, "one", &tables()), order, 6);
    for name in TABLE_FILES {
        let path = folder.path().join(name);
        let whole = fs::read(&path).unwrap();
        let zeroed = [&whole[..128], &vec![0; whole.len() - 128]].concat();
        for bytes in [Some(&[][..]), Some(&whole[..whole.len() - 8]), Some(&zeroed), None] {
            bytes.map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes)).unwrap();
            let error = ledger.throttle("one", &tables()).unwrap_err();
            assert!(error.kind() == Kind::Damaged && error.to_string().contains(name), "{name}: {error}");
        }
        fs::write(&path, whole).unwrap();
    }
    assert_eq!(drain(&mut open(&ledger, "one", &tables()), order), 3);
}

#[test]
fn crashes_reloads_and_failures_pile_up_no_table_files() {
    let (folder, order) = (tempfile::tempdir_in("/dev/shm").unwrap(), ORDER.with_key(key(0)));
    let clock = ManualClock::new(0);
    let ledger = Ledger::open_with_clock(folder.path(), &clock).unwrap();
    let table_files = || data_files(folder.path()).iter().filter(|name| name.contains(".table.")).count();
    // Another number of keys needs another table.
    let config = |keys: u32| one(&format!("rate = '9/s', per = 55, keys = {keys}"));

    let sent: usize = (0..9).map(|_| drain(&mut open(&ledger, "one", &config(1)), order)).sum();
    assert_eq!((sent, table_files()), (9, 1));
    for keys in 2..9 {
        clock.advance(Duration::from_secs(1));
        assert_eq!(drain(&mut open(&ledger, "one", &config(keys)), order), 9);
        assert_eq!(table_files(), 2, "the table in force, and the one that it replaced");
    }

    let mut throttle = open(&ledger, "one", &config(8));
    let mut controller = throttle.controller().unwrap();
    for keys in 9..40 {
        clock.advance(Duration::from_secs(1));
        // The owner never sees the first of these.
        [keys + 100, keys].into_iter().for_each(|keys| controller.try_reload(&config(keys)).unwrap());
        assert_eq!(drain(&mut throttle, order), 9);
        assert!(table_files() <= 3, "{:?}", data_files(folder.path()));
    }

    // A directory in the place of its second table makes this reload fail after it has made its first.
    let numbers = |kind| {
        data_files(folder.path()).iter().filter_map(|name| name.strip_prefix(kind)?.parse().ok()).max()
    };
    let (generation, before): (u64, _) = (numbers("one.limits.").unwrap(), table_files());
    fs::create_dir(folder.path().join(format!("one.table.{}", 32 * (generation + 1) + 1))).unwrap();
    assert!(controller.try_reload(&tables()).is_err());
    assert_eq!(table_files(), before);
}

/// Whether before the opening or under a live session.
#[test]
fn no_content_of_a_table_causes_a_panic_or_a_hang() {
    const ROUNDS: u32 = 120;
    let (mut rng, mut opened, config) = (fastrand::Rng::with_seed(1), 0, tables());
    for round in 0..ROUNDS {
        let (folder, clock) = (tempfile::tempdir_in("/dev/shm").unwrap(), ManualClock::new(0));
        let ledger = Ledger::open_with_clock(folder.path(), &clock).unwrap();
        let mut sessions = ["one", "two"].map(|name| Some(open(&ledger, name, &config)));
        for session in sessions.iter_mut().flatten() {
            // The last key gets the overflow cell, and is left held there.
            for key in [Key::NONE, key(0), key(0), key(1), key(2)] {
                clock.advance(Duration::from_secs(2));
                send(session, ORDER.with_key(key), 1);
            }
            session.begin_batch();
            session.approve(CANCEL.with_key(key(3))).unwrap();
        }
        sessions[0].take_if(|_| round % 2 == 0);

        let path = folder.path().join(TABLE_FILES[rng.usize(..8)]);
        let (bytes, file) = (fs::read(&path).unwrap(), fs::File::options().write(true).open(path).unwrap());
        // The rule's records have a checksum, so most of the damage goes after them.
        let records = if bytes.len() > 50_000 { 5664 } else { 128 };
        let is_tried = |&word: &usize| bytes[8 * word..][..8] != [0; 8] && (word >= records || word < 19);
        let in_use: Vec<_> = (16..bytes.len() / 8).filter(is_tried).collect();
        for _ in 0..rng.u8(1..40) {
            let word = (in_use[rng.usize(..in_use.len())] + rng.usize(..3)).min(bytes.len() / 8 - 1);
            let values = [0, 1, 2, 1 << 31, 1 << 62, 1 << 63, u64::MAX - 1, u64::MAX, rng.u64(..)];
            file.write_all_at(&rng.choice(values).unwrap().to_le_bytes(), 8 * word as u64).unwrap();
        }

        assert_eq!(ledger.console().status().unwrap().sessions.len(), 2);
        sessions[0] = sessions[0].take().or_else(|| ledger.throttle("one", &config).ok());
        opened += u32::from(round % 2 == 0 && sessions[0].is_some());
        for session in sessions.iter_mut().flatten() {
            for key in [Key::NONE, key(0), key(3), key(4)] {
                for message in [ORDER, CANCEL, crate::of_type("0")].map(|message| message.with_key(key)) {
                    (0..4).for_each(|_| drop(session.admit(message)));
                    session.answered(message);
                    clock.advance(session.wait_for(message).unwrap_or_default().min(Duration::from_hours(9)));
                }
                assert!(
                    TABLES
                        .iter()
                        .all(|name| session.refund_key(name, key, 2) && session.raise_key(name, key, 3))
                );
            }
            assert!(session.monitor().read().limits.iter().all(|limit| limit.in_use <= limit.size));
            assert!(!session.snapshot().is_empty());
        }
        // Only a session that is alone may replace the shared tables.
        sessions[1] = None;
        if let Some(session) = &mut sessions[0] {
            session.controller().unwrap().reload(&one("rate = '5/s', per = 55, keys = 1"));
            session.disconnected();
        }
    }
    assert!((ROUNDS / 12..ROUNDS / 2).contains(&opened), "{opened} of {} opened", ROUNDS / 2);
}
