//! Writes the assertions and tests that might mend a finding. Only one that is then proved becomes a patch.

use super::calls::Difference;
use super::debug_text::{Literals, is_plain, narrowed, quoted};
use super::privacy::HIDDEN;
use super::sites::{Passing, arguments, is_display};
use super::traces::{Change, Effect, Outlet};
use crate::build::instrument::{Edit, runtime_path};
use crate::results::Patch;
use crate::runtime::protocol::DIGEST;
use crate::runtime::protocol::{UNSEEN, WHOLE};
use crate::source::scan::without_texts;
use crate::source::scan::{Function, Inventory, Receiver, SourceFile};
use crate::source::{Shape, words_of};
use crate::words::unified_diff;
use std::ops::Range;

/// Nobody would keep a longer line, or a longer expected value.
const LONGEST_LINE: usize = 160;
/// Comparing `Debug` text is brittle, and only bearable for a short value, such as a variant.
const LONGEST_DEBUG_TEXT: usize = 48;
const TEST_DOUBLES: [&str; 6] = ["mock", "fake", "stub", "dummy", "test_util", "testing"];

pub struct Mend<'a> {
    pub file: &'a SourceFile,
    /// The start of the line that it goes before.
    byte: usize,
    indent: String,
    statements: Vec<String>,
    home: Home,
}

#[derive(Clone)]
enum Home {
    /// After a statement of a test that is there.
    Test,
    /// Inside a chain of assert_cmd's assertions: the method, and the text that it is to find.
    Chain(&'static str, String),
    /// A new test, in a module of tests that is there.
    Module(String),
    /// A new test, in a new module.
    File(String),
}

/// A test double is not the product, and an assertion on a function that only restates a constant checks nothing.
pub fn deserves_one(file: &SourceFile, function: &Function) -> bool {
    let path = format!("{} {}", file.name, function.name).to_lowercase();
    let code = without_texts(file.code(&function.body));
    let is_constant = function.parameters.is_empty()
        && !words_of(&code).any(|word| word == "self")
        && !function.returns.is_unit()
        && words_of(&code)
            .filter(|word| word.starts_with(char::is_lowercase))
            .all(|word| ["vec", "to_string", "to_owned", "into", "from", "new"].contains(&word));
    !is_constant
        && !TEST_DOUBLES.iter().any(|word| path.contains(word))
        && function.trait_name.as_deref() != Some("Drop")
}

/// Assertions on a file or on a program's output, in the test whose name is on this line.
pub fn of_effect<'a>(file: &'a SourceFile, line: usize, effect: &Effect) -> Vec<Mend<'a>> {
    let Some(test) = file
        .items
        .tests
        .iter()
        .find(|test| test.line == line)
        .filter(|_| effect.is_whole())
    else {
        return Vec::new();
    };
    let code = |range: &Range<usize>| &file.text[range.clone()];
    // The test may remove its files after its last assertion.
    let Some(last) = test
        .statements
        .iter()
        .rfind(|it| code(it).contains("assert"))
        .or(test.statements.last())
    else {
        return Vec::new();
    };
    let before = &file.text[test.extent.start..last.end];
    let mend = |byte, indent, statement, home| Mend {
        file,
        byte,
        indent,
        statements: vec![statement],
        home,
    };
    let mut mends = Vec::new();
    if let Some(byte) = next_line(file, last.end).filter(|_| code(last).ends_with([';', '}'])) {
        mends.extend(
            effect_assertions(before, effect)
                .into_iter()
                .map(|it| mend(byte, indent_at(file, last.start), it, Home::Test)),
        );
    }
    if let (Some(stream), Change::LosesLine(text)) = (stream(effect), &effect.change) {
        for (at, _) in before.match_indices(".assert()") {
            let at = test.extent.start + at;
            let home = Home::Chain(stream, quoted(text));
            let call = format!(".{stream}(predicates::str::contains({}))", quoted(text));
            mends.extend(next_line(file, at + ".assert()".len()).map(|byte| {
                mend(
                    byte,
                    indent_at(file, byte + file.text[byte..].find('.').unwrap_or(0)),
                    call,
                    home,
                )
            }));
        }
    }
    mends.into_iter().filter(Mend::is_short).collect()
}

