//! Walks one file and lists its functions, types, tests and submodules.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use proc_macro2::{Delimiter, Span, TokenTree};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{AttrStyle, Attribute};

use super::modules::{Folders, ModuleFile};
use super::parse::{Parsed, parse};
use super::{
    Alias, Function, Include, Items, Receiver, Tail, TestFunction, Type, calls, definitions, includes, marks, minor,
    tails, trivial, types,
};
use crate::model::SkipReason;

/// The file's items, and the files that may hold its submodules.
pub fn scan_text(text: &str, edition: u16, file: &ModuleFile) -> Result<(Items, Vec<ModuleFile>)> {
    let parsed = parse(text, edition)?;
    let mut scope = Scope::of(file);
    scope.file.is_test |= marks::is_test_only(&parsed.file.attrs);
    let by_attribute = marks::has_skip_attribute(&parsed.file.attrs).then(String::new);
    scope.file.exclusion = scope.file.exclusion.or(marks::file_skip_comment(text)).or(by_attribute);
    let mut walker =
        Walker { parsed: &parsed, scope, items: Items::default(), children: Vec::new(), docs: String::new() };
    walker.visit_file(&parsed.file);

    let Walker { mut items, children, docs, .. } = walker;
    items.const_calls.extend(calls::in_constants_of(&docs));
    items.includes.extend(includes::sources_as_text(&parsed));
    let mut counts: HashMap<String, usize> = HashMap::new();
    for function in &mut items.functions {
        function.ordinal = *counts.entry(function.name.clone()).and_modify(|count| *count += 1).or_default();
    }
    Ok((items, children))
}

/// What surrounds the item being visited.
#[derive(Clone)]
struct Scope {
    file: ModuleFile,
    /// The modules, types and functions that lead here.
    path: Vec<String>,
    owner: Option<Type>,
    trait_name: Option<String>,
    associated: Vec<(String, Type)>,
    /// Such a macro may not pass on an item that we add.
    in_unknown_macro: bool,
}

impl Scope {
    fn of(file: &ModuleFile) -> Scope {
        let (owner, trait_name, associated) = (None, None, Vec::new());
        Scope { file: file.clone(), path: file.module.clone(), owner, trait_name, associated, in_unknown_macro: false }
    }

    fn module(&self) -> String {
        self.file.module.join("::")
    }
}

struct Walker<'a> {
    parsed: &'a Parsed<'a>,
    scope: Scope,
    items: Items,
    children: Vec<ModuleFile>,
    docs: String,
}

