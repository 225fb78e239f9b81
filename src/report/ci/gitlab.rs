//! GitLab's code quality report.

use serde_json::{Value, json};

use super::alert::{Alert, Level, alerts};
use crate::results::verdicts::Verdicts;

pub fn render(verdicts: &Verdicts) -> String {
    format!(
        "{:#}\n",
        alerts(verdicts)
            .iter()
            .map(|alert| entry(verdicts, alert))
            .collect::<Value>()
    )
}

fn entry(verdicts: &Verdicts, alert: &Alert) -> Value {
    let severity = match alert.level() {
        Level::Error => "critical",
        Level::Warning => "major",
        Level::Note => "minor",
    };
    json!({
        "description": alert.message(verdicts),
        "check_name": format!("cargo-discover/{}", alert.rule.id()),
        "fingerprint": alert.fingerprint(verdicts),
        "severity": severity,
        "location": { "path": alert.path, "lines": { "begin": alert.lines().0, "end": alert.lines().1 } },
    })
}
