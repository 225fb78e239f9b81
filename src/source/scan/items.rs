//! Walks one file and lists its functions, types, tests and submodules.

use crate::source::scan::templates::Finder;
use std::collections::HashMap;

use anyhow::Result;
use syn::Attribute;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

use super::modules::ModuleFile;
use super::parse::parse;
use super::scope::{Invocation, Scope};
use super::walker::Walker;
use super::{Alias, Function, Items, MacroDefinition, calls, definitions, includes, marks, types};

/// The file's items, and the files that may hold its submodules.
pub fn scan_text(text: &str, edition: u16, file: &ModuleFile) -> Result<(Items, Vec<ModuleFile>)> {
    let parsed = parse(text, edition)?;
    let mut scope = Scope::of(file);
    scope.file.is_test |= marks::is_test_only(&parsed.file.attrs);
    let by_attribute = marks::has_skip_attribute(&parsed.file.attrs).then(String::new);
    scope.file.exclusion = scope
        .file
        .exclusion
        .or(marks::file_skip_comment(text))
        .or(by_attribute);
    let mut walker = Walker {
        parsed: &parsed,
        scope,
        items: Items::default(),
        children: Vec::new(),
        docs: String::new(),
    };
    walker.visit_file(&parsed.file);

    let Walker {
        mut items,
        children,
        docs,
        ..
    } = walker;
    items.const_calls.extend(calls::in_constants_of(&docs));
    items.includes.extend(includes::sources_as_text(&parsed));
    number(&mut items.functions);
    // They are large, and are kept for the whole run.
    items.functions.shrink_to_fit();
    Ok((items, children))
}

/// Tells apart the functions that have one name.
pub fn number(functions: &mut [Function]) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for function in functions {
        function.ordinal = *counts
            .entry(function.name.clone())
            .and_modify(|count| *count += 1)
            .or_default();
    }
}

/// The items that a call expands to, at positions from `start` on. `None` if they are more than we can follow.
pub fn scan_expansion(text: &str, start: usize, edition: u16, call: &Invocation) -> Option<Items> {
    let mut parsed = parse(text, edition).ok()?;
    let padded = " ".repeat(start) + text;
    parsed.text = &padded;
    parsed.skipped = start;
    let mut walker = Walker {
        parsed: &parsed,
        scope: call.scope.clone(),
        items: Items::default(),
        children: Vec::new(),
        docs: String::new(),
    };
    walker.members(&parsed.file);
    (walker.children.is_empty() && walker.items.includes.is_empty()).then_some(walker.items)
}

