//! A chart with its subcharts, parsed and put in the order in which helm loads and runs them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use regex::Regex;
use serde_json::Value as Json;

use crate::support::{Digest, Memo};
use crate::template::bytes;
use crate::template::dialect::Dialect;
use crate::template::syntax::{Body, FindFunction, Outline, Parsed, SyntaxError, parse};
use crate::template::trace::{Place, Stop};

/// Helm keeps these from `.Files`.
const OWN_FILES: [&str; 4] = ["Chart.yaml", "Chart.lock", "values.yaml", "values.schema.json"];

/// What the traces of a run share: which helm they follow, and what has been parsed.
pub struct Tracer {
    pub dialect: Dialect,
    find: FindFunction,
    /// Compiled patterns, by Go's spelling; `None` for one that is not valid.
    pub patterns: Memo<String, Option<Arc<Regex>>>,
    parsed: Memo<Digest, Result<Arc<Parsed>, SyntaxError>>,
}

impl Tracer {
    pub fn with_functions(dialect: Dialect, find: FindFunction) -> Self {
        Self { dialect, find, patterns: Memo::default(), parsed: Memo::default() }
    }

    pub fn parse(&self, text: &str) -> Result<Arc<Parsed>, SyntaxError> {
        self.parsed.get(Digest::of([text]), || parse(text, self.find).map(Arc::new))
    }
}

/// The chart, or a subchart under one of its aliases.
#[derive(Clone)]
pub struct ChartPart {
    /// How helm's `# Source:` comments begin: `parent/charts/alias`.
    pub prefix: String,
    /// Where its values lie in the top chart's.
    pub scope: Vec<String>,
    /// Its `Chart.yaml`, with the dependencies of a `requirements.yaml`.
    pub metadata: Json,
    /// Its own `values.yaml`.
    pub values: Json,
    /// The same as helm 3 reads it, where that may differ.
    pub values_in_helm_3: Option<Json>,
    pub files: BTreeMap<String, Arc<[u8]>>,
}

impl ChartPart {
    /// Its alias, if it has one.
    pub fn name(&self) -> &str {
        self.scope.last().unwrap_or(&self.prefix)
    }

    pub fn text(&self, file: &str) -> Option<String> {
        self.files
            .get(file)
            .map(|content| String::from_utf8_lossy(content).trim_start_matches('\u{feff}').to_owned())
    }

    /// Its `values.schema.json`, or null.
    pub fn schema(&self) -> Json {
        self.text("values.schema.json").and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    fn is_child_of(&self, parent: &Self) -> bool {
        self.scope.split_last().is_some_and(|(_, above)| above == parent.scope)
    }

    pub fn is_library(&self) -> bool {
        self.metadata["type"] == "library"
    }
}

pub struct File {
    /// As in helm's `# Source:` comments.
    pub name: String,
    /// The number of its part.
    pub part: usize,
    /// Where its path inside that part begins in `name`.
    folder_at: usize,
    content: Arc<[u8]>,
    digest: OnceLock<Digest>,
    text: OnceLock<String>,
    line_starts: OnceLock<Vec<usize>>,
    /// `None` unless it is in `templates/`.
    parsed: Option<Result<Arc<Parsed>, SyntaxError>>,
    /// Statements are numbered through the whole program.
    pub first_statement: u32,
}

impl File {
    pub fn text(&self) -> &str {
        self.text.get_or_init(|| {
            bytes::text(self.content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.content))
                .into_owned()
        })
    }

    /// The text of a line, counting from 1.
    pub fn line(&self, number: u32) -> Option<&str> {
        let starts = self.line_starts.get_or_init(|| {
            [0].into_iter().chain(self.text().match_indices('\n').map(|(at, _)| at + 1)).collect()
        });
        self.text()[*starts.get((number as usize).checked_sub(1)?)?..].lines().next()
    }

    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| Digest::of([&self.content]))
    }

    /// Whether the two differ at most in the names of variables, and in the spacing of actions.
    pub fn runs_as(&self, other: &Self, tracer: &Tracer) -> bool {
        let parsed =
            |file: &Self| file.text().contains("{{").then(|| tracer.parse(file.text()).ok()).flatten();
        self.content == other.content
            || parsed(self)
                .zip(parsed(other))
                .is_some_and(|(own, other)| own.body == other.body && own.defines == other.defines)
    }

    pub fn is_template(&self) -> bool {
        self.parsed.is_some()
    }

    /// Whether it is in its chart's `crds/`, which helm installs as it is.
    pub fn is_in_crds(&self) -> bool {
        self.name[self.folder_at..].starts_with("crds/")
    }

    /// Whether helm runs it. It does not run files of helpers, whose names begin with `_`.
    pub fn is_run(&self) -> bool {
        self.is_template() && !self.name.rsplit('/').next().is_some_and(|name| name.starts_with('_'))
    }

    /// Its name without the chart's, which may change.
    pub fn short_name(&self) -> &str {
        without_chart(&self.name)
    }

    /// Whether what it prints is no part of the manifests.
    pub fn is_notes(&self) -> bool {
        self.name.ends_with("NOTES.txt")
    }

    pub fn parsed(&self) -> Option<&Parsed> {
        self.parsed.as_ref()?.as_deref().ok()
    }

    pub fn outline(&self) -> &[Outline] {
        self.parsed().map_or(&[], |parsed| &parsed.outline)
    }
}

