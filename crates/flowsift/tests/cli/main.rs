//! Tests that run the program as a user would. Those in `extra` need public data and other
//! tools, and run only with `--ignored`.

mod applications;
mod captures;
mod comparing;
#[cfg(unix)]
mod controller;
mod exports;
mod extra;
mod generated;
mod inputs;
mod inspecting;
mod log_files;
mod log_formats;
mod loggers;
mod mapping;
mod naming;
mod networks;
mod outputs;
mod payments;
mod program;
mod rate_rad;
mod row_rules;
mod scanning;
mod traffic_models;
mod training;
mod unusual_rows;
#[cfg(unix)]
mod watching;
