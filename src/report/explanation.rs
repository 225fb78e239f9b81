//! A finding's cause and its patch, for a person at a terminal.

use super::text::{BAD, BOLD, DIM, GOOD, HINT, PLAIN, paint, paragraphs};
use crate::results::verdicts::JudgedFunction;
use crate::results::{Patch, patched};
use crate::words::unified_diff;

pub const CAVEAT: &str = "It passes now and fails with the replacement. It records today's behaviour: judge whether that is right.";

/// Empty for a function that was not explained.
pub fn render(function: &JudgedFunction) -> String {
    let Some(explanation) = &function.explanation else {
        return String::new();
    };
    let cause = paint(BAD, &explanation.cause);
    let name = paint(BOLD, &function.name);
    let mut text = format!(
        "{cause}  {}  {name}\n  {}\n",
        paint(PLAIN, function.place()),
        paint(PLAIN, &explanation.text)
    );
    if let Some(place) = &explanation.place {
        text += &format!(
            "  {} {}\n",
            paint(DIM, "the test's call:"),
            paint(PLAIN, place)
        );
    }
    if let Some(damage) = function.damage {
        text += &format!("  {} {}\n", paint(DIM, "damage:"), damage.phrase());
    }
    text + &match &explanation.patch {
        Some(patch) => shown(patch),
        None => format!(
            "  {} {}\n",
            paint(HINT, "by hand:"),
            paint(PLAIN, &explanation.advice)
        ),
    }
}

fn shown(patch: &Patch) -> String {
    let lines = patch
        .added
        .trim_start_matches(['\r', '\n'])
        .lines()
        .map(|line| format!("  {}\n", paint(GOOD, format!("+{line}"))));
    format!(
        "  {} {}:{}\n",
        paint(HINT, "patch:"),
        paint(PLAIN, &patch.file),
        patch.line
    ) + &lines.collect::<String>()
}

/// Each explained function, and a closing word on the patches.
pub fn render_all(functions: &[&JudgedFunction], apply_command: &str) -> String {
    let mut blocks: Vec<String> = functions.iter().map(|function| render(function)).collect();
    if let count @ 1.. = patches(functions).count() {
        let each = if count == 1 {
            "The patch is proved.".to_owned()
        } else {
            format!("Each of the {count} patches is proved.")
        };
        blocks.push(format!(
            "{each} {CAVEAT}\n{} {}\n",
            paint(HINT, "next:"),
            paint(PLAIN, apply_command)
        ));
    }
    paragraphs(blocks)
}

fn patches<'a>(functions: &'a [&JudgedFunction]) -> impl Iterator<Item = &'a Patch> {
    functions
        .iter()
        .filter_map(|function| function.explanation.as_ref()?.patch.as_ref())
}

/// All their patches as one diff. `read` gives today's text of a file.
pub fn diff(
    functions: &[&JudgedFunction],
    read: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let mut patches: Vec<&Patch> = patches(functions).collect();
    patches.sort_by_key(|patch| &patch.file);
    let mut diff = String::new();
    for of_file in patches.chunk_by(|a, b| a.file == b.file) {
        let file = &of_file[0].file;
        let old = read(file)?;
        diff += &unified_diff(file, &old, &patched(&old, of_file)?);
    }
    (!diff.is_empty()).then_some(diff)
}
