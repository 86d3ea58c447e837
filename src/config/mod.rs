//! Settles the flags and each matrix file, once, into checked values and cells.

mod cells;
mod clusters;
mod command;
mod file;
mod files;
mod flags;
mod gate;
mod many;
mod matrix;
mod noise;
mod parse;
mod settings;
mod settle;
mod severities;
mod shorthand;
mod values;

pub use cells::{Cell, ExpandedCase};
pub use clusters::{PlacementRule, Pool};
pub use command::Command;
pub use file::{
    BaselineSection, BaselineValues, CoverageSection, Expectation, Lint, MatrixFile, WiringSection,
};
pub use files::Files;
pub use flags::{Flags, ShardOption, ValidatorChoice};
pub use matrix::{Library, Matrix, NamedProgram, RELEASE_SNAPSHOTS};
pub use noise::{NoiseRule, NoiseRules};
pub use settings::{BaselineNeed, Between, Selection, Settings};
pub use severities::Severities;
pub use values::{Layer, Role, Setting};
