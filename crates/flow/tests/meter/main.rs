//! The meter on small streams of frames that the tests build.

mod clocks;
mod connections;
mod counted;
mod frames;
mod layers;
mod names;
mod pairing;
mod properties;
mod statistics;
