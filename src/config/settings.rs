//! The command line, settled into what holds for the whole run.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::cells::Cell;
use super::command::Command;
use super::flags::{Flags, ShardOption, ValidatorChoice};
use crate::support::{Pair, Pattern, absolute};

#[derive(Clone)]
pub struct Settings {
    pub command: Command,
    pub paths: Vec<PathBuf>,
    /// `--from` and `--to`.
    pub between: Option<Between>,
    pub matrix_files: Vec<PathBuf>,
    pub selection: Selection,
    pub baseline: BaselineNeed,
    /// The commit to check in place of the working tree.
    pub head: Option<String>,
    pub archives: Vec<PathBuf>,
    pub sources: Vec<PathBuf>,
    pub allow_outside: bool,
    pub allow_programs: bool,
    pub show_secrets: bool,
    pub exhaustive: bool,
    pub use_cache: bool,
    pub helm: Option<PathBuf>,
    pub validator: ValidatorChoice,
    /// The flags that can change an answer, as they would be typed.
    pub flags_to_repeat: Vec<String>,
    /// Whether this is the second look at the targets whose gate the change loosens, with the baseline's.
    pub keeps_old_gate: bool,
    /// Whether it checks one step of a longer range of commits.
    pub is_a_step: bool,
    /// Those that override a matrix file's keys are settled with each file.
    pub(super) flags: Flags,
}

/// What `diff --from --to` compares. Either path may name a published chart instead.
#[derive(Clone)]
pub struct Between {
    /// If there is none, it is the release's own chart.
    pub from: Option<PathBuf>,
    pub to: PathBuf,
    /// The release as which both are rendered.
    pub values_of: Option<Pattern>,
    pub values: Pair<Vec<PathBuf>>,
}

/// Which cells the run is about.
#[derive(Clone)]
pub struct Selection {
    pub patterns: Vec<Pattern>,
    /// Those of `--only-release`.
    pub releases: Vec<Pattern>,
    pub only_changed: bool,
    pub shard: Option<ShardOption>,
    /// Whether the cells, over all shards, are exactly those of the matrix files.
    pub is_whole_matrix: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum BaselineNeed {
    Unused,
    /// The command says more with one, and does without if there is any trouble in finding it.
    Helpful,
    /// The command compares, but outside CI it can do without a repository.
    Wanted,
    Required,
}

impl Settings {
    pub fn new(
        command: Command,
        paths: Vec<PathBuf>,
        between: Option<Between>,
        flags: Flags,
    ) -> Result<Self> {
        ensure!(
            !matches!(command, Command::Accept | Command::SnapshotUpdate)
                || flags.head.is_none() && flags.shard.is_none(),
            "this command writes to the working tree, so it takes neither --head nor --shard"
        );
        ensure!(
            !flags.no_base || !command.only_compares() || between.is_some(),
            "this command only compares, so --no-base leaves it nothing to do"
        );
        for (flag, folders) in [("--archives", &flags.archives), ("--sources", &flags.sources)] {
            if let Some(folder) = folders.iter().find(|folder| !folder.is_dir()) {
                bail!("{flag} names {}, which is not a folder", folder.display());
            }
        }
        let baseline = match command {
            _ if flags.no_base => BaselineNeed::Unused,
            _ if flags.base.is_some() || flags.changed || command.only_compares() => BaselineNeed::Required,
            Command::Check => BaselineNeed::Wanted,
            Command::Wiring | Command::Place => BaselineNeed::Helpful,
            _ => BaselineNeed::Unused,
        };
        Ok(Self {
            command,
            paths,
            between,
            baseline,
            matrix_files: flags.matrix.iter().map(|path| absolute(path)).collect(),
            selection: Selection {
                patterns: flags.cell.clone(),
                releases: flags.only_release.clone(),
                only_changed: flags.changed,
                shard: flags.shard,
                is_whole_matrix: flags.cell.is_empty() && flags.kube_version.is_empty(),
            },
            head: flags.head.clone(),
            archives: flags.archives.iter().map(|folder| absolute(folder)).collect(),
            sources: flags.sources.iter().map(|folder| absolute(folder)).collect(),
            allow_outside: flags.allow_outside,
            allow_programs: flags.allow_programs,
            show_secrets: flags.show_secrets,
            exhaustive: flags.exhaustive,
            use_cache: !flags.no_cache,
            helm: flags.helm.clone(),
            validator: flags.validator,
            flags_to_repeat: flags.that_change_answers(),
            keeps_old_gate: false,
            is_a_step: false,
            flags,
        })
    }

    pub fn with_old_gate(&self) -> Self {
        Self { keeps_old_gate: true, ..self.clone() }
    }

    /// The same for what changed from one commit to another, or to the working tree.
    pub fn for_step(&self, base: &str, head: Option<String>) -> Self {
        Self {
            selection: Selection { only_changed: true, shard: None, ..self.selection.clone() },
            flags: Flags { base: Some(base.to_owned()), ..self.flags.clone() },
            head,
            is_a_step: true,
            ..self.clone()
        }
    }

    /// Whether it is for this run to find the snapshots that nothing uses.
    pub fn sees_all_snapshots(&self) -> bool {
        let Selection { is_whole_matrix, releases, shard, .. } = &self.selection;
        (self.command == Command::Check || self.command.is_about_snapshots())
            && *is_whole_matrix
            && releases.is_empty()
            && shard.is_none_or(|shard| shard.index == 1)
    }
}

impl Selection {
    pub fn has(&self, cell: &Cell) -> bool {
        self.patterns.is_empty() || self.patterns.iter().any(|pattern| cell.matches(pattern))
    }
}
