//! Turns what was seen of one finding into its explanation, and into the mends that are worth proving.

use anyhow::Result;

use super::battery;
use super::branches::{self, Counted};
use super::calls::Difference;
use super::cause::Cause;
use super::mend::{self, Mend};
use super::observing::{Observer, Sighting};
use super::sentences::{Told, User};
use super::traces::{Change, Effect};
use super::watched_build::{Case, MOST_TESTS, WatchedBuild};
use super::watcher::Watcher;
use crate::exec::{Slot, Switch, TestId};
use crate::results::Explanation;
use crate::source::effects::asks_the_machine;
use crate::source::scan::{Function, Inventory, SourceFile};
use crate::source::{ALL, Place, Type, UNIT, words_of};

/// How many tests' set-ups are tried for a new test of an effect.
const OTHER_SET_UPS: usize = 6;

/// What watching a finding gave.
pub(super) struct Found<'a> {
    pub explanation: Explanation,
    /// Each with the test that it goes in or stands beside.
    pub mends: Vec<(Mend<'a>, TestId)>,
    /// The replacements that the tests pass with.
    pub switches: Vec<Switch>,
    pub files: Vec<String>,
    effect: Option<Effect>,
}

impl Found<'_> {
    /// For a finding none of whose tests could be watched.
    fn unwatched(test_type: String) -> Self {
        let text = "We cannot tell why no test notices: its tests do not pass while we watch them."
            .to_owned();
        let advice = "call it in a test of its own, and assert on that".to_owned();
        Found {
            explanation: Explanation {
                cause: Cause::Unknown.name().to_owned(),
                test_type,
                text,
                advice,
                ..Explanation::default()
            },
            mends: Vec::new(),
            switches: Vec::new(),
            files: Vec::new(),
            effect: None,
        }
    }
}

pub(super) fn watch<'a>(
    build: &WatchedBuild<'a, '_>,
    case: &Case,
    watcher: &mut Watcher,
) -> Result<Found<'a>> {
    let slot = build.slot_of(case).unwrap_or_default();
    let test_type = case.test_type.clone();
    let mut observer = Observer {
        build,
        case,
        slot,
        watcher,
    };
    let (Some(sighting), Some((file, function))) = (observer.most_telling()?, build.function(slot))
    else {
        return Ok(Found::unwatched(test_type));
    };
    let seen = &sighting.observation;
    let trail = match seen.cause {
        Cause::NotAsserted | Cause::NoEffect => None,
        Cause::EffectLost | Cause::Unknown => observer.trail(&sighting)?,
    };
    let input = match seen.own {
        None => build
            .run_battery(slot, sighting.test, &sighting.switch, watcher)?
            .and_then(|[real, again, changed]| battery::distinguish(&real, &again, &changed)),
        Some(_) => None,
    };

    // A survivor is about its own line, and not about the function's other branches and results.
    let is_whole_body = case.change.is_none();
    let missed = if is_whole_body {
        missed_branches(build, case)
    } else {
        Vec::new()
    };
    let test = &build.tests[sighting.test.index()];
    let (text, advice) = Told {
        function,
        seen,
        test: format!("`{}`", test.name),
        change: if is_whole_body {
            "the replacement"
        } else {
            "the change"
        },
        acting_line: build
            .judge
            .acting_line(file, function)
            .filter(|line| !is_among(file, line, &missed)),
        asks_the_machine: asks_the_machine(build.inventory, file, function),
        input: input.as_ref(),
        only_result: sighting
            .only_result
            .as_ref()
            .filter(|_| is_whole_body)
            .map(|(text, tests)| (&**text, *tests)),
        missed: &missed,
        no_test: no_test(build, case),
        user: user(build, &sighting, function),
        trail,
        name: &|slot| build.name(slot),
    }
    .words();

    let call = seen
        .held
        .as_ref()
        .map(|held| &held.call)
        .or(seen.caller.as_ref());
    let mut mends = Vec::new();
    if seen.is_portable && mend::deserves_one(file, function) {
        mends = mends_for(build, case, &sighting, (file, function), input.as_ref());
    }
    Ok(Found {
        explanation: Explanation {
            cause: seen.cause.name().to_owned(),
            test_type,
            text,
            advice,
            place: build.calling_line(test, call),
            patch: None,
        },
        mends,
        switches: case.switches.clone(),
        files: Vec::from_iter(
            build
                .source_of(sighting.test)
                .map(|(file, _)| file.name.clone()),
        ),
        effect: seen.effect.clone(),
    })
}

