//! Keeps the workers busy with what a plan hands out, a batch at a time.
//!
//! The plan chooses best when it knows every answer, so a worker waits a moment for the batch to end. It does not wait
//! for a slow task, which would leave a processor idle for as long as a hang lasts.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::parallel::{self, locked, unpoisoned};

const WORTH_WAITING_FOR: Duration = Duration::from_millis(200);

pub trait TaskSource: Send {
    type Task: Send;
    /// What can be done beside the tasks that are still running. With none running, an empty batch is the end.
    fn next_batch(&mut self) -> Vec<Self::Task>;
    /// `parts` are what is left of the task. They are done next.
    fn finish(&mut self, task: Self::Task, parts: &[Self::Task]);
}

struct Shared<'a, P: TaskSource> {
    plan: &'a mut P,
    queue: VecDeque<P::Task>,
    /// When each running task began, in order.
    running: Vec<Instant>,
    /// The plan had nothing to give, and no task has ended since.
    is_dry: bool,
    end: Option<Result<()>>,
}

/// Works until the plan is done or a task fails. `width` is how many tasks can have a processor at once.
pub fn work<P: TaskSource, W: Send>(
    plan: &mut P,
    workers: &mut [W],
    width: usize,
    perform: impl Fn(&P::Task, &mut W) -> Result<Vec<P::Task>> + Sync,
) -> Result<()> {
    let shared = Mutex::new(Shared {
        plan,
        queue: VecDeque::new(),
        running: Vec::new(),
        is_dry: false,
        end: None,
    });
    let news = Condvar::new();
    parallel::map(workers, &vec![(); workers.len()], |worker, ()| {
        let _stops_the_others = OnLeaving(|| {
            locked(&shared).end.get_or_insert(Ok(()));
            news.notify_all();
        });
        let mut state = locked(&shared);
        while state.end.is_none() {
            if let Some(task) = state.queue.pop_front() {
                let start = Instant::now();
                state.running.push(start);
                if !state.queue.is_empty() {
                    news.notify_one();
                }
                drop(state);
                let result = perform(&task, worker);
                state = locked(&shared);
                state.finish(task, start, result);
            } else if state.is_time_to_ask(width) {
                state.ask();
            } else {
                state = unpoisoned(news.wait_timeout(state, WORTH_WAITING_FOR / 2)).0;
            }
        }
    });
    unpoisoned(shared.into_inner()).end.unwrap_or(Ok(()))
}

impl<P: TaskSource> Shared<'_, P> {
    fn is_time_to_ask(&self, width: usize) -> bool {
        let is_all_slow = self
            .running
            .last()
            .is_none_or(|start| start.elapsed() >= WORTH_WAITING_FOR);
        !self.is_dry && self.running.len() < width.max(1) && is_all_slow
    }

    fn ask(&mut self) {
        self.queue = self.plan.next_batch().into();
        self.is_dry = self.queue.is_empty();
        if self.is_dry && self.running.is_empty() {
            self.end = Some(Ok(()));
        }
    }

    fn finish(&mut self, task: P::Task, start: Instant, result: Result<Vec<P::Task>>) {
        if let Some(at) = self.running.iter().position(|other| *other == start) {
            self.running.remove(at);
        }
        self.is_dry = false;
        match result {
            Ok(parts) => {
                self.plan.finish(task, &parts);
                parts
                    .into_iter()
                    .rev()
                    .for_each(|part| self.queue.push_front(part));
            }
            Err(error) => _ = self.end.get_or_insert(Err(error)),
        }
    }
}

/// Also runs on a panic, after which the others would wait for ever.
struct OnLeaving<F: Fn()>(F);

impl<F: Fn()> Drop for OnLeaving<F> {
    fn drop(&mut self) {
        self.0();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    struct Batches(VecDeque<Vec<&'static str>>, Vec<&'static str>);

    impl TaskSource for Batches {
        type Task = &'static str;
        fn next_batch(&mut self) -> Vec<&'static str> {
            self.0.pop_front().unwrap_or_default()
        }
        fn finish(&mut self, task: &'static str, _: &[&'static str]) {
            self.1.push(task);
        }
    }

    #[test]
    fn a_slow_task_does_not_hold_up_the_next_batch() {
        let mut plan = Batches([vec!["slow"], vec!["next"]].into(), Vec::new());
        let (release, released) = mpsc::channel();
        let released = Mutex::new(released);
        work(&mut plan, &mut [(), ()], 2, |task, ()| {
            match *task {
                "slow" => locked(&released).recv_timeout(Duration::from_secs(60))?,
                _ => release.send(())?,
            }
            Ok(Vec::new())
        })
        .unwrap();
        assert_eq!(plan.1.len(), 2);
    }

    #[test]
    fn the_parts_of_a_task_come_first_and_an_error_ends_the_work() {
        let mut plan = Batches(
            [vec!["whole", "other"], vec!["bad", "never"]].into(),
            Vec::new(),
        );
        let result = work(&mut plan, &mut [()], 1, |task, ()| match *task {
            "whole" => Ok(vec!["left", "right"]),
            "bad" => anyhow::bail!("broken"),
            _ => Ok(Vec::new()),
        });
        assert_eq!(
            (result.unwrap_err().to_string(), plan.1),
            ("broken".into(), vec!["whole", "left", "right", "other"])
        );
    }
}
