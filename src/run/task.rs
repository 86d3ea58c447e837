//! What each command asks of a run.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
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

impl Task {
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

    /// Whether it runs every check that the matrix asks for.
    pub fn is_gate(self) -> bool {
        matches!(self, Self::Check | Self::Accept)
    }

    pub fn compares(self) -> bool {
        self == Self::Check || self.only_compares()
    }

    /// Whether it has nothing to do without a baseline.
    pub fn only_compares(self) -> bool {
        matches!(self, Self::Diff | Self::RawDiff | Self::Accept)
    }

    /// Whether it says more with a baseline, but can do without.
    pub fn likes_baseline(self) -> bool {
        matches!(self, Self::Wiring | Self::Place)
    }

    pub fn validates(self) -> bool {
        self.is_gate() || self == Self::Validate
    }

    pub fn needs_schemas(self) -> bool {
        self.validates() || self == Self::List
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Accept | Self::SnapshotUpdate)
    }
}
