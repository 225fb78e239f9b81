//! Splits what outcomes rest on into three: each probed body, each test's own text, and all the rest.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::build::instrument::{Ability, Plan, SiteKind};
use crate::exec::{Slot, Test};
use crate::hash::{hash_of, stable_hash};
use crate::source::scan::{Include, Inventory, SourceFile, fingerprint};
use crate::source::{DOC, Place};

/// Shells and CI services change these by themselves. One that ends in `_` stands for all that start so.
const RESTLESS_VARIABLES: &str = "_ ACTIONS_ CARGO_MAKEFLAGS CI_ COLUMNS GITHUB_ GITLAB_ HOSTNAME INVOCATION_ID \
    JOURNAL_STREAM LINES OLDPWD PWD RUNNER_ SHLVL SSH_ SYSTEMD_EXEC_PID TERM_SESSION_ID TMUX TMUX_PANE WINDOWID XDG_SESSION_";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Basis {
    /// A hash of all that is neither of the others.
    pub rest: u64,
    pub bodies: BTreeMap<Slot, u64>,
    /// For each test: a name that outlasts moved lines, and a hash of its text and environment.
    pub tests: Vec<(String, u64)>,
}

/// What the source does not say.
pub struct Surroundings<'a> {
    /// A hash of the flags, the build's other inputs, and the files that were not scanned.
    pub setting: u64,
    pub variables: BTreeMap<String, String>,
    /// The packages whose code can run during the build, where no probe sees it.
    pub run_in_build: HashSet<&'a str>,
}

impl Basis {
    pub fn of(
        inventory: &Inventory,
        plan: &Plan,
        tests: &[Test],
        surroundings: &Surroundings,
    ) -> Basis {
        let is_watched = |name: &str| {
            !is_restless(name) || inventory.files.iter().any(|file| file.has_string(name))
        };
        let mut apart: Vec<Vec<Range<usize>>> = vec![Vec::new(); inventory.files.len()];
        let mut bodies = BTreeMap::new();
        for site in &plan.sites {
            let (file, SiteKind::Function(at)) = (&inventory.files[site.file], site.kind) else {
                continue;
            };
            let body = &file.items.functions[at].body;
            let has_probe = matches!(
                site.current().ability,
                Ability::Switches | Ability::Counts(_)
            );
            if has_probe
                && file.items.functions[at].expansion.is_none()
                && !surroundings.run_in_build.contains(&*file.package)
                && !file.declares_items(body)
            {
                bodies.insert(site.slot, fingerprint(&file.text[body.clone()]));
                apart[site.file].push(body.clone());
            }
        }
        let texts = test_texts(inventory, tests, &mut apart);
        let mut counts: HashMap<String, usize> = HashMap::new();
        let test = |test: &Test| {
            let name = if test.target == DOC {
                test.name
                    .rsplit_once("(line ")
                    .map_or(&*test.name, |it| it.0)
            } else {
                &test.name
            };
            let name = format!("{} {} {name}", test.package, test.target);
            let ordinal = *counts
                .entry(name.clone())
                .and_modify(|count| *count += 1)
                .or_default();
            let variables =
                Vec::from_iter(test.launch.env.iter().filter(|(name, _)| is_watched(name)));
            (
                format!("{name} {ordinal}"),
                hash_of(&(texts.get(&*test.name), variables, &test.test_type)),
            )
        };
        let tests = tests.iter().map(test).collect();

        let is_read_as_text = inventory
            .files
            .iter()
            .flat_map(|it| &it.items.includes)
            .any(|it| matches!(it, Include::SourceAsText(_)));
        let skeleton = |(file, apart): (&SourceFile, Vec<Range<usize>>)| {
            (
                file.name.clone(),
                if is_read_as_text {
                    stable_hash(&file.text)
                } else {
                    fingerprint(&without(&file.text, apart))
                },
            )
        };
        let skeletons: Vec<_> = inventory.files.iter().zip(apart).map(skeleton).collect();
        let sites: Vec<_> = plan
            .sites
            .iter()
            .map(|site| (&site.key, site.slot, site.form))
            .collect();
        let variables = Vec::from_iter(
            surroundings
                .variables
                .iter()
                .filter(|(name, _)| is_watched(name)),
        );
        Basis {
            rest: hash_of(&(surroundings.setting, skeletons, sites, variables)),
            bodies,
            tests,
        }
    }
}

