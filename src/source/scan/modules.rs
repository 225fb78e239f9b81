//! Where the compiler looks for the file of a module.

use camino::{Utf8Path, Utf8PathBuf};

/// A file that may hold a module.
#[derive(Debug, Clone, PartialEq)]
pub struct ModuleFile {
    pub path: Utf8PathBuf,
    pub folders: Folders,
    pub package_folder: Utf8PathBuf,
    /// The module's path from the crate root.
    pub module: Vec<String>,
    pub is_test: bool,
    /// Set, with the user's reason, if a mark on an enclosing module leaves it out.
    pub exclusion: Option<String>,
}

/// What the declarations in a module are relative to.
#[derive(Debug, Clone, PartialEq)]
pub struct Folders {
    /// For `#[path = "…"] mod name;`.
    explicit: Utf8PathBuf,
    /// For a plain `mod name;`.
    plain: Utf8PathBuf,
}

impl ModuleFile {
    pub fn root(path: &Utf8Path, is_test: bool) -> ModuleFile {
        let folders = Folders::beside(path);
        ModuleFile {
            path: path.to_owned(),
            folders,
            package_folder: Utf8PathBuf::new(),
            module: Vec::new(),
            is_test,
            exclusion: None,
        }
    }
}

impl Folders {
    pub fn beside(file: &Utf8Path) -> Folders {
        Folders::at(file.parent().unwrap_or(file).to_owned())
    }

    fn at(folder: Utf8PathBuf) -> Folders {
        Folders {
            explicit: folder.clone(),
            plain: folder,
        }
    }

    /// Inside `mod name { … }`.
    pub fn inline(&self, name: &str, path: Option<&String>) -> Folders {
        Folders::at(path.map_or_else(|| self.plain.join(name), |path| self.explicit.join(path)))
    }

    /// The file that a `path` attribute names.
    pub fn explicit(&self, path: &str) -> (Utf8PathBuf, Folders) {
        let file = self.explicit.join(path);
        let folders = Folders::beside(&file);
        (file, folders)
    }

    /// The two files that `mod name;` can mean.
    pub fn plain(&self, name: &str) -> [(Utf8PathBuf, Folders); 2] {
        let folder = self.plain.join(name);
        [
            (
                self.plain.join(format!("{name}.rs")),
                Folders {
                    explicit: self.plain.clone(),
                    plain: folder.clone(),
                },
            ),
            (folder.join("mod.rs"), Folders::at(folder)),
        ]
    }
}