fn stream(effect: &Effect) -> Option<&'static str> {
    match effect.outlet {
        Outlet::ProgramOutput => Some("stdout"),
        Outlet::ProgramErrors => Some("stderr"),
        Outlet::File(_) | Outlet::Test => None,
    }
}

/// `code` is the test so far. Its text only suggests names: the compiler and the proof sort them out.
fn effect_assertions(code: &str, effect: &Effect) -> Vec<String> {
    const MOST_NAMES: usize = 3;
    let bound: Vec<&str> = code
        .split("let ")
        .skip(1)
        .filter_map(|rest| words_of(rest).find(|word| *word != "mut"))
        .filter(|it| *it != "_")
        .collect();
    let mut subjects = Vec::new();
    if let Outlet::File(name) = &effect.outlet {
        let joined = code.match_indices(".join(").filter_map(|(at, _)| {
            code[..at]
                .rsplit([' ', '&', '\n', '!'])
                .next()?
                .rsplit("string(")
                .next()
        });
        let mut folders: Vec<String> = joined
            .map(|it| it.trim_start_matches('(').to_owned())
            .filter(|it| bound.iter().any(|name| it.starts_with(name)))
            .collect();
        folders.retain(|it| it.matches('(').count() == it.matches(')').count());
        folders.extend(
            bound
                .iter()
                .take(MOST_NAMES)
                .flat_map(|name| [format!("{name}.dir"), format!("{name}.path()")]),
        );
        folders.dedup();
        let ends = [name.as_str()]
            .into_iter()
            .chain(name.match_indices('/').map(|(at, _)| &name[at + 1..]))
            .take(MOST_NAMES);
        subjects.extend(ends.flat_map(|end| {
            folders
                .iter()
                .map(move |folder| format!("{folder}.join({end:?})"))
        }));
    } else if let Some(stream) = stream(effect) {
        subjects.extend(
            bound
                .iter()
                .rev()
                .take(MOST_NAMES)
                .map(|name| format!("String::from_utf8_lossy(&{name}.{stream})")),
        );
    }
    let text = |subject: &String| {
        if stream(effect).is_some() {
            subject.clone()
        } else {
            format!("std::fs::read_to_string({subject}).unwrap()")
        }
    };
    let assertion = |subject: &String| match &effect.change {
        Change::Gone => format!("assert!({subject}.exists());"),
        Change::Appears => format!("assert!(!{subject}.exists());"),
        Change::LosesLine(line) => {
            format!("assert!({}.contains({}));", text(subject), quoted(line))
        }
        Change::GainsLine(line) => {
            format!("assert!(!{}.contains({}));", text(subject), quoted(line))
        }
    };
    subjects.iter().map(assertion).collect()
}

/// Assertions on what a test already holds, to follow its statement. The plainest comes first.
pub fn in_test<'a>(file: &'a SourceFile, held: &Difference, callee: &Function) -> Vec<Mend<'a>> {
    let statements = file.items.tests.iter().flat_map(|test| &test.statements);
    let Some(range) = statements
        .into_iter()
        .find(|range| range.end == held.call.statement)
    else {
        return Vec::new();
    };
    let (Some(code), Some(byte)) = (
        file.text[range.clone()].strip_suffix(';'),
        next_line(file, range.end),
    ) else {
        return Vec::new();
    };

    subjects(code, held, callee)
        .iter()
        .flat_map(|subject| assertions(subject, held, None))
        .map(|assertion| Mend {
            file,
            byte,
            indent: indent_at(file, range.start),
            statements: vec![assertion],
            home: Home::Test,
        })
        .filter(Mend::is_short)
        .collect()
}

