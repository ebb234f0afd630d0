//! Taking messages out of the outbox unsent.

use super::store::{Link, NONE};
use super::{Outbox, goes_live};
use crate::message::{Class, Message};

impl<T> Outbox<T> {
    /// Takes out a message that will never be sent and, if it is an order, the replaces for it.
    #[cold]
    pub(super) fn abandon(&mut self, link: Link) -> Option<T> {
        if self.store[link].class == Class::Order {
            let mut next = self.store[link].later;
            while next != NONE && self.store[next].class != Class::Order {
                let follower = next;
                next = self.store[follower].later;
                if self.store[follower].class == Class::Replace {
                    self.removed.extend(self.store.remove(follower));
                }
            }
        }
        self.store.remove(link)
    }

    /// Removes what a cancel makes moot. Returns whether that includes the very order it is for.
    pub(super) fn cancel_queued(&mut self, cancel: Message, key: Option<(u64, Link)>) -> bool {
        match (&cancel.msg_type().short(), key) {
            (b"\0F" | b"\0K" | b"\0u", None) | (b"\0q" | b"CA" | b"\0Z", Some(_)) => {}
            (b"\0Z", None) => self.purge_where(|class| class == Class::Quote, |_| true),
            (_, None) => self.purge_where(goes_live, |_| true),
            (_, Some((_, last))) => return self.annul(last),
        }
        false
    }

    /// Removes the order at or before `link`, unless a cancel comes between.
    fn annul(&mut self, mut link: Link) -> bool {
        while link != NONE && !matches!(self.store[link].class, Class::Order | Class::Cancel) {
            link = self.store[link].earlier;
        }
        let is_queued = link != NONE && self.store[link].class == Class::Order;
        if is_queued {
            let order = self.abandon(link);
            self.removed.extend(order);
        }
        is_queued
    }

    pub(super) fn purge_where(&mut self, of_class: fn(Class) -> bool, mut select: impl FnMut(&T) -> bool) {
        self.store.list(of_class, &mut self.scratch);
        for place in 0..self.scratch.len() {
            let link = self.scratch[place];
            if self.store[link].item.as_ref().is_some_and(&mut select) {
                let item = self.abandon(link);
                self.removed.extend(item);
            }
        }
    }
}
