//! The code that watches: around each body, before each statement of a test, and where a battery starts.

use std::collections::HashSet;
use std::ops::Range;

use super::battery;
use crate::build::instrument::{Ability, Edit, Form, Memory, Plan, Site, SiteKind, runtime_path};
use crate::exec::Slot;
use crate::source::effects::{self, Effects, Judge};
use crate::source::scan::{Function, Inventory, Receiver, SourceFile, TypeDefinition};
use crate::source::{FunctionKey, Shape, SkipReason, Type, words_of};

/// `with_battery` names the functions that get one.
pub fn add_watching(
    plan: &mut Plan,
    inventory: &Inventory,
    with_battery: &HashSet<FunctionKey>,
    memory: &mut Memory,
) {
    let judge = Judge::new(inventory);
    // A function that stays `const` can call nothing of ours.

    let constant: HashSet<Slot> = plan
        .sites
        .iter()
        .filter(|site| site.current().ability == Ability::StaysConst)
        .map(|site| site.slot)
        .collect();
    for (index, file) in inventory.files.iter().enumerate() {
        let mut sites = FileSites { plan, file, index };
        // A function that a macro writes is watched in its template, below.
        for function in file
            .items
            .functions
            .iter()
            .filter(|it| it.expansion.is_none())
        {
            let key = function.key(&file.name);
            let slot = memory.slot(&key);
            sites.add_program(function, &key, slot);
            if constant.contains(&slot) {
                continue;
            }
            sites.add_outside(function, &key, slot);
            sites.add_awaited(function, &key, slot);
            let Some(forms) = watching_forms(
                file,
                function,
                &slot.0.to_string(),
                judge.of(file, function),
            ) else {
                continue;
            };
            sites.add(format!("{key} watch"), slot, function.body.clone(), forms);
            if with_battery.contains(&key)
                && let Some(code) = battery::code(inventory, file, function, slot)
            {
                let forms = vec![vec![at_entry(function, code, -2)]];
                sites.add(
                    format!("{key} battery"),
                    slot,
                    function.entry..function.entry,
                    forms,
                );
            }
        }
        for definition in &file.items.types {
            sites.add_fields(definition);
        }
        sites.add_statements();
    }
    plan.add_to_templates(inventory, " watch", |file, function, slot| {
        // We do not see into the calls that a macro writes.
        let effects = judge.of(file, function).max(Effects::Unseen);
        let forms = watching_forms(file, function, slot, effects).unwrap_or_default();
        forms
            .into_iter()
            .map(|edits| Form::new(edits, Ability::Switches))
            .collect()
    });
}

/// Adds the sites of one file to the plan.
struct FileSites<'a> {
    plan: &'a mut Plan,
    file: &'a SourceFile,
    /// The file's position in the inventory.
    index: usize,
}

