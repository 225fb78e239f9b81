//! `cargo discover verify`.

use anyhow::Result;

use super::args::Verify;
use super::output::print_styled;
use super::progress::Progress;
use super::show::find_saved;
use crate::engine::SavedRun;
use crate::engine::verifying::{self, Audit, Finding};
use crate::failure::Failure;
use crate::model::{ALL, Events, counted};
use crate::report::text::{BAD, BOLD, DIM, GOOD, PLAIN, cell, table};

pub fn run(typed: &Verify, progress: &Progress, events: Events) -> Result<()> {
    let saved = SavedRun::whole(&typed.location, events)?;
    let mut functions = match &typed.function {
        Some(name) => vec![find_saved(name, &saved)?],
        None => verifying::sample(&saved.report.functions, typed.sample.get()),
    };
    functions.retain(|function| !function.replacements.is_empty());
    if functions.is_empty() {
        return Err(Failure::NothingMeasured(
            "there is no verdict to verify\nhelp: name a function that is checked or unchecked".to_owned(),
        )
        .into());
    }
    let audits = verifying::verify(&saved, &functions, !typed.no_sandbox, events);
    progress.clear();
    let audits = audits?;
    let row = |Audit { function, finding }: &Audit| {
        let (word, why) = match finding {
            Finding::Agrees => (cell(GOOD, "agrees"), ""),
            Finding::Contradicts(why) => (cell(BAD, "contradicts"), why.as_str()),
            Finding::NoEvidence(why) => (cell(DIM, "no evidence"), *why),
        };
        vec![
            word,
            cell(PLAIN, function.place()),
            cell(BOLD, &function.name),
            cell(PLAIN, function.verdict(ALL).name()),
            cell(PLAIN, why),
        ]
    };
    print_styled(&table(&audits.iter().map(row).collect::<Vec<_>>(), "<"))?;
    match audits.iter().filter(|audit| matches!(audit.finding, Finding::Contradicts(_))).count() {
        0 if audits.iter().any(|audit| matches!(audit.finding, Finding::Agrees)) => Ok(()),
        0 => Err(Failure::NothingMeasured("nothing could be verified".to_owned()).into()),
        count => {
            let help = "help: run `cargo discover --fresh --exact`, and verify again; if it stays, please report it";
            Err(Failure::Gate(format!("plain `cargo test` contradicts {}\n{help}", counted(count, "verdict"))).into())
        }
    }
}
