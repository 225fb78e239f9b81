//! Our build is the user's own program: rustc expands its macros, and one guard that does harm costs one verdict.

use crate::support::{Project, verdicts};

#[test]
fn macros_keep_their_hygiene_rules_and_text() {
    let project = Project::library(
        r#"macro_rules! plus { ($name:ident, |$input:ident| $more:expr) => {
               pub fn $name($input: u32) -> u32 { match $input.checked_mul(2) { Some(n) => n + $more, None => 0 } }
           } }
           plus!(triple, |n| n);
           macro_rules! bound {
               ($name:ident < $($rest:tt)*) => { pub fn $name(n: u32) -> bool { n < 10 } };
               ($name:ident <= $($rest:tt)*) => { pub fn $name(n: u32) -> bool { n <= 10 } };
           }
           bound!(fits <= ten);
           macro_rules! rules { () => {}; ($name:ident($n:ident) $body:block $($rest:tt)*) => { pub fn $name($n: u32) -> u32 $body rules!($($rest)*); } }
           rules! { tax(cents) { cents / 5 } tip(cents) { cents / 10 } }
           #[test] fn t() { assert!(triple(5) == 15 && fits(10) && !fits(11) && tax(100) == 20); tip(1); assert_eq!(stringify!(a<b>), "a<b>"); }"#,
    );
    assert_eq!(
        verdicts(&project.report("--lib"), "all"),
        "triple=checked fits=checked tax=checked tip=unchecked"
    );
}

#[test]
fn expansions_that_read_the_same_are_told_apart_by_their_type_and_an_exported_macro_works_in_a_doctest()
 {
    let project = Project::library(
        "/// ```\n/// struct C(u32); impl C { demo::doubled!(); } assert_eq!(C(2).doubled(), 4);\n/// ```
         #[macro_export] macro_rules! doubled { () => { pub fn doubled(&self) -> u32 { self.0 * 2 } } }
         macro_rules! units { ($($name:ident)*) => { $(pub struct $name(pub u32); impl $name { doubled!(); })* } }
         units!(A B);
         #[test] fn t() { assert_eq!(A(2).doubled(), 4); B(2).doubled(); }",
    );
    assert_eq!(
        verdicts(&project.report(""), "all"),
        "A::doubled=checked B::doubled=unchecked"
    );
}

#[test]
fn a_guard_that_breaks_a_test_costs_only_its_own_function() {
    let project = Project::library(
        "pub fn place() -> u32 { column!() + 1 }
         pub fn sum(a: u32) -> u32 { a + 2 }
         #[test] fn t() { assert_eq!((place(), sum(1)), (26, 3)); }",
    );
    let run = project
        .discover("--lib --format json")
        .exits(0)
        .says("src/lib.rs:place cannot be measured");
    assert_eq!(
        verdicts(&run.json(), "all"),
        "place=does-not-compile sum=checked"
    );
    project
        .discover("check --lib --format github")
        .exits(2)
        .says("place is not shown to be covered")
        .prints("::error file=src/lib.rs,line=1")
        .prints("we cannot see whether a test runs it");
    project.discover("accept").prints("1 added");
    project.discover("check").exits(0);
}

#[test]
fn a_no_std_member_is_measured_though_one_with_a_panic_handler_needs_it() {
    let project = Project::empty();
    project.write(
        "Cargo.toml",
        "[workspace]\nmembers = [\"maths\", \"board\"]\nresolver = \"2\"\n",
    );
    project.write(
        "maths/Cargo.toml",
        "[package]\nname = \"maths\"\nedition = \"2021\"\n",
    );
    project.write(
        "maths/src/lib.rs",
        "#![no_std]\npub fn half(n: u32) -> u32 { n / 2 }",
    );
    project.write(
        "maths/tests/it.rs",
        "#[test] fn halves() { assert_eq!(maths::half(8), 4); }",
    );
    project.write("board/Cargo.toml", "[package]\nname = \"board\"\nedition = \"2021\"\n[dependencies]\nmaths = { path = \"../maths\" }\n");
    project.write(
        "board/src/lib.rs",
        "#![cfg_attr(not(test), no_std)]
         #[cfg(not(test))] #[panic_handler] fn stop(_: &core::panic::PanicInfo) -> ! { loop {} }
         pub fn quarter(n: u32) -> u32 { maths::half(n) / 2 }
         #[test] fn t() { assert_eq!(quarter(8), 2); }",
    );
    let report = project.report("");
    assert!(
        verdicts(&report, "integration").contains("half=checked")
            && verdicts(&report, "unit").contains("quarter=checked"),
        "{report}"
    );
}

