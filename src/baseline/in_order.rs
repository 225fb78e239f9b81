//! Finds the tests that fail alone, but pass when the suite runs as `cargo test` runs it.

use anyhow::Result;

use super::{Baseline, BaselineStatus, reading};
use crate::executor::{Executor, Worker};
use crate::model::{DOC, Launch, PassRule, Test};
use crate::suite::TestArguments;

pub fn find_dependent_tests(
    tests: &[Test],
    baselines: &mut [Baseline],
    arguments: &TestArguments,
    executor: &Executor,
    worker: &mut Worker,
) -> Result<()> {
    // In the order of their names first, and then all at once.
    for threads in [Some("--test-threads=1".to_owned()), None] {
        let is_failing = |at: &usize| matches!(baselines[*at].status, BaselineStatus::Failing(_));
        let failing: Vec<usize> = (0..tests.len()).filter(is_failing).collect();
        let Some(&last) = failing.last() else { break };

        let whole: Vec<String> =
            arguments.selection().into_iter().chain(threads).chain(["--format=pretty".to_owned()]).collect();
        let mut steps: Vec<(&Launch, Vec<String>)> = Vec::new();
        let mut step_of = Vec::new();
        for (at, test) in tests[..=last].iter().enumerate() {
            let is_same_executable = steps.last().is_some_and(|(launch, _)| launch.command == test.launch.command);
            match test.pass_rule {
                PassRule::Summary if is_same_executable => {}
                PassRule::Summary => steps.push((&test.launch, whole.clone())),
                _ if test.target == DOC && !is_failing(&at) => {}
                _ => steps.push((&test.launch, test.arguments.clone())),
            }
            step_of.push(steps.len().saturating_sub(1));
        }
        let runs = executor.run_in_sequence(worker, &steps)?;
        for at in failing {
            let (test, run) = (&tests[at], &runs[step_of[at]]);
            let passed = match test.pass_rule {
                PassRule::Summary => passed_among_others(&test.name, &run.output),
                pass_rule => reading::passed(pass_rule, run),
            };
            if passed {
                baselines[at].status = BaselineStatus::NeedsEarlierTest;
            }
        }
    }
    Ok(())
}

/// A child's output can land inside a test's own line, so this goes by the closing list of failures.
fn passed_among_others(name: &str, output: &str) -> bool {
    let failures = output.rsplit_once("\nfailures:\n").map_or("", |(_, list)| list);
    output.contains("test result: ")
        && output.contains(&format!("test {name} "))
        && !failures.lines().any(|line| line.trim() == name)
}

#[cfg(test)]
mod tests {
    use super::passed_among_others;

    #[test]
    fn a_test_passes_if_it_ran_and_is_not_among_the_failures() {
        let output = "test a ... ok\ntest b ... FAILED\n\nfailures:\n    b\n\ntest result: FAILED.";
        assert_eq!(["a", "b", "c"].map(|name| passed_among_others(name, output)), [true, false, false]);
        assert!(!passed_among_others("a", "test a ... "));
    }
}
