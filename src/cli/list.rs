//! `cargo discover list`.

use anyhow::Result;

use super::args::List;
use super::measure::function_choice;
use super::output::{print, print_styled};
use crate::events::Events;
use crate::pipeline;
use crate::report::text::{BOLD, Cell, DIM, PLAIN, cell, table};
use crate::results::json::SCHEMA_VERSION;
use crate::results::verdicts::JudgedFunction;

pub fn run(list: &List, events: Events) -> Result<()> {
    let functions = pipeline::list(
        &list.location,
        &list.packages,
        &function_choice(&list.functions),
        events,
    )?;
    if list.format == "json" {
        let functions: Vec<_> = functions.iter().map(json_entry).collect();
        return print(&format!(
            "{:#}\n",
            serde_json::json!({ "schema_version": SCHEMA_VERSION, "functions": functions })
        ));
    }
    print_styled(&table(&functions.iter().map(row).collect::<Vec<_>>(), "<"))
}

fn json_entry(f: &JudgedFunction) -> serde_json::Value {
    serde_json::json!({
        "id": f.key, "name": f.name, "package": f.package, "file": f.file, "line": f.line, "end_line": f.end_line,
        "returns": f.returns, "skip_reason": f.skip_reason, "skip_note": f.skip_note,
    })
}

fn row(function: &JudgedFunction) -> Vec<Cell> {
    let note = function
        .skip_note
        .as_ref()
        .map(|note| format!(" ({note})"))
        .unwrap_or_default();
    let skipped = function
        .skip_reason
        .map(|reason| format!("skipped: {}{note}", reason.name()));
    vec![
        cell(PLAIN, function.place()),
        cell(BOLD, &function.name),
        cell(DIM, skipped.unwrap_or_default()),
    ]
}
