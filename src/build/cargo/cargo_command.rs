//! Starts cargo so that its tools go through our shims.
//!
//! We use flags rather than environment variables wherever we can, because a cargo that a build script starts
//! inherits the environment. If it inherited our build folder, it would wait for ever for our cargo's lock.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::Result;
use camino::Utf8Path;
use toml::Value;

use super::{Build, Code, Optimising};
use crate::build::shim::{GUEST_VARIABLES, Role};
use crate::source::workspace::cargo;

const LIBRARY_PATH: &str = if cfg!(windows) {
    "PATH"
} else if cfg!(target_os = "macos") {
    "DYLD_FALLBACK_LIBRARY_PATH"
} else {
    "LD_LIBRARY_PATH"
};

impl Build<'_> {
    /// `words` are the subcommand and the user's flags. `runner` receives the tests.
    pub fn cargo(&self, words: &[String], runner: Role) -> Result<Command> {
        let mut command = cargo();
        command
            .args(words)
            .arg("--color=never")
            .arg("--target-dir")
            .arg(self.output());
        let tools = self
            .tools()
            .into_iter()
            .map(|(key, role)| (format!("build.{key}"), self.shim(role).into_string().into()));
        let mut settings: Vec<(String, Value)> = tools.collect();
        if self.code == Code::Instrumented {
            settings.push((
                "build.build-dir".to_owned(),
                self.build_dir().into_string().into(),
            ));
        }
        let profile = format!("profile.{:?}", self.flags.compilation.profile_name());
        match self.optimising {
            Some(Optimising::Everything) => {
                settings.push((format!("{profile}.opt-level"), 1.into()))
            }
            Some(Optimising::Members) => {
                let members = self.workspace.packages.iter();
                settings.extend(
                    members
                        .map(|it| (format!("{profile}.package.{:?}.opt-level", it.id), 1.into())),
                );
            }
            None => {}
        }
        // A runner from the user's `--config` would win over our variable, so we override it with a flag.
        // Cargo accepts the second value only if it has the same type as the first.
        if let Some(typed) = &self.toolchain.typed_runner {
            let ours = if typed.is_array() {
                vec![self.runner(runner)].into()
            } else {
                self.runner(runner).into()
            };
            settings.push((format!("target.{:?}.runner", self.toolchain.triple()), ours));
        }
        command.args(
            settings
                .iter()
                .map(|(key, value)| format!("--config={key}={value}")),
        );
        command.envs(self.environment(runner)?);
        for name in GUEST_VARIABLES {
            command.env_remove(name);
        }
        Ok(command)
    }

    pub(super) fn cargo_with_json(
        &self,
        subcommand: &str,
        arguments: &[String],
    ) -> Result<Command> {
        let mut words = [subcommand, "--message-format=json"]
            .map(String::from)
            .to_vec();
        if let Some(jobs) = self.jobs {
            words.push(format!("--jobs={jobs}"));
        }
        words.extend_from_slice(arguments);
        self.cargo(&words, Role::Runner)
    }

    /// The variables that we add.
    pub fn environment(&self, runner: Role) -> Result<BTreeMap<String, String>> {
        let mut added = BTreeMap::from([(self.toolchain.runner_variable(), self.runner(runner))]);
        for (key, role) in self.tools() {
            let variable = key.to_uppercase().replace('-', "_");
            // The user's variable would win over our flag.
            if std::env::var_os(&variable).is_some() {
                added.insert(variable, self.shim(role).into_string());
            }
        }
        if self.code == Code::Instrumented {
            // Our own flags bring back warnings that the user's code has allowed.
            added.insert("CARGO_BUILD_WARNINGS".to_owned(), "warn".to_owned());
        }
        let mut searched = Vec::new();
        if self.has_space() {
            searched.push(("PATH", self.folder.join("bin")));
        }
        if self.runtime.is_dynamic {
            searched.extend(
                [None, self.toolchain.target.as_deref()]
                    .map(|target| (LIBRARY_PATH, self.runtime.folder(target))),
            );
        }
        for (variable, folder) in searched {
            let rest = added
                .get(variable)
                .map(Into::into)
                .or_else(|| std::env::var_os(variable));
            added.insert(variable.to_owned(), list_starting_with(&folder, rest)?);
        }
        Ok(added)
    }

    /// The keys under `[build]` that name a shim.
    fn tools(&self) -> Vec<(&'static str, Role)> {
        let mut tools = vec![("rustdoc", Role::Rustdoc)];
        if self.code == Code::Instrumented {
            tools.extend([
                ("rustc-wrapper", Role::Wrapper),
                ("rustc-workspace-wrapper", Role::Rustc),
            ]);
        }
        tools
    }

    /// Cargo splits a runner at white space, so a shim whose path has any must be found through `PATH`.
    /// We avoid that otherwise, since some build scripts run again when `PATH` changes.
    fn runner(&self, role: Role) -> String {
        if self.has_space() {
            role.file_name()
        } else {
            self.shim(role).into_string()
        }
    }

    fn has_space(&self) -> bool {
        self.folder.as_str().contains(char::is_whitespace)
    }
}

pub fn path_starting_with(folder: &Utf8Path) -> Result<String> {
    list_starting_with(folder, std::env::var_os("PATH"))
}

fn list_starting_with(folder: &Utf8Path, rest: Option<std::ffi::OsString>) -> Result<String> {
    let folders = [folder.into()]
        .into_iter()
        .chain(rest.iter().flat_map(std::env::split_paths));
    Ok(std::env::join_paths(folders)?
        .to_string_lossy()
        .into_owned())
}
