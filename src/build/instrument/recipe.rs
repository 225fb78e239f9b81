//! Writes the expression that builds a value of a type.
//!
//! The compiler picks the values. The text of a type only tells us where to give it a part at a
//! time, and where `self`, an argument or a configured value applies.

use crate::build::instrument::known_types;
use crate::build::instrument::known_types::KnownTypes;
use std::collections::{HashMap, HashSet};

use super::at_hand;
use crate::source::scan::{Alias, Function, Inventory, Receiver, SourceFile};
use crate::source::{ConfiguredValue, Shape, Type, is_primitive};

/// The runtime has tuples up to this size.
const WIDEST_TUPLE: usize = 6;
/// Aliases can be cyclic in code that is not compiled.
const DEEPEST: usize = 8;

/// What is known of the whole workspace.
pub struct Recipes<'a> {
    configured: &'a [ConfiguredValue],
    aliases: HashMap<&'a str, Vec<(&'a SourceFile, &'a Alias)>>,
    defined: HashSet<&'a str>,
    /// The crates with known types that each package names.
    used_crates: HashSet<(&'a str, &'static str)>,
}

/// Where a value is needed.
pub struct Context<'a> {
    pub recipes: &'a Recipes<'a>,
    pub file: &'a SourceFile,
    /// The path of the runtime crate.
    pub runtime: &'static str,
    pub module: &'a str,
    pub function: Option<&'a Function>,
    /// What `Self` stands for.
    pub owner: Option<&'a Type>,
}

/// An expression of the runtime's `Make` trait.
#[derive(Clone, PartialEq)]
pub struct Recipe {
    pub code: String,
    pub is_configured: bool,
}

impl<'a> Recipes<'a> {
    pub fn new(inventory: &'a Inventory, configured: &'a [ConfiguredValue]) -> Self {
        let mut recipes = Recipes {
            configured,
            aliases: HashMap::new(),
            defined: HashSet::new(),
            used_crates: HashSet::new(),
        };
        for file in &inventory.files {
            recipes.defined.extend(
                file.items
                    .types
                    .iter()
                    .map(|definition| definition.name.as_str()),
            );
            if file.is_test {
                continue;
            }
            let named = known_types::CRATES.into_iter().filter(|name| {
                file.text.contains(&format!("\nuse {name}::"))
                    || file.text.starts_with(&format!("use {name}::"))
            });
            recipes
                .used_crates
                .extend(named.map(|name| (&*file.package, name)));
            for alias in &file.items.aliases {
                recipes
                    .aliases
                    .entry(&alias.name)
                    .or_default()
                    .push((file, alias));
            }
        }
        recipes
    }
}

impl Recipe {
    /// One pick of the whole type.
    pub fn pick(slot: &str) -> Recipe {
        Recipe {
            code: format!("{slot}.pick()"),
            is_configured: false,
        }
    }

    pub fn inside(self, runtime: &str, combinator: &str) -> Recipe {
        Recipe {
            code: format!("{runtime}::{combinator}({})", self.code),
            ..self
        }
    }
}

impl<'a> Context<'a> {
    /// The recipe for `written`, whose slot is the expression `slot`.
    pub fn recipe(&self, written: &Type, slot: &str) -> Recipe {
        self.peel(written, slot, 0, true)
    }

    /// A recipe that is a plain function, as the runtime's adapters need.
    pub fn plain_recipe(&self, written: &Type, slot: &str) -> Recipe {
        self.configured(written, slot)
            .unwrap_or_else(|| Recipe::pick(slot))
    }

    fn peel(&self, written: &Type, slot: &str, depth: usize, may_use_input: bool) -> Recipe {
        if let Some(recipe) = self.configured(written, slot) {
            return recipe;
        }
        if may_use_input && let Some(recipe) = self.receiver(written) {
            return recipe;
        }
        let resolved = self.resolve(written);
        let peeled = match &resolved.shape {
            _ if depth == DEEPEST => None,
            Shape::Named { arguments, .. } => match (resolved.name(), arguments.as_slice()) {
                (Some(name), _) if self.recipes.defined.contains(name) => None,

                (Some("Result"), [value, ..]) => {
                    Some(self.wrapped(value, "ok", slot, depth, may_use_input))
                }
                (Some("Option"), [value]) => {
                    Some(self.wrapped(value, "some", slot, depth, may_use_input))
                }
                (Some("Poll"), [value]) => {
                    Some(self.wrapped(value, "polled", slot, depth, may_use_input))
                }
                (Some("Vec"), [element]) => {
                    self.wrapped_if_configured(element, "collection", slot, depth)
                }
                (Some("Box" | "Rc" | "Arc"), [value]) => {
                    self.wrapped_if_configured(value, "pointer", slot, depth)
                }
                _ => self.known(resolved, slot, depth),
            },
            Shape::Reference { exclusive, to } => {
                let combinator = if *exclusive { "exclusive" } else { "shared" };
                self.wrapped_if_configured(to, combinator, slot, depth)
            }
            Shape::Tuple(parts) if (2..=WIDEST_TUPLE).contains(&parts.len()) => {
                Some(self.tuple(parts, slot, depth, may_use_input))
            }
            _ => None,
        };
        peeled.unwrap_or_else(|| self.leaf(written, slot, may_use_input))
    }

