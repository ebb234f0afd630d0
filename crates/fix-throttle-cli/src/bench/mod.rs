//! `bench`: a config's costs on one pinned core.

mod machine;
mod timer;

use crate::config::{load, on_one_host};
use anyhow::{Context, Result, ensure};
use fix_throttle::{Class, Config, Key, Limit, Message, MsgType, Rate, Rules, Selector, Throttle};
use std::hint::black_box;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;
use timer::time;

const SAMPLES: usize = 500_000;
/// More units than a run spends.
const PLENTY: u64 = 10_000_000_000_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// A TOML config, or the name of a preset
    #[arg(default_value = "nyse-pillar")]
    config: PathBuf,
    /// The core to run on [default: the last]
    #[arg(long, value_name = "N")]
    core: Option<usize>,
}

fn pin(wanted: Option<usize>) -> Result<usize> {
    let cores = core_affinity::get_core_ids().context("cannot list this machine's cores")?;
    let core = cores.iter().rfind(|core| wanted.is_none_or(|wanted| core.id == wanted)).with_context(|| {
        let usable: Vec<_> = cores.iter().map(|core| core.id).collect();
        format!("--core {}: this process can use {usable:?}; start it under taskset to reach an isolated core", wanted.unwrap_or(0))
    })?;
    ensure!(core_affinity::set_for_current(*core), "cannot pin to core {}", core.id);
    Ok(core.id)
}

/// The same limits and costs with other numbers, so that every timed call takes one path.
fn amended(config: &Config, amend: impl Fn(Limit) -> Result<Limit>) -> Result<Throttle> {
    let own = |limit: &Limit| amend(Limit { initial: None, shared: false, ..limit.clone() });
    let limits = config.rules().limits.iter().map(own).collect::<Result<_>>()?;
    let margin = config.sizing().map(|sizing| sizing.margin.min(Duration::from_nanos(1))).max();
    Ok(Throttle::new(&Config::new(Rules { limits, margin, ..config.rules().clone() })?))
}

/// A throttle that admits everything. A limit whose work does not depend on its size is enlarged, and any other sped up.
fn open(config: &Config) -> Result<Throttle> {
    amended(config, |limit| {
        Ok(match (limit.outstanding, limit.reset) {
            (Some(_), _) => Limit { outstanding: Some(PLENTY), ..limit },
            (_, Some(_)) => Limit { rate: Rate::new(PLENTY, limit.rate.period())?, ..limit },
            _ => Limit { rate: Rate::new(limit.size(), Duration::from_nanos(1))?, ..limit },
        })
    })
}

/// A throttle that refuses `message`.
fn shut(config: &Config, message: Message) -> Result<Throttle> {
    let mut throttle = amended(config, |limit| {
        Ok(match limit.outstanding {
            Some(_) => limit,
            None => Limit { rate: Rate::new(limit.size(), Duration::from_hours(24))?, ..limit },
        })
    })?;
    for limit in &config.rules().limits {
        let key = limit.per.map_or(Key::NONE, |tag| message.key(tag));
        ensure!(throttle.raise_key(&limit.name, key, limit.size()), "cannot fill limit {:?}", limit.name);
    }
    Ok(throttle)
}

/// An order, or else some other message that the config can refuse.
fn counted_message(config: &Config) -> Result<Message> {
    let named =
        config.rules().limits.iter().flat_map(|limit| &limit.messages).filter_map(
            |selector| match selector {
                Selector::Type(msg_type) => Some(Message::new(*msg_type)),
                _ => None,
            },
        );
    let usual = [
        Message::NEW_ORDER,
        Message::REPLACE,
        Message::CANCEL,
        Message::QUOTE,
        Message::new(MsgType::new(b"H")?),
    ];
    let can_be_refused = |&message: &Message| {
        !matches!(config.class(message), Class::Admin) && config.costs(message).any(|cost| cost > 0)
    };
    usual
        .into_iter()
        .chain(named)
        .find(can_be_refused)
        .context("the config counts only messages that are never refused")
}

