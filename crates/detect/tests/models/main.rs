//! What every method has to do, and what the model file has to withstand.

mod auto;
mod conformance;
mod detectors;
mod file;
mod reduction;
mod rows;
