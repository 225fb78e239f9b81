//! What the tokens of some code tell, without parsing it. The code may be any piece of a file.

use std::sync::LazyLock;

use proc_macro2::{TokenStream, TokenTree};
use regex::Regex;

use crate::hash::stable_hash;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    /// A keyword or an identifier.
    Word,
    Lifetime,
    Number,
    /// A string or a character.
    Text,
    Punctuation,
    DocComment,
    /// What stands between two tokens: white space and plain comments.
    Gap,
    /// All that follows the first thing which is not Rust.
    Unknown,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
}

/// The tokens, joined, are the code again.
///
/// This ends the life of every span on this thread, so it must not be called while a file is being parsed.
pub fn tokens(code: &str) -> Vec<Token<'_>> {
    proc_macro2::extra::invalidate_current_thread_spans();
    let mut flat = without_brackets(code);
    let stream = flat.parse::<TokenStream>().unwrap_or_else(|error| {
        flat.truncate(error.span().byte_range().start);
        flat.parse().unwrap_or_default()
    });
    let mut found: Vec<Token> = Vec::new();
    let mut end = 0;
    for tree in stream {
        let range = tree.span().byte_range();
        // A doc comment comes as several tokens, each with the span of the whole.
        let (Some(gap), Some(text)) = (code.get(end..range.start), code.get(range.clone())) else {
            continue;
        };
        end = range.end;
        if !gap.is_empty() {
            found.push(Token {
                kind: TokenKind::Gap,
                text: gap,
            });
        }
        match found.last_mut() {
            Some(last) if last.text == "'" => {
                *last = Token {
                    kind: TokenKind::Lifetime,
                    text: &code[range.start - 1..end],
                }
            }
            _ => found.push(Token {
                kind: kind_of(&tree, text),
                text,
            }),
        }
    }
    let (gap, rest) = code[end..].split_at(flat.len().saturating_sub(end));
    let last = [
        Token {
            kind: TokenKind::Gap,
            text: gap,
        },
        Token {
            kind: TokenKind::Unknown,
            text: rest,
        },
    ];
    found.extend(last.into_iter().filter(|token| !token.text.is_empty()));
    found
}

/// The lexer refuses brackets that do not pair up, so it gets a `;` for each. Those of a `\u{…}` escape must stay.
fn without_brackets(code: &str) -> String {
    static ESCAPE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\\u\{[0-9a-fA-F_]+\}").ok());
    let mut flat = code.replace(['(', ')', '[', ']', '{', '}'], ";");
    if code.contains("\\u{") {
        for escape in ESCAPE.iter().flat_map(|pattern| pattern.find_iter(code)) {
            flat.replace_range(escape.range(), escape.as_str());
        }
    }
    flat
}

fn kind_of(tree: &TokenTree, text: &str) -> TokenKind {
    match tree {
        TokenTree::Ident(_) => TokenKind::Word,
        TokenTree::Literal(_) if text.starts_with(|c: char| c.is_ascii_digit()) => {
            TokenKind::Number
        }
        TokenTree::Literal(_) => TokenKind::Text,
        _ if text.len() > 1 => TokenKind::DocComment,
        _ => TokenKind::Punctuation,
    }
}

/// The same for two pieces of code that differ only in their layout and plain comments.
pub fn fingerprint(code: &str) -> u64 {
    let mut kept = String::with_capacity(code.len());
    let mut was_parted = false;
    for Token { kind, text } in tokens(code) {
        // A space matters only where the two sides would otherwise be one token, as in `a & &b`.
        if was_parted && kept.ends_with(|last| would_join(last, text)) {
            kept.push(' ');
        }
        was_parted = kind == TokenKind::Gap;
        if !was_parted {
            kept += text;
        }
    }
    stable_hash(kept)
}

fn would_join(last: char, next: &str) -> bool {
    !"([{}])".contains(last)
        && (next.starts_with(last) || is_in_word(last) && next.starts_with(is_in_word))
}

/// The code with blanks in place of its comments, strings and characters.
pub fn without_texts(code: &str) -> String {
    let mut kept = String::with_capacity(code.len());
    for Token { kind, text } in tokens(code) {
        push(
            &mut kept,
            text,
            matches!(
                kind,
                TokenKind::Gap | TokenKind::DocComment | TokenKind::Text
            ),
        );
    }
    kept
}

/// The code with blanks in place of its comments. The examples in doc comments stay, since doctests run them.
pub fn without_comments(code: &str) -> String {
    let mut kept = String::with_capacity(code.len());
    let mut is_in_example = false;
    for Token { kind, text } in tokens(code) {
        if kind != TokenKind::DocComment {
            is_in_example &= kind == TokenKind::Gap;
            push(&mut kept, text, kind == TokenKind::Gap);
            continue;
        }
        for line in text.split_inclusive('\n') {
            is_in_example ^= line.contains("```") || line.contains("~~~");
            push(&mut kept, line, !is_in_example);
        }
    }
    kept
}

/// A blanked text keeps its length in bytes, and its line ends.
fn push(kept: &mut String, text: &str, is_blanked: bool) {
    if is_blanked {
        kept.extend(
            text.bytes()
                .map(|byte| if byte == b'\n' { '\n' } else { ' ' }),
        );
    } else {
        kept.push_str(text);
    }
}

pub fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The identifiers, keywords and numbers of some code.
pub fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_word(c))
        .filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::TokenKind::*;
    use super::*;

    #[test]
    fn a_piece_of_a_file_has_tokens_too() {
        let found: Vec<_> = tokens("} 'é c\"(\\u{41}\"/*)*/1.5 /// d\n\"open")
            .iter()
            .map(|it| (it.kind, it.text))
            .collect();
        let expected = [
            (Punctuation, "}"),
            (Gap, " "),
            (Lifetime, "'é"),
            (Gap, " "),
            (Text, "c\"(\\u{41}\""),
            (Gap, "/*)*/"),
            (Number, "1.5"),
            (Gap, " "),
            (DocComment, "/// d"),
            (Gap, "\n"),
            (Unknown, "\"open"),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn the_tokens_of_any_text_join_to_that_text() {
        let pieces = [
            "r", "b", "#", "\"", "'", "\\", "/*", "*/", "//", "/", "\n", "\r", "0x", "1.", "é",
            "(", "\u{feff}", "!",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let code: String = (0..8)
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            assert_eq!(
                tokens(&code).iter().map(|it| it.text).collect::<String>(),
                code
            );
        }
    }
}
