//! Inventory + Plan + Coverage + Outcomes -> Report. Pure.

mod compile_time;
mod value;

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::coverage::{Coverage, Standing};
use crate::instrument::{Ability, Plan, Site, Subject};
use crate::model::{ALL, Outcome, SkipReason, Slot, Test, TestId};
use crate::report::model::{
    self, Bytes, Evidence, Replacement, Report, ReturnKind, TestStatus, Trial, TrialResult, Verdict,
};
use crate::scan::{Form, Function, Inventory, SourceFile, Type};
use crate::select::Filter;
use crate::trial::{Outcomes, Tried};

/// All that a pass over the tests has found.
pub struct Measurement {
    pub plan: Plan,
    pub compiled: HashSet<Slot>,
    pub tests: Vec<Test>,
    pub coverage: Coverage,
    pub outcomes: Outcomes,
}

/// Fills in the functions, tests, sources and summary of a report that has its test types.
pub fn conclude(mut report: Report, inventory: &Inventory, filter: &Filter, measured: &Measurement) -> Report {
    let mut sites = HashMap::new();
    let mut types = value::Types::new();
    for site in &measured.plan.sites {
        let file = &inventory.files[site.file];
        match site.subject {
            Subject::Function(at) => drop(sites.insert((site.file, at), site)),
            Subject::Type(at) => drop(types.insert(site.slot.0, (file, &file.items.types[at]))),
            Subject::Change(_) => {}
        }
    }
    let never_run = compile_time::only_evaluated(inventory, &measured.plan);
    for (index, file) in inventory.files.iter().enumerate() {
        for (at, function) in file.items.functions.iter().enumerate().filter(|(_, f)| filter.matches(file, f)) {
            let site = sites.get(&(index, at)).copied();
            let is_compiled =
                |site: &Site| site.current().ability == Ability::Nothing || measured.compiled.contains(&site.slot);
            if !site.is_none_or(is_compiled) {
                report.not_compiled.push(function.key(&file.name));
            } else if site.is_none_or(|site| !measured.outcomes.unfinished.contains(&site.key)) {
                let mut entry = describe(file, function);
                judge(&mut entry, function, site, measured, &types, &report.test_types);
                if site.is_some_and(|site| never_run.contains(&site.slot)) {
                    entry.verdicts.values_mut().for_each(|verdict| *verdict = Verdict::NotCovered);
                }
                report.functions.push(entry);
            }
        }
    }
    let helpers = report.functions.iter().flat_map(|f| &f.replacements).flat_map(|replacement| &replacement.helpers);
    let needed: HashSet<&String> =
        report.functions.iter().map(|f| &f.file).chain(helpers.map(|helper| &helper.file)).collect();
    report.sources = inventory
        .files
        .iter()
        .filter(|file| needed.contains(&file.name))
        .map(|file| (file.name.clone(), file.text.clone()))
        .collect();
    report.tests = measured.tests.iter().zip(0..).map(|(test, id)| describe_test(test, TestId(id), measured)).collect();
    report.not_compiled.sort();
    report.partial = !measured.outcomes.unfinished.is_empty();
    report.summarise();
    report
}

/// What the source alone says of a function.
pub fn describe(file: &SourceFile, function: &Function) -> model::Function {
    const PRIMITIVES: [&str; 16] = [
        "bool", "char", "f32", "f64", "u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128",
        "isize",
    ];
    let return_kind = match &function.returns {
        returns if returns.is_unit() => ReturnKind::Unit,
        returns if PRIMITIVES.contains(&returns.code.as_str()) => ReturnKind::Primitive,
        _ => ReturnKind::Other,
    };
    model::Function {
        id: function.key(&file.name),
        name: function.name.clone(),
        package: file.package.clone(),
        file: file.name.clone(),
        line: function.line,
        end_line: function.end_line,
        skip_reason: function.skip,
        skip_note: function.skip_note.clone(),
        returns: function.returns.code.clone(),
        return_kind,
        body: Bytes { start: function.entry, end: function.body.end - 1 },
        ..model::Function::default()
    }
}

fn judge(
    entry: &mut model::Function,
    function: &Function,
    site: Option<&Site>,
    measured: &Measurement,
    types: &value::Types,
    test_types: &[String],
) {
    let ability = site.map(|site| site.current().ability);
    let has_probe = matches!(ability, Some(Ability::Switches | Ability::Counts(_)));
    entry.skip_reason = function.skip.or(match ability {
        Some(Ability::Counts(reason)) => Some(reason),
        Some(Ability::StaysConst) => Some(SkipReason::ConstFn),
        Some(Ability::Nothing) => Some(SkipReason::DoesNotCompile),
        Some(Ability::Switches) | None => None,
    });
    for (test, _) in site.and_then(|site| measured.coverage.reach.get(&site.slot)).into_iter().flatten() {
        entry.reached_by.entry(measured.tests[test.index()].test_type.clone()).or_default().push(test.0);
    }
    let tried = site.and_then(|site| measured.outcomes.tried.get(&site.key));
    entry.replacements =
        tried.map(|tried| replacements(tried, &entry.file, &function.module, types)).unwrap_or_default();
    // The compiler sees through an alias, so its values tell the kind better than the text does.
    entry.return_kind = match entry.replacements.first().map(|first| first.value.as_str()) {
        Some("()") => ReturnKind::Unit,
        Some("0" | "0.0" | "false" | "' '") if entry.replacements[0].code == entry.replacements[0].value => {
            ReturnKind::Primitive
        }
        _ => entry.return_kind,
    };

    for test_type in test_types {
        let concerns = |name: &String| test_type == ALL || name == test_type;
        let results: Vec<TrialResult> = entry.replacements.iter().filter_map(|each| each.result(test_type)).collect();
        let verdict =
            if has_probe && !entry.reached_by.keys().any(concerns) { Verdict::NotCovered } else { verdict(&results) };
        let outcomes = || {
            tried
                .into_iter()
                .flatten()
                .filter(|(name, _)| concerns(name))
                .flat_map(|(_, each)| each)
                .map(|t| &t.outcome)
        };
        if verdict == Verdict::Skipped {
            let reasons = outcomes()
                .filter_map(|outcome| if let Outcome::Unknown(reason) = outcome { Some(*reason) } else { None });
            entry.skip_reason = entry.skip_reason.or(reasons.min());
        }
        let is_telling = |outcome: &Outcome| matches!(outcome, Outcome::Noticed(notices) if notices.iter().any(|n| !n.cause.is_crash_or_limit()));
        if verdict.is_checked() && !outcomes().any(is_telling) {
            entry.crash_only.push(test_type.clone());
        }
        entry.verdicts.insert(test_type.clone(), verdict);
    }
    if entry.skip_reason == Some(SkipReason::NoValue) {
        entry.skip_note = Some(lacking_type(&function.returns, function.owner.as_ref()));
    }
}

