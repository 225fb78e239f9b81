//! Asks git what has changed.

use std::process::Command;

use anyhow::{Context, Result, bail};
use camino::Utf8Path;

use super::unified::{self, FileChange};
use crate::source::workspace::Workspace;

pub fn head(workspace: &Workspace) -> Option<String> {
    let output = Command::new("git")
        .args(["rev-parse", "--short=12", "HEAD"])
        .current_dir(workspace.repository()?)
        .output()
        .ok()?;
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// From the merge base of `reference` and `HEAD` to the files on disk. Paths are from the top of the repository.
pub fn changes_since(reference: &str, root: &Utf8Path) -> Result<Vec<FileChange>> {
    let is_shallow = match git(root, &["rev-parse", "--is-shallow-repository"])? {
        Ok(answer) => answer.trim() == "true",
        Err(complaint) => {
            bail!(
                "`--since` needs a git repository: {complaint}\nhelp: pass a diff with `--in-diff` instead"
            )
        }
    };
    let base = match git(root, &["merge-base", "--end-of-options", reference, "HEAD"])? {
        Ok(base) => base,
        Err(_) if is_shallow => bail!(
            "this clone is shallow, and lacks the commit where `{reference}` and HEAD part\n\
             help: run `git fetch --unshallow`; in GitHub Actions set `fetch-depth: 0`, and in GitLab CI `GIT_DEPTH: 0`"
        ),
        Err(complaint) => bail!(
            "git finds no commit that `{reference}` and HEAD share. {complaint}\nhelp: check the name, or `git fetch` it"
        ),
    };
    let plain = [
        "--no-color",
        "--no-ext-diff",
        "--no-textconv",
        "--src-prefix=a/",
        "--dst-prefix=b/",
        "--submodule=short",
        "--ignore-submodules=none",
    ];
    let text = git(
        root,
        &[
            &["diff", "--find-renames", "--unified=0"],
            &plain[..],
            &[base.trim(), "--"],
        ]
        .concat(),
    )?;
    let mut changes = unified::parse(&text.map_err(anyhow::Error::msg)?)?;
    let untracked = git(
        root,
        &[
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
            "--full-name",
            ":/",
        ],
    )?
    .map_err(anyhow::Error::msg)?;
    // Cargo writes a lock file wherever there is none, and that changes nothing.
    let untracked = untracked
        .split_terminator('\0')
        .filter(|path| !path.ends_with("Cargo.lock"));
    changes.extend(untracked.map(|path| FileChange::untracked(path.to_owned())));
    Ok(changes)
}

/// Runs git in `root`. The inner result holds its output, or its complaint if it fails.
fn git(root: &Utf8Path, arguments: &[&str]) -> Result<Result<String, String>> {
    let output = Command::new("git")
        .args(["-c", "diff.relative=false"])
        .args(arguments)
        .current_dir(root)
        .output();
    let output =
        output.context("`--since` needs git; install it, or pass a diff with `--in-diff`")?;
    Ok(if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).trim().to_owned())
    })
}
