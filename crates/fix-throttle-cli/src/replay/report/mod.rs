//! The outcome of a replay. These types are its JSON.

mod notes;
mod plot;
mod text;

use super::account::{Delays, Fates, Tally};
use super::figures::Timeline;
use super::read::Omissions;
use super::suggest::Suggestion;
use crate::printable::printable;
use fix_throttle::{Key, Limit};
use serde::Serialize;
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Serialize)]
pub struct Report {
    pub session: String,
    pub messages: u64,
    #[serde(flatten)]
    pub total: Fates,
    pub first: String,
    pub last: String,
    pub classes: Vec<Part>,
    pub sessions: Vec<Part>,
    pub limits: Vec<LimitReport>,
    /// Only with `--queue`.
    pub delay_ns: Option<Delays>,
    /// Only with a limit on outstanding units.
    pub answers: Option<AnswerReport>,
    pub other_messages: u64,
    pub repeated: u64,
    pub numbers_backwards: u64,
    #[serde(skip)]
    pub numbers_reused: u64,
    pub cut: u64,
    pub skipped: u64,
    pub skipped_by_cause: BTreeMap<&'static str, u64>,
    pub time_backwards: u64,
    pub furthest_back_ns: u64,
    pub time_resolution_ns: u64,
    #[serde(skip)]
    pub omissions: Omissions,
    #[serde(skip)]
    pub timeline: Timeline,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PartName {
    Class(&'static str),
    Session(String),
}

/// The messages of one class, or of one session.
#[derive(Serialize)]
pub struct Part {
    #[serde(flatten)]
    pub name: PartName,
    #[serde(flatten)]
    pub fates: Fates,
    /// Only with `--queue`, and only if one that can be queued was sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay_ns: Option<Delays>,
}

impl Part {
    pub fn new(name: PartName, tally: &Tally, is_queued: bool) -> Self {
        Self { name, fates: tally.fates, delay_ns: (is_queued && tally.has_delays()).then(|| tally.delays()) }
    }
}

/// Of the logged messages that a limit on outstanding units counts.
#[derive(Clone, Copy, Serialize)]
pub struct AnswerReport {
    pub answered: u64,
    pub unanswered: u64,
    /// Messages that were left in the outbox for want of an answer.
    pub stranded: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Window,
    Bucket,
    Calendar,
    Outstanding,
}

impl Kind {
    pub fn of(limit: &Limit) -> Self {
        match (limit.outstanding, limit.burst, limit.reset) {
            (Some(_), ..) => Self::Outstanding,
            (_, Some(_), _) => Self::Bucket,
            (.., Some(_)) => Self::Calendar,
            _ => Self::Window,
        }
    }
}

#[derive(Serialize)]
pub struct KeyReport {
    pub tag: u32,
    /// `None` for the messages without the tag.
    pub busiest: Option<String>,
    pub table_full: u64,
    /// Messages that the peak does not take in, because there were too many keys to follow.
    pub left_out: u64,
}

impl KeyReport {
    /// A value with `=` in it may have run into other fields, which could be a password, so it is cut there.
    pub fn name(key: Key) -> Option<String> {
        (key != Key::NONE).then(|| key.to_string().split_inclusive('=').take(1).collect())
    }
}

#[derive(Serialize)]
pub struct LimitReport {
    pub name: String,
    pub kind: Kind,
    pub rate: String,
    pub shared: bool,
    /// Only for a limit with `per`.
    pub keys: Option<KeyReport>,
    #[serde(skip)]
    pub period: Duration,
    pub size: u64,
    pub most_per_period: u64,
    pub peak: u64,
    /// Only where several sessions each have the limit to themselves.
    pub peak_session: Option<String>,
    pub peak_use: Use,
    pub bound: u64,
    /// Only for a limit on trial.
    pub would_refuse: Option<u64>,
    pub time_too_coarse: bool,
    pub busiest: Vec<Moment>,
    /// Only with `--suggest`.
    pub suggestions: Option<Vec<Suggestion>>,
}

impl LimitReport {
    /// Its name and its numbers.
    fn title(&self) -> String {
        let burst = if self.kind == Kind::Bucket { format!(", burst {}", self.size) } else { String::new() };
        format!(
            "{} ({}{burst}{})",
            printable(&self.name),
            self.rate,
            if self.shared { ", shared" } else { "" }
        )
    }

    /// What its demand is counted over.
    fn span(&self) -> String {
        match self.kind {
            Kind::Window | Kind::Bucket => format!("in {:?}", self.period),
            Kind::Calendar => format!("in a calendar period of {:?}", self.period),
            Kind::Outstanding => "unanswered".into(),
        }
    }

    /// Whose peak it is, as the end of a phrase.
    fn whose(&self) -> String {
        match self.keys.as_ref().filter(|_| self.peak > 0) {
            Some(KeyReport { tag, busiest: Some(key), .. }) => format!(" for {tag}={}", printable(key)),
            Some(KeyReport { tag, .. }) => format!(" for messages without tag {tag}"),
            None => String::new(),
        }
    }
}

#[derive(Serialize)]
pub struct Moment {
    pub ending: String,
    pub units: u64,
}

/// The largest size that any message needed a limit to have, margin, reserve and room for heartbeats included.
#[derive(Serialize)]
pub struct Use {
    pub percent: u64,
    pub needed: u64,
    pub at: Option<String>,
    /// Only where several sessions each have the limit to themselves.
    pub session: Option<String>,
}

impl Use {
    pub fn new(needed: u64, size: u64, at: Option<String>, session: Option<String>) -> Self {
        // Round up: one unit too many must not read as 100.
        let percent = (100 * u128::from(needed)).div_ceil(size.into()).try_into().unwrap_or(u64::MAX);
        Self { percent, needed, at, session }
    }
}

impl Report {
    /// What a limit did to the messages that it stood in the way of, and how many those were.
    fn effect(&self, limit: &LimitReport) -> (&'static str, u64) {
        match (limit.would_refuse, self.delay_ns) {
            (Some(count), _) => ("would refuse", count),
            (None, Some(_)) => ("held", limit.bound),
            (None, None) => ("refused", limit.bound),
        }
    }
}
