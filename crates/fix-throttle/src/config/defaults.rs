//! What a limit's margin and its room for heartbeats come to.

use crate::meter::{Shape, Terms};
use std::time::Duration;

/// Enough for the spread of delay on the public internet.
const LONGEST_DEFAULT_MARGIN_NS: u64 = 50_000_000;

/// What the defaults come to for one limit, from [`Config::sizing`](crate::Config::sizing).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sizing {
    /// The config's margin, or else the default for this limit.
    pub margin: Duration,
    /// Units kept for heartbeats and other admin messages.
    pub admin_room: u64,
    /// Units that they could need beyond that, because the room stops at a tenth of the size.
    pub admin_shortfall: u64,
    /// Units left for orders: the size, less the reserve and `admin_room`. With `per` it is a key's, and only
    /// messages with no key leave the `admin_room`.
    pub for_orders: u64,
    /// With `per`, how many keys can be in use at once; otherwise 0.
    pub keys: u32,
    /// Units of its burst that a shared bucket does without in a ledger: what it earns in one margin.
    pub given_up: u64,
    /// With `hosts`, the part that is lent. The units above are then those of one host's floor.
    pub terms: Option<Terms>,
    /// The memory that it takes, in bytes.
    pub bytes: u64,
}

/// A twentieth of the time in which a limit frees its whole size, so that it costs under 5% of the rate.
pub(super) fn margin_ns(shape: &Shape) -> u64 {
    (shape.time_to_free_ns(shape.size) / 20).min(LONGEST_DEFAULT_MARGIN_NS)
}

/// Units for the heartbeats that fall due while a limit is spent, and for one more admin message at
/// `top_price`, such as the reply to a TestRequest.
pub(super) fn admin_need(shape: &Shape, heartbeat_price: u64, top_price: u64, heartbeat_ns: u64) -> u64 {
    if heartbeat_ns == 0 {
        return 0;
    }
    // Round up: an engine on a fixed timer can send one just after the limit is spent.
    let heartbeats = shape.time_to_free_ns(top_price).saturating_add(shape.margin_ns).div_ceil(heartbeat_ns);
    heartbeats.saturating_mul(heartbeat_price).saturating_add(top_price)
}
