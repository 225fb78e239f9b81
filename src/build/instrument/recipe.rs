//! Writes the expression that builds a value of a type.
//!
//! The compiler picks the values. The text of a type only tells us where to give it a part at a
//! time, and where `self`, an argument or a configured value applies.

use std::collections::HashSet;

use super::at_hand;
use super::known_types::{self, KnownTypes};
use super::type_names::{DEEPEST, TypeNames, Viewpoint, names_it};
use crate::source::scan::{Function, Inventory, Receiver, SourceFile};
use crate::source::{ConfiguredValue, Shape, Type, is_primitive};

/// The runtime has tuples up to this size.
const WIDEST_TUPLE: usize = 6;

/// What is known of the whole workspace.
pub struct Recipes<'a> {
    configured: &'a [ConfiguredValue],
    names: TypeNames<'a>,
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
        let mut used_crates = HashSet::new();
        for file in inventory.files.iter().filter(|file| !file.is_test) {
            let named = known_types::CRATES.into_iter().filter(|name| {
                file.text.contains(&format!("\nuse {name}::"))
                    || file.text.starts_with(&format!("use {name}::"))
            });
            used_crates.extend(named.map(|name| (&*file.package, name)));
        }
        Recipes {
            configured,
            names: TypeNames::new(inventory),
            used_crates,
        }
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
    pub fn of_function(
        recipes: &'a Recipes<'a>,
        file: &'a SourceFile,
        function: &'a Function,
        runtime: &'static str,
    ) -> Self {
        Context {
            recipes,
            file,
            runtime,
            module: &function.module,
            function: Some(function),
            owner: function.owner.as_ref(),
        }
    }

    /// The recipe for `written`, whose slot is the expression `slot`.
    pub fn recipe(&self, written: &Type, slot: &str) -> Recipe {
        self.peel(written, slot, 0, true)
    }

    /// A recipe that is a plain function, as the runtime's adapters need.
    pub fn plain_recipe(&self, written: &Type, slot: &str) -> Recipe {
        self.configured(written, slot)
            .unwrap_or_else(|| Recipe::pick(slot))
    }

    /// Whether one pick of the whole type could make up a file descriptor or a process id.
    pub fn holds_descriptor(&self, written: &Type) -> bool {
        self.viewpoint().holds_descriptor(written)
    }

    fn viewpoint(&self) -> Viewpoint<'a> {
        Viewpoint {
            names: &self.recipes.names,
            package: &self.file.package,
            module: self.module,
            owner: self.owner,
        }
    }

    fn peel(&self, written: &Type, slot: &str, depth: usize, may_use_input: bool) -> Recipe {
        if let Some(recipe) = self.configured(written, slot) {
            return recipe;
        }
        if may_use_input && let Some(recipe) = self.receiver(written) {
            return recipe;
        }
        let resolved = self.viewpoint().resolve(written);
        let peeled = match &resolved.shape {
            _ if depth == DEEPEST => None,
            Shape::Named { arguments, .. } => match (resolved.name(), arguments.as_slice()) {
                (Some(name), _) if self.recipes.names.defines(name) => None,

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
                    self.wrapped_if_needed(element, "collection", slot, depth)
                }
                (Some("Box" | "Rc" | "Arc"), [value]) => {
                    self.wrapped_if_needed(value, "pointer", slot, depth)
                }
                _ => self.known(resolved, slot, depth),
            },
            Shape::Reference { exclusive, to } => {
                let combinator = if *exclusive { "exclusive" } else { "shared" };
                self.wrapped_if_needed(to, combinator, slot, depth)
            }
            Shape::Tuple(parts) if (2..=WIDEST_TUPLE).contains(&parts.len()) => {
                Some(self.tuple(parts, slot, depth, may_use_input))
            }
            _ => None,
        };
        match peeled {
            Some(recipe) => recipe,
            None if self.holds_descriptor(written) => Recipe {
                code: format!("{slot}.no_value()"),
                is_configured: false,
            },
            None => self.leaf(written, slot, may_use_input),
        }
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

    fn wrapped_if_needed(
        &self,
        part: &Type,
        combinator: &str,
        slot: &str,
        depth: usize,
    ) -> Option<Recipe> {
        let recipe = self.wrapped(part, combinator, slot, depth, false);
        (recipe.is_configured || self.holds_descriptor(part)).then_some(recipe)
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
                .any(|earlier| self.viewpoint().is_same(earlier, part));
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
            .filter(|(_, given)| self.viewpoint().can_be(given, written))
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
            |name| self.recipes.names.defines(name) || super::leaves::never_lacks(name);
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
        let whole = self.function.map_or("", |function| {
            &self.viewpoint().resolve(&function.returns).code
        });
        whole.split_once("Option<").is_some_and(|(before, after)| {
            !before.contains(&part.code) || after.contains(&part.code)
        })
    }

    /// `self`, untouched, if that is the type. A default would lose what earlier calls have set.
    fn receiver(&self, written: &Type) -> Option<Recipe> {
        let function = self.function?;
        let fits = match (function.receiver?, &self.viewpoint().resolve(written).shape) {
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
                .is_some_and(|(_, given)| self.viewpoint().is_same(given, written)),
            _ => false,
        };
        let code = format!("{}::given(\"self\", self)", self.runtime);
        fits.then_some(Recipe {
            code,
            is_configured: false,
        })
    }

    fn is_self(&self, written: &Type) -> bool {
        written.code == "Self"
            || self
                .owner
                .is_some_and(|owner| self.viewpoint().can_be(owner, written))
    }

    fn applies(&self, value: &ConfiguredValue, written: &Type) -> bool {
        value
            .package
            .as_ref()
            .is_none_or(|package| *package == self.file.package)
            && self
                .viewpoint()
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
