//! The report for a person at a terminal.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::explanation;
use super::findings::{Finding, LEFT_OUT, command, findings, listed, percentage};
use super::model::{Function, Report, ReturnKind, Summary, TrialResult, Verdict};
use super::text::{
    BAD, BOLD, Cell, DIM, DOUBTFUL, HINT, PLAIN, cell, paint, paragraphs, table, verdict_style, with_link,
};
use crate::model::{ALL, SkipReason, counted, elided, some_of};

pub const MOST_FINDINGS: usize = 30;
const LONGEST_REASON: usize = 70;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Layout {
    /// Add a table of the ratios for each package, file or kind of return type
    #[arg(long, value_name = "GROUP", value_delimiter = ',')]
    pub by: Vec<Grouping>,
    /// List every finding, not just the 30 most useful
    #[arg(long)]
    pub all_findings: bool,
    /// List the functions that no test runs
    #[arg(long)]
    pub not_covered: bool,
    /// The flags that a suggested command needs to find this run, each after a space.
    #[arg(skip)]
    pub locating_flags: String,
    /// The same, for those that only `report` takes.
    #[arg(skip)]
    pub report_flags: &'static str,
    /// The workspace's folder, if the terminal can make links.
    #[arg(skip)]
    pub links_from: Option<camino::Utf8PathBuf>,
    /// Whether the report is of the run that has just ended.
    #[arg(skip)]
    pub is_of_run: bool,
}

