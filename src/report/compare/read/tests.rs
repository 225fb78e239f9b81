use super::read;

const LCOV: &str = "\u{feff}TN:x\r\nSF:a.rs\r\nVER:1\r\nFN:1,3,f<A, B>\r\nFNDA:2,f<A, B>\r\nDA:1,2,hash\r\nDA:2,0\r\n\
                    BRDA:1,0,0,-\r\nend_of_recordSF:a.rs\nFNL:0,5,6\nFNA:0,1,g\nDA:1,99999999999999999999999\nDA:5,1\n\
                    end_of_record";
const JSON: &str = r#"{"data":[{"files":[{"filename":"a.rs","branches":[[1,2,1,5,3,0,0,0,4]],"segments":[
    [1,1,3,true,true,false],[3,5,0,true,true,false],[4,9,3,true,false,false],[5,1,0,false,true,false],
    [6,1,3,true,false],[7,2,0,false,false,false]]}],
    "functions":[{"name":"f","count":3,"filenames":["a.rs"],"regions":[[1,1,7,2,3,0,0,0]]}]}]}"#;
const XML: &str = r#"<?xml version="1.0"?><!DOCTYPE coverage SYSTEM "coverage-04.dtd">
    <coverage><sources><source> /R&amp;D </source></sources><packages><package><classes>
    <class filename="a.rs"><methods><method name="f&lt;T&gt;"><lines><line number="1" hits="2"/></lines></method>
    </methods><lines><line number="1" hits="2" condition-coverage="50% (1/2)"/></lines></class>
    <class filename="a.rs"><lines><line number="4" hits="0"></line></lines></class>
    </classes></package></packages></coverage>"#;

fn summary(text: &str) -> String {
    let file = &read(text).unwrap().files["a.rs"];
    format!(
        "{:?} {:?} {:?}",
        file.lines,
        file.functions,
        file.branches.values()
    )
}

#[test]
fn lcov_sections_of_one_path_are_added() {
    let expected = r#"{1: 18446744073709551615, 2: 0, 5: 1} {(1, "f<A, B>"): 2, (5, "g"): 1} [0]"#;
    assert_eq!(summary(LCOV), expected);
}

#[test]
fn lines_are_derived_from_segments() {
    assert_eq!(
        summary(JSON),
        r#"{1: 3, 2: 3, 3: 3, 4: 0, 7: 3} {(1, "f"): 3} [3, 0]"#
    );
}

#[test]
fn a_methods_lines_count_once() {
    assert_eq!(summary(XML), r#"{1: 2, 4: 0} {(1, "f<T>"): 2} [1, 0]"#);
    assert_eq!(read(XML).unwrap().roots, ["/R&D"]);
}

#[test]
fn what_cannot_be_read_gets_its_place_and_a_next_step() {
    let cases = [
        (" \n", "line 1: it is empty"),
        ("SF:a\nDA:1,1\n", "line 2: it is cut short"),
        ("SF:a\nDA:1,x\n", "line 2: `x` is not a count"),
        ("SF:a\nDA:1\n", "line 2: the `DA` record has too few fields"),
        (
            "SF:a\nDA:99999999999,1\n",
            "line 2: `99999999999` is not a line number",
        ),
        ("SF:a\n\nSF:b\n", "line 3: a section starts before"),
        (
            "SF:a\nLF:3\nLH:1\nend_of_record",
            "without `--summary-only`",
        ),
        (
            r#"{"data":[{"files":[{"filename":"a"}]}]}"#,
            "without `--summary-only`",
        ),
        (r#"{"files":[],"coverage":50.0}"#, "not llvm-cov's"),
        ("<html></html>", "not Cobertura"),
        ("Filename Regions", "use lcov, llvm-cov's JSON or Cobertura"),
        (&JSON[..150], "line 2: it is cut short"),
        (
            &JSON.replace("[7,2,", "[18446744073709551615,2,"),
            "more than 10000000 lines",
        ),
        (&JSON.replace("[7,2,", "[2,2,"), "out of order"),
        (&XML.replace("</coverage>", ""), "line 6: it is cut short"),
        (
            &XML.replace(r#" hits="0""#, ""),
            "line 5: a `<line>` has no `hits`",
        ),
        (
            &format!("{{\"x\":{}", "[".repeat(999)),
            "more than 64 levels",
        ),
        (&"<coverage>".repeat(999), "more than 64 levels"),
    ];
    for (text, expected) in cases {
        let error = read(text).unwrap_err().to_string();
        assert!(
            error.contains(expected) && error.contains("\nhelp: "),
            "{text}: {error}"
        );
    }
}

#[test]
fn no_damage_causes_a_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for text in [LCOV, JSON, XML].into_iter().cycle().take(3000) {
        let mut bytes = text.as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            bytes[at] = bytes[random.usize(..bytes.len())];
        }
        bytes.truncate(random.usize(..2 * bytes.len()));
        let _ = read(&String::from_utf8_lossy(&bytes));
    }
}
