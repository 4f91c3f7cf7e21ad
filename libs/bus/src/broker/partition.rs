//! The queues of readings and runs can be cut into partitions by group. Consumers of different
//! partitions then lock different groups, and the broker spreads them over its cores and nodes.
//!
//! Any partition may carry any group, and the runs come out the same. So they share the queues for
//! retries and parking, from which a message returns to the first.

use contracts::Queue;
use platform::Runtime;

pub fn name(queue: Queue, number: u32) -> String {
    if number == 1 { queue.name.to_owned() } else { format!("{}-{number}", queue.name) }
}

/// The names of a queue's partitions. There is at least one.
pub fn names(runtime: &Runtime, queue: Queue) -> impl Iterator<Item = String> + use<> {
    let count = if queue.is_partitioned() { runtime.partitions } else { 1 };
    (1..=count).map(move |number| name(queue, number))
}
