//! Passing on what the venue says.

use super::Throttle;
use crate::limits::Limits;
use crate::message::{Key, Message};
use crate::units::span::nanos;
use std::time::Duration;

impl Throttle {
    /// Reports the venue's answer to `message`, which frees its units in each limit on outstanding ones. Pass the
    /// message as it was sent, keys included, and only once however many replies it draws.
    ///
    /// ```
    /// use fix_throttle::{Config, Message, Retry, Throttle};
    ///
    /// let mut throttle = Throttle::new(&"limit = [{ name = 'in-flight', outstanding = 1 }]".parse::<Config>()?);
    /// assert!(throttle.send(Message::NEW_ORDER, || ()).is_ok());
    /// assert_eq!(throttle.send(Message::NEW_ORDER, || ()).unwrap_err().retry(), Retry::AfterAnswer);
    /// throttle.answered(Message::NEW_ORDER);
    /// assert!(throttle.send(Message::NEW_ORDER, || ()).is_ok());
    /// # Ok::<(), fix_throttle::ConfigError>(())
    /// ```
    pub fn answered(&mut self, message: Message) {
        self.config();
        let now_ns = self.now_ns();
        self.session.limits.answered(message, now_ns);
    }

    /// Reports that no answer will come to anything sent so far, which frees all of this session's outstanding units.
    ///
    /// They last through a restart, so call it before each logon. With `per`, it looks at every key.
    pub fn disconnected(&mut self) {
        self.change(|limits, _| limits.disconnected());
    }

    /// Refuses all but admin messages and resends for `duration`, as when the venue says to back off.
    /// It never shortens a pause in force; [`unpause`](Self::unpause) does.
    ///
    /// ```
    /// # use fix_throttle::{Cause, Config, Message, Throttle};
    /// let mut throttle = Throttle::new(&"limit = [{ name = 'a', rate = '9/s' }]".parse::<Config>()?);
    /// throttle.pause(std::time::Duration::from_secs(30));
    /// assert_eq!(throttle.send(Message::NEW_ORDER, || ()).unwrap_err().cause(), Cause::Paused);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn pause(&mut self, duration: Duration) {
        self.change(|limits, now_ns| {
            limits.paused_until_ns = limits.paused_until_ns.max(now_ns.saturating_add(nanos(duration)))
        });
    }

    /// Ends a pause now.
    pub fn unpause(&mut self) {
        self.change(|limits, _| limits.paused_until_ns = 0);
    }

    /// Hands booked units back to the limit of this name, as a venue does that refunds fills. A limit
    /// never gets more than its size free.
    ///
    /// Returns `false` if there is no such limit, or it is spent across hosts.
    ///
    /// ```
    /// # use fix_throttle::{Config, Message, Throttle};
    /// let mut throttle = Throttle::new(&"limit = [{ name = 'a', rate = '1/d' }]".parse::<Config>()?);
    /// throttle.send(Message::NEW_ORDER, || ())?;
    /// assert!(throttle.refund("a", 1)); // the order was filled
    /// assert_eq!(throttle.headroom(Message::NEW_ORDER), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use = "a misspelt name refunds nothing"]
    pub fn refund(&mut self, limit: &str, units: u64) -> bool {
        self.refund_key(limit, Key::NONE, units)
    }

    /// [`refund`](Self::refund) for one key. It also returns `false` if the limit does not count by that key's tag.
    #[must_use = "a misspelt name refunds nothing"]
    pub fn refund_key(&mut self, limit: &str, key: Key, units: u64) -> bool {
        self.change(|limits, now_ns| limits.refund(limit, key, units, now_ns))
    }

    /// Raises the use of the limit of this name to `used` units, as the venue reports it. It never lowers it.
    ///
    /// That takes in orders placed by hand or by other software. The difference counts as sent now.
    /// Returns `false` if there is no such limit, or it is spent across hosts.
    ///
    /// ```
    /// use fix_throttle::{Config, Message, Throttle};
    ///
    /// let mut throttle = Throttle::new(&"heartbeat = '0s'\nlimit = [{ name = 'day', rate = '100/d' }]".parse::<Config>()?);
    /// assert!(throttle.raise("day", 70) && throttle.raise("day", 20));
    /// assert_eq!(throttle.headroom(Message::NEW_ORDER), 30);
    /// # Ok::<(), fix_throttle::ConfigError>(())
    /// ```
    #[must_use = "a misspelt name raises nothing"]
    pub fn raise(&mut self, limit: &str, used: u64) -> bool {
        self.raise_key(limit, Key::NONE, used)
    }

    /// [`raise`](Self::raise) for one key. It also returns `false` if the limit does not count by that key's tag.
    #[must_use = "a misspelt name raises nothing"]
    pub fn raise_key(&mut self, limit: &str, key: Key, used: u64) -> bool {
        self.change(|limits, now_ns| limits.raise(limit, key, used, now_ns))
    }

    fn change<R>(&mut self, change: impl FnOnce(&mut Limits, u64) -> R) -> R {
        let now_ns = self.catch_up();
        let result = change(&mut self.session.limits, now_ns);
        self.session.counters.save_pause(self.session.limits.paused_until_ns);
        self.renew(now_ns);
        result
    }
}
