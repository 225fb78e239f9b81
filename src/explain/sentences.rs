//! Puts a cause into words: what differs, where that ends up, which input the tests lack, and what to do.

use super::branches::Counted;
use super::calls::{Call, Difference};
use super::cause::{Cause, Observation};
use super::debug_text::{narrowed, readable};
use super::trail::Trail;
use crate::exec::Slot;
use crate::source::scan::Function;
use crate::source::{Minor, Place};
use crate::words::elided;

const LONGEST_CODE: usize = 80;
const MOST_BRANCHES: usize = 2;

/// All that is known about one finding.
pub struct Told<'a> {
    pub function: &'a Function,
    pub seen: &'a Observation,
    /// Its name, in backticks.
    pub test: String,
    /// What was switched on.
    pub change: &'static str,
    /// The line of its body that is likeliest to have an effect, if it runs.
    pub acting_line: Option<&'a str>,
    /// Whether its result rests on the clock, the environment or the system.
    pub asks_the_machine: bool,
    /// A generated input that makes a difference.
    pub input: Option<&'a Difference>,
    /// The one result that it gives in all the watched tests, if the first replacement gives that too. With their number.
    pub only_result: Option<(&'a str, usize)>,
    /// The branches that no test takes, and the words for "no test".
    pub missed: &'a [&'a Counted],
    pub no_test: String,
    pub user: Option<User<'a>>,
    pub trail: Option<Trail>,
    pub name: &'a dyn Fn(Slot) -> String,
}

/// The function that calls it.
pub struct User<'a> {
    pub slot: Slot,
    pub place: Place,
    /// The line that names it. There is none if library code makes the call, as `sort` does.
    pub line: Option<&'a str>,
}

