//! `cargo discover verify`.

use anyhow::Result;

use super::args::Verify;
use super::output::print_styled;
use super::progress::Progress;
use super::show::find_saved;
use crate::events::Events;
use crate::failure::Failure;
use crate::measure::rebuild::{self, Agreement, Audit};
use crate::report::text::{BAD, BOLD, Cell, DIM, GOOD, PLAIN, cell, table};
use crate::results::saved::SavedRun;
use crate::source::ALL;
use crate::words::counted;

pub fn run(typed: &Verify, progress: &Progress, events: Events) -> Result<()> {
    let saved = SavedRun::whole(&typed.location, events)?;
    let mut functions = match &typed.function {
        Some(name) => vec![find_saved(name, &saved)?],
        None => rebuild::sample(&saved.verdicts.functions, typed.sample.get()),
    };
    functions.retain(|function| !function.replacements.is_empty());
    if functions.is_empty() {
        return Err(Failure::NothingMeasured(
            "there is no verdict to verify\nhelp: name a function that is checked or unchecked"
                .to_owned(),
        )
        .into());
    }
    let audits = rebuild::verify(&saved, &functions, &typed.safety.choice(), events);
    progress.clear();
    let audits = match audits {
        Err(error) if Failure::is_interrupt(&error) => return Err(Failure::Abandoned.into()),
        other => other?,
    };
    print_styled(&table(&audits.iter().map(row).collect::<Vec<_>>(), "<"))?;
    conclude(&audits)
}

/// Succeeds if some verdict was confirmed and none was contradicted.
fn conclude(audits: &[Audit]) -> Result<()> {
    match audits
        .iter()
        .filter(|audit| matches!(audit.agreement, Agreement::Contradicts(_)))
        .count()
    {
        0 if audits
            .iter()
            .any(|audit| matches!(audit.agreement, Agreement::Agrees)) =>
        {
            Ok(())
        }
        0 => Err(Failure::NothingMeasured("nothing could be verified".to_owned()).into()),
        count => {
            let help = "help: run `cargo discover --fresh --exact`, and verify again; if it stays, please report it";
            Err(Failure::Gate(format!(
                "plain `cargo test` contradicts {}\n{help}",
                counted(count, "verdict")
            ))
            .into())
        }
    }
}

fn row(audit: &Audit) -> Vec<Cell> {
    let function = &audit.function;
    let (word, why) = match &audit.agreement {
        Agreement::Agrees => (cell(GOOD, "agrees"), ""),
        Agreement::Contradicts(why) => (cell(BAD, "contradicts"), why.as_str()),
        Agreement::NoEvidence(why) => (cell(DIM, "no evidence"), *why),
    };
    vec![
        word,
        cell(PLAIN, function.place()),
        cell(BOLD, &function.name),
        cell(PLAIN, function.verdict(ALL).name()),
        cell(PLAIN, why),
    ]
}
