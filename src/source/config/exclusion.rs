//! The patterns that leave files and functions out.

use anyhow::Result;
use camino::Utf8Path;
use globset::GlobMatcher;
use regex::Regex;

#[derive(Debug)]
pub struct Exclusion {
    /// The package whose table holds it, which is all that it applies to.
    pub package: Option<String>,
    /// The key and the pattern, for messages.
    pub written: String,
    pub pattern: Pattern,
    /// Whether it was written for cargo-mutants, and so need not match anything here.
    pub is_borrowed: bool,
}

#[derive(Debug)]
pub enum Pattern {
    Files(FileGlob),
    Functions(Regex),
    /// For the names of cargo-mutants.
    Mutants(Regex),
}

/// A glob for files, as in `.gitignore`: one without a `/` matches at any depth, and a folder
/// matches all that is in it.
#[derive(Debug, Clone)]
pub struct FileGlob {
    matcher: GlobMatcher,
    /// The folder that it starts from, relative to the workspace root.
    base: String,
}

impl FileGlob {
    pub fn new(pattern: &str, base: &str) -> Result<FileGlob> {
        let slashed = pattern.replace('\\', "/");
        let path = slashed.trim_start_matches("./").trim_end_matches('/');
        let anchored = if slashed.trim_end_matches('/').contains('/') {
            path.trim_start_matches('/').to_owned()
        } else {
            format!("**/{path}")
        };
        let glob = globset::GlobBuilder::new(&anchored)
            .literal_separator(true)
            .build();
        Ok(FileGlob {
            matcher: glob?.compile_matcher(),
            base: base.to_owned(),
        })
    }

    /// For what has a name but no path, such as a target.
    pub fn matches_name(&self, name: &str) -> bool {
        self.matcher.is_match(name)
    }

    pub fn matches(&self, file: &str) -> bool {
        let within = Utf8Path::new(file).strip_prefix(&self.base);
        within.is_ok_and(|file| {
            file.ancestors()
                .any(|part| !part.as_str().is_empty() && self.matcher.is_match(part))
        })
    }
}
