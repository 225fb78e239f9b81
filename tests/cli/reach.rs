//! Functions that macros write, values at hand, `--rebuild` and `verify`.

use crate::support::{Project, function, verdicts};

fn two_members() -> Project {
    let project = Project::empty();
    let package = |name: &str| format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n");
    project.write(
        "Cargo.toml",
        "[workspace]\nmembers = [\"app\", \"unit-macros\"]\nresolver = \"2\"",
    );
    project
        .write("unit-macros/Cargo.toml", package("unit-macros"))
        .write(
            "unit-macros/src/lib.rs",
            "pub const BASE: u32 = 10;
        #[macro_export] macro_rules! unit {
            ($($name:ident = $factor:expr;)*) => { $(
                pub struct $name(pub u32);
                impl $name { pub fn base(&self) -> u32 { self.0 * $factor * $crate::BASE } }
            )* };
        }",
        );
    project.write("app/Cargo.toml", package("app") + "[dependencies]\nunit-macros.path = \"../unit-macros\"").write(
        "app/src/lib.rs",
        "unit_macros::unit! {
            Metres = 1 + 1;
            Grams = 3;
        }
        macro_rules! getter { ($name:ident -> $t:ty) => { pub fn $name(&self) -> $t { <$t>::from(self.0 > 1) } } }
        impl Metres { #[cfg(all())] getter!(long -> u8); #[cfg(any())] getter!(never -> u8); }
        macro_rules! shadowing { ($n:ident) => { pub fn f($n: u8) -> u8 { let x = 1; x + $n } } }
        shadowing!(x);
        #[test] fn t() { assert_eq!((Metres(2).base(), f(5), line!()), (40, 6, 9)); Grams(1).base(); Metres(1).long(); }",
    );
    project
}

#[test]
fn each_function_that_a_macro_writes_has_its_own_verdict() {
    let project = two_members();
    project.discover("--lib -p app").exits(0);
    let report = project.discover("report --format json").json();
    assert_eq!(
        verdicts(&report, "all"),
        "Metres::base=checked Grams::base=unchecked Metres::long=unchecked f=checked"
    );
    assert_eq!(function(&report, "Metres::long")["line"], 6);
    project
        .discover("verify Grams::base")
        .exits(0)
        .prints("agrees");
    project
        .discover("explain Grams::base")
        .exits(0)
        .prints("gives `30`");

    project.write("discover-accepted.toml", "version = 1 # ours\n");
    project
        .discover("check --lib")
        .exits(2)
        .says("Metres::long is unchecked")
        .says("is from an earlier release");
    project.discover("--lib").exits(0);
    project.discover("accept").exits(0);
    assert!(
        project
            .read("discover-accepted.toml")
            .starts_with("version = 3 # ours")
    );
    project
        .edit("app/src/lib.rs", "Grams = 3;", "Grams = 3; Litres = 4;")
        .discover("check --lib")
        .exits(2)
        .says("Litres::base is not covered");
}

