//! Reads a unified diff, and works out from it and today's files what they were before.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use diffy::Line;
use diffy::patch_set::{FileOperation, FilePatch, ParseOptions, PatchSet};

/// One changed file. Paths are as the diff gives them.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct FileChange {
    pub old_path: Option<String>,
    pub new_path: Option<String>,
    /// Whether the diff may hide changed lines, since git calls the file binary.
    pub is_opaque: bool,
    hunks: Vec<Hunk>,
}

#[derive(Debug, Clone, PartialEq)]
struct Hunk {
    /// How many lines of the new file come before it.
    after: usize,
    /// Each with ` `, `-` or `+`.
    lines: Vec<(char, String)>,
}

/// A file on one side of a change, and which of its lines the other side lacks.
#[derive(Debug, Default, PartialEq)]
pub struct Side {
    pub text: String,
    pub changed: BTreeSet<usize>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Sides {
    pub old: Side,
    pub new: Side,
    /// The lines of the new file after which some were deleted.
    pub gaps: BTreeSet<usize>,
}

pub fn parse(text: &str) -> Result<Vec<FileChange>> {
    let text: String = text
        .trim_start_matches('\u{feff}')
        .lines()
        .map(|line| uncoloured(line) + "\n")
        .collect();
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let is_of_git = text.lines().any(|line| line.starts_with("diff --git "));
    let options = if is_of_git {
        ParseOptions::gitdiff()
    } else {
        ParseOptions::unidiff()
    };
    let mut changes = Vec::new();
    for patch in PatchSet::parse(&text, options) {
        changes.push(file_change(
            &patch.context("it is not a unified diff, as `git diff` prints")?,
        ));
    }
    if changes.is_empty() {
        bail!("it names no file; it must be a unified diff, as `git diff` prints");
    }
    Ok(changes)
}

fn file_change(patch: &FilePatch<str>) -> FileChange {
    let (old_path, new_path) = match patch.operation() {
        FileOperation::Delete(path) => (Some(plain_path(path, "a/")), None),
        FileOperation::Create(path) => (None, Some(plain_path(path, "b/"))),
        FileOperation::Modify { original, modified } => (
            Some(plain_path(original, "a/")),
            Some(plain_path(modified, "b/")),
        ),
        // Git gives these without a prefix.
        FileOperation::Rename { from, to } => (Some(from.to_string()), Some(to.to_string())),
        FileOperation::Copy { to, .. } => (None, Some(to.to_string())),
    };
    let hunks = patch
        .patch()
        .as_text()
        .into_iter()
        .flat_map(diffy::Patch::hunks)
        .map(hunk)
        .collect();
    FileChange {
        old_path,
        new_path,
        is_opaque: patch.patch().is_binary(),
        hunks,
    }
}

fn plain_path(path: &str, prefix: &str) -> String {
    path.strip_prefix(prefix)
        .unwrap_or(path)
        .trim_start_matches("./")
        .to_owned()
}

fn hunk(hunk: &diffy::Hunk<str>) -> Hunk {
    let mut lines = Vec::new();
    for line in hunk.lines() {
        let (sign, text) = match line {
            Line::Context(text) => (' ', text),
            Line::Delete(text) => ('-', text),
            Line::Insert(text) => ('+', text),
        };
        lines.push((sign, text.trim_end_matches('\n').to_owned()));
    }
    let range = hunk.new_range();
    Hunk {
        after: range.start().saturating_sub(usize::from(!range.is_empty())),
        lines,
    }
}

/// A line that `--color=always` has painted starts or ends with an escape code.
fn uncoloured(line: &str) -> String {
    if line.starts_with('\x1b') || line.ends_with("\x1b[m") {
        anstream::adapter::strip_str(line).to_string()
    } else {
        line.to_owned()
    }
}

impl FileChange {
    /// A file that git does not know yet.
    pub fn untracked(path: String) -> FileChange {
        FileChange {
            new_path: Some(path),
            ..FileChange::default()
        }
    }

    pub fn path(&self) -> Option<&str> {
        self.new_path.as_deref().or(self.old_path.as_deref())
    }

    pub fn is_submodule(&self) -> bool {
        self.hunks
            .iter()
            .flat_map(|hunk| &hunk.lines)
            .any(|(_, text)| text.starts_with("Subproject commit "))
    }

