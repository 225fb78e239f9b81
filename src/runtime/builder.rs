//! The state of building one value: which of the two is wanted, and its description so far.
//!
//! Asked for its second value, a part that has only one gives that. So a whole has a second value
//! if any of its parts varied.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::board::{give_up, leak};

/// `Option`, under a name that the user's code cannot have taken.
pub type Made<T> = Option<T>;
/// Builds a value, or finds that there is none.
pub type Maker<T> = fn(&mut Builder) -> Made<T>;

const DEEPEST: usize = 12;
/// With more, the test could run out of file handles, and fail through our fault.
const MOST_LEAKED_HANDLES: u32 = 128;

pub struct Builder {
    wants_second: bool,
    varied: bool,
    may_vary: bool,
    pub(super) holds_handle: bool,
    /// Whether a part was put together from private fields.
    pub(super) is_made_up: bool,
    /// Only the first value of a run is described.
    text: Option<&'static [AtomicU32]>,
    length: usize,
    /// The workspace types under construction. A type cannot be a part of its own value.
    open: [u32; DEEPEST],
    depth: usize,
}

/// A point to go back to when an attempt fails.
#[derive(Clone, Copy)]
pub struct Mark {
    length: usize,
    varied: bool,
    is_made_up: bool,
}

impl Builder {
    pub(super) fn new(wants_second: bool, text: Option<&'static [AtomicU32]>) -> Self {
        let open = [0; DEEPEST];
        Builder {
            wants_second,
            varied: false,
            may_vary: false,
            holds_handle: false,
            is_made_up: false,
            text,
            length: 0,
            open,
            depth: 0,
        }
    }

    pub(super) fn gave_what_was_asked(&self) -> bool {
        self.varied || !self.wants_second
    }

    pub(super) fn may_vary(&self) -> bool {
        self.may_vary
    }

    pub(super) fn described(&self) -> Option<usize> {
        self.text.map(|text| self.length.min(text.len() * 4))
    }

    /// Keeps a part for ever, for a reference to point to.
    #[inline]
    pub(super) fn keep<'a, T>(&self, part: T) -> &'a mut T {
        static LEAKED_HANDLES: AtomicU32 = AtomicU32::new(0);
        if self.holds_handle && LEAKED_HANDLES.fetch_add(1, Relaxed) >= MOST_LEAKED_HANDLES {
            give_up();
        }
        leak(part)
    }

    /// Adds to the description.
    pub fn say(&mut self, words: &str) {
        let Some(text) = self.text else { return };
        for byte in words.bytes() {
            if let Some(word) = text.get(self.length / 4) {
                let mut bytes = word.load(Relaxed).to_ne_bytes();
                bytes[self.length % 4] = byte;
                word.store(u32::from_ne_bytes(bytes), Relaxed);
            }
            self.length += 1;
        }
    }

    /// Describes one of two plain values, and says whether it is the second.
    pub fn choose(&mut self, first: &str, second: &str) -> bool {
        self.may_vary = true;
        self.varied |= self.wants_second;
        self.say(if self.wants_second { second } else { first });
        self.wants_second
    }

    pub(super) fn mark(&self) -> Mark {
        Mark {
            length: self.length,
            varied: self.varied,
            is_made_up: self.is_made_up,
        }
    }

    pub(super) fn rewind(&mut self, mark: Mark) {
        (self.length, self.varied, self.is_made_up) = (mark.length, mark.varied, mark.is_made_up);
    }

    /// A value inside a wrapper, such as `Ok(…)`, or a field with its name.
    #[inline]
    pub fn part<M: Make>(&mut self, before: &str, maker: M, after: &str) -> Made<M::Value> {
        self.say(before);
        let value = maker.make(self);
        self.say(after);
        value
    }

    /// The content of a container: nothing at first, then the first value of its element.
    /// `words` describe it empty, and before and after an element.
    #[inline]
    pub(super) fn element<M: Make>(&mut self, words: [&str; 3], maker: M) -> Option<M::Value> {
        let mark = self.mark();
        let element = if self.open_element(words[1]) {
            Some(maker.make(self))
        } else {
            None
        };
        self.close_element(words, mark, element.as_ref().map(Option::is_some));
        element.flatten()
    }

    fn open_element(&mut self, before: &str) -> bool {
        self.may_vary = true;
        self.say(before);
        std::mem::replace(&mut self.wants_second, false)
    }

    fn close_element(&mut self, [empty, _, after]: [&str; 3], mark: Mark, built: Option<bool>) {
        self.wants_second = built.is_some();
        if built == Some(true) {
            self.varied = true;
            self.say(after);
        } else {
            self.rewind(mark);
            self.say(empty);
        }
    }

    /// A struct of the workspace: its default alone if it has one, or else from the first of `makers` that gives one.
    #[inline]
    pub fn structure<T>(&mut self, id: u32, default: Maker<T>, makers: &[Maker<T>]) -> Made<T> {
        let mark = self.mark();
        if let Some(value) = default(self) {
            return Some(value);
        }
        self.rewind(mark);
        self.open_type(id)?;
        let mark = self.mark();
        let value = makers.iter().find_map(|maker| {
            self.rewind(mark);
            maker(self)
        });
        self.close_type();
        value
    }

    /// Begins a struct that has private fields.
    pub fn make_up(&mut self) {
        self.is_made_up = true;
    }

    /// An enum of the workspace: the first two variants that can be built.
    #[inline]
    pub fn variants<T>(&mut self, id: u32, variants: &[Maker<T>]) -> Made<T> {
        self.open_type(id)?;
        let (mark, wants_second) = (self.mark(), self.wants_second);
        self.may_vary |= variants.len() > 1;
        self.wants_second = false;
        let mut value = None;
        let mut only = None;
        for variant in variants {
            self.rewind(mark);
            let Some(built) = variant(self) else { continue };
            if !wants_second || only.is_some() {
                self.varied |= wants_second;
                value = Some(built);
                break;
            }
            // Its destructor could have effects that a test sees.
            std::mem::forget(built);
            only = Some(variant);
        }
        self.wants_second = wants_second;
        if let (None, Some(variant)) = (&value, only) {
            self.rewind(mark);
            value = variant(self);
        }
        self.close_type();
        value
    }

    /// Ends a struct or variant, with the bracket that closes it.
    #[inline]
    pub fn done<T>(value: T, builder: &mut Builder, bracket: &str) -> Made<T> {
        builder.say(bracket);
        Some(value)
    }

    fn open_type(&mut self, id: u32) -> Option<()> {
        if self.depth == DEEPEST || self.open[..self.depth].contains(&id) {
            return None;
        }
        self.open[self.depth] = id;
        self.depth += 1;
        self.say("‹");
        let _ = std::fmt::Write::write_fmt(self, format_args!("{id}:"));
        Some(())
    }

    fn close_type(&mut self) {
        self.depth -= 1;
        self.say("›");
    }
}

impl std::fmt::Write for Builder {
    fn write_str(&mut self, words: &str) -> std::fmt::Result {
        self.say(words);
        Ok(())
    }
}

/// A way to build one value.
pub trait Make {
    type Value;
    fn make(self, builder: &mut Builder) -> Made<Self::Value>;
}

impl<T> Make for Maker<T> {
    type Value = T;
    #[inline]
    fn make(self, builder: &mut Builder) -> Made<T> {
        self(builder)
    }
}
