//! Tells the causes apart, from the values of a test's runs. We claim that two runs are the same only where
//! everything in them was watched.

use super::traces::Effect;
use crate::explain::privacy::HIDDEN;

use std::collections::HashSet;
use std::slice::from_ref;

use serde::{Deserialize, Serialize};

use super::calls::{Call, Difference, Note};
use super::debug_text::{masked, unquoted};
use crate::exec::Slot;
use crate::runtime::protocol::{PARTIAL, UNSEEN, WHOLE};
use crate::source::effects::Effects;

/// One test: twice unchanged, which shows what varies anyway, and once with a replacement.
pub struct Runs<'a> {
    pub real: [&'a [Call]; 2],
    pub replaced: &'a [Call],
    /// Whether the test's own code made this call, on its own thread.
    pub is_by_test: &'a dyn Fn(&Call) -> bool,
    pub name: &'a dyn Fn(Slot) -> String,
}

/// What one test shows about one replacement.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Observation {
    pub cause: Cause,
    /// In the function's own call.
    pub own: Option<Difference>,
    /// The same for each combination of variants that the function is called with. The first is `own`.
    pub by_variant: Vec<Difference>,
    /// In what the test gets.
    pub held: Option<Difference>,
    /// The first of the function's calls, and the test's call that led to it.
    pub first: Option<Call>,
    pub caller: Option<Call>,
    /// What could not be watched.
    pub blind_spot: Option<String>,
    /// Whether the function's own result is another in each unchanged run.
    pub varies: bool,
    /// Its first result, if each of its calls gives the same with the replacement.
    pub same_result: Option<String>,
    /// In what is printed or written.
    pub effect: Option<Effect>,
    /// Whether what is printed differs, but only in blanks or in a line that the machine's speed may decide.
    pub prints_noise: bool,
    /// Whether its values stayed the same with other values in the variables, so that a patch may hold them.
    pub is_portable: bool,
}