/// A test that reads a file also notices when it is gone. So a finding about a missing file first tries the mends of one
/// about that file's text, and the user gets one test for both.
pub(super) fn share_mends(found: &mut [Found]) {
    for at in 0..found.len() {
        let missing = found[at]
            .effect
            .as_ref()
            .filter(|it| it.change == Change::Gone);
        let Some(missing) = missing.filter(|_| !found[at].mends.is_empty()) else {
            continue;
        };
        let is_its_text =
            |it: &Effect| it.outlet == missing.outlet && matches!(it.change, Change::LosesLine(_));
        let reader = found
            .iter()
            .find(|it| it.effect.as_ref().is_some_and(is_its_text));
        let shared = reader.map_or(Vec::new(), |it| it.mends.clone());
        found[at].mends.splice(..0, shared);
    }
}

fn missed_branches<'a>(build: &'a WatchedBuild, case: &Case) -> Vec<&'a Counted> {
    let tests: Vec<TestId> = build.sound_tests(case).collect();
    branches::missed(&build.branches_of(case), |slot| {
        build.reaching(slot).any(|test| tests.contains(&test))
    })
}

/// Whether this piece of the file's text lies in one of the branches.
fn is_among(file: &SourceFile, line: &str, branches: &[&Counted]) -> bool {
    let at = line.as_ptr().addr().wrapping_sub(file.text.as_ptr().addr());
    branches.iter().any(|it| it.branch.extent.contains(&at))
}

/// The start of a sentence about what the tests never do. It claims no more than we have run.
fn no_test(build: &WatchedBuild, case: &Case) -> String {
    match build.sound_tests(case).count() {
        run if run < case.tests.len() || run > MOST_TESTS => {
            "None of the tests that we ran".to_owned()
        }
        _ if case.test_type == ALL => "No test".to_owned(),
        _ => format!("No {} test", case.test_type),
    }
}

/// The caller that we saw. A call on another thread has none, and then it is the one function of the test that names it.
fn user<'a>(
    build: &WatchedBuild<'a, '_>,
    sighting: &Sighting,
    callee: &Function,
) -> Option<User<'a>> {
    let seen = &sighting.observation;
    let call = seen
        .own
        .as_ref()
        .map(|own| &own.call)
        .or(seen.first.as_ref())?;
    if let Some(caller) = call.caller {
        return use_in(build, caller, callee);
    }
    if call.is_outermost
        && ["main", &build.tests[sighting.test.index()].name].contains(&&*call.thread)
    {
        return None;
    }
    let others = build
        .reached_by(sighting.test)
        .filter(|slot| *slot != call.slot);
    let mut users = others.filter_map(|slot| use_in(build, slot, callee));
    let names_it = |it: &User| it.line.is_some();
    users
        .find(names_it)
        .filter(|_| !users.any(|it| names_it(&it)))
}

/// Whether the line calls a function of this name, or hands it on by its path.
fn uses(line: &str, name: &str) -> bool {
    let is_use = line.contains(&format!("{name}(")) || line.contains(&format!("::{name}"));
    is_use && !line.starts_with("//") && words_of(line).any(|word| word == name)
}

