//! Expands one call of a `macro_rules!` macro, as the Rust reference describes. In doubt, it gives nothing.

use std::cell::Cell;
use std::collections::HashMap;

use proc_macro2::{Delimiter, Group, Punct, Spacing, TokenStream, TokenTree};
use syn::parse::{Parse, ParseStream, Parser};

/// Matching backtracks, so one call gets only so many steps.
const MOST_STEPS: usize = 200_000;
const LONG_OPERATORS: &str =
    "<<= >>= ... ..= :: -> => == != <= >= && || += -= *= /= %= ^= &= |= << >> ..";

/// A piece of a matcher or of a transcriber.
enum Piece {
    Token(TokenTree),
    Group(Delimiter, Vec<Piece>),
    /// A name, and in a matcher its kind.
    Variable(TokenTree, String),
    /// With its separator and its operator.
    Repeat(Vec<Piece>, Vec<TokenTree>, char),
}

#[derive(Clone)]
enum Bound {
    One(Vec<TokenTree>),
    Many(Vec<Bound>),
}

type Bindings = HashMap<String, Bound>;

pub fn expand(rules: &TokenStream, input: &TokenStream) -> Option<TokenStream> {
    let groups: Vec<Group> = rules
        .clone()
        .into_iter()
        .filter_map(|it| {
            if let TokenTree::Group(it) = it {
                Some(it)
            } else {
                None
            }
        })
        .collect();
    let (input, matcher): (Vec<TokenTree>, _) = (
        input.clone().into_iter().collect(),
        Matcher {
            steps: Cell::new(0),
        },
    );
    for [pattern, body] in groups.as_chunks().0 {
        let found = matcher.all(&pieces(pattern.stream(), true)?, &input);
        if matcher.steps.get() > MOST_STEPS {
            return None;
        }
        if let Some(mut bindings) = found {
            bindings.insert(
                "crate".to_owned(),
                Bound::One(quote::quote!(crate).into_iter().collect()),
            );
            return Some(
                transcribe(&pieces(body.stream(), false)?, &bindings)?
                    .into_iter()
                    .collect(),
            );
        }
    }
    None
}

fn is_punct(token: Option<&TokenTree>, wanted: &str) -> Option<char> {
    if let Some(TokenTree::Punct(punct)) = token {
        wanted.chars().find(|c| *c == punct.as_char())
    } else {
        None
    }
}

fn pieces(tokens: TokenStream, is_matcher: bool) -> Option<Vec<Piece>> {
    let (tokens, mut found, mut at): (Vec<TokenTree>, _, _) =
        (tokens.into_iter().collect(), Vec::new(), 0);
    while let Some(token) = tokens.get(at) {
        let (piece, length) = match (token, is_punct(Some(token), "$").and(tokens.get(at + 1))) {
            (_, Some(name @ TokenTree::Ident(_))) if is_matcher => (
                Piece::Variable(name.clone(), tokens.get(at + 3)?.to_string()),
                4,
            ),
            (_, Some(name @ TokenTree::Ident(_))) => {
                (Piece::Variable(name.clone(), String::new()), 2)
            }
            (_, Some(TokenTree::Group(group))) if group.delimiter() == Delimiter::Parenthesis => {
                let rest = &tokens[at + 2..];
                // In `$(…)+*` the first is the separator.
                let is_operator = |at: usize| is_punct(rest.get(at), "*+?");
                let length = if is_operator(0).is_some() && is_operator(1).is_none() {
                    0
                } else {
                    (1..4).find(|at| is_operator(*at).is_some())?
                };
                (
                    Piece::Repeat(
                        pieces(group.stream(), is_matcher)?,
                        parted(&rest[..length]),
                        is_operator(length)?,
                    ),
                    3 + length,
                )
            }
            (TokenTree::Group(group), _) => (
                Piece::Group(group.delimiter(), pieces(group.stream(), is_matcher)?),
                1,
            ),
            _ if is_punct(tokens.get(at + 1), "$").is_some() => {
                (Piece::Token(parted(&tokens[at..=at]).pop()?), 1)
            }
            _ => (Piece::Token(token.clone()), 1),
        };
        found.push(piece);
        at += length;
    }
    Some(found)
}

