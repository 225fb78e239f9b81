//! `cargo discover list`.

use anyhow::Result;

use super::args::List;
use super::measure::{filter_of, require_a_match};
use super::output::{print, print_styled};
use crate::config::Config;
use crate::model::Events;
use crate::pipeline::Project;
use crate::report::model::{Function, SCHEMA_VERSION};
use crate::report::text::{BOLD, DIM, PLAIN, cell, table};
use crate::verdict;
use crate::workspace::Workspace;

pub fn run(list: &List, events: Events) -> Result<()> {
    let filter = filter_of(&list.functions)?;
    let workspace = Workspace::load(&list.location, &list.packages)?;
    let config = Config::read(&workspace, events)?;
    let project = Project::scan(workspace, config, list.functions.include_trivial, events);
    require_a_match(&project.inventory, &filter, &list.functions)?;
    let chosen = project.inventory.functions().filter(|(file, function)| filter.matches(file, function));
    let functions: Vec<Function> = chosen.map(|(file, function)| verdict::describe(file, function)).collect();
    if list.format == "json" {
        let entry = |f: &Function| {
            serde_json::json!({
                "id": f.id, "name": f.name, "package": f.package, "file": f.file, "line": f.line, "end_line": f.end_line,
                "returns": f.returns, "skip_reason": f.skip_reason, "skip_note": f.skip_note,
            })
        };
        let functions: Vec<_> = functions.iter().map(entry).collect();
        return print(&format!(
            "{:#}\n",
            serde_json::json!({ "schema_version": SCHEMA_VERSION, "functions": functions })
        ));
    }
    let row = |function: &Function| {
        let note = function.skip_note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
        let skipped = function.skip_reason.map(|reason| format!("skipped: {}{note}", reason.name()));
        vec![cell(PLAIN, function.place()), cell(BOLD, &function.name), cell(DIM, skipped.unwrap_or_default())]
    };
    print_styled(&table(&functions.iter().map(row).collect::<Vec<_>>(), "<"))
}
