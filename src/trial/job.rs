//! The trials of one subject under the tests of one type.

use std::collections::BTreeMap;

use anyhow::Result;

use super::confirm::{Judgement, Seen};
use super::court::{Court, Trust};
use super::{Hints, Search, Subject, Tried};
use crate::coverage::Standing;
use crate::lab::Lane;
use crate::model::{Notice, Outcome, SkipReason, TestId};
use crate::process::{Switch, Value};

/// How many more tests are asked for an assertion, when only a crash or a limit has noticed.
const FURTHER_TESTS: usize = 8;

pub struct Job<'a> {
    pub subject: &'a Subject,
    pub test_type: &'a str,
    /// The tests that reach it and how often, the likeliest to notice first.
    pub witnesses: Vec<(TestId, u32)>,
}

#[derive(Default)]
pub struct Findings {
    pub tried: Vec<Tried>,
    /// The tests that the outcomes rest on, with the trust that each had when it ran.
    basis: Vec<(TestId, Trust)>,
}

impl Findings {
    pub fn is_stale(&self, court: &Court) -> bool {
        let mut notices = self.tried.iter().flat_map(|tried| match &tried.outcome {
            Outcome::Noticed(notices) => notices.as_slice(),
            _ => &[],
        });
        self.basis.iter().any(|(test, trust)| court.trust(*test) != *trust)
            || notices.any(|notice| !notice.cause.is_limit() && !court.is_convinced(notice.test, notice.failures))
    }
}

