//! The command line.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand};

use super::output::Output;
use crate::config::Flags;
use crate::support::Pattern;

const EXIT_STATUS: &str = "Exit status: 0 pass, 1 the chart failed, 2 chartproof could not do its job.";

/// Proves what a change to a Helm chart does to the people who run it, and to where their pods land
#[derive(Parser)]
#[command(name = "chartproof", version, after_help = EXIT_STATUS, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Action,
}

#[derive(Subcommand)]
pub enum Action {
    /// The gate: render, lint, validate, and compare with the baseline
    Check {
        #[command(flatten)]
        run: Run,
        /// Name the commit that brought each failure
        #[arg(long, conflicts_with = "no_base", help_heading = "Baseline")]
        blame: bool,
    },
    /// Only compare with the baseline, or compare two paths or published charts
    #[command(group = ArgGroup::new("old").multiple(true))]
    Diff {
        #[command(flatten)]
        run: Run,
        /// The old chart, kustomization or manifests; or oci://HOST/CHART:VERSION, or REPO/CHART@VERSION. Needs no git
        #[arg(long, value_name = "PATH", group = "old", requires = "to", help_heading = "Baseline")]
        #[arg(conflicts_with_all = ["paths", "base", "head", "changed"])]
        from: Option<PathBuf>,
        /// The new one
        #[arg(long, value_name = "PATH", requires = "old", help_heading = "Baseline")]
        #[arg(conflicts_with_all = ["paths", "base", "head", "changed"])]
        to: Option<PathBuf>,
        /// Render both as this Flux, Argo CD or helmfile release of the repository; its own chart is the default for --from
        #[arg(long, value_name = "RELEASE", group = "old", requires = "to", help_heading = "Baseline", value_parser = Pattern::new)]
        values_of: Option<Pattern>,
        /// A values file for the old chart alone; `-f` comes after it
        #[arg(long, value_name = "FILE", requires = "old", help_heading = "Baseline")]
        from_values: Vec<PathBuf>,
        /// The same for the new one
        #[arg(long, value_name = "FILE", requires = "old", help_heading = "Baseline")]
        to_values: Vec<PathBuf>,
        /// Show a line diff of helm's text, with only random values and secrets masked
        #[arg(long, help_heading = "Output")]
        raw: bool,
    },
    /// Validate manifest files; `-` is standard input
    #[command(mut_arg("paths", |arg| arg.required(true).value_name("FILE").help("Manifest files or folders")))]
    Validate(Run),
    /// List the cells
    List(Run),
    /// Print one cell's normalised manifests
    Render {
        #[command(flatten)]
        selection: Selection,
        /// Print the helm command instead
        #[arg(long, help_heading = "Output")]
        command: bool,
    },
    /// Check, update or review stored renders
    #[command(subcommand)]
    Snapshot(SnapshotAction),
    /// Record the present gated changes as intended
    Accept {
        /// Why they are intended, for the reviewer
        #[arg(long, value_name = "TEXT")]
        reason: String,
        #[command(flatten)]
        selection: Selection,
    },
    /// Show which scheduling value reaches which workload
    Wiring(Run),
    /// Show the templates and scheduling values that no cell exercises
    Coverage(Run),
    /// Show where the pods can run
    Place(Run),
    /// Merge JSON reports, such as those of shards, and print them in any format
    Report {
        /// JSON reports; `-` is standard input
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
    /// Write a matrix file for the charts here; overwrites nothing
    Init {
        /// Write cases that between them render every template, and keep snapshots of them
        #[arg(long)]
        cover: bool,
        /// Also write a GitHub workflow
        #[arg(long, alias = "github")]
        workflow: bool,
        /// The action that the workflow uses [default: this release's]
        #[arg(long, value_name = "OWNER/REPO@REF")]
        action: Option<String>,
        #[command(flatten)]
        selection: Selection,
    },
    /// Compare the tracer with helm on each chart, and time both
    #[command(hide = true)]
    Agree(Selection),
    /// Edit each chart by machine, and look for a proof that is wrong
    #[command(hide = true)]
    Soundness {
        #[arg(long, default_value_t = 20)]
        edits: usize,
        #[arg(long, default_value_t = 0)]
        seed: u64,
        #[command(flatten)]
        selection: Selection,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Print what each rule finds, with an example
    Rules,
    /// Print the JSON Schema of the matrix file or of the JSON report
    Schema { of: Schema },
    /// Show or clear the cache
    Cache {
        #[command(subcommand)]
        action: Option<CacheAction>,
        /// The same as `cache clear`
        #[arg(long)]
        clear: bool,
    },
}

#[derive(Subcommand)]
pub enum SnapshotAction {
    /// Compare the renders with their snapshots; never writes
    Check(Run),
    /// Write the snapshots, and remove orphans
    Update(Run),
    /// Accept, reject or skip each change
    Review(Run),
}

#[derive(clap::ValueEnum, Clone)]
pub enum Schema {
    Matrix,
    Report,
}

#[derive(Subcommand, PartialEq)]
pub enum CacheAction {
    /// Print its folder and size
    #[command(alias = "info")]
    Show,
    /// Remove every entry
    #[command(alias = "clean")]
    Clear,
}

#[derive(Args, Clone)]
pub struct Selection {
    /// Charts, kustomizations, manifests or helmfiles [default: chartproof.yaml, else matrix/*.yaml, else the charts and releases below this folder]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub output: Output,
}
