//! Generated inputs: the code that calls a function on them, and what two runs of it show.

use super::calls::{Call, Difference, Note};
use crate::build::instrument::runtime_path;
use crate::exec::Slot;
use crate::results::{Battery, BatteryResult};
use crate::runtime::protocol::{BATTERY_SIZE, UNSEEN, WHOLE};
use crate::source::scan::{Function, Inventory, Receiver, SourceFile};
use crate::source::{Shape, Type, words_of};

const GENERATED: &str =
    "bool char str String Vec Option f32 f64 u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize";

/// Code that calls the function on generated inputs, or `None` if it is `unsafe` or we cannot build an argument.
/// For `&self` it uses the value that a test passes in.
pub fn code(
    inventory: &Inventory,
    file: &SourceFile,
    function: &Function,
    slot: Slot,
) -> Option<String> {
    let is_callable =
        !function.is_unsafe && function.trait_name.is_none() && function.names_every_parameter;
    if !is_callable
        || function.parameters.is_empty()
        || function.receiver.is_some_and(|it| it != Receiver::Shared)
    {
        return None;
    }
    let runtime = runtime_path(file);
    let mut made = String::new();
    let mut after = String::new();
    let mut passed = Vec::new();
    if function.receiver.is_some() {
        passed.push("self".to_owned());
        made += &format!("__g.note(\"<self\", {runtime}::hold(self).text());");
    }
    for (at, (name, written)) in function.parameters.iter().enumerate() {
        let (owned, borrow) = match &written.shape {
            Shape::Reference {
                exclusive: true,
                to,
            } => {
                after += &format!("__g.note(\">{name}\", {runtime}::hold(&__a{at}).text());");
                let element = to
                    .code
                    .strip_prefix('[')
                    .and_then(|code| code.strip_suffix(']'));
                (
                    can_generate(to)
                        .then(|| element.map_or(to.code.clone(), |it| format!("Vec<{it}>")))?,
                    "&mut ",
                )
            }
            _ => (can_generate(written).then(|| written.code.clone())?, ""),
        };
        made += &format!(
            "let mut __a{at}: {} = __g.make(\"<{name}\");",
            without_lifetimes(&owned)
        );
        passed.push(format!("{borrow}__a{at}"));
    }
    let (numbers, words) = inventory.literals(file.code(&function.body));
    let path = if function.owner.is_some() {
        "Self::"
    } else {
        ""
    };
    Some(format!(
        "{runtime}::battery({}, &{numbers:?}, &{words:?}, &|__g| {{ {made} let __r = {path}r#{}({}); \
         __g.note(\">\", {runtime}::hold(&__r).text()); {after} }});",
        slot.0,
        function.identifier,
        passed.join(", ")
    ))
}

fn without_lifetimes(code: &str) -> String {
    let mut parts = code.split('\'');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |kept, part| {
        kept + part.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_')
    })
}

fn can_generate(written: &Type) -> bool {
    let code = without_lifetimes(&written.code);
    !code.contains([';', '*'])
        && words_of(&code).all(|word| GENERATED.split(' ').any(|known| known == word))
}

/// An input on which the runs differ. One on which the real code returns is preferred.
pub fn distinguish(real: &[Call], again: &[Call], changed: &[Call]) -> Option<Difference> {
    let steady = real
        .iter()
        .zip(again)
        .enumerate()
        .take(changed.len() + 1)
        .filter(|(_, (a, b))| a == b);
    let differences = steady.filter_map(|(at, (call, _))| difference(call, changed.get(at)));
    // The shortest is the easiest to judge.
    differences.min_by_key(|it| {
        (
            !it.call.is_complete,
            it.replaced == ending(None),
            it.call
                .inputs
                .iter()
                .map(|note| note.text.len())
                .sum::<usize>(),
        )
    })
}

/// How a call of the real code differs from the same call of the changed code, which may never have ended.
fn difference(call: &Call, other: Option<&Call>) -> Option<Difference> {
    let result = call.result().cloned();
    let result = result.unwrap_or(Note {
        name: String::new(),
        kind: UNSEEN,
        text: ending(Some(call)).to_owned(),
    });
    let (real, replaced) = match other.filter(|other| other.is_complete == call.is_complete) {
        Some(other) => call
            .outputs
            .iter()
            .zip(&other.outputs)
            .find(|(a, b)| a.text != b.text)
            .map(|(a, b)| (a.clone(), b.text.clone()))?,
        None => (
            result,
            other
                .and_then(|it| it.outputs.first())
                .map_or(ending(other), |it| &it.text)
                .to_owned(),
        ),
    };
    Some(Difference {
        call: call.clone(),
        real,
        replaced,
    })
}

fn ending(call: Option<&Call>) -> &'static str {
    match call {
        Some(call) if call.is_complete => "it returns",
        Some(_) => "a panic",
        None => "no end",
    }
}

pub fn result(name: &str, real: &[Call], again: &[Call], changed: &[Call]) -> Battery {
    let (result, text) = match distinguish(real, again, changed) {
        Some(found) => (
            BatteryResult::Distinguished,
            format!("{} {}", found.call.shown(name), found.phrase("the change")),
        ),
        None if real.len() < BATTERY_SIZE => (
            BatteryResult::NotTried,
            "it has effects that we cannot watch, or does not end".to_owned(),
        ),
        None if real != again
            || !real.iter().all(is_seen)
            || !real.iter().any(|call| call.is_complete) =>
        {
            (
                BatteryResult::NotTried,
                "we cannot build all that it takes, or see all that it gives".to_owned(),
            )
        }
        None => (
            BatteryResult::NoDifference,
            format!("none of {BATTERY_SIZE} inputs tells it from the real code"),
        ),
    };
    Battery { result, text }
}

/// Whether we built all that the call takes, and saw all that it gives.
fn is_seen(call: &Call) -> bool {
    call.outputs.iter().all(|it| it.kind == WHOLE) && call.inputs.iter().all(|it| it.name != "self")
}
