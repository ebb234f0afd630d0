//! The outbox's storage: a fixed pool of nodes, linked by age within a kind and by key.

mod heap;
mod keys;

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
    /// Their message at weight 1, and whether they are expedited.
    sort: (Message, bool),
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
    by_class: [usize; Class::ALL.len()],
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
            kinds: [Kind { sort: (message, false), count: 0, root: NONE, last: NONE }; MOST_KINDS],
            kinds_in_use: 0,
            buckets: vec![NONE; capacity.next_power_of_two()].into(),
            pushed: 0,
            by_class: Default::default(),
            len: 0,
        }
    }

    /// The oldest message of each kind that does not wait for its key.
    #[inline]
    pub(super) fn heads(&self) -> impl Iterator<Item = Link> {
        ones(self.kinds_in_use).map(|kind| self.kinds[kind % MOST_KINDS].root).filter(|&root| root != NONE)
    }

    /// Sets `links` to the nodes of these classes, oldest first.
    pub(super) fn list(&self, of_class: fn(Class) -> bool, links: &mut Vec<Link>) {
        let wanted: usize = Class::ALL
            .into_iter()
            .filter(|&class| of_class(class))
            .map(|class| self.by_class[class as usize])
            .sum();
        // Their own heaps usually lead to all of them. One may wait for its key behind another class.
        for search_all in [false, true] {
            links.clear();
            links.extend(self.heads().filter(|&head| search_all || of_class(self[head].class)));
            let mut visited = 0;
            while let Some(&link) = links.get(visited) {
                let node = &self[link];
                links.extend(node.children.into_iter().chain([node.later]).filter(|&link| link != NONE));
                visited += 1;
            }
            links.retain(|&link| of_class(self[link].class));
            if links.len() == wanted {
                break;
            }
        }
        links.sort_unstable_by_key(|&link| self[link].ticket);
    }

    /// The kind that `message` belongs to, or a free one. A quarter of them are kept for the urgent.
    #[inline]
    pub(super) fn kind_for(
        &mut self,
        message: Message,
        is_expedited: bool,
        is_urgent: bool,
    ) -> Option<usize> {
        let sort = (message.with_weight(1), is_expedited);
        ones(self.kinds_in_use).find(|&kind| self.kinds[kind % MOST_KINDS].sort == sort).or_else(|| {
            let free =
                ones(!self.kinds_in_use).next().filter(|&kind| is_urgent || kind < MOST_KINDS / 4 * 3)?;
            self.kinds[free].sort = sort;
            Some(free)
        })
    }

    /// Whether a cancel waits for it.
    #[inline]
    pub(super) fn is_expedited(&self, link: Link) -> bool {
        self.kinds[usize::from(self[link].kind) % MOST_KINDS].sort.1
    }

    /// Moves the messages that a cancel waits for into kinds of their own, which can go first.
    pub(super) fn expedite_before(&mut self, cancel: Link) {
        let mut link = self[cancel].earlier;
        while link != NONE && self[link].class != Class::Cancel {
            let Node { message, earlier, kind: old, .. } = self[link];
            let Some(kind) = self.kind_for(message, true, false) else { return };
            if earlier == NONE {
                self.leave_heap(old.into(), link);
            }
            self.count_in(kind);
            self.count_out(old.into());
            (self[link].kind, self[link].children) = (kind as u8, [NONE; 2]);
            if earlier == NONE {
                self.join_heap(link);
            }
            link = earlier;
        }
    }

    #[inline]
    fn count_in(&mut self, kind: usize) {
        self.kinds[kind].count += 1;
        self.kinds_in_use |= 1 << kind;
    }

    #[inline]
    fn count_out(&mut self, kind: usize) {
        self.kinds[kind].count -= 1;
        self.kinds_in_use &= !(u64::from(self.kinds[kind].count == 0) << kind);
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
    ) -> Link {
        let (link, ticket) = (self.free, self.pushed);
        let (has_key, (key, earlier)) = (key.is_some(), key.unwrap_or((0, NONE)));
        self.free = self[link].children[0];
        (self.pushed, self.len) = (ticket + 1, self.len + 1);
        self.count_in(kind);
        self.by_class[class as usize] += 1;
        let Kind { root, last, .. } = self.kinds[kind];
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
            self.replace_last_of_key(earlier, link);
            return link;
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
        link
    }

    /// Takes any message out. The next with its key stops waiting for it.
    #[inline]
    pub(super) fn remove(&mut self, link: Link) -> Option<T> {
        let Node { earlier, later, has_key, kind, class, .. } = self[link];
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
        self.count_out(kind);
        self.by_class[class as usize] -= 1;
        self[link].children[0] = std::mem::replace(&mut self.free, link);
        self.len -= 1;
        self[link].item.take()
    }
}
