use super::*;
use crate::source::scan::tests::inventory;
use crate::source::{ConfiguredValue, SkipReason};

fn render(text: &str, configured: &[ConfiguredValue]) -> String {
    let inventory = inventory(text);
    let plan = Plan::of_guards(&inventory, configured, &mut Memory::default());
    plan.render(&inventory)
        .pop()
        .map_or(text.to_owned(), |(_, rendering)| {
            rendering.text.replace("::discover_rt::", "")
        })
}

/// What the guard of the last function returns.
fn recipe(text: &str, configured: &[ConfiguredValue]) -> String {
    let rendered = render(text, configured);
    rendered
        .rsplit_once("return replace(")
        .unwrap()
        .1
        .split_once("); };")
        .unwrap()
        .0
        .to_owned()
}

#[test]
fn visible_layers_are_peeled() {
    assert_eq!(
        recipe("fn f() -> io::Result<Option<u8>> { g() }", &[]),
        "ok(some(__s.inner().inner().pick()))"
    );
    assert_eq!(
        recipe("type P = (u8, T); fn f() -> P { g() }", &[]),
        "(__s.parts().0.pick(), __s.parts().1.pick(), )"
    );
    assert_eq!(
        recipe("enum Option<T> { A(T) } fn f() -> Option<u8> { g() }", &[]),
        "__s.pick()"
    );
}

#[test]
fn a_builder_returns_itself_and_an_unknown_type_falls_back_on_arguments() {
    assert_eq!(
        recipe("impl B<'a> { fn f(self) -> B<'a> { g() } }", &[]),
        r#"given("self", self)"#
    );
    assert_eq!(
        recipe(
            "impl B { fn f(&mut self) -> Result<&mut Self> { g() } }",
            &[]
        ),
        r#"ok(given("self", self))"#
    );
    assert_eq!(
        recipe("impl B { fn f(&self) -> Self { g() } }", &[]),
        "__s.pick()"
    );
    assert_eq!(
        recipe("fn f(a: T, n: u8, b: T) -> T { g() }", &[]),
        r#"or(__s.pick(), either(["a", "b"], a, b))"#
    );
}

#[test]
fn a_configured_value_wins_through_aliases_and_wrappers() {
    let of_type = crate::source::scan::parse_type("url::Url").unwrap();
    let configured = [ConfiguredValue {
        package: None,
        of_type,
        expressions: vec!["home()".to_owned()],
    }];
    let expected =
        r#"collection(__s.inner().configured(|__b| { __b.say("home()"); Made::Some(home()) }))"#;
    assert_eq!(
        recipe("type Link = Url; fn f() -> Vec<Link> { g() }", &configured),
        expected
    );
    assert_eq!(
        recipe("fn f() -> other::Url { g() }", &configured),
        "__s.pick()"
    );
}

#[test]
fn an_opaque_type_is_replaced_through_an_adapter() {
    let fixed = |returns: &str| {
        let rendered = render(&format!("fn f() -> {returns} {{ g() }}"), &[]);
        rendered
            .split_once(" } else { ")
            .map(|(_, rest)| rest.trim_end_matches([' ', '}']).to_owned())
    };
    assert_eq!(
        fixed("impl Iterator<Item = u8>").unwrap(),
        "fixed_iterator(__s.item::<u8>().pick())"
    );
    assert_eq!(
        fixed("Option<impl Iterator<Item = impl Copy>>").unwrap(),
        "fixed_some(__s.inner().item().pick())"
    );
    assert_eq!(
        fixed("impl Future<Output = bool>").unwrap(),
        "fixed_future(__s.output::<bool>().pick())"
    );
    assert_eq!(fixed("impl Fn(u8)"), None);
}

