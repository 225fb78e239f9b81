//! Inventory -> Plan: the places where we add code, and the text of the files with that code in.
//!
//! No edit adds or removes a line break, so every line keeps its number.

mod at_hand;
pub mod compile_time;
pub mod description;
mod guard;
mod includes;
mod leaves;
mod memory;
mod recipe;
mod repair;
mod splice;
mod values;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub use leaves::Leaves;
pub use memory::{Memory, Repairs};
pub use repair::{Blame, CompileError};
pub use splice::{Edit, Rendering};

use crate::model::ConfiguredValue;
use crate::model::{CrateName, SkipReason, Slot};
use crate::scan::{Function, Include, Inventory, SourceFile};
use recipe::Recipes;

#[derive(Debug, Default)]
pub struct Plan {
    pub sites: Vec<Site>,
    /// The crates that cannot be linked with `std`, and so not with the runtime, unless they are built as tests.
    pub without_std: BTreeSet<CrateName>,
}

/// One thing that we add to a file, with ever more modest forms to fall back on.
#[derive(Debug)]
pub struct Site {
    pub key: String,
    pub slot: Slot,
    /// A position in the inventory.
    pub file: usize,
    pub subject: Subject,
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
pub enum Subject {
    Function(usize),
    Type(usize),
    Include(usize),
    /// A macro call, which its expansion takes the place of.
    Expansion(usize),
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
        Form { edits, ability, is_configured: false }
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
    if file.edition == 2015 { "discover_rt" } else { "::discover_rt" }
}

/// A trivial `const fn` gets one too if it makes a call, since its callee could not drop `const` otherwise.
fn needs_guard(function: &Function) -> bool {
    let makes_a_call = function.calls.iter().any(|call| !call.name.starts_with(char::is_uppercase));
    function.skip.is_none() || function.skip == Some(SkipReason::Trivial) && makes_a_call
}

impl Plan {
    /// A guard for each function that is not skipped, and values for each type.
    pub fn of_guards(inventory: &Inventory, configured: &[ConfiguredValue], memory: &mut Memory) -> Plan {
        let recipes = Recipes::new(inventory, configured);
        let mut sites = Vec::new();
        for (index, file) in inventory.files.iter().enumerate() {
            let mut add = |key: String, subject, extent: &Range<usize>, forms: &dyn Fn(Slot) -> Vec<Form>| {
                let slot = memory.slot(&key);
                sites.push(Site {
                    key,
                    slot,
                    file: index,
                    subject,
                    extent: extent.clone(),
                    item: extent.clone(),
                    forms: forms(slot),
                    form: 0,
                });
            };
            for (at, function) in file.items.functions.iter().enumerate().filter(|(_, f)| needs_guard(f)) {
                let forms = |slot| guard::forms(file, function, slot, &recipes);
                add(function.key(&file.name).to_string(), Subject::Function(at), &function.extent, &forms);
            }
            for (at, include) in file.items.includes.iter().enumerate() {
                let (Include::SourceAsText(extent) | Include::CodeFromPackageFolder(extent)) = include;
                add(format!("{}:include {at}", file.name), Subject::Include(at), extent, &|_| {
                    includes::forms(file, include)
                });
            }
            for (at, expansion) in file.items.expansions.iter().enumerate() {
                let forms = |_| vec![Form::new(Vec::new(), Ability::Switches), Form::nothing()];
                add(format!("{}:{}! {at}", file.name, expansion.name), Subject::Expansion(at), &expansion.code, &forms);
            }
            let types = &file.items.types;
            for (at, definition) in types.iter().enumerate().filter(|(_, t)| !t.variants.is_empty()) {
                let ordinal = types[..at].iter().filter(|earlier| earlier.name == definition.name).count();
                let forms = |slot| values::forms(file, definition, slot, &recipes);
                add(
                    format!("{}:type {}#{ordinal}", file.name, definition.name),
                    Subject::Type(at),
                    &definition.extent,
                    &forms,
                );
            }
        }
        let mut plan = Plan { sites, ..Plan::default() };
        let evaluated = inventory.files.iter().flat_map(|file| file.items.const_calls.iter().cloned());
        let unguarded =
            inventory.functions().filter(|(_, f)| !needs_guard(f)).flat_map(|(_, f)| f.calls.iter().cloned());
        plan.keep_const(inventory, evaluated.chain(unguarded).collect());
        plan
    }

    /// The changed files, by their position in the inventory.
    pub fn render(&self, inventory: &Inventory) -> Vec<(usize, Rendering)> {
        let mut files = BTreeMap::<usize, (Vec<_>, Vec<_>)>::new();
        for (index, site) in self.sites.iter().enumerate() {
            let (edits, expansions) = files.entry(site.file).or_default();
            edits.extend(site.current().edits.iter().map(|edit| (index, edit)));
            if let (Subject::Expansion(at), Ability::Switches) = (site.subject, site.current().ability) {
                expansions.push(&inventory.files[site.file].items.expansions[at]);
            }
        }
        let render = |(file, (edits, expansions)): (usize, (_, Vec<_>))| {
            (file, splice::splice(&inventory.files[file], edits, &expansions))
        };
        files.into_iter().map(render).collect()
    }
}
