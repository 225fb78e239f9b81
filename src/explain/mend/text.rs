//! A mend as text: for the build that proves it, and as a patch.

use super::{Home, Mend, module_before};
use crate::build::instrument::{Edit, runtime_path};
use crate::explain::privacy::HIDDEN;
use crate::results::Patch;
use crate::runtime::protocol::DIGEST;
use crate::words::unified_diff;

/// Nobody would keep a longer assertion.
const LONGEST_ASSERTION: usize = 160;
/// A value to start from may take a few lines.
const LONGEST_SET_UP: usize = 240;
/// rustfmt gives up on a statement with a literal that does not fit a line.
const LONGEST_WORD: usize = 75;

impl Mend<'_> {
    pub(super) fn is_short(&self) -> bool {
        self.statements.iter().all(|statement| {
            let is_set_up = statement.starts_with("let ");
            statement.len()
                <= if is_set_up {
                    LONGEST_SET_UP
                } else {
                    LONGEST_ASSERTION
                }
                && !statement.contains('\n')
                && statement
                    .split(['"', ' '])
                    .all(|word| word.len() <= LONGEST_WORD)
                && !statement.contains(HIDDEN)
                && !statement.contains(DIGEST)
                && (is_set_up || !has_long_fraction(statement))
        })
    }

    pub fn length(&self) -> usize {
        self.statements.iter().map(String::len).sum()
    }

    /// The name that it has while it is proved, if it is a test of its own.
    pub fn test_name(&self, number: u32) -> Option<String> {
        matches!(self.home, Home::Beside(_) | Home::Module(_) | Home::File(_))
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
            Home::Beside(_) => format!("#[test] fn {name}() {{ {code} }} "),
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
        if module_before(self.file, self.byte).contains("use super::*") {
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
            Home::Beside(name) => format!("\n{}", self.new_test(name, "")),
            Home::Module(name) => format!("\n{}", self.new_test(name, self.import())),
            Home::File(name) => {
                // Each patch must apply beside the others, so its module has a name of its own.
                let verbs = [
                    "_returns_",
                    "_displays_",
                    "_sets_",
                    "_changes_",
                    "_depends_",
                ];
                let subject = verbs
                    .iter()
                    .find_map(|verb| name.split_once(verb))
                    .map_or(&**name, |it| it.0);
                let module = format!("{subject}_tests");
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

/// The last digits of a computed float differ between machines.
fn has_long_fraction(code: &str) -> bool {
    const MOST_DIGITS: usize = 6;
    let mut fractions = code.split('.').skip(1);
    fractions.any(|rest| rest.bytes().take_while(u8::is_ascii_digit).count() > MOST_DIGITS)
}
