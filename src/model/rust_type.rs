//! A Rust type as it is written, in the source or in the configuration.

use super::ReturnKind;

/// A type as it is written.
#[derive(Debug, Clone, PartialEq)]
pub struct Type {
    /// On one line.
    pub code: String,
    pub form: Form,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Form {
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

impl Type {
    pub fn unit() -> Type {
        Type { code: "()".to_owned(), form: Form::Tuple(Vec::new()) }
    }

    pub fn is_unit(&self) -> bool {
        matches!(&self.form, Form::Tuple(parts) if parts.is_empty())
    }

    /// The last part of a named type's path.
    pub fn name(&self) -> Option<&str> {
        match &self.form {
            Form::Named { path, .. } => path.last().map(String::as_str),
            _ => None,
        }
    }

    pub fn return_kind(&self) -> ReturnKind {
        const PRIMITIVES: [&str; 16] = [
            "bool", "char", "f32", "f64", "u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64",
            "i128", "isize",
        ];
        match self.code.as_str() {
            _ if self.is_unit() => ReturnKind::Unit,
            code if PRIMITIVES.contains(&code) => ReturnKind::Primitive,
            _ => ReturnKind::Other,
        }
    }

    /// The type to configure a value for: this one, without the wrappers that we can add. `owner` is `Self`.
    pub fn to_configure(&self, owner: Option<&Type>) -> String {
        match (&self.form, owner) {
            (_, Some(owner)) if self.code == "Self" => owner.to_configure(None),
            (Form::Reference { to, .. }, _) if to.name().is_some() => to.to_configure(owner),
            (Form::Named { path, arguments }, _) => match (self.name(), arguments.first()) {
                (Some("Result"), Some(inner)) => inner.to_configure(owner),
                (Some("Box" | "Rc" | "Arc"), Some(inner)) if inner.name().is_some() => inner.to_configure(owner),
                (Some("Box" | "Rc" | "Arc" | "Pin"), _) => self.code.clone(),
                _ => path.join("::"),
            },
            _ => self.code.clone(),
        }
    }

    pub fn mentions_opaque(&self) -> bool {
        self.code.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "impl")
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
