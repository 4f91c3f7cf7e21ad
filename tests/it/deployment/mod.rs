//! The files for Compose, Kubernetes, Prometheus and Grafana, and other people's tools against the
//! running program. They need conda-forge, so `make deployment` runs them.

mod compose;
mod kubernetes;
mod prometheus;
mod schemathesis;
mod traces;
