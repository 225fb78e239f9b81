//! Finds the functions in the text of a macro's definition or call, which cannot be parsed before it is expanded.

use super::parse::Parsed;
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use std::collections::HashSet;
use std::ops::Range;

/// These take their input as text, so a guard there would change what they give.
const QUOTING_MACROS: [&str; 4] = ["stringify", "quote", "quote_spanned", "parse_quote"];

/// A function as a macro's text has it. Each expansion makes a function of it.
#[derive(Debug)]
pub struct Template {
    /// The macro that is defined or called there.
    pub macro_name: String,
    /// `None` if the name comes from the call.
    pub identifier: Option<String>,
    /// A block, or a variable such as `$body`.
    pub body: Range<usize>,
    pub const_keyword: Option<Range<usize>>,
    /// The head of its `impl`, any `cfg`, and its signature. With the macro's variables filled in, that tells its expansions apart.
    pub label: String,
    /// Whether other crates can expand it.
    pub is_exported: bool,
}

pub struct Finder<'a> {
    parsed: &'a Parsed<'a>,
    macro_name: String,
    is_exported: bool,
    /// The variables that stand for a block.
    blocks: HashSet<String>,
    found: Vec<Template>,
}

impl<'a> Finder<'a> {
    pub fn new(parsed: &'a Parsed<'a>, macro_name: String, is_exported: bool) -> Self {
        Finder {
            parsed,
            macro_name,
            is_exported,
            blocks: HashSet::new(),
            found: Vec::new(),
        }
    }

    pub fn in_call(mut self, input: TokenStream) -> Vec<Template> {
        self.search(input, &TokenStream::new());
        self.found
    }

    pub fn in_definition(mut self, rules: TokenStream) -> Vec<Template> {
        self.search_rules(rules);
        self.found
    }

    fn search_rules(&mut self, rules: TokenStream) {
        let groups: Vec<Group> = rules
            .into_iter()
            .filter_map(|token| as_group(&token).cloned())
            .collect();
        for [matcher, transcriber] in groups.as_chunks().0 {
            self.blocks = block_variables(matcher.stream());
            self.search(transcriber.stream(), &TokenStream::new());
        }
    }

    /// `owner` is the head of the `impl` or trait around the tokens.
    fn search(&mut self, tokens: TokenStream, owner: &TokenStream) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let mut item_start = 0;
        for (at, token) in tokens.iter().enumerate() {
            let head = &tokens[item_start..at];
            if is_word(token, "fn") {
                let template = self.template(head, &tokens[at..], owner);
                self.found.extend(template);
            }
            if let Some(group) = as_group(token)
                && !is_opaque_input(head)
            {
                self.search(
                    group.stream(),
                    &owner_in(head, group).unwrap_or_else(|| owner.clone()),
                );
            }
            if is_mark(token, ';') || is_block(token) {
                item_start = at + 1;
            }
        }
    }

    /// `tokens` start with `fn`, and `head` is what stands before that in the same item.
    fn template(
        &self,
        head: &[TokenTree],
        tokens: &[TokenTree],
        owner: &TokenStream,
    ) -> Option<Template> {
        let identifier = match tokens.get(1)? {
            TokenTree::Ident(name) => Some(syn::ext::IdentExt::unraw(name).to_string()),
            token if is_mark(token, '$') => None,
            _ => return None,
        };
        let is_block_variable = |at: usize| {
            is_mark(&tokens[at], '$')
                && tokens
                    .get(at + 1)
                    .is_some_and(|it| self.blocks.contains(&it.to_string()))
        };
        let end = (0..tokens.len()).find(|at| {
            is_mark(&tokens[*at], ';') || is_block(&tokens[*at]) || is_block_variable(*at)
        })?;
        let last = if is_block_variable(end) {
            &tokens[end + 1]
        } else {
            &tokens[end]
        };
        let label = format!(
            "{owner} {} {}",
            conditions(head),
            without_repetitions(&tokens[..end])
        );
        // `pub const unsafe extern "C" fn` is as far as the keyword can be.
        let const_keyword = head
            .iter()
            .rev()
            .take(4)
            .find(|token| is_word(token, "const"));
        (!is_mark(last, ';') && !label.contains('\n')).then(|| Template {
            macro_name: self.macro_name.clone(),
            identifier,
            body: self.parsed.range(tokens[end].span()).start..self.parsed.range(last.span()).end,
            const_keyword: const_keyword.map(|keyword| self.parsed.range(keyword.span())),
            label,
            is_exported: self.is_exported,
        })
    }
}