#[test]
fn files_elements_and_closures_give_values_and_the_hint_names_what_still_lacks_one() {
    let project = Project::library(
        "use std::{collections::HashMap, fs::File, io::Read};
        pub struct Book(File); pub struct Index<K, S>(HashMap<K, u8, S>); pub struct Job { pub worker: Box<std::thread::Thread> }
        pub fn open() -> std::io::Result<Book> { File::open(\"Cargo.toml\").map(Book) }
        pub fn middle<T: Clone>(items: &[T]) -> T { items[items.len() / 2].clone() }
        pub fn least<T: Ord>(items: &mut [T]) -> &mut T { items.iter_mut().min().unwrap() }
        pub fn logged<R, F>(work: F) -> R where F: FnOnce() -> R { eprintln!(); work() }
        pub fn index<K, S: Default>() -> Index<K, S> { Index(HashMap::with_hasher(S::default())) }
        pub fn job() -> Job { Job { worker: Box::new(std::thread::current()) } }
        pub fn any<T>(make: fn(u8) -> T) -> T { make(1 + 1) }
        #[test] fn t() {
            assert!(open().unwrap().0.read(&mut [0]).unwrap() == 1 && middle(&[1, 2, 3]) == 2 && logged(|| 3) == 3);
            least(&mut [2, 1]); index::<u8, ()>(); job(); any(|n| n);
        }",
    );
    let run = project
        .discover("--lib")
        .exits(0)
        .prints("no value for: `std::thread::Thread` (1); give one as");
    assert!(!run.out.contains("`T`"), "{}", run.out);
    assert_eq!(
        verdicts(&project.discover("report --format json").json(), "all"),
        "open=checked middle=checked least=unchecked logged=unchecked index=unchecked job=no-value any=no-value"
    );
    project.discover("verify --sample 3").exits(0);
}

#[test]
fn rebuild_reaches_what_the_compiler_runs() {
    let project = Project::library(
        "const fn square(n: u32) -> u32 { n * n }
        const fn room(n: usize) -> usize { n * 4 }
        const fn length(n: usize) -> usize { n + 2 }
        pub const AREA: u32 = square(7); pub const ROOM: usize = room(8); pub const ONES: [u8; length(1)] = [1, 1, 1];
        #[test] fn t() { Vec::<u8>::with_capacity(ROOM); assert_eq!(AREA, 49); }",
    );
    project
        .discover("--lib")
        .exits(0)
        .prints("3 functions, which `--rebuild` would try");
    assert_eq!(
        verdicts(&project.report("--lib --rebuild"), "all"),
        "square=checked room=unchecked length=does-not-compile"
    );
}

#[test]
fn verify_exits_with_2_where_plain_cargo_contradicts_a_verdict() {
    let project = Project::library("");
    let mode = project.open_scratch().open("strict");
    project.write(
        "src/lib.rs",
        format!("pub fn f(n: u8) -> u8 {{ n + 2 }} #[test] fn t() {{ assert!(f(1) == 3 || !std::path::Path::new({mode:?}).exists()); }}"),
    );
    project
        .discover("verify")
        .exits(1)
        .says("run `cargo discover` first");
    project.discover("--lib").exits(0);
    let before = crate::support::files(&project.root);
    project.discover("verify f").exits(0).prints("agrees");
    std::fs::write(mode, "").unwrap();
    project
        .discover("verify")
        .exits(2)
        .prints("we say that the unit tests pass with 0, but t (src/lib.rs:1) fails");
    assert_eq!(crate::support::files(&project.root), before);
}

#[test]
fn verify_and_explain_work_where_a_dependency_has_the_name_of_a_member() {
    let project =
        Project::library("pub fn f(n: u8) -> u8 { n + 2 } #[test] fn t() { f(old::ONE); }");
    project.edit(
        "Cargo.toml",
        "[workspace]",
        "[workspace]\nexclude = [\"old\"]",
    );
    project.append(
        "Cargo.toml",
        "[dev-dependencies]\nold = { package = \"demo\", path = \"old\" }\n",
    );
    project.write(
        "old/Cargo.toml",
        "[package]\nname = \"demo\"\nversion = \"0.0.1\"\nedition = \"2021\"\n",
    );
    project.write("old/src/lib.rs", "pub const ONE: u8 = 1;");
    project.discover("--lib").exits(0);
    project.discover("verify f").exits(0).prints("agrees");
    project
        .discover("explain f")
        .exits(0)
        .prints("not-asserted");
}

#[test]
fn two_helpers_of_one_name_in_a_macro_each_get_their_verdict() {
    let project = Project::library(
        "macro_rules! roots { ($t:ident) => { pub mod $t {
             pub fn square(n: u8) -> u8 { fn go(n: u8) -> u8 { fn guess(n: u8) -> u8 { n / 2 } guess(n) + 2 } go(n) + 1 }
             pub fn cube(n: u8) -> u8 { fn go(n: u8) -> u8 { fn guess(n: u8) -> u8 { n / 3 } guess(n) + 2 } go(n) + 1 }
         } } }
         roots!(small);
         #[test] fn t() { assert_eq!(small::square(8), 7); small::cube(9); }",
    );
    assert_eq!(
        verdicts(&project.report("--lib --function guess"), "all"),
        "small::square::go::guess=checked small::cube::go::guess=unchecked"
    );
}

#[test]
fn a_reference_to_what_a_closure_gives_is_a_value() {
    let project = Project::library(
        "pub struct Last<V>(Vec<V>);
         impl<V> Last<V> {
             pub fn push(&mut self, make: impl FnOnce() -> V) -> &V { self.0.push(make()); &self.0[0] }
             pub fn try_push<E>(&mut self, make: impl FnOnce() -> Result<V, E>) -> Result<&mut V, E> { self.0.push(make()?); Ok(&mut self.0[0]) }
         }
         #[test] fn t() { let mut all = Last(vec![1]); assert_eq!(*all.push(|| 2), 1); all.try_push(|| Ok::<_, ()>(3)).unwrap(); }",
    );
    assert_eq!(
        verdicts(&project.report("--lib"), "all"),
        "Last::push=checked Last::try_push=unchecked"
    );
    project.discover("verify").exits(0);
}

#[test]
fn a_test_that_runs_cargo_is_heard_by_verify_and_by_rebuild() {
    let project =
        Project::library("pub fn greet(n: u8) -> u8 { n + 2 }\n#[test] fn weak() { greet(1); }");
    project
        .write("src/main.rs", "// discover: skip\nfn main() { print!(\"{}\", demo::greet(1)) }")
        .write(
            "tests/cli.rs",
            r#"#[test] fn runs() {
                   let target = concat!(env!("CARGO_TARGET_TMPDIR"), "/own");
                   let run = std::process::Command::new(env!("CARGO")).args(["run", "-q", "--target-dir", target]).output();
                   assert_eq!(run.unwrap().stdout, b"3");
               }"#,
        );
    assert!(verdicts(&project.report("--tests"), "all").starts_with("greet=unchecked"));
    project.discover("verify greet").exits(2).prints("but runs");
    assert!(verdicts(&project.report("--tests --rebuild"), "all").starts_with("greet=checked"));
}
