//! How many threads a run gets.

use std::num::NonZeroUsize;

/// Below this, starting threads takes longer than they save.
const PARALLEL_INPUT_BYTES: usize = 1 << 20;
/// Each thread costs CPU time and some megabytes, which other jobs of a build could use. So unless the
/// user says otherwise it needs this much input, and past a few the serial solver is all that is left.
const BYTES_PER_THREAD: usize = 3 << 20;
const MAX_USUAL_THREADS: usize = 4;
/// The same as a main thread's, so that the number of threads decides nothing.
const STACK_BYTES: usize = 8 << 20;

/// Sets up rayon's global pool. `chosen` is the value of `--threads`.
pub(crate) fn start(chosen: Option<NonZeroUsize>, input_bytes: usize) {
    let threads = match chosen {
        _ if input_bytes < PARALLEL_INPUT_BYTES => 1,
        Some(chosen) => chosen.get(),
        None => {
            let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
            (input_bytes / BYTES_PER_THREAD).clamp(1, MAX_USUAL_THREADS).min(cores)
        }
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
    // This fails if there is a pool already, which then serves.
    pool.use_current_thread().build_global().ok();
}
