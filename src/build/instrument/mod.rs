//! Inventory -> Plan: the places where we add code, and the text of the files with that code in.
//!
//! No edit adds or removes a line break, so every line keeps its number.

mod at_hand;
pub mod compile_time;
pub mod description;
mod guard;
mod includes;
mod leaves;
mod memory;
mod plan;
mod recipe;
mod repair;
mod site;
mod splice;
mod values;

#[cfg(test)]
mod tests;

pub use leaves::Leaves;
pub use memory::{Memory, Repairs};
pub use plan::Plan;
pub use repair::{Blame, CompileError};
pub use site::{Ability, Form, Site, SiteKind, runtime_path};
pub use splice::{Edit, Rendering};
