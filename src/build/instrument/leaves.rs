//! For a function that has no value: guesses which part of its type lacks one, so that the user can give it.

use std::collections::HashMap;

use crate::source::scan::{Field, Function, Inventory, TypeDefinition};
use crate::source::{Shape, Type, is_primitive};

/// These have a value whatever they hold.
const NEVER_LACKING: &str = "str String Vec VecDeque Option HashMap HashSet BTreeMap BTreeSet PhantomData Path PathBuf \
    OsStr OsString Duration Cow Range Ordering File";
/// These have one if their first argument has.
const WRAPPERS: [&str; 8] = [
    "Result", "Box", "Rc", "Arc", "Cell", "RefCell", "Mutex", "RwLock",
];
const DEEPEST: usize = 8;

pub struct Leaves<'a>(HashMap<&'a str, &'a TypeDefinition>);

enum Lack {
    Parameter,
    Named(String),
}

impl<'a> Leaves<'a> {
    pub fn new(inventory: &'a Inventory) -> Self {
        Leaves(
            inventory
                .files
                .iter()
                .flat_map(|file| &file.items.types)
                .map(|it| (it.name.as_str(), it))
                .collect(),
        )
    }

    /// Empty for a type parameter, which cannot be given a value.
    pub fn of(&self, function: &Function) -> String {
        let whole = if function.returns.code == "Self" {
            function.owner.as_ref()
        } else {
            Some(&function.returns)
        };
        match whole.and_then(|whole| self.lack(whole, function.owner.as_ref(), 0)) {
            Some(Lack::Named(name)) => name,
            Some(Lack::Parameter) => String::new(),
            None => unwrapped(function),
        }
    }

    fn lack(&self, written: &Type, owner: Option<&Type>, depth: usize) -> Option<Lack> {
        match &written.shape {
            _ if depth > DEEPEST => None,
            _ if written.is_parameter() => Some(Lack::Parameter),
            _ if written.code == "Self" => owner.map_or(Some(Lack::Parameter), |owner| {
                self.lack(owner, None, depth + 1)
            }),
            Shape::Reference { to, .. } if to.code.starts_with("dyn ") => {
                Some(Lack::Named(written.code.clone()))
            }
            Shape::Reference { to, .. } => self.lack(to, owner, depth + 1),
            Shape::Tuple(parts) => parts
                .iter()
                .find_map(|part| self.lack(part, owner, depth + 1)),
            Shape::Named { path, arguments } => {
                match (written.name().unwrap_or_default(), arguments.first()) {
                    (name, _) if self.0.contains_key(name) => self.in_fields(self.0[name], depth),
                    (name, _) if never_lacks(name) => None,
                    ("Box" | "Rc" | "Arc" | "Pin", Some(first)) if first.code.contains("dyn ") => {
                        Some(Lack::Named(written.code.clone()))
                    }
                    (name, Some(first)) if WRAPPERS.contains(&name) => {
                        self.lack(first, owner, depth + 1)
                    }
                    _ => Some(Lack::Named(path.join("::"))),
                }
            }
            _ if written.code.starts_with('[') => None,
            _ => Some(Lack::Named(written.code.clone())),
        }
    }

    fn in_field(&self, field: &Field, definition: &TypeDefinition, depth: usize) -> Option<Lack> {
        if definition.parameters.contains(&field.of_type.code) {
            Some(Lack::Parameter)
        } else {
            self.lack(&field.of_type, None, depth + 1)
        }
    }

    fn in_fields(&self, definition: &TypeDefinition, depth: usize) -> Option<Lack> {
        // A field under a `cfg` may not be there at all, so it is never blamed.
        let lacks: Option<Vec<Lack>> = definition
            .variants
            .iter()
            .map(|variant| {
                variant
                    .fields
                    .iter()
                    .filter(|field| field.conditions.is_empty())
                    .find_map(|field| self.in_field(field, definition, depth))
            })
            .collect();
        match lacks?.into_iter().next() {
            // A pointer or a parameter cannot be given, but the type that holds it can.
            Some(Lack::Named(name)) if !name.starts_with('*') && !name.contains("NonNull") => {
                Some(Lack::Named(name))
            }
            _ => Some(Lack::Named(definition.name.clone())),
        }
    }
}

/// The name of the function's type, without a `Result`, a `Box` or the like around it.
pub fn unwrapped(function: &Function) -> String {
    let mut written = &function.returns;
    while let Shape::Named { arguments, .. } = &written.shape
        && let (Some(name), Some(first)) = (written.name(), arguments.first())
        && (WRAPPERS.contains(&name) || ["Option", "Vec"].contains(&name))
    {
        written = first;
    }
    let written = function
        .owner
        .as_ref()
        .filter(|_| written.code == "Self")
        .unwrap_or(written);
    written.name().unwrap_or(&written.code).to_owned()
}

/// Whether a type of this name has a value, whatever it holds.
pub fn never_lacks(name: &str) -> bool {
    is_primitive(name)
        || name.starts_with("NonZero")
        || NEVER_LACKING.split_whitespace().any(|known| known == name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_leaf_is_named_and_a_type_parameter_never() {
        let inventory = crate::source::scan::tests::inventory(
            "struct Shop { name: String, till: Box<Till> } struct Till(u8, db::Pool); struct Raw<T>(*const T);
             impl Shop { fn open() -> io::Result<(u8, Self)> { f() } } fn raw<T>() -> Raw<T> { f() } fn any<T>() -> &T::Item { f() }",
        );
        let leaves = super::Leaves::new(&inventory);
        assert_eq!(
            Vec::from_iter(inventory.functions().map(|(_, it)| leaves.of(it))),
            ["db::Pool", "Raw", ""]
        );
    }
}
