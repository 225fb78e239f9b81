//! New tests, which call the function itself.

use super::assertion::assertions;
use super::{Home, Mend, indent_at, next_line};
use crate::explain::calls::Difference;
use crate::explain::debug_text::{Literals, narrowed};
use crate::explain::sites::{Passing, arguments, is_display};
use crate::runtime::protocol::WHOLE;
use crate::source::scan::{Function, Inventory, Receiver, SourceFile};
use crate::source::{Shape, words_of};

/// A longer one gets a variable.
const LONGEST_ARGUMENT: usize = 40;

/// Tests that call the function itself, on an input that makes a difference.
pub fn new_tests<'a>(
    inventory: &Inventory,
    file: &'a SourceFile,
    function: &Function,
    own: &Difference,
) -> Vec<Mend<'a>> {
    let literals = Literals {
        inventory,
        owner: function.owner.as_ref(),
    };
    let Some((mut statements, call)) = call(&literals, function, own) else {
        return Vec::new();
    };
    let (subject, of_type) = match own.real.name.as_str() {
        "" if is_display(function) => (call, None),
        "" => (call, Some(&function.returns)),
        name => {
            statements.push(format!(
                "{}{call};",
                if function.returns.is_unit() {
                    ""
                } else {
                    "let _ = "
                }
            ));
            (variable(name, function), None)
        }
    };
    let expected = of_type.and_then(|it| literals.code(&own.real.text, Some(it)));
    let Some((byte, indent, home)) = home(file, function, own) else {
        return Vec::new();
    };

    assertions(&subject, own, expected)
        .into_iter()
        .map(|assertion| Mend {
            file,
            byte,
            indent: indent.clone(),
            statements: [&statements[..], &[assertion]].concat(),
            home: home.clone(),
        })
        .filter(Mend::is_short)
        .collect()
}

/// The statements that build the arguments, and the call.
fn call(
    literals: &Literals,
    function: &Function,
    own: &Difference,
) -> Option<(Vec<String>, String)> {
    let mut statements = Vec::new();
    let mut passed = Vec::new();
    let mut receiver = None;
    for (name, passing) in arguments(function)
        .into_iter()
        .filter(|(name, _)| !is_display(function) || *name == "self")
    {
        let input = own
            .call
            .inputs
            .iter()
            .find(|input| input.name == name && input.kind == WHOLE)?;
        let parameter = function.parameters.iter().find(|it| it.0 == name);
        let written = parameter.map(|it| &it.1).or(function.owner.as_ref())?;
        let is_named =
            passing == Passing::Exclusive || name == "self" || input.text.len() > LONGEST_ARGUMENT;
        let borrow = match written.shape {
            Shape::Reference {
                exclusive: true, ..
            } => "&mut ",
            Shape::Reference { .. } if !input.text.starts_with('"') => "&",
            _ => "",
        };
        let written = match &written.shape {
            Shape::Reference { to, .. } if is_named && !borrow.is_empty() => to,
            _ => written,
        };
        let code = literals.code(&input.text, Some(written))?;
        let variable = variable(name, function);
        if is_named {
            let mutable = if passing == Passing::Exclusive {
                "mut "
            } else {
                ""
            };
            statements.push(format!("let {mutable}{variable} = {code};"));
        }
        match name {
            "self" => receiver = Some(variable),
            _ => passed.push(if is_named {
                format!("{borrow}{variable}")
            } else {
                code
            }),
        }
    }
    let path = match (receiver, &function.owner) {
        (Some(receiver), _) if is_display(function) => {
            return Some((statements, format!("{receiver}.to_string()")));
        }
        (Some(receiver), _) => format!("{receiver}."),
        (None, Some(owner)) => format!("{}::", owner.name()?),
        (None, None) => String::new(),
    };
    let is_callable =
        own.call.is_complete && !function.is_unsafe && function.receiver != Some(Receiver::Typed);
    is_callable.then(|| {
        (
            statements,
            format!("{path}{}({})", function.identifier, passed.join(", ")),
        )
    })
}

/// `self` is named after its type.
fn variable(name: &str, function: &Function) -> String {
    match function.owner.as_ref().and_then(|it| it.name()) {
        Some(owner) if name == "self" => {
            owner[owner.rfind(char::is_uppercase).unwrap_or(0)..].to_lowercase()
        }
        _ => name.to_owned(),
    }
}

/// Where a new test goes: after the last one in the function's own module of tests, or else at the end of its file.
fn home(file: &SourceFile, function: &Function, own: &Difference) -> Option<(usize, String, Home)> {
    let names = ["", "_directly"].map(|end| behaviour(function, own) + end);
    let name = names
        .into_iter()
        .find(|name| !words_of(&file.text).any(|word| word == name))?;
    let last = file
        .items
        .tests
        .iter()
        .rfind(|test| is_beside(&test.name, function));
    if let Some(test) = last
        && let Some(byte) = next_line(file, test.extent.end)
    {
        return Some((byte, indent_at(file, test.extent.start), Home::Module(name)));
    }
    if !file.text.ends_with('\n') {
        return None;
    }
    Some((file.text.len(), "    ".to_owned(), Home::File(name)))
}

/// A test's name for what the call does, such as `total_returns_12` or `record_changes_history`.
fn behaviour(function: &Function, own: &Difference) -> String {
    const MOST_WORDS: usize = 4;
    let (path, part, _) = narrowed(&own.real.text, &own.replaced);
    let in_words = |text: &str| {
        Vec::from_iter(
            words_of(text)
                .filter(|word| word.is_ascii())
                .take(MOST_WORDS),
        )
        .join("_")
        .to_lowercase()
    };
    let subject = if is_display(function) {
        variable("self", function)
    } else {
        function.identifier.clone()
    };
    let (verb, object) = match (
        &*own.real.name,
        path.rsplit('.').next().filter(|it| !it.is_empty()),
    ) {
        ("", None) if is_display(function) => ("displays_as", in_words(part)),
        ("", None) => ("returns", in_words(part)),
        ("", Some(field)) => ("sets", field.to_owned()),
        (name, field) => (
            "changes",
            field.map_or(variable(name, function), String::from),
        ),
    };
    format!(
        "{subject}_{verb}_{}",
        if object.is_empty() {
            "its_text"
        } else {
            &object
        }
    )
    .replace("__", "_")
}

/// Whether the test is in a direct child of the function's module.
fn is_beside(test: &str, function: &Function) -> bool {
    test.rsplitn(3, "::").nth(2).unwrap_or_default() == function.module && test.contains("::")
}
