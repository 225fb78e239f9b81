//! Looks at the files that tests have read and run: what they hold, and which variables they name.

use crate::exec::Footprint;
use crate::files::real_path;
use crate::hash::{hash_of, stable_hash};
use camino::{Utf8Path, Utf8PathBuf};
use regex::bytes::RegexSet;
use std::collections::{BTreeSet, HashMap};

/// A larger file, such as a compiler's library, is known by its size and time.
const LARGEST_READ: u64 = 64 << 20;

/// Reads each file at most once for each question.
pub struct Contents {
    /// What our build has made. The source stands for that.
    own: Vec<Utf8PathBuf>,
    hashes: HashMap<Utf8PathBuf, Option<u64>>,
    variables: RegexSet,
    named: HashMap<Utf8PathBuf, Vec<usize>>,
}

impl Contents {
    /// `variables` are all the names that will be asked about.
    pub fn new(own: Vec<Utf8PathBuf>, variables: BTreeSet<&String>) -> anyhow::Result<Contents> {
        // The shell's `_` is in every file.
        let names = variables
            .into_iter()
            .filter(|name| name.contains(char::is_alphabetic));
        let variables = RegexSet::new(names.map(|name| regex::escape(name)))?;
        Ok(Contents {
            own,
            hashes: HashMap::new(),
            variables,
            named: HashMap::new(),
        })
    }

    /// A hash of the paths in the footprint that exist today, and of what they hold.
    pub fn hash(&mut self, footprint: &Footprint) -> u64 {
        let listed = footprint.listed.iter().filter(|path| !self.is_own(path));
        let listings: Vec<_> = listed
            .filter_map(|path| Some((path, entries(path)?)))
            .collect();
        let files = footprint
            .read
            .iter()
            .chain(&footprint.ran)
            .filter_map(|path| Some((path, self.of(path)?)));
        hash_of(&(listings, Vec::from_iter(files)))
    }

    /// One of the variables whose name is in a file that the test has read or run, such as its own executable.
    pub fn named_variable<'a>(
        &mut self,
        footprint: &Footprint,
        variables: &'a [String],
    ) -> Option<&'a String> {
        for path in footprint
            .ran
            .iter()
            .chain(&footprint.read)
            .filter(|_| !variables.is_empty())
        {
            let found = self.named.entry(path.clone()).or_insert_with(|| {
                read(path)
                    .map(|bytes| self.variables.matches(&bytes).into_iter().collect())
                    .unwrap_or_default()
            });
            let is_named = |name: &&String| {
                found
                    .iter()
                    .any(|at| self.variables.patterns()[*at] == regex::escape(name))
            };
            if let Some(name) = variables.iter().find(is_named) {
                return Some(name);
            }
        }
        None
    }

    fn of(&mut self, path: &Utf8Path) -> Option<u64> {
        if !self.hashes.contains_key(path) {
            self.hashes.insert(
                path.to_owned(),
                if self.is_own(path) { None } else { state(path) },
            );
        }
        self.hashes[path]
    }

    fn is_own(&self, path: &Utf8Path) -> bool {
        let real = real_path(path).unwrap_or_default();
        self.own
            .iter()
            .any(|own| path.starts_with(own) || real.starts_with(own))
    }
}

/// A folder's entries count only for a test that lists it.
fn state(path: &Utf8Path) -> Option<u64> {
    let found = path.metadata().ok()?;
    Some(match read(path) {
        Some(bytes) => hash_of(&(stable_hash(bytes), format!("{:?}", found.permissions()))),
        None if found.is_file() => hash_of(&(found.len(), found.modified().ok())),
        None => 0,
    })
}

fn read(path: &Utf8Path) -> Option<Vec<u8>> {
    path.metadata()
        .ok()
        .filter(|found| found.is_file() && found.len() <= LARGEST_READ)?;
    std::fs::read(path).ok()
}

fn entries(folder: &Utf8Path) -> Option<BTreeSet<String>> {
    Some(
        folder
            .read_dir()
            .ok()?
            .flatten()
            .map(|entry| entry.file_name().display().to_string())
            .collect(),
    )
}
