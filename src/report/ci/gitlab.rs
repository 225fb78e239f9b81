//! GitLab's code quality report.

use serde_json::{Value, json};

use super::{Alert, Level, alerts};
use crate::report::Report;

pub fn render(report: &Report) -> String {
    let entry = |alert: &Alert| {
        let severity = match alert.level() {
            Level::Error => "critical",
            Level::Warning => "major",
            Level::Note => "minor",
        };
        json!({
            "description": alert.message(report),
            "check_name": format!("cargo-discover/{}", alert.rule.id()),
            "fingerprint": alert.fingerprint(report),
            "severity": severity,
            "location": { "path": alert.path, "lines": { "begin": alert.function.line, "end": alert.function.end_line } },
        })
    };
    format!("{:#}\n", alerts(report).iter().map(entry).collect::<Value>())
}
