//! Works out which functions the changed lines can affect, by the names that items mention. It reads no files.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;

use super::graph::{
    KEYWORDS, Node, Words, code_words, follow, functions_at, is_comment, is_doc, lacks_a_probe,
    lines_of, nodes,
};
use super::touched::Touched;
use super::unified::{Side, Sides};
use crate::source::scan::{Inventory, Piece, PieceKind, SourceFile, outline};
use crate::source::{FunctionKey, Type, words_of};

pub struct Changed {
    /// From the workspace root.
    pub name: String,
    /// Its name before a rename.
    pub was: Option<String>,
    pub is_rust: bool,
    /// Empty unless it is Rust or Markdown.
    pub sides: Sides,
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
    test_words: HashSet<String>,
    has_examples: bool,
}

pub fn affected(changes: &[Changed], inventory: &Inventory) -> Affected {
    let nodes = nodes(inventory);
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
    let mut edited: HashSet<FunctionKey> = seeds
        .places
        .iter()
        .flat_map(|(file, lines)| functions_at(inventory, *file, lines))
        .collect();
    for (file, function) in inventory.functions() {
        if let Some(owner) = function.owner.as_ref().and_then(Type::name)
            && seeds.redefined.contains(owner)
        {
            edited.insert(function.key(&file.name));
        }
    }
    let named = follow(seeds.reached, &nodes)
        .flat_map(|node| functions_at(inventory, node.file, &node.piece.lines))
        .collect();
    Affected::Some(Touched {
        edited,
        named,
        test_words: seeds.test_words,
        has_examples: seeds.has_examples,
    })
}

/// The old or the new text of a changed Rust file.
struct Version<'a> {
    side: &'a Side,
    lines: Vec<&'a str>,
    is_old: bool,
}

impl<'a> Version<'a> {
    fn new(side: &'a Side, is_old: bool) -> Self {
        Version {
            side,
            lines: side.text.lines().collect(),
            is_old,
        }
    }

    /// Whether any of the piece's lines was changed, other than its doc comments.
    fn has_changed_code(&self, piece: &Piece) -> bool {
        self.side
            .changed
            .range(piece.lines.clone())
            .any(|line| !is_doc(self.lines[line - 1]))
    }

    /// Whether lines were deleted from the middle of the piece. `gaps` are lines of the new text.
    fn has_gap(&self, piece: &Piece, gaps: &BTreeSet<usize>) -> bool {
        !self.is_old
            && gaps
                .range(piece.lines.clone())
                .any(|after| after < piece.lines.end() && !is_comment(self.lines[after - 1]))
    }

    fn changed_words(&self) -> Words<'a> {
        self.side
            .changed
            .iter()
            .flat_map(|line| code_words(&self.lines, *line..=*line))
            .collect()
    }
}

impl<'a> Seeds<'a> {
    /// Says whether we can tell what the change touches.
    fn add_source(&mut self, change: &'a Changed, all: &[Changed], inventory: &Inventory) -> bool {
        let index = inventory
            .files
            .iter()
            .position(|file| file.name == change.name);
        let known = index.map(|index| &inventory.files[index]);
        let is_test = known.map_or(is_test_path(&change.name), |file| file.is_test);
        let edition = known.map_or(2021, |file| file.edition);
        let old = Version::new(&change.sides.old, true);
        let new = Version::new(&change.sides.new, false);
        // A test file that moves may no longer be run.
        let has_left = change
            .was
            .as_deref()
            .is_some_and(|was| known.is_none() || is_test_path(was));
        let remaining = outline(&new.side.text, edition, is_test).unwrap_or_default();
        let remaining: HashSet<&[&str]> = remaining
            .iter()
            .map(|piece| lines_of(&new.lines, &piece.lines))
            .collect();
        for version in [&old, &new] {
            let Some(pieces) = outline(&version.side.text, edition, is_test) else {
                return false;
            };
            for piece in &pieces {
                // `/* … */` takes out a test without changing a line of it.
                let is_lost_test = version.is_old
                    && piece.is_test_code
                    && (has_left || !remaining.contains(lines_of(&version.lines, &piece.lines)));
                let is_touched = version.has_gap(piece, &change.sides.gaps)
                    || version.has_changed_code(piece)
                    || is_lost_test;
                if !is_touched {
                    continue;
                }
                if piece.kind == PieceKind::Module {
                    // The module's file may be untouched, and yet no longer be compiled.
                    if version.is_old && !all.iter().any(|other| takes_away_file_of(other, piece)) {
                        return false;
                    }
                    continue;
                }
                self.add_piece(piece, version, known, &change.name);
                if let Some(index) = index
                    && !version.is_old
                    && !piece.is_test_code
                {
                    self.places.push((index, piece.lines.clone()));
                }
            }
            if !old.side.text.is_empty() && !self.add_lines_outside(&pieces, version) {
                return false;
            }
            let examples = doctest_words(version.side, &version.lines);
            self.has_examples |= !examples.is_empty();
            self.reached.extend(examples);
        }
        // A call that is deleted may have been the callee's only way to be covered.
        self.reached
            .extend(old.changed_words().difference(&new.changed_words()));
        true
    }

