//! Pacing an engine that answers a ResendRequest in one loop.
//!
//! Its hook cannot defer a message, so the hook has to wait. Meanwhile the session reads nothing, and after about two
//! heartbeat intervals of that the engine would drop the connection. So a replay waits for one interval in all.

use fix_throttle::{Message, Rules, Throttle};
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Replay {
    /// Since the engine last read a message.
    waited: Duration,
    /// What the adapter has been told to wait last.
    pub(crate) wait: Duration,
}

impl Replay {
    /// Whether the adapter should wait, and then ask again.
    pub(crate) fn must_wait(&mut self, throttle: &mut Throttle, resend: Message) -> bool {
        let heartbeat = throttle.config().rules().heartbeat;
        let patience = if heartbeat.is_zero() { Rules::default().heartbeat } else { heartbeat };
        self.wait = throttle.wait_for(resend).unwrap_or_default();
        self.waited = self.waited.saturating_add(self.wait);
        !self.wait.is_zero() && self.waited <= patience
    }
}
