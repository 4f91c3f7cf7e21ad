//! Balances over time: what one moment adds to a period's totals, and a kiln's whole cycle.

pub mod cycle;
pub mod moment;
