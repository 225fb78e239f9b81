//! What a stage has to tell the user while it runs. Stages send these, and never print.

use crate::ratio::RatioRange;

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// A step with a known number of parts begins.
    Started {
        verb: &'static str,
        what: String,
        parts: usize,
    },
    /// One of those parts is done.
    Advanced,
    /// This many of those parts are done, and so each type of test has a ratio in this range.
    Narrowed {
        done: usize,
        ranges: Vec<(String, RatioRange)>,
    },
    /// A line in cargo's manner.
    Status {
        verb: String,
        what: String,
    },
    Warning(String),
    /// Only shown with `--verbose`.
    Detail(String),
    /// The run has moved on to this stage.
    Entered(&'static str),
}

/// Where events go.
#[derive(Clone, Copy)]
pub struct Events<'a>(pub &'a (dyn Fn(Event) + Sync));

impl Events<'_> {
    pub fn start(self, verb: &'static str, what: String, parts: usize) {
        (self.0)(Event::Started { verb, what, parts });
    }

    pub fn advance(self) {
        (self.0)(Event::Advanced);
    }

    pub fn narrow(self, done: usize, ranges: Vec<(String, RatioRange)>) {
        (self.0)(Event::Narrowed { done, ranges });
    }

    pub fn status(self, verb: &str, what: impl Into<String>) {
        (self.0)(Event::Status {
            verb: verb.to_owned(),
            what: what.into(),
        });
    }

    pub fn enter(self, stage: &'static str) {
        (self.0)(Event::Entered(stage));
    }

    pub fn detail(self, text: String) {
        (self.0)(Event::Detail(text));
    }

    pub fn warn(self, text: impl Into<String>) {
        (self.0)(Event::Warning(text.into()));
    }
}
