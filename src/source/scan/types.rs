//! Turns the parser's types into ours.

use anyhow::{Context, Result, bail};
use quote::ToTokens;
use syn::{GenericArgument, PathArguments, TypeParamBound};

use crate::source::{ConfiguredValue, Shape, Type};

/// Checks an entry of the `values` table.
pub fn configured_value(
    written: &str,
    expressions: &[String],
    package: Option<String>,
) -> Result<ConfiguredValue> {
    let of_type = parse_type(written).context("its key is not a Rust type")?;
    if !(1..=2).contains(&expressions.len()) {
        bail!("give one expression or two, not {}", expressions.len());
    }
    let mut lines = Vec::new();
    for text in expressions {
        let line = parse_expression(text)
            .with_context(|| format!("`{text}` is not a Rust expression on one line"))?;
        lines.push(line);
    }
    Ok(ConfiguredValue {
        package,
        of_type,
        expressions: lines,
    })
}

/// A type that the user wrote in the configuration.
pub fn parse_type(text: &str) -> Option<Type> {
    Some(convert(&syn::parse_str(text).ok()?, &[]))
}

/// An expression that the user wrote in the configuration, fit to be spliced into a line.
fn parse_expression(text: &str) -> Option<String> {
    let tokens = syn::parse_str::<syn::Expr>(text)
        .ok()?
        .to_token_stream()
        .to_string();
    let as_written =
        Some(text.trim().to_owned()).filter(|text| !text.contains('\n') && !text.contains("//"));
    as_written.or(Some(tokens).filter(|tokens| !tokens.contains('\n')))
}

/// `associated` holds the block's own definitions of `Self::Name`.
pub fn convert(written: &syn::Type, associated: &[(String, Type)]) -> Type {
    convert_within(written, associated, DEEPEST_TYPE)
}

/// Later stages recurse over a type on an ordinary stack, so what lies deeper is only text.
const DEEPEST_TYPE: usize = 32;

fn convert_within(written: &syn::Type, associated: &[(String, Type)], depth: usize) -> Type {
    let inner = |written: &syn::Type| convert_within(written, associated, depth - 1);
    let shape = match written {
        _ if depth == 0 => Shape::Other,
        syn::Type::Paren(wrapped) => return inner(&wrapped.elem),
        syn::Type::Reference(reference) => Shape::Reference {
            exclusive: reference.mutability.is_some(),
            to: Box::new(inner(&reference.elem)),
        },
        syn::Type::Tuple(tuple) => Shape::Tuple(tuple.elems.iter().map(inner).collect()),
        syn::Type::Path(named) if named.qself.is_none() => {
            let path: Vec<String> = named
                .path
                .segments
                .iter()
                .map(|segment| segment.ident.to_string())
                .collect();
            if let Some((_, defined)) = associated
                .iter()
                .find(|(name, _)| path == ["Self", name.as_str()])
            {
                return defined.clone();
            }
            let arguments = arguments(&named.path).filter_map(|argument| match argument {
                GenericArgument::Type(argument) => Some(inner(argument)),
                _ => None,
            });
            Shape::Named {
                path,
                arguments: arguments.collect(),
            }
        }
        syn::Type::ImplTrait(opaque) => {
            let paths = opaque.bounds.iter().filter_map(|bound| match bound {
                TypeParamBound::Trait(bound) => Some(&bound.path),
                _ => None,
            });
            let binding = paths
                .clone()
                .flat_map(arguments)
                .find_map(|argument| match argument {
                    GenericArgument::AssocType(binding) => Some(Box::new(inner(&binding.ty))),
                    _ => None,
                });
            let traits = paths
                .filter_map(|path| Some(path.segments.last()?.ident.to_string()))
                .collect();
            Shape::Opaque { traits, binding }
        }
        _ => Shape::Other,
    };
    Type {
        code: one_line(written),
        shape,
    }
}

fn arguments(path: &syn::Path) -> impl Iterator<Item = &GenericArgument> {
    let list = path
        .segments
        .last()
        .and_then(|segment| match &segment.arguments {
            PathArguments::AngleBracketed(list) => Some(&list.args),
            _ => None,
        });
    list.into_iter().flatten()
}

/// The parameters that are closures without arguments, and what each gives.
pub fn closures(signature: &syn::Signature, associated: &[(String, Type)]) -> Vec<(String, Type)> {
    let generics = &signature.generics;
    let bounds = quote::quote!(#generics).to_string()
        + " , "
        + &generics.where_clause.to_token_stream().to_string();
    signature
        .inputs
        .iter()
        .filter_map(|input| closure(input, &bounds, associated))
        .collect()
}

/// `bounds` is the text of the function's generics and `where` clause.
fn closure(
    input: &syn::FnArg,
    bounds: &str,
    associated: &[(String, Type)],
) -> Option<(String, Type)> {
    let syn::FnArg::Typed(typed) = input else {
        return None;
    };
    let syn::Pat::Ident(named) = &*typed.pat else {
        return None;
    };
    let written = typed.ty.to_token_stream().to_string();
    let head = format!(" {written} : ");
    let mut of_parameter = bounds
        .split(&head)
        .skip(1)
        .map(|rest| format!("impl {rest}"));
    let result = closure_result(&written)
        .or_else(|| of_parameter.find_map(|bound| closure_result(&bound)))?;
    Some((named.ident.to_string(), convert(&result, associated)))
}

/// The `T` in a text that starts like `impl Fn () -> T`.
fn closure_result(bound: &str) -> Option<syn::Type> {
    let rest = ["impl Fn () -> ", "impl FnMut () -> ", "impl FnOnce () -> "]
        .iter()
        .find_map(|head| bound.strip_prefix(head))?;
    syn::parse::Parser::parse_str(leading_type, rest).ok()
}

/// Parses one type, and ignores whatever follows it.
fn leading_type(input: syn::parse::ParseStream) -> syn::Result<syn::Type> {
    let leading = input.call(syn::Type::without_plus)?;
    input.parse::<proc_macro2::TokenStream>()?;
    Ok(leading)
}

/// A type or path without its comments and line breaks, spaced as people write it.
pub fn one_line(code: &impl ToTokens) -> String {
    const TIGHTER: [(&str, &str); 10] = [
        (" :: ", "::"),
        (":: ", "::"),
        (" < ", "<"),
        ("< ", "<"),
        (" >", ">"),
        (" ,", ","),
        (",>", ">"),
        (" ;", ";"),
        ("& ", "&"),
        ("* ", "*"),
    ];
    let spaced = code.to_token_stream().to_string();
    if !spaced.contains(' ') {
        return spaced;
    }
    TIGHTER
        .iter()
        .fold(spaced, |code, (loose, tight)| code.replace(loose, tight))
}