    /// The recipe for the one part of a type, inside the runtime's `combinator` that builds the whole from it.
    fn wrapped(
        &self,
        part: &Type,
        combinator: &str,
        slot: &str,
        depth: usize,
        may_use_input: bool,
    ) -> Recipe {
        self.peel(part, &format!("{slot}.inner()"), depth + 1, may_use_input)
            .inside(self.runtime, combinator)
    }

    fn wrapped_if_configured(
        &self,
        part: &Type,
        combinator: &str,
        slot: &str,
        depth: usize,
    ) -> Option<Recipe> {
        let recipe = self.wrapped(part, combinator, slot, depth, false);
        recipe.is_configured.then_some(recipe)
    }

    fn tuple(&self, parts: &[Type], slot: &str, depth: usize, may_use_input: bool) -> Recipe {
        let mut tuple = Recipe {
            code: "(".to_owned(),
            is_configured: false,
        };
        for (at, part) in parts.iter().enumerate() {
            // An input can be moved only once, so parts of one type cannot all have it.
            let is_first_of_type = !parts[..at]
                .iter()
                .any(|earlier| self.is_same(earlier, part));
            let recipe = self.peel(
                part,
                &format!("{slot}.parts().{at}"),
                depth + 1,
                may_use_input && is_first_of_type,
            );
            tuple.code += &format!("{}, ", recipe.code);
            tuple.is_configured |= recipe.is_configured;
        }
        tuple.code.push(')');
        tuple
    }

    /// The compiler's pick, or else the arguments of that type.
    fn leaf(&self, written: &Type, slot: &str, may_use_input: bool) -> Recipe {
        let runtime = self.runtime;
        let Some(function) = self.function else {
            return Recipe::pick(slot);
        };
        if !may_use_input || always_has_values(written) {
            return Recipe::pick(slot);
        }
        let mut names = function
            .parameters
            .iter()
            .filter(|(_, given)| self.can_be(given, written))
            .map(|(name, _)| name);
        let fallback = match (names.next(), names.next()) {
            (Some(first), Some(second)) => {
                format!("either([{first:?}, {second:?}], {first}, {second})")
            }
            (Some(only), None) => format!("given({only:?}, {only})"),
            // An `Option` already has a value, and a second one that equals the body would be reported as a gap.
            _ if self.is_optional(written) => return Recipe::pick(slot),
            _ => match at_hand::code(self.file, self.runtime, function, written, slot) {
                Some(code) => code,
                None => return self.picked_or_fixed(function, written, slot),
            },
        };
        Recipe {
            code: format!("{runtime}::or({slot}.pick(), {runtime}::{fallback})"),
            is_configured: false,
        }
    }

    /// The compiler's pick, or else, for another crate's type, a fixed value that the body writes.
    fn picked_or_fixed(&self, function: &Function, written: &Type, slot: &str) -> Recipe {
        let has_others =
            |name| self.recipes.defined.contains(name) || super::leaves::never_lacks(name);
        let values = at_hand::fixed_values(self.file, function, written);
        if values.is_empty() || written.name().is_some_and(has_others) {
            return Recipe::pick(slot);
        }
        let (runtime, choice) = (self.runtime, known_types::choice(self.runtime, &values));
        Recipe {
            code: format!("{runtime}::or({slot}.pick(), {slot}.configured(|__b| {choice}))"),
            is_configured: false,
        }
    }

    /// Whether this part of the return type may be inside an `Option`, as far as the text tells.
    fn is_optional(&self, part: &Type) -> bool {
        let whole = self
            .function
            .map_or("", |function| &self.resolve(&function.returns).code);
        whole.split_once("Option<").is_some_and(|(before, after)| {
            !before.contains(&part.code) || after.contains(&part.code)
        })
    }

