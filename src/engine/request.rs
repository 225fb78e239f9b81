//! What the user asks of a run, with every argument already checked.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use regex::Regex;

use super::gates::GateOptions;
use super::narrowing::Narrowing;
use super::project::Project;
use crate::config::FileGlob;
use crate::deep;
use crate::model::{Scope, Shard, stable_hash};
use crate::select::Filter;
use crate::suite::TestChoice;
use crate::workspace::CargoFlags;

pub struct Request {
    pub flags: CargoFlags,
    pub functions: FunctionChoice,
    pub narrowing: Option<Narrowing>,
    pub shard: Option<Shard>,
    pub tests: TestChoice,
    pub options: RunOptions,
    pub gates: GateOptions,
    /// The families of small changes to make, or an empty list for the configured ones. `None` without `--deep`.
    pub deep: Option<Vec<String>>,
}

#[derive(Debug, Default)]
pub struct FunctionChoice {
    pub files: Vec<String>,
    pub names: Vec<Regex>,
    pub includes_trivial: bool,
}

/// How to run the tests. What is not set here can come from the configuration.
#[derive(Debug, Default)]
pub struct RunOptions {
    pub jobs: Option<usize>,
    pub timeout: Option<Duration>,
    pub memory_limit: Option<u64>,
    pub wants_sandbox: bool,
    pub allows_failing_tests: bool,
    pub resumes: bool,
    pub is_matrix: bool,
    pub is_exact: bool,
    pub is_fresh: bool,
    pub explains: bool,
    pub rebuilds: bool,
    /// The command of `--damage`.
    pub damage: Option<String>,
    /// The files that our reports go to, which are no input of any test.
    pub outputs: Vec<camino::Utf8PathBuf>,
    /// When to stop, with what is known by then.
    pub deadline: Option<Instant>,
}

impl FunctionChoice {
    pub(super) fn filter(&self) -> Result<Filter> {
        let glob =
            |text: &String| FileGlob::new(text, "").with_context(|| format!("`--file {text}` is not a valid glob"));
        let files = self.files.iter().map(glob).collect::<Result<_>>()?;
        Ok(Filter { files, names: self.names.clone(), ..Filter::default() })
    }

    /// As they were typed.
    pub(super) fn flags(&self) -> Vec<String> {
        let files = self.files.iter().map(|glob| format!("--file {glob}"));
        files.chain(self.names.iter().map(|name| format!("--function {name}"))).collect()
    }
}

impl Request {
    pub(super) fn scope(&self, project: &Project, deep: Option<&deep::Settings>) -> Scope {
        let tests = &self.tests;
        // A flag that names one target picks among the tests, where `--lib` or `--tests` sets what the suite is.
        let (named_targets, target_kinds): (Vec<String>, Vec<String>) =
            self.flags.targets.arguments().into_iter().partition(|flag| flag.contains('='));
        let test_filters = (tests.types.iter().map(|name| format!("--type {name}")))
            .chain(tests.filtersets.iter().map(|set| format!("-E {set}")))
            .chain(named_targets)
            .chain(tests.arguments.narrows().then(|| format!("-- {}", tests.arguments.selection().join(" "))));
        let repository = project.workspace.repository().and_then(|top| project.workspace.root.strip_prefix(top).ok());
        let mut scope = Scope {
            packages: project.workspace.selected().map(|package| package.name.clone()).collect(),
            function_filters: self
                .functions
                .flags()
                .into_iter()
                .chain(self.narrowing.as_ref().map(Narrowing::flag))
                .collect(),
            files: project.inventory.files.iter().filter(|file| !file.is_test).map(|file| file.name.clone()).collect(),
            shard: self.shard,
            test_filters: test_filters.collect(),
            build_flags: [target_kinds, self.flags.compilation.arguments()].concat(),
            matrix: self.options.is_matrix,
            repository_prefix: repository.iter().flat_map(|path| path.iter()).map(|part| format!("{part}/")).collect(),
            ..Scope::default()
        };
        let sources = project.inventory.files.iter().map(|file| {
            let skips: Vec<_> = file.items.functions.iter().map(|function| function.skip).collect();
            format!("{} {:x} {skips:?}", file.name, stable_hash(&file.text))
        });
        let choices = (
            &scope.packages,
            &scope.function_filters,
            &scope.test_filters,
            &scope.build_flags,
            scope.matrix,
            deep.map(deep::Settings::summary),
        );
        let settings = format!(
            "{choices:?} {:?} {:?} {:?}",
            tests.arguments.selection(),
            (tests.uses_nextest, &tests.nextest_profile),
            project.values
        );
        scope.fingerprint = format!("{:016x}", stable_hash(sources.chain([settings]).collect::<String>()));
        scope
    }
}
