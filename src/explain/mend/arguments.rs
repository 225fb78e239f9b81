//! The arguments of a new test: the simplest code that gives the function what it reads of the values that we saw.

use std::collections::HashSet;

use crate::explain::debug_text::{Literals, fields, unquoted};
use crate::explain::privacy::HIDDEN;
use crate::source::scan::{Function, SourceFile, TypeDefinition};
use crate::source::{Type, words_of};

/// A struct with more fields is not worth spelling out.
const MOST_FIELDS: usize = 8;
/// A longer number in a value that we saw is likely an inode, a time or an address.
const MOST_DIGITS: usize = 5;

/// One way to write an argument.
#[derive(Clone)]
pub struct Argument {
    pub code: String,
    /// What sets it apart, for the test's name.
    pub label: Label,
    /// The statement that it needs first.
    pub import: Option<&'static str>,
}

impl Argument {
    /// Whether the code sets the field, by its name or on a command line, if the value with this `text` has it set.
    pub fn keeps(&self, field: &str, text: &str) -> bool {
        let mut all = fields(text).into_iter().flat_map(|it| it.1);
        let is_set = all.any(|(name, value)| name == field && blank(value) != Some(value));
        !is_set
            || self.code.contains(&format!("{field}: "))
            || self.code.contains(&format!("\"{}", flag_of(field)))
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    /// The end of a name, such as `with_verbose`.
    Words(String),
    None,
    Default,
}

pub struct Arguments<'a> {
    literals: Literals<'a>,
    /// The words of the body, and of the methods beside it that it calls.
    read: HashSet<&'a str>,
}

impl<'a> Arguments<'a> {
    pub fn new(literals: Literals<'a>, file: &'a SourceFile, function: &Function) -> Self {
        let words = |it: &Function| words_of(file.code(&it.body));
        let mut read: HashSet<&str> = words(function).collect();
        let methods = file
            .items
            .functions
            .iter()
            .filter(|it| it.owner.is_some() && it.owner == function.owner);
        let called: Vec<&Function> = methods
            .filter(|it| read.contains(&*it.identifier))
            .collect();
        read.extend(called.into_iter().flat_map(words));
        Arguments { literals, read }
    }

    /// The ways to write the value that has this `Debug` text, the best first. The proof rejects one that loses too much.
    pub fn ways(&self, text: &str, of_type: &Type) -> Vec<Argument> {
        let mut ways = fields(text)
            .and_then(|(name, fields)| self.ways_of_struct(name, &fields))
            .unwrap_or_default();
        let variant = words_of(text)
            .next()
            .filter(|it| it.starts_with(char::is_uppercase) && self.is_enum(of_type));
        let label = variant.map_or(Label::None, |it| {
            Label::Words(format!("for_{}", snake_case(it)))
        });
        // Nobody would keep a test that spells out all the options of a program.
        if ways.iter().all(|it| it.import.is_none()) {
            ways.extend(
                self.literals
                    .code(text, Some(of_type))
                    .map(|code| plain(code, label)),
            );
        }
        ways.retain(|it| !it.code.contains(HIDDEN) && !self.has_number_of_this_machine(&it.code));
        ways.dedup_by(|a, b| a.code == b.code);
        ways
    }

    fn is_enum(&self, of_type: &Type) -> bool {
        of_type
            .name()
            .and_then(|name| self.definition(name))
            .is_some_and(|(_, it)| it.is_enum)
    }

    fn definition(&self, name: &str) -> Option<(&'a SourceFile, &'a TypeDefinition)> {
        let mut files = self.literals.inventory.files.iter();
        files.find_map(|file| Some((file, file.items.types.iter().find(|it| it.name == name)?)))
    }

