//! Writes the expression that builds a value of a type.
//!
//! The compiler picks the values. The text of a type only tells us where to give it a part at a
//! time, and where `self`, an argument or a configured value applies.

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
}

/// Where a value is needed.
pub struct Context<'a> {
    pub recipes: &'a Recipes<'a>,
    pub file: &'a SourceFile,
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
        };
        for file in &inventory.files {
            recipes.defined.extend(
                file.items
                    .types
                    .iter()
                    .map(|definition| definition.name.as_str()),
            );
            for alias in file.items.aliases.iter().filter(|_| !file.is_test) {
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
        let runtime = super::runtime_path(self.file);
        let receiver = || self.receiver(written).filter(|_| may_use_input);
        if let Some(recipe) = self.configured(written, slot).or_else(receiver) {
            return recipe;
        }
        let inner = |part: &Type, may_use_input| {
            self.peel(part, &format!("{slot}.inner()"), depth + 1, may_use_input)
        };
        let if_configured = |part: &Type, combinator| {
            Some(inner(part, false))
                .filter(|recipe| recipe.is_configured)
                .map(|recipe| recipe.inside(runtime, combinator))
        };
        let resolved = self.resolve(written);
        let peeled = match &resolved.shape {
            _ if depth == DEEPEST => None,
            Shape::Named { arguments, .. } => match (resolved.name(), arguments.as_slice()) {
                (Some(name), _) if self.recipes.defined.contains(name) => None,
                (Some("Result"), [value, ..]) => {
                    Some(inner(value, may_use_input).inside(runtime, "ok"))
                }
                (Some("Option"), [value]) => {
                    Some(inner(value, may_use_input).inside(runtime, "some"))
                }
                (Some("Poll"), [value]) => {
                    Some(inner(value, may_use_input).inside(runtime, "polled"))
                }
                (Some("Vec"), [element]) => if_configured(element, "collection"),
                (Some("Box" | "Rc" | "Arc"), [value]) => if_configured(value, "pointer"),
                _ => None,
            },
            Shape::Reference { exclusive, to } => {
                if_configured(to, if *exclusive { "exclusive" } else { "shared" })
            }
            Shape::Tuple(parts) if (2..=WIDEST_TUPLE).contains(&parts.len()) => {
                Some(self.tuple(parts, slot, depth, may_use_input))
            }
            _ => None,
        };
        peeled.unwrap_or_else(|| self.leaf(written, slot, may_use_input))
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
        let runtime = super::runtime_path(self.file);
        let parameters = self
            .function
            .filter(|_| may_use_input && !always_has_values(written))
            .map(|f| &f.parameters);
        let mut names = parameters
            .into_iter()
            .flatten()
            .filter(|(_, given)| self.can_be(given, written))
            .map(|(name, _)| name);
        let fallback = match (names.next(), names.next()) {
            (Some(first), Some(second)) => {
                format!("either([{first:?}, {second:?}], {first}, {second})")
            }
            (Some(only), None) => format!("given({only:?}, {only})"),
            // An `Option` has a value without it, and a second that is equal to the body would read as a gap.
            _ => match self
                .function
                .filter(|_| parameters.is_some() && !self.is_optional())
                .and_then(|it| at_hand::code(self.file, it, written, slot))
            {
                Some(code) => code,
                None => return Recipe::pick(slot),
            },
        };
        Recipe {
            code: format!("{runtime}::or({slot}.pick(), {runtime}::{fallback})"),
            is_configured: false,
        }
    }

    fn is_optional(&self) -> bool {
        self.function
            .is_some_and(|function| self.resolve(&function.returns).code.contains("Option<"))
    }

    /// `self`, untouched, if that is the type. A default would lose what earlier calls have set.
    fn receiver(&self, written: &Type) -> Option<Recipe> {
        let function = self.function?;
        let is_self = |written: &Type| {
            written.code == "Self" || self.owner.is_some_and(|owner| self.can_be(owner, written))
        };
        let fits = match (function.receiver?, &self.resolve(written).shape) {
            (Receiver::Value, _) => is_self(written),
            (
                Receiver::Exclusive,
                Shape::Reference {
                    exclusive: true,
                    to,
                },
            ) => is_self(to),
            (Receiver::Typed, _) => function
                .parameters
                .first()
                .is_some_and(|(_, given)| self.is_same(given, written)),
            _ => false,
        };
        let code = format!("{}::given(\"self\", self)", super::runtime_path(self.file));
        fits.then_some(Recipe {
            code,
            is_configured: false,
        })
    }

    fn configured(&self, written: &Type, slot: &str) -> Option<Recipe> {
        let applies = |value: &&ConfiguredValue| {
            value
                .package
                .as_ref()
                .is_none_or(|package| *package == self.file.package)
                && self
                    .meanings(written)
                    .any(|meaning| names_it(&value.of_type, meaning))
        };
        let made = format!("{}::Made::Some", super::runtime_path(self.file));
        let body = match self
            .recipes
            .configured
            .iter()
            .find(applies)?
            .expressions
            .as_slice()
        {
            [first, second] => {
                format!(
                    "{made}(if __b.choose({first:?}, {second:?}) {{ {second} }} else {{ {first} }})"
                )
            }
            only => format!("{{ __b.say({0:?}); {made}({0}) }}", only.first()?),
        };
        Some(Recipe {
            code: format!("{slot}.configured(|__b| {body})"),
            is_configured: true,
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
        let name = path.last().filter(|_| arguments.is_empty())?;
        if written.code == "Self" {
            return self.owner;
        }
        let aliases = self.recipes.aliases.get(name.as_str())?;
        let in_package = || {
            aliases
                .iter()
                .filter(|(file, _)| file.package == self.file.package)
                .map(|(_, alias)| *alias)
        };
        let module = match &path[..path.len() - 1] {
            [] => self.module,
            [.., last] if last == "crate" => "",
            [.., last] => last,
        };
        let named = in_package().filter(|alias| {
            alias.module == module
                || path.len() > 1 && alias.module.ends_with(&format!("::{module}"))
        });
        let imported = in_package()
            .filter(|_| path.len() == 1 && !self.recipes.defined.contains(name.as_str()));
        only_one(named)
            .or_else(|| only_one(imported))
            .map(|alias| &alias.stands_for)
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
        let (a, b) = (self.resolve(a), self.resolve(b));
        let same = |a: &Type, b: &Type| depth > 0 && self.is_same_within(a, b, depth - 1);
        let all_same =
            |a: &[Type], b: &[Type]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b));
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
            ) => p == q && all_same(a, b),
            (
                Shape::Reference {
                    exclusive: x,
                    to: a,
                },
                Shape::Reference {
                    exclusive: y,
                    to: b,
                },
            ) => x == y && same(a, b),
            (Shape::Tuple(a), Shape::Tuple(b)) => all_same(a, b),
            (Shape::Other, Shape::Other) => a.code == b.code,
            _ => false,
        }
    }
}

fn only_one<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// Whether a configured type names a written one. Either may have more of the path than the
/// other, and one configured without arguments stands for all.
fn names_it(configured: &Type, written: &Type) -> bool {
    let all =
        |a: &[Type], b: &[Type]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| names_it(a, b));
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
            let is_relative = |part: &&String| ["crate", "super", "self"].contains(&part.as_str());
            let (p, q) = (
                p.iter().rev().take_while(|part| !is_relative(part)),
                q.iter().rev().take_while(|part| !is_relative(part)),
            );
            p.zip(q).all(|(p, q)| p == q) && (a.is_empty() || all(a, b))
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
        (Shape::Tuple(a), Shape::Tuple(b)) => all(a, b),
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
