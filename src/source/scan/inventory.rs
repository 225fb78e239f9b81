//! What a scan finds, as byte ranges and text. No later stage needs a parser.

use std::ops::Range;

use camino::Utf8PathBuf;

use crate::source::{FunctionKey, Minor, SkipReason, Type};

#[derive(Debug, Default)]
pub struct Inventory {
    /// The files of the selected packages, by name.
    pub files: Vec<SourceFile>,
    /// The files that cannot be parsed. Their submodules are unknown.
    pub unparsed: Vec<Unparsed>,
    /// Where a module was looked for in vain.
    pub absent: Vec<Utf8PathBuf>,
}

impl Inventory {
    /// Whether an `include_str!` or `include_bytes!` names the file. The compiler then reads it, even if it is not compiled.
    pub fn includes_as_text(&self, wanted: &SourceFile) -> bool {
        self.files.iter().any(|file| {
            file.items.includes.iter().any(|include| {
                let Include::SourceAsText(argument) = include else {
                    return false;
                };
                let literal = file.text.get(argument.clone()).unwrap_or_default();
                let path = file
                    .path
                    .with_file_name(literal.trim().trim_matches(['"', ',']));
                crate::files::real_path(&path).is_ok_and(|path| path == wanted.path)
            })
        })
    }

    pub fn file(&self, name: &str) -> Option<&SourceFile> {
        self.files
            .binary_search_by(|file| file.name.as_str().cmp(name))
            .ok()
            .map(|at| &self.files[at])
    }

    pub fn function(&self, file: &str, key: &FunctionKey) -> Option<(&SourceFile, &Function)> {
        let file = self.file(file)?;
        Some((
            file,
            file.items
                .functions
                .iter()
                .find(|it| it.key(&file.name) == *key)?,
        ))
    }

    pub fn functions(&self) -> impl Iterator<Item = (&SourceFile, &Function)> {
        self.files.iter().flat_map(|file| {
            file.items
                .functions
                .iter()
                .map(move |function| (file, function))
        })
    }
}

#[derive(Debug)]
pub struct SourceFile {
    /// With symbolic links resolved.
    pub path: Utf8PathBuf,
    /// The real folders on the way by which the compiler reaches it.
    pub approach: Vec<Utf8PathBuf>,
    /// As reports give it.
    pub name: String,
    pub package: String,
    /// The label of the first target that uses it.
    pub target: String,
    pub edition: u16,
    /// Whether all of it is test code.
    pub is_test: bool,
    /// Whether it is the first file of a target.
    pub is_root: bool,
    /// A file of a member that is not selected is listed only for its macros, and has no other items.
    pub is_selected: bool,
    pub text: String,
    /// What we take its macro calls to expand to. That is never compiled. A position past the end of `text` is in here.
    pub appendix: String,
    pub items: Items,
    /// Made when it is first asked for.
    pub(super) uncommented: std::sync::OnceLock<String>,
}

#[derive(Debug)]
pub struct Unparsed {
    pub name: String,
    pub path: Utf8PathBuf,
    pub why: String,
    /// Whether it is test code or is excluded, so that nothing in it would be measured.
    pub is_left_out: bool,
}

impl SourceFile {
    /// A piece of the text or of the appendix.
    pub fn code(&self, range: &Range<usize>) -> &str {
        match range.start.checked_sub(self.text.len()) {
            Some(start) => &self.appendix[start..start + range.len()],
            None => &self.text[range.clone()],
        }
    }
}

/// `macro_rules! name { … }`.
#[derive(Debug)]
pub struct MacroDefinition {
    pub name: String,
    pub rules: Range<usize>,
    pub at: usize,
    pub is_exported: bool,
}

/// A call of one of the workspace's macros that writes functions.
#[derive(Debug)]
pub struct Expansion {
    pub name: String,
    pub call: Range<usize>,
    pub lines: std::ops::RangeInclusive<usize>,
    /// The macros that the call goes through.
    pub macros: std::collections::BTreeSet<String>,
    /// The digests of the labels of what it writes besides product functions, such as tests.
    pub other_labels: Vec<u32>,
}

/// The template that a function comes from.
#[derive(Clone, Debug)]
pub struct Origin {
    pub file: String,
    /// A position among that file's templates.
    pub template: usize,
    /// The digest of the template's label, with the macro's variables filled in.
    pub label: u32,
}

#[derive(Debug, Default)]
pub struct Items {
    pub functions: Vec<Function>,
    pub types: Vec<TypeDefinition>,
    pub aliases: Vec<Alias>,
    pub tests: Vec<TestFunction>,
    /// The lines of each macro call that could write tests.
    pub test_macros: Vec<std::ops::RangeInclusive<usize>>,
    /// The calls that the compiler evaluates.
    pub const_calls: Vec<Call>,
    pub includes: Vec<Include>,
    pub macros: Vec<MacroDefinition>,
    /// The macro calls that are still to be expanded.
    pub invocations: Vec<super::scope::Invocation>,
    pub expansions: Vec<Expansion>,
    pub templates: Vec<super::Template>,
    /// The associated constants that have the type of their `impl`, each after that type's name.
    pub constants: Vec<(String, String)>,
    /// The macros and includes that may write functions which we do not see.
    pub unseen: Vec<String>,
}

/// A path in an `include` macro that would lead to the wrong one of a file's two texts.
#[derive(Debug, Clone, PartialEq)]
pub enum Include {
    /// The relative path in an `include_str!` or `include_bytes!` of Rust source.
    SourceAsText(Range<usize>),
    /// The literal `"CARGO_MANIFEST_DIR"` in an `include!`.
    CodeFromPackageFolder(Range<usize>),
}

