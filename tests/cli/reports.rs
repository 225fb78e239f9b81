//! `show`, `report`, `--by` and `--only-unchecked`.

use crate::support::{Project, Run, function, ratio, verdicts};

#[test]
fn show_gives_the_evidence_and_the_test_to_strengthen() {
    let project = Project::sample("coverage-sample");
    project
        .discover("show shipping")
        .exits(1)
        .says("run `cargo discover` first");
    project.discover("").exits(0);
    let by_name = project
        .discover("show shipping")
        .exits(0)
        .prints("49 | pub fn shipping(total: u32) -> u32 {");
    let by_name = by_name.prints(
        "with 0:  noticed by tests::shipping_threshold, through an assertion at src/lib.rs:77",
    );
    let by_name = by_name
        .prints("next: in checkout (tests/checkout.rs:4), assert on what `shipping` returns");
    assert_eq!(project.discover("show src/lib.rs:51").out, by_name.out);
    assert_eq!(
        Run::of(
            project
                .tool("show lib.rs:49:8")
                .current_dir(project.root.join("src"))
        )
        .out,
        by_name.out.replace("git apply", "git -C .. apply")
    );
    project
        .discover("show is_valid_code")
        .prints("assert on a case where the answer is not true");
    project
        .discover("show clear")
        .prints("write a test that calls it");
    project
        .discover("show clear --diff")
        .exits(1)
        .says("no such patch");
    project
        .discover("show Cart::recrod")
        .exits(1)
        .says("did you mean `Cart::record`");
    project
        .append("src/text.rs", "")
        .discover("show banner")
        .exits(0)
        .says("src/text.rs has changed since the last run");
}

#[test]
fn an_ambiguous_name_lists_its_candidates() {
    let project = Project::sample("types");
    project.discover("").exits(0);
    project
        .discover("show fmt")
        .exits(1)
        .says("src/model.rs:79")
        .says("model::<Binding as Display>::fmt");
    project
        .discover("show Query::fmt")
        .exits(0)
        .prints("checked: model::<Query as Display>::fmt");
}

fn apply(project: &Project, patch: &str, more: &[&str]) {
    project.write("../change.patch", patch);
    Run::of(
        project
            .command("git")
            .args(["apply", "../change.patch"])
            .args(more),
    )
    .exits(0);
}

/// Whether `command` passes with each replacement really made.
fn passes_when_patched(
    project: &Project,
    name: &str,
    count: usize,
    command: &dyn Fn() -> Run,
) -> Vec<bool> {
    let passes = |choice| {
        let patch = project
            .discover(&format!("show {name} --diff={choice}"))
            .exits(0)
            .out;
        apply(project, &patch, &[]);
        let run = command();
        assert!(
            !run.err.contains("could not compile"),
            "{patch}\n{}",
            run.err
        );
        apply(project, &patch, &["--reverse"]);
        run.code == Some(0)
    };
    (1..=count).map(passes).collect()
}

#[test]
fn with_a_patch_applied_the_tests_do_what_the_verdict_says() {
    for (sample, name, expected) in [
        ("coverage-sample", "is_valid_code", &[false, true][..]),
        ("deny-warnings", "record", &[true]),
        ("crlf-bom-unicode", "is_plain", &[true]),
        ("types", "house_isbn", &[true]),
    ] {
        let project = Project::sample(sample);
        project.discover("--lib").exits(0);
        assert_eq!(
            passes_when_patched(&project, name, expected.len(), &|| project
                .cargo("test --lib")),
            expected,
            "{name}"
        );
    }
}

#[test]
fn the_patch_for_every_value_of_the_table_builds() {
    let project = crate::values::table_project();
    let report = project.report("");
    let original = project.read("src/lib.rs");
    // One build for all: each patched file becomes a module.
    let mut modules = String::new();
    for at in 0..crate::values::TABLE.len() {
        for choice in 1..=function(&report, &format!("f{at}"))["replacements"]
            .as_array()
            .unwrap()
            .len()
        {
            apply(
                &project,
                &project
                    .discover(&format!("show f{at} --diff={choice}"))
                    .exits(0)
                    .out,
                &[],
            );
            modules += &format!(
                "pub mod f{at}_{choice} {{ {} }}\n",
                project.read("src/lib.rs")
            );
            project.write("src/lib.rs", &original);
        }
    }
    project.write("src/lib.rs", modules).cargo("check").exits(0);
}

#[cfg(unix)]
#[test]
fn each_type_of_test_does_what_its_verdict_says() {
    let project = Project::sample("four-types");
    project.discover("").exits(0);
    let system = || {
        Run::of(project.command("sh").args([
            "-c",
            "cargo build && PATH=\"$PWD/target/debug:$PATH\" sh tests/system.sh",
        ]))
    };
    let suites: [&dyn Fn() -> Run; 4] = [
        &|| project.cargo("test --lib"),
        &|| project.cargo("test --test journey"),
        &|| project.cargo("test --doc"),
        &system,
    ];
    assert_eq!(
        suites.map(|suite| passes_when_patched(&project, "discount", 1, suite)[0]),
        [false, false, true, true]
    );
}

