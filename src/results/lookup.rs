//! Finds the function that the user means by a name or a line.

use anyhow::{Result, bail};

use super::verdicts::{JudgedFunction, Verdicts};
use crate::words::nearest;

/// The function that `wanted` names: by the end of its name, or as `FILE:LINE`.
pub fn find<'a>(verdicts: &'a Verdicts, wanted: &str) -> Result<&'a JudgedFunction> {
    let matching = |holds: &dyn Fn(&JudgedFunction) -> bool| {
        verdicts
            .functions
            .iter()
            .filter(|function| holds(function))
            .collect::<Vec<_>>()
    };
    let ends_with = |name: &str, joint: &str, end: &str| {
        name == end
            || name
                .strip_suffix(end)
                .is_some_and(|rest| rest.ends_with(joint))
    };
    let found = match place(wanted) {
        Some((file, line)) => {
            let is_exact = verdicts.sources.contains_key(&file);
            let is_in =
                |f: &JudgedFunction| f.file == file || !is_exact && ends_with(&f.file, "/", &file);
            let around = matching(&|f| is_in(f) && (f.line..=f.end_line).contains(&line));
            let is_innermost = |f: &&&JudgedFunction| {
                !around
                    .iter()
                    .any(|other| other.file == f.file && other.line > f.line)
            };
            around.iter().filter(is_innermost).copied().collect()
        }
        None => {
            let exact = matching(&|f| f.key == wanted);
            let named = || {
                matching(&|f| {
                    ends_with(&f.name, "::", wanted)
                        || ends_with(&without_trait(&f.name), "::", wanted)
                })
            };
            let whole = matching(&|f| f.name == wanted);
            [exact, whole]
                .into_iter()
                .find(|found| !found.is_empty())
                .unwrap_or_else(named)
        }
    };
    match found.as_slice() {
        [only] => Ok(only),
        [] => {
            let closest = nearest(
                wanted,
                verdicts
                    .functions
                    .iter()
                    .map(|function| function.name.as_str()),
            )
            .filter(|_| place(wanted).is_none());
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

/// From `FILE:LINE`, perhaps with a column.
fn place(wanted: &str) -> Option<(String, usize)> {
    let (file, rest) = wanted.split_once(':')?;
    Some((
        file.replace('\\', "/").trim_start_matches("./").to_owned(),
        rest.split(':').next()?.parse().ok()?,
    ))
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
