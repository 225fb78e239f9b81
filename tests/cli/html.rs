//! The HTML report. The Stryker report's tests share its project.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Project, Run, function};

pub const AWKWARD_NAME: &str = "tests::\"doubles\" </script><!--<b>";

const LIBRARY: &str = r#"pub mod more;
pub fn double(n: u32) -> u32 {
    /* é→ */ n * 2
}

pub fn markup(name: &str) -> String {
    format!("</script><!-- <script> &amp; {name}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn doubles() {
        assert_eq!(super::double(2), 4);
        super::markup("a");
        assert!(super::more::is_even(2));
    }
}
"#;

const MORE: &str = "pub fn is_even(n: u32) -> bool { n % 2 == 0 }
pub fn unused(n: u32) -> u32 { n + 1 }
pub fn nothing() {}
";

/// A measured project with every verdict, CRLF, a byte order mark and markup in its source. Its
/// report, also in `saved.json`, is given what a plain run cannot make.
pub fn awkward() -> (Project, Value) {
    let source = format!("\u{feff}{}", LIBRARY.replace('\n', "\r\n"));
    let project = Project::library(&source);
    let outside = ["runs", "runs_2", "runs_3", "runs_4"]
        .map(|name| format!("#[test] fn {name}() {{ demo::double(1); }}"));
    project
        .write("src/more.rs", MORE)
        .write("tests/outside.rs", outside.join("\n"));
    let mut report = project.report("");
    let reached_by = function(&report, "double")["reached_by"].clone();
    report["tests"][reached_by["unit"][0].as_u64().unwrap() as usize]["name"] = AWKWARD_NAME.into();
    let start = source.find("n * 2").unwrap();
    report["functions"][0]["changes"] = json!([{
        "family": "arithmetic", "line": 3, "bytes": { "start": start, "end": start + 5 },
        "replacement": "n + 2", "description": "`n * 2` to `n + 2`",
        "statuses": { "all": "survived", "unit": "survived" }, "reached_by": reached_by, "trials": {},
    }]);
    report["deep"] =
        json!({ "all": { "killed": 3, "survived": 1, "not_covered": 0, "errors": 0, "total": 4 } });
    report["line_coverage"] =
        json!({ "test_type": "all", "lines": 20, "covered": 16, "checked": 13 });
    let patch = json!({ "file": "<i>.rs", "line": 1, "byte": 0, "added": AWKWARD_NAME, "diff": format!("+{AWKWARD_NAME}") });
    report["functions"][1]["explanation"] = json!({ "cause": "not-asserted", "test_type": "all", "text": AWKWARD_NAME, "advice": AWKWARD_NAME, "patch": patch });
    report["functions"][1]["accepted_reason"] = AWKWARD_NAME.into();
    report["functions"][2]["name"] = "more::<Number as Parity>::is_even".into();
    report["tests"].as_array_mut().unwrap().push(json!({
        "name": "broken</script>", "package": "demo", "target": "lib", "type": "unit", "lines": 0, "seconds": 0, "reaches": 0, "status": "failing",
    }));
    report["gates"] =
        json!([{ "rule": { "fail-under": { AWKWARD_NAME: 90.0 } }, "failures": [AWKWARD_NAME] }]);
    report["scope"]["matrix"] = true.into();
    project.write("saved.json", report.to_string());
    (project, report)
}

/// Saves as `damaged.json` a report whose positions point nowhere.
pub fn damage(project: &Project, mut report: Value) {
    report["tests"] = json!([]);
    report["sources"] = json!({ "src/lib.rs": "é\"" });
    report["summary"]["all"]["covered"] = usize::MAX.into();
    for (function, line) in
        report["functions"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .zip([usize::MAX, 0, 7])
    {
        function["line"] = line.into();
        function["body"] = json!({ "start": line, "end": 1 });
    }
    project.write("damaged.json", report.to_string());
}

pub fn browser_tests() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser")
}

pub fn in_browser(project: &Project, script: &str, files: &[&str]) {
    let files = files.iter().map(|file| project.root.join(file));
    Run::of(
        project
            .command("node")
            .arg(browser_tests().join(script))
            .args(files),
    )
    .exits(0);
}

fn page(project: &Project, name: &str) -> String {
    project
        .discover(&format!("report {name}.json --format html={name}.html"))
        .exits(0);
    project.read(&format!("{name}.html"))
}

