//! Takes `Debug` text apart, and turns it back into code. A wrong guess here only costs a patch, since each is proved.

use crate::source::scan::{Inventory, TypeDefinition};
use crate::source::{Shape, Type};

/// `Name { a: 1 }`, `Name(1)` or `[1]`: the name, the opening bracket, and the parts.
fn split(text: &str) -> Option<(&str, char, Vec<&str>)> {
    let start = text.find(|c: char| !c.is_alphanumeric() && !"_ ".contains(c))?;
    let open = text[start..]
        .chars()
        .next()
        .filter(|c| "([{".contains(*c))?;
    let inside = text
        .get(start + 1..text.len() - 1)
        .filter(|_| text.ends_with([')', ']', '}']))?;
    let (mut parts, mut from, mut depth, mut quote, mut is_escaped) =
        (Vec::new(), 0, 0, None, false);
    for (at, c) in inside.char_indices() {
        match (c, quote) {
            _ if std::mem::take(&mut is_escaped) => {}
            ('\\', Some(_)) => is_escaped = true,
            (_, Some(closing)) => quote = quote.filter(|_| c != closing),
            ('"' | '\'', None) => quote = Some(c),
            ('(' | '[' | '{', None) => depth += 1,
            (')' | ']' | '}', None) => depth -= 1,
            (',', None) if depth == 0 => {
                parts.push(inside[std::mem::replace(&mut from, at + 1)..at].trim())
            }
            _ => {}
        }
    }
    parts.extend(Some(inside[from..].trim()).filter(|last| !last.is_empty()));
    Some((text[..start].trim(), open, parts))
}

/// The innermost field in which two values differ: its path, as `.a.b`, and both texts.
pub fn narrowed<'a>(a: &'a str, b: &'a str) -> (String, &'a str, &'a str) {
    let inner = || {
        let ((name, '{', ours), (other, '{', theirs)) = (split(a)?, split(b)?) else {
            return None;
        };
        let (ours, theirs) = ours
            .into_iter()
            .zip(theirs)
            .find(|(a, b)| a != b)
            .filter(|_| name == other && !name.is_empty())?;
        let ((field, ours), (_, theirs)) = (ours.split_once(": ")?, theirs.split_once(": ")?);
        let (path, ours, theirs) = narrowed(ours, theirs);
        Some((format!(".{field}{path}"), ours, theirs))
    };
    inner().unwrap_or((String::new(), a, b))
}

/// The text with `_` for each field in which two others of the same shape differ.
pub fn masked(text: &str, one: &str, other: &str) -> String {
    let by_field = || {
        let ((name, open, parts), (_, _, ones), (_, _, others)) =
            (split(text)?, split(one)?, split(other)?);
        let mask = |((part, one), other): ((&str, &str), &str)| match [part, one, other]
            .map(|it| it.split_once(": ").filter(|_| open == '{'))
        {
            [Some((field, part)), Some((_, one)), Some((_, other))] => {
                format!("{field}: {}", masked(part, one, other))
            }
            _ => masked(part, one, other),
        };
        let fits = !name.is_empty() && parts.len() == ones.len() && parts.len() == others.len();
        let parts = fits.then(|| {
            parts
                .into_iter()
                .zip(ones)
                .zip(others)
                .map(mask)
                .collect::<Vec<_>>()
                .join(", ")
        })?;
        Some(if open == '{' {
            format!("{name} {{ {parts} }}")
        } else {
            format!("{name}({parts})")
        })
    };
    if one == other {
        text.to_owned()
    } else {
        by_field().unwrap_or("_".to_owned())
    }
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
        let all = |parts: &[&str], of_type: &dyn Fn(usize) -> Option<Type>| {
            let parts = parts
                .iter()
                .enumerate()
                .map(|(at, part)| self.code(part, of_type(at).as_ref()));
            Some(parts.collect::<Option<Vec<_>>>()?.join(", "))
        };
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
                Some(format!("[{}]", all(&parts, &|_| element.clone())?))
            }
            Some(("", '[', parts)) => Some(format!(
                "vec![{}]",
                all(&parts, &|_| arguments.first().cloned())?
            )),
            Some(("", '{', parts)) => parts.is_empty().then(|| "Default::default()".to_owned()),
            Some((head @ ("" | "Some" | "Ok"), '(', parts)) => Some(format!(
                "{head}({})",
                all(&parts, &|at| arguments.get(at).cloned())?
            )),
            Some((head, open, parts)) => self.named(head, name, Some((open, parts))),
        }
    }

    /// A struct, or a variant of the enum called `type_name`.
    fn named(
        &self,
        head: &str,
        type_name: Option<&str>,
        fields: Option<(char, Vec<&str>)>,
    ) -> Option<String> {
        let definitions = || {
            self.inventory
                .files
                .iter()
                .flat_map(|file| &file.items.types)
        };
        let is_it = |it: &&TypeDefinition| {
            if it.is_enum {
                Some(it.name.as_str()) == type_name
            } else {
                it.name == head
            }
        };
        let Some(definition) = definitions().find(is_it) else {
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
        let field = |(at, part): (usize, &str)| {
            let of_type = variant
                .and_then(|variant| variant.fields.get(at))
                .map(|field| &field.of_type);
            match part.split_once(": ").filter(|_| open == '{') {
                Some((name, value)) => Some(format!("{name}: {}", self.code(value, of_type)?)),
                None => self.code(part, of_type),
            }
        };
        let fields = parts
            .into_iter()
            .enumerate()
            .map(field)
            .collect::<Option<Vec<_>>>()?
            .join(", ");
        Some(if open == '{' {
            format!("{path} {{ {fields} }}")
        } else {
            format!("{path}({fields})")
        })
    }
}
