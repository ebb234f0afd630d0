//! Where a ledger's files are kept: in a directory, or in this process's memory.

use super::error::Result;
use crate::memory::Words;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// It is released when it is dropped, or when its process dies.
pub(super) type Lock = Box<dyn Send + Sync>;

/// No call waits for another process.
pub(super) trait Store: Send + Sync {
    /// `None` if there is no such file.
    fn open(&self, name: &str) -> Result<Option<Words>>;

    /// Makes a file of zeros, and lets `fill` write to it before anyone can open it. Only its first `allocated`
    /// words may be touched. `None` if the file exists.
    fn create(
        &self,
        name: &str,
        length: usize,
        allocated: usize,
        fill: &dyn Fn(&Words),
    ) -> Result<Option<Words>>;

    /// Makes sure that there is space for these words of a file, so that touching them cannot fail.
    fn allocate(&self, name: &str, words: Range<usize>) -> Result<()>;

    /// Locks a name, whether or not it has a file yet. `None` if it is locked.
    fn try_lock(&self, name: &str) -> Result<Option<Lock>>;

    /// Shows that something is alive, until the lock is released. Only one at a time may, for each name.
    fn show_life(&self, name: &str) -> Result<Lock>;

    /// Asking can never get in the way of [`Self::show_life`].
    fn is_alive(&self, name: &str) -> Result<bool>;

    /// A file that cannot be removed only takes up space.
    fn remove(&self, name: &str);

    fn names(&self) -> Result<Vec<String>>;

    /// A file as an error should name it.
    fn describe(&self, name: &str) -> String;
}

#[derive(Default)]
pub(super) struct InMemory {
    files: Mutex<BTreeMap<String, Words>>,
    locked: Arc<Mutex<BTreeSet<String>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Locked(Arc<Mutex<BTreeSet<String>>>, String);

impl Drop for Locked {
    fn drop(&mut self) {
        lock(&self.0).remove(&self.1);
    }
}

impl Store for InMemory {
    fn open(&self, name: &str) -> Result<Option<Words>> {
        Ok(lock(&self.files).get(name).cloned())
    }

    fn create(&self, name: &str, length: usize, _: usize, fill: &dyn Fn(&Words)) -> Result<Option<Words>> {
        let words = Words::sparse(length);
        fill(&words);
        let mut files = lock(&self.files);
        Ok((!files.contains_key(name)).then(|| files.entry(name.into()).or_insert(words).clone()))
    }

    fn allocate(&self, _: &str, _: Range<usize>) -> Result<()> {
        Ok(())
    }

    fn try_lock(&self, name: &str) -> Result<Option<Lock>> {
        let is_ours = lock(&self.locked).insert(name.into());
        Ok(is_ours.then(|| Box::new(Locked(self.locked.clone(), name.into())) as Lock))
    }

    fn show_life(&self, name: &str) -> Result<Lock> {
        lock(&self.locked).insert(name.into());
        Ok(Box::new(Locked(self.locked.clone(), name.into())))
    }

    fn is_alive(&self, name: &str) -> Result<bool> {
        Ok(lock(&self.locked).contains(name))
    }

    fn remove(&self, name: &str) {
        lock(&self.files).remove(name);
    }

    fn names(&self) -> Result<Vec<String>> {
        Ok(lock(&self.files).keys().cloned().collect())
    }

    fn describe(&self, name: &str) -> String {
        name.into()
    }
}