    /// Without the first folder of each path, which `diff.mnemonicPrefix` and `diff -r` put there.
    pub fn without_prefix(&self) -> FileChange {
        FileChange {
            old_path: self.old_path.as_deref().map(without_first_folder),
            new_path: self.new_path.as_deref().map(without_first_folder),
            ..self.clone()
        }
    }

    /// `now` is the file's text today, or empty if it has gone.
    pub fn sides(&self, now: String) -> Result<Sides> {
        let lines: Vec<&str> = now.lines().collect();
        let mut old: Vec<&str> = Vec::new();
        let mut sides = Sides::default();
        let mut copied = 0;
        for hunk in &self.hunks {
            old.extend(
                lines
                    .get(copied..hunk.after)
                    .with_context(|| self.misfit(hunk.after))?,
            );
            copied = hunk.after;
            for (sign, text) in &hunk.lines {
                if *sign != '+' {
                    old.push(text);
                }
                if *sign == '-' {
                    sides.old.changed.insert(old.len());
                    sides.gaps.insert(copied);
                    continue;
                }
                copied += 1;
                if lines.get(copied - 1).map(|line| line.trim()) != Some(text.trim()) {
                    bail!(self.misfit(copied));
                }
                if *sign == '+' {
                    sides.new.changed.insert(copied);
                }
            }
        }
        old.extend(&lines[copied..]);
        if self.old_path.is_none() {
            sides.new.changed = (1..=lines.len()).collect();
            old.clear();
        }
        sides.old.text = old.into_iter().flat_map(|line| [line, "\n"]).collect();
        sides.new.text = now;
        Ok(sides)
    }

    fn misfit(&self, line: usize) -> String {
        format!(
            "line {line} of {} is not as the diff has it",
            self.path().unwrap_or_default()
        )
    }
}

fn without_first_folder(path: &str) -> String {
    path.split_once('/')
        .map_or(path, |(_, rest)| rest)
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_text_is_rebuilt_from_the_new() {
        let changes =
            parse("--- a/a.rs\n+++ b/a.rs\n@@ -2 +1,0 @@\n-gone\n@@ -4,0 +4 @@\n+added\n").unwrap();
        let sides = changes[0].sides("1\n2\n3\nadded\n".to_owned()).unwrap();
        assert_eq!(
            (sides.old.text.as_str(), changes[0].path()),
            ("1\ngone\n2\n3\n", Some("a.rs"))
        );
        assert_eq!(
            [sides.old.changed, sides.new.changed, sides.gaps],
            [[2].into(), [4].into(), [1].into()]
        );
        assert!(
            changes[0]
                .sides("1\n2\n3\nother\n".to_owned())
                .unwrap_err()
                .to_string()
                .starts_with("line 4 of a.rs")
        );
    }

    #[test]
    fn a_deleted_empty_last_line_is_a_line_of_the_old_text() {
        let sides = parse("--- a/a.rs\n+++ b/a.rs\n@@ -2 +1,0 @@\n-\n").unwrap()[0]
            .sides("1\n".to_owned())
            .unwrap();
        assert_eq!(
            (sides.old.text.lines().count(), sides.old.changed),
            (2, [2].into())
        );
    }

    #[test]
    fn renames_binaries_deletions_and_odd_names_are_read() {
        let diff = "diff --git a/a b.rs b/c d.rs\nsimilarity index 100%\nrename from a b.rs\nrename to c d.rs\n\
                    diff --git a/my logo.png b/my logo.png\nindex 1..2 100644\nBinary files a/my logo.png and b/my logo.png differ\n\
                    diff --git \"a/\\303\\251.rs\" \"b/\\303\\251.rs\"\ndeleted file mode 100644\n--- \"a/\\303\\251.rs\"\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n\
                    diff --git a/e f.rs b/e f.rs\n--- a/e f.rs\t\n+++ b/e f.rs\t\n@@ -1 +1 @@\n-x\n\\ No newline at end of file\n+y\n";
        let changes = parse(diff).unwrap();
        let paths: Vec<_> = changes
            .iter()
            .map(|change| {
                [&change.old_path, &change.new_path].map(|path| path.as_deref().unwrap_or("-"))
            })
            .collect();
        assert_eq!(
            paths,
            [
                ["a b.rs", "c d.rs"],
                ["my logo.png", "my logo.png"],
                ["é.rs", "-"],
                ["e f.rs", "e f.rs"]
            ]
        );
        assert!(parse("not a diff\n").is_err() && parse("\n").unwrap().is_empty());
    }
}