impl FileSites<'_> {
    fn add(&mut self, key: String, slot: Slot, extent: Range<usize>, forms: Vec<Vec<Edit>>) {
        let forms = forms
            .into_iter()
            .map(|edits| Form::new(edits, Ability::Switches))
            .chain([Form::nothing()])
            .collect();
        self.plan.sites.push(Site {
            key,
            slot,
            file: self.index,
            kind: SiteKind::Watch,
            item: extent.clone(),
            extent,
            forms,
            form: 0,
        });
    }

    /// Makes a program's `main` log its whole run as one call.
    fn add_program(&mut self, function: &Function, key: &FunctionKey, slot: Slot) {
        if function.name == "main" && self.file.target.starts_with("bin") {
            let runtime = runtime_path(self.file);
            let code = format!("if !cfg!(test) {{ {runtime}::program({}); }}", slot.0);
            let forms = vec![vec![at_entry(function, code, -3)]];
            self.add(
                format!("{key} program"),
                slot,
                function.entry..function.entry,
                forms,
            );
        }
    }

    /// Logs the result of an `async fn`. Other tasks run in between, so the calls that it makes cannot be followed.
    fn add_awaited(&mut self, function: &Function, key: &FunctionKey, slot: Slot) {
        if !function.is_async
            || function.skip.is_some()
            || function.returns.mentions_opaque()
            || function.returns.is_unit()
        {
            return;
        }
        let (runtime, returns) = (runtime_path(self.file), &function.returns.code);
        let opening = format!("let __r = {runtime}::slot::<{returns}>().run_async(async move {{");
        let closing = format!(
            "}}).await; {{ let __w = {runtime}::frame({}, {}); if __w.is_watched() {{ __w.note(\">\", {runtime}::hold(&__r).text()); }} }} __r",
            slot.0,
            Effects::Unseen as u8
        );
        let edits = vec![
            at_entry(function, opening, -1),
            Edit {
                rank: 2,
                ..Edit::insert(function.body.end - 1, closing)
            },
        ];
        self.add(
            format!("{key} awaited"),
            slot,
            function.body.clone(),
            vec![edits],
        );
    }

    /// Marks the first place where the function reaches outside its process.
    fn add_outside(&mut self, function: &Function, key: &FunctionKey, slot: Slot) {
        if let Some(at) = effects::first_outside(self.file, function) {
            let runtime = runtime_path(self.file);
            let edit = Edit {
                rank: 1,
                ..Edit::insert(at, format!("{runtime}::reaches_outside();"))
            };
            self.add(format!("{key} outside"), slot, at..at, vec![vec![edit]]);
        }
    }

    /// Lets the runtime show a struct or an enum field by field.
    fn add_fields(&mut self, definition: &TypeDefinition) {
        let TypeDefinition {
            conditions,
            generics,
            header,
            extent,
            ..
        } = definition;
        if header.contains('\n') {
            return;
        }
        let shown = if definition.is_enum {
            Some(shown_variant(self.file, definition))
        } else {
            shown(self.file, definition, "__f")
        };
        let Some(shown) = shown else {
            return;
        };
        let runtime = runtime_path(self.file);
        let code = format!(
            " {conditions}impl{generics} {runtime}::Fields for {header} {{ \
             fn show(&self, __f: &mut {runtime}::Formatter) -> {runtime}::Shown {{ {shown} }} }}"
        );
        let key = format!("{}:{} fields", self.file.name, extent.start);
        let forms = vec![vec![Edit::insert(extent.end, code)]];
        self.add(key, Slot::default(), extent.end..extent.end, forms);
    }

    /// Makes each test say which of its statements is running.
    fn add_statements(&mut self) {
        let runtime = runtime_path(self.file);
        for test in &self.file.items.tests {
            let marks = test
                .statements
                .iter()
                .map(|at| Edit::insert(at.start, format!("{runtime}::statement({}); ", at.end)));
            let key = format!("{}:{} statements", self.file.name, test.line);
            self.add(
                key,
                Slot::default(),
                test.extent.clone(),
                vec![marks.collect()],
            );
        }
    }
}

/// The ways to watch a function, from the fullest to the most modest. `None` if it is not watched at all. `slot` is code.
fn watching_forms(
    file: &SourceFile,
    function: &Function,
    slot: &str,
    effects: Effects,
) -> Option<Vec<Vec<Edit>>> {
    if function.skip == Some(SkipReason::Trivial) || function.is_async {
        return None;
    }
    let runtime = runtime_path(file);
    let frame = format!("let __w = {runtime}::frame({slot}, {});", effects as u8);
    let mut forms = Vec::new();
    match function.skip {
        Some(SkipReason::DebugOutput) => {
            if let Some(code) = field_by_field(file, function) {
                forms.push(vec![at_entry(function, code, -1)]);
            }
            let code = format!("{runtime}::partial_text();");
            forms.push(vec![at_entry(function, code, -1)]);
        }
        Some(_) if function.const_keyword.is_some() => return None,
        _ => {
            if function.skip.is_none() && !function.returns.mentions_opaque() {
                forms.push(watched(file, function, &frame, effects));
            }
            forms.push(vec![at_entry(function, frame, -1)]);
        }
    }
    Some(forms)
}

fn at_entry(function: &Function, code: String, rank: isize) -> Edit {
    Edit {
        rank,
        ..Edit::insert(function.entry, code)
    }
}

/// The body goes into a closure, so that each of its ways out comes back to our code.
fn watched(file: &SourceFile, function: &Function, frame: &str, effects: Effects) -> Vec<Edit> {
    let runtime = runtime_path(file);
    let mut held = String::new();
    let mut before = String::new();
    let mut after = String::new();
    for (at, (name, passing)) in arguments(function).into_iter().enumerate() {
        before += &format!("__w.note(\"<{name}\", {runtime}::hold(&{name}).text());");
        if passing == Passing::Exclusive {
            held += &format!("let __h{at} = {runtime}::hold(&*{name});");
        } else if passing == Passing::Hidden {
            held += &format!("let __h{at} = __w.is_on().then(|| {runtime}::hidden(&{name}));");
        }
        after += &match passing {
            Passing::Plain => continue,
            _ if is_display(function) && name != "self" => {
                format!("__w.note(\">\", {runtime}::displayed(self));")
            }
            Passing::Exclusive => format!("__w.note(\">{name}\", __h{at}.text());"),
            Passing::Hidden => {
                format!("__w.note(\">{name}\", __h{at}.unwrap_or({runtime}::Unseen.text()));")
            }
        };
    }
    // Such a method most likely works through a lock, a cell or an atomic inside `self`.
    if function.receiver == Some(Receiver::Shared)
        && function.returns.is_unit()
        && effects != Effects::None
    {
        after += &format!(
            "if __w.wants_arguments() {{ __w.note(\">self\", {runtime}::hold(&*self).text()); }}"
        );
    }
    if !function.names_every_parameter {
        after += &format!("__w.note(\">_\", {runtime}::Unseen.text());");
    }
    let result = format!("__w.note(\">\", {runtime}::hold(&__r).text());");
    let opening = format!(
        "{frame} if __w.wants_arguments() {{ {before} }} {held} let __t = {runtime}::slot(); if false {{ return __t.never(); }} \
         let __r = __t.run(move || {{"
    );
    let closing = format!(
        "}}); if __w.is_watched() {{ {} {after} }} __r",
        if is_display(function) { "" } else { &result }
    );
    vec![
        at_entry(function, opening, -1),
        Edit {
            rank: 2,
            ..Edit::insert(function.body.end - 1, closing)
        },
    ]
}

