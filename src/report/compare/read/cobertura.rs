//! Reads Cobertura's XML. The DOCTYPE is skipped, so nothing that it names is fetched or expanded.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use quick_xml::XmlVersion;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::common::{DEEPEST, count, damaged, line_at, line_number, too_deep, unsupported};
use crate::report::compare::export::{Export, FileCoverage, Format, add};

/// For one line. It keeps a large number in a small file from filling the memory.
const MOST_BRANCHES: u64 = 64;

pub fn read(text: &str) -> Result<Export> {
    let mut xml = quick_xml::Reader::from_str(text);
    xml.config_mut().expand_empty_elements = true;

    let mut reader = Reader::default();
    let mut depth = 0usize;
    let mut has_root = false;
    loop {
        let event = xml
            .read_event()
            .map_err(|error| damaged(line_of(text, xml.error_position()), error))?;
        match &event {
            Event::Start(tag) if depth == 0 && tag.name().0 != "coverage" => {
                return Err(unsupported("it is XML or HTML, but not Cobertura"));
            }
            Event::Start(_) if depth == DEEPEST => {
                return Err(too_deep(line_of(text, xml.buffer_position())));
            }
            Event::Start(_) => {
                depth += 1;
                has_root = true;
            }
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Eof if depth == 0 && has_root => break,
            Event::Eof => {
                return Err(damaged(
                    text.lines().count(),
                    "it is cut short: there is no `</coverage>`",
                ));
            }
            _ => {}
        }
        reader
            .take(&event)
            .map_err(|error| damaged(line_of(text, xml.buffer_position()), error))?;
    }
    Ok(Export {
        format: Format::Cobertura,
        roots: reader.roots,
        files: reader.files,
    })
}

fn line_of(text: &str, offset: u64) -> usize {
    line_at(text, usize::try_from(offset).unwrap_or(usize::MAX))
}

#[derive(Default)]
struct Reader {
    roots: Vec<String>,
    files: BTreeMap<String, FileCoverage>,
    /// The text so far of the open `<source>`.
    source: Option<String>,
    class: Option<Class>,
}

#[derive(Default)]
struct Class {
    path: String,
    file: FileCoverage,
    /// The open `<method>`, and its lines.
    method: Option<(String, BTreeMap<usize, u64>)>,
    method_lines: BTreeMap<usize, u64>,
}

impl Reader {
    fn take(&mut self, event: &Event) -> Result<()> {
        match (event, &mut self.source) {
            (Event::Start(tag), _) => self.open(tag)?,
            (Event::End(tag), _) => self.close(tag.name().0),
            (Event::Text(_) | Event::CData(_), Some(source)) => source.push_str(event),
            (Event::GeneralRef(name), Some(source)) => {
                source.push_str(&unescape(&format!("&{};", &**name))?)
            }
            _ => {}
        }
        Ok(())
    }

    fn open(&mut self, tag: &BytesStart) -> Result<()> {
        match (tag.name().0, &mut self.class) {
            ("source", _) => self.source = Some(String::new()),
            ("class", None) => {
                self.class = attribute(tag, "filename")?.map(|path| Class {
                    path,
                    ..Class::default()
                })
            }
            ("class", Some(_)) => bail!("a `<class>` is inside another"),
            ("method", Some(class)) => {
                class.method = Some((required(tag, "name")?, BTreeMap::new()))
            }
            ("line", Some(class)) => class.take_line(tag)?,
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, name: &str) {
        if name == "source" {
            self.roots
                .extend(self.source.take().map(|root| root.trim().to_owned()));
        } else if name == "method"
            && let Some(class) = &mut self.class
        {
            class.close_method();
        } else if name == "class"
            && let Some(mut class) = self.class.take()
        {
            // A method's lines are normally repeated in its class, and count only where they are not.
            for (line, hits) in class.method_lines {
                class.file.lines.entry(line).or_insert(hits);
            }
            self.files.entry(class.path).or_default().merge(class.file);
        }
    }
}

impl Class {
    fn take_line(&mut self, tag: &BytesStart) -> Result<()> {
        let line = line_number(&required(tag, "number")?)?;
        let hits = count(&required(tag, "hits")?)?;
        if let Some((_, lines)) = &mut self.method {
            add(lines, line, hits);
            return Ok(());
        }
        add(&mut self.file.lines, line, hits);
        // "50% (1/2)" says how many branches were taken, but not which, or how often.
        let conditions = attribute(tag, "condition-coverage")?.unwrap_or_default();
        if let Some((taken, all)) = conditions
            .split(['(', ')'])
            .nth(1)
            .and_then(|part| part.split_once('/'))
        {
            let taken = count(taken)?;
            for branch in 0..count(all)?.min(MOST_BRANCHES) {
                add(
                    &mut self.file.branches,
                    (line, branch.to_string()),
                    u64::from(branch < taken),
                );
            }
        }
        Ok(())
    }

    fn close_method(&mut self) {
        let Some((name, lines)) = self.method.take() else {
            return;
        };
        if let Some((line, hits)) = lines.first_key_value() {
            add(&mut self.file.functions, (*line, name), *hits);
        }
        for (line, hits) in lines {
            add(&mut self.method_lines, line, hits);
        }
    }
}

fn attribute(tag: &BytesStart, name: &str) -> Result<Option<String>> {
    let Some(found) = tag.try_get_attribute(name)? else {
        return Ok(None);
    };
    Ok(Some(
        found
            .normalized_value(XmlVersion::Explicit1_0)?
            .into_owned(),
    ))
}

fn required(tag: &BytesStart, name: &str) -> Result<String> {
    attribute(tag, name)?.with_context(|| format!("a `<{}>` has no `{name}`", tag.name().0))
}
