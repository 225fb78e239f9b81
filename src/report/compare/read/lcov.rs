//! Reads lcov's tracefile, in its 1.x and 2.x forms.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use super::common::{count, damaged, excerpt, line_number};
use crate::report::compare::export::{Export, FileCoverage, Format, add};

pub fn read(text: &str) -> Result<Export> {
    let mut reader = Reader::default();
    for (index, line) in text.lines().enumerate() {
        reader
            .take(line.trim())
            .map_err(|error| damaged(index + 1, error))?;
    }
    if reader.open.is_some() {
        return Err(damaged(
            text.lines().count(),
            "it is cut short: the last section has no `end_of_record`",
        ));
    }
    Ok(Export {
        format: Format::Lcov,
        roots: Vec::new(),
        files: reader.files,
    })
}

#[derive(Default)]
struct Reader<'a> {
    files: BTreeMap<String, FileCoverage>,
    open: Option<Section<'a>>,
}

#[derive(Default)]
struct Section<'a> {
    path: &'a str,
    file: FileCoverage,
    /// The first line of each function, by name.
    starts: BTreeMap<&'a str, usize>,
    /// The same by index, for `FNL` and `FNA`.
    groups: BTreeMap<&'a str, usize>,
    calls: BTreeMap<&'a str, u64>,
}

impl<'a> Reader<'a> {
    fn take(&mut self, line: &'a str) -> Result<()> {
        // Files that were joined with `cat` may have no line break between them.
        let line = match line.strip_prefix("end_of_record") {
            Some(rest) => self.close().map(|()| rest)?,
            None => line,
        };
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        let record = line
            .split_once(':')
            .filter(|(tag, _)| tag.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
        let (tag, fields) =
            record.with_context(|| format!("`{}` is not an lcov record", excerpt(line)))?;
        match (tag, &mut self.open) {
            ("SF", None) => {
                self.open = Some(Section {
                    path: fields.trim(),
                    ..Section::default()
                })
            }
            ("SF", Some(_)) => bail!("a section starts before the `end_of_record` of the last one"),
            (_, Some(section)) => section.take(tag, fields)?,
            ("DA", None) => bail!("a `DA` record has no `SF` before it"),
            (_, None) => {}
        }
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        let mut section = self
            .open
            .take()
            .context("`end_of_record` has no `SF` before it")?;
        for (name, line) in section.starts {
            section.file.functions.insert(
                (line, name.to_owned()),
                section.calls.get(name).copied().unwrap_or(0),
            );
        }
        self.files
            .entry(section.path.to_owned())
            .or_default()
            .merge(section.file);
        Ok(())
    }
}

impl<'a> Section<'a> {
    fn take(&mut self, tag: &str, fields: &'a str) -> Result<()> {
        match tag {
            "DA" => {
                let (line, rest) = split(tag, fields)?;
                add(
                    &mut self.file.lines,
                    line_number(line)?,
                    count(first(rest))?,
                );
            }
            "FN" => {
                let (line, rest) = split(tag, fields)?;
                // A name may hold commas, so only a number is the optional last line.
                let after_end = rest.split_once(',').filter(|(end, _)| count(end).is_ok());
                self.starts
                    .insert(after_end.map_or(rest, |(_, name)| name), line_number(line)?);
            }
            "FNDA" => {
                let (calls, name) = split(tag, fields)?;
                add(&mut self.calls, name, count(calls)?);
            }
            "FNL" => {
                let (index, rest) = split(tag, fields)?;
                self.groups.insert(index, line_number(first(rest))?);
            }
            "FNA" => {
                let (index, rest) = split(tag, fields)?;
                let (calls, name) = split(tag, rest)?;
                self.starts.insert(
                    name,
                    *self
                        .groups
                        .get(index)
                        .context("the `FNA` record has no `FNL` before it")?,
                );
                add(&mut self.calls, name, count(calls)?);
            }
            "BRDA" => {
                let (line, rest) = split(tag, fields)?;
                let (branch, taken) = rest.rsplit_once(',').with_context(|| too_few(tag))?;
                let taken = if taken == "-" { 0 } else { count(taken)? };
                add(
                    &mut self.file.branches,
                    (line_number(line)?, branch.to_owned()),
                    taken,
                );
            }
            "LF" => self.file.stated.get_or_insert_default().lines = count(fields)?.try_into()?,
            "LH" => self.file.stated.get_or_insert_default().covered = count(fields)?.try_into()?,
            _ => {}
        }
        Ok(())
    }
}

/// The first field of a record, and the rest.
fn split<'a>(tag: &str, fields: &'a str) -> Result<(&'a str, &'a str)> {
    fields.split_once(',').with_context(|| too_few(tag))
}

fn first(fields: &str) -> &str {
    fields.split(',').next().unwrap_or(fields)
}

fn too_few(tag: &str) -> String {
    format!("the `{tag}` record has too few fields")
}
