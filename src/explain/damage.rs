//! The user's own command: how it starts our build, and how far two of its outputs differ.

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

/// The flags of `cargo run` that take a value.
const WITH_VALUE: &str = "--bin --example -p --package --features -F --profile --target --target-dir --manifest-path -j --jobs --config";

/// The shell line, with our build of the program in place of each `cargo run`. `programs` are all that were built.
pub fn with_our_build(line: &str, programs: &[Utf8PathBuf]) -> Result<String> {
    let Some((before, mut rest)) = line.split_once("cargo run") else {
        return Ok(line.to_owned());
    };
    let mut name = None;
    let mut is_example = false;

    while rest.trim_start().starts_with('-') {
        let word = take_word(&mut rest);
        let (flag, mut value) = word.split_once('=').unwrap_or((word, ""));
        if word == "--" {
            break;
        } else if value.is_empty() && WITH_VALUE.split(' ').any(|known| known == flag) {
            value = take_word(&mut rest);
        }
        if ["--bin", "--example"].contains(&flag)
            || name.is_none() && ["-p", "--package"].contains(&flag)
        {
            name = Some((value, flag.starts_with("-p") || flag == "--package"));
            is_example = flag == "--example";
        }
    }
    let of_kind: Vec<&Utf8PathBuf> = programs
        .iter()
        .filter(|it| it.parent().is_some_and(|it| it.ends_with("examples")) == is_example)
        .collect();
    let named = of_kind
        .iter()
        .find(|path| path.file_stem() == name.map(|it| it.0));
    let only = match of_kind.as_slice() {
        [only] if name.is_none_or(|(_, is_package)| is_package) => Some(only),
        _ => None,
    };
    let program = named.or(only).with_context(|| {
        let names: Vec<&str> = of_kind.iter().filter_map(|path| path.file_stem()).collect();
        format!("`--damage` cannot tell which program `cargo run` means; this build has {names:?}\nhelp: name one with `--bin`")
    })?;
    let quoted = if cfg!(windows) {
        format!("\"{program}\"").into()
    } else {
        shlex::try_quote(program.as_str())?
    };
    Ok(format!(
        "{before}{quoted}{}",
        with_our_build(rest, programs)?
    ))
}

/// Removes the first word from `rest`, and leaves the space after it.
fn take_word<'a>(rest: &mut &'a str) -> &'a str {
    let text = rest.trim_start();
    let (word, after) = match text.find(' ') {
        Some(end) => text.split_at(end),
        None => (text.trim_end(), ""),
    };
    *rest = after;
    word
}

/// The outputs of the command on unchanged code.
pub struct Outputs(pub Vec<String>);

impl Outputs {
    /// The share of its lines that are not the same in all of them.
    pub fn varying(&self) -> f64 {
        let lines = self.0[0].lines().count();
        (lines - self.steady().len()) as f64 / lines.max(1) as f64
    }

    /// The lines of the first that every other has too, in order.
    fn steady(&self) -> Vec<&str> {
        self.0
            .iter()
            .fold(self.0[0].lines().collect(), |kept: Vec<&str>, other| {
                common(&kept, &other.lines().collect::<Vec<_>>())
            })
    }

    /// The share of lines that differ, leaving out as many as vary anyway.
    pub fn share_changed(&self, output: &str) -> f64 {
        let steady = self.steady();
        let lines: Vec<&str> = output.lines().collect();
        let usual = self.0[0].lines().count();
        let lost = steady.len() - common(&steady, &lines).len();
        let gained = if self.0.iter().all(|it| it.lines().count() == usual) {
            lines.len().saturating_sub(usual)
        } else {
            0
        };
        (lost + gained) as f64 / (steady.len() + gained).max(1) as f64
    }
}

fn common<'a>(ours: &[&'a str], theirs: &[&str]) -> Vec<&'a str> {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(2);
    let operations = similar::capture_diff_slices_deadline(
        similar::Algorithm::Myers,
        ours,
        theirs,
        Some(deadline),
    );
    let equal = operations
        .iter()
        .filter(|it| it.tag() == similar::DiffTag::Equal);
    equal
        .flat_map(|operation| &ours[operation.old_range()])
        .copied()
        .collect()
}
