//! The findings as CI services show them: one alert for each function, with a rule and a level.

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
    UncheckedByType,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    /// It fails `--deny-new`.
    Error,
    Warning,
    Note,
}

impl Rule {
    pub const ALL: [Rule; 3] = [Rule::Unchecked, Rule::NotCovered, Rule::UncheckedByType];

    pub fn id(self) -> &'static str {
        ["unchecked", "not-covered", "unchecked-by-type"][self as usize]
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Rule::Unchecked => {
                "Tests run this function, but none notices when its body is replaced."
            }
            Rule::NotCovered => {
                "No test runs this function, and it is not among the accepted findings."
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
    let uncovered = verdicts
        .functions
        .iter()
        .filter(|function| function.is_new_gap && function.verdict(ALL) == Verdict::NotCovered);
    for function in uncovered {
        alerts.push(Alert {
            function,
            rule: Rule::NotCovered,
            path: repository_path(verdicts, &function.file),
            is_accepted: false,
            reason: "not covered: no test runs it".to_owned(),
        });
    }
    alerts.sort_by_key(|alert| (!alert.function.is_new_gap, alert.is_accepted, alert.rule));
    alerts
}

impl Alert<'_> {
    pub fn level(&self) -> Level {
        match self.rule {
            _ if self.function.is_new_gap => Level::Error,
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
        let next = advice(verdicts, self.function)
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
                "{} {}{}",
                self.rule.id(),
                verdicts.scope.repository_prefix,
                self.function.key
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
