//! The evidence for one function, and what to do about it.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anyhow::{Result, bail};

use super::findings::{command, listed, passing_values};
use super::model::{ChangeStatus, Evidence, Function, Replacement, Report, Test, TestStatus, TrialResult, Verdict};
use super::text::{BAD, BOLD, DIM, GOOD, HINT, PLAIN, cell, paint, paragraphs, table, verdict_style};
use crate::model::{ALL, DOC, SkipReason, UNIT, counted, elided, nearest};

/// How many of a finding's tests the page names, and shows the source of.
pub const NAMED_TESTS: usize = 3;
const MOST_TESTS: usize = 8;
const LONGEST_VALUE: usize = 60;
const MOST_LINES: usize = 30;

/// The function that `wanted` names: by the end of its name, or as `FILE:LINE`.
pub fn find<'a>(report: &'a Report, wanted: &str) -> Result<&'a Function> {
    let matching = |holds: &dyn Fn(&Function) -> bool| {
        report.functions.iter().filter(|function| holds(function)).collect::<Vec<_>>()
    };
    let ends_with = |name: &str, joint: &str, end: &str| {
        name == end || name.strip_suffix(end).is_some_and(|rest| rest.ends_with(joint))
    };
    let found = match place(wanted) {
        Some((file, line)) => {
            let is_exact = report.sources.contains_key(&file);
            let is_in = |f: &Function| f.file == file || !is_exact && ends_with(&f.file, "/", &file);
            let around = matching(&|f| is_in(f) && (f.line..=f.end_line).contains(&line));
            let is_innermost = |f: &&&Function| !around.iter().any(|other| other.file == f.file && other.line > f.line);
            around.iter().filter(is_innermost).copied().collect()
        }
        None => {
            let exact = matching(&|f| f.id == wanted);
            let named =
                || matching(&|f| ends_with(&f.name, "::", wanted) || ends_with(&without_trait(&f.name), "::", wanted));
            let whole = matching(&|f| f.name == wanted);
            [exact, whole].into_iter().find(|found| !found.is_empty()).unwrap_or_else(named)
        }
    };
    match found.as_slice() {
        [only] => Ok(only),
        [] => {
            let closest = nearest(wanted, report.functions.iter().map(|function| function.name.as_str()))
                .filter(|_| place(wanted).is_none());
            let guess = closest.map(|name| format!("did you mean `{name}`? ")).unwrap_or_default();
            let part = report.part().map(|part| format!(", which took only a part ({part})")).unwrap_or_default();
            bail!("no function is `{wanted}` in the last run{part}\nhelp: {guess}`cargo discover list` shows them all")
        }
        several => {
            let rows: Vec<_> =
                several.iter().map(|f| vec![cell(PLAIN, ""), cell(PLAIN, f.place()), cell(PLAIN, &f.name)]).collect();
            bail!("`{wanted}` could be any of these:\n{}help: give more of the name, or FILE:LINE", table(&rows, "<"))
        }
    }
}

/// From `FILE:LINE`, perhaps with a column.
fn place(wanted: &str) -> Option<(String, usize)> {
    let (file, rest) = wanted.split_once(':')?;
    Some((file.replace('\\', "/").trim_start_matches("./").to_owned(), rest.split(':').next()?.parse().ok()?))
}

/// `a::Cart::fmt` for `a::<Cart as Display>::fmt`.
pub fn without_trait(name: &str) -> String {
    let parts = name
        .split_once('<')
        .and_then(|(module, rest)| Some((module, rest.split_once(" as ")?.0, rest.rsplit_once(">::")?.1)));
    parts.map_or(name.to_owned(), |(module, owner, method)| format!("{module}{owner}::{method}"))
}

pub fn render(report: &Report, function: &Function) -> String {
    let types = report
        .own_types()
        .filter(|name| function.reached_by.contains_key(*name))
        .map(|name| evidence(report, function, name));
    let unreached: Vec<&str> =
        report.own_types().filter(|name| function.verdict(name) == Verdict::NotCovered).collect();
    let unreached = if unreached.is_empty() {
        String::new()
    } else {
        format!("{}: {}\n", paint(BOLD, unreached.join(", ")), paint(DIM, "not-covered"))
    };
    paragraphs([source(report, function)].into_iter().chain(types).chain([
        unreached,
        survivors(function),
        super::explanation::render_all(&[function], &(command("explain", report, function) + " --diff")),
        next_steps(report, function),
    ]))
}

