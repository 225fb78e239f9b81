//! What the user wrote after `--`.

use anyhow::{Context, Result, bail};

#[derive(Debug, Default, Clone)]
pub struct TestArguments {
    /// As typed, for a harness that we do not know.
    pub raw: Vec<String>,
    filters: Vec<String>,
    skips: Vec<String>,
    exact: bool,
    only_ignored: bool,
    include_ignored: bool,
    pub threads: Option<usize>,
}

impl TestArguments {
    pub fn parse(raw: &[String]) -> Result<TestArguments> {
        let mut parsed = TestArguments {
            raw: raw.to_vec(),
            ..TestArguments::default()
        };
        let mut words = raw.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (flag, attached) = word
                .split_once('=')
                .map_or((word, None), |(flag, value)| (flag, Some(value)));
            match flag {
                "--exact" => parsed.exact = true,
                "--ignored" => parsed.only_ignored = true,
                "--include-ignored" => parsed.include_ignored = true,
                "--skip" => parsed
                    .skips
                    .push(value(flag, attached, &mut words)?.to_owned()),
                "--test-threads" => {
                    parsed.threads = Some(
                        value(flag, attached, &mut words)?
                            .parse()
                            .context("`--test-threads` needs a number")?,
                    )
                }
                // We read the output ourselves, so its form is not the user's concern.
                "--format" | "--color" | "--logfile" => {
                    value(flag, attached, &mut words)?;
                }
                "--nocapture" | "--no-capture" | "--show-output" | "--quiet" | "-q" | "--test" => {}
                _ if flag.starts_with('-') => bail!(
                    "unknown test argument `{word}`\nhelp: after `--` go filters, `--exact`, `--skip`, `--ignored`, \
                     `--include-ignored` and `--test-threads`; our own flags go before it"
                ),
                _ => parsed.filters.push(word.to_owned()),
            }
        }
        Ok(parsed)
    }

    pub fn add_skips_of(&mut self, other: &TestArguments) {
        for skip in &other.skips {
            if !self.skips.contains(skip) {
                self.raw.push(format!("--skip={skip}"));
                self.skips.push(skip.clone());
            }
        }
    }

    pub fn skips_exactly(&self, name: &str) -> bool {
        self.skips.iter().any(|skip| skip == name)
    }

    /// As libtest would decide.
    pub fn selects(&self, name: &str, is_ignored: bool) -> bool {
        (self.include_ignored || is_ignored == self.only_ignored)
            && (self.filters.is_empty() || self.matches_any(&self.filters, name))
            && !self.matches_any(&self.skips, name)
    }

    fn matches_any(&self, patterns: &[String], name: &str) -> bool {
        patterns.iter().any(|pattern| {
            if self.exact {
                name == pattern
            } else {
                name.contains(pattern.as_str())
            }
        })
    }

    /// Whether fewer tests run than with no arguments.
    pub fn narrows(&self) -> bool {
        self.only_ignored || !self.filters.is_empty() || !self.skips.is_empty()
    }

    /// Only what chooses tests, for a libtest harness that we do not drive one test at a time.
    pub fn selection(&self) -> Vec<String> {
        let ignored = [
            ("--ignored", self.only_ignored),
            ("--include-ignored", self.include_ignored),
        ];
        ignored
            .into_iter()
            .filter(|(_, on)| *on)
            .map(|(flag, _)| flag.to_owned())
            .chain(self.name_filters())
            .collect()
    }

    /// Only what chooses tests by their names.
    pub fn name_filters(&self) -> Vec<String> {
        let mut words = Vec::new();
        if self.exact {
            words.push("--exact".to_owned());
        }
        words.extend(self.skips.iter().map(|skip| format!("--skip={skip}")));
        words.extend_from_slice(&self.filters);
        words
    }
}

/// The value of a flag: what followed its `=`, or else the next word.
fn value<'a>(
    flag: &str,
    attached: Option<&'a str>,
    words: &mut impl Iterator<Item = &'a str>,
) -> Result<&'a str> {
    attached
        .or_else(|| words.next())
        .with_context(|| format!("`{flag}` after `--` needs a value"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<TestArguments> {
        TestArguments::parse(
            &line
                .split_whitespace()
                .map(String::from)
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn selects_as_libtest_does() {
        let selected = |line| {
            let tests = [("a::one", false), ("a::two", false), ("slow", true)];
            let arguments = parse(line).unwrap();
            tests
                .into_iter()
                .filter(|(name, ignored)| arguments.selects(name, *ignored))
                .map(|(name, _)| name)
                .collect::<Vec<_>>()
        };
        assert_eq!(selected("--nocapture"), ["a::one", "a::two"]);
        assert_eq!(selected("a:: --skip two"), ["a::one"]);
        assert_eq!(selected("--exact one a::two"), ["a::two"]);
        assert_eq!(selected("--ignored"), ["slow"]);
        assert_eq!(
            selected("--include-ignored --skip=a --format pretty"),
            ["slow"]
        );
    }

    #[test]
    fn passes_on_only_what_selects() {
        let arguments = parse("x --test-threads 1 --skip y --exact --nocapture").unwrap();
        assert_eq!(arguments.selection(), ["--exact", "--skip=y", "x"]);
        assert!(arguments.narrows() && !parse("--include-ignored").unwrap().narrows());
        assert!(parse("--jobs 2").is_err() && parse("--skip").is_err());
    }
}
