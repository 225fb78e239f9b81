//! A summary for a pull request or a job, in GitHub's and GitLab's Markdown.

use super::alert::{Level, alerts};
use crate::results::verdicts::{Summary, Verdicts};
use crate::source::TestType;
use crate::words::{counted, percentage};

/// GitHub takes no job summary over 1 MiB, and no comment over 65,536 characters.
const MOST_BYTES: usize = 60_000;

pub fn render(verdicts: &Verdicts) -> String {
    let mut text = "## cargo discover\n\n".to_owned();
    if !verdicts.is_of_check() {
        if let Some(part) = verdicts.part() {
            text += &format!("This is a part of a run: {}\n\n", code(&part));
        }
        text += &ratios(verdicts);
    }
    let alerts = alerts(verdicts);
    if alerts.is_empty() {
        let closing = if !verdicts.functions.is_empty() {
            "\nNo findings.\n"
        } else if verdicts.is_of_check() {
            "No function fails a gate.\n"
        } else {
            "\nThere was nothing to measure.\n"
        };
        return text + closing;
    }
    if let accepted @ 1.. = alerts.iter().filter(|alert| alert.is_accepted).count() {
        text += &format!(
            "\nOf {}, {accepted} accepted.\n",
            counted(alerts.len(), "finding")
        );
    }
    text += "\n| | Function | Place | Finding |\n| --- | --- | --- | --- |\n";
    for (shown, alert) in alerts.iter().enumerate() {
        let mark = if alert.level() == Level::Error {
            "**new**"
        } else if alert.is_accepted {
            "accepted"
        } else {
            ""
        };
        let place = format!("{}:{}", alert.path, alert.function.line);
        let row = format!(
            "| {mark} | {} | {} | {} |\n",
            code(&alert.function.name),
            code(&place),
            prose(&alert.reason)
        );
        if text.len() + row.len() > MOST_BYTES {
            return text
                + &format!(
                    "\n… and {} more. The HTML and JSON reports have them all.\n",
                    alerts.len() - shown
                );
        }
        text += &row;
    }
    text
}

fn ratios(verdicts: &Verdicts) -> String {
    "| Tests | Checked / covered | Discovery | Partly | Unchecked | Not covered |\n| --- | ---: | ---: | ---: | ---: | ---: |\n".to_owned()
        + &verdicts.test_types.iter().map(|name| ratio_row(verdicts, name)).collect::<String>()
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
    let name = code(name);
    let ratio = percentage(checked, covered);
    format!(
        "| {name} | {checked}/{covered} | {ratio} | {partly_checked} | {unchecked} | {not_covered} |\n"
    )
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
