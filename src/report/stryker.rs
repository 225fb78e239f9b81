//! The report in the JSON of mutation-testing-elements, which Stryker's viewer and dashboard read.
//!
//! The format knows nothing of test types, so each status is that of all tests together.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use crate::exec::TestId;
use crate::results::Notice;
use crate::results::verdicts::{
    ChangeStatus, JudgedChange, JudgedFunction, Trial, TrialResult, TriedValue, Verdict, Verdicts,
};
use crate::source::{ALL, ByType, Bytes};

const WHOLE_BODY: &str = "FunctionBody";

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Mutant<'a> {
    id: String,
    mutator_name: &'a str,
    description: String,
    location: Value,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    status_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replacement: Option<&'a str>,
    covered_by: Vec<String>,
    killed_by: Vec<String>,
}

#[derive(Serialize)]
struct File<'a> {
    language: &'static str,
    source: &'a str,
    mutants: Vec<Mutant<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    schema_version: &'static str,
    thresholds: Value,
    framework: Value,
    config: Value,
    files: BTreeMap<&'a str, File<'a>>,
    test_files: BTreeMap<String, Value>,
}

pub fn render(verdicts: &Verdicts) -> anyhow::Result<String> {
    let mut by_file: BTreeMap<&str, Vec<&JudgedFunction>> = BTreeMap::new();
    for function in &verdicts.functions {
        by_file.entry(&function.file).or_default().push(function);
    }
    let mut files: BTreeMap<&str, File> = BTreeMap::new();
    for (path, functions) in by_file {
        let source = Source::new(verdicts.sources.get(path).map_or("", String::as_str));
        let mutants = functions
            .into_iter()
            .flat_map(|function| mutants(verdicts, &source, function))
            .collect();
        files.insert(
            path,
            File {
                language: "rust",
                source: without_bom(source.text),
                mutants,
            },
        );
    }
    for (id, mutant) in files
        .values_mut()
        .flat_map(|file| &mut file.mutants)
        .enumerate()
    {
        mutant.id = id.to_string();
    }
    let document = Document {
        schema_version: "2",
        // The format demands them, for the viewer's colours. These are Stryker's defaults.
        thresholds: json!({ "high": 80, "low": 60 }),
        framework: json!({ "name": "cargo-discover", "version": verdicts.tool_version }),
        config: verdicts
            .part()
            .map_or(json!({}), |part| json!({ "partial": part })),
        files,
        test_files: test_files(verdicts),
    };
    Ok(serde_json::to_string(&document)? + "\n")
}

fn mutants<'a>(
    verdicts: &Verdicts,
    source: &Source,
    function: &'a JudgedFunction,
) -> Vec<Mutant<'a>> {
    let mut mutants = match function.verdict(ALL) {
        Verdict::NotCovered => vec![whole_body(verdicts, source, function, "NoCoverage", None)],
        Verdict::Skipped => {
            let reason = function
                .skip_reason
                .map_or("skipped", |reason| reason.name());
            let note = function
                .skip_note
                .as_ref()
                .map(|note| format!(": {note}"))
                .unwrap_or_default();
            vec![whole_body(
                verdicts,
                source,
                function,
                "Ignored",
                Some(format!("{reason}{note}")),
            )]
        }
        _ => function
            .replacements
            .iter()
            .map(|it| replaced(verdicts, source, function, it))
            .collect(),
    };
    mutants.extend(
        function
            .changes
            .iter()
            .map(|change| changed(verdicts, source, change)),
    );
    mutants
}

fn whole_body<'a>(
    verdicts: &Verdicts,
    source: &Source,
    function: &JudgedFunction,
    status: &'static str,
    status_reason: Option<String>,
) -> Mutant<'a> {
    Mutant {
        mutator_name: WHOLE_BODY,
        description: format!("replace the body of {}", function.name),
        location: source.location(function.body),
        status,
        status_reason,
        covered_by: ids(verdicts, function.reached_by.values().flatten().copied()),
        ..Mutant::default()
    }
}

fn replaced<'a>(
    verdicts: &Verdicts,
    source: &Source,
    function: &JudgedFunction,
    replacement: &'a TriedValue,
) -> Mutant<'a> {
    let mutant = Mutant {
        description: format!("replace {} with {}", function.name, replacement.phrase()),
        replacement: Some(&replacement.code),
        ..whole_body(verdicts, source, function, "Survived", None)
    };
    match replacement.result(ALL) {
        Some(TrialResult::Noticed) => killed(verdicts, &replacement.trials, mutant),
        Some(TrialResult::Passed) => mutant,
        Some(TrialResult::NoEvidence) | None => Mutant {
            status: "RuntimeError",
            status_reason: Some("the tests gave no evidence".to_owned()),
            ..mutant
        },
    }
}

