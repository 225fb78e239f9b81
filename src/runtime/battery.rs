//! For `explain`: calls a function on seeded inputs, and writes down what it gives for each.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;

use super::protocol::*;
use super::watch::{IS_BATTERY_RUNNING, Text, orders, text};

/// The source of one call's arguments.
pub struct Inputs {
    state: u64,
    round: u64,
    /// Whether numbers go to the ends of their range.
    is_wild: bool,
    /// The function's own literals.
    numbers: &'static [i128],
    words: &'static [&'static str],
    last_number: i128,
    notes: String,
}

/// If this run is for the slot's battery: makes the calls, and ends the process.
pub fn battery(
    slot: u32,
    numbers: &'static [i128],
    words: &'static [&'static str],
    call: &dyn Fn(&mut Inputs),
) {
    let Some(orders) =
        orders().filter(|it| it.subject == slot && [WILD, TAME].contains(&&*it.task))
    else {
        return;
    };
    if IS_BATTERY_RUNNING.swap(true, Relaxed) {
        return;
    }
    std::panic::set_hook(Box::new(|_| {}));
    for round in 0..BATTERY_SIZE as u64 {
        let is_wild = orders.task == WILD && round > 100;
        let mut inputs = Inputs {
            state: round << 32,
            round,
            is_wild,
            numbers,
            words,
            last_number: 0,
            notes: String::new(),
        };
        let has_returned = catch_unwind(AssertUnwindSafe(|| call(&mut inputs))).is_ok();
        orders.write(
            slot,
            &format!("{SUBJECT}{}0", if has_returned { COMPLETE } else { ' ' }),
            &inputs.notes,
        );
    }
    std::process::exit(0);
}

impl Inputs {
    pub fn make<T: Generate>(&mut self, name: &str) -> T {
        let value = T::generate(self);
        self.note(name, text(format_args!("{value:?}")));
        value
    }

    pub fn note(&mut self, name: &str, text: Text) {
        text.add_to(&mut self.notes, name);
    }

    /// SplitMix64, by Steele, Lea and Flood.
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound.max(1) as u64) as usize
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.below(choices.len())).copied()
    }

    fn near_a_literal(&mut self) -> Option<i128> {
        Some(
            self.one_of(self.numbers)?
                .saturating_add(self.one_of(&[0, 0, 1, -1])?),
        )
    }

    fn number(&mut self, least: i128, most: i128) -> i128 {
        let chosen = match self.below(10) {
            0..=4 => self.near_a_literal(),
            5 => Some(self.last_number),
            6 if self.is_wild => self.one_of(&[least, least + 1, most - 1, most]),
            6 | 7 => self.one_of(&[0, 1, 2, -1, -2]),
            _ => None,
        };
        let any = self.below(10 + 3 * self.round as usize) as i128
            * self.one_of(&[1, 1, -1]).unwrap_or(1);
        self.last_number = chosen
            .unwrap_or(if least < 0 { any } else { any.abs() })
            .clamp(least, most);
        self.last_number
    }

    fn length(&mut self) -> usize {
        let near = self
            .near_a_literal()
            .filter(|length| (0..=64).contains(length) && self.below(2) == 0);
        near.map_or_else(
            || self.below(3 + self.round as usize / 40),
            |length| length as usize,
        )
    }
}

pub trait Generate: Debug + Sized {
    fn generate(inputs: &mut Inputs) -> Self;
}

macro_rules! generate {
    ($inputs:ident; $([$($generics:tt)*] $type:ty => $value:expr;)*) => {$(
        impl<$($generics)*> Generate for $type {
            #[inline]
            fn generate($inputs: &mut Inputs) -> Self {
                $value
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        generate!(i; [] $type => i.number(<$type>::MIN as i128, <$type>::MAX.try_into().unwrap_or(i128::MAX)) as $type;);
    )*};
}

integers!(
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize
);

generate! { i;
    [] bool => i.below(2) == 1;
    [] f64 => i.number(-1 << 40, 1 << 40) as f64 + i.one_of(&[0.0, 0.0, 0.5, -0.25]).unwrap_or(0.0);
    [] f32 => f64::generate(i) as f32;
    [] char => {
        let own: Vec<char> = i.words.concat().chars().collect();
        let plain = i.one_of(&['a', 'b', 'z', 'A', 'Z', '0', '9', ' ', '-', '_', '.', '/', '\n', 'é']);
        i.one_of(&own).filter(|_| i.below(2) == 0).or(plain).unwrap_or('a')
    };
    [] String => {
        let (has_words, length) = (i.below(2) == 0, i.length());
        let mut piece = |_| match i.one_of(i.words).filter(|_| has_words && i.below(2) == 0) {
            Some(word) => word.to_owned(),
            None => char::generate(i).to_string(),
        };
        (0..length).map(&mut piece).collect()
    };
    [] &'static str => String::generate(i).leak();
    [T: Generate] Vec<T> => (0..i.length()).map(|_| T::generate(i)).collect();
    [T: Generate] &'static [T] => Vec::generate(i).leak();
    [T: Generate] &'static T => Box::leak(Box::new(T::generate(i)));
    [T: Generate] Option<T> => (i.below(4) > 0).then(|| T::generate(i));
    [A: Generate, B: Generate] (A, B) => (A::generate(i), B::generate(i));
    [A: Generate, B: Generate, C: Generate] (A, B, C) => (A::generate(i), B::generate(i), C::generate(i));
}
