//! The gate as a team uses it: accepted findings that follow the code, and small changes on the changed lines.

use crate::gates::{commit, git};
use crate::support::Project;

const SHOP: &str = "pub mod text;
pub fn scale(a: u32) -> u32 { a * 2 }
pub fn price(count: u32, is_member: bool) -> u32 {
    let _ = is_member;
    count * 10
}
#[test]
fn prices() {
    text::banner(\"a\");
    assert!(scale(2) > 1);
    assert_eq!(price(3, false), 30);
}
";

fn accepted_shop() -> Project {
    let project = Project::library(SHOP);
    project.write(
        "src/text.rs",
        "pub fn banner(name: &str) -> String { format!(\"* {name} *\") }\n",
    );
    project
        .write(".gitignore", "target\nCargo.lock")
        .discover("--lib")
        .exits(0);
    project.discover("accept --reason looks").exits(0);
    git(&project, "init");
    commit(&project);
    project
}

#[test]
fn a_new_branch_fails_the_gate_on_its_line_in_every_format_until_it_is_checked() {
    let project = accepted_shop();
    project.edit("src/lib.rs", "let _ = is_member;", "if is_member { std::thread::sleep(std::time::Duration::from_millis(1)); return count * 8; }");
    let gate = "check --since HEAD --deep-fail-under 100";
    let run = project
        .discover(gate)
        .exits(2)
        .says("src/lib.rs:4: no test");
    let said = run.out + &run.err;
    assert!(
        said.matches("src/lib.rs:4").count() == 1 && !said.contains("scale"),
        "{said}"
    );
    project
        .discover("check --since HEAD --deep")
        .exits(0)
        .prints("src/lib.rs:4")
        .prints("tests notice 2 of ");
    for (format, place) in [
        ("github", "::error file=src/lib.rs,line=4,endLine=4"),
        ("gitlab", "\"begin\": 4"),
        ("sarif", "\"startLine\": 4"),
        ("junit", "line=\"4\""),
        ("markdown", "src/lib.rs:4"),
    ] {
        project
            .discover(&format!("{gate} --format {format}"))
            .exits(2)
            .prints(place);
    }
    project.edit("src/lib.rs", "30);", "30); assert_eq!(price(3, true), 24);");
    project.discover(gate).exits(0).prints("ok: no new finding");
    project
        .discover("check --since HEAD --deep-fail-under doc=80")
        .exits(2)
        .says("doc: no small change was tried");
}

#[test]
fn an_entry_follows_its_function_and_never_passes_to_another() {
    let project = accepted_shop();
    project.edit(
        "discover-accepted.toml",
        "\"text::banner\"",
        "# by design\n\"text::banner\"",
    );
    project.write(
        "src/text/mod.rs",
        project.read("src/text.rs").replace("banner", "heading"),
    );
    std::fs::remove_file(project.root.join("src/text.rs")).unwrap();
    project.edit("src/lib.rs", "text::banner", "text::heading");
    assert!(!project.discover("check").exits(0).err.contains("warning"));

    project.append(
        "src/text/mod.rs",
        "pub fn banner(name: &str) -> String { name.repeat(2) }\n",
    );
    project
        .discover("check")
        .exits(2)
        .says("text::banner is not covered");
    project.discover("accept").exits(0);
    let text = project.read("discover-accepted.toml");
    assert!(
        text.contains(
            "# by design\n\"text::heading\" = { unchecked = [\"all\", \"unit\"], reason = \"looks\""
        ),
        "{text}"
    );
}

#[test]
fn a_reviewer_is_told_what_a_change_exempts_and_which_test_used_to_check() {
    let project = accepted_shop();
    project.edit(
        "src/lib.rs",
        "pub fn scale",
        "// discover: skip - later\npub fn scale",
    );
    project.edit(
        "src/lib.rs",
        "assert_eq!(price(3, false), 30);",
        "price(3, false);",
    );
    let run = project.discover("check --since HEAD").exits(2);
    run.says("src/lib.rs:2: // discover: skip - later")
        .says("`prices` used to check it");
    project.discover("accept --reason hurry").exits(0);
    project
        .discover("check --since HEAD")
        .exits(0)
        .says("src/lib.rs:price is accepted: hurry");
}

#[test]
fn a_reviewer_is_told_of_each_new_pattern_that_excludes_code() {
    let project = accepted_shop();
    project.append(
        "Cargo.toml",
        "\n[package.metadata.discover]\nexclude-functions = [\n\"scale\",\n]\n",
    );
    commit(&project);
    project.edit("Cargo.toml", "\"scale\",", "\"scale\",\n\"banner\",");
    project.write(".cargo/mutants.toml", "exclude_globs = [\"src/text.rs\"]");
    let run = project
        .discover("check --since HEAD")
        .exits(0)
        .says("Cargo.toml: exclude-functions has \"banner\"")
        .says(".cargo/mutants.toml: exclude_globs has \"src/text.rs\"");
    assert!(!run.err.contains("scale"), "{}", run.err);
}

#[test]
fn check_takes_the_members_that_were_measured() {
    let project =
        Project::library("pub fn f(n: u8) -> u8 { n + 2 } #[test] fn t() { assert_eq!(f(1), 3); }");
    project.write(
        "Cargo.toml",
        "[package]\nname = \"book\"\nedition = \"2021\"\n[workspace]\nmembers = [\"core\"]\n",
    );
    project
        .write(
            "core/Cargo.toml",
            "[package]\nname = \"pages\"\nedition = \"2021\"\n",
        )
        .write("core/src/lib.rs", "");
    project.discover("--lib").exits(0).says("Leaving out pages");
    project.discover("--lib --workspace").exits(0);
    project.discover("accept").exits(0);
    project.write(
        "core/src/lib.rs",
        "pub fn lower(s: &str) -> String { s.to_lowercase() }",
    );
    project
        .discover("check")
        .exits(2)
        .says("lower is not covered");
    project
        .discover("check -p book")
        .exits(0)
        .says("it leaves out pages");
    project.append(
        "Cargo.toml",
        "[workspace.metadata.discover]\nworkspace = true\n",
    );
    project
        .discover("--lib --not-covered")
        .exits(0)
        .prints("lower");
}

#[test]
fn a_file_of_version_2_opens_and_keeps_its_reasons() {
    let project = accepted_shop();
    project.write("discover-accepted.toml", "version = 2\n\n[\"src/text.rs\"]\n\"text::banner\" = { unchecked = [\"all\", \"unit\"], reason = \"old\" }\n");
    project.discover("check --lib").exits(0);
    project
        .discover("accept")
        .exits(0)
        .prints("0 added, 0 dropped");
    let text = project.read("discover-accepted.toml");
    assert!(
        text.starts_with("version = 3\nmeasured = ") && text.contains("reason = \"old\", code = "),
        "{text}"
    );
}

#[test]
fn a_new_function_that_no_test_runs_takes_one_line_of_the_survivors() {
    let project = accepted_shop();
    project.append(
        "src/text.rs",
        "pub fn frame(n: u8) -> u8 {\n    let wide = n + 2;\n    wide * 3\n}\n",
    );
    let run = project.discover("check --since HEAD --deep").exits(2);
    assert_eq!(run.out.matches("not run").count(), 1, "{}", run.out);
}

#[test]
fn an_edited_function_keeps_its_entry_when_its_file_is_renamed() {
    let project = Project::library(
        "pub mod make; pub fn f(n: u8) -> u8 { n + 1 }\n#[test] fn t() { assert_eq!(f(1), 2); }",
    );
    let functions = "pub fn shell(n: u8) -> u8 { n * 2 }\npub fn manual(n: u8) -> u8 { n * 3 }\n";
    project.write("src/make.rs", functions);
    project.discover("--lib").exits(0);
    project.discover("accept").exits(0);
    std::fs::remove_file(project.root.join("src/make.rs")).unwrap();
    project.write("src/generate.rs", functions.replace('3', "4"));
    project.edit("src/lib.rs", "mod make", "mod generate");
    project.discover("check").exits(0);
}

#[test]
fn a_stretch_that_no_test_runs_takes_one_line_and_a_flush_takes_none() {
    let project = accepted_shop();
    project.append(
        "src/lib.rs",
        "pub fn emit(out: &mut impl std::io::Write, n: u8) -> std::io::Result<()> {
             if n > 9 {
                 out.write_all(&[n + 1])?;
                 out.write_all(&[n + 2])?;
             }
             out.write_all(&[n])?;
             out.flush()?;
             Ok(())
         }
         #[test] fn emits() { let mut out = Vec::new(); emit(&mut out, 1).unwrap(); assert_eq!(out, [1]); }\n",
    );
    let run = project.discover("check --since HEAD --deep").exits(0);
    assert!(
        run.out.matches("not run").count() == 1 && !run.out.contains("flush"),
        "{}",
        run.out
    );
}

#[test]
fn an_accepted_function_is_spared_small_changes_only_until_it_is_mended() {
    let project = accepted_shop();
    let gate = "check --since HEAD --deep-fail-under 100";
    project.edit(
        "src/text.rs",
        "{ format!",
        "{ if name.len() > 9 { return String::new(); } format!",
    );
    project
        .discover(gate)
        .exits(0)
        .says("their lines have changed: text::banner");
    project.edit(
        "src/lib.rs",
        "text::banner(\"a\");",
        "assert_eq!(text::banner(\"a\"), \"* a *\");",
    );
    project
        .discover(gate)
        .exits(2)
        .says("src/text.rs:1: no test")
        .says("stale entries in discover-accepted.toml: src/text.rs:text::banner");
}
