//! Highlights Rust source, a line at a time. It works on tokens, so any text will do.

use maud::{Markup, PreEscaped, Render, html};

use crate::source::scan::{Token, TokenKind, tokens};

const KEYWORDS: [&str; 38] = [
    "Self", "as", "async", "await", "break", "const", "continue", "crate", "dyn", "else", "enum",
    "extern", "false", "fn", "for", "if", "impl", "in", "let", "loop", "match", "mod", "move",
    "mut", "pub", "ref", "return", "self", "static", "struct", "super", "trait", "true", "type",
    "unsafe", "use", "where", "while",
];

/// At least one line. A token that spans lines is marked afresh on each.
pub fn lines(source: &str) -> Vec<Markup> {
    let source = source.trim_start_matches('\u{feff}').replace('\r', "");
    let mut rest = source.strip_suffix('\n').unwrap_or(&source);
    let mut done = Vec::new();
    let mut line = String::new();
    for Token { kind, text } in tokens(rest) {
        rest = &rest[text.len()..];
        let class = class(kind, text, rest);
        for (position, piece) in text.split('\n').enumerate() {
            if position > 0 {
                done.push(PreEscaped(std::mem::take(&mut line)));
            }
            let words = piece.trim_start();
            piece[..piece.len() - words.len()].render_to(&mut line);
            match class {
                Some(class) if !words.is_empty() => {
                    html! { span class=(class) { (words) } }.render_to(&mut line)
                }
                _ => words.render_to(&mut line),
            }
        }
    }
    done.push(PreEscaped(line));
    done
}

/// The classes are single letters because they make up much of the page.
fn class(kind: TokenKind, text: &str, after: &str) -> Option<&'static str> {
    Some(match kind {
        TokenKind::Gap if text.trim().is_empty() => return None,
        TokenKind::Gap | TokenKind::DocComment => "c",
        TokenKind::Number => "n",
        TokenKind::Text => "s",
        TokenKind::Lifetime => "k",
        TokenKind::Word if KEYWORDS.binary_search(&text).is_ok() => "k",
        TokenKind::Word if after.starts_with('!') && !after.starts_with("!=") => "n",
        TokenKind::Word if text.starts_with(char::is_uppercase) => "t",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(source: &str) -> Vec<String> {
        lines(source).into_iter().map(Markup::into_string).collect()
    }

    #[test]
    fn a_token_that_spans_lines_is_closed_on_each() {
        assert!(KEYWORDS.is_sorted());
        assert_eq!(
            marked("\u{feff}fn é /* <a\r\nb */\r\n"),
            [
                r#"<span class="k">fn</span> é <span class="c">/* &lt;a</span>"#,
                r#"<span class="c">b */</span>"#
            ]
        );
    }

    #[test]
    fn text_that_is_not_rust_keeps_its_lines() {
        let pieces = [
            "r", "b", "#", "\"", "'", "\\", "/*", "//", "\n", "0x", "1.", "e", "é", "\0", "!",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let source: String = (0..8)
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            assert_eq!(lines(&source).len(), source.lines().count(), "{source:?}");
        }
    }
}
