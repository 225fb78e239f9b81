//! Lets the compiler choose how to build a type, and combines the choices.
//!
//! `slot.pick()` exists on several types that dereference to one another, each with its own bound. The
//! compiler takes the first whose bound holds, so the call compiles whatever the type is.

use std::marker::PhantomData;
use std::ops::Deref;
use std::task::Poll;

use super::builder::{Builder, Made, Maker};
use super::probe::take_reentry;
use super::values::Values;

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
    Slot(IfValues(IfWrapsDefault(IfDefault(IfParsed(IfFromText(IfFromError(Otherwise(PhantomData))))))))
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
        if T::PREFERS_DEFAULT { |builder| default(builder).or_else(|| T::value(builder)) } else { T::value }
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
            ["†\"", text, "\".parse()«.ok().unwrap()»"].into_iter().for_each(|words| builder.say(words));
            Some(value)
        }
    }
}

impl<T: From<String>> IfFromText<T> {
    #[inline]
    pub fn pick(&self) -> Maker<T> {
        |builder| Some(T::from(builder.part("†«From::from(»", String::value as Maker<String>, "«)»")?))
    }
}

/// Most error types.
impl<T: From<std::io::Error>> IfFromError<T> {
    #[inline]
    pub fn pick(&self) -> Maker<T> {
        |builder| {
            Builder::done(T::from(std::io::Error::other("")), builder, "†«From::from(std::»io::Error::other(\"\")«)»")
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
pub(super) fn nothing<T>(_: &mut Builder) -> Made<T> {
    None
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

/// A wrapper around a type that we know only by its `Default`.
pub trait WrapsDefault: Sized {
    fn value(builder: &mut Builder) -> Made<Self>;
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

/// A type with one part that a guard can pick for by itself.
pub trait Wraps {
    type Inner;
}

macro_rules! wraps {
    ($([$($generics:tt)*] $wrapper:ty;)*) => {$(
        impl<$($generics)* T> Wraps for $wrapper {
            type Inner = T;
        }
    )*};
}
wraps! {
    [E,] Result<T, E>; [] Option<T>; [] Vec<T>; [] &T; [] &mut T;
    [] Box<T>; [] std::rc::Rc<T>; [] std::sync::Arc<T>; [] Poll<T>;
}

struct Combined<F, T>(F, PhantomData<T>);

impl<T, F: FnOnce(&mut Builder) -> Made<T>> Make for Combined<F, T> {
    type Value = T;
    #[inline]
    fn make(self, builder: &mut Builder) -> Made<T> {
        (self.0)(builder)
    }
}

#[inline]
pub(super) fn combined<T>(make: impl FnOnce(&mut Builder) -> Made<T>) -> impl Make<Value = T> {
    Combined(make, PhantomData)
}

#[inline]
pub fn ok<M: Make, E>(inner: M) -> impl Make<Value = Result<M::Value, E>> {
    combined(|builder| Some(Ok(builder.part("Ok(", inner, ")")?)))
}

#[inline]
pub fn polled<M: Make>(inner: M) -> impl Make<Value = Poll<M::Value>> {
    combined(|builder| Some(Poll::Ready(builder.part("«std::task::»Poll::Ready(", inner, ")")?)))
}

#[inline]
pub fn some<M: Make>(inner: M) -> impl Make<Value = Option<M::Value>> {
    combined(|builder| Some(builder.element(["None", "Some(", ")"], inner)))
}

#[inline]
pub fn collection<M: Make>(inner: M) -> impl Make<Value = Vec<M::Value>> {
    combined(|builder| {
        Some(match builder.element(["vec![]", "vec![", "]"], inner) {
            Some(element) => vec![element],
            None => Vec::new(),
        })
    })
}

#[inline]
pub fn shared<'a, M: Make<Value: 'a>>(inner: M) -> impl Make<Value = &'a M::Value> {
    combined(|builder| builder.part("&«*Box::leak(Box::new(»", inner, "«))»").map(|part| &*builder.keep(part)))
}

#[inline]
pub fn exclusive<'a, M: Make<Value: 'a>>(inner: M) -> impl Make<Value = &'a mut M::Value> {
    combined(|builder| builder.part("&mut «*Box::leak(Box::new(»", inner, "«))»").map(|part| builder.keep(part)))
}

/// `Box`, `Rc`, `Arc` and whatever else is made with `From`.
#[inline]
pub fn pointer<M: Make, P: From<M::Value> + Wraps<Inner = M::Value>>(inner: M) -> impl Make<Value = P> {
    combined(|builder| Some(P::from(builder.part("«From::from(»", inner, "«)»")?)))
}

/// The output of a future, described as the future.
#[inline]
pub fn awaited<M: Make>(output: M) -> impl Make<Value = M::Value> {
    combined(|builder| builder.part("«std::future::»ready(", output, ")"))
}

/// A value that is at hand, such as `self`.
#[inline]
pub fn given<T>(name: &'static str, value: T) -> impl Make<Value = T> {
    combined(move |builder| Builder::done(value, builder, name))
}

/// The first argument or the second, of two that have the same type.
#[inline]
pub fn either<T>(names: [&'static str; 2], first: T, second: T) -> impl Make<Value = T> {
    combined(move |builder| Some(if builder.choose(names[0], names[1]) { second } else { first }))
}

/// `fallback`, where `preferred` has no value.
#[inline]
pub fn or<T>(preferred: impl Make<Value = T>, fallback: impl Make<Value = T>) -> impl Make<Value = T> {
    combined(|builder| {
        let mark = builder.mark();
        preferred.make(builder).or_else(|| {
            builder.rewind(mark);
            fallback.make(builder)
        })
    })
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
