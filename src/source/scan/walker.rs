//! The walker's state, and what it notes of an item or a macro call.

use crate::source::scan::templates::Finder;
use std::ops::Range;

use proc_macro2::{Delimiter, Span, TokenTree};
use syn::Attribute;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

use super::inventory::{Include, Items, TestFunction};
use super::marks::{self, is_outer};
use super::modules::{Folders, ModuleFile};
use super::parse::Parsed;
use super::scope::{Invocation, Scope, TOGETHER};
use super::{calls, includes};
use crate::source::Type;

pub struct Walker<'a> {
    pub parsed: &'a Parsed<'a>,
    pub scope: Scope,
    pub(super) items: Items,
    pub(super) children: Vec<ModuleFile>,
    pub(super) docs: String,
}

impl Walker<'_> {
    /// Visits the inside of an item, under what its attributes and comments say.
    pub(super) fn inside(
        &mut self,
        attributes: &[Attribute],
        head: Range<usize>,
        end: usize,
        visit: impl FnOnce(&mut Self),
    ) {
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
    pub(super) fn start(
        attributes: &[Attribute],
        visibility: &syn::Visibility,
        keyword: Span,
    ) -> Span {
        match (
            attributes.first().filter(|attribute| is_outer(attribute)),
            visibility,
        ) {
            (Some(attribute), _) => attribute.pound_token.span,
            (None, syn::Visibility::Inherited) => keyword,
            (None, visibility) => visibility.span(),
        }
    }

    pub(super) fn braced(
        &mut self,
        attributes: &[Attribute],
        start: Span,
        braces: &syn::token::Brace,
        visit: impl FnOnce(&mut Self),
    ) {
        let body = self.parsed.range(braces.span.join());
        self.inside(
            attributes,
            self.parsed.range(start).start..body.start + 1,
            body.end,
            visit,
        );
    }

    pub(super) fn function(
        &mut self,
        attributes: &[Attribute],
        visibility: &syn::Visibility,
        signature: &syn::Signature,
        body: &syn::Block,
    ) {
        let start = Self::start(attributes, visibility, signature.span());
        self.braced(attributes, start, &body.brace_token, |walker| {
            walker.scope.path.push(signature.ident.unraw().to_string());
            let line = signature.ident.span().start().line;
            let end_line = body.brace_token.span.close().start().line;
            if marks::is_test_function(attributes) {
                walker.scope.file.is_test = true;
                let extent = walker.parsed.range(start).start
                    ..walker.parsed.range(body.brace_token.span.close()).end;
                let statements = body
                    .stmts
                    .iter()
                    .filter(|it| !matches!(it, syn::Stmt::Item(_)));
                let statements = statements
                    .map(|statement| walker.parsed.range(statement.span()))
                    .collect();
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
            for attribute in attributes {
                walker.visit_attribute(attribute);
            }
            walker.visit_signature(signature);
            walker.visit_block(body);
        });
    }

    pub(super) fn evaluated(&mut self, expr: &syn::Expr) {
        let owner = self.scope.owner.as_ref().and_then(Type::name);
        self.items
            .const_calls
            .extend(calls::within(owner, |calls| calls.visit_expr(expr)));
    }

    pub(super) fn may_add_items(&self, attributes: &[Attribute]) -> bool {
        !(self.scope.file.is_test || self.scope.in_unknown_macro || marks::is_test_only(attributes))
    }

    pub(super) fn child(&mut self, (path, folders): (camino::Utf8PathBuf, Folders)) {
        self.children.push(ModuleFile {
            path,
            folders,
            ..self.scope.file.clone()
        });
    }

    /// Visits items that may be the members of the current `impl` or trait.
    pub(super) fn members(&mut self, file: &syn::File) {
        for item in &file.items {
            visit::visit_item(self, item);
        }
    }

    /// Notes a macro call for expansion, unless it is handed items that we see as they are.
    pub(super) fn invocation(
        &mut self,
        attributes: &[Attribute],
        call: &syn::Macro,
        end: Option<syn::token::Semi>,
    ) {
        let before = self.found_so_far();
        let name = macro_name(call);
        let last = end.map_or(call.delimiter.span().close(), |semicolon| semicolon.span);
        let extent = self.parsed.range(call.path.span()).start..self.parsed.range(last).end;
        let head = attributes.first().map_or(extent.start, |it| {
            self.parsed.range(it.pound_token.span).start
        })..extent.start + 1;
        self.inside(attributes, head, extent.end, |walker| {
            let line = call.path.span().start().line;
            if walker.scope.file.is_test {
                walker.items.test_macros.push(line..=last.end().line);
            }
            if name == TOGETHER {
                walker.scope.in_unknown_macro = true;
                if let Ok(file) = call.parse_body() {
                    walker.members(&file);
                }
                return;
            }
            if !walker.scope.is_in_block {
                walker.item_macro(call);
            }
            let is_seen = walker.found_so_far() > before
                || ["include", "cfg_if", "cfg_select"].contains(&&*name);
            if !is_seen
                && !walker.scope.file.is_test
                && walker.scope.file.exclusion.is_none()
                && !walker.scope.in_unknown_macro
            {
                let finder = Finder::new(walker.parsed, name.clone(), false);
                walker
                    .items
                    .templates
                    .extend(finder.in_call(call.tokens.clone()));
                walker.items.invocations.push(Invocation {
                    name,
                    extent,
                    line,
                    has_attributes: !attributes.is_empty(),
                    scope: walker.scope.clone(),
                });
            }
        });
        self.visit_macro(call);
    }

    /// A count that grows whenever the walk finds an item, a submodule or a macro call.
    fn found_so_far(&self) -> usize {
        self.items.functions.len()
            + self.items.types.len()
            + self.children.len()
            + self.items.invocations.len()
            + self.items.macros.len()
    }

    /// Looks into `cfg_if!`, `include!` and any macro that is handed plain items.
    pub(super) fn item_macro(&mut self, call: &syn::Macro) {
        let name = macro_name(call);
        if name == "include" {
            let Some(path) = includes::code_path(call) else {
                if !self.scope.file.is_test {
                    self.items
                        .unseen
                        .push("include! of a build script's output".to_owned());
                }
                return;
            };
            let file = match path.package_folder {
                Some(literal) => {
                    self.items
                        .includes
                        .push(Include::CodeFromPackageFolder(self.parsed.range(literal)));
                    self.scope
                        .file
                        .package_folder
                        .join(path.rest.trim_start_matches(['/', '\\']))
                }
                None => self.scope.file.path.with_file_name(path.rest),
            };
            self.child((file.clone(), Folders::beside(&file)));
        } else if name == "cfg_if" || name == "cfg_select" {
            let mut is_test = false;
            for token in call.tokens.clone() {
                let TokenTree::Group(group) = token else {
                    continue;
                };
                if group.delimiter() == Delimiter::Bracket {
                    let condition =
                        syn::parse::Parser::parse2(Attribute::parse_outer, quote::quote!(# #group));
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

fn macro_name(call: &syn::Macro) -> String {
    call.path
        .segments
        .last()
        .map(|segment| segment.ident.to_string())
        .unwrap_or_default()
}
