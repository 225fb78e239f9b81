//! Scoped threads that drain one queue.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// The parser recurses once for each level of nesting. Untouched stack costs nothing.
const PARSER_STACK_BYTES: usize = 256 << 20;
const STACK_BYTES: usize = 2 << 20;
/// A limit on data counts every stack in full.
const MOST_PARSERS: usize = 4;

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Applies `work` to each item, on one thread for each worker. Items start in order, and the
/// results keep that order.
pub fn map<W: Send, T: Sync, R: Send>(
    workers: &mut [W],
    items: &[T],
    work: impl Fn(&mut W, &T) -> R + Sync,
) -> Vec<R> {
    map_with_stack(STACK_BYTES, workers, items, work)
}

/// The same, for work that parses Rust.
pub fn map_parsing<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    map_with_stack(
        PARSER_STACK_BYTES,
        &mut vec![(); cores().min(MOST_PARSERS)],
        items,
        |(), item| work(item),
    )
}

fn map_with_stack<W: Send, T: Sync, R: Send>(
    stack: usize,
    workers: &mut [W],
    items: &[T],
    work: impl Fn(&mut W, &T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let drain = |worker: &mut W| {
        let mut done = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else {
                return done;
            };
            done.push((index, work(worker, item)));
        }
    };
    let mut done: Vec<(usize, R)> = thread::scope(|scope| {
        let threads: Vec<_> = (workers.iter_mut().take(items.len()))
            .filter_map(|worker| {
                thread::Builder::new()
                    .stack_size(stack)
                    .spawn_scoped(scope, || drain(worker))
                    .ok()
            })
            .collect();
        threads.into_iter().flat_map(join).collect()
    });
    // Only left over if the system would start no thread at all.
    done.extend(workers.first_mut().map(drain).unwrap_or_default());
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Runs two things at once.
pub fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        (join(first), second)
    })
}

fn join<T>(thread: thread::ScopedJoinHandle<'_, T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The guard of a lock. A panic elsewhere ends the run anyway, so poison adds nothing.
pub fn unpoisoned<G>(result: std::sync::LockResult<G>) -> G {
    result.unwrap_or_else(std::sync::PoisonError::into_inner)
}

pub fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    unpoisoned(mutex.lock())
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_the_order_of_the_items() {
        let mut counts = [0, 0, 0];
        let squares = super::map(&mut counts, &[3, 1, 4, 1, 5], |count, n| {
            *count += 1;
            n * n
        });
        assert_eq!(squares, [9, 1, 16, 1, 25]);
        assert_eq!(counts.iter().sum::<i32>(), 5);
    }
}
