//! Writes the guard at the top of a function's body, in each of its forms.

use std::ops::Range;

use super::recipe::{Context, Recipe, Recipes};
use super::{Ability, Edit, Form, runtime_path};
use crate::exec::Slot;
use crate::source::scan::{Function, SourceFile, Tail};
use crate::source::{Shape, SkipReason, Type};

const ITERATORS: [&str; 5] = [
    "Iterator",
    "DoubleEndedIterator",
    "ExactSizeIterator",
    "FusedIterator",
    "IntoIterator",
];

const CLOSURES: [&str; 6] = [
    "Fn",
    "FnMut",
    "FnOnce",
    "AsyncFn",
    "AsyncFnMut",
    "AsyncFnOnce",
];

/// The code by which a guard calls the runtime.
pub struct Probe {
    pub runtime: &'static str,
    /// Counts a hit, and says whether the function is to be replaced.
    pub enter: String,
    /// Only says that the function was compiled.
    pub mark: String,
}

pub fn forms(file: &SourceFile, function: &Function, slot: Slot, recipes: &Recipes) -> Vec<Form> {
    let runtime = runtime_path(file);
    let probe = Probe {
        runtime,
        enter: format!("{runtime}::enter!({})", slot.0),
        mark: format!("{runtime}::compiled!({})", slot.0),
    };
    let forms = switching_forms(file, function, &probe, recipes);
    let has_no_value = forms.is_empty() && matches!(function.tail, Tail::Plain(_));
    let shortfall = if has_no_value {
        SkipReason::NoValue
    } else {
        SkipReason::DoesNotCompile
    };
    completed(
        forms,
        shortfall,
        &probe,
        function.entry,
        function.const_keyword.as_ref(),
    )
}

/// The forms that can replace the body, the best first.
pub fn switching_forms(
    file: &SourceFile,
    function: &Function,
    probe: &Probe,
    recipes: &Recipes,
) -> Vec<Form> {
    let runtime = probe.runtime;
    let context = Context::of_function(recipes, file, function, runtime);
    let guard = Guard {
        context,
        function,
        runtime,
        enter: &probe.enter,
    };
    match function.skip {
        Some(_) => Vec::new(),
        None if function.returns.mentions_opaque()
            && guard.context.holds_descriptor(&function.returns) =>
        {
            Vec::new()
        }
        None if function.returns.mentions_opaque() => match &function.tail {
            Tail::Plain(returns) => guard.opaque_forms(returns),
            Tail::WatchedAsync(entry) => entry
                .and_then(|entry| guard.async_block_form(entry))
                .into_iter()
                .collect(),
        },
        None => guard.returning_forms(),
    }
}

/// Adds the forms that cannot replace the body. `shortfall` says why the function then has no verdict.
pub fn completed(
    mut forms: Vec<Form>,
    shortfall: SkipReason,
    probe: &Probe,
    entry: usize,
    const_keyword: Option<&Range<usize>>,
) -> Vec<Form> {
    forms.push(Form::new(
        vec![Edit::insert(entry, format!("{};", probe.enter))],
        Ability::Counts(shortfall),
    ));
    if let Some(keyword) = const_keyword {
        for form in &mut forms {
            form.edits.push(Edit {
                at: keyword.clone(),
                text: " ".repeat(keyword.len()),
                rank: 0,
            });
        }
        forms.push(const_form(probe, entry));
    }
    forms.push(Form::nothing());
    forms
}

pub fn const_form(probe: &Probe, entry: usize) -> Form {
    Form::new(
        vec![Edit::insert(entry, format!("let _ = {};", probe.mark))],
        Ability::StaysConst,
    )
}

/// An early return that leaves the type, and its value, to the compiler.
pub fn form_for_any_type(Probe { runtime, enter, .. }: &Probe, entry: usize) -> Form {
    let code = format!(
        "if {enter} {{ let __s = {} return {runtime}::replace(__s.pick()); }};",
        inferred_slot(runtime)
    );
    Form::new(vec![Edit::insert(entry, code)], Ability::Switches)
}

/// A `return` that never runs tells the compiler the slot's type.
fn inferred_slot(runtime: &str) -> String {
    format!("{runtime}::slot(); if false {{ return __s.never(); }}")
}

struct Guard<'a> {
    context: Context<'a>,
    function: &'a Function,
    runtime: &'static str,
    enter: &'a str,
}

