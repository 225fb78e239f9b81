use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::Value;

use super::*;
use crate::results::json::tests::sample;
use crate::results::verdicts::{JudgedFunction, Verdicts};

const NAME: &str = "<A as \"B\"<'x'>>::100%|a,b`c\\";
const PATH: &str = "crates/src/a \"b\" <c>%|,#.rs";

/// The sample, below the top of its repository, with awkward names for its one new gap.
fn awkward() -> Verdicts {
    let mut verdicts = sample();
    verdicts.scope.repository_prefix = "crates/shop/".to_owned();
    let function = verdicts
        .functions
        .iter_mut()
        .find(|function| function.name == "text::banner")
        .unwrap();
    (function.name, function.file, function.is_new_gap) =
        (NAME.to_owned(), PATH.replace("crates", ".."), true);
    function.key = format!("{}:{NAME}", function.file).into();
    function.replacements[1].value = "<b>|*[x](y)*\n".to_owned();
    verdicts
}

#[test]
fn annotations_are_escaped_and_kept_within_githubs_limit() {
    let text = github::render(&awkward());
    let expected = "::error file=crates/src/a \"b\" <c>%25|%2C#.rs,line=9,endLine=11,title=unchecked%3A <A as \"B\"<'x'>>%3A%3A100%25|a%2Cb`c\\::";
    assert!(
        text.starts_with(expected) && text.lines().next().unwrap().contains("*%0A."),
        "{text}"
    );
    assert!(
        text.contains("\n::warning file=crates/shop/src/lib.rs,line=18,")
            && text.ends_with("discovery, all: 7/9 77.8%\n")
    );
    let text = github::render(&many(25));
    assert_eq!(
        (
            text.matches("::warning ").count(),
            text.contains("15 more findings")
        ),
        (10, true)
    );
}

fn many(count: usize) -> Verdicts {
    let mut verdicts = sample();
    let gap = verdicts
        .functions
        .iter()
        .find(|function| function.name == "Cart::record")
        .unwrap()
        .clone();
    verdicts.functions = (0..count)
        .map(|n| JudgedFunction {
            key: n.to_string().into(),
            ..gap.clone()
        })
        .collect();
    verdicts
}

#[test]
fn markdown_keeps_names_as_text_in_their_cells() {
    let mut cells: Vec<String> = Vec::new();
    for event in Parser::new_ext(
        &markdown::render(&awkward(), &Default::default()),
        Options::all() - Options::ENABLE_SMART_PUNCTUATION,
    ) {
        match event {
            Event::Start(Tag::TableCell) => cells.push(String::new()),
            Event::Text(text) | Event::Code(text) => {
                cells.last_mut().into_iter().for_each(|cell| *cell += &text)
            }
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => {
                panic!("{event:?}")
            }
            _ => {}
        }
    }
    let row = cells.windows(4).find(|row| row[0] == "new").unwrap();
    assert_eq!(
        row[1..],
        [
            NAME,
            &format!("{PATH}:9"),
            "unchecked by unit and integration tests: tests pass with \"\" and <b>|*[x](y)*"
        ]
    );
    let long = markdown::render(&many(2000), &Default::default());
    assert!(long.len() < 65_536 && long.contains(" more. "));
}

#[test]
#[ignore = "downloads the crate that holds the schema"]
fn sarif_passes_the_published_schema() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = "[workspace]\n[package]\nname = 'x'\n[lib]\npath = 'x.rs'\n[dependencies]\nserde-sarif = '=0.8.0'";
    std::fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    let packages = cargo_metadata::MetadataCommand::new()
        .current_dir(folder.path())
        .exec()
        .unwrap()
        .packages;
    let holder = packages
        .iter()
        .find(|package| package.name == "serde-sarif")
        .unwrap();
    let schema =
        std::fs::read_to_string(holder.manifest_path.with_file_name("src/schema.json")).unwrap();
    let log: Value = serde_json::from_str(&sarif::render(&awkward())).unwrap();
    // The schema's own pattern for languages has a stray bracket, which a strict validator refuses.
    jsonschema::validate(
        &serde_json::from_str(&schema.replace("{2}]?$", "{2}?$")).unwrap(),
        &log,
    )
    .unwrap();
    let rule = &log["runs"][0]["tool"]["driver"]["rules"][1];
    assert!(
        rule["id"] == "not-covered" && rule.to_string().contains("No test runs this function"),
        "{rule}"
    );
    let results = log["runs"][0]["results"].as_array().unwrap();
    let uri = results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        .as_str()
        .unwrap();
    assert_eq!(
        percent_encoding::percent_decode_str(uri).decode_utf8_lossy(),
        PATH
    );
    assert_eq!(
        results
            .iter()
            .map(|result| result["level"].as_str().unwrap())
            .collect::<Vec<_>>(),
        ["error", "warning", "note", "note"]
    );
}

#[test]
fn gitlab_fingerprints_differ_and_survive_moved_lines() {
    let fingerprints = |verdicts: &Verdicts| {
        let entries: Vec<Value> = serde_json::from_str(&gitlab::render(verdicts)).unwrap();
        assert_eq!(entries[0]["location"]["path"], PATH);
        assert!(entries[0]["description"].as_str().unwrap().contains(NAME));
        entries
            .iter()
            .map(|entry| entry["fingerprint"].to_string())
            .collect::<std::collections::BTreeSet<_>>()
    };
    let mut moved = awkward();
    moved
        .functions
        .iter_mut()
        .for_each(|function| function.line += 1);
    assert_eq!(
        (fingerprints(&moved).len(), fingerprints(&moved)),
        (4, fingerprints(&awkward()))
    );
}

#[test]
fn junit_and_the_badge_are_xml() {
    let text = junit::render(&awkward()).unwrap();
    let xml = roxmltree::Document::parse(&text).unwrap();
    assert_eq!(
        ["tests", "failures"].map(|name| xml.root_element().attribute(name)),
        [Some("16"), Some("6")]
    );
    let case = xml
        .descendants()
        .find(|node| node.attribute("name") == Some(NAME))
        .unwrap();
    assert_eq!(
        (
            case.attribute("file"),
            case.first_element_child().unwrap().tag_name().name()
        ),
        (Some(PATH), "failure")
    );
    let badge = badge::render(&sample());
    assert_eq!(
        roxmltree::Document::parse(&badge)
            .unwrap()
            .root_element()
            .attribute("aria-label"),
        Some("discovery: 77.8%")
    );
}
