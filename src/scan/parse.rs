//! Text -> syntax tree, with positions that count from the first byte of the file.

use std::ops::Range;

use anyhow::{Result, anyhow, bail};
use proc_macro2::{Span, TokenStream, TokenTree};

use super::old_editions;

/// The parser recurses, so a file nested deeper than this is refused.
const DEEPEST_NESTING: usize = 256;

pub struct Parsed<'a> {
    pub text: &'a str,
    pub file: syn::File,
    /// The length of the byte order mark and shebang, which the parser never sees.
    skipped: usize,
}

impl Parsed<'_> {
    pub fn range(&self, span: Span) -> Range<usize> {
        let range = span.byte_range();
        range.start + self.skipped..range.end + self.skipped
    }
}

pub fn parse(text: &str, edition: u16) -> Result<Parsed<'_>> {
    // No span of an earlier file is alive, and the thread would keep every file's text otherwise.
    proc_macro2::extra::invalidate_current_thread_spans();
    let mut code = text.strip_prefix('\u{feff}').unwrap_or(text);
    if code.strip_prefix("#!").is_some_and(|rest| !rest.trim_start().starts_with('[')) {
        code = &code[code.find('\n').unwrap_or(code.len())..];
    }
    let tokens: TokenStream = (code.parse::<TokenStream>())
        .map_err(|error| anyhow!("line {}: unbalanced or unknown token", error.span().start().line))?;
    if is_too_deep(code, &tokens) {
        bail!("brackets are nested more than {DEEPEST_NESTING} deep");
    }
    let tokens = if edition <= 2018 { old_editions::modernise(tokens, edition) } else { tokens };
    let file = syn::parse2(tokens).map_err(|error| anyhow!("line {}: {error}", error.span().start().line))?;
    Ok(Parsed { text, file, skipped: text.len() - code.len() })
}

fn is_too_deep(code: &str, tokens: &TokenStream) -> bool {
    if code.bytes().filter(|byte| b"([{".contains(byte)).count() <= DEEPEST_NESTING {
        return false;
    }
    let mut open = vec![tokens.clone().into_iter()];
    while let Some(innermost) = open.last_mut() {
        match innermost.next() {
            Some(TokenTree::Group(group)) => open.push(group.stream().into_iter()),
            Some(_) => {}
            None => drop(open.pop()),
        }
        if open.len() > DEEPEST_NESTING {
            return true;
        }
    }
    false
}
