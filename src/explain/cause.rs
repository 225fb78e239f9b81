//! Tells the causes apart, from the values of a test's runs. We claim that two runs are the same only where
//! everything in them was watched.

use super::traces::Effect;
use crate::explain::privacy::HIDDEN;
use crate::source::scan::Function;
use crate::words::elided;
use std::slice::from_ref;

use serde::{Deserialize, Serialize};

use super::calls::{Call, Difference, Note};
use super::debug_text::masked;
use crate::exec::Slot;
use crate::runtime::protocol::{PARTIAL, UNSEEN};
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
    /// Whether its values stayed the same with other values in the variables, so that a patch may hold them.
    pub is_portable: bool,
}

impl Runs<'_> {
    pub fn judge(&self) -> Observation {
        let own = self.compare(|call| call.is_subject, Effects::None, &|_| true);
        let own = own.map(|first| first.map(|it| self.with_shortest_input(it)));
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
            is_portable: false,
        }
    }

    /// The same kind of difference, in the call whose arguments are easiest to read and to write into a test.
    fn with_shortest_input(&self, first: Difference) -> Difference {
        let length = |call: &Call| call.inputs.iter().map(|it| it.text.len()).sum::<usize>();
        let [real, again, replaced] = [self.real[0], self.real[1], self.replaced]
            .map(|calls| calls.iter().filter(|call| call.is_subject));
        let mut best = first;
        for ((call, again), replaced) in real.zip(again).zip(replaced) {
            // Once the runs have parted, a call may have other arguments.
            if call.inputs != replaced.inputs || length(call) >= length(&best.call) {
                continue;
            }
            let one_call = Runs {
                real: [from_ref(call), from_ref(again)],
                replaced: from_ref(replaced),
                ..*self
            };
            if let Ok(Some(shorter)) = one_call.compare(|_| true, Effects::None, &|_| true) {
                best = shorter;
            }
        }
        best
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
        real.zip(again).any(|(a, b)| a.text != b.text)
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
    pub fn with_effect(mut self, effect: Option<Effect>) -> Observation {
        if effect.is_some() {
            self.cause = Cause::NotAsserted;
            self.held = self.held.filter(|held| !held.call.is_program);
        }
        Observation { effect, ..self }
    }

    pub fn has_difference(&self) -> bool {
        self.own.is_some() || self.held.is_some() || self.effect.is_some()
    }

    /// Keeps the differences that other runs have shown too.
    pub fn if_repeated(mut self, again: Observation) -> Observation {
        let is_same = (self.cause, &self.own, &self.held, &self.effect)
            == (again.cause, &again.own, &again.held, &again.effect);
        self.own.take_if(|own| Some(&*own) != again.own.as_ref());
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

    /// The cause in words, and what to do by hand. `input` is a generated one that makes a difference.
    pub fn words(&self, told: &Told, input: Option<&Difference>) -> (String, String) {
        let Told {
            function,
            test,
            change,
            name,
            ..
        } = told;
        let caller = self
            .caller
            .as_ref()
            .map(|call| callee_name(call, name))
            .unwrap_or_default();
        let directly = told.advice_for_own_test();
        match (self.cause, &self.held, &self.effect, &self.own) {
            (Cause::NotAsserted, Some(held), ..) => (
                format!(
                    "In {test}, {} {}. The test never looks at that.",
                    callee_name(&held.call, name),
                    held.phrase(change)
                ),
                format!("in {test}, assert on that value"),
            ),
            (Cause::NotAsserted, _, Some(effect), _) => (
                format!(
                    "With {change}, {}. {test} never looks at that.",
                    effect.phrase()
                ),
                effect.advice(test),
            ),
            (Cause::EffectLost, _, _, Some(own)) => (
                format!(
                    "In {test}, {}. But what the test gets from {caller} is the same either way.",
                    told.call(own)
                ),
                format!("{directly}; or set up a case in which it matters to {caller}"),
            ),
            (Cause::NoEffect, ..) if function.parameters.is_empty() => {
                let result = self
                    .first
                    .as_ref()
                    .and_then(Call::result)
                    .filter(|it| it.text != "()" && it.text.len() <= LONGEST_LINE);
                match result {
                    Some(Note { text, .. }) => (
                        format!(
                            "In {test} it gives `{text}`, and wherever the tests call it, it does just what {change} does."
                        ),
                        format!(
                            "test it in a state in which it gives something other than `{text}`"
                        ),
                    ),
                    None => (
                        format!("Wherever the tests call it, it does just what {change} does."),
                        "test it in a state in which it has work to do".to_owned(),
                    ),
                }
            }
            (Cause::NoEffect, ..) => {
                let example = self
                    .first
                    .as_ref()
                    .map(|call| format!(", as for {} in {test}", call.shown(&function.name)))
                    .unwrap_or_default();
                let found = input
                    .map(|input| format!(" But {}.", told.call(input)))
                    .unwrap_or_default();
                let advice = if input.is_some() {
                    "test it with that input"
                } else {
                    "test it with an input for which it has work to do"
                };
                (
                    format!(
                        "On every input that the tests give it, it does just what {change} does{example}.{found}"
                    ),
                    advice.to_owned(),
                )
            }
            (_, _, _, Some(own)) => (
                format!(
                    "In {test}, {}. We saw nothing that the test gets change with it.",
                    told.call(own)
                ),
                directly,
            ),
            _ if self.varies => (
                format!(
                    "Its result is another in each run, and {test} passes with a fixed one too."
                ),
                told.advice_for_varying(),
            ),
            _ => self.without_a_difference(told),
        }
    }

    /// The words for a function in which we saw nothing change, but could not see everything.
    fn without_a_difference(&self, told: &Told) -> (String, String) {
        let Told { test, change, .. } = told;
        let unseen = "We saw nothing change that the test prints, writes or gets back.";
        match (
            self.same_result
                .as_deref()
                .filter(|it| it.len() <= LONGEST_LINE),
            told.acting_line,
        ) {
            (Some(result), _) if !["Ok(())", "()"].contains(&result) => (
                format!("In {test} it gives `{result}`, as {change} does. {unseen}"),
                format!("test it in a state in which it gives something other than `{result}`"),
            ),
            (_, Some(line)) => (
                format!(
                    "{test} passes without `{}`. {unseen}",
                    elided(line, LONGEST_LINE)
                ),
                "set up a case in which that line matters, and assert on what it brings about"
                    .to_owned(),
            ),
            _ => {
                let blind_spot = self
                    .blind_spot
                    .as_deref()
                    .unwrap_or("its calls could not be followed");
                (
                    format!("We saw no difference that {test} could assert on, but {blind_spot}."),
                    told.advice_for_own_test(),
                )
            }
        }
    }
}

const LONGEST_LINE: usize = 80;

/// What the words for a cause are about.
pub struct Told<'a> {
    pub function: &'a Function,
    /// Its name, in backticks.
    pub test: String,
    /// What was switched on.
    pub change: &'static str,
    /// The line of its body that is likeliest to have an effect.
    pub acting_line: Option<&'a str>,
    /// Whether its result rests on the clock, the environment or the system.
    pub asks_the_machine: bool,
    pub name: &'a dyn Fn(Slot) -> String,
}

impl Told<'_> {
    /// A call of the function, and how the change alters it.
    fn call(&self, it: &Difference) -> String {
        format!(
            "{} {}",
            it.call.shown(&self.function.name),
            it.phrase(self.change)
        )
    }

    fn advice_for_own_test(&self) -> String {
        match self.function.trait_name.as_deref() {
            Some("Drop") => {
                "drop such a value in a test, and assert on what that leaves behind".to_owned()
            }
            _ if self.function.name == "main" => {
                "run the program in a test, and assert on what it does".to_owned()
            }
            _ if self.asks_the_machine && !self.function.returns.is_unit() => {
                self.advice_for_varying()
            }
            _ => format!(
                "call `{}` in a test of its own, and assert on that",
                self.function.identifier
            ),
        }
    }

    fn advice_for_varying(&self) -> String {
        format!(
            "call `{}` in a test, and assert on what holds in every run, such as a bound",
            self.function.identifier
        )
    }
}

fn callee_name(call: &Call, name: &dyn Fn(Slot) -> String) -> String {
    if call.is_program {
        "the program".to_owned()
    } else {
        format!("`{}`", name(call.slot))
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
