//! Chooses the cases of a new test, and joins them into one.

use std::collections::HashSet;

use super::assertion::is_of_debug_text;
use super::new_test::{MOST_LISTS, home, of_one_case, variable};
use super::setting::Setting;
use super::{Mend, flags};
use crate::explain::calls::Difference;
use crate::source::scan::{Function, Inventory, SourceFile};

/// A longer test of two cases would need a helper.
const LONGEST_PAIR: usize = 400;

/// Tests that call the function itself, on inputs that make a difference. The fullest come first: those that try each flag
/// of a predicate, each source of a setting, or each variant of an argument. Then come tests with one case. Tests with two
/// come last, for a function whose two replacements need a case each.
pub fn new_tests<'a>(
    inventory: &Inventory,
    file: &'a SourceFile,
    function: &Function,
    differences: &[&Difference],
) -> Vec<Mend<'a>> {
    let unset = differences.iter().find(|it| it.real.text == "false");
    let mut mends = unset.map_or(Vec::new(), |own| of_flags(inventory, file, function, own));
    let setting = differences
        .iter()
        .find_map(|own| Setting::find(file.code(&function.body), own));
    mends.extend(
        setting
            .iter()
            .flat_map(|it| of_setting(inventory, file, function, it)),
    );
    mends.extend(of_variants(inventory, file, function, differences));
    let of_each: Vec<_> = differences
        .iter()
        .map(|own| of_one_case(inventory, file, function, own, None))
        .filter(|it| !it.is_empty())
        .collect();
    let pairs = of_each
        .iter()
        .zip(of_each.iter().skip(1))
        .flat_map(|(first, second)| first.iter().zip(second))
        .map(|(first, second)| followed_by(first.clone(), second));
    let pairs: Vec<Mend> = pairs
        .filter(|it| it.length() <= LONGEST_PAIR)
        .take(MOST_LISTS)
        .collect();
    mends.extend(of_each.into_iter().flatten().chain(pairs));
    mends
}

/// Tests of a predicate that gave `false` in the case `unset`: one that also sets each flag in turn, then one for each flag.
fn of_flags<'a>(
    inventory: &Inventory,
    file: &'a SourceFile,
    function: &Function,
    unset: &Difference,
) -> Vec<Mend<'a>> {
    let test_of = |own, flag| best_test(inventory, file, function, own, flag);
    let Some(without) = test_of(unset, None) else {
        return Vec::new();
    };
    let guesses = flags::with_each_set(file.code(&function.body), unset);
    let with_flags: Vec<Mend> = guesses
        .iter()
        .filter_map(|guess| test_of(&guess.case, Some(&guess.flag)))
        .collect();
    let mut mends = Vec::new();
    if with_flags.len() > 1 {
        let name = format!("{}_returns_true_for_each_flag", function.identifier);
        let all = with_flags.iter().fold(without.clone(), followed_by);
        mends.extend(home(file, function, &name).map(|(.., home)| Mend { home, ..all }));
    }
    let pairs = with_flags.into_iter().map(|it| followed_by(it, &without));
    mends.extend(pairs.filter(|it| it.length() <= LONGEST_PAIR));
    mends
}

/// Tests that give the setting in neither source, in each, and in both. There is one for each source that could win.
fn of_setting<'a>(
    inventory: &Inventory,
    file: &'a SourceFile,
    function: &Function,
    setting: &Setting,
) -> Vec<Mend<'a>> {
    let name = format!("{}_depends_on_both_sources", function.identifier);
    let test_of =
        |guess: &Difference| best_test(inventory, file, function, guess, Some(&setting.field));
    let joint = |guesses: &[Difference; 4]| {
        let tests: Vec<Mend> = guesses.iter().map(test_of).collect::<Option<_>>()?;
        let (first, rest) = tests.split_first()?;
        Some(Mend {
            home: home(file, function, &name)?.2,
            ..rest.iter().fold(first.clone(), followed_by)
        })
    };
    setting.guesses.iter().filter_map(joint).collect()
}

/// Tests with a case for each variant that an argument was seen to have, if there are several.
fn of_variants<'a>(
    inventory: &Inventory,
    file: &'a SourceFile,
    function: &Function,
    differences: &[&Difference],
) -> Vec<Mend<'a>> {
    let mut cases = differences.to_vec();
    let mut known = HashSet::new();
    cases.retain(|it| known.insert(it.call.variants()));
    let [first, second, ..] = cases[..] else {
        return Vec::new();
    };
    let pairs = first
        .call
        .variants()
        .into_iter()
        .zip(second.call.variants());
    let differing = first
        .call
        .inputs
        .iter()
        .zip(pairs)
        .find(|(_, (a, b))| a != b);
    let Some((.., home)) = differing.and_then(|(input, _)| {
        let argument = variable(&input.name, function);
        home(
            file,
            function,
            &format!("{}_depends_on_{argument}", function.identifier),
        )
    }) else {
        return Vec::new();
    };
    // Comparing `Debug` text is a last resort, and not worth it for one more case.
    let tests_of = |own: &&Difference| {
        let mut tests = of_one_case(inventory, file, function, own, None);
        tests.retain(|it| !it.statements.iter().any(|code| is_of_debug_text(code)));
        tests
    };
    let of_each = Vec::from_iter(cases.iter().map(tests_of));
    // Each case lists its ways to assert in the same order, so the same position suits them all.
    let joint = |style: usize| {
        let mut tests = of_each.iter().filter_map(|it| it.get(style).or(it.last()));
        let all = followed_by(tests.next()?.clone(), tests.next()?);
        Some(Mend {
            home: home.clone(),
            ..tests.fold(all, followed_by)
        })
    };
    let joints = (0..MOST_LISTS).filter_map(joint);
    joints.filter(|it| it.length() <= LONGEST_PAIR).collect()
}

fn best_test<'a>(
    inventory: &Inventory,
    file: &'a SourceFile,
    function: &Function,
    own: &Difference,
    kept: Option<&str>,
) -> Option<Mend<'a>> {
    of_one_case(inventory, file, function, own, kept)
        .into_iter()
        .next()
}

/// One test with both cases. An import, or a value that nothing has changed or shadowed, serves the second too.
fn followed_by<'a>(mut first: Mend<'a>, second: &Mend) -> Mend<'a> {
    for statement in &second.statements {
        let is_at_hand = match statement.split_once(" = ") {
            Some((binding, _)) if binding.starts_with("let ") => {
                let is_same_name = |it: &&String| it.starts_with(&format!("{binding} = "));
                !binding.starts_with("let mut ")
                    && first.statements.iter().rfind(is_same_name) == Some(statement)
            }
            _ => statement.starts_with("use ") && first.statements.contains(statement),
        };
        if !is_at_hand {
            first.statements.push(statement.clone());
        }
    }
    first
}