impl Runs<'_> {
    pub fn judge(&self) -> Observation {
        let own = self.compare(|call| call.is_subject, Effects::None, &|_| true);
        let by_variant = self.with_shortest_inputs();
        let own = match (own, by_variant.first().cloned()) {
            (Ok(Some(_)) | Err(_), Some(shortest)) => Ok(Some(shortest)),
            (own, _) => own,
        };
        let held = self.compare(|call| call.is_outermost, Effects::Unseen, self.is_by_test);
        let cause = match (&own, &held) {
            (Ok(None), _) => Cause::NoEffect,
            (_, Ok(Some(_))) => Cause::NotAsserted,
            (Ok(Some(_)), Ok(None)) => Cause::EffectLost,
            _ => Cause::Unknown,
        };
        let blind_spot = own.clone().err().or(held.clone().err());
        let own = own.unwrap_or_default();
        let held = held.unwrap_or_default();
        let from = own
            .as_ref()
            .and_then(|own| self.real[0].iter().position(|call| *call == own.call))
            .unwrap_or(0);
        let first = self.real[0].iter().find(|call| call.is_subject).cloned();
        Observation {
            cause,
            own,
            by_variant,
            held,
            first,
            caller: self.real[0][from..]
                .iter()
                .find(|call| call.is_outermost)
                .cloned(),
            varies: self.result_varies(),
            same_result: self.same_result(),
            blind_spot,
            effect: None,
            prints_noise: false,
            is_portable: false,
        }
    }

    /// The differences in the calls whose arguments are easiest to read and to write into a test, the easiest first.
    /// No two have the same variants as their arguments.
    fn with_shortest_inputs(&self) -> Vec<Difference> {
        let [real, again, replaced] = [self.real[0], self.real[1], self.replaced]
            .map(|calls| Vec::from_iter(calls.iter().filter(|call| call.is_subject)));
        let differences = real.iter().enumerate().filter_map(|(at, call)| {
            let one_call = Runs {
                real: [from_ref(*call), from_ref(same_call(call, at, &again)?)],
                replaced: from_ref(same_call(call, at, &replaced)?),
                ..*self
            };
            one_call.compare(|_| true, Effects::None, &|_| true).ok()?
        });
        let mut differences = Vec::from_iter(differences);
        differences.sort_by_key(|it| {
            let lengths = it.call.inputs.iter().map(|input| input.text.len());
            (it.call.blank_inputs(), lengths.sum::<usize>())
        });
        let mut known = HashSet::new();
        differences.retain(|it| known.insert(it.call.variants().join(" ")));
        differences
    }

    fn same_result(&self) -> Option<String> {
        let [real, again, replaced] = [self.real[0], self.real[1], self.replaced].map(|calls| {
            Vec::from_iter(
                calls
                    .iter()
                    .filter(|call| call.is_subject)
                    .map(|call| Some(&call.result()?.text)),
            )
        });
        real.first()?
            .filter(|_| real == again && real == replaced)
            .cloned()
    }

    fn result_varies(&self) -> bool {
        let [real, again] = self.real.map(|calls| {
            calls
                .iter()
                .filter(|call| call.is_subject)
                .filter_map(Call::result)
        });
        // Answers such as `true` or `Less` change places when threads do, which is not their doing.
        let is_data = |note: &Note| note.text.contains(|c: char| c.is_ascii_digit() || c == '"');
        real.zip(again).any(|(a, b)| a.text != b.text && is_data(a))
    }

    /// The first difference among the chosen calls. `Err` says why we cannot be sure that there is none.
    fn compare(
        &self,
        is_chosen: fn(&Call) -> bool,
        most: Effects,
        counts: &dyn Fn(&Call) -> bool,
    ) -> Result<Option<Difference>, String> {
        let [real, again, replaced] = [self.real[0], self.real[1], self.replaced]
            .map(|all| Vec::from_iter(all.iter().filter(|it| is_chosen(it))));
        let mut doubt = None;
        for ((call, again), replaced) in real.iter().zip(&again).zip(&replaced) {
            let name = (self.name)(call.slot);
            if call.slot != again.slot || call.slot != replaced.slot {
                return Err(
                    doubt.unwrap_or("the test makes other calls from run to run".to_owned())
                );
            }
            let mut fault = unwatched_effect(call, replaced, most, &name);
            if !counts(call) {
                doubt.get_or_insert(format!(
                    "`{name}` is called by other code than the test's, or in another thread or process"
                ));
                continue;
            }
            for ((note, again), other) in call
                .outputs
                .iter()
                .zip(&again.outputs)
                .zip(&replaced.outputs)
            {
                let what = output_name(call, note, &name);
                let [ours, theirs] =
                    [note, other].map(|it| masked(&it.text, &note.text, &again.text));
                let seen = match note.kind {
                    UNSEEN => Some(format!("{what} has no `Debug` there, or may hide a `&mut`")),
                    _ if ours != theirs
                        && ours != HIDDEN
                        && theirs != HIDDEN
                        && !may_be_reordered(&ours, &theirs) =>
                    {
                        let real = Note {
                            text: ours,
                            ..note.clone()
                        };
                        return Ok(Some(Difference {
                            call: (*call).clone(),
                            real,
                            replaced: theirs,
                        }));
                    }
                    _ if note.text != again.text || note.text != other.text => {
                        Some(format!("{what} varies from run to run"))
                    }
                    PARTIAL => Some(format!("the `Debug` text of {what} may leave things out")),
                    _ => None,
                };
                fault = fault.or(seen);
            }
            doubt = doubt.or(fault);
        }
        let are_aligned =
            !real.is_empty() && real.len() == again.len() && real.len() == replaced.len();
        match doubt {
            Some(doubt) => Err(doubt),
            None if are_aligned => Ok(None),
            None => Err("its calls could not be followed".to_owned()),
        }
    }
}

/// The call of another run that has the same arguments. Threads, or a replacement, may have moved it from position `at`.
fn same_call<'a>(call: &Call, at: usize, others: &[&'a Call]) -> Option<&'a Call> {
    let is_seen = !call.inputs.is_empty() && call.inputs.iter().all(|it| it.kind == WHOLE);
    let elsewhere = others.iter().filter(|_| is_seen);
    others
        .get(at)
        .into_iter()
        .chain(elsewhere)
        .copied()
        .find(|other| other.inputs == call.inputs)
}

/// What a call may have done besides the outputs that we compare. Effects up to `most` are tolerated.
fn unwatched_effect(call: &Call, replaced: &Call, most: Effects, name: &str) -> Option<String> {
    let writes = call.effects.max(replaced.effects) == Effects::Writes;
    if !call.is_complete || !replaced.is_complete {
        Some(format!("we could not see what `{name}` gives back"))
    } else if writes && call.is_program {
        Some("the program may also write files, or talk to other programs".to_owned())
    } else if writes {
        Some(format!("`{name}` can print, write or change shared state"))
    } else if call.effects > most {
        Some(format!(
            "`{name}` uses `unsafe`, the system, or code that we have not read"
        ))
    } else {
        None
    }
}

