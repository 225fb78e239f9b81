//! Small facts about a file that other folders ask for. Comments do not count, but the examples in doc comments do.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::inventory::{Inventory, SourceFile};
use super::tokens::{TokenKind, is_in_word, tokens, without_comments, without_texts, words_of};
use crate::source::Place;

/// With one of these inside, a body can matter to a test that never enters it.
const ITEM_KEYWORDS: [&str; 4] = ["fn", "impl", "static", "macro_rules"];
/// Code that can carry on after a panic.
const PANIC_CATCHERS: [&str; 3] = ["catch_unwind(", "spawn(", "quicktest("];
const MOST_LITERALS: usize = 40;

impl SourceFile {
    /// Its text, with blanks in place of its comments. Every position stays as it is.
    pub fn without_comments(&self) -> &str {
        self.uncommented
            .get_or_init(|| without_comments(&self.text))
    }

    /// Looks at the plain text first, which spares nearly every file the lexer.
    fn says_any(&self, phrases: &[&str]) -> bool {
        phrases
            .iter()
            .any(|phrase| self.text.contains(phrase) && self.without_comments().contains(phrase))
    }

    pub fn uses_backtraces(&self) -> bool {
        self.says_any(&["Backtrace", "backtrace"])
    }

    pub fn uses_quickcheck(&self) -> bool {
        self.says_any(&["quickcheck"])
    }

    pub fn starts_cargo(&self) -> bool {
        self.says_any(&["Command::new(\"cargo\")", "\"CARGO\")", "escargot"])
    }

    pub fn names_package_folder(&self) -> bool {
        self.says_any(&["CARGO_MANIFEST_DIR"])
    }

    pub fn has_string(&self, value: &str) -> bool {
        self.says_any(&[&format!("\"{value}\"")])
    }

    /// Whether it defines a function of this name, even inside a macro call.
    pub fn defines_function(&self, identifier: &str) -> bool {
        self.says_any(&[&format!("fn {identifier}(")])
    }

    pub fn has_word(&self, within: &Range<usize>, word: &str) -> bool {
        self.text[within.clone()].contains(word)
            && tokens(&self.text[within.clone()])
                .iter()
                .any(|token| token.kind == TokenKind::Word && token.text == word)
    }

    /// Whether a body holds an item that code outside it could use.
    pub fn declares_items(&self, body: &Range<usize>) -> bool {
        ITEM_KEYWORDS
            .iter()
            .any(|keyword| self.has_word(body, keyword))
    }

    /// The free functions that it calls with no arguments, as one test can call another.
    pub fn called_without_arguments(&self) -> HashSet<&str> {
        if self.items.tests.is_empty() {
            return HashSet::new();
        }
        let code = self.without_comments();
        let mut names = HashSet::new();
        for (at, _) in code.match_indices("()") {
            let before = code[..at].trim_end_matches(is_in_word);
            if !before.ends_with("fn ") && !before.ends_with('.') {
                names.insert(&code[before.len()..at]);
            }
        }
        names
    }

    /// The name of each function that can carry on after a panic.
    pub fn panic_catchers(&self) -> impl Iterator<Item = &str> {
        let code = if self.says_any(&PANIC_CATCHERS) {
            self.without_comments()
        } else {
            ""
        };
        let places = PANIC_CATCHERS
            .into_iter()
            .flat_map(|catcher| code.match_indices(catcher));
        places.filter_map(|(at, _)| code[..at].rsplit("fn ").next()?.split(['(', '<']).next())
    }

    /// The words of its code outside the measured functions: those of its tests and their helpers.
    pub fn test_words(&self) -> HashSet<&str> {
        let code = self.without_comments();
        let mut words = HashSet::new();
        for word in words_of(code) {
            let at = word.as_ptr().addr() - code.as_ptr().addr();
            if !self
                .items
                .functions
                .iter()
                .any(|function| function.extent.contains(&at))
            {
                words.insert(word);
            }
        }
        words
    }
}

