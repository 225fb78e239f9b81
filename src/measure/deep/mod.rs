//! `--deep`: small changes inside the functions that came out checked.
//!
//! `settings` say which `families` to use, `changes` finds them and plans a switch for each, and `pass` builds and tries
//! that plan, just as for whole bodies.

mod changes;
mod describe;
mod families;
mod pass;
mod settings;
#[cfg(test)]
mod tests;

pub use changes::{Change, changes, switches};
pub use describe::describe;
pub use pass::{Changed, measure};
pub use settings::Settings;
