//! Prints the tables of `docs/performance.md`: `table [peers|wide|threads|exactness]...`

mod exactness;
mod measure;
mod peers;
mod threads;
#[path = "../../../../crates/fix-throttle-cli/src/bench/timer.rs"]
mod timer;
mod wide;

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let other_core = benches::pin();
    let tables: [(&str, &dyn Fn()); 4] = [
        ("peers", &peers::print),
        ("wide", &wide::print),
        ("threads", &|| threads::print(other_core)),
        ("exactness", &exactness::print),
    ];
    assert!(
        wanted.iter().all(|name| tables.iter().any(|table| table.0 == name)),
        "the tables are peers, wide, threads and exactness"
    );
    for (_, print) in
        tables.iter().filter(|table| wanted.is_empty() || wanted.iter().any(|name| name == table.0))
    {
        print();
        println!();
    }
}