#[test]
fn the_page_holds_the_figures_and_keeps_text_as_text() {
    let (project, mut report) = awkward();
    let whole = page(&project, "saved");
    assert!(whole.contains("<strong>66.7%</strong> Tests check 2 of the 3 measured functions"));
    assert!(
        whole.contains("<h2>Line coverage</h2>")
            && whole.contains(r#"13/20</td><td class="number">65.0%"#)
    );
    assert!(whole.contains(r#"<th scope="row">all</th><td class="number">75.0%</td>"#));
    assert!(whole.contains("&lt;/script&gt;&lt;!-- &lt;script&gt; &amp;amp;"));
    // One for each file, the index and the program.
    assert_eq!(whole.matches("</script>").count(), 4);
    for absent in ["<!--", "\u{feff}", "Partial run", " src=", "://"] {
        assert!(!whole.contains(absent), "{absent}");
    }

    report["partial"] = true.into();
    project.write("part.json", report.to_string());
    assert!(page(&project, "part").contains("Partial run</strong> (interrupted)"));

    damage(&project, report);
    assert_eq!(
        page(&project, "damaged")
            .matches("<details class=\"card\"")
            .count(),
        5
    );
}

#[test]
#[ignore = "needs Chromium and Node.js: run .ci/install-browser"]
fn the_page_filters_sorts_and_links_in_a_browser() {
    let (project, report) = awkward();
    damage(&project, report);
    page(&project, "saved");
    page(&project, "damaged");
    in_browser(&project, "html.js", &["saved.html", "damaged.html"]);
}

const SHOP: &str = "pub struct Cart(pub u32);
impl Cart {
    pub fn total(&self) -> u32 { self.0 * 5 }
}
pub fn legacy(n: u32) -> u32 { n + 7 }
pub fn forgotten(n: u32) -> u32 { n + 8 }
#[test]
fn totals() {
    legacy(1);
    assert_eq!(Cart(2).total(), 10);
}
";

const NEW_IN_SHOP: &str = r#"pub fn fresh(n: u32) -> u32 { n + 9 }
pub fn banner(name: &str) -> String {
    let name = name.trim();
    let name = name.to_uppercase();
    format!("a `{name}` b")
}
pub fn tax(n: u32) -> u32 { n / 5 }
pub struct Label(pub &'static str);
pub fn label(n: u32) -> Label { Label(["none", "some"][n.min(1) as usize]) }
#[test]
fn a_test_with_a_name_that_is_far_too_long_for_the_width_of_a_small_telephone() {
    banner("shop");
    label(1);
    assert_eq!(tax(50), 10);
}"#;

const POST: &str = "pub fn stamps(grams: u32) -> u32 {
    grams / 10
}
#[test]
fn posts() {
    stamps(250);
}
";

/// Two packages, one with CRLF, after `accept` and then a change that fails both gates.
fn gated_workspace() -> (Project, Run) {
    let project = Project::empty();
    let long = format!("one `tick` {}end", "long ".repeat(30));
    project.write(
        "Cargo.toml",
        format!(
            "[workspace]\nmembers = ['shop', 'post']\nresolver = '2'\n\
             [workspace.metadata.discover.values]\nLabel = 'Label(\"{long}\")'\n"
        ),
    );
    for name in ["shop", "post"] {
        let manifest = format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
        project.write(format!("{name}/Cargo.toml"), manifest);
    }
    project
        .write("shop/src/lib.rs", SHOP)
        .write("post/src/lib.rs", "");
    project.discover("--tests").exits(0);
    project
        .discover("accept --reason 'from before'")
        .exits(0)
        .prints("holds 2 functions");
    project
        .append("shop/src/lib.rs", NEW_IN_SHOP)
        .write(
            "shop/tests/journey.rs",
            "#[test]\nfn buys() {\n    shop::tax(50);\n}\n",
        )
        .write("post/src/lib.rs", POST.replace('\n', "\r\n"));
    let run = project
        .discover("--tests --explain --deny-new --fail-under 90 --html")
        .exits(2);
    (project, run)
}

const PAGE: &str = "target/discover/report.html";

#[test]
fn the_page_follows_compare_and_accept_but_not_for_another_run() {
    let project = Project::sample("coverage-sample");
    project.discover("--deny-new --html").exits(2);
    assert!(project.read(PAGE).contains("Gate fails"));
    project.discover("accept").exits(0).says("report.html");
    let page = project.read(PAGE);
    assert!(
        page.contains("Gate holds")
            && page.contains(">5 accepted<")
            && !page.contains("Line coverage")
    );
    project.discover("report").prints("Not listed: 5 accepted;");

    project.write(
        "lcov.info",
        "SF:src/lib.rs\nFN:19,record\nDA:18,1\nDA:19,1\nend_of_record\n",
    );
    project.discover("compare lcov.info").exits(0);
    let page = project.read(PAGE);
    assert!(page.contains("Gate holds") && page.contains("<h2>Line coverage</h2>"));

    project.discover("--function record").exits(0);
    project
        .discover("accept")
        .exits(0)
        .says("`cargo discover report --html` renews it");
    assert_eq!(project.read(PAGE), page);
    project.discover("compare lcov.info --html").exits(0);
    assert!(project.read(PAGE).contains("Partial run"));
}

#[test]
#[ignore = "needs Chromium, Firefox and Node.js: run .ci/install-browser"]
fn the_page_agrees_with_the_gate_and_hands_over_patches_in_a_browser() {
    let (project, run) = gated_workspace();
    project.write("terminal.txt", run.out);
    in_browser(&project, "gate.js", &[PAGE, "terminal.txt"]);
}
