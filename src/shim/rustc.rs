//! Compiles a workspace member from the overlay, with the runtime, and says which sites it held.

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::{Settings, command, pass_on};
use crate::files;
use crate::files::real_path;
use crate::mirror::mirrored;

/// Starts a note that lists the compiled slots. Cargo keeps a crate's notes and repeats them while
/// the crate is fresh, so the list is there on every run.
pub const COMPILED_NOTE: &str = "cargo-discover compiled:";

/// Lints that stop a plain build. A change that trips one does not compile, though we let it through.
pub const FATAL_LINTS: [&str; 2] = ["arithmetic_overflow", "unconditional_panic"];

const SLOW_BUILD: Duration = Duration::from_secs(2);
/// Ends the dep-info file of a crate that has taken that long.
const SLOW_MARK: &str = "# slow to build\n";

/// Cargo does not set our variables, and would take each for changed.
const OWN_VARIABLE: &str = "# env-dep:CARGO_DISCOVER_";

pub fn compile(settings: &Settings, words: &[OsString]) -> Result<ExitCode> {
    let arguments: Vec<&str> = words.iter().filter_map(|word| word.to_str()).collect();
    let after = |flag: &str| arguments.windows(2).find(|pair| pair[0] == flag).map(|pair| pair[1]);
    // Cargo's questions, a build script and a build script's own probes are none of our business.
    let name = std::env::var("CARGO_CRATE_NAME")
        .ok()
        .filter(|name| after("--crate-name") == Some(name) && !name.starts_with("build_script_"));
    let (Some(name), Some(out_dir), Some(rustc)) = (name, after("--out-dir").map(Utf8Path::new), arguments.first())
    else {
        return pass_on(&mut command(words)?);
    };

    let runtime = settings.runtime.build(rustc.as_ref(), after("--target"))?;
    // Beside the crate, where rustdoc and the crates that depend on it look for its dependencies.
    let beside = out_dir.join(runtime.file_name().context("the runtime has no name")?);
    let library = fs_err::read(&runtime)?;
    if std::fs::read(&beside).ok().as_ref() != Some(&library) {
        files::write(&beside, library)?;
    }

    let suffix = arguments.iter().find_map(|argument| argument.strip_prefix("extra-filename=")).unwrap_or_default();
    let dep_info = out_dir.join(format!("{name}{suffix}.d"));
    let mut words = redirect_root(words, &settings.overlay)?;
    // Incremental state makes a build a third slower. It repays that only for a large crate that is built again.
    let was_slow = std::fs::read_to_string(&dep_info).is_ok_and(|text| text.ends_with(SLOW_MARK));
    if let Some(at) =
        words.iter().position(|word| word.to_string_lossy().starts_with("incremental=")).filter(|_| !was_slow)
    {
        words.drain(at - 1..=at);
    }
    let folder = mirrored(&settings.overlay, &real_path(Utf8Path::new("."))?);
    let mut rustc = command(&words)?;
    rustc.current_dir(&folder).arg(format!("--extern=discover_rt={beside}"));
    rustc.env("CARGO_DISCOVER_BOARDS", &settings.runtime.boards);
    rustc.arg(format!("--remap-path-prefix={}={}", settings.overlay, std::path::MAIN_SEPARATOR));
    if !arguments.iter().any(|argument| argument.starts_with("--cap-lints")) {
        rustc.arg("--cap-lints=allow");
    }
    rustc.args(FATAL_LINTS.map(|lint| format!("--force-warn={lint}")));
    if !settings.keeps_debug_info && !arguments.contains(&"-g") {
        rustc.args(["-Cdebuginfo=0", "-Cstrip=debuginfo"]);
    }
    for variable in ["CARGO_MANIFEST_DIR", "CARGO_MANIFEST_PATH"] {
        let in_copy = std::env::var(variable).ok().and_then(|path| settings.copy.counterpart(&path));
        rustc.envs(in_copy.map(|path| (variable, path)));
    }
    if std::env::var_os("CARGO_TARGET_TMPDIR").is_some() {
        rustc.env("CARGO_TARGET_TMPDIR", &settings.copy.target_tmp);
    }
    let started = Instant::now();
    let code = pass_on(&mut rustc)?;
    let mark = if was_slow || started.elapsed() > SLOW_BUILD { SLOW_MARK } else { "" };

    if let (ExitCode::SUCCESS, Ok(text)) = (code, std::fs::read_to_string(&dep_info)) {
        let (text, slots) = rewrite_dep_info(&text, &folder, &settings.overlay.with_file_name("stamp"));
        files::write(&dep_info, text + mark)?;
        let message = format!("{COMPILED_NOTE} {slots}");
        let note = serde_json::json!({
            "$message_type": "diagnostic", "level": "note", "message": message, "rendered": "", "spans": [], "children": [],
        });
        eprintln!("{note}");
    }
    Ok(code)
}

/// Cargo names the root file by an absolute path if the member is outside the workspace's folder.
fn redirect_root(words: &[OsString], overlay: &Utf8Path) -> Result<Vec<OsString>> {
    let mut words = words.to_vec();
    // The root follows the crate's name and edition.
    let root = words.iter_mut().skip(3).find(|word| !word.to_string_lossy().starts_with('-'));
    if let Some(root) = root.filter(|root| std::path::Path::new(root).is_absolute()) {
        *root = mirrored(overlay, &real_path(&Utf8PathBuf::try_from(std::path::PathBuf::from(&*root))?)?).into();
    }
    Ok(words)
}

/// Cargo takes the relative paths for the user's files. Adds their counterparts under `folder`, and
/// `stamp`, so that a change to those rebuilds the crate too. Also takes out the compiled slots.
fn rewrite_dep_info(text: &str, folder: &Utf8Path, stamp: &Utf8Path) -> (String, String) {
    let escaped = |path: &Utf8Path| path.as_str().replace(' ', "\\ ");
    let (mut rewritten, mut slots) = (String::new(), Vec::new());
    for line in text.lines() {
        if let Some(variable) = line.strip_prefix(OWN_VARIABLE) {
            slots.extend(variable.strip_prefix("SITE_"));
            continue;
        }
        let is_first = rewritten.is_empty();
        rewritten += line;
        if let Some((_, inputs)) = line.split_once(": ").filter(|_| is_first) {
            let inputs = inputs.replace("\\ ", "\0");
            let relative = inputs
                .split(' ')
                .map(|input| input.replace('\0', " "))
                .filter(|input| Utf8Path::new(input).is_relative());
            for path in relative.map(|input| folder.join(input)).chain([stamp.to_owned()]) {
                rewritten += &format!(" {}", escaped(&path));
            }
        }
        rewritten.push('\n');
    }
    (rewritten, slots.join(" "))
}

#[cfg(test)]
mod tests {
    #[test]
    fn dep_info_gains_the_overlay_and_gives_up_the_slots() {
        let text = "/o/a.d: src/my\\ lib.rs /gen/x.rs\n\n# env-dep:CARGO_DISCOVER_SITE_7\n# env-dep:HOME=/h\n";
        let (rewritten, slots) = super::rewrite_dep_info(text, "/over lay".into(), "/stamp".into());
        assert_eq!(
            rewritten,
            "/o/a.d: src/my\\ lib.rs /gen/x.rs /over\\ lay/src/my\\ lib.rs /stamp\n\n# env-dep:HOME=/h\n"
        );
        assert_eq!(slots, "7");
    }
}