#[test]
fn a_type_gets_values_from_its_fields_unless_it_has_no_size() {
    let makers = |text: &str| {
        render(text, &[])
            .split("__b.say(")
            .skip(1)
            .map(|rest| rest.split(");").next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        makers("struct S { a: u8 } struct P([u8; 2]);"),
        [r#""S {""#, r#""P(""#]
    );
    assert_eq!(
        makers("enum E { #[cfg(x)] A, B(u8), C, D, F }"),
        [r#""E::B(""#, r#""E::C""#, r#""E::D""#]
    );
    let without = "struct A(str); struct B(u8, [u8]); struct C<T: ?Sized>(T); struct M<T: ?Sized>(Mutex<T>); struct D(#[cfg(x)] u8, u8); enum Never {}";
    assert_eq!(render(without, &[]), without);
}

#[test]
fn the_last_form_of_a_site_leaves_the_text_alone() {
    let inventory = inventory("fn f() { g() }");
    let mut plan = Plan::of_guards(&inventory, &[], &mut Memory::default());
    plan.sites[0].form = plan.sites[0].forms.len() - 1;
    assert!(
        plan.sites[0].current().edits.is_empty()
            && plan.sites[0].current().ability != Ability::Switches
    );
}

#[test]
fn const_is_dropped_unless_the_compiler_may_need_it() {
    let rendered = render(
        "const fn a() -> u8 { b() } const fn b() -> u8 { 1 + 1 } const fn c() -> u8 { 2 + 2 } const N: u8 = a();",
        &[],
    );
    assert_eq!(
        ["const fn a", "const fn b", "const fn c"].map(|head| rendered.contains(head)),
        [true, true, false]
    );
}

fn repair(text: &str, message: &str, at: &str, blame: Blame) -> Vec<Ability> {
    let inventory = inventory(text);
    let mut plan = Plan::of_guards(&inventory, &[], &mut Memory::default());
    let renderings = plan.render(&inventory);
    let places = vec![(
        inventory.files[0].path.clone(),
        renderings[0].1.text.find(at).unwrap(),
    )];
    plan.repair(
        &inventory,
        &renderings,
        &[CompileError {
            message: message.to_owned(),
            places,
            ..CompileError::default()
        }],
        blame,
    );
    plan.sites
        .iter()
        .map(|site| site.current().ability)
        .collect()
}

#[test]
fn an_error_steps_down_only_the_site_that_holds_it() {
    use Ability::{Counts, StaysConst, Switches};
    let text = "fn a() { first() } impl R { const fn b() { second() } }";
    let counts = Counts(SkipReason::DoesNotCompile);
    assert_eq!(
        repair(text, "no", "enter!(0)", Blame::OurText),
        [counts, Switches]
    );
    assert_eq!(
        repair(text, "no", "second", Blame::OurText),
        [Switches, Switches]
    );
    assert_eq!(
        repair(text, "no", "second", Blame::Anywhere),
        [Switches, counts]
    );
    let message = "cannot call non-const associated function `m::<impl R<Vec<T>>>::b` in constants";
    assert_eq!(
        repair(text, message, "first", Blame::OurText),
        [Switches, StaysConst]
    );
}

#[test]
fn an_opaque_body_stays_in_its_function_and_a_watched_async_block_stays_last() {
    let rendered = render(
        "fn f() -> impl Copy { if a {return 1}; (|| return 2)() }",
        &[],
    );
    assert!(
        rendered.contains("if a {break '__body  1}; (|| return 2)() });"),
        "{rendered}"
    );
    let watched = |body: &str| {
        render(
            &format!("#[instrument] fn f() -> impl Future<Output = u8> {{{body}}}"),
            &[],
        )
    };
    assert!(
        watched("async { g() }")
            .ends_with("{async {if enter!(0) { let __s = slot::<u8>(); return replace(awaited(__s.pick())); }; g() }}")
    );
    assert!(watched("h(); async { g() }").ends_with("{enter!(0);h(); async { g() }}"));
    assert!(watched("Box::pin(async { g() })").ends_with("{enter!(0);Box::pin(async { g() })}"));
}

#[test]
fn source_that_is_read_as_text_is_the_users_and_included_code_is_ours() {
    let kept = r#"const B: &str = include_str!("b.txt"); macro_rules! m { () => { include_str!("c.rs") } }"#;
    let text = format!(
        r#"const A: () = assert!(include_str!("a.rs").is_empty()); include!(concat!(env!("CARGO_MANIFEST_DIR"), "/d.rs")); {kept}"#
    );
    let expected = text
        .replace(r#""a.rs""#, r#"concat!("/project/src/", "a.rs")"#)
        .replace("CARGO_MANIFEST_DIR", "CARGO_DISCOVER_PACKAGE");
    assert_eq!(render(&text, &[]), expected);
}

#[test]
fn slots_stay_and_repairs_can_be_made_again_or_undone() {
    let mut memory = Memory::default();
    let mut plan = Plan::of_guards(&inventory("fn a() -> u8 { g() }"), &[], &mut memory);
    let untouched = plan.repairs();
    plan.sites[0].form = 1;
    let clash = CompileError {
        code: Some("E0152".to_owned()),
        ..CompileError::default()
    };
    assert_eq!(plan.leave_out_std(&[CompileError::default()]).len(), 0);
    assert_eq!(plan.leave_out_std(&[clash.clone(), clash]).len(), 1);
    let mut later = Plan::of_guards(
        &inventory("fn new() { g() } fn a() -> u8 { g() }"),
        &[],
        &mut memory,
    );
    let state = |plan: &Plan| {
        (
            plan.sites
                .iter()
                .map(|site| (site.slot.0, site.form))
                .collect::<Vec<_>>(),
            plan.without_std.len(),
        )
    };
    later.set_repairs(&plan.repairs());
    assert_eq!(state(&later), (vec![(1, 0), (0, 1)], 1));
    later.set_repairs(&untouched);
    assert_eq!(state(&later), (vec![(1, 0), (0, 0)], 0));
}

/// A file of items with odd signatures, comments and line ends, in which each line is numbered.
fn random_source(random: &mut fastrand::Rng) -> String {
    const RETURNS: [&str; 12] = [
        "",
        "-> bool",
        "-> Option<\n(u8, &'static str)>",
        "-> Result<Self, /* é */ E>",
        "-> impl Iterator<Item = \nu8> + '_",
        "-> Result<impl Iterator<Item = u8>, \nE>",
        "-> impl Future<Output = ()>",
        "-> impl Fn(u8) -> u8",
        "-> impl Display",
        "-> T where\nT: Clone",
        "-> [u8; {\n1 + 1 }]",
        "-> &mut Self",
    ];
    const BODIES: [&str; 8] = [
        "{return\ng()}",
        "{g()}",
        "{\n-g() }",
        "{ //! 文字\ng() }",
        "{ #![allow(x)]\n*g() // }\n}",
        "{ fn inner() -> u8 { h(\"\n\") } struct L(u8); inner() }",
        "{ /*! a\nb */ g()}",
        "{\n}",
    ];
    const TYPES: [&str; 4] = [
        "struct S<'a, T: Clone = u8>\nwhere T: Copy {\n#[cfg(unix)]\na: &'a T, r#b: Vec<\nu8> }",
        "struct U;",
        "#[cfg(x)] enum E { A {\nx: u8 }, B(u8,\nu8), C = 1 }",
        "struct P(\nu8);",
    ];
    let mut text = String::from(if random.bool() { "\u{feff}" } else { "" });
    for _ in 0..random.usize(1..8) {
        let qualifier = random
            .choice(["", "pub const ", "async ", "/// 🦀\nunsafe extern \"C\" "])
            .unwrap();
        let (returns, body) = (
            random.choice(RETURNS).unwrap(),
            random.choice(BODIES).unwrap(),
        );
        text += &match random.u8(..3) {
            0 => random.choice(TYPES).unwrap().to_owned(),
            1 => format!("{qualifier}fn f(a: T,\nb: T) {returns} {body}"),
            _ => format!("impl S {{ {qualifier}fn m(&mut self) {returns}{body}}}"),
        };
        text += random.choice(["", " ", "\n"]).unwrap();
    }
    let end = if random.bool() { "\r\n" } else { "\n" };
    text.split('\n')
        .enumerate()
        .map(|(at, line)| format!("{line} /*line {at}*/{end}"))
        .collect()
}

#[test]
fn every_form_keeps_every_line_number_and_parses() {
    let mut random = fastrand::Rng::with_seed(2016);
    let mut edited = 0;
    for _ in 0..300 {
        let text = random_source(&mut random);
        let inventory = inventory(&text);
        let mut plan = Plan::of_guards(&inventory, &[], &mut Memory::default());
        for site in plan
            .sites
            .iter_mut()
            .filter(|_| random.u8(..3) == 0)
            .collect::<Vec<_>>()
        {
            site.form = site.slot.0 as usize % site.forms.len();
        }
        let Some((_, rendering)) = plan.render(&inventory).pop() else {
            continue;
        };
        edited += usize::from(rendering.text != text);
        assert_eq!(
            rendering.text.lines().count(),
            text.lines().count(),
            "{text}"
        );
        for (at, line) in rendering.text.lines().enumerate() {
            assert!(
                line.contains(&format!("/*line {at}*/")),
                "line {at} moved in {}",
                rendering.text
            );
        }
        syn::parse_file(&rendering.text)
            .unwrap_or_else(|error| panic!("{error} in {}", rendering.text));
    }
    assert!(edited > 250);
}

#[test]
fn a_template_gets_one_guard_with_a_row_for_each_function_that_it_writes() {
    let rendered = render(
        "macro_rules! m { ($t:ident) => { impl $t { fn f(&self) -> u8 { g() } } } }\nm!(A);\nm!(B);",
        &[],
    );
    let table = rendered.split('"').nth(1).unwrap();
    let rows: Vec<(&str, &str)> = table
        .split_terminator(';')
        .map(|row| row.split_once(',').unwrap())
        .collect();
    assert_eq!([rows[0].1, rows[1].1], ["2,2,0,A", "3,3,1,B"], "{rendered}");
    assert_ne!(rows[0].0, rows[1].0);
    assert_eq!(rendered.matches("enter_expansion!").count(), 1);
}

#[test]
fn a_constructor_is_used_unless_it_may_refuse_its_arguments() {
    let uses_it = |body: &str| {
        let text = format!(
            "struct S {{ a: String }} impl S {{ fn new(a: impl ToString) -> S {{ {body} S {{ a: a.to_string() }} }} }}"
        );
        render(&text, &[])
            .contains(r#"Self::new(__b.part("", slot::<::std::string::String>().pick()"#)
    };
    assert!(uses_it("") && !uses_it("assert!(ok());"));
    assert!(render("struct S<T> { a: T }", &[]).contains("where T: Values"));
}

#[test]
fn the_types_of_tokio_are_known_only_where_the_code_takes_them_from_it() {
    let writer = "fn f() -> BufWriter<File> { g() }";
    assert!(
        recipe(
            &format!("use tokio::io::{{self, BufWriter}}; {writer}"),
            &[]
        )
        .contains("::tokio::io::BufWriter::new")
    );
    assert_eq!(
        recipe(
            &format!("use tokio::io::copy; // not tokio::io::BufWriter\n{writer}"),
            &[]
        ),
        "__s.pick()"
    );
}

#[test]
fn an_element_at_hand_serves_for_a_type_parameter() {
    assert!(recipe("fn f(all: Vec<T>) -> T { g() }", &[]).contains("all.into_iter()"));
    assert_eq!(recipe("fn f(all: Vec<U>) -> T { g() }", &[]), "__s.pick()");
    assert_eq!(
        recipe("fn f(all: Vec<T>) -> Option<T> { g() }", &[]),
        "some(__s.inner().pick())"
    );
}

#[test]
fn a_fixed_value_in_the_body_serves_for_another_crates_type() {
    let of = |body: &str| recipe(&format!("fn f(n: u8) -> Tree<Node> {{ {body} }}"), &[]);
    assert!(
        of("let t = Tree::new(Node::Root); grow(t, n)").contains("Some(Tree::new(Node::Root))")
    );
    assert!(
        of("if n > 1 { Tree::Empty } else { Tree::Full }")
            .contains("{ Tree::Full } else { Tree::Empty }")
    );
    for body in [
        "let t = Tree::new(n); t",
        "let t = Tree::new(\"a\"); t",
        "Tree::new(1).unwrap()",
        "g(n).map(Tree::Leaf).unwrap()",
        "g(n, Tree::SIZE, other::Tree::Empty, SubTree::Empty, 1)",
        "use a::Node; let t = Tree::new(Node::Root); grow(t, n)",
    ] {
        assert_eq!(of(body), "__s.pick()", "{body}");
    }
}

#[test]
fn a_closures_result_serves_behind_a_reference() {
    let of = |gives: &str, returns: &str| {
        recipe(
            &format!("fn f(make: impl FnOnce() -> {gives}) -> {returns} {{ g() }}"),
            &[],
        )
    };
    assert!(of("V", "&mut V").contains("exclusive(called(\"make\", make))"));
    assert!(
        of("Result<V, E>", "Result<(&V, Option<V>), E>")
            .contains("shared(called_ok(\"make\", make))")
    );
    assert!(!of("V", "Option<&V>").contains("called"));
}
