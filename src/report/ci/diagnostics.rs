//! The findings as cargo's own messages, for editors and watchers.

use std::collections::BTreeMap;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Renderer, Snippet};
use serde_json::{Value, json};

use super::alert::{Alert, Level, alerts};
use crate::report::explanation::CAVEAT;
use crate::results::Patch;
use crate::results::verdicts::Verdicts;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum MessageFormat {
    Human,
    /// One line for each finding
    Short,
    #[value(alias = "json-diagnostic-short", alias = "json-render-diagnostics")]
    Json,
    JsonDiagnosticRenderedAnsi,
}

/// By package: the fields `package_id`, `manifest_path` and `target`.
pub type Origins = BTreeMap<String, Value>;

pub fn render(verdicts: &Verdicts, format: MessageFormat, origins: &Origins) -> String {
    alerts(verdicts)
        .iter()
        .filter(|alert| !alert.is_accepted)
        .map(|alert| diagnostic(verdicts, alert, format, origins))
        .collect()
}

/// One line of output for one finding.
fn diagnostic(
    verdicts: &Verdicts,
    alert: &Alert,
    format: MessageFormat,
    origins: &Origins,
) -> String {
    let function = alert.function;
    let text = verdicts
        .sources
        .get(&function.file)
        .map_or("", String::as_str);
    let name = name_of(alert, text);
    let line = alert.lines().0;
    let mut title = format!("`{}` is {}", function.name, alert.reason);
    if function.out_of_date {
        title += " (out of date)";
    }
    let level = if alert.level() == Level::Error {
        "error"
    } else {
        "warning"
    };
    if format == MessageFormat::Short {
        return format!(
            "{}:{line}:{}: {level}: {}\n",
            function.file,
            column(text, name.start),
            title.replace(char::is_control, " ")
        );
    }
    let cause = function
        .explanation
        .as_ref()
        .map(|it| format!("{}: {}", it.cause, it.text));
    let notes = [
        ("note", cause),
        ("note", function.damage.map(|it| it.phrase())),
        ("help", alert.advice(verdicts)),
    ];
    let notes: Vec<(&str, String)> = notes
        .into_iter()
        .filter_map(|(level, text)| Some((level, text?)))
        .collect();
    let mut children: Vec<Value> = notes
        .iter()
        .map(|(level, text)| child(level, text, Vec::new()))
        .collect();
    if let Some(patch) = function
        .explanation
        .as_ref()
        .and_then(|it| it.patch.as_ref())
    {
        children.push(suggestion(patch));
    }
    let columns = [name.start, name.end].map(|byte| column(text, byte));
    let mut message = origins
        .get(&function.package)
        .cloned()
        .unwrap_or_else(|| unknown_origin(&function.package));
    message["reason"] = "compiler-message".into();
    message["message"] = json!({
        "$message_type": "diagnostic", "message": title, "level": level, "children": children,
        "code": { "code": format!("discover::{}", alert.rule.id().replace('-', "_")), "explanation": null },
        "spans": [span(&function.file, line, name.clone(), columns, text.lines().nth(line.saturating_sub(1)))],
        "rendered": rendered(alert, &title, (text, name), &notes, format),
    });
    format!("{message}\n")
}

/// The patch as a suggestion that an editor can apply.
fn suggestion(patch: &Patch) -> Value {
    let mut at = span(
        &patch.file,
        patch.line,
        patch.byte..patch.byte,
        [1, 1],
        None,
    );
    at["suggested_replacement"] = patch.added.as_str().into();
    at["suggestion_applicability"] = "MaybeIncorrect".into();
    child(
        "help",
        &format!("add this to the tests. {CAVEAT}"),
        vec![at],
    )
}

/// The line that ends cargo's stream.
pub fn finished(is_success: bool) -> String {
    format!(
        "{}\n",
        json!({ "reason": "build-finished", "success": is_success })
    )
}

/// The bytes of the change on its first line, or of the function's name, or else the start of its line.
fn name_of(alert: &Alert, text: &str) -> Range<usize> {
    if let Some(bytes) = alert.change.map(|it| it.bytes)
        && let Some(changed) = text.get(bytes.start..bytes.end)
    {
        return bytes.start..bytes.start + changed.lines().next().map_or(0, str::len);
    }
    let start: usize = text
        .split_inclusive('\n')
        .take(alert.function.line.saturating_sub(1))
        .map(str::len)
        .sum();
    let line = text[start..].lines().next().unwrap_or_default();
    let name = alert.function.name.rsplit("::").next().unwrap_or_default();
    let found = line
        .find(&format!("fn {name}"))
        .map(|at| at + 3)
        .or(line.find(name));
    found.map_or(start..start, |at| start + at..start + at + name.len())
}

fn column(text: &str, byte: usize) -> usize {
    text[..byte]
        .rsplit('\n')
        .next()
        .unwrap_or_default()
        .trim_start_matches('\u{feff}')
        .chars()
        .count()
        + 1
}

fn span(
    file: &str,
    line: usize,
    bytes: Range<usize>,
    [from, to]: [usize; 2],
    text: Option<&str>,
) -> Value {
    json!({
        "file_name": file, "byte_start": bytes.start, "byte_end": bytes.end, "line_start": line, "line_end": line,
        "column_start": from, "column_end": to, "is_primary": true, "label": null, "expansion": null,
        "text": Vec::from_iter(text.map(|text| json!({ "text": text, "highlight_start": from, "highlight_end": to }))),
        "suggested_replacement": null, "suggestion_applicability": null,
    })
}

fn child(level: &str, message: &str, spans: Vec<Value>) -> Value {
    json!({ "message": message, "level": level, "spans": spans, "code": null, "children": [], "rendered": null })
}

fn rendered(
    alert: &Alert,
    title: &str,
    (text, name): (&str, Range<usize>),
    notes: &[(&str, String)],
    format: MessageFormat,
) -> String {
    use annotate_snippets::Level as Kind;
    let kind = if alert.level() == Level::Error {
        Kind::ERROR
    } else {
        Kind::WARNING
    };
    let snippet = Snippet::source(text)
        .path(&alert.function.file)
        .annotation(AnnotationKind::Primary.span(name));
    let notes = notes.iter().map(|(level, text)| {
        if *level == "help" {
            Kind::HELP
        } else {
            Kind::NOTE
        }
        .message(text)
    });
    let renderer = if format == MessageFormat::Json {
        Renderer::plain()
    } else {
        Renderer::styled()
    };
    renderer.render(&[kind.primary_title(title).element(snippet).elements(notes)]) + "\n\n"
}

/// For a report that is rendered away from its workspace.
fn unknown_origin(package: &str) -> Value {
    let target = json!({ "kind": ["lib"], "crate_types": ["lib"], "name": package, "src_path": "", "edition": "2021" });
    json!({ "package_id": package, "manifest_path": "Cargo.toml", "target": target })
}