impl Layout {
    /// The line under a list that was cut short.
    pub fn more(&self, hidden: usize, what: &str) -> String {
        match hidden {
            0 => String::new(),
            _ => {
                let command =
                    format!("cargo discover report{} --all-findings{}", self.report_flags, self.locating_flags);
                format!("… and {hidden} {what}; `{}` lists them\n", paint(PLAIN, command))
            }
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Grouping {
    Package,
    File,
    /// `()`, primitive or other
    #[value(alias = "return", alias = "kind")]
    ReturnType,
}

pub fn render(report: &Report, layout: &Layout) -> String {
    let mut findings = findings(report);
    let mut accepted = findings.split_off(findings.partition_point(|finding| !finding.is_accepted()));
    let of_examples = findings.extract_if(.., |it| !layout.all_findings && it.is_only_of_examples(report)).count();
    if findings.len() > MOST_FINDINGS {
        // The more code there is behind a finding, the more can break unseen.
        findings.sort_by_key(|it| (it.rank(), Reverse(it.function.end_line.saturating_sub(it.function.line))));
    }
    let shown = if layout.all_findings { findings.len() } else { findings.len().min(MOST_FINDINGS) };
    let folded = accepted.split_off(if layout.all_findings { accepted.len() } else { 0 }).len();
    let rows = || findings[..shown].iter().chain(&accepted);
    let list = table(&rows().map(finding_row).collect::<Vec<_>>(), "<");
    let linked =
        |(line, finding): (&str, &Finding)| with_link(line, &finding.function.place(), layout.links_from.as_deref());
    let mut list: String = list.split_inclusive('\n').zip(rows()).map(linked).collect();
    list += &layout.more(findings.len() - shown, "more");
    list += &layout.more(of_examples, "that only doctests pass through unchecked");
    list += &layout.more(folded, "accepted");
    let next = findings
        .first()
        .map(|first| {
            command(if first.function.explanation.is_some() { "show" } else { "explain" }, report, first.function)
                + &layout.locating_flags
        })
        .map(|command| format!("{} {}\n", paint(HINT, "next:"), paint(PLAIN, command)));
    let groups = layout.by.iter().map(|grouping| grouped(report, *grouping));
    let closing = [
        ratios(report),
        notes(report),
        super::matrix::render(report),
        super::survivors::render(report, layout),
        next.unwrap_or_default(),
    ];
    let uncovered = || {
        report
            .functions
            .iter()
            .filter(|it| it.verdict(ALL) == Verdict::NotCovered && it.skip_reason.is_none_or(SkipReason::is_shortfall))
    };
    let row = |it: &Function| vec![cell(DIM, "not covered"), cell(PLAIN, it.place()), cell(BOLD, &it.name)];
    let uncovered = match uncovered().count() {
        count @ 1.. if !layout.not_covered => {
            let command =
                format!("cargo discover report{} --not-covered{}", layout.report_flags, layout.locating_flags);
            format!(
                "No test runs {}; `{}` lists {}\n",
                counted(count, "function"),
                paint(PLAIN, command),
                if count == 1 { "it" } else { "them" }
            )
        }
        _ => table(&uncovered().map(row).collect::<Vec<_>>(), "<"),
    };
    let causes =
        explanation::explained(report).into_iter().take(if layout.all_findings { usize::MAX } else { MOST_FINDINGS });
    let causes = [explanation::render_all(
        &causes.collect::<Vec<_>>(),
        &format!("cargo discover explain --diff{}", layout.locating_flags),
    )];
    paragraphs(causes.into_iter().chain([list + &uncovered]).chain(groups).chain(closing))
}

fn finding_row(finding: &Finding) -> Vec<Cell> {
    let word = match finding.verdict {
        _ if finding.is_accepted() => cell(DIM, "accepted"),
        Verdict::PartlyChecked => cell(DOUBTFUL, "partly"),
        verdict => cell(verdict_style(verdict), verdict.name()),
    };
    let function = finding.function;
    let mut reason = match function.replacements.iter().find(|it| it.result(ALL) == Some(TrialResult::Passed)) {
        Some(passing) if finding.is_one_sided() => format!("only ever asserted to be {}", passing.value),
        _ => elided(&finding.reason, LONGEST_REASON),
    };
    reason.extend(function.minor.map(|kind| format!(" ({})", kind.phrase())));
    reason.extend(function.damage.map(|damage| format!("; {}", damage.phrase())));
    if finding.function.pooled.iter().any(|name| finding.test_types.contains(&name.as_str())) {
        reason += " (pooled)";
    }
    vec![
        word,
        cell(PLAIN, finding.function.place()),
        cell(BOLD, finding.function.name.clone() + if finding.function.out_of_date { " (out of date)" } else { "" }),
        cell(PLAIN, finding.test_types.join(", ")),
        cell(PLAIN, reason),
    ]
}

/// "5/8   62.5%", with the fraction padded to `width`.
fn discovery(summary: &Summary, width: usize) -> String {
    format!(
        "{:<width$} {:>7}",
        format!("{}/{}", summary.checked, summary.covered),
        percentage(summary.checked, summary.covered)
    )
}

fn fraction_width(report: &Report) -> usize {
    let all = report.summary_of(ALL);
    format!("{}/{}", all.checked, all.covered).len()
}

fn ratios(report: &Report) -> String {
    let header = ["tests       ", "discovery    ", "partly", "unchecked", "not covered", "accepted"]
        .map(|title| cell(BOLD, title));
    let columns = header.len() - usize::from(report.summary.values().all(|summary| summary.accepted == 0));
    let row = |name: &String| {
        let summary = report.summary_of(name);
        let counts = [summary.partly_checked, summary.unchecked, summary.not_covered, summary.accepted]
            .map(|count| cell(PLAIN, count));
        [cell(PLAIN, name), cell(PLAIN, discovery(&summary, fraction_width(report)))]
            .into_iter()
            .chain(counts)
            .take(columns)
            .collect()
    };
    table(&[header[..columns].to_vec()].into_iter().chain(report.test_types.iter().map(row)).collect::<Vec<_>>(), "<<>")
}

fn grouped(report: &Report, grouping: Grouping) -> String {
    let mut groups: BTreeMap<(ReturnKind, &str), Vec<&Function>> = BTreeMap::new();
    for function in &report.functions {
        let key = match (grouping, function.return_kind) {
            (Grouping::Package, _) => (ReturnKind::Other, function.package.as_str()),
            (Grouping::File, _) => (ReturnKind::Other, function.file.as_str()),
            (Grouping::ReturnType, kind) => (kind, ["()", "primitive", "other"][kind as usize]),
        };
        groups.entry(key).or_default().push(function);
    }
    let count = groups.len();
    groups.retain(|_, functions| Summary::of(functions.iter().copied(), ALL).covered > 0);
    let rest = Some(count - groups.len()).filter(|rest| *rest > 0);
    let rest = rest.map(|rest| format!("… and {rest} more with nothing covered\n")).unwrap_or_default();
    let title = ["package", "file", "returns"][grouping as usize];
    let header = [title].into_iter().chain(report.test_types.iter().map(String::as_str)).map(|title| cell(BOLD, title));
    let rows = groups.iter().map(|((_, name), functions)| {
        let ratio = |test_type: &String| {
            cell(PLAIN, discovery(&Summary::of(functions.iter().copied(), test_type), fraction_width(report)))
        };
        [cell(PLAIN, name)].into_iter().chain(report.test_types.iter().map(ratio)).collect()
    });
    table(&[header.collect()].into_iter().chain(rows).collect::<Vec<_>>(), "<") + &rest
}

fn notes(report: &Report) -> String {
    let mut notes = String::new();
    let mut note =
        |style, label: &str, text: String| notes += &format!("{} {}\n", paint(style, label), paint(PLAIN, text));
    if report.partial {
        let left = match report.unfinished.len() {
            0 => "the functions that it did not finish are".to_owned(),
            count => counted(count, "unfinished function") + if count == 1 { " is" } else { " are" },
        };
        note(BAD, "partial:", format!("the run was interrupted, and {left} left out"));
    }
    let pooled = report.functions.iter().filter(|function| !function.pooled.is_empty()).count();
    if pooled > 0 {
        let text =
            format!("{}, tried with others switched on too; `--exact` tries each alone", counted(pooled, "function"));
        note(DIM, "pooled:", text);
    }
    let edited = report.functions.iter().filter(|function| function.out_of_date);
    if let Some(names) = some_of(edited.map(|function| function.name.clone())) {
        note(DOUBTFUL, "out of date, edited since they were measured:", names);
    }
    let crash_only = report.functions.iter().filter_map(|function| match function.crash_only.as_slice() {
        [] => None,
        types if types.iter().any(|name| name == ALL) => Some(function.name.clone()),
        types => Some(format!("{} ({})", function.name, types.join(", "))),
    });
    if let Some(names) = some_of(crash_only) {
        note(DOUBTFUL, "noticed only by a crash or a limit:", names);
    }
    for (status, label) in LEFT_OUT {
        if let Some(names) =
            some_of(report.tests.iter().filter(|test| test.status == status).map(|test| test.name.clone()))
        {
            note(DOUBTFUL, label, names);
        }
    }
    let unmeasured = || report.functions.iter().filter(|function| function.verdict(ALL) == Verdict::Skipped);
    let reasons =
        commonest(unmeasured().filter_map(|function| function.skip_reason).filter(|reason| reason.is_shortfall()));
    if !reasons.is_empty() {
        let parts: Vec<String> = reasons.iter().map(|(reason, count)| format!("{count} {}", reason.name())).collect();
        let total = counted(reasons.iter().map(|(_, count)| count).sum(), "function");
        note(DIM, "not measured:", format!("{total} ({})", parts.join(", ")));
    }
    let lacking = unmeasured().filter(|function| function.skip_reason == Some(SkipReason::NoValue));
    let types = commonest(lacking.filter_map(|function| function.skip_note.as_deref()));
    if let Some((first, _)) = types.first() {
        let names: Vec<String> = types.iter().take(3).map(|(name, count)| format!("`{name}` ({count})")).collect();
        let (names, key) = (listed(&names.iter().map(String::as_str).collect::<Vec<_>>()), toml::Value::from(*first));
        note(
            DIM,
            "no value for:",
            format!("{names}; give one as `values.{key} = \"EXPRESSION\"` under [workspace.metadata.discover]"),
        );
    }
    if let Some(names) = some_of(report.unseen.iter().cloned()) {
        note(DIM, "not counted:", format!("any functions from {names}"));
    }
    if let count @ 1.. = report.functions.iter().filter(|function| function.needs_rebuild).count() {
        note(DIM, "no switch can reach:", format!("{}, which `--rebuild` would try", counted(count, "function")));
    }
    notes
}

fn commonest<T: Ord>(items: impl Iterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    let mut counts: Vec<(T, usize)> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts
}
