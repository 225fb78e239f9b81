//! Reads what rustdoc prints when every doctest that it starts exits with 0.

use crate::exec::libtest::{TestLine, Transcript};

#[derive(Debug, Default, PartialEq)]
pub struct Log {
    /// The doctests that were started, in order, and whether each should panic.
    pub ran: Vec<(String, bool)>,
    /// Those that fail without being started, with what rustdoc says of them.
    pub broken: Vec<(String, String)>,
    /// Whether a harness has begun and not yet ended.
    pub is_running: bool,
}

impl Log {
    pub fn read(text: &str) -> Log {
        let printed = Transcript(text);
        let mut log = Log {
            is_running: printed.is_running(),
            ..Log::default()
        };
        for TestLine {
            name,
            is_only_compiled,
            has_passed,
        } in printed.test_lines()
        {
            let complaint = if has_passed {
                ""
            } else {
                printed.output_of(name)
            };
            if !has_passed && (is_only_compiled || complaint.contains("Couldn't compile the test"))
            {
                log.broken.push((name.to_owned(), complaint.to_owned()));
            } else if !is_only_compiled {
                // Each one exits with 0 here, so one that fails is one that should panic.
                log.ran.push((name.to_owned(), !has_passed));
            }
        }
        log
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorts_doctests_by_what_became_of_them() {
        let log = Log::read(
            "running 6 tests\ntest a.rs - a (line 1) ... ok\ntest a.rs - b (line 2) - should panic ... FAILED\n\
             test a.rs - c (line 3) - compile ... ok\ntest a.rs - d (line 4) ... ignored\n\
             test a.rs - e (line 5) ... FAILED\ntest a.rs - f (line 6) ... FAILED\n\nfailures:\n\n\
             ---- a.rs - e (line 5) stdout ----\nerror: no\nCouldn't compile the test.\n\
             ---- a.rs - f (line 6) stdout ----\nmarked `should_panic`\n\ntest result: FAILED.\nrunning 1 test\ntest g ... ",
        );
        let ran: Vec<_> = log
            .ran
            .iter()
            .map(|(name, panics)| (&name[7..8], *panics))
            .collect();
        assert_eq!(ran, [("a", false), ("b", true), ("f", true)]);
        assert_eq!(
            log.broken,
            [(
                "a.rs - e (line 5)".to_owned(),
                "error: no\nCouldn't compile the test.".to_owned()
            )]
        );
        assert!(log.is_running);
    }
}
