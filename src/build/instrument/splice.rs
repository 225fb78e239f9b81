//! Applies edits to a file's text, and remembers which bytes are whose.

use std::ops::Range;

#[derive(Debug, Clone, PartialEq)]
pub struct Edit {
    pub at: Range<usize>,
    pub text: String,
    /// Orders the edits at one position, lowest first, so that wrappers nest.
    pub rank: isize,
}

impl Edit {
    pub fn insert(at: usize, text: String) -> Edit {
        Edit {
            at: at..at,
            text,
            rank: 0,
        }
    }

    /// Text before and after `code`. The wrapper of a longer range goes outside.
    pub fn wrap(code: &Range<usize>, before: String, after: &str) -> [Edit; 2] {
        let length = code.len() as isize;
        [
            Edit {
                rank: isize::MAX - length,
                ..Edit::insert(code.start, before)
            },
            Edit {
                rank: isize::MIN + length,
                ..Edit::insert(code.end, after.to_owned())
            },
        ]
    }
}

#[derive(Debug)]
pub struct Rendering {
    pub text: String,
    /// In order: where an edit's text is now, where it ended in the original, and its site.
    placed: Vec<(Range<usize>, usize, usize)>,
}

/// Where a byte of a rendering came from.
#[derive(Debug, PartialEq)]
pub enum Origin {
    Site(usize),
    /// The position in the original.
    User(usize),
}

/// Each edit comes with its site, and they must not overlap.
pub fn splice(original: &str, mut edits: Vec<(usize, &Edit)>) -> Rendering {
    // Wrappers of the very same range close in the reverse of the order that they open in.
    edits.sort_by_key(|(site, edit)| {
        (
            edit.at.start,
            edit.rank,
            if edit.rank < 0 { !*site } else { *site },
        )
    });
    let mut text = String::with_capacity(original.len() * 2);
    let mut placed = Vec::new();
    let mut copied = 0;
    for (site, edit) in edits {
        text += &original[copied..edit.at.start.max(copied)];
        let start = text.len();
        text += &edit.text;
        copied = edit.at.end.max(copied);
        placed.push((start..text.len(), copied, site));
    }
    text += &original[copied..];
    Rendering { text, placed }
}

impl Rendering {
    pub fn origin(&self, byte: usize) -> Origin {
        match self.placed[..self.placed.partition_point(|(now, ..)| now.start <= byte)].last() {
            Some((now, _, site)) if now.contains(&byte) => Origin::Site(*site),
            Some((now, original_end, _)) => Origin::User(original_end + (byte - now.end)),
            None => Origin::User(byte),
        }
    }
}
