//! Guesses at the inputs that make a predicate `true`, from a call in which it was `false`. The proof drops a wrong guess.

use super::inputs::fields_read;
use crate::explain::calls::Difference;

/// A longer test would need a table.
const MOST_FLAGS: usize = 3;

/// The same call, but with one flag set, and with `true` as its result.
pub struct Guess {
    pub flag: String,
    pub case: Difference,
}

/// A guess for each flag that the `body` reads from an argument. A flag is a `bool`, or an `Option` of one.
pub fn with_each_set(body: &str, own: &Difference) -> Vec<Guess> {
    if own.real.text != "false" || !own.real.name.is_empty() {
        return Vec::new();
    }
    let mut guesses = Vec::new();
    for flag in fields_read(body, &own.call) {
        let set = match flag.text {
            "false" => "true",
            "None" if body.contains("true") || body.contains("false") => "Some(true)",
            _ => continue,
        };
        let mut case = own.clone();
        flag.set(&mut case.call, set);
        std::mem::swap(&mut case.real.text, &mut case.replaced);
        guesses.push(Guess {
            flag: flag.name.to_owned(),
            case,
        });
    }
    guesses.truncate(MOST_FLAGS);
    guesses
}
