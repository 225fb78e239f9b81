//! Reads what cargo says during a build.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::process::Command;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use cargo_metadata::{CompilerMessage, Message, PackageId, Target};

use crate::build::instrument::CompileError;
use crate::build::shim::FATAL_LINTS;
use crate::build::shim::proof::PROOF_NOTE;
use crate::events::Events;
use crate::exec::process;
use crate::files::real_path;
use crate::source::CrateName;
use crate::source::workspace::{Kind, Workspace};

/// Cargo's lines that are worth passing on while it works.
const PROGRESS: [&str; 4] = ["Compiling", "Blocking", "Downloading", "Updating"];
/// Cargo's words for a fault in the command line, as against one in the project.
const USAGE_ERRORS: [&str; 9] = [
    "target named",
    "target matches pattern",
    "no library targets",
    "not contain this feature",
    "not contain these features",
    "none of the selected packages",
    "does not have the feature",
    "is not defined",
    "requires the features",
];

/// One target can be built several times: as a test, for the host, with other features.
#[derive(Default)]
struct Builds {
    files: BTreeSet<Vec<Utf8PathBuf>>,
    proofs: BTreeSet<String>,
}

pub struct Messages<'a> {
    workspace: &'a Workspace,
    overlay: Utf8PathBuf,
    pub has_succeeded: bool,
    pub was_fresh: bool,
    pub is_optimised: bool,
    pub dependency_count: u32,
    /// What was built from a registry or from git, and so is the same wherever the workspace is.
    pub dependency_files: Vec<Utf8PathBuf>,
    members: BTreeMap<(CrateName, Kind), Builds>,
    pub binaries: Option<Utf8PathBuf>,
    /// The members' programs, examples and libraries for other languages.
    pub products: BTreeSet<Utf8PathBuf>,
    /// What was built from local code that the compiler's proofs do not cover: path dependencies, and native libraries.
    pub local_products: BTreeSet<Utf8PathBuf>,
    /// For the file name of each test executable: its package's id, and its target's kind and name.
    pub tests: HashMap<String, (String, Kind, String)>,
    pub fatal_lints: Vec<CompileError>,
    errors: Vec<CompileError>,
    rendered: Vec<String>,
    cargo_said: String,
}

impl<'a> Messages<'a> {
    pub fn new(workspace: &'a Workspace, overlay: Utf8PathBuf) -> Self {
        Messages {
            workspace,
            overlay,
            has_succeeded: true,
            was_fresh: true,
            is_optimised: false,
            dependency_count: 0,
            dependency_files: Vec::new(),
            members: BTreeMap::new(),
            binaries: None,
            products: BTreeSet::new(),
            local_products: BTreeSet::new(),
            tests: HashMap::new(),
            fatal_lints: Vec::new(),
            errors: Vec::new(),
            rendered: Vec::new(),
            cargo_said: String::new(),
        }
    }

    /// The proof of each build of a member's crate, or `None` where it has named none.
    pub fn proofs(&self) -> impl Iterator<Item = (&CrateName, Option<&String>)> {
        let mut found = Vec::new();
        for ((name, _), Builds { files, proofs }) in &self.members {
            for proof in proofs {
                found.push((name, Some(proof)));
            }
            if proofs.len() < files.len() {
                found.push((name, None));
            }
        }
        found.into_iter()
    }

    /// Runs cargo.
    pub fn follow(&mut self, command: &mut Command, events: Events) -> Result<()> {
        let mut said = String::new();
        let status = process::run_tool(
            command,
            |line| {
                if let Ok(message) = serde_json::from_str(line) {
                    self.take(message);
                }
            },
            |line| match line
                .trim_start()
                .split_once(' ')
                .filter(|(verb, _)| PROGRESS.contains(verb))
            {
                Some((verb, what)) => events.status(verb, what),
                None => said.extend([line, "\n"]),
            },
        )?;
        self.cargo_said = said;
        self.has_succeeded = status.success();
        Ok(())
    }

    /// Returns the compiler's errors and all the output.
    /// Fails on a usage error or a full disk, which no repair can fix.
    pub fn into_rejection(self) -> Result<(Vec<CompileError>, String)> {
        let cargo_said = self
            .cargo_said
            .find("error")
            .map_or(&*self.cargo_said, |at| &self.cargo_said[at..])
            .trim();
        let headline = cargo_said.lines().next().unwrap_or_default();
        if self.errors.is_empty() && USAGE_ERRORS.iter().any(|words| headline.contains(words)) {
            bail!("{}", cargo_said.trim_start_matches("error: "));
        }
        let said = self.rendered.concat() + cargo_said;
        if said.contains("No space left on device") {
            bail!(
                "the disk is full; make room under `{}`\n\n{said}",
                self.workspace.target_dir
            );
        }
        Ok((self.errors, said))
    }

