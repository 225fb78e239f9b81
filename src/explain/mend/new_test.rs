//! A new test with one case: it builds the arguments, calls the function itself, and asserts.

use super::arguments::{Argument, Arguments, Label, snake_case};
use super::assertion::assertions;
use super::{Home, Mend, indent_at, module_before, next_line};
use crate::explain::calls::Difference;
use crate::explain::debug_text::{Literals, field_names, fields, narrowed};
use crate::explain::sites::{Passing, arguments, is_display};
use crate::runtime::protocol::UNSEEN;
use crate::source::scan::{Function, Inventory, Receiver, SourceFile};
use crate::source::{Shape, words_of};

/// A longer one gets a variable.
const LONGEST_ARGUMENT: usize = 30;
/// Each is built and run for the proof.
pub const MOST_LISTS: usize = 4;

/// The ways to test the call that made this difference, the best first. Some ways leave out fields, but none leaves out
/// a value of the field `kept`.
pub fn of_one_case<'a>(
    inventory: &Inventory,
    file: &'a SourceFile,
    function: &Function,
    own: &Difference,
    kept: Option<&str>,
) -> Vec<Mend<'a>> {
    let literals = Literals {
        inventory,
        owner: function.owner.as_ref(),
    };
    let mut mends = Vec::new();
    for chosen in argument_lists(
        &Arguments::new(literals, file, function),
        function,
        own,
        kept,
    ) {
        let Some((mut statements, call)) = call(function, &chosen) else {
            continue;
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
        let label = chosen.iter().map(|(_, argument)| &argument.label).min();
        let Some((byte, indent, home)) = home(file, function, &behaviour(function, own, label))
        else {
            continue;
        };
        if matches!(home, Home::Module(_)) {
            statements.retain(|it| !it.starts_with("use ") || !is_imported(file, byte, it));
        }
        mends.extend(
            assertions(inventory, &subject, own, expected)
                .into_iter()
                .map(|assertion| Mend {
                    file,
                    byte,
                    indent: indent.clone(),
                    statements: [&statements[..], &[assertion]].concat(),
                    home: home.clone(),
                }),
        );
    }
    mends.retain(Mend::is_short);
    mends
}

/// Whether the module of tests that holds this byte has the import at its own level, and not inside a test.
fn is_imported(file: &SourceFile, byte: usize, import: &str) -> bool {
    let head = module_before(file, byte).split("fn ").next();
    head.is_some_and(|it| it.contains(import))
}

/// A parameter, as a call passes it.
#[derive(Clone, Copy)]
struct Parameter<'a> {
    name: &'a str,
    passing: Passing,
    /// `&`, `&mut ` or nothing.
    borrow: &'static str,
}

/// The few best ways to write all the arguments.
fn argument_lists<'a>(
    writer: &Arguments,
    function: &'a Function,
    own: &Difference,
    kept: Option<&str>,
) -> Vec<Vec<(Parameter<'a>, Argument)>> {
    let mut lists = vec![Vec::new()];
    for (name, passing) in arguments(function)
        .into_iter()
        .filter(|(name, _)| !is_display(function) || *name == "self")
    {
        let input = own
            .call
            .inputs
            .iter()
            .find(|input| input.name == name && input.kind != UNSEEN);
        let declared = function
            .parameters
            .iter()
            .find(|it| it.0 == name)
            .map(|it| &it.1);
        let (Some(input), Some(written)) = (input, declared.or(function.owner.as_ref())) else {
            return Vec::new();
        };
        let (borrow, written) = match &written.shape {
            Shape::Reference {
                exclusive: true,
                to,
            } => ("&mut ", &**to),
            Shape::Reference { to, .. } if !input.text.starts_with('"') => ("&", &**to),
            _ => ("", written),
        };
        let parameter = Parameter {
            name,
            passing,
            borrow,
        };
        let mut ways = writer.ways(&input.text, written);
        ways.retain(|way| kept.is_none_or(|field| way.keeps(field, &input.text)));
        let longer = |list: &Vec<_>| {
            Vec::from_iter(
                ways.iter()
                    .map(|way| [&list[..], &[(parameter, way.clone())]].concat()),
            )
        };
        lists = lists.iter().flat_map(longer).take(MOST_LISTS).collect();
    }
    lists.retain(|_| own.call.is_complete);
    lists
}

