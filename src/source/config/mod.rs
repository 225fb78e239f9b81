//! Reads `[workspace.metadata.discover]` and `[package.metadata.discover]` into one checked value.

mod exclusion;
pub mod mutants;
mod table;
mod units;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use globset::GlobMatcher;
use regex::Regex;

use crate::events::Events;
use crate::source::workspace::{Package, Workspace};
use crate::source::{ALL, DOC, INTEGRATION, UNIT};
use crate::words::nearest;
use table::{Command, Table};

pub use exclusion::{Exclusion, FileGlob, Pattern};
pub use table::{DeepTable, MemberGates, Texts};
pub use units::{Thresholds, parse_bytes, parse_seconds, parse_thresholds};

#[derive(Debug, Default)]
pub struct Config {
    pub exclusions: Vec<Exclusion>,
    /// A package's own come before the workspace's.
    pub values: Vec<WrittenValue>,
    pub types: Vec<TypeRule>,
    pub writable: Vec<Utf8PathBuf>,
    pub include_trivial: Option<bool>,
    pub timeout: Option<Duration>,
    pub memory_limit: Option<u64>,
    pub sandbox: Option<bool>,
    pub services: Option<ServiceList>,
    /// The shell line that puts those services back.
    pub reset: Option<String>,
    pub fail_under: Option<Thresholds>,
    pub deep: Option<DeepTable>,
    pub member_gates: Vec<MemberGates>,
}

/// The outside services that replaced code may reach, as the user wrote them.
#[derive(Debug, Clone, Default)]
pub struct ServiceList {
    pub all: bool,
    pub names: Vec<String>,
}

impl From<table::Services> for ServiceList {
    fn from(written: table::Services) -> ServiceList {
        match written {
            table::Services::All(all) => ServiceList {
                all,
                names: Vec::new(),
            },
            table::Services::Named(names) => ServiceList {
                all: false,
                names: names.to_vec(),
            },
        }
    }
}

/// An entry of the `values` table. The scan checks that it is Rust.
#[derive(Debug)]
pub struct WrittenValue {
    pub package: Option<String>,
    pub of_type: String,
    pub expressions: Vec<String>,
}

/// One manifest's definition of a test type, which other manifests may add to. A test must meet every criterion that is given.
#[derive(Debug, Default)]
pub struct TypeRule {
    pub name: String,
    pub packages: Vec<GlobMatcher>,
    /// For a target's name or the path of its root file.
    pub targets: Vec<FileGlob>,
    pub tests: Vec<Regex>,
    pub filterset: Option<String>,
    /// Each as it was written, and as words.
    pub commands: Vec<(String, Vec<String>)>,
    /// Where the commands run.
    pub folder: Utf8PathBuf,
}

impl TypeRule {
    pub fn chooses_tests(&self) -> bool {
        !(self.packages.is_empty()
            && self.targets.is_empty()
            && self.tests.is_empty()
            && self.filterset.is_none())
    }
}

impl Config {
    pub fn read(workspace: &Workspace, events: Events) -> Result<Config> {
        let mut config = Config::default();
        let is_alone = workspace.selected().count() == 1;
        for package in workspace
            .selected()
            .filter(|package| !package.config.is_null())
        {
            let manifest = workspace.relative(&package.folder.join("Cargo.toml"));
            let place = format!("in [package.metadata.discover] of {manifest}");
            let mut table = Table::read(&package.config).with_context(|| place.clone())?;
            if !is_alone && package.folder != workspace.root {
                let gates = table.take_gates(&package.name);
                config
                    .member_gates
                    .push(gates.with_context(|| place.clone())?);
                for key in table.take_run_wide_keys() {
                    events.warn(format!(
                        "`{key}` {place} applies only when that package runs alone; \
                         move it to [workspace.metadata.discover]"
                    ));
                }
            }
            config.add(table, Some(package), workspace).context(place)?;
        }
        if !workspace.config.is_null() {
            let table =
                Table::read(&workspace.config).and_then(|table| config.add(table, None, workspace));
            table.context("in [workspace.metadata.discover] of Cargo.toml")?;
        }
        config
            .exclusions
            .extend(mutants::exclusions(&workspace.root)?);
        Ok(config)
    }

    /// The built-in types, the user's, and `all`.
    pub fn type_names(&self) -> Vec<&str> {
        let mut names = vec![UNIT, INTEGRATION, DOC];
        for rule in &self.types {
            if !names.contains(&rule.name.as_str()) {
                names.push(&rule.name);
            }
        }
        names.push(ALL);
        names
    }

    pub fn check_type_names<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<()> {
        check_type_names(names, &self.type_names())
    }

