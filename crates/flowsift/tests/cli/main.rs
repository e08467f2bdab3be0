//! Tests that run the program as a user would. Those in `extra` need public data and other
//! tools, and run only with `--ignored`.

mod generated;
mod program;
