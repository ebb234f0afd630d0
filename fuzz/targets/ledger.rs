//! A ledger with any words changed gives an error, or sessions that run and keep their own limit.
#![no_main]

use fix_throttle::{Config, Key, Ledger, ManualClock, Message, Throttle};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

const START_NS: u64 = 1_000_000_000_000;
/// Of the first limit, which counts orders.
const SIZE: usize = 9;

/// Each kind of limit: a session's own and shared, with keys and without; and one on trial, and one across hosts.
fn config(size: usize) -> Config {
    let kinds = [
        format!("rate = '{size}/h'"),
        format!("rate = '9/h', burst = {size}"),
        format!("rate = '{size}/d', reset = '00:00Z'"),
        format!("outstanding = {size}"),
    ];
    let sorts =
        ["shared = false", "shared = true", "per = 55, keys = 2", "per = 55, keys = 2, shared = true"];
    let others = ["rate = '5/h', enforce = false".into(), "rate = '900/s', shared = true, hosts = 2".into()];
    let limits =
        sorts.iter().flat_map(|sort| kinds.iter().map(move |kind| format!("{kind}, {sort}"))).chain(others);
    let limits: String =
        limits.enumerate().map(|(name, keys)| format!("{{ name = '{name}', {keys} }},")).collect();
    format!("heartbeat = 0\nlimit = [{limits}]").parse().unwrap()
}

static CONFIGS: LazyLock<[Config; 2]> = LazyLock::new(|| [SIZE, SIZE - 1].map(config));

/// A file's name and length, and those of its words that are not 0 or that follow one which is not.
type Sparse = (String, u64, Vec<(u64, u64)>);

/// The files that two sessions leave, one of them between a verdict and its booking.
static FILES: LazyLock<Vec<Sparse>> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger::open_with_clock(&folder, &ManualClock::new(START_NS)).unwrap();
    let [mut first, mut second] = ["one", "two"].map(|name| ledger.throttle(name, &CONFIGS[0]).unwrap());
    assert_eq!(send(&mut first, 3) + send(&mut second, 1), 4);
    second.approve(Message::NEW_ORDER).unwrap();
    drop((first, second));
    let mut files: Vec<_> =
        folder.path().read_dir().unwrap().map(|entry| sparse(&entry.unwrap().path())).collect();
    files.retain(|file| file.1 > 0);
    files.sort();
    files
});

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
fn write_changed(folder: &Path, changes: &[(u8, u16, bool, u64)]) {
    for (number, (name, length, words)) in FILES.iter().enumerate() {
        let (file, mut words) = (File::create(folder.join(name)).unwrap(), words.clone());
        for &(_, place, adds, value) in
            changes.iter().filter(|change| usize::from(change.0) % FILES.len() == number)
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

libfuzzer_sys::fuzz_target!(|changes: Vec<(u8, u16, bool, u64)>| {
    let (folder, clock) = (tempfile::tempdir_in("/dev/shm").unwrap(), ManualClock::new(START_NS + 1));
    write_changed(folder.path(), &changes);
    let Ok(ledger) = Ledger::open_with_clock(&folder, &clock) else { return assert!(!changes.is_empty()) };
    ledger.console().status().ok();
    let Ok(mut throttle) = ledger.throttle("one", &CONFIGS[0]) else { return assert!(!changes.is_empty()) };
    throttle.disconnected();
    assert!(send(&mut throttle, 12) <= SIZE);
    assert!((0..18).all(|name| throttle.refund(&name.to_string(), 2) == (name < 17)) || !changes.is_empty());
    throttle.controller().unwrap().try_reload(&CONFIGS[1]).ok();
    clock.advance(Duration::from_hours(2));
    throttle.send(Message::HEARTBEAT, || ()).unwrap();
    throttle.wait_for(Message::CANCEL);
    assert!(send(&mut throttle, 12) <= SIZE);
    throttle.monitor().read();
    throttle.snapshot();
    ledger.throttle("two", &CONFIGS[1]).ok();
});
