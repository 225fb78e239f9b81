//! What the user asks of a run, with every argument already checked.

use std::time::Instant;

use crate::build::suite::TestChoice;
use crate::exec::executor::RunChoice;
use crate::hash::{hash_of, stable_hash};
use crate::measure::{Search, deep};
use crate::results::Scope;
use crate::results::gate::GateOptions;
use crate::source::narrowing::Narrowing;
use crate::source::workspace::CargoFlags;
use crate::source::{FunctionChoice, Project, Shard};

pub struct Request {
    pub flags: CargoFlags,
    pub functions: FunctionChoice,
    pub narrowing: Option<Narrowing>,
    pub shard: Option<Shard>,
    pub tests: TestChoice,
    pub running: RunChoice,
    pub options: RunOptions,
    pub gates: GateOptions,
    /// The families of small changes to make, or an empty list for the configured ones. `None` without `--deep`.
    pub deep: Option<Vec<String>>,
}

/// Which stages to run, and how.
#[derive(Debug, Default)]
pub struct RunOptions {
    pub allows_failing_tests: bool,
    pub resumes: bool,
    pub is_matrix: bool,
    pub is_exact: bool,
    pub is_fresh: bool,
    pub explains: bool,
    /// Whether to explain only what the first screen lists.
    pub explains_only_open: bool,
    /// The line of the survivor to explain, in place of its function.
    pub survivor_line: Option<usize>,
    pub rebuilds: bool,
    /// The command of `--damage`.
    pub damage: Option<String>,

    /// When to stop, with what is known by then.
    pub deadline: Option<Instant>,
}

impl Request {
    /// `check` holds the whole project, and takes only the changed lines from a diff.
    pub(super) fn narrowing(&self) -> Option<&Narrowing> {
        self.narrowing.as_ref().filter(|_| !self.gates.is_check)
    }

    pub(super) fn search(&self) -> Search {
        Search {
            asks_every_test: self.options.is_matrix,
            is_exact: self.options.is_exact,
        }
    }

    /// The flags that leave out tests.
    pub fn test_filters(&self) -> Vec<String> {
        let tests = &self.tests;
        let targets = self.flags.targets.arguments().into_iter();
        (tests.types.iter().map(|name| format!("--type {name}")))
            .chain(tests.filtersets.iter().map(|set| format!("-E {set}")))
            .chain(targets.filter(|flag| names_one_target(flag)))
            .chain(
                tests
                    .arguments
                    .narrows()
                    .then(|| format!("-- {}", tests.arguments.selection().join(" "))),
            )
            .collect()
    }

    pub(super) fn scope(&self, project: &Project, deep: Option<&deep::Settings>) -> Scope {
        let tests = &self.tests;
        let mut target_kinds = self.flags.targets.arguments();
        target_kinds.retain(|flag| !names_one_target(flag));
        let repository = project
            .workspace
            .repository()
            .and_then(|top| project.workspace.root.strip_prefix(top).ok());
        let mut scope = Scope {
            packages: project
                .workspace
                .selected()
                .map(|package| package.name.clone())
                .collect(),
            function_filters: self
                .functions
                .flags()
                .into_iter()
                .chain(self.narrowing().map(Narrowing::flag))
                .collect(),
            files: project
                .inventory
                .files
                .iter()
                .filter(|file| !file.is_test && file.is_selected)
                .map(|file| file.name.clone())
                .collect(),
            shard: self.shard,
            test_filters: self.test_filters(),
            build_flags: [target_kinds, self.flags.compilation.arguments()].concat(),

            matrix: self.options.is_matrix,
            repository_prefix: repository
                .iter()
                .flat_map(|path| path.iter())
                .map(|part| format!("{part}/"))
                .collect(),
            ..Scope::default()
        };
        let sources = project.inventory.files.iter().map(|file| {
            let skips: Vec<_> = file
                .items
                .functions
                .iter()
                .map(|function| function.skip)
                .collect();
            (&file.name, stable_hash(&file.text), skips)
        });
        let choices = (
            &scope.packages,
            &scope.function_filters,
            &scope.test_filters,
            &scope.build_flags,
            scope.matrix,
            deep.map(deep::Settings::hash),
        );
        let nextest = (tests.uses_nextest, &tests.nextest_profile);
        let values: Vec<_> = project
            .values
            .iter()
            .map(|it| (&it.package, &it.of_type.code, &it.expressions))
            .collect();
        let hash = hash_of(&(
            Vec::from_iter(sources),
            choices,
            tests.arguments.selection(),
            nextest,
            values,
        ));
        scope.fingerprint = format!("{hash:016x}");
        scope
    }
}

/// Such a flag picks among the tests, where `--lib` or `--tests` sets what the suite is.
fn names_one_target(flag: &str) -> bool {
    flag.contains('=')
}
