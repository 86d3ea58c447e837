//! Sets a value in the tracer, and sees what that does on each side.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use regex::regex;
use serde_json::Value;

use crate::manifest::pods::as_the_server_reads;
use crate::manifest::{FieldPath, Nesting, POD_FIELDS, reader, values};
use crate::model::{Circumstance, Detail, Finding, Renamed, Rule};
use crate::render::{Request, Traced, Varied};
use crate::support::Pair;
use crate::template::{Place, TemplateTrace, ValuePath};

/// How many of the head's new values, and of its others, are tried as the new name of an old one.
const NEW_NAMES: usize = 5;

/// The lines that come, with `true`, and those that go.
pub type Effect = BTreeSet<(bool, String)>;

/// What a value did, and no longer does.
pub struct Loss {
    pub effect: Effect,
    /// The chart or subchart in which that is, if others still heed the value. It is how its templates' names begin.
    pub only_in: Option<String>,
}

pub struct Dropped {
    /// At the baseline's line. It is a warning until helm has confirmed it.
    pub finding: Finding,
    pub new_name: Option<FieldPath>,
}

/// A value to try.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub path: &'a FieldPath,
    pub value: &'a Value,
}

impl Trial<'_> {
    pub fn on(self, request: &Request) -> Request {
        // A list is replaced whole, so what is set inside one needs the rest of it.
        let chart = request.chart().filter(|_| !self.path.is_of_keys());
        let present = chart.map(|chart| chart.values(&request.input.values));
        let file = values::file_with([(self.path, self.value)], &Vec::from_iter(&present));
        request.with_values("trial.yaml", file)
    }

    /// The whole chart, with this set too.
    fn traced(self, plain: &Traced) -> Traced {
        plain.varied(Varied { request: Some(self.on(&plain.request)), ..Varied::default() })
    }

    /// `None` if the chart refuses it.
    fn effect(self, plain: &Traced, wanted: impl Fn(u32) -> bool) -> Option<Effect> {
        let request = Some(self.on(&plain.request));
        let varied = plain.varied(Varied { request, only: Some(&wanted), ..Varied::default() });
        if varied.trace.stop.is_some() {
            return None;
        }
        let mut counts: HashMap<String, isize> = HashMap::new();
        let templates = plain.manifests().filter(|one| wanted(one.file)).chain(varied.manifests());
        for template in BTreeSet::from_iter(templates.map(|one| one.file)) {
            let [before, after] =
                [plain, &varied].map(|traced| traced.trace.template(template).map_or("", |one| &one.text));
            for (text, step) in [(before, -1), (after, 1)].into_iter().filter(|_| before != after) {
                lines_in_place(text).for_each(|line| *counts.entry(line).or_default() += step);
            }
        }
        let changed = counts.into_iter().filter(|(_, count)| *count != 0);
        Some(changed.map(|(line, count)| (count > 0, line)).collect())
    }

    /// Whether the chart takes it, and prints the same as without it.
    pub fn changes_nothing(self, plain: &Traced) -> bool {
        self.effect(plain, |_| true).is_some_and(|effect| effect.is_empty())
    }

    /// Where a template's detailed trace reads it, or takes a map that it is in as a whole.
    fn read_in(self, template: &TemplateTrace) -> Option<Place> {
        let log = &template.log;
        let is_outer = |path: &ValuePath| self.path.starts_with(path);
        let tested = log.branches.iter().flat_map(|branch| &branch.decided_by);
        let mut wholes = log.uses.iter().map(|used| &used.path).chain(tested);
        let reads = log.reads.iter().filter(|read| is_outer(&read.path));
        let deepest = reads.min_by_key(|read| Reverse(read.path.0.len()))?;
        (*deepest.path == *self.path || wholes.any(is_outer)).then_some(deepest.place)
    }

    /// Its effect, if any, in the templates that read it. A dependency's `condition` bears on them all.
    pub fn effect_on_readers(self, detailed: &Traced) -> Option<Effect> {
        let readers = BTreeSet::from_iter(
            detailed.manifests().filter(|one| self.read_in(one).is_some()).map(|one| one.file),
        );
        let is_switch = detailed.trace.switches.iter().any(|path| **path == *self.path);
        if !is_switch && readers.is_empty() {
            return None;
        }
        self.effect(detailed, |file| is_switch || readers.contains(&file)).filter(|effect| !effect.is_empty())
    }

    /// Its effect on the baseline, if it has none on the head. The traces are detailed.
    fn loss(self, sides: Pair<&Traced>) -> Option<Loss> {
        let effect = self.effect_on_readers(sides.base)?;
        if self.changes_nothing(sides.head) {
            Some(Loss { effect, only_in: None })
        } else {
            self.loss_in_one_chart(sides)
        }
    }

    /// The same for a chart that has stopped reading it, in a template that is still there.
    pub fn loss_in_one_chart(self, sides: Pair<&Traced>) -> Option<Loss> {
        let readers = sides.map(|side| {
            let reading = side.manifests().filter(|one| self.read_in(one).is_some());
            BTreeSet::from_iter(reading.map(|one| side.program.file(one.file).name.as_str()))
        });
        let is_there =
            |name: &&&str| sides.head.template(name).is_some_and(|one| !one.text.trim().is_empty());
        let former = BTreeSet::from_iter(readers.base.iter().filter(is_there).map(|name| chart_of(name)));
        former.into_iter().filter(|chart| readers.head.iter().all(|name| chart_of(name) != *chart)).find_map(
            |chart| {
                let [inside, outside] = [true, false].map(|is_inside| {
                    sides.map(|side| {
                        self.effect(side, |file| {
                            (chart_of(&side.program.file(file).name) == chart) == is_inside
                        })
                    })
                });
                let (effect, gained) = (inside.base?, &outside.head? - &outside.base?);
                let has_moved = distinctive_lines(&effect, adds_lines(&effect))
                    .is_subset(&distinctive_lines(&gained, adds_lines(&effect)));
                (inside.head?.is_empty() && !has_moved)
                    .then(|| Loss { effect, only_in: Some(chart.to_owned()) })
            },
        )
    }

    /// `None` unless it has lost its effect. `unread` is the part of its path that the head does not know.
    pub fn dropped(self, sides: Pair<&Traced>, unread: &FieldPath) -> Option<Finding> {
        Some(self.describe_loss(sides, unread, &self.loss(sides)?).finding)
    }

    /// Says what it has lost, and what users can set instead. The traces are detailed.
    pub fn describe_loss(self, sides: Pair<&Traced>, unread: &FieldPath, loss: &Loss) -> Dropped {
        let errors =
            |request: &Request| request.chart().map_or(0, |chart| chart.schema_errors(&request.input.values));
        let fate = if errors(&self.on(&sides.head.request)) > errors(&sides.head.request) {
            "is refused by the values schema"
        } else {
            "loses the setting unawares"
        };
        let new_name = self.new_name(sides, &loss.effect).filter(|_| !self.is_for_what_is_gone(sides));
        let within = loss.only_in.as_ref().map_or(String::new(), |chart| {
            format!(" in the chart {}", chart.rsplit('/').next().unwrap_or(chart))
        });
        let remedy = match &new_name {
            Some(name) if unread == self.path => format!("tell them to set `{name}`"),
            Some(name) => format!("tell them that `{}` is now `{name}`", self.path),
            None => "tell them".into(),
        };
        let message = format!(
            "`{unread}` had an effect{within} and now has none, so whoever sets it {fate}; \
             go on reading it, or {remedy}"
        );
        let renamed =
            new_name.as_ref().map(|name| Renamed { from: self.path.to_string(), to: name.to_string() });
        Dropped {
            finding: Finding { new_name: renamed, ..self.finding(sides.base, unread, loss, message) },
            new_name,
        }
    }

    /// A finding if it has lost its effect although the head still reads it.
    pub fn overruled(self, sides: Pair<&Traced>) -> Option<Finding> {
        let loss = self
            .loss(sides)
            .or_else(|| self.swallowed(sides))
            .filter(|_| !self.has_another_threshold(sides.head))?;
        // The head may now do by itself what the value asked for.
        let varied = self.traced(sides.head);
        let printed: HashSet<String> = varied.manifests().flat_map(|one| lines_in_place(&one.text)).collect();
        let comes = adds_lines(&loss.effect);
        if distinctive_lines(&loss.effect, comes)
            .iter()
            .all(|line| printed.contains(line) == comes || comes && means_the_same(line, &printed))
        {
            return None;
        }
        let Self { path, value } = self;
        let setting =
            if value.is_boolean() || value == 0 { format!("{path}={value}") } else { path.to_string() };
        let message = format!(
            "`{setting}` had an effect and now has none, so whoever sets it loses the setting unawares; \
             heed it again, or tell them"
        );
        Some(self.finding(sides.base, self.path, &loss, message))
    }

    /// The effect of a 0 or a `false`, if the head newly takes it for no value.
    fn swallowed(self, sides: Pair<&Traced>) -> Option<Loss> {
        let is_empty = self.value == 0 || self.value == false;
        let effects =
            is_empty.then(|| sides.try_map(|side| self.effect(side, |_| true).ok_or(())).ok())??;
        let of_none = sides.map(|side| Trial { value: &Value::Null, ..self }.effect(side, |_| true));
        let is_lost = of_none.base.is_some_and(|none| none != effects.base) && of_none.head? == effects.head;
        is_lost.then_some(Loss { effect: effects.base, only_in: None })
    }

    /// Whether the head compares it by size, and does something on the other side of the limit.
    fn has_another_threshold(self, head: &Traced) -> bool {
        let uses = head.trace.logs().flat_map(|log| &log.uses);
        let mut limits = uses
            .filter(|used| *used.path == *self.path && matches!(used.by, "lt" | "le" | "gt" | "ge"))
            .flat_map(|used| &used.literals)
            .filter_map(|literal| literal.parse::<f64>().ok());
        limits.any(|limit| {
            let has_effect =
                |value: f64| Trial { value: &value.into(), ..self }.effect_on_readers(head).is_some();
            // The size of a list, a map or a text is not simply set.
            !self.value.is_number() || has_effect(limit + 1.0) || has_effect(limit - 1.0)
        })
    }

    fn finding(self, baseline: &Traced, value: &FieldPath, loss: &Loss, message: String) -> Finding {
        let has_lost = |file| {
            loss.only_in.as_ref().is_none_or(|chart| chart == chart_of(&baseline.program.file(file).name))
        };
        let place = baseline.manifests().filter(|one| has_lost(one.file)).find_map(|one| self.read_in(one));
        let lines = distinctive_lines(&loss.effect, adds_lines(&loss.effect));
        let field =
            POD_FIELDS.into_iter().find(|field| lines.iter().all(|line| line.contains(&format!("{field}:"))));
        let template = place.map_or(format!("{}/Chart.yaml", baseline.program.parts[0].prefix), |place| {
            baseline.program.file(place.file).name.clone()
        });
        let finding =
            Finding::new(Rule::IgnoredValue, message).given(Circumstance::Uncertain).in_template(&template);
        Finding {
            detail: Some(Detail::HadEffect),
            value: Some(value.to_string()),
            field: field.map(str::to_owned),
            only_in: loss.only_in.clone(),
            line: Some(place.map_or(1, |place| place.line as usize)),
            ..finding
        }
    }

    /// Whether it alters only documents that a template has stopped printing. What alters the others is no new name for it.
    fn is_for_what_is_gone(self, sides: Pair<&Traced>) -> bool {
        let varied = self.traced(sides.base);
        let name = |document: &str| Some(regex!(r"(?m)^  name: .*").find(document)?.as_str().to_owned());
        let names = |traced: &Traced, template: &str| {
            let own = traced.manifests().filter(|one| traced.program.file(one.file).name == template);
            Vec::from_iter(
                own.flat_map(|one| reader::split(&one.text)).filter_map(|(_, document)| name(document)),
            )
        };
        let altered = varied.manifests().flat_map(|one| {
            let before = sides.base.trace.template(one.file).map_or("", |plain| &plain.text);
            reader::split(&one.text)
                .filter(move |(_, document)| !before.contains(document))
                .map(|(_, document)| (one.file, document))
        });
        let mut altered = altered.peekable();
        altered.peek().is_some()
            && altered.all(|(file, document)| {
                let template = &varied.program.file(file).name;
                let (old, new) = (names(sides.base, template), names(sides.head, template));
                !new.is_empty()
                    && new.len() < old.len()
                    && name(document).is_some_and(|own| !new.contains(&own))
            })
    }

    /// Another value with which the head prints the same in the same place. Those that it
    /// newly reads come first, and then those of the same template with a like name.
    fn new_name(self, sides: Pair<&Traced>, effect: &Effect) -> Option<FieldPath> {
        let read = sides.map(|side| {
            let all = side.manifests().flat_map(|one| {
                one.log.reads.iter().map(|read| (&*read.path, &side.program.file(one.file).name))
            });
            let switches = side.trace.switches.iter().map(|path| (&**path, &side.program.parts[0].prefix));
            BTreeSet::from_iter(all.chain(switches).filter(|(path, _)| path.is_of_keys()))
        });
        // A map that is taken whole is read under its own name, and not under that of the key in it.
        let whole =
            self.path.prefixes().filter(|outer| read.base.iter().any(|(path, _)| *path == outer)).last()?;
        let own = whole.to_string().to_lowercase();
        let is_alike =
            |other: &FieldPath| whole.last_key().to_lowercase().contains(&other.last_key().to_lowercase());
        let likeliest = |is_new: bool| {
            let paths = read.head.iter().filter(|one @ (_, template)| {
                if is_new {
                    !read.base.contains(one)
                } else {
                    read.base.contains(one) && read.base.contains(&(&whole, template)) && is_alike(one.0)
                }
            });
            let paths = paths.map(|(path, _)| *path);
            let mut names = Vec::from_iter(paths.collect::<BTreeSet<_>>());
            names.sort_by_cached_key(|name| {
                (strsim::sorensen_dice(&name.to_string().to_lowercase(), &own) * -1000.0) as i32
            });
            names.into_iter().take(NEW_NAMES).map(|name| name.extended(&self.path.0[whole.0.len()..]))
        };
        let comes = adds_lines(effect);
        let wanted = distinctive_lines(effect, comes);
        let mut tried = HashSet::new();
        likeliest(true).chain(likeliest(false)).filter(|path| tried.insert(path.clone())).find(|path| {
            let own = distinctive_lines(
                &Trial { path, ..self }.effect_on_readers(sides.head).unwrap_or_default(),
                comes,
            );
            !own.is_empty() && own.intersection(&wanted).count() * 2 >= own.len().max(wanted.len())
        })
    }
}