fn use_in<'a>(build: &WatchedBuild<'a, '_>, slot: Slot, callee: &Function) -> Option<User<'a>> {
    let (file, function) = build.function(slot)?;
    let first = file.text.get(..function.body.start)?.matches('\n').count() + 1;
    let lines = (first..).zip(file.code(&function.body).lines().map(str::trim));
    let naming = lines.filter(|(_, line)| uses(line, &callee.identifier));
    // Two types can each have a `stop`, and a variable is often named after its type.
    let owner = callee
        .owner
        .as_ref()
        .and_then(Type::name)
        .unwrap_or_default()
        .to_lowercase();
    let named =
        naming.min_by_key(|(_, line)| !line.replace('_', "").to_lowercase().contains(&owner));
    let place = Place {
        file: file.name.clone(),
        line: named.map_or(function.line, |(number, _)| number),
    };
    Some(User {
        slot,
        place,
        line: named.map(|(_, line)| line),
    })
}

/// The best first, each with the test that it goes in or stands beside.
fn mends_for<'a>(
    build: &WatchedBuild<'a, '_>,
    case: &Case,
    Sighting {
        observation: seen,
        test,
        differences,
        ..
    }: &Sighting,
    (file, function): (&'a SourceFile, &Function),
    input: Option<&Difference>,
) -> Vec<(Mend<'a>, TestId)> {
    let inventory = build.inventory;
    let mut in_test = Vec::new();
    if let Some((test_file, line)) = build.source_of(*test) {
        if let Some(held) = &seen.held
            && let Some((_, callee)) = build.function(held.call.slot)
        {
            in_test.extend(mend::in_test(inventory, test_file, held, callee));
        }
        in_test.extend(
            seen.effect
                .iter()
                .flat_map(|effect| mend::of_effect(inventory, test_file, line, effect)),
        );
    }
    let mut direct = Vec::new();
    // A unit test does not mend what only another type of test lacks.
    if [ALL, UNIT].contains(&&*case.test_type) && !asks_the_machine(inventory, file, function) {
        direct = mend::new_tests(
            inventory,
            file,
            function,
            &Vec::from_iter(differences.iter().chain(input)),
        );
    }

    let is_brittle = seen.held.is_none() && seen.effect.as_ref().is_some_and(Effect::is_aligned);
    let near = if is_brittle {
        [direct, in_test]
    } else {
        [in_test, direct]
    };
    let elsewhere = seen
        .effect
        .iter()
        .flat_map(|effect| tests_from_other_set_ups(build, case, effect));
    near.into_iter()
        .flatten()
        .map(|mend| (mend, *test))
        .chain(elsewhere)
        .collect()
}

/// The test that showed an effect may have no name for its folder or its output. A new test can start as another one
/// that runs the function does, and the proof says whether the effect is there too.
fn tests_from_other_set_ups<'a>(
    build: &WatchedBuild<'a, '_>,
    case: &Case,
    effect: &Effect,
) -> Vec<(Mend<'a>, TestId)> {
    let of_each = build.sound_tests(case).filter_map(|id| {
        let (file, line) = build.source_of(id)?;
        let mends = mend::from_set_up(build.inventory, file, line, effect);
        let length = mends.first()?.length();
        let rank = (is_conditional(build.inventory, file), length);
        Some((rank, mends, id))
    });
    let mut of_each = Vec::from_iter(of_each);
    of_each.sort_by_key(|(rank, ..)| *rank);
    of_each
        .into_iter()
        .take(OTHER_SET_UPS)
        .flat_map(|(_, mends, id)| mends.into_iter().map(move |mend| (mend, id)))
        .collect()
}

/// Whether the file's `mod` line needs a feature. Its tests are about that feature, and some builds leave them out.
fn is_conditional(inventory: &Inventory, file: &SourceFile) -> bool {
    let declaration = format!("mod {};", file.path.file_stem().unwrap_or_default());
    let mut of_target = inventory
        .files
        .iter()
        .filter(|it| it.package == file.package && it.target == file.target);
    of_target.any(|parent| {
        let lines = parent.text.lines().map(str::trim);
        lines
            .clone()
            .zip(lines.skip(1))
            .any(|(above, line)| above.starts_with("#[cfg(feature") && line.ends_with(&declaration))
    })
}
