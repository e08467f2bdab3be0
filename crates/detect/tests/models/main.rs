//! What every method has to do, and what the model file has to withstand.

mod auto;
mod conformance;
mod detectors;
mod file;
mod rate_rad;
mod reduction;
mod rows;
mod traffic;
