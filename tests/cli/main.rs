//! The `elbo` program and the library behind it, end to end, on data that the tests make.

mod anomalies;
mod commands;
mod damage;
mod data;
mod exact;
mod false_alarms;
mod limits;
mod maths;
mod mixed;
mod old_files;
mod optimiser;
mod pictures;
#[cfg(unix)]
mod process;
mod pytorch;
mod recipes;
mod resume;
mod schedules;
mod starting_from;
mod streams;
mod support;
mod tables;
mod training;
mod tuning;
mod usage;
