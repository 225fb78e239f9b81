//! The launcher's side of the board: sets the switch before a run, and reads the hits after it.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use camino::Utf8PathBuf;

use super::{Setup, Switch, Value};
use crate::exec::{EarlyEnd, Limits, Slot};
use crate::runtime::protocol::*;

pub struct Board {
    pub path: Utf8PathBuf,
    file: File,
    slots: usize,
    counts_all: bool,
    asks_for_denials: bool,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Progress {
    /// Of the slot that is switched on.
    pub hits: u32,
    /// The hits of all slots, where the limits ask for that.
    pub work: u32,
    pub has_given_up: bool,
}

pub struct Results {
    pub hits: Vec<(Slot, u32)>,
    pub entered: Vec<Slot>,
    pub value: Value,
    pub had_too_many_hits: bool,
    /// Whether a thread panicked after the system had denied it something. Only asked where runs are not watched.
    pub has_met_a_denial: bool,
    /// Whether a denial was the last error of the thread that ran the replacement. A test may well have ignored that.
    pub has_ended_on_a_denial: bool,
}

impl Board {
    /// Named after this process, which leads the session that its tests run in.
    pub fn create(setup: &Setup) -> io::Result<Board> {
        let path = setup.boards.join(std::process::id().to_string());
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(true)
            .open(&path)?;
        let mut board = Board {
            path,
            file,
            slots: setup.slots,
            counts_all: true,
            asks_for_denials: setup.sandbox.is_confined && !setup.sandbox.is_watched,
        };
        // Written in full, so that a full disk is an error here and not a signal in a test.
        board.reset(None, &Limits::default())?;
        Ok(board)
    }

    pub fn reset(&mut self, switch: Option<&Switch>, limits: &Limits) -> io::Result<()> {
        self.counts_all = switch.is_none();
        let mut bytes = vec![0; 4 * self.words()];
        let mut set =
            |word: usize, value: u32| bytes[4 * word..][..4].copy_from_slice(&value.to_ne_bytes());
        set(
            ACTIVE,
            switch.map_or(COUNT_ALL, |switch| {
                switch.slot.map_or(NO_SLOT, |slot| slot.0)
            }),
        );
        set(CHOICE, switch.map_or(0, |switch| switch.choice.into()));
        let early_end = match limits.early_end {
            None => 0,
            Some(EarlyEnd::UnlessCaughtElsewhere) => UNLESS_CAUGHT_ELSEWHERE,
            Some(EarlyEnd::Always) => ALWAYS,
        };
        set(EARLY_END, early_end);
        set(DENIAL, if self.asks_for_denials { ASKED } else { 0 });
        set(MOST_HITS, limits.hits.unwrap_or(u32::MAX));
        set(
            COUNTS_WORK,
            limits.runaway.is_some_and(|it| it.work.is_some()).into(),
        );
        self.file.rewind()?;
        self.file.write_all(&bytes)
    }

    fn words(&self) -> usize {
        COUNTERS
            + if self.counts_all {
                self.slots
            } else {
                self.slots.div_ceil(32)
            }
    }

    pub fn progress(&mut self) -> io::Result<Progress> {
        let bytes = self.read(COUNTERS)?;
        Ok(Progress {
            hits: word(&bytes, HITS),
            work: word(&bytes, WORK),
            has_given_up: word(&bytes, STATE) == NO_VALUE,
        })
    }

    pub fn results(&mut self) -> io::Result<Results> {
        let bytes = self.read(self.words())?;
        let words = bytes[4 * COUNTERS..]
            .chunks_exact(4)
            .map(|bytes| word(bytes, 0))
            .zip(0..)
            .filter(|it| it.0 > 0);
        let (hits, entered) = if self.counts_all {
            (
                words.map(|(count, slot)| (Slot(slot), count)).collect(),
                Vec::new(),
            )
        } else {
            let set = |(bits, at): (u32, u32)| {
                (0..32)
                    .filter(move |bit| bits >> bit & 1 == 1)
                    .map(move |bit| Slot(32 * at + bit))
            };
            let switched = (Slot(word(&bytes, ACTIVE)), word(&bytes, HITS));
            (
                Vec::from_iter((switched.1 > 0).then_some(switched)),
                words.flat_map(set).collect(),
            )
        };
        let text = &bytes[4 * TEXT..4 * COUNTERS];
        let value = match word(&bytes, STATE) {
            UNTOUCHED => Value::NotAskedFor,
            REPLACED | TOO_MANY_HITS => Value::Built {
                description: String::from_utf8_lossy(
                    text.get(..word(&bytes, TEXT_LENGTH) as usize)
                        .unwrap_or(text),
                )
                .into_owned(),
                may_vary: word(&bytes, MAY_VARY) == 1,
                is_made_up: word(&bytes, IS_MADE_UP) == 1,
            },
            BUILDING | NO_VALUE => Value::Missing,
            // The test has written over the board, so nothing on it can be trusted.
            _ => Value::NotAskedFor,
        };
        Ok(Results {
            hits,
            entered,
            value,
            had_too_many_hits: word(&bytes, STATE) == TOO_MANY_HITS,
            has_met_a_denial: word(&bytes, DENIAL) == MET,
            has_ended_on_a_denial: word(&bytes, DENIAL) == MET_AT_END,
        })
    }

    fn read(&mut self, words: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; 4 * words];
        self.file.rewind()?;
        self.file.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

fn word(bytes: &[u8], at: usize) -> u32 {
    bytes[4 * at..]
        .first_chunk()
        .map_or(0, |word| u32::from_ne_bytes(*word))
}
