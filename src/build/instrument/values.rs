//! Writes the values of a struct or enum right after its definition, where its fields are visible.

use super::recipe::{Context, Recipes};
use super::{Ability, Edit, Form, runtime_path};
use crate::exec::Slot;
use crate::source::scan::{Function, SourceFile, TypeDefinition, Variant, without_texts};
use crate::source::{Shape, Type, words_of};

/// A constructor with any of these words may refuse our arguments, or do more than to build a value.
const RISKY_WORDS: &str = "cfg panic assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne unreachable \
    unimplemented todo unwrap expect unsafe loop while spawn fs File env process net";
/// An integer under such a name belongs to the system, and the value's `Drop` would close or end it.
const DESCRIPTOR_WORDS: [&str; 8] = [
    "fd",
    "rawfd",
    "descriptor",
    "handle",
    "rawhandle",
    "socket",
    "rawsocket",
    "pid",
];

pub fn forms(
    file: &SourceFile,
    definition: &TypeDefinition,
    slot: Slot,
    recipes: &Recipes,
) -> Vec<Form> {
    let context = Context {
        recipes,
        file,
        runtime: runtime_path(file),
        module: &definition.module,
        function: None,
        owner: None,
    };
    let mut is_configured = false;
    let possible = definition
        .variants
        .iter()
        .filter(|variant| !seems_to_hold_descriptor(definition, variant));
    let from_fields: Vec<String> = possible
        .map(|variant| maker(&context, definition, variant, &mut is_configured))
        .collect();
    let mut choices = vec![
        [own_makers(&context, definition), from_fields.clone()].concat(),
        from_fields,
    ];
    choices.dedup();
    let codes = choices
        .iter()
        .map(|makers| implementation(context.runtime, definition, slot, &makers.join(", ")));
    // Only a string literal in a type could hold a line break.
    let edits = codes
        .filter(|code| !code.contains('\n'))
        .map(|code| Edit::insert(definition.extent.end, code));
    edits
        .map(|edit| Form {
            is_configured,
            ..Form::new(vec![edit], Ability::Switches)
        })
        .chain([Form::nothing()])
        .collect()
}

fn implementation(
    runtime: &str,
    definition: &TypeDefinition,
    Slot(id): Slot,
    makers: &str,
) -> String {
    let body = if definition.is_enum {
        format!("__b.variants({id}, &[{makers}])")
    } else {
        format!("__b.structure({id}, {runtime}::slot::<Self>().pick_default(), &[{makers}])")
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
    format!(
        " {conditions}impl{generics} {runtime}::Values for {header} {{ {preference}#[inline] \
         fn value(__b: &mut {runtime}::Builder) -> {runtime}::Made<Self> {{ {body} }} }}"
    )
}

/// Closures that use the type's own constructor and constant. Those keep whatever its private fields must agree on.
fn own_makers(context: &Context, definition: &TypeDefinition) -> Vec<String> {
    if !definition.has_private_fields || !definition.generics.is_empty() {
        return Vec::new();
    }
    let (runtime, name, items) = (context.runtime, &definition.name, &context.file.items);
    let constructors = items
        .functions
        .iter()
        .filter(|it| is_plain_constructor(context.file, it, definition));
    let mut makers = Vec::new();
    if let Some(constructor) =
        constructors.min_by_key(|it| (it.identifier != "new", it.parameters.len()))
    {
        let mut arguments = Vec::new();
        let types = constructor
            .parameters
            .iter()
            .filter_map(|(_, written)| argument_type(written));
        for (at, of_type) in types.enumerate() {
            let recipe =
                context.recipe(&of_type, &format!("{runtime}::slot::<{}>()", of_type.code));
            arguments.push(format!(
                "__b.part({:?}, {}, \"\")?",
                if at == 0 { "" } else { ", " },
                recipe.code
            ));
        }
        let (function, arguments) = (&constructor.identifier, arguments.join(", "));
        makers.push(format!("|__b| {{ __b.say(\"{name}::{function}(\"); {runtime}::constructed(Self::{function}({arguments}), __b) }}"));
    }
    if let Some((_, constant)) = items.constants.iter().find(|(owner, _)| owner == name) {
        makers.push(format!(
            "|__b| {runtime}::Builder::done(Self::{constant}, __b, \"{name}::{constant}\")"
        ));
    }
    makers
}

fn is_plain_constructor(
    file: &SourceFile,
    function: &Function,
    definition: &TypeDefinition,
) -> bool {
    let is_own = function.module == definition.module
        && function
            .owner
            .as_ref()
            .is_some_and(|it| it.code == definition.name);
    let gives_one =
        ["Self", &definition.name].contains(&&*function.returns.code) && !function.is_async;
    let is_callable = function.trait_name.is_none()
        && function.receiver.is_none()
        && function.names_every_parameter;
    if !(is_own && gives_one && is_callable && function.expansion.is_none()) {
        return false;
    }
    let code = without_texts(file.code(&function.extent));
    code.contains(&format!("fn {}(", function.identifier))
        && function
            .parameters
            .iter()
            .all(|(_, written)| argument_type(written).is_some())
        && !words_of(&code).any(|word| RISKY_WORDS.split_whitespace().any(|risky| risky == word))
}

/// A type that a parameter accepts. For `impl Trait`, we know one only for the usual conversions.
fn argument_type(written: &Type) -> Option<Type> {
    if !written.mentions_opaque() {
        return Some(written.clone());
    }
    let bound: String = written
        .code
        .strip_prefix("impl")?
        .split_whitespace()
        .collect();
    let code = match bound.as_str() {
        "ToString" | "Display" | "fmt::Display" | "AsRef<str>" => "::std::string::String",
        "AsRef<Path>" => "::std::path::PathBuf",
        _ => written
            .code
            .split_once('<')
            .filter(|_| bound.starts_with("Into<"))?
            .1
            .strip_suffix('>')?,
    };
    Some(Type {
        code: code.to_owned(),
        shape: Shape::Other,
    })
}

/// For a plain integer, only a name can tell.
fn seems_to_hold_descriptor(definition: &TypeDefinition, variant: &Variant) -> bool {
    let names_one = |name: &str| {
        name.to_lowercase()
            .split('_')
            .any(|word| DESCRIPTOR_WORDS.contains(&word))
    };
    variant.fields.iter().any(|field| {
        let of_type = field.of_type.name().unwrap_or_default();
        let is_newtype_of_one = variant.fields.len() == 1
            && DESCRIPTOR_WORDS
                .iter()
                .any(|word| definition.name.to_lowercase().ends_with(word));
        ["i32", "c_int"].contains(&of_type) && (names_one(&field.member) || is_newtype_of_one)
    })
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
    let runtime = context.runtime;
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
    let mark = if definition.has_private_fields {
        "__b.make_up(); "
    } else {
        ""
    };
    format!(
        "|__b| {{ {mark}__b.say({name:?}); {runtime}::Builder::done(Self{suffix} {{ {fields}}}, __b, {closing:?}) }}"
    )
}
