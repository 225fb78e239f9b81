//! What the trials leave for the next run: who noticed what, and after an interrupt, the outcomes.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::Run;
use crate::compile::Forge;
use crate::mirror::Stamps;
use crate::model::{Outcome, Test, counted, stable_hash};
use crate::store;
use crate::trial::{Hints, Outcomes};

pub struct Journal<'a> {
    run: &'a Run<'a>,
    tests: &'a [Test],
    folder: Utf8PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Saved<O> {
    setting: u64,
    stamps: Stamps,
    outcomes: O,
}

impl<'a> Journal<'a> {
    pub fn new(run: &'a Run<'a>, forge: &Forge, tests: &'a [Test]) -> Self {
        Journal { run, tests, folder: forge.folder.clone() }
    }

    /// These only order the tests, so they can never make a verdict stale.
    pub fn hints(&self) -> Hints {
        store::recall(&self.folder.join("hints.json")).unwrap_or_default()
    }

    /// Empty unless the user asks to resume, and nothing has changed.
    pub fn recall(&self, is_first_pass: bool) -> Result<Outcomes> {
        if !self.run.request.conduct.resumes {
            return Ok(Outcomes::default());
        }
        let events = self.run.events;
        match store::recall::<Saved<Outcomes>>(&self.folder.join("resume.json")) {
            Some(saved) if saved.setting == self.setting() && self.is_unchanged(&saved.stamps)? => {
                events.status(
                    "Resuming",
                    format!("with {} already settled", counted(saved.outcomes.tried.len(), "result")),
                );
                return Ok(saved.outcomes);
            }
            _ if !is_first_pass => {}
            Some(_) => events.warn("files or flags have changed since the interrupted run, so this one starts afresh"),
            None => events.warn("there is no interrupted run to resume, so this one starts afresh"),
        }
        Ok(Outcomes::default())
    }

    pub fn keep(&self, outcomes: &Outcomes) -> Result<()> {
        let mut hints = self.hints();
        for (key, by_type) in &outcomes.tried {
            let first_notices = by_type.values().flatten().filter_map(|tried| match &tried.outcome {
                Outcome::Noticed(notices) => notices.first(),
                _ => None,
            });
            hints.insert(key.clone(), first_notices.map(|notice| self.tests[notice.test.index()].key()).collect());
        }
        store::keep(&self.folder.join("hints.json"), &hints)?;
        let path = self.folder.join("resume.json");
        // A finished first pass is kept too, in case the second is interrupted.
        if outcomes.unfinished.is_empty() && self.run.request.deep.is_none() {
            return Ok(());
        }
        let mut stamps = self.run.copy.stamps()?;
        stamps.retain(|path, _| !(self.is_at_top(path) && is_our_output(path)));
        store::keep(&path, &Saved { setting: self.setting(), stamps, outcomes })
    }

    /// A new file at the top is most likely where this run's output goes.
    fn is_unchanged(&self, then: &Stamps) -> Result<bool> {
        let now = self.run.copy.stamps()?;
        Ok(then.iter().all(|(path, stamp)| now.get(path) == Some(stamp))
            && now.keys().all(|path| then.contains_key(path) || self.is_at_top(path)))
    }

    fn is_at_top(&self, path: &str) -> bool {
        Utf8Path::new(path).parent() == Some(&self.run.project.workspace.root)
    }

    /// Of all but files that an outcome depends on. The executables' times stand for what lies
    /// outside the workspace, since cargo rebuilds them when that changes.
    fn setting(&self) -> u64 {
        let (run, conduct) = (self.run, &self.run.request.conduct);
        let mut text = format!(
            "{} {:x} {:?}",
            run.request.scope.fingerprint,
            run.runtime.version,
            (conduct.timeout, conduct.memory_limit, conduct.wants_sandbox)
        );
        for test in self.tests {
            let built = test.launch.command.last().filter(|_| test.judge == crate::model::Judge::Summary);
            let time = built.and_then(|path| std::fs::metadata(path).ok()?.modified().ok());
            text += &format!("{} {} {time:?}", test.key(), test.test_type);
        }
        stable_hash(text)
    }
}

/// After a run that finished, there is nothing to resume.
pub fn forget(forges: &[Forge]) -> Result<()> {
    forges.iter().try_for_each(|forge| store::remove(&forge.folder.join("resume.json")))
}

fn is_our_output(path: &str) -> bool {
    let ours = [same_file::Handle::stdout(), same_file::Handle::stderr()];
    same_file::Handle::from_path(path).is_ok_and(|file| ours.into_iter().flatten().any(|output| output == file))
}
