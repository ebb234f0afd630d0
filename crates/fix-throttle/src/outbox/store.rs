//! The outbox's storage: a fixed pool of nodes, linked by age within a kind and by key.
//!
//! A node waits in its kind's heap, ordered by age, once no earlier message has its key. A new node
//! is the youngest, so it hangs below the last one: in the usual case the heap is a plain list, and
//! both ends take constant time. A node that waited for its key is merged in, as in a skew heap.

use crate::bits::ones;
use crate::message::{Class, Message};

/// An index into the pool, or `NONE`.
pub(super) type Link = u32;
pub(super) const NONE: Link = Link::MAX;
/// A set of kinds fits in a `u64`.
pub(super) const MOST_KINDS: usize = 64;

pub(super) struct Node<T> {
    /// `None` while the node is free.
    pub(super) item: Option<T>,
    pub(super) message: Message,
    /// Rises with each push.
    pub(super) ticket: u64,
    pub(super) expires_ns: u64,
    key: u64,
    parent: Link,
    /// In a free node, `children[0]` is the next free node.
    children: [Link; 2],
    /// The messages with the same key just before and after it.
    pub(super) earlier: Link,
    pub(super) later: Link,
    /// In the last node of a key: the next such node in its hash bucket.
    next_key: Link,
    /// As it was when the message was pushed.
    pub(super) class: Class,
    kind: u8,
    has_key: bool,
}

/// The queued messages that differ only in weight.
#[derive(Clone, Copy)]
struct Kind {
    message: Message,
    /// Those in the heap and those that wait for their key.
    count: u32,
    root: Link,
    /// The youngest node in the heap, if it is known; it has no children.
    last: Link,
}

pub(super) struct Store<T> {
    nodes: Box<[Node<T>]>,
    free: Link,
    kinds: [Kind; MOST_KINDS],
    /// One bit for each kind with a count.
    kinds_in_use: u64,
    /// The last node of each key, by hash. Its length is a power of two, and at least 2.
    buckets: Box<[Link]>,
    pushed: u64,
    pub(super) len: usize,
}

impl<T> std::ops::Index<Link> for Store<T> {
    type Output = Node<T>;

    #[inline]
    fn index(&self, link: Link) -> &Node<T> {
        &self.nodes[link as usize]
    }
}

impl<T> std::ops::IndexMut<Link> for Store<T> {
    #[inline]
    fn index_mut(&mut self, link: Link) -> &mut Node<T> {
        &mut self.nodes[link as usize]
    }
}

impl<T> Store<T> {
    pub(super) fn new(capacity: usize) -> Self {
        let message = Message::NEW_ORDER;
        let node = |next_free| Node {
            item: None,
            message,
            ticket: 0,
            expires_ns: 0,
            key: 0,
            parent: NONE,
            children: [next_free, NONE],
            earlier: NONE,
            later: NONE,
            next_key: NONE,
            class: Class::Order,
            kind: 0,
            has_key: false,
        };
        Self {
            nodes: (1..=capacity as Link).map(node).collect(),
            free: 0,
            kinds: [Kind { message, count: 0, root: NONE, last: NONE }; MOST_KINDS],
            kinds_in_use: 0,
            buckets: vec![NONE; capacity.next_power_of_two()].into(),
            pushed: 0,
            len: 0,
        }
    }

    /// The oldest message of each kind that does not wait for its key.
    #[inline]
    pub(super) fn heads(&self) -> impl Iterator<Item = Link> {
        ones(self.kinds_in_use).map(|kind| self.kinds[kind % MOST_KINDS].root).filter(|&root| root != NONE)
    }

    /// Appends every node in use to `links`, which must be empty.
    pub(super) fn list(&self, links: &mut Vec<Link>) {
        links.extend(self.heads());
        let mut visited = 0;
        while let Some(&link) = links.get(visited) {
            let node = &self[link];
            links.extend(node.children.into_iter().chain([node.later]).filter(|&link| link != NONE));
            visited += 1;
        }
    }

    /// The kind that `message` belongs to, or a free one. A quarter of them are kept for the urgent.
    #[inline]
    pub(super) fn kind_for(&self, message: Message, is_urgent: bool) -> Option<usize> {
        let known = ones(self.kinds_in_use)
            .find(|&kind| self.kinds[kind % MOST_KINDS].message == message.with_weight(1));
        known.or_else(|| {
            ones(!self.kinds_in_use).next().filter(|&kind| is_urgent || kind < MOST_KINDS / 4 * 3)
        })
    }

