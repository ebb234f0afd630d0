//! Each kind's messages in order of age.
//!
//! A node waits in its kind's heap, ordered by age, once no earlier message has its key. A new node
//! is the youngest, so it hangs below the last one: in the usual case the heap is a plain list, and
//! both ends take constant time. A node that waited for its key is merged in, as in a skew heap.

use super::{Kind, Link, NONE, Node, Store};

impl<T> Store<T> {
    pub(super) fn join_heap(&mut self, link: Link) {
        let kind = usize::from(self[link].kind);
        let Kind { root, last, .. } = self.kinds[kind];
        self.kinds[kind].root = self.merge(root, link, NONE);
        if last != NONE && self[link].ticket > self[last].ticket {
            self.kinds[kind].last = link;
        }
    }

    #[inline]
    pub(super) fn leave_heap(&mut self, kind: usize, link: Link) {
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
    pub(super) fn merge(&mut self, one: Link, other: Link, parent: Link) -> Link {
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
}
