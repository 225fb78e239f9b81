//! Decides where we add code, and writes the text of the files with that code in.
//!
//! A [`Plan`] holds one [`Site`] for each place. `guard`, `templates`, `values` and `includes` write the forms that a site
//! can take, and `recipe` writes the expressions in them, with the help of `known_types` and `type_names`.
//! `splice` applies the current forms to a file. `repair` steps a site
//! down when the compiler rejects it, and `memory` carries the slots and the repairs over to the next run.
//!
//! No edit adds or removes a line break, so every line keeps its number.

mod at_hand;
pub mod compile_time;
pub mod description;
mod guard;
mod includes;
mod known_types;
pub mod leaves;
mod memory;
mod plan;
mod recipe;
mod repair;
mod site;
mod splice;
mod templates;
mod type_names;
mod values;

#[cfg(test)]
mod tests;

pub use memory::{Memory, Repairs};
pub use plan::Plan;
pub use repair::{Blame, CompileError};
pub use site::{Ability, Form, Site, SiteKind, runtime_path};
pub use splice::{Edit, Rendering};
pub use templates::{Expanded, Matched};