impl<'ast> Visit<'ast> for Walker<'_> {
    fn visit_item(&mut self, item: &'ast syn::Item) {
        // An item inside a method does not belong to the method's `impl`.
        let owner = self.scope.owner.take();
        let trait_name = self.scope.trait_name.take();
        let associated = std::mem::take(&mut self.scope.associated);
        let was_in_block = std::mem::take(&mut self.scope.is_in_block);
        visit::visit_item(self, item);
        self.scope.is_in_block = was_in_block;
        self.scope.owner = owner;
        self.scope.trait_name = trait_name;
        self.scope.associated = associated;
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
        let keyword = item
            .unsafety
            .map_or(item.impl_token.span, |keyword| keyword.span);
        let start = Self::start(&item.attrs, &syn::Visibility::Inherited, keyword);
        self.braced(&item.attrs, start, &item.brace_token, |walker| {
            let owner = types::convert(&item.self_ty, &[]);
            let owner_name = owner.name().unwrap_or(&owner.code);
            let implemented = item
                .trait_
                .as_ref()
                .and_then(|(path, _)| path.segments.last());
            walker.scope.path.push(match implemented {
                Some(name) => format!("<{owner_name} as {}>", types::one_line(name)),
                None => owner_name.to_owned(),
            });
            walker.scope.trait_name = implemented.map(|name| name.ident.to_string());
            walker.scope.owner = Some(owner);
            walker.scope.is_in_block = true;
            for member in &item.items {
                if let syn::ImplItem::Type(defined) = member {
                    walker
                        .scope
                        .associated
                        .push((defined.ident.to_string(), types::convert(&defined.ty, &[])));
                }
            }
            visit::visit_item_impl(walker, item);
        });
    }

    fn visit_item_trait(&mut self, item: &'ast syn::ItemTrait) {
        let keyword = item
            .unsafety
            .map_or(item.trait_token.span, |keyword| keyword.span);
        self.braced(
            &item.attrs,
            Self::start(&item.attrs, &item.vis, keyword),
            &item.brace_token,
            |walker| {
                walker.scope.path.push(item.ident.to_string());
                walker.scope.is_in_block = true;
                visit::visit_item_trait(walker, item);
            },
        );
    }

    fn visit_item_mod(&mut self, item: &'ast syn::ItemMod) {
        let start = Self::start(&item.attrs, &item.vis, item.mod_token.span);
        match &item.content {
            Some((braces, _)) => self.braced(&item.attrs, start, braces, |walker| {
                walker.enter_module(item)
            }),
            None => {
                let end = self.parsed.range(item.semi.span()).end;
                self.inside(
                    &item.attrs,
                    self.parsed.range(start).start..end,
                    end,
                    |walker| walker.enter_module(item),
                );
            }
        }
    }

    fn visit_item_macro(&mut self, item: &'ast syn::ItemMacro) {
        let Some(name) = &item.ident else {
            return self.invocation(&item.attrs, &item.mac, item.semi_token);
        };
        let inside = self.parsed.range(item.mac.delimiter.span().join());
        let at = self.parsed.range(item.mac.path.span()).start;
        let is_exported = item
            .attrs
            .iter()
            .any(|it| it.path().is_ident("macro_export"));
        self.items.macros.push(MacroDefinition {
            name: name.to_string(),
            rules: inside.start + 1..inside.end - 1,
            at,
            is_exported,
        });
        if !self.scope.file.is_test {
            let finder = Finder::new(self.parsed, name.to_string(), is_exported);
            self.items
                .templates
                .extend(finder.in_definition(item.mac.tokens.clone()));
        }
        visit::visit_item_macro(self, item);
    }

    fn visit_impl_item_macro(&mut self, item: &'ast syn::ImplItemMacro) {
        self.invocation(&item.attrs, &item.mac, item.semi_token);
    }

    fn visit_trait_item_macro(&mut self, item: &'ast syn::TraitItemMacro) {
        self.invocation(&item.attrs, &item.mac, item.semi_token);
    }

    fn visit_item_struct(&mut self, item: &'ast syn::ItemStruct) {
        if self.may_add_items(&item.attrs) {
            self.items.types.push(definitions::structure(
                item,
                self.scope.module(),
                self.parsed.range(item.span()),
            ));
        }
        visit::visit_item_struct(self, item);
    }

    fn visit_item_enum(&mut self, item: &'ast syn::ItemEnum) {
        if self.may_add_items(&item.attrs) {
            self.items.types.push(definitions::enumeration(
                item,
                self.scope.module(),
                self.parsed.range(item.span()),
            ));
        }
        for variant in &item.variants {
            if let Some((_, value)) = &variant.discriminant {
                self.evaluated(value);
            }
        }
        visit::visit_item_enum(self, item);
    }

    fn visit_item_type(&mut self, item: &'ast syn::ItemType) {
        if item.generics.type_params().next().is_none() {
            let stands_for = types::convert(&item.ty, &[]);
            self.items.aliases.push(Alias {
                name: item.ident.to_string(),
                module: self.scope.module(),
                stands_for,
            });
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
        let written = types::convert(&item.ty, &[]);
        if let Some(owner) = &self.scope.owner
            && self.scope.trait_name.is_none()
            && ["Self", &owner.code].contains(&&*written.code)
            && self.may_add_items(&item.attrs)
            && marks::conditions(&item.attrs).is_empty()
        {
            self.items
                .constants
                .push((owner.code.clone(), item.ident.to_string()));
        }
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
        self.items.const_calls.extend(calls::in_constants_of(
            self.parsed.text.get(written).unwrap_or_default(),
        ));
    }

    fn visit_attribute(&mut self, attribute: &'ast Attribute) {
        if attribute.path().is_ident("doc") {
            self.docs.extend(marks::text_of(&attribute.meta));
        }
    }
}

impl Walker<'_> {
    /// Visits an inline module, or notes the files that may hold one that is only declared.
    fn enter_module(&mut self, item: &syn::ItemMod) {
        let name = item.ident.unraw().to_string();
        let (paths, always_explicit) = marks::module_paths(&item.attrs);
        self.scope.path.push(name.clone());
        self.scope.file.module.push(name.clone());
        let folders = self.scope.file.folders.clone();
        if item.content.is_some() {
            self.scope.file.folders = folders.inline(&name, paths.first());
        } else {
            for path in &paths {
                self.child(folders.explicit(path));
            }
            if !always_explicit {
                for file in folders.plain(&name) {
                    self.child(file);
                }
            }
        }
        visit::visit_item_mod(self, item);
    }
}
