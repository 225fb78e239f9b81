//! The repair loop: builds, steps down what the compiler rejects, and builds again.

use std::collections::HashSet;

use anyhow::{Result, bail};
use camino::Utf8PathBuf;

use super::Run;
use crate::compile::{Artifacts, Forge, Outcome};
use crate::instrument::{Complaint, Memory, Plan, Reach};
use crate::lab::{self, Lab, Lane, Strays};
use crate::model::Slot;
use crate::suite::Suite;
use crate::{process, store};

pub struct Built {
    pub compiled: HashSet<Slot>,
    pub suite: Suite,
    // Before the lab, so that the launchers end before its folders go.
    pub lanes: Vec<Lane>,
    pub lab: Lab,
}

impl Run<'_> {
    pub(super) fn build(&self, forge: &Forge, plan: &mut Plan, mut memory: Memory) -> Result<Built> {
        let inventory = &self.project.inventory;
        memory.recall_repairs(plan, inventory);
        // The slots are in the build from here on, however it ends.
        store::keep(&forge.folder.join("memory.json"), &memory)?;
        let writable = self.writable();
        loop {
            let artifacts = self.compile(forge, plan)?;
            self.events.enter("list tests");
            let lab = self.open_lab(forge, &artifacts, writable.clone(), memory.slot_count())?;
            let mut lanes = lab.lanes(self.workers())?;
            let suite = self.tests_to_run(forge, &artifacts, (&lab, &mut lanes))?;
            // A doctest can be the only code that evaluates a `const fn` at compile time.
            if plan.repair(inventory, &[], &self.doctest_complaints(&suite), Reach::OurText).is_empty() {
                memory.note_repairs(plan, inventory);
                store::keep(&forge.folder.join("memory.json"), &memory)?;
                return Ok(Built { compiled: artifacts.compiled, suite, lab, lanes });
            }
        }
    }

    fn compile(&self, forge: &Forge, plan: &mut Plan) -> Result<Artifacts> {
        let inventory = &self.project.inventory;
        let mut reach = Reach::OurText;
        loop {
            let renderings = plan.render(inventory);
            forge.lay(inventory, &renderings)?;
            self.events.enter("build");
            let (complaints, said) = match forge.build(self.command_types().next().is_some(), self.events)? {
                Outcome::Built(artifacts) => {
                    // Those sites are in the build, and it is enough never to switch them on.
                    plan.repair(inventory, &renderings, &artifacts.fatal_lints, Reach::OurText);
                    return Ok(artifacts);
                }
                Outcome::Rejected(complaints, said) => (complaints, said),
            };
            let was_configured: Vec<bool> = plan.sites.iter().map(|site| site.current().is_configured).collect();
            let mut repaired = plan.repair(inventory, &renderings, &complaints, reach);
            if repaired.is_empty() && reach == Reach::OurText {
                forge.check_unchanged(self.events)?;
                reach = Reach::Anywhere;
                // A build script has written into the source folder, and that may be all we lacked.
                if self.copy.restore()? {
                    continue;
                }
                repaired = plan.repair(inventory, &renderings, &complaints, reach);
            }
            if repaired.is_empty() {
                bail!(
                    "`cargo test` builds this project, but our build of it fails\n\n{said}\n\n\
                     help: delete `target/discover` and try again; if that does not help, please report it"
                );
            }
            for (site, complaint) in repaired.iter().filter(|(site, _)| was_configured[**site]) {
                self.events.warn(format!(
                    "the configured value does not compile in {}: {}",
                    plan.sites[*site].key, complaint.message
                ));
            }
            let first = repaired
                .iter()
                .next()
                .map(|(site, complaint)| format!("{}: {}", plan.sites[*site].key, complaint.message));
            let more = if repaired.len() > 1 { format!(" (and {} more)", repaired.len() - 1) } else { String::new() };
            self.events.detail(format!("the compiler rejected {}{more}", first.unwrap_or_default()));
        }
    }

    fn doctest_complaints(&self, suite: &Suite) -> Vec<Complaint> {
        let complaints = suite.broken.iter().flat_map(|(name, output)| {
            let file = self.project.workspace.root.join(name.split(" - ").next().unwrap_or_default());
            let messages = output.lines().filter_map(|line| line.strip_prefix("error[E0015]: "));
            messages.map(move |message| Complaint {
                message: message.to_owned(),
                places: vec![(file.clone(), 0)],
                package: String::new(),
            })
        });
        complaints.collect()
    }

    /// `None` without a sandbox.
    fn writable(&self) -> Option<Vec<Utf8PathBuf>> {
        let wanted = self.request.conduct.wants_sandbox;
        if wanted && !process::has_sandbox() {
            self.events.warn(
                "this system has no Landlock, so tests can write wherever you can; `--no-sandbox` hides this warning",
            );
            return None;
        }
        let configured = &self.project.config.writable;
        for path in configured.iter().filter(|path| wanted && !path.exists()) {
            self.events.warn(format!(
                "`{path}` in `writable` does not exist, so it cannot be opened to tests; name the folder that holds it"
            ));
        }
        wanted.then(|| configured.clone())
    }

    fn open_lab(
        &self,
        forge: &Forge,
        artifacts: &Artifacts,
        mut writable: Option<Vec<Utf8PathBuf>>,
        slots: usize,
    ) -> Result<Lab> {
        let out_dirs =
            artifacts.executables.iter().filter_map(|executable| executable.launch.env.get("OUT_DIR")?.as_ref());
        writable.iter_mut().for_each(|paths| paths.extend(out_dirs.clone().map(Utf8PathBuf::from)));
        let conduct = &self.request.conduct;
        let settings = lab::Settings {
            boards: self.store.path("boards"),
            slots,
            jobs: self.jobs(),
            writable,
            timeout: conduct.timeout,
            memory_limit: conduct.memory_limit,
        };
        let mut copy = self.copy.clone();
        copy.binaries = Some(forge.output());
        let strays = Strays::named_in(self.project.inventory.files.iter().map(|file| file.text.as_str()));
        Lab::new(settings, copy, &self.project.workspace.root, strays)
    }
}
