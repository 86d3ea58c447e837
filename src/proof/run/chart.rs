//! Makes the dot of each chart, and runs every file in helm's order.

use foldhash::HashMap;

use super::heap::Heap;
use super::layers::{declaration, switches};
use super::{Runner, Setting};
use crate::proof::term::{Entry, Guard, Node, Op, Term, Terms};
use crate::support::limits;
use crate::template::runtime::value::{MapType, Struct};
use crate::template::{File, Place, Program};

/// What one side prints.
pub struct Output {
    pub files: Vec<Printed>,
    /// Conditions under which it does not render.
    pub refusals: Vec<Guard>,
    /// What each statement gave.
    pub sources: Vec<(Place, Term)>,
    /// Whether all that it reads shows in its terms.
    pub is_whole: bool,
    /// The names by which users choose a file to include, which is taken to write nothing.
    pub chosen_files: Vec<Term>,
}

pub struct Printed {
    pub file: u32,
    pub is_enabled: Guard,
    /// Or why it cannot be read.
    pub text: Result<Term, String>,
    /// Which of the refusals are its own.
    pub refusals: std::ops::Range<usize>,
}

/// `values` is the top of this side's values.
pub fn run<'a>(terms: &Terms<'a>, program: &'a Program, values: Term, setting: Setting<'a>) -> Output {
    let mut runner = Runner {
        terms,
        program,
        setting,
        heap: Heap::new(terms),
        enabled: Vec::new(),
        standard: HashMap::default(),
        path: Guard::ALWAYS,
        undecided: 0,
        level: 0,
        depth: 0,
        last_step: 0,
        patience: usize::MAX,
        rough: None,
        unknown_texts: 0,
        chosen_files: Vec::new(),
        refusals: Vec::new(),
        helpers: Default::default(),
        draws: HashMap::default(),
        sorted: HashMap::default(),
        sources: Vec::new(),
    };
    for part in 0..program.parts.len() {
        let above = declaration(program, part).0.map_or(Guard::ALWAYS, |parent| runner.enabled[parent]);
        runner.enabled.push(terms.and(above, runner.is_switched_on(part, values)));
    }
    let dots = runner.dots(values);
    let files = program.files().filter(|(_, file)| file.is_run());
    let files = Vec::from_iter(files.map(|(number, file)| runner.file(number, dots[file.part], dots[0])));
    let is_whole =
        runner.unknown_texts == 0 && !terms.has_cut.get() && files.iter().all(|file| file.text.is_ok());
    Output {
        files,
        refusals: runner.refusals,
        sources: runner.sources,
        is_whole,
        chosen_files: runner.chosen_files,
    }
}

