//! What attributes and comments say about an item.

use std::ops::Range;

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{AttrStyle, Attribute, Meta, Token};

const SKIP: &str = "discover: skip";

/// Whether the item exists only under `cfg(test)`.
pub fn is_test_only(attributes: &[Attribute]) -> bool {
    (attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg")))
    .any(|attribute| {
        nested(&attribute.meta)
            .first()
            .and_then(holds_outside_tests)
            == Some(false)
    })
}

/// `None` where it depends on more than being a test build.
fn holds_outside_tests(condition: &Meta) -> Option<bool> {
    match condition.path().get_ident()?.to_string().as_str() {
        "test" | "doctest" => Some(false),
        "not" => parts_outside_tests(condition).first()?.map(|value| !value),
        "all" => decided_by(condition, false),
        "any" => decided_by(condition, true),
        _ => None,
    }
}

fn parts_outside_tests(condition: &Meta) -> Vec<Option<bool>> {
    nested(condition).iter().map(holds_outside_tests).collect()
}

/// Evaluates an `all` or an `any`, which a single part with this `value` decides.
fn decided_by(condition: &Meta, value: bool) -> Option<bool> {
    let parts = parts_outside_tests(condition);
    if parts.contains(&Some(value)) {
        Some(value)
    } else if parts.is_empty() || parts.contains(&None) {
        None
    } else {
        Some(!value)
    }
}

/// `#[test]`, `#[tokio::test]`, `#[rstest]` and the like.
pub fn is_test_function(attributes: &[Attribute]) -> bool {
    const NAMES: [&str; 7] = [
        "test",
        "bench",
        "rstest",
        "test_case",
        "quickcheck",
        "proptest",
        "wasm_bindgen_test",
    ];
    applied(attributes).iter().any(|meta| {
        meta.path()
            .segments
            .last()
            .is_some_and(|s| NAMES.iter().any(|n| s.ident == n))
    })
}

/// `#[mutants::skip]` or `#[coverage(off)]`.
pub fn has_skip_attribute(attributes: &[Attribute]) -> bool {
    applied(attributes).iter().any(|meta| {
        let path: Vec<String> = meta
            .path()
            .segments
            .iter()
            .map(|segment| segment.ident.to_string())
            .collect();
        path == ["mutants", "skip"]
            || path == ["coverage"] && nested(meta).iter().any(|m| m.path().is_ident("off"))
    })
}

/// Whether an attribute may be a macro, and so may read the item.
pub fn has_macro_attribute(attributes: &[Attribute]) -> bool {
    applied(attributes)
        .iter()
        .any(|meta| !meta.path().segments.first().is_some_and(is_built_in))
}

fn is_built_in(name: &syn::PathSegment) -> bool {
    const BUILT_IN: &str = "allow cfg clippy cold coverage deny deprecated doc expect forbid inline must_use rustfmt track_caller warn";
    BUILT_IN.split(' ').any(|known| name.ident == known)
}

/// The files that `path` attributes name, and whether one of them always applies.
pub fn module_paths(attributes: &[Attribute]) -> (Vec<String>, bool) {
    let paths = (applied(attributes)
        .iter()
        .filter(|meta| meta.path().is_ident("path"))
        .filter_map(text_of))
    .collect();
    (
        paths,
        attributes
            .iter()
            .any(|attribute| attribute.path().is_ident("path")),
    )
}

/// The text of `name = "text"`.
pub fn text_of(meta: &Meta) -> Option<String> {
    match &meta.require_name_value().ok()?.value {
        syn::Expr::Lit(syn::ExprLit {
            lit: syn::Lit::Str(text),
            ..
        }) => Some(text.value()),
        _ => None,
    }
}

/// The item's `#[cfg]` attributes, as code.
pub fn conditions(attributes: &[Attribute]) -> String {
    (attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg")))
    .map(|attribute| format!("#[{}] ", attribute.meta.to_token_stream()))
    .collect()
}

/// The attributes, with those inside `cfg_attr` whatever its condition.
fn applied(attributes: &[Attribute]) -> Vec<Meta> {
    fn unfold(meta: Meta) -> Vec<Meta> {
        if !meta.path().is_ident("cfg_attr") {
            return vec![meta];
        }
        nested(&meta).into_iter().skip(1).flat_map(unfold).collect()
    }
    attributes
        .iter()
        .filter(|a| !a.path().is_ident("doc"))
        .flat_map(|a| unfold(a.meta.clone()))
        .collect()
}

fn nested(meta: &Meta) -> Vec<Meta> {
    meta.require_list()
        .and_then(|list| list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated))
        .map(|parts| parts.into_iter().collect())
        .unwrap_or_default()
}

/// The reason, perhaps empty, of a skip comment on an item. `head` runs from the item's first
/// attribute to its opening brace or semicolon, and `end` is where the item ends.
///
/// The comment stands on the lines above the head or among its attributes, or trails its last line.
pub fn skip_comment(text: &str, head: Range<usize>, end: usize) -> Option<String> {
    let (before, indent) = text[..head.start]
        .rsplit_once('\n')
        .unwrap_or(("", &text[..head.start]));
    let above = before
        .lines()
        .rev()
        .take_while(|line| indent.trim().is_empty() && is_comment(line));
    let within = text[head.clone()]
        .lines()
        .filter_map(|line| Some(&line[line.find("//")?..]));
    let is_one_line = !text[head.end..end].contains('\n');
    let trailing_start = if is_one_line { end } else { head.end };
    let trailing = text[trailing_start..].lines().next().unwrap_or_default();
    above.chain(within).chain([trailing]).find_map(skip_reason)
}

/// The same for a whole file: the comment is among those that open it, and is written `//!` or
/// has an empty line between it and the first item.
pub fn file_skip_comment(text: &str) -> Option<String> {
    let opening: Vec<&str> = (text.trim_start_matches('\u{feff}').lines().map(str::trim))
        .take_while(|line| line.is_empty() || is_comment(line) || line.starts_with("#!"))
        .collect();
    let detached = opening
        .iter()
        .rposition(|line| line.is_empty())
        .unwrap_or(0);
    let of_file = opening
        .iter()
        .enumerate()
        .filter(|(at, line)| *at < detached || line.starts_with("//!"));
    of_file.into_iter().find_map(|(_, line)| skip_reason(line))
}

/// Whether the line that holds `byte` ends in a skip comment, or has one above it.
pub fn is_line_skipped(text: &str, byte: usize) -> bool {
    let above = text[..byte].rsplit('\n').nth(1);
    let trailing = text[byte..]
        .lines()
        .next()
        .and_then(|rest| Some(&rest[rest.rfind("//")?..]));
    above
        .into_iter()
        .chain(trailing)
        .any(|line| skip_reason(line).is_some())
}

fn is_comment(line: &str) -> bool {
    line.trim_start_matches('\u{feff}')
        .trim_start()
        .starts_with("//")
}

fn skip_reason(line: &str) -> Option<String> {
    let comment = line
        .trim_start_matches('\u{feff}')
        .trim()
        .strip_prefix("//")?
        .trim_start_matches(['/', '!'])
        .trim();
    let rest = comment
        .strip_prefix(SKIP)
        .or_else(|| comment.strip_prefix(&SKIP.replace(' ', "")))?;
    let reason = rest.trim_start_matches([' ', '\t', ':', '-', '—', ',']);
    let reason = reason
        .strip_prefix('(')
        .and_then(|inner| inner.strip_suffix(')'))
        .unwrap_or(reason);
    (!rest.starts_with(char::is_alphanumeric)).then(|| reason.to_owned())
}

pub fn is_outer(attribute: &Attribute) -> bool {
    matches!(attribute.style, AttrStyle::Outer)
}
