//! Puts a guard into each template of a macro, so that rustc alone expands the user's macros.
//!
//! One guard serves all the expansions of its template. It carries a table, in which each finds its own slot.

use super::guard::{self, Probe};
use super::recipe::{Context, Recipes};
use super::{Ability, Edit, Form, Memory, Plan, Site, SiteKind, runtime_path};
use crate::exec::Slot;
use crate::runtime::protocol::{digest, expansion_identity};
use crate::source::SkipReason;
use crate::source::scan::{Expansion, Function, Inventory, Origin, SourceFile, Template};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap, HashSet};

/// How an exported macro names the runtime, since the crate that calls it may not know that.
const THROUGH_OWN_CRATE: &str = "$crate::__discover_rt";
const REEXPORT: &str = "\n#[doc(hidden)] pub extern crate discover_rt as __discover_rt;";

/// An expansion of a template that the compiler has made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expanded {
    template: Slot,
    line: usize,
    file: String,
    label: u32,
    identity: u32,
}

/// What the compiler's expansions say of ours.
#[derive(Debug, Default)]
pub struct Matched {
    /// For each function of a macro that was compiled, the template that it really came from.
    pub templates: HashMap<Slot, Slot>,
    /// The macros that wrote a function which we have no name for.
    pub unseen: BTreeSet<String>,
}

/// A function that we expect a macro to write.
struct Written<'a> {
    file: &'a SourceFile,
    function: &'a Function,
    expansion: &'a Expansion,
    origin: &'a Origin,
    /// `None` if it is skipped.
    slot: Option<Slot>,
}

impl Expanded {
    /// From the end of the name of the variable that it asked for, as a dep-info file has that.
    pub fn read(name: &str) -> Option<Expanded> {
        let name = name.replace("\\\\", "/").replace("\\n", " ");
        let [template, line, file, module, label] = Vec::from_iter(name.splitn(5, '|'))[..] else {
            return None;
        };
        let label = digest(0, label);
        Some(Expanded {
            template: Slot(template.parse().ok()?),
            line: line.parse().ok()?,
            file: file.rsplit('/').next()?.to_owned(),
            label,
            identity: expansion_identity(
                label,
                file,
                module.split_once("::").map_or("", |(_, within)| within),
            ),
        })
    }
}

impl Written<'_> {
    fn identity(&self) -> u32 {
        expansion_identity(self.origin.label, &self.file.name, &self.function.module)
    }

    /// The owner only counts where two expansions have the same identity.
    fn table_entry(&self) -> Option<String> {
        let outer = self.function.name.rsplit("::").nth(1);
        let owner = self
            .function
            .owner
            .as_ref()
            .map_or(outer, |owner| owner.name())
            .unwrap_or_default();
        let lines = &self.expansion.lines;
        Some(format!(
            "{},{},{},{},{owner};",
            self.identity(),
            lines.start(),
            lines.end(),
            self.slot?.0
        ))
    }
}

impl Plan {
    /// The functions of macros must have their sites already.
    pub(super) fn add_templates(
        &mut self,
        inventory: &Inventory,
        recipes: &Recipes,
        memory: &mut Memory,
    ) {
        let written = self.written(inventory);
        let mut by_macro: HashMap<&str, Vec<&Written>> = HashMap::new();
        for function in &written {
            for name in &function.expansion.macros {
                by_macro.entry(name).or_default().push(function);
            }
        }
        let mut exporters = HashSet::new();
        for (index, file) in inventory.files.iter().enumerate() {
            for (at, template) in file.items.templates.iter().enumerate() {
                let Some(of_macro) = by_macro.get(&*template.macro_name) else {
                    continue;
                };
                let own: Vec<&Written> = of_macro
                    .iter()
                    .copied()
                    .filter(|it| it.origin.file == file.name && it.origin.template == at)
                    .collect();
                if !own.is_empty() && own.iter().all(|it| it.slot.is_none()) {
                    continue;
                }
                let key = format!("{}:{}! {at}", file.name, template.macro_name);
                let slot = memory.slot(&key);
                let forms = forms(
                    file,
                    template,
                    &own,
                    &probe(file, template, slot, &own, of_macro),
                    recipes,
                );
                let (extent, item) = (template.body.clone(), template.body.clone());
                self.sites.push(Site {
                    key,
                    slot,
                    file: index,
                    kind: SiteKind::Template(at),
                    extent,
                    item,
                    forms,
                    form: 0,
                });
                exporters.extend(template.is_exported.then_some(&file.package));
            }
        }
        for (index, file) in inventory
            .files
            .iter()
            .enumerate()
            .filter(|(_, it)| it.is_root && exporters.contains(&it.package))
        {
            let (key, end) = (format!("{}:re-export", file.name), file.text.len());
            let forms = vec![
                Form::new(
                    vec![Edit {
                        rank: 1,
                        ..Edit::insert(end, REEXPORT.to_owned())
                    }],
                    Ability::Switches,
                ),
                Form::nothing(),
            ];
            let slot = memory.slot(&key);
            self.sites.push(Site {
                key,
                slot,
                file: index,
                kind: SiteKind::Reexport,
                extent: end..end,
                item: end..end,
                forms,
                form: 0,
            });
        }
    }

