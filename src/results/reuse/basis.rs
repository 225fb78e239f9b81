//! Splits what outcomes rest on into three: each probed body, each test's own text, and all the rest.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::build::instrument::{Ability, Plan, SiteKind};
use crate::exec::{Slot, Test, TestId, test_identifier};
use crate::hash::{hash_of, stable_hash};
use crate::source::scan::{Include, Inventory, SourceFile, fingerprint};
use crate::source::{DOC, Place};
use crate::words::some_of;

/// A hash of each variable's value, since a value may be a secret.
type Variables = BTreeMap<String, u64>;

#[derive(Default, Serialize, Deserialize)]
pub struct Basis {
    setting: u64,
    /// For each file, a hash of all that is neither a probed body nor a test.
    outlines: BTreeMap<String, u64>,
    bodies: BTreeMap<Slot, u64>,
    pub tests: Vec<TestBasis>,
    variables: Variables,
    /// What cargo or nextest adds to those, for one executable or test.
    launches: Vec<Variables>,
}

#[derive(Serialize, Deserialize)]
pub struct TestBasis {
    /// It outlasts moved lines.
    pub name: String,
    text: u64,
    /// A position in `launches`.
    launch: usize,
}

/// What the source does not say.
pub struct Surroundings<'a> {
    /// A hash of the flags, and of the build's other inputs.
    pub setting: u64,
    pub variables: BTreeMap<String, String>,
    /// The packages whose bodies can run where no probe sees it.
    pub unprobed: HashSet<&'a str>,
    /// A hash of each file of the workspace.
    pub files: &'a BTreeMap<String, u64>,
}

/// How one basis differs from an earlier one.
pub struct Changes {
    /// What has changed for every test, in words that follow "since".
    pub to_all: Option<String>,
    pub bodies: HashSet<Slot>,
    /// By the earlier ids. `None` for a test that is gone.
    pub tests: Vec<Option<Successor>>,
}

/// What has become of a test.
pub struct Successor {
    pub id: TestId,
    pub is_edited: bool,
    /// The names of the variables that it now finds different.
    pub variables: Vec<String>,
}

impl Basis {
    pub fn changes_since(&self, then: &Basis) -> Changes {
        let today: HashMap<&String, (TestId, &TestBasis)> = TestId::over(&self.tests)
            .map(|(id, test)| (&test.name, (id, test)))
            .collect();
        let own_variables = differing(&self.variables, &then.variables);
        let successor = |test: &TestBasis| {
            let (id, now) = *today.get(&test.name)?;
            let launch = self.launches.get(now.launch)?;
            let inherited = own_variables
                .iter()
                .filter(|name| !launch.contains_key(*name))
                .cloned();
            let variables = inherited
                .chain(differing(launch, then.launches.get(test.launch)?))
                .collect();
            Some(Successor {
                id,
                is_edited: now.text != test.text,
                variables,
            })
        };
        let to_all = match some_of(differing(&self.outlines, &then.outlines).into_iter()) {
            Some(files) => Some(format!("{files} changed outside the bodies of functions")),
            None => (self.setting != then.setting)
                .then(|| "the flags, the compiler or a dependency changed".to_owned()),
        };
        Changes {
            to_all,
            bodies: differing(&self.bodies, &then.bodies).into_iter().collect(),
            tests: then.tests.iter().map(successor).collect(),
        }
    }

