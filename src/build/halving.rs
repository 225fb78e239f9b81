//! Finds the edits that break a build or a test, when nothing says which they are.

use super::instrument::Plan;
use anyhow::Result;

/// Each try is a build. What is still in doubt after this many is left out too.
const MOST_TRIES: usize = 40;

/// Takes as few of the `suspects` out of the plan as it needs for `works` to hold, and returns those. Returns none, and
/// leaves the plan as it is, if it does not work even without them all.
pub fn take_out_culprits(
    plan: &mut Plan,
    suspects: &[usize],
    works: &mut dyn FnMut(&mut Plan) -> Result<bool>,
) -> Result<Vec<usize>> {
    let before = plan.repairs();
    let leave_out = |plan: &mut Plan, sites: &[usize]| {
        plan.set_repairs(&before);
        for at in sites {
            plan.sites[*at].form = plan.sites[*at].forms.len() - 1;
        }
    };
    let culprits = find(suspects, &mut |sites| {
        leave_out(plan, sites);
        works(plan)
    })?;
    leave_out(plan, &culprits);
    Ok(culprits)
}

/// `works_without` is known to be false for none of them.
fn find(
    suspects: &[usize],
    works_without: &mut dyn FnMut(&[usize]) -> Result<bool>,
) -> Result<Vec<usize>> {
    if suspects.is_empty() || !works_without(suspects)? {
        return Ok(Vec::new());
    }
    let mut culprits = Vec::new();
    let mut open: Vec<&[usize]> = Vec::new();
    let mut guilty = Some(suspects);
    for _ in 0..MOST_TRIES {
        match guilty.take() {
            Some([only]) => culprits.push(*only),
            Some(part) => open.extend(part.chunks(part.len().div_ceil(2))),
            None => {}
        }
        let Some(part) = open.pop() else { break };
        if !works_without(&[open.concat(), culprits.clone()].concat())? {
            guilty = Some(part);
        }
    }
    culprits.extend(open.into_iter().chain(guilty).flatten());
    Ok(culprits)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(guilty: &[usize], count: usize) -> Vec<usize> {
        let mut found = find(&Vec::from_iter(0..count), &mut |out| {
            Ok(guilty.iter().all(|it| out.contains(it)))
        })
        .unwrap();
        found.sort();
        found
    }

    #[test]
    fn only_the_culprits_are_taken_out() {
        assert_eq!(found(&[0], 1), [0]);
        assert_eq!(found(&[617], 1_000), [617]);
        assert_eq!(found(&[3, 4, 90], 100), [3, 4, 90]);
    }

    #[test]
    fn nothing_is_taken_out_if_the_cause_lies_elsewhere() {
        assert!(found(&[100], 100).is_empty());
    }

    #[test]
    fn after_too_many_tries_the_rest_is_left_out_too() {
        let guilty = Vec::from_iter((0..1_000).step_by(7));
        let found = found(&guilty, 1_000);
        assert!(guilty.iter().all(|it| found.contains(it)) && found.len() < 1_000);
    }
}
