//! The values that stand in for bodies.

use crate::support::{Project, function, verdicts};

/// A return type, a body, and the values that we must find for it.
pub const TABLE: [(&str, &str, &str); 28] = [
    ("NonZero<u8>", "NonZero::new(3).unwrap()", "1 | 2"),
    ("&'static mut [u8]", "vec![7].leak()", "&mut [] | &mut [0]"),
    (
        "Result<Option<(u8, bool)>, ()>",
        "Ok(Some((id(7), true)))",
        "Ok(None) | Ok(Some((0, false)))",
    ),
    ("Result<(), String>", "id(Ok(()))", "Ok(())"),
    (
        "HashMap<String, Vec<u8>>",
        "id(HashMap::new())",
        r#"[] | [("", vec![])]"#,
    ),
    ("Arc<str>", "id(\"x\".into())", r#""" | "A""#),
    ("[u8; 2]", "id([3, 4])", "[0; _] | [1; _]"),
    (
        "std::time::Duration",
        "id(Default::default())",
        "Duration::ZERO | Duration::from_millis(1)",
    ),
    ("std::path::PathBuf", "id(\"x\".into())", r#""" | "A""#),
    (
        "Box<std::path::Path>",
        "id(std::path::Path::new(\"x\").into())",
        r#""" | "A""#,
    ),
    ("Tree", "id(Tree::Leaf(9))", "Tree::Leaf(0) | Tree::Leaf(1)"),
    ("sealed::Id", "sealed::Id::of(5)", "Id::of(0) | Id::of(1)"),
    (
        "Pair<u8>",
        "id(Pair { a: 3, b: 4 })",
        "Pair { a: 0, b: 0 } | Pair { a: 1, b: 1 }",
    ),
    ("Wrapper<u8>", "id(Wrapper(3))", "Default::default()"),
    ("Defaulted", "id(Defaulted(4))", "Default::default()"),
    ("Option<std::thread::Thread>", "id(None)", "None"),
    (
        "std::task::Poll<Option<std::thread::Thread>>",
        "id(std::task::Poll::Pending)",
        "Poll::Ready(None)",
    ),
    (
        "Option<std::hash::RandomState>",
        "id(None)",
        "None | Some(Default::default())",
    ),
    (
        "impl DoubleEndedIterator<Item = u8> + Clone + Send",
        "if id(true) { return 1..2; } 3..4",
        "empty() | once(0)",
    ),
    (
        "impl IntoIterator<Item = char>",
        "id(vec!['x'])",
        "empty() | once(' ')",
    ),
    (
        "Result<impl Iterator<Item = u8>, std::num::ParseIntError>",
        "Ok(0..\"3\".parse::<u8>()?)",
        "Ok(empty()) | Ok(once(0))",
    ),
    (
        "Option<impl Iterator<Item = u8>>",
        "Some(0..id(3))",
        "None | Some(empty())",
    ),
    (
        "Box<dyn Iterator<Item = bool> + Send>",
        "Box::new(id([true].into_iter()))",
        "empty() | once(false)",
    ),
    (
        "impl std::fmt::Display",
        "id(String::from(\"x\"))",
        r#""" | "A""#,
    ),
    (
        "impl std::future::Future<Output = u8>",
        "async { 4 }",
        "ready(0) | ready(1)",
    ),
    (
        "Box<dyn std::io::Read>",
        "Box::new(id(std::io::empty()))",
        r#"b"" | b"A""#,
    ),
    ("*const u8", "std::ptr::null()", ""),
    (
        "&'static Unsized",
        "unsafe { &*(id(\"x\") as *const str as *const Unsized) }",
        "",
    ),
];

/// One function for each row of the table, which a test calls and does not check.
pub fn table_project() -> Project {
    let functions: String = TABLE
        .iter()
        .enumerate()
        .map(|(at, (returns, body, _))| format!("pub fn f{at}() -> {returns} {{ {body} }}\n"))
        .collect();
    let calls: String = (0..TABLE.len())
        .map(|at| format!("let _ = f{at}();"))
        .collect();
    Project::library(&format!(
        "use std::{{collections::HashMap, num::NonZero, sync::Arc}};
         fn id<T>(value: T) -> T {{ value }}
         pub enum Tree {{ Node(Box<Tree>, Box<Tree>), Leaf(u8) }}
         #[derive(Default)] pub struct Defaulted(u8); #[derive(Default)] pub struct Wrapper<T>(T); pub struct Pair<T> where T: Copy, {{ a: T, b: T }}
         type Text = str; pub struct Unsized(Text);
         pub mod sealed {{ pub struct Id {{ n: u8, name: String }} impl Id {{ pub fn of(n: u8) -> Id {{ Id {{ n, name: String::new() }} }} }} }}
         {functions} #[test] fn calls() {{ {calls} }}"
    ))
}

#[test]
fn each_type_gets_the_values_of_the_table() {
    let project = table_project();
    let run = project
        .discover("--format json --verbose")
        .exits(0)
        .says("the compiler rejected src/lib.rs:type Unsized");
    for (at, (returns, _, expected)) in TABLE.iter().enumerate() {
        let report = run.json();
        let function = function(&report, &format!("f{at}"));
        let values: Vec<_> = function["replacements"]
            .as_array()
            .unwrap()
            .iter()
            .map(|each| each["value"].as_str().unwrap())
            .collect();
        assert_eq!(values.join(" | "), *expected, "{returns}: {function}");
        assert_eq!(
            function["skip_reason"] == "no-value",
            expected.is_empty(),
            "{returns}: {function}"
        );
    }
    assert!(
        !project.discover("--verbose").err.contains("rejected"),
        "the repair was not remembered"
    );
}

#[test]
fn our_own_value_causes_no_verdict() {
    let project = Project::library(
        "pub struct Bomb(*const u8); impl Default for Bomb { fn default() -> Self { unimplemented!() } }
         pub fn bomb() -> Bomb { Bomb(std::ptr::null()) }
         pub struct Size(usize);
         impl Size { pub fn new() -> Self { Self(size_of::<u32>()) } }
         impl Default for Size { fn default() -> Size { Size(size_of::<u32>()) } }
         #[test] fn t() { bomb(); assert_eq!(Size::new().0, 4); }",
    );
    let expected = "<Bomb as Default>::default=not-covered bomb=no-value Size::new=trivial <Size as Default>::default=not-covered";
    assert_eq!(verdicts(&project.report(""), "all"), expected);
}

#[test]
fn a_value_that_would_use_up_the_file_handles_gives_no_verdict() {
    let project = Project::library(
        "use std::fs::File;
         pub fn often(files: &[File], at: usize) -> &File { &files[at % files.len()] }
         pub fn seldom(files: &[File], at: usize) -> &File { &files[at % files.len()] }
         #[test] fn t() {
             let files = [File::open(\"Cargo.toml\").unwrap()];
             for at in 0..200 { often(&files, at); }
             seldom(&files, 1);
         }",
    );
    assert_eq!(
        verdicts(&project.report("--lib"), "all"),
        "often=no-value seldom=unchecked"
    );
}

#[test]
fn const_comes_back_where_only_the_compiler_knows_that_it_is_needed() {
    let project = Project::library(
        "/// ```\n/// let bytes = [0u8; demo::in_docs(1)];\n/// ```
         pub const fn in_docs(n: usize) -> usize { n + 1 }
         pub const fn renamed(n: usize) -> usize { n + 2 }
         pub const fn free(n: usize) -> usize { n + 3 }
         use renamed as other; pub const N: usize = other(1);
         #[test] fn t() { assert_eq!(free(N) + in_docs(1) + renamed(1), 11); }",
    );
    assert_eq!(
        verdicts(&project.report(""), "all"),
        "in_docs=const-fn renamed=const-fn free=checked"
    );
}

#[test]
fn a_function_without_a_value_is_no_value_however_many_tests_run_it() {
    let project = Project::library(
        "pub fn worker(n: u8) -> std::thread::JoinHandle<u8> { std::thread::spawn(move || n) }
         #[test] fn a() { worker(1).join().unwrap(); }
         #[test] fn b() { worker(2).join().unwrap(); }
         #[test] fn c() { worker(3).join().unwrap(); }
         pub fn f(n: u8) -> u8 { n + 2 } #[test] fn t() { assert_eq!(f(1), 3); }",
    );
    assert_eq!(
        verdicts(&project.report("--lib -j1 --deny-new"), "all"),
        "worker=no-value f=checked"
    );
}

#[test]
#[cfg(unix)]
fn no_file_descriptor_is_made_up() {
    let project = Project::library(
        "use std::os::fd::RawFd;
         pub type Fd = RawFd;
         pub struct Link { pub inner: Fd }
         pub struct Made(pub i64);
         impl Made { pub fn new(from: RawFd) -> Self { Made(i64::from(from) + 1) } }
         fn id<T>(it: T) -> T { it }
         pub fn plain() -> RawFd { id(9) }
         pub fn inside() -> Result<Vec<Fd>, ()> { id(Ok(vec![9])) }
         pub fn field() -> Link { id(Link { inner: 9 }) }
         pub fn made() -> Made { id(Made(9)) }
         #[test] fn t() { let _ = (plain(), inside(), field(), made()); }",
    );
    let report = project.report("--lib --include-trivial --function ^(plain|inside|field|made)$");
    assert_eq!(
        verdicts(&report, "all"),
        "plain=no-value inside=unchecked field=no-value made=unchecked"
    );
    let inside = function(&report, "inside")["replacements"]
        .as_array()
        .unwrap();
    assert!(
        inside.len() == 1 && inside[0]["value"] == "Ok(vec![])",
        "{inside:?}"
    );
    assert_eq!(
        function(&report, "made")["replacements"][0]["value"],
        "Made(0)"
    );
    project.append(
        "Cargo.toml",
        "[package.metadata.discover.values]\nRawFd = \"-1\"",
    );
    let report = project.report("--lib --include-trivial --function plain");
    assert_eq!(verdicts(&report, "all"), "plain=unchecked");
}

#[test]
fn an_assertion_inside_std_on_a_made_up_value_is_not_the_tests_own() {
    let project = Project::library(
        "pub struct Stride { step: usize }
         impl Stride { pub fn count(&self) -> usize { (0..10).step_by(self.step).count() } }
         pub fn stride(n: usize) -> Stride { Stride { step: n + 2 } }
         #[test] fn t() { stride(1).count(); }",
    );
    let report = project.report("--lib --function ^stride");
    assert_eq!(verdicts(&report, "all"), "stride=no-value");
}
