//! Reads what rustdoc prints when every doctest that it starts exits with 0.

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
        let mut log = Log::default();
        for line in text.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(str::trim_end) {
            if line.starts_with("running ") || line.starts_with("test result: ") {
                log.is_running = line.starts_with("running ");
            }
            let Some((title, result)) = line.strip_prefix("test ").and_then(|rest| rest.rsplit_once(" ... ")) else {
                continue;
            };
            let without = |suffix| title.strip_suffix(suffix);
            let only_compiled = without(" - compile").or(without(" - compile fail"));
            let name = only_compiled.or(without(" - should panic")).unwrap_or(title);
            let explanation = (result == "FAILED").then(|| explanation(text, name));
            match explanation {
                Some(why) if only_compiled.is_some() || why.contains("Couldn't compile the test") => {
                    log.broken.push((name.to_owned(), why.to_owned()));
                }
                Some(_) => log.ran.push((name.to_owned(), true)),
                None if result == "ok" && only_compiled.is_none() => log.ran.push((name.to_owned(), false)),
                None => {}
            }
        }
        log
    }
}

fn explanation<'a>(text: &'a str, name: &str) -> &'a str {
    let section = text.split_once(&format!("---- {name} stdout ----")).map_or("", |(_, rest)| rest);
    section.split("\n---- ").next().and_then(|section| section.split("\nfailures:").next()).unwrap_or_default().trim()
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
        let ran: Vec<_> = log.ran.iter().map(|(name, panics)| (&name[7..8], *panics)).collect();
        assert_eq!(ran, [("a", false), ("b", true), ("f", true)]);
        assert_eq!(log.broken, [("a.rs - e (line 5)".to_owned(), "error: no\nCouldn't compile the test.".to_owned())]);
        assert!(log.is_running);
    }
}
