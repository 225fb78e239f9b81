//! Gates, accepted findings, diffs, shards and the formats for CI.

use crate::support::{Project, Run, ratio, verdicts};

const ASSERTION: &str = "assert_eq!(cart.count_above(100), 2);";

pub fn git(project: &Project, line: &str) -> String {
    let identity = [
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=false",
    ];
    Run::of(
        project
            .command("git")
            .args(identity)
            .args(shlex::split(line).unwrap()),
    )
    .exits(0)
    .out
}

pub fn commit(project: &Project) {
    git(project, "add --all");
    git(project, "commit --allow-empty --message change");
}

/// The sample, with its findings accepted, in a folder below the top of a repository.
fn accepted_sample() -> Project {
    let project = Project::sample("coverage-sample");
    git(&project, "init --initial-branch main ..");
    project.write(".gitignore", "target").discover("").exits(0);
    project
        .discover("accept")
        .exits(0)
        .prints("holds 5 functions: 5 added");
    commit(&project);
    project
}

#[test]
fn a_ratio_gate_names_what_is_lacking() {
    let project = Project::sample("coverage-sample");
    project
        .discover("--fail-under unit=60,integration=60")
        .exits(0);
    project
        .discover("--fail-under unit=70")
        .exits(2)
        .says("unit: 5/8 = 62.5% is under 70%; checking 1 more function")
        .prints("Cart::record");
    project
        .discover("--fail-under unti=70")
        .exits(1)
        .says("did you mean `unit`");
    project
        .discover("--fail-under doc=10")
        .exits(2)
        .says("doc: nothing is covered");
    project.append(
        "Cargo.toml",
        "[package.metadata.discover]\nfail-under = { all = 80 }",
    );
    project.discover("").exits(2).says("all: 7/9");
    project.discover("--fail-under 75").exits(0);
    project
        .discover("--function record")
        .exits(0)
        .says("Skipping the configured `fail-under`");
}

#[test]
fn accepted_findings_survive_moved_lines_and_stale_ones_are_dropped() {
    let project = accepted_sample();
    project.edit(
        "src/text.rs",
        "pub fn banner(shop: &str)",
        "\n\npub fn banner(\n    shop: &str,\n)",
    );
    project.discover("--deny-new=unit,integration").exits(0);

    project.edit(
        "discover-accepted.toml",
        "not-covered = true, reason = \"\"",
        "not-covered = true, reason = \"soon\"",
    );
    project.edit(
        "src/text.rs",
        "let _ = banner(\"shop\");",
        "assert_eq!(banner(\"a\"), \"== A ==\");",
    );
    project.edit(
        "tests/checkout.rs",
        "let _ = text::banner(\"corner shop\");",
        "",
    );
    project
        .discover("--deny-new")
        .exits(0)
        .says("stale entries in discover-accepted.toml: src/text.rs:text::banner");
    project.discover("--file src/lib.rs").exits(0);

    project
        .discover("accept")
        .prints("holds 4 functions: 0 added, 1 dropped");
    assert!(project.read("discover-accepted.toml").contains("\"soon\""));
}

