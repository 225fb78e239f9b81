//! The findings as CI services show them: one alert for each function, with a rule and a level.

use crate::results::verdicts::JudgedChange;
use std::collections::HashSet;

use crate::hash::stable_hash;
use crate::results::advice::advice;
use crate::results::findings::findings;
use crate::results::verdicts::{JudgedFunction, Verdict, Verdicts};
use crate::source::ALL;
use crate::words::listed;

/// One function that deserves a remark in a review.
pub struct Alert<'a> {
    pub function: &'a JudgedFunction,
    /// For a survivor on a changed line.
    pub change: Option<&'a JudgedChange>,
    /// Whether it makes a gate fail.
    pub fails: bool,
    pub rule: Rule,
    pub path: String,
    pub is_accepted: bool,
    /// Why, without the function's name.
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Unchecked,
    NotCovered,
    NoEvidence,
    UncheckedByType,
    Survived,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    /// It fails a gate.
    Error,
    Warning,
    Note,
}

impl Rule {
    pub const ALL: [Rule; 5] = [
        Rule::Unchecked,
        Rule::NotCovered,
        Rule::NoEvidence,
        Rule::UncheckedByType,
        Rule::Survived,
    ];

    pub fn id(self) -> &'static str {
        match self {
            Rule::Unchecked => "unchecked",
            Rule::NotCovered => "not-covered",
            Rule::NoEvidence => "no-evidence",
            Rule::UncheckedByType => "unchecked-by-type",
            Rule::Survived => "survived",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Rule::Survived => "No test notices a small change on this changed line.",
            Rule::Unchecked => {
                "Tests run this function, but none notices when its body is replaced."
            }
            Rule::NotCovered => {
                "No test runs this function, and it is not among the accepted findings."
            }
            Rule::NoEvidence => {
                "Nothing shows that a test checks this function, and it is not among the accepted findings."
            }
            Rule::UncheckedByType => {
                "One type of test runs this function without checking it, though another checks it."
            }
        }
    }
}

/// The findings, and what fails `--deny-new`; the gravest first.
pub fn alerts(verdicts: &Verdicts) -> Vec<Alert<'_>> {
    let mut alerts: Vec<Alert> = Vec::new();
    for finding in findings(verdicts)
        .into_iter()
        .filter(|finding| finding.verdict == Verdict::Unchecked)
    {
        let rule = if finding.is_gap() {
            Rule::Unchecked
        } else {
            Rule::UncheckedByType
        };
        alerts.push(Alert {
            function: finding.function,
            change: None,
            fails: finding.function.is_new_gap,
            rule,
            path: repository_path(verdicts, &finding.function.file),
            is_accepted: finding.is_accepted(),
            reason: format!(
                "unchecked by {} tests: {}",
                listed(&finding.test_types),
                finding.reason
            ),
        });
    }
    let mut seen = HashSet::new();
    alerts.retain(|alert| seen.insert(&alert.function.key));
    let failing = verdicts.functions.iter().filter(|it| it.is_new_gap);
    for function in failing.filter(|it| !seen.contains(&it.key)) {
        let (rule, reason) = match function.verdict(ALL) {
            Verdict::NotCovered => (Rule::NotCovered, "not covered: no test runs it".to_owned()),
            _ => (
                Rule::NoEvidence,
                format!("not shown to be checked: {}", function.doubt()),
            ),
        };
        alerts.push(Alert {
            function,
            change: None,
            fails: true,
            rule,
            path: repository_path(verdicts, &function.file),
            is_accepted: false,
            reason,
        });
    }
    let fails = verdicts.has_low_score();
    for (function, change) in verdicts
        .survivors(ALL)
        .into_iter()
        .filter(|_| verdicts.scope.changed_lines)
    {
        alerts.push(Alert {
            function,
            change: Some(change),
            fails,
            rule: Rule::Survived,
            path: repository_path(verdicts, &function.file),
            is_accepted: false,
            reason: format!("not checked on a changed line: {}", change.gap(ALL)),
        });
    }
    alerts.sort_by_key(|alert| (!alert.fails, alert.is_accepted, alert.rule));
    alerts
}

impl Alert<'_> {
    /// Its first line and its last.
    pub fn lines(&self) -> (usize, usize) {
        self.change
            .map_or((self.function.line, self.function.end_line), |change| {
                (change.line, change.line)
            })
    }

    pub fn advice(&self, verdicts: &Verdicts) -> Option<String> {
        match self.change {
            Some(_) => Some("add a test that fails with that change".to_owned()),
            None => advice(verdicts, self.function),
        }
    }

    pub fn level(&self) -> Level {
        match self.rule {
            _ if self.fails => Level::Error,
            _ if self.is_accepted => Level::Note,
            Rule::UncheckedByType => Level::Note,
            _ => Level::Warning,
        }
    }

    pub fn message(&self, verdicts: &Verdicts) -> String {
        if self.is_accepted {
            let reason = self
                .function
                .accepted_reason
                .as_ref()
                .map(|reason| format!(": {reason}"))
                .unwrap_or_default();
            return format!(
                "`{}` is {}. Accepted{reason}.",
                self.function.name, self.reason
            );
        }
        let next = self
            .advice(verdicts)
            .map(|advice| format!(" Next: {advice}."))
            .unwrap_or_default();
        let cause = self
            .function
            .explanation
            .as_ref()
            .map(|it| format!(" {}", it.text))
            .unwrap_or_default();
        format!("`{}` is {}.{cause}{next}", self.function.name, self.reason)
    }

    /// The same for as long as the function keeps its file and name.
    pub fn fingerprint(&self, verdicts: &Verdicts) -> String {
        format!(
            "{:016x}",
            stable_hash(format!(
                "{} {}{}{}",
                self.rule.id(),
                verdicts.scope.repository_prefix,
                self.function.key,
                self.change
                    .map(|it| format!(" {} {}", it.line - self.function.line, it.description))
                    .unwrap_or_default()
            ))
        )
    }
}

pub fn repository_path(verdicts: &Verdicts, file: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in verdicts
        .scope
        .repository_prefix
        .split_terminator('/')
        .chain(file.split('/'))
    {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    parts.join("/")
}