impl<'a> Job<'a> {
    pub fn all_of(subject: &'a Subject, court: &Court<'a>, hints: &Hints) -> Vec<Job<'a>> {
        let mut by_type: BTreeMap<&str, Vec<(TestId, u32)>> = BTreeMap::new();
        for witness in court.coverage.reach.get(&subject.slot).into_iter().flatten() {
            by_type.entry(&court.tests[witness.0.index()].test_type).or_default().push(*witness);
        }
        let hinted = hints.get(&subject.key);
        let job = |(test_type, mut witnesses): (&'a str, Vec<(TestId, u32)>)| {
            witnesses.sort_by_cached_key(|(id, _)| {
                let (test, baseline) = (&court.tests[id.index()], &court.coverage.baselines[id.index()]);
                let noticed_before =
                    hinted.is_some_and(|keys| keys.iter().any(|key| key.ends_with(&test.name) && *key == test.key()));
                // In steps of eight times, so that noise in the timing does not change who is asked.
                let slowness = (baseline.duration.as_millis() / 16).checked_ilog(8);
                (!noticed_before, slowness, !test.name.contains(&subject.identifier), baseline.breadth)
            });
            Job { subject, test_type, witnesses }
        };
        by_type.into_iter().map(job).collect()
    }

    pub fn run(&self, court: &Court, lane: &mut Lane, search: Search) -> Result<Findings> {
        let mut findings = Findings::default();
        let mut witnesses = self.witnesses.clone();
        let mut unasked = Vec::new();
        for choice in 0..2 {
            let is_checked = findings.tried.iter().any(|tried| matches!(tried.outcome, Outcome::Noticed(_)));
            let mut inquiry = Inquiry {
                is_checked,
                court,
                lane,
                switch: Switch { slot: self.subject.slot, choice },
                value: Value::NotAskedFor,
                basis: &mut findings.basis,
            };
            let (outcome, asked) = inquiry.ask(&witnesses, search)?;
            let (value, may_vary) = match inquiry.value {
                Value::Built { description, may_vary } => (Some(description), may_vary),
                _ => (None, false),
            };
            if choice == 1 && outcome == Outcome::Unknown(SkipReason::NoValue) {
                break;
            }
            unasked.push(witnesses[asked..].to_vec());
            // The test that noticed one value is the likeliest to notice the other.
            if matches!(outcome, Outcome::Noticed(_)) && search != Search::All {
                witnesses[..asked].rotate_right(1);
            }
            findings.tried.push(Tried { value, outcome });
            if !may_vary {
                break;
            }
        }
        if search == Search::Telling {
            self.seek_assertion(court, lane, &mut findings, &unasked)?;
        }
        Ok(findings)
    }

    fn seek_assertion(
        &self,
        court: &Court,
        lane: &mut Lane,
        findings: &mut Findings,
        unasked: &[Vec<(TestId, u32)>],
    ) -> Result<()> {
        let is_telling = |tried: &Tried| matches!(&tried.outcome, Outcome::Noticed(notices) if !notices[0].cause.is_crash_or_limit());
        if findings.tried.iter().any(is_telling) {
            return Ok(());
        }
        for ((tried, unasked), choice) in findings.tried.iter_mut().zip(unasked).zip(0..) {
            let Outcome::Noticed(notices) = &mut tried.outcome else { continue };
            for (test, hits) in unasked.iter().filter(|(test, _)| can_testify(court, *test).is_ok()).take(FURTHER_TESTS)
            {
                let trust = court.trust(*test);
                let mut hearing = court.hearing(lane, *test, Switch { slot: self.subject.slot, choice }, *hits)?;
                let first = hearing.glance()?;
                if matches!(first, Seen::Failed(cause, _) if !cause.is_crash_or_limit())
                    && let Judgement::Noticed { cause, place, failures } = hearing.judge(first)?
                {
                    findings.basis.push((*test, trust));
                    notices.insert(0, Notice { test: *test, cause, place, failures });
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

fn can_testify(court: &Court, test: TestId) -> Result<(), SkipReason> {
    match court.coverage.baselines[test.index()].standing {
        Standing::NeedsWrites(_) => Err(SkipReason::Sandbox),
        _ if court.trust(test) == Trust::None => Err(SkipReason::FlakyTests),
        _ => Ok(()),
    }
}

/// The search for a test that notices one replacement.
struct Inquiry<'a> {
    court: &'a Court<'a>,
    lane: &'a mut Lane,
    switch: Switch,
    /// Whether the first replacement was noticed.
    is_checked: bool,
    value: Value,
    basis: &'a mut Vec<(TestId, Trust)>,
}

impl Inquiry<'_> {
    /// The outcome, and how many of the witnesses were gone through.
    fn ask(&mut self, witnesses: &[(TestId, u32)], search: Search) -> Result<(Outcome, usize)> {
        let mut notices = Vec::new();
        let mut otherwise = Outcome::Unknown(SkipReason::FlakyTests);
        let mut asked = 0;
        for (test, hits) in witnesses {
            asked += 1;
            let judgement = match can_testify(self.court, *test) {
                Ok(()) => self.hear(*test, *hits)?,
                Err(SkipReason::Sandbox) => Judgement::Refused,
                Err(_) => Judgement::Unreliable,
            };
            match judgement {
                Judgement::Noticed { cause, place, failures } => {
                    notices.push(Notice { test: *test, cause, place, failures })
                }
                Judgement::Passed => otherwise = Outcome::Passed,
                Judgement::Refused if otherwise != Outcome::Passed => otherwise = Outcome::Unknown(SkipReason::Sandbox),
                Judgement::NoValue if self.value == Value::NotAskedFor => {
                    return Ok((Outcome::Unknown(SkipReason::NoValue), asked));
                }
                _ => {}
            }
            if !notices.is_empty() && search != Search::All {
                break;
            }
        }
        notices.sort_by_key(|notice| notice.cause);
        Ok((if notices.is_empty() { otherwise } else { Outcome::Noticed(notices) }, asked))
    }

    fn hear(&mut self, test: TestId, hits: u32) -> Result<Judgement> {
        self.court.habit(self.lane, test)?;
        let trust = self.court.trust(test);
        let mut hearing = self.court.hearing(self.lane, test, self.switch, hits)?;
        let first = hearing.first_run(self.is_checked)?;
        let judgement = hearing.judge(first)?;
        if hearing.value != Value::NotAskedFor {
            self.value = hearing.value;
        }
        if matches!(judgement, Judgement::Noticed { .. } | Judgement::Passed) {
            self.basis.push((test, trust));
        }
        Ok(judgement)
    }
}
