//! Drives the real binary in scratch folders, with tiny encoders and a generated corpus.

mod audit;
mod cache;
mod errors;
mod faults;
mod hub;
mod init;
mod lab;
mod mean_teacher;
mod own_data;
mod projects;
mod reading;
mod slurm;
mod snapshots;
mod stored;
mod sweeps;
mod training;
mod vocabularies;
