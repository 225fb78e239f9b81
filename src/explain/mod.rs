//! Findings -> why each is one, a patch that mends it, and what it does to real work. Pure.
//!
//! It makes a plan that watches values, and reads what the runs of that plan wrote down. `engine` does the running.

pub mod battery;
mod calls;
pub mod cause;
pub mod damage;
mod debug_text;
mod effects;
pub mod mend;
pub mod sites;
#[cfg(test)]
mod tests;

pub use calls::Call;