    pub fn of(
        inventory: &Inventory,
        plan: &Plan,
        tests: &[Test],
        surroundings: &Surroundings,
    ) -> Basis {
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
                && !surroundings.unprobed.contains(&*file.package)
                && !file.declares_items(body)
            {
                bodies.insert(site.slot, fingerprint(&file.text[body.clone()]));
                apart[site.file].push(body.clone());
            }
        }
        let texts = test_texts(inventory, tests, &mut apart);
        let included = included_files(inventory, surroundings.files);
        let mut counts: HashMap<String, usize> = HashMap::new();
        let mut launches = Vec::new();
        let mut positions = HashMap::new();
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
            let launch = *positions
                .entry(Arc::as_ptr(&test.launch))
                .or_insert_with(|| {
                    launches.push(hashed(&test.launch.env));
                    launches.len() - 1
                });
            let own_text = match &*test.target {
                DOC => Some(&included),
                _ => texts.get(test_identifier(&test.name)),
            };
            let text = hash_of(&(own_text, &test.arguments, &test.test_type));
            TestBasis {
                name: format!("{name} {ordinal}"),
                text,
                launch,
            }
        };
        let tests = tests.iter().map(test).collect();

        let is_read_as_text = inventory
            .files
            .iter()
            .flat_map(|it| &it.items.includes)
            .any(|it| matches!(it, Include::SourceAsText(_)));
        let outline = |(file, apart): (&SourceFile, Vec<Range<usize>>)| {
            (
                file.name.clone(),
                if is_read_as_text {
                    stable_hash(&file.text)
                } else {
                    fingerprint(&without(&file.text, apart))
                },
            )
        };
        let outlines = inventory.files.iter().zip(apart).map(outline).collect();
        let mut sites = Vec::new();
        for site in &plan.sites {
            // Which constructor gives a type its values depends on that constructor's body.
            let edit = site
                .current()
                .edits
                .first()
                .filter(|_| matches!(site.kind, SiteKind::Type(_)));
            sites.push((&site.key, site.slot, site.form, edit.map(|it| &it.text)));
        }
        Basis {
            setting: hash_of(&(surroundings.setting, sites)),
            outlines,
            bodies,
            tests,
            variables: hashed(&surroundings.variables),
            launches,
        }
    }
}

/// A hash of the Markdown files, and those that `include_str!` and its like may name. A doctest can come from one, such as the README, or hold
/// one. Only rustdoc then reads the file, and it does not tell us.
fn included_files(inventory: &Inventory, files: &BTreeMap<String, u64>) -> u64 {
    let texts = inventory.files.iter().map(|file| &file.text);
    let calls: String = texts
        .flat_map(|text| text.split("include").skip(1))
        .filter_map(|rest| {
            Some(
                rest.split_once('!')
                    .filter(|it| it.0.len() <= "_bytes".len())?
                    .1,
            )
        })
        .filter_map(|arguments| arguments.split([';', ']']).next())
        .collect();
    let is_named = |path: &str| {
        path.ends_with(".md") || calls.contains(path.rsplit('/').next().unwrap_or(path))
    };
    hash_of(&Vec::from_iter(files.iter().filter(|it| is_named(it.0))))
}

/// A hash of the test functions of each identifier: not of each name, since one file can be several modules.
/// Adds their extents to `apart`.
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

            if !called.contains(test_identifier(&test.name)) && !file.has_word(&test.extent, "impl")
            {
                texts
                    .entry(test_identifier(&test.name))
                    .and_modify(|hash| *hash = hash.rotate_left(1) ^ fingerprint(text))
                    .or_insert(fingerprint(text));
                apart.push(test.extent.clone());
            }
        }
    }
    texts
}

fn hashed<T: Serialize>(variables: &BTreeMap<String, T>) -> Variables {
    variables
        .iter()
        .map(|(name, value)| (name.clone(), hash_of(value)))
        .collect()
}

/// The keys that only one of the two has, or that they have different values for.
fn differing<K: Ord + Clone>(a: &BTreeMap<K, u64>, b: &BTreeMap<K, u64>) -> Vec<K> {
    let only_in_b = b.keys().filter(|key| !a.contains_key(key));
    a.keys()
        .filter(|key| a.get(key) != b.get(key))
        .chain(only_in_b)
        .cloned()
        .collect()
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
                unprobed: HashSet::new(),
                files: &BTreeMap::new(),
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
            now.changes_since(&then).to_all.is_some(),
            then.bodies != now.bodies,
            now.changes_since(&then)
                .tests
                .iter()
                .any(|it| it.as_ref().is_none_or(|it| it.is_edited)),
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
        assert_eq!(differences("", "", "MODE"), [false; 3]);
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
