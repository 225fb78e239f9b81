//! The rules of docs/architecture.md that the compiler does not hold us to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use syn::visit::Visit;

use crate::support::files;

/// Each may use only those before it, and the plumbing files beside them.
const FOLDERS: [&str; 10] = [
    "runtime", "source", "exec", "build", "results", "measure", "explain", "report", "pipeline",
    "cli",
];

/// A module's path from the crate's root.
type Module = Vec<String>;

/// What one file says outside its tests.
#[derive(Default)]
struct File {
    defined: BTreeSet<String>,
    /// By name, for each `pub use`. A glob has the name `*`.
    exported: Vec<(String, Vec<String>)>,
    /// The paths that it imports or spells out.
    used: Vec<Vec<String>>,
}

fn is_for_tests(attributes: &[syn::Attribute]) -> bool {
    attributes.iter().any(|it| matches!(&it.meta, syn::Meta::List(list) if list.path.is_ident("cfg") && list.tokens.to_string() == "test"))
}

/// Each name that a `use` brings in, with its path.
fn flatten(tree: &syn::UseTree, before: &[String], found: &mut Vec<(String, Vec<String>)>) {
    let with = |name: &syn::Ident| [before, &[name.to_string()]].concat();
    match tree {
        syn::UseTree::Path(it) => flatten(&it.tree, &with(&it.ident), found),
        syn::UseTree::Name(it) if it.ident == "self" => {
            found.push((before.last().unwrap().clone(), before.to_vec()))
        }
        syn::UseTree::Name(it) => found.push((it.ident.to_string(), with(&it.ident))),
        syn::UseTree::Rename(it) => found.push((it.rename.to_string(), with(&it.ident))),
        syn::UseTree::Glob(_) => found.push(("*".to_owned(), before.to_vec())),
        syn::UseTree::Group(it) => it
            .items
            .iter()
            .for_each(|tree| flatten(tree, before, found)),
    }
}

#[derive(Default)]
struct Reader {
    file: File,
    imports: Vec<(String, Vec<String>)>,
}

