//! Tests of setting up a unit and sending its readings.

mod datasets;
mod existing_clients;
mod groups;
mod telemetry;
