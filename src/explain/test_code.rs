//! Looks up a watched test in the source, to tell which calls it makes itself.

use std::collections::HashSet;
use std::ops::Range;

use super::calls::Call;
use crate::exec::Test;
use crate::source::scan::{Inventory, SourceFile};
use crate::source::{DOC, words_of};

/// The words of the test and of its helpers.
pub fn words<'a>(inventory: &'a Inventory, test: &Test) -> HashSet<&'a str> {
    let Some((file, place)) = test
        .place
        .as_ref()
        .and_then(|it| Some((inventory.file(&it.file)?, it)))
    else {
        return HashSet::new();
    };
    if test.target == DOC {
        return file
            .text
            .lines()
            .skip(place.line)
            .take(test.lines)
            .flat_map(words_of)
            .collect();
    }
    file.test_words()
}

/// The statement of the test that was running when the call was made.
pub fn statement<'a>(
    inventory: &'a Inventory,
    test: &Test,
    call: &Call,
) -> Option<(&'a SourceFile, Range<usize>)> {
    let file = inventory.file(&test.place.as_ref()?.file)?;
    Some((
        file,
        file.items
            .tests
            .iter()
            .flat_map(|it| &it.statements)
            .find(|it| it.end == call.statement)?
            .clone(),
    ))
}
