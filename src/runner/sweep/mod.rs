//! A job over a grid of settings, into a folder with a file for each point.

mod axis;
mod extension;
mod folder;
pub mod grid;
mod inputs;
mod plan;
pub mod quantities;
mod row;
pub mod run;
mod series;
pub mod share;
pub mod state;
pub mod study;
mod summary;
pub mod table;
