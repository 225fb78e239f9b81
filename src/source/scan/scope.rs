//! Where the walk of a file stands, and the macro calls that it leaves for later.

use std::ops::Range;

use super::modules::ModuleFile;
use crate::source::Type;

/// The macro that keeps some items together, under the attributes of the call that wrote them.
pub const TOGETHER: &str = "discover_items";

/// What surrounds the item being visited.
#[derive(Debug, Clone)]
pub struct Scope {
    pub file: ModuleFile,
    /// The modules, types and functions that lead here.
    pub path: Vec<String>,
    pub owner: Option<Type>,
    pub trait_name: Option<String>,
    pub associated: Vec<(String, Type)>,
    /// Whether this is inside a call of a macro that we do not know, which might drop an item that we add.
    pub(super) in_unknown_macro: bool,
    /// Inside an `impl` or a trait.
    pub(super) is_in_block: bool,
}

impl Scope {
    pub(super) fn of(file: &ModuleFile) -> Scope {
        Scope {
            file: file.clone(),
            path: file.module.clone(),
            owner: None,
            trait_name: None,
            associated: Vec::new(),
            in_unknown_macro: false,
            is_in_block: false,
        }
    }

    pub fn module(&self) -> String {
        self.file.module.join("::")
    }
}

/// A macro call where an item stands.
#[derive(Debug)]
pub struct Invocation {
    pub name: String,
    /// Without its attributes.
    pub extent: Range<usize>,
    pub line: usize,
    pub has_attributes: bool,
    pub(super) scope: Scope,
}