/// A hash of the test functions of each name. Adds their extents to `apart`.
fn test_texts<'a>(
    inventory: &'a Inventory,
    tests: &[Test],
    apart: &mut [Vec<Range<usize>>],
) -> HashMap<&'a str, u64> {
    let places: HashSet<(&str, usize)> = tests
        .iter()
        .flat_map(|it| &it.place)
        .map(|Place { file, line }| (&**file, *line))
        .collect();
    let mut texts: HashMap<&str, u64> = HashMap::new();
    for (file, apart) in inventory.files.iter().zip(apart) {
        let called = file.called_without_arguments();
        for test in file
            .items
            .tests
            .iter()
            .filter(|test| places.contains(&(&*file.name, test.line)))
        {
            let text = &file.text[test.extent.clone()];

            if !called.contains(test.name.rsplit("::").next().unwrap_or_default())
                && !file.has_word(&test.extent, "impl")
            {
                texts
                    .entry(&test.name)
                    .and_modify(|hash| *hash = hash.rotate_left(1) ^ fingerprint(text))
                    .or_insert(fingerprint(text));
                apart.push(test.extent.clone());
            }
        }
    }
    texts
}

fn is_restless(name: &str) -> bool {
    RESTLESS_VARIABLES
        .split_whitespace()
        .any(|it| name == it || it.len() > 1 && it.ends_with('_') && name.starts_with(it))
}

fn without(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    let (mut kept, mut from) = (String::new(), 0);
    for range in ranges {
        kept.extend([&text[from..range.start.max(from)], " "]);
        from = range.end.max(from);
    }
    kept + &text[from..]
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "const N: u8 = 1;\nfn f(n: u8) -> u8 { n + N }\nfn g() { static S: u8 = 2; f(S); }\n#[test] fn t() { f(3); }";

    /// Which of the three parts differ after an edit, or with another variable.
    fn differences(from: &str, to: &str, variable: &str) -> [bool; 3] {
        let basis = |source: &str, variable: &str| {
            let inventory = crate::source::scan::tests::inventory(source);
            let place = Some(Place {
                file: inventory.files[0].name.clone(),
                line: inventory.files[0].items.tests[0].line,
            });
            let variables = [("HOME", ""), (variable, "")]
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .into();
            let surroundings = Surroundings {
                setting: 0,
                variables,
                run_in_build: HashSet::new(),
            };
            let plan = Plan::of_guards(&inventory, &[], &mut Default::default());
            Basis::of(
                &inventory,
                &plan,
                &[Test {
                    name: "t".to_owned(),
                    place,
                    ..Test::default()
                }],
                &surroundings,
            )
        };
        let (then, now) = (
            basis(SOURCE, "HOME"),
            basis(&SOURCE.replacen(from, to, 1), variable),
        );
        [
            then.rest != now.rest,
            then.bodies != now.bodies,
            then.tests != now.tests,
        ]
    }

    #[test]
    fn an_edit_changes_only_the_part_that_it_is_in() {
        assert_eq!(
            differences("\nfn f", "\n\n// Words.\nfn  f", "GITHUB_SHA"),
            [false; 3]
        );
        assert_eq!(differences("n + N", "n - N", "HOME"), [false, true, false]);
        assert_eq!(differences("f(3)", "f(4)", "HOME"), [false, false, true]);
        assert_eq!(differences("= 1", "= 5", "HOME"), [true, false, false]);
        assert_eq!(differences("= 2", "= 5", "HOME"), [true, false, false]);
        assert_eq!(differences("", "", "MODE"), [true, false, false]);
    }

    #[test]
    fn a_call_without_arguments_may_be_of_a_test_unless_it_is_a_method_or_a_definition() {
        let source =
            crate::source::scan::tests::inventory("#[test] fn a() { b(); x.c(); d(1) /* e() */ }");
        assert_eq!(
            source.files[0].called_without_arguments(),
            HashSet::from(["b"])
        );
    }
}