fn source(report: &Report, function: &Function) -> String {
    let text = report.sources.get(&function.file).map_or("", String::as_str);
    let lines =
        text.lines().skip(function.line.saturating_sub(1)).take(function.end_line.saturating_sub(function.line) + 1);
    let mut shown: Vec<&str> = lines.collect();
    if shown.len() > MOST_LINES {
        shown.truncate(MOST_LINES - 1);
        shown.push("    // …");
    }
    let shown = shown.join("\n");
    let identifier = function.name.rsplit("::").next().unwrap_or_default();
    let name = shown
        .find(&format!("fn {identifier}"))
        .map(|at| at + 3)
        .or(shown.find(identifier))
        .map_or(0..0, |at| at..at + identifier.len());
    let verdict = function.verdict(ALL);
    let (level, label) = match verdict {
        Verdict::Unchecked => (Level::ERROR, passing_values(function, ALL)),
        Verdict::PartlyChecked => (Level::WARNING, passing_values(function, ALL)),
        Verdict::Checked => (Level::NOTE, "every replacement makes a test fail".to_owned()),
        Verdict::NotCovered => (Level::HELP, "no test runs this".to_owned()),
        Verdict::Skipped => {
            let note = function.skip_note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
            (Level::HELP, function.skip_reason.map_or("", SkipReason::name).to_owned() + &note)
        }
    };
    let snippet = Snippet::source(&shown).line_start(function.line).path(&function.file).fold(false);
    let group = level
        .with_name(verdict.name())
        .primary_title(function.name.clone() + if function.out_of_date { " (out of date)" } else { "" })
        .element(snippet.annotation(AnnotationKind::Primary.span(name).label(label)));
    Renderer::styled().render(&[group]) + "\n"
}

fn evidence(report: &Report, function: &Function, test_type: &str) -> String {
    let verdict = function.verdict(test_type);
    let caveat =
        if function.crash_only.iter().any(|name| name == test_type) { ", but only by a crash or a limit" } else { "" };
    let caveat = if function.pooled.iter().any(|name| name == test_type) {
        ", in a pool; `--exact` tries it alone"
    } else {
        caveat
    };
    let mut text = format!("{}: {}{caveat}\n", paint(BOLD, test_type), paint(verdict_style(verdict), verdict.name()));
    let row = |replacement: &Replacement| {
        let trial = replacement.trials.get(test_type)?;
        let result = match (trial.result, trial.noticed_by.split_first()) {
            (_, Some((first, more))) => cell(GOOD, noticed(report, first, more.len())?),
            (TrialResult::Passed, _) => cell(BAD, "the tests pass"),
            _ => cell(DIM, "no evidence"),
        };
        Some(vec![
            cell(PLAIN, ""),
            cell(PLAIN, format!("with {}:", elided(replacement.phrase(), LONGEST_VALUE))),
            result,
        ])
    };
    text += &table(&function.replacements.iter().filter_map(row).collect::<Vec<_>>(), "<");
    let tests = best_placed(report, function, test_type);
    text += &format!("  reached by {}:\n", counted(tests.len(), "test"));
    for test in tests.iter().take(MOST_TESTS) {
        text += &format!(
            "    {}{}\n",
            paint(PLAIN, test.label()),
            if test.status == TestStatus::Sound { "" } else { ", which gives no evidence" }
        );
    }
    text + &if tests.len() > MOST_TESTS {
        format!("    … and {} more\n", tests.len() - MOST_TESTS)
    } else {
        String::new()
    }
}

fn noticed(report: &Report, evidence: &Evidence, more: usize) -> Option<String> {
    let place = evidence.place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
    let more = if more > 0 { format!(", and by {more} more") } else { String::new() };
    Some(format!("noticed by {}, through {}{place}{more}", report.test(evidence.test)?.name, evidence.how.phrase()))
}

fn survivors(function: &Function) -> String {
    let survivors = function.changes.iter().filter(|change| change.status(ALL) == ChangeStatus::Survived);
    let rows: Vec<_> = survivors
        .map(|change| {
            vec![cell(PLAIN, ""), cell(PLAIN, format!("line {}", change.line)), cell(PLAIN, change.summary())]
        })
        .collect();
    if rows.is_empty() {
        String::new()
    } else {
        format!("{}\n{}", paint(BOLD, "small changes that no test notices"), table(&rows, "<"))
    }
}

