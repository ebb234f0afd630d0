//! A config together with all the memory that running it takes.

use crate::config::Config;
use crate::limit::{Account, Ring, carry_over};
use crate::sync::Arc;

/// The part of a plan that other threads may look at.
pub(crate) struct View {
    /// 0 for the first config, and one more for each reload.
    pub(crate) generation: u64,
    pub(crate) config: Config,
    /// One for each limit.
    pub(crate) rings: Vec<Arc<Ring>>,
}

impl View {
    /// Allocates for `config`. A window keeps the ring that it has in `latest` if its size is the same,
    /// and otherwise gets a copy of the one it has in `running`.
    pub(crate) fn new(config: &Config, latest: Option<&Self>, running: Option<&Self>) -> Self {
        let rings = config.0.limits.iter().map(|terms| {
            let same_window = |view: &Self| {
                let index = view.config.0.limits.iter().position(|old| old.name == terms.name)?;
                let shape = &view.config.0.limits[index].shape;
                (shape.is_window() && terms.shape.is_window())
                    .then(|| (shape.size, view.rings[index].clone()))
            };
            match latest.and_then(same_window) {
                Some((size, ring)) if size == terms.shape.size => ring,
                _ => Arc::new(Ring::new(
                    terms.shape.entries(),
                    running.and_then(same_window).as_ref().map(|old| &*old.1),
                )),
            }
        });
        Self {
            generation: latest.map_or(0, |view| view.generation + 1),
            config: config.clone(),
            rings: rings.collect(),
        }
    }
}

/// The owner's part.
pub(crate) struct Plan {
    /// One for each limit.
    pub(crate) accounts: Box<[Account]>,
    pub(crate) config: Config,
    pub(crate) generation: u64,
}

impl Plan {
    pub(crate) fn new(view: &View) -> Self {
        let accounts = view.config.0.limits.iter().zip(&view.rings).map(|(terms, ring)| Account {
            prices: terms.prices.clone(),
            ..Account::new(terms.name, terms.classes, terms.shape.clone(), ring.clone())
        });
        Self { accounts: accounts.collect(), config: view.config.clone(), generation: view.generation }
    }

    pub(crate) fn take_over(&mut self, old: &mut [Account], now_ns: u64) {
        carry_over(&mut self.accounts, old, |index| self.config.0.limits[index].initial, now_ns);
    }
}