impl<'a> Runner<'_, 'a> {
    /// The first condition that is a boolean decides; without one, any tag that is on does.
    fn is_switched_on(&self, part: usize, values: Term) -> Guard {
        let terms = self.terms;
        let [conditions, tags] = switches(self.program, part).map(|paths| {
            Vec::from_iter(
                paths.iter().map(|path| path.iter().fold(values, |whole, key| terms.get(whole, key))),
            )
        });
        let is = |value: &Term, flag| terms.equals(*value, terms.test(Guard::of(flag)));
        let by_tags = terms.or(
            terms.any(tags.iter().map(|tag| is(tag, true))),
            terms.not(terms.any(tags.iter().map(|tag| is(tag, false)))),
        );
        let is_on = conditions
            .iter()
            .rev()
            .fold(by_tags, |rest, value| terms.or(is(value, true), terms.and_not(rest, is(value, false))));
        if is_on == Guard::ALWAYS || is_on == Guard::NEVER {
            return is_on;
        }
        // Helm decides this while all subcharts still give their defaults, so it is no plain reading of the values.
        terms.atom(
            terms.raw(
                Op::IsEnabled,
                &[terms.str(&self.program.parts[part].scope.join(".")), terms.test(is_on)],
            ),
        )
    }

    fn dots(&mut self, values: Term) -> Vec<Term> {
        let (terms, program) = (self.terms, self.program);
        let inputs = |prefix: &str, names: &[&'a str]| {
            let input = |name| terms.make(Node::Input(terms.cx.bump.alloc_str(&format!("{prefix}.{name}"))));
            Vec::from_iter(names.iter().map(|name| terms.entry(name, input(name)))).into_iter()
        };
        let is_upgrade = terms.truth(terms.make(Node::Input(".Release.IsUpgrade")));
        let fixed = [
            ("IsUpgrade", terms.test(is_upgrade)),
            ("IsInstall", terms.test(terms.not(is_upgrade))),
            ("Service", terms.str("Helm")),
        ];
        let release = inputs(".Release", &["Name", "Namespace", "Revision"])
            .chain(fixed.map(|(key, value)| terms.entry(key, value)));
        let release = self.heap.fresh(terms.map(MapType::Release, None, release));
        let version = terms.map(
            MapType::Struct(Struct::KubeVersion),
            None,
            inputs(".Capabilities.KubeVersion", &["Version", "Major", "Minor"]),
        );
        let capabilities = [terms.entry("KubeVersion", version)]
            .into_iter()
            .chain(inputs(".Capabilities", &["APIVersions", "HelmVersion"]));
        let capabilities = terms.map(MapType::Struct(Struct::Capabilities), None, capabilities);

        let top = self.heap.object(values, Vec::new(), Term::VALUES);
        let mut dots = vec![Term::NIL; program.parts.len()];
        for (number, part) in program.parts.iter().enumerate().rev() {
            let values = part.scope.iter().fold(top, |whole, key| self.heap.read(whole, terms.str(key)));
            let subchart = |child: usize| Entry {
                key: program.parts[child].name(),
                has: self.enabled[child],
                value: dots[child],
            };
            let subcharts = terms.map(MapType::Any, None, program.children(number).map(subchart));
            let file = |(_, file): (u32, &'a File)| {
                terms.entry(&file.name[part.prefix.len() + 1..], terms.make(Node::Bytes(file.text())))
            };
            let fields = [
                ("Values", values),
                ("Chart", self.chart(number)),
                ("Files", terms.map(MapType::Files, None, program.plain_files(number).map(file))),
                ("Subcharts", self.heap.dict(subcharts)),
                ("Release", release),
                ("Capabilities", capabilities),
            ];
            dots[number] = self.heap.dict(terms.map(
                MapType::Values,
                None,
                fields.map(|(key, value)| terms.entry(key, value)),
            ));
            let dot = terms.raw(Op::Dot, &[terms.str(&part.scope.join("."))]);
            self.standard.insert(dots[number], dot);
            for (key, value) in &fields[..4] {
                let standard = terms.raw(Op::Field, &[dot, terms.str(key)]);
                self.standard.insert(*value, standard);
                self.standard.extend((*key != "Subcharts").then(|| (self.heap.first_of(*value), standard)));
            }
        }
        dots
    }

    /// `.Chart`, which lists only the dependencies that are switched on.
    fn chart(&mut self, part: usize) -> Term {
        let terms = self.terms;
        let chart = terms
            .of_value(self.program.chart_object(terms.cx, part, &Vec::from_iter(self.program.children(part))))
            .unwrap_or(Term::NIL);
        let Node::Map(kind, None, entries) = terms.node(chart) else { return chart };
        let is_on = |dependency| {
            let named = self.program.children(part).filter(|child| {
                terms.get(dependency, "Name") == terms.str(self.program.parts[*child].name())
            });
            terms.any(named.map(|child| self.enabled[child]))
        };
        let entry = |entry: &Entry<'a>| match terms.node(entry.value) {
            Node::List(kind, items) if entry.key == "Dependencies" => Entry {
                value: terms.list(kind, items.iter().map(|&(_, dependency)| (is_on(dependency), dependency))),
                ..*entry
            },
            _ => *entry,
        };
        let chart = terms.map(kind, None, entries.iter().map(entry));
        self.heap.fresh(chart)
    }

    fn file(&mut self, number: u32, dot: Term, top: Term) -> Printed {
        let (terms, file) = (self.terms, self.program.file(number));
        let is_enabled = self.enabled[file.part];
        let Some(parsed) = file.parsed() else {
            return Printed {
                file: number,
                is_enabled,
                text: Err("it does not parse".into()),
                refusals: 0..0,
            };
        };
        let template = terms.map(
            MapType::Any,
            None,
            self.program.template_object(file).map(|(key, text)| terms.entry(key, terms.str(text))),
        );
        if let Node::Object(object) = terms.node(dot) {
            self.put_entry(object, terms.entry("Template", template));
        }
        self.standard.insert(template, Term::NO_ENTRIES);
        self.helpers.begin_file(terms.str(&file.name[self.program.parts[0].prefix.len()..]));
        self.draws.clear();
        self.sorted.clear();
        self.last_step = terms.steps() + limits::PROOF_STEPS_OF_A_TEMPLATE;
        let (mark, refused) = (self.heap.mark(), self.refusals.len());
        let mut text = Term::NO_TEXT;
        let ran = self.branch(is_enabled, &mut |this, is_on| {
            if is_on {
                text = terms.cleaned(this.body(&parsed.body, Some(number), dot)?);
            }
            // An object's number says nothing to the other side.
            if terms.facts(text).has_object {
                return Err("it prints a map in a way that is not followed".into());
            }
            Ok(Term::NIL)
        });
        if ran.is_err() {
            (self.path, self.undecided, self.level) = (Guard::ALWAYS, 0, 0);
            (self.patience, self.rough) = (usize::MAX, None);
            self.heap.resize_variables(0, Term::NIL);
            self.heap.undo(mark);
            self.heap.take_writes(mark.log);
            self.refusals.truncate(refused);
            if self.program.may_write(number) {
                let everything = self.everything();
                self.scramble(top, everything);
            }
        }
        Printed { file: number, is_enabled, text: ran.map(|_| text), refusals: refused..self.refusals.len() }
    }
}
