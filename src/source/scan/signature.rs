//! Describes one function, from its signature and its body.

use proc_macro2::Span;
use syn::Attribute;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::Visit;

use super::marks::is_outer;
use super::walker::Walker;
use super::{Function, Receiver, Tail, calls, minor, tails, trivial, types};
use crate::source::{SkipReason, Type};

impl Walker<'_> {
    pub fn describe(
        &self,
        attributes: &[Attribute],
        signature: &syn::Signature,
        block: &syn::Block,
        start: Span,
    ) -> Function {
        let scope = &self.scope;
        let parsed = self.parsed;
        let body = parsed.range(block.brace_token.span.join());
        let last_inner = attributes.iter().rfind(|attribute| !is_outer(attribute));
        let returns = match &signature.output {
            syn::ReturnType::Default => Type::unit(),
            syn::ReturnType::Type(_, written) => types::convert(written, &scope.associated),
        };
        let skip = self.skip_reason(signature, &returns);
        let owner_name = scope.owner.as_ref().and_then(Type::name);
        let parameters: Vec<_> = signature
            .inputs
            .iter()
            .filter_map(|input| parameter(input, &scope.associated))
            .collect();
        Function {
            name: scope.path.join("::"),
            identifier: signature.ident.unraw().to_string(),
            module: scope.module(),
            ordinal: 0,
            first_line: start.start().line,
            line: signature.ident.span().start().line,
            end_line: block.brace_token.span.close().start().line,
            extent: parsed.range(start).start..body.end,
            entry: last_inner.map_or(body.start + 1, |attribute| self.after(attribute)),
            body,
            expansion: None,
            origin: None,
            closures: types::closures(signature, &scope.associated),
            is_async: signature.asyncness.is_some(),
            is_unsafe: parsed.text
                [parsed.range(signature.span()).start..parsed.range(signature.ident.span()).start]
                .contains("unsafe"),
            is_public: scope.trait_name.is_some(),
            minor: minor::judge(scope.trait_name.as_deref(), signature, block),
            tail: if returns.mentions_opaque() {
                tails::of(attributes, block, parsed)
            } else {
                Tail::Plain(Vec::new())
            },
            const_keyword: signature
                .constness
                .map(|keyword| parsed.range(keyword.span)),
            calls: signature
                .constness
                .map(|_| calls::within(owner_name, |c| c.visit_block(block)))
                .unwrap_or_default(),
            owner: scope.owner.clone(),
            trait_name: scope.trait_name.clone(),
            receiver: signature.receiver().map(receiver),
            names_every_parameter: names_every_parameter(signature, parameters.len()),
            parameters,
            returns,
            triviality: trivial::judge(block),
            skip,
            skip_note: scope.file.exclusion.clone().filter(|note| !note.is_empty()),
        }
    }

    fn skip_reason(&self, signature: &syn::Signature, returns: &Type) -> Option<SkipReason> {
        if self.scope.file.exclusion.is_some() {
            Some(SkipReason::Excluded)
        } else if returns.code == "!" {
            Some(SkipReason::NeverReturns)
        } else if self.scope.trait_name.as_deref() == Some("Debug") && signature.ident == "fmt" {
            Some(SkipReason::DebugOutput)
        } else {
            None
        }
    }

    /// Where code can follow an attribute. A `//!` comment runs to the end of its line.
    fn after(&self, attribute: &Attribute) -> usize {
        let written = self.parsed.range(attribute.bracket_token.span.join());
        let text = self.parsed.text;
        if text[written.clone()].starts_with("//") {
            text[written.end..]
                .find('\n')
                .map_or(written.end, |at| written.end + at + 1)
        } else {
            written.end
        }
    }
}

fn receiver(written: &syn::Receiver) -> Receiver {
    match &written.kind {
        syn::ReceiverKind::Value => Receiver::Value,
        syn::ReceiverKind::Reference(_, _, Some(_)) => Receiver::Exclusive,
        syn::ReceiverKind::Reference(..) => Receiver::Shared,
        _ => Receiver::Typed,
    }
}

fn parameter(input: &syn::FnArg, associated: &[(String, Type)]) -> Option<(String, Type)> {
    match input {
        syn::FnArg::Receiver(syn::Receiver {
            kind: syn::ReceiverKind::Typed(_, written),
            ..
        }) => Some(("self".to_owned(), types::convert(written, associated))),
        syn::FnArg::Typed(typed) if typed.attrs.is_empty() => match &*typed.pat {
            syn::Pat::Ident(named) if named.by_ref.is_none() && named.subpat.is_none() => Some((
                named.ident.to_string(),
                types::convert(&typed.ty, associated),
            )),
            _ => None,
        },
        _ => None,
    }
}

/// Whether the `named` parameters and a plain `self` are all that the function takes.
fn names_every_parameter(signature: &syn::Signature, named: usize) -> bool {
    let has_plain_self = signature
        .receiver()
        .is_some_and(|it| receiver(it) != Receiver::Typed);
    named + usize::from(has_plain_self) == signature.inputs.len()
}
