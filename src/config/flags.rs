//! The flags that the commands share.

use std::path::PathBuf;
use std::str::FromStr;

use clap::{Args, ValueEnum};

use super::values::{Layer, Role, Setting};
use crate::manifest::KubeVersion;
use crate::model::Class;
use crate::support::{Pattern, absolute, shown, suggestion};

/// What to render, what to compare it with, and how.
#[derive(Args, Clone, Debug, Default)]
pub struct Flags {
    /// A matrix file, or a folder of them
    #[arg(long, value_name = "FILE|DIR", help_heading = "Selection")]
    pub matrix: Vec<PathBuf>,
    /// Only the cells whose id or case matches
    #[arg(long, value_name = "GLOB", value_parser = Pattern::new, help_heading = "Selection")]
    pub cell: Vec<Pattern>,
    /// Only the charts that differ from the baseline, in their files, dependencies or values
    #[arg(long, conflicts_with = "no_base", help_heading = "Selection")]
    pub changed: bool,
    /// Only the Flux, Argo CD or helmfile releases whose name matches, changed or not
    #[arg(long, value_name = "GLOB", value_parser = Pattern::new, help_heading = "Selection")]
    pub only_release: Vec<Pattern>,
    /// Render the Flux and Argo CD releases in the output [default: unless the source is a chart]
    #[arg(long, help_heading = "Selection", overrides_with = "no_releases")]
    pub releases: bool,
    /// Compare only the manifests that define them
    #[arg(long, help_heading = "Selection", overrides_with = "releases", conflicts_with = "only_release")]
    pub no_releases: bool,
    /// Only part K of N; `chartproof report` merges the parts
    #[arg(long, value_name = "K/N", help_heading = "Selection")]
    pub shard: Option<ShardOption>,

    /// Compare with this tag, or with the merge base of this ref and the head [default: the pull request's target, else the default branch]
    #[arg(long, value_name = "REF", help_heading = "Baseline")]
    pub base: Option<String>,
    /// Check this commit instead of the working tree
    #[arg(long, value_name = "REF", help_heading = "Baseline")]
    pub head: Option<String>,
    /// Compare with nothing
    #[arg(long, conflicts_with = "base", help_heading = "Baseline")]
    pub no_base: bool,
    /// The classes of change that fail the run: scheduling, capacity, workload, version, other, any or none [default: scheduling]
    #[arg(long, value_name = "CLASS,...", value_delimiter = ',', help_heading = "Baseline")]
    pub fail_on: Vec<FailOn>,
    /// Do not fail on findings that the baseline has too
    #[arg(long, help_heading = "Baseline")]
    pub new_only: bool,

