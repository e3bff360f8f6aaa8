//! How work meets the machine: threads, SIMD, memory.

#[macro_use]
pub mod simd;
pub mod forced;
mod job;
pub mod math;
pub mod memory;
mod sheet;
mod sifting;
mod sorting;
mod sync;
mod tally;

pub use job::{Job, alone, append, join, spans, tabulate, threads};
pub use sheet::{Octet, Sheet};
pub use sync::{Bound, Lazy};
pub use tally::{Tally, add_up, tally, ways};
