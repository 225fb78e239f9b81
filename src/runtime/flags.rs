//! How the runtime is compiled, by the build script and by the tool alike.

pub const FLAGS: [&str; 7] = [
    "--crate-name=discover_rt",
    "--crate-type=rlib",
    "--edition=2021",
    "--cfg=discover_runtime",
    "--cap-lints=allow",
    "-Copt-level=2",
    "-Ccodegen-units=1",
];
