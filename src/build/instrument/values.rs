//! Writes the values of a struct or enum right after its definition, where its fields are visible.

use super::recipe::{Context, Recipes};
use super::{Ability, Edit, Form, runtime_path};
use crate::exec::Slot;
use crate::source::Shape;
use crate::source::scan::{SourceFile, TypeDefinition, Variant};

pub fn forms(
    file: &SourceFile,
    definition: &TypeDefinition,
    slot: Slot,
    recipes: &Recipes,
) -> Vec<Form> {
    let runtime = runtime_path(file);
    let context = Context {
        recipes,
        file,
        module: &definition.module,
        function: None,
        owner: None,
    };
    let mut is_configured = false;
    let makers: Vec<String> = definition
        .variants
        .iter()
        .map(|variant| maker(&context, definition, variant, &mut is_configured))
        .collect();
    let id = slot.0;
    let makers = makers.join(", ");
    let body = if definition.is_enum {
        format!("__b.variants({id}, &[{makers}])")
    } else {
        format!("__b.structure({id}, {runtime}::slot::<Self>().pick_default(), {makers})")
    };
    let TypeDefinition {
        conditions,
        generics,
        ..
    } = definition;
    let header = bounded_header(definition, runtime);
    let is_generic_struct = !definition.is_enum && !generics.is_empty();
    let preference = if is_generic_struct {
        "const PREFERS_DEFAULT: bool = true; "
    } else {
        ""
    };
    let code = format!(
        " {conditions}impl{generics} {runtime}::Values for {header} {{ {preference}#[inline] \
         fn value(__b: &mut {runtime}::Builder) -> {runtime}::Made<Self> {{ {body} }} }}"
    );
    // Only a string literal in a type could hold a line break.
    if code.contains('\n') {
        return vec![Form::nothing()];
    }
    let edit = Edit::insert(definition.extent.end, code);
    let form = Form {
        is_configured,
        ..Form::new(vec![edit], Ability::Switches)
    };
    vec![form, Form::nothing()]
}

/// What follows `for` in our `impl`, with the bounds that the type needs to have values.
fn bounded_header(definition: &TypeDefinition, runtime: &str) -> String {
    let mut header = definition.header.trim_end_matches([',', ' ']).to_owned();
    for parameter in &definition.needed_parameters {
        add_bound(&mut header, &format!("{parameter}: {runtime}::Values"));
    }
    if definition.is_enum {
        return header;
    }
    // A map has a `Default` only if its hasher has, which the struct's own bounds seldom say.
    for field in definition
        .variants
        .iter()
        .flat_map(|variant| &variant.fields)
    {
        if let Shape::Named { arguments, .. } = &field.of_type.shape
            && let (Some("HashMap"), [_, _, hasher]) | (Some("HashSet"), [_, hasher]) =
                (field.of_type.name(), &arguments[..])
            && definition.parameters.contains(&hasher.code)
        {
            add_bound(&mut header, &format!("{}: Default", hasher.code));
        }
    }
    header
}

fn add_bound(header: &mut String, bound: &str) {
    let joint = if header.contains(" where ") {
        ","
    } else {
        " where"
    };
    *header += &format!("{joint} {bound}");
}

/// A closure that builds one variant from the values of its fields.
fn maker(
    context: &Context,
    definition: &TypeDefinition,
    variant: &Variant,
    is_configured: &mut bool,
) -> String {
    let runtime = runtime_path(context.file);
    let suffix = variant
        .name
        .as_ref()
        .map(|name| format!("::{name}"))
        .unwrap_or_default();
    let (opening, closing) = match variant.brackets {
        Some(('{', _)) => (" {", " }"),
        Some(_) => ("(", ")"),
        None => ("", ""),
    };
    let mut fields = String::new();
    for (at, field) in variant.fields.iter().enumerate() {
        let recipe = context.recipe(
            &field.of_type,
            &format!("{runtime}::slot::<{}>()", field.of_type.code),
        );
        *is_configured |= recipe.is_configured;
        let (before, after) = match (opening, at + 1 == variant.fields.len()) {
            ("(", is_last) => (String::new(), if is_last { "" } else { ", " }),
            (_, is_last) => (
                format!(" {}: ", field.member),
                if is_last { "" } else { "," },
            ),
        };
        fields += &format!(
            "{}{}: __b.part({before:?}, {}, {after:?})?, ",
            field.conditions, field.member, recipe.code
        );
    }
    let name = format!("{}{suffix}{opening}", definition.name);
    format!(
        "|__b| {{ __b.say({name:?}); {runtime}::Builder::done(Self{suffix} {{ {fields}}}, __b, {closing:?}) }}"
    )
}
