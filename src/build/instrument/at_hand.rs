//! Finds a value that a function has at hand, for a type that has no other: in an argument, from a closure, or in its body.

use std::sync::LazyLock;

use regex::Regex;

use crate::source::scan::SourceFile;
use crate::source::scan::without_texts;
use crate::source::scan::{Function, Receiver};
use crate::source::words_of;
use crate::source::{Shape, Type};

const SEQUENCES: [&str; 2] = ["Vec", "VecDeque"];

/// A call of the runtime, without its path. `slot` is that of `wanted`.
pub fn code(
    file: &SourceFile,
    runtime: &str,
    function: &Function,
    wanted: &Type,
    slot: &str,
) -> Option<String> {
    if let Some(made) = from_closure(function, wanted) {
        let body: String = file.code(&function.body).split_whitespace().collect();
        // A replacement that is the whole body would read as a gap.
        if function
            .closures
            .iter()
            .all(|(name, _)| body != format!("{{{name}()}}"))
        {
            return Some(made);
        }
    }
    let (element, borrow) = match &wanted.shape {
        Shape::Reference { to, exclusive } => (&**to, Some(*exclusive)),
        _ => (wanted, None),
    };
    if let Some(exclusive) = borrow
        && let Some(made) = from_closure(function, element)
    {
        return Some(format!(
            "{}({runtime}::{made})",
            if exclusive { "exclusive" } else { "shared" }
        ));
    }
    let owner = match function.receiver {
        Some(Receiver::Typed) => None,
        _ => function.owner.as_ref().and_then(Type::name),
    };
    let definition =
        file.items.types.iter().find(|it| {
            Some(it.name.as_str()) == owner && it.module == function.module && !it.is_enum
        });
    let fields = definition
        .into_iter()
        .flat_map(|it| &it.variants)
        .flat_map(|it| &it.fields)
        .filter(|it| it.conditions.is_empty());
    // For each source: its code, its type, and whether it is borrowed, and how.
    let fields = fields.filter_map(|field| match function.receiver? {
        Receiver::Value => None,
        receiver => Some((
            format!("self.{}", field.member),
            &field.of_type,
            Some(receiver == Receiver::Exclusive),
        )),
    });
    let parameters = function
        .parameters
        .iter()
        .map(|(name, written)| match &written.shape {
            Shape::Reference { to, exclusive } => (name.clone(), &**to, Some(*exclusive)),
            _ => (name.clone(), written, None),
        });
    let some = format!("{runtime}::Made::Some");
    parameters
        .chain(fields)
        .filter(|(_, holder, _)| holds(holder, element) && element.is_parameter())
        .find_map(|(name, _, held)| {
            let (method, end, convert) = match (borrow, held) {
                (Some(false), Some(_)) => ("iter", "", some.clone()),
                (Some(true), Some(true)) => ("iter_mut", "", some.clone()),
                (None, None) => ("into_iter", "", some.clone()),
                (None, Some(_)) => ("iter", ".clone()", format!("{slot}.cloner().pick()")),
                _ => return None,
            };
            Some(format!(
                "element(\"{name}.{method}()\", {name}.{method}(), {end:?}, {convert})"
            ))
        })
}

/// What a closure gives, or gives inside `Ok`.
fn from_closure(function: &Function, wanted: &Type) -> Option<String> {
    function.closures.iter().find_map(|(name, gives)| {
let is_ok = matches!(&gives.shape, Shape::Named { arguments, .. }
    if gives.name() == Some("Result") && arguments.first().is_some_and(|it| it.code == wanted.code));
let maker = if is_ok { "called_ok" } else { "called" };
(is_ok || gives.code == wanted.code).then(|| format!("{maker}({name:?}, {name})"))
})
}

/// Whether `holder` is a sequence or a slice of `element`.
fn holds(holder: &Type, element: &Type) -> bool {
    match &holder.shape {
        Shape::Named { arguments, .. } => {
            SEQUENCES.contains(&holder.name().unwrap_or_default())
                && arguments.first().is_some_and(|it| it.code == element.code)
        }
        _ => holder.code == format!("[{}]", element.code),
    }
}

/// The first two fixed values of a type that the body itself writes, such as `Flow::Continue` or `Tree::new(Node::Root)`.
/// They are values that the program really makes, and their names are in scope.
pub fn fixed_values(file: &SourceFile, function: &Function, wanted: &Type) -> Vec<String> {
    static VALUE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let constant = r"(?:[A-Z]\w*::[A-Z]\w*|\d+)";
        let made = format!(r"(new\({constant}?\))\s*[;,}})]");
        let variant = r"([A-Z]\w*[a-z]\w*)\s*[;,}]";
        Regex::new(&format!(r"([\w:]+)::(?:{made}|{variant})")).ok()
    });
    let Shape::Named { path, .. } = &wanted.shape else {
        return Vec::new();
    };
    let (name, body) = (path.join("::"), file.code(&function.body));
    if wanted.is_parameter() || name == "Self" || !body.contains(&format!("{name}::")) {
        return Vec::new();
    }
    let body = without_texts(body);
    // Under either word, a name may mean nothing at the top of the body.
    if words_of(&body).any(|word| ["cfg", "use"].contains(&word)) {
        return Vec::new();
    }
    let mut values = Vec::new();
    for found in VALUE
        .iter()
        .flat_map(|it| it.captures_iter(&body))
        .filter(|it| it[1] == name)
    {
        let value = found
            .get(2)
            .or(found.get(3))
            .map(|it| format!("{name}::{}", it.as_str()));
        values.extend(value.filter(|it| values.len() < 2 && !values.contains(it)));
    }
    values
}