#[test]
fn a_value_from_private_fields_counts_only_through_an_assertion_and_a_constructor_comes_first() {
    let project = Project::library(
        "pub struct Ring { slots: Vec<u32> }
         impl Ring { pub fn with_slots(n: usize) -> Ring { Ring { slots: vec![0; n.max(1)] } } }
         pub struct Pair { items: Vec<u32>, at: usize }
         pub fn ring(n: usize) -> Ring { Ring::with_slots(n * 2) }
         pub fn pair(n: usize) -> Pair { Pair { items: vec![0; n], at: n - 1 } }
         #[test] fn rings() { let _ = ring(3).slots[0]; }
         #[test] fn pairs() { let pair = pair(3); let _ = pair.items[pair.at]; }",
    );
    assert_eq!(
        verdicts(&project.report("--lib"), "all"),
        "Ring::with_slots=no-value ring=unchecked pair=no-value"
    );
}

#[test]
fn an_assertion_on_a_made_up_value_counts_however_many_tests_crash_on_it_first() {
    let crashing = (0..40).map(|n| {
        format!("#[test] fn pair_{n}() {{ let it = pair(3); let _ = it.items[it.at + 1]; }}\n")
    });
    let project = Project::library(
        &("pub struct Pair { items: Vec<u32>, at: usize }
           pub fn pair(n: usize) -> Pair { Pair { items: vec![0; n], at: n - 2 } }
           #[test] fn slow() {
               std::thread::sleep(std::time::Duration::from_millis(200));
               assert_eq!(pair(3).items.len(), 3);
           }\n"
        .to_owned()
            + &String::from_iter(crashing)),
    );
    assert_eq!(verdicts(&project.report("--lib"), "all"), "pair=checked");
}

#[test]
fn our_libraries_do_not_stay_among_the_users() {
    let project = Project::library("pub fn f(n: u8) -> u8 { n + 2 }");
    project
        .write(
            "tests/it.rs",
            "#[test] fn t() { assert_eq!(demo::f(1), 3); }",
        )
        .discover("--tests")
        .exits(0);
    let names = std::fs::read_dir(project.root.join("target/debug/deps"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    assert_eq!(
        names
            .filter(|path| path.extension().is_some_and(|end| end == "rlib"))
            .count(),
        0
    );
    assert!(
        !project
            .discover("--tests")
            .exits(0)
            .err
            .contains("Compiling")
    );
}

#[cfg(unix)]
#[test]
fn included_configuration_and_the_exclusions_of_cargo_mutants_hold() {
    let project = Project::library(
        r#"pub fn f(n: u8) -> u8 { n + 2 } pub fn banner(n: u8) -> u8 { n + 3 }
           #[test] fn t() { banner(1); assert!(f(1) == 3 || std::env::var("IS_STRICT").is_err()); }"#,
    );
    let host =
        crate::support::Run::of(project.command("rustc").args(["--print", "host-tuple"])).out;
    project
        .write(".cargo/config.toml", "include = [\"team.toml\"]")
        .write(
            ".cargo/mutants.toml",
            "exclude_re = [\"replace banner ->\"]",
        );
    project.write(
        ".cargo/team.toml",
        format!(
            "[target.{}]\nrunner = [\"env\", \"IS_STRICT=1\"]",
            host.trim()
        ),
    );
    let run = project
        .discover("--lib --format json -m Cargo.toml")
        .exits(0)
        .says("`.cargo/mutants.toml` excludes");
    assert_eq!(verdicts(&run.json(), "all"), "f=checked banner=excluded");
}

#[test]
fn of_two_functions_that_a_macro_writes_under_opposite_cfgs_the_compiled_one_is_measured() {
    let project = Project::library(
        "macro_rules! twice { ($t:ident) => { impl $t {
             #[cfg(feature = \"absent\")] pub fn twice(&self) -> u8 { self.0 + self.0 }
             #[cfg(not(feature = \"absent\"))] pub fn twice(&self) -> u8 { self.0 * 2 }
         } } }
         pub struct N(u8);
         twice!(N);
         #[test] fn doubles() { assert_eq!(N(2).twice(), 4); }",
    );
    assert_eq!(
        verdicts(&project.report("--lib"), "all"),
        "N::twice=checked"
    );
}

#[test]
fn source_that_is_only_read_as_text_is_not_taken_for_compiled_code() {
    let project = Project::library(
        r#"#[cfg(any())] mod other;
           pub fn sum(a: usize) -> usize { a + include_str!("../src/other.rs").lines().count() }
           #[test] fn t() { assert_eq!(sum(2), 3); }"#,
    );
    project.write("src/other.rs", "pub fn double(a: u8) -> u8 { a * 2 }");
    assert_eq!(
        verdicts(&project.report("--lib --deny-new"), "all"),
        "sum=checked"
    );
}
