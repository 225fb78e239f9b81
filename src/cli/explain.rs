//! `cargo discover explain`.

use anyhow::{Result, bail};

use super::args::Explain;
use super::measure::plain_request;
use super::output::{print, print_styled};
use super::progress::Progress;
use super::show::{find, with_last_flags};
use crate::engine::{self, Narrowing, SavedRun};
use crate::model::{ALL, Events};
use crate::report::explanation::{self, CAVEAT};
use crate::report::findings::{command, findings};
use crate::report::model::{Function, Report};

pub fn run(typed: &Explain, progress: &Progress, events: Events) -> Result<()> {
    let saved = SavedRun::whole(&typed.cargo.location, Events(&|_| {})).ok().filter(|_| !typed.running.fresh);
    let known = typed.function.as_ref().map(|name| find(name, saved.as_ref(), &typed.cargo, events)).transpose()?;
    let report = match &saved {
        Some(saved) if is_explained(saved, known.as_ref()) => saved.report.clone(),
        _ => {
            let flags = with_last_flags(&typed.cargo, saved.as_ref());
            let mut request = plain_request(&flags, &typed.tests, &typed.running)?;
            (request.narrowing, request.options.explains) =
                (known.as_ref().map(|it| Narrowing::Function(it.id.clone())), true);
            request.gates.is_off = true;
            let measured = engine::measure(&request, events);
            progress.clear();
            let engine::Measured { report, ending, .. } = measured?;
            if typed.running.stage_times {
                progress.show_stage_times();
            }
            ending.map(|()| report)?
        }
    };
    deliver(typed, &report, known.as_ref(), events)
}

/// Whether the saved run has the answer, for the source as it is now.
fn is_explained(SavedRun { report, changed_files, .. }: &SavedRun, function: Option<&Function>) -> bool {
    let is_open =
        |it: &crate::report::findings::Finding| it.is_worth_explaining(report) && it.function.explanation.is_none();
    changed_files.is_empty()
        && match function {
            Some(function) => function.explanation.is_some(),
            None => !explanation::explained(report).is_empty() && !findings(report).iter().any(is_open),
        }
}

fn deliver(typed: &Explain, report: &Report, asked: Option<&Function>, events: Events) -> Result<()> {
    let mut functions = explanation::explained(report);
    functions.retain(|function| asked.is_none_or(|asked| asked.id == function.id));
    let location = &typed.cargo.location;
    if functions.is_empty() {
        let text = match asked.and_then(|asked| report.functions.iter().find(|function| function.id == asked.id)) {
            Some(function) => {
                format!("`{}` is {}, so there is nothing to explain", function.name, function.verdict(ALL).name())
            }
            None => "there is no finding to explain".to_owned(),
        };
        return if typed.diff { bail!("{text}") } else { print(&(text + "\n")) };
    }
    if !typed.diff {
        let line = asked.map_or("cargo discover explain".to_owned(), |function| command("explain", report, function));
        return print_styled(&explanation::render_all(
            &functions,
            &format!("{line} --diff{}", location.locating_flags()),
        ));
    }
    let root = crate::workspace::Workspace::load(location, &Default::default())?.root;
    let Some(diff) = explanation::diff(&functions, |file| std::fs::read_to_string(root.join(file)).ok()) else {
        let advice = functions[0].explanation.as_ref().map_or("", |explanation| &explanation.advice);
        bail!("no patch could be proved\nhelp: {advice}");
    };
    events.status("Proved", CAVEAT);
    print(&diff)
}
