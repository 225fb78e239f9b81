//! All the sites of one build.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::memory::{Memory, Repairs};
use super::recipe::Recipes;
use super::site::{Ability, Form, Site, SiteKind};
use super::splice::{self, Rendering};
use super::{guard, includes, values};
use crate::exec::Slot;
use crate::source::scan::{Function, Include, Inventory, SourceFile};
use crate::source::{ConfiguredValue, CrateName, SkipReason};

#[derive(Debug, Default)]
pub struct Plan {
    pub sites: Vec<Site>,
    /// The crates that cannot be linked with `std`, and so not with the runtime, unless they are built as tests.
    pub without_std: BTreeSet<CrateName>,
}

/// A trivial `const fn` gets one too if it makes a call, since its callee could not drop `const` otherwise.
fn needs_guard(function: &Function) -> bool {
    let makes_a_call = function
        .calls
        .iter()
        .any(|call| !call.name.starts_with(char::is_uppercase));
    function.skip.is_none() || function.skip == Some(SkipReason::Trivial) && makes_a_call
}

impl Plan {
    /// A guard for each function that is not skipped, and values for each type.
    pub fn of_guards(
        inventory: &Inventory,
        configured: &[ConfiguredValue],
        memory: &mut Memory,
    ) -> Plan {
        let recipes = Recipes::new(inventory, configured);
        let mut plan = Plan::default();
        for (index, file) in inventory.files.iter().enumerate() {
            let mut sites = FileSites {
                file,
                index,
                memory,
                sites: &mut plan.sites,
            };
            sites.add_functions(&recipes);
            sites.add_includes();
            sites.add_types(&recipes);
        }
        plan.add_templates(inventory, &recipes, memory);
        let evaluated = inventory
            .files
            .iter()
            .flat_map(|file| file.items.const_calls.iter().cloned());
        let unguarded = inventory
            .functions()
            .filter(|(_, f)| !needs_guard(f))
            .flat_map(|(_, f)| f.calls.iter().cloned());
        plan.keep_const(inventory, evaluated.chain(unguarded).collect());
        plan
    }

    /// The changed files, by their position in the inventory.
    pub fn render(&self, inventory: &Inventory) -> Vec<(usize, Rendering)> {
        let mut files = BTreeMap::<usize, Vec<_>>::new();
        for (index, site) in self.sites.iter().enumerate() {
            files
                .entry(site.file)
                .or_default()
                .extend(site.current().edits.iter().map(|edit| (index, edit)));
        }
        files
            .into_iter()
            .map(|(file, edits)| (file, splice::splice(&inventory.files[file].text, edits)))
            .collect()
    }

    pub fn repairs(&self) -> Repairs {
        let stepped_down = self.sites.iter().filter(|site| site.form > 0);
        Repairs {
            forms: stepped_down
                .map(|site| (site.key.clone(), site.form))
                .collect(),
            without_std: self.without_std.clone(),
        }
    }

    pub fn set_repairs(&mut self, repairs: &Repairs) {
        for site in &mut self.sites {
            site.form = repairs
                .forms
                .get(&site.key)
                .map_or(0, |form| (*form).min(site.forms.len() - 1));
        }
        self.without_std.clone_from(&repairs.without_std);
    }
}

/// Adds the sites of one file to a plan.
struct FileSites<'a> {
    file: &'a SourceFile,
    /// The file's position in the inventory.
    index: usize,
    memory: &'a mut Memory,
    sites: &'a mut Vec<Site>,
}

impl FileSites<'_> {
    fn add_functions(&mut self, recipes: &Recipes) {
        let file = self.file;
        for (at, function) in file.items.functions.iter().enumerate() {
            if needs_guard(function) {
                let key = function.key(&file.name).to_string();
                self.add(
                    key,
                    SiteKind::Function(at),
                    &function.extent,
                    |slot| match function.expansion {
                        Some(_) => vec![Form::new(Vec::new(), Ability::Switches)],
                        None => guard::forms(file, function, slot, recipes),
                    },
                );
            }
        }
    }

    fn add_includes(&mut self) {
        let file = self.file;
        for (at, include) in file.items.includes.iter().enumerate() {
            let (Include::SourceAsText(extent) | Include::CodeFromPackageFolder(extent)) = include;
            let key = format!("{}:include {at}", file.name);
            self.add(key, SiteKind::Include(at), extent, |_| {
                includes::forms(file, include)
            });
        }
    }

    fn add_types(&mut self, recipes: &Recipes) {
        let file = self.file;
        let types = &file.items.types;
        for (at, definition) in types.iter().enumerate() {
            if definition.variants.is_empty() {
                continue;
            }
            let ordinal = types[..at]
                .iter()
                .filter(|earlier| earlier.name == definition.name)
                .count();
            let key = format!("{}:type {}#{ordinal}", file.name, definition.name);
            self.add(key, SiteKind::Type(at), &definition.extent, |slot| {
                values::forms(file, definition, slot, recipes)
            });
        }
    }

    fn add(
        &mut self,
        key: String,
        kind: SiteKind,
        extent: &Range<usize>,
        forms: impl FnOnce(Slot) -> Vec<Form>,
    ) {
        let slot = self.memory.slot(&key);
        self.sites.push(Site {
            key,
            slot,
            file: self.index,
            kind,
            extent: extent.clone(),
            item: extent.clone(),
            forms: forms(slot),
            form: 0,
        });
    }
}
