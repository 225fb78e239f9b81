//! Rules of docs/architecture.md that the compiler does not hold us to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

use crate::support::files;

/// For each module of the library, the others that it uses outside its tests.
fn dependencies() -> BTreeMap<String, BTreeSet<String>> {
    let mention = Regex::new(r"[^$]crate::(\w+|\{[^}]*\})").unwrap();
    let mut uses: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (path, content) in files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")) {
        let module = Path::new(path.iter().next().unwrap()).file_stem().unwrap().to_str().unwrap();
        if path.ends_with("tests.rs") || path.ends_with("testing.rs") || ["lib", "main"].contains(&module) {
            continue;
        }
        let text = String::from_utf8(content).unwrap().replace('\r', "");
        let mentions = mention.captures_iter(text.split("#[cfg(test)]\nmod tests {").next().unwrap());
        let names = mentions.flat_map(|found| found.get(1).unwrap().as_str().split(['{', '}', ',', ' ']));
        uses.entry(module.to_owned()).or_default().extend(names.filter(|name| *name != module).map(String::from));
    }
    uses
}

#[test]
fn no_module_needs_one_that_needs_it() {
    let mut left = dependencies();
    assert!(left["engine"].contains("trial"));
    while let Some(base) = left.keys().find(|name| left[*name].iter().all(|used| !left.contains_key(used))).cloned() {
        left.remove(&base);
    }
    assert!(left.is_empty(), "there is a cycle among {left:#?}");
}

#[test]
fn the_architecture_page_names_every_module() {
    let page = include_str!("../../docs/architecture.md");
    for module in dependencies().keys() {
        assert!(page.contains(&format!("`{module}`")), "{module}");
    }
}
