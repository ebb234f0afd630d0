//! A host's loan for one limit, as its agent reaches it.

use super::Ledger;
use super::error::{LedgerError, LedgerErrorKind, Result};
use super::file::unspell;
use super::seated_file::SeatedFile;
use super::store::Lock;
use crate::clock::Clock;
use crate::meter::{Meter, Pool, StoreHealth, Terms};
use crate::units::name::Name;
use std::fmt;
use std::hash::{BuildHasher, RandomState};

/// Where an agent puts the units that it has borrowed for a limit with `hosts`. A trading program needs none.
///
/// The ledger's sessions spend whatever is put here, on top of their floor. Only one is open for a limit at a time.
/// Its times are nanoseconds of the ledger's clock.
pub struct Purse {
    limit: Name,
    file: String,
    pool: Box<Pool>,
    clock: Clock,
    _lock: Lock,
}

/// What a [`Purse`] has at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Balance {
    /// Units that have not been spent.
    pub held: u64,
    /// All units that have ever been spent. Their messages have been written. It wraps.
    pub spent: u64,
    /// All units that have ever been sent beyond the floor with no loan, as heartbeats and resends can be. It wraps.
    pub overdrawn: u64,
}

impl Ledger {
    /// Opens the purse of each limit with `hosts` that a session is using, but for those that are `open`.
    ///
    /// # Errors
    /// Another agent has one of them open, or a file cannot be read.
    #[doc(hidden)]
    pub fn purses<'a>(&self, open: impl Iterator<Item = &'a Purse> + Clone) -> Result<Vec<Purse>> {
        let mut purses = Vec::new();
        for file in self.store.names()? {
            let Some(limit) = file.strip_suffix(".window").or(file.strip_suffix(".bucket")).and_then(unspell)
            else {
                continue;
            };
            if open.clone().any(|purse| purse.file == file) {
                continue;
            }
            let meter = SeatedFile::open(&*self.store, file.clone())?.map(|file| file.meter.meter());
            let Some(Meter::Shared(pool)) = meter else { continue };
            if pool.loan().is_some() && pool.roster.members() != 0 {
                let taken = || {
                    LedgerError::new(
                        LedgerErrorKind::Conflict,
                        self.store.describe(""),
                        "another agent is using it",
                    )
                };
                let lock = self.store.try_lock(&format!("{file}.agent"))?.ok_or_else(taken)?;
                purses.push(Purse { limit, file, pool, clock: self.clock(), _lock: lock });
            }
        }
        Ok(purses)
    }
}

impl Purse {
    /// The limit's name.
    pub fn limit(&self) -> &str {
        self.limit.as_str()
    }

    /// The limit's terms, and its whole rule in words. `None` once no session spends it across hosts.
    pub fn terms(&mut self) -> Option<(Terms, String)> {
        self.pool.roster.refresh();
        let rule = Some(self.pool.roster.rule()).filter(|_| self.pool.roster.members() != 0)?;
        // The words may be cut short, so the checksums go with them.
        Some((rule.terms?, format!("{rule} ({:08x}{:08x})", rule.numbers_id, rule.prices_id)))
    }

    /// A random number that lasts as long as the ledger does.
    pub fn identity(&self) -> u64 {
        self.pool.loan.identity_or(RandomState::new().hash_one(&self.file) | 1)
    }

    /// The ledger's time. It goes on while the machine is suspended, and is never stepped.
    pub fn now_ns(&self) -> u64 {
        self.clock.reference_ns()
    }

    /// What it holds, and what has been spent.
    pub fn balance(&self) -> Balance {
        let held = self.pool.loan.units().all();
        let spent = self.pool.loan.total_put_in().wrapping_sub(held);
        Balance { held, spent, overdrawn: self.pool.loan.total_overdrawn() }
    }

    /// The units in use beyond the floor that no loan has paid for, as when a reload has just added `hosts`.
    pub fn overdraft(&self) -> u64 {
        self.pool.used(self.now_ns()).saturating_sub(self.pool.roster.rule().shape.size)
    }

    /// The largest loan that a message has lacked since the last call, or 0.
    pub fn take_wanted(&self) -> u64 {
        self.pool.loan.take_wanted()
    }

    /// Adds units.
    pub fn put_in(&self, units: u64) {
        self.pool.loan.put_in(units);
    }

    /// Takes back all but `keep` units. It cannot take those that an admitted message may be resting on.
    pub fn take_back(&self, keep: u64) {
        self.pool.loan.take_back(keep);
    }

    /// Counts all that it holds as spent.
    pub fn write_off(&self) {
        self.pool.loan.count_all_as_spent();
    }

    /// Lets sessions spend its units until a time. 0 closes it.
    pub fn open_until(&self, ends_ns: u64) {
        self.pool.loan.set_end(ends_ns);
    }

    /// Whether sessions may spend its units now.
    pub fn is_open(&self) -> bool {
        self.pool.loan.is_open(self.now_ns())
    }

    /// Lets sessions use all of the floor in the last [`terms`](Self::terms). After a reload that enlarges it, they have
    /// the old one until this is called.
    pub fn let_the_floor_grow(&self) {
        self.pool.let_the_floor_grow();
    }

    /// Sets what `status` shows of the store, for the next two seconds.
    pub fn show(&self, health: StoreHealth) {
        self.pool.loan.set_store_health(health, self.now_ns());
    }
}

impl fmt::Debug for Purse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Purse").field(&self.limit).finish()
    }
}
