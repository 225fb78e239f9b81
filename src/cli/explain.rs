//! `cargo discover explain`.

use crate::results::lookup;
use crate::results::verdicts::ChangeStatus;
use anyhow::{Result, bail};

use super::args::Explain;
use super::output::{commands, print, print_styled};
use super::progress::Progress;
use super::repeat;
use super::show::find;
use crate::events::Events;
use crate::report::explanation::{self, CAVEAT};
use crate::results::findings::{explained, worth_explaining};
use crate::results::saved::SavedRun;
use crate::results::verdicts::{JudgedFunction, Verdicts};
use crate::source::ALL;
use crate::source::narrowing::Narrowing;
use crate::source::workspace::Workspace;

pub fn run(typed: &Explain, progress: &Progress, events: Events) -> Result<()> {
    let saved = SavedRun::whole(&typed.repeated.cargo.location, Events(&|_| {})).ok();
    let known = typed
        .function
        .as_ref()
        .map(|name| find(name, saved.as_ref(), &typed.repeated.cargo, events))
        .transpose()?;
    let line = typed
        .function
        .as_deref()
        .and_then(lookup::place)
        .map(|(_, line)| line);
    let survivor_line = line.filter(|line| {
        known
            .iter()
            .flat_map(|it| &it.changes)
            .any(|it| it.line == *line && it.status(ALL) == ChangeStatus::Survived)
    });
    let verdicts = match &saved {
        Some(saved)
            if !typed.repeated.running.fresh
                && survivor_line.is_none()
                && is_explained(saved, known.as_ref()) =>
        {
            saved.verdicts.clone()
        }
        _ => {
            let mut request = repeat::request(&typed.repeated, saved.as_ref(), events)?;
            request.narrowing = known.as_ref().map(|it| Narrowing::Function(it.key.clone()));
            request.options.explains = true;
            request.options.explains_only_open = true;
            request.options.survivor_line = survivor_line;
            request.deep = survivor_line.map(|_| Vec::new());
            repeat::measure(request, &typed.repeated, progress, events)?
        }
    };
    let mut functions = verdicts
        .functions
        .iter()
        .filter(|it| known.as_ref().is_some_and(|known| known.key == it.key));
    let survivor = survivor_line.and_then(|line| as_finding(functions.next()?, line));
    deliver(typed, &verdicts, known.as_ref(), survivor.as_ref(), events)
}

/// The explained survivor of a function, in the form of a finding on its line.
fn as_finding(function: &JudgedFunction, line: usize) -> Option<JudgedFunction> {
    let change = function
        .changes
        .iter()
        .find(|change| change.line == line && change.explanation.is_some())?;
    let mut explanation = change.explanation.clone()?;
    explanation.text = format!("The change is {}. {}", change.summary(), explanation.text);
    Some(JudgedFunction {
        line,
        explanation: Some(explanation),
        ..function.clone()
    })
}

/// Whether the saved run has the answer, for the source as it is now.
fn is_explained(saved: &SavedRun, function: Option<&JudgedFunction>) -> bool {
    if !saved.changed_files.is_empty() {
        return false;
    }
    if let Some(function) = function {
        return function.explanation.is_some();
    }
    let verdicts = &saved.verdicts;
    let wanted = worth_explaining(verdicts, true);
    !wanted.is_empty() && wanted.iter().all(|it| it.function.explanation.is_some())
}

fn deliver(
    typed: &Explain,
    verdicts: &Verdicts,
    asked: Option<&JudgedFunction>,
    survivor: Option<&JudgedFunction>,
    events: Events,
) -> Result<()> {
    let mut functions = survivor.map_or_else(|| explained(verdicts), |survivor| vec![survivor]);
    let wanted = worth_explaining(verdicts, true);
    functions.retain(|function| match asked {
        Some(asked) => asked.key == function.key,
        None => wanted.iter().any(|it| it.function.key == function.key),
    });
    let location = &typed.repeated.cargo.location;
    if functions.is_empty() {
        let text = match asked.and_then(|asked| {
            verdicts
                .functions
                .iter()
                .find(|function| function.key == asked.key)
        }) {
            Some(function) => {
                format!(
                    "`{}` is {}, so there is nothing to explain",
                    function.name,
                    function.verdict(ALL).name()
                )
            }
            None => "there is no finding to explain".to_owned(),
        };
        return if typed.diff {
            bail!("{text}")
        } else {
            print(&(text + "\n"))
        };
    }
    let root = Workspace::load(location, &Default::default())?.root;
    if !typed.diff {
        let apply = commands(location, Some(&root)).apply_patches(verdicts, survivor.or(asked));
        return print_styled(&explanation::render_all(&functions, &apply));
    }
    let Some(diff) = explanation::diff(&functions, |file| {
        std::fs::read_to_string(root.join(file)).ok()
    }) else {
        let advice = functions[0]
            .explanation
            .as_ref()
            .map_or("", |explanation| &explanation.advice);
        bail!("no patch could be proved\nhelp: {advice}");
    };
    events.status("Note", format!("Each patch is proved. {CAVEAT}"));
    print(&diff)
}
