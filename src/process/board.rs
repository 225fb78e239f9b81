//! The launcher's side of the board: sets the switch before a run, and reads the hits after it.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use camino::Utf8PathBuf;

use super::{Setup, Switch, Value};
use crate::model::Slot;
use crate::runtime::protocol::*;

pub struct Board {
    pub path: Utf8PathBuf,
    file: File,
    slots: usize,
    switch: Option<Switch>,
}

impl Board {
    /// Named after this process, which leads the session that its tests run in.
    pub fn create(setup: &Setup) -> io::Result<Board> {
        let path = setup.boards.join(std::process::id().to_string());
        let file = File::options().read(true).write(true).create(true).truncate(true).open(&path)?;
        let mut board = Board { path, file, slots: setup.slots, switch: None };
        // Written in full, so that a full disk is an error here and not a signal in a test.
        board.reset(None, None)?;
        Ok(board)
    }

    pub fn reset(&mut self, switch: Option<Switch>, most_hits: Option<u32>) -> io::Result<()> {
        self.switch = switch;
        let mut bytes = vec![0; 4 * if switch.is_some() { TEXT } else { COUNTERS + self.slots }];
        let mut set = |word: usize, value: u32| bytes[4 * word..][..4].copy_from_slice(&value.to_ne_bytes());
        set(ACTIVE, switch.map_or(COUNT_ALL, |switch| switch.slot.0));
        set(CHOICE, switch.map_or(0, |switch| switch.choice.into()));
        set(MOST_HITS, most_hits.unwrap_or(u32::MAX));
        self.file.rewind()?;
        self.file.write_all(&bytes)
    }

    /// The hits of the active slot so far, and whether the runtime has given up.
    pub fn progress(&mut self) -> io::Result<(u32, bool)> {
        let bytes = self.read(TEXT)?;
        Ok((word(&bytes, HITS), word(&bytes, STATE) == NO_VALUE))
    }

    pub fn results(&mut self) -> io::Result<(Vec<(Slot, u32)>, Value)> {
        let bytes = self.read(COUNTERS + if self.switch.is_some() { 0 } else { self.slots })?;
        let mut hits: Vec<(Slot, u32)> =
            self.switch.map(|switch| (switch.slot, word(&bytes, HITS))).into_iter().collect();
        hits.retain(|(_, count)| *count > 0);
        let counters = bytes[4 * COUNTERS..].chunks_exact(4).zip(0..).filter(|(counter, _)| *counter != [0; 4]);
        hits.extend(counters.map(|(counter, slot)| (Slot(slot), word(counter, 0))));
        let text = &bytes[4 * TEXT..4 * COUNTERS];
        let value = match word(&bytes, STATE) {
            UNTOUCHED => Value::NotAskedFor,
            REPLACED => Value::Built {
                description: String::from_utf8_lossy(text.get(..word(&bytes, TEXT_LENGTH) as usize).unwrap_or(text))
                    .into_owned(),
                may_vary: word(&bytes, MAY_VARY) == 1,
            },
            BUILDING | NO_VALUE => Value::Missing,
            // The test has written over the board, so nothing on it can be trusted.
            _ => Value::NotAskedFor,
        };
        Ok((hits, value))
    }

    fn read(&mut self, words: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; 4 * words];
        self.file.rewind()?;
        self.file.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

fn word(bytes: &[u8], at: usize) -> u32 {
    bytes[4 * at..].first_chunk().map_or(0, |word| u32::from_ne_bytes(*word))
}
