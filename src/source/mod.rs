//! Every fact that we read from the user's files, before anything is built or run.
//!
//! `workspace` asks cargo what there is, and `config` reads our tables in its manifests. `scan` parses the source into
//! an `Inventory`, and `select` marks what is left out. A [`Project`] holds all of that. `diff` and `narrowing` turn a
//! change into the functions that it can affect. Other folders ask here, and never search the user's text themselves.

pub mod config;
pub mod diff;
pub mod effects;
mod function;
mod names;
pub mod narrowing;
mod project;
mod rust_type;
pub mod scan;
pub mod select;
pub mod shared_state;
pub mod workspace;

pub use function::{Bytes, Minor, Place, ReturnKind, SkipReason};
pub use names::{ALL, ByType, CrateName, DOC, FunctionKey, INTEGRATION, TestKey, TestType, UNIT};
pub use project::{FunctionChoice, Project};
pub use rust_type::{ConfiguredValue, Shape, Type, is_primitive};
pub use scan::words_of;
pub use select::Shard;
