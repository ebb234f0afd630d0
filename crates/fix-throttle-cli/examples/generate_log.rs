//! Writes a made-up QuickFIX log with both directions of one session: `generate_log ORDERS`.
//!
//! `docs/sample.log` is its output for 400.

use std::io::{self, BufWriter, Write};

fn main() -> io::Result<()> {
    let orders: u64 = std::env::args().nth(1).and_then(|count| count.parse().ok()).unwrap_or(400);
    let (mut rng, mut out) = (fastrand::Rng::with_seed(1), BufWriter::new(io::stdout().lock()));
    let (mut now, mut numbers) =
        ("2027-01-04T08:00:00Z".parse::<jiff::Timestamp>().expect("a valid time"), [0, 0]);
    let mut write = |now: jiff::Timestamp, from: usize, msg_type: &str, fields: &str| {
        numbers[from] += 1;
        let ([sender, target], time) =
            ([["CLIENT", "VENUE"], ["VENUE", "CLIENT"]][from], now.strftime("%Y%m%d-%H:%M:%S%.6f"));
        let body = format!("35={msg_type}|34={}|49={sender}|52={time}|56={target}|{fields}", numbers[from]);
        let framed = format!("8=FIX.4.4|9={}|{body}", body.len()).replace('|', "\x01");
        writeln!(out, "{time} : {framed}10={:03}\x01", framed.bytes().fold(0u8, u8::wrapping_add))
    };
    (0..2).try_for_each(|from| write(now, from, "A", "98=0|108=30|"))?;
    for id in 1..=orders {
        // A steady flow, with a rush in the middle of every 400 orders.
        now += jiff::SignedDuration::from_micros(
            rng.i64(1..if (120..300).contains(&(id % 400)) { 5000 } else { 40_000 }),
        );
        let terms =
            format!("38={}00|40=2|44={}.25|54={}|55=ACME|", rng.u8(1..10), rng.u8(90..110), rng.u8(1..3));
        match rng.u8(..10) {
            0 if id > 9 => write(now, 0, "F", &format!("11={id}|41={}|54=1|55=ACME|", id - 9))?,
            1 if id > 9 => write(now, 0, "G", &format!("11={id}|41={}|{terms}", id - 5))?,
            _ => write(now, 0, "D", &format!("11={id}|{terms}"))?,
        }
        if id % 4 == 0 {
            write(now, 1, "8", &format!("6=0|11={id}|14=0|17=E{id}|37=V{id}|39=0|150=0|151=100|{terms}"))?;
        }
    }
    out.flush()
}