    /// Adds a site to each template, with those forms that all of its functions have in common. `forms_of` is given one of
    /// the functions, and code for its slot.
    pub fn add_to_templates(
        &mut self,
        inventory: &Inventory,
        key_end: &str,
        forms_of: impl Fn(&SourceFile, &Function, &str) -> Vec<Form>,
    ) {
        let written = self.written(inventory);
        let mut sites = Vec::new();
        for site in self
            .sites
            .iter()
            .filter(|site| site.current().ability == Ability::Switches)
        {
            let (SiteKind::Template(at), file) = (site.kind, &inventory.files[site.file]) else {
                continue;
            };
            let template = &file.items.templates[at];
            let own: Vec<&Written> = written
                .iter()
                .filter(|it| it.origin.file == file.name && it.origin.template == at)
                .collect();
            let table: String = own.iter().filter_map(|it| it.table_entry()).collect();
            let slot = format!(
                "{}::expansion_slot!({table:?}, {})",
                runtime_path(file),
                template.label
            );
            let each = own
                .iter()
                .map(|it| (it.function, forms_of(it.file, it.function, &slot)));
            let mut forms = common_forms(each, template.body.start + 1, template.body.end - 1);
            for edit in forms
                .iter_mut()
                .flat_map(|form| &mut form.edits)
                .filter(|_| template.is_exported)
            {
                edit.text = edit.text.replace(runtime_path(file), THROUGH_OWN_CRATE);
            }
            if !forms.is_empty() && file.code(&template.body).starts_with('{') {
                forms.push(Form::nothing());
                let (extent, item) = (template.body.clone(), template.body.clone());
                sites.push(Site {
                    key: format!("{}{key_end}", site.key),
                    slot: site.slot,
                    file: site.file,
                    kind: SiteKind::Watch,
                    extent,
                    item,
                    forms,
                    form: 0,
                });
            }
        }
        self.sites.extend(sites);
    }

    pub fn match_expansions(&self, inventory: &Inventory, compiled: &[Expanded]) -> Matched {
        let written = self.written(inventory);
        let mut by_identity: HashMap<u32, Vec<&Written>> = HashMap::new();
        for function in &written {
            by_identity
                .entry(function.identity())
                .or_default()
                .push(function);
        }
        let mut matched = Matched::default();
        for expanded in compiled {
            let same = by_identity.get(&expanded.identity).into_iter().flatten();
            let same: Vec<_> = same
                .filter(|it| it.expansion.lines.contains(&expanded.line))
                .collect();
            matched.templates.extend(
                same.iter()
                    .filter_map(|it| Some((it.slot?, expanded.template))),
            );
            if same.is_empty() {
                let files = inventory
                    .files
                    .iter()
                    .filter(|file| file.path.file_name() == Some(&expanded.file));
                let calls = files
                    .flat_map(|file| &file.items.expansions)
                    .filter(|it| it.lines.contains(&expanded.line));
                matched.unseen.extend(
                    calls
                        .filter(|it| !it.other_labels.contains(&expanded.label))
                        .map(|it| format!("{}!", it.name)),
                );
            }
        }
        matched
    }

    /// The position of the site of the template that we expect a function to come from.
    pub fn template_site(&self, inventory: &Inventory, function: &Function) -> Option<usize> {
        let origin = function.origin.as_ref()?;
        self.sites.iter().rposition(|site| {
            site.kind == SiteKind::Template(origin.template)
                && inventory.files[site.file].name == origin.file
        })
    }

    fn written<'a>(&self, inventory: &'a Inventory) -> Vec<Written<'a>> {
        let slots: HashMap<_, _> = self
            .sites
            .iter()
            .map(|site| ((site.file, site.kind), site.slot))
            .collect();
        let mut written = Vec::new();
        for (index, file) in inventory.files.iter().enumerate() {
            for (at, function) in file.items.functions.iter().enumerate() {
                if let (Some(expansion), Some(origin)) = (function.expansion, &function.origin) {
                    let slot = slots.get(&(index, SiteKind::Function(at))).copied();
                    written.push(Written {
                        file,
                        function,
                        expansion: &file.items.expansions[expansion],
                        origin,
                        slot,
                    });
                }
            }
        }
        written
    }
}