/// Sorted ticks. `call` returns its ticks, and whether it took the path that it is meant to time.
fn sample(mut call: impl FnMut() -> (u64, bool)) -> Result<Vec<u64>> {
    let (mut samples, mut on_path) = (vec![u64::MAX; SAMPLES], 0);
    for _ in 0..SAMPLES / 10 {
        call();
    }
    for _ in 0..2 * SAMPLES {
        let (ticks, is_on_path) = call();
        samples[on_path] = ticks;
        on_path += usize::from(is_on_path);
        if on_path == SAMPLES {
            samples.sort_unstable();
            return Ok(samples);
        }
    }
    anyhow::bail!(
        "most calls took another path than the one being timed; this machine's clock may be too coarse"
    )
}

fn mean(samples: &[u64]) -> f64 {
    samples.iter().sum::<u64>() as f64 / samples.len() as f64
}

/// A time below what the timer can tell apart is given only as that.
fn cell(ns: f64, finest_ns: f64) -> String {
    let finest_ns = finest_ns.round().max(1.0);
    format!("{:>10}", if ns < finest_ns { format!("<{finest_ns}") } else { format!("{ns:.1}") })
}

pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let config = on_one_host(&load(&args.config)?)?;
    let (message, core) = (counted_message(&config)?, pin(args.core)?);
    let message =
        config.key_tags().iter().fold(message, |message, &tag| message.with_key(Key::new(tag, "KEY")));
    let ns_per_tick = timer::ns_per_tick();
    let (mut open, mut shut) = (open(&config)?, shut(&config, message)?);
    let batch_size = open.headroom(message).min(16);

    let empty = sample(|| time(|| black_box(true)))?;
    let verdict = sample(|| {
        let (ticks, (is_ok, _permit)) = time(|| {
            let verdict = black_box(&mut open).admit(black_box(message));
            (black_box(verdict.is_ok()), verdict)
        });
        (ticks, is_ok)
    })?;
    let booking =
        sample(|| open.admit(message).map_or((0, false), |permit| (time(|| drop(permit)).0, true)))?;
    let batch = sample(|| {
        time(|| {
            let mut batch = open.batch();
            (0..batch_size).all(|_| black_box(&mut batch).admit(message).is_ok())
        })
    })?;
    let refusal = sample(|| time(|| black_box(&mut shut).admit(message).is_err()))?;

    // Some counters answer a repeated reading with one tick more, which is no real step.
    let steps = [&empty, &verdict, &booking]
        .into_iter()
        .flat_map(|samples| samples.windows(2))
        .map(|pair| pair[1] - pair[0]);
    let resolution = steps.filter(|&step| step > 1).min().unwrap_or(1) as f64 * ns_per_tick;
    writeln!(out, "CPU      {}, core {core} ({})", machine::cpu(), machine::isolation(core))?;
    writeln!(out, "Clock    the kernel's source is {}", machine::clock_source())?;
    writeln!(
        out,
        "Timer    costs {:.1} ns, taken off below, and moves in steps of {resolution:.1} ns",
        mean(&empty) * ns_per_tick
    )?;
    writeln!(
        out,
        "Method   {SAMPLES} single calls for 35={}{}, with the config's numbers changed to stay on each path\n",
        message.msg_type(),
        if config.key_tags().is_empty() { "" } else { " on one key" }
    )?;
    writeln!(out, "{:24}{:>10}{:>10}{:>10}{:>10}{:>10}", "ns", "mean", "p50", "p99", "p99.9", "max")?;
    let net_ns = |ticks: f64| (ticks - mean(&empty)) * ns_per_tick;
    let batch_name = format!("batch of {batch_size}, booked");
    for (name, samples) in
        [("verdict", verdict), ("booking", booking), (&batch_name, batch), ("refusal", refusal)]
    {
        let at = |thousandths: usize| samples[(SAMPLES - 1) * thousandths / 1000] as f64;
        let percentiles = [at(500), at(990), at(999), at(1000)].map(|ticks| cell(net_ns(ticks), resolution));
        writeln!(out, "{name:24}{}{}", cell(net_ns(mean(&samples)), 1.0), percentiles.concat())?;
    }
    Ok(())
}
