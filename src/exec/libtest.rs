//! The one reader of what libtest prints, in a test executable or in rustdoc.
//!
//! A test's child process can print into the middle of any line. So the totals and the closing list of failures are
//! looked for anywhere, and count for more than a test's own line.

use crate::source::Place;

const TOTALS: &str = "test result: ";

/// What one or more harnesses printed.
#[derive(Clone, Copy)]
pub struct Transcript<'a>(pub &'a str);

/// A harness's last line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Totals {
    pub passed: usize,
    pub failed: usize,
}

/// "test NAME ... ok", or "FAILED".
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TestLine<'a> {
    pub name: &'a str,
    /// Whether it is a doctest that is compiled and not run.
    pub is_only_compiled: bool,
    pub has_passed: bool,
}

impl<'a> TestLine<'a> {
    /// `None` for any other line, and for an ignored test.
    pub fn read(line: &'a str) -> Option<TestLine<'a>> {
        let (title, result) = line.trim_end().strip_prefix("test ")?.split_once(" ... ")?;
        let has_passed = result.ends_with("ok");
        if !has_passed && !result.ends_with("FAILED") || result.starts_with("ignored") {
            return None;
        }
        let only_compiled = title
            .strip_suffix(" - compile")
            .or(title.strip_suffix(" - compile fail"));
        let name = only_compiled
            .or(title.strip_suffix(" - should panic"))
            .unwrap_or(title);
        Some(TestLine {
            name,
            is_only_compiled: only_compiled.is_some(),
            has_passed,
        })
    }
}

impl<'a> Transcript<'a> {
    /// Whether a harness came to its end.
    pub fn has_ended(self) -> bool {
        self.0.contains(TOTALS)
    }

    /// Whether a harness ended, and none had a test to run or to ignore.
    pub fn has_found_no_test(self) -> bool {
        self.has_ended()
            && self.0.split(TOTALS).skip(1).all(|rest| {
                rest.lines()
                    .take(1)
                    .any(|line| line.contains(". 0 passed; 0 failed; 0 ignored"))
            })
    }

    /// Whether the last harness has begun, and not yet ended.
    pub fn is_running(self) -> bool {
        let last = self
            .whole_lines()
            .rfind(|line| line.starts_with("running ") || line.starts_with(TOTALS));
        last.is_some_and(|line| !line.starts_with(TOTALS))
    }

    /// Whether a harness ended with these totals.
    pub fn has_totals(self, wanted: Totals) -> bool {
        self.0
            .split(TOTALS)
            .skip(1)
            .any(|rest| read_totals(rest) == Some(wanted))
    }

    pub fn test_lines(self) -> impl Iterator<Item = TestLine<'a>> {
        self.whole_lines().filter_map(TestLine::read)
    }

    /// The byte at which this test last began.
    pub fn start_of(self, name: &str) -> Option<usize> {
        self.0.rfind(&format!("test {name} "))
    }

    /// The closing list of failures.
    pub fn failed_names(self) -> Vec<&'a str> {
        let list = self
            .0
            .rsplit_once("\nfailures:\n")
            .map_or("", |(_, list)| list);
        list.lines()
            .filter_map(|line| line.strip_prefix("    "))
            .collect()
    }

    /// What the harness has kept of one test's output.
    pub fn output_of(self, name: &str) -> &'a str {
        let rest = self
            .0
            .split_once(&format!("---- {name} stdout ----"))
            .map_or("", |(_, rest)| rest);
        let end = ["\n---- ", "\nfailures:"]
            .iter()
            .filter_map(|next| rest.find(next))
            .min();
        rest[..end.unwrap_or(rest.len())].trim()
    }

    /// The answer to `--list --format terse`.
    pub fn listed_names(self) -> impl Iterator<Item = &'a str> {
        self.0.lines().filter_map(|line| {
            line.strip_suffix(": test")
                .or(line.strip_suffix(": benchmark"))
        })
    }

    /// The lines that are the tests' own, and not the harness's.
    pub fn own_lines(self) -> impl Iterator<Item = &'a str> {
        let before_list = self
            .0
            .rsplit_once("\nfailures:\n    ")
            .map_or(self.0, |(before, _)| before);
        before_list.lines().filter(|line| !is_of_harness(line))
    }

    /// The place of the first panic, and the first line of its message. Where one panic leads to others, it is the cause.
    pub fn first_panic(self) -> Option<(Place, &'a str)> {
        let mut lines = self.0.split_once(" panicked at ")?.1.lines();
        let mut parts = lines.next()?.trim_end_matches(':').rsplitn(3, ':').skip(1);
        let line = parts.next()?.parse().ok()?;
        Some((
            Place {
                file: parts.next()?.replace('\\', "/"),
                line,
            },
            lines.next().unwrap_or_default(),
        ))
    }

    pub fn has_panic(self) -> bool {
        self.0.contains(" panicked at ")
    }

    /// Whether a `should_panic` test did not panic as it should.
    pub fn misses_a_panic(self) -> bool {
        self.0.contains("did not panic as expected")
            || self.0.contains("panic did not contain expected")
    }

    /// Without a last line that is still being written.
    fn whole_lines(self) -> impl DoubleEndedIterator<Item = &'a str> {
        self.0
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
    }
}

/// From "ok. 1 passed; 0 failed; …".
fn read_totals(text: &str) -> Option<Totals> {
    let (passed, rest) = text
        .lines()
        .next()?
        .split_once(". ")?
        .1
        .split_once(" passed; ")?;
    Some(Totals {
        passed: passed.parse().ok()?,
        failed: rest.split_once(" failed")?.0.parse().ok()?,
    })
}

fn is_of_harness(line: &str) -> bool {
    line.trim().is_empty()
        || [
            "running ",
            TOTALS,
            "successes:",
            "failures:",
            "note: run with",
        ]
        .iter()
        .any(|start| line.starts_with(start))
        || [" ... FAILED", " stdout ----"]
            .iter()
            .any(|end| line.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRINTED: Transcript = Transcript(
        "\nrunning 3 tests\ntest a - should panic ... ok\ntest b ... ignored, not ok\ntest c ... childFAILED\n\nfailures:\n\n\
         ---- c stdout ----\nits words\n\nfailures:\n    c\n\nchildtest result: FAILED. 1 passed; 1 failed; 1 ignored\n",
    );

    #[test]
    fn a_childs_output_hides_no_result() {
        let lines: Vec<_> = PRINTED
            .test_lines()
            .map(|line| (line.name, line.has_passed))
            .collect();
        assert_eq!(lines, [("a", true), ("c", false)]);
        assert!(PRINTED.has_totals(Totals {
            passed: 1,
            failed: 1
        }));
        assert!(!PRINTED.has_totals(Totals {
            passed: 1,
            failed: 0
        }));
        assert_eq!(
            (PRINTED.failed_names(), PRINTED.output_of("c")),
            (vec!["c"], "its words")
        );
    }
}
