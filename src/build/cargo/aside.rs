//! Keeps our members' libraries out of the user's `deps` folder, except while cargo needs them there.
//!
//! A test may hand that folder to rustc, which refuses to choose between two libraries of one name. A move keeps a file's
//! time, so cargo still finds it fresh when it is back.

use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeSet;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};

/// Inside `deps`, so that it is on the same file system, and goes when that is cleaned.
const FOLDER: &str = "discover-aside";

/// `list` is the file that the shim has noted the libraries in.
pub fn put_aside(list: &Utf8Path) {
    for (usual, aside) in places(list).filter(|(usual, _)| usual.exists()) {
        let _ = std::fs::create_dir(usual.with_file_name(FOLDER));
        let _ = std::fs::rename(usual, aside);
    }
}

/// What cannot be brought back, cargo compiles again.
pub fn bring_back(list: &Utf8Path) {
    for (usual, aside) in places(list) {
        let _ = std::fs::rename(aside, usual);
    }
}

fn places(list: &Utf8Path) -> impl Iterator<Item = (Utf8PathBuf, Utf8PathBuf)> {
    let stems: BTreeSet<Utf8PathBuf> = std::fs::read_to_string(list)
        .unwrap_or_default()
        .lines()
        .map(Utf8PathBuf::from)
        .collect();
    stems.into_iter().flat_map(|stem| {
        let name = stem.file_name().unwrap_or_default();
        let names = [
            format!("lib{name}.rlib"),
            format!("lib{name}.rmeta"),
            format!("{DLL_PREFIX}{name}{DLL_SUFFIX}"),
        ];
        names.map(|name| {
            (
                stem.with_file_name(&name),
                stem.with_file_name(FOLDER).join(name),
            )
        })
    })
}