/// The tokens, with the last not joined to whatever comes to follow it.
fn parted(tokens: &[TokenTree]) -> Vec<TokenTree> {
    let mut tokens = tokens.to_vec();
    if let Some(TokenTree::Punct(last)) = tokens
        .last_mut()
        .filter(|last| is_punct(Some(last), "'").is_none())
    {
        *last = Punct::new(last.as_char(), Spacing::Alone);
    }
    tokens
}

struct Matcher {
    steps: Cell<usize>,
}

impl Matcher {
    fn all(&self, pieces: &[Piece], input: &[TokenTree]) -> Option<Bindings> {
        self.start(pieces, input, true)
            .map(|(bindings, _)| bindings)
    }

    /// Matches the start of the input, and says how much that took.
    fn start(
        &self,
        pieces: &[Piece],
        input: &[TokenTree],
        is_whole: bool,
    ) -> Option<(Bindings, usize)> {
        self.steps.set(self.steps.get() + 1);
        let Some((first, rest)) = pieces
            .split_first()
            .filter(|_| self.steps.get() <= MOST_STEPS)
        else {
            return (pieces.is_empty() && (input.is_empty() || !is_whole)).then(Default::default);
        };
        let then = |own: Bindings, length: usize| {
            let (mut bindings, more) = self.start(rest, &input[length..], is_whole)?;
            bindings.extend(own);
            Some((bindings, length + more))
        };
        match (first, input.first()) {
            (Piece::Token(wanted), Some(token)) if is_same(wanted, token) => {
                then(Bindings::new(), 1)
            }
            (Piece::Group(delimiter, inside), Some(TokenTree::Group(group)))
                if group.delimiter() == *delimiter =>
            {
                then(self.all(inside, &Vec::from_iter(group.stream()))?, 1)
            }
            (Piece::Variable(name, kind), _) => {
                let length = self.fragment(kind, input)?;
                let tokens = parted(&input[..length]);
                // What the parser has taken stays one piece, which later macros cannot look into.
                let is_open = ["tt", "ident", "lifetime"].contains(&kind.as_str())
                    || tokens.is_empty()
                    || length == 1 && is_sealed(&tokens[0]);
                let tokens = if is_open {
                    tokens
                } else {
                    vec![Group::new(Delimiter::None, tokens.into_iter().collect()).into()]
                };
                then([(name.to_string(), Bound::One(tokens))].into(), length)
            }
            (Piece::Repeat(inside, separator, operator), _) => {
                let (mut rounds, mut ends) = (Vec::new(), vec![0]);
                while *operator != '?' || rounds.is_empty() {
                    let (end, between) = (
                        ends[rounds.len()],
                        if rounds.is_empty() {
                            &[][..]
                        } else {
                            separator
                        },
                    );
                    let is_parted = input.len() > end + between.len()
                        && between
                            .iter()
                            .zip(&input[end..])
                            .all(|(a, b)| is_same(a, b));
                    let round = is_parted
                        .then(|| self.start(inside, &input[end + between.len()..], false))
                        .flatten();
                    let Some((bindings, length @ 1..)) = round else {
                        break;
                    };
                    rounds.push(bindings);
                    ends.push(end + between.len() + length);
                }
                (usize::from(*operator == '+')..=rounds.len())
                    .rev()
                    .find_map(|count| {
                        let (mut bindings, length) = then(Bindings::new(), ends[count])?;
                        for name in names(inside) {
                            bindings.insert(
                                name.clone(),
                                Bound::Many(
                                    rounds[..count]
                                        .iter()
                                        .filter_map(|round| round.get(&name).cloned())
                                        .collect(),
                                ),
                            );
                        }
                        Some((bindings, length))
                    })
            }
            _ => None,
        }
    }

