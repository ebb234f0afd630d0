//! What a throttle, its controller and its monitors have in common.

use crate::clock::Clock;
use crate::ledger::{LedgerError, LedgerErrorKind, SessionFiles};
use crate::limits::Limits;
use crate::link::mailbox::Mailbox;
use crate::link::{Generation, SessionWords};
use crate::sync::Mutex;
use std::ops::DerefMut;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

/// How often a session that shares a limit looks whether another has died.
const WATCH_INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct Shared {
    pub(super) words: SessionWords,
    pub(super) in_force: Generation,
    pub(super) clock: Clock,
    pub(super) has_controller: AtomicBool,
    /// Whether the throttle has been dropped.
    pub(super) is_closed: AtomicBool,
    /// The owner takes this lock only when it is opened and dropped.
    configs: Mutex<Configs>,
}

pub(super) struct Configs {
    /// Readers of the limits in force and of any that are to follow, oldest first. Never empty.
    pub(super) sent: Vec<Limits>,
    pub(super) mailbox: Mailbox<Limits>,
    pub(super) home: Home,
    /// Dropping it ends the thread that looks for deaths.
    pub(super) watcher: Option<Sender<()>>,
}

/// Where new limits get their memory.
pub(super) enum Home {
    Private,
    Ledger(Box<SessionFiles>),
    /// The throttle has been dropped, and its files may have another owner.
    Closed,
}

impl Shared {
    pub(super) fn new(
        words: SessionWords,
        clock: Clock,
        limits: Limits,
        mailbox: Mailbox<Limits>,
        home: Home,
    ) -> Self {
        let in_force = Generation::new(limits.generation);
        let configs = Mutex::new(Configs { sent: vec![limits], mailbox, home, watcher: None });
        Self { words, in_force, clock, has_controller: false.into(), is_closed: false.into(), configs }
    }

    pub(super) fn configs(&self) -> impl DerefMut<Target = Configs> {
        self.configs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts the thread that looks for deaths, if one is needed. Looking takes a system call, so the owner cannot.
    pub(super) fn watch_for_deaths(self: &Arc<Self>, configs: &mut Configs) -> Result<(), LedgerError> {
        if configs.watcher.is_some()
            || !matches!(&configs.home, Home::Ledger(files) if files.needs_watching())
        {
            return Ok(());
        }
        let ((watcher, closed), shared) = (channel(), self.clone());
        let watch = move || {
            leave_a_pinned_core();
            while closed.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if let Home::Ledger(files) = &shared.configs().home {
                    files.look_for_deaths();
                }
            }
        };
        let thread = std::thread::Builder::new().name("fix-throttle".into()).spawn(watch);
        thread.map_err(|error| LedgerError::new(LedgerErrorKind::Io, "starting a thread", error))?;
        configs.watcher = Some(watcher);
        Ok(())
    }
}

/// A new thread starts on the cores of the one that made it. If that is pinned, it must not share that core.
pub(super) fn leave_a_pinned_core() {
    #[cfg(target_os = "linux")]
    if let Some(pinned) = rustix::thread::sched_getaffinity(None).ok().filter(|cores| cores.count() == 1) {
        let mut others = rustix::thread::CpuSet::new();
        (0..rustix::thread::CpuSet::MAX_CPU)
            .filter(|&core| !pinned.is_set(core))
            .for_each(|core| others.set(core));
        // It fails if the process may use no other.
        rustix::thread::sched_setaffinity(None, &others).ok();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_thread_that_looks_for_deaths_leaves_its_makers_core() {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
    let has_another_core = sched_getaffinity(None).unwrap().count() > 1;
    let pinned = move || {
        let (core, mut only) = (sched_getcpu(), CpuSet::new());
        only.set(core);
        sched_setaffinity(None, &only).unwrap();
        leave_a_pinned_core();
        assert!(!has_another_core || !sched_getaffinity(None).unwrap().is_set(core));
    };
    std::thread::spawn(pinned).join().unwrap();
}
