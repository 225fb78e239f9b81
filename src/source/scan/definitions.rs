//! Reads what is needed to build a value of a struct or enum.

use std::ops::Range;

use quote::ToTokens;

use super::{Field, TypeDefinition, Variant, marks, types};
use crate::source::{Shape, Type};

/// Trying more would cost compile time, and the first few nearly always serve.
const MOST_VARIANTS: usize = 6;

pub fn structure(item: &syn::ItemStruct, module: String, extent: Range<usize>) -> TypeDefinition {
    let variants = Vec::from_iter(
        variant(None, &item.fields).filter(|variant| !is_unsized(variant, &item.generics)),
    );
    let needed_parameters = needed_parameters(&variants, &item.generics);
    TypeDefinition {
        variants,
        needed_parameters,
        has_private_fields: item
            .fields
            .iter()
            .any(|field| !matches!(field.vis, syn::Visibility::Public(_))),
        ..head(&item.ident, &item.generics, &item.attrs, module, extent)
    }
}

pub fn enumeration(item: &syn::ItemEnum, module: String, extent: Range<usize>) -> TypeDefinition {
    let (mut variants, mut other_variants) = (Vec::<Variant>::new(), Vec::new());
    let unconditional = item
        .variants
        .iter()
        .filter(|variant| marks::conditions(&variant.attrs).is_empty());
    for next in unconditional.filter_map(|each| variant(Some(each.ident.to_string()), &each.fields))
    {
        let plain_so_far = variants
            .iter()
            .filter(|variant| variant.fields.is_empty())
            .count();
        if plain_so_far < 2 && (variants.len() < MOST_VARIANTS || next.fields.is_empty()) {
            variants.push(next);
        } else {
            other_variants.push(next);
        }
    }
    let needed_parameters = needed_parameters(&variants, &item.generics);
    TypeDefinition {
        variants,
        needed_parameters,
        other_variants,
        is_enum: true,
        ..head(&item.ident, &item.generics, &item.attrs, module, extent)
    }
}

/// The type parameters that are the whole type of a field, provided that every variant has such a field.
/// A parameter with a `Default` bound is left out, since it already has a value.
fn needed_parameters(variants: &[Variant], generics: &syn::Generics) -> Vec<String> {
    let names: Vec<String> = generics
        .type_params()
        .filter(|each| !has_default(each))
        .map(|each| each.ident.to_string())
        .collect();
    if !variants
        .iter()
        .all(|variant| names.iter().any(|name| holds(variant, name)))
    {
        return Vec::new();
    }
    names
        .into_iter()
        .filter(|name| variants.iter().take(2).any(|variant| holds(variant, name)))
        .collect()
}

fn head(
    name: &syn::Ident,
    generics: &syn::Generics,
    attributes: &[syn::Attribute],
    module: String,
    extent: Range<usize>,
) -> TypeDefinition {
    let (parameters, arguments, bounds) = generics.split_for_impl();
    TypeDefinition {
        name: name.to_string(),
        module,
        extent,
        conditions: marks::conditions(attributes),
        generics: parameters.to_token_stream().to_string(),
        header: quote::quote!(#name #arguments #bounds).to_string(),
        needed_parameters: Vec::new(),
        parameters: generics
            .type_params()
            .map(|it| it.ident.to_string())
            .collect(),
        is_enum: false,
        has_private_fields: false,

        variants: Vec::new(),
        other_variants: Vec::new(),
    }
}

fn variant(name: Option<String>, written: &syn::Fields) -> Option<Variant> {
    let fields: Vec<Field> = (written.iter().enumerate())
        .map(|(position, field)| Field {
            member: field
                .ident
                .as_ref()
                .map_or_else(|| position.to_string(), ToString::to_string),
            conditions: marks::conditions(&field.attrs),
            of_type: types::convert(&field.ty, &[]),
        })
        .collect();
    let brackets = match written {
        syn::Fields::Named(_) => Some(('{', '}')),
        // A field that may be absent moves the positions after it.
        syn::Fields::Unnamed(_) if fields.iter().any(|field| !field.conditions.is_empty()) => {
            return None;
        }
        syn::Fields::Unnamed(_) => Some(('(', ')')),
        syn::Fields::Unit => None,
    };
    Some(Variant {
        name,
        fields,
        brackets,
    })
}

/// Judged from the text. The repair loop finds the rest, at the cost of another build.
fn is_unsized(variant: &Variant, generics: &syn::Generics) -> bool {
    let Some(last): Option<&Type> = variant.fields.last().map(|field| &field.of_type) else {
        return false;
    };
    let bounds =
        quote::quote!(#generics).to_string() + &generics.where_clause.to_token_stream().to_string();
    let is_slice = last.code.starts_with('[') && !last.code.contains(';');
    // A lock or a cell holds its value in place.
    let held = match (&last.shape, last.name()) {
        (
            Shape::Named { arguments, .. },
            Some("Mutex" | "RwLock" | "Cell" | "RefCell" | "UnsafeCell"),
        ) => arguments.first().unwrap_or(last),
        _ => last,
    };
    let is_unsized_parameter =
        bounds.contains("? Sized") && generics.type_params().any(|p| p.ident == held.code);
    is_slice
        || is_unsized_parameter
        || last.code.starts_with("dyn ")
        || matches!(last.name(), Some("str" | "OsStr" | "CStr"))
}

fn has_default(parameter: &syn::TypeParam) -> bool {
    parameter
        .bounds
        .to_token_stream()
        .to_string()
        .contains("Default")
}

/// Whether the variant has a field whose whole type is `name`.
fn holds(variant: &Variant, name: &str) -> bool {
    variant
        .fields
        .iter()
        .any(|field| field.of_type.code == *name)
}
