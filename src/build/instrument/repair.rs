//! Maps the compiler's errors to our sites, and steps those down to a more modest form.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use camino::Utf8PathBuf;

use super::splice::Origin;
use super::{Ability, Plan, Rendering, Site, SiteKind};
use crate::source::CrateName;
use crate::source::scan::{Call, Callee, Function, Inventory};

/// An error of the compiler.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CompileError {
    pub message: String,
    /// Bytes of the rendered files, the most telling first.
    pub places: Vec<(Utf8PathBuf, usize)>,
    pub code: Option<String>,
    pub in_crate: CrateName,
}

/// How far to look for the cause of an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blame {
    /// Only in our own text. Enough while the user's code may itself be broken.
    OurText,
    /// Also around the error: in its expression, or else in its item.
    Anywhere,
}

/// Two definitions of a lang item, such as the crate's own panic handler and that of `std`.
const DUPLICATE_LANG_ITEM: &str = "E0152";

impl Plan {
    /// Notes each crate that the errors show to clash with `std`. Returns those that were not known before.
    pub fn leave_out_std<'c>(&mut self, errors: &'c [CompileError]) -> Vec<&'c CrateName> {
        let clashes = errors
            .iter()
            .filter(|error| error.code.as_deref() == Some(DUPLICATE_LANG_ITEM));
        clashes
            .map(|error| &error.in_crate)
            .filter(|name| self.without_std.insert((*name).clone()))
            .collect()
    }

    /// Returns the sites that were stepped down, each with the error that caused it.
    pub fn repair<'c>(
        &mut self,
        inventory: &Inventory,
        renderings: &[(usize, Rendering)],
        errors: &'c [CompileError],
        blame: Blame,
    ) -> BTreeMap<usize, &'c CompileError> {
        let files: HashMap<_, _> = inventory
            .files
            .iter()
            .enumerate()
            .map(|(at, file)| (&file.path, at))
            .collect();
        let mut restored = BTreeMap::new();
        let mut blamed = BTreeMap::new();
        let mut unexplained = Vec::new();
        for error in errors {
            let origins: Vec<(usize, Origin)> = (error.places.iter())
                .filter_map(|(path, byte)| {
                    let file = *files.get(path)?;
                    let rendering = renderings
                        .binary_search_by_key(&file, |(file, _)| *file)
                        .ok();
                    Some((
                        file,
                        rendering.map_or(Origin::User(*byte), |at| renderings[at].1.origin(*byte)),
                    ))
                })
                .collect();
            let own_site = origins.iter().find_map(|(_, origin)| {
                if let Origin::Site(site) = origin {
                    Some(*site)
                } else {
                    None
                }
            });
            let callers =
                non_const_call(&error.message).map(|call| self.keep_const(inventory, vec![call]));
            match (callers.filter(|sites| !sites.is_empty()), own_site) {
                (Some(sites), _) => restored.extend(sites.into_iter().map(|site| (site, error))),
                (None, Some(site)) => drop(blamed.entry(site).or_insert(error)),
                (None, None) => unexplained.push((error, origins)),
            }
        }
        // An error that we can place often causes those that we cannot.
        if restored.is_empty() && blamed.is_empty() && blame == Blame::Anywhere {
            for (error, origins) in unexplained {
                blamed.extend(
                    self.suspects(&origins)
                        .into_iter()
                        .map(|site| (site, error)),
                );
            }
        }
        blamed.retain(|site, _| !restored.contains_key(site) && self.sites[*site].step_down());
        restored.extend(blamed);
        restored
    }

    /// The innermost site around an error, or else those of the item that holds it.
    fn suspects(&self, origins: &[(usize, Origin)]) -> Vec<usize> {
        let around = self.live_sites(|site| {
            origins
                .iter()
                .any(|place| is_within(place, site.file, &site.extent))
        });
        match around
            .into_iter()
            .min_by_key(|at| self.sites[*at].extent.len())
        {
            Some(innermost) => vec![innermost],
            None => self.live_sites(|site| {
                origins
                    .iter()
                    .any(|place| is_within(place, site.file, &site.item))
            }),
        }
    }

    /// The chosen sites that still change something.
    pub fn live_sites(&self, is_chosen: impl Fn(&Site) -> bool) -> Vec<usize> {
        (0..self.sites.len())
            .filter(|at| !self.sites[*at].current().edits.is_empty() && is_chosen(&self.sites[*at]))
            .collect()
    }

    /// Gives `const` back to what `calls` may reach, directly or not. Returns those sites.
    pub(super) fn keep_const(&mut self, inventory: &Inventory, mut calls: Vec<Call>) -> Vec<usize> {
        let mut candidates: HashMap<&str, Vec<(usize, &Function)>> = HashMap::new();
        for (at, site) in self.sites.iter().enumerate() {
            if let SiteKind::Function(function) = site.kind {
                let function = &inventory.files[site.file].items.functions[function];
                if function.const_keyword.is_some() {
                    candidates
                        .entry(&function.identifier)
                        .or_default()
                        .push((at, function));
                }
            }
        }
        for (_, function) in inventory
            .functions()
            .filter(|(_, it)| it.const_keyword.is_some())
        {
            if let Some(at) = self.template_site(inventory, function) {
                candidates
                    .entry(&function.identifier)
                    .or_default()
                    .push((at, function));
            }
        }
        let mut kept = Vec::new();
        while let Some(call) = calls.pop() {
            for (at, function) in candidates.get(call.name.as_str()).into_iter().flatten() {
                let site = &mut self.sites[*at];
                let form = site
                    .forms
                    .iter()
                    .position(|form| matches!(form.ability, Ability::StaysConst | Ability::Nothing))
                    .unwrap_or(site.form);
                if site.form < form && call.may_reach(function) {
                    site.form = form;
                    calls.extend(function.calls.iter().cloned());
                    kept.push(*at);
                }
            }
        }
        kept
    }
}

impl Site {
    fn step_down(&mut self) -> bool {
        let later = (self.form + 1..self.forms.len())
            .find(|form| self.forms[*form].ability != Ability::StaysConst);
        if let Some(form) = later {
            self.form = form;
        }
        later.is_some()
    }
}

/// The callee in "cannot call non-const associated function `Ring::<T>::new` in constants".
pub fn non_const_call(message: &str) -> Option<Call> {
    let path = message
        .strip_prefix("cannot call non-const")?
        .split('`')
        .nth(1)?;
    // A method defined in another module than its type reads `module::<impl Type<T>>::name`.
    let path = path.split_once("<impl ").map_or(path, |(_, rest)| rest);
    let mut depth = 0usize;
    let mut plain = String::new();
    for c in path.chars() {
        match c {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ if depth == 0 => plain.push(c),
            _ => {}
        }
    }
    let mut call = Call::from_path(
        &plain
            .split("::")
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>(),
    )?;
    if message.contains("non-const method") && call.callee == Callee::Free {
        call.callee = Callee::Method;
    }
    Some(call)
}

/// Whether a place is in the user's own text, within this range of this file.
fn is_within(place: &(usize, Origin), file: usize, range: &Range<usize>) -> bool {
    matches!(place, (at, Origin::User(byte)) if *at == file && range.contains(byte))
}
