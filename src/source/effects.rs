//! Judges from its text what a body can do besides giving values back. In doubt, it can.

use std::collections::HashSet;

use crate::source::scan::{Function, Inventory, SourceFile, without_texts};
use crate::source::words_of;

const PURE_MACROS: &str = "assert assert_eq assert_ne cfg concat debug_assert debug_assert_eq debug_assert_ne format \
    format_args matches panic stringify todo try unimplemented unreachable vec write writeln anyhow bail ensure \
    macro_rules";
const PURE_MODULES: &str = "array ascii char cmp convert f32 f64 fmt i8 i16 i32 i64 i128 isize iter mem num ops slice str \
    u8 u16 u32 u64 u128 usize";
const KEYWORDS: &str = "as break else fn for if in let match move mut return while yield";
const UNSEEN: &str = "unsafe File fs env stdin Instant SystemTime metadata read_dir exists is_dir is_file canonicalize";
const WRITES: &str = "print println eprint eprintln dbg stdout stderr exit set_var \
    remove_var set_current_dir spawn sleep send try_send notify_one notify_all wake wake_by_ref lock store fetch_add \
    fetch_sub fetch_or fetch_and compare_exchange borrow_mut flush dealloc from_raw drop_in_place forget";
const LOGS: &str = "log trace debug info warn error";
/// What these do outlasts the process.
const OUTSIDE: &str = "Command OpenOptions create create_dir create_dir_all remove_file remove_dir remove_dir_all rename \
    set_permissions TcpStream TcpListener UdpSocket UnixStream libc";
/// Through a shared reference, these write only to a cell or a lock.
const CELL_WRITES: &str = "set replace take swap update write get_or_init";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effects {
    #[default]
    None,
    /// It calls code that we have not read, uses `unsafe`, or looks at the world.
    Unseen,
    /// It prints, writes to a file, or changes shared state.
    Writes,
}

impl Effects {
    pub const ALL: [Effects; 3] = [Effects::None, Effects::Unseen, Effects::Writes];
}

pub struct Judge<'a> {
    functions: HashSet<&'a str>,
    /// Those that can change.
    statics: HashSet<&'a str>,
    /// The fields whose type is a cell or a lock.
    cells: HashSet<&'a str>,
}

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

/// A word of code, with what stands around it.
#[derive(Clone, Copy)]
struct Word<'a> {
    word: &'a str,
    before: &'a str,
    after: &'a str,
}

impl<'a> Word<'a> {
    fn all_of(code: &'a str) -> impl Iterator<Item = Word<'a>> {
        words_of(code).map(|word| {
            let start = word.as_ptr().addr() - code.as_ptr().addr();
            Word {
                word,
                before: code[..start].trim_end(),
                after: &code[start + word.len()..],
            }
        })
    }

    fn is_macro(&self) -> bool {
        self.after.starts_with('!') && !self.after.starts_with("!=")
    }

    fn is_used(&self) -> bool {
        self.is_macro()
            || self.after.starts_with(['(', ':']) && !self.after.starts_with(": ")
            || self.word.starts_with(char::is_uppercase)
    }

    fn module(&self) -> Option<&'a str> {
        self.before
            .strip_suffix("::")
            .and_then(|path| words_of(path).last())
    }

    fn reaches_outside(&self) -> bool {
        let only_reads =
            self.word.starts_with("read") || self.word.contains("metadata") || self.word == "File";
        self.is_used() && is_among(OUTSIDE, self.word) || self.module() == Some("fs") && !only_reads
    }
}

/// Where the first statement starts that may change a file or talk to another program.
pub fn first_outside(file: &SourceFile, function: &Function) -> Option<usize> {
    let code = without_texts(file.code(&(function.entry..function.body.end)));
    let mut depth = 0;
    let mut start = function.entry;
    for (at, statement) in code
        .split_inclusive(';')
        .map(|it| (it.as_ptr().addr() - code.as_ptr().addr(), it))
    {
        if depth == 0 {
            start = function.entry + at;
        }
        if !statement.trim_start().starts_with("use ")
            && Word::all_of(statement).any(|it| it.reaches_outside())
        {
            return Some(start);
        }
        depth += statement.matches(['(', '[', '{']).count() as isize
            - statement.matches([')', ']', '}']).count() as isize;
    }
    None
}

impl<'a> Judge<'a> {
    pub fn new(inventory: &'a Inventory) -> Self {
        let lines: Vec<&str> = inventory
            .files
            .iter()
            .flat_map(|file| file.without_comments().lines())
            .filter(|line| can_change(line))
            .collect();
        Judge {
            functions: inventory
                .functions()
                .map(|(_, function)| function.identifier.as_str())
                .collect(),
            statics: lines
                .iter()
                .copied()
                .filter(|it| words_of(it).any(|word| word == "static"))
                .filter_map(name_before_colon)
                .filter(|it| !it.contains(char::is_lowercase))
                .collect(),
            cells: lines
                .iter()
                .copied()
                .filter(|line| line.contains("Cell<") || line.contains("Lock<"))
                .flat_map(|it| it.split(','))
                .filter_map(name_before_colon)
                .collect(),
        }
    }

    pub fn of(&self, file: &SourceFile, function: &Function) -> Effects {
        let code = without_texts(file.code(&function.body));
        let mentions_a_cell = words_of(&code)
            .any(|word| self.cells.contains(word) || word.ends_with("Cell"))
            || code.contains(".0.") && file.without_comments().contains("Cell<");
        Word::all_of(&code)
            .map(|word| self.of_word(word, &code, mentions_a_cell))
            .max()
            .unwrap_or_default()
    }

    /// Judges one word of the body `code`.
    fn of_word(&self, it: Word, code: &str, mentions_a_cell: bool) -> Effects {
        let Word {
            word,
            before,
            after,
        } = it;
        let is_macro = it.is_macro();
        let is_used = it.is_used();
        let module = it.module();
        let is_free_call = after.starts_with('(')
            && !before.ends_with('.')
            && word.starts_with(char::is_lowercase);
        let is_known = self.functions.contains(word)
            || is_among(KEYWORDS, word)
            || module
                .is_some_and(|it| is_among(PURE_MODULES, it) || it.starts_with(char::is_uppercase));
        // The text of a macro that the body defines is judged with the rest.
        let is_known_macro =
            is_among(PURE_MACROS, word) || code.contains(&format!("macro_rules! {word} "));
        let logs = is_among(LOGS, word) && (is_macro || !self.functions.contains(word));
        if is_used
            && (is_among(WRITES, word) || logs || mentions_a_cell && is_among(CELL_WRITES, word))
            || self.statics.contains(word)
            || it.reaches_outside()
        {
            Effects::Writes
        } else if is_among(UNSEEN, word) || is_macro && !is_known_macro || is_free_call && !is_known
        {
            Effects::Unseen
        } else {
            Effects::None
        }
    }
}

/// Whether a line mentions a type or a binding whose value can change.
fn can_change(text: &str) -> bool {
    ["mut ", "Cell", "Mutex", "RwLock", "Atomic", "Sender"]
        .iter()
        .any(|it| text.contains(it))
}

fn name_before_colon(text: &str) -> Option<&str> {
    words_of(text.split_once(": ")?.0).last()
}
