//! Takes `Debug` text apart, and turns it back into code. A wrong guess here only costs a patch, since each is proved.

use super::privacy::HIDDEN;
use crate::runtime::protocol::DIGEST;
use crate::source::scan::Inventory;
use crate::source::{Shape, Type};
use regex::Regex;
use std::sync::LazyLock;

/// `Name { a: 1 }`, `Name(1)` or `[1]`: the name, the opening bracket, and the parts.
fn split(text: &str) -> Option<(&str, char, Vec<&str>)> {
    let start = text.find(|c: char| !c.is_alphanumeric() && !"_ ".contains(c))?;
    let open = text[start..]
        .chars()
        .next()
        .filter(|c| "([{".contains(*c))?;
    if !text.ends_with([')', ']', '}']) {
        return None;
    }
    let inside = text.get(start + 1..text.len() - 1)?;
    let mut parts = Vec::new();
    let mut from = 0;
    let mut depth = 0;
    let mut quote = None;
    let mut is_escaped = false;
    for (at, c) in inside.char_indices() {
        match (c, quote) {
            _ if std::mem::take(&mut is_escaped) => {}
            ('\\', Some(_)) => is_escaped = true,
            (_, Some(closing)) if c == closing => quote = None,
            ('"' | '\'', None) => quote = Some(c),
            ('(' | '[' | '{', None) => depth += 1,
            (')' | ']' | '}', None) => depth -= 1,
            (',', None) if depth == 0 => {
                parts.push(inside[std::mem::replace(&mut from, at + 1)..at].trim())
            }
            _ => {}
        }
    }
    let last = inside[from..].trim();
    if !last.is_empty() {
        parts.push(last);
    }
    Some((text[..start].trim(), open, parts))
}

/// The name of a struct, and the name and text of each of its fields.
pub fn fields(text: &str) -> Option<(&str, Vec<(&str, &str)>)> {
    let (name, open, parts) = split(text)?;
    let fields = parts.into_iter().filter_map(|part| part.split_once(": "));
    (open == '{' && !name.is_empty()).then(|| (name, fields.collect()))
}

/// The innermost fields of a value, each with its path, as `.a.b`. A struct is found inside `Some` and `Ok` too.
pub fn leaves(text: &str) -> Vec<(String, &str)> {
    let inner = match split(text) {
        Some(("Some" | "Ok", '(', parts)) => parts.first().copied().unwrap_or(text),
        _ => text,
    };
    let Some((name, fields)) = fields(inner) else {
        return vec![(String::new(), text)];
    };
    let of_each = fields.into_iter().flat_map(|(field, text)| {
        leaves(text)
            .into_iter()
            .map(move |(path, leaf)| (format!("{}{path}", way_in(name, field, inner)), leaf))
    });
    of_each.collect()
}

/// The innermost field in which two values differ: its path, as `.a.b`, and both texts.
pub fn narrowed<'a>(a: &'a str, b: &'a str) -> (String, &'a str, &'a str) {
    differing_field(a, b).unwrap_or((String::new(), a, b))
}

fn differing_field<'a>(a: &'a str, b: &'a str) -> Option<(String, &'a str, &'a str)> {
    let ((name, '{', ours), (other, '{', theirs)) = (split(a)?, split(b)?) else {
        return None;
    };
    if name != other || name.is_empty() {
        return None;
    }
    let (ours, theirs) = ours.into_iter().zip(theirs).find(|(a, b)| a != b)?;
    let ((field, ours), (_, theirs)) = (ours.split_once(": ")?, theirs.split_once(": ")?);
    let (path, ours, theirs) = narrowed(ours, theirs);
    Some((format!("{}{path}", way_in(name, field, a)), ours, theirs))
}

/// The code that reads a field of the value with this text. A lock or a cell prints a field that nobody can name.
fn way_in(name: &str, field: &str, text: &str) -> String {
    let is_of_std = text.contains(", poisoned: ");
    match (name, field) {
        ("Mutex", "data") if is_of_std => ".lock().unwrap()".to_owned(),
        ("RwLock", "data") if is_of_std => ".read().unwrap()".to_owned(),
        ("RefCell", "value") => ".borrow()".to_owned(),
        ("Cell", "value") => ".get()".to_owned(),
        _ => format!(".{field}"),
    }
}

