//! Rewrites the tokens of old editions into what the parser accepts. Every token keeps its span.

use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, Span, TokenStream, TokenTree};

pub fn modernise(tokens: TokenStream, edition: u16) -> TokenStream {
    modernise_group(tokens, edition, false)
}

fn modernise_group(tokens: TokenStream, edition: u16, is_parameters: bool) -> TokenStream {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut modern: Vec<TokenTree> = Vec::with_capacity(tokens.len());
    for (at, token) in tokens.iter().enumerate() {
        let next = tokens.get(at + 1);
        match token {
            TokenTree::Group(group) => {
                let is_parameters = edition == 2015
                    && group.delimiter() == Delimiter::Parenthesis
                    && ends_in_fn_name(&tokens[..at]);
                let mut inner = Group::new(
                    group.delimiter(),
                    modernise_group(group.stream(), edition, is_parameters),
                );
                inner.set_span(group.span());
                modern.push(inner.into());
            }
            TokenTree::Ident(ident) if edition == 2015 && is_later_keyword(ident, next) => {
                modern.push(Ident::new_raw(&ident.to_string(), ident.span()).into());
            }
            TokenTree::Ident(ident) if is_closure_trait(ident, next) => {
                if let Some(start) = bare_object_start(&modern) {
                    modern.insert(start, Ident::new("dyn", ident.span()).into());
                }
                modern.push(token.clone());
            }
            _ => modern.push(token.clone()),
        }
    }
    if is_parameters {
        name_parameters(modern)
    } else {
        modern.into_iter().collect()
    }
}

fn is_later_keyword(ident: &Ident, next: Option<&TokenTree>) -> bool {
    let starts_a_bound = match next {
        Some(TokenTree::Ident(word)) => !["as", "in", "else", "if"]
            .iter()
            .any(|keyword| word == keyword),
        Some(TokenTree::Punct(punct)) => {
            let is_spaced_path =
                punct.spacing() == Spacing::Joint && punct.span().start() != ident.span().end();
            punct.as_char() == '\'' || punct.as_char() == ':' && is_spaced_path
        }
        _ => false,
    };
    ident == "async" || ident == "await" || ident == "try" || ident == "dyn" && !starts_a_bound
}

fn is_closure_trait(ident: &Ident, next: Option<&TokenTree>) -> bool {
    (ident == "Fn" || ident == "FnMut" || ident == "FnOnce")
        && matches!(next, Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis)
}

/// Where `dyn` belongs, if what ends `before` makes a following `Fn(..)` a type and not a bound, a
/// variant or a call.
fn bare_object_start(before: &[TokenTree]) -> Option<usize> {
    let mut start = before.len();
    while start >= 2 && is_punct(&before[start - 1], ':') && is_punct(&before[start - 2], ':') {
        start -= 2;
        match before[..start].last() {
            Some(token)
                if ["ops", "std", "core"]
                    .iter()
                    .any(|word| is_word(token, word)) =>
            {
                start -= 1
            }
            Some(TokenTree::Ident(word)) if word != "mut" => return None,
            _ => break,
        }
    }
    if start > 0 && is_punct(&before[start - 1], '>') {
        start = before[..start]
            .iter()
            .rposition(|token| is_word(token, "for"))?;
        if !before
            .get(start + 1)
            .is_some_and(|token| is_punct(token, '<'))
        {
            return None;
        }
    }
    let (previous, earlier) = before[..start].split_last()?;
    let is_lifetime = earlier.last().is_some_and(|token| is_punct(token, '\''));
    let statement = earlier
        .rsplit(|token| is_punct(token, ';'))
        .next()
        .unwrap_or_default();
    let is_alias = is_punct(previous, '=') && statement.iter().any(|token| is_word(token, "type"));
    let follows_type_start = "<&".chars().any(|c| is_punct(previous, c))
        || ["mut", "const", "for"]
            .iter()
            .any(|word| is_word(previous, word));
    (is_lifetime || is_alias || follows_type_start).then_some(start)
}

/// Whether the tokens end in `fn name` or `fn name<…>`.
fn ends_in_fn_name(before: &[TokenTree]) -> bool {
    let item = before.rsplit(ends_item).next().unwrap_or_default();
    let Some(keyword) = item.iter().position(|token| is_word(token, "fn")) else {
        return false;
    };
    match &item[keyword + 1..] {
        [TokenTree::Ident(_)] => true,
        [TokenTree::Ident(_), generics @ ..] => {
            angle_depths(generics).position(|depth| depth == 0) == Some(generics.len() - 1)
                && is_punct(&generics[0], '<')
        }
        _ => false,
    }
}

/// Gives each parameter that is only a type the name `_`.
fn name_parameters(tokens: Vec<TokenTree>) -> TokenStream {
    let depths: Vec<usize> = angle_depths(&tokens).collect();
    let tokens: Vec<(TokenTree, usize)> = tokens.into_iter().zip(depths).collect();
    let mut named = Vec::new();
    for parameter in tokens.split_inclusive(|(token, depth)| *depth == 0 && is_punct(token, ',')) {
        if !has_name(parameter)
            && !parameter
                .iter()
                .any(|(token, _)| is_word(token, "self") || is_punct(token, '.'))
        {
            named.extend([
                Ident::new("_", Span::call_site()).into(),
                Punct::new(':', Spacing::Alone).into(),
            ]);
        }
        named.extend(parameter.iter().map(|(token, _)| token.clone()));
    }
    named.into_iter().collect()
}

/// How many `<` are open after each token.
fn angle_depths(tokens: &[TokenTree]) -> impl Iterator<Item = usize> {
    tokens
        .iter()
        .enumerate()
        .scan(0usize, |depth, (at, token)| {
            let is_arrow = at > 0 && is_punct(&tokens[at - 1], '-');
            if is_punct(token, '<') {
                *depth += 1;
            } else if is_punct(token, '>') && !is_arrow {
                *depth = depth.saturating_sub(1);
            }
            Some(*depth)
        })
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

fn is_word(token: &TokenTree, wanted: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == wanted)
}

fn ends_item(token: &TokenTree) -> bool {
    is_punct(token, ';')
        || matches!(token, TokenTree::Group(g) if g.delimiter() == Delimiter::Brace)
}

/// Whether a parameter has a `:` that is not part of a `::`. Each token comes with its depth in angle brackets.
fn has_name(parameter: &[(TokenTree, usize)]) -> bool {
    parameter
        .split(|(token, depth)| *depth != 0 || !is_punct(token, ':'))
        .any(|colons| colons.len() % 2 == 1)
}
