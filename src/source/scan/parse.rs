//! Parses a file's text into a syntax tree, with positions that count from the first byte of the file.

use std::ops::Range;

use anyhow::{Result, anyhow, bail};
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

use super::old_editions;

/// The parser recurses, so a file nested deeper than this is refused.
const DEEPEST_NESTING: usize = 256;
/// Each operator, call or `else` in a row makes the tree one level deeper too.
const LONGEST_CHAIN: usize = 4_000;

pub struct Parsed<'a> {
    pub text: &'a str,
    pub file: syn::File,
    pub tokens: TokenStream,
    /// The length of the byte order mark and shebang, which the parser never sees.
    pub skipped: usize,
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
    if code
        .strip_prefix("#!")
        .is_some_and(|rest| !rest.trim_start().starts_with('['))
    {
        code = &code[code.find('\n').unwrap_or(code.len())..];
    }
    let tokens: TokenStream = (code.parse::<TokenStream>()).map_err(|error| {
        anyhow!(
            "line {}: unbalanced or unknown token",
            error.span().start().line
        )
    })?;
    check_depth(&tokens)?;
    let tokens = if edition <= 2018 {
        old_editions::modernise(tokens, edition)
    } else {
        tokens
    };
    let file = syn::parse2(tokens.clone())
        .map_err(|error| anyhow!("line {}: {error}", error.span().start().line))?;
    Ok(Parsed {
        text,
        file,
        tokens,
        skipped: text.len() - code.len(),
    })
}

/// The tokens between one pair of brackets.
struct Level {
    tokens: proc_macro2::token_stream::IntoIter,
    /// How deep the tree can be at the opening bracket.
    base: usize,
    /// The tokens since the current statement, item or element began.
    chain: usize,
    /// The `<` that are open. A comma after one may be inside a type, and then ends nothing.
    openers: usize,
    follows_block: bool,
    follows_name: bool,
    in_attribute: bool,
}

/// Bounds the depth of the syntax tree from the tokens alone, without recursion.
fn check_depth(tokens: &TokenStream) -> Result<()> {
    let mut open = vec![Level::new(tokens.clone(), 0)];
    while let Some(innermost) = open.last_mut() {
        let Some(token) = innermost.tokens.next() else {
            open.pop();
            continue;
        };
        let depth = innermost.count(&token);
        if depth > LONGEST_CHAIN {
            bail!(
                "line {}: one expression or type is more than {LONGEST_CHAIN} tokens deep",
                token.span().start().line
            );
        }
        if let TokenTree::Group(group) = token {
            open.push(Level::new(group.stream(), depth));
        }
        if open.len() > DEEPEST_NESTING {
            bail!("brackets are nested more than {DEEPEST_NESTING} deep");
        }
    }
    Ok(())
}

impl Level {
    fn new(tokens: TokenStream, base: usize) -> Level {
        Level {
            tokens: tokens.into_iter(),
            base,
            chain: 0,
            openers: 0,
            follows_block: false,
            follows_name: false,
            in_attribute: false,
        }
    }

    /// Returns how deep the tree can be at this token.
    fn count(&mut self, token: &TokenTree) -> usize {
        let punct = if let TokenTree::Punct(punct) = token {
            Some(punct.as_char())
        } else {
            None
        };
        let goes_on = punct.is_some_and(|c| c != '#')
            || matches!(token, TokenTree::Ident(word) if word == "else" || word == "as");
        if punct == Some(';') || self.follows_block && !goes_on {
            self.chain = 0;
            self.openers = 0;
        }
        self.follows_block =
            matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
        let is_name_last = std::mem::replace(
            &mut self.follows_name,
            matches!(token, TokenTree::Ident(_)) || punct == Some(':'),
        );
        let is_attribute = punct == Some('#') || self.in_attribute;
        self.in_attribute = is_attribute && punct.is_some();
        match punct {
            _ if is_attribute => {}
            Some(',') => self.chain = self.openers,
            // In `1 << 3` it opens nothing, and a table can have thousands of those.
            Some('<') if is_name_last => {
                self.chain += 1;
                self.openers += 1;
            }
            Some('>') => {
                self.chain += 1;
                self.openers = self.openers.saturating_sub(1);
            }
            _ => self.chain += 1,
        }
        self.base + self.chain
    }
}
