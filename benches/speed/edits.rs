//! Edits that change a function's text and nothing that it does. The function is chosen by rule, from a run's report.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

const STATEMENT: &str = " let _edited = 1;";
const CHANGED_LINES: usize = 10;

#[derive(Deserialize)]
struct Body {
    start: usize,
    end: usize,
}

/// Adds a statement to a checked function that at most a tenth of the tests run.
pub fn one_function(folder: &Path, report: &Value) -> Result<()> {
    let (file, body) = middle_function(report, |_| true)?;
    let mut text = fs::read_to_string(folder.join(file))?;
    text.insert_str(body.start, STATEMENT);
    Ok(fs::write(folder.join(file), text)?)
}

/// Changes the first ten lines of such a function, and returns the diff.
pub fn ten_lines(folder: &Path, report: &Value) -> Result<String> {
    // A comment at the end of a line would change a string that goes on in the next.
    let fits = |body: &str| body.lines().count() > CHANGED_LINES && !body.contains('"');
    let (file, body) = middle_function(report, fits)?;
    let old = fs::read_to_string(folder.join(file))?;
    let rest = old[body.start..].replacen('\n', " // changed\n", CHANGED_LINES);
    let new = [&old[..body.start], STATEMENT, &rest].concat();
    fs::write(folder.join(file), &new)?;
    let mut options = diffy::DiffOptions::new();
    options
        .set_original_filename(format!("a/{file}"))
        .set_modified_filename(format!("b/{file}"));
    Ok(options.create_patch(&old, &new).to_string())
}

/// The middle one of the checked functions whose body fits, among those that few tests run.
fn middle_function(report: &Value, fits: impl Fn(&str) -> bool) -> Result<(&str, Body)> {
    let few = (length(&report["tests"]) / 10).max(1);
    let mut found = Vec::new();
    for function in report["functions"].as_array().into_iter().flatten() {
        let file = function["file"]
            .as_str()
            .context("a function has no file")?;
        let body = Body::deserialize(&function["body"])?;
        let source = report["sources"][file].as_str().unwrap_or_default();
        let reaching = function["reached_by"].as_object().into_iter().flatten();
        let tests: usize = reaching.map(|(_, tests)| length(tests)).sum();
        let is_written_out = function["written_by"].is_null();
        if function["verdicts"]["all"] == "checked"
            && is_written_out
            && fits(&source[body.start..body.end])
        {
            found.push((tests, file, body));
        }
    }
    // A small crate may have no long function that few tests run.
    let fewest = found
        .iter()
        .map(|it| it.0)
        .min()
        .context("no function is fit to edit")?;
    found.retain(|it| it.0 <= few.max(fewest));
    let (_, file, body) = found.swap_remove(found.len() / 2);
    Ok((file, body))
}

fn length(list: &Value) -> usize {
    list.as_array().map_or(0, Vec::len)
}
