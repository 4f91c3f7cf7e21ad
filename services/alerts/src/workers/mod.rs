pub mod follow_up;
pub mod observations;
pub mod replicas;
mod silence;
