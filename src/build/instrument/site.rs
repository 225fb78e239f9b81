//! One place where we add code, and the forms that the code can take.

use std::ops::Range;

use super::splice::Edit;
use crate::exec::Slot;
use crate::source::SkipReason;
use crate::source::scan::SourceFile;

/// One thing that we add to a file, with ever more modest forms to fall back on.
#[derive(Debug)]
pub struct Site {
    pub key: String,
    pub slot: Slot,
    /// A position in the inventory.
    pub file: usize,
    pub kind: SiteKind,
    /// The user's code that it changes the meaning of.
    pub extent: Range<usize>,
    /// The item that holds it.
    pub item: Range<usize>,
    /// Never empty.
    pub forms: Vec<Form>,
    /// The form in use.
    pub form: usize,
}

/// What a site is for, as a position in its file's list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SiteKind {
    Function(usize),
    Type(usize),
    Include(usize),
    /// A function in a macro's text. Its edits serve the sites of all the functions that come from it.
    Template(usize),
    /// What lets a crate's exported macros name the runtime.
    Reexport,
    /// A small change, as a position in the caller's list.
    Change(usize),
    /// Code that `explain` adds.
    Watch,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Form {
    pub edits: Vec<Edit>,
    pub ability: Ability,
    /// Whether it holds a value from the user's configuration.
    pub is_configured: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ability {
    Switches,
    /// It only counts hits.
    Counts(SkipReason),
    /// It stays `const`, and only tells us whether it was compiled.
    StaysConst,
    Nothing,
}

impl Form {
    pub fn new(edits: Vec<Edit>, ability: Ability) -> Form {
        Form {
            edits,
            ability,
            is_configured: false,
        }
    }

    pub fn nothing() -> Form {
        Form::new(Vec::new(), Ability::Nothing)
    }
}

impl Site {
    pub fn current(&self) -> &Form {
        &self.forms[self.form]
    }
}

/// The path of the runtime crate. Only since 2018 does a leading `::` name a crate, but only that
/// form works without the prelude.
pub fn runtime_path(file: &SourceFile) -> &'static str {
    if file.edition == 2015 {
        "discover_rt"
    } else {
        "::discover_rt"
    }
}
