use std::collections::BTreeSet;

use super::Affected;
use super::impact::*;
use super::unified::Sides;

const SOURCE: &str = r#"const RATE: u8 = 2;
/// Prose.
fn scaled(n: u8) -> u8 {
    audit();
    n * RATE
}
fn audit() { log() }
/// ```
/// assert_eq!(outer(), 1);
/// ```
fn outer() -> Shown { inner() }
fn inner() -> Shown { g() }
impl Display for Shown { fn fmt() { g() } }
fn loaded() { g() }
fn apart() { g() }
#[cfg(test)]
mod more;
#[cfg(test)]
mod tests {
    fn same(a: u8, b: u8) { assert_eq!(a, b) }
    #[test] fn a() { same(apart(), 1) }
    #[test] fn b() {
        assert_eq!(inner().to_string(), "x");
    }
    #[test] fn c() { loaded(include_str!("data/input.txt")) }
}
"#;

fn names(change: Changed, now: &str) -> String {
    match affected(&[change], &crate::source::scan::tests::inventory(now)) {
        Affected::Everything(_) => "everything".to_owned(),
        Affected::Some(touched) => touched
            .edited
            .union(&touched.named)
            .map(|key| &key[11..])
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
            .join(" "),
    }
}

fn after_edit(from: &str, to: &str) -> String {
    let now = SOURCE.replacen(from, to, 1);
    let diff = similar::TextDiff::from_lines(SOURCE, &now)
        .unified_diff()
        .header("a/src/lib.rs", "b/src/lib.rs")
        .to_string();
    let sides = super::unified::parse(&diff).unwrap()[0]
        .sides(now.clone())
        .unwrap();
    names(
        Changed {
            name: "src/lib.rs".to_owned(),
            was: None,
            is_rust: true,
            sides,
        },
        &now,
    )
}

#[test]
fn a_change_to_the_product_affects_what_holds_or_uses_it() {
    assert_eq!(after_edit("n * RATE", "n + RATE"), "scaled");
    assert_eq!(after_edit("    audit();\n", ""), "audit scaled");
    assert_eq!(after_edit("= 2", "= 3"), "scaled");
    assert_eq!(after_edit("Prose", "Words"), "");
    assert_eq!(after_edit("fn audit", "\n// A comment.\nfn audit"), "");
}

#[test]
fn the_callers_stand_in_for_an_edited_function_that_has_no_probe() {
    assert_eq!(
        after_edit("fn audit() { log() }", "fn audit() { note() }"),
        "audit"
    );
    assert_eq!(
        after_edit("fn audit() { log() }", "const fn audit() { note() }"),
        "audit scaled"
    );
}

#[test]
fn a_change_to_a_test_affects_all_that_it_reached() {
    assert_eq!(
        after_edit("        assert_eq!(inner().to_string(), \"x\");\n", ""),
        "<Shown as Display>::fmt inner"
    );
    assert_eq!(
        after_edit("#[test] fn a()", "#[test] #[ignore] fn a()"),
        "apart"
    );
    assert_eq!(after_edit("assert_eq!(a, b)", ""), "apart");
    let test = "    #[test] fn a() { same(apart(), 1) }\n";
    assert_eq!(after_edit(test, &format!("/*\n{test}*/\n")), "apart");
    assert_eq!(
        after_edit("/// ```\n", "/// ```no_run\n"),
        "<Shown as Display>::fmt inner outer"
    );
    assert_eq!(after_edit("#[cfg(test)]\nmod more;\n", ""), "everything");
    assert_eq!(
        after_edit("#[cfg(test)]\nmod tests", "#[cfg(any())]\nmod tests"),
        "everything"
    );
}

#[test]
fn another_kind_of_file_affects_what_names_it() {
    let after = |name: &str| {
        names(
            Changed {
                name: name.to_owned(),
                was: None,
                is_rust: false,
                sides: Sides::default(),
            },
            SOURCE,
        )
    };
    assert_eq!(
        [
            "src/data/input.txt",
            "README.md",
            "tests/case.snap",
            "data/tests/a.snap"
        ]
        .map(after),
        ["loaded", "", "everything", "everything"]
    );
}
