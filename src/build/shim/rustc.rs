//! Compiles a workspace member from the overlay, with the runtime, and leaves a proof of what went into it.

use crate::build::instrument::Expanded;
use crate::runtime::protocol::EXPANSION_VARIABLE;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::proof::{Hashes, PROOF_NOTE, Proof};
use super::record::{command, pass_on};
use super::settings::is_guest;
use super::{Member, Role, Settings, argfile};
use crate::exec::Slot;
use crate::exec::mirror::mirrored;
use crate::files::{self, real_path};
use crate::hash::{hash_of, stable_hash};
use crate::runtime::protocol::OVERLAY_PACKAGE_VARIABLE;
use crate::source::CrateName;

/// Lints that stop a plain build. A change that trips one does not compile, though we let it through.
pub const FATAL_LINTS: [&str; 2] = ["arithmetic_overflow", "unconditional_panic"];

const SLOW_BUILD: Duration = Duration::from_secs(2);
/// Ends the dep-info file of a crate that has taken that long.
const SLOW_MARK: &str = "# slow to build\n";

/// One run of the compiler, as cargo asks for it.
struct Invocation<'a> {
    settings: &'a Settings,
    /// The user's wrappers, and last the compiler.
    programs: Vec<OsString>,
    arguments: Vec<String>,
}

/// Acts as cargo's outermost wrapper, so that the user's own, such as sccache, see the code that is really compiled.
pub fn wrap(settings: &Settings, words: &[OsString]) -> Result<ExitCode> {
    let is_for_member = words
        .first()
        .is_some_and(|first| Role::of(first.as_ref()) == Some(Role::Rustc));
    let words = &words[usize::from(is_for_member)..];
    let wrappers = settings.wrappers.for_all.iter().chain(if is_for_member {
        &settings.wrappers.for_members
    } else {
        &None
    });
    let line: Vec<OsString> = wrappers
        .map(OsString::from)
        .chain(words.iter().cloned())
        .collect();
    let (programs, arguments) = line.split_at((line.len() - words.len() + 1).min(line.len()));
    let invocation = Invocation {
        settings,
        programs: programs.to_vec(),
        arguments: argfile::expand(arguments)?,
    };
    if is_guest() || invocation.after("--out-dir").is_none() {
        return pass_on(&mut command(&line)?);
    }
    match invocation.member() {
        Some(member) if is_for_member => invocation.compile(member),
        // A build script, or a crate from elsewhere, can still depend on a member.
        _ => {
            pass_on(command(&line)?.arg(settings.runtime.search_flag(invocation.after("--target"))))
        }
    }
}

impl<'a> Invocation<'a> {
    fn after(&self, flag: &str) -> Option<&str> {
        let joined = self
            .arguments
            .iter()
            .find_map(|word| word.strip_prefix(flag)?.strip_prefix('='));
        self.arguments
            .windows(2)
            .find(|pair| pair[0] == flag)
            .map(|pair| pair[1].as_str())
            .or(joined)
    }

