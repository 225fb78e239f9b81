//! The items of today's source, and the names by which one leads to another.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;

use crate::source::scan::{Function, Inventory, Piece, PieceKind, SourceFile, outline};
use crate::source::{FunctionKey, words_of};

pub type Words<'a> = HashSet<&'a str>;

/// An item of today's source.
pub struct Node<'a> {
    /// A position in the inventory.
    pub file: usize,
    pub piece: Piece,
    pub words: Words<'a>,
}

pub fn functions_at<'a>(
    inventory: &'a Inventory,
    file: usize,
    lines: &'a RangeInclusive<usize>,
) -> impl Iterator<Item = FunctionKey> + 'a {
    let file = &inventory.files[file];
    overlapping(file, lines).map(|function| function.key(&file.name))
}

pub fn overlapping<'a>(
    file: &'a SourceFile,
    lines: &'a RangeInclusive<usize>,
) -> impl Iterator<Item = &'a Function> {
    file.items
        .functions
        .iter()
        .filter(|it| it.first_line <= *lines.end() && *lines.start() <= it.end_line)
}

/// No test is known to run such a function, so its callers must stand in for it.
pub fn lacks_a_probe(file: &SourceFile, piece: &Piece) -> bool {
    overlapping(file, &piece.lines)
        .any(|function| function.skip.is_some() || function.const_keyword.is_some())
}

pub fn nodes(inventory: &Inventory) -> Vec<Node<'_>> {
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
    nodes
}

/// The items that the words name, those that these mention, and so on.
pub fn follow<'n, 'a>(
    words: Words<'a>,
    nodes: &'n [Node<'a>],
) -> impl Iterator<Item = &'n Node<'a>> {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, node) in nodes.iter().enumerate() {
        // `use a as b` leads from `b` to `a`, and what a macro defines is among its words.
        let is_unnamed = node.piece.kind == PieceKind::MacroCall
            || node.piece.kind == PieceKind::Import && node.words.contains("as");
        let mut names: Vec<&str> = node.piece.names.iter().map(String::as_str).collect();
        if is_unnamed {
            names.extend(node.words.iter().filter(|word| !KEYWORDS.contains(word)));
        }
        for name in names {
            by_name.entry(name).or_default().push(at);
        }
    }
    let mut open: Vec<&str> = words.into_iter().collect();
    let mut found = BTreeSet::new();
    while let Some(word) = open.pop() {
        for at in by_name.remove(word).unwrap_or_default() {
            if found.insert(at) {
                open.extend(&nodes[at].words);
            }
        }
    }
    found.into_iter().map(|at| &nodes[at])
}

pub const KEYWORDS: [&str; 12] = [
    "use", "as", "pub", "crate", "self", "super", "std", "fn", "let", "mut", "if", "else",
];

pub fn code_words<'a>(lines: &[&'a str], range: RangeInclusive<usize>) -> Words<'a> {
    lines_of(lines, &range)
        .iter()
        .filter(|line| !is_comment(line))
        .flat_map(|line| words_of(line))
        .collect()
}

pub fn lines_of<'l, 'a>(lines: &'l [&'a str], range: &RangeInclusive<usize>) -> &'l [&'a str] {
    lines
        .get(range.start().saturating_sub(1)..*range.end())
        .unwrap_or_default()
}

pub fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with("//")
}

pub fn is_doc(line: &str) -> bool {
    line.trim_start().starts_with("///") || line.trim_start().starts_with("//!")
}
