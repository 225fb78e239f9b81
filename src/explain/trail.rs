//! Follows the difference that a replacement makes through the calls that come after it, to see where it ends.

use std::collections::HashMap;

use super::calls::{Call, Note};
use super::debug_text::{field_names, leaves};
use crate::exec::Slot;
use crate::runtime::protocol::{MOST_FOLLOWED, UNSEEN, WHOLE};

/// The last that is seen of a difference, or the first if the value varies.
#[derive(Debug, Clone, PartialEq)]
pub enum Trail {
    /// A function takes it as this argument, or this field of one. It may still give the same result.
    Taken {
        by: Slot,
        argument: String,
        gives_the_same: bool,
    },
    /// A function gives it back: in this field of its result, or of this argument if it has a name.
    Given {
        by: Slot,
        name: String,
        path: String,
    },
    /// The function's own caller gives the same either way.
    LostIn(Slot),
    /// After the subject, this function runs only with the real body, or only without it.
    Decides { slot: Slot, runs_with_real: bool },
}

/// The calls of one test, in several runs of each kind.
pub struct Followed<'a> {
    pub real: &'a [Vec<Call>],
    pub replaced: &'a [Vec<Call>],
    /// Whether the real result is another in each run. A value then counts if the replacement makes it steady.
    pub varies: bool,
    /// Whether a function's body has this word.
    pub mentions: &'a dyn Fn(Slot, &str) -> bool,
}

