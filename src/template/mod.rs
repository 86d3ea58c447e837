//! The tracer: it runs a chart's templates as helm would, and records what each render depended on.
//!
//! It starts no process and reads no file. `render` holds it against each of helm's renders, and stops
//! believing it about a chart once they disagree.

mod bytes;
mod chart;
mod dialect;
mod eval;
pub mod functions;
pub mod runtime;
pub mod syntax;
mod trace;

#[cfg(test)]
mod tests;

pub use chart::changed::{ChangedLine, ChangedLines};
pub use chart::program::{ChartPart, File, Program, Tracer, without_chart};
pub use eval::chart_values::known_as;
pub use eval::objects::Inputs;
pub use eval::run::Prepared;
pub use eval::standalone::evaluate;
pub use functions::{Wish, certificate_arguments, wishes};
pub use trace::{Depends, Log, Place, Stop, TemplateTrace, Trace, ValuePath};