impl Guard<'_> {
    fn at_entry(&self, code: String) -> Edit {
        Edit::insert(self.function.entry, code)
    }

    /// An early return.
    fn returning_forms(&self) -> Vec<Form> {
        let runtime = self.runtime;
        let enter = self.enter;
        let returns = &self.function.returns;
        if returns.is_unit() {
            let code = format!("if {enter} {{ return {runtime}::empty_body(); }};");
            return vec![Form::new(vec![self.at_entry(code)], Ability::Switches)];
        }
        // The body may shadow the type's name, so we prefer to infer it. That fails where a macro moves the body
        // into a block, as most do with an `async fn`.
        let inferred = inferred_slot(runtime);
        let spelt = format!("{runtime}::slot::<{}>();", returns.code);
        let slots = if self.function.is_async {
            [&spelt, &inferred]
        } else {
            [&inferred, &spelt]
        };
        let peeled = self.context.recipe(returns, "__s");
        let whole = Recipe::pick("__s");
        let mut forms = vec![
            self.returning_form(slots[0], &peeled),
            self.returning_form(slots[1], &peeled),
        ];
        // Our own pick must not stand in for a value that the user chose, nor make up a descriptor.
        if whole != peeled && !peeled.is_configured && !self.context.holds_descriptor(returns) {
            forms.push(self.returning_form(slots[0], &whole));
        }
        forms
    }

    fn returning_form(&self, slot: &str, recipe: &Recipe) -> Form {
        let runtime = self.runtime;
        let enter = self.enter;
        let code = format!(
            "if {enter} {{ let __s = {slot} return {runtime}::replace({}); }};",
            recipe.code
        );
        Form {
            is_configured: recipe.is_configured,
            ..Form::new(vec![self.at_entry(code)], Ability::Switches)
        }
    }

    /// Returns early from inside the `async` block that is the whole body, so that the block stays the last expression.
    fn async_block_form(&self, entry: usize) -> Option<Form> {
        let Shape::Opaque {
            binding: Some(output),
            ..
        } = &self.function.returns.shape
        else {
            return None;
        };
        let runtime = self.runtime;
        let enter = self.enter;
        let recipe = self
            .context
            .plain_recipe(output, "__s")
            .inside(runtime, "awaited")
            .inside(runtime, "replace");
        let code = format!(
            "if {enter} {{ let __s = {runtime}::slot::<{}>(); return {}; }};",
            output.code, recipe.code
        );
        let form = Form::new(vec![Edit::insert(entry, code)], Ability::Switches);
        (!output.mentions_opaque()).then_some(Form {
            is_configured: recipe.is_configured,
            ..form
        })
    }

    /// The body comes first, so that the hidden type is known before we pick for it. It stays a block, since a
    /// closure would change what `#[track_caller]` and `type_name` say; so each `return` becomes a `break`.
    fn opaque_forms(&self, return_keywords: &[Range<usize>]) -> Vec<Form> {
        let runtime = self.runtime;
        let returns = &self.function.returns;
        let (wrapper, opaque) = match &returns.shape {
            Shape::Named { arguments, .. } if !arguments.is_empty() => {
                (returns.name(), &arguments[0])
            }
            _ => (None, returns),
        };
        let Shape::Opaque { traits, binding } = &opaque.shape else {
            return Vec::new();
        };
        // A closure's signature is inferred from the bound, which our wrapper would hide.
        if has_any(traits, &CLOSURES) {
            return Vec::new();
        }
        let hidden = returns.code.replacen(&opaque.code, "_", 1);
        let (fixed, real) = self.opaque_branches(wrapper, traits, binding.as_deref());
        let before = format!(
            "let __s = {runtime}::slot::<{hidden}>(); if !{} {{ let __v = __s.body('__body: {{",
            self.enter
        );
        let after = format!("}}); {real} }} else {{ {} }}", fixed.code);
        let mut edits = vec![
            self.at_entry(before),
            Edit {
                rank: 1,
                ..Edit::insert(self.function.body.end - 1, after)
            },
        ];
        edits.extend(return_keywords.iter().map(|at| Edit {
            at: at.clone(),
            text: "break '__body ".to_owned(),
            rank: 1,
        }));
        vec![Form {
            is_configured: fixed.is_configured,
            ..Form::new(edits, Ability::Switches)
        }]
    }

    /// The recipe for the fixed value, and the code that gives the real value `__v` the same type.
    fn opaque_branches(
        &self,
        wrapper: Option<&str>,
        traits: &[String],
        binding: Option<&Type>,
    ) -> (Recipe, String) {
        let runtime = self.runtime;
        if let Some((code, real)) = self
            .context
            .known_types()
            .response_branches(wrapper, traits)
        {
            return (
                Recipe {
                    code,
                    is_configured: false,
                },
                real,
            );
        }
        let is_iterator = has_any(traits, &ITERATORS);
        let real_iterator = if has_any(traits, &["IntoIterator"]) {
            format!("|__i| {runtime}::Iter::Real({runtime}::iterate(__i))")
        } else {
            format!("{runtime}::Iter::Real")
        };
        match wrapper {
            None if is_iterator => (
                self.bound_part(binding, "__s.item")
                    .inside(runtime, "fixed_iterator"),
                format!("({real_iterator})(__v)"),
            ),
            Some("Result") if is_iterator => (
                self.bound_part(binding, "__s.inner().item")
                    .inside(runtime, "fixed_ok"),
                format!("__v.map({real_iterator})"),
            ),
            Some("Option") if is_iterator => (
                self.bound_part(binding, "__s.inner().item")
                    .inside(runtime, "fixed_some"),
                format!("__v.map({real_iterator})"),
            ),
            None if has_any(traits, &["Future"]) => (
                self.bound_part(binding, "__s.output")
                    .inside(runtime, "fixed_future"),
                format!("{runtime}::Promise::Real(__v)"),
            ),
            _ => (
                Recipe::pick("__s").inside(runtime, "replace"),
                "__v".to_owned(),
            ),
        }
    }

    /// The recipe for the `Item` or `Output` of an opaque type.
    fn bound_part(&self, binding: Option<&Type>, method: &str) -> Recipe {
        match binding.filter(|binding| !binding.mentions_opaque()) {
            Some(binding) => self
                .context
                .plain_recipe(binding, &format!("{method}::<{}>()", binding.code)),
            None => Recipe::pick(&format!("{method}()")),
        }
    }
}

fn has_any(traits: &[String], names: &[&str]) -> bool {
    traits.iter().any(|name| names.contains(&name.as_str()))
}
