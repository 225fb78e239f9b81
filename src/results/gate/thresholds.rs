//! Which thresholds are in force for a run: the typed ones, or else those of the workspace and of its members.

use anyhow::Result;

use super::options::GateOptions;
use super::rules;
use crate::results::verdicts::{GateResult, GateRule, Verdicts};
use crate::source::config::{Config, Thresholds};

/// The lowest percentages that pass, for the whole run or for the functions of one member.
pub struct Minimum {
    pub package: Option<String>,
    pub least: Thresholds,
}

/// The minimums for one figure: the ratio, or the score of small changes.
pub struct Minimums {
    all: Vec<Minimum>,
    is_typed: bool,
}

impl Minimum {
    /// What fails the rule, in the part of the run that this minimum is for.
    fn hold(
        &self,
        verdicts: &Verdicts,
        rule: fn(&Verdicts, &Thresholds) -> Vec<String>,
    ) -> Vec<String> {
        match &self.package {
            None => rule(verdicts, &self.least),
            Some(name) => rule(&verdicts.of_package(name), &self.least)
                .iter()
                .map(|failure| format!("package {name}, {failure}"))
                .collect(),
        }
    }

    pub fn for_ratios(&self, verdicts: &Verdicts) -> GateResult {
        GateResult {
            rule: GateRule::FailUnder(self.least.clone()),
            package: self.package.clone(),
            failures: self.hold(verdicts, rules::low_ratios),
        }
    }

    pub fn for_scores(&self, verdicts: &Verdicts) -> GateResult {
        GateResult {
            rule: GateRule::DeepFailUnder(self.least.clone()),
            package: self.package.clone(),
            failures: self.hold(verdicts, rules::low_scores),
        }
    }

    /// The types of test whose ratio is too low.
    pub fn low_types(&self, verdicts: &Verdicts) -> Vec<&String> {
        let is_low = |(name, least): &(&String, &f64)| {
            let alone = Minimum {
                package: self.package.clone(),
                least: [((*name).clone(), **least)].into(),
            };
            !alone.hold(verdicts, rules::low_ratios).is_empty()
        };
        self.least
            .iter()
            .filter(is_low)
            .map(|(name, _)| name)
            .collect()
    }
}

impl Minimums {
    /// The minimums for the ratio, and those for the score.
    pub fn read(typed: &GateOptions, config: &Config) -> Result<[Minimums; 2]> {
        let deep = config.deep.as_ref().map(|table| table.thresholds());
        let mut ratios = vec![(None, config.fail_under.clone())];
        let mut scores = vec![(None, deep.transpose()?.flatten())];
        for member in &config.member_gates {
            ratios.push((Some(&member.package), member.fail_under.clone()));
            scores.push((Some(&member.package), member.deep_fail_under.clone()));
        }
        let choose = |flags: &[Thresholds], keys: Vec<(Option<&String>, Option<Thresholds>)>| {
            let mut all: Vec<Minimum> = keys
                .into_iter()
                .filter_map(|(package, least)| {
                    Some(Minimum {
                        package: package.cloned(),
                        least: least?,
                    })
                })
                .collect();
            let given = all.iter().map(|minimum| &minimum.least).chain(flags);
            config.check_type_names(given.flat_map(Thresholds::keys))?;
            let is_typed = !flags.is_empty();
            if is_typed {
                all = vec![Minimum {
                    package: None,
                    least: flags.iter().flat_map(Thresholds::clone).collect(),
                }];
            } else if typed.is_off {
                all.clear();
            }
            anyhow::Ok(Minimums { all, is_typed })
        };
        Ok([
            choose(&typed.fail_under, ratios)?,
            choose(&typed.deep_fail_under, scores)?,
        ])
    }

    /// Those that hold unless the run is filtered.
    pub fn all(&self) -> &[Minimum] {
        &self.all
    }

    pub fn is_typed(&self) -> bool {
        self.is_typed
    }

    /// A configured minimum is meant for a whole run, so a filtered one is not held to it.
    pub fn are_set_aside(&self, verdicts: &Verdicts) -> bool {
        !self.is_typed && !self.all.is_empty() && !verdicts.scope.narrowing_flags().is_empty()
    }

    pub fn in_force(&self, verdicts: &Verdicts) -> &[Minimum] {
        if self.are_set_aside(verdicts) {
            &[]
        } else {
            &self.all
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::json::tests::sample;

    #[test]
    fn on_changed_lines_a_members_score_needs_tests_of_its_type() {
        let mut verdicts = sample();
        verdicts.scope.changed_lines = true;
        let failures = |test_type: &str| {
            let minimum = Minimum {
                package: Some(verdicts.functions[0].package.clone()),
                least: [(test_type.to_owned(), 80.0)].into(),
            };
            minimum.for_scores(&verdicts).failures
        };
        assert!(failures("unit").is_empty());
        assert!(failures("doc")[0].contains("doc: no small change was tried"));
    }
}