    /// Notes the names that a changed item defines or uses. `known` is its file, if the scan found that.
    fn add_piece(
        &mut self,
        piece: &Piece,
        version: &Version<'a>,
        known: Option<&SourceFile>,
        file_name: &str,
    ) {
        let words = code_words(&version.lines, piece.lines.clone());
        if piece.is_test_code && piece.kind == PieceKind::Import {
            // The same names may now stand for other code.
            let names = words.into_iter().filter(|word| !KEYWORDS.contains(word));
            self.helpers.extend(names.map(String::from));
        } else if piece.is_test_code || piece.kind == PieceKind::MacroCall {
            self.add_test(piece, words, file_name);
        } else if piece.kind != PieceKind::Function
            || known.is_none_or(|file| !version.is_old && lacks_a_probe(file, piece))
        {
            self.redefined.extend(piece.names.iter().cloned());
            if version.is_old && piece.kind == PieceKind::Import {
                let imported = version
                    .side
                    .changed
                    .range(piece.lines.clone())
                    .flat_map(|line| code_words(&version.lines, *line..=*line))
                    .filter(|word| {
                        !["use", "pub", "crate", "self", "super", "std", "as"].contains(word)
                    });
                self.redefined.extend(imported.map(String::from));
            }
        }
    }

    /// Notes the changed lines that belong to no item. Says whether we can tell what they touch.
    fn add_lines_outside(&mut self, pieces: &[Piece], version: &Version) -> bool {
        for number in &version.side.changed {
            if pieces
                .iter()
                .any(|piece| piece.kind != PieceKind::Module && piece.lines.contains(number))
            {
                continue;
            }
            let line = version.lines[number - 1];
            if is_comment(line) {
                continue;
            }
            if line.contains("cfg(") && line.trim() != "#[cfg(test)]" || line.contains("#![") {
                return false;
            }
            // The line may be the head of an `impl`, or an associated type.
            let types = words_of(line).filter(|word| word.starts_with(char::is_uppercase));
            self.redefined.extend(types.map(String::from));
        }
        true
    }

    fn add_test(&mut self, piece: &Piece, words: Words<'a>, file: &str) {
        if piece.kind != PieceKind::Import {
            self.helpers.extend(piece.names.iter().cloned());
            self.test_words
                .extend(words.iter().map(|word| (*word).to_owned()));
            self.reached.extend(words);
            // An integration test can start a binary.
            if file.split('/').any(|part| part == "tests") {
                self.reached.insert("main");
            }
        }
    }