pub struct Program {
    pub tracer: Arc<Tracer>,
    /// The chart itself first, and each subchart after its parent.
    pub parts: Arc<[ChartPart]>,
    /// The templates come in the order in which helm parses and runs them, and other files after.
    files: Vec<File>,
    /// What each name can stand for, the one that wins first: a file, and which of its `define`s.
    names: HashMap<String, Vec<(u32, Option<usize>)>>,
    /// For each part, the numbers of its own subcharts.
    children: Vec<Vec<usize>>,
    /// For each part, the numbers of the files that `.Files` offers.
    plain_files: Vec<Vec<u32>>,
    /// For each file, whether it can reach a function that changes a map.
    pub(super) writers: OnceLock<Vec<bool>>,
    bodies: OnceLock<HashMap<String, Vec<u32>>>,
}

impl Program {
    pub fn new(tracer: Arc<Tracer>, parts: Arc<[ChartPart]>) -> Self {
        let mut files = Vec::new();
        for (number, part) in parts.iter().enumerate() {
            for (name, content) in &part.files {
                if name.starts_with("charts/") || OWN_FILES.contains(&name.as_str()) {
                    continue;
                }
                let mut file = File {
                    name: format!("{}/{name}", part.prefix),
                    part: number,
                    folder_at: part.prefix.len() + 1,
                    content: Arc::clone(content),
                    digest: OnceLock::new(),
                    text: OnceLock::new(),
                    line_starts: OnceLock::new(),
                    parsed: None,
                    first_statement: 0,
                };
                if name.starts_with("templates/") {
                    file.parsed = Some(tracer.parse(file.text()));
                }
                // Of a library, only the helpers count.
                if !part.is_library() || !file.is_run() {
                    files.push(file);
                }
            }
        }
        // The deepest come first, so that a parent's `define` replaces a subchart's.
        files.sort_by_cached_key(|file| {
            Reverse((file.is_template(), file.name.matches('/').count(), file.name.clone()))
        });
        let mut names: HashMap<String, Vec<_>> = HashMap::new();
        let mut plain_files = vec![Vec::new(); parts.len()];
        let mut statements = 0;
        for (number, file) in (0..).zip(&mut files) {
            file.first_statement = statements;
            if !file.is_template() {
                plain_files[file.part].push(number);
            }
            let Some(parsed) = file.parsed() else { continue };
            statements += parsed.outline.len() as u32;
            let defines = parsed
                .defines
                .iter()
                .enumerate()
                .map(|(index, (name, body))| (name.as_str(), Some(index), body));
            for (name, index, body) in defines.chain([(file.name.as_str(), None, &parsed.body)]) {
                let rivals = names.entry(name.to_owned()).or_default();
                rivals.insert(if body.is_blank { rivals.len() } else { 0 }, (number, index));
            }
        }
        let children_of =
            |parent: &ChartPart| (0..parts.len()).filter(|&child| parts[child].is_child_of(parent)).collect();
        let children = parts.iter().map(children_of).collect();
        Self {
            tracer,
            parts,
            files,
            names,
            children,
            plain_files,
            writers: OnceLock::new(),
            bodies: OnceLock::new(),
        }
    }

    /// Whether the two are one chart, with its templates spelled otherwise. Any other file may be printed as it is.
    pub fn runs_as(&self, other: &Self) -> bool {
        let is_same_part = |(own, other): (&ChartPart, &ChartPart)| {
            let plain =
                |(name, _): &(&String, _)| !name.starts_with("templates/") && !name.starts_with("charts/");
            (&own.prefix, &own.metadata, &own.values) == (&other.prefix, &other.metadata, &other.values)
                && own.files.iter().filter(plain).eq(other.files.iter().filter(plain))
        };
        (self.parts.len(), self.files.len()) == (other.parts.len(), other.files.len())
            && self.parts.iter().zip(other.parts.iter()).all(is_same_part)
            && self
                .files
                .iter()
                .zip(&other.files)
                .all(|(own, other)| own.name == other.name && own.runs_as(other, &self.tracer))
    }

