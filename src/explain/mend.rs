//! Writes the assertions and tests that might mend a finding. Only one that is then proved becomes a patch.

use super::calls::{Difference, Note};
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
    let borrowed = || {
        value
            .split("&mut ")
            .skip(1)
            .filter_map(|rest| words_of(rest).next())
    };
    let receiver = value
        .split_once(&format!(".{}(", callee.identifier))
        .and_then(|(before, _)| words_of(before).last());
    let subjects: Vec<String> = match held.real.name.as_str() {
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
        _ => borrowed().map(String::from).collect(),
    };
    let mend = |assertion| Mend {
        file,
        byte,
        indent: indent_at(file, range.start),
        statements: vec![assertion],
        home: Home::Test,
    };
    subjects
        .iter()
        .flat_map(|subject| assertions(subject, held, None))
        .map(mend)
        .filter(Mend::is_short)
        .collect()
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
        "" => (
            call,
            Some(&function.returns).filter(|_| !is_display(function)),
        ),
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
    let mend = |assertion| Mend {
        file,
        byte,
        indent: indent.clone(),
        statements: [&statements[..], &[assertion]].concat(),
        home: home(),
    };
    assertions(&subject, own, expected)
        .into_iter()
        .map(mend)
        .filter(Mend::is_short)
        .collect()
}

/// The statements that build the arguments, and the call.
fn call(
    literals: &Literals,
    function: &Function,
    own: &Difference,
) -> Option<(Vec<String>, String)> {
    let (mut statements, mut passed, mut receiver) = (Vec::new(), Vec::new(), None);
    for (name, passing) in arguments(function)
        .into_iter()
        .filter(|(name, _)| !is_display(function) || *name == "self")
    {
        let input: &Note = own
            .call
            .inputs
            .iter()
            .find(|input| input.name == name && input.kind == WHOLE)?;
        let written = function
            .parameters
            .iter()
            .find(|it| it.0 == name)
            .map(|it| &it.1)
            .or(function.owner.as_ref())?;
        let is_named = passing == Passing::Exclusive || name == "self";
        let written = match &written.shape {
            Shape::Reference { to, .. } if is_named => to,
            _ => written,
        };
        let (code, variable) = (
            literals.code(&input.text, Some(written))?,
            variable(name, function),
        );
        if is_named {
            statements.push(format!(
                "let {}{variable} = {code};",
                if passing == Passing::Exclusive {
                    "mut "
                } else {
                    ""
                }
            ));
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
    let Some(owner) = function
        .owner
        .as_ref()
        .and_then(|it| it.name())
        .filter(|_| name == "self")
    else {
        return name.to_owned();
    };
    owner[owner.rfind(char::is_uppercase).unwrap_or(0)..].to_lowercase()
}

/// `expected` is code for the whole value.
fn assertions(subject: &str, difference: &Difference, expected: Option<String>) -> Vec<String> {
    let text = &difference.real.text;
    if difference.real.kind == UNSEEN {
        return Vec::new();
    }
    let equal = |subject: &str, value: &str| match value {
        "true" => format!("assert!({subject});"),
        "false" => format!("assert!(!{subject});"),
        "None" => format!("assert!({subject}.is_none());"),
        "[]" | "\"\"" => format!("assert!({subject}.is_empty());"),
        _ => format!("assert_eq!({subject}, {value});"),
    };
    let as_text = |subject: &str, text: &str| match subject
        .chars()
        .all(|c| c.is_alphanumeric() || c == '_')
    {
        true => format!(
            "assert_eq!(format!(\"{{{subject}:?}}\"), {});",
            quoted(text)
        ),
        false => format!(
            "assert_eq!(format!(\"{{:?}}\", {subject}), {});",
            quoted(text)
        ),
    };
    let (path, part, _) = narrowed(text, &difference.replaced);
    let mut subjects = vec![format!("{subject}{path}")];
    subjects.extend((!path.is_empty()).then(|| format!("{subject}{path}()")));
    let mut found: Vec<String> = subjects
        .iter()
        .filter(|_| is_plain(part))
        .map(|subject| equal(subject, part))
        .collect();
    found.extend(expected.map(|code| equal(subject, &code)));
    found.extend(
        subjects
            .iter()
            .filter(|_| !path.is_empty() && !is_plain(part))
            .map(|subject| as_text(subject, part)),
    );
    found.push(as_text(subject, text));
    found.dedup();
    found
}

/// Where a new test goes: after the last one in the function's own module of tests, or else at the end of its file.
fn home(file: &SourceFile, function: &Function) -> Option<(usize, String, impl Fn() -> Home)> {
    let is_taken = |name: &String| words_of(&file.text).any(|word| word == name);
    let names =
        ["", "_directly"].map(|end| format!("{}_gives_the_known_result{end}", function.identifier));
    let name = names.into_iter().find(|name| !is_taken(name))?;
    let is_beside = |name: &str| {
        name.rsplitn(3, "::").nth(2).unwrap_or_default() == function.module && name.contains("::")
    };
    let last = file.items.tests.iter().rfind(|test| is_beside(&test.name));
    let place = last.and_then(|test| {
        Some((
            next_line(file, test.extent.end)?,
            indent_at(file, test.extent.start),
        ))
    });
    let (is_in_module, at_end) = (
        place.is_some(),
        file.text
            .ends_with('\n')
            .then(|| (file.text.len(), "    ".to_owned())),
    );
    let (byte, indent) = place.or(at_end)?;
    Some((byte, indent, move || {
        if is_in_module {
            Home::Module(name.clone())
        } else {
            Home::File(name.clone())
        }
    }))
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
        let (code, name) = (
            self.statements.join(" "),
            self.test_name(number).unwrap_or_default(),
        );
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

    /// For a module of tests that imports by name.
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
        let (text, indent) = (&self.file.text, &self.indent);
        let lines = |code: &str, indent: &str| {
            String::from_iter(code.lines().map(|line| format!("{indent}{line}\n")))
        };
        let test = |name: &str, import: &str| {
            let body = lines(&(import.to_owned() + &self.statements.join("\n")), "    ");
            lines(&format!("#[test]\nfn {name}() {{\n{body}}}"), indent)
        };
        let added = match &self.home {
            Home::Test => lines(&self.statements.join("\n"), indent),
            Home::Module(name) => format!("\n{}", test(name, self.import())),
            Home::File(name) => {
                let module = name.replace("_gives_the_known_result", "_tests");
                format!(
                    "\n#[cfg(test)]\nmod {module} {{\n    use super::*;\n\n{}}}\n",
                    test(name, "")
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
}
