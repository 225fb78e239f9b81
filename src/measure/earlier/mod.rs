//! What a run takes from the ones before it, and what it leaves for the next.
//!
//! A result holds while its test enters the same code, and reads and runs files with the same `contents`.

mod contents;

use super::baseline::{Baseline, BaselineStatus, Baselines, Hits};
use super::trial::{Roster, Subject};
use crate::build::instrument::Plan;
use crate::build::{Builder, Built};
use crate::events::Events;
use crate::exec::{Room, Slot, Test, TestId, TestStatus};
use crate::files;
use crate::hash::hash_of;
use crate::results::analysis::Analysis;
use crate::results::reuse::{Basis, Changes, Known, Successor, Surroundings, Trust};
use crate::results::store::{Runs, Store};
use crate::source::SkipReason;
use crate::source::scan::Inventory;
use crate::words::counted;
use anyhow::Result;
use camino::Utf8PathBuf;
use contents::Contents;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

pub struct Earlier<'a> {
    pub runs: Option<&'a Runs>,
    pub store: &'a Store,
    /// `--resume`.
    pub resumes: bool,
    /// `--fresh`.
    pub is_fresh: bool,
    /// `--exact`, which must not rest on what the short cuts found.
    pub is_exact: bool,
    /// Whether the tests that earlier runs distrusted stay so, as for `--only-unchecked`.
    pub keeps_distrust: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Switches {
    Bodies,
    SmallChanges,
}

/// What a run leaves for the next. It only saves time, so it has no version: another release has another basis.
#[derive(Default, Serialize, Deserialize)]
struct Memo {
    basis: Basis,
    /// A hash of each file of the workspace. It stands for the footprints where there are none, but only with `--resume`.
    workspace: BTreeMap<String, u64>,
    /// For each test that gave evidence.
    runs: Vec<Option<UnchangedRun>>,
    subjects: BTreeMap<Slot, Known>,
    /// By the key of its site: the tests that last noticed a switch, as the basis names them. These outlast any change.
    noticers: BTreeMap<String, Vec<String>>,
}

#[derive(Serialize, Deserialize)]
struct UnchangedRun {
    baseline: Baseline,
    hits: Hits,
    /// A hash of what its footprint held.
    files: u64,
    /// Whether a later run can do without it. Other tests need a copy, or company, which only running them sets up.
    is_plain: bool,
}

/// The reuse of one build's results.
pub struct Reuse<'a> {
    inventory: &'a Inventory,
    events: Events<'a>,
    file: Utf8PathBuf,
    memo: Memo,
    basis: Basis,
    changes: Changes,
    contents: Contents,
    is_watched: bool,
    /// Whether the user goes on from a run of the very same files.
    is_resumed: bool,
    workspace: BTreeMap<String, u64>,
    keys: HashMap<Slot, String>,
}

impl Earlier<'_> {
    /// Distrusts from the start the tests that the run to go on from has distrusted.
    pub(super) fn pass_on_distrust(&self, analysis: &mut Analysis) {
        match self.runs {
            Some(runs) if self.resumes && runs.last().is_partial => {
                analysis.learn_from(runs.last())
            }
            Some(runs) if self.keeps_distrust => analysis.learn_from(&runs.whole),
            _ => {}
        }
    }

    pub(super) fn reuse<'b>(
        &self,
        switches: Switches,
        builder: &Builder<'b>,
        plan: &Plan,
        built: &Built,
        analysis: &Analysis,
    ) -> Result<Reuse<'b>> {
        let (workspace, inventory) = (builder.project.workspace, &builder.project.inventory);
        // A build with small changes has no probe that says which bodies a test enters.
        let unprobed = workspace
            .packages
            .iter()
            .filter(|it| it.runs_in_build || switches == Switches::SmallChanges);
        let limits = (
            built.executor.support,
            &builder.running.services,
            &builder.running.writable,
        );
        let values: Vec<_> = builder
            .project
            .values
            .iter()
            .map(|it| (&it.package, &it.of_type.code, &it.expressions))
            .collect();
        let files = analysis
            .inputs
            .as_ref()
            .map(|it| it.files.clone())
            .unwrap_or_default();
        let surroundings = Surroundings {
            setting: hash_of(&(
                limits,
                self.is_exact,
                &builder.toolchain.runner,
                &built.artifacts.basis,
                values,
            )),
            variables: std::env::vars_os()
                .map(|(name, value)| (name.display().to_string(), value.display().to_string()))
                .collect(),
            unprobed: unprobed.map(|it| it.name.as_str()).collect(),
            files: &files,
        };
        let basis = Basis::of(inventory, plan, &built.suite.tests, &surroundings);
        let file = self.store.own_path(if switches == Switches::Bodies {
            "outcomes.json"
        } else {
            "deep-outcomes.json"
        });
        let mut memo: Memo = files::recall(&file).unwrap_or_default();
        if self.is_fresh {
            memo = Memo {
                noticers: memo.noticers,
                ..Memo::default()
            };
        }
        let changes = basis.changes_since(&memo.basis);
        let own = built
            .artifacts
            .stand_ins
            .iter()
            .map(|(theirs, _)| theirs.clone())
            .chain([files::real_path(builder.folder)?]);
        let contents = Contents::new(
            own.collect(),
            changes
                .tests
                .iter()
                .flatten()
                .flat_map(|it| &it.variables)
                .collect(),
        )?;
        // A new file is most likely where the first run's output went.
        let is_resumed = self.resumes
            && memo
                .workspace
                .iter()
                .all(|(name, hash)| files.get(name) == Some(hash));
        let keys = plan
            .sites
            .iter()
            .map(|site| (site.slot, site.key.clone()))
            .collect();
        let (events, is_watched) = (builder.events, built.executor.support.is_watched);
        Ok(Reuse {
            inventory,
            events,
            file,
            memo,
            basis,
            changes,
            contents,
            is_watched,
            is_resumed,
            workspace: files,
            keys,
        })
    }
}