impl Inventory {
    /// The numbers and the texts in a body, and in the constants that it names.
    pub fn literals(&self, body: &str) -> (Vec<i128>, Vec<String>) {
        let names = words_of(body).filter(|word| {
            word.len() > 1
                && !word.contains(char::is_lowercase)
                && word.starts_with(char::is_uppercase)
        });
        let pieces = [body]
            .into_iter()
            .chain(names.filter_map(|name| self.constant(name)));
        let literals = pieces
            .flat_map(tokens)
            .filter(|token| matches!(token.kind, TokenKind::Number | TokenKind::Text));
        let mut numbers = Vec::new();
        let mut texts = Vec::new();
        for literal in literals.take(MOST_LITERALS) {
            match syn::parse_str(literal.text) {
                Ok(syn::Lit::Int(number)) => numbers.extend(number.base10_parse::<i128>()),
                Ok(syn::Lit::Float(number)) => {
                    numbers.extend(number.base10_parse::<f64>().map(|it| it as i128))
                }
                Ok(syn::Lit::Str(text)) => texts.push(text.value()),
                Ok(syn::Lit::Char(letter)) => texts.push(letter.value().to_string()),
                Ok(syn::Lit::Byte(byte)) => {
                    numbers.push(byte.value().into());
                    texts.push(char::from(byte.value()).to_string());
                }
                _ => {}
            }
        }
        (numbers, texts)
    }

    /// The expression of the first constant that has this name.
    fn constant(&self, name: &str) -> Option<&str> {
        let head = format!("const {name}:");
        let file = self.files.iter().find(|file| file.says_any(&[&head]))?;
        file.without_comments()
            .split_once(&head)?
            .1
            .split_once('=')?
            .1
            .split(';')
            .next()
    }
}

/// Whether a file makes unused code an error.
pub fn denies_unused_code(text: &str) -> bool {
    text.contains("#![")
        && without_texts(text).lines().any(|line| {
            (line.starts_with("#![deny(") || line.starts_with("#![forbid("))
                && ["warnings", "unused", "dead_code"]
                    .iter()
                    .any(|lint| line.contains(lint))
        })
}

/// Gives runs of lines from the inventory's files, and splits each file only once.
pub struct Excerpts<'a> {
    inventory: &'a Inventory,
    lines: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Excerpts<'a> {
    pub fn new(inventory: &'a Inventory) -> Self {
        Excerpts {
            inventory,
            lines: HashMap::new(),
        }
    }

    /// `None` if `count` is 0, or the file does not have those lines.
    pub fn at(&mut self, place: &Place, count: usize) -> Option<String> {
        let file = self.inventory.file(&place.file)?;
        let lines = self
            .lines
            .entry(&file.name)
            .or_insert_with(|| file.text.lines().collect());
        let chosen = lines.get(place.line.checked_sub(1)?..)?.get(..count)?;
        (count > 0).then(|| chosen.join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use crate::source::scan::tests::inventory;

    #[test]
    fn a_comment_is_no_fact_but_an_example_is() {
        let names_it = |text| inventory(text).files[0].names_package_folder();
        assert!(!names_it(
            "// env!(\"CARGO_MANIFEST_DIR\")\n/* CARGO_MANIFEST_DIR */ fn f() {}"
        ));
        assert!(!names_it("/// Reads CARGO_MANIFEST_DIR.\nfn f() {}"));
        assert!(names_it(
            "/// ```\n/// env!(\"CARGO_MANIFEST_DIR\");\n/// ```\nfn f() {}"
        ));
        assert!(names_it(
            "fn f() { let _ = (\"//\", env!(\"CARGO_MANIFEST_DIR\")); }"
        ));
    }

    #[test]
    fn only_code_declares_an_item() {
        let declares = |body: &str| {
            let file = inventory(&format!("fn f() {{ {body} }}")).files.remove(0);
            file.declares_items(&file.items.functions[0].body)
        };
        assert!(declares("static A: u8 = 0; g()"));
        assert!(!declares("g::<&'static str>(\"fn\") /* impl */"));
    }
}
