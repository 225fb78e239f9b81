//! From changed lines to functions, through the names that items mention. Pure.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;

use super::Affected;
use super::unified::{Side, Sides};
use crate::scan::{Inventory, Piece, PieceKind, outline};

pub struct Changed {
    /// From the workspace root.
    pub name: String,
    /// Its name before a rename.
    pub was: Option<String>,
    pub is_rust: bool,
    /// Empty unless it is Rust or Markdown.
    pub sides: Sides,
}

type Words<'a> = HashSet<&'a str>;

/// An item of today's source.
struct Node<'a> {
    /// A position in the inventory.
    file: usize,
    piece: Piece,
    words: Words<'a>,
}

/// What the changes amount to.
#[derive(Default)]
struct Seeds<'a> {
    /// Lines of the inventory's files whose functions have changed.
    places: Vec<(usize, RangeInclusive<usize>)>,
    /// Names that a changed test, or deleted code, mentions. All that they lead to is affected.
    reached: Words<'a>,
    /// The names of changed constants, types and macros. What mentions them is affected.
    redefined: HashSet<String>,
    /// The names of changed test helpers. A test that uses one has changed too.
    helpers: HashSet<String>,
}

pub fn affected(changes: &[Changed], inventory: &Inventory) -> Affected {
    let mut nodes = Vec::new();
    for (index, file) in inventory.files.iter().enumerate() {
        let lines: Vec<&str> = file.text.lines().collect();
        let pieces = outline(&file.text, file.edition, file.is_test).unwrap_or_default();
        nodes.extend(pieces.into_iter().map(|piece| Node {
            file: index,
            words: code_words(&lines, piece.lines.clone()),
            piece,
        }));
    }
    let mut seeds = Seeds::default();
    for change in changes {
        let is_understood = if change.is_rust {
            seeds.add_source(change, changes, inventory)
        } else {
            seeds.add_data(change, &nodes, inventory)
        };
        if !is_understood {
            return Affected::Everything(change.name.clone());
        }
    }
    seeds.spread_to_users(&nodes, inventory);
    let reached = follow(seeds.reached, &nodes);
    let places: Vec<_> =
        seeds.places.into_iter().chain(reached.map(|node| (node.file, node.piece.lines.clone()))).collect();
    let mut keys = HashSet::new();
    for (file, lines) in places {
        let file = &inventory.files[file];
        let overlapping =
            file.items.functions.iter().filter(|f| f.first_line <= *lines.end() && *lines.start() <= f.end_line);
        keys.extend(overlapping.map(|function| function.key(&file.name)));
    }
    Affected::Functions(keys)
}

impl<'a> Seeds<'a> {
    /// Says whether we can tell what the change touches.
    fn add_source(&mut self, change: &'a Changed, all: &[Changed], inventory: &Inventory) -> bool {
        let index = inventory.files.iter().position(|file| file.name == change.name);
        let known = index.map(|index| &inventory.files[index]);
        if known.is_none() && change.name.starts_with("../") {
            return true;
        }
        let was_test = |name: &String| name.split('/').any(|part| part.starts_with("test"));
        let is_test = known.map_or(was_test(&change.name), |file| file.is_test);
        let Sides { old, new, gaps } = &change.sides;
        // A test file that moves may no longer be run.
        let has_left = known.is_none() || change.was.as_ref().is_some_and(was_test);
        let new_lines: Vec<&str> = new.text.lines().collect();
        let edition = known.map_or(2021, |file| file.edition);
        let remaining = outline(&new.text, edition, is_test).unwrap_or_default();
        let remaining: HashSet<&[&str]> = remaining.iter().map(|piece| lines_of(&new_lines, &piece.lines)).collect();
        for (side, is_old) in [(old, true), (new, false)] {
            let Some(pieces) = outline(&side.text, edition, is_test) else {
                return false;
            };
            let lines: Vec<&str> = side.text.lines().collect();
            // `/* … */` takes out a test without changing a line of it.
            let is_commented_out = |piece: &Piece| !remaining.contains(lines_of(&lines, &piece.lines));
            let is_touched = |piece: &Piece| {
                let has_gap = !is_old
                    && gaps
                        .range(piece.lines.clone())
                        .any(|after| after < piece.lines.end() && !is_comment(lines[after - 1]));
                has_gap
                    || side.changed.range(piece.lines.clone()).any(|line| !is_doc(lines[line - 1]))
                    || is_old && piece.is_test_code && (has_left && change.was.is_some() || is_commented_out(piece))
            };
            for piece in pieces.iter().filter(|piece| is_touched(piece)) {
                if piece.kind == PieceKind::Module {
                    // Its file may be untouched, and yet no longer be compiled.
                    let is_its_file = |path: &String| {
                        piece.names.iter().any(|name| {
                            path.ends_with(&format!("/{name}.rs")) || path.ends_with(&format!("/{name}/mod.rs"))
                        })
                    };
                    let has_moved = |other: &Changed| {
                        other.was.as_ref().is_some_and(is_its_file)
                            || other.sides.new.text.is_empty() && is_its_file(&other.name)
                    };
                    if is_old && !all.iter().any(has_moved) {
                        return false;
                    }
                    continue;
                }
                let words = code_words(&lines, piece.lines.clone());
                if piece.is_test_code || piece.kind == PieceKind::MacroCall {
                    self.add_test(piece, words, &change.name);
                } else if piece.kind != PieceKind::Function || index.is_none() {
                    let imported =
                        side.changed.range(piece.lines.clone()).flat_map(|line| code_words(&lines, *line..=*line));
                    let imported = imported.filter(|word| {
                        is_old
                            && piece.kind == PieceKind::Import
                            && !["use", "pub", "crate", "self", "super", "std", "as"].contains(word)
                    });
                    self.redefined.extend(piece.names.iter().cloned().chain(imported.map(String::from)));
                }
                if let Some(index) = index.filter(|_| !is_old && !piece.is_test_code) {
                    self.places.push((index, piece.lines.clone()));
                }
            }
            let outside = side.changed.iter().filter(|line| {
                !pieces.iter().any(|piece| piece.kind != PieceKind::Module && piece.lines.contains(line))
            });
            let is_condition = |line: &str| line.contains("cfg(") && line.trim() != "#[cfg(test)]" && !is_comment(line);
            if !old.text.is_empty()
                && outside.map(|line| lines[line - 1]).any(|line| is_condition(line) || line.contains("#![doc"))
            {
                return false;
            }
            self.reached.extend(doctest_words(side, &lines));
        }
        // A call that is deleted may have been the callee's only way to be covered.
        let changed_words = |side: &'a Side| -> Words<'a> {
            let lines: Vec<&str> = side.text.lines().collect();
            side.changed.iter().flat_map(|line| code_words(&lines, *line..=*line)).collect()
        };
        self.reached.extend(changed_words(old).difference(&changed_words(new)));
        true
    }

