//! One limit, checked, with its defaults worked out and its prices by lane.

use super::defaults;
use super::hosts::{self, Needs};
use super::kinds;
use super::lanes::Lane;
use super::roster_rule::roster_rule;
use super::rules::{Limit, Rules};
use super::selector::Selector;
use crate::message::{Class, Message, MsgType, Role};
use crate::meter::{Layout, Meter, Shape, SharedRule, Sort, Terms};
use crate::units::bounds::{LARGEST_WINDOW, MOST_LANES};
use crate::units::name::Name;
use crate::units::span::nanos;
use std::sync::Arc;

/// The key at fault, and why.
type Result<T> = std::result::Result<T, (&'static str, String)>;

/// What a limit does with a message that does not fit.
///
/// A limit with `enforce = false` becomes two: one on `Trial`, and its `Shadow`. The first has the true use. It
/// cannot also say what enforcing would refuse, since refused messages would have left room for later ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// It refuses the message.
    Enforced,
    /// It books the message.
    Trial,
    /// It lets the message go unbooked, and that counts as one that would have been refused.
    Shadow,
}

/// What a limit keeps its past by, through reloads and restarts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct LimitId {
    pub(crate) name: Name,
    pub(crate) sort: Sort,
    pub(crate) is_shadow: bool,
}

#[derive(Clone)]
#[repr(C)]
pub(crate) struct CheckedLimit {
    pub(super) weighted: bool,
    /// Units for one message of each lane; 0 where the limit does not count it.
    pub(super) prices: [u32; MOST_LANES],
    /// The highest of the prices; at least 1.
    pub(crate) top_price: u64,
    pub(crate) name: Name,
    pub(crate) shape: Shape,
    /// Units free at the start: from `reserve + admin_room` to the size.
    pub(crate) initial: u64,
    pub(crate) reserve: u64,
    /// Units kept for admin messages.
    pub(crate) admin_room: u64,
    pub(super) admin_shortfall: u64,
    pub(crate) cancels_pass: bool,
    pub(crate) mode: Mode,
    /// One bit for each standard class that it charges some message of.
    pub(crate) classes: u8,
    /// As the config gave them; empty for a saved limit.
    messages: Vec<Selector>,
    /// Whether sessions share it, where there is a ledger.
    pub(crate) is_shared: bool,
    /// The rule for its roster, if it is shared or a table.
    pub(crate) roster_rule: Option<Arc<SharedRule>>,
}

impl CheckedLimit {
    /// A limit as it was saved, which prices nothing.
    pub(super) fn saved(name: Name, shape: Shape, classes: u8) -> Self {
        Self {
            weighted: false,
            prices: [0; MOST_LANES],
            top_price: 1,
            name,
            shape,
            initial: shape.size,
            reserve: 0,
            admin_room: 0,
            admin_shortfall: 0,
            cancels_pass: false,
            mode: Mode::Enforced,
            classes,
            messages: Vec::new(),
            is_shared: false,
            roster_rule: None,
        }
    }

    pub(super) fn new(limit: &Limit, mode: Mode, lanes: &[Lane], rules: &Rules) -> Result<Self> {
        let name = Name::new(&limit.name).map_err(|cause| ("name", cause))?;
        let shape = kinds::shape(limit, rules.margin)?;
        let (size, reserve) = (shape.size, limit.reserve);
        let initial = limit.initial.unwrap_or(size);
        if initial > size {
            return Err(("initial", format!("initial {initial}: more than the limit's {size} units")));
        }
        let prices = prices(limit, lanes)?;
        let priced: Vec<_> =
            lanes.iter().zip(prices.map(u64::from)).filter(|&(_, price)| price > 0).collect();
        let needed = most_needed(&priced, size, reserve)?;

        let heartbeat = lanes.iter().position(|lane| lane.msg_type == Some(Message::HEARTBEAT.msg_type()));
        let heartbeat = prices[heartbeat.unwrap_or(Class::Admin.lane())].into();
        let admin = priced.iter().filter(|(lane, _)| lane.class == Class::Admin).map(|priced| priced.1).max();
        let admin_need = defaults::admin_need(&shape, heartbeat, admin.unwrap_or(0), nanos(rules.heartbeat));
        // It takes at most a tenth, and whatever fits the limit as it is written must still fit.
        let admin_room = needed.map_or(0, |needed| admin_need.min(size / 10).min(size - needed));
        let admin_shortfall = needed.map_or(0, |_| admin_need - admin_room);

        // Across hosts, what a session keeps is its host's floor.
        let top = |is_meant: fn(Class) -> bool| {
            priced.iter().filter(|(lane, _)| is_meant(lane.class)).map(|priced| priced.1).max().unwrap_or(0)
        };
        let (cancel, message) = (top(|class| class == Class::Cancel), top(Class::is_application));
        let heartbeat = (heartbeat, nanos(rules.heartbeat));
        let split = hosts::split(limit, &shape, &Needs { admin_room, cancel, message, heartbeat })?;
        let (shape, reserve, initial, needed) = match &split {
            Some(split) => (split.floor, split.reserve, split.floor.size, message + split.reserve),
            None => (shape, reserve, initial, needed.unwrap_or(0)),
        };
        let standard_class = |lane: &Lane| lane.msg_type.map_or(lane.class, MsgType::class);
        let has_roster = limit.shared || shape.sort.is_table();
        let shared = has_roster
            .then(|| roster_rule(limit, mode == Mode::Trial, shape, admin_room, needed, split.as_ref()));
        let shared = shared.transpose().map_err(|cause| ("shared", cause))?.map(Arc::new);
        Ok(Self {
            is_shared: limit.shared,
            roster_rule: shared,
            weighted: limit.weighted,
            prices,
            top_price: prices.into_iter().max().map_or(1, u64::from),
            name,
            shape,
            initial: initial.max(reserve + admin_room),
            reserve,
            admin_room,
            admin_shortfall,
            cancels_pass: limit.cancels_pass,
            mode,
            classes: priced.iter().fold(0, |set, (lane, _)| set | 1 << standard_class(lane) as u8),
            messages: limit.messages.clone(),
        })
    }

