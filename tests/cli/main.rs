//! Tests each feature through the real binary, on real projects.

mod building;
mod cases;
mod compare;
mod configuration;
mod deep;
mod errors;
mod explain;
mod findings;
mod freshness;
mod gates;
mod html;
mod kinds;
mod layout;
mod reach;
mod released;
mod reports;
mod rooms;
mod safety;
mod saved_runs;
mod scheduling;
mod set_ups;
mod stryker;
mod support;
mod trust;
mod values;
