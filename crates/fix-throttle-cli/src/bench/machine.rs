//! What Linux says of this machine. Other systems say nothing.

use std::fs::read_to_string;

fn unknown() -> String {
    "unknown".into()
}

pub fn cpu() -> String {
    let about = read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = about.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    model.map_or_else(unknown, |(_, name)| name.trim().into())
}

pub fn clock_source() -> String {
    let source = read_to_string("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    source.map_or_else(|_| unknown(), |source| source.trim().into())
}

pub fn isolation(core: usize) -> &'static str {
    match read_to_string("/sys/devices/system/cpu/isolated") {
        Ok(list) if lists(&list, core) => "isolated",
        Ok(_) => "not isolated, so other work shows in the tail",
        Err(_) => "isolation unknown",
    }
}

/// Whether a list such as `1,4-7` holds `core`.
fn lists(list: &str, core: usize) -> bool {
    list.trim().split(',').any(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        first.parse().is_ok_and(|first| core >= first) && last.parse().is_ok_and(|last| core <= last)
    })
}

#[test]
fn a_list_of_cores_has_single_ones_and_ranges() {
    assert_eq!((0..9).filter(|&core| lists("1,4-6\n", core)).collect::<Vec<_>>(), [1, 4, 5, 6]);
    assert!(!lists("\n", 0));
}
