//! Tests each feature through the real binary, on real projects.

mod building;
mod cases;
mod configuration;
mod errors;
mod kinds;
mod safety;
mod support;
mod trust;
mod values;
