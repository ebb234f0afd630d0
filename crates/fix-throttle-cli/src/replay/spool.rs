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
    blocks: std::ops::Range<u64>,
    back: Vec<[u64; 2]>,
}

impl Spool {
    pub fn push(&mut self, entry: [u64; 2]) -> io::Result<()> {
        self.back.push(entry);
        if self.back.len() < BLOCK_ENTRIES {
            return Ok(());
        }
        if self.blocks.is_empty() && self.front.len() <= BLOCK_ENTRIES {
            self.front.extend(self.back.drain(..));
            return Ok(());
        }
        let bytes: Vec<u8> = self.back.drain(..).flatten().flat_map(u64::to_ne_bytes).collect();
        self.blocks.end += 1;
        self.file_at(self.blocks.end - 1).and_then(|file| file.write_all(&bytes)).map_err(explained)
    }

    pub fn pop_if(&mut self, is_due: impl FnOnce([u64; 2]) -> bool) -> io::Result<Option<[u64; 2]>> {
        if self.front.is_empty() {
            match self.blocks.next() {
                Some(block) => {
                    let mut bytes = vec![0; BLOCK_BYTES];
                    self.file_at(block).and_then(|file| file.read_exact(&mut bytes)).map_err(explained)?;
                    let entries = bytes.as_chunks().0.as_chunks().0;
                    self.front
                        .extend(entries.iter().map(|words: &[[u8; 8]; 2]| words.map(u64::from_ne_bytes)));
                }
                None => {
                    self.blocks = 0..0;
                    self.front.extend(self.back.drain(..));
                }
            }
        }
        Ok(self.front.pop_front_if(|entry| is_due(*entry)))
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
