//! How much room a test's files take up.

use std::path::Path;

/// The bytes of these files, and of all that is in these folders.
pub fn size_of_all<'a>(paths: impl IntoIterator<Item = &'a Path>) -> u64 {
    let entries = paths
        .into_iter()
        .flat_map(|path| walkdir::WalkDir::new(path).follow_root_links(false))
        .flatten();
    entries
        .filter_map(|entry| entry.path().symlink_metadata().ok())
        .filter(|file| file.is_file())
        .map(|file| size(&file))
        .sum()
}

/// The holes of a sparse file take up nothing.
pub fn size(file: &std::fs::Metadata) -> u64 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::blocks(file) * 512;
    #[cfg(not(unix))]
    file.len()
}