    fn ways_of_struct(&self, name: &str, fields: &[(&str, &str)]) -> Option<Vec<Argument>> {
        let (file, definition) = self.definition(name).filter(|(_, it)| !it.is_enum)?;
        let derives = |wanted| {
            let (attributes, _) = file
                .code(&definition.extent)
                .split_once("struct ")
                .unwrap_or_default();
            words_of(attributes).any(|word| word == wanted)
        };
        let set: Vec<(&str, &str)> = fields
            .iter()
            .copied()
            .filter(|(field, text)| self.read.contains(field) && blank(text) != Some(text))
            .collect();
        let label = set.first().map_or(Label::Default, |(field, _)| {
            Label::Words(format!("with_{field}"))
        });
        if derives("Parser") {
            return Some(vec![Argument {
                code: parsed(name, &file.package, &set),
                label,
                import: Some("use clap::Parser;"),
            }]);
        }

        let field_code = |(field, text): &(&str, &str)| {
            let written = definition
                .variants
                .first()?
                .fields
                .iter()
                .find(|it| it.member == *field)?;
            let text = if self.read.contains(field) {
                text
            } else {
                blank(text).unwrap_or(text)
            };
            Some(format!(
                "{field}: {}",
                self.literals.code(text, Some(&written.of_type))?
            ))
        };
        let listed = |fields: &[(&str, &str)]| {
            Some(
                fields
                    .iter()
                    .map(field_code)
                    .collect::<Option<Vec<_>>>()?
                    .join(", "),
            )
        };
        let has = |maker: &str| {
            let mut functions = self.literals.inventory.functions().map(|(_, it)| it);
            functions.any(|it| {
                it.identifier == maker
                    && it.parameters.is_empty()
                    && it.owner.as_ref().and_then(Type::name) == Some(name)
            })
        };

        let has_default = derives("Default") || has("default");
        let maker = if has("new") {
            Some("new")
        } else {
            has_default.then_some("default")
        };
        let mut ways =
            Vec::from_iter(maker.map(|it| plain(format!("{name}::{it}()"), Label::Default)));
        if has_default && (1..fields.len()).contains(&set.len()) {
            ways.extend(
                listed(&set)
                    .map(|it| plain(format!("{name} {{ {it}, ..Default::default() }}"), label)),
            );
        }
        if fields.len() <= MOST_FIELDS {
            ways.extend(listed(fields).map(|it| plain(format!("{name} {{ {it} }}"), Label::None)));
        }
        Some(ways)
    }

    fn has_number_of_this_machine(&self, code: &str) -> bool {
        let files = &self.literals.inventory.files;
        let mut long = words_of(code)
            .filter(|it| it.len() > MOST_DIGITS && it.bytes().all(|byte| byte.is_ascii_digit()));
        code.contains('{')
            && long.any(|number| !files.iter().any(|file| file.text.contains(number)))
    }
}

fn plain(code: String, label: Label) -> Argument {
    Argument {
        code,
        label,
        import: None,
    }
}

/// The emptiest value of the same kind, where the text shows one.
fn blank(text: &str) -> Option<&'static str> {
    Some(match text {
        "true" | "false" => "false",
        _ if text == "None" || text.starts_with("Some(") => "None",
        _ if text.starts_with('"') => "\"\"",
        _ if text.starts_with('[') => "[]",
        _ if text.parse::<i128>().is_ok() => "0",
        _ if text.parse::<f64>().is_ok() => "0.0",
        _ => return None,
    })
}

/// The options of a program that uses clap, from the flags that clap names after these fields.
fn parsed(name: &str, program: &str, fields: &[(&str, &str)]) -> String {
    let flags = fields.iter().map(|(field, text)| {
        let flag = flag_of(field);
        let value = text
            .strip_prefix("Some(")
            .and_then(|it| it.strip_suffix(')'))
            .unwrap_or(text);
        match value {
            "true" => flag,
            _ => format!(
                "{flag}={}",
                unquoted(value).unwrap_or_else(|| snake_case(value).replace('_', "-"))
            ),
        }
    });
    format!(
        "{name}::parse_from({:?})",
        Vec::from_iter([program.to_owned()].into_iter().chain(flags))
    )
}

fn flag_of(field: &str) -> String {
    format!("--{}", field.replace('_', "-"))
}

pub fn snake_case(name: &str) -> String {
    let letters = name.chars().flat_map(|c| {
        c.is_uppercase()
            .then_some('_')
            .into_iter()
            .chain(c.to_lowercase())
    });
    String::from_iter(letters)
        .trim_start_matches('_')
        .to_owned()
}
