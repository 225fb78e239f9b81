//! Puts makers together, for the types that wrap other types.

use std::marker::PhantomData;
use std::task::Poll;

use super::builder::{Builder, Made, Make, Maker};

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
    combined(|builder| {
        Some(Poll::Ready(builder.part(
            "«std::task::»Poll::Ready(",
            inner,
            ")",
        )?))
    })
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
    combined(|builder| {
        builder
            .part("&«*Box::leak(Box::new(»", inner, "«))»")
            .map(|part| &*builder.keep(part))
    })
}

#[inline]
pub fn exclusive<'a, M: Make<Value: 'a>>(inner: M) -> impl Make<Value = &'a mut M::Value> {
    combined(|builder| {
        builder
            .part("&mut «*Box::leak(Box::new(»", inner, "«))»")
            .map(|part| builder.keep(part))
    })
}

/// `Box`, `Rc`, `Arc` and whatever else is made with `From`.
#[inline]
pub fn pointer<M: Make, P: From<M::Value> + Wraps<Inner = M::Value>>(
    inner: M,
) -> impl Make<Value = P> {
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
    combined(move |builder| {
        Some(if builder.choose(names[0], names[1]) {
            second
        } else {
            first
        })
    })
}

/// `fallback`, where `preferred` has no value.
#[inline]
pub fn or<T>(
    preferred: impl Make<Value = T>,
    fallback: impl Make<Value = T>,
) -> impl Make<Value = T> {
    combined(|builder| {
        let mark = builder.mark();
        preferred.make(builder).or_else(|| {
            builder.rewind(mark);
            fallback.make(builder)
        })
    })
}

#[inline]
pub(super) fn nothing<T>(_: &mut Builder) -> Made<T> {
    None
}

/// A wrapper around a type that we know only by its `Default`.
pub trait WrapsDefault: Sized {
    fn value(builder: &mut Builder) -> Made<Self>;
}

/// A value inside a wrapper of another crate, such as `Json`. `opening` describes that.
#[inline]
pub fn around<M: Make, W>(
    opening: &'static str,
    wrap: fn(M::Value) -> W,
    inner: M,
) -> impl Make<Value = W> {
    combined(move |builder| Some(wrap(builder.part(opening, inner, ")")?)))
}