    /// The member that has one of the arguments as the root file of a target, unless that is its build script.
    fn member(&self) -> Option<&'a Member> {
        let folder = real_path(std::env::var("CARGO_MANIFEST_DIR").ok()?.as_ref()).ok()?;
        let member = self
            .settings
            .members
            .iter()
            .find(|member| member.folder == folder)?;
        self.root_of(member).map(|_| member)
    }

    fn root_of(&self, member: &Member) -> Option<usize> {
        self.arguments.iter().position(|word| {
            !word.starts_with('-')
                && real_path(word.as_ref()).is_ok_and(|path| member.roots.contains(&path))
        })
    }

    fn compile(mut self, member: &Member) -> Result<ExitCode> {
        let settings = self.settings;
        let name = self
            .after("--crate-name")
            .context("cargo named no crate")?
            .to_owned();
        let suffix = self
            .arguments
            .iter()
            .find_map(|argument| argument.strip_prefix("extra-filename="))
            .unwrap_or_default();
        let dep_info = Utf8Path::new(self.after("--out-dir").unwrap_or_default())
            .join(format!("{name}{suffix}.d"));
        let id = format!("{:016x}", stable_hash(dep_info.as_str()));
        let proof_file = settings.proofs.join(&id);
        files::remove(&proof_file)?;

        // Incremental state makes a build a third slower. It repays that only if the crate is large, or is sure to be built again.
        let was_slow =
            std::fs::read_to_string(&dep_info).is_ok_and(|text| text.ends_with(SLOW_MARK));
        if !(was_slow || settings.is_built_again)
            && let Some(at) = self
                .arguments
                .iter()
                .position(|word| word.starts_with("incremental="))
        {
            self.arguments.drain(at.saturating_sub(1)..=at);
        }
        let flags = self.hash_of_arguments();
        let is_test = self.arguments.iter().any(|word| word == "--test");
        let is_plain = !is_test
            && settings.without_std.contains(&CrateName {
                package: member.name.clone(),
                name,
            });
        let mut folder = real_path(Utf8Path::new("."))?;
        if !is_test {
            writeln!(
                super::record::locked(&settings.libraries)?,
                "{}",
                dep_info.with_extension("")
            )?;
        }
        if is_plain {
            self.arguments = self.with_plain_libraries();
        } else {
            if !is_test && !settings.without_std.is_empty() {
                self.compile_plain_twin()?;
            }
            folder = mirrored(&settings.overlay, &folder);
            self.add_runtime(member)?;
        }
        let mut rustc = self.into_command(
            member,
            &settings.proofs.with_file_name("arguments").join(&id),
        )?;
        let started = Instant::now();
        let code = pass_on(rustc.current_dir(&folder))?;
        if code == ExitCode::SUCCESS {
            let mark = if was_slow || started.elapsed() > SLOW_BUILD {
                SLOW_MARK
            } else {
                ""
            };
            let read = DepInfo::read(&fs_err::read_to_string(&dep_info)?, &proof_file);
            files::write(&dep_info, format!("{}{mark}", read.rewritten))?;
            Proof {
                time: started.elapsed(),
                ..read.into_proof(settings, &folder, flags)
            }
            .write(&proof_file)?;
            announce_proof(&id);
        }
        Ok(code)
    }

    /// Compiles the user's own code once more, for the members that may not be linked with the runtime even through a
    /// dependency. Any error shows in the real compilation.
    fn compile_plain_twin(&self) -> Result<()> {
        let mut arguments = self.with_plain_libraries();
        let is_library = self
            .after("--crate-type")
            .is_some_and(|kind| ["lib", "rlib"].contains(&kind));
        if is_library && let Some(at) = arguments.iter().position(|word| word == "--out-dir") {
            fs_err::create_dir_all(self.plain_folder())?;
            arguments[at + 1] = self.plain_folder().into();
            command(&self.programs)?
                .args(arguments)
                .arg("--cap-lints=allow")
                .output()?;
        }
        Ok(())
    }

    /// The arguments, with each member's library as it is without the runtime.
    fn with_plain_libraries(&self) -> Vec<String> {
        let folder = self.plain_folder();
        let plain = |word: &String| {
            let (name, path) = word.split_once('=')?;
            let twin = folder.join(Utf8Path::new(path).file_name()?);
            twin.is_file().then(|| format!("{name}={twin}"))
        };
        let words = self
            .arguments
            .iter()
            .map(|word| plain(word).unwrap_or_else(|| word.clone()));
        words.chain([format!("-Ldependency={folder}")]).collect()
    }

    fn plain_folder(&self) -> Utf8PathBuf {
        self.settings.proofs.with_file_name("without-runtime")
    }

    /// Leaves out the arguments that can differ between two builds of the same code.
    fn hash_of_arguments(&self) -> u64 {
        let lasting: Vec<&String> = self
            .arguments
            .iter()
            .filter(|word| !is_transient(word))
            .collect();
        hash_of(&lasting)
    }

    fn add_runtime(&mut self, member: &Member) -> Result<()> {
        let Settings {
            overlay, runtime, ..
        } = self.settings;
        // Cargo names the root file by an absolute path if the member is outside the workspace's folder.
        if let Some(at) = self
            .root_of(member)
            .filter(|at| Path::new(&self.arguments[*at]).is_absolute())
        {
            self.arguments[at] = mirrored(overlay, &real_path(self.arguments[at].as_ref())?).into();
        }
        let target = self.after("--target").map(String::from);
        let rustc = PathBuf::from(self.programs.last().context("cargo named no compiler")?);
        let libraries = runtime.build(&rustc, target.as_deref())?;
        self.arguments.extend(
            libraries
                .iter()
                .map(|library| format!("--extern=discover_rt={library}")),
        );
        self.arguments.push(runtime.search_flag(target.as_deref()));
        self.arguments.push(format!(
            "--remap-path-prefix={overlay}={}",
            std::path::MAIN_SEPARATOR
        ));
        Ok(())
    }

    fn into_command(mut self, member: &Member, argfile: &Utf8Path) -> Result<Command> {
        let settings = self.settings;
        if self.after("--cap-lints").is_none() {
            self.arguments.push("--cap-lints=allow".to_owned());
        }
        self.arguments
            .extend(FATAL_LINTS.map(|lint| format!("--force-warn={lint}")));
        if !settings.keeps_debug_info && !self.arguments.iter().any(|word| word == "-g") {
            self.arguments
                .extend(["-Cdebuginfo=0", "-Cstrip=debuginfo"].map(String::from));
        }
        let mut rustc = command(&self.programs)?;
        rustc.args(argfile::shorten(self.arguments, argfile)?);
        rustc.env("CARGO_DISCOVER_BOARDS", &settings.runtime.boards);
        rustc.env(
            OVERLAY_PACKAGE_VARIABLE,
            mirrored(&settings.overlay, &member.folder),
        );
        if settings.is_for_copy {
            let variables = std::env::vars_os().filter(|(name, _)| name != "PWD");
            rustc.envs(variables.filter_map(|(name, value)| {
                Some((name, settings.copy.counterpart(value.to_str()?)?))
            }));
        }
        if std::env::var_os("CARGO_TARGET_TMPDIR").is_some() {
            rustc.env("CARGO_TARGET_TMPDIR", &settings.target_tmp);
        }
        Ok(rustc)
    }
}