#[test]
fn a_change_that_only_weakens_a_test_fails_the_gate() {
    let project = accepted_sample();
    std::fs::remove_dir_all(project.root.join("target")).unwrap();
    project
        .write("README.md", "Words.")
        .write("logo.png", [0, 159, 146, 150]);
    project
        .discover("--since HEAD --deny-new")
        .exits(0)
        .says("nothing to measure");
    commit(&project);

    project.edit("tests/checkout.rs", ASSERTION, "cart.count_above(100);");
    project
        .discover("--since HEAD --deny-new --allow-uncovered")
        .exits(2)
        .says("Cart::count_above is unchecked");
    project.edit("tests/checkout.rs", "    cart.count_above(100);\n", "");
    let run = project
        .discover("--since HEAD --deny-new --format github")
        .exits(2)
        .says("Cart::count_above is not covered");
    run.prints("::error file=my project/src/lib.rs,line=27,");
    project
        .discover("--since HEAD --deny-new --allow-uncovered")
        .exits(0);

    for diff in [
        "diff HEAD~",
        "diff --relative HEAD~",
        "-c diff.mnemonicPrefix=true diff",
        "diff --color=always HEAD~",
    ] {
        project.write("target/change.diff", git(&project, diff));
        let run = project
            .discover("--in-diff target/change.diff --deny-new --format json")
            .exits(2);
        assert!(
            !verdicts(&run.json(), "all").contains("Cart::clear"),
            "{diff}: {}",
            run.err
        );
    }
    for diff in [
        "",
        "--- a/elsewhere/a.rs\n+++ b/elsewhere/a.rs\n@@ -1 +1 @@\n-a\n+b\n",
    ] {
        project
            .write("target/change.diff", diff)
            .discover("--in-diff target/change.diff --deny-new")
            .exits(2)
            .says("no file that we can place");
        project
            .discover("check --in-diff target/change.diff --deep-fail-under 1")
            .exits(1)
            .says("cannot find the changed lines");
    }
    let outside = "--- /dev/null\n+++ b/notes.txt\n@@ -0,0 +1 @@\n+a\n";
    project
        .write("../notes.txt", "a\n")
        .write("target/change.diff", outside)
        .discover("--in-diff target/change.diff --deep-fail-under 100")
        .exits(0);
    project
        .write("target/change.diff", "nonsense")
        .discover("--in-diff target/change.diff")
        .exits(1)
        .says("unified diff");
}

#[test]
fn since_goes_from_the_merge_base_and_follows_renames_and_deletions() {
    let project = accepted_sample();
    git(&project, "branch topic");
    project.edit("src/lib.rs", "iter().sum()", "iter().copied().sum()");
    commit(&project);
    git(&project, "switch topic");
    git(&project, "mv src/text.rs src/words.rs");
    project
        .edit(
            "src/lib.rs",
            "pub mod text;",
            "#[path = \"words.rs\"]\npub mod text;",
        )
        .edit("src/words.rs", "== 6", "== 3 + 3");
    commit(&project);
    let measured = verdicts(&project.report("--since main"), "all");
    assert!(
        measured.contains("text::is_valid_code=partly-checked")
            && !measured.contains("Cart::total"),
        "{measured}"
    );
    git(&project, "rm tests/checkout.rs");
    project
        .discover("--since main --deny-new")
        .exits(2)
        .says("Cart::count_above is not covered");
    project
        .discover("--since nowhere")
        .exits(1)
        .says("`nowhere`");

    let clone = Project::empty();
    git(
        &clone,
        &format!(
            "clone --depth 1 --no-single-branch 'file://{}' .",
            project.scratch.path().display()
        ),
    );
    clone
        .discover("--manifest-path 'my project/Cargo.toml' --since origin/main")
        .exits(1)
        .says("git fetch --unshallow");
}

#[test]
fn merged_shards_give_the_verdicts_of_one_run() {
    let project = Project::sample("coverage-sample");
    project.append("Cargo.toml", "[package.metadata.discover]\nfail-under = 80");
    let whole = project.report("--fail-under 0");
    for index in 1..=3 {
        project
            .discover(&format!("--shard {index}/3 --format json=../{index}.json"))
            .exits(0);
    }
    let merged = project
        .discover("merge ../3.json ../1.json ../2.json --format json")
        .exits(2)
        .says("all: 7/9")
        .json();
    assert_eq!(
        (&merged["functions"], &merged["summary"]),
        (&whole["functions"], &whole["summary"])
    );
    project.discover("show Cart::record").exits(0);
    project
        .discover("merge ../1.json ../3.json")
        .exits(1)
        .says("missing shard 2/3");
    assert_eq!(ratio(&project.report("--shard 1/1000"), "all"), "0/0");
    project.discover("--shard 0/3").exits(1).says("K from 1");
}

#[test]
fn one_run_writes_several_formats() {
    let project = Project::sample("coverage-sample");
    let mut command = project.tool("--format github,sarif=out/a.sarif --format junit,badge,gitlab");
    Run::of(command.env("GITHUB_STEP_SUMMARY", project.root.join("summary.md")))
        .exits(0)
        .prints("::warning file=src/lib.rs,line=18");
    assert!(
        project
            .read("summary.md")
            .contains("| `all` | 7/9 | 77.8% |")
    );
    for file in [
        "out/a.sarif",
        "target/discover/junit.xml",
        "target/discover/gitlab.json",
    ] {
        assert!(project.read(file).contains("Cart::record"), "{file}");
    }
    assert!(project.read("target/discover/badge.svg").contains("77.8%"));
}