    /// `self`, untouched, if that is the type. A default would lose what earlier calls have set.
    fn receiver(&self, written: &Type) -> Option<Recipe> {
        let function = self.function?;
        let fits = match (function.receiver?, &self.resolve(written).shape) {
            (Receiver::Value, _) => self.is_self(written),
            (
                Receiver::Exclusive,
                Shape::Reference {
                    exclusive: true,
                    to,
                },
            ) => self.is_self(to),
            (Receiver::Typed, _) => function
                .parameters
                .first()
                .is_some_and(|(_, given)| self.is_same(given, written)),
            _ => false,
        };
        let code = format!("{}::given(\"self\", self)", self.runtime);
        fits.then_some(Recipe {
            code,
            is_configured: false,
        })
    }

    fn is_self(&self, written: &Type) -> bool {
        written.code == "Self" || self.owner.is_some_and(|owner| self.can_be(owner, written))
    }

    fn applies(&self, value: &ConfiguredValue, written: &Type) -> bool {
        value
            .package
            .as_ref()
            .is_none_or(|package| *package == self.file.package)
            && self
                .meanings(written)
                .any(|meaning| names_it(&value.of_type, meaning))
    }

    fn configured(&self, written: &Type, slot: &str) -> Option<Recipe> {
        let value = self
            .recipes
            .configured
            .iter()
            .find(|value| self.applies(value, written))?;
        Some(Recipe {
            code: format!(
                "{slot}.configured(|__b| {})",
                known_types::choice(self.runtime, &value.expressions)
            ),
            is_configured: true,
        })
    }

    pub fn known_types(&self) -> KnownTypes<'_> {
        let crates = self
            .recipes
            .used_crates
            .iter()
            .filter(|(package, _)| *package == self.file.package);
        KnownTypes {
            runtime: self.runtime,
            crates: crates.map(|(_, name)| *name).collect(),
            text: &self.file.text,
        }
    }

    /// The recipe for a type that has the name of a known one.
    fn known(&self, written: &Type, slot: &str, depth: usize) -> Option<Recipe> {
        let Shape::Named { arguments, path } = &written.shape else {
            return None;
        };
        let (runtime, name, known) = (self.runtime, path.last()?, self.known_types());
        if let ([inner], Some((module, maker))) = (&arguments[..], known.wrapper(name)) {
            let inner = self.peel(
                inner,
                &format!("{runtime}::slot::<{}>()", inner.code),
                depth + 1,
                false,
            );
            let opening = format!("«::{module}»{maker}(");
            return Some(Recipe {
                code: format!(
                    "{runtime}::around({opening:?}, ::{module}{maker}, {})",
                    inner.code
                ),
                ..inner
            });
        }
        Some(Recipe {
            code: format!("{runtime}::or({}, {slot}.pick())", known.maker(name, slot)?),
            is_configured: false,
        })
    }

    /// The type, then what it stands for, and so on.
    fn meanings<'t>(&'t self, written: &'t Type) -> impl Iterator<Item = &'t Type> {
        std::iter::successors(Some(written), |current| self.stands_for(current)).take(DEEPEST)
    }

    fn resolve<'t>(&'t self, written: &'t Type) -> &'t Type {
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
        let aliases = self.recipes.aliases.get(name.as_str())?;
        let in_package = aliases
            .iter()
            .filter(|(file, _)| file.package == self.file.package)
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
        let may_be_imported = path.len() == 1 && !self.recipes.defined.contains(name.as_str());
        let alias = match only_one(named) {
            Some(alias) => alias,
            None if may_be_imported => only_one(in_package)?,
            None => return None,
        };
        Some(&alias.stands_for)
    }

    /// Whether a value of the one type can be returned as the other, as far as the text tells.
    fn can_be(&self, given: &Type, written: &Type) -> bool {
        self.is_same(given, written)
            && (given.code.contains("'static") || !written.code.contains("'static"))
    }

    /// Whether two types are the same but for lifetimes, as far as the text tells.
    fn is_same(&self, a: &Type, b: &Type) -> bool {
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
fn names_it(configured: &Type, written: &Type) -> bool {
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

/// Offering arguments for these would only cost compile time, and risk an error over lifetimes.
fn always_has_values(written: &Type) -> bool {
    match &written.shape {
        Shape::Reference { to, .. } => {
            always_has_values(to) || to.code.starts_with('[') && !to.code.contains(';')
        }
        _ => {
            written.is_unit()
                || written.name().is_some_and(|name| {
                    is_primitive(name) || ["str", "String", "Vec"].contains(&name)
                })
        }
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
