//! What people have around `cargo test`: wrappers, build scripts, flags, and code that looks at itself.

use crate::support::{Project, Run, verdicts};

const SHOP: &str = "pub fn total(price: u32, count: u32) -> u32 { price * count }
#[test] fn totals() { assert_eq!(total(3, 4), 12); }
";

fn host(project: &Project) -> String {
    project
        .cargo("-vV")
        .out
        .lines()
        .find_map(|line| Some(line.strip_prefix("host: ")?.to_owned()))
        .unwrap()
}

#[test]
fn a_build_scripts_own_cargo_builds_and_runs_as_it_would_without_us() {
    let project = Project::library(SHOP);
    project.write(
        "helper/Cargo.toml",
        "[workspace]\n[package]\nname = \"helper\"\nedition = \"2021\"",
    );
    project
        .write("helper/src/main.rs", "fn main() { print!(\"ran\") }")
        .write(
            "build.rs",
            r#"fn main() {
            let target = std::env::var("OUT_DIR").unwrap();
            let mut cargo = std::process::Command::new(std::env::var("CARGO").unwrap());
            cargo.args(["run", "--manifest-path", "helper/Cargo.toml", "--target-dir", &target]);
            assert_eq!(cargo.output().unwrap().stdout, b"ran");
            println!("cargo::rerun-if-changed=build.rs");
        }"#,
        );
    assert_eq!(verdicts(&project.report(""), "all"), "total=checked");
}

#[test]
fn what_a_build_script_writes_into_src_is_measured_as_it_is_after_the_build() {
    let project = Project::library(
        "mod rates; #[test] fn t() { assert_eq!(rates::scaled(10).to_string(), include_str!(\"answer\")); }",
    );
    project.write(
        "build.rs",
        r#"fn main() {
            println!("cargo::rerun-if-changed=rate");
            let rate = std::fs::read_to_string("rate").unwrap();
            std::fs::write("src/rates.rs", format!("pub fn scaled(n: u32) -> u32 {{ n * {rate} }}")).unwrap();
            std::fs::write("src/answer", rate + "0").unwrap();
        }"#,
    );
    for rate in ["2", "3"] {
        assert_eq!(
            verdicts(&project.write("rate", rate).report("--lib"), "all"),
            "rates::scaled=checked"
        );
    }
}

#[test]
fn any_crate_name_and_any_length_of_command_line_will_do() {
    let project = Project::library(&format!(
        "/// ```\n/// build_script_utils::total(1, 1);\n/// ```\n{SHOP}"
    ));
    project.edit("Cargo.toml", "demo", "build-script-utils").write(
        "build.rs",
        r#"fn main() {
            let chips: Vec<String> = (0..9000).map(|n| format!("\"microcontroller-{n}\"")).collect();
            println!("cargo::rustc-check-cfg=cfg(chip, values({}))", chips.join(","));
        }"#,
    );
    let report = project.report("");
    assert_eq!(
        [verdicts(&report, "unit"), verdicts(&report, "doc")],
        ["total=checked", "total=unchecked"]
    );
}

#[test]
fn code_that_looks_at_itself_sees_what_the_user_wrote() {
    let project = Project::library(
        r#"pub fn names(wanted: bool) -> impl Iterator<Item = &'static str> {
            fn here() {}
            if !wanted { return Vec::new().into_iter(); }
            vec![std::any::type_name_of_val(&here)].into_iter()
        }
        #[test] fn own_name() { assert_eq!(names(true).collect::<Vec<_>>(), ["demo::names::here"]); }
        #[test] fn own_text() { assert_eq!(include_str!("lib.rs"), std::fs::read_to_string("src/lib.rs").unwrap()); }"#,
    );
    let report = project.report("--deep");
    assert_eq!(
        verdicts(&report, "all"),
        "names=checked names::here=trivial"
    );
    assert!(
        report["tests"]
            .as_array()
            .unwrap()
            .iter()
            .all(|test| test["status"] == "sound")
    );
}

#[test]
fn a_test_that_only_our_build_breaks_is_named_and_is_not_the_users_fault() {
    let column = "pub fn column(n: u32) -> u32 { n + column!() }\n#[test] fn narrow() { assert!(column(0) < 50); }\n";
    let project = Project::library(&format!("{column}{SHOP}"));
    let report = project
        .discover("--format json")
        .exits(0)
        .says("src/lib.rs:column cannot be measured")
        .json();
    assert_eq!(
        verdicts(&report, "all"),
        "column=does-not-compile total=checked"
    );
    project
        .write("src/lib.rs", column)
        .discover("")
        .exits(1)
        .says("compiles with the code that we add");
}

