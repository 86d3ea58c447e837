//! The tracer: it runs a chart's templates as helm would, and records what each render depended on.
//!
//! It starts no process and reads no file. Nothing that it says is believed until helm has rendered
//! the same; `render` sees to that.

mod bytes;
mod changed;
mod chart_values;
mod context;
mod dialect;
mod eval;
mod format;
mod functions;
mod graph;
mod json;
mod objects;
mod output;
mod program;
mod run;
mod settings;
mod standalone;
mod syntax;
mod time;
mod toml;
mod trace;
mod value;
mod yaml;

pub use changed::{ChangedLine, ChangedLines};
pub use functions::certificate_arguments;
pub use graph::Graph;
pub use objects::Inputs;
pub use program::{ChartPart, File, Program, Tracer};
pub use standalone::evaluate;
pub use trace::{Depends, Place, Stop, TemplateTrace, Trace, ValuePath};

#[cfg(test)]
mod tests;