    pub(crate) fn terms(&self) -> Option<Terms> {
        self.roster_rule.as_ref()?.terms
    }

    pub(crate) fn id(&self) -> LimitId {
        LimitId { name: self.name, sort: self.shape.sort, is_shadow: self.mode == Mode::Shadow }
    }

    /// The bookings that its history must keep. A window on trial has to count well past its size.
    pub(crate) fn capacity(&self) -> u64 {
        match self.mode {
            _ if self.shape.sort.is_table() => 0,
            Mode::Trial if !self.shape.is_bucket() => (4 * self.shape.size + 4096).min(LARGEST_WINDOW),
            _ => Meter::capacity_for(&self.shape),
        }
    }

    pub(crate) fn layout(&self, is_shared: bool) -> Layout {
        Layout::new(&self.shape, self.capacity(), is_shared)
    }

    /// The memory of its meter, in a session with no ledger.
    pub(crate) fn words(&self) -> usize {
        if self.shape.sort.is_table() {
            self.layout(false).words()
        } else {
            Meter::words(&self.shape, self.capacity())
        }
    }

    /// The units for `count` messages of a lane whose weights add up to `weight`.
    #[inline]
    pub(crate) fn units(&self, lane: usize, count: u32, weight: u32) -> u64 {
        u64::from(self.prices[lane % MOST_LANES]) * u64::from(if self.weighted { weight } else { count })
    }

    /// Of a saved limit only the classes are known.
    pub(crate) fn counts_the_same_as(&self, other: &Self) -> bool {
        let covers =
            |one: &Self, other: &Self| other.messages.iter().all(|selector| one.messages.contains(selector));
        self.classes == other.classes
            && (self.messages.is_empty() || covers(self, other) && covers(other, self))
    }
}

fn prices(limit: &Limit, lanes: &[Lane]) -> Result<[u32; MOST_LANES]> {
    if limit.messages.is_empty() {
        return Err(("messages", "messages []: the limit would count nothing".into()));
    }
    let rank = |selector: &Selector, lane: &Lane| selector.rank(lane.msg_type, lane.class);
    // Nothing answers a heartbeat, so of outstanding units `all` means the application's.
    let is_meant = |selector: &Selector, lane: &Lane| {
        limit.outstanding.is_none() || *selector != Selector::All || lane.class.is_application()
    };
    let counts = |lane: &Lane| {
        limit.messages.iter().any(|selector| rank(selector, lane).is_some() && is_meant(selector, lane))
    };
    for (index, (selector, _)) in limit.cost.iter().enumerate() {
        if limit.cost[..index].iter().any(|earlier| earlier.0 == *selector) {
            return Err(("cost", format!("cost of {selector}: it is given twice")));
        }
        if !lanes.iter().any(|lane| rank(selector, lane).is_some() && counts(lane)) {
            return Err(("cost", format!("cost of {selector}: that is not among the limit's messages")));
        }
    }
    let mut prices = [0; MOST_LANES];
    for (lane, price) in lanes.iter().zip(&mut prices).filter(|(lane, _)| counts(lane)) {
        let ranked = limit.cost.iter().filter_map(|(selector, cost)| Some((rank(selector, lane)?, *cost)));
        *price = ranked.max().map_or(1, |(_, cost)| cost);
    }
    if prices == [0; MOST_LANES] {
        return Err(("cost", "every cost is 0, so the limit would count nothing".into()));
    }
    Ok(prices)
}

/// Checks that each message can fit beside the reserve, and that a cancel fits in it. Returns the most
/// units that an application message needs free, if the limit counts any.
fn most_needed(priced: &[(&Lane, u64)], size: u64, reserve: u64) -> Result<Option<u64>> {
    let bad_reserve = |cause: String| Err(("reserve", format!("reserve {reserve}: {cause}")));
    let mut most = None;
    for &(lane, cost) in priced {
        let what = lane.msg_type.map_or(lane.class.into(), Selector::Type);
        if cost > size {
            return Err((
                "cost",
                format!("cost {cost} of {what}: it could never fit the limit's {size} units"),
            ));
        }
        most = most.max(match Role::of(lane.class) {
            Role::Ordinary if reserve > size - cost => {
                return bad_reserve(format!(
                    "{what} at cost {cost} could never fit the rest of {size} units"
                ));
            }
            Role::Ordinary => Some(cost + reserve),
            Role::Cancel => Some(cost.max(reserve)),
            _ => None,
        });
    }
    match priced.iter().filter(|(lane, _)| lane.class == Class::Cancel).map(|priced| priced.1).min() {
        None if reserve > 0 => {
            bad_reserve("only cancels may use it, and the limit does not count them".into())
        }
        Some(cheapest) if (1..cheapest).contains(&reserve) => {
            bad_reserve(format!("no cancel fits in it, since the cheapest costs {cheapest}"))
        }
        _ if reserve > size => bad_reserve(format!("more than the limit's {size} units")),
        _ => Ok(most),
    }
}
