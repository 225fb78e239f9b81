//! From changed lines to functions, through the names that items mention. Pure.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::graph::{
    KEYWORDS, Node, Words, code_words, follow, functions_at, is_comment, is_doc, lacks_a_probe,
    lines_of, nodes,
};
use super::touched::Touched;
use super::unified::{Side, Sides};
use crate::source::scan::{Function, Inventory, Piece, PieceKind, outline};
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
    let is_redefined = |function: &Function| {
        function
            .owner
            .as_ref()
            .and_then(Type::name)
            .is_some_and(|it| seeds.redefined.contains(it))
    };
    edited.extend(
        inventory
            .functions()
            .filter(|(_, it)| is_redefined(it))
            .map(|(file, it)| it.key(&file.name)),
    );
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

impl<'a> Seeds<'a> {
    /// Says whether we can tell what the change touches.
    fn add_source(&mut self, change: &'a Changed, all: &[Changed], inventory: &Inventory) -> bool {
        let index = inventory
            .files
            .iter()
            .position(|file| file.name == change.name);
        let known = index.map(|index| &inventory.files[index]);
        let was_test = |name: &String| name.split('/').any(|part| part.starts_with("test"));
        let is_test = known.map_or(was_test(&change.name), |file| file.is_test);
        let Sides { old, new, gaps } = &change.sides;
        // A test file that moves may no longer be run.
        let has_left = known.is_none() || change.was.as_ref().is_some_and(was_test);
        let new_lines: Vec<&str> = new.text.lines().collect();
        let edition = known.map_or(2021, |file| file.edition);
        let remaining = outline(&new.text, edition, is_test).unwrap_or_default();
        let remaining: HashSet<&[&str]> = remaining
            .iter()
            .map(|piece| lines_of(&new_lines, &piece.lines))
            .collect();
        for (side, is_old) in [(old, true), (new, false)] {
            let Some(pieces) = outline(&side.text, edition, is_test) else {
                return false;
            };
            let lines: Vec<&str> = side.text.lines().collect();
            // `/* … */` takes out a test without changing a line of it.
            let is_commented_out =
                |piece: &Piece| !remaining.contains(lines_of(&lines, &piece.lines));
            let is_touched = |piece: &Piece| {
                let has_gap = !is_old
                    && gaps
                        .range(piece.lines.clone())
                        .any(|after| after < piece.lines.end() && !is_comment(lines[after - 1]));
                has_gap
                    || side
                        .changed
                        .range(piece.lines.clone())
                        .any(|line| !is_doc(lines[line - 1]))
                    || is_old
                        && piece.is_test_code
                        && (has_left && change.was.is_some() || is_commented_out(piece))
            };
            for piece in pieces.iter().filter(|piece| is_touched(piece)) {
                if piece.kind == PieceKind::Module {
                    // Its file may be untouched, and yet no longer be compiled.
                    let is_its_file = |path: &String| {
                        piece.names.iter().any(|name| {
                            path.ends_with(&format!("/{name}.rs"))
                                || path.ends_with(&format!("/{name}/mod.rs"))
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
                if piece.is_test_code && piece.kind == PieceKind::Import {
                    // The same names may now stand for other code.
                    self.helpers.extend(
                        words
                            .iter()
                            .filter(|word| !KEYWORDS.contains(word))
                            .map(|word| (*word).to_owned()),
                    );
                } else if piece.is_test_code || piece.kind == PieceKind::MacroCall {
                    self.add_test(piece, words, &change.name);
                } else if piece.kind != PieceKind::Function
                    || known.is_none_or(|file| !is_old && lacks_a_probe(file, piece))
                {
                    let imported = side
                        .changed
                        .range(piece.lines.clone())
                        .flat_map(|line| code_words(&lines, *line..=*line));
                    let imported = imported.filter(|word| {
                        is_old
                            && piece.kind == PieceKind::Import
                            && !["use", "pub", "crate", "self", "super", "std", "as"].contains(word)
                    });
                    self.redefined.extend(
                        piece
                            .names
                            .iter()
                            .cloned()
                            .chain(imported.map(String::from)),
                    );
                }
                if let Some(index) = index.filter(|_| !is_old && !piece.is_test_code) {
                    self.places.push((index, piece.lines.clone()));
                }
            }
            let outside = side.changed.iter().filter(|line| {
                !pieces
                    .iter()
                    .any(|piece| piece.kind != PieceKind::Module && piece.lines.contains(line))
            });
            for line in outside
                .map(|line| lines[line - 1])
                .filter(|line| !old.text.is_empty() && !is_comment(line))
            {
                if line.contains("cfg(") && line.trim() != "#[cfg(test)]" || line.contains("#![") {
                    return false;
                }
                // The head of an `impl`, or an associated type.
                self.redefined.extend(
                    words_of(line)
                        .filter(|word| word.starts_with(char::is_uppercase))
                        .map(String::from),
                );
            }
            let examples = doctest_words(side, &lines);
            self.has_examples |= !examples.is_empty();
            self.reached.extend(examples);
        }
        // A call that is deleted may have been the callee's only way to be covered.
        let changed_words = |side: &'a Side| -> Words<'a> {
            let lines: Vec<&str> = side.text.lines().collect();
            side.changed
                .iter()
                .flat_map(|line| code_words(&lines, *line..=*line))
                .collect()
        };
        self.reached
            .extend(changed_words(old).difference(&changed_words(new)));
        true
    }

    fn add_test(&mut self, piece: &Piece, words: Words<'a>, file: &str) {
        if piece.kind != PieceKind::Import {
            self.helpers.extend(piece.names.iter().cloned());
            self.test_words
                .extend(words.iter().map(|word| (*word).to_owned()));
            self.reached.extend(words);
            // Such a test can start a binary.
            self.reached.extend(
                file.split('/')
                    .any(|part| part == "tests")
                    .then_some("main"),
            );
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
        let paths = || {
            change
                .was
                .iter()
                .chain([&change.name])
                .map(|path| path.trim_start_matches("../"))
        };
        // Snapshots and the like are found by convention, and what stands before their folder is only a package.
        let is_fixture_folder =
            |part: &&str| ["tests", "snapshots", "proptest-regressions"].contains(part);
        let is_fixture = paths().any(|path| path.split('/').any(|part| is_fixture_folder(&part)));
        let literals: Vec<String> = paths()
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
            .collect();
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
            let mentions = |node: &Node, names: &HashSet<String>| {
                node.words.iter().any(|word| names.contains(*word))
            };
            let is_user = |node: &mut &Node| {
                mentions(node, &self.redefined)
                    || node.piece.is_test_code && mentions(node, &self.helpers)
            };
            let users: Vec<&Node> = unvisited.extract_if(.., is_user).collect();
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

/// The words of each doc comment that has changed and holds code.
fn doctest_words<'a>(side: &Side, lines: &[&'a str]) -> Words<'a> {
    let numbered: Vec<(usize, &str)> = (1..).zip(lines.iter().copied()).collect();
    let comments = numbered.split(|(_, line)| !is_doc(line));
    let changed = comments.filter(|comment| {
        comment
            .iter()
            .any(|(number, _)| side.changed.contains(number))
    });
    let is_code = |(_, line): &(usize, &str)| {
        line.contains("```") || line.contains("~~~") || line.trim_start()[3..].starts_with("     ")
    };
    changed
        .filter(|comment| comment.iter().any(is_code))
        .flatten()
        .flat_map(|(_, line)| words_of(line))
        .collect()
}

pub enum Affected {
    Some(Touched),
    /// With the file that is the reason.
    Everything(String),
}