    /// Adds a message to a store that is not full. `earlier` is the last message with its key.
    #[inline]
    pub(super) fn add(
        &mut self,
        kind: usize,
        message: Message,
        class: Class,
        key: Option<(u64, Link)>,
        expires_ns: u64,
        item: T,
    ) {
        let (link, ticket) = (self.free, self.pushed);
        let (has_key, (key, earlier)) = (key.is_some(), key.unwrap_or((0, NONE)));
        self.free = self[link].children[0];
        (self.pushed, self.len) = (ticket + 1, self.len + 1);
        self.kinds_in_use |= 1 << kind;
        let Kind { root, last, count, .. } = self.kinds[kind];
        self.kinds[kind] = Kind { message: message.with_weight(1), count: count + 1, root, last };
        let (item, children) = (Some(item), [NONE; 2]);
        let (parent, later, next_key) = (last, NONE, NONE);
        self[link] = Node {
            item,
            message,
            ticket,
            expires_ns,
            key,
            parent,
            children,
            earlier,
            later,
            next_key,
            class,
            kind: kind as u8,
            has_key,
        };

        if earlier != NONE {
            self[earlier].later = link;
            return self.replace_last_of_key(earlier, link);
        }
        if has_key {
            let bucket = self.bucket(key);
            self[link].next_key = std::mem::replace(&mut self.buckets[bucket], link);
        }
        match last {
            NONE => self.kinds[kind].root = self.merge(root, link, NONE),
            _ => self[last].children[0] = link,
        }
        self.kinds[kind].last = link;
    }

    /// Takes any message out. The next with its key stops waiting for it.
    #[inline]
    pub(super) fn remove(&mut self, link: Link) -> Option<T> {
        let Node { earlier, later, has_key, kind, .. } = self[link];
        let kind = usize::from(kind) % MOST_KINDS;
        match earlier {
            NONE => self.leave_heap(kind, link),
            _ => self[earlier].later = later,
        }
        if later != NONE {
            self[later].earlier = earlier;
            if earlier == NONE {
                self.join_heap(later);
            }
        } else if has_key {
            self.replace_last_of_key(link, earlier);
        }
        self.kinds[kind].count -= 1;
        self.kinds_in_use &= !(u64::from(self.kinds[kind].count == 0) << kind);
        self[link].children[0] = std::mem::replace(&mut self.free, link);
        self.len -= 1;
        self[link].item.take()
    }

    fn join_heap(&mut self, link: Link) {
        let kind = usize::from(self[link].kind);
        let Kind { root, last, .. } = self.kinds[kind];
        self.kinds[kind].root = self.merge(root, link, NONE);
        if last != NONE && self[link].ticket > self[last].ticket {
            self.kinds[kind].last = link;
        }
    }

    #[inline]
    fn leave_heap(&mut self, kind: usize, link: Link) {
        let Node { parent, children: [left, right], .. } = self[link];
        let heir = self.merge(left, right, parent);
        match parent {
            NONE => self.kinds[kind].root = heir,
            _ => {
                let side = usize::from(self[parent].children[1] == link);
                self[parent].children[side] = heir;
            }
        }
        if self.kinds[kind].last == link {
            self.kinds[kind].last = NONE;
        }
    }

    /// Joins two heaps under `parent`, and returns the root.
    #[inline]
    fn merge(&mut self, one: Link, other: Link, parent: Link) -> Link {
        let root = if one == NONE || other == NONE { one.min(other) } else { self.interleave(one, other) };
        if root != NONE {
            self[root].parent = parent;
        }
        root
    }

    /// Walks down the right edges in order of age, swapping children to keep those edges short.
    fn interleave(&mut self, one: Link, other: Link) -> Link {
        let by_age = |store: &Self, a: Link, b: Link| {
            if a == NONE || store[b].ticket < store[a].ticket { (b, a) } else { (a, b) }
        };
        let (root, mut waiting) = by_age(self, one, other);
        let mut above = root;
        while waiting != NONE {
            let [left, right] = self[above].children;
            let next;
            (next, waiting) = by_age(self, right, waiting);
            self[above].children = [next, left];
            self[next].parent = above;
            above = next;
        }
        root
    }

    #[inline]
    fn bucket(&self, key: u64) -> usize {
        // Fibonacci hashing spreads consecutive order numbers evenly.
        (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - self.buckets.len().trailing_zeros()))
            as usize
    }

    #[inline]
    pub(super) fn last_of_key(&self, key: u64) -> Link {
        let mut link = self.buckets[self.bucket(key)];
        while link != NONE && self[link].key != key {
            link = self[link].next_key;
        }
        link
    }

    /// Puts `new`, or nothing, in the place that `old` has in its hash bucket.
    #[inline]
    fn replace_last_of_key(&mut self, old: Link, new: Link) {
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
