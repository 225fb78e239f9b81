use super::*;
use crate::source::SkipReason;

/// A package whose library is this text.
pub fn inventory(text: &str) -> Inventory {
    in_edition(text, 2021)
}

fn in_edition(text: &str, edition: u16) -> Inventory {
    let path = Utf8PathBuf::from("/project/src/lib.rs");
    let (items, _) = items::scan_text(text, edition, &ModuleFile::root(&path, false)).unwrap();
    let (name, package, target) = (
        "src/lib.rs".to_owned(),
        "project".to_owned(),
        "lib".to_owned(),
    );
    let file = SourceFile {
        uncommented: Default::default(),
        path,
        approach: Vec::new(),
        name,
        package,
        target,
        edition,
        is_test: false,
        text: text.to_owned(),
        items,
        appendix: String::new(),
        is_root: false,
        is_selected: true,
    };
    let mut files = vec![file];
    expand_macros(&mut files, &[], &HashMap::new());
    Inventory {
        files,
        ..Inventory::default()
    }
}

fn functions(text: &str) -> Vec<Function> {
    inventory(text).files.remove(0).items.functions
}

fn names(text: &str) -> Vec<String> {
    functions(text)
        .into_iter()
        .map(|function| function.name)
        .collect()
}

#[test]
fn names_hold_the_path_to_the_function() {
    let text = "mod a { impl<T> Cart<T> { fn add() { fn inner() {} } } impl From<Vec<u8>> for Cart { fn from() {} } }
                trait Pet { fn legs(); fn r#type() {} } cfg_if! { if #[cfg(unix)] { fn os() {} } else { fn os() {} } }";
    assert_eq!(
        names(text),
        [
            "a::Cart::add",
            "a::Cart::add::inner",
            "a::<Cart as From<Vec<u8>>>::from",
            "Pet::type",
            "os",
            "os"
        ]
    );
    assert_eq!(functions(text)[5].key("f.rs").to_string(), "f.rs:os#2");
}

#[test]
fn a_function_starts_at_its_attributes_or_visibility() {
    let text = "/// Docs.\n#[inline]\nfn a() {}\npub\nfn b() {}";
    let inventory = inventory(text);
    let found: Vec<_> = inventory
        .functions()
        .map(|(_, f)| (f.first_line, f.line, &text[f.extent.clone()]))
        .collect();
    assert_eq!(
        found,
        [
            (1, 3, "/// Docs.\n#[inline]\nfn a() {}"),
            (4, 5, "pub\nfn b() {}")
        ]
    );
}

#[test]
fn test_code_is_left_out() {
    let text = "#[cfg(test)] mod t { fn a() {} #[tokio::test] async fn b() {} } #[cfg(all(unix, test))] fn c() {}
                #[cfg(any(test, unix))] fn d() {} #[cfg(not(test))] fn e() {} #[cfg(test)] impl X { fn f() {} }";
    assert_eq!(names(text), ["d", "e"]);
    assert_eq!(inventory(text).files[0].items.tests[0].name, "t::b");
}

#[test]
fn only_plain_bodies_are_trivial() {
    let judged = |body: &str| functions(&format!("fn f() {{ {body} }}"))[0].triviality;
    for body in [
        "",
        "8",
        "-1",
        "Ok(())",
        "None",
        "self",
        "x",
        "Self::default()",
        "vec![]",
        "\"\".into()",
        "S { v: Vec::new(), i: [].iter() }",
    ] {
        assert_eq!(judged(body), Some(Triviality::Fixed), "{body}");
    }
    for body in [
        "self.a.b",
        "&self.a",
        "self.a.clone()",
        "self.a = a;",
        "self.a = Some(a.into()); self",
        "Self { a, b: 0 }",
    ] {
        assert_eq!(judged(body), Some(Triviality::Accessor), "{body}");
    }
    for body in [
        "self.a + 1",
        "self.a.len()",
        "self.a = 0;",
        "self.a += a;",
        "self.to_string()",
        "f(); true",
        "Self::parse(a)",
    ] {
        assert_eq!(judged(body), None, "{body}");
    }
}

#[test]
fn marks_leave_code_out() {
    let text = "// discover: skip - talks to hardware\n/// Docs.\nfn a() {}\nfn b() { // discover: skip\n}\nfn kept() {}\n\
                #[cfg_attr(test, mutants::skip)] impl X { fn c() {} }\n#[cfg_attr(nightly, coverage(off))] fn d() {}\n\
                /// Docs.\n// discover: skip\nmod m { fn e() {} }\n// discover: skipper\nfn also_kept() {\n\"// discover: skip\" }";
    let found = functions(text);
    let kept: Vec<_> = found
        .iter()
        .filter(|function| function.skip != Some(SkipReason::Excluded))
        .map(|f| &f.name)
        .collect();
    assert_eq!(kept, ["kept", "also_kept"]);
    assert_eq!(found[0].skip_note.as_deref(), Some("talks to hardware"));
    assert_eq!(
        functions("// discover: skip\n\nfn a() {}\nfn b() {}")[1].skip,
        Some(SkipReason::Excluded)
    );
    assert_eq!(
        functions("// discover: skip\nfn a() {}\nfn b() {}")[1].skip,
        None
    );
}

#[test]
fn edition_2015_is_mended_and_keeps_its_positions() {
    let text = "trait T { fn m<F: Fn(u8)>(&self, Vec<(u8, u8)>, ::std::io::Error, &F) -> u8 { 1 } }
                type A = Fn(u8) + Send; enum E { Fn(u8) }
                fn async(dyn: &Fn(u8) -> u8, f: Box<::std::ops::FnMut() + Send>, g: &'static for<'a> Fn(&'a u8)) -> Box<dyn T> {
                    let await = dyn(1); let try = E::Fn(await); match 1 { 0...5 => {} } }";
    let found = in_edition(text, 2015).files.remove(0).items.functions;
    assert_eq!(
        found
            .iter()
            .map(|function| (&*function.name, function.line))
            .collect::<Vec<_>>(),
        [("T::m", 1), ("async", 3)]
    );
    assert_eq!(&text[found[0].body.clone()], "{ 1 }");
    assert_eq!(
        found[1]
            .parameters
            .iter()
            .map(|(name, _)| name)
            .collect::<Vec<_>>(),
        ["r#dyn", "f", "g"]
    );
}

#[test]
fn positions_count_the_byte_order_mark_and_shebang() {
    let text = "\u{feff}#!/usr/bin/env run\r\nfn é() { //! doc\r\n 1 }";
    let function = &functions(text)[0];
    assert_eq!((function.line, &text[function.entry..]), (2, " 1 }"));
}

#[test]
fn modules_are_sought_where_the_compiler_seeks_them() {
    let text = r#"mod a; #[path = "x"] mod b { #[cfg_attr(unix, path = "u.rs")] mod c; } #[path = "../d.rs"] mod d; include!("i.rs");"#;
    let (_, children) =
        items::scan_text(text, 2021, &ModuleFile::root("src/lib.rs".into(), false)).unwrap();
    let paths: Vec<_> = children
        .iter()
        .map(|child| crate::source::workspace::slashed(&child.path))
        .collect();
    assert_eq!(
        paths,
        [
            "src/a.rs",
            "src/a/mod.rs",
            "src/x/u.rs",
            "src/x/c.rs",
            "src/x/c/mod.rs",
            "src/../d.rs",
            "src/i.rs"
        ]
    );
}

#[test]
fn a_file_that_cannot_be_parsed_is_refused_with_the_reason() {
    let refusal = |text: &str| {
        items::scan_text(text, 2021, &ModuleFile::root("a.rs".into(), false))
            .unwrap_err()
            .to_string()
    };
    assert!(refusal("fn a() {}\nfn 1() {}").starts_with("line 2: "));
    assert!(
        refusal(&format!(
            "const A: u8 = {}1{};",
            "(".repeat(300),
            ")".repeat(300)
        ))
        .contains("more than 256 deep")
    );
}

#[test]
fn a_call_in_the_arguments_of_a_macro_is_noted_in_a_constant() {
    let calls = inventory("const A: () = assert!(fits(1));")
        .files
        .remove(0)
        .items
        .const_calls;
    assert_eq!(
        Vec::from_iter(calls.iter().map(|call| &call.name)),
        ["fits"]
    );
}

#[test]
fn calls_in_constants_are_noted_even_in_docs_and_macros() {
    let text = "/// const A: T = T::a();\nconst B: [u8; b()] = X.c(|| later()); static D: T = d(1);
                fn f() { run([0; e()], const { g() }); m!(const H: u8 = h();); }";
    let mut called: Vec<_> = inventory(text).files[0]
        .items
        .const_calls
        .iter()
        .map(|call| call.name.clone())
        .collect();
    called.sort();
    called.dedup();
    assert_eq!(called, ["a", "b", "c", "d", "e", "g", "h"]);
}

#[test]
fn a_fingerprint_ignores_layout_and_plain_comments() {
    assert_eq!(fingerprint("a + /* b */ c // d\n"), fingerprint("a+c"));
    for other in ["a - c", "a + c /// d", "a + \"c \"", "a + c c"] {
        assert_ne!(fingerprint(other), fingerprint("a + c"), "{other}");
    }
    assert_ne!(fingerprint("a & &b"), fingerprint("a && b"));
}

#[test]
fn a_long_chain_is_refused_and_a_long_table_is_not() {
    let scans = |text: String| {
        let scan = |text: &String| {
            items::scan_text(text, 2021, &ModuleFile::root("a.rs".into(), false)).is_ok()
        };
        parallel::map_parsing(&[text], scan)[0]
    };
    let in_body = |start: &str, link: &str, end: &str, count: usize| {
        scans(format!("fn f() {{ {start}{}{end} }}", link.repeat(count)))
    };
    for (start, link, end) in [
        ("x", " + x", ""),
        ("x", ".f()", ""),
        ("", "!", "x"),
        ("", "if a { b } else ", "{ c }"),
        ("", "return ", ""),
        ("", "|a| ", "x"),
        ("let x: ", "&", "u8;"),
    ] {
        let longest = 3_990
            / link
                .parse::<proc_macro2::TokenStream>()
                .unwrap()
                .into_iter()
                .count();
        assert!(
            in_body(start, link, end, longest) && !in_body(start, link, end, 100_000),
            "{link}"
        );
    }
    assert!(!scans(format!(
        "type T = {}u8{};",
        "A<B, ".repeat(9_000),
        ">".repeat(9_000)
    )));
    assert!(in_body("[", "1 << 3, ", "]", 9_000) && in_body("match x {", "1 => {} ", "}", 9_000));
    assert!(scans(
        "/// Words.\n".repeat(9_000) + &"fn f() {}".repeat(9_000)
    ));
}

#[test]
fn kinds_that_seldom_deserve_a_test_are_labelled() {
    use crate::source::Minor::*;
    let found = functions(
        "impl Hash for A { fn hash(&self, h: &mut H) { h.add(1) } }
         impl Drop for A { fn drop(&mut self) { unsafe { dealloc(self.0) } } }
         impl Drop for B { fn drop(&mut self) { self.save() } }
         fn told(n: u8) { if n > 1 { log::warn!(\"many\") } }
         fn told_and_done(n: u8) { debug!(\"go\"); go(n) }",
    );
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| it.minor)),
        [Some(Hash), Some(Freeing), None, Some(Logging), None]
    );
}

#[test]
fn a_closure_without_arguments_is_known_by_what_it_gives() {
    let found = functions(
        "fn f<F, T>(a: F, b: impl Fn() -> u8, c: impl Fn(u8) -> T) -> T where F: FnOnce() -> T { a() }",
    );
    let closures = found[0]
        .closures
        .iter()
        .map(|(name, gives)| format!("{name}: {}", gives.code));
    assert_eq!(Vec::from_iter(closures), ["a: T", "b: u8"]);
}

#[test]
fn results_are_grouped_as_unit_primitive_or_other() {
    use crate::source::ReturnKind::*;
    let found = functions("fn a() { b(); } fn b() -> u8 { c().0 } fn c() -> Pair { d() }");
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| it.returns.return_kind())),
        [Unit, Primitive, Other]
    );
}

#[test]
fn a_template_is_found_with_the_label_that_tells_its_expansions_apart() {
    let templates = |text: &str| {
        let found = inventory(text).files.remove(0).items.templates;
        let compact =
            |it: templates::Template| (it.label.replace(' ', ""), text[it.body].to_owned());
        found.into_iter().map(compact).collect::<Vec<_>>()
    };
    let definition = "macro_rules! m { ($t:ty, $($a:ident)*, $b:block) => {
        impl $crate::T for $t { fn f($($a: u8),*) -> u8 { 1 } fn g() $b fn h(); }
        const S: &str = stringify!(fn quoted() {});
    } }";
    assert_eq!(
        templates(definition),
        [
            ("implcrate::Tfor$tfnf()->u8".into(), "{ 1 }".into()),
            ("implcrate::Tfor$tfng()".into(), "$b".into())
        ]
    );
    assert_eq!(
        templates("macro_rules! id { (@ $i:item) => { $i } } id! { @ fn f() { 2 } }"),
        [("fnf()".into(), "{ 2 }".into())]
    );
}

#[test]
fn a_type_needs_a_value_of_each_parameter_that_it_holds_and_cannot_default() {
    let types = inventory("struct S<A, B: Default, C> { a: A, b: B, c: Vec<C> }")
        .files
        .remove(0)
        .items
        .types;
    assert_eq!(types[0].needed_parameters, ["A"]);
}

#[test]
fn a_pattern_names_no_parameter() {
    let found = functions("impl S { fn a(&self, n: u8) {} fn b((x, y): (u8, u8)) {} }");
    assert!(found[0].names_every_parameter && !found[1].names_every_parameter);
}
