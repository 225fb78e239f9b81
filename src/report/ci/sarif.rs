//! SARIF 2.1.0, as GitHub's code scanning takes it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::alert::{Alert, Level, Rule, alerts};
use crate::results::verdicts::Verdicts;

/// GitHub refuses a run with more than 25,000, and keeps only this many.
const MOST_RESULTS: usize = 5_000;
const UNSAFE_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub fn render(verdicts: &Verdicts) -> String {
    let results: Vec<Value> = alerts(verdicts)
        .iter()
        .take(MOST_RESULTS)
        .map(|alert| result(verdicts, alert))
        .collect();
    let driver = json!({ "name": "cargo-discover", "version": verdicts.tool_version, "rules": Rule::ALL.map(rule) });
    let run = json!({ "tool": { "driver": driver }, "columnKind": "unicodeCodePoints", "results": results });
    format!(
        "{:#}\n",
        json!({ "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run] })
    )
}

fn rule(rule: Rule) -> Value {
    json!({
        "id": rule.id(),
        "shortDescription": { "text": rule.meaning() },
        "fullDescription": { "text": rule.meaning() },
        "help": { "text": "Add an assertion on what the function returns or does. `cargo discover show FILE:LINE` names the best test for it." },
    })
}

fn result(verdicts: &Verdicts, alert: &Alert) -> Value {
    let function = alert.function;
    let before_brace = verdicts.sources.get(&function.file).and_then(|text| {
        text.get(..alert.change.map_or(function.body.end, |it| it.bytes.start))?
            .rsplit('\n')
            .next()
    });
    let end_column = before_brace.map_or(0, |line| {
        line.trim_start_matches('\u{feff}').chars().count()
    }) + 2;
    let region = json!({ "startLine": alert.lines().0, "startColumn": 1, "endLine": alert.lines().1, "endColumn": end_column });
    let uri = utf8_percent_encode(&alert.path, UNSAFE_IN_A_PATH).to_string();
    let level = match alert.level() {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "note",
    };
    let justification = function.accepted_reason.as_deref().unwrap_or("accepted");
    let suppression = alert.is_accepted.then(
        || json!({ "kind": "external", "status": "accepted", "justification": justification }),
    );
    json!({
        "suppressions": Vec::from_iter(suppression),
        "ruleId": alert.rule.id(),
        "level": level,
        // In a message, square brackets would make a link.
        "message": { "text": alert.message(verdicts).replace('[', "\\[").replace(']', "\\]") },
        "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": region } }],
        "partialFingerprints": { "primaryLocationLineHash": alert.fingerprint(verdicts) },
    })
}
