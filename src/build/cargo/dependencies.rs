//! The compiled crates from outside the workspace, which a build in another folder can start from.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::exec::mirror::Tree;
use crate::files;

/// Where cargo keeps what it has made of a crate, inside a profile's folder. Each entry's name ends in the crate's hash.
const PARTS: [&str; 3] = ["deps", "build", ".fingerprint"];

#[derive(Debug, Default)]
pub struct Dependencies {
    build_dir: Utf8PathBuf,
    /// The hashes of the crates, by the folder of their profile.
    hashes: BTreeMap<Utf8PathBuf, HashSet<String>>,
}

impl Dependencies {
    /// `files` has a file or the `OUT_DIR` of each crate.
    pub fn of(build_dir: Utf8PathBuf, files: &[Utf8PathBuf]) -> Dependencies {
        let is_entry = |it: &&Utf8Path| {
            it.parent()
                .and_then(Utf8Path::file_name)
                .is_some_and(|name| PARTS.contains(&name))
        };
        let mut hashes = BTreeMap::<_, HashSet<_>>::new();
        for entry in files
            .iter()
            .filter_map(|path| path.ancestors().find(is_entry))
        {
            if let (Some(profile), Some(hash)) = (entry.ancestors().nth(2), hash_in(entry)) {
                hashes
                    .entry(profile.to_owned())
                    .or_default()
                    .insert(hash.to_owned());
            }
        }
        Dependencies { build_dir, hashes }
    }

    /// Copies those that the other build folder lacks. Cargo still judges whether each is fresh there.
    pub fn copy_to(&self, other: &Utf8Path) -> Result<()> {
        let mut tree = Tree::default();
        for (profile, hashes) in &self.hashes {
            let Ok(within) = profile.strip_prefix(&self.build_dir) else {
                continue;
            };
            for part in PARTS {
                let folder = other.join(within).join(part);
                files::make_folder(&folder)?;
                for entry in profile
                    .join(part)
                    .read_dir_utf8()
                    .into_iter()
                    .flatten()
                    .flatten()
                {
                    let copy = folder.join(entry.file_name());
                    if hash_in(entry.path()).is_some_and(|hash| hashes.contains(hash))
                        && !copy.exists()
                    {
                        tree.add_all(entry.path().as_std_path(), copy.as_std_path());
                    }
                }
            }
        }
        tree.restore().map(drop)
    }
}

fn hash_in(path: &Utf8Path) -> Option<&str> {
    Some(path.file_stem()?.rsplit_once('-')?.1)
}

#[cfg(test)]
#[test]
fn only_the_named_crates_are_copied_and_keep_their_times() {
    let folder = tempfile::tempdir().unwrap();
    let root = Utf8Path::from_path(folder.path()).unwrap();
    let copied = [
        "deps/liba-11.rlib",
        "deps/liba-11.rmeta",
        ".fingerprint/a-11/lib-a",
        "build/a-22/out/x.rs",
    ];
    let others = ["deps/liba-99.rlib", "incremental/a-11/x"];
    for name in copied.iter().chain(&others) {
        files::write(&root.join("from/debug").join(name), "").unwrap();
    }
    let named =
        ["deps/liba-11.rlib", "build/a-22/out"].map(|name| root.join("from/debug").join(name));
    Dependencies::of(root.join("from"), &named)
        .copy_to(&root.join("to"))
        .unwrap();
    let time = |side: &str, name: &str| files::modified(&root.join(side).join("debug").join(name));
    assert!(
        copied
            .iter()
            .all(|name| time("to", name) == time("from", name))
    );
    assert!(others.iter().all(|name| time("to", name).is_none()));
}
