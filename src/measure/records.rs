//! Carries what is known of tests between a build's runs and the analysis.

use super::Search;
use super::baseline::Baselines;
use super::trial::Roster;
use crate::build::Builder;
use crate::exec::{Slot, Test, TestId, TestStatus};
use crate::results::analysis::{Evidence, TestRecord};
use crate::source::scan::{Excerpts, Inventory, fingerprint};

/// The tests, as their unchanged runs show them.
pub fn test_records(
    inventory: &Inventory,
    tests: &[Test],
    baselines: &Baselines,
) -> Vec<TestRecord> {
    let mut excerpts = Excerpts::new(inventory);
    let mut records = Vec::with_capacity(tests.len());
    for (test, baseline) in tests.iter().zip(&baselines.by_test) {
        records.push(TestRecord {
            name: test.name.clone(),
            package: test.package.clone(),
            target: test.target.clone(),
            test_type: test.test_type.clone(),
            place: test.place.clone(),
            lines: test.lines,
            text: test
                .place
                .as_ref()
                .and_then(|place| excerpts.at(place, test.lines))
                .map(|text| fingerprint(&text)),
            source: None,
            seconds: baseline.duration.as_micros() as f64 / 1e6,
            breadth: baseline.breadth,
            status: baseline.status.plain(),
            has_collided: baseline.collided,
            footprint: baseline.footprint.without_reads(),
            obstacle: baseline.status.obstacle(),
        });
    }
    records
}

/// A roster that distrusts from the start the tests that `records` distrust.
pub fn roster<'a>(
    builder: &Builder<'a>,
    tests: &'a [Test],
    baselines: &'a Baselines,
    search: Search,
    records: &[TestRecord],
) -> Roster<'a> {
    let mut roster = Roster::new(
        tests,
        baselines,
        builder.running.support,
        search,
        &builder.project.inventory,
    );
    for (id, record) in TestId::over(records) {
        if record.status == TestStatus::Flaky {
            roster.mark_flaky(id);
        }
        roster[id].has_collided = record.has_collided;
    }
    roster
}

/// Notes in `records` which tests the trials have come to distrust.
pub fn learn_distrust(records: &mut [TestRecord], roster: &Roster) {
    for (id, record) in TestId::over(records) {
        record.status = roster.status(id);
        record.has_collided = roster[id].has_collided;
    }
}

/// The tests that reach a slot, with no outcome yet.
pub fn reach_of(slot: Slot, baselines: &Baselines) -> Evidence {
    let reach = baselines
        .reach
        .get(&slot)
        .into_iter()
        .flatten()
        .map(|(test, _)| *test)
        .collect();
    Evidence {
        reach,
        ..Evidence::default()
    }
}
