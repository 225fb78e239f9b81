//! Finds which of an export's files are the workspace's.
//!
//! One folder of the export is taken for the workspace's root, and paths must match in full from
//! there. Matching each path by its ending would confuse every `src/lib.rs` with every other.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use super::export::{Export, FileCoverage, Format};
use super::fit::{misfit, misses_every_function};
use crate::results::verdicts::Verdicts;
use crate::words::counted;

/// Where cargo and rustup keep other people's sources.
const FOREIGN: [&str; 4] = [
    "/registry/src/",
    "/git/checkouts/",
    "/rustlib/src/",
    "/.rustup/toolchains/",
];
const SAME_SOURCES: &str =
    "help: run `cargo discover` and make the export in the same workspace, at the same commit";

/// The workspace on this machine.
pub struct Checkout<'a> {
    pub root: &'a str,
    /// Whether there is a file at this path from the root.
    pub has_file: &'a dyn Fn(&str) -> bool,
}

#[derive(Debug)]
pub struct Matched {
    pub format: Format,
    /// By path from the workspace's root.
    pub files: BTreeMap<String, FileCoverage>,
    /// The export's other files, as it spells them.
    pub left_out: Vec<String>,
}

/// The workspace's files under one possible root: for each path in the export, the path from there.
type Reading<'a> = BTreeMap<&'a str, String>;

pub fn match_files(export: &Export, verdicts: &Verdicts, checkout: &Checkout) -> Result<Matched> {
    let local = format!("{}/", normal(checkout.root).trim_end_matches('/'));
    let reading = best_reading(
        export,
        verdicts,
        &local,
        readings(export, verdicts, &local, checkout),
    )?;
    let mut matched = Matched {
        format: export.format,
        files: BTreeMap::new(),
        left_out: Vec::new(),
    };
    for (path, coverage) in export
        .files
        .iter()
        .filter(|(_, coverage)| !coverage.lines.is_empty())
    {
        match reading.get(path.as_str()) {
            Some(file) => matched
                .files
                .entry(file.clone())
                .or_default()
                .merge(coverage.clone()),
            None => matched.left_out.push(path.clone()),
        }
    }
    if !matched
        .files
        .keys()
        .any(|file| verdicts.sources.contains_key(file))
    {
        bail!(
            "it is of other sources: none of its files (such as `{}`) is one of the last run's (such as `{}`)\n\
             {SAME_SOURCES}",
            export.files.keys().next().map_or("", String::as_str),
            verdicts.sources.keys().next().map_or("", String::as_str),
        );
    }
    let misfits: Vec<String> = matched
        .files
        .iter()
        .filter_map(|(file, lines)| misfit(verdicts, file, lines))
        .collect();
    if let Some(first) = misfits.first() {
        let files = counted(misfits.len(), "file");
        bail!(
            "it is of other sources: in {files}, its lines do not fit those of the last run; {first}\n{SAME_SOURCES}"
        );
    }
    if misses_every_function(verdicts, &matched.files) {
        bail!(
            "it is of other sources: none of its lines is in a function of the last run\n{SAME_SOURCES}"
        );
    }
    Ok(matched)
}

/// By root, with its closing `/`.
fn readings<'a>(
    export: &'a Export,
    verdicts: &Verdicts,
    local: &str,
    checkout: &Checkout,
) -> BTreeMap<String, Reading<'a>> {
    let mut readings = BTreeMap::<String, Reading>::new();
    for path in export.files.keys() {
        for full in spellings(path, &export.roots) {
            for cut in [0]
                .into_iter()
                .chain(full.match_indices('/').map(|(at, _)| at + 1))
            {
                let (root, file) = full.split_at(cut);
                let is_possible = if is_absolute(&full) {
                    root == local || !root.is_empty() && !is_foreign(root)
                } else {
                    root.is_empty() || root == verdicts.scope.repository_prefix
                };
                if is_possible && !file.starts_with("../") && is_ours(file, verdicts, checkout) {
                    readings
                        .entry(root.to_owned())
                        .or_default()
                        .insert(path, file.to_owned());
                }
            }
        }
    }
    readings
}

/// CI often keeps cargo's home inside the checkout, so a file that exists there may still be someone else's.
fn is_ours(file: &str, verdicts: &Verdicts, checkout: &Checkout) -> bool {
    verdicts.sources.contains_key(file) || !is_foreign(file) && (checkout.has_file)(file)
}

fn best_reading<'a>(
    export: &Export,
    verdicts: &Verdicts,
    local: &str,
    readings: BTreeMap<String, Reading<'a>>,
) -> Result<Reading<'a>> {
    let mut ranked: Vec<_> = readings
        .into_iter()
        .map(|(root, reading)| {
            (
                rank(export, verdicts, local, &root, &reading),
                root,
                reading,
            )
        })
        .collect();
    // Among equals the shortest root wins, as it leaves the most of each path to be matched.
    ranked.sort_by_key(|(rank, root, _)| (Reverse(*rank), root.len()));
    let mut ranked = ranked.into_iter();
    let Some((best, root, reading)) = ranked.next() else {
        return Ok(Reading::new());
    };
    for (_, other, more) in
        ranked.filter(|(rank, other, _)| *rank == best && !other.starts_with(&root))
    {
        // Cobertura's paths can be the same under each of its roots.
        if more != reading && best.3 == Reverse(0) {
            bail!(
                "both `{root}` and `{other}` could be this workspace\nhelp: export the coverage of one of them"
            );
        }
    }
    Ok(reading)
}

