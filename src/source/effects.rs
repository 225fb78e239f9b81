//! Judges from its text what a body can do besides giving values back. In doubt, it can.

use std::collections::HashSet;

use crate::source::scan::{Function, Inventory, SourceFile, without_texts};
use crate::source::words_of;

const PURE_MACROS: &str = "assert assert_eq assert_ne cfg concat debug_assert debug_assert_eq debug_assert_ne format \
    format_args matches panic stringify todo try unimplemented unreachable vec anyhow bail ensure \
    macro_rules";
const PURE_MODULES: &str = "array ascii char cmp convert f32 f64 fmt i8 i16 i32 i64 i128 isize iter mem num ops slice str \
    u8 u16 u32 u64 u128 usize";
/// Of `std`'s values and collections. Each changes at most what it is handed by `&mut`, which we watch.
const PURE_FUNCTIONS: &str = "abs abs_diff all and and_then any append binary_search binary_search_by binary_search_by_key borrow \
    bytes ceil chain char_indices chars chunks clamp clear clone cloned cmp collect concat contains contains_key copied \
    copy_from_slice count count_ones dedup default div_ceil drain ends_with entry enumerate eq err expect extend \
    extend_from_slice extension file_name file_stem filter filter_map find find_map first flat_map flatten floor fold for_each \
    from from_utf8 from_utf8_lossy get get_mut insert into into_bytes into_iter into_owned into_string is_empty is_err is_none \
    is_none_or is_ok is_ok_and is_some is_some_and iter iter_mut join keys last leading_zeros len lines ln map map_err map_or \
    map_or_else max max_by max_by_key min min_by min_by_key ne new next nth ok ok_or ok_or_else or or_default or_else or_insert \
    or_insert_with parent parse partial_cmp partition peek peekable pop pop_back pop_front position pow powf powi product push \
    push_back push_front push_str rem_euclid remove repeat replace replacen resize retain rev reverse rfind round rsplit \
    rsplit_once signum skip skip_while sort sort_by sort_by_key sort_unstable split split_at split_first split_last split_off \
    split_once split_whitespace splitn sqrt starts_with step_by strip_prefix strip_suffix sum swap take take_while then then_some \
    trailing_zeros truncate try_from try_into unwrap unwrap_or unwrap_or_default unwrap_or_else unzip values values_mut windows \
    with_capacity zip is_alphabetic is_alphanumeric is_digit is_lowercase is_numeric is_uppercase is_whitespace";
const PURE_PREFIXES: [&str; 8] = [
    "as_",
    "to_",
    "checked_",
    "saturating_",
    "wrapping_",
    "trim",
    "is_ascii",
    "eq_ignore",
];
/// Another type's `new`, `from` or `default` could do anything.
const PURE_TYPES: &str = "Self String Vec VecDeque HashMap HashSet BTreeMap BTreeSet Box Rc Arc Cow Option Result Path PathBuf Duration Default";
const KEYWORDS: &str = "as break else fn for if in let match move mut return while yield";
const UNSEEN: &str = "unsafe File fs env stdin Instant SystemTime metadata read_dir exists is_dir is_file canonicalize";
const WRITES: &str = "print println eprint eprintln dbg stdout stderr exit set_var \
    remove_var set_current_dir spawn sleep send try_send notify_one notify_all wake wake_by_ref lock store fetch_add \
    fetch_sub fetch_max fetch_min fetch_update write_all fetch_or fetch_and compare_exchange borrow_mut flush dealloc from_raw drop_in_place forget";
const LOGS: &str = "log trace debug info warn error";
/// What these do outlasts the process.
const OUTSIDE: &str = "Command OpenOptions create create_dir create_dir_all remove_file remove_dir remove_dir_all rename \
    set_permissions TcpStream TcpListener UdpSocket UnixStream libc";
/// What these give depends on the machine, the moment or the process.
const OF_THE_MACHINE: &str = "libc Instant SystemTime now elapsed rand random thread_rng available_parallelism env current_dir \
    temp_dir home_dir is_terminal var var_os fs File Command metadata read_dir exists is_dir is_file canonicalize";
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
    types: HashSet<&'a str>,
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

/// Whether the function, or one of the workspace's that it seems to call, asks for something that only holds here and now.
pub fn asks_the_machine(inventory: &Inventory, file: &SourceFile, function: &Function) -> bool {
    let mut left = vec![without_texts(file.code(&function.body))];
    let mut followed = HashSet::new();
    while let Some(code) = left.pop() {
        for it in Word::all_of(&code).filter(Word::is_used) {
            if is_among(OF_THE_MACHINE, it.word) && !it.is_macro() || it.module() == Some("process")
            {
                return true;
            }
            if !is_common_name(it.word) && followed.insert(it.word.to_owned()) {
                let callees = inventory
                    .functions()
                    .filter(|(_, callee)| callee.identifier == it.word);
                left.extend(callees.map(|(file, callee)| without_texts(file.code(&callee.body))));
            }
        }
    }
    false
}

