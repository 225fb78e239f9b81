//! GitLab's code quality report.

use serde_json::{Value, json};

use super::{Alert, Level, alerts};
use crate::results::verdicts::Verdicts;

pub fn render(verdicts: &Verdicts) -> String {
    let entry = |alert: &Alert| {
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
            "location": { "path": alert.path, "lines": { "begin": alert.function.line, "end": alert.function.end_line } },
        })
    };
    format!(
        "{:#}\n",
        alerts(verdicts).iter().map(entry).collect::<Value>()
    )
}