impl Reuse<'_> {
    /// The unchanged runs that need not be made again, by the test's position.
    pub fn unchanged_runs(&mut self) -> BTreeMap<usize, (Baseline, Hits)> {
        let mut runs = BTreeMap::new();
        for at in 0..self.memo.runs.len() {
            if let Ok((id, Trust::All)) = self.trust(at, None)
                && let Some(run) = self.memo.runs[at]
                    .as_ref()
                    .filter(|run| run.is_plain && self.is_watched)
            {
                runs.insert(id.index(), (run.baseline.clone(), run.hits.clone()));
            }
        }
        runs
    }

    /// How far the results of the test at this earlier position hold. The error says why none does. `today` has the
    /// unchanged runs, once there are any.
    fn trust(&mut self, at: usize, today: Option<&Baselines>) -> Result<(TestId, Trust), String> {
        if let Some(why) = &self.changes.to_all {
            return Err(why.clone());
        }
        let (
            Some(Some(Successor {
                id,
                is_edited: false,
                variables,
            })),
            Some(run),
        ) = (self.changes.tests.get(at), &self.memo.runs[at])
        else {
            return Err("the tests changed".to_owned());
        };
        let footprint = &run.baseline.footprint;
        if run
            .hits
            .iter()
            .any(|(slot, _)| self.changes.bodies.contains(slot))
        {
            return Err("code that the tests run changed".to_owned());
        }
        if self.contents.hash(footprint) != run.files {
            return Err("a file that the tests read or run changed".to_owned());
        }
        if !self.is_watched || !footprint.services.is_empty() || footprint.found_no_server {
            return Ok((
                *id,
                if self.is_resumed && variables.is_empty() {
                    Trust::All
                } else {
                    Trust::Notices
                },
            ));
        }
        let Some(first) = variables.first() else {
            return Ok((*id, Trust::All));
        };
        let Some(baselines) = today else {
            return Err(format!("`{first}` changed"));
        };
        // A library may put a name together from a prefix and a key.
        let has_prefix = |name: &&String| {
            name.split_once('_')
                .is_some_and(|(prefix, _)| names_prefix(self.inventory, prefix))
        };
        if let Some(name) = self
            .contents
            .named_variable(footprint, variables)
            .or_else(|| variables.iter().find(has_prefix))
        {
            return Err(format!("`{name}` changed, which the tests may read"));
        }
        let now = &baselines.by_test[id.index()];
        let is_alike = now.breadth == run.hits.len()
            && run
                .hits
                .iter()
                .all(|(slot, _)| baselines.reaches(*id, *slot));
        if !is_alike || self.contents.hash(&now.footprint) != run.files {
            return Err(format!(
                "the tests do other things now that `{first}` changed"
            ));
        }
        Ok((*id, Trust::Passes))
    }

    /// Gives the subjects what still holds of them, and says how much that is.
    pub fn hand_out(&mut self, subjects: &mut [Subject], roster: &mut Roster) {
        let trust: Vec<_> = (0..self.memo.runs.len())
            .map(|at| self.trust(at, Some(roster.baselines)))
            .collect();
        for (run, trust) in self.memo.runs.iter().zip(&trust) {
            if let (Some(run), Ok((id, _))) = (run, trust) {
                roster[*id].passes = roster[*id].passes.max(run.baseline.passes);
            }
        }
        let count = |memo: &Memo| {
            subjects
                .iter()
                .filter_map(|it| memo.subjects.get(&it.slot))
                .map(Known::results)
                .sum::<usize>()
        };
        let before = count(&self.memo);
        for (slot, known) in &mut self.memo.subjects {
            known.carry_over(&self.changes.bodies, |then| {
                let (id, trust) = *trust.get(then.index())?.as_ref().ok()?;
                (roster.status(id) == TestStatus::Sound && roster.baselines.reaches(id, *slot))
                    .then_some((id, trust))
            });
        }
        self.announce(count(&self.memo), before, &trust);
        let ids: HashMap<&String, TestId> = TestId::over(&self.basis.tests)
            .map(|(id, test)| (&test.name, id))
            .collect();
        for subject in subjects {
            let noticers = self
                .memo
                .noticers
                .get(&self.keys[&subject.slot])
                .into_iter()
                .flatten();
            subject.noticed_before = noticers.filter_map(|name| ids.get(name).copied()).collect();
            if let Some(known) = self.memo.subjects.remove(&subject.slot) {
                (subject.begun, subject.values) = (known.outcomes, known.values);
                (subject.lacks_second, subject.proven) = (known.lacks_second, known.to_prove);
            }
        }
    }

    fn announce(&self, kept: usize, before: usize, trust: &[Result<(TestId, Trust), String>]) {
        let mut causes: BTreeMap<&str, usize> = BTreeMap::new();
        for why in trust.iter().filter_map(|it| it.as_ref().err()) {
            *causes.entry(why).or_default() += 1;
        }
        let why = causes
            .into_iter()
            .max_by_key(|(_, count)| *count)
            .map_or("we cannot see here what the tests read", |it| it.0);
        let results = counted(kept, "test result");
        match kept {
            0 if before == 0 => {}
            0 => self
                .events
                .status("Repeating", format!("every test, since {why}")),
            _ if 2 * kept < before => self
                .events
                .status("Reusing", format!("only {results}, since {why}")),
            _ => self.events.status(
                "Reusing",
                format!("{results} whose inputs are the same; `--fresh` reuses none"),
            ),
        }
    }

    /// The name of a test that noticed this switch when any last did.
    pub fn former_noticer(&self, slot: Slot) -> Option<String> {
        let name = self.memo.noticers.get(self.keys.get(&slot)?)?.first()?;
        Some(
            name.splitn(3, ' ')
                .nth(2)?
                .rsplit_once(' ')?
                .0
                .trim_end()
                .to_owned(),
        )
    }

    /// Leaves what is known now for the next run.
    pub fn keep(mut self, subjects: Vec<Subject>, roster: &Roster) -> Result<()> {
        for subject in subjects {
            let slot = subject.slot;
            let known = lasting_part(subject);
            let noticers = known
                .outcomes
                .values()
                .flatten()
                .filter_map(|outcome| outcome.notices.first());
            let names: Vec<String> = noticers
                .map(|notice| self.basis.tests[notice.test.index()].name.clone())
                .collect();
            if !names.is_empty() {
                self.memo.noticers.insert(self.keys[&slot].clone(), names);
            }
            self.memo.subjects.insert(slot, known);
        }
        let mut hits = vec![Hits::new(); roster.tests.len()];
        for (slot, reaching) in &roster.baselines.reach {
            for (test, count) in reaching {
                hits[test.index()].push((*slot, *count));
            }
        }
        let runs = TestId::over(hits).map(|(id, hits)| {
            let baseline = Baseline {
                passes: roster[id].passes,
                ..roster.baseline(id).clone()
            };
            let is_plain =
                is_plain(&roster.tests[id.index()], &baseline) && !roster[id].has_collided;
            let files = self.contents.hash(&baseline.footprint);
            let has_run = baseline.passes > 0 || baseline.is_of_group;
            (roster.status(id) == TestStatus::Sound && has_run).then_some(UnchangedRun {
                baseline,
                hits,
                files,
                is_plain,
            })
        });
        files::keep(
            &self.file,
            &Memo {
                runs: runs.collect(),
                basis: self.basis,
                workspace: self.workspace,
                ..self.memo
            },
        )
    }
}

