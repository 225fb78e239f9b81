//! A summary for a pull request or a job, in GitHub's and GitLab's Markdown.

use super::alert::repository_path;
use crate::report::layout::Layout;
use crate::report::phrases::{PARTLY, lacking_verdicts, not_listed, problem};
use crate::results::findings::{Finding, Group};
use crate::results::ranking::Ranking;
use crate::results::verdicts::{Summary, Verdicts};
use crate::source::ALL;
use crate::source::TestType;
use crate::words::percentage;

/// GitHub takes no job summary over 1 MiB, and no comment over 65,536 characters.
const MOST_BYTES: usize = 60_000;

pub fn render(verdicts: &Verdicts, layout: &Layout) -> String {
    let mut text = "## cargo discover\n\n".to_owned();
    if let Some(warning) = lacking_verdicts(verdicts) {
        text += &format!("**{warning}**\n\n");
    }
    if !verdicts.is_of_check() {
        if let Some(part) = verdicts.part() {
            text += &format!("This is a part of a run: {}\n\n", code(&part));
        }
        text += &ratios(verdicts);
    }
    let ranking = Ranking::of(verdicts);
    let findings = ranking.listed(layout.all_findings);
    text += if !findings.is_empty() {
        "\n| | Function | Place | Finding |\n| --- | --- | --- | --- |\n"
    } else if !verdicts.functions.is_empty() {
        "\nNo finding is open.\n"
    } else if verdicts.is_of_check() {
        "No function fails a gate.\n"
    } else {
        "\nThere was nothing to measure.\n"
    };
    for (shown, finding) in findings.iter().enumerate() {
        let row = finding_row(verdicts, finding);
        if text.len() + row.len() > MOST_BYTES {
            let more = findings.len() - shown;
            text += &format!("\n… and {more} more. The HTML and JSON reports have them all.\n");
            break;
        }
        text += &row;
    }
    if verdicts.scope.changed_lines {
        text += &changed_lines(verdicts, MOST_BYTES.saturating_sub(text.len()));
    }
    if !layout.all_findings
        && let Some(counts) = not_listed(&ranking, 0)
    {
        text += &format!("\nNot listed: {counts}. `--all-findings` lists them.\n");
    }
    text
}

/// The survivors on the changed lines, as far as they fit into `room` bytes.
fn changed_lines(verdicts: &Verdicts, room: usize) -> String {
    let depth = verdicts
        .deep
        .as_ref()
        .and_then(|by_type| by_type.get(ALL))
        .copied()
        .unwrap_or_default();
    let mut text = format!(
        "\nOn the changed lines, tests notice {} of {} small changes.\n\n",
        depth.killed,
        depth.counted(&verdicts.scope)
    );
    for (function, change) in verdicts.survivors(ALL).into_iter() {
        let place = format!(
            "{}:{}",
            repository_path(verdicts, &function.file),
            change.line
        );
        let row = format!("- {}: {}\n", code(&place), prose(&change.gap(ALL)));
        if text.len() + row.len() > room {
            return text + "- … and more. The HTML and JSON reports have them all.\n";
        }
        text += &row;
    }
    text
}

fn finding_row(verdicts: &Verdicts, finding: &Finding) -> String {
    let function = finding.function;
    let mark = match finding.group() {
        Group::Accepted => "accepted",
        _ if function.is_new_gap => "**new**",
        _ => "",
    };
    let place = format!(
        "{}:{}",
        repository_path(verdicts, &function.file),
        function.line
    );
    format!(
        "| {mark} | {} | {} | {} |\n",
        code(&function.name),
        code(&place),
        prose(&problem(finding))
    )
}

fn ratios(verdicts: &Verdicts) -> String {
    let mut text = "| Tests | Checked / covered | Discovery | Partly | Unchecked | Not covered |\n| --- | ---: | ---: | ---: | ---: | ---: |\n".to_owned();
    text.extend(
        verdicts
            .tested_types()
            .map(|name| ratio_row(verdicts, name)),
    );
    if verdicts.summary.values().any(|it| it.partly_checked > 0) {
        text += &format!("\nPartly: {PARTLY}.\n");
    }
    text
}

fn ratio_row(verdicts: &Verdicts, name: &TestType) -> String {
    let Summary {
        checked,
        covered,
        partly_checked,
        unchecked,
        not_covered,
        ..
    } = verdicts.summary_of(name);
    let ratio = match verdicts.ranges.get(name) {
        Some(range) => format!("at least {}/{} | {range}", range.checked, range.covered),
        None => format!("{checked}/{covered} | {}", percentage(checked, covered)),
    };
    let name = code(name);
    format!("| {name} | {ratio} | {partly_checked} | {unchecked} | {not_covered} |\n")
}

/// A code span in a table's cell. Its fence is longer than any run of backticks inside.
fn code(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!(
        "{fence}{padding}{}{padding}{fence}",
        text.replace(['\r', '\n'], " ").replace('|', "\\|")
    )
}

fn prose(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if "\\`*_[]<>|&~#@!$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(if c.is_control() { ' ' } else { c });
    }
    escaped
}
