//! Small pieces of markup that several parts of the page use.
//!
//! A link has its target in `data-to`, as the keys of an address. The script adds the reader's filters to that.

use maud::{Markup, html};

use crate::results::verdicts::{Verdict, Verdicts};
use crate::source::Place;
use crate::words::elided;

const LONGEST_VALUE: usize = 80;

pub fn words(verdict: Verdict) -> String {
    verdict.name().replace('-', " ")
}

/// A verdict as a word, a shape and a colour, any of which is enough.
pub fn badge(verdict: Verdict) -> Markup {
    html! { span.badge data-verdict=(verdict.name()) { (words(verdict)) } }
}

pub fn link(target: &serde_json::Value, content: impl maud::Render) -> Markup {
    html! { a data-to=(target) { (content) } }
}

/// A link to one of the lists of functions, for all tests.
pub fn list_link(list: &str, content: impl maud::Render) -> Markup {
    let target =
        serde_json::json!({ "type": "all", "show": list, "find": "", "view": "functions" });
    link(&target, content)
}

/// A link to the line. If the report lacks the file, it searches for the test that is there.
pub fn place(verdicts: &Verdicts, place: &Place) -> Markup {
    let target = if verdicts.sources.contains_key(&place.file) {
        serde_json::json!({ "file": place.file, "line": place.line })
    } else {
        serde_json::json!({ "find": place.to_string(), "view": "functions" })
    };
    link(&target, place.to_string())
}

pub fn short_value(text: &str) -> Markup {
    html! { code { (elided(text, LONGEST_VALUE)) } }
}

/// A long value is folded.
pub fn value(text: &str) -> Markup {
    if text.chars().count() <= LONGEST_VALUE {
        return short_value(text);
    }
    html! { details.value { summary { (short_value(text)) } code { (text) } } }
}

/// Sets what stands between backticks as code. A backtick that is part of a value stays.
pub fn prose(text: &str) -> Markup {
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut at = 0;
    while let Some(next) = text[at..].chars().next() {
        let is_in_code = pieces.len() % 2 == 1;
        if next == '`' && is_edge(&text[..at], &text[at + 1..], is_in_code) {
            pieces.push(&text[start..at]);
            start = at + 1;
        }
        at += literal_length(&text[at..]).unwrap_or(next.len_utf8());
    }
    pieces.push(&text[start..]);
    if pieces.len() % 2 == 0 {
        return html! { (text) };
    }
    html! {
        @for (position, piece) in pieces.iter().enumerate() {
            @if position % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}

/// Whether a backtick between these texts can end the code, or start some.
fn is_edge(before: &str, after: &str, is_in_code: bool) -> bool {
    let outer = if is_in_code {
        after.chars().next()
    } else {
        before.chars().next_back()
    };
    outer.is_none_or(|it| !it.is_alphanumeric() && it != '`')
}

/// The length of the string that the text starts with, or of a `char` that could be taken for an edge.
fn literal_length(text: &str) -> Option<usize> {
    if text.starts_with("'`'") || text.starts_with("'\"'") {
        return Some(3);
    }
    let mut inside = text.strip_prefix('"')?.char_indices();
    while let Some((at, next)) = inside.next() {
        match next {
            '"' => return Some(at + 2),
            '\\' => _ = inside.next(),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backtick_in_a_value_stays() {
        for (text, expected) in [
            ("`a` to `<b>`.", "<code>a</code> to <code>&lt;b&gt;</code>."),
            (
                r#"`"a `b` \" `"`, `'`'`"#,
                r#"<code>"a `b` \" `"</code>, <code>'`'</code>"#,
            ),
            (r#"in `t`, not "`é`""#, r#"in <code>t</code>, not "`é`""#),
            ("`a`b` and `'\"'`", "<code>a`b</code> and <code>'\"'</code>"),
            ("one ` alone", "one ` alone"),
        ] {
            assert_eq!(prose(text).into_string().replace("&quot;", "\""), expected);
        }
    }

    #[test]
    fn only_a_long_value_is_folded() {
        let longest = "é".repeat(LONGEST_VALUE);
        assert_eq!(
            value(&longest).into_string(),
            format!("<code>{longest}</code>")
        );
        let folded = value(&format!("{longest}!")).into_string();
        assert!(folded.ends_with(&format!("</summary><code>{longest}!</code></details>")));
    }
}
