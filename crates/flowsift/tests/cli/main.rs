//! Tests that run the program as a user would. Those in `extra` need public data and other
//! tools, and run only with `--ignored`.

mod captures;
mod extra;
mod generated;
mod inputs;
mod outputs;
mod program;
mod scanning;
