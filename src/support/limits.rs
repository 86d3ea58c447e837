//! Bounds on input, set well above real use. `docs/limits.md` lists them.

/// Bytes in one YAML document. The API server stores at most about 1.5 MiB.
pub const DOCUMENT_BYTES: usize = 32 << 20;
/// Levels of nesting in a document or a template expression.
pub const NESTING: usize = 128;
/// Bytes that the aliases of one document may expand to.
pub const ALIAS_BYTES: usize = 16 << 20;
/// Bytes in one file, in one chart, or on one output stream of a child process.
pub const STREAM_BYTES: usize = 256 << 20;
/// Maps, lists and scalars in one file or render, aliases expanded.
pub const VALUES: usize = 2_000_000;
/// Symlinks followed below one folder, where a few can multiply.
pub const SYMLINKS: usize = 10_000;
/// Cells in one matrix.
pub const CELLS: usize = 20_000;
/// Releases that one source deploys.
pub const RELEASES: usize = 20_000;
/// Levels of subcharts, and of charts that deploy others.
pub const SUBCHART_DEPTH: usize = 16;
/// Steps in the tracer's evaluation of a chart. kube-prometheus-stack takes about a hundredth.
pub const TEMPLATE_STEPS: usize = 10_000_000;
/// Levels of blocks, calls and includes in that evaluation.
pub const TEMPLATE_DEPTH: usize = 600;
/// Bytes of text and values that it may make.
pub const TEMPLATE_BYTES: usize = 256 << 20;
/// Steps in the proof about one chart, in reading one of its templates or helpers, and in comparing one field.
pub const PROOF_STEPS: usize = 50_000_000;
pub const PROOF_STEPS_OF_A_TEMPLATE: usize = 6_000_000;
pub const PROOF_STEPS_OF_A_HELPER: usize = 400_000;
pub const PROOF_STEPS_OF_A_FIELD: usize = 300_000;
/// Levels in one of its expressions.
pub const PROOF_DEPTH: u16 = 1_000;
/// Nodes in the pools of one cluster.
pub const NODES: usize = 10_000;
/// Replicas of one workload that are placed; of more, nothing is decided.
pub const REPLICAS: usize = 10_000;
/// Recursion as deep as the limits allow must fit, in a debug build too.
pub const STACK_BYTES: usize = 32 << 20;
