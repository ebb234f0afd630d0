//! The throttle: decide before the send, book after it.

mod allowance;
mod batch;
mod book;
mod controller;
mod decide;
mod doorbell;
#[cfg(feature = "metrics")]
mod export;
mod feedback;
mod kill_switch;
mod monitor;
mod open;
mod outlook;
mod reading;
mod shared;
mod snapshot;
#[cfg(test)]
mod tests;

pub use batch::{Batch, Permit};
pub use controller::Controller;
pub use doorbell::Doorbell;
pub use kill_switch::KillSwitch;
pub use monitor::Monitor;
pub(crate) use outlook::Outlook;
pub(crate) use reading::Reader;
pub use reading::{KeyUse, LimitUse, LoanUse, OutboxUse, Reading};
pub use snapshot::SnapshotError;

use crate::clock::{Clock, ManualClock};
use crate::config::Config;
use crate::ledger::SessionFiles;
use crate::limits::{Limits, Refusal, Retry};
use crate::link::mailbox::Mailbox;
use crate::link::{Backlog, Counters, SessionWords};
use crate::message::{Keys, Message};
use crate::units::bounds::NEVER;
use allowance::Allowance;
use decide::KnownWait;
use shared::{Home, Shared};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// One session's outbound throttle.
///
/// Whoever has `&mut` to it is its owner; it can move between threads with its credit intact. Apart
/// from building it, dropping it and [`snapshot`](Self::snapshot), no call locks, allocates, sleeps
/// or panics.
///
/// ```
/// use fix_throttle::{Config, Message, Throttle};
/// # fn send_order() {}
/// # fn wake_in(_: Option<std::time::Duration>) {}
///
/// let mut throttle = Throttle::new(&Config::preset("nyse-pillar")?);
/// if let Err(refusal) = throttle.send(Message::NEW_ORDER, || send_order()) {
///     wake_in(refusal.retry_after());
/// }
/// # Ok::<(), fix_throttle::ConfigError>(())
/// ```
#[repr(align(64))]
pub struct Throttle {
    allowance: Allowance,
    session: Box<Session>,
}

/// What a verdict of yes does not need.
#[repr(C)]
struct Session {
    /// Whether `begin_batch` has been called since the last `book`.
    in_batch: bool,
    counters: Counters,
    limits: Limits,
    clock: Clock,
    /// When to look next whether the calendar has been stepped; `NEVER` if no limit goes by it.
    calendar_due_ns: u64,
    backlog: Backlog,
    shared: Arc<Shared>,
    /// The generation of the limits that it was opened with.
    first_generation: u64,
    known_wait: Option<KnownWait>,
    mailbox: Mailbox<Limits>,
}

static_assertions::assert_impl_all!(Throttle: Send);
static_assertions::assert_not_impl_any!(Throttle: Clone);
static_assertions::const_assert!(size_of::<Throttle>() == 64);

impl Throttle {
    /// A throttle on this machine's clock, which forgets everything when its process ends. One from a
    /// [`Ledger`](crate::Ledger) does not.
    ///
    /// The first in a process calibrates the processor's counter, which usually takes under a
    /// millisecond.
    pub fn new(config: &Config) -> Self {
        Self::on(Clock::machine(), config)
    }

    /// A throttle on supplied time.
    pub fn with_clock(config: &Config, clock: &ManualClock) -> Self {
        Self::on(Clock::Manual(clock.clone()), config)
    }

    fn on(clock: Clock, config: &Config) -> Self {
        Self::going_on_from(&Limits::saved(config, Vec::new(), Vec::new()), clock)
    }

    /// A throttle for the config of `saved`, with their credit. What they hold is booked now.
    fn going_on_from(saved: &Limits, mut clock: Clock) -> Self {
        let now_ns = clock.now_ns();
        let mut limits = saved.plan(&saved.config, 0, false, Some(now_ns)).build_private();
        limits.take_over(saved, clock.with_calendar(now_ns));
        let words = SessionWords::private();
        words.line.set_halted(limits.halted);
        Self::assemble(limits, words, clock, None)
    }

