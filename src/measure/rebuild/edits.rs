//! The edits that really replace a body. Pure.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::build::instrument::description::Replacement;
use crate::source::scan::{Function, Inventory, SourceFile};
use crate::source::{ConfiguredValue, Shape, Type, is_primitive};

/// The text of each file that changes, by name. `None` if the replacement cannot be written out.
pub fn edited(
    inventory: &Inventory,
    file: &SourceFile,
    function: &Function,
    replacement: &Replacement,
) -> Option<BTreeMap<String, String>> {
    let (file, body, entry) = match function.expansion {
        Some(_) => own_template(inventory, function)?,
        None => (file, &function.body, function.entry),
    };
    // An early return leaves nothing unused for a lint to refuse, but would change a hidden type.
    let own = match function.returns.mentions_opaque() {
        true => (
            entry..body.end - 1,
            replacement.code.clone() + &"\n".repeat(file.code(body).matches('\n').count()),
        ),
        false if replacement.code == "()" => (entry..entry, "if true { return; }".to_owned()),
        false => (
            entry..entry,
            format!(
                "#[allow(unreachable_code)] if true {{ return {}; }}",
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

/// The file, the body and the entry of a function's template. `None` if an edit there would change other functions too.
fn own_template<'a>(
    inventory: &'a Inventory,
    function: &Function,
) -> Option<(&'a SourceFile, &'a Range<usize>, usize)> {
    let origin = function.origin.as_ref()?;
    let origins = inventory
        .functions()
        .filter_map(|(_, other)| other.origin.as_ref());
    let is_alone = origins
        .filter(|it| (&it.file, it.template) == (&origin.file, origin.template))
        .count()
        == 1;
    let file = inventory.file(&origin.file)?;
    let body = &file.items.templates[origin.template].body;
    (is_alone && file.code(body).starts_with('{')).then_some((file, body, body.start + 1))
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