/// What the compiler says that it read.
#[derive(Debug, Default, PartialEq)]
struct DepInfo {
    inputs: Vec<Utf8PathBuf>,
    slots: Vec<Slot>,
    expansions: Vec<Expanded>,
    /// The values of the environment variables that are not ours.
    paths: Vec<String>,
    /// The file's new text. It names the proof as one more input, and omits our variables, which cargo would take
    /// to have changed.
    rewritten: String,
}

impl DepInfo {
    /// `folder` is where the compiler ran, and `flags` is a hash of its arguments.
    fn into_proof(self, settings: &Settings, folder: &Utf8Path, flags: u64) -> Proof {
        let mut hashes = Hashes::default();
        let inputs = self
            .inputs
            .iter()
            .map(|input| folder.join(input))
            .map(|path| (path.clone(), hashes.of(&path)));
        let knows_its_path = self
            .paths
            .iter()
            .any(|path| settings.copy.counterpart(path).is_some());
        Proof {
            settings: settings.hash(),
            flags: hash_of(&(flags, &self.paths)),
            inputs: inputs.collect(),
            slots: self.slots,
            expansions: self.expansions,
            time: Duration::ZERO,
            knows_its_path,
        }
    }

    fn read(text: &str, proof: &Utf8Path) -> DepInfo {
        let mut read = DepInfo::default();
        for line in text.lines() {
            let variable = line.strip_prefix("# env-dep:");
            read.expansions.extend(
                variable.and_then(|it| Expanded::read(it.strip_prefix(EXPANSION_VARIABLE)?)),
            );
            if let Some(own) =
                variable.and_then(|variable| variable.strip_prefix("CARGO_DISCOVER_"))
            {
                read.slots.extend(
                    own.strip_prefix("SITE_")
                        .and_then(|slot| slot.parse().ok())
                        .map(Slot),
                );
                continue;
            }
            read.paths.extend(
                variable
                    .and_then(|it| it.split_once('='))
                    .map(|(_, value)| value.replace("\\\\", "\\")),
            );
            let is_first = read.rewritten.is_empty();
            read.rewritten += line;
            if is_first && let Some((_, inputs)) = line.split_once(": ") {
                read.inputs = inputs
                    .replace("\\ ", "\0")
                    .split(' ')
                    .map(|input| input.replace('\0', " ").into())
                    .collect();
                read.rewritten += &format!(" {}", proof.as_str().replace(' ', "\\ "));
            }
            read.rewritten.push('\n');
        }
        read
    }
}

fn is_transient(argument: &str) -> bool {
    argument == "-C"
        || argument.starts_with("incremental=")
        || argument.starts_with("--diagnostic-width")
}

/// Names the proof in a compiler note, which cargo passes on to us.
fn announce_proof(id: &str) {
    let note = serde_json::json!({
        "$message_type": "diagnostic", "level": "note", "message": format!("{PROOF_NOTE}{id}"), "rendered": "",
        "spans": [], "children": [],
    });
    eprintln!("{note}");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dep_info_gains_the_proof_and_gives_up_the_slots() {
        let text = "/o/a.d: src/my\\ lib.rs /gen/x.rs\n\n# env-dep:CARGO_DISCOVER_SITE_7\n# env-dep:HOME=/h\n";
        let expected = DepInfo {
            expansions: Vec::new(),
            inputs: vec!["src/my lib.rs".into(), "/gen/x.rs".into()],
            slots: vec![Slot(7)],
            paths: vec!["/h".to_owned()],
            rewritten: "/o/a.d: src/my\\ lib.rs /gen/x.rs /the\\ proof\n\n# env-dep:HOME=/h\n"
                .to_owned(),
        };
        assert_eq!(DepInfo::read(text, "/the proof".into()), expected);
    }
}