    fn assemble(
        mut limits: Limits,
        words: SessionWords,
        mut clock: Clock,
        files: Option<SessionFiles>,
    ) -> Self {
        let (now_ns, [sender, mailbox]) = (clock.now_ns(), Mailbox::pair());
        let mut allowance = Allowance::new(words.line.clone());
        limits.halted = words.is_halted_at(allowance.take_note());
        clock.set_margin(limits.shortest_margin_ns());
        clock.count_corrections_in(words.counters.clock_corrections());
        words.counters.note_reload(Some(limits.generation));
        words.counters.save_pause(limits.paused_until_ns);
        let backlog = words.backlog.clone();
        backlog.show(0, 0);
        let (counters, home) =
            (words.counters.clone(), files.map_or(Home::Private, |files| Home::Ledger(Box::new(files))));
        let shared = Arc::new(Shared::new(words, clock.clone(), limits.clone(), sender, home));
        let session = Session {
            in_batch: false,
            counters,
            first_generation: limits.generation,
            calendar_due_ns: if limits.has_calendars() { now_ns } else { NEVER },
            limits,
            clock,
            backlog,
            shared,
            known_wait: None,
            mailbox,
        };
        let mut throttle = Self { allowance, session: Box::new(session) };
        throttle.book_held_and_renew(now_ns);
        throttle
    }

    /// A hint that a verdict may soon be wanted. It starts to bring what that needs into the processor's cache, and
    /// changes nothing.
    ///
    /// Call it when a tick arrives, before the strategy runs. A throttle that other work has pushed out of the cache
    /// is then back in it by the time that the order is ready.
    ///
    /// ```
    /// # use fix_throttle::{Message, Refusal, Throttle};
    /// # fn strategy(_: f64) -> Option<&'static [u8]> { None }
    /// # fn write(_: &[u8]) {}
    /// fn on_tick(throttle: &mut Throttle, price: f64) -> Result<(), Refusal> {
    ///     throttle.prefetch();
    ///     match strategy(price) {
    ///         Some(order) => throttle.send(Message::NEW_ORDER, || write(order)),
    ///         None => Ok(()),
    ///     }
    /// }
    /// ```
    #[inline(always)]
    pub fn prefetch(&self) {
        self.allowance.line.prefetch();
        if self.allowance.has_takers() {
            self.session.limits.prefetch();
        }
    }

    /// Calls `write` if the message may go now, and books the message afterwards.
    ///
    /// Admin messages and resends may always go. The message counts as sent whatever `write` returns,
    /// and if it panics.
    ///
    /// # Errors
    /// The message must not be sent now, and `write` was not called.
    #[inline(always)]
    pub fn send<R>(&mut self, message: Message, write: impl FnOnce() -> R) -> Result<R, Refusal> {
        let _permit = self.admit(message)?;
        Ok(write())
    }

    /// Decides one message, with no guard to borrow the throttle. Write it, then call [`book`](Self::book).
    ///
    /// A message whose booking is forgotten keeps its credit. It is booked by the next `book`, or when
    /// the throttle is next found to have no room.
    ///
    /// ```
    /// # use fix_throttle::{Message, Refusal, Throttle};
    /// struct Session {
    ///     throttle: Throttle,
    /// }
    ///
    /// impl Session {
    ///     fn place(&mut self, order: &[u8]) -> Result<(), Refusal> {
    ///         self.throttle.approve(Message::NEW_ORDER)?;
    ///         self.write(order);
    ///         self.throttle.book();
    ///         Ok(())
    ///     }
    /// #   fn write(&mut self, _: &[u8]) {}
    /// }
    /// ```
    ///
    /// # Errors
    /// The message must not be sent now.
    #[inline(always)]
    pub fn approve(&mut self, message: Message) -> Result<(), Refusal> {
        self.decide(message, false)
    }

    /// Starts a run of calls to [`approve`](Self::approve) for messages that are written together.
    /// None of them is booked before the next [`book`](Self::book).
    #[inline]
    pub fn begin_batch(&mut self) {
        (self.session.in_batch, self.allowance.is_more_to_book, self.allowance.last) = (true, true, None);
    }

    /// Returns the credit of the message just approved, because it was not sent.
    ///
    /// Nothing happens if the last verdict was a refusal, or has been booked or given back already.
    #[cold]
    pub fn give_back(&mut self) {
        self.hold_tallies();
        if let Some(message) = self.allowance.last.take().filter(|_| self.session.counters.held() > 0) {
            self.session.limits.give_back(message.with_keys(Keys::default()));
            self.session.counters.count_held(-1);
        }
    }