/// A hand-written `Debug` may leave things out. So while we watch, it gives every field, if those are visible there.
fn field_by_field(file: &SourceFile, function: &Function) -> Option<String> {
    let owner = function.owner.as_ref()?.name()?;
    let (formatter, _) = function.parameters.first()?;
    let definition = file
        .items
        .types
        .iter()
        .find(|it| it.name == owner && it.module == function.module)?;
    Some(format!(
        "if {}::is_showing() {{ return {}; }}",
        runtime_path(file),
        shown(file, definition, formatter)?
    ))
}

/// Code that writes the fields of a struct.
fn shown(file: &SourceFile, definition: &TypeDefinition, formatter: &str) -> Option<String> {
    if definition.is_enum {
        return None;
    }
    let runtime = runtime_path(file);
    let variant = definition.variants.first()?;
    let mut fields = String::new();
    for it in &variant.fields {
        fields += &format!(
            "{}({1:?}, {runtime}::hold(&self.{1}).text()),",
            it.conditions, it.member
        );
    }
    Some(format!(
        "{runtime}::show_fields({formatter}, {:?}, &|| [{fields}].into())",
        definition.name
    ))
}

/// Code that writes an enum's variant, with its fields, to `__f`.
fn shown_variant(file: &SourceFile, definition: &TypeDefinition) -> String {
    let runtime = runtime_path(file);
    let mut arms = String::new();
    for variant in definition.variants.iter().chain(&definition.other_variants) {
        let (mut bound, mut fields) = (String::new(), String::new());
        for (at, field) in variant.fields.iter().enumerate() {
            let label = if variant.brackets == Some(('{', '}')) {
                &field.member
            } else {
                ""
            };
            bound += &format!("{}{}: __v{at}, ", field.conditions, field.member);
            fields += &format!(
                "{}({label:?}, {runtime}::hold(__v{at}).text()),",
                field.conditions
            );
        }
        let name = variant.name.as_deref().unwrap_or_default();
        arms += &format!(
            "Self::{name} {{ {bound}}} => {runtime}::show_fields(__f, {name:?}, &|| [{fields}].into()), "
        );
    }
    format!("match self {{ {arms}_ => {{ {runtime}::partial_text(); __f.write_str(\"…\") }} }}")
}

pub fn is_display(function: &Function) -> bool {
    function.trait_name.as_deref() == Some("Display")
        && function.identifier == "fmt"
        && function.owner.is_some()
}

/// Whether a callee can change what its caller sees through an argument.
#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Plain,
    Exclusive,
    /// It may hold a `&mut`, where we cannot look.
    Hidden,
}

pub fn arguments(function: &Function) -> Vec<(&str, Passing)> {
    let receiver = function.receiver.and_then(|receiver| match receiver {
        Receiver::Shared => Some(Passing::Plain),
        Receiver::Exclusive => Some(Passing::Exclusive),
        Receiver::Value => Some(function.owner.as_ref().map_or(Passing::Hidden, by_value)),
        Receiver::Typed => None,
    });
    let parameters = function
        .parameters
        .iter()
        .map(|(name, written)| match written.shape {
            Shape::Reference { exclusive, .. } => (
                name.as_str(),
                if exclusive {
                    Passing::Exclusive
                } else {
                    Passing::Plain
                },
            ),
            _ => (name.as_str(), by_value(written)),
        });
    receiver
        .map(|passing| ("self", passing))
        .into_iter()
        .chain(parameters)
        .collect()
}

fn by_value(written: &Type) -> Passing {
    let may_hide = written.code.contains('\'')
        && !written.code.contains("str")
        && !written.code.starts_with("Cow")
        || words_of(&written.code)
            .any(|word| ["mut", "impl", "dyn", "fn"].contains(&word) || is_type_parameter(word));
    if may_hide {
        Passing::Hidden
    } else {
        Passing::Plain
    }
}

fn is_type_parameter(word: &str) -> bool {
    word.len() <= 2 && word.starts_with(char::is_uppercase)
}
