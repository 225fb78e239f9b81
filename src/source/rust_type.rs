//! A Rust type as it is written, in the source or in the configuration.

use super::ReturnKind;

/// A type as it is written.
#[derive(Debug, Clone, PartialEq)]
pub struct Type {
    /// On one line.
    pub code: String,
    pub shape: Shape,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Shape {
    Named {
        path: Vec<String>,
        arguments: Vec<Type>,
    },
    Reference {
        exclusive: bool,
        to: Box<Type>,
    },
    Tuple(Vec<Type>),
    /// `impl A<Name = T> + B`, with the first such `T`.
    Opaque {
        traits: Vec<String>,
        binding: Option<Box<Type>>,
    },
    Other,
}

/// A number, `bool` or `char`.
pub fn is_primitive(name: &str) -> bool {
    "bool char f32 f64 u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize"
        .split(' ')
        .any(|known| known == name)
}

impl Type {
    pub fn unit() -> Type {
        Type {
            code: "()".to_owned(),
            shape: Shape::Tuple(Vec::new()),
        }
    }

    pub fn is_unit(&self) -> bool {
        matches!(&self.shape, Shape::Tuple(parts) if parts.is_empty())
    }

    /// The last part of a named type's path.
    pub fn name(&self) -> Option<&str> {
        match &self.shape {
            Shape::Named { path, .. } => path.last().map(String::as_str),
            _ => None,
        }
    }

    pub fn return_kind(&self) -> ReturnKind {
        match self.code.as_str() {
            _ if self.is_unit() => ReturnKind::Unit,
            code if is_primitive(code) => ReturnKind::Primitive,
            _ => ReturnKind::Other,
        }
    }

    /// Whether it reads like a type parameter, or a type that depends on one: `T`, `K1`, `T::Item`, `Self::Output`.
    pub fn is_parameter(&self) -> bool {
        matches!(&self.shape, Shape::Named { path, .. } if is_short(&path[0]) || path[0] == "Self" && path.len() > 1)
            || self.code.starts_with('<')
    }

    pub fn mentions_opaque(&self) -> bool {
        self.code
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| word == "impl")
    }
}

/// The user's own replacement for a type.
#[derive(Debug, Clone)]
pub struct ConfiguredValue {
    pub package: Option<String>,
    pub of_type: Type,
    /// One or two, each on one line.
    pub expressions: Vec<String>,
}

fn is_short(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.len() <= 2 && !name.contains(char::is_lowercase)
}
