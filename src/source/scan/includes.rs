//! Reads the paths in `include!`, `include_str!` and `include_bytes!`.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::{Expr, Lit, Token};

use super::Include;
use super::parse::Parsed;

/// The argument of an `include!`, as far as its text tells.
pub struct CodePath {
    /// The literal that names `CARGO_MANIFEST_DIR`, if the path starts there.
    pub package_folder: Option<Span>,
    pub rest: String,
}

pub fn code_path(call: &syn::Macro) -> Option<CodePath> {
    let mut path = CodePath {
        package_folder: None,
        rest: String::new(),
    };
    path.add_arguments(call).map(|()| path)
}

impl CodePath {
    fn add_arguments(&mut self, call: &syn::Macro) -> Option<()> {
        for argument in call
            .parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
            .ok()?
        {
            match argument {
                Expr::Lit(syn::ExprLit {
                    lit: Lit::Str(text),
                    ..
                }) => self.rest += &text.value(),
                Expr::Macro(inner) if is_named(&inner.mac, "concat") => {
                    self.add_arguments(&inner.mac)?
                }
                Expr::Macro(inner) if is_named(&inner.mac, "env") && self.rest.is_empty() => {
                    let name = inner.mac.parse_body::<syn::LitStr>().ok()?;
                    self.package_folder =
                        Some((name.value() == "CARGO_MANIFEST_DIR").then(|| name.span())?);
                }
                _ => return None,
            }
        }
        Some(())
    }
}

fn is_named(call: &syn::Macro, name: &str) -> bool {
    call.path
        .segments
        .last()
        .is_some_and(|segment| segment.ident == name)
}

/// Goes by the tokens, since most such calls stand inside another macro, such as `assert!`.
pub fn sources_as_text(parsed: &Parsed) -> Vec<Include> {
    let mut found = Vec::new();
    if ["include_str", "include_bytes"]
        .iter()
        .any(|name| parsed.text.contains(name))
    {
        search(parsed.tokens.clone(), parsed, &mut found);
    }
    found
}

fn search(tokens: TokenStream, parsed: &Parsed, found: &mut Vec<Include>) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    for (at, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else {
            continue;
        };
        let before = &tokens[..at];
        if has_macro_name(before, "include_str", 2) || has_macro_name(before, "include_bytes", 2) {
            let inside =
                parsed.range(group.span_open()).end..parsed.range(group.span_close()).start;
            let path = &parsed.text[inside.clone()];
            let is_absolute = path.contains("env!") || path.trim_start().starts_with("\"/");
            if !is_absolute && (path.contains(".rs\"") || path.contains("file!")) {
                found.push(Include::SourceAsText(inside));
            }
        // A path in a macro's definition is relative to the file that calls the macro, which is not known here.
        } else if !has_macro_name(before, "macro_rules", 3) {
            search(group.stream(), parsed, found);
        }
    }
}

/// Whether `name` and a punctuation mark stand `distance` tokens from the end.
fn has_macro_name(tokens: &[TokenTree], name: &str, distance: usize) -> bool {
    let Some(at) = tokens.len().checked_sub(distance) else {
        return false;
    };
    matches!(&tokens[at..], [TokenTree::Ident(word), TokenTree::Punct(_), ..] if word == name)
}
