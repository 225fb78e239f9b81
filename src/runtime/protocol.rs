//! The layout of the board: the file that a test process maps to read its switch and count its hits.
//!
//! Positions count 32-bit words in native byte order.

/// Names the board of the current run of a test.
pub const BOARD_VARIABLE: &str = "CARGO_DISCOVER_BOARD";

/// On Windows, a file beside the board holds three lines of words: the local TCP ports that were open before the test
/// started; the same for UDP; and the allowed addresses, or [`ANY_SERVER`].
#[cfg(windows)]
pub const RULES_EXTENSION: &str = "servers";
/// Another gets a line for each outside address that the test connects to, or tries to.
#[cfg(windows)]
pub const LOG_EXTENSION: &str = "connections";
#[cfg(windows)]
pub const ANY_SERVER: &str = "*";

/// At compile time: names the package's folder in the overlay.
pub const OVERLAY_PACKAGE_VARIABLE: &str = "CARGO_DISCOVER_PACKAGE";

/// The slot that is switched on, or [`NO_SLOT`], or [`COUNT_ALL`].
pub const ACTIVE: usize = 0;
/// 0 for the first replacement, 1 for the second.
pub const CHOICE: usize = 1;
/// How far building the value got.
pub const STATE: usize = 2;
/// [`ASKED`] if the process is to say whether the system has denied it something. It becomes [`MET`] if a thread then
/// panics, and [`MET_AT_END`] if the thread that ran the replacement then ends.
pub const DENIAL: usize = 3;
pub const ASKED: u32 = 1;
pub const MET: u32 = 2;
pub const MET_AT_END: u32 = 3;
/// 1 if the type may have a second value.
pub const MAY_VARY: usize = 4;
/// The length in bytes of the value's description.
pub const TEXT_LENGTH: usize = 5;
/// Past this many [`HITS`], the process ends.
pub const MOST_HITS: usize = 6;
/// Whether the process is to end once a thread has panicked a few times: [`ALWAYS`], [`UNLESS_CAUGHT_ELSEWHERE`], or 0.
pub const EARLY_END: usize = 7;
pub const ALWAYS: u32 = 1;
pub const UNLESS_CAUGHT_ELSEWHERE: u32 = 2;
/// How often the slot that is switched on was reached.
pub const HITS: usize = 8;
/// 1 if the process is to count its [`WORK`].
pub const COUNTS_WORK: usize = 9;
/// How often any slot was reached.
pub const WORK: usize = 10;
/// 1 if the value was put together from private fields, and so may be one that the program could never make.
pub const IS_MADE_UP: usize = 11;
/// The description, as UTF-8. `«…»` holds what only the compiler needs to see, `⟨…⟩` what only a
/// reader does, and `‹ID:…›` a value of the workspace type with that id.
pub const TEXT: usize = 12;
/// Under [`COUNT_ALL`], a counter for each slot. Otherwise a bit for each, set once it is entered.
pub const COUNTERS: usize = 1024;
/// A counter stops here, so that hot code soon runs at its own speed.
pub const MOST_COUNTED: u32 = 20_000;

/// In [`ACTIVE`]: change nothing, and count every slot.
pub const COUNT_ALL: u32 = u32::MAX;

/// In [`ACTIVE`]: change nothing, and count nothing.
pub const NO_SLOT: u32 = u32::MAX - 1;

/// No replacement was asked for yet.
pub const UNTOUCHED: u32 = 0;
/// The first value is being built. A run that ends here was broken by our value, not by the change.
pub const BUILDING: u32 = 1;
/// A value was returned in place of the body.
pub const REPLACED: u32 = 2;
/// The type has no such value.
pub const NO_VALUE: u32 = 3;
/// A switch was reached more often than [`MOST_HITS`] allows.
pub const TOO_MANY_HITS: u32 = 4;

/// For `explain`: a slot, a task and the path of a log, with a space between.
pub const WATCH_VARIABLE: &str = "CARGO_DISCOVER_WATCH";
/// The tasks: to write down the slot's calls; to write down the calls that follow them too; to run its battery, with or
/// without extreme numbers; to run added code.
pub const WATCH: &str = "watch";
pub const FOLLOW: &str = "follow";
pub const WILD: &str = "wild";
pub const TAME: &str = "tame";
pub const TRY: &str = "try";
pub const BATTERY_SIZE: usize = 300;
/// How many calls of each other function [`FOLLOW`] writes down.
pub const MOST_FOLLOWED: u8 = 6;
/// A line of the log is one call: its slot, marks and effects, statement, thread, and then `NAME=`, a kind and a text for
/// each value. A name starts with `<` for an argument as it came, and with `>` for what the call gave back.
/// The value named `^` is the slot of the caller.
pub const FIELD: char = '\x1f';
/// The marks. A call is complete if it returned, and all that it gave back is noted.
pub const SUBJECT: char = 's';
pub const OUTERMOST: char = 'o';
pub const COMPLETE: char = 'c';
/// These are no calls: one run of a program; a sign that a program has done more than to print.
pub const PROGRAM: char = 'p';
pub const OUTSIDE: char = 'x';
/// The kinds of text. A partial one may be the same for two values that differ.
pub const WHOLE: char = 'w';
pub const PARTIAL: char = 'p';
pub const UNSEEN: char = 'u';

/// At compile time: starts the name of the variable that each expansion of a template asks for. The template's slot, the
/// line of the outermost call, its file, the module and the label follow, with a `|` between.
pub const EXPANSION_VARIABLE: &str = "CARGO_DISCOVER_EXPANSION_";

/// Adds some code to a hash. Only the characters count that every printer of tokens agrees on.
pub fn digest(hash: u32, code: &str) -> u32 {
    let counted = code
        .bytes()
        .filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_&*[<".contains(byte));
    counted.fold(hash, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(16_777_619)
    })
}

/// Together with its line, tells one expansion of a template from the others. `module` is without the crate's name.
pub fn expansion_identity(label: u32, file: &str, module: &str) -> u32 {
    digest(
        digest(label, file.rsplit(['/', '\\']).next().unwrap_or(file)),
        module,
    )
}

/// Stands between the start of a long text and a hash of the rest.
pub const DIGEST: char = '\x1e';