    #[inline]
    fn book_forgotten(&mut self) {
        if self.session.counters.held() > 0 && !self.session.in_batch {
            self.book();
        }
    }

    /// Decides one message, and returns a guard that books it when it is dropped.
    ///
    /// Give the guard a name, and keep it until the message is written. `admit(message).is_ok()` and
    /// `let Ok(_) = ...` drop it before the write; [`send`](Self::send) leaves no room for that mistake.
    ///
    /// # Errors
    /// The message must not be sent now.
    #[inline(always)]
    pub fn admit(&mut self, message: Message) -> Result<Permit<'_>, Refusal> {
        self.approve(message)?;
        Ok(Permit { batch: Batch { throttle: self } })
    }

    /// Opens a batch, for messages that are written together.
    ///
    /// ```
    /// # use fix_throttle::{Config, Message, Throttle};
    /// let mut throttle = Throttle::new(&"limit = [{ name = 'a', rate = '3/min' }]".parse::<Config>()?);
    /// let mut batch = throttle.batch();
    /// let admitted = (0..5).take_while(|_| batch.admit(Message::NEW_ORDER).is_ok()).count();
    /// assert_eq!(admitted, 3);
    /// // Write those three here.
    /// drop(batch); // books them all, with one clock read
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline(always)]
    pub fn batch(&mut self) -> Batch<'_> {
        self.allowance.last = None;
        Batch { throttle: self }
    }

    /// How long until `message` fits, without spending: zero if it fits now, `None` if time alone
    /// will not help.
    ///
    /// For an admin message or a resend, which is never refused, this is the wait that keeps it within
    /// the limits.
    pub fn wait_for(&mut self, message: Message) -> Option<Duration> {
        match self.retry_for(message) {
            Retry::After(wait) => Some(wait),
            Retry::AfterAnswer | Retry::Never => None,
        }
    }

    /// [`wait_for`](Self::wait_for), which also tells whether an answer would help.
    pub fn retry_for(&mut self, message: Message) -> Retry {
        let now_ns = self.catch_up();
        let Some(obstacle) = self.session.limits.obstacle(message, now_ns) else {
            return Retry::After(Duration::ZERO);
        };
        self.book_forgotten();
        obstacle.refusal(now_ns).retry()
    }

    /// How many such messages fit now, without spending. `u64::MAX` if no limit holds them.
    ///
    /// ```
    /// # use fix_throttle::{Config, Message, Throttle};
    /// let mut throttle = Throttle::new(&"limit = [{ name = 'a', rate = '9/min', reserve = 2 }]".parse::<Config>()?);
    /// assert_eq!(throttle.headroom(Message::NEW_ORDER), 7);
    /// assert_eq!(throttle.headroom(Message::CANCEL), 9);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn headroom(&mut self, message: Message) -> u64 {
        let now_ns = self.catch_up();
        let headroom = self.session.limits.headroom(message, now_ns);
        if headroom == 0 {
            self.book_forgotten();
        }
        headroom
    }

    /// Whether it is halted, by its kill switch or by an [operator](crate::Console).
    pub fn is_halted(&self) -> bool {
        self.session.shared.words.is_halted()
    }

    /// The kill switch, for any thread.
    pub fn kill_switch(&self) -> KillSwitch {
        KillSwitch(self.session.shared.words.clone())
    }

    /// What wakes a sleeping loop when another thread or process halts, resumes or reloads this throttle.
    pub fn doorbell(&self) -> Doorbell {
        Doorbell::new(self.session.shared.clone())
    }

    /// The throttle's controller, to move to another thread. `None` while an earlier one is alive.
    pub fn controller(&mut self) -> Option<Controller> {
        Controller::new(&self.session.shared)
    }

    /// A reader of the counters, for any thread.
    pub fn monitor(&self) -> Monitor {
        Monitor(self.session.shared.clone())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Relaxed);
        self.shared.words.line.ring();
        // A controller or a monitor that outlives the throttle must not keep its name and its seats.
        let mut configs = self.shared.configs();
        if matches!(configs.home, Home::Ledger(_)) {
            (configs.home, configs.watcher) = (Home::Closed, None);
        }
    }
}

impl fmt::Debug for Throttle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Throttle").field("config", &self.session.limits.config).finish_non_exhaustive()
    }
}