/// Expressions by which a test can name the value that differs, after its statement `code`.
fn subjects(code: &str, held: &Difference, callee: &Function) -> Vec<String> {
    let (bound, value) = match code
        .strip_prefix("let ")
        .and_then(|rest| rest.split_once('='))
    {
        Some((pattern, value)) => (
            words_of(pattern)
                .find(|word| *word != "mut")
                .filter(|word| *word != "_"),
            value.trim(),
        ),
        None => (None, code),
    };

    let receiver = value
        .split_once(&format!(".{}(", callee.identifier))
        .and_then(|(before, _)| words_of(before).last());
    match held.real.name.as_str() {
        "" if is_display(callee) || value.contains('\n') && bound.is_none() => {
            Vec::from_iter(bound.map(String::from))
        }
        "" => vec![bound.unwrap_or(value).to_owned()],
        "self" => receiver
            .into_iter()
            .chain(words_of(value).next())
            .map(String::from)
            .take(1)
            .collect(),
        _ => value
            .split("&mut ")
            .skip(1)
            .filter_map(|rest| words_of(rest).next())
            .map(String::from)
            .collect(),
    }
}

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
        let is_named = passing == Passing::Exclusive || name == "self";
        let written = match &written.shape {
            Shape::Reference { to, .. } if is_named => to,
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
                format!("&mut {variable}")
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

/// `expected` is code for the whole value.
fn assertions(subject: &str, difference: &Difference, expected: Option<String>) -> Vec<String> {
    let text = &difference.real.text;
    if difference.real.kind == UNSEEN {
        return Vec::new();
    }
    let (path, part, _) = narrowed(text, &difference.replaced);
    let mut subjects = vec![format!("{subject}{path}")];
    if !path.is_empty() {
        // A getter of the same name is the public way to the field.
        subjects.insert(0, format!("{subject}{path}()"));
    }
    let mut found = Vec::new();
    if is_plain(part) {
        found.extend(subjects.iter().map(|subject| assert_equal(subject, part)));
    }
    if let Some(code) = expected {
        found.push(assert_equal(subject, &code));
    }
    if !path.is_empty() && !is_plain(part) && part.len() <= LONGEST_DEBUG_TEXT {
        found.extend(
            subjects
                .iter()
                .map(|subject| assert_debug_text(subject, part)),
        );
    }
    found.extend((text.len() <= LONGEST_DEBUG_TEXT).then(|| assert_debug_text(subject, text)));
    found.dedup();
    found
}

fn assert_equal(subject: &str, value: &str) -> String {
    match value {
        "true" => format!("assert!({subject});"),
        "false" => format!("assert!(!{subject});"),
        "None" => format!("assert!({subject}.is_none());"),
        "[]" | "\"\"" => format!("assert!({subject}.is_empty());"),
        _ => format!("assert_eq!({subject}, {value});"),
    }
}

fn assert_debug_text(subject: &str, text: &str) -> String {
    if subject.chars().all(|c| c.is_alphanumeric() || c == '_') {
        format!(
            "assert_eq!(format!(\"{{{subject}:?}}\"), {});",
            quoted(text)
        )
    } else {
        format!(
            "assert_eq!(format!(\"{{:?}}\", {subject}), {});",
            quoted(text)
        )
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

/// The start of the next line, if no more code follows on this one.
fn next_line(file: &SourceFile, byte: usize) -> Option<usize> {
    let (rest, _) = file.text[byte..].split_once('\n')?;
    (rest.trim().is_empty() || rest.trim().starts_with("//")).then_some(byte + rest.len() + 1)
}

fn indent_at(file: &SourceFile, byte: usize) -> String {
    file.text[..byte]
        .rsplit('\n')
        .next()
        .unwrap_or_default()
        .chars()
        .take_while(|c| c.is_whitespace())
        .collect()
}

impl Mend<'_> {
    fn is_short(&self) -> bool {
        self.statements.iter().all(|statement| {
            statement.len() <= LONGEST_LINE
                && !statement.contains('\n')
                && !statement.contains(HIDDEN)
                && !statement.contains(DIGEST)
        })
    }

    /// The name that it has while it is proved, if it is a test of its own.
    pub fn test_name(&self, number: u32) -> Option<String> {
        matches!(self.home, Home::Module(_) | Home::File(_))
            .then(|| format!("__discover_proof_{number}"))
    }

    /// The same code on one line, to be built beside all the others and run by its number.
    pub fn edit(&self, number: u32) -> Edit {
        let code = self.statements.join(" ");
        let name = self.test_name(number).unwrap_or_default();
        let text = match &self.home {
            Home::Chain(stream, text) => {
                let runtime = runtime_path(self.file);
                format!(
                    ".{stream}(predicates::str::contains(if {runtime}::is_trying({number}) {{ {text} }} else {{ \"\" }})) "
                )
            }
            Home::Test => format!(
                "if {}::is_trying({number}) {{ {code} }} ",
                runtime_path(self.file)
            ),
            Home::Module(_) => format!(
                "#[test] fn {name}() {{ {}{code} }} ",
                self.import().replace('\n', " ")
            ),
            Home::File(_) => format!(
                "#[cfg(test)] mod {name} {{ use super::*; #[test] fn {name}() {{ {code} }} }} "
            ),
        };
        Edit {
            rank: -1,
            ..Edit::insert(self.byte, text)
        }
    }

    /// The import that a new test needs if its module does not already import everything from its parent.
    fn import(&self) -> &'static str {
        let module = self.file.text[..self.byte]
            .rsplit("mod ")
            .next()
            .unwrap_or_default();
        if module.contains("use super::*") {
            ""
        } else {
            "use super::*;\n"
        }
    }

    /// `format` gives a file's text as rustfmt would have it.
    pub fn patch(&self, format: impl Fn(&str) -> Option<String>) -> Patch {
        let text = &self.file.text;
        let indent = &self.indent;
        let added = match &self.home {
            Home::Test | Home::Chain(..) => indented(&self.statements.join("\n"), indent),
            Home::Module(name) => format!("\n{}", self.new_test(name, self.import())),
            Home::File(name) => {
                let module = format!(
                    "{}_tests",
                    ["_returns_", "_displays_", "_sets_", "_changes_"]
                        .iter()
                        .find_map(|verb| name.split_once(verb))
                        .map_or(&**name, |it| it.0)
                );
                format!(
                    "\n#[cfg(test)]\nmod {module} {{\n    use super::*;\n\n{}}}\n",
                    self.new_test(name, "")
                )
            }
        };
        let added = if text.contains("\r\n") {
            added.replace('\n', "\r\n")
        } else {
            added
        };
        // A file that is not formatted so far would change elsewhere too, and then keeps our own layout.
        let formatted = format(&[&text[..self.byte], &added, &text[self.byte..]].concat());
        let within = formatted.as_ref().and_then(|it| {
            it.strip_prefix(&text[..self.byte])?
                .strip_suffix(&text[self.byte..])
        });
        let added = within.map_or(added, String::from);
        let diff = unified_diff(
            &self.file.name,
            text,
            &[&text[..self.byte], &added, &text[self.byte..]].concat(),
        );
        Patch {
            file: self.file.name.clone(),
            line: text[..self.byte].matches('\n').count() + 1,
            byte: self.byte,
            added,
            diff,
        }
    }

    fn new_test(&self, name: &str, import: &str) -> String {
        let body = indented(&(import.to_owned() + &self.statements.join("\n")), "    ");
        indented(&format!("#[test]\nfn {name}() {{\n{body}}}"), &self.indent)
    }
}

fn indented(code: &str, indent: &str) -> String {
    String::from_iter(code.lines().map(|line| format!("{indent}{line}\n")))
}
