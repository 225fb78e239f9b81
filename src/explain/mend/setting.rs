//! Guesses at the cases of a function that takes a setting from either of two arguments, such as a command line and a
//! file of options. The proof drops a wrong guess.

use super::inputs::fields_read;
use crate::explain::calls::Difference;
use crate::explain::debug_text::unquoted;

/// An `Option` field that two arguments have, and that the function returns.
pub struct Setting {
    pub field: String,
    /// The four cases if the first source wins, and the four if the second does.
    pub guesses: [[Difference; 4]; 2],
}

impl Setting {
    /// `own` must be a call in which one argument had the value that was returned, and the other had none.
    pub fn find(body: &str, own: &Difference) -> Option<Setting> {
        let seen = own.real.text.as_str();
        let other = another_value(seen).filter(|_| own.real.name.is_empty())?;
        let first = fields_read(body, &own.call).find(|it| it.text == seen)?;
        let second =
            fields_read(body, &own.call).find(|it| it.name == first.name && it.text == "None")?;

        let guess = |values: [&str; 2], result: &str| {
            let mut case = own.clone();
            first.set(&mut case.call, values[0]);
            second.set(&mut case.call, values[1]);
            case.real.text = result.to_owned();
            case
        };
        // In this order each case changes one argument, so the test can keep the other.
        let guesses = [seen, &other].map(|winner| {
            [
                guess(["None", "None"], "None"),
                guess(["None", &other], &other),
                guess([seen, &other], winner),
                guess([seen, "None"], seen),
            ]
        });
        Some(Setting {
            field: first.name.to_owned(),
            guesses,
        })
    }
}

/// A different value of the same type as this `Some`, so that the test shows which source won.
fn another_value(text: &str) -> Option<String> {
    let inner = text.strip_prefix("Some(")?.strip_suffix(')')?;
    let other = match inner.parse::<u64>() {
        Ok(number) => (if number == 2 { 3 } else { 2 }).to_string(),
        Err(_) => format!("{:?}", format!("other-{}", unquoted(inner)?)),
    };
    Some(format!("Some({other})"))
}
