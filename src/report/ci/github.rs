//! Annotations for GitHub Actions.

use super::alert::{Level, alerts};
use crate::results::verdicts::Verdicts;
use crate::words::percentage;

/// GitHub silently drops any further annotations of the same level.
const MOST_OF_A_LEVEL: usize = 10;
const LONGEST_MESSAGE: usize = 4096;

pub fn render(verdicts: &Verdicts) -> String {
    let (accepted, alerts): (Vec<_>, Vec<_>) = alerts(verdicts)
        .into_iter()
        .partition(|alert| alert.is_accepted);
    let mut lines = Vec::new();
    for (level, command) in [
        (Level::Error, "error"),
        (Level::Warning, "warning"),
        (Level::Note, "notice"),
    ] {
        for alert in alerts
            .iter()
            .filter(|alert| alert.level() == level)
            .take(MOST_OF_A_LEVEL)
        {
            let function = alert.function;
            let file = property(&alert.path);
            let title = property(&format!("{}: {}", alert.rule.id(), function.name));
            let message = data(
                &alert
                    .message(verdicts)
                    .chars()
                    .take(LONGEST_MESSAGE)
                    .collect::<String>(),
            );
            lines.push(format!(
                "::{command} file={file},line={},endLine={},title={title}::{message}",
                alert.lines().0,
                alert.lines().1
            ));
        }
    }
    if lines.len() < alerts.len() {
        lines.push(format!(
            "{} more findings are over GitHub's limit for annotations; the job summary lists them",
            alerts.len() - lines.len()
        ));
    }
    if !accepted.is_empty() {
        lines.push(format!(
            "accepted findings, not annotated: {}",
            accepted.len()
        ));
    }
    if !verdicts.is_of_check() {
        for name in &verdicts.test_types {
            let summary = verdicts.summary_of(name);
            lines.push(format!(
                "discovery, {}: {}/{} {}",
                data(name),
                summary.checked,
                summary.covered,
                percentage(summary.checked, summary.covered)
            ));
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn data(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
