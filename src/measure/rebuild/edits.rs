//! The edits that really replace a body. Pure.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::build::instrument::description::Replacement;
use crate::source::scan::{Function, Inventory, SourceFile};
use crate::source::{ConfiguredValue, Shape, Type, is_primitive, words_of};

/// The text of each file that changes, by name. `None` if the replacement cannot be written out.
pub fn edited(
    inventory: &Inventory,
    file: &SourceFile,
    function: &Function,
    replacement: &Replacement,
) -> Option<BTreeMap<String, String>> {
    let (file, body, entry, condition) = match function.expansion {
        Some(_) => in_template(inventory, file, function)?,
        None => (file, &function.body, function.entry, ALWAYS.to_owned()),
    };
    // An early return leaves nothing unused for a lint to refuse, but would change a hidden type.
    let own = match function.returns.mentions_opaque() {
        true if condition != ALWAYS => return None,
        true => (
            entry..body.end - 1,
            replacement.code.clone() + &"\n".repeat(file.code(body).matches('\n').count()),
        ),
        false if replacement.code == "()" => {
            (entry..entry, format!("if {condition} {{ return; }}"))
        }
        false => (
            entry..entry,
            format!(
                "#[allow(unreachable_code)] if {condition} {{ return {}; }}",
                replacement.code
            ),
        ),
    };
    let mut edits: Vec<(&String, Range<usize>, String)> = vec![(&file.name, own.0, own.1)];
    edits.extend(
        replacement
            .helpers
            .iter()
            .map(|it| (&it.file, it.at..it.at, format!(" {}", it.code))),
    );
    edits.sort_by_key(|(_, range, _)| std::cmp::Reverse(range.start));
    let mut texts = BTreeMap::new();
    for (name, range, code) in edits {
        let text: &mut String = texts
            .entry(name.clone())
            .or_insert(inventory.file(name)?.text.clone());
        text.get(range.clone())?;
        text.replace_range(range, &code);
    }
    Some(texts)
}

const ALWAYS: &str = "true";

/// The file, the body and the entry of a function's template, and a condition that holds there only in that function.
fn in_template<'a>(
    inventory: &'a Inventory,
    caller: &SourceFile,
    function: &Function,
) -> Option<(&'a SourceFile, &'a Range<usize>, usize, String)> {
    let origin = function.origin.as_ref()?;
    let is_sibling = |other: &Function| {
        other
            .origin
            .as_ref()
            .is_some_and(|it| (&it.file, it.template) == (&origin.file, origin.template))
            && !std::ptr::eq(other, function)
    };
    let siblings: Vec<_> = inventory
        .functions()
        .filter(|(_, other)| is_sibling(other))
        .collect();
    let file = inventory.file(&origin.file)?;
    let body = &file.items.templates[origin.template].body;
    let condition = if siblings.is_empty() {
        ALWAYS.to_owned()
    } else {
        only_in(caller, function, &siblings)?
    };
    file.code(body)
        .starts_with('{')
        .then_some((file, body, body.start + 1, condition))
}

/// Code that is true in this expansion of a template. `None` if it would be in one of the others too.
fn only_in(
    file: &SourceFile,
    function: &Function,
    siblings: &[(&SourceFile, &Function)],
) -> Option<String> {
    let lines = &file.items.expansions[function.expansion?].lines;
    let file_name = file.path.file_name()?;
    let mut neighbours: Vec<&Function> = Vec::new();
    for (other_file, other) in siblings {
        let other_lines = &other_file.items.expansions[other.expansion?].lines;
        if other_file.name.ends_with(file_name)
            && other_lines.start() <= lines.end()
            && lines.start() <= other_lines.end()
        {
            neighbours.push(other);
        }
    }
    let mut condition =
        format!("file!().ends_with({file_name:?}) && ({lines:?}).contains(&line!())");
    let owner = function.owner.as_ref().and_then(Type::name);
    for word in [
        Some(&*function.identifier),
        owner,
        function.module.rsplit("::").next(),
    ]
    .into_iter()
    .flatten()
    {
        let count = neighbours.len();
        neighbours.retain(|other| word.is_empty() || words_of(&other.name).any(|it| it == word));
        if neighbours.len() < count {
            condition += &format!(
                " && {{ struct Here; core::any::type_name::<Here>().split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it == {word:?}) }}"
            );
        }
    }
    neighbours.is_empty().then_some(condition)
}

/// Shows whether anything runs the function.
pub fn tripwire() -> Replacement {
    Replacement {
        code: "panic!()".to_owned(),
        ..Replacement::default()
    }
}

/// One or two, from the text of the type alone. Only the compiler can say whether they fit.
pub fn replacements(function: &Function, configured: &[ConfiguredValue]) -> Vec<Replacement> {
    let returns = if function.returns.code == "Self" {
        function.owner.as_ref().unwrap_or(&function.returns)
    } else {
        &function.returns
    };
    let mut codes = [false, true]
        .map(|is_second| value(returns, is_second, configured))
        .to_vec();
    codes.dedup();
    codes
        .into_iter()
        .map(|code| Replacement {
            value: code.clone(),
            code,
            ..Replacement::default()
        })
        .collect()
}

fn value(written: &Type, is_second: bool, configured: &[ConfiguredValue]) -> String {
    let either = |first: &str, second: &str| if is_second { second } else { first }.to_owned();
    let inner = |part: &Type| value(part, is_second, configured);
    if let Some(own) = configured.iter().find(|it| it.of_type.code == written.code) {
        return either(
            &own.expressions[0],
            &own.expressions[own.expressions.len() - 1],
        );
    }
    match (&written.shape, written.name().unwrap_or_default()) {
        (Shape::Tuple(parts), _) => format!(
            "({})",
            parts.iter().map(inner).collect::<Vec<_>>().join(", ")
        ),
        (Shape::Reference { to, .. }, _) if to.code == "str" => either("\"\"", "\"A\""),
        (Shape::Reference { to, .. }, _) if to.code.starts_with('[') && !to.code.contains(';') => {
            "&[]".to_owned()
        }
        (_, "bool") => either("false", "true"),
        (_, "char") => either("' '", "'A'"),
        (_, "f32" | "f64") => either("0.0", "1.0"),
        (_, name) if is_primitive(name) => either("0", "1"),
        (_, "String") => either("String::new()", "String::from(\"A\")"),
        (_, "Vec") => "Vec::new()".to_owned(),
        (_, "Option") => "None".to_owned(),
        (Shape::Named { arguments, .. }, "Result") => {
            format!("Ok({})", arguments.first().map_or("()".to_owned(), inner))
        }
        _ => match written
            .code
            .strip_prefix('[')
            .and_then(|code| code.strip_suffix(']')?.rsplit_once("; "))
        {
            Some((element, length)) => {
                let element = Type {
                    code: element.to_owned(),
                    shape: Shape::Named {
                        path: vec![element.to_owned()],
                        arguments: Vec::new(),
                    },
                };
                format!("[{}; {length}]", inner(&element))
            }
            None => "Default::default()".to_owned(),
        },
    }
}