/// The likelier it is that `root` is the workspace's, the higher it ranks.
fn rank(
    export: &Export,
    verdicts: &Verdicts,
    local: &str,
    root: &str,
    reading: &Reading,
) -> (bool, usize, bool, Reverse<usize>) {
    let prefix = &verdicts.scope.repository_prefix;
    let is_here = root == local
        && reading
            .values()
            .any(|file| verdicts.sources.contains_key(file));
    let misfits = reading
        .iter()
        .filter_map(|(path, file)| misfit(verdicts, file, export.files.get(*path)?))
        .count();
    let files = reading.values().collect::<BTreeSet<_>>().len();
    (
        is_here,
        files,
        format!("/{root}").ends_with(&format!("/{prefix}")),
        Reverse(misfits),
    )
}

fn spellings(path: &str, roots: &[String]) -> Vec<String> {
    let path = normal(path);
    if is_absolute(&path) || roots.is_empty() {
        return vec![path];
    }
    roots.iter().map(|root| under(root, &path)).collect()
}

fn under(root: &str, path: &str) -> String {
    if root.is_empty() {
        path.to_owned()
    } else {
        normal(&format!("{root}/{path}"))
    }
}

/// With `/` between its parts, and without `.` or any `..` that can be resolved.
fn normal(path: &str) -> String {
    let path = path.trim_start_matches(r"\\?\").replace('\\', "/");
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    format!(
        "{}{}",
        if path.starts_with('/') { "/" } else { "" },
        parts.join("/")
    )
}

fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || path.get(1..3) == Some(":/")
}

fn is_foreign(root: &str) -> bool {
    root.starts_with("/rustc/") || FOREIGN.iter().any(|folder| root.contains(folder))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::compare::read;

    const MEMBERS: [&str; 3] = ["a/src/lib.rs", "b/src/lib.rs", "src/lib.rs"];

    /// "file=position of its path", in a workspace at `rust/` in its repository.
    fn matching(measured: &[&str], paths: &[&str]) -> String {
        let sources = measured
            .iter()
            .map(|file| (file.to_string(), "fn f() {}\n".to_owned()))
            .collect();
        let mut verdicts = Verdicts {
            sources,
            ..Verdicts::default()
        };
        verdicts.scope.repository_prefix = "rust/".to_owned();
        let sections = paths
            .iter()
            .enumerate()
            .map(|(at, path)| format!("SF:{path}\nDA:1,{at}\nend_of_record\n"));
        let checkout = Checkout {
            root: "/here",
            has_file: &|file| MEMBERS.contains(&file),
        };
        match match_files(
            &read(&sections.collect::<String>()).unwrap(),
            &verdicts,
            &checkout,
        ) {
            Ok(found) => found
                .files
                .iter()
                .map(|(file, at)| format!("{file}={} ", at.lines[&1]))
                .collect(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn members_are_told_apart_under_any_root() {
        for root in [
            "",
            "./",
            "rust/",
            "/here/",
            "/ci/a/",
            "/ci/x/../y/",
            r"C:\ci\",
            r"\\?\C:\ci\",
        ] {
            let paths =
                ["src/lib.rs", r"b\src\lib.rs", "a/src/lib.rs"].map(|file| format!("{root}{file}"));
            let found = matching(&MEMBERS, &paths.each_ref().map(String::as_str));
            assert_eq!(
                found, "a/src/lib.rs=2 b/src/lib.rs=1 src/lib.rs=0 ",
                "{root}"
            );
        }
        assert_eq!(matching(&MEMBERS, &["/ci/a/src/lib.rs"]), "a/src/lib.rs=0 ");
    }

    #[test]
    fn another_crates_file_is_never_taken_for_ours() {
        let foreign = [
            "/u/.cargo/registry/src/i/x-1.0.0/src/lib.rs",
            "/rustc/abc/library/std/src/lib.rs",
        ];
        for other in
            foreign
                .into_iter()
                .chain(["/ci/a/src/lib.rs", "../src/lib.rs", "vendor/x/src/lib.rs"])
        {
            assert!(
                matching(&["src/lib.rs"], &[other]).contains("none of its files"),
                "{other}"
            );
        }
        assert_eq!(
            matching(
                &MEMBERS,
                &[foreign[0], foreign[1], "/ci/long/path/src/lib.rs"]
            ),
            "src/lib.rs=2 "
        );
        assert_eq!(
            matching(&MEMBERS, &["src/lib.rs", "rust/src/lib.rs"]),
            "src/lib.rs=1 "
        );
        assert_eq!(
            matching(&MEMBERS, &["/x/src/lib.rs", "/here/src/lib.rs"]),
            "src/lib.rs=1 "
        );
        assert!(
            matching(&MEMBERS, &["/x/src/lib.rs", "/y/src/lib.rs"])
                .contains("both `/x/` and `/y/`")
        );
    }
}
