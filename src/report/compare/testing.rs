//! A small saved run, for the tests of this stage.

use super::{Checkout, Matched, match_files, read};
use crate::results::verdicts::{JudgedFunction, Verdict, Verdicts};
use crate::source::{ALL, Bytes};

const SOURCE: &str = "\
fn outer() {
    fn inner() {
        work();
    }

    inner();
}

fn unreached() {
    work();
}

fn left() { work() } fn right() { work() }
const LAST: u8 = 0;
";

pub fn report() -> Verdicts {
    let function =
        |(name, line, end_line, verdict): (&str, usize, usize, Verdict)| JudgedFunction {
            key: name.into(),
            name: name.to_owned(),
            file: "src/lib.rs".to_owned(),
            line,
            end_line,
            body: Bytes {
                start: SOURCE.find(name).unwrap(),
                end: 0,
            },
            verdicts: [(ALL.into(), verdict)].into_iter().collect(),
            ..JudgedFunction::default()
        };
    let functions = [
        ("outer", 1, 7, Verdict::Unchecked),
        ("inner", 2, 4, Verdict::Checked),
        ("unreached", 9, 11, Verdict::NotCovered),
        ("left", 13, 13, Verdict::Unchecked),
        ("right", 13, 13, Verdict::PartlyChecked),
    ];
    let sources = [("src/lib.rs".to_owned(), SOURCE.to_owned())].into();
    Verdicts {
        functions: functions.map(function).into(),
        sources,
        ..Verdicts::default()
    }
}

/// From the lcov records of its one file.
pub fn matched(records: &str) -> anyhow::Result<Matched> {
    let export = read(&format!("SF:/ci/src/lib.rs\n{records}\nend_of_record\n"))?;
    match_files(
        &export,
        &report(),
        &Checkout {
            root: "/here",
            has_file: &|_| false,
        },
    )
}
