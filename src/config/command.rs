//! What each command asks of a run.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    Check,
    Accept,
    Diff,
    RawDiff,
    Validate,
    List,
    Render,
    SnapshotCheck,
    SnapshotUpdate,
    Wiring,
    Coverage,
    Place,
}

impl Command {
    /// The subcommand that repeats it without writing anything.
    pub fn name(self) -> &'static str {
        match self {
            Self::Check | Self::Accept => "check",
            Self::Diff | Self::RawDiff => "diff",
            Self::Validate => "validate",
            Self::List => "list",
            Self::Wiring => "wiring",
            Self::Coverage => "coverage",
            Self::Place => "place",
            Self::Render => "render",
            Self::SnapshotCheck | Self::SnapshotUpdate => "snapshot check",
        }
    }

    pub fn compares(self) -> bool {
        self == Self::Check || self.only_compares()
    }

    /// Whether it has nothing to do without a baseline.
    pub fn only_compares(self) -> bool {
        matches!(self, Self::Diff | Self::RawDiff | Self::Accept)
    }

    pub fn needs_schemas(self) -> bool {
        matches!(self, Self::Check | Self::Accept | Self::Validate | Self::List)
    }

    pub fn is_about_snapshots(self) -> bool {
        matches!(self, Self::SnapshotCheck | Self::SnapshotUpdate)
    }
}
