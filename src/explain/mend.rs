//! Writes the assertions and tests that might mend a finding. Only one that is then proved becomes a patch.

use super::calls::Difference;
use super::debug_text::{Literals, is_plain, narrowed, quoted};
use super::sites::{Passing, arguments, is_display};
use crate::build::instrument::{Edit, runtime_path};
use crate::results::Patch;
use crate::runtime::protocol::{UNSEEN, WHOLE};
use crate::source::scan::{Function, Inventory, Receiver, SourceFile};
use crate::source::{Shape, words_of};
use crate::words::unified_diff;

/// Nobody would keep a longer line, or a longer expected value.
const LONGEST_LINE: usize = 240;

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
    /// A new test, in a module of tests that is there.
    Module(String),
    /// A new test, in a new module.
    File(String),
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
    let Some((byte, indent, home)) = home(file, function) else {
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
        // The field may be private, with a getter of the same name.
        subjects.push(format!("{subject}{path}()"));
    }
    let mut found = Vec::new();
    if is_plain(part) {
        found.extend(subjects.iter().map(|subject| assert_equal(subject, part)));
    }
    if let Some(code) = expected {
        found.push(assert_equal(subject, &code));
    }
    if !path.is_empty() && !is_plain(part) {
        found.extend(
            subjects
                .iter()
                .map(|subject| assert_debug_text(subject, part)),
        );
    }
    found.push(assert_debug_text(subject, text));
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
fn home(file: &SourceFile, function: &Function) -> Option<(usize, String, Home)> {
    let names =
        ["", "_directly"].map(|end| format!("{}_gives_the_known_result{end}", function.identifier));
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
        self.statements
            .iter()
            .all(|statement| statement.len() <= LONGEST_LINE && !statement.contains('\n'))
    }

    /// The name that it has while it is proved, if it is a test of its own.
    pub fn test_name(&self, number: u32) -> Option<String> {
        (!matches!(self.home, Home::Test)).then(|| format!("__discover_proof_{number}"))
    }

    /// The same code on one line, to be built beside all the others and run by its number.
    pub fn edit(&self, number: u32) -> Edit {
        let code = self.statements.join(" ");
        let name = self.test_name(number).unwrap_or_default();
        let text = match self.home {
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

    pub fn patch(&self) -> Patch {
        let text = &self.file.text;
        let indent = &self.indent;
        let added = match &self.home {
            Home::Test => indented(&self.statements.join("\n"), indent),
            Home::Module(name) => format!("\n{}", self.new_test(name, self.import())),
            Home::File(name) => {
                let module = name.replace("_gives_the_known_result", "_tests");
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
