//! `check`: a config in plain words.

use anyhow::Result;
use fix_throttle::{Config, Limit, Message, Selector};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

/// The most units that a limit lets through in any half-open span of its period.
pub fn most_per_period(limit: &Limit, margin: Duration) -> u64 {
    let Some(burst) = limit.burst else { return limit.size() };
    // The burst goes at the start. Refill begins a margin later, and counts up to the last nanosecond.
    let (count, period) = (limit.rate.count(), limit.rate.period());
    let earning_ns = period.saturating_sub(margin).as_nanos().saturating_sub(1);
    let earned =
        u128::from(count.numerator()) * earning_ns / (u128::from(count.denominator()) * period.as_nanos());
    burst.saturating_add(earned as u64)
}

/// Four significant digits or so, with no trailing zeros.
fn rounded(number: f64) -> String {
    let decimals = if number > 0.0 { (3.0 - number.log10().floor()).max(0.0) } else { 0.0 };
    let text = format!("{number:.0$}", decimals as usize);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

fn describe(selector: Selector) -> String {
    match selector {
        Selector::All => "every message".into(),
        Selector::Application => "application messages".into(),
        _ => selector.to_string(),
    }
}

fn explain(limit: &Limit, margin: Duration, out: &mut impl Write) -> Result<()> {
    let (count, period) = (limit.rate.count(), limit.rate.period());
    let (kind, cycle) = match limit.burst {
        None => (format!("a sliding window of {}", limit.rate), period + margin),
        Some(burst) => (format!("a token bucket of {} with a burst of {burst}", limit.rate), period),
    };
    writeln!(out, "\n{}: {kind}", limit.name)?;
    let counted: Vec<_> = limit.messages.iter().copied().map(describe).collect();
    writeln!(out, "  counts     {}", counted.join(", "))?;
    let mut costs: Vec<_> = limit
        .cost
        .iter()
        .map(|&(selector, cost)| {
            if selector == Selector::All {
                format!("{cost} by default")
            } else {
                format!("{cost} for {}", describe(selector))
            }
        })
        .collect();
    if !limit.cost.iter().any(|cost| cost.0 == Selector::All) {
        costs.push("1 by default".into());
    }
    let weights = if limit.weighted { "times the message's weight" } else { "whatever the message's weight" };
    writeln!(out, "  costs      {}, {weights}", costs.join(", "))?;
    let mut per_second = count.numerator() as f64 / count.denominator() as f64 / cycle.as_secs_f64();
    if let Some(burst) = limit.burst {
        // After a whole burst, the next token is a margin and one token's refill away.
        per_second = per_second.min(burst as f64 / (margin.as_secs_f64() + 1.0 / per_second));
    }
    writeln!(out, "  sustains   {} units a second", rounded(per_second))?;
    writeln!(out, "  allows     up to {} in any {period:?}", most_per_period(limit, margin))?;
    if limit.reserve > 0 {
        writeln!(out, "  keeps      {} units for cancels only", limit.reserve)?;
    }
    if let Some(initial) = limit.initial {
        writeln!(out, "  starts     with {initial} units free")?;
    }
    Ok(())
}

pub fn run(path: &Path, out: &mut impl Write) -> Result<()> {
    let config = Config::load(path)?;
    let rules = config.rules();
    match rules.margin {
        Duration::ZERO => writeln!(
            out,
            "Valid. There is no margin, so a venue that counts arrivals can still see a breach."
        )?,
        margin => {
            writeln!(out, "Valid. The margin lets network delay vary by {margin:?} between two messages.")?
        }
    }
    rules.limits.iter().try_for_each(|limit| explain(limit, rules.margin, out))?;
    writeln!(
        out,
        "\nAdmin messages and resends are never refused, so they can exceed a limit that counts them."
    )?;
    let flow = [
        ("new orders (35=D)", Message::NEW_ORDER),
        ("replaces (35=G)", Message::REPLACE),
        ("cancels (35=F)", Message::CANCEL),
    ];
    for (name, _) in flow.iter().filter(|(_, message)| config.costs(*message).all(|cost| cost == 0)) {
        writeln!(out, "Note: no limit counts {name}.")?;
    }
    for (msg_type, class) in &rules.classes {
        writeln!(out, "35={msg_type} is of class {}.", class.name())?;
    }
    let expiry = rules.outbox.max_age.map_or("never expire".into(), |age| format!("expire after {age:?}"));
    writeln!(out, "An outbox holds {} messages, and its orders {expiry}.", rules.outbox.capacity)?;
    let retry = rules.retry;
    writeln!(
        out,
        "A retry budget holds {} tokens; a success earns {} and a retry costs {}.",
        retry.cap, retry.ratio, retry.cost
    )?;
    Ok(())
}