    /// A values file for every cell, on both sides
    #[arg(short = 'f', long, value_name = "FILE", help_heading = "Rendering")]
    pub values: Vec<PathBuf>,
    /// As in helm
    #[arg(long, value_name = "KEY=VALUE", help_heading = "Rendering")]
    pub set: Vec<String>,
    /// As in helm
    #[arg(long, value_name = "KEY=VALUE", help_heading = "Rendering")]
    pub set_string: Vec<String>,
    /// As in helm
    #[arg(long, value_name = "KEY=JSON", help_heading = "Rendering")]
    pub set_json: Vec<String>,
    /// The release's namespace [default: default]
    #[arg(short, long, help_heading = "Rendering")]
    pub namespace: Option<String>,
    /// The release's name [default: test]
    #[arg(long, value_name = "NAME", help_heading = "Rendering")]
    pub release: Option<String>,
    /// A Kubernetes version, or a range such as 1.25..1.36; replaces the matrix's
    #[arg(long, value_name = "VERSION", value_delimiter = ',', help_heading = "Rendering")]
    #[arg(value_parser = KubeVersion::parse_range)]
    pub kube_version: Vec<std::vec::Vec<KubeVersion>>,
    /// APIs that the cluster serves, besides the built-in ones
    #[arg(short, long, value_name = "API", value_delimiter = ',', help_heading = "Rendering")]
    pub api_versions: Vec<String>,
    /// Render without this dependency
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Rendering")]
    pub omit_dependency: Vec<String>,
    /// A folder of charts as NAME-VERSION.tgz, tried before any repository
    #[arg(long, value_name = "DIR", help_heading = "Rendering")]
    pub archives: Vec<PathBuf>,
    /// A folder of the other git and OCI sources that releases name: clones as NAME, or files as NAME-REVISION
    #[arg(long, value_name = "DIR", help_heading = "Rendering")]
    pub sources: Vec<PathBuf>,
    /// A program that helm passes its manifests through, on both sides
    #[arg(long, value_name = "PROGRAM", help_heading = "Rendering")]
    pub post_renderer: Option<String>,
    /// An argument for the post-renderer
    #[arg(
        long,
        value_name = "ARG",
        requires = "post_renderer",
        allow_hyphen_values = true,
        help_heading = "Rendering"
    )]
    pub post_renderer_args: Vec<String>,

    /// What checks manifests against their schemas
    #[arg(long, value_enum, default_value_t, help_heading = "Validation")]
    pub validator: ValidatorChoice,
    /// More schemas: a folder or URL, in kubeconform's template syntax
    #[arg(long, value_name = "LOCATION", help_heading = "Validation")]
    pub schema_location: Vec<String>,
    /// CustomResourceDefinitions to validate against: a file, folder or glob
    #[arg(long, value_name = "FILE", help_heading = "Validation")]
    pub crds: Vec<PathBuf>,
    /// Place the pods on these nodes: Node documents, or the output of `kubectl get nodes -o yaml`
    #[arg(long, value_name = "FILE", help_heading = "Validation")]
    pub nodes: Vec<PathBuf>,

    /// Print the values of Secrets
    #[arg(long, help_heading = "Output")]
    pub show_secrets: bool,
    /// Say on standard error what ran, what the cache held, and why renders were shared or repeated; twice for more
    #[arg(short, long, action = clap::ArgAction::Count, help_heading = "Output")]
    pub verbose: u8,

    /// The helm program
    #[arg(long, value_name = "PATH", env = "HELM_BIN", help_heading = "Running")]
    pub helm: Option<PathBuf>,
    /// How many things to do at once [default: the number of cores]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Running")]
    pub jobs: Option<u16>,
    /// How long each child process may take
    #[arg(long, value_name = "SECONDS", default_value_t = 120, help_heading = "Running")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
    /// Make no request, and let no child make one; what would need one is named
    #[arg(long, help_heading = "Running")]
    pub offline: bool,
    /// Neither read nor write the cache
    #[arg(long, help_heading = "Running")]
    pub no_cache: bool,
    /// Look for values under which the change does more than in the cells [default: in `check` and `accept`]
    #[arg(long, help_heading = "Running", overrides_with = "no_explore")]
    pub explore: bool,
    /// Compare the cells only
    #[arg(long, help_heading = "Running", overrides_with = "explore")]
    pub no_explore: bool,
    /// Render every cell, at least twice, even where that cannot change the answer
    #[arg(long, help_heading = "Running")]
    pub exhaustive: bool,
    /// Follow symlinks, dependencies and matrix paths that leave the repository
    #[arg(long, help_heading = "Running")]
    pub allow_outside: bool,
    /// Run the post-renderer that a matrix file names, and a helmfile that can start programs
    #[arg(long, alias = "allow-post-renderer", help_heading = "Running")]
    pub allow_programs: bool,
}

impl Flags {
    /// Whether the flags make the cells render otherwise than their matrix says.
    pub(super) fn alters_renders(&self) -> bool {
        let lists = [&self.set, &self.set_string, &self.set_json, &self.api_versions, &self.omit_dependency];
        !self.values.is_empty()
            || lists.iter().any(|list| !list.is_empty())
            || [&self.namespace, &self.release, &self.post_renderer].iter().any(|name| name.is_some())
    }

