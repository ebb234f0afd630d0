//! Throttles from a ledger.

use super::Throttle;
use crate::config::Config;
use crate::ledger::{Ledger, LedgerError, SessionFiles};

impl Ledger {
    /// The throttle of one session, which goes on where the last one of this name stopped.
    ///
    /// It keeps its credit, its counters, a halt and a pause through a crash at any point. What it had admitted
    /// and not booked counts as sent now. If the config has changed, credit carries over as in a reload.
    ///
    /// With a shared limit, it starts a thread that looks five times a second whether another session has died
    /// while holding units. If the caller is pinned to a core, that thread moves to another.
    ///
    /// # Errors
    /// The name is not 1 to 64 bytes of text, another throttle has the session open, a shared limit has another
    /// rule or no free seat, a file is damaged, or there is no space.
    pub fn throttle(&self, session: &str, config: &Config) -> Result<Throttle, LedgerError> {
        let mut clock = self.clock();
        let (files, words, limits) = SessionFiles::open(self, session, config, &mut clock)?;
        let throttle = Throttle::assemble(limits, words, clock, Some(files));
        let shared = &throttle.session.shared;
        shared.watch_for_deaths(&mut shared.configs())?;
        Ok(throttle)
    }
}
