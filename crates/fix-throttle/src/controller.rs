//! Retuning and halting a throttle from another thread.

use crate::config::Config;
use crate::handoff::Writer;
use crate::monitor::Board;
use crate::sync::Arc;
use crate::throttle::{Hot, Plan, View};
use std::fmt;

/// The single writer of a throttle's config and kill switch, from
/// [`Throttle::controller`](crate::Throttle::controller).
///
/// The owner never waits for it, even if it stalls or is dropped.
///
/// ```
/// use fix_throttle::{Cause, Config, Message, Throttle};
///
/// let mut throttle = Throttle::new(&Config::preset("eurex-eti")?);
/// let mut controller = throttle.controller().expect("the first call");
/// std::thread::spawn(move || controller.halt()).join().unwrap();
/// assert_eq!(throttle.admit(Message::NEW_ORDER).unwrap_err().cause(), Cause::Halted);
/// assert!(throttle.admit(Message::CANCEL).is_ok());
/// # Ok::<(), fix_throttle::ConfigError>(())
/// ```
pub struct Controller {
    writer: Writer<Plan, Hot>,
    board: Arc<Board>,
    /// Of the latest config handed over.
    generation: u64,
}

static_assertions::assert_impl_all!(Controller: Send);
static_assertions::assert_not_impl_any!(Controller: Clone);

impl Controller {
    pub(crate) fn new(writer: Writer<Plan, Hot>, board: Arc<Board>) -> Self {
        Self { writer, board, generation: 0 }
    }

    /// Hands over a whole config, which the owner applies by its next verdict. It replaces one that is
    /// still waiting.
    ///
    /// All allocating and freeing happens here. Limits keep their credit by name, and none gets a
    /// fresh burst.
    pub fn reload(&mut self, config: &Config) {
        let mut views = self.board.views();
        let running = self.board.generation();
        views.retain(|view| view.generation >= running);
        let view = View::new(config, views.last(), views.first());
        let plan = Plan::new(&view);
        self.generation = view.generation;
        views.push(view);
        if let Some(skipped) = self.writer.send(plan) {
            views.retain(|view| view.generation != skipped.generation);
        }
    }

    /// Whether the owner has applied the latest config. An idle owner does so at its next call.
    pub fn is_applied(&self) -> bool {
        self.board.generation() == self.generation
    }

    /// Turns the kill switch on. Every verdict that starts after this returns refuses all but cancels,
    /// admin messages and resends, until [`resume`](Self::resume). A reload does not lift it.
    pub fn halt(&mut self) {
        self.writer.set_halted(true);
    }

    /// Lifts the kill switch.
    pub fn resume(&mut self) {
        self.writer.set_halted(false);
    }

    /// Whether the kill switch is on.
    pub fn is_halted(&self) -> bool {
        self.writer.is_halted()
    }
}

impl fmt::Debug for Controller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Controller").field("halted", &self.is_halted()).finish_non_exhaustive()
    }
}