/// The tests of a type that reach the function, the best place for an assertion first: one that is
/// named after it, then one that runs little else.
pub fn best_placed<'a>(report: &'a Report, function: &Function, test_type: &str) -> Vec<&'a Test> {
    let identifier = function.name.rsplit("::").next().unwrap_or_default();
    let reaching = function.reached_by.iter().filter(|(name, _)| test_type == ALL || *name == test_type);
    let mut tests: Vec<&Test> = reaching.flat_map(|(_, tests)| tests).filter_map(|test| report.test(*test)).collect();
    tests.sort_by_key(|test| {
        let is_named_after = test.name.rsplit(['/', ':']).next().is_some_and(|name| name.contains(identifier));
        (test.status != TestStatus::Sound, !is_named_after, test.test_type == DOC, test.test_type != UNIT, test.reaches)
    });
    tests
}

/// What to do about a function, in a sentence, if anything.
pub fn advice(report: &Report, function: &Function) -> Option<String> {
    advice_for(report, function, ALL)
}

/// The same, for someone who cares about one type of test. `all` stands for any.
pub fn advice_for(report: &Report, function: &Function, wanted: &str) -> Option<String> {
    if let Some(explanation) = function.explanation.as_ref().filter(|it| [ALL, &it.test_type].contains(&wanted)) {
        return Some(explanation.advice.clone());
    }
    let weakest = [Verdict::Unchecked, Verdict::PartlyChecked].into_iter().find_map(|verdict| {
        let mut types = [wanted].into_iter().chain(report.own_types().filter(|_| wanted == ALL));
        types.find(|name| function.verdict(name) == verdict).map(|name| (verdict, name))
    });
    let what = if function.replacements.first().is_some_and(|first| ["()", "Ok(())"].contains(&&*first.value)) {
        "does"
    } else {
        "returns"
    };
    let label = |test_type| best_placed(report, function, test_type).first().map(|test| test.label());
    let unheard_test = || function.skip_note.clone().or_else(|| label(ALL));
    Some(match (weakest, function.skip_reason) {
        (Some((Verdict::Unchecked, test_type)), _) => {
            format!("in {}, assert on what `{}` {what}", label(test_type)?, function.name)
        }
        (Some((_, test_type)), _) => {
            let passing =
                function.replacements.iter().filter(|each| each.result(test_type) != Some(TrialResult::Noticed));
            format!(
                "beside {}, assert on a case where the answer is not {}",
                label(test_type)?,
                listed(&passing.map(Replacement::phrase).collect::<Vec<_>>())
            )
        }
        _ if function.crash_only.iter().any(|name| name == wanted) => {
            format!("in {}, assert on what `{}` {what}", label(wanted)?, function.name)
        }
        (None, None) if function.verdict(wanted) == Verdict::NotCovered => "write a test that calls it".to_owned(),
        _ if function.needs_rebuild => "run with `--rebuild`, which really replaces its body".to_owned(),
        (None, Some(SkipReason::NoValue)) => {
            format!("give a value for `{}` under [workspace.metadata.discover.values]", function.skip_note.as_ref()?)
        }
        (None, Some(SkipReason::FlakyTests)) => format!("make {} reliable", unheard_test()?),
        (None, Some(SkipReason::UnheardTests)) => {
            format!("make {} run the same way by itself each time", unheard_test()?)
        }
        (None, Some(SkipReason::Sandbox)) => {
            "if its tests may write where they try to, add that folder to `writable`".to_owned()
        }
        _ => return None,
    })
}

fn next_steps(report: &Report, function: &Function) -> String {
    if function.is_accepted(ALL) {
        return format!(
            "{} {}\n",
            paint(DIM, "accepted:"),
            paint(PLAIN, function.accepted_reason.as_deref().unwrap_or("no reason is given"))
        );
    }
    let Some(advice) = advice(report, function).filter(|_| function.explanation.is_none()) else {
        return String::new();
    };
    let mut text = format!("{} {}\n", paint(HINT, "next:"), paint(PLAIN, advice));
    if function.verdicts.values().any(|verdict| *verdict == Verdict::Unchecked) {
        text +=
            &paint(PLAIN, format!("      `{}` says why, and looks for a patch", command("explain", report, function)));
        text += "\n      then look again with `cargo discover --only-unchecked`\n";
        text += &paint(
            PLAIN,
            format!(
                "      or see the tests pass without it: `{} --diff | git apply`",
                command("show", report, function)
            ),
        );
        text.push('\n');
    }
    text
}
