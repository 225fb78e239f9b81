//! Finds and changes the fields of a call's arguments, to guess at other calls.

use crate::explain::calls::Call;
use crate::explain::debug_text::fields;

/// A field of one argument, with the `Debug` text that it had.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    argument: usize,
    pub name: &'a str,
    pub text: &'a str,
}

/// The fields that the `body` reads straight from an argument.
pub fn fields_read<'a>(body: &'a str, call: &'a Call) -> impl Iterator<Item = Field<'a>> {
    call.inputs
        .iter()
        .enumerate()
        .flat_map(move |(argument, input)| {
            let all = fields(&input.text).into_iter().flat_map(|it| it.1);
            all.filter(move |(name, _)| body.contains(&format!("{}.{name}", input.name)))
                .map(move |(name, text)| Field {
                    argument,
                    name,
                    text,
                })
        })
}

impl Field<'_> {
    /// `call` is a copy of the call that the field was found in.
    pub fn set(self, call: &mut Call, new: &str) {
        let Field {
            argument,
            name,
            text,
        } = self;
        let whole = &mut call.inputs[argument].text;
        *whole = whole.replace(&format!(" {name}: {text}"), &format!(" {name}: {new}"));
    }
}
