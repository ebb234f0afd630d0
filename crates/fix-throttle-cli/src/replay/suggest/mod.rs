//! `--suggest`: the smallest size of each limit that refuses nothing, and what smaller ones would do.
//!
//! Each size is tried with real throttles that have that one limit, so the answer takes in all that they do. If no
//! limit refuses anything by itself, none does beside the others.

mod pace;
mod search;
mod tape;

pub use tape::Tape;

use super::account::{Account, Delays, Fates, Tally};
use anyhow::Result;
use fix_throttle::{Class, Config, Limit, Rate, Rules};
use pace::Pace;
use rayon::prelude::*;
use serde::Serialize;

/// The smaller sizes that are shown, in hundredths of the smallest that refuses nothing.
const SMALLER: [u64; 3] = [90, 75, 50];
/// More than any limit can have.
const LARGEST: u64 = 1 << 57;

/// The number of a limit that is varied.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Knob {
    Rate,
    Burst,
    Outstanding,
}

#[derive(Serialize)]
pub struct Suggestion {
    pub key: Knob,
    /// The smallest that refuses nothing, if any does.
    pub count: Option<u64>,
    /// The same, as the config takes it.
    pub value: Option<String>,
    pub smaller: Vec<Trial>,
}

/// What one size would do.
#[derive(Serialize)]
pub struct Trial {
    pub count: u64,
    pub value: String,
    #[serde(flatten)]
    pub fates: Fates,
    /// These are only with `--queue`.
    pub delayed: Option<u64>,
    pub delay_ns: Option<Delays>,
    pub cancel_delay_ns: Option<Delays>,
}

struct Search<'a> {
    config: &'a Config,
    limit: &'a Limit,
    knob: Knob,
    tape: &'a Tape,
    /// For each of the tape's sorts of message.
    is_counted: Vec<bool>,
}

impl Search<'_> {
    /// The config with this limit alone. `None` if it cannot have that number, as when its reserve would not fit.
    fn sized(&self, count: u64) -> Option<Config> {
        let mut limit = self.limit.clone();
        match self.knob {
            Knob::Rate => limit.rate = Rate::new(count, limit.rate.period()).ok()?,
            Knob::Burst => limit.burst = Some(count),
            Knob::Outstanding => limit.outstanding = Some(count),
        }
        limit.initial = limit.initial.map(|initial| initial.min(limit.size()));
        Config::new(Rules { limits: vec![limit], ..self.config.rules().clone() }).ok()
    }

    fn value(&self, count: u64) -> String {
        let rate = Rate::new(count, self.limit.rate.period()).ok().filter(|_| self.knob == Knob::Rate);
        rate.map_or(count.to_string(), |rate| rate.to_string())
    }

    fn refuses_nothing(&self, count: u64) -> Result<bool> {
        let Some(config) = self.sized(count) else { return Ok(false) };
        let mut account = Account::new(&config, false);
        let has_refused =
            |account: &Account| account.tallies().flatten().any(|tally| tally.fates.refused > 0);
        self.tape.play(&self.is_counted, &mut account, has_refused)?;
        Ok(!has_refused(&account))
    }

    fn try_out(&self, count: u64, is_queued: bool) -> Result<Option<Trial>> {
        let Some(config) = self.sized(count) else { return Ok(None) };
        let mut account = Account::new(&config, is_queued);
        // A cancel that the limit does not count can still remove a queued order.
        let is_played: Vec<_> = self.is_counted.iter().map(|&is_counted| is_counted || is_queued).collect();
        self.tape.play(&is_played, &mut account, |_| false)?;
        account.finish();
        let all = Tally::sum(account.tallies().flatten());
        let cancels = Tally::sum(account.tallies().map(|by_class| &by_class[Class::Cancel as usize]));
        Ok(Some(Trial {
            count,
            value: self.value(count),
            fates: all.fates,
            delayed: is_queued.then(|| all.delayed()),
            delay_ns: is_queued.then(|| all.delays()),
            cancel_delay_ns: is_queued.then(|| cancels.delays()),
        }))
    }

    /// The units in a period that a bucket needs at least, or `None` if no rate is enough.
    fn guess_rate(&self) -> Result<Option<u64>> {
        let period_ns = self.limit.rate.period().as_nanos() as f64;
        let count = |per_ns: f64| (per_ns * period_ns - 1e-6).ceil() as u64;
        let own = Config::new(Rules { limits: vec![self.limit.clone()], ..self.config.rules().clone() })?;
        // A default margin shrinks as the rate grows, so only one that is set can rule out every rate.
        let (mut per_ns, mut margin) = (0.0, self.config.rules().margin.unwrap_or_default());
        for round in 0..6 {
            let mut pace = Pace::new(&own, margin.as_nanos() as u64, per_ns);
            self.tape.play(&self.is_counted, &mut pace, |pace| pace.per_ns.is_infinite())?;
            if pace.per_ns.is_infinite() {
                return Ok((round > 0).then(|| count(per_ns)));
            }
            let has_settled = round > 0 && count(pace.per_ns) <= count(per_ns);
            per_ns = pace.per_ns;
            match self.sized(count(per_ns)).and_then(|config| config.sizing().next()) {
                Some(sizing) if !has_settled => margin = sizing.margin,
                _ => break,
            }
        }
        Ok(Some(count(per_ns)))
    }

    fn suggest(&self, size_guess: u64, is_queued: bool) -> Result<Suggestion> {
        let is_pace = self.knob == Knob::Rate && self.limit.burst.is_some();
        let guess = if is_pace { self.guess_rate()? } else { Some(size_guess) };
        let found = guess.map(|guess| search::smallest(guess, LARGEST, |count| self.refuses_nothing(count)));
        let count = found.transpose()?.flatten();
        let mut smaller: Vec<_> =
            count.iter().flat_map(|count| SMALLER.map(|share| count * share / 100)).collect();
        smaller.dedup();
        let trials =
            smaller.into_par_iter().filter(|&count| count > 0).map(|count| self.try_out(count, is_queued));
        let smaller = trials.filter_map(Result::transpose).collect::<Result<_>>()?;
        Ok(Suggestion { key: self.knob, count, value: count.map(|count| self.value(count)), smaller })
    }
}

/// The suggestions for each limit, given a guess at the size that it needs. One that could refuse none of the
/// messages has none. `config` has no limit on trial.
pub fn suggest(
    config: &Config,
    tape: &Tape,
    size_guesses: &[u64],
    is_queued: bool,
) -> Result<Vec<Vec<Suggestion>>> {
    let for_limit = |(index, limit): (usize, &Limit)| {
        // An `initial` runs from a session's first message, whether or not the limit counts that.
        let counts = |&sort| limit.initial.is_some() || config.costs(sort).nth(index) > Some(0);
        let is_counted: Vec<_> = tape.sorts().iter().map(counts).collect();
        let knobs: &[_] = match (limit.outstanding, limit.burst) {
            _ if tape.sorts().iter().all(|&sort| config.kept_from(sort).nth(index) == Some(None)) => &[],
            (Some(_), _) => &[Knob::Outstanding],
            (_, Some(_)) => &[Knob::Rate, Knob::Burst],
            _ => &[Knob::Rate],
        };
        let search = |&knob| Search { config, limit, knob, tape, is_counted: is_counted.clone() };
        knobs.par_iter().map(|knob| search(knob).suggest(size_guesses[index], is_queued)).collect()
    };
    // Each thread has throttles of its own, which can be large.
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(4));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    pool.install(|| config.rules().limits.par_iter().enumerate().map(for_limit).collect())
}
