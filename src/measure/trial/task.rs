//! One piece of work on the questions, for one worker.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;

use super::limits::Impact;
use super::pool::{Pool, Pools};
use super::question::{Held, Question};
use super::search::Searcher;
use super::{Goal, Subject};
use crate::exec::Runner;
use crate::parallel::locked;
use crate::source::TestType;

pub enum Task {
    Alone(Held, Step),
    Pool(Pool),
}

#[derive(Clone, Copy)]
pub enum Step {
    Confirm,
    /// Up to this horizon.
    Advance(Duration),
    WaitOut,
}

impl Task {
    pub fn jobs(&self) -> Vec<usize> {
        match self {
            Task::Alone(held, _) => vec![held.job],
            Task::Pool(pool) => pool.members.iter().map(|(held, _)| held.job).collect(),
        }
    }
}

/// What all the workers share.
pub struct Performer<'a> {
    pub subjects: &'a [Subject],
    pub searcher: Searcher<'a>,
    pub pools: Pools,
    /// For each subject, the types of test that have noticed either value.
    noticed: Vec<Mutex<BTreeSet<TestType>>>,
}

impl<'a> Performer<'a> {
    pub fn new(subjects: &'a [Subject], searcher: Searcher<'a>) -> Self {
        let noticed = subjects
            .iter()
            .map(|it| Mutex::new(noticing_types(it)))
            .collect();
        Performer {
            subjects,
            searcher,
            pools: Pools::default(),
            noticed,
        }
    }

    /// Gives what is left of the task.
    pub fn perform(&self, task: &Task, runner: &mut dyn Runner) -> Result<Vec<Task>> {
        crate::exec::process::interrupt::check()?;
        match task {
            Task::Pool(pool) => Ok(self
                .pools
                .ask(pool, &self.searcher, runner)?
                .into_iter()
                .map(Task::Pool)
                .collect()),
            Task::Alone(held, step) => {
                let question = &mut *locked(&held.question);
                if !self.close_if_needless(question) {
                    self.take_step(question, *step, runner)?;
                    self.close_if_needless(question);
                }
                Ok(Vec::new())
            }
        }
    }

    fn take_step(
        &self,
        question: &mut Question,
        step: Step,
        runner: &mut dyn Runner,
    ) -> Result<()> {
        match step {
            Step::Confirm => {
                // It stays until it is settled, so that an interrupt leaves the question open.
                question.failure.clone().map_or(Ok(()), |failure| {
                    self.searcher.confirm(question, failure, runner)
                })?;
                question.failure = None;
                Ok(())
            }
            Step::Advance(horizon) => self.searcher.advance(question, horizon, runner),
            Step::WaitOut => {
                let is_checked =
                    locked(&self.noticed[question.subject]).contains(&question.test_type);
                let impact = if is_checked {
                    Impact::CheckedEitherWay
                } else {
                    Impact::TheRatio
                };
                self.searcher.wait_out(question, impact, runner)
            }
        }
    }

    /// Notes a notice. Closes the question if the subject's goal needs no more of it, and says whether it does not.
    pub fn close_if_needless(&self, question: &mut Question) -> bool {
        let noticed = &mut *locked(&self.noticed[question.subject]);
        noticed.extend(question.is_noticed().then(|| question.test_type.clone()));
        let is_needless = match &self.subjects[question.subject].goal {
            Goal::OneNotice(each) if each.contains(&question.test_type) => {
                noticed.contains(&question.test_type)
            }
            Goal::OneNotice(_) => !noticed.is_empty(),
            _ => false,
        };
        if is_needless {
            question.close();
        }
        is_needless
    }
}

fn noticing_types(subject: &Subject) -> BTreeSet<TestType> {
    let known = subject.outcomes.iter().chain(&subject.begun);
    known
        .filter(|(_, each)| each.iter().any(|it| !it.notices.is_empty()))
        .map(|(name, _)| name.clone())
        .collect()
}
