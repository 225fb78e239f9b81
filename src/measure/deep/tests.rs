use super::changes::plan;
use super::*;
use crate::build::instrument::{Memory, Plan};
use crate::source::config::DeepTable;
use crate::source::scan::Inventory;
use crate::source::scan::tests::inventory;

fn changes_in(text: &str, settings: &Settings) -> (Inventory, Vec<Change>) {
    let inventory = inventory(text);
    let changes = changes(&inventory, &["src/lib.rs:f".into()].into(), settings);
    (inventory, changes)
}

fn described(body: &str, settings: &Settings) -> String {
    let text = format!("fn f() {{\n{body}\n}} fn unchecked() {{ 1 + 2 }}");
    let descriptions = changes_in(&text, settings)
        .1
        .into_iter()
        .map(|change| describe(&change, &text).description);
    descriptions.collect::<Vec<_>>().join("; ").replace('`', "")
}

fn family(name: &str, body: &str) -> String {
    described(
        body,
        &Settings::new(&[name.to_owned()], &DeepTable::default()).unwrap(),
    )
}

#[test]
fn each_family_makes_its_changes() {
    assert_eq!(
        family("arithmetic", "x *= (a + b) << c; s + \"t\""),
        "x *= (a + b) << c to x /= (a + b) << c; a + b to a - b; (a + b) << c to (a + b) >> c"
    );
    assert_eq!(
        family("comparisons", "a <= b"),
        "a <= b to a > b; a <= b to a < b"
    );
    assert_eq!(
        family("logic", "if let Some(x) = y && (a || b) {}"),
        "a || b to a && b"
    );
    assert_eq!(
        family("conditions", "while w {} match m { _ if g => {} }"),
        "w to false; g to !(g); g to true; g to false"
    );
    assert_eq!(
        family("literals", r#"(true, 0, 0xffu8, 2.5f32, "", "s")"#),
        r#"true to false; 0 to 1; 0xffu8 to 254u8; 2.5f32 to 0.0f32; "" to "A"; "s" to """#
    );
    assert_eq!(family("unary", "(!a, -1, *p)"), "!a to a; -1 to 1");
    assert_eq!(
        family("statements", "let a = b(); a.c()?; exit(1); return d();"),
        "delete a.c()?;"
    );
    assert_eq!(
        family("calls", "cmp::max(a, b.any(p))"),
        "cmp::max(a, b.any(p)) to cmp::min(a, b.any(p)); b.any(p) to b.all(p)"
    );
}

#[test]
fn constant_contexts_nested_functions_and_skipped_lines_are_left_alone() {
    let body = "const A: u8 = 1; let b: [u8; 2] = [x; 2]; const { 3 }; &[4]; 5 as u64; g::<6>(); match x { 7 => y }\nfn inner() { 8 }\n9; // discover: skip";
    assert_eq!(family("literals", body), "");
}

#[test]
fn the_users_swaps_are_checked_and_added_once() {
    let settings = |json| Settings::new(&[], &serde_json::from_value(json).unwrap());
    let table = serde_json::json!({ "operators": ["arithmetic", "custom"], "operator-swaps": { "+": ["-", "*"] }, "call-swaps": { "up": "down" } });
    assert_eq!(
        described("up(a + b)", &settings(table).unwrap()),
        "up(a + b) to down(a + b); a + b to a - b; a + b to a * b"
    );
    assert!(
        settings(serde_json::json!({ "operator-swaps": { "+": "plus" } }))
            .unwrap_err()
            .to_string()
            .contains("`plus`")
    );
    assert!(
        settings(serde_json::json!({ "operators": "logik" }))
            .unwrap_err()
            .to_string()
            .contains("did you mean `logic`")
    );
}

#[test]
fn switches_nest_and_keep_the_lines() {
    let text = "fn f() {\n if !a && b // note\n || c.min(\"x\ny\") < 2 { n += 1 + 2 * 3; }\n}";
    let (inventory, changes) =
        changes_in(text, &Settings::new(&[], &DeepTable::default()).unwrap());
    let plan = plan(
        &inventory,
        &changes,
        &Plan::default(),
        &mut Memory::default(),
    );
    let rendered = plan.render(&inventory).remove(0).1.text;
    assert_eq!(
        (rendered.lines().count(), rendered.matches("enter!").count()),
        (5, changes.len())
    );
    assert!(
        plan.sites[0].key.starts_with("src/lib.rs:f change 0 "),
        "{}",
        plan.sites[0].key
    );
    assert!(
        rendered.contains("else { ! a && b && c . min (\"x\\ny\") < 2 }"),
        "{rendered}"
    );
    syn::parse_file(&rendered).unwrap();
}

#[test]
fn timing_logging_and_messages_are_marked_as_not_worth_a_test() {
    let text = r#"fn f() { sleep(5); g(6); x.context("why"); x.push("what"); if n > 7 { warn!("many") } }"#;
    let settings = Settings::new(&["literals".to_owned()], &DeepTable::default()).unwrap();
    let changes = changes_in(text, &settings).1;
    let worthy = changes
        .iter()
        .filter(|it| !it.is_minor())
        .map(|it| &text[it.point.target.clone()]);
    assert_eq!(Vec::from_iter(worthy), ["6", "\"what\""]);
}

#[test]
fn a_guard_that_only_skips_empty_data_is_not_made_true() {
    let worthy = |body: &str| {
        let settings = Settings::new(&["conditions".to_owned()], &DeepTable::default()).unwrap();
        let changes = changes_in(&format!("fn f() {{ {body} }}"), &settings).1;
        changes
            .iter()
            .any(|it| it.replacement == "true" && !it.is_minor())
    };
    assert!(!worthy("if !data.is_empty() { out.write_all(&data)?; }"));
    assert!(worthy(
        r#"if !data.is_empty() { println!("Found: {}", data); }"#
    ));
    assert!(worthy("if !data.is_empty() { out.push(data); }"));
    assert!(worthy(
        "if !data.is_empty() { out.extend(data); out.push(b','); }"
    ));
    assert!(worthy("if !data.is_empty() { count += 1; }"));
    assert!(worthy(
        "if !data.is_empty() { out.extend(data) } else { fail() }"
    ));
    assert!(worthy("if !data.is_valid() { out.extend(data); }"));
}

#[test]
fn a_call_of_the_workspaces_own_function_is_worth_a_test_whatever_its_name() {
    let text = "fn f() { seats.reserve(5); sleep(6); Vec::reserve(v, 7); x.timeout(8); }
        fn reserve(count: u8) { g(count) }
        trait Game { fn timeout(&self, n: u8); }
        impl Game for Chess { fn timeout(&self, n: u8) { g(n) } }";
    let settings = Settings::new(&["literals".to_owned()], &DeepTable::default()).unwrap();
    let changes = changes_in(text, &settings).1;
    let worthy = changes.iter().filter(|it| !it.is_minor());
    let worthy = worthy.map(|it| &text[it.point.target.clone()]);
    assert_eq!(Vec::from_iter(worthy), ["5", "8"]);
}