impl Told<'_> {
    /// The cause, and what to do by hand.
    pub fn words(&self) -> (String, String) {
        let Told {
            seen, test, change, ..
        } = self;
        let (sentences, advice) = match (seen.cause, &seen.held, &seen.effect, &seen.own) {
            (Cause::NotAsserted, Some(held), ..) => self.not_asserted(held),
            (Cause::NotAsserted, _, Some(effect), _) => (
                vec![format!(
                    "With {change}, {}. {test} never looks at that.",
                    effect.phrase()
                )],
                effect.advice(test),
            ),
            _ if seen.varies => self.varying(),
            (.., Some(own)) if self.only_result.is_none() || !own.real.name.is_empty() => {
                self.lost(own)
            }
            _ => self.idle(),
        };
        (sentences.join(" "), advice)
    }

    fn not_asserted(&self, held: &Difference) -> (Vec<String>, String) {
        let Told { test, change, .. } = self;
        let callee = self.callee(&held.call);
        let (path, real, _) = narrowed(&held.real.text, &held.replaced);
        let value = if held.call.is_program {
            format!("the program's {}", held.real.name)
        } else {
            value_name(&callee, &held.real.name, &path)
        };
        let is_float = real.contains('.') && real.parse::<f64>().is_ok();
        let sentence = match &self.seen.own {
            Some(own) if !held.can_be_shown() => format!(
                "In {test}, {}. That changes {value}, which the test never looks at.",
                self.call(own)
            ),
            None if !held.can_be_shown() => {
                let sentence =
                    format!("In {test}, {change} alters {value}, and the test never looks at it.");
                let advice = format!(
                    "in {test}, assert on the part of {value} that comes from `{}`",
                    self.function.identifier
                );
                return (
                    [sentence].into_iter().chain(self.use_sentence()).collect(),
                    advice,
                );
            }
            _ => format!(
                "In {test}, {callee} {}. The test never looks at that.",
                held.phrase(change)
            ),
        };
        (
            vec![sentence],
            format!(
                "in {test}, assert on {value}{}",
                if is_float {
                    ", with a bound or a tolerance"
                } else {
                    ""
                }
            ),
        )
    }

    /// Its result is another in each run.
    fn varying(&self) -> (Vec<String>, String) {
        let mut sentences = vec![format!(
            "We saw its result change with the run or the environment, and {} passes with {} too.",
            self.test, self.change
        )];
        sentences.extend(self.use_sentence().into_iter().chain(self.trail_sentence()));

        let is_text = self
            .seen
            .first
            .as_ref()
            .and_then(Call::result)
            .is_some_and(|it| it.text.contains('"') || it.text == "…");
        let own = format!("`{}`", self.function.identifier);
        let advice = match &self.trail {
            _ if is_text && !self.asks_the_machine => format!(
                "call {own} in a test, and compare its result with one that the test builds from the same input, such as its temporary folder"
            ),
            _ if is_text => format!(
                "call {own} in a test, and assert on the form of its result, such as its length or its letters"
            ),
            Some(Trail::Given { by, name, path }) => format!(
                "in a test that gives it a known amount to measure, assert a lower and an upper bound on {}",
                value_name(&self.quoted(*by), name, path)
            ),
            _ => format!(
                "call {own} in a test, and assert on what holds in every run, such as a bound"
            ),
        };
        (sentences, advice)
    }

    /// It gives something else than the replacement, but no test could see that.
    fn lost(&self, own: &Difference) -> (Vec<String>, String) {
        let mut sentences = vec![format!("In {}, {}.", self.test, self.call(own))];
        sentences.extend(self.use_sentence().into_iter().chain(self.trail_sentence()));
        sentences.push(match (self.seen.cause, &self.seen.caller) {
            (Cause::EffectLost, Some(call)) => format!(
                "But what the test gets from {} is the same either way.",
                self.callee(call)
            ),
            _ if matches!(self.function.trait_name.as_deref(), Some("Ord" | "PartialOrd")) => {
                "We saw at most the order change in what the test gets. Look whether the test sorts that before it compares.".to_owned()
            }
            _ if self.seen.prints_noise => {
                "In what the test gets, only blanks or times change.".to_owned()
            }
            _ => "We saw no change in what the test gets.".to_owned(),
        });
        (sentences, self.advice_to_make_it_matter())
    }

    /// We saw it do nothing that the replacement does not.
    fn idle(&self) -> (Vec<String>, String) {
        let Told { test, change, .. } = self;
        let is_sure = self.seen.cause == Cause::NoEffect;
        let acting_line = self
            .acting_line
            .filter(|_| !is_sure && !self.seen.prints_noise);
        // A line that acts does run, so its failing is not what the tests lack most.
        let missed = Vec::from_iter(
            self.missed
                .iter()
                .copied()
                .filter(|it| !it.branch.is_for_failure || acting_line.is_none()),
        );
        let result = self
            .only_result
            .filter(|(it, _)| *it != "()" && (*it != "Ok(())" || acting_line.is_none()));
        let result = result.map(|(text, tests)| (elided(&readable(text), LONGEST_CODE), tests));

        let mut sentences = vec![match (&result, acting_line) {
            (Some((result, 1)), _) => {
                format!("In {test} it gives only `{result}`, as {change} does.")
            }
            (Some((result, tests)), _) => format!(
                "In each of the {tests} tests that we watched, it gives only `{result}`, as {change} does."
            ),
            _ if is_sure => format!(
                "Wherever the tests call it, it does just what {change} does{}.",
                self.example()
            ),
            (_, Some(line)) => format!(
                "{test} passes without `{}`, and we saw nothing change that it prints, writes or gets back.",
                elided(line, LONGEST_CODE)
            ),
            _ => format!(
                "We saw no difference that {test} could assert on, but {}.",
                self.seen
                    .blind_spot
                    .as_deref()
                    .unwrap_or("its calls could not be followed")
            ),
        }];
        sentences.extend(
            self.missed_sentence(&missed)
                .or_else(|| self.use_sentence().filter(|_| !is_sure)),
        );
        sentences.extend(self.trail_sentence().filter(|_| result.is_none()));
        sentences.extend(self.input.map(|input| format!("But {}.", self.call(input))));

        let advice = match (self.input, missed.first(), result) {
            (Some(_), ..) => "test it with that input".to_owned(),
            (_, Some(missed), _) if missed.branch.needs.contains("cfg!") => format!(
                "line {} rests on a `cfg!`; test it in a build where that holds, with an input that leads there",
                missed.line
            ),
            (_, Some(missed), _) => format!(
                "add a test in which {}, and assert on the outcome",
                missed.branch.needs
            ),
            (.., Some((result, _))) => format!(
                "add a test in which it must give something other than `{result}`, and assert on the outcome"
            ),
            _ if is_sure && self.function.parameters.is_empty() => {
                "test it in a state in which it has work to do".to_owned()
            }
            _ if is_sure => "test it with an input for which it has work to do".to_owned(),
            _ if acting_line.is_some()
                && self.trail.is_none()
                && self.function.trait_name.is_none() =>
            {
                "in a test, set up what that line acts on, and assert on what it leaves behind"
                    .to_owned()
            }
            _ => self.advice_to_make_it_matter(),
        };
        (sentences, advice)
    }

    fn example(&self) -> String {
        let call = self
            .seen
            .first
            .as_ref()
            .filter(|_| !self.function.parameters.is_empty());
        call.map(|call| {
            format!(
                ", as for {} in {}",
                call.shown(&(self.name)(call.slot)),
                self.test
            )
        })
        .unwrap_or_default()
    }

    fn missed_sentence(&self, missed: &[&Counted]) -> Option<String> {
        let each = missed
            .iter()
            .take(MOST_BRANCHES)
            .map(|it| format!("line {}, where {}", it.line, it.branch.needs));
        let lines = Vec::from_iter(each).join("; nor the one at ");
        (!lines.is_empty()).then(|| format!("{} takes the branch at {lines}.", self.no_test))
    }

    fn use_sentence(&self) -> Option<String> {
        let User { slot, place, line } = self.user.as_ref()?;
        let user = self.quoted(*slot);
        Some(match line {
            Some(line) => format!(
                "{user} calls it at {place}: `{}`.",
                elided(line, LONGEST_CODE)
            ),
            None => format!("It is called on behalf of {user}, at {place}."),
        })
    }

    fn trail_sentence(&self) -> Option<String> {
        Some(match self.trail.as_ref()? {
            Trail::Taken {
                by,
                argument,
                gives_the_same,
            } => {
                let end = if *gives_the_same {
                    ", and returns the same either way"
                } else {
                    ""
                };
                format!(
                    "{} gets the changed value as `{argument}`{end}.",
                    self.quoted(*by)
                )
            }
            Trail::Given { by, name, path } => format!(
                "The difference reaches {}.",
                value_name(&self.quoted(*by), name, path)
            ),
            Trail::LostIn(user) => format!("{} returns the same either way.", self.quoted(*user)),
            Trail::Decides {
                slot,
                runs_with_real,
            } => {
                let verb = if *runs_with_real {
                    "no longer runs after it"
                } else {
                    "runs after it too"
                };
                format!("With {}, {} {verb}.", self.change, self.quoted(*slot))
            }
        })
    }

    fn advice_to_make_it_matter(&self) -> String {
        let function = self.function;
        let directly = format!("call `{}` in a test of its own", function.identifier);
        let case = match (function.trait_name.as_deref(), &self.trail, &self.user) {
            (Some("Drop"), ..) => {
                return "drop such a value in a test, and assert on what that leaves behind"
                    .to_owned();
            }
            _ if function.name == "main" => {
                return "run the program in a test, and assert on what it does".to_owned();
            }
            _ if function.minor == Some(Minor::SizeHint) => {
                return "if callers rely on the hint, assert that it fits the number of items that then come".to_owned();
            }
            (Some("Ord" | "PartialOrd"), ..) => {
                "the order of such values decides what comes first or what is cut off".to_owned()
            }
            (_, Some(Trail::Taken { by, argument, .. }), _) => {
                format!("`{argument}` decides what {} does", self.quoted(*by))
            }
            (_, Some(Trail::Given { by, name, path }), _) => {
                return format!(
                    "in a unit test, assert on {}",
                    value_name(&self.quoted(*by), name, path)
                );
            }
            (_, Some(Trail::Decides { slot, .. }), _) => {
                format!("it matters whether {} runs", self.quoted(*slot))
            }
            (.., Some(user)) => format!("it decides what {} does", self.quoted(user.slot)),
            _ => return format!("{directly}, and assert on that"),
        };
        format!("add a case in which {case}, and assert on the outcome; or {directly}")
    }

    /// A call of the function, and how the change alters it.
    fn call(&self, it: &Difference) -> String {
        format!(
            "{} {}",
            it.call.shown(&(self.name)(it.call.slot)),
            it.phrase(self.change)
        )
    }

    fn callee(&self, call: &Call) -> String {
        if call.is_program {
            "the program".to_owned()
        } else {
            self.quoted(call.slot)
        }
    }

    fn quoted(&self, slot: Slot) -> String {
        format!("`{}`", (self.name)(slot))
    }
}

/// What a sentence calls the field at `path` of a function's result, or of its argument `name` afterwards.
fn value_name(function: &str, name: &str, path: &str) -> String {
    match (name, path.strip_prefix('.')) {
        ("", None) => format!("the result of {function}"),
        ("", Some(field)) => format!("`{field}` in the result of {function}"),
        _ => format!("`{name}{path}` after {function}"),
    }
}
