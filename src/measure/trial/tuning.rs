//! Every tuned number of the trials, with its reason.
//!
//! Those of the first two parts decide what counts as evidence. The rest only decide how soon it comes.

use std::time::Duration;

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// A bound that grows with what the unchanged test needed: so many times that, and so much more.
pub struct Allowance<T>(pub u32, pub T);

// When failures are a notice.

/// How likely the failures may be by chance, for a test that has given no reason for doubt.
pub const USUAL_BAR: f64 = 0.01;
/// The same for one that has, and for all once any test has been flaky.
pub const STRICT_BAR: f64 = 0.0005;
/// Threads or random inputs can take a test past the function on one run and not on the next.
pub const MOST_MISSES: u32 = 4;
/// After this many passes with the replacement, a test that has also failed with it gives no evidence.
pub const MOST_WAVERS: u32 = 5;
/// The unchanged runs that a test owes once it has given two results for the same code. They show whether it is flaky.
pub const RUNS_TO_CLEAR: u32 = 12;

// When a test would never end.

/// How many times its unchanged work it must have done. A lost cache can cost hundreds of times, and still pass.
pub const ENDLESS_FACTOR: u32 = 1_000;
/// How long it must have gone on, since a thousand times next to nothing is soon over.
pub const ENDLESS_TIME: Allowance<Duration> = Allowance(10, ms(1_000));
/// The same once the function's other replacement is noticed, so that no ratio or gate rests on this one.
pub const ENDLESS_TIME_OF_SECOND: Allowance<Duration> = Allowance(10, ms(100));
/// What the start of a process costs at most. The rest of a test's processor time is its work.
pub const START_UP: Duration = ms(4);
pub const ENDLESS_BYTES: Allowance<u64> = Allowance(4, 1 << 30);
pub const ENDLESS_TASKS: Allowance<u64> = Allowance(4, 200);

// How long to wait.

/// The most processor time that we spend to see the factor reached by the clock.
pub const LONGEST_PROOF: Duration = ms(4_000);
/// A test that sleeps for longer is too slow. It holds no processor meanwhile.
pub const PATIENT_TIME: Allowance<Duration> = Allowance(10, ms(5_000));
/// A long test that cannot be shown to be endless gets no more than this, since ten times its time would be minutes.
pub const SLOW_TIME: Allowance<Duration> = Allowance(3, ms(3_000));
/// A first run only looks for a prompt result. One that meets these is put off, and not judged.
pub const HASTY_TIME: Allowance<Duration> = Allowance(3, ms(400));
pub const HASTY_PROCESSOR_TIME: Allowance<Duration> = Allowance(2, ms(20));
pub const HASTY_HITS: Allowance<u64> = Allowance(100, 1_000);
pub const HASTY_BYTES: Allowance<u64> = Allowance(2, 256 << 20);
/// After a hang, other tests get one part in this many of what waiting for it would take, to fail promptly. That is cheaper,
/// and tells the user more.
pub const SHARE_BEFORE_WAITING: u32 = 8;
/// Once this many tests are too slow with one replacement, no further hang of it is waited for.
pub const MOST_TOO_SLOW: usize = 2;

// The order of the work.

/// The likeliest tests get a process each, since one of them usually fails.
pub const FIRST_ALONE: usize = 2;
/// Up to this many tests of a function may each happen to get a process, so they are also run together once.
pub const MOST_ALONE: usize = 8;
/// A test gains little from sharing a process if it takes this many times as long as starting one.
pub const SLOW_TEST: u32 = 8;
/// The processor time, and the time by the clock, up to which a test joins a company all the same.
pub const LIGHT_TEST: (Duration, Duration) = (ms(8), ms(250));
/// Tests whose times are within this factor count as equally fast, so that noise does not change who is asked.
pub const SPEED_STEP: (Duration, u128) = (ms(4), 4);
/// An unchanged run is put off by this, so that it serves many failures, or another run's pass makes it needless.
pub const CONTROL_DELAY: Allowance<Duration> = Allowance(4, ms(30));
/// How many unchanged runs of one test may go on at once, on processors that would be idle.
pub const MOST_CONTROLS: u32 = 4;
/// How many times its cost the tests still to ask must take, for an optimised build to pay. Many are never asked.
pub const WORTH_OPTIMISING: u32 = 4;
/// The most that a call of the workspace's own code is taken to cost. The rest of a test's time goes elsewhere.
pub const TIME_OF_A_CALL: Duration = Duration::from_micros(5);
/// How often progress is shown, and an idle worker looks for a free processor.
pub const PROGRESS_EVERY: Duration = ms(400);
pub const IDLE_CHECK_EVERY: Duration = ms(25);

impl Allowance<Duration> {
    pub fn of(&self, unchanged: Duration) -> Duration {
        unchanged * self.0 + self.1
    }
}

impl Allowance<u64> {
    pub fn of(&self, unchanged: u64) -> u64 {
        unchanged * u64::from(self.0) + self.1
    }
}