pub fn reads_the_clock(file: &SourceFile, function: &Function) -> bool {
    words_of(&without_texts(file.code(&function.body)))
        .any(|word| is_among("Instant SystemTime elapsed", word))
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
            types: inventory
                .files
                .iter()
                .flat_map(|file| &file.items.types)
                .map(|it| it.name.as_str())
                .collect(),
            // We do not see into the calls of what a macro writes.
            functions: inventory
                .functions()
                .filter(|(_, function)| function.expansion.is_none())
                .map(|(_, function)| function.identifier.as_str())
                .collect(),
            statics: changing_statics(inventory).collect(),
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
        self.gravest(file, function).0
    }

    /// The first line of the body that can print, write, or change shared state; or else its only statement.
    pub fn acting_line<'f>(&self, file: &'f SourceFile, function: &Function) -> Option<&'f str> {
        let (effects, at) = self.gravest(file, function);
        let body = file.code(&(function.body.start + 1..function.body.end - 1));
        if effects != Effects::Writes {
            let mut code = body
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty() && !line.starts_with("//"));
            return code
                .next()
                .filter(|line| line.ends_with(';') && code.next().is_none());
        }
        let start = body
            .get(..at.checked_sub(1)?)?
            .rfind('\n')
            .map_or(0, |before| before + 1);
        body[start..].lines().next().map(str::trim)
    }

    /// With the position in the body of the first word that has them.
    fn gravest(&self, file: &SourceFile, function: &Function) -> (Effects, usize) {
        let code = without_texts(file.code(&function.body));
        let mentions_a_cell = words_of(&code)
            .any(|word| self.cells.contains(word) || word.ends_with("Cell"))
            || code.contains(".0.") && file.without_comments().contains("Cell<");
        // Any other writer could be a file.
        let writes_to_memory = function
            .parameters
            .iter()
            .any(|(_, it)| it.code.contains("Formatter") || it.code.contains("String"))
            || code.contains("String::");
        let each = Word::all_of(&code).map(|word| {
            let at = code.len() - word.after.len() - word.word.len();
            let is_harmless = writes_to_memory
                && is_among("write writeln write_str write_char", word.word)
                && (word.is_macro() || word.word.contains('_'));
            let effects = if is_harmless {
                Effects::None
            } else {
                self.of_word(word, &code, mentions_a_cell)
            };
            (effects, word.word == "lock", at)
        });
        // Taking a lock only prepares a change, so any other word tells a reader more.
        let gravest =
            each.min_by_key(|(effects, is_lock, _)| (std::cmp::Reverse(*effects), *is_lock));
        gravest
            .map(|(effects, _, at)| (effects, at))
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
        let is_call = (after.starts_with('(') || after.starts_with("::<"))
            && word.starts_with(char::is_lowercase);
        let is_pure = is_among(PURE_FUNCTIONS, word)
            || PURE_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
        let is_known = match module {
            Some(module) if is_among(PURE_MODULES, module) => true,
            Some(module) if is_among(PURE_TYPES, module) || self.types.contains(module) => {
                is_pure || self.functions.contains(word)
            }
            Some(module) if module.starts_with(char::is_uppercase) => false,
            _ => {
                self.functions.contains(word)
                    || is_among(KEYWORDS, word)
                    || is_pure && before.ends_with('.')
            }
        };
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
        } else if is_among(UNSEEN, word) || is_macro && !is_known_macro || is_call && !is_known {
            Effects::Unseen
        } else {
            Effects::None
        }
    }
}

/// The names of the statics whose value can change.
pub fn changing_statics(inventory: &Inventory) -> impl Iterator<Item = &str> {
    let files = inventory
        .files
        .iter()
        .filter(|it| it.text.contains("static "));
    files
        .flat_map(|file| file.without_comments().lines())
        .filter(|line| can_change(line) && words_of(line).any(|word| word == "static"))
        .filter_map(name_before_colon)
        .filter(|it| !it.contains(char::is_lowercase))
}

/// Nearly every type has a `new` or a `get`, so such a name says nothing of who is called.
pub fn is_common_name(word: &str) -> bool {
    is_among(PURE_FUNCTIONS, word)
}

/// Whether a line mentions a type or a binding whose value can change.
fn can_change(text: &str) -> bool {
    [
        "mut ", "Cell", "Mutex", "RwLock", "OnceLock", "Atomic", "Sender",
    ]
    .iter()
    .any(|it| text.contains(it))
}

fn name_before_colon(text: &str) -> Option<&str> {
    words_of(text.split_once(": ")?.0).last()
}

#[cfg(test)]
#[test]
fn a_function_that_reads_a_file_or_a_variable_asks_the_machine() {
    let asks = |body: &str| {
        let inventory =
            crate::source::scan::tests::inventory(&format!("fn f(n: u8) {{ {body}; }}"));
        let (file, function) = inventory.functions().next().unwrap();
        asks_the_machine(&inventory, file, function)
    };
    assert!(
        [
            "fs::read(n)",
            "n.metadata()",
            "var(n)",
            "std::process::id()"
        ]
        .into_iter()
        .all(asks)
    );
    assert!(!asks("process(n)"));
}
