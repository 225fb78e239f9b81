//! Tells whether two pieces of code are the same but for their layout and plain comments.

use rustc_lexer::TokenKind;

use crate::model::stable_hash;

pub fn fingerprint(code: &str) -> u64 {
    let (mut kept, mut rest, mut was_parted) = (String::new(), code, false);
    for token in rustc_lexer::tokenize(code) {
        let (text, after) = rest.split_at(token.len);
        rest = after;
        let is_comment = matches!(token.kind, TokenKind::LineComment | TokenKind::BlockComment { .. });
        let is_doc = ["///", "//!", "/**", "/*!"].iter().any(|start| text.starts_with(start));
        if token.kind == TokenKind::Whitespace || is_comment && !is_doc {
            was_parted = true;
            continue;
        }
        // A space matters only where the two sides would otherwise be one token, as in `a & &b`.
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let would_join = |last: char| text.starts_with(last) || is_word(last) && text.starts_with(is_word);
        if std::mem::take(&mut was_parted) && kept.ends_with(|last| !"([{}])".contains(last) && would_join(last)) {
            kept.push(' ');
        }
        kept += text;
    }
    stable_hash(kept)
}