    pub(super) fn values_layer(&self) -> Layer {
        let flags =
            [("--set-json", &self.set_json), ("--set", &self.set), ("--set-string", &self.set_string)];
        let settings = flags.into_iter().flat_map(|(flag, given)| {
            given.iter().map(move |text| Setting { flag, assignment: text.clone() })
        });
        // Helm's own -f takes several files with commas between them.
        let split = |file: &PathBuf| match file.to_str().filter(|_| !file.exists()) {
            Some(text) => text.split(',').map(PathBuf::from).collect(),
            None => vec![file.clone()],
        };
        let files = self.values.iter().flat_map(split).map(|file| absolute(&file)).collect();
        Layer { files, patterns: Vec::new(), settings: settings.collect(), role: Role::Caller }
    }

    /// The flags that can change an answer.
    pub(super) fn that_change_answers(&self) -> Vec<String> {
        let paths = |paths: &[PathBuf]| paths.iter().map(|path| shown(path)).collect::<Vec<_>>();
        let classes: Vec<String> =
            self.fail_on.iter().flat_map(|word| &word.classes).map(ToString::to_string).collect();
        let fail_on = if classes.is_empty() { "none".into() } else { classes.join(",") };
        let validator = (self.validator == ValidatorChoice::Kubeconform).then(|| "kubeconform".to_owned());
        let valued: [(&str, Vec<String>); 18] = [
            ("-f", paths(&self.values)),
            ("--set", self.set.clone()),
            ("--set-string", self.set_string.clone()),
            ("--set-json", self.set_json.clone()),
            ("--namespace", Vec::from_iter(self.namespace.clone())),
            ("--release", Vec::from_iter(self.release.clone())),
            ("--kube-version", self.kube_version.iter().flatten().map(ToString::to_string).collect()),
            ("--api-versions", self.api_versions.clone()),
            ("--omit-dependency", self.omit_dependency.clone()),
            ("--archives", paths(&self.archives)),
            ("--sources", paths(&self.sources)),
            ("--fail-on", Vec::from_iter((!self.fail_on.is_empty()).then_some(fail_on))),
            ("--validator", Vec::from_iter(validator)),
            ("--schema-location", self.schema_location.clone()),
            ("--crds", paths(&self.crds)),
            ("--nodes", paths(&self.nodes)),
            ("--post-renderer", Vec::from_iter(self.post_renderer.clone())),
            ("--post-renderer-args", self.post_renderer_args.clone()),
        ];
        let switches = [
            ("--no-base", self.no_base),
            ("--new-only", self.new_only),
            ("--offline", self.offline),
            ("--explore", self.explore),
            ("--no-explore", self.no_explore),
            ("--releases", self.releases),
            ("--no-releases", self.no_releases),
            ("--allow-outside", self.allow_outside),
            ("--allow-programs", self.allow_programs),
        ];
        let valued = valued
            .into_iter()
            .flat_map(|(flag, values)| values.into_iter().flat_map(move |value| [flag.to_owned(), value]));
        valued.chain(switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.to_owned())).collect()
    }
}

#[derive(ValueEnum, Clone, Copy, Debug, Default, PartialEq)]
pub enum ValidatorChoice {
    /// kubeconform if it is on PATH, else the built-in one
    #[default]
    Auto,
    Kubeconform,
    Builtin,
}

/// One word of `--fail-on` or `fail_on`, as the classes that it stands for.
#[derive(Clone, Debug)]
pub struct FailOn {
    pub classes: Vec<Class>,
}

impl FromStr for FailOn {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        match word.trim() {
            "any" => Ok(Self { classes: Class::ALL.to_vec() }),
            "none" => Ok(Self { classes: Vec::new() }),
            word => {
                let names = Class::ALL.map(|class| class.to_string());
                let class = Class::ALL.into_iter().find(|class| class.to_string() == word);
                let class = class.map(|class| Self { classes: vec![class] });
                let hint = suggestion(word, names.iter().map(String::as_str));
                class.ok_or_else(|| format!("`{word}` is none of {}, any and none{hint}", names.join(", ")))
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ShardOption {
    pub index: usize,
    pub count: usize,
}

impl FromStr for ShardOption {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let shard = text
            .split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or_else(|| "write K/N with K from 1 to N, such as 2/4".into())
    }
}
