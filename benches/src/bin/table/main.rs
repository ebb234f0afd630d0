//! Prints the tables of `docs/performance.md`: `table [loop|peers|wide|keys|worst|threads|ledger|hosts|operator|exactness]...`

mod exactness;
#[cfg(target_os = "linux")]
mod hosts;
mod keys;
#[cfg(target_os = "linux")]
mod ledger;
mod measure;
#[cfg(target_os = "linux")]
mod operator;
mod peers;
#[cfg(target_os = "linux")]
mod send_loop;
mod threads;
#[path = "../../../../crates/fix-throttle-cli/src/bench/timer.rs"]
mod timer;
mod wide;
mod worst;

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let other_core = benches::pin();
    let tables: &[(&str, &dyn Fn())] = &[
        #[cfg(target_os = "linux")]
        ("loop", &send_loop::print),
        ("peers", &peers::print),
        ("wide", &wide::print),
        ("keys", &keys::print),
        ("worst", &worst::print),
        ("threads", &|| threads::print(other_core)),
        #[cfg(target_os = "linux")]
        ("ledger", &|| ledger::print(other_core)),
        #[cfg(target_os = "linux")]
        ("hosts", &|| hosts::print(other_core)),
        #[cfg(target_os = "linux")]
        ("operator", &|| operator::print(other_core)),
        ("exactness", &exactness::print),
    ];
    assert!(
        wanted.iter().all(|name| tables.iter().any(|table| table.0 == name)),
        "the tables are loop, peers, wide, keys, worst, threads, ledger, hosts, operator and exactness"
    );
    for (_, print) in
        tables.iter().filter(|table| wanted.is_empty() || wanted.iter().any(|name| name == table.0))
    {
        print();
        println!();
    }
}