    fn add_test(&mut self, piece: &Piece, words: Words<'a>, file: &str) {
        if piece.kind != PieceKind::Import {
            self.helpers.extend(piece.names.iter().cloned());
            self.reached.extend(words);
            // Such a test can start a binary.
            self.reached.extend(file.split('/').any(|part| part == "tests").then_some("main"));
        }
    }

    /// A file that is not Rust matters to the code that names it, or names a folder that holds it.
    fn add_data(&mut self, change: &'a Changed, nodes: &[Node<'a>], inventory: &'a Inventory) -> bool {
        if change.was.as_ref().is_some_and(|was| was.ends_with(".rs")) {
            return false;
        }
        let paths = || change.was.iter().chain([&change.name]).map(|path| path.trim_start_matches("../"));
        // Snapshots and the like are found by convention, and what stands before their folder is only a package.
        let is_fixture_folder = |part: &&str| ["tests", "snapshots", "proptest-regressions"].contains(part);
        let is_fixture = paths().any(|path| path.split('/').any(|part| is_fixture_folder(&part)));
        let literals: Vec<String> = paths()
            .flat_map(|path| path.split('/').skip_while(|part| is_fixture && !is_fixture_folder(part)))
            .filter(|part| !["src", "tests", "examples", "benches"].contains(part))
            .flat_map(|part| [format!("\"{part}\""), format!("\"{part}/"), format!("/{part}\""), format!("/{part}/")])
            .collect();
        let mut is_named = false;
        for (index, file) in
            inventory.files.iter().enumerate().filter(|(_, file)| literals.iter().any(|it| file.text.contains(it)))
        {
            let naming = (1..)
                .zip(file.text.lines())
                .filter(|(_, text)| !is_comment(text) && literals.iter().any(|it| text.contains(it)));
            for (line, text) in naming {
                is_named = true;
                match nodes.iter().find(|node| node.file == index && node.piece.lines.contains(&line)) {
                    _ if text.contains("doc") && text.contains("include_str!") => {
                        self.reached.extend(
                            [&change.sides.old, &change.sides.new].into_iter().flat_map(|side| words_of(&side.text)),
                        );
                    }
                    Some(node) if node.piece.is_test_code => self.add_test(&node.piece, node.words.clone(), &file.name),
                    Some(node) => {
                        self.places.push((index, node.piece.lines.clone()));
                        self.redefined.extend(node.piece.names.iter().cloned());
                    }
                    None => return false,
                }
            }
        }
        is_named || !is_fixture || change.name.starts_with("../")
    }

    fn spread_to_users(&mut self, nodes: &[Node<'a>], inventory: &Inventory) {
        let mut unvisited: Vec<&Node> = nodes.iter().collect();
        loop {
            let mentions = |node: &Node, names: &HashSet<String>| node.words.iter().any(|word| names.contains(*word));
            let is_user = |node: &mut &Node| {
                mentions(node, &self.redefined) || node.piece.is_test_code && mentions(node, &self.helpers)
            };
            let users: Vec<&Node> = unvisited.extract_if(.., is_user).collect();
            if users.is_empty() {
                return;
            }
            for node in users {
                match node.piece.kind {
                    _ if node.piece.is_test_code => {
                        self.add_test(&node.piece, node.words.clone(), &inventory.files[node.file].name)
                    }
                    PieceKind::Other => self.redefined.extend(node.piece.names.iter().cloned()),
                    _ => self.places.push((node.file, node.piece.lines.clone())),
                }
            }
        }
    }
}

