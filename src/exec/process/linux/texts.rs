//! Keeps what a test writes to files. Most tests remove their files again, so each is read just before that.

use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

const MOST_FILES: usize = 500;
const MOST_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub struct Texts {
    open: BTreeSet<PathBuf>,
    kept: BTreeMap<Utf8PathBuf, String>,
}

impl Texts {
    pub fn note_write(&mut self, path: &Path) {
        if self.open.len() + self.kept.len() < MOST_FILES {
            self.open.insert(path.to_owned());
        }
    }

    pub fn note_rename(&mut self, from: &Path, to: &Path) {
        let moved: Vec<PathBuf> = self
            .open
            .iter()
            .filter(|path| path.starts_with(from))
            .cloned()
            .collect();
        for path in moved {
            self.open.remove(&path);
            self.open.extend(
                path.strip_prefix(from)
                    .map(|rest| to.join(rest).components().collect()),
            );
        }
    }

    /// Reads the file, if the test has written it.
    pub fn read(&mut self, path: &Path) {
        let mut bytes = Vec::new();
        // Opening a pipe or a device could wait for ever.
        if self.open.remove(path)
            && path.is_file()
            && std::fs::File::open(path)
                .and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes))
                .is_ok()
            && let Some(path) = Utf8Path::from_path(path)
        {
            self.kept.insert(
                path.to_owned(),
                String::from_utf8_lossy(&bytes).into_owned(),
            );
        }
    }

    pub fn finish(mut self) -> BTreeMap<Utf8PathBuf, String> {
        for path in self.open.clone() {
            self.read(&path);
        }
        self.kept
    }
}
