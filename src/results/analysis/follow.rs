//! Brings an earlier analysis in line with today's source, without running anything.

use std::collections::{BTreeMap, HashMap, HashSet};

use similar::{DiffOp, TextDiff};

use super::{Analysis, FunctionRecord};
use crate::hash::stable_hash;
use crate::source::scan::Inventory;
use crate::source::{FunctionKey, Place};

impl Analysis {
    /// A deleted function goes, a moved one keeps its evidence, and an edited one keeps it too but is out of date.
    /// `unscanned` names the packages of the workspace that the inventory leaves out.
    pub fn follow(&mut self, inventory: &Inventory, unscanned: &[&str]) {
        let mut today: BTreeMap<FunctionKey, FunctionRecord> = inventory
            .functions()
            .map(|(file, f)| (f.key(&file.name), FunctionRecord::of(file, f)))
            .collect();
        let (hidden, earlier): (Vec<_>, Vec<_>) = self.functions.drain(..).partition(|function| {
            let may_be_unparsed =
                !inventory.unparsed.is_empty() && inventory.file(&function.file).is_none();
            may_be_unparsed || unscanned.contains(&function.package.as_str())
        });
        let mut pairs: Vec<_> = earlier
            .into_iter()
            .map(|then| (today.remove(&then.key), then))
            .collect();
        // Another file or module gives a function another key, so the rest are matched by their text.
        today.retain(|key, _| !self.not_compiled.contains(key));
        let mut by_text: HashMap<u64, Vec<FunctionRecord>> = HashMap::new();
        for function in today.into_values() {
            by_text
                .entry(function.measured_text)
                .or_default()
                .push(function);
        }
        for (now, then) in pairs.iter_mut().filter(|(now, _)| now.is_none()) {
            let candidates = by_text
                .remove(&then.measured_text)
                .filter(|found| found.len() == 1);
            *now = candidates
                .and_then(|mut found| found.pop())
                .filter(|found| found.owner() == then.owner());
        }
        let followed = pairs
            .into_iter()
            .filter_map(|(now, then)| Some(then.moved_to(now?, &self.sources, inventory)));
        self.functions = followed.chain(hidden).collect();
        self.sort_functions();
        self.follow_lines(inventory);
    }

    /// Moves every other position, and takes today's text.
    fn follow_lines(&mut self, inventory: &Inventory) {
        let changed = self.sources.iter().filter_map(|(name, then)| {
            let now = inventory.file(name).filter(|now| now.text != *then)?;
            Some((name.clone(), LineMap::between(then, &now.text)))
        });
        let maps: HashMap<String, LineMap> = changed.collect();
        for place in self.tests.iter_mut().filter_map(|test| test.place.as_mut()) {
            follow_place(place, &maps);
        }
        let mut needed = HashSet::new();
        for function in &mut self.functions {
            needed.insert(function.file.clone());
            for helper in function
                .replacements
                .iter_mut()
                .flat_map(|replacement| &mut replacement.helpers)
            {
                // If its line was edited, it goes past the end of any file, so that the patch is refused rather than wrong.
                helper.at = maps
                    .get(&helper.file)
                    .map_or(helper.at, |map| map.byte(helper.at).unwrap_or(1 << 31));
                needed.insert(helper.file.clone());
            }
            let outcomes = function
                .all_evidence()
                .flat_map(|evidence| evidence.outcomes.iter_mut().flat_map(|(_, each)| each));
            for notice in outcomes.flat_map(|outcome| &mut outcome.notices) {
                if let Some(place) = &mut notice.place {
                    follow_place(place, &maps);
                }
            }
        }
        self.sources.retain(|name, _| needed.contains(name));
        self.sources.extend(
            needed
                .into_iter()
                .filter_map(|name| Some((name.clone(), inventory.file(&name)?.text.clone()))),
        );
    }
}

fn follow_place(place: &mut Place, maps: &HashMap<String, LineMap>) {
    if let Some(line) = maps.get(&place.file).and_then(|map| map.line(place.line)) {
        place.line = line;
    }
}

impl FunctionRecord {
    /// The type or trait in its name, if any.
    fn owner(&self) -> Option<&str> {
        self.name
            .rsplit("::")
            .nth(1)
            .filter(|part| part.contains(char::is_uppercase))
    }

    fn moved_to(
        mut self,
        now: FunctionRecord,
        sources: &BTreeMap<String, String>,
        inventory: &Inventory,
    ) -> Self {
        let body_then = sources
            .get(&self.file)
            .and_then(|text| text.get(self.body.start..self.body.end));
        let body_now = inventory
            .file(&now.file)
            .and_then(|file| file.text.get(now.body.start..now.body.end));
        // A small change is a range of bytes, which fits only the very same body.
        self.changes.retain(|_| body_then == body_now);
        for change in &mut self.changes {
            for byte in [&mut change.bytes.start, &mut change.bytes.end] {
                *byte = (*byte + now.body.start).saturating_sub(self.body.start);
            }
            change.line = (change.line + now.end_line).saturating_sub(self.end_line);
        }
        let is_current = self.explained_from.iter().all(|(name, hash)| {
            inventory
                .file(name)
                .is_some_and(|file| stable_hash(&file.text) == *hash)
        });
        if !is_current {
            self.explanation = None;
            self.changes
                .iter_mut()
                .for_each(|change| change.explanation = None);
        }
        let FunctionRecord {
            key,
            name,
            package,
            file,
            line,
            end_line,
            body,
            written_by,
            ..
        } = now;
        FunctionRecord {
            key,
            name,
            package,
            file,
            line,
            end_line,
            body,
            written_by,
            ..self
        }
    }
}

/// Where the unchanged lines of a file have gone.
struct LineMap {
    /// Both counted from 0.
    lines: HashMap<usize, usize>,
    starts_then: Vec<usize>,
    starts_now: Vec<usize>,
}

impl LineMap {
    fn between(then: &str, now: &str) -> LineMap {
        let mut lines = HashMap::new();
        for operation in TextDiff::from_lines(then, now).ops() {
            if let DiffOp::Equal {
                old_index,
                new_index,
                len,
            } = *operation
            {
                lines.extend((old_index..old_index + len).zip(new_index..));
            }
        }
        LineMap {
            lines,
            starts_then: line_starts(then),
            starts_now: line_starts(now),
        }
    }

    fn line(&self, line: usize) -> Option<usize> {
        self.lines.get(&line.checked_sub(1)?).map(|now| now + 1)
    }

    fn byte(&self, byte: usize) -> Option<usize> {
        let line = self.starts_then.partition_point(|start| *start <= byte) - 1;
        Some(self.starts_now.get(*self.lines.get(&line)?)? + byte - self.starts_then[line])
    }
}

fn line_starts(text: &str) -> Vec<usize> {
    [0].into_iter()
        .chain(text.match_indices('\n').map(|(at, _)| at + 1))
        .collect()
}