    fn take(&mut self, message: Message) {
        match message {
            Message::CompilerMessage(message) => self.take_diagnostic(&message),
            Message::BuildScriptExecuted(script) if script.package_id.repr.starts_with("path+") => {
                let folders = script.linked_paths.iter().map(|path| {
                    path.as_str()
                        .split_once('=')
                        .map_or(path.as_str(), |it| it.1)
                });
                let files = folders
                    .flat_map(|folder| Utf8Path::new(folder).read_dir_utf8())
                    .flatten()
                    .flatten();
                let is_linked = |name: &str| {
                    script.linked_libs.iter().any(|it| {
                        it.as_str()
                            .rsplit('=')
                            .next()
                            .is_some_and(|it| name.contains(it))
                    })
                };
                self.local_products.extend(
                    files
                        .filter(|file| is_linked(file.file_name()))
                        .map(|file| file.into_path()),
                );
            }
            Message::BuildScriptExecuted(script) => self.dependency_files.push(script.out_dir),
            Message::CompilerArtifact(artifact) => {
                self.was_fresh &= artifact.fresh;
                let is_foreign = self
                    .crate_name(&artifact.package_id, &artifact.target)
                    .is_none();
                self.dependency_count += u32::from(is_foreign);
                if !artifact.package_id.repr.starts_with("path+") {
                    self.dependency_files
                        .extend(artifact.filenames.first().cloned());
                }
                self.is_optimised |=
                    !is_foreign && artifact.profile.test && artifact.profile.opt_level != "0";
                if is_foreign && artifact.package_id.repr.starts_with("path+") {
                    // The metadata stands for all the source, and is the same each time that is built.
                    let metadata = artifact
                        .filenames
                        .iter()
                        .find(|file| file.extension() == Some("rmeta"));
                    self.local_products
                        .extend(metadata.or(artifact.filenames.first()).cloned());
                }
                if let Some(builds) = self.builds_of(&artifact.package_id, &artifact.target) {
                    builds.files.insert(artifact.filenames.clone());
                    for path in artifact.filenames {
                        if !artifact.profile.test
                            && !matches!(path.extension(), Some("rlib" | "rmeta"))
                        {
                            self.products.insert(path);
                        }
                    }
                }
                let Some(path) = artifact.executable else {
                    return;
                };
                let kind = Kind::of(&artifact.target);
                if kind == Kind::Bin && !artifact.profile.test {
                    self.binaries = path.parent().map(Utf8Path::to_owned);
                } else if let Some(name) = path.file_name() {
                    self.tests.insert(
                        name.to_owned(),
                        (artifact.package_id.repr, kind, artifact.target.name),
                    );
                }
            }
            _ => {}
        }
    }

    fn crate_name(&self, package: &PackageId, target: &Target) -> Option<CrateName> {
        let member = self
            .workspace
            .packages
            .iter()
            .find(|member| member.id == package.repr)?;
        Some(CrateName {
            package: member.name.clone(),
            name: target.name.replace('-', "_"),
        })
    }

    fn builds_of(&mut self, package: &PackageId, target: &Target) -> Option<&mut Builds> {
        let name = self.crate_name(package, target)?;
        let kind = Kind::of(target);
        (kind != Kind::BuildScript).then(|| self.members.entry((name, kind)).or_default())
    }

    fn take_diagnostic(
        &mut self,
        CompilerMessage {
            message,
            package_id,
            target,
            ..
        }: &CompilerMessage,
    ) {
        let in_crate = self.crate_name(package_id, target).unwrap_or_default();
        if let Some(id) = message.message.strip_prefix(PROOF_NOTE) {
            if let Some(builds) = self.builds_of(package_id, target) {
                builds.proofs.insert(id.to_owned());
            }
        } else if message.level == DiagnosticLevel::Warning
            && message
                .code
                .as_ref()
                .is_some_and(|code| FATAL_LINTS.contains(&&*code.code))
        {
            self.fatal_lints.push(self.error(message, in_crate));
        } else if matches!(message.level, DiagnosticLevel::Error | DiagnosticLevel::Ice) {
            self.errors.push(self.error(message, in_crate));
            // A library and its unit tests report the same error.
            if let Some(text) = &message.rendered
                && !self.rendered.contains(text)
            {
                self.rendered.push(text.clone());
            }
        }
    }

    fn error(&self, diagnostic: &Diagnostic, in_crate: CrateName) -> CompileError {
        let places = spans(diagnostic)
            .filter_map(|span| Some((self.source(&span.file_name)?, span.byte_start as usize)));
        CompileError {
            message: diagnostic.message.clone(),
            places: places.collect(),
            code: diagnostic.code.as_ref().map(|code| code.code.clone()),
            in_crate,
        }
    }

    /// The user's file that the compiler means.
    fn source(&self, name: &str) -> Option<Utf8PathBuf> {
        let outside = name.strip_prefix(self.overlay.as_str()).unwrap_or(name);
        real_path(&self.workspace.root.join(outside)).ok()
    }
}

/// The primary spans, then the others, each followed by the macro calls that it came from.
fn spans(diagnostic: &Diagnostic) -> impl Iterator<Item = &DiagnosticSpan> {
    let primary = diagnostic.spans.iter().filter(|span| span.is_primary);
    let secondary = diagnostic.spans.iter().filter(|span| !span.is_primary);
    let notes = diagnostic
        .children
        .iter()
        .filter(|child| child.level == DiagnosticLevel::Note)
        .flat_map(|note| &note.spans);
    primary
        .chain(secondary)
        .chain(notes)
        .flat_map(with_macro_calls)
}

fn with_macro_calls(span: &DiagnosticSpan) -> impl Iterator<Item = &DiagnosticSpan> {
    std::iter::successors(Some(span), |span| Some(&span.expansion.as_ref()?.span))
}
