//! What a stage has to tell the user while it runs. Stages send these, and never print.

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
    /// This many of those parts are done, and the rest should take no longer than this.
    Estimated {
        done: usize,
        left: std::time::Duration,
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

    pub fn estimate(self, done: usize, left: std::time::Duration) {
        (self.0)(Event::Estimated { done, left });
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
