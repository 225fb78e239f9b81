//! Built through sccache, which must be on the `PATH`. A macro hides that a test needs `rows` in a constant.

pub const fn rows(beads: usize) -> usize { //~ integration=skipped
    beads / 10
}

pub fn beads(rows: u32) -> u32 { //~ integration=checked
    trace(rows);
    rows * 10
}

fn trace(rows: u32) { //~ integration=unchecked
    eprintln!("{rows} rows");
}
