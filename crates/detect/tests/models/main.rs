//! What every method has to do, and what the model file has to withstand.

mod auto;
mod conformance;
mod file;
mod rows;
