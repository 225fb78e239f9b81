mod failure;
mod model;
mod parallel;
mod process;
mod runtime;
mod store;
