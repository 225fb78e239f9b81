//! Replacements for functions that return `impl Trait`.
//!
//! An early `return` would change the hidden type, so the guard takes the body's value
//! and hands it over. Iterators and futures get an adapter, since their hidden types have no values.

use std::future::Future;
use std::iter::FusedIterator;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::builder::{Builder, Maker};
use super::pick::{Slot, slot};
use super::probe::{begin, finish, replace};

impl<T> Slot<T> {
    /// Ties this slot to the type of the body's value.
    #[inline]
    pub fn body(&self, value: T) -> T {
        value
    }

    /// The slot of an iterator's items. `Item` is spelt out where the signature does so.
    #[inline]
    pub fn item<Item>(&self) -> Slot<Item>
    where
        T: IntoIterator<Item = Item>,
    {
        slot()
    }

    #[inline]
    pub fn output<Output>(&self) -> Slot<Output>
    where
        T: Future<Output = Output>,
    {
        slot()
    }
}

/// The body's own iterator, or ours. Ours holds a function, not an item, so that it is `Send`,
/// `Clone` and `Debug` whenever the body's is.
pub enum Iter<I: Iterator> {
    Real(I),
    Fixed(Option<Maker<I::Item>>),
}

/// An iterator of no item or of one.
#[inline]
pub fn fixed_iterator<I: Iterator>(item: Maker<I::Item>) -> Iter<I> {
    wrapped_iterator(item, ["", ""])
}

/// The same, for `Result<impl Iterator, _>`.
#[inline]
pub fn fixed_ok<I: Iterator, E>(item: Maker<I::Item>) -> Result<Iter<I>, E> {
    Ok(wrapped_iterator(item, ["Ok(", ")"]))
}

/// `None`, then an iterator of no item.
#[inline]
pub fn fixed_some<I: Iterator>(_: Maker<I::Item>) -> Option<Iter<I>> {
    let mut builder = begin();
    let is_some = builder.choose(
        "None«::<std::iter::Empty<_>>»",
        "Some(«std::iter::»empty())",
    );
    finish(&builder, true);
    is_some.then_some(Iter::Fixed(None))
}

#[inline]
pub fn iterate<I: IntoIterator>(iterable: I) -> I::IntoIter {
    iterable.into_iter()
}

#[inline]
fn wrapped_iterator<I: Iterator>(item: Maker<I::Item>, wrapper: [&str; 2]) -> Iter<I> {
    let mut builder = begin();
    builder.say(wrapper[0]);
    let sample = builder.element(["«std::iter::»empty()", "«std::iter::»once(", ")"], item);
    builder.say(wrapper[1]);
    finish(&builder, true);
    Iter::Fixed(sample.map(std::mem::forget).map(|()| item))
}

#[inline]
fn take<T>(left: &mut Option<Maker<T>>) -> Option<T> {
    left.take()?(&mut Builder::new(false, None))
}

impl<I: Iterator> Iterator for Iter<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        match self {
            Iter::Real(real) => real.next(),
            Iter::Fixed(left) => take(left),
        }
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<I::Item> {
        match self {
            Iter::Real(real) => real.nth(n),
            Iter::Fixed(left) => take(left).filter(|_| n == 0),
        }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        match self {
            Iter::Real(real) => real.size_hint(),
            Iter::Fixed(left) => left.iter().size_hint(),
        }
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Iter<I> {
    #[inline]
    fn next_back(&mut self) -> Option<I::Item> {
        match self {
            Iter::Real(real) => real.next_back(),
            Iter::Fixed(left) => take(left),
        }
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Iter<I> {}
impl<I: FusedIterator> FusedIterator for Iter<I> {}

impl<I: Iterator + Clone> Clone for Iter<I> {
    #[inline]
    fn clone(&self) -> Self {
        match self {
            Iter::Real(real) => Iter::Real(real.clone()),
            Iter::Fixed(left) => Iter::Fixed(*left),
        }
    }
}

impl<I: Iterator + std::fmt::Debug> std::fmt::Debug for Iter<I> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Iter::Real(real) => real.fmt(f),
            Iter::Fixed(_) => f.write_str("Fixed"),
        }
    }
}

/// The body's own future, or one that is ready at once.
pub enum Promise<F: Future> {
    Real(F),
    Fixed(Maker<F::Output>),
}

/// Builds the output once ahead, so that it is described even if nothing awaits it.
#[inline]
pub fn fixed_future<F: Future>(output: Maker<F::Output>) -> Promise<F> {
    let mut builder = begin();
    let sample = builder.part("«std::future::»ready(", output, ")");
    finish(&builder, sample.map(std::mem::forget).is_some());
    Promise::Fixed(output)
}

impl<F: Future> Future for Promise<F> {
    type Output = F::Output;

    #[allow(unsafe_code)]
    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: nothing moves the future out of `Real`, and `Promise` has no destructor of its own.
        match unsafe { self.get_unchecked_mut() } {
            // SAFETY: as above.
            Promise::Real(real) => unsafe { Pin::new_unchecked(real) }.poll(context),
            Promise::Fixed(output) => Poll::Ready(replace(*output)),
        }
    }
}