/// The statements that build the arguments, and the call.
fn call(function: &Function, chosen: &[(Parameter, Argument)]) -> Option<(Vec<String>, String)> {
    let mut statements: Vec<String> = chosen
        .iter()
        .filter_map(|(_, it)| it.import.map(String::from))
        .take(1)
        .collect();
    let mut passed = Vec::new();
    let mut receiver = None;
    for (
        Parameter {
            name,
            passing,
            borrow,
        },
        Argument { code, .. },
    ) in chosen
    {
        let is_named = *passing == Passing::Exclusive
            || *name == "self"
            || code.len() > LONGEST_ARGUMENT
            || code.contains("parse_from");
        let variable = variable(name, function);
        if is_named {
            let mutable = if *passing == Passing::Exclusive {
                "mut "
            } else {
                ""
            };
            statements.push(format!("let {mutable}{variable} = {code};"));
        }
        match *name {
            "self" => receiver = Some(variable),
            _ => passed.push(format!(
                "{borrow}{}",
                if is_named { &variable } else { code }
            )),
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
    let is_callable = !function.is_unsafe && function.receiver != Some(Receiver::Typed);
    is_callable.then(|| {
        (
            statements,
            format!("{path}{}({})", function.identifier, passed.join(", ")),
        )
    })
}

/// `self` is named after its type.
pub fn variable(name: &str, function: &Function) -> String {
    match function.owner.as_ref().and_then(|it| it.name()) {
        Some(owner) if name == "self" => {
            owner[owner.rfind(char::is_uppercase).unwrap_or(0)..].to_lowercase()
        }
        _ => name.to_owned(),
    }
}

/// Where a new test goes: after the last one in the function's own module of tests, or else at the end of its file.
pub fn home(
    file: &SourceFile,
    function: &Function,
    behaviour: &str,
) -> Option<(usize, String, Home)> {
    let names = ["", "_directly"].map(|end| format!("{behaviour}{end}"));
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
fn behaviour(function: &Function, own: &Difference, label: Option<&Label>) -> String {
    const MOST_WORDS: usize = 4;
    let (path, part, _) = narrowed(&own.real.text, &own.replaced);
    let in_words = |text: &str| {
        let inner = ["Some(", "Ok("]
            .iter()
            .find_map(|it| text.strip_prefix(it)?.strip_suffix(')'))
            .unwrap_or(text);
        let words = fields(inner).map_or(inner.to_lowercase(), |(name, _)| snake_case(name));
        Vec::from_iter(
            words_of(&words)
                .filter(|word| word.is_ascii())
                .take(MOST_WORDS),
        )
        .join("_")
    };
    let subject = if is_display(function) {
        variable("self", function)
    } else {
        function.identifier.clone()
    };
    let (verb, object) = match (&*own.real.name, field_names(&path).last()) {
        ("", None) if is_display(function) => ("displays_as", in_words(part)),
        ("", None) => ("returns", in_words(part)),
        ("", Some(field)) => ("sets", field.to_owned()),
        (name, _) => (
            "changes",
            field_names(&path)
                .next()
                .map_or(variable(name, function), String::from),
        ),
    };
    let object = match &*object {
        "" if part.len() <= 2 => "nothing",
        "" => "its_text",
        words => words,
    };
    let condition = match label {
        Some(Label::Words(words)) if !is_display(function) => format!("_{words}"),
        Some(Label::Default) if own.real.name.is_empty() => "_by_default".to_owned(),
        _ => String::new(),
    };
    format!("{subject}_{verb}_{object}{condition}").replace("__", "_")
}

/// Whether the test is in a direct child of the function's module.
fn is_beside(test: &str, function: &Function) -> bool {
    test.rsplitn(3, "::").nth(2).unwrap_or_default() == function.module && test.contains("::")
}
