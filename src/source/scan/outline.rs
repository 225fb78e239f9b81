//! A coarse view of a file, for telling what a change touches: its items, by name and lines.

use std::ops::RangeInclusive;

use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

use super::marks;
use super::parse::parse;
use crate::source::Shape;

/// An item that holds no others, or a function.
#[derive(Debug, Clone, PartialEq)]
pub struct Piece {
    /// The names by which other code refers to it. A trait's method can run without being named, as `drop` does,
    /// so it has its type's name too.
    pub names: Vec<String>,
    /// With its attributes and doc comments.
    pub lines: RangeInclusive<usize>,
    pub kind: PieceKind,
    pub is_test_code: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PieceKind {
    Function,
    Import,
    /// `mod name;`
    Module,
    /// It may write tests, or anything else.
    MacroCall,
    Other,
}

/// `None` if the file does not parse.
pub fn outline(text: &str, edition: u16, is_test_code: bool) -> Option<Vec<Piece>> {
    crate::parallel::map_parsing(&[text], |text| outline_here(text, edition, is_test_code)).pop()?
}

fn outline_here(text: &str, edition: u16, is_test_code: bool) -> Option<Vec<Piece>> {
    let parsed = parse(text, edition).ok()?;
    let is_test_code = is_test_code || marks::is_test_only(&parsed.file.attrs);
    let mut walker = Walker {
        pieces: Vec::new(),
        is_test_code,
        implementor: None,
    };
    walker.visit_file(&parsed.file);
    Some(walker.pieces)
}

struct Walker {
    pieces: Vec<Piece>,
    is_test_code: bool,
    implementor: Option<String>,
}

impl Walker {
    fn add(
        &mut self,
        item: &impl Spanned,
        attributes: &[syn::Attribute],
        name: Option<&syn::Ident>,
        kind: PieceKind,
    ) {
        let span = item.span();
        let names = name
            .map(|name| name.unraw().to_string())
            .into_iter()
            .chain(self.implementor.clone())
            .collect();
        let is_test_code = self.is_test_code
            || marks::is_test_only(attributes)
            || marks::is_test_function(attributes);
        self.pieces.push(Piece {
            names,
            lines: span.start().line..=span.end().line,
            kind,
            is_test_code,
        });
    }

    fn inside(
        &mut self,
        attributes: &[syn::Attribute],
        implementor: Option<String>,
        visit: impl FnOnce(&mut Self),
    ) {
        let was_test_code = self.is_test_code;
        let outer_implementor = std::mem::replace(&mut self.implementor, implementor);
        self.is_test_code |= marks::is_test_only(attributes);
        visit(self);
        self.is_test_code = was_test_code;
        self.implementor = outer_implementor;
    }
}

impl Visit<'_> for Walker {
    fn visit_item(&mut self, item: &syn::Item) {
        use syn::Item;
        let (attributes, name, kind) = match item {
            Item::Mod(module) if module.content.is_some() => {
                return self.inside(&module.attrs, None, |w| visit::visit_item(w, item));
            }
            Item::Trait(block) => {
                return self.inside(&block.attrs, None, |walker| visit::visit_item(walker, item));
            }
            Item::Impl(block) => {
                let owner = super::types::convert(&block.self_ty, &[]);
                let owner = if let Shape::Reference { to, .. } = owner.shape {
                    *to
                } else {
                    owner
                };
                let implementor = block.trait_.as_ref().and(owner.name()).map(String::from);
                return self.inside(&block.attrs, implementor, |walker| {
                    visit::visit_item(walker, item)
                });
            }
            // Nothing calls a test, whatever else has its name.
            Item::Fn(it) if marks::is_test_function(&it.attrs) => {
                (&it.attrs, None, PieceKind::Function)
            }
            Item::Fn(it) => (&it.attrs, Some(&it.sig.ident), PieceKind::Function),
            Item::Mod(it) => (&it.attrs, Some(&it.ident), PieceKind::Module),
            Item::Use(it) => (&it.attrs, None, PieceKind::Import),
            Item::Macro(it) if it.ident.is_none() => (&it.attrs, None, PieceKind::MacroCall),
            Item::Macro(it) => (&it.attrs, it.ident.as_ref(), PieceKind::Other),
            Item::Const(it) => (&it.attrs, Some(&it.ident), PieceKind::Other),
            Item::Static(it) => (&it.attrs, Some(&it.ident), PieceKind::Other),
            Item::Struct(it) => (&it.attrs, Some(&it.ident), PieceKind::Other),
            Item::Enum(it) => (&it.attrs, Some(&it.ident), PieceKind::Other),
            Item::Union(it) => (&it.attrs, Some(&it.ident), PieceKind::Other),
            Item::Type(it) => (&it.attrs, Some(&it.ident), PieceKind::Other),
            _ => return,
        };
        self.add(item, attributes, name, kind);
    }

    fn visit_impl_item_fn(&mut self, item: &syn::ImplItemFn) {
        self.add(
            item,
            &item.attrs,
            Some(&item.sig.ident),
            PieceKind::Function,
        );
    }

    fn visit_trait_item_fn(&mut self, item: &syn::TraitItemFn) {
        self.add(
            item,
            &item.attrs,
            Some(&item.sig.ident),
            PieceKind::Function,
        );
    }

    fn visit_impl_item_const(&mut self, item: &syn::ImplItemConst) {
        self.add(item, &item.attrs, Some(&item.ident), PieceKind::Other);
    }
}
