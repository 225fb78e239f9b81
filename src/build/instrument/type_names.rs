//! What the name of a type stands for, and whether two types are the same, as far as the text tells.

use std::collections::{HashMap, HashSet};

use crate::source::scan::{Alias, Inventory};
use crate::source::{Shape, Type, words_of};

/// Aliases can be cyclic in code that is not compiled.
pub const DEEPEST: usize = 8;
const DESCRIPTORS: [&str; 5] = ["RawFd", "RawHandle", "RawSocket", "RawPid", "pid_t"];

/// The types and aliases of the whole workspace.
pub struct TypeNames<'a> {
    /// By name, each with its package.
    aliases: HashMap<&'a str, Vec<(&'a str, &'a Alias)>>,
    defined: HashSet<&'a str>,
}

/// The place from which a name is read.
#[derive(Clone, Copy)]
pub struct Viewpoint<'a> {
    pub names: &'a TypeNames<'a>,
    pub package: &'a str,
    pub module: &'a str,
    /// What `Self` stands for.
    pub owner: Option<&'a Type>,
}

impl<'a> TypeNames<'a> {
    pub fn new(inventory: &'a Inventory) -> Self {
        let mut aliases: HashMap<_, Vec<_>> = HashMap::new();
        for file in inventory.files.iter().filter(|file| !file.is_test) {
            for alias in &file.items.aliases {
                aliases
                    .entry(alias.name.as_str())
                    .or_default()
                    .push((&*file.package, alias));
            }
        }
        let definitions = inventory.files.iter().flat_map(|file| &file.items.types);
        TypeNames {
            aliases,
            defined: definitions.map(|each| each.name.as_str()).collect(),
        }
    }

    pub fn defines(&self, name: &str) -> bool {
        self.defined.contains(name)
    }
}

impl<'a> Viewpoint<'a> {
    /// The type, then what it stands for, and so on.
    pub fn meanings(self, written: &'a Type) -> impl Iterator<Item = &'a Type> {
        std::iter::successors(Some(written), move |current| self.stands_for(current)).take(DEEPEST)
    }

    pub fn resolve(self, written: &'a Type) -> &'a Type {
        self.meanings(written).last().unwrap_or(written)
    }

    fn stands_for(&self, written: &Type) -> Option<&'a Type> {
        let Shape::Named { path, arguments } = &written.shape else {
            return None;
        };
        if !arguments.is_empty() {
            return None;
        }
        let name = path.last()?;
        if written.code == "Self" {
            return self.owner;
        }
        let aliases = self.names.aliases.get(name.as_str())?;
        let in_package = aliases
            .iter()
            .filter(|(package, _)| *package == self.package)
            .map(|(_, alias)| *alias);
        let module = match &path[..path.len() - 1] {
            [] => self.module,
            [.., last] if last == "crate" => "",
            [.., last] => last,
        };
        let named = in_package.clone().filter(|alias| {
            alias.module == module
                || path.len() > 1 && alias.module.ends_with(&format!("::{module}"))
        });
        let may_be_imported = path.len() == 1 && !self.names.defines(name);
        let alias = match only_one(named) {
            Some(alias) => alias,
            None if may_be_imported => only_one(in_package)?,
            None => return None,
        };
        Some(&alias.stands_for)
    }

    /// Whether it is, or holds, a number that names a file or a process. Code would close or end the one that we made up.
    pub fn holds_descriptor(self, written: &'a Type) -> bool {
        self.holds_descriptor_within(written, DEEPEST)
    }

    fn holds_descriptor_within(self, written: &'a Type, depth: usize) -> bool {
        let holds = |part| depth > 0 && self.holds_descriptor_within(part, depth - 1);
        self.meanings(written).any(|it| match &it.shape {
            Shape::Named { arguments, .. } => {
                it.name().is_some_and(|name| DESCRIPTORS.contains(&name))
                    || arguments.iter().any(holds)
            }
            Shape::Reference { to, .. } => holds(to),
            Shape::Tuple(parts) => parts.iter().any(holds),
            Shape::Opaque { binding, .. } => binding.as_deref().is_some_and(holds),
            Shape::Other => words_of(&it.code).any(|word| DESCRIPTORS.contains(&word)),
        })
    }

    /// Whether a value of the one type can be returned as the other.
    pub fn can_be(&self, given: &Type, written: &Type) -> bool {
        self.is_same(given, written)
            && (given.code.contains("'static") || !written.code.contains("'static"))
    }

    /// Whether two types are the same but for lifetimes.
    pub fn is_same(&self, a: &Type, b: &Type) -> bool {
        self.is_same_within(a, b, DEEPEST)
    }

    fn is_same_within(&self, a: &Type, b: &Type, depth: usize) -> bool {
        let a = self.resolve(a);
        let b = self.resolve(b);
        match (&a.shape, &b.shape) {
            (
                Shape::Named {
                    path: p,
                    arguments: a,
                },
                Shape::Named {
                    path: q,
                    arguments: b,
                },
            ) => p == q && self.are_same_parts(a, b, depth),
            (
                Shape::Reference {
                    exclusive: x,
                    to: a,
                },
                Shape::Reference {
                    exclusive: y,
                    to: b,
                },
            ) => x == y && self.is_same_part(a, b, depth),
            (Shape::Tuple(a), Shape::Tuple(b)) => self.are_same_parts(a, b, depth),
            (Shape::Other, Shape::Other) => a.code == b.code,
            _ => false,
        }
    }

    fn is_same_part(&self, a: &Type, b: &Type, depth: usize) -> bool {
        depth > 0 && self.is_same_within(a, b, depth - 1)
    }

    fn are_same_parts(&self, a: &[Type], b: &[Type], depth: usize) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.is_same_part(a, b, depth))
    }
}

fn only_one<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}

/// Whether a configured type names a written one. Either may have more of the path than the
/// other, and one configured without arguments stands for all.
pub fn names_it(configured: &Type, written: &Type) -> bool {
    match (&configured.shape, &written.shape) {
        (
            Shape::Named {
                path: p,
                arguments: a,
            },
            Shape::Named {
                path: q,
                arguments: b,
            },
        ) => {
            let mut pairs = from_the_end(p).zip(from_the_end(q));
            pairs.all(|(p, q)| p == q) && (a.is_empty() || names_all(a, b))
        }
        (
            Shape::Reference {
                exclusive: x,
                to: a,
            },
            Shape::Reference {
                exclusive: y,
                to: b,
            },
        ) => x == y && names_it(a, b),
        (Shape::Tuple(a), Shape::Tuple(b)) => names_all(a, b),
        _ => configured.code == written.code,
    }
}

fn names_all(configured: &[Type], written: &[Type]) -> bool {
    configured.len() == written.len() && configured.iter().zip(written).all(|(a, b)| names_it(a, b))
}

/// The parts of a path, last first, as far back as any `crate`, `super` or `self`.
fn from_the_end(path: &[String]) -> impl Iterator<Item = &String> {
    path.iter()
        .rev()
        .take_while(|part| !["crate", "super", "self"].contains(&part.as_str()))
}