/// The table has all that the macro may write under the template's name, since rustc may take another rule than we did.
fn probe(
    file: &SourceFile,
    template: &Template,
    slot: Slot,
    own: &[&Written],
    of_macro: &[&Written],
) -> Probe {
    let runtime = if template.is_exported {
        THROUGH_OWN_CRATE
    } else {
        runtime_path(file)
    };
    let fitting = of_macro.iter().filter(|it| {
        template
            .identifier
            .as_ref()
            .is_none_or(|name| *name == it.function.identifier)
    });
    // Two templates of one rule can have the same signature, as helpers inside two methods do. Each takes its own.
    let places: HashMap<_, _> = own
        .iter()
        .map(|it| ((it.identity(), &it.expansion.lines), it.origin.template))
        .collect();
    let is_of_twin = |it: &Written| {
        places
            .get(&(it.identity(), &it.expansion.lines))
            .is_some_and(|at| *at != it.origin.template)
    };
    let table: String = fitting
        .filter(|it| !is_of_twin(it))
        .filter_map(|it| it.table_entry())
        .collect();
    let (slot, label) = (slot.0, &template.label);
    Probe {
        runtime,
        enter: format!("{runtime}::enter_expansion!({slot}, {table:?}, {label})"),
        mark: format!("{runtime}::expanded!({slot}, {label})"),
    }
}

/// The forms that suit every one of the template's `own` functions, and then those that suit any function.
fn forms(
    file: &SourceFile,
    template: &Template,
    own: &[&Written],
    probe: &Probe,
    recipes: &Recipes,
) -> Vec<Form> {
    let is_block = file.code(&template.body).starts_with('{');
    let (entry, end) = (
        template.body.start + usize::from(is_block),
        template.body.end - usize::from(is_block),
    );
    let measured: Vec<_> = own.iter().filter(|it| it.function.skip.is_none()).collect();
    let each = measured.iter().map(|it| {
        (
            it.function,
            guard::switching_forms(it.file, it.function, probe, recipes),
        )
    });
    let mut forms = common_forms(each, entry, end);
    let suits_any_value = measured.iter().all(|it| {
        let returns = &it.function.returns;
        let context = Context::of_function(recipes, it.file, it.function, probe.runtime);
        !returns.mentions_opaque() && !context.holds_descriptor(returns)
    });
    if forms.is_empty() && suits_any_value {
        forms.push(guard::form_for_any_type(probe, entry));
    }
    let shortfall = if forms.is_empty() {
        SkipReason::NoValue
    } else {
        SkipReason::DoesNotCompile
    };
    let mut forms = guard::completed(
        forms,
        shortfall,
        probe,
        entry,
        template.const_keyword.as_ref(),
    );
    // We cannot take away a `const` that comes from the call, nor tell who needs one on a function that we do not know.
    let is_const_from_call = template.const_keyword.is_none()
        && own.iter().any(|it| it.function.const_keyword.is_some());
    if is_const_from_call || own.is_empty() && template.const_keyword.is_some() {
        forms = vec![guard::const_form(probe, entry), Form::nothing()];
    }
    for form in forms
        .iter_mut()
        .filter(|form| !is_block && !form.edits.is_empty())
    {
        form.edits.extend([
            Edit {
                rank: -1,
                ..Edit::insert(entry, "{ ".to_owned())
            },
            Edit {
                rank: 2,
                ..Edit::insert(end, " }".to_owned())
            },
        ]);
    }
    forms
}

/// The forms that each function of a template has, moved there. `entry` and `end` are the two ends of its body.
fn common_forms<'a>(
    functions: impl Iterator<Item = (&'a Function, Vec<Form>)>,
    entry: usize,
    end: usize,
) -> Vec<Form> {
    let mut each = functions.map(|(function, forms)| {
        Vec::from_iter(
            forms
                .into_iter()
                .filter_map(|form| moved(form, function, entry, end)),
        )
    });
    let mut forms = each.next().unwrap_or_default();
    for others in each {
        forms.retain(|form| others.contains(form));
    }
    forms
}

/// A function's form, moved to its template. `None` if it edits more than the two ends of the body.
fn moved(mut form: Form, function: &Function, entry: usize, end: usize) -> Option<Form> {
    for edit in &mut form.edits {
        let at = [(function.entry, entry), (function.body.end - 1, end)]
            .into_iter()
            .find(|(from, _)| edit.at == (*from..*from))?
            .1;
        edit.at = at..at;
    }
    Some(form)
}
