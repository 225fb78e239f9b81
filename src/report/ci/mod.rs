//! The formats for CI services. Their paths are from the top of the repository.
//!
//! `alert` chooses the functions that deserve a remark, and ranks them. Each other file writes one format, most of them
//! from those alerts.

mod alert;
pub mod badge;
pub mod diagnostics;
pub mod github;
pub mod gitlab;
pub mod junit;
pub mod markdown;
pub mod sarif;

#[cfg(test)]
mod tests;
