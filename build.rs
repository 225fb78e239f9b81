//! Compiles the runtime ahead, for users whose compiler is the one that builds this program.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

#[path = "src/runtime/flags.rs"]
mod flags;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/runtime");
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(
        out.join("compiler.txt"),
        Command::new(&rustc).arg("-vV").output()?.stdout,
    )?;
    let library = out.join("runtime.rlib");
    if !Command::new(&rustc)
        .args(flags::FLAGS)
        .args(["src/runtime/mod.rs", "-o"])
        .arg(&library)
        .status()?
        .success()
    {
        return Err(io::Error::other("the runtime does not compile"));
    }
    Ok(())
}