#[test]
fn the_rest_of_cargo_tests_command_line_is_taken() {
    let project = Project::library(&format!(
        "{SHOP} pub fn tax(n: u32) -> u32 {{ n / 5 }}
         #[test] fn taxes() {{ let tax = tax(50); assert!(std::env::var(\"STRICT\").is_err() || tax == 10); }}"
    ));
    let all = |line| verdicts(&project.report(line), "all");
    assert_eq!(
        all("--no-fail-fast --target host-tuple --ignore-rust-version"),
        "total=checked tax=unchecked"
    );
    assert_eq!(
        all("taxes --config 'env.STRICT=\"1\"'"),
        "total=not-covered tax=checked"
    );
    project.discover("-Z no-such-flag").exits(1).says("-Z");
    if cfg!(unix) {
        let runner = format!(
            "--config 'target.{}.runner=[\"env\", \"STRICT=1\"]'",
            host(&project)
        );
        assert_eq!(all(&runner), "total=checked tax=checked");
    }
}

#[test]
fn a_file_too_deep_to_parse_is_passed_over() {
    let project = Project::library(&format!("mod deep; {SHOP}"));
    let chain = " + x".repeat(100_000);
    project.write(
        "src/deep.rs",
        format!("macro_rules! no {{ ($($t:tt)*) => {{}} }} no! {{ fn f() {{ x{chain} }} }}"),
    );
    let run = project
        .discover("--format json")
        .exits(0)
        .says("cannot parse src/deep.rs")
        .says("4000 tokens deep");
    assert_eq!(verdicts(&run.json(), "all"), "total=checked");
    project
        .discover("check")
        .exits(2)
        .says("we cannot parse src/deep.rs, and so cannot say what tests check there");
    project.append(
        "Cargo.toml",
        "\n[package.metadata.discover]\nexclude-files = [\"src/deep.rs\"]\n",
    );
    project.discover("--fail-under 100").exits(0);
}

#[cfg(unix)]
#[test]
fn the_runtime_is_found_without_cargos_own_search_paths() {
    let project = Project::library(&format!("/// ```\n/// demo::total(1, 1);\n/// ```\n{SHOP}"));
    let without_paths = r#"for word; do shift; case $word in -L | dependency=*) ;; *) set -- "$@" "$word";; esac; done"#;
    project.script("../wrapper", &format!("{without_paths}\nexec \"$@\""));
    project.script(
        "../rustdoc",
        &format!("{without_paths}\nexec rustdoc \"$@\""),
    );
    let tools = [
        ("RUSTC_WRAPPER", project.root.join("../wrapper")),
        ("RUSTDOC", project.root.join("../rustdoc")),
    ];
    let report = Run::of(project.tool("--format json").envs(tools))
        .exits(0)
        .json();
    assert_eq!(verdicts(&report, "doc"), "total=unchecked");
}

#[cfg(unix)]
#[test]
fn a_build_that_passes_over_our_wrapper_is_an_error() {
    let project = Project::library(SHOP);
    project.script(
        "../cargo",
        &format!(
            "RUSTC_WRAPPER= RUSTC_WORKSPACE_WRAPPER= exec {:?} \"$@\"",
            env!("CARGO")
        ),
    );
    Run::of(project.tool("").env("CARGO", project.root.join("../cargo")))
        .exits(1)
        .says("`demo` of demo was not compiled from our");
}

#[cfg(unix)]
#[test]
fn a_run_that_can_instrument_nothing_does_not_pass() {
    let project = Project::library(SHOP);
    let error = r#"{"message":"no","level":"error","spans":[],"children":[],"rendered":"no"}"#;
    project.script(
        "../wrapper",
        &format!("grep -qs discover_rt src/lib.rs && echo '{error}' >&2 && exit 1; exec \"$@\""),
    );
    Run::of(
        project
            .tool("")
            .env("RUSTC_WORKSPACE_WRAPPER", project.root.join("../wrapper")),
    )
    .exits(1)
    .says("compiles with the code that we add");
    assert_eq!(verdicts(&project.report(""), "all"), "total=checked");
    project.edit(
        "src/lib.rs",
        "pub fn total",
        "#[cfg(any())] fn gone() { g() } pub fn total",
    );
    project
        .discover("--function gone")
        .exits(4)
        .says("no chosen function is in this build");
}

#[cfg(unix)]
#[test]
fn a_linker_that_fails_once_costs_no_verdict() {
    let project = Project::library(SHOP);
    let flag = project.scratch.path().join("fail");
    project.write("../fail", "").script(
        "../linker",
        &format!("rm {flag:?} 2>/dev/null && exit 1; exec cc \"$@\""),
    );
    project.write(
        ".cargo/config.toml",
        format!("target.{}.linker = \"../linker\"", host(&project)),
    );
    assert_eq!(verdicts(&project.report(""), "all"), "total=checked");
    assert!(!flag.exists());
}
