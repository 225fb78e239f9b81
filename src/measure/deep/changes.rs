//! Finds the small changes to make, and plans a switch for each.

use std::collections::{HashMap, HashSet};

use super::settings::Settings;
use crate::build::instrument::{Ability, Edit, Form, Memory, Plan, Site, SiteKind, runtime_path};
use crate::exec::Slot;
use crate::parallel;
use crate::source::FunctionKey;
use crate::source::scan::{self, Function, Inventory, MutationPoint, PointKind, SourceFile};

/// A change, with the positions in the inventory of its file and function.
#[derive(Debug)]
pub struct Change {
    pub file: usize,
    function: usize,
    pub(super) family: &'static str,
    pub(super) point: MutationPoint,
    pub(super) replacement: String,
}

impl Change {
    pub fn function<'a>(&self, inventory: &'a Inventory) -> &'a Function {
        &inventory.files[self.file].items.functions[self.function]
    }

    /// Whether a test would seldom be worth writing for it.
    pub(super) fn is_minor(&self) -> bool {
        let MutationPoint {
            is_minor,
            harmless_answer,
            ..
        } = self.point;
        is_minor || harmless_answer.is_some_and(|it| self.replacement == it.to_string())
    }

    /// The spot's extent with the change made.
    pub(super) fn changed(&self, text: &str) -> String {
        let MutationPoint { target, extent, .. } = &self.point;
        [
            &text[extent.start..target.start],
            &self.replacement,
            &text[target.end..extent.end],
        ]
        .concat()
    }
}

/// The changes inside the functions that have these keys, by position.
pub fn changes(
    inventory: &Inventory,
    checked: &HashSet<FunctionKey>,
    settings: &Settings,
) -> Vec<Change> {
    let is_checked =
        |file: &SourceFile, function: &Function| checked.contains(&function.key(&file.name));
    let files: Vec<_> = inventory
        .files
        .iter()
        .enumerate()
        .filter(|(_, file)| file.items.functions.iter().any(|f| is_checked(file, f)))
        .collect();
    let subjects = scan::Subjects::new(inventory);
    let in_file = |(index, file): &(usize, &SourceFile)| {
        let mut changes = Vec::new();
        for point in scan::mutation_points(&file.text, file.edition, &subjects) {
            // A nested function comes after the one that holds it.
            let holder = file
                .items
                .functions
                .iter()
                .rposition(|function| function.body.contains(&point.target.start));
            let Some(function) = holder.filter(|at| is_checked(file, &file.items.functions[*at]))
            else {
                continue;
            };
            if !scan::is_line_skipped(&file.text, point.target.start) {
                let replacements =
                    settings.replacements(point.kind, &file.text[point.target.clone()]);
                changes.extend(
                    replacements
                        .into_iter()
                        .map(|(family, replacement)| Change {
                            file: *index,
                            function,
                            family,
                            point: point.clone(),
                            replacement,
                        }),
                );
            }
        }
        changes.sort_by_key(|change| change.point.target.start);
        changes
    };
    parallel::map_parsing(&files, in_file)
        .into_iter()
        .flatten()
        .collect()
}

/// A switch for each change. The first pass's edits to `const` and to includes are made again.
pub fn plan(inventory: &Inventory, changes: &[Change], first: &Plan, memory: &mut Memory) -> Plan {
    let mut sites: Vec<Site> = first
        .sites
        .iter()
        .filter_map(|site| carried_over(site, inventory, memory))
        .collect();
    sites.extend(switches(inventory, changes, memory));
    Plan {
        sites,
        without_std: first.without_std.clone(),
    }
}

pub fn switches(inventory: &Inventory, changes: &[Change], memory: &mut Memory) -> Vec<Site> {
    let mut sites = Vec::new();
    let mut counts: HashMap<(usize, usize), usize> = HashMap::new();
    for (at, change) in changes.iter().enumerate() {
        let (file, function) = (&inventory.files[change.file], change.function(inventory));
        let ordinal = counts
            .entry((change.file, change.function))
            .and_modify(|count| *count += 1)
            .or_default();
        let line = file.text[function.body.start..change.point.target.start]
            .matches('\n')
            .count();
        let replacement: String = change.replacement.chars().take(8).collect();
        let key = format!(
            "{} change {ordinal} ({} `{replacement}`, {line} lines in)",
            function.key(&file.name),
            change.family
        );
        let slot = memory.slot(&key);
        let forms = switch(file, change, slot)
            .into_iter()
            .chain([Form::nothing()])
            .collect();
        let (extent, item) = (change.point.extent.clone(), function.extent.clone());
        let kind = SiteKind::Change(at);
        sites.push(Site {
            key,
            slot,
            file: change.file,
            kind,
            extent,
            item,
            forms,
            form: 0,
        });
    }
    sites
}

/// The original stays in place, on its lines and with any other switches inside it. It comes
/// first, so that the compiler blames our text if the types differ.
fn switch(file: &SourceFile, change: &Change, slot: Slot) -> Option<Form> {
    let is_off = format!("if !{}::enter!({})", runtime_path(file), slot.0);
    let edits = match change.point.kind {
        PointKind::Statement => Edit::wrap(&change.point.extent, format!("{is_off} {{ "), " };"),
        _ => {
            let changed = scan::flatten(&change.changed(&file.text))?;
            Edit::wrap(
                &change.point.extent,
                format!("({is_off} {{ "),
                &format!(" }} else {{ {changed} }})"),
            )
        }
    };
    Some(Form::new(edits.into(), Ability::Switches))
}

fn carried_over(site: &Site, inventory: &Inventory, memory: &mut Memory) -> Option<Site> {
    let items = &inventory.files[site.file].items;
    let without_const = |keyword: &std::ops::Range<usize>| {
        let edit = site
            .current()
            .edits
            .iter()
            .find(|edit| edit.at == *keyword)?;
        Some((vec![edit.clone()], keyword.clone()))
    };
    let (edits, extent) = match site.kind {
        SiteKind::Function(at) => without_const(items.functions[at].const_keyword.as_ref()?)?,
        SiteKind::Template(at) => without_const(items.templates[at].const_keyword.as_ref()?)?,
        SiteKind::Include(_) => (site.current().edits.clone(), site.extent.clone()),
        SiteKind::Type(_) | SiteKind::Reexport | SiteKind::Change(_) | SiteKind::Watch => {
            return None;
        }
    };
    let forms = vec![Form::new(edits, site.current().ability), Form::nothing()];
    let (key, slot) = (site.key.clone(), memory.slot(&site.key));
    Some(Site {
        key,
        slot,
        item: extent.clone(),
        extent,
        forms,
        form: 0,
        ..*site
    })
}
