//! A queue whose middle goes to a temporary file, so that a day-long period takes little memory.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

const BLOCK_ENTRIES: usize = 8192;
const BLOCK_BYTES: usize = 16 * BLOCK_ENTRIES;

/// The order is `front`, then the file's blocks, then `back`.
#[derive(Default)]
pub struct Spool {
    front: VecDeque<[u64; 2]>,
    file: Option<File>,
    /// Where in the file each block is, and the places that have been read and can be used again.
    blocks: VecDeque<u64>,
    free: Vec<u64>,
    back: Vec<[u64; 2]>,
}

impl Spool {
    #[inline]
    pub fn push(&mut self, entry: [u64; 2]) -> io::Result<()> {
        if self.front.len() < BLOCK_ENTRIES && self.back.is_empty() && self.blocks.is_empty() {
            self.front.push_back(entry);
            return Ok(());
        }
        self.back.push(entry);
        if self.back.len() < BLOCK_ENTRIES { Ok(()) } else { self.store_back() }
    }

    #[cold]
    fn store_back(&mut self) -> io::Result<()> {
        if self.blocks.is_empty() && self.front.len() <= BLOCK_ENTRIES {
            self.front.extend(self.back.drain(..));
            return Ok(());
        }
        let bytes: Vec<u8> = self.back.drain(..).flatten().flat_map(u64::to_ne_bytes).collect();
        let block = self.free.pop().unwrap_or(self.blocks.len() as u64);
        self.blocks.push_back(block);
        self.file_at(block).and_then(|file| file.write_all(&bytes)).map_err(explained)
    }

    #[inline]
    pub fn pop_if(&mut self, is_due: impl FnOnce([u64; 2]) -> bool) -> io::Result<Option<[u64; 2]>> {
        if self.front.is_empty() {
            self.fill_front()?;
        }
        Ok(self.front.pop_front_if(|entry| is_due(*entry)))
    }

    fn fill_front(&mut self) -> io::Result<()> {
        let Some(block) = self.blocks.pop_front() else {
            self.front.extend(self.back.drain(..));
            return Ok(());
        };
        let mut bytes = vec![0; BLOCK_BYTES];
        self.file_at(block).and_then(|file| file.read_exact(&mut bytes)).map_err(explained)?;
        self.free.push(block);
        let entries = bytes.as_chunks().0.as_chunks().0;
        self.front.extend(entries.iter().map(|words: &[[u8; 8]; 2]| words.map(u64::from_ne_bytes)));
        Ok(())
    }

    fn file_at(&mut self, block: u64) -> io::Result<&mut File> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let file = self.file.insert(file);
        file.seek(SeekFrom::Start(block * BLOCK_BYTES as u64))?;
        Ok(file)
    }
}

fn explained(error: io::Error) -> io::Error {
    io::Error::other(format!(
        "a long period needs a temporary file in {}: {error}",
        std::env::temp_dir().display()
    ))
}

#[test]
fn the_file_holds_no_more_than_is_queued_at_once() {
    let (mut spool, queued) = (Spool::default(), 6 * BLOCK_ENTRIES as u64);
    for number in 0..20 * queued {
        spool.push([number, 0]).unwrap();
        let due = number.checked_sub(queued);
        assert_eq!(spool.pop_if(|[first, _]| Some(first) == due).unwrap(), due.map(|due| [due, 0]));
    }
    assert!(spool.file.unwrap().metadata().unwrap().len() <= 16 * queued);
}
