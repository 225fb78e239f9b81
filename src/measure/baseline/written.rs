//! Looks for the folder that a test has just written to, so that we can name it for `writable`.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};

/// Where programs keep files of their own, under the user's home.
const HOME_FOLDERS: [&str; 5] = [
    ".cache",
    ".cargo",
    ".config",
    ".local/share",
    ".local/state",
];
/// A file's time comes from a coarser clock than ours.
const CLOCK_STEP: Duration = Duration::from_millis(20);

/// Of the paths that `texts` spell out and the usual ones in the home folder, those that have changed `since`.
pub fn folders(texts: &[&str], since: SystemTime) -> Vec<Utf8PathBuf> {
    let is_new = |path: &Utf8Path| {
        path.metadata()
            .and_then(|it| it.modified())
            .is_ok_and(|time| time + CLOCK_STEP >= since)
    };
    let home = std::env::home_dir().and_then(|home| Utf8PathBuf::try_from(home).ok());
    let usual = home
        .iter()
        .flat_map(|home| HOME_FOLDERS.map(|name| home.join(name)));
    let in_usual = usual
        .flat_map(|folder| folder.read_dir_utf8())
        .flatten()
        .flatten()
        .map(|entry| entry.into_path());
    let written = absolute_paths(texts).chain(in_usual).filter_map(|path| {
        let existing = path.ancestors().take(3).find(|each| each.exists())?;
        let folder = if existing.is_dir() {
            existing
        } else {
            existing.parent()?
        };
        let holds_news = || {
            folder
                .read_dir_utf8()
                .into_iter()
                .flatten()
                .flatten()
                .take(1000)
                .any(|it| is_new(it.path()))
        };
        (is_new(existing) || existing == path && existing.is_dir() && holds_news())
            .then(|| folder.to_owned())
    });
    written
        .filter(|folder| folder.parent().is_some() && !folder.starts_with("/proc"))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

fn absolute_paths<'a>(texts: &'a [&str]) -> impl Iterator<Item = Utf8PathBuf> + 'a {
    let quoted = texts
        .iter()
        .flat_map(|text| text.split(['"', '\'', '`', '\n']));
    let bare = texts.iter().flat_map(|text| text.split([' ', ':', '\n']));
    quoted
        .chain(bare)
        .filter(|text| !text.starts_with("//"))
        .map(Utf8PathBuf::from)
        .filter(|path| path.is_absolute())
}
