//! What a run takes from the ones before it.

use std::collections::HashMap;

use anyhow::Result;

use super::Narrowing;
use super::build::Built;
use super::session::{Session, noticers};
use crate::analysis::{Analysis, FunctionRecord, Inputs};
use crate::baseline::Baselines;
use crate::files::{self, real_path};
use crate::gate::accepted;
use crate::instrument::Plan;
use crate::model::{FunctionKey, PassRule, Test, counted, stable_hash};
use crate::reuse::{Basis, Memo, Surroundings};
use crate::trial::Subject;

const MEMO_FILE: &str = "outcomes.json";

impl Session<'_> {
    /// The outcomes of earlier runs that still hold.
    pub(super) fn memo(&self, inputs: &Inputs, plan: &Plan, built: &Built, baselines: &Baselines) -> Memo {
        let (workspace, inventory) = (self.project.workspace, &self.project.inventory);
        let mut others = workspace.other_files(&inputs.files, &built.artifacts.path_dependencies);
        others.extend(inputs.files.clone());
        let outputs =
            self.request.options.outputs.iter().filter_map(|path| Some(workspace.relative(&real_path(path).ok()?)));
        for name in
            outputs.chain([accepted::FILE_NAME.to_owned()]).chain(inventory.files.iter().map(|it| it.name.clone()))
        {
            others.remove(&name);
        }
        let limits = (self.timeout(), self.memory_limit(), built.executor.facilities.way);
        let text = |word: std::ffi::OsString| word.to_string_lossy().into_owned();
        let surroundings = Surroundings {
            setting: format!("{limits:?} {:?} {:?} {others:?}", self.toolchain.runner, built.artifacts.basis),
            variables: std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect(),
            run_in_build: workspace.packages.iter().filter(|it| it.runs_in_build).map(|it| it.name.as_str()).collect(),
        };
        let basis = Basis::of(inventory, plan, &built.suite.tests, &surroundings);
        let memo: Memo = files::recall(&self.store.own_path(MEMO_FILE)).unwrap_or_default();
        memo.on(basis, baselines, self.request.options.is_fresh)
    }

    pub(super) fn keep(&self, memo: &Memo) -> Result<()> {
        files::keep(&self.store.own_path(MEMO_FILE), memo)
    }

    /// Which tests noticed last time; and for a run that goes on from another, its outcomes and its distrust.
    pub(super) fn take_from_earlier_runs(
        &self,
        analysis: &mut Analysis,
        positions: &[usize],
        subjects: &mut [Subject],
    ) {
        let resumed = self.resumed(analysis);
        if let (true, None) = (self.request.options.resumes, resumed) {
            let was_interrupted = self.earlier.is_some_and(|runs| runs.last().is_partial);
            let why = if was_interrupted {
                "files or flags have changed since the interrupted run"
            } else {
                "there is no interrupted run to resume"
            };
            self.events.warn(format!("{why}, so this one starts afresh"));
        }
        let Some(earlier) = resumed.or(self.earlier.map(|runs| &runs.whole)) else { return };
        if resumed.is_some() || matches!(self.request.narrowing, Some(Narrowing::OnlyUnchecked)) {
            analysis.learn_from(earlier);
        }
        let new_id = earlier.ids_in(analysis);
        let known: HashMap<&FunctionKey, &FunctionRecord> = earlier.functions.iter().map(|it| (&it.key, it)).collect();
        for (at, subject) in positions.iter().zip(subjects.iter_mut()) {
            let record = &mut analysis.functions[*at];
            let Some(known) = known.get(&record.key) else { continue };
            subject.noticed_before = noticers(&known.evidence, &new_id);
            if resumed.is_some() {
                subject.outcomes.clone_from(&known.evidence.outcomes);
                subject.begun.clone_from(&known.evidence.begun);
                record.replacements.clone_from(&known.replacements);
            }
        }
        if resumed.is_some() {
            let settled = subjects.iter().filter(|subject| !subject.outcomes.is_empty()).count();
            self.events.status("Resuming", format!("with {} already settled", counted(settled, "result")));
        }
    }

    /// The interrupted run, if the user asks to go on from it and nothing has changed. It has the same tests.
    pub(super) fn resumed(&self, analysis: &Analysis) -> Option<&Analysis> {
        let last = self.earlier?.last();
        let (then, now) = (last.inputs.as_ref()?, analysis.inputs.as_ref()?);
        // A new file at the top is most likely where the first run's output went.
        let is_same = then.setting == now.setting
            && then.files.iter().all(|(file, hash)| now.files.get(file) == Some(hash))
            && now.files.keys().all(|file| then.files.contains_key(file) || !file.contains('/'));
        (self.request.options.resumes && last.is_partial && is_same).then_some(last)
    }

    /// The executables' times stand for what lies outside the workspace, since cargo rebuilds them when that changes.
    pub(super) fn inputs(&self, fingerprint: &str, tests: &[Test]) -> Inputs {
        let mut text = format!(
            "{fingerprint} {:x} {:?}",
            self.runtime.version,
            (self.timeout(), self.memory_limit(), self.wants_sandbox())
        );
        for test in tests {
            let built = if test.pass_rule == PassRule::Summary { test.launch.command.last() } else { None };
            let time = built.and_then(|path| std::fs::metadata(path).ok()?.modified().ok());
            text += &format!("{} {} {time:?}", test.key(), test.test_type);
        }
        Inputs { setting: stable_hash(text), files: self.project.workspace.snapshot() }
    }
}