/// The fields on a path, without the calls that open a lock or a cell.
pub fn field_names(path: &str) -> impl Iterator<Item = &str> {
    path.split('.')
        .filter(|it| !it.is_empty() && !it.ends_with(')'))
}

/// The text for a person: without the hash that ends a long one, and with each list of bytes that is text as that text.
pub fn readable(text: &str) -> String {
    static BYTES: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\[(\d{1,3}(?:, \d{1,3}){2,})(?:\]|,? ?…)").ok());
    let text = text
        .split_once(DIGEST)
        .map_or(text.to_owned(), |(start, _)| start.to_owned() + HIDDEN);
    let as_text = |list: &regex::Captures| {
        let bytes: Option<Vec<u8>> = list[1]
            .split(", ")
            .map(|byte| byte.parse::<u8>().ok())
            .collect();
        let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
        let is_text = |text: &String| {
            text.contains(char::is_alphabetic)
                && text
                    .chars()
                    .all(|c| !c.is_control() || "\r\n\t".contains(c))
        };
        text.filter(is_text)
            .map_or(list[0].to_owned(), |text| format!("b{text:?}"))
    };
    BYTES.as_ref().map_or(text.clone(), |pattern| {
        pattern.replace_all(&text, as_text).into_owned()
    })
}

/// The string that has this `Debug` text.
pub fn unquoted(text: &str) -> Option<String> {
    Some(syn::parse_str::<syn::LitStr>(text).ok()?.value())
}

/// The text with a mark for each field in which two others of the same shape differ.
pub fn masked(text: &str, one: &str, other: &str) -> String {
    if one == other {
        return text.to_owned();
    }
    masked_by_field(text, one, other).unwrap_or(HIDDEN.to_owned())
}

/// `None` unless all three texts have the same number of fields, and the first has a name.
fn masked_by_field(text: &str, one: &str, other: &str) -> Option<String> {
    let (name, open, parts) = split(text)?;
    let (_, _, ones) = split(one)?;
    let (_, _, others) = split(other)?;
    if name.is_empty() || parts.len() != ones.len() || parts.len() != others.len() {
        return None;
    }
    let mut fields = Vec::new();
    for ((part, one), other) in parts.into_iter().zip(ones).zip(others) {
        fields.push(match [part, one, other].map(|it| it.split_once(": ")) {
            [Some((field, part)), Some((_, one)), Some((_, other))] if open == '{' => {
                format!("{field}: {}", masked(part, one, other))
            }
            _ => masked(part, one, other),
        });
    }
    let parts = fields.join(", ");
    Some(if open == '{' {
        format!("{name} {{ {parts} }}")
    } else {
        format!("{name}({parts})")
    })
}

/// Whether the text is code as it stands: numbers, strings, and lists, tuples and options of those.
pub fn is_plain(text: &str) -> bool {
    match split(text) {
        Some(("" | "Some" | "Ok", '(' | '[', parts)) => parts.into_iter().all(is_plain),
        Some(_) => false,
        None => {
            let is_number = text
                .trim_start_matches('-')
                .starts_with(|c: char| c.is_ascii_digit())
                && text.parse::<f64>().is_ok();
            is_number || text.starts_with(['"', '\'']) || ["true", "false", "None"].contains(&text)
        }
    }
}

/// A string literal that holds the text.
pub fn quoted(text: &str) -> String {
    if text.contains(['"', '\\']) && !text.contains("\"#") {
        format!("r#\"{text}\"#")
    } else {
        format!("{text:?}")
    }
}

#[derive(Clone, Copy)]
pub struct Literals<'a> {
    pub inventory: &'a Inventory,
    /// What `Self` stands for.
    pub owner: Option<&'a Type>,
}