#[test]
fn completions_name_our_flags() {
    Project::empty()
        .discover("completions bash")
        .exits(0)
        .prints("--deny-new");
}

const POST: &str = "pub fn class(grams: u32) -> u32 { grams / 100 }
    pub fn stamps(grams: u32) -> u32 { class(grams) + 1 }
    pub fn note(grams: u32) { eprintln!(\"{grams}\"); }
    #[test] fn three() { note(250); assert_eq!(stamps(250), 3); }";

#[test]
fn check_and_since_see_a_callee_that_its_caller_stops_using() {
    let project = Project::library(POST);
    project
        .write(".gitignore", "target")
        .discover("check")
        .exits(2)
        .says("note is unchecked")
        .says("next: in three");
    project.discover("accept --reason 'only a log'").exits(0);
    git(&project, "init");
    commit(&project);
    assert_eq!(
        project.discover("check").exits(0).out,
        "ok: no new finding, with 2 checked functions and 1 accepted\n"
    );
    project
        .discover("check --fail-under 60")
        .exits(0)
        .prints("all is at least 60%");
    project
        .discover("check --fail-under unit=70")
        .exits(2)
        .says("unit: 2/3 = 66.7% is under 70%");
    let run = project
        .discover("")
        .exits(0)
        .prints("Not listed: 1 accepted;");
    assert!(
        run.out.ends_with("next: cargo discover --deep\n") && !run.out.contains("note"),
        "{}",
        run.out
    );
    project
        .discover("report --format sarif")
        .prints("only a log");

    project.edit(
        "src/lib.rs",
        "class(grams) + 1",
        "class(grams); grams / 100 + 1",
    );
    let run = project
        .discover("check --format github")
        .exits(2)
        .says("class is unchecked")
        .prints("::error file=src/lib.rs,line=1,");
    assert_eq!(run.out.lines().count(), 1);
    project
        .discover("--since HEAD --deny-new")
        .exits(2)
        .says("class is unchecked");
    project
        .write(".gitattributes", "*.rs -diff")
        .discover("--since HEAD --deny-new")
        .exits(2)
        .says("every function");
    project
        .append(
            "Cargo.toml",
            "[package.metadata.discover]\nfail-under = nan",
        )
        .discover("check")
        .exits(1)
        .says("`fail-under` is not");
}

#[test]
fn since_sees_a_change_in_a_submodule() {
    let project = Project::empty();
    project
        .write("Cargo.toml", "[workspace]\nmembers = [\"post\"]")
        .write(".gitignore", "target");
    project
        .write("post/Cargo.toml", "[package]\nname = \"post\"")
        .write("post/src/lib.rs", "");
    for line in [
        "-C post init",
        "-C post add --all",
        "-C post commit --message one",
        "init",
        "submodule add ./post post",
    ] {
        git(&project, line);
    }
    commit(&project);
    project
        .write("post/src/lib.rs", POST)
        .discover("--lib --since HEAD --deny-new")
        .exits(2)
        .says("note is unchecked");
}

#[test]
fn a_filter_does_not_pass_a_threshold_for_tests_that_it_leaves_out() {
    let project = Project::sample("coverage-sample");
    project
        .discover("--type unit --fail-under integration=60")
        .exits(2)
        .says("integration: nothing is covered");
    project
        .discover("--function Cart::record --deep-fail-under 80")
        .exits(2)
        .says("no small change was tried");
}

#[test]
fn a_member_is_held_to_its_own_threshold_beside_other_members() {
    let project = Project::empty();
    project.write(
        "Cargo.toml",
        "[workspace]\nmembers = [\"strong\", \"weak\"]\nresolver = \"2\"",
    );
    for (name, check) in [("strong", "assert_eq!(add(2), 5)"), ("weak", "add(2)")] {
        project.write(
            format!("{name}/Cargo.toml"),
            format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n[package.metadata.discover]\nfail-under = 50"),
        );
        project.write(
            format!("{name}/src/lib.rs"),
            format!("pub fn add(n: u8) -> u8 {{ n + 3 }} #[test] fn t() {{ {check}; }}"),
        );
    }
    let failure = "package weak, all: 0/1 = 0.0% is under 50%";
    let run = project.discover("--lib").exits(2).says(failure);
    assert!(
        !run.err.contains("package strong") && !run.err.contains("warning"),
        "{}",
        run.err
    );
    project.discover("accept").exits(0);
    project.discover("check").exits(2).says(failure);
    project.discover("--lib --fail-under 50").exits(0);

    project.append("Cargo.toml", "default-members = [\"strong\"]");
    project
        .discover("--workspace --lib --shard 1/1 --format json=all.json")
        .exits(0);
    project.discover("merge all.json").exits(2).says(failure);
    project.edit("weak/src/lib.rs", "add(2)", "assert_eq!(add(2), 5)");
    project
        .discover("check")
        .exits(0)
        .prints("all is at least 50% in weak");
}

#[test]
fn merged_shards_pass_no_gate_over_a_file_that_cannot_be_parsed() {
    let project = Project::library(
        "mod deep; pub fn f(n: u8) -> u8 { n + 2 } #[test] fn t() { assert_eq!(f(1), 3); }",
    );
    let nested = format!("{}{}", "(".repeat(300), ")".repeat(300));
    project.write(
        "src/deep.rs",
        format!("macro_rules! none {{ ($t:tt) => {{}} }} none!{nested};"),
    );
    project
        .discover("--lib --shard 1/1 --format json=one.json")
        .exits(0);
    project.discover("merge one.json").exits(0);
    project
        .discover("merge one.json --deny-new")
        .exits(2)
        .says("we cannot parse src/deep.rs");
}

#[test]
fn accept_does_not_change_what_the_gate_measures() {
    let project = Project::library("pub fn f(n: u8) -> u8 { n + 2 } #[test] fn t() { f(1); }");
    project.discover("--lib --all-features").exits(0);
    project.discover("accept").exits(0);
    let accepted = project.read("discover-accepted.toml");
    project.discover("--lib").exits(0);
    project
        .discover("accept")
        .exits(1)
        .says("run `cargo discover --lib --all-features` and accept again");
    assert_eq!(project.read("discover-accepted.toml"), accepted);
    project.edit("discover-accepted.toml", "measured =", "# measured =");
    project.discover("accept").exits(0);
}

#[test]
fn a_packages_choice_of_small_changes_keeps_the_workspaces_threshold() {
    let project = Project::library(
        "pub fn f(n: u8) -> bool { n > 2 } #[test] fn t() { assert!(f(9) && !f(0)); }",
    );
    project.append("Cargo.toml", "\n[package.metadata.discover]\ndeep.operators = \"comparisons\"\n[workspace.metadata.discover]\ndeep.fail-under = 100\n");
    project
        .discover("--lib --deep")
        .exits(2)
        .says("the score 1/2");
}

#[test]
fn a_time_budget_that_ends_during_the_rebuilds_passes_no_gate() {
    let project = Project::library(
        "pub const fn size(n: usize) -> usize { n + 2 }
         pub const SIZE: usize = size(1);
         pub fn f(n: u8) -> u8 { n + 2 }
         #[test] fn t() { assert_eq!(f(1), 3); }",
    );
    // Only the build for `--rebuild` has this folder, and it never ends.
    project.write(
        "build.rs",
        "fn main() { while std::env::var(\"OUT_DIR\").unwrap().contains(\"plain-target\") { std::thread::sleep(std::time::Duration::from_secs(1)) } }",
    );
    // On a slow machine the budget can end before the rebuilds start, so it grows until it does not.
    let mut runs = [3, 12, 48].into_iter().map(|budget| {
        project
            .discover(&format!(
                "--lib --rebuild --deny-new --time-budget {budget}"
            ))
            .exits(2)
    });
    assert!(runs.any(|run| run.err.contains("`--rebuild` may have more to find")));
}
