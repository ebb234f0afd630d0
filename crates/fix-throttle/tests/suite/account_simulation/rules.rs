//! Random rules and messages, and what the manual says that their numbers mean.

use crate::{MS, SECOND, with_defaults};
use fastrand::Rng;
use fix_throttle::Config;

pub const LIMITS: usize = 7;
pub const MAX_AGE: u64 = 60 * MS;
/// No limit takes this long to free its whole size, margins included.
pub const LONGEST: u64 = 250 * MS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Window,
    Bucket,
    Calendar,
    Outstanding,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Order,
    Quote,
    Cancel,
    Admin,
}

/// A message. Symbol 0 stands for none.
#[derive(Clone, Copy, Debug)]
pub struct Note {
    pub class: Class,
    pub weight: u32,
    pub symbol: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rule {
    pub kind: Kind,
    pub is_shared: bool,
    pub is_keyed: bool,
    is_weighted: bool,
    /// By class. It does not count one that costs nothing.
    costs: [u64; 4],
    /// The units kept for the heartbeats of all its sessions.
    room: u64,
    /// Reloads keep the size between this and three times as much.
    pub least: u64,
    pub size: u64,
    pub reserve: u64,
    pub period: u64,
    /// A bucket's tokens in a second.
    pub rate: u64,
    pub margin: u64,
}

impl Rule {
    fn new(rng: &mut Rng, index: usize, sessions: u64, has_heartbeats: bool) -> Self {
        use Kind::*;
        let any = [Window, Bucket, Window, Bucket, Calendar][rng.usize(..5)];
        let kind = [Window, Bucket, Window, Bucket, any, Calendar, Outstanding][index];
        let is_shared = index < 2 || index > 3 && rng.bool();
        let is_keyed = index == 4 || index == 6 && rng.bool();
        let spenders = if is_shared { sessions } else { 1 };
        // A session's room is for one heartbeat and one reply. All must fit in a tenth of the limit.
        let counts_admin = has_heartbeats && kind != Outstanding && rng.bool();
        let room = 2 * spenders * u64::from(counts_admin);
        let least = (rng.u64(8..14) * if is_keyed { 1 } else { spenders }).max(10 * room);
        let mut cost = |odds| rng.u64(1..=(least / 8 / spenders).max(1)) * u64::from(rng.u8(..4) < odds);
        let costs = [cost(4), cost(2), cost(3), counts_admin.into()];
        let (is_weighted, period) = (rng.bool(), [20, 50, 100, 200][rng.usize(..4)] * MS);
        let [size, reserve, rate, margin] = [0; 4];
        Self {
            kind,
            is_shared,
            is_keyed,
            is_weighted,
            costs,
            room,
            least,
            size,
            reserve,
            period,
            rate,
            margin,
        }
    }

    fn draw_numbers(&mut self, rng: &mut Rng) {
        self.size = rng.u64(self.least..=3 * self.least);
        let cancel = self.costs[Class::Cancel as usize];
        self.reserve = if cancel > 0 && rng.u8(..4) > 0 { rng.u64(cancel..=self.size / 4) } else { 0 };
        if self.kind != Kind::Calendar && rng.bool() {
            self.period = rng.u64(20..=200) * MS;
        }
        self.rate = (self.size * SECOND).div_ceil(self.period);
    }

    pub fn units(&self, note: Note) -> u64 {
        self.costs[note.class as usize] * if self.is_weighted { note.weight.into() } else { 1 }
    }

    pub fn is_plain_shared_bucket(&self) -> bool {
        self.kind == Kind::Bucket && self.is_shared && !self.is_keyed
    }

    /// Its size, less the tokens that a shared bucket does without.
    pub fn whole(&self) -> u64 {
        // A shared bucket's token takes a whole number of sixteenths of a nanosecond to earn.
        let earned_in_a_margin = || (16 * self.margin).div_ceil((16 * SECOND).div_ceil(self.rate));
        self.size - if self.is_plain_shared_bucket() { earned_in_a_margin() } else { 0 }
    }

    /// The use up to which such a message must be admitted.
    pub fn usable(&self, note: Note) -> u64 {
        let room = if self.is_keyed && note.symbol > 0 { 0 } else { self.room };
        let reserve = if note.class == Class::Cancel { 0 } else { self.reserve };
        self.whole() - room - reserve
    }

    fn text(&self, index: usize) -> String {
        let Self { size, period, rate, reserve, is_shared, is_weighted, .. } = self;
        let numbers = match self.kind {
            Kind::Window => format!("rate = '{size}/{period}ns'"),
            Kind::Bucket => format!("rate = '{rate}/s'\nburst = {size}"),
            Kind::Calendar => format!("rate = '{size}/{period}ns'\nreset = '00:00Z'"),
            Kind::Outstanding => format!("outstanding = {size}"),
        };
        let counted = ["order", "quote", "cancel", "admin"].iter().zip(self.costs).filter(|pair| pair.1 > 0);
        let (names, costs): (Vec<&str>, String) =
            counted.map(|(name, cost)| (name, format!("cost.{name} = {cost}\n"))).unzip();
        let per = if self.is_keyed { "per = 55\nkeys = 8\n" } else { "" };
        format!(
            "[[limit]]\nname = '{index}'\n{numbers}\nmessages = {names:?}\n{costs}{per}reserve = {reserve}\n\
             shared = {is_shared}\nweighted = {is_weighted}\n"
        )
    }
}

/// The account's config file.
pub struct File {
    pub rules: [Rule; LIMITS],
    pub margin: Option<u64>,
    pub heartbeat: u64,
}

impl File {
    pub fn new(rng: &mut Rng, sessions: u64) -> Self {
        let heartbeat = [0, LONGEST, LONGEST, 5 * SECOND][rng.usize(..4)];
        let mut rules = std::array::from_fn(|index| Rule::new(rng, index, sessions, heartbeat > 0));
        rules.iter_mut().for_each(|rule| rule.draw_numbers(rng));
        Self { rules, margin: None, heartbeat }
    }

    /// Changes some of the numbers.
    pub fn edit(&mut self, rng: &mut Rng) -> Config {
        if rng.u8(..4) == 0 {
            self.margin = [None, None, Some(0), Some(rng.u64(..5 * MS)), Some(5 * MS)][rng.usize(..5)];
        }
        let mut text = self.margin.map_or(String::new(), |margin| format!("margin = '{margin}ns'\n"));
        if self.heartbeat != 5 * SECOND {
            text += &format!("heartbeat = '{}ns'\n", self.heartbeat);
        }
        text += &format!("outbox = {{ capacity = 8, max_age = '{MAX_AGE}ns' }}\n");
        for (index, rule) in self.rules.iter_mut().enumerate() {
            if rng.u8(..3) == 0 {
                rule.draw_numbers(rng);
            }
            rule.margin = match rule.kind {
                Kind::Outstanding => 0,
                Kind::Bucket => self.margin.unwrap_or((rule.size * SECOND).div_ceil(rule.rate) / 20),
                _ => self.margin.unwrap_or(rule.period / 20),
            };
            text += &rule.text(index);
        }
        with_defaults(&text)
    }
}
