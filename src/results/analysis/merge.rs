//! Joins the shards of one run.

use anyhow::{Context, Result, bail};

use super::{Analysis, TestRecord};
use crate::source::TestKey;

/// Each shard comes with its file's name, for errors. A test that one shard distrusts is distrusted in all.
pub fn merge(shards: Vec<(String, Analysis)>) -> Result<Analysis> {
    check(&shards)?;
    let mut shards = shards.into_iter().map(|(_, shard)| shard);
    let mut whole = shards.next().context("there is nothing to merge")?;
    for shard in shards {
        whole.functions.extend(shard.functions);
        whole.sources.extend(shard.sources);
        whole.not_compiled.extend(shard.not_compiled);
        for (test, other) in whole.tests.iter_mut().zip(shard.tests) {
            test.status = test.status.max(other.status);
        }
    }
    whole.sort_functions();
    whole.scope.shard = None;
    whole.new_gaps.clear();
    Ok(whole)
}

fn check(shards: &[(String, Analysis)]) -> Result<()> {
    let Some((first_name, first)) = shards.first() else {
        return Ok(());
    };
    let mut names = std::collections::BTreeMap::new();
    let count = first.scope.shard.map_or(0, |shard| shard.count);
    for (name, analysis) in shards {
        let shard = analysis.scope.shard.with_context(|| {
            format!("`{name}` is not the report of a shard\nhelp: make each with `--shard K/N`")
        })?;
        let differences = [
            (shard.count != count, "the number of shards"),
            (
                analysis.tool_version != first.tool_version,
                "the release of cargo-discover",
            ),
            (
                analysis.scope.fingerprint != first.scope.fingerprint,
                "their sources or flags",
            ),
            (
                test_keys(analysis) != test_keys(first) || analysis.test_types != first.test_types,
                "their tests",
            ),
        ];
        if let Some((_, what)) = differences.into_iter().find(|(differs, _)| *differs) {
            bail!(
                "`{name}` and `{first_name}` differ in {what}\nhelp: run every shard on the same commit, with the same flags"
            );
        }
        if analysis.is_partial {
            bail!(
                "`{name}` is from an interrupted run\nhelp: run shard {}/{count} again",
                shard.index
            );
        }
        if let Some(earlier) = names.insert(shard.index, name) {
            bail!(
                "`{earlier}` and `{name}` are both shard {}/{count}\nhelp: give each shard once",
                shard.index
            );
        }
    }
    let missing: Vec<String> = (1..=count)
        .filter(|index| !names.contains_key(index))
        .take(20)
        .map(|index| format!("{index}/{count}"))
        .collect();
    if !missing.is_empty() {
        bail!(
            "missing shard {}\nhelp: give the JSON report of every shard",
            missing.join(", ")
        );
    }
    Ok(())
}

fn test_keys(analysis: &Analysis) -> Vec<TestKey> {
    analysis.tests.iter().map(TestRecord::key).collect()
}