impl Visit<'_> for Reader {
    fn visit_item(&mut self, item: &syn::Item) {
        let name = match item {
            syn::Item::Mod(it) if is_for_tests(&it.attrs) => return,
            syn::Item::Use(it) if is_for_tests(&it.attrs) => return,
            syn::Item::Use(it) if matches!(it.vis, syn::Visibility::Inherited) => {
                return flatten(&it.tree, &[], &mut self.imports);
            }
            syn::Item::Use(it) => return flatten(&it.tree, &[], &mut self.file.exported),
            syn::Item::Const(it) => Some(&it.ident),
            syn::Item::Enum(it) => Some(&it.ident),
            syn::Item::Fn(it) => Some(&it.sig.ident),
            syn::Item::Struct(it) => Some(&it.ident),
            syn::Item::Trait(it) => Some(&it.ident),
            syn::Item::Type(it) => Some(&it.ident),
            _ => None,
        };
        self.file.defined.extend(name.map(ToString::to_string));
        syn::visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.file.used.push(
            path.segments
                .iter()
                .map(|it| it.ident.to_string())
                .collect(),
        );
        syn::visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn read(text: &str) -> File {
    let mut reader = Reader::default();
    reader.visit_file(&syn::parse_file(text).unwrap());
    let Reader { mut file, imports } = reader;
    for path in &mut file.used {
        match imports
            .iter()
            .chain(&file.exported)
            .find(|(name, _)| *name == path[0])
        {
            Some((_, full)) => *path = [full, &path[1..]].concat(),
            // A local name, which may be that of a module too.
            None if path.len() == 1 => path.clear(),
            None => {}
        }
    }
    file.used.extend(imports.into_iter().map(|(_, path)| path));
    file
}

struct Library(BTreeMap<Module, File>);

impl Library {
    fn of(texts: impl IntoIterator<Item = (PathBuf, Vec<u8>)>) -> Library {
        let mut modules = BTreeMap::new();
        for (path, text) in texts {
            let mut module: Module = path
                .with_extension("")
                .iter()
                .map(|part| part.to_str().unwrap().to_owned())
                .collect();
            module.pop_if(|last| last == "mod");
            if path.extension().unwrap() == "rs"
                && !["lib", "main", "tests", "testing"].contains(&&**module.last().unwrap())
            {
                modules.insert(module, read(&String::from_utf8(text).unwrap()));
            }
        }
        Library(modules)
    }

    /// The file that defines what `path` means in `from`. `None` for a module, or for anything of another crate.
    fn resolve(&self, from: &Module, path: &[String]) -> Option<Module> {
        let (first, rest) = path.split_first()?;
        let child = [from, &path[..1]].concat();
        match first.as_str() {
            "crate" => self.resolve(&Vec::new(), rest),
            "super" => self.resolve(&from[..from.len() - 1].to_vec(), rest),
            _ if self.0.contains_key(&child) && !rest.is_empty() => self.resolve(&child, rest),
            _ if self.0.get(from)?.defined.contains(first) => Some(from.clone()),
            _ => self.0[from]
                .exported
                .iter()
                .find_map(|(name, full)| match name.as_str() {
                    "*" if self.0.contains_key(&[from, &full[..1]].concat()) => {
                        self.resolve(from, &[full, &path[..1]].concat())
                    }
                    _ if name != first => None,
                    // A macro writes it, if the module that it comes from does not show it.
                    _ => self
                        .resolve(from, full)
                        .or(Some([from, &full[..1]].concat()).filter(|it| self.0.contains_key(it))),
                }),
        }
    }

    fn dependencies(&self) -> BTreeMap<&Module, BTreeSet<Module>> {
        let of = |(module, file): (_, &File)| {
            (
                module,
                file.used
                    .iter()
                    .filter_map(|path| self.resolve(module, path))
                    .filter(|it| it != module)
                    .collect(),
            )
        };
        self.0.iter().map(of).collect()
    }

    /// Each use of one file by another that is part of a cycle.
    fn cycles(&self) -> Vec<String> {
        let uses = self.dependencies();
        let mut found = Vec::new();
        for (user, used) in uses
            .iter()
            .flat_map(|(user, all)| all.iter().map(move |used| (*user, used)))
        {
            let (mut seen, mut open) = (BTreeSet::new(), vec![used]);
            while let Some(next) = open.pop() {
                open.extend(uses[next].iter().filter(|it| seen.insert(*it)));
            }
            if seen.contains(user) {
                found.push(format!("{} -> {}", user.join("::"), used.join("::")));
            }
        }
        found
    }
}

fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

#[test]
fn a_cycle_is_found_through_an_export() {
    let library = Library::of(
        [
            ("a/mod.rs", "mod b; pub use b::B;"),
            ("a/b.rs", "pub struct B(crate::c::C);"),
            ("c.rs", "use crate::a; pub struct C(a::B);"),
        ]
        .map(|(path, text)| (path.into(), text.into())),
    );
    assert_eq!(library.cycles(), ["a::b -> c", "c -> a::b"]);
}

#[test]
fn no_file_needs_one_that_needs_it() {
    let cycles = Library::of(files(&source_folder())).cycles();
    assert!(cycles.is_empty(), "{cycles:#?}");
}

#[test]
fn a_folder_uses_only_those_before_it() {
    let library = Library::of(files(&source_folder()));
    let rank = |module: &Module| FOLDERS.iter().position(|folder| *folder == module[0]);
    let uses = library.dependencies();
    assert!(
        uses.iter()
            .any(|(user, used)| user[0] == "cli" && used.iter().any(|it| it[0] == "pipeline"))
    );
    for (user, used) in uses {
        let later: Vec<_> = used.iter().filter(|it| rank(it) > rank(user)).collect();
        assert!(later.is_empty(), "{user:?} uses {later:?}");
    }
}

#[test]
fn the_architecture_page_has_a_row_for_each_folder_in_that_order() {
    let page = include_str!("../../docs/architecture.md");
    assert!(
        FOLDERS
            .map(|folder| page.find(&format!("\n| `{folder}` |")).expect(folder))
            .is_sorted()
    );
    let entries = source_folder()
        .read_dir()
        .unwrap()
        .flatten()
        .filter(|entry| entry.path().is_dir());
    let found: BTreeSet<String> = entries
        .map(|entry| entry.file_name().into_string().unwrap())
        .collect();
    assert_eq!(found, FOLDERS.map(String::from).into());
}
