//! Reads the log of a watched run, and compares the values in two of them.

use super::debug_text::{masked, narrowed, readable};
use super::privacy::HIDDEN;
use crate::exec::Slot;

use crate::runtime::protocol::*;
use crate::source::effects::Effects;
use crate::words::elided;

const LONGEST_VALUE: usize = 60;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Call {
    pub slot: Slot,
    /// The nearest function above it that is watched.
    pub caller: Option<Slot>,
    pub is_subject: bool,
    pub is_outermost: bool,
    pub is_complete: bool,
    /// Whether it stands for one run of a program that the test has started.
    pub is_program: bool,
    is_outside: bool,
    pub effects: Effects,
    /// The last byte of the test's statement, or 0.
    pub statement: usize,
    pub thread: String,
    pub inputs: Vec<Note>,
    /// The result has no name. The others are the `&mut` arguments afterwards.
    pub outputs: Vec<Note>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Note {
    pub name: String,
    pub kind: char,
    pub text: String,
}

impl Note {
    /// Whether it is more than a sign that the call has ended.
    pub fn says_something(&self) -> bool {
        !["()", "Ok(())"].contains(&&*self.text)
    }
}

/// One output of one call, with the real body and with the replacement.
#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    pub call: Call,
    pub real: Note,
    pub replaced: String,
}

impl Call {
    pub fn read_all(log: &str) -> Vec<Call> {
        let lines = log
            .split_inclusive('\n')
            .filter_map(|line| Call::read(line.strip_suffix('\n')?));
        let (signs, mut calls): (Vec<Call>, Vec<Call>) = lines.partition(|call| call.is_outside);
        for call in calls
            .iter_mut()
            .filter(|call| call.is_program && !signs.is_empty())
        {
            call.effects = Effects::Writes;
        }
        calls
    }

    fn read(line: &str) -> Option<Call> {
        let mut fields = line.split(FIELD);
        let slot = Slot(fields.next()?.parse().ok()?);
        let marks = fields.next()?;
        let mut call = Call {
            slot,
            is_subject: marks.contains(SUBJECT),
            is_outermost: marks.contains(OUTERMOST),
            is_complete: marks.contains(COMPLETE),
            is_program: marks.contains(PROGRAM),
            is_outside: marks.contains(OUTSIDE),
            effects: *Effects::ALL.get(marks.chars().last()?.to_digit(10)? as usize)?,
            statement: fields.next()?.parse().ok()?,
            thread: fields.next()?.to_owned(),
            ..Call::default()
        };
        for field in fields {
            let (name, value) = field.get(1..)?.split_once('=')?;
            let note = Note {
                name: name.to_owned(),
                kind: value.chars().next()?,
                text: value.get(1..)?.to_owned(),
            };
            if field.starts_with('^') {
                call.caller = Some(Slot(note.text.parse().ok()?));
            } else if field.starts_with('<') {
                call.inputs.push(note);
            } else {
                call.outputs.push(note);
            }
        }
        Some(call)
    }

    /// What differs in another run may be a secret, and cannot be written into a test.
    pub fn hide_varying_inputs(calls: &mut [Call], again: &[Call]) {
        for (at, call) in calls.iter_mut().enumerate() {
            if again
                .iter()
                .any(|other| other.slot == call.slot && other.inputs == call.inputs)
            {
                continue;
            }
            let others = again.get(at).map_or(&[][..], |other| &other.inputs);
            for input in call
                .inputs
                .iter_mut()
                .filter(|input| !others.contains(input))
            {
                let other = others.iter().find(|other| other.name == input.name);
                input.text = other.map_or(HIDDEN.to_owned(), |other| {
                    masked(&input.text, &input.text, &other.text)
                });
                input.kind = PARTIAL;
            }
        }
    }

    /// How many of its arguments are zero or empty. Such a call shows little of what the function does.
    pub fn blank_inputs(&self) -> usize {
        let is_blank = |input: &&Note| ["0", "0.0", "\"\"", "[]"].contains(&&*input.text);
        self.inputs.iter().filter(is_blank).count()
    }

    /// The name that each argument's text starts with, such as `Some` or `true`. It is empty for a number or a string.
    pub fn variants(&self) -> Vec<&str> {
        let end = |c: char| !c.is_alphabetic();
        let names = self.inputs.iter().map(|it| it.text.split(end).next());
        names.map(Option::unwrap_or_default).collect()
    }

    /// What it returned, if that was seen.
    pub fn result(&self) -> Option<&Note> {
        self.outputs
            .first()
            .filter(|it| it.name.is_empty() && it.kind != UNSEEN)
    }

    /// "`name(1, "a")`", without `self`. An argument that is long, or was not seen whole, goes by its name.
    pub fn shown(&self, name: &str) -> String {
        let inputs = self.inputs.iter().filter(|input| input.name != "self");
        let shown = inputs.map(|it| {
            let text = readable(&it.text);
            if it.kind == WHOLE && text.len() <= LONGEST_VALUE / 2 {
                text
            } else {
                it.name.clone()
            }
        });
        format!("`{name}({})`", shown.collect::<Vec<_>>().join(", "))
    }
}

impl Difference {
    /// Whether it lies in the part of the values that was kept.
    pub fn can_be_shown(&self) -> bool {
        readable(&self.real.text) != readable(&self.replaced)
    }

    /// "returns `3`, but `0` with the replacement", or "leaves `self.total` as …". `change` is what was switched on.
    pub fn phrase(&self, change: &str) -> String {
        let (path, real, replaced) = narrowed(&self.real.text, &self.replaced);
        let (real, replaced) = (readable(real), readable(replaced));
        if !self.can_be_shown() {
            return format!("gives a long value, whose end differs with {change}");
        }
        let [real, replaced] = around_the_difference(&real, &replaced);
        match (self.real.name.as_str(), path.as_str()) {
            ("", "") => format!("gives `{real}`, but `{replaced}` with {change}"),
            ("", path) => format!(
                "gives a value whose `{}` is `{real}`, but `{replaced}` with {change}",
                &path[1..]
            ),
            (name, _) if self.call.is_program => {
                format!("gives `{real}` as its {name}, but `{replaced}` with {change}")
            }
            (name, path) => {
                format!("leaves `{name}{path}` as `{real}`, but as `{replaced}` with {change}")
            }
        }
    }
}

/// Both texts, without a long start that they share.
fn around_the_difference(a: &str, b: &str) -> [String; 2] {
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let skipped = if shared > LONGEST_VALUE / 2 {
        shared - LONGEST_VALUE / 4
    } else {
        0
    };
    let ellipsis = if skipped > 0 { "…" } else { "" };
    [a, b].map(|text| {
        let rest: String = text.chars().skip(skipped).collect();
        elided(&format!("{ellipsis}{rest}"), LONGEST_VALUE)
    })
}
