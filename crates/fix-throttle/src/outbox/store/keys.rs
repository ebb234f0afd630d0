//! Finding the last message with a key: a hash table whose chains run through the nodes.

use super::{Link, NONE, Store};

impl<T> Store<T> {
    #[inline]
    pub(super) fn bucket(&self, key: u64) -> usize {
        // Fibonacci hashing spreads consecutive order numbers evenly.
        (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - self.buckets.len().trailing_zeros()))
            as usize
    }

    #[inline]
    pub(in crate::outbox) fn last_of_key(&self, key: u64) -> Link {
        let mut link = self.buckets[self.bucket(key)];
        while link != NONE && self[link].key != key {
            link = self[link].next_key;
        }
        link
    }

    /// Puts `new`, or nothing, in the place that `old` has in its hash bucket.
    #[inline]
    pub(super) fn replace_last_of_key(&mut self, old: Link, new: Link) {
        let (bucket, mut heir) = (self.bucket(self[old].key), self[old].next_key);
        if new != NONE {
            self[new].next_key = std::mem::replace(&mut heir, new);
        }
        let mut link = self.buckets[bucket];
        if link == old {
            self.buckets[bucket] = heir;
            return;
        }
        while self[link].next_key != old {
            link = self[link].next_key;
        }
        self[link].next_key = heir;
    }
}