fn changed<'a>(verdicts: &Verdicts, source: &Source, change: &'a JudgedChange) -> Mutant<'a> {
    let status = match change.status(ALL) {
        ChangeStatus::Killed => "Killed",
        ChangeStatus::Survived => "Survived",
        ChangeStatus::NotCovered => "NoCoverage",
        ChangeStatus::Error if change.trials.is_empty() => "CompileError",
        ChangeStatus::Error => "RuntimeError",
    };
    let mutant = Mutant {
        mutator_name: &change.family,
        description: change.description.clone(),
        location: source.location(change.bytes),
        status,
        replacement: Some(&change.replacement),
        covered_by: ids(verdicts, change.reached_by.values().flatten().copied()),
        ..Mutant::default()
    };
    if change.status(ALL) == ChangeStatus::Killed {
        killed(verdicts, &change.trials, mutant)
    } else {
        mutant
    }
}

/// Adds the tests that noticed it. Where only limits did, that is what the format calls a timeout.
fn killed<'a>(verdicts: &Verdicts, trials: &ByType<Trial>, mutant: Mutant<'a>) -> Mutant<'a> {
    let evidence: Vec<&Notice> = trials
        .values()
        .flat_map(|trial| &trial.noticed_by)
        .collect();
    let telling = evidence
        .iter()
        .min_by_key(|each| (each.cause.is_limit(), each.cause.is_crash_or_limit()));
    Mutant {
        status: if telling.is_some_and(|each| each.cause.is_limit()) {
            "Timeout"
        } else {
            "Killed"
        },
        status_reason: telling.map(|each| noticed_through(each)),
        killed_by: ids(verdicts, evidence.iter().map(|each| each.test)),
        ..mutant
    }
}

fn noticed_through(each: &Notice) -> String {
    let place = each
        .place
        .as_ref()
        .map(|place| format!(" at {place}"))
        .unwrap_or_default();
    format!("noticed through {}{place}", each.cause.phrase())
}

/// A test's id is its position. Those that name no test, in a damaged report, are dropped.
fn ids(verdicts: &Verdicts, tests: impl Iterator<Item = TestId>) -> Vec<String> {
    let known: BTreeSet<TestId> = tests
        .filter(|test| verdicts.test(*test).is_some())
        .collect();
    known.iter().map(|test| test.0.to_string()).collect()
}

fn test_files(verdicts: &Verdicts) -> BTreeMap<String, Value> {
    let mut files: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for (id, test) in verdicts.tests.iter().enumerate() {
        let mut entry = json!({ "id": id.to_string(), "name": test.name });
        let place = test.place.as_ref();
        // The viewer draws a test with a location only on its source, and so not at all without one.
        if let Some(place) = place.filter(|place| verdicts.sources.contains_key(&place.file)) {
            entry["location"] = json!({ "start": { "line": place.line.max(1), "column": 1 } });
        }
        let path = place.map_or_else(
            || format!("{} {}", test.package, test.target),
            |place| place.file.clone(),
        );
        files.entry(path).or_default().push(entry);
    }
    let mut entries = BTreeMap::new();
    for (path, tests) in files {
        let mut file = json!({ "tests": tests });
        if let Some(source) = verdicts.sources.get(&path) {
            file["source"] = without_bom(source).into();
        }
        entries.insert(path, file);
    }
    entries
}

/// Editors do not count the mark as a column, so the viewer must not see it.
fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// Turns bytes into lines and columns.
struct Source<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Source<'a> {
    fn new(text: &'a str) -> Source<'a> {
        let first = text.len() - without_bom(text).len();
        let later = text.match_indices('\n').map(|(at, _)| at + 1);
        Source {
            text,
            line_starts: std::iter::once(first).chain(later).collect(),
        }
    }

    fn location(&self, bytes: Bytes) -> Value {
        json!({ "start": self.position(bytes.start), "end": self.position(bytes.end.max(bytes.start)) })
    }

    fn position(&self, byte: usize) -> Value {
        let line = self
            .line_starts
            .partition_point(|start| *start <= byte)
            .max(1);
        let start = self.line_starts[line - 1];
        let before = self.text[start..]
            .char_indices()
            .take_while(|(at, _)| start + at < byte)
            .count();
        json!({ "line": line, "column": before + 1 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_from_one_and_stay_within_the_text() {
        let source = Source::new("\u{feff}é=\r\n→x");
        for (byte, line, column) in [
            (0, 1, 1),
            (3, 1, 1),
            (5, 1, 2),
            (8, 2, 1),
            (11, 2, 2),
            (usize::MAX, 2, 3),
        ] {
            assert_eq!(
                source.position(byte),
                json!({ "line": line, "column": column }),
                "byte {byte}"
            );
        }
    }
}
