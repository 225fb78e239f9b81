//! Lets the compiler choose how to build a type, and combines the choices.
//!
//! `slot.pick()` exists on several types that dereference to one another, each with its own bound. The
//! compiler takes the first whose bound holds, so the call compiles whatever the type is.

use std::marker::PhantomData;
use std::ops::Deref;

use super::builder::{Builder, Made, Make, Maker};
use super::makers::*;
use super::probe::take_reentry;
use super::values::Values;

/// Stands for a type. A guard infers it from a `return`, and so never has to spell it.
pub struct Slot<T>(IfValues<T>);
pub struct IfValues<T>(IfWrapsDefault<T>);
pub struct IfWrapsDefault<T>(IfDefault<T>);
pub struct IfDefault<T>(IfParsed<T>);
pub struct IfParsed<T>(IfFromText<T>);
pub struct IfFromText<T>(IfFromError<T>);
pub struct IfFromError<T>(Otherwise<T>);
pub struct Otherwise<T>(PhantomData<fn(T) -> T>);

#[inline]
pub fn slot<T>() -> Slot<T> {
    Slot(IfValues(IfWrapsDefault(IfDefault(IfParsed(IfFromText(
        IfFromError(Otherwise(PhantomData)),
    ))))))
}

macro_rules! falls_back {
    ($($level:ident => $next:ident),*) => {$(
        impl<T> Deref for $level<T> {
            type Target = $next<T>;
            #[inline]
            fn deref(&self) -> &$next<T> {
                &self.0
            }
        }
    )*};
}
falls_back!(Slot => IfValues, IfValues => IfWrapsDefault, IfWrapsDefault => IfDefault, IfDefault => IfParsed);
falls_back!(IfParsed => IfFromText, IfFromText => IfFromError, IfFromError => Otherwise);

/// A generic struct's own values cannot see a `Default` that needs bounds. Here they are known.
impl<T: Values + Default> Slot<T> {
    #[inline]
    pub fn pick(&self) -> Maker<T> {
        if T::PREFERS_DEFAULT {
            |builder| default(builder).or_else(|| T::value(builder))
        } else {
            T::value
        }
    }
}

impl<T: Values> IfValues<T> {
    #[inline]
    pub fn pick(&self) -> Maker<T> {
        T::value
    }
}

impl<T: WrapsDefault> IfWrapsDefault<T> {
    #[inline]
    pub fn pick(&self) -> Maker<T> {
        T::value
    }
}

impl<T: Default> IfDefault<T> {
    #[inline]
    pub fn pick(&self) -> Maker<T> {
        default
    }
    #[inline]
    pub fn pick_default(&self) -> Maker<T> {
        default
    }
}

/// Such as a URL, a version or a regular expression.
impl<T: std::str::FromStr> IfParsed<T> {
    #[inline]
    pub fn pick(&self) -> Maker<T> {
        |builder| {
            let (text, value) = ["a", "0", "0.0.0", "a/a", "http://a/"]
                .into_iter()
                .find_map(|text| Some((text, text.parse().ok()?)))?;
            ["\"", text, "\".parse()«.ok().unwrap()»"]
                .into_iter()
                .for_each(|words| builder.say(words));
            Some(value)
        }
    }
}

impl<T: From<String>> IfFromText<T> {
    #[inline]
    pub fn pick(&self) -> Maker<T> {
        |builder| {
            Some(T::from(builder.part(
                "«From::from(»",
                String::value as Maker<String>,
                "«)»",
            )?))
        }
    }
}

/// Most error types.
impl<T: From<std::io::Error>> IfFromError<T> {
    #[inline]
    pub fn pick(&self) -> Maker<T> {
        |builder| {
            Builder::done(
                T::from(std::io::Error::other("")),
                builder,
                "«From::from(std::»io::Error::other(\"\")«)»",
            )
        }
    }
}

impl<T> Otherwise<T> {
    #[inline]
    pub fn pick(&self) -> Maker<T> {
        nothing
    }
    #[inline]
    pub fn pick_default(&self) -> Maker<T> {
        nothing
    }
}

#[inline]
fn default<T: Default>(builder: &mut Builder) -> Made<T> {
    let value = T::default();
    if take_reentry() {
        std::mem::forget(value);
        return None;
    }
    builder.say("Default::default()");
    Some(value)
}

/// Ends a call of a type's own constructor. Its value is no use if the replaced function had a hand in it.
#[inline]
pub fn constructed<T>(value: T, builder: &mut Builder) -> Made<T> {
    if take_reentry() {
        std::mem::forget(value);
        return None;
    }
    Builder::done(value, builder, ")")
}

macro_rules! wraps_default {
    ($([$($generics:tt)*] $wrapper:ty => $combine:ident;)*) => {$(
        impl<$($generics)* T: Default> WrapsDefault for $wrapper {
            #[inline]
            fn value(builder: &mut Builder) -> Made<Self> {
                $combine(default as Maker<T>).make(builder)
            }
        }
    )*};
}
wraps_default! {
    [E,] Result<T, E> => ok;
    [] Option<T> => some;
    [] Vec<T> => collection;
    [] &T => shared;
    [] &mut T => exclusive;
}

impl<T> Slot<T> {
    /// Only ever named, to infer `T`.
    #[inline]
    pub fn never(&self) -> T {
        unreachable!()
    }

    /// For a type whose values we must not make up.
    #[inline]
    pub fn no_value(&self) -> Maker<T> {
        nothing
    }

    /// A value from the user's configuration.
    #[inline]
    pub fn configured(&self, maker: Maker<T>) -> Maker<T> {
        maker
    }

    /// The slot of what `T` wraps.
    #[inline]
    pub fn inner(&self) -> Slot<T::Inner>
    where
        T: Wraps,
    {
        slot()
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        impl<$($part),*> Slot<($($part,)*)> {
            /// The slots of a tuple's parts.
            #[inline]
            pub fn parts(&self) -> ($(Slot<$part>,)*) {
                ($(slot::<$part>(),)*)
            }
        }

        impl<$($part: Make),*> Make for ($($part,)*) {
            type Value = ($($part::Value,)*);
            #[inline]
            fn make(self, builder: &mut Builder) -> Made<Self::Value> {
                let value = ($(builder.part(if $index == 0 { "(" } else { ", " }, self.$index, "")?,)*);
                Builder::done(value, builder, ")")
            }
        }

        impl<$($part: Values),*> Values for ($($part,)*) {
            #[inline]
            fn value(builder: &mut Builder) -> Made<Self> {
                ($($part::value as Maker<$part>,)*).make(builder)
            }
        }
    )*};
}
tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
