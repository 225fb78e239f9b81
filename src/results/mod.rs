//! What a run found out, and what follows from it. Nothing here builds or runs a test.
//!
//! An `Analysis` holds evidence: what each test did under each replacement. `verdicts` judges that evidence, and
//! `findings`, `ranking`, `mended` and `gate` work on the typed verdicts. `store` and `saved` keep analyses between runs,
//! and `reuse` says which outcomes still hold. `json` writes verdicts as the published report and reads them back; its
//! types are private, so no decision can rest on them.

pub mod advice;
pub mod analysis;
mod explanation;
pub mod findings;
pub mod gate;
pub mod json;
pub mod lookup;
pub mod mended;
mod outcome;
pub mod ranking;
pub mod reuse;
pub mod saved;
mod scope;
pub mod sources;
pub mod store;
pub mod verdicts;

pub use explanation::*;
pub use outcome::*;
pub use scope::*;