    /// A file that is not Rust matters to the code that names it, or names a folder that holds it.
    fn add_data(
        &mut self,
        change: &'a Changed,
        nodes: &[Node<'a>],
        inventory: &'a Inventory,
    ) -> bool {
        if change.was.as_ref().is_some_and(|was| was.ends_with(".rs")) {
            return false;
        }
        let paths: Vec<&str> = change
            .was
            .iter()
            .chain([&change.name])
            .map(|path| path.trim_start_matches("../"))
            .collect();
        let is_fixture = paths
            .iter()
            .any(|path| path.split('/').any(is_fixture_folder));
        let literals = naming_literals(&paths, is_fixture);
        let mut is_named = false;
        for (index, file) in inventory
            .files
            .iter()
            .enumerate()
            .filter(|(_, file)| literals.iter().any(|it| file.text.contains(it)))
        {
            let naming = (1..).zip(file.text.lines()).filter(|(_, text)| {
                !is_comment(text) && literals.iter().any(|it| text.contains(it))
            });
            for (line, text) in naming {
                is_named = true;
                match nodes
                    .iter()
                    .find(|node| node.file == index && node.piece.lines.contains(&line))
                {
                    _ if text.contains("doc") && text.contains("include_str!") => {
                        self.has_examples = true;
                        self.reached.extend(
                            [&change.sides.old, &change.sides.new]
                                .into_iter()
                                .flat_map(|side| words_of(&side.text)),
                        );
                    }
                    Some(node) if node.piece.is_test_code => {
                        self.add_test(&node.piece, node.words.clone(), &file.name)
                    }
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
            let users: Vec<&Node> = unvisited
                .extract_if(.., |node| {
                    mentions(node, &self.redefined)
                        || node.piece.is_test_code && mentions(node, &self.helpers)
                })
                .collect();
            if users.is_empty() {
                return;
            }
            for node in users {
                match node.piece.kind {
                    _ if node.piece.is_test_code => self.add_test(
                        &node.piece,
                        node.words.clone(),
                        &inventory.files[node.file].name,
                    ),
                    PieceKind::Other => self.redefined.extend(node.piece.names.iter().cloned()),
                    kind => {
                        if kind == PieceKind::MacroCall {
                            self.add_test(
                                &node.piece,
                                node.words.clone(),
                                &inventory.files[node.file].name,
                            );
                        } else if lacks_a_probe(&inventory.files[node.file], &node.piece) {
                            self.redefined.extend(node.piece.names.iter().cloned());
                        }
                        self.places.push((node.file, node.piece.lines.clone()));
                    }
                }
            }
        }
    }
}

fn mentions(node: &Node, names: &HashSet<String>) -> bool {
    node.words.iter().any(|word| names.contains(*word))
}

fn is_test_path(path: &str) -> bool {
    path.split('/').any(|part| part.starts_with("test"))
}

/// Whether the change renames or deletes the file of a `mod name;`.
fn takes_away_file_of(change: &Changed, module: &Piece) -> bool {
    change
        .was
        .as_ref()
        .is_some_and(|was| is_file_of(was, module))
        || change.sides.new.text.is_empty() && is_file_of(&change.name, module)
}

fn is_file_of(path: &str, module: &Piece) -> bool {
    module.names.iter().any(|name| {
        path.ends_with(&format!("/{name}.rs")) || path.ends_with(&format!("/{name}/mod.rs"))
    })
}

/// Tests find the files in such a folder by convention, without naming them.
fn is_fixture_folder(name: &str) -> bool {
    ["tests", "snapshots", "proptest-regressions"].contains(&name)
}

/// The ways in which a string literal could name a part of these paths. The parts before a fixture's folder are left
/// out, because they only name its package.
fn naming_literals(paths: &[&str], is_fixture: bool) -> Vec<String> {
    paths
        .iter()
        .flat_map(|path| {
            path.split('/')
                .skip_while(|part| is_fixture && !is_fixture_folder(part))
        })
        .filter(|part| !["src", "tests", "examples", "benches"].contains(part))
        .flat_map(|part| {
            [
                format!("\"{part}\""),
                format!("\"{part}/"),
                format!("/{part}\""),
                format!("/{part}/"),
            ]
        })
        .collect()
}

/// The words of each doc comment that has changed and holds code.
fn doctest_words<'a>(side: &Side, lines: &[&'a str]) -> Words<'a> {
    let numbered: Vec<(usize, &str)> = (1..).zip(lines.iter().copied()).collect();
    let comments = numbered.split(|(_, line)| !is_doc(line));
    let changed = comments.filter(|comment| {
        comment
            .iter()
            .any(|(number, _)| side.changed.contains(number))
    });
    changed
        .filter(|comment| comment.iter().any(|(_, line)| marks_example(line)))
        .flatten()
        .flat_map(|(_, line)| words_of(line))
        .collect()
}

/// Whether a line of a doc comment is a code fence, or is indented as code.
fn marks_example(line: &str) -> bool {
    line.contains("```") || line.contains("~~~") || line.trim_start()[3..].starts_with("     ")
}

pub enum Affected {
    Some(Touched),
    /// With the file that is the reason.
    Everything(String),
}