    /// What is already set wins.
    fn add(
        &mut self,
        table: Table,
        package: Option<&Package>,
        workspace: &Workspace,
    ) -> Result<()> {
        let folder = package.map_or(&workspace.root, |package| &package.folder);
        let base = workspace.relative(folder);
        let package = package.map(|package| package.name.clone());
        let mut exclude = |key: &str, text: &String, pattern: Result<Pattern>| -> Result<()> {
            let written = format!("`{text}` in `{key}`");
            let pattern = pattern.with_context(|| format!("{written} is not a valid pattern"))?;
            self.exclusions.push(Exclusion {
                package: package.clone(),
                written,
                pattern,
                is_borrowed: false,
            });
            Ok(())
        };
        for glob in table.exclude_files.iter() {
            exclude(
                "exclude-files",
                glob,
                FileGlob::new(glob, &base).map(Pattern::Files),
            )?;
        }
        for name in table.exclude_functions.iter() {
            exclude(
                "exclude-functions",
                name,
                Regex::new(name).map(Pattern::Functions).map_err(Into::into),
            )?;
        }
        self.values.extend(
            table
                .values
                .iter()
                .map(|(of_type, expressions)| WrittenValue {
                    package: package.clone(),
                    of_type: of_type.clone(),
                    expressions: expressions.to_vec(),
                }),
        );
        self.add_types(table.types, folder, &base)?;
        self.writable
            .extend(table.writable.iter().map(|path| folder.join(path)));
        self.include_trivial = self.include_trivial.or(table.include_trivial);
        self.sandbox = self.sandbox.or(table.sandbox);
        self.services = self
            .services
            .take()
            .or(table.allow_services.map(ServiceList::from));
        self.reset = self.reset.take().or(table.reset);
        self.timeout = self
            .timeout
            .or(units::read("timeout", table.timeout, parse_seconds)?);
        self.memory_limit = self.memory_limit.or(units::read(
            "memory-limit",
            table.memory_limit,
            parse_bytes,
        )?);
        self.fail_under = self.fail_under.take().or(units::read(
            "fail-under",
            table.fail_under,
            parse_thresholds,
        )?);
        self.deep = self
            .deep
            .take()
            .into_iter()
            .chain(table.deep)
            .reduce(DeepTable::or);
        Ok(())
    }

    fn add_types(
        &mut self,
        types: BTreeMap<String, table::TypeTable>,
        folder: &Utf8Path,
        base: &str,
    ) -> Result<()> {
        for (name, table) in types {
            // The root package's definition takes the place of the workspace's, which is in the same file.
            if !self
                .types
                .iter()
                .any(|rule| rule.name == name && rule.folder == folder)
            {
                let rule = type_rule(&name, &table, base)
                    .with_context(|| format!("the test type `{name}`"))?;
                self.types.push(TypeRule {
                    folder: folder.to_owned(),
                    ..rule
                });
            }
        }
        Ok(())
    }
}

pub fn check_type_names<'a>(
    names: impl IntoIterator<Item = &'a String>,
    known: &[&str],
) -> Result<()> {
    if let Some(unknown) = names
        .into_iter()
        .find(|name| !known.contains(&name.as_str()))
    {
        let closest = nearest(unknown, known.iter().copied()).unwrap_or(ALL);
        bail!(
            "there is no test type `{unknown}`\nhelp: did you mean `{closest}`? The types are {}",
            known.join(", ")
        );
    }
    Ok(())
}

/// The command that has the system's shell run a line.
pub fn shell_words(line: &str) -> Vec<String> {
    if cfg!(windows) {
        ["cmd", "/C", line]
    } else {
        ["sh", "-c", line]
    }
    .map(String::from)
    .into()
}

fn type_rule(name: &str, table: &table::TypeTable, base: &str) -> Result<TypeRule> {
    if name == ALL
        || name.is_empty()
        || !name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_".contains(c))
    {
        bail!("its name must be letters, digits, `-` and `_`, and not `all`");
    }
    let words = |command: &Command| match command {
        Command::Line(line) => Ok((line.clone(), shell_words(line))),
        Command::Words(words) if words.is_empty() => bail!("a command cannot be empty"),
        Command::Words(words) => Ok((words.join(" "), words.clone())),
    };
    let rule = TypeRule {
        name: name.to_owned(),
        packages: table
            .packages
            .iter()
            .map(|p| Ok(globset::Glob::new(p)?.compile_matcher()))
            .collect::<Result<_>>()?,
        targets: table
            .targets
            .iter()
            .map(|glob| FileGlob::new(glob, base))
            .collect::<Result<_>>()?,
        tests: table
            .tests
            .iter()
            .map(|name| Regex::new(name))
            .collect::<Result<_, _>>()?,
        filterset: table.filterset.clone(),
        commands: table.commands.iter().map(words).collect::<Result<_>>()?,
        folder: Utf8PathBuf::new(),
    };
    if !rule.chooses_tests() && rule.commands.is_empty() {
        bail!(
            "it needs at least one of `packages`, `targets`, `tests`, `filterset` and `commands`"
        );
    }
    Ok(rule)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_globs_work_like_gitignore_patterns() {
        let matches = |pattern, base, file| FileGlob::new(pattern, base).unwrap().matches(file);
        assert!(matches("lib.rs", "", "core/src/lib.rs"));
        assert!(matches("src/gen", "", "src/gen/deep/a.rs"));
        assert!(matches("./src/*.rs", "", "src/a.rs"));
        assert!(matches(r"src\gen\*.rs", "core", "core/src/gen/a.rs"));
        assert!(!matches("src/*.rs", "", "src/gen/a.rs"));
        assert!(!matches("*.rs", "core", "other/src/a.rs"));
    }
}
