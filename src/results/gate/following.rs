//! Keeps each accepted entry with its function, when that is moved or renamed. Pure.

use super::accepted::{Accepted, split};
use crate::hash::hash_of;
use crate::source::FunctionKey;
use crate::source::scan::{self, Function, Inventory, SourceFile};
use std::collections::{BTreeMap, HashMap};

/// Today's functions, by what they say.
pub struct Codes<'a> {
    inventory: &'a Inventory,
    functions: BTreeMap<FunctionKey, Code<'a>>,
    by_code: HashMap<String, Vec<FunctionKey>>,
}

/// By the name that a file used to have.
type MovedFiles = HashMap<String, Option<String>>;

struct Code<'a> {
    name: &'a str,
    /// Hashes of its type, signature and body: one without its name, and one with it.
    hashes: [String; 2],
}

impl<'a> Codes<'a> {
    pub fn of(inventory: &'a Inventory) -> Self {
        let code = |(file, function): (&SourceFile, &'a Function)| {
            (
                function.key(&file.name),
                Code {
                    name: &function.name,
                    hashes: hashes(file, function),
                },
            )
        };
        let functions: BTreeMap<_, _> = inventory.functions().map(code).collect();
        let mut by_code: HashMap<_, Vec<_>> = HashMap::new();
        for (key, code) in &functions {
            for hash in &code.hashes {
                by_code.entry(hash.clone()).or_default().push(key.clone());
            }
        }
        Codes {
            inventory,
            functions,
            by_code,
        }
    }

    /// What to note in a function's entry. A hash that another function has too could lead the entry to that one.
    pub fn to_note(&self, key: &FunctionKey) -> Option<String> {
        let [plain, named] = &self.functions.get(key)?.hashes;
        let is_own = |hash: &&String| self.by_code[*hash].len() == 1;
        Some(
            [plain, named]
                .into_iter()
                .find(is_own)
                .cloned()
                .unwrap_or_default(),
        )
    }

    /// Where each file has gone, as the entries that are unchanged show. `None` if they went to several.
    fn moved_files(&self, accepted: &Accepted, exists: &dyn Fn(&str) -> bool) -> MovedFiles {
        let mut moved = MovedFiles::new();
        for (key, entry) in accepted
            .entries
            .iter()
            .filter(|(key, _)| !exists(split(key).0))
        {
            if let Some([only]) = self.by_code.get(&entry.code).map(Vec::as_slice) {
                let now = split(only).0.to_owned();
                moved
                    .entry(split(key).0.to_owned())
                    .or_insert(Some(now.clone()))
                    .take_if(|known| *known != now);
            }
        }
        moved
    }

    /// The function of the same name in the file that its own has become. The module's part of the name may differ.
    fn in_moved_file(&self, key: &FunctionKey, moved: &MovedFiles) -> Option<FunctionKey> {
        let (file, name) = split(key);
        let file = moved.get(file)?.as_ref()?;
        let is_namesake = |(other, code): &(&FunctionKey, &Code)| {
            split(other).0 == file && without_module(code.name) == without_module(name)
        };
        match Vec::from_iter(self.functions.iter().filter(is_namesake))[..] {
            [(only, _)] => Some(only.clone()),
            _ => None,
        }
    }

    /// The key that the entry's function has today. `None` if the key may now be another function's.
    fn follow(
        &self,
        key: &FunctionKey,
        code: &str,
        exists: &dyn Fn(&str) -> bool,
        moved: &MovedFiles,
    ) -> Option<FunctionKey> {
        let (file, name) = split(key);
        let own = self.functions.get(key);
        let is_unscanned = self.inventory.file(file).is_none() && exists(file);
        if is_unscanned
            || own.is_some_and(|own| code.is_empty() || own.hashes.iter().any(|hash| hash == code))
        {
            return Some(key.clone());
        }
        if let Some([only]) = self.by_code.get(code).map(Vec::as_slice) {
            return Some(only.clone());
        }
        // It was edited too, so only its name is left to go by.
        let name = name.split('#').next().unwrap_or(name);
        let is_namesake = |(other, code): &(&FunctionKey, &Code)| {
            code.name == name && (split(other).0 == file || !exists(file))
        };
        match Vec::from_iter(self.functions.iter().filter(is_namesake))[..] {
            [] => self.in_moved_file(key, moved).or_else(|| Some(key.clone())),
            [(only, _)] if name != "main" || only == key => Some(only.clone()),
            _ => own.is_none().then(|| key.clone()),
        }
    }
}

/// The name from its type on, or its last part if it has no type.
fn without_module(mut name: &str) -> &str {
    while let Some((_, rest)) = name
        .split_once("::")
        .filter(|_| name.starts_with(char::is_lowercase))
    {
        name = rest;
    }
    name
}

fn hashes(file: &SourceFile, function: &Function) -> [String; 2] {
    let owner = function.owner.as_ref().map(|it| &it.code);
    let parameters: Vec<_> = function
        .parameters
        .iter()
        .map(|(_, written)| &written.code)
        .collect();
    let plain = hash_of(&(
        owner,
        parameters,
        &function.returns.code,
        scan::fingerprint(file.code(&function.body)),
    ));
    [plain, hash_of(&(plain, &function.identifier))].map(|hash| format!("{:08x}", hash as u32))
}

impl Accepted {
    /// Gives each entry the key that its function has today. `exists` says whether a file is still there.
    pub fn follow(&mut self, codes: &Codes, exists: &dyn Fn(&str) -> bool) {
        let moved = codes.moved_files(self, exists);
        let entries = std::mem::take(&mut self.entries).into_iter();
        let mut followed: Vec<_> = entries
            .filter_map(|(key, entry)| {
                Some((codes.follow(&key, &entry.code, exists, &moved)?, key, entry))
            })
            .collect();
        // Where two come to one function, the one that has its code wins.
        followed.sort_by_key(|(now, _, entry)| {
            codes
                .functions
                .get(now)
                .is_some_and(|it| it.hashes.contains(&entry.code))
        });
        for (now, then, entry) in followed {
            if now != then {
                self.moves.insert(now.clone(), then);
            }
            if codes.functions.contains_key(&now) {
                self.present.insert(now.clone());
            }
            self.entries.insert(now, entry);
        }
    }
}
