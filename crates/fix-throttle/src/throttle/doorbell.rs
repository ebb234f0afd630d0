//! Waking a loop that sleeps while something else halts, resumes or reloads its throttle.

use super::shared::{Shared, leave_a_pinned_core};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

/// Tells of each halt, resume and reload of a throttle, from any thread or process. It comes from
/// [`Throttle::doorbell`](crate::Throttle::doorbell).
///
/// An outbox's [`Wait`](crate::Polled::Wait) holds only until one of those, so poll again when this rings.
/// Several that come close together may ring once.
///
/// ```
/// use fix_throttle::{Config, Throttle};
/// use std::sync::mpsc::channel;
///
/// enum Event {
///     Order(u64),
///     News,
/// }
///
/// let throttle = Throttle::new(&Config::preset("deribit")?);
/// let (events, inbox) = channel();
/// throttle.doorbell().forward(move || drop(events.send(Event::News)))?;
///
/// throttle.kill_switch().halt();
/// assert!(matches!(inbox.recv()?, Event::News));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Doorbell {
    shared: Arc<Shared>,
    /// The signal when it last rang.
    seen: u64,
}

static_assertions::assert_impl_all!(Doorbell: Send);

impl Doorbell {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self { seen: shared.words.line.signal(), shared }
    }

    /// Sleeps for `most`, or until it rings. Returns whether it has rung since the last call, or since it was made.
    ///
    /// It also rings once when the throttle is dropped.
    pub fn wait(&mut self, most: Duration) -> bool {
        let (line, start) = (&self.shared.words.line, Instant::now());
        loop {
            let (signal, left) = (line.take_note(), most.saturating_sub(start.elapsed()));
            if signal != self.seen || left.is_zero() {
                return std::mem::replace(&mut self.seen, signal) != signal;
            }
            line.sleep_while(signal, left);
        }
    }

    /// Starts a thread that calls `wake` whenever it rings, and ends when the throttle is dropped.
    ///
    /// It suits a loop that sleeps on something else, such as a channel, `epoll` or an async runtime.
    ///
    /// # Errors
    /// The thread cannot be started.
    pub fn forward(mut self, mut wake: impl FnMut() + Send + 'static) -> io::Result<()> {
        let forward = move || {
            leave_a_pinned_core();
            let shared = self.shared.clone();
            let is_open = || !shared.is_closed.load(Relaxed);
            while is_open() && self.wait(Duration::MAX) && is_open() {
                wake();
            }
        };
        thread::Builder::new().name("fix-throttle".into()).spawn(forward).map(drop)
    }
}

impl fmt::Debug for Doorbell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Doorbell").finish_non_exhaustive()
    }
}
