//! The code that watches: around each body, before each statement of a test, and where a battery starts.

use std::collections::HashSet;

use super::battery;
use crate::build::instrument::{Ability, Edit, Form, Memory, Plan, Site, SiteKind, runtime_path};
use crate::exec::Slot;
use crate::source::effects::{self, Judge};
use crate::source::scan::{Field, Function, Inventory, Receiver, SourceFile, TypeDefinition};
use crate::source::{FunctionKey, Shape, SkipReason, Type};

/// `with_battery` names the functions that get one.
pub fn add_watching(
    plan: &mut Plan,
    inventory: &Inventory,
    with_battery: &HashSet<FunctionKey>,
    memory: &mut Memory,
) {
    let judge = Judge::new(inventory);
    // A function that stays `const` can call nothing of ours.
    let is_const = |site: &&Site| site.current().ability == Ability::StaysConst;
    let constant: HashSet<Slot> = plan
        .sites
        .iter()
        .filter(is_const)
        .map(|site| site.slot)
        .collect();
    for (index, file) in inventory.files.iter().enumerate() {
        let runtime = runtime_path(file);
        let mut add =
            |key: String, slot, extent: &std::ops::Range<usize>, forms: Vec<Vec<Edit>>| {
                let forms = forms
                    .into_iter()
                    .map(|edits| Form::new(edits, Ability::Switches))
                    .chain([Form::nothing()])
                    .collect();
                let (extent, item) = (extent.clone(), extent.clone());
                plan.sites.push(Site {
                    key,
                    slot,
                    file: index,
                    kind: SiteKind::Watch,
                    extent,
                    item,
                    forms,
                    form: 0,
                });
            };
        for function in &file.items.functions {
            let key = function.key(&file.name);
            let (slot, is_watchable) = (
                memory.slot(&key),
                function.skip.is_none() && !function.returns.mentions_opaque(),
            );
            let first = |code: String, rank| Edit {
                rank,
                ..Edit::insert(function.entry, code)
            };
            let nowhere = &(function.entry..function.entry);
            if function.name == "main" && file.target.starts_with("bin") {
                let code = format!("if !cfg!(test) {{ {runtime}::program({}); }}", slot.0);
                add(
                    format!("{key} program"),
                    slot,
                    nowhere,
                    vec![vec![first(code, -3)]],
                );
            }
            if constant.contains(&slot) {
                continue;
            }
            if let Some(at) = effects::first_outside(file, function) {
                let edit = Edit {
                    rank: 1,
                    ..Edit::insert(at, format!("{runtime}::reaches_outside();"))
                };
                add(format!("{key} outside"), slot, &(at..at), vec![vec![edit]]);
            }
            if function.skip == Some(SkipReason::Trivial) || function.is_async {
                continue;
            }
            let frame = format!(
                "let __w = {runtime}::frame({}, {});",
                slot.0,
                judge.of(file, function) as u8
            );
            let forms = match function.skip {
                Some(SkipReason::DebugOutput) => {
                    let codes = field_by_field(file, function)
                        .into_iter()
                        .chain([format!("{runtime}::partial_text();")]);
                    codes.map(|code| vec![first(code, -1)]).collect()
                }
                Some(_) if function.const_keyword.is_some() => continue,
                _ => {
                    let whole = is_watchable.then(|| watched(file, function, &frame));
                    whole.into_iter().chain([vec![first(frame, -1)]]).collect()
                }
            };
            add(format!("{key} watch"), slot, &function.body, forms);
            if let Some(code) = battery::code(inventory, file, function, slot)
                .filter(|_| with_battery.contains(&key))
            {
                add(
                    format!("{key} battery"),
                    slot,
                    nowhere,
                    vec![vec![first(code, -2)]],
                );
            }
        }
        for definition in &file.items.types {
            let TypeDefinition {
                conditions,
                generics,
                header,
                extent,
                ..
            } = definition;
            let Some(shown) = shown(file, definition, "__f").filter(|_| !header.contains('\n'))
            else {
                continue;
            };
            let code = format!(
                " {conditions}impl{generics} {runtime}::Fields for {header} {{ \
                 fn show(&self, __f: &mut {runtime}::Formatter) -> {runtime}::Shown {{ {shown} }} }}"
            );
            let (key, edit) = (
                format!("{}:{} fields", file.name, extent.start),
                Edit::insert(extent.end, code),
            );
            add(
                key,
                Slot::default(),
                &(extent.end..extent.end),
                vec![vec![edit]],
            );
        }
        for test in &file.items.tests {
            let mark = |at: &std::ops::Range<usize>| {
                Edit::insert(at.start, format!("{runtime}::statement({}); ", at.end))
            };
            let key = format!("{}:{} statements", file.name, test.line);
            add(
                key,
                Slot::default(),
                &test.extent,
                vec![test.statements.iter().map(mark).collect()],
            );
        }
    }
}

/// The body goes into a closure, so that each of its ways out comes back to our code.
fn watched(file: &SourceFile, function: &Function, frame: &str) -> Vec<Edit> {
    let runtime = runtime_path(file);
    let (mut held, mut before, mut after) = (String::new(), String::new(), String::new());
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
    if !function.names_every_parameter {
        after += &format!("__w.note(\">_\", {runtime}::Unseen.text());");
    }
    let result = format!("__w.note(\">\", {runtime}::hold(&__r).text());");
    let opening = format!(
        "{frame} if __w.is_subject() {{ {before} }} {held} let __t = {runtime}::slot(); if false {{ return __t.never(); }} \
         let __r = __t.run(move || {{"
    );
    let closing = format!(
        "}}); if __w.is_watched() {{ {} {after} }} __r",
        if is_display(function) { "" } else { &result }
    );
    vec![
        Edit {
            rank: -1,
            ..Edit::insert(function.entry, opening)
        },
        Edit {
            rank: 2,
            ..Edit::insert(function.body.end - 1, closing)
        },
    ]
}

/// A hand-written `Debug` may leave things out. So while we watch, it gives every field, if those are visible there.
fn field_by_field(file: &SourceFile, function: &Function) -> Option<String> {
    let (owner, (formatter, _)) = (
        function.owner.as_ref()?.name()?,
        function.parameters.first()?,
    );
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
    let (runtime, variant) = (
        runtime_path(file),
        definition
            .variants
            .first()
            .filter(|_| !definition.is_enum)?,
    );
    let field = |it: &Field| {
        format!(
            "{}({1:?}, {runtime}::hold(&self.{1}).text()),",
            it.conditions, it.member
        )
    };
    let fields: String = variant.fields.iter().map(field).collect();
    Some(format!(
        "{runtime}::show_fields({formatter}, {:?}, &|| [{fields}].into())",
        definition.name
    ))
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
    let by_value = |written: &Type| {
        let is_parameter = |word: &str| word.len() <= 2 && word.starts_with(char::is_uppercase);
        let may_hide = written.code.contains('\'')
            && !written.code.contains("str")
            && !written.code.starts_with("Cow")
            || crate::source::words_of(&written.code)
                .any(|word| ["mut", "impl", "dyn", "fn"].contains(&word) || is_parameter(word));
        if may_hide {
            Passing::Hidden
        } else {
            Passing::Plain
        }
    };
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