impl Walker<'_> {
    /// Visits the inside of an item, under what its attributes and comments say.
    fn inside(&mut self, attributes: &[Attribute], head: Range<usize>, end: usize, visit: impl FnOnce(&mut Self)) {
        let outer = self.scope.clone();
        let file = &mut self.scope.file;
        file.is_test |= marks::is_test_only(attributes);
        file.exclusion = marks::skip_comment(self.parsed.text, head, end)
            .or_else(|| marks::has_skip_attribute(attributes).then(String::new))
            .or(file.exclusion.take());
        visit(self);
        self.scope = outer;
    }

    /// The first span of an item. `keyword` is its first token after the visibility.
    fn start(attributes: &[Attribute], visibility: &syn::Visibility, keyword: Span) -> Span {
        match (attributes.first().filter(|attribute| is_outer(attribute)), visibility) {
            (Some(attribute), _) => attribute.pound_token.span,
            (None, syn::Visibility::Inherited) => keyword,
            (None, visibility) => visibility.span(),
        }
    }

    fn braced(
        &mut self,
        attributes: &[Attribute],
        start: Span,
        braces: &syn::token::Brace,
        visit: impl FnOnce(&mut Self),
    ) {
        let body = self.parsed.range(braces.span.join());
        self.inside(attributes, self.parsed.range(start).start..body.start + 1, body.end, visit);
    }

    fn function(
        &mut self,
        attributes: &[Attribute],
        visibility: &syn::Visibility,
        signature: &syn::Signature,
        body: &syn::Block,
    ) {
        let start = Self::start(attributes, visibility, signature.span());
        self.braced(attributes, start, &body.brace_token, |walker| {
            walker.scope.path.push(signature.ident.unraw().to_string());
            let (line, end_line) = (signature.ident.span().start().line, body.brace_token.span.close().start().line);
            if marks::is_test_function(attributes) {
                walker.scope.file.is_test = true;
                let extent = walker.parsed.range(start).start..walker.parsed.range(body.brace_token.span.close()).end;
                let statements = body.stmts.iter().filter(|it| !matches!(it, syn::Stmt::Item(_)));
                let statements = statements.map(|statement| walker.parsed.range(statement.span())).collect();
                walker.items.tests.push(TestFunction {
                    name: walker.scope.path.join("::"),
                    line,
                    end_line,
                    extent,
                    statements,
                });
            }
            if !walker.scope.file.is_test {
                let mut function = walker.describe(attributes, signature, body, start);
                function.is_public |= matches!(visibility, syn::Visibility::Public(_));
                walker.items.functions.push(function);
            }
            attributes.iter().for_each(|attribute| walker.visit_attribute(attribute));
            walker.visit_signature(signature);
            walker.visit_block(body);
        });
    }

    fn describe(
        &self,
        attributes: &[Attribute],
        signature: &syn::Signature,
        block: &syn::Block,
        start: Span,
    ) -> Function {
        let (scope, parsed) = (&self.scope, self.parsed);
        let body = parsed.range(block.brace_token.span.join());
        let last_inner = attributes.iter().rfind(|attribute| !is_outer(attribute));
        let returns = match &signature.output {
            syn::ReturnType::Default => Type::unit(),
            syn::ReturnType::Type(_, written) => types::convert(written, &scope.associated),
        };
        let skip = if scope.file.exclusion.is_some() {
            Some(SkipReason::Excluded)
        } else if returns.code == "!" {
            Some(SkipReason::NeverReturns)
        } else {
            (scope.trait_name.as_deref() == Some("Debug") && signature.ident == "fmt")
                .then_some(SkipReason::DebugOutput)
        };
        let owner_name = scope.owner.as_ref().and_then(Type::name);
        let parameters: Vec<_> =
            signature.inputs.iter().filter_map(|input| parameter(input, &scope.associated)).collect();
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
            is_async: signature.asyncness.is_some(),
            is_unsafe: parsed.text[parsed.range(signature.span()).start..parsed.range(signature.ident.span()).start]
                .contains("unsafe"),
            is_public: scope.trait_name.is_some(),
            minor: minor::judge(scope.trait_name.as_deref(), signature, block),
            tail: if returns.mentions_opaque() {
                tails::of(attributes, block, parsed)
            } else {
                Tail::Plain(Vec::new())
            },
            const_keyword: signature.constness.map(|keyword| parsed.range(keyword.span)),
            calls: signature.constness.map(|_| calls::within(owner_name, |c| c.visit_block(block))).unwrap_or_default(),
            owner: scope.owner.clone(),
            trait_name: scope.trait_name.clone(),
            receiver: signature.receiver().map(receiver),
            names_every_parameter: parameters.len()
                + usize::from(signature.receiver().is_some_and(|it| receiver(it) != Receiver::Typed))
                == signature.inputs.len(),
            parameters,
            returns,
            triviality: trivial::judge(block),
            skip,
            skip_note: scope.file.exclusion.clone().filter(|note| !note.is_empty()),
        }
    }

    /// Where code can follow an attribute. A `//!` comment runs to the end of its line.
    fn after(&self, attribute: &Attribute) -> usize {
        let written = self.parsed.range(attribute.bracket_token.span.join());
        let text = self.parsed.text;
        if text[written.clone()].starts_with("//") {
            text[written.end..].find('\n').map_or(written.end, |at| written.end + at + 1)
        } else {
            written.end
        }
    }

    fn evaluated(&mut self, expr: &syn::Expr) {
        let owner = self.scope.owner.as_ref().and_then(Type::name);
        self.items.const_calls.extend(calls::within(owner, |calls| calls.visit_expr(expr)));
    }

    fn may_add_items(&self, attributes: &[Attribute]) -> bool {
        !(self.scope.file.is_test || self.scope.in_unknown_macro || marks::is_test_only(attributes))
    }

    fn child(&mut self, (path, folders): (camino::Utf8PathBuf, Folders)) {
        self.children.push(ModuleFile { path, folders, ..self.scope.file.clone() });
    }

    /// Looks into `cfg_if!`, `include!` and any macro that is handed plain items.
    fn item_macro(&mut self, call: &syn::Macro) {
        let name = call.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default();
        if name == "include" {
            let Some(path) = includes::code_path(call) else { return };
            let file = match path.package_folder {
                Some(literal) => {
                    self.items.includes.push(Include::CodeFromPackageFolder(self.parsed.range(literal)));
                    self.scope.file.package_folder.join(path.rest.trim_start_matches(['/', '\\']))
                }
                None => self.scope.file.path.with_file_name(path.rest),
            };
            self.child((file.clone(), Folders::beside(&file)));
        } else if name == "cfg_if" || name == "cfg_select" {
            let mut is_test = false;
            for token in call.tokens.clone() {
                let TokenTree::Group(group) = token else { continue };
                if group.delimiter() == Delimiter::Bracket {
                    let condition = syn::parse::Parser::parse2(Attribute::parse_outer, quote::quote!(# #group));
                    is_test = condition.is_ok_and(|attributes| marks::is_test_only(&attributes));
                } else if let Ok(branch) = syn::parse2::<syn::File>(group.stream()) {
                    let outer = self.scope.file.is_test;
                    self.scope.file.is_test |= std::mem::take(&mut is_test);
                    self.visit_file(&branch);
                    self.scope.file.is_test = outer;
                }
            }
        } else if let Ok(content) = call.parse_body::<syn::File>() {
            let outer = self.scope.in_unknown_macro;
            self.scope.in_unknown_macro |= !name.starts_with("cfg");
            self.visit_file(&content);
            self.scope.in_unknown_macro = outer;
        }
    }
}

impl<'ast> Visit<'ast> for Walker<'_> {
    fn visit_item(&mut self, item: &'ast syn::Item) {
        // An item inside a method does not belong to the method's `impl`.
        let outer = (self.scope.owner.take(), self.scope.trait_name.take(), std::mem::take(&mut self.scope.associated));
        visit::visit_item(self, item);
        (self.scope.owner, self.scope.trait_name, self.scope.associated) = outer;
    }

    fn visit_item_fn(&mut self, item: &'ast syn::ItemFn) {
        self.function(&item.attrs, &item.vis, &item.sig, &item.block);
    }

    fn visit_impl_item_fn(&mut self, item: &'ast syn::ImplItemFn) {
        self.function(&item.attrs, &item.vis, &item.sig, &item.block);
    }

    fn visit_trait_item_fn(&mut self, item: &'ast syn::TraitItemFn) {
        match &item.default {
            Some(body) => self.function(&item.attrs, &syn::Visibility::Inherited, &item.sig, body),
            None => visit::visit_trait_item_fn(self, item),
        }
    }

    fn visit_item_impl(&mut self, item: &'ast syn::ItemImpl) {
        let keyword = item.unsafety.map_or(item.impl_token.span, |keyword| keyword.span);
        let start = Self::start(&item.attrs, &syn::Visibility::Inherited, keyword);
        self.braced(&item.attrs, start, &item.brace_token, |walker| {
            let owner = types::convert(&item.self_ty, &[]);
            let owner_name = owner.name().unwrap_or(&owner.code);
            let implemented = item.trait_.as_ref().and_then(|(path, _)| path.segments.last());
            walker.scope.path.push(match implemented {
                Some(name) => format!("<{owner_name} as {}>", types::one_line(name)),
                None => owner_name.to_owned(),
            });
            walker.scope.trait_name = implemented.map(|name| name.ident.to_string());
            walker.scope.owner = Some(owner);
            for member in &item.items {
                if let syn::ImplItem::Type(defined) = member {
                    walker.scope.associated.push((defined.ident.to_string(), types::convert(&defined.ty, &[])));
                }
            }
            visit::visit_item_impl(walker, item);
        });
    }

    fn visit_item_trait(&mut self, item: &'ast syn::ItemTrait) {
        let keyword = item.unsafety.map_or(item.trait_token.span, |keyword| keyword.span);
        self.braced(&item.attrs, Self::start(&item.attrs, &item.vis, keyword), &item.brace_token, |walker| {
            walker.scope.path.push(item.ident.to_string());
            visit::visit_item_trait(walker, item);
        });
    }

    fn visit_item_mod(&mut self, item: &'ast syn::ItemMod) {
        let name = item.ident.unraw().to_string();
        let (paths, always_explicit) = marks::module_paths(&item.attrs);
        let start = Self::start(&item.attrs, &item.vis, item.mod_token.span);
        let enter = |walker: &mut Self| {
            walker.scope.path.push(name.clone());
            walker.scope.file.module.push(name.clone());
            let folders = walker.scope.file.folders.clone();
            if item.content.is_some() {
                walker.scope.file.folders = folders.inline(&name, paths.first());
            } else {
                let plain = folders.plain(&name).into_iter().filter(|_| !always_explicit);
                paths.iter().map(|path| folders.explicit(path)).chain(plain).for_each(|file| walker.child(file));
            }
            visit::visit_item_mod(walker, item);
        };
        match &item.content {
            Some((braces, _)) => self.braced(&item.attrs, start, braces, enter),
            None => {
                let end = self.parsed.range(item.semi.span()).end;
                self.inside(&item.attrs, self.parsed.range(start).start..end, end, enter);
            }
        }
    }

    fn visit_item_macro(&mut self, item: &'ast syn::ItemMacro) {
        let outer = self.scope.file.is_test;
        self.scope.file.is_test |= marks::is_test_only(&item.attrs);
        if item.ident.is_none() {
            let lines = item.mac.bang_token.span.start().line..=item.mac.delimiter.span().close().end().line;
            self.items.test_macros.extend(self.scope.file.is_test.then_some(lines));
            self.item_macro(&item.mac);
        }
        visit::visit_item_macro(self, item);
        self.scope.file.is_test = outer;
    }

    fn visit_item_struct(&mut self, item: &'ast syn::ItemStruct) {
        if self.may_add_items(&item.attrs) {
            self.items.types.push(definitions::structure(item, self.scope.module(), self.parsed.range(item.span())));
        }
        visit::visit_item_struct(self, item);
    }

    fn visit_item_enum(&mut self, item: &'ast syn::ItemEnum) {
        if self.may_add_items(&item.attrs) {
            self.items.types.push(definitions::enumeration(item, self.scope.module(), self.parsed.range(item.span())));
        }
        item.variants.iter().filter_map(|variant| variant.discriminant.as_ref()).for_each(|(_, e)| self.evaluated(e));
        visit::visit_item_enum(self, item);
    }

    fn visit_item_type(&mut self, item: &'ast syn::ItemType) {
        if item.generics.type_params().next().is_none() {
            let stands_for = types::convert(&item.ty, &[]);
            self.items.aliases.push(Alias { name: item.ident.to_string(), module: self.scope.module(), stands_for });
        }
        visit::visit_item_type(self, item);
    }

    fn visit_item_const(&mut self, item: &'ast syn::ItemConst) {
        self.evaluated(&item.expr);
        visit::visit_item_const(self, item);
    }

    fn visit_item_static(&mut self, item: &'ast syn::ItemStatic) {
        self.evaluated(&item.expr);
        visit::visit_item_static(self, item);
    }

    fn visit_impl_item_const(&mut self, item: &'ast syn::ImplItemConst) {
        self.evaluated(&item.expr);
        visit::visit_impl_item_const(self, item);
    }

    fn visit_type_array(&mut self, array: &'ast syn::TypeArray) {
        self.evaluated(&array.len);
        visit::visit_type_array(self, array);
    }

    fn visit_expr(&mut self, expr: &'ast syn::Expr) {
        match expr {
            syn::Expr::Repeat(array) => self.evaluated(&array.len),
            syn::Expr::Const(_) => self.evaluated(expr),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        let written = self.parsed.range(call.delimiter.span().join());
        self.items.const_calls.extend(calls::in_constants_of(self.parsed.text.get(written).unwrap_or_default()));
    }

    fn visit_attribute(&mut self, attribute: &'ast Attribute) {
        if attribute.path().is_ident("doc") {
            self.docs.extend(marks::text_of(&attribute.meta));
        }
    }
}

fn is_outer(attribute: &Attribute) -> bool {
    matches!(attribute.style, AttrStyle::Outer)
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
        syn::FnArg::Receiver(syn::Receiver { kind: syn::ReceiverKind::Typed(_, written), .. }) => {
            Some(("self".to_owned(), types::convert(written, associated)))
        }
        syn::FnArg::Typed(typed) if typed.attrs.is_empty() => match &*typed.pat {
            syn::Pat::Ident(named) if named.by_ref.is_none() && named.subpat.is_none() => {
                Some((named.ident.to_string(), types::convert(&typed.ty, associated)))
            }
            _ => None,
        },
        _ => None,
    }
}
