//! For `explain`: writes down what calls give back, as `Debug` text. It does nothing unless a log is named.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::fmt::{Arguments, Debug, Formatter, Write as _};
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write as _;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering::Relaxed};

use super::pick::Slot;
use super::protocol::*;

/// Of each kind: the subject's own, and those that a test makes.
const MOST_CALLS: u32 = 400;

/// A longer text is known by its start and a hash.
const LONGEST_KEPT: usize = 10_000;
const LONGEST_SHOWN: usize = 100_000;
const DEEPEST: u8 = 4;

pub(super) struct Orders {
    pub log: File,
    pub subject: u32,
    pub task: String,
    pub is_in_program: bool,
}

static CALLS: [AtomicU32; 2] = [AtomicU32::new(0), AtomicU32::new(0)];

/// How many calls of each function were followed, by slot.
static FOLLOWED: [AtomicU8; 1 << 16] = [const { AtomicU8::new(0) }; 1 << 16];

thread_local! {
    /// The function that is running.
    static CURRENT: Cell<Option<u32>> = const { Cell::new(None) };
    /// While set, calls are ours and not the test's.
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
    static IS_DISPLAYING: Cell<bool> = const { Cell::new(false) };
    static NESTING: Cell<u8> = const { Cell::new(0) };
    static IS_PARTIAL: Cell<bool> = const { Cell::new(false) };
    static IS_IN_SUBJECT: Cell<bool> = const { Cell::new(false) };
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// The gravest of the functions entered in the current call.
    static EFFECTS: Cell<u8> = const { Cell::new(0) };
    static STATEMENT: Cell<usize> = const { Cell::new(0) };
}

pub(super) fn orders() -> Option<&'static Orders> {
    static ORDERS: OnceLock<Option<Orders>> = OnceLock::new();
    let read = || {
        let orders = std::env::var(WATCH_VARIABLE).ok()?;
        let mut words = orders.splitn(3, ' ');
        let (subject, task) = (words.next()?.parse().ok()?, words.next()?.to_owned());
        let log = File::options()
            .create(true)
            .append(true)
            .open(words.next()?)
            .ok()?;
        Some(Orders {
            subject,
            task,
            log,
            is_in_program: std::env::var_os(INNER_VARIABLE).is_some(),
        })
    };
    // The allocator can hold a frame too.
    if IS_OURS.replace(true) {
        return None;
    }
    let orders = ORDERS.get_or_init(read);
    IS_OURS.set(false);
    orders.as_ref()
}

impl Orders {
    pub(super) fn write(&self, slot: u32, marks: &str, notes: &str) {
        let was_ours = IS_OURS.replace(true);
        let thread = std::thread::current();
        let (name, statement) = (thread.name().unwrap_or_default(), STATEMENT.get());
        let _ = (&self.log).write_all(
            format!("{slot}{FIELD}{marks}{FIELD}{statement}{FIELD}{name}{notes}\n").as_bytes(),
        );
        IS_OURS.set(was_ours);
    }
}

/// Whether this run is to try the added code that has this number.
pub fn is_trying(number: u32) -> bool {
    orders().is_some_and(|orders| orders.task == TRY && orders.subject == number)
}

/// A test has come to the statement that ends at this byte.
pub fn statement(end: usize) {
    STATEMENT.set(end);
}

/// A hand-written `Debug` is at work, which may leave things out.
pub fn partial_text() {
    IS_PARTIAL.set(true);
}

/// Whether a `Debug` is at work for us, and not for the test.
pub fn is_showing() -> bool {
    IS_OURS.get() && !IS_DISPLAYING.get()
}

