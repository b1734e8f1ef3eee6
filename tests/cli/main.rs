//! Drives the real binary in scratch folders, with tiny encoders and a generated corpus.

mod audit;
mod cache;
mod errors;
mod faults;
mod lab;
mod own_data;
mod snapshots;
mod training;
