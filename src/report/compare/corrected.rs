//! Writes the export again as lcov, as if the unchecked functions had never run.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;

use super::export::FileCoverage;
use super::owners::Owners;
use super::paths::Matched;
use crate::results::verdicts::Verdicts;

/// `root` is the workspace's, on this machine.
pub fn render(verdicts: &Verdicts, matched: &Matched, test_type: &str, root: &Utf8Path) -> String {
    let mut text = String::new();
    for (file, coverage) in &matched.files {
        let owners = Owners::of(verdicts, file, coverage);

        let lines: BTreeMap<usize, u64> = coverage
            .lines
            .iter()
            .map(|(line, count)| (*line, corrected(&owners, test_type, *line, *count)))
            .collect();
        let records = [
            functions(coverage, &owners, test_type),
            branches(coverage, &lines),
            counts(&lines),
        ]
        .concat();
        text += &format!("TN:\nSF:{}\n{records}end_of_record\n", root.join(file));
    }
    text
}

fn corrected(owners: &Owners, test_type: &str, line: usize, count: u64) -> u64 {
    if owners.is_unchecked(line, test_type) {
        0
    } else {
        count
    }
}

/// In the form of lcov 1.x, which every reader knows.
fn functions(coverage: &FileCoverage, owners: &Owners, test_type: &str) -> String {
    let mut starts = String::new();
    let mut calls = String::new();
    let mut hit = 0;
    let mut names = BTreeSet::new();
    for ((line, name), count) in coverage.functions.iter().filter(|((line, _), _)| *line > 0) {
        // genhtml ends a name at a comma, and takes equal names for one function.
        let mut name = name.replace(|c: char| c == ',' || c.is_control(), ";");
        while name.is_empty() || !names.insert(name.clone()) {
            name += &format!("@{line}");
        }
        let count = corrected(owners, test_type, *line, *count);
        starts += &format!("FN:{line},{name}\n");
        calls += &format!("FNDA:{count},{name}\n");
        hit += usize::from(count > 0);
    }
    format!("{starts}{calls}FNF:{}\nFNH:{hit}\n", names.len())
}

fn branches(coverage: &FileCoverage, lines: &BTreeMap<usize, u64>) -> String {
    let mut records = String::new();
    let mut found = 0;
    let mut hit = 0;
    let mut on_line = BTreeMap::<usize, usize>::new();
    for ((line, _), taken) in &coverage.branches {
        let Some(has_run) = lines.get(line).map(|count| *count > 0) else {
            continue;
        };
        let number = on_line.entry(*line).or_default();
        records += &format!(
            "BRDA:{line},0,{number},{}\n",
            if has_run {
                taken.to_string()
            } else {
                "-".to_owned()
            }
        );
        *number += 1;
        found += 1;
        hit += usize::from(has_run && *taken > 0);
    }
    format!("{records}BRF:{found}\nBRH:{hit}\n")
}

fn counts(lines: &BTreeMap<usize, u64>) -> String {
    let records: String = lines
        .iter()
        .map(|(line, count)| format!("DA:{line},{count}\n"))
        .collect();
    format!(
        "{records}LF:{}\nLH:{}\n",
        lines.len(),
        lines.values().filter(|count| **count > 0).count()
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::compare::testing::{matched, report};

    #[test]
    fn every_record_of_an_unchecked_function_is_zero() {
        let export = "FN:1,f<A, B>\nFN:2,f<A; B>\nFNDA:4,f<A, B>\nFNDA:3,f<A; B>\nBRDA:3,7,1,2\nBRDA:3,7,2,0\n\
                      BRDA:6,0,0,4\nDA:1,4\nDA:2,3\nDA:3,3\nDA:6,4\nLF:9\nLH:9";
        let text = render(
            &report(),
            &matched(export).unwrap(),
            "all",
            Utf8Path::new("/here/"),
        );
        let expected = "TN:\nSF:/here/src/lib.rs\nFN:1,f<A; B>\nFN:2,f<A; B>@2\nFNDA:0,f<A; B>\nFNDA:3,f<A; B>@2\n\
                        FNF:2\nFNH:1\nBRDA:3,0,0,2\nBRDA:3,0,1,0\nBRDA:6,0,0,-\nBRF:3\nBRH:1\n\
                        DA:1,0\nDA:2,3\nDA:3,3\nDA:6,0\nLF:4\nLH:2\nend_of_record\n";
        assert_eq!(text, expected);
    }
}