/// What a sentence calls one output of a call to the function `name`.
fn output_name(call: &Call, note: &Note, name: &str) -> String {
    if note.name.is_empty() {
        format!("the result of `{name}`")
    } else if call.is_program {
        format!("the program's {}", note.name)
    } else {
        format!("`{}` in `{name}`", note.name)
    }
}

/// Two runs can agree by chance on a hash map's order, or on that of lines which threads print.
fn may_be_reordered(a: &str, b: &str) -> bool {
    (a.contains(['{', '[']) || a.contains("\\n")) && sorted_bytes(a) == sorted_bytes(b)
}

fn is_blank(debug_text: &str) -> bool {
    unquoted(debug_text).is_some_and(|text| text.trim().is_empty())
}

fn sorted_bytes(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.sort_unstable();
    bytes
}

/// Chooses the observation to report, among those of all tests and replacements. `saw_all` is whether every test
/// was watched.
pub fn most_telling<T>(
    observations: Vec<(Observation, T)>,
    saw_all: bool,
) -> Option<(Observation, T)> {
    let (mut best, more) = observations
        .into_iter()
        .min_by_key(|(observation, _)| rank(observation))?;
    if best.cause == Cause::NoEffect && !saw_all {
        best.cause = Cause::Unknown;
        best.blind_spot = Some("not every test that reaches it could be watched".to_owned());
    }
    Some((best, more))
}

/// The lowest is reported. A claim that nothing differs must hold for every test, so doubt ranks before it.
fn rank(it: &Observation) -> u8 {
    match it.cause {
        Cause::NotAsserted => 0,
        Cause::Unknown if it.own.is_some() => 1,
        Cause::Unknown => 2,
        Cause::EffectLost => 3,
        Cause::NoEffect => 4,
    }
}

impl Observation {
    /// What a test prints and writes is there for it to look at. Lines say more than the whole output of a program does.
    /// `reads_the_clock` is whether the test runs code that does.
    pub fn with_effect(mut self, effect: Option<Effect>, reads_the_clock: bool) -> Observation {
        // Nobody would assert on the blanks that clear a progress line.
        let is_blank = |held: &Difference| {
            [&held.real.text, &held.replaced]
                .iter()
                .all(|it| is_blank(it))
        };
        let printed = self
            .held
            .take_if(|held| held.call.is_program && (effect.is_some() || is_blank(held)));
        self.prints_noise = printed.is_some() || effect.is_some();
        self.effect = effect.filter(|it| !(reads_the_clock && it.names_a_duration()));
        if self.effect.is_some() {
            (self.cause, self.prints_noise) = (Cause::NotAsserted, false);
        } else if self.prints_noise && self.held.is_none() {
            self.cause = Cause::Unknown;
        }
        if self.prints_noise {
            self.blind_spot = Some("only blanks or times differ in what is printed".to_owned());
        }
        self
    }

    pub fn has_difference(&self) -> bool {
        self.own.is_some() || self.held.is_some() || self.effect.is_some()
    }

    /// Keeps the differences that other runs have shown too.
    pub fn if_repeated(mut self, again: Observation) -> Observation {
        let is_same = (self.cause, &self.own, &self.held, &self.effect)
            == (again.cause, &again.own, &again.held, &again.effect);
        self.own.take_if(|own| Some(&*own) != again.own.as_ref());
        self.by_variant.retain(|it| again.by_variant.contains(it));
        self.held
            .take_if(|held| Some(&*held) != again.held.as_ref());
        self.effect
            .take_if(|effect| Some(&*effect) != again.effect.as_ref());
        if !is_same && self.held.is_none() && self.effect.is_none() {
            (self.cause, self.blind_spot) = (
                Cause::Unknown,
                Some("its values vary from run to run".to_owned()),
            );
        }
        self
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Why"))]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// The test holds a different value, and never looks.
    NotAsserted,
    /// The replacement makes a difference, which is gone before the test gets control.
    EffectLost,
    /// On the tests' inputs, the real body does just what the replacement does.
    NoEffect,
    /// Something could not be watched.
    #[default]
    Unknown,
}

impl Cause {
    pub fn name(self) -> &'static str {
        ["not-asserted", "effect-lost", "no-effect", "unknown"][self as usize]
    }
}
