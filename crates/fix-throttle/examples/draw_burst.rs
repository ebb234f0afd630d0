//! Draws the README's picture from a real throttle and outbox: `cargo run --example draw_burst > docs/burst.svg`

use fix_throttle::{Config, ManualClock, Message, Outbox, Polled, Throttle};

const MS: u64 = 1_000_000;
const END_MS: u64 = 2800;
const CANCEL_MS: u64 = 800;
/// The heights of the two rows.
const ROWS: [u64; 2] = [70, 190];
const ORDER: &str = "#4678b4";
const CANCEL: &str = "#d7461e";

fn x(ms: u64) -> u64 {
    150 + ms * 26 / 100
}

fn text(x: u64, y: u64, style: &str, words: &str) {
    println!("<text x='{x}' y='{y}' {style}>{words}</text>");
}

/// When each message was offered and when it was sent, in milliseconds.
fn run(config: &Config) -> Vec<[u64; 2]> {
    let clock = ManualClock::new(0);
    let (mut throttle, mut outbox) = (Throttle::with_clock(config, &clock), Outbox::new(config));
    let mut sent = Vec::new();
    for now_ms in 0..END_MS {
        clock.set(now_ms * MS);
        if now_ms < 500 && now_ms % 25 == 0 || now_ms == CANCEL_MS {
            let message = if now_ms == CANCEL_MS { Message::CANCEL } else { Message::NEW_ORDER };
            outbox.push(&mut throttle, message, Some(now_ms), now_ms).expect("room in the outbox");
        }
        while let Polled::Released(offered_ms) = outbox.poll(&mut throttle.batch()) {
            sent.push([offered_ms, now_ms]);
        }
    }
    assert!(outbox.is_empty(), "the picture is too narrow");
    sent
}

fn main() -> Result<(), fix_throttle::ConfigError> {
    let config = "limit = [{ name = 'session', rate = '10/s', reserve = 1 }]".parse()?;
    println!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 900 250' font-family='sans-serif' font-size='15'>"
    );
    println!("<rect width='900' height='250' fill='white'/>");
    for ms in (0..END_MS).step_by(1000) {
        println!("<path d='M{} 55V215' stroke='#ddd'/>", x(ms));
        text(x(ms), 235, "text-anchor='middle' fill='#666'", &format!("{} s", ms / 1000));
    }
    for times in run(&config) {
        let ([from, to], colour) = (times.map(x), if times[0] == CANCEL_MS { CANCEL } else { ORDER });
        println!("<path d='M{from} {}L{to} {}' stroke='{colour}' opacity='0.4'/>", ROWS[0], ROWS[1]);
        for (x, y) in [from, to].into_iter().zip(ROWS) {
            println!("<circle cx='{x}' cy='{y}' r='3' fill='{colour}'/>");
        }
    }
    text(15, ROWS[0] + 5, "", "Your strategy");
    text(15, ROWS[1] + 5, "", "The wire");
    text(x(0), 40, &format!("fill='{ORDER}'"), "20 orders in 0.5 s");
    text(x(CANCEL_MS) - 5, 40, &format!("fill='{CANCEL}'"), "A cancel passes the queue at once");
    text(885, ROWS[0] + 5, "text-anchor='end'", "Limit: 10 in any second");
    text(885, ROWS[0] + 25, "text-anchor='end' fill='#666'", "1 is kept for cancels, 1 for heartbeats");
    println!("</svg>");
    Ok(())
}