#[test]
fn only_unchecked_measures_the_last_findings_again() {
    let project = Project::sample("coverage-sample");
    project.discover("").exits(0);
    project.edit(
        "src/text.rs",
        "let _ = banner(\"shop\");",
        "\nassert_eq!(banner(\"a\"), \"== A ==\");",
    );
    let expected =
        "Cart::record=unchecked shipping=checked text::money=checked text::banner=checked";
    assert_eq!(
        verdicts(&project.report("--only-unchecked"), "all"),
        expected
    );
}

#[test]
fn report_draws_tables_from_the_saved_run_alone() {
    let project = Project::sample("coverage-sample");
    project.discover("").exits(0);
    project.write("src/lib.rs", "broken");
    let run = project
        .discover("report --by file,package,return-type")
        .exits(0);
    run.prints("src/text.rs  1/3   33.3%  1/2   50.0%  2/3   66.7%")
        .prints("coverage-sample  5/8")
        .prints("()         1/2   50.0%");
    assert_eq!(
        ratio(&project.discover("report --format json").json(), "all"),
        "7/9"
    );
    project
        .write("target/discover/report.json", "{")
        .discover("report")
        .exits(1)
        .says("run `cargo discover` again");
    project
        .write("later.json", r#"{"schema_version": 99}"#)
        .discover("report later.json")
        .exits(1)
        .says("a later release");
}

#[test]
fn a_long_list_puts_the_largest_function_first_and_says_how_to_see_the_rest() {
    let mut source: String = (0..32)
        .map(|n| format!("pub fn f{n}(n: u8) -> u8 {{ n + 1 }}\n"))
        .collect();
    let calls: String = (0..32).map(|n| format!("f{n}(1);")).collect();
    source += &format!(
        "pub fn large(n: u8) -> u8 {{\nn\n+ 1\n}}\n#[test] fn t() {{ large(1); {calls} }}"
    );
    let project = Project::library(&source);
    let run = project
        .discover("")
        .exits(0)
        .prints("Not listed: 3 more; `cargo discover report --all-findings`");
    assert!(run.out.lines().next().unwrap().contains("large"));
    assert_eq!(
        project
            .discover("report --all-findings")
            .out
            .lines()
            .filter(|line| line.starts_with("unchecked"))
            .count(),
        33
    );
}

#[test]
fn the_next_step_works_from_where_the_run_was_started() {
    let project = Project::sample("coverage-sample");
    let from_outside =
        |line: &str| Run::of(project.tool(line).current_dir(project.scratch.path())).exits(0);
    let run = from_outside("--lib --manifest-path 'my project/Cargo.toml' --target-dir built");
    let (_, next) = run.out.split_once("next: cargo discover ").unwrap();
    from_outside(next).prints("not-asserted");
}

#[test]
fn an_editor_gets_cargos_own_messages_with_the_patch_as_a_suggestion() {
    use cargo_metadata::Message;
    let project =
        Project::library("pub fn é(n: u8) -> u8 { n + 2 }\n#[test]\nfn t() {\n    é(1);\n}\n");
    let run = project
        .discover("--lib --explain --message-format json")
        .exits(0);
    let messages: Vec<Message> = Message::parse_stream(run.out.as_bytes())
        .map(Result::unwrap)
        .collect();
    let [
        Message::CompilerMessage(finding),
        Message::BuildFinished(end),
    ] = &messages[..]
    else {
        panic!("{}", run.out)
    };
    let (span, children) = (&finding.message.spans[0], &finding.message.children);
    assert_eq!(
        (
            &*span.file_name,
            span.line_start,
            span.column_start,
            span.column_end,
            end.success
        ),
        ("src/lib.rs", 1, 8, 9, true)
    );
    assert!(
        finding.package_id.repr.contains("demo") && children[0].message.starts_with("not-asserted")
    );
    assert_eq!(
        children[2].spans[0].suggested_replacement.as_deref(),
        Some("    assert_eq!(é(1), 3);\n")
    );
    project
        .discover("report --message-format short")
        .prints("src/lib.rs:1:8: warning: `é` is unchecked");
    project
        .discover("check --lib --message-format json")
        .exits(2)
        .prints(r#""success":false"#);
    Run::of(
        project
            .tool("report --color always")
            .env("FORCE_HYPERLINK", "1"),
    )
    .prints("my%20project/src/lib.rs#1\x1b\\src/lib.rs:1");
}

#[cfg(unix)]
#[test]
fn a_report_is_written_through_a_link_and_junit_names_are_unique() {
    let project = Project::library(
        "pub struct P<T>(T); impl P<u8> { pub fn f(&self) -> u8 { self.0 + 2 } } impl P<i8> { pub fn f(&self) -> i8 { self.0 + 2 } }
        #[test] fn t() { P(1_u8).f(); P(1_i8).f(); }",
    );
    std::os::unix::fs::symlink("real.xml", project.root.join("link.xml")).unwrap();
    project
        .discover("--lib --format junit=link.xml --format markdown=/dev/stdout")
        .exits(0)
        .prints("## cargo discover");
    assert!(
        project.root.join("link.xml").is_symlink()
            && project.read("real.xml").contains(r#"name="P::f#2""#)
    );
}
