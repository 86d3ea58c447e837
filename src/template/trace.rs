//! What an evaluation gives: each template's text, and what that depended on.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use crate::manifest::FieldPath;
use crate::support::Digest;

/// A path in the top chart's values.
pub type ValuePath = Arc<FieldPath>;

/// A line of one of the chart's files, which `Program::file` knows by its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub file: u32,
    pub line: u32,
}

bitflags::bitflags! {
    /// What a template's text can depend on, besides the chart and its values.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Depends: u16 {
        const VERSION = 1;
        /// It asked whether an API is served.
        const APIS = 1 << 1;
        /// It went through the whole list of APIs.
        const API_LIST = 1 << 2;
        const PHASE = 1 << 3;
        const CHANCE = 1 << 4;
        const CLOCK = 1 << 5;
        /// The order of a map's keys.
        const ORDER = 1 << 6;
        /// A random value has so few outcomes that two renders may well agree.
        const FEW_OUTCOMES = 1 << 7;
        /// It changed a map that later templates can see.
        const SHARES = 1 << 8;

        const CLUSTER = Self::VERSION.bits() | Self::APIS.bits() | Self::API_LIST.bits();
        const VARIES = Self::CHANCE.bits() | Self::CLOCK.bits() | Self::ORDER.bits();
    }
}

/// Why an evaluation ended early.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// Helm would fail here too.
    Fails(String),
    /// A limit was passed, or the template does what we cannot follow. Helm may well go on.
    Beyond(String),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Fails(message) | Self::Beyond(message)) = self;
        f.write_str(message)
    }
}

#[derive(Clone, Default)]
pub struct Trace {
    /// In the order in which helm runs them. If there is a stop, the last is the one that stopped.
    pub templates: Vec<Arc<TemplateTrace>>,
    pub stop: Option<(Option<Place>, Stop)>,
    /// The subcharts that are switched on, and the chart itself, by their numbers.
    pub(super) enabled: Vec<bool>,
    /// The `condition`s and `tags` that were looked up to decide that.
    pub switches: Vec<ValuePath>,
    /// How much work it was.
    pub steps: usize,
}

pub struct TemplateTrace {
    pub file: u32,
    pub text: String,
    pub depends: Depends,
    /// Of the text, and of which statements ran.
    pub digest: Digest,
    pub log: Log,
    /// One for each line of the text, if the trace is detailed.
    pub lines: Vec<PrintedLine>,
}

/// What happened while one template ran, with the helpers that it called.
#[derive(Default)]
pub struct Log {
    /// The statements that ran, by their numbers in the program, in order and each once.
    pub ran: Vec<u32>,
    /// The APIs that it asked about.
    pub apis: BTreeSet<String>,
    /// Each call of `lookup`, with its API version, kind, namespace and name.
    pub lookups: Vec<(Place, [String; 4])>,
    /// Where it read `.Release.Revision`.
    pub revisions: Vec<Place>,
    /// What it read through `.Files`.
    pub files: BTreeSet<(Place, u32)>,
    /// Whether it stopped on purpose, with `fail` or `required`.
    pub refuses: bool,
    /// The following are kept only in a detailed trace.
    pub reads: Vec<Read>,
    pub uses: Vec<Use>,
    pub branches: Vec<Branch>,
}

impl Log {
    /// Whether it says no more than which statements ran.
    pub fn has_only_statements(&self) -> bool {
        let Self { ran: _, apis, lookups, revisions, files, refuses, reads, uses, branches } = self;
        [apis.len(), lookups.len(), revisions.len(), files.len(), reads.len(), uses.len(), branches.len()]
            == [0; 7]
            && !refuses
    }

    /// What was tested or handed to a function, with all that is inside it.
    pub fn wholes(&self) -> impl Iterator<Item = &ValuePath> {
        // `index .Values "a"` is `.Values.a`, and is recorded as that read.
        let looks_up = |used: &&Use| used.path.0.is_empty() && matches!(used.by, "index" | "get" | "hasKey");
        let used = self.uses.iter().filter(move |used| !looks_up(used)).map(|used| &used.path);
        used.chain(self.branches.iter().flat_map(|branch| &branch.decided_by))
    }
}

pub struct Read {
    pub place: Place,
    pub path: ValuePath,
}

/// A chart value was given to a function, or to `range`.
pub struct Use {
    pub place: Place,
    pub path: ValuePath,
    /// A function goes by the first of its names, so `mustToJson` is `toJson` here.
    pub by: &'static str,
    /// The constants among the other arguments, such as what it was compared with.
    pub literals: Vec<String>,
}

impl Use {
    /// Whether all that is in the value became text.
    pub fn is_printing(&self) -> bool {
        matches!(
            self.by,
            "toYaml"
                | "toYamlPretty"
                | "mustToYaml"
                | "toJson"
                | "toPrettyJson"
                | "toRawJson"
                | "toToml"
                | "mustToToml"
        )
    }
}

pub struct Branch {
    pub statement: u32,
    pub taken: bool,
    pub decided_by: Vec<ValuePath>,
}

pub struct PrintedLine {
    /// The template line that began it, then those of helpers that added to it. None for a blank line.
    pub places: Vec<Place>,
    /// The chart values whose contents flowed into it.
    pub values: Vec<ValuePath>,
}

impl Trace {
    pub fn depends(&self) -> Depends {
        self.templates.iter().map(|template| template.depends).collect()
    }

    /// Equal for evaluations that went the same way and printed the same.
    pub fn digest(&self) -> Digest {
        let stop = Digest::of([format!("{:?}", self.stop)]);
        Digest::of(self.templates.iter().map(|template| template.digest).chain([stop]))
    }

    pub fn template(&self, file: u32) -> Option<&TemplateTrace> {
        self.templates
            .binary_search_by_key(&file, |template| template.file)
            .ok()
            .map(|at| &*self.templates[at])
    }

    /// Whether the template changed a map that later ones can see, so that they need it to run too.
    pub fn shares(&self, file: u32) -> bool {
        self.template(file).is_some_and(|one| one.depends.contains(Depends::SHARES))
    }

    /// Whether a part of the chart is switched on, as far as the trace got.
    pub fn is_enabled(&self, part: usize) -> bool {
        self.enabled.get(part) != Some(&false)
    }

    pub fn is_refusal(&self) -> bool {
        self.logs().last().is_some_and(|log| log.refuses)
    }

    pub fn logs(&self) -> impl Iterator<Item = &Log> {
        self.templates.iter().map(|template| &template.log)
    }
}

impl TemplateTrace {
    /// The documents as helm splits them, each with the number of its first line, from 0.
    pub fn documents(&self) -> Vec<(usize, &str)> {
        let text = self.text.as_str();
        let mut documents = Vec::new();
        let mut start = 0;
        // `line` is the number of line ends before the byte `counted`.
        let (mut line, mut counted) = (0, 0);
        while start < text.len() {
            // Helm takes the white space on both sides as part of the separator.
            let is_first = start == 0;
            start += text[start..].len() - text[start..].trim_start().len();
            if is_first && text[start..].starts_with("---") {
                start += 3;
                continue;
            }
            let end = text[start..].find("\n---").map_or(text.len(), |at| start + at);
            line += text[counted..start].bytes().filter(|&byte| byte == b'\n').count();
            if end > start {
                documents.push((line, &text[start..end]));
            }
            counted = start;
            start = end + 4;
        }
        documents
    }
}
