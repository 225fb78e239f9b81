//! One budget for all the tests that run at once.
//!
//! Each launcher writes what its test uses into its own row of a shared file, and adds up the rows. When a sum is over the
//! budget, the launcher whose test uses the most of it ends that test.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::exec::FailureKind;

const ROW_BYTES: usize = 24;
const KINDS: [FailureKind; 3] = [
    FailureKind::MemoryLimit,
    FailureKind::WriteLimit,
    FailureKind::TaskLimit,
];

/// Resident bytes, bytes in files, and threads.
pub type Amounts = [u64; 3];

/// One worker's place in the budget.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Share {
    pub ledger: Utf8PathBuf,
    pub row: usize,
    pub budget: Amounts,
}

pub struct Ledger {
    file: File,
    share: Share,
    own: Amounts,
}

impl Ledger {
    pub fn open(share: &Share) -> io::Result<Ledger> {
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&share.ledger)?;
        Ok(Ledger {
            file,
            share: share.clone(),
            own: Amounts::default(),
        })
    }

    pub fn write(&mut self, used: Amounts) -> io::Result<()> {
        if std::mem::replace(&mut self.own, used) != used {
            self.file
                .seek(SeekFrom::Start((self.share.row * ROW_BYTES) as u64))?;
            self.file
                .write_all(used.map(u64::to_ne_bytes).as_flattened())?;
        }
        Ok(())
    }

    /// What all tests together use too much of, if ours uses the most of that.
    pub fn overdrawn(&mut self) -> io::Result<Option<FailureKind>> {
        let mut bytes = Vec::new();
        self.file.rewind()?;
        self.file.read_to_end(&mut bytes)?;
        let numbers: Vec<u64> = bytes
            .as_chunks()
            .0
            .iter()
            .map(|word| u64::from_ne_bytes(*word))
            .collect();
        Ok(overdrawn(
            numbers.as_chunks().0,
            self.own,
            self.share.budget,
        ))
    }
}

fn overdrawn(rows: &[Amounts], own: Amounts, budget: Amounts) -> Option<FailureKind> {
    let at = (0..KINDS.len()).find(|&at| {
        rows.iter().map(|row| row[at]).sum::<u64>() > budget[at]
            && rows.iter().all(|row| row[at] <= own[at])
    })?;
    Some(KINDS[at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_greediest_test_is_ended_and_only_once_the_sum_is_too_much() {
        let folder = tempfile::tempdir().unwrap();
        let ledger: Utf8PathBuf = folder.path().join("ledger").try_into().unwrap();
        let [mut first, mut second] = [0, 2].map(|row| {
            Ledger::open(&Share {
                ledger: ledger.clone(),
                row,
                budget: [100, 100, 10],
            })
            .unwrap()
        });
        first.write([60, 0, 2]).unwrap();
        second.write([40, 0, 3]).unwrap();
        assert_eq!(
            (first.overdrawn().unwrap(), second.overdrawn().unwrap()),
            (None, None)
        );
        second.write([41, 0, 9]).unwrap();
        assert_eq!(first.overdrawn().unwrap(), Some(FailureKind::MemoryLimit));
        assert_eq!(second.overdrawn().unwrap(), Some(FailureKind::TaskLimit));
    }
}