impl Followed<'_> {
    pub fn trail(&self) -> Option<Trail> {
        let aligned = self.aligned();
        // Further on, a measured value is mixed with others and only misleads.
        if self.varies {
            return aligned.iter().find_map(|calls| self.given(calls));
        }
        let last_sign = aligned
            .iter()
            .rev()
            .find_map(|calls| self.given(calls).or_else(|| self.taken(calls)));
        last_sign
            .or_else(|| self.lost_in_caller(&aligned))
            .or_else(|| self.decided())
    }

    fn caller(&self) -> Option<Slot> {
        self.real
            .first()?
            .iter()
            .find(|call| call.is_subject)?
            .caller
    }

    /// How many calls come before the replacement makes the test take another way. A later one may only seem to be the
    /// same call. Where threads mix the order anyway, we cannot tell.
    fn calls_in_step(&self) -> usize {
        let order = |calls: &Vec<Call>| {
            Vec::from_iter(calls.iter().filter(|it| !it.is_subject).map(|it| it.slot))
        };
        let real: Vec<_> = self.real.iter().map(order).collect();
        let shared = |replaced: Vec<Slot>| {
            real[0]
                .iter()
                .zip(replaced)
                .take_while(|(a, b)| *a == b)
                .count()
        };
        let is_steady = real.iter().all(|it| *it == real[0]);
        self.replaced
            .iter()
            .map(order)
            .map(shared)
            .min()
            .filter(|_| is_steady)
            .unwrap_or(usize::MAX)
    }

    fn lost_in_caller(&self, aligned: &[Vec<&Call>]) -> Option<Trail> {
        let caller = self.caller()?;
        let of_caller: Vec<_> = aligned
            .iter()
            .filter(|calls| calls[0].slot == caller)
            .collect();
        // Past the limit, there may be calls that we have not seen.
        let saw_all = (1..usize::from(MOST_FOLLOWED)).contains(&of_caller.len());
        (saw_all && of_caller.iter().all(|calls| give_the_same(calls)))
            .then_some(Trail::LostIn(caller))
    }

    /// Each call that all runs make from the same function, as it was in each of them. The real runs come first.
    fn aligned(&self) -> Vec<Vec<&Call>> {
        let runs = self.real.iter().chain(self.replaced);
        let numbered: Vec<_> = runs.map(|calls| numbered(calls)).collect();
        let by_number: Vec<HashMap<_, _>> = numbered
            .iter()
            .map(|calls| calls.iter().copied().collect())
            .collect();
        let in_all = |(number, _): &(_, _)| {
            by_number
                .iter()
                .map(|run| run.get(number).copied())
                .collect()
        };
        let (in_step, caller) = (self.calls_in_step(), self.caller());
        let comparable = numbered
            .iter()
            .take(1)
            .flatten()
            .enumerate()
            .filter(|(at, (_, call))| *at < in_step || Some(call.slot) == caller);
        let aligned = comparable.map(|(_, numbered)| numbered).filter_map(in_all);
        aligned
            .filter(|calls: &Vec<&Call>| calls.iter().all(|call| call.caller == calls[0].caller))
            .collect()
    }

    /// The name and path of each value among the calls' `notes` that the replacement changes.
    fn changed(&self, calls: &[&Call], notes: fn(&Call) -> &[Note]) -> Vec<(String, String)> {
        // Taking a long value apart is slow, and most are the same with the replacement.
        let (real, replaced) = (notes(calls[0]), notes(calls[self.real.len()]));
        let same = Vec::from_iter(real.iter().filter(|it| replaced.contains(it)));
        let is_same = |note: &Note| same.iter().any(|it| it.name == note.name);
        let values = |call| -> Vec<((String, String), &str)> {
            let of_each = notes(call)
                .iter()
                .filter(|note| note.kind != UNSEEN && !is_same(note))
                .flat_map(|note| {
                    leaves(&note.text)
                        .into_iter()
                        .map(|(path, text)| ((note.name.clone(), path), text))
                });
            of_each.collect()
        };
        let all: Vec<_> = calls.iter().map(|call| values(call)).collect();
        let is_changed = |place: &(String, String)| {
            let texts: Vec<_> = all
                .iter()
                .map(|run| run.iter().find(|it| it.0 == *place).map(|it| it.1))
                .collect();
            let (real, replaced) = texts.split_at(self.real.len());
            let is_steady =
                |texts: &[Option<&str>]| texts.iter().all(|it| it.is_some() && *it == texts[0]);
            is_steady(replaced) && !real.contains(&replaced[0]) && (self.varies || is_steady(real))
        };
        all[0]
            .iter()
            .map(|(place, _)| place.clone())
            .filter(is_changed)
            .collect()
    }

    fn given(&self, calls: &[&Call]) -> Option<Trail> {
        let taken = self.changed(calls, |call| &call.inputs);
        let (name, path) = self
            .changed(calls, |call| &call.outputs)
            .into_iter()
            .find(|it| !taken.contains(it))?;
        Some(Trail::Given {
            by: calls[0].slot,
            name,
            path,
        })
    }

    /// A function that is handed a large struct may never look at the field that differs.
    fn taken(&self, calls: &[&Call]) -> Option<Trail> {
        let by = calls[0].slot;
        let is_read = |path: &str| {
            field_names(path)
                .last()
                .is_none_or(|field| (self.mentions)(by, field))
        };
        let (name, path) = self
            .changed(calls, |call| &call.inputs)
            .into_iter()
            .find(|(_, path)| is_read(path))?;
        Some(Trail::Taken {
            by,
            argument: name + &path,
            gives_the_same: give_the_same(calls),
        })
    }

    fn decided(&self) -> Option<Trail> {
        let only_in = |ours: &[Vec<Call>], theirs: &[Vec<Call>]| {
            let has = |run: &Vec<Call>, slot| run.iter().any(|call| call.slot == slot);
            // Calls are written down as they end, so the last is the outermost.
            let mut slots = ours.first()?.iter().rev().map(|call| call.slot);
            slots.find(|slot| {
                ours.iter().all(|run| has(run, *slot)) && !theirs.iter().any(|run| has(run, *slot))
            })
        };
        let decides = |slot, runs_with_real| Trail::Decides {
            slot,
            runs_with_real,
        };
        let lost = only_in(self.real, self.replaced).map(|slot| decides(slot, true));
        lost.or_else(|| only_in(self.replaced, self.real).map(|slot| decides(slot, false)))
    }
}

/// The calls besides the subject's, each with its function and its number among that one's calls.
fn numbered(calls: &[Call]) -> Vec<((Slot, usize), &Call)> {
    let mut counts: HashMap<Slot, usize> = HashMap::new();
    let others = calls.iter().filter(|call| !call.is_subject);
    others
        .map(|call| {
            (
                (
                    call.slot,
                    *counts.entry(call.slot).and_modify(|n| *n += 1).or_default(),
                ),
                call,
            )
        })
        .collect()
}

/// Whether the result says something, and all that the calls give back was seen and is the same.
fn give_the_same(calls: &[&Call]) -> bool {
    let is_same = calls.iter().all(|call| call.outputs == calls[0].outputs);
    let is_seen = calls[0].outputs.iter().all(|note| note.kind == WHOLE);
    is_same && is_seen && calls[0].result().is_some_and(Note::says_something)
}
