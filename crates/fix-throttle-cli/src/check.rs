//! `check`: a config in plain words.

use crate::printable::printable;
use anyhow::Result;
use fix_throttle::{Limit, Message, Selector, Sizing};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

/// The most units that a limit lets through in any half-open span of its period, or in one period of its calendar.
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

/// A time after midnight, as `HH:MM`, with its seconds if it has any.
fn time_of_day(time: Duration) -> String {
    let [hours, minutes, seconds] = [time.as_secs() / 3600, time.as_secs() / 60 % 60, time.as_secs() % 60];
    let seconds = if seconds == 0 { String::new() } else { format!(":{seconds:02}") };
    format!("{hours:02}:{minutes:02}{seconds}")
}

fn kind(limit: &Limit) -> String {
    let kind = match (limit.outstanding, limit.burst, limit.reset) {
        (Some(units), ..) => format!("at most {units} units that the venue has yet to answer"),
        (_, Some(burst), _) => format!("a token bucket of {} with a burst of {burst}", limit.rate),
        (.., Some(_)) => format!("a fixed window of {} on the calendar", limit.rate),
        _ => format!("a sliding window of {}", limit.rate),
    };
    limit.per.map_or(kind.clone(), |tag| format!("{kind}, for each value of tag {tag}"))
}

/// How a limit's units come back.
fn explain_pace(limit: &Limit, margin: Duration, out: &mut impl Write) -> Result<()> {
    if limit.outstanding.is_some() {
        writeln!(out, "  frees      units only when your program reports an answer or a disconnect")?;
        return Ok(writeln!(out, "  stays      full for ever if it reports neither")?);
    }
    let (count, period, most) = (limit.rate.count(), limit.rate.period(), most_per_period(limit, margin));
    let cycle = if limit.burst.is_none() && limit.reset.is_none() { period + margin } else { period };
    let mut per_second = count.numerator() as f64 / count.denominator() as f64 / cycle.as_secs_f64();
    if let Some(burst) = limit.burst {
        // After a whole burst, the next token is a margin and one token's refill away.
        per_second = per_second.min(burst as f64 / (margin.as_secs_f64() + 1.0 / per_second));
    }
    let each = if limit.per.is_some() { " for each key" } else { "" };
    writeln!(out, "  sustains   {} units a second{each}", rounded(per_second))?;
    let Some(reset) = limit.reset else {
        writeln!(out, "  allows     up to {most} in any {period:?}{each}")?;
        return Ok(writeln!(out, "  margin     {margin:?}")?);
    };
    let again = if period == Duration::from_hours(24) {
        "each day".into()
    } else {
        format!("and every {period:?} from then")
    };
    writeln!(out, "  resets     at {} UTC {again}", time_of_day(reset))?;
    writeln!(out, "  allows     up to {most} in each period{each}, so {} around a reset", 2 * most)?;
    let near = if margin.is_zero() { "" } else { "; a message that near a reset counts in both periods" };
    Ok(writeln!(out, "  margin     {margin:?}{near}")?)
}

fn explain(limit: &Limit, sizing: Sizing, out: &mut impl Write) -> Result<()> {
    let Sizing { margin, admin_room, for_orders, keys, given_up, bytes, .. } = sizing;
    writeln!(out, "\n{}: {}", printable(&limit.name), kind(limit))?;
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
    explain_pace(limit, margin, out)?;
    if let Some(tag) = limit.per {
        writeln!(
            out,
            "  holds      {keys} keys in use at once; when it is full, it refuses orders with a new one"
        )?;
        writeln!(out, "  joins      all messages without tag {tag} in one count")?;
    }
    let whose = if limit.per.is_some() && admin_room > 0 { " in that count" } else { "" };
    let size = sizing.terms.map_or(limit.size(), |terms| terms.floor);
    if let Some(terms) = sizing.terms {
        let (hosts, units, largest) = (terms.hosts, terms.units, terms.largest_message());
        let pace = if terms.is_bucket { format!(" at {}", terms.rate) } else { String::new() };
        writeln!(out, "  lends      {units} units{pace} to the agents of {hosts} hosts")?;
        writeln!(out, "  fits       no order of over {} units", largest + for_orders - given_up)?;
        writeln!(out, "  gives      each host a floor of {size} units, which")?;
    }
    let reserve = if sizing.terms.is_some() { size - for_orders - admin_room } else { limit.reserve };
    writeln!(out, "  keeps      {reserve} units for cancels and {admin_room} for heartbeats{whose}")?;
    writeln!(out, "  leaves     {for_orders} of {size} units for orders and the rest")?;
    if limit.shared {
        let cost = if given_up > 0 {
            format!(", where it does without {given_up} of those units")
        } else {
            String::new()
        };
        writeln!(out, "  is shared  by all sessions of a ledger{cost}")?;
    }
    if !limit.enforce {
        writeln!(out, "  refuses    nothing: it is on trial, and only counts what it would refuse")?;
    }
    if limit.cancels_pass {
        writeln!(out, "  passes     every cancel, even when it is spent")?;
    }
    writeln!(out, "  takes      {} kB of memory", bytes.div_ceil(1000))?;
    if let Some(initial) = limit.initial {
        writeln!(out, "  starts     with {} units free", initial.max(limit.size() - for_orders))?;
    }
    Ok(())
}

pub fn run(path: &Path, out: &mut impl Write) -> Result<()> {
    let config = crate::config::load(path)?;
    let rules = config.rules();
    match rules.margin {
        None => writeln!(out, "Valid. No margin is given, so each limit takes its default.")?,
        Some(Duration::ZERO) => writeln!(
            out,
            "Valid. There is no margin, so a venue that counts arrivals can still see a breach."
        )?,
        Some(margin) => {
            writeln!(out, "Valid. The margin lets network delay vary by {margin:?} between two messages.")?
        }
    }
    match rules.heartbeat {
        Duration::ZERO => writeln!(out, "No room is kept for heartbeats.")?,
        heartbeat => writeln!(out, "Room is kept for a heartbeat every {heartbeat:?}.")?,
    }
    let limits = || rules.limits.iter().zip(config.sizing());
    limits().try_for_each(|(limit, sizing)| explain(limit, sizing, out))?;
    writeln!(out)?;
    let prices = config.costs(Message::NEW_ORDER).zip(config.kept_from(Message::CANCEL));
    for ((limit, sizing), (order_cost, kept_from_a_cancel)) in limits().zip(prices) {
        let (name, short) = (printable(&limit.name), sizing.admin_shortfall);
        if short > 0 {
            writeln!(
                out,
                "Note: {name} is too small to keep room for every heartbeat, so they can exceed it by {short}. \
                 Set `heartbeat` to your HeartBtInt, or leave admin out of `messages` if the venue does not count them."
            )?;
        }
        if limit.reserve == 0 && order_cost > 0 && kept_from_a_cancel.is_some() {
            writeln!(out, "Note: {name} has no `reserve`, so a flood of orders can hold up a cancel.")?;
        }
    }
    if rules.limits.iter().all(|limit| !limit.enforce) {
        writeln!(out, "Note: no limit is enforced.")?;
    }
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
    if rules.outbox.supersede {
        writeln!(out, "In it, a quote or replace takes the place of the queued one with its key.")?;
    }
    let retry = rules.retry;
    writeln!(
        out,
        "A retry budget holds {} tokens; a success earns {} and a retry costs {}.",
        retry.cap, retry.ratio, retry.cost
    )?;
    Ok(())
}