/// Whether the line has a 0 or a `false`, and the server makes the same of it as of what is printed in its place.
fn means_the_same(line: &str, printed: &HashSet<String>) -> bool {
    let Some(found) = regex!(r#"^(.*?(\w+): )"?(0|false)"?$"#).captures(line) else { return false };
    let other = printed.iter().find_map(|own| own.strip_prefix(&found[1])).map(|own| own.trim_matches('"'));
    as_the_server_reads(&found[2], Some(&found[3])) == as_the_server_reads(&found[2], other)
}

fn chart_of(template: &str) -> &str {
    template.rsplit_once("/templates/").map_or(template, |(chart, _)| chart)
}

fn adds_lines(effect: &Effect) -> bool {
    effect.iter().any(|(comes, _)| *comes)
}

/// The lines by which an effect is recognised: those that come, or else those that go. What goes may be
/// a default, which the sides need not share. A checksum only follows the rest.
fn distinctive_lines(effect: &Effect, comes: bool) -> BTreeSet<String> {
    let lines = effect.iter().filter(|(is_added, line)| *is_added == comes && !line.contains("checksum"));
    lines.map(|(_, line)| line.clone()).collect()
}

/// Other contents of the same type, for what is neither a map nor null.
pub fn other_than(value: &Value) -> Option<Value> {
    Some(match value {
        Value::Object(_) | Value::Null => return None,
        Value::Bool(flag) => (!flag).into(),
        Value::Number(number) => (number.as_f64()? + 1.0).into(),
        Value::String(word) => format!("{word}0").into(),
        Value::Array(_) => Value::Array(Vec::new()),
    })
}

/// Each line of YAML with its place in front: its document's kind, the keys that it stands under, and the
/// first line of its list item.
fn lines_in_place(text: &str) -> impl Iterator<Item = String> {
    let mut nesting = Nesting::default();
    let mut kind = "";
    let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
    lines.map(move |line| {
        kind = line.strip_prefix("kind:").unwrap_or(kind);
        nesting.enter(line, line.trim());
        [kind].into_iter().chain(nesting.open().copied()).collect()
    })
}
