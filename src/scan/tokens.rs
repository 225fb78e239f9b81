//! What the tokens of some code tell, without parsing it.

use rustc_lexer::TokenKind;

use crate::model::stable_hash;

/// The same for two pieces of code that differ only in their layout and plain comments.
pub fn fingerprint(code: &str) -> u64 {
    let (mut kept, mut was_parted) = (String::new(), false);
    for (kind, text) in tokens(code) {
        let is_comment = matches!(kind, TokenKind::LineComment | TokenKind::BlockComment { .. });
        let is_doc = ["///", "//!", "/**", "/*!"].iter().any(|start| text.starts_with(start));
        if kind == TokenKind::Whitespace || is_comment && !is_doc {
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

/// The code without its comments, strings and characters.
pub fn without_texts(code: &str) -> String {
    let is_text = |(kind, text): &(TokenKind, &str)| match kind {
        TokenKind::Literal { .. } => text.contains(['"', '\'']),
        kind => matches!(kind, TokenKind::LineComment | TokenKind::BlockComment { .. }),
    };
    tokens(code).map(|token| if is_text(&token) { " ".repeat(token.1.len()) } else { token.1.to_owned() }).collect()
}

/// Each literal, as it is written.
pub fn literals(code: &str) -> impl Iterator<Item = &str> {
    tokens(code).filter(|(kind, _)| matches!(kind, TokenKind::Literal { .. })).map(|(_, text)| text)
}

fn tokens(code: &str) -> impl Iterator<Item = (TokenKind, &str)> {
    rustc_lexer::tokenize(code).scan(0, |end, token| {
        *end += token.len;
        Some((token.kind, &code[*end - token.len..*end]))
    })
}

/// What a literal stands for: a whole number, or else a text.
pub fn literal_value(literal: &str) -> Option<Result<i128, String>> {
    Some(match syn::parse_str(literal).ok()? {
        syn::Lit::Int(number) => Ok(number.base10_parse().ok()?),
        syn::Lit::Float(number) => Ok(number.base10_parse::<f64>().ok()? as i128),
        syn::Lit::Str(text) => Err(text.value()),
        syn::Lit::Char(letter) => Err(letter.value().to_string()),
        syn::Lit::Byte(byte) => Err(char::from(byte.value()).to_string()),
        _ => return None,
    })
}
