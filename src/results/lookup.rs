//! Finds the function that the user means by a name or a line.

use anyhow::{Result, bail};

use super::verdicts::{JudgedFunction, Verdicts};
use crate::words::nearest;

/// The function that `wanted` names: by the end of its name, or as `FILE:LINE`.
pub fn find<'a>(verdicts: &'a Verdicts, wanted: &str) -> Result<&'a JudgedFunction> {
    let found = match place(wanted) {
        Some((file, line)) => at_line(verdicts, &file, line),
        None => by_name(verdicts, wanted),
    };
    match found.as_slice() {
        [only] => Ok(only),
        [] => {
            let names = verdicts.functions.iter().map(|it| it.name.as_str());
            let closest = if place(wanted).is_none() {
                nearest(wanted, names)
            } else {
                None
            };
            let guess = closest
                .map(|name| format!("did you mean `{name}`? "))
                .unwrap_or_default();
            let part = verdicts
                .part()
                .map(|part| format!(", which took only a part ({part})"))
                .unwrap_or_default();
            bail!(
                "no function is `{wanted}` in the last run{part}\nhelp: {guess}`cargo discover list` shows them all"
            )
        }
        several => {
            let lines: String = several
                .iter()
                .map(|it| format!("  {}  {}\n", it.place(), it.name))
                .collect();
            bail!(
                "`{wanted}` could be any of these:\n{lines}help: give more of the name, or FILE:LINE"
            )
        }
    }
}

/// The innermost function around the line, in each file that `file` can mean.
fn at_line<'a>(verdicts: &'a Verdicts, file: &str, line: usize) -> Vec<&'a JudgedFunction> {
    let is_exact = verdicts.sources.contains_key(file);
    let around = matching(verdicts, |f| {
        let is_in_file = f.file == file || !is_exact && ends_with(&f.file, "/", file);
        is_in_file && (f.line..=f.end_line).contains(&line)
    });
    let mut innermost = around.clone();
    innermost.retain(|f| {
        !around
            .iter()
            .any(|other| other.file == f.file && other.line > f.line)
    });
    innermost
}

/// A key is tried first, then a whole name, and then the end of a name.
fn by_name<'a>(verdicts: &'a Verdicts, wanted: &str) -> Vec<&'a JudgedFunction> {
    let mut found = matching(verdicts, |f| f.key == wanted);
    if found.is_empty() {
        found = matching(verdicts, |f| f.name == wanted);
    }
    if found.is_empty() {
        found = matching(verdicts, |f| {
            ends_with(&f.name, "::", wanted) || ends_with(&without_trait(&f.name), "::", wanted)
        });
    }
    found
}

fn matching(verdicts: &Verdicts, holds: impl Fn(&JudgedFunction) -> bool) -> Vec<&JudgedFunction> {
    verdicts.functions.iter().filter(|it| holds(it)).collect()
}

/// Whether `end` is the whole name, or all that follows a `joint` in it.
fn ends_with(name: &str, joint: &str, end: &str) -> bool {
    name == end
        || name
            .strip_suffix(end)
            .is_some_and(|rest| rest.ends_with(joint))
}

/// From `FILE:LINE`, perhaps with a column.
pub fn place(wanted: &str) -> Option<(String, usize)> {
    let (file, rest) = wanted.split_once(':')?;
    Some((
        file.replace('\\', "/").trim_start_matches("./").to_owned(),
        rest.split(':').next()?.parse().ok()?,
    ))
}

/// Splits `FUNCTION+N`, which names the line that is N below the function's name, wherever the function has moved.
pub fn without_offset(wanted: &str) -> (&str, Option<u16>) {
    let split = wanted.rsplit_once('+');
    split
        .and_then(|(name, offset)| Some((name, Some(offset.parse().ok()?))))
        .unwrap_or((wanted, None))
}

/// `a::Cart::fmt` for `a::<Cart as Display>::fmt`.
pub fn without_trait(name: &str) -> String {
    let parts = name.split_once('<').and_then(|(module, rest)| {
        Some((
            module,
            rest.split_once(" as ")?.0,
            rest.rsplit_once(">::")?.1,
        ))
    });
    parts.map_or(name.to_owned(), |(module, owner, method)| {
        format!("{module}{owner}::{method}")
    })
}