    /// How many tokens a fragment of this kind takes.
    fn fragment(&self, kind: &str, input: &[TokenTree]) -> Option<usize> {
        fn skip<T: Parse>(input: ParseStream) -> syn::Result<()> {
            input.parse::<T>().map(drop)
        }
        let is_lifetime = is_punct(input.first(), "'").is_some();
        let parser: fn(ParseStream) -> syn::Result<()> = match kind {
            "tt" | "lifetime" if is_lifetime => return Some(2).filter(|_| input.len() > 1),
            "tt" => return input.first().map(|_| operator_length(input)),
            "ident" => {
                return matches!(input.first(), Some(TokenTree::Ident(name)) if name != "_")
                    .then_some(1);
            }
            "expr" | "expr_2021" => skip::<syn::Expr>,
            "ty" => skip::<syn::Type>,
            "path" => skip::<syn::Path>,
            "block" => skip::<syn::Block>,
            "item" => skip::<syn::Item>,
            "meta" => skip::<syn::Meta>,
            "literal" => skip::<syn::Lit>,
            "vis" => skip::<syn::Visibility>,
            "pat" => |input| syn::Pat::parse_multi_with_leading_vert(input).map(drop),
            "pat_param" => |input| syn::Pat::parse_single(input).map(drop),
            "lifetime" => return None,
            // We cannot tell whether this rule applies, so no later one may be taken for it.
            _ => {
                self.steps.set(MOST_STEPS + 1);
                return None;
            }
        };
        let end = input
            .iter()
            .position(|token| is_punct(Some(token), ";").is_some())
            .map_or(input.len(), |at| at + 1);
        self.steps.set(self.steps.get() + end / 20);
        let left = |input: ParseStream| parser(input).and_then(|()| input.parse::<TokenStream>());
        Some(
            end - left
                .parse2(input[..end].iter().cloned().collect())
                .ok()?
                .into_iter()
                .count()
                .min(end),
        )
        .filter(|length| *length > 0 || kind == "vis")
    }
}

fn is_sealed(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::None)
}

fn is_same(wanted: &TokenTree, token: &TokenTree) -> bool {
    !matches!(token, TokenTree::Group(_)) && wanted.to_string() == token.to_string()
}

/// To a macro, `=>` is one token.
fn operator_length(input: &[TokenTree]) -> usize {
    let mut joined = String::new();
    for token in input.iter().take(3) {
        let TokenTree::Punct(punct) = token else {
            break;
        };
        joined.push(punct.as_char());
        if punct.spacing() == Spacing::Alone {
            break;
        }
    }
    LONG_OPERATORS
        .split(' ')
        .find(|operator| joined.starts_with(operator))
        .map_or(1, str::len)
}

fn names(pieces: &[Piece]) -> Vec<String> {
    let of = |piece: &Piece| match piece {
        Piece::Token(_) => Vec::new(),
        Piece::Variable(name, _) => vec![name.to_string()],
        Piece::Group(_, inside) | Piece::Repeat(inside, ..) => names(inside),
    };
    pieces.iter().flat_map(of).collect()
}

fn transcribe(pieces: &[Piece], bindings: &Bindings) -> Option<Vec<TokenTree>> {
    let mut tokens = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Token(token) => tokens.push(token.clone()),
            Piece::Group(delimiter, inside) => tokens.push(
                Group::new(
                    *delimiter,
                    transcribe(inside, bindings)?.into_iter().collect(),
                )
                .into(),
            ),
            Piece::Variable(name, _) => match bindings.get(&name.to_string()) {
                Some(Bound::One(bound)) => tokens.extend(bound.iter().cloned()),
                Some(Bound::Many(_)) => return None,
                // It belongs to a macro that this one defines.
                None => tokens.extend([Punct::new('$', Spacing::Alone).into(), name.clone()]),
            },
            Piece::Repeat(inside, separator, _) => {
                let used: Vec<(String, &Bound)> = names(inside)
                    .into_iter()
                    .filter_map(|name| Some((name.clone(), bindings.get(&name)?)))
                    .collect();
                let count = used.iter().find_map(|(_, bound)| {
                    if let Bound::Many(each) = bound {
                        Some(each.len())
                    } else {
                        None
                    }
                })?;
                for round in 0..count {
                    let now = |(name, bound): &(String, &Bound)| {
                        Some((
                            name.clone(),
                            if let Bound::Many(each) = bound {
                                each.get(round)?
                            } else {
                                bound
                            }
                            .clone(),
                        ))
                    };
                    tokens.extend(separator.iter().filter(|_| round > 0).cloned());
                    tokens.extend(transcribe(
                        inside,
                        &used.iter().map(now).collect::<Option<_>>()?,
                    )?);
                }
            }
        }
    }
    Some(tokens)
}
