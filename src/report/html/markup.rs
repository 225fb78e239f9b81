//! Small pieces of markup that several parts of the page use.

use maud::{Markup, html};

use crate::results::verdicts::Verdict;

pub fn words(verdict: Verdict) -> String {
    verdict.name().replace('-', " ")
}

/// A verdict as a word, a shape and a colour, any of which is enough.
pub fn badge(verdict: Verdict) -> Markup {
    html! { span.badge data-verdict=(verdict.name()) { (words(verdict)) } }
}

/// Sets what stands between backticks as code.
pub fn prose(text: &str) -> Markup {
    html! {
        @for (position, piece) in text.split('`').enumerate() {
            @if position % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}
