//! Finds, by their text, the functions that may set or clear what one test leaves for the next.

use std::collections::HashSet;

use super::effects::{changing_statics, is_common_name};
use super::scan::{Function, Inventory, SourceFile};
use super::words_of;

const OUTLASTING: [&str; 6] = [
    "set_var",
    "remove_var",
    "set_current_dir",
    "remove_file",
    "remove_dir",
    "remove_dir_all",
];
/// A static is often behind a function or two.
const DEEPEST_CALL: usize = 2;

/// The statics, and the functions, that lead to such state.
pub struct SharedState<'a>(HashSet<&'a str>);

impl<'a> SharedState<'a> {
    pub fn of(inventory: &'a Inventory) -> Self {
        let mut state = SharedState(changing_statics(inventory).chain(OUTLASTING).collect());
        for _ in 0..DEEPEST_CALL {
            let callers: Vec<&str> = inventory
                .functions()
                .filter(|(file, it)| state.is_named_in(file, it))
                .filter(|(_, it)| it.owner.is_none() || !is_common_name(&it.identifier))
                .map(|(_, it)| it.identifier.as_str())
                .collect();
            state.0.extend(callers);
        }
        state
    }

    /// A function that gives a value is there for that value, so a test that runs alone can miss it too.
    pub fn may_be_changed_by(&self, file: &SourceFile, function: &Function) -> bool {
        let gives_nothing = function.returns.is_unit() || function.returns.code.contains("<()");
        gives_nothing && self.is_named_in(file, function)
    }

    fn is_named_in(&self, file: &SourceFile, function: &Function) -> bool {
        words_of(file.code(&function.body)).any(|word| self.0.contains(word))
    }
}

#[cfg(test)]
#[test]
fn a_function_without_a_value_may_change_the_static_that_it_leads_to() {
    let inventory = super::scan::tests::inventory(
        "static ALL: Mutex<Vec<u8>> = Mutex::new(Vec::new());
         fn all() -> Guard { ALL.lock().unwrap() }
         fn reset() { all().clear() }
         fn unlock(path: &Path) -> Result<()> { fs::remove_file(path) }
         fn empty(list: &mut Vec<u8>) { list.clear() }",
    );
    let state = SharedState::of(&inventory);
    let changing = inventory
        .functions()
        .filter(|(file, it)| state.may_be_changed_by(file, it));
    assert_eq!(
        Vec::from_iter(changing.map(|(_, it)| &it.name)),
        ["reset", "unlock"]
    );
}
