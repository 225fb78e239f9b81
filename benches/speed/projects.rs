//! What the benchmark measures: pinned published crates, and generated workspaces.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::timing::run;

pub const GAMMA_RELEASE: &str = "cargo-gamma@0.4.0";
pub const MUTANTS_RELEASE: &str = "cargo-mutants@27.1.0";
const FUNCTIONS_IN_A_PACKAGE: usize = 200;

pub struct Crate {
    pub name: &'static str,
    pub version: &'static str,
}

pub const CORPUS: [Crate; 4] = [
    Crate {
        name: "semver",
        version: "1.0.28",
    },
    Crate {
        name: "hexyl",
        version: "0.17.0",
    },
    Crate {
        name: "rust-ini",
        version: "0.21.3",
    },
    Crate {
        name: "textwrap",
        version: "0.16.4",
    },
];
pub const HEAVY: [Crate; 5] = [
    Crate {
        name: "ripgrep",
        version: "15.2.0",
    },
    Crate {
        name: "regex-syntax",
        version: "0.8.12",
    },
    Crate {
        name: "indexmap",
        version: "2.15.0",
    },
    Crate {
        name: "hashbrown",
        version: "0.17.2",
    },
    Crate {
        name: "memchr",
        version: "2.8.4",
    },
];

/// Into a folder of the benchmark's own.
pub fn install(peers: &[&str], home: &Path) -> Result<()> {
    fs::create_dir_all(home)?;
    run(
        home,
        &[&["cargo", "install", "--locked", "--root", "."], peers].concat(),
    )?
    .succeeded()
    .map(drop)
}

impl Crate {
    /// A fresh copy with its tests, as a workspace of its own, with its dependencies downloaded.
    pub fn fetch(&self, home: &Path) -> Result<PathBuf> {
        let fetcher = fresh(home.join("fetcher"))?;
        let manifest = format!(
            "[workspace]\n[package]\nname = \"fetcher\"\n[lib]\npath = \"x.rs\"\n[dependencies]\n{} = \"={}\"",
            self.name, self.version
        );
        fs::write(fetcher.join("Cargo.toml"), manifest)?;
        // Unlike `cargo metadata`, this also gives a crate that has no library.
        run(
            &fetcher,
            &[
                "cargo",
                "vendor",
                "--versioned-dirs",
                "--respect-source-config",
            ],
        )?
        .succeeded()?;
        let folder = fresh(home.join(self.name))?;
        copy(
            &fetcher.join(format!("vendor/{}-{}", self.name, self.version)),
            &folder,
        )?;
        let manifest = fs::read_to_string(folder.join("Cargo.toml"))?;
        fs::write(
            folder.join("Cargo.toml"),
            if manifest.contains("\n[workspace") {
                manifest
            } else {
                manifest + "\n[workspace]\n"
            },
        )?;
        run(&folder, &["cargo", "fetch"])?.succeeded()?;
        Ok(folder)
    }

    /// Leaves only the dependencies built.
    pub fn forget_builds(&self, folder: &Path) -> Result<()> {
        run(folder, &["cargo", "clean", "--package", self.name])?.succeeded()?;
        fresh(folder.join("target/discover")).map(drop)
    }
}

/// Packages of equal size, with a test for every two functions. One function in ten is unchecked.
pub fn generate(home: &Path, functions: usize) -> Result<PathBuf> {
    ensure!(functions.is_multiple_of(FUNCTIONS_IN_A_PACKAGE));
    let root = fresh(home.join("generated"))?;
    fs::write(
        root.join("Cargo.toml"),
        "[workspace]\nresolver = \"2\"\nmembers = [\"p*\"]\n",
    )?;
    for package in 0..functions / FUNCTIONS_IN_A_PACKAGE {
        let pair = |n: usize| {
            let check = if n.is_multiple_of(5) {
                format!("name{n}(1);")
            } else {
                format!("assert_eq!(name{n}(1), \"n{}\");", n + 5)
            };
            format!(
                "pub fn size{n}(x: u32) -> u32 {{\n    x * 3 + {n} + 2\n}}\n\
                 pub fn name{n}(x: u32) -> String {{\n    format!(\"n{{}}\", size{n}(x))\n}}\n\
                 #[test]\nfn test{n}() {{\n    assert_eq!(size{n}(2), {n} + 8);\n    {check}\n}}\n"
            )
        };
        let folder = root.join(format!("p{package}"));
        fs::create_dir_all(folder.join("src"))?;
        fs::write(
            folder.join("Cargo.toml"),
            format!("[package]\nname = \"p{package}\"\nedition = \"2021\"\n"),
        )?;
        fs::write(
            folder.join("src/lib.rs"),
            (0..FUNCTIONS_IN_A_PACKAGE / 2)
                .map(pair)
                .collect::<String>(),
        )?;
    }
    Ok(root)
}

/// One function, which so many tests run and none checks.
pub fn generate_popular(home: &Path, tests: usize) -> Result<PathBuf> {
    let root = fresh(home.join("popular"))?;
    fs::write(
        root.join("Cargo.toml"),
        "[workspace]\n[package]\nname = \"popular\"\nedition = \"2021\"\n",
    )?;
    let tests: String = (0..tests)
        .map(|n| format!("#[test]\nfn test{n}() {{\n    size({n});\n}}\n"))
        .collect();
    fs::write(
        fresh(root.join("src"))?.join("lib.rs"),
        "pub fn size(x: u32) -> u32 {\n    x * 3\n}\n".to_owned() + &tests,
    )?;
    Ok(root)
}

fn fresh(folder: PathBuf) -> Result<PathBuf> {
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        match entry.file_type()?.is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name()))?,
            false => fs::copy(entry.path(), to.join(entry.file_name())).map(drop)?,
        }
    }
    Ok(())
}