impl Literals<'_> {
    /// Code that builds the value which has this text. `of_type` is its type, where that is known.
    pub fn code(&self, text: &str, of_type: Option<&Type>) -> Option<String> {
        let of_type = if of_type.is_some_and(|it| it.code == "Self") {
            self.owner
        } else {
            of_type
        };
        let (name, arguments) = match of_type.map(|it| &it.shape) {
            Some(Shape::Reference { to, .. }) if to.code == "str" => return Some(text.to_owned()),
            Some(Shape::Reference { to, .. }) if to.name() == Some("Path") => {
                return Some(format!("std::path::Path::new({text})"));
            }
            Some(Shape::Reference { to, .. }) => {
                return Some(format!("&{}", self.code(text, Some(to))?));
            }
            Some(Shape::Named { path, arguments }) => {
                (path.last().map(String::as_str), arguments.as_slice())
            }
            Some(Shape::Tuple(parts)) => (None, parts.as_slice()),
            _ => (None, &[][..]),
        };
        if let (Some(pointer @ ("Box" | "Rc" | "Arc")), Some(inner)) =
            (name, arguments.first().filter(|it| it.code != "str"))
        {
            return Some(format!("{pointer}::new({})", self.code(text, Some(inner))?));
        }
        let is_array = of_type.is_some_and(|it| it.code.starts_with('['));
        match split(text) {
            None if text.starts_with('"') && name == Some("String") => {
                Some(format!("String::from({text})"))
            }
            None if text.starts_with('"') && !of_type.is_some_and(|it| it.code.contains("str")) => {
                Some(format!("{text}.into()"))
            }
            None if is_plain(text) => Some(text.to_owned()),
            None => self.named(text, name, None),
            Some(("", '[', parts)) if is_array => {
                let element = of_type.filter(|it| it.code.contains("str")).map(|it| Type {
                    shape: Shape::Other,
                    ..it.clone()
                });
                Some(format!("[{}]", self.list(&parts, &|_| element.clone())?))
            }
            Some(("", '[', parts)) => Some(format!(
                "vec![{}]",
                self.list(&parts, &|_| arguments.first().cloned())?
            )),
            Some(("", '{', parts)) => parts.is_empty().then(|| "Default::default()".to_owned()),
            Some((head @ ("" | "Some" | "Ok"), '(', parts)) => Some(format!(
                "{head}({})",
                self.list(&parts, &|at| arguments.get(at).cloned())?
            )),
            Some((head, open, parts)) => self.named(head, name, Some((open, parts))),
        }
    }

    /// The code for each part, with commas between. `of_type` gives the type at a position.
    fn list(&self, parts: &[&str], of_type: &dyn Fn(usize) -> Option<Type>) -> Option<String> {
        let parts = parts
            .iter()
            .enumerate()
            .map(|(at, part)| self.code(part, of_type(at).as_ref()));
        Some(parts.collect::<Option<Vec<_>>>()?.join(", "))
    }

    /// A struct, or a variant of the enum called `type_name`.
    fn named(
        &self,
        head: &str,
        type_name: Option<&str>,
        fields: Option<(char, Vec<&str>)>,
    ) -> Option<String> {
        let mut definitions = self
            .inventory
            .files
            .iter()
            .flat_map(|file| &file.items.types);
        let definition = definitions.find(|it| {
            if it.is_enum {
                Some(it.name.as_str()) == type_name
            } else {
                it.name == head
            }
        });
        let Some(definition) = definition else {
            // A macro may have written the enum.
            let is_variant = fields.is_none() && head.chars().all(char::is_alphabetic);
            return is_variant.then_some(format!("{}::{head}", type_name?));
        };
        let path = if definition.is_enum {
            format!("{}::{head}", definition.name)
        } else {
            head.to_owned()
        };
        let Some((open, parts)) = fields else {
            return Some(path);
        };
        let variant = definition
            .variants
            .iter()
            .find(|variant| variant.name.as_deref().is_none_or(|name| name == head));
        let mut fields = Vec::new();
        for (at, part) in parts.into_iter().enumerate() {
            let of_type = variant
                .and_then(|variant| variant.fields.get(at))
                .map(|field| &field.of_type);
            fields.push(match part.split_once(": ") {
                Some((name, value)) if open == '{' => {
                    format!("{name}: {}", self.code(value, of_type)?)
                }
                _ => self.code(part, of_type)?,
            });
        }
        let fields = fields.join(", ");
        Some(if open == '{' {
            format!("{path} {{ {fields} }}")
        } else {
            format!("{path}({fields})")
        })
    }
}
