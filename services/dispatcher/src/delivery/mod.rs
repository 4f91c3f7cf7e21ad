mod attempt;
mod limits;
mod outcome;
mod retry;
pub mod worker;