/// The items that the words name, those that these mention, and so on.
fn follow<'n, 'a>(words: Words<'a>, nodes: &'n [Node<'a>]) -> impl Iterator<Item = &'n Node<'a>> {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, node) in nodes.iter().enumerate() {
        // `use a as b` leads from `b` to `a`, and what a macro defines is among its words.
        let is_unnamed = node.piece.kind == PieceKind::MacroCall
            || node.piece.kind == PieceKind::Import && node.words.contains("as");
        let unnamed = node.words.iter().copied().filter(|word| is_unnamed && !KEYWORDS.contains(word));
        node.piece
            .names
            .iter()
            .map(String::as_str)
            .chain(unnamed)
            .for_each(|name| by_name.entry(name).or_default().push(at));
    }
    let (mut open, mut found): (Vec<&str>, BTreeSet<usize>) = (words.into_iter().collect(), BTreeSet::new());
    while let Some(word) = open.pop() {
        for at in by_name.remove(word).unwrap_or_default().into_iter().filter(|at| found.insert(*at)) {
            open.extend(&nodes[at].words);
        }
    }
    found.into_iter().map(|at| &nodes[at])
}

const KEYWORDS: [&str; 12] = ["use", "as", "pub", "crate", "self", "super", "std", "fn", "let", "mut", "if", "else"];

/// The words of each doc comment that has changed and holds code.
fn doctest_words<'a>(side: &Side, lines: &[&'a str]) -> Words<'a> {
    let numbered: Vec<(usize, &str)> = (1..).zip(lines.iter().copied()).collect();
    let comments = numbered.split(|(_, line)| !is_doc(line));
    let changed = comments.filter(|comment| comment.iter().any(|(number, _)| side.changed.contains(number)));
    let is_code = |(_, line): &(usize, &str)| {
        line.contains("```") || line.contains("~~~") || line.trim_start()[3..].starts_with("     ")
    };
    changed.filter(|comment| comment.iter().any(is_code)).flatten().flat_map(|(_, line)| words_of(line)).collect()
}

fn code_words<'a>(lines: &[&'a str], range: RangeInclusive<usize>) -> Words<'a> {
    lines_of(lines, &range).iter().filter(|line| !is_comment(line)).flat_map(|line| words_of(line)).collect()
}

fn lines_of<'l, 'a>(lines: &'l [&'a str], range: &RangeInclusive<usize>) -> &'l [&'a str] {
    lines.get(range.start().saturating_sub(1)..*range.end()).unwrap_or_default()
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with("//")
}

fn is_doc(line: &str) -> bool {
    line.trim_start().starts_with("///") || line.trim_start().starts_with("//!")
}

#[cfg(test)]
mod tests {
    use super::*;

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
        match affected(&[change], &crate::scan::tests::inventory(now)) {
            Affected::Everything(_) => "everything".to_owned(),
            Affected::Functions(keys) => {
                keys.iter().map(|key| &key[11..]).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(" ")
            }
        }
    }

    fn after_edit(from: &str, to: &str) -> String {
        let now = SOURCE.replacen(from, to, 1);
        let diff = similar::TextDiff::from_lines(SOURCE, &now)
            .unified_diff()
            .header("a/src/lib.rs", "b/src/lib.rs")
            .to_string();
        let sides = super::super::unified::parse(&diff).unwrap()[0].sides(now.clone()).unwrap();
        names(Changed { name: "src/lib.rs".to_owned(), was: None, is_rust: true, sides }, &now)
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
    fn a_change_to_a_test_affects_all_that_it_reached() {
        assert_eq!(
            after_edit("        assert_eq!(inner().to_string(), \"x\");\n", ""),
            "<Shown as Display>::fmt inner"
        );
        assert_eq!(after_edit("#[test] fn a()", "#[test] #[ignore] fn a()"), "apart");
        assert_eq!(after_edit("assert_eq!(a, b)", ""), "apart");
        let test = "    #[test] fn a() { same(apart(), 1) }\n";
        assert_eq!(after_edit(test, &format!("/*\n{test}*/\n")), "apart");
        assert_eq!(after_edit("/// ```\n", "/// ```no_run\n"), "<Shown as Display>::fmt inner outer");
        assert_eq!(after_edit("#[cfg(test)]\nmod more;\n", ""), "everything");
        assert_eq!(after_edit("#[cfg(test)]\nmod tests", "#[cfg(any())]\nmod tests"), "everything");
    }

    #[test]
    fn another_kind_of_file_affects_what_names_it() {
        let after = |name: &str| {
            names(Changed { name: name.to_owned(), was: None, is_rust: false, sides: Sides::default() }, SOURCE)
        };
        assert_eq!(
            ["src/data/input.txt", "README.md", "tests/case.snap", "data/tests/a.snap"].map(after),
            ["loaded", "", "everything", "everything"]
        );
    }
}
