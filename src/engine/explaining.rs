//! `--explain` and `--damage`: one more build, which watches values, for the few functions that are findings.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::scene::{Case, Found, MOST_TESTS, Scene};
use super::session::Session;
use super::watcher::Watcher;
use crate::analysis::Analysis;
use crate::deep::{self, Settings};
use crate::explain::sites;
use crate::instrument::{self, Plan};
use crate::model::{ALL, DOC, FunctionKey, Switch, TestKey, counted, stable_hash};
use crate::report::model::{self as json, ChangeStatus, Report, TrialResult};
use crate::report::{findings, show};
use crate::{parallel, verdict};

impl Session<'_> {
    pub(super) fn explain(&self, analysis: &mut Analysis, first: &Plan, deep: Option<&Settings>) -> Result<()> {
        let (inventory, options, mut report) =
            (&self.project.inventory, &self.request.options, verdict::report(analysis));
        self.gates.mark(&mut report);
        self.events.enter("instrument");
        let mut build = self.build_in("explain");
        build.with_binaries |= options.damage.is_some();
        let mut memory = self.memory(&build, first.sites.len());
        let mut plan = Plan::of_guards(inventory, &self.project.values, &mut memory);
        plan.set_repairs(&first.repairs());
        let mut cases = self.findings(&report, &mut memory);
        if let Some(settings) = deep {
            cases.extend(self.survivors(&report, settings, &mut plan, &mut memory));
        }
        if cases.is_empty() {
            return Ok(());
        }
        if options.explains {
            sites::add_watching(
                &mut plan,
                inventory,
                &cases.iter().map(|case| case.key.clone()).collect(),
                &mut memory,
            );
        }
        let needed: HashSet<&TestKey> =
            cases.iter().filter(|_| options.explains).flat_map(|case| &case.tests).collect();
        let doctests = analysis.tests.iter().filter(|test| test.target == DOC && needed.contains(&test.key()));
        build.only_doctests = Some(doctests.map(|test| test.name.clone()).collect());
        let mut built = self.build(&build, &mut plan, memory)?;
        built.suite.tests.retain(|test| needed.contains(&test.key()));
        built.suite.tests.extend(self.damage_command(&built)?);
        let baselines = self.baselines(&build, &plan, &mut built)?;

        let scene = Scene::new(inventory, &plan, &built.suite.tests, &baselines);
        let (facilities, folder) = (built.executor.facilities, &self.places.boards);
        let mut watchers: Vec<Watcher> =
            built.workers.iter_mut().take(self.jobs()).map(|worker| Watcher { worker, facilities, folder }).collect();
        if options.damage.is_some() {
            self.measure_damage(analysis, &cases, &scene, &mut watchers)?;
        }
        if !options.explains {
            return Ok(());
        }
        self.events.enter("explain");
        let (findings, survivors): (Vec<&Case>, Vec<&Case>) = cases.iter().partition(|case| case.change.is_none());
        self.events.start("Watching", counted(findings.len(), "finding"), cases.len());
        let batteries = parallel::map(&mut watchers, &survivors, |watcher, case| {
            scene.battery_of(case, watcher).inspect(|_| self.events.advance())
        });
        for (case, battery) in survivors.iter().zip(batteries) {
            analysis.functions[case.function].changes[case.change.unwrap_or_default()].battery = Some(battery?);
        }
        let found = parallel::map(&mut watchers, &findings, |watcher, case| {
            scene.watch(case, watcher).inspect(|_| self.events.advance())
        });
        let mut found = found.into_iter().collect::<Result<Vec<Found>>>()?;
        drop(watchers);
        drop(scene);
        let super::build::Built { suite, workers, executor, .. } = built;
        drop((workers, executor));
        self.prove(&mut found, build, plan, &suite.tests, &baselines)?;
        for (case, Found { explanation, mut files, .. }) in findings.iter().zip(found) {
            let record = &mut analysis.functions[case.function];
            files.push(record.file.clone());
            record.explained_from = files
                .into_iter()
                .filter_map(|name| Some((name.clone(), stable_hash(&inventory.file(&name)?.text))))
                .collect();
            record.explanation = Some(Box::new(explanation));
        }
        Ok(())
    }

    fn findings(&self, report: &Report, memory: &mut instrument::Memory) -> Vec<Case> {
        let is_asked_for = matches!(self.request.narrowing, Some(super::Narrowing::Function(_)));
        let mut types: HashMap<&str, &str> = HashMap::new();
        for finding in findings::findings(report) {
            if is_asked_for || finding.is_worth_explaining(report) {
                let is_of_all = finding.function.verdict(ALL) == finding.verdict;
                types.entry(&finding.function.id).or_insert(if is_of_all { ALL } else { finding.test_types[0] });
            }
        }
        let case = |(at, function): (usize, &json::Function)| {
            let test_type = *types.get(&*function.id)?;
            let passing =
                (0..).zip(&function.replacements).filter(|(_, it)| it.result(test_type) == Some(TrialResult::Passed));
            let slots = vec![memory.slot(&function.id)];
            Some(Case {
                function: at,
                change: None,
                key: function.id.as_str().into(),
                switches: passing.map(|(choice, _)| Switch { slots: slots.clone(), choice }).collect(),
                test_type: test_type.to_owned(),
                tests: show::best_placed(report, function, test_type)
                    .into_iter()
                    .map(json::Test::key)
                    .take(MOST_TESTS + 1)
                    .collect(),
            })
        };
        report.functions.iter().enumerate().filter_map(case).collect()
    }

    /// Adds a switch for each to the plan.
    fn survivors(
        &self,
        report: &Report,
        settings: &Settings,
        plan: &mut Plan,
        memory: &mut instrument::Memory,
    ) -> Vec<Case> {
        let inventory = &self.project.inventory;
        let mut known = HashMap::new();
        for (at, function) in report.functions.iter().enumerate() {
            for (position, change) in
                function.changes.iter().enumerate().filter(|(_, it)| it.status(ALL) == ChangeStatus::Survived)
            {
                known.insert(
                    (FunctionKey::from(&*function.id), change.bytes.start, change.replacement.clone()),
                    (at, position),
                );
            }
        }
        let identity = |change: &deep::Change| {
            let (file, record) =
                (&inventory.files[change.file], deep::describe(change, &inventory.files[change.file].text));
            (change.function(inventory).key(&file.name), record.bytes.start, record.replacement)
        };
        let mut changes = deep::changes(inventory, &known.keys().map(|(key, ..)| key.clone()).collect(), settings);
        changes.retain(|change| known.contains_key(&identity(change)));
        let sites = deep::switches(inventory, &changes, memory);
        let case = |(change, site): (&deep::Change, &instrument::Site)| {
            let identity = identity(change);
            let (function, position) = known[&identity];
            let tests = show::best_placed(report, &report.functions[function], ALL)
                .into_iter()
                .map(json::Test::key)
                .take(1)
                .collect();
            let switches = vec![Switch { slots: vec![site.slot], choice: 0 }];
            Case { function, change: Some(position), key: identity.0, switches, test_type: ALL.to_owned(), tests }
        };
        let cases = changes.iter().zip(&sites).map(case).collect();
        plan.sites.extend(sites);
        cases
    }
}
