//! Values that a function's own arguments hold or give, for a type that has no other.

use std::marker::PhantomData;
use std::ops::Deref;

use super::builder::{Builder, Make};
use super::makers::combined;

/// The first element or the last. `name` is the code that gives the elements, and `end` the code after each.
#[inline]
pub fn element<I: Iterator, T>(
    name: &'static str,
    mut all: I,
    end: &'static str,
    convert: fn(I::Item) -> Option<T>,
) -> impl Make<Value = T> {
    combined(move |builder| {
        builder.say(name);
        let element = if builder.choose(".next()«.unwrap()»", ".last()«.unwrap()»") {
            all.last()
        } else {
            all.next()
        };
        Builder::done(convert(element?)?, builder, end)
    })
}

/// What a closure gives.
#[inline]
pub fn called<T>(name: &'static str, closure: impl FnOnce() -> T) -> impl Make<Value = T> {
    combined(move |builder| {
        [name, "()"]
            .into_iter()
            .for_each(|words| builder.say(words));
        // It is the test's code, so what it does is no fault of our value.
        super::probe::finish(builder, true);
        Some(closure())
    })
}

/// What a closure gives inside `Ok`. A test whose closure fails gives no evidence.
#[inline]
pub fn called_ok<T, E>(
    name: &'static str,
    closure: impl FnOnce() -> Result<T, E>,
) -> impl Make<Value = T> {
    combined(move |builder| {
        let value = builder.part("", called(name, closure), "«.ok()».unwrap()")?;
        value.ok()
    })
}

/// Lets the compiler say whether a type can be cloned.
pub struct Cloner<T>(NoCloner<T>);
pub struct NoCloner<T>(PhantomData<fn(T) -> T>);

impl<T> super::pick::Slot<T> {
    #[inline]
    pub fn cloner(&self) -> Cloner<T> {
        Cloner(NoCloner(PhantomData))
    }
}

impl<T> Deref for Cloner<T> {
    type Target = NoCloner<T>;
    #[inline]
    fn deref(&self) -> &NoCloner<T> {
        &self.0
    }
}

impl<T: Clone> Cloner<T> {
    #[inline]
    pub fn pick<'a>(&self) -> fn(&'a T) -> Option<T> {
        |value| Some(value.clone())
    }
}

impl<T> NoCloner<T> {
    #[inline]
    pub fn pick<'a>(&self) -> fn(&'a T) -> Option<T> {
        |_| None
    }
}