/// Whether the group after `head` is the input of a quoting macro, or the rules of another definition.
fn is_opaque_input(head: &[TokenTree]) -> bool {
    let is_quoted = matches!(head, [.., name, bang] if is_mark(bang, '!') && QUOTING_MACROS.iter().any(|it| is_word(name, it)));
    is_quoted || head.iter().any(|token| is_word(token, "macro_rules"))
}

/// The head of the `impl` or trait whose block is `group`.
fn owner_in(head: &[TokenTree], group: &Group) -> Option<TokenStream> {
    let keyword = head.iter().position(|token| {
        ["impl", "trait", "fn"]
            .iter()
            .any(|word| is_word(token, word))
    })?;
    (group.delimiter() == Delimiter::Brace && !is_word(&head[keyword], "fn")).then(|| {
        conditions(head)
            .into_iter()
            .chain(without_repetitions(&head[keyword..]))
            .collect()
    })
}

/// The `cfg` attributes of an item. Nothing else may tell it from another of the same signature.
fn conditions(head: &[TokenTree]) -> TokenStream {
    let attributes = head
        .iter()
        .filter_map(as_group)
        .filter(|group| group.delimiter() == Delimiter::Bracket);
    let insides = attributes.map(|group| Vec::from_iter(group.stream()));
    insides
        .filter(|inside| inside.first().is_some_and(|name| is_word(name, "cfg")))
        .map(|inside| without_repetitions(&inside))
        .collect()
}

/// A repetition may not be valid further in, where the label goes. `$crate` is printed in several ways, so it becomes plain.
fn without_repetitions(tokens: &[TokenTree]) -> TokenStream {
    let mut kept = TokenStream::new();
    let mut rest = tokens;
    while let [token, after @ ..] = rest {
        rest = after;
        match (token, after.first()) {
            (_, Some(TokenTree::Group(_))) if is_mark(token, '$') => {
                let operator = after
                    .iter()
                    .position(|it| "*+?".chars().any(|mark| is_mark(it, mark)));
                rest = &after[operator.unwrap_or(0) + 1..];
            }
            (_, Some(next)) if is_mark(token, '$') && is_word(next, "crate") => {
                kept.extend([TokenTree::from(Ident::new("crate", Span::call_site()))]);
                rest = &after[1..];
            }
            (TokenTree::Group(group), _) => {
                let inside = without_repetitions(&Vec::from_iter(group.stream()));
                kept.extend([TokenTree::from(Group::new(group.delimiter(), inside))]);
            }
            _ => kept.extend([token.clone()]),
        }
    }
    kept
}

/// Each `$name:block` of a matcher.
fn block_variables(matcher: TokenStream) -> HashSet<String> {
    let tokens: Vec<TokenTree> = matcher.into_iter().collect();
    let own = tokens
        .windows(3)
        .filter(|it| is_mark(&it[1], ':') && is_word(&it[2], "block"))
        .map(|it| it[0].to_string());
    own.chain(
        tokens
            .iter()
            .filter_map(as_group)
            .flat_map(|group| block_variables(group.stream())),
    )
    .collect()
}

fn as_group(token: &TokenTree) -> Option<&Group> {
    if let TokenTree::Group(group) = token {
        Some(group)
    } else {
        None
    }
}

pub fn is_block(token: &TokenTree) -> bool {
    as_group(token).is_some_and(|group| group.delimiter() == Delimiter::Brace)
}

pub fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(name) if name == word)
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}