/// A replacement without evidence might have been noticed, so it rules out both `checked` and `unchecked`.
fn verdict(results: &[TrialResult]) -> Verdict {
    let all_are = |wanted| !results.is_empty() && results.iter().all(|result| *result == wanted);
    if all_are(TrialResult::Noticed) {
        Verdict::Checked
    } else if all_are(TrialResult::Passed) {
        Verdict::Unchecked
    } else if results.contains(&TrialResult::Noticed) {
        Verdict::PartlyChecked
    } else {
        Verdict::Skipped
    }
}

fn replacements(
    by_type: &BTreeMap<String, Vec<Tried>>,
    file: &str,
    module: &str,
    types: &value::Types,
) -> Vec<Replacement> {
    let replacement = |choice: usize| {
        let description = by_type.values().find_map(|tried| tried.get(choice)?.value.as_ref())?;
        let value::Decoded { value, code, helpers } = value::decode(description, file, module, types);
        let trials =
            by_type.iter().filter_map(|(name, tried)| Some((name.clone(), trial(&tried.get(choice)?.outcome))));
        Some(Replacement { value, code, helpers, trials: trials.collect() })
    };
    (0..2).map_while(replacement).collect()
}

pub fn trial(outcome: &Outcome) -> Trial {
    match outcome {
        Outcome::Noticed(notices) => {
            let evidence = notices.iter().map(|notice| Evidence {
                test: notice.test.0,
                how: notice.cause,
                place: notice.place.clone(),
            });
            Trial { result: TrialResult::Noticed, noticed_by: evidence.collect() }
        }
        Outcome::Passed => Trial { result: TrialResult::Passed, noticed_by: Vec::new() },
        Outcome::Unknown(_) => Trial { result: TrialResult::NoEvidence, noticed_by: Vec::new() },
    }
}

/// The type to configure a value for: the return type, without the wrappers that we can add.
fn lacking_type(written: &Type, owner: Option<&Type>) -> String {
    match (&written.form, owner) {
        (_, Some(owner)) if written.code == "Self" => lacking_type(owner, None),
        (Form::Reference { to, .. }, _) if to.name().is_some() => lacking_type(to, owner),
        (Form::Named { path, arguments }, _) => match (written.name(), arguments.first()) {
            (Some("Result"), Some(inner)) => lacking_type(inner, owner),
            (Some("Box" | "Rc" | "Arc"), Some(inner)) if inner.name().is_some() => lacking_type(inner, owner),
            (Some("Box" | "Rc" | "Arc" | "Pin"), _) => written.code.clone(),
            _ => path.join("::"),
        },
        _ => written.code.clone(),
    }
}

fn describe_test(test: &Test, id: TestId, measured: &Measurement) -> model::Test {
    let baseline = &measured.coverage.baselines[id.index()];
    let status = match baseline.standing {
        Standing::Sound if !measured.outcomes.flaky.contains(&id) => TestStatus::Sound,
        Standing::Sound | Standing::Flaky => TestStatus::Flaky,
        Standing::NeedsCompany => TestStatus::NeedsCompany,
        Standing::NeedsWrites(_) => TestStatus::Sandbox,
        Standing::Failing(_) => TestStatus::Failing,
    };
    model::Test {
        name: test.name.clone(),
        package: test.package.clone(),
        target: test.target.clone(),
        test_type: test.test_type.clone(),
        place: test.place.clone(),
        lines: test.lines,
        seconds: baseline.duration.as_micros() as f64 / 1e6,
        reaches: baseline.breadth,
        status,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use TrialResult::{NoEvidence, Noticed, Passed};

    #[test]
    fn a_verdict_claims_no_more_than_the_evidence() {
        let results: [&[_]; 6] =
            [&[Noticed], &[Noticed, Passed], &[Passed, Passed], &[Noticed, NoEvidence], &[Passed, NoEvidence], &[]];
        assert_eq!(
            results.map(|each| verdict(each).name()),
            ["checked", "partly-checked", "unchecked", "partly-checked", "skipped", "skipped"]
        );
    }

    #[test]
    fn the_lacking_type_is_the_one_to_configure() {
        let lacking =
            |text| lacking_type(&crate::scan::parse_type(text).unwrap(), crate::scan::parse_type("Pool<T>").as_ref());
        assert_eq!(
            ["io::Result<&mut net::Conn<'a>>", "Arc<Self>", "Box<dyn Read>"].map(lacking),
            ["net::Conn", "Pool", "Box<dyn Read>"]
        );
    }
}
