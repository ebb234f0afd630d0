//! From files to the lines of known sessions, merged by time.

mod choice;
mod input;
mod line;
mod merge;
mod sessions;
mod start;

pub use choice::choose;
pub use input::can_be_read_again;
pub use line::Line;
pub use merge::Omissions;
pub use sessions::Sessions;

use super::options::Args;

/// So many lines go from one thread to the other at a time.
const BATCH: usize = 512;

/// Passes each line to `take`, while another thread reads ahead.
pub fn read(args: &Args, sessions: &mut Sessions, mut take: impl FnMut(&Line)) -> anyhow::Result<Omissions> {
    let (sender, batches) = std::sync::mpsc::sync_channel(8);
    std::thread::scope(|scope| {
        let reader = scope.spawn(move || {
            let mut batch = Vec::new();
            let omissions = merge::merge(args, sessions, |line| {
                if batch.len() == BATCH {
                    // The other thread stops listening only if it panics.
                    sender.send(std::mem::replace(&mut batch, Vec::with_capacity(BATCH))).ok();
                }
                batch.push(*line);
            });
            sender.send(batch).ok();
            omissions
        });
        batches.into_iter().for_each(|batch| batch.iter().for_each(&mut take));
        reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
