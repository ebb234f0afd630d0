//! A ledger with any words changed gives an error, or sessions that run and keep their own limit.
#![no_main]

use fix_throttle::{Config, Key, Ledger, ManualClock, Message, Throttle};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

const START_NS: u64 = 1_000_000_000_000;
const SIZE: usize = 9;
const KINDS: usize = 18;

/// A window of the session's own, and one other limit. That is of any kind: its own or shared, with keys or without, on
/// trial or across hosts.
fn config(kind: usize, size: usize) -> Config {
    let amounts =
        ["rate = 'N/h'", "rate = '9/h', burst = N", "rate = 'N/d', reset = '00:00Z'", "outstanding = N"];
    let sorts =
        ["shared = false", "shared = true", "per = 55, keys = 3", "per = 55, keys = 3, shared = true"];
    let other = match kind {
        16 => "rate = 'N/h', enforce = false".into(),
        17 => "rate = 'N00/s', shared = true, hosts = 2".into(),
        _ => format!("{}, {}", amounts[kind % 4], sorts[kind / 4]),
    };
    let limits = format!("limit = [{{ name = 'own', rate = 'N/h' }}, {{ name = 'other', {other} }}]");
    limits.replace('N', &size.to_string()).parse().unwrap()
}

/// A file's name and length, and those of its words that are not 0 or that follow one which is not.
type Sparse = (String, u64, Vec<(u64, u64)>);

/// For each kind: a config, another to reload, and the files that two sessions leave with the first.
static LEDGERS: LazyLock<[([Config; 2], Vec<Sparse>); KINDS]> = LazyLock::new(|| {
    std::array::from_fn(|kind| ([SIZE, SIZE - 1].map(|size| config(kind, size)), used(&config(kind, SIZE))))
});

/// One of the sessions ends between a verdict and its booking.
fn used(config: &Config) -> Vec<Sparse> {
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger::open_with_clock(&folder, &ManualClock::new(START_NS)).unwrap();
    let [mut first, mut second] = ["one", "two"].map(|name| ledger.throttle(name, config).unwrap());
    assert_eq!(send(&mut first, 3) + send(&mut second, 1), 4);
    second.approve(Message::NEW_ORDER).unwrap();
    drop((first, second));
    let mut files: Vec<_> =
        folder.path().read_dir().unwrap().map(|entry| sparse(&entry.unwrap().path())).collect();
    files.retain(|file| file.1 > 0);
    files.sort();
    files
}

fn sparse(path: &Path) -> Sparse {
    let bytes = std::fs::read(path).unwrap();
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)).collect();
    let is_near_use = |&index: &usize| words[index.saturating_sub(8)..=index].iter().any(|&word| word != 0);
    let kept = (0..words.len()).filter(is_near_use).map(|index| (index as u64, words[index])).collect();
    (path.file_name().unwrap().display().to_string(), bytes.len() as u64, kept)
}

fn send(throttle: &mut Throttle, most: u8) -> usize {
    (0..most)
        .filter(|key| {
            throttle.send(Message::NEW_ORDER.with_key(Key::new(55, [b'A' + key % 3])), || ()).is_ok()
        })
        .count()
}

/// Each change names a file and a word, and sets that word or adds to it.
fn write_changed(folder: &Path, files: &[Sparse], changes: &[(u8, u16, bool, u64)]) {
    for (number, (name, length, words)) in files.iter().enumerate() {
        let (file, mut words) = (File::create(folder.join(name)).unwrap(), words.clone());
        for &(_, place, adds, value) in
            changes.iter().filter(|change| usize::from(change.0) % files.len() == number)
        {
            let place = usize::from(place) % words.len();
            words[place].1 = if adds { words[place].1.wrapping_add(value) } else { value };
        }
        // The checksum is put right, so that a changed label gets read.
        if let Some(label) = words.get(5..words[3].1.saturating_add(5) as usize) {
            let summed = words[..4].iter().chain(label).flat_map(|word| word.1.to_le_bytes());
            words[4].1 = crc32fast::hash(&name.bytes().chain(summed).collect::<Vec<_>>()).into();
        }
        file.set_len(*length).unwrap();
        for run in words.chunk_by(|one, next| one.0 + 1 == next.0) {
            let bytes: Vec<_> = run.iter().flat_map(|word| word.1.to_ne_bytes()).collect();
            file.write_all_at(&bytes, 8 * run[0].0).unwrap();
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<(u8, u16, bool, u64)>)| {
    let ((configs, files), changes) = (&LEDGERS[usize::from(input.0) % KINDS], input.1);
    let (folder, clock) = (tempfile::tempdir_in("/dev/shm").unwrap(), ManualClock::new(START_NS + 1));
    write_changed(folder.path(), files, &changes);
    let Ok(ledger) = Ledger::open_with_clock(&folder, &clock) else { return assert!(!changes.is_empty()) };
    ledger.console().status().ok();
    let Ok(mut throttle) = ledger.throttle("one", &configs[0]) else { return assert!(!changes.is_empty()) };
    throttle.disconnected();
    assert!(send(&mut throttle, 12) <= SIZE);
    assert!(throttle.refund("own", 2));
    _ = throttle.refund_key("other", Key::new(55, "A"), 2) || throttle.refund("other", 2);
    throttle.controller().unwrap().try_reload(&configs[1]).ok();
    clock.advance(Duration::from_hours(2));
    throttle.send(Message::HEARTBEAT, || ()).unwrap();
    throttle.wait_for(Message::CANCEL);
    assert!(send(&mut throttle, 12) <= SIZE);
    throttle.monitor().read();
    throttle.snapshot();
    ledger.throttle("two", &configs[1]).ok();
});
