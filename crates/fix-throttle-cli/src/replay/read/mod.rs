//! From files to the lines of known sessions, merged by time.

mod choice;
mod input;
mod line;
mod merge;
mod sessions;

pub use choice::choose;
pub use input::can_be_read_again;
pub use line::Line;
pub use merge::{Omissions, read};
pub use sessions::Sessions;