fn is_plain(test: &Test, baseline: &Baseline) -> bool {
    let is_found_by_name = !test.name.starts_with('[');
    baseline.status == BaselineStatus::Sound
        && test.room == Room::Usual
        && !test.uses_services
        && !baseline.is_of_group
        && is_found_by_name
}

fn names_prefix(inventory: &Inventory, prefix: &str) -> bool {
    !prefix.is_empty()
        && inventory
            .files
            .iter()
            .any(|file| file.has_string(prefix) || file.has_string(&format!("{prefix}_")))
}

/// A test that gave no evidence gets another chance next time, unless the replacement itself was the cause.
fn lasting_part(subject: Subject) -> Known {
    if subject.rests_on_company {
        return Known::default();
    }
    let mut outcomes = subject.outcomes;
    for (test_type, begun) in subject.begun {
        outcomes.entry(test_type).or_insert(begun);
    }
    for (_, each) in &mut outcomes {
        // An outcome is no use without the value that it is for.
        each.truncate(subject.values.iter().map_while(Option::as_ref).count());
        for outcome in each {
            outcome
                .unheard
                .retain(|(_, reason)| *reason == SkipReason::TooSlow);
            outcome
                .obstacles
                .retain(|(test, _)| outcome.unheard.iter().any(|it| it.0 == *test));
        }
    }
    Known {
        outcomes,
        values: subject.values,
        lacks_second: subject.lacks_second,
        to_prove: Vec::new(),
    }
}