/// Writes a struct as a derived `Debug` would.
pub fn show_fields(
    formatter: &mut Formatter,
    name: &str,
    fields: &dyn Fn() -> Vec<(&'static str, Text)>,
) -> std::fmt::Result {
    let (was_partial, depth) = (IS_PARTIAL.get(), NESTING.replace(NESTING.get() + 1));
    // A hand-written `Debug` may be there to break a cycle.
    let fields = if depth < DEEPEST {
        fields()
    } else {
        Vec::new()
    };
    NESTING.set(depth);
    IS_PARTIAL
        .set(was_partial || depth >= DEEPEST || fields.iter().any(|(_, text)| text.0 != WHOLE));
    let text_of = |text: &Text| {
        if text.0 == UNSEEN {
            "…".to_owned()
        } else {
            text.1.clone()
        }
    };
    // The fields of a tuple variant have no names.
    if fields.first().is_some_and(|(name, _)| name.is_empty()) {
        let texts: Vec<String> = fields.iter().map(|(_, text)| text_of(text)).collect();
        return write!(formatter, "{name}({})", texts.join(", "));
    }
    let mut shown = formatter.debug_struct(name);
    for (name, text) in &fields {
        shown.field(name, &format_args!("{}", text_of(text)));
    }
    shown.finish()
}

/// One call of a function, from its start until this is dropped.
pub struct Frame {
    orders: Option<&'static Orders>,
    slot: u32,
    caller: Option<u32>,
    is_subject: bool,
    outer_effects: u8,
    notes: RefCell<String>,
    is_complete: Cell<bool>,
}

pub fn frame(slot: u32, effects: u8) -> Frame {
    let orders = orders();
    if effects > 0 && is_battery_running() {
        std::process::exit(1);
    }
    let orders = orders.filter(|orders| orders.task == WATCH || orders.task == FOLLOW);
    let is_subject =
        orders.is_some_and(|orders| orders.subject == slot && !IS_IN_SUBJECT.replace(true));
    if is_subject {
        CALLS[0].fetch_add(1, Relaxed);
    }
    DEPTH.set(DEPTH.get() + 1);
    let outer_effects = if orders.is_some() {
        EFFECTS.replace(effects)
    } else {
        0
    };
    Frame {
        orders,
        slot,
        caller: CURRENT.replace(Some(slot)),
        is_subject,
        outer_effects,
        notes: RefCell::default(),
        is_complete: Cell::new(false),
    }
}

impl Frame {
    /// Whether the call may come to be watched.
    pub fn is_on(&self) -> bool {
        self.orders
            .is_some_and(|orders| self.is_subject || DEPTH.get() == 1 || orders.task == FOLLOW)
    }

    /// Whether the arguments are wanted.
    pub fn wants_arguments(&self) -> bool {
        self.is_subject && CALLS[0].load(Relaxed) <= MOST_CALLS || self.is_followed()
    }

    /// The subject's own callees are left out, since a replacement calls none of them.
    fn is_followed(&self) -> bool {
        self.orders.is_some_and(|orders| orders.task == FOLLOW)
            && !IS_IN_SUBJECT.get()
            && CALLS[0].load(Relaxed) > 0
            && self.followed().load(Relaxed) < MOST_FOLLOWED
    }

    fn followed(&self) -> &AtomicU8 {
        &FOLLOWED[self.slot as usize % FOLLOWED.len()]
    }

    fn is_outermost(&self) -> bool {
        self.orders
            .is_some_and(|orders| !orders.is_in_program && orders.task == WATCH)
            && DEPTH.get() == 1
            && CALLS[0].load(Relaxed) > 0
    }

    /// Whether what the call gives back is wanted. The caller then notes all of it.
    pub fn is_watched(&self) -> bool {
        self.is_complete.set(
            self.wants_arguments() || self.is_outermost() && CALLS[1].load(Relaxed) < MOST_CALLS,
        );
        self.is_complete.get()
    }

    pub fn note(&self, name: &str, text: Text) {
        text.add_to(&mut self.notes.borrow_mut(), name);
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        if let Some(orders) = self.orders {
            let is_outermost = self.is_outermost() && CALLS[1].fetch_add(1, Relaxed) <= MOST_CALLS;
            // The first call past each limit is written too, and is not complete.
            let is_subject = self.is_subject && CALLS[0].load(Relaxed) <= MOST_CALLS + 1;
            let is_followed = self.is_followed();
            if is_followed {
                self.followed().fetch_add(1, Relaxed);
            }
            if is_subject || is_outermost || is_followed {
                if let Some(caller) = self.caller {
                    self.note("^", Text(WHOLE, caller.to_string()));
                }
                let marks = [
                    (is_subject, SUBJECT),
                    (is_outermost, OUTERMOST),
                    (self.is_complete.get(), COMPLETE),
                ];
                let marks: String = marks.iter().filter(|it| it.0).map(|it| it.1).collect();
                orders.write(
                    self.slot,
                    &format!("{marks}{}", EFFECTS.get()),
                    &self.notes.borrow(),
                );
            }
            EFFECTS.set(EFFECTS.get().max(self.outer_effects));
            IS_IN_SUBJECT.set(IS_IN_SUBJECT.get() && !self.is_subject);
        }
        DEPTH.set(DEPTH.get().saturating_sub(1));
        CURRENT.set(self.caller);
    }
}

impl<T> Slot<T> {
    /// Runs a body, so that its `return` comes back to the guard.
    #[inline]
    pub fn run(&self, body: impl FnOnce() -> T) -> T {
        body()
    }

    /// The same for the body of an `async fn`.
    #[inline]
    pub fn run_async<F: std::future::Future<Output = T>>(&self, body: F) -> F {
        body
    }
}

/// What a value looks like: one of the protocol's kinds, and the text.
pub struct Text(char, String);

impl Text {
    fn shortened(mut self) -> Text {
        let Some((end, _)) = self.1.char_indices().nth(LONGEST_KEPT) else {
            return self;
        };
        // Sorted, since a hash map's order differs from run to run.
        let (mut hasher, mut rest) = (DefaultHasher::new(), self.1.split_off(end).into_bytes());
        rest.sort_unstable();
        rest.hash(&mut hasher);
        Text(PARTIAL, format!("{}{DIGEST}{:x}", self.1, hasher.finish()))
    }

    pub(super) fn add_to(self, notes: &mut String, name: &str) {
        let _ = write!(notes, "{FIELD}{name}={}{}", self.0, self.1);
    }
}

impl std::fmt::Write for Text {
    fn write_str(&mut self, words: &str) -> std::fmt::Result {
        self.1
            .extend(words.chars().map(|c| if c.is_control() { ' ' } else { c }));
        if self.1.len() > LONGEST_SHOWN {
            Err(std::fmt::Error)
        } else {
            Ok(())
        }
    }
}

pub fn text(arguments: Arguments) -> Text {
    long_text(arguments).shortened()
}

pub(super) fn long_text(arguments: Arguments) -> Text {
    let (was_ours, mut text) = (IS_OURS.replace(true), Text(WHOLE, String::new()));
    IS_PARTIAL.set(false);
    let is_written = text.write_fmt(arguments).is_ok();
    IS_OURS.set(was_ours);
    if !is_written || IS_PARTIAL.get() || text.1.contains(".. }") || text.1.contains("..)") {
        text.0 = PARTIAL;
    }
    text
}

/// For a generic argument: its type can hold no `&mut` if it is made of these alone.
pub fn hidden<T>(_: &T) -> Text {
    const PLAIN: &str = "alloc core std string String option Option vec Vec borrow Cow path Path PathBuf ffi os_str OsStr \
        OsString ops range Range str bool char f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize";
    let mut words = std::any::type_name::<T>().split(|c: char| !c.is_alphanumeric() && c != '_');
    let is_plain = words.all(|word| {
        !word.starts_with(char::is_alphabetic) || PLAIN.split(' ').any(|it| it == word)
    });
    Text(if is_plain { WHOLE } else { UNSEEN }, String::new())
}

/// What `Display` makes of a value.
pub fn displayed(value: &(impl std::fmt::Display + ?Sized)) -> Text {
    let (was_ours, mut words) = (IS_OURS.replace(true), String::new());
    IS_DISPLAYING.set(true);
    let _ = write!(words, "{value}");
    IS_DISPLAYING.set(false);
    IS_OURS.set(was_ours);
    text(format_args!("{words:?}"))
}

/// A type of the workspace, which need not have `Debug`.
pub trait Fields {
    fn show(&self, formatter: &mut Formatter) -> std::fmt::Result;
}

macro_rules! through {
    ($($pointer:ty),*) => {$(
        impl<T: Fields + ?Sized> Fields for $pointer {
            fn show(&self, formatter: &mut Formatter) -> std::fmt::Result {
                T::show(self, formatter)
            }
        }
    )*};
}

through!(&T, &mut T, Box<T>);

/// A value to look at later, when the result of the call may be borrowing it.
pub struct Held<T: ?Sized>(ByFields<T>);
/// What a [`Held`] falls back to where its type has no `Debug`, and then where it has no [`Fields`].
pub struct ByFields<T: ?Sized>(*const T);
pub struct Unseen;

#[inline]
pub fn hold<T: ?Sized>(value: &T) -> Held<T> {
    Held(ByFields(value))
}

impl<T: Debug + ?Sized> Held<T> {
    pub fn text(&self) -> Text {
        text(format_args!("{:?}", self.0.held()))
    }
}

impl<T: ?Sized> ByFields<T> {
    fn held(&self) -> &T {
        // SAFETY: a guard holds only its own result and arguments, and reads them before it returns.
        unsafe { &*self.0 }
    }
}

impl<T: Fields + ?Sized> ByFields<T> {
    pub fn text(&self) -> Text {
        text(format_args!("{self:?}"))
    }
}

impl<T: Fields + ?Sized> Debug for ByFields<T> {
    fn fmt(&self, formatter: &mut Formatter) -> std::fmt::Result {
        self.held().show(formatter)
    }
}

impl<T: ?Sized> std::ops::Deref for Held<T> {
    type Target = ByFields<T>;
    fn deref(&self) -> &ByFields<T> {
        &self.0
    }
}

impl<T: ?Sized> std::ops::Deref for ByFields<T> {
    type Target = Unseen;
    fn deref(&self) -> &Unseen {
        &Unseen
    }
}

impl Unseen {
    pub fn text(&self) -> Text {
        Text(UNSEEN, String::new())
    }
}

pub(super) static IS_BATTERY_RUNNING: AtomicBool = AtomicBool::new(false);

fn is_battery_running() -> bool {
    IS_BATTERY_RUNNING.load(Relaxed)
}

/// Set for the inner program.
pub const INNER_VARIABLE: &str = "CARGO_DISCOVER_INNER";