    pub fn file(&self, number: u32) -> &File {
        &self.files[number as usize]
    }

    pub fn files(&self) -> impl Iterator<Item = (u32, &File)> {
        (0..).zip(&self.files)
    }

    /// How many statements it has.
    pub fn statements(&self) -> usize {
        self.files.last().map_or(0, |last| last.first_statement as usize + last.outline().len())
    }

    /// The file that has a statement, and what is known of that.
    pub fn statement(&self, number: u32) -> (u32, &Outline) {
        let file = self.files.partition_point(|file| file.first_statement <= number) - 1;
        (file as u32, &self.files[file].outline()[(number - self.files[file].first_statement) as usize])
    }

    pub fn statements_of(&self, file: u32) -> std::ops::Range<u32> {
        let first = self.file(file).first_statement;
        first..first + self.file(file).outline().len() as u32
    }

    /// The lines on which a statement can print or decide something.
    pub fn places(&self, statement: u32) -> impl Iterator<Item = Place> {
        let (file, outline) = self.statement(statement);
        outline.lines.iter().map(move |&line| Place { file, line })
    }

    pub fn lines_of<'s>(&self, statements: impl IntoIterator<Item = &'s u32>) -> HashSet<Place> {
        statements.into_iter().flat_map(|statement| self.places(*statement)).collect()
    }

    pub fn text_at(&self, place: Place) -> &str {
        self.file(place.file).line(place.line).unwrap_or_default()
    }

    /// From the innermost, each with whether it must be taken.
    pub fn branches_around(&self, statement: u32) -> impl Iterator<Item = (u32, bool)> {
        let (file, own) = self.statement(statement);
        let file = self.file(file);
        let all = std::iter::successors(own.inside, |(branch, _)| file.outline()[*branch as usize].inside);
        all.map(|(branch, taken)| (file.first_statement + branch, taken))
    }

    /// The statements of each `define` and each file, by the name that includes them.
    pub(super) fn bodies(&self) -> &HashMap<String, Vec<u32>> {
        self.bodies.get_or_init(|| {
            let mut all = HashMap::<_, Vec<_>>::new();
            for number in 0..self.statements() as u32 {
                let (file, outline) = self.statement(number);
                all.entry(outline.define.as_deref().unwrap_or(&self.file(file).name))
                    .or_default()
                    .push(number);
            }
            all.into_iter().map(|(name, body)| (name.to_owned(), body)).collect()
        })
    }

    /// The numbers of a part's own subcharts.
    pub fn children(&self, parent: usize) -> impl Iterator<Item = usize> {
        self.children[parent].iter().copied()
    }

    /// A part's files that are not templates.
    pub fn plain_files(&self, part: usize) -> impl Iterator<Item = (u32, &File)> {
        self.plain_files[part].iter().map(|&number| (number, self.file(number)))
    }

    /// The template that `include` finds by this name among the `enabled` parts, with its file.
    pub fn named(&self, name: &str, enabled: &[bool]) -> Option<(u32, &Body)> {
        self.rivals(name).find(|(file, _)| enabled[self.file(*file).part])
    }

    /// All that a name can stand for, the one that wins first, each with its file.
    pub fn rivals(&self, name: &str) -> impl Iterator<Item = (u32, &Body)> {
        self.names.get(name).into_iter().flatten().filter_map(|&(file, define)| {
            let parsed = self.file(file).parsed()?;
            Some((file, define.map_or(&parsed.body, |index| &parsed.defines[index].1)))
        })
    }

    /// Every name that `include` can find, in no order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.keys().map(String::as_str)
    }

    /// The first template that helm would refuse to load.
    pub fn syntax_error(&self, enabled: &[bool]) -> Option<(Option<Place>, Stop)> {
        self.files().filter(|(_, file)| enabled[file.part]).find_map(|(number, file)| {
            let (line, message) = match file.parsed.as_ref()? {
                Ok(parsed) if self.tracer.dialect.is_at_least(parsed.needs) => return None,
                Ok(_) => (1, "it calls a function that this helm lacks".to_owned()),
                Err(error) => error.clone(),
            };
            Some((Some(Place { file: number, line }), Stop::Fails(message)))
        })
    }
}

/// `app/templates/a.yaml` becomes `templates/a.yaml`.
pub fn without_chart(template: &str) -> &str {
    template.split_once('/').map_or(template, |(_, rest)| rest)
}