/// How a body that returns `impl Trait` ends.
#[derive(Debug, Clone, PartialEq)]
pub enum Tail {
    /// With the place of each of its own `return` keywords.
    Plain(Vec<Range<usize>>),
    /// An `async` block that an attribute macro may look for. With where a first statement can go inside
    /// it, if it is all that the body holds.
    WatchedAsync(Option<usize>),
}

#[derive(Debug, Clone)]
pub struct Function {
    /// With its module path: `text::banner`, `Cart::add`, `<Cart as Display>::fmt`.
    pub name: String,
    /// The last part of the name.
    pub identifier: String,
    pub module: String,
    /// Tells apart the functions of one file that have one name, such as those behind `cfg`.
    pub ordinal: usize,
    /// The line of its first attribute or doc comment, or else of its signature.
    pub first_line: usize,
    /// The line of its name.
    pub line: usize,
    pub end_line: usize,
    /// From its first attribute to its closing brace.
    pub extent: Range<usize>,
    /// With the braces.
    pub body: Range<usize>,
    /// Where a first statement can go: after the brace and any inner attributes.
    pub entry: usize,
    /// If a macro writes it: a position among its file's expansions.
    pub expansion: Option<usize>,
    /// `None` too if a macro puts it together from pieces.
    pub origin: Option<Origin>,
    pub is_async: bool,
    pub is_unsafe: bool,
    /// Whether it is `pub`, or a method of a trait.
    pub is_public: bool,
    pub minor: Option<Minor>,
    pub tail: Tail,
    pub const_keyword: Option<Range<usize>>,
    /// What it calls. Only kept for a `const fn`.
    pub calls: Vec<Call>,
    /// The type of its `impl` block.
    pub owner: Option<Type>,
    /// The trait that it implements or belongs to.
    pub trait_name: Option<String>,
    pub receiver: Option<Receiver>,
    /// Those that have a plain name.
    pub parameters: Vec<(String, Type)>,
    /// Whether that is all of them, besides a plain `self`.
    pub names_every_parameter: bool,
    /// The parameters that are closures without arguments, and what each gives.
    pub closures: Vec<(String, Type)>,
    /// `Self::Name` is replaced by the block's definition of it.
    pub returns: Type,
    pub triviality: Option<Triviality>,
    pub skip: Option<SkipReason>,
    /// The reason that the user gave for leaving it out.
    pub skip_note: Option<String>,
}

impl Function {
    /// Identifies the function from one run to the next, wherever in its file it moves.
    pub fn key(&self, file: &str) -> FunctionKey {
        FunctionKey::from(match self.ordinal {
            0 => format!("{file}:{}", self.name),
            n => format!("{file}:{}#{}", self.name, n + 1),
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Receiver {
    Value,
    Shared,
    Exclusive,
    /// Such as `self: Box<Self>`, which is also listed as a parameter.
    Typed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Triviality {
    /// The body is itself a fixed value, so a replacement could equal it.
    Fixed,
    /// A getter, a setter, or a constructor that stores its arguments.
    Accessor,
}

/// A struct or enum.
#[derive(Debug, Clone)]
pub struct TypeDefinition {
    pub name: String,
    pub module: String,
    pub extent: Range<usize>,
    /// Its `#[cfg]` attributes, which an `impl` needs too.
    pub conditions: String,
    /// What follows `impl`.
    pub generics: String,
    /// What follows `for`: the name, its arguments and any `where` clause.
    pub header: String,
    /// The type parameters that must have values for the type to have any.
    pub needed_parameters: Vec<String>,
    /// The names of all its type parameters.
    pub parameters: Vec<String>,
    pub is_enum: bool,
    /// Whether it is a struct whose fields only its own module may set, and so may have to fit together.
    pub has_private_fields: bool,

    /// A struct has one, without a name. Empty if we cannot build the type.
    pub variants: Vec<Variant>,
    /// Those of an enum that we build no value from. One under a `cfg` is in neither list.
    pub other_variants: Vec<Variant>,
}

#[derive(Debug, Clone)]
pub struct Variant {
    pub name: Option<String>,
    pub fields: Vec<Field>,
    /// The brackets that its fields are written in, if any.
    pub brackets: Option<(char, char)>,
}

#[derive(Debug, Clone)]
pub struct Field {
    /// A name or a position.
    pub member: String,
    pub conditions: String,
    pub of_type: Type,
}

/// `type Name = …;`, without generics.
#[derive(Debug, Clone)]
pub struct Alias {
    pub name: String,
    pub module: String,
    pub stands_for: Type,
}

#[derive(Debug, Clone)]
pub struct TestFunction {
    /// As libtest names it.
    pub name: String,
    pub line: usize,
    pub end_line: usize,
    /// From its first attribute to its closing brace.
    pub extent: Range<usize>,
    /// Those right in its body, but for items.
    pub statements: Vec<Range<usize>>,
}

/// A call, as far as its text tells.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Call {
    pub name: String,
    pub callee: Callee,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Callee {
    Free,
    Method,
    /// `Type::name(…)`.
    Of(String),
}

impl Call {
    /// From a path such as `a::Type::name`.
    pub fn from_path(path: &[&str]) -> Option<Call> {
        let (name, before) = path.split_last()?;
        let owner = before
            .last()
            .filter(|owner| owner.starts_with(char::is_uppercase));
        Some(Call {
            name: (*name).to_owned(),
            callee: owner.map_or(Callee::Free, |o| Callee::Of((*o).to_owned())),
        })
    }

    pub fn may_reach(&self, function: &Function) -> bool {
        self.name == function.identifier
            && match &self.callee {
                Callee::Free => function.owner.is_none(),
                Callee::Method => function.receiver.is_some(),
                Callee::Of(name) => function
                    .owner
                    .as_ref()
                    .is_some_and(|o| name == "Self" || o.name() == Some(name)),
            }
    }
}
