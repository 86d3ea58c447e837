//! Gives each change and finding the line that it comes from.

mod excerpt;

use std::collections::HashSet;

use crate::diff::Difference;
use crate::manifest::{FieldPath, Lenient, Resource};
use crate::model::{Finding, Rule, SourceLine, TemplateLine};
use crate::noise::{MaskedRender, Secrets};
use crate::render::{PrintedBy, RenderedGroup, Request, Traces};
use crate::support::{Pair, Phase};
use crate::targets::Locator;
use crate::template::{Place, Stop};

/// The conditions that lead to a line are above it.
const LINES_ABOVE: usize = 7;
const LINES_BELOW: usize = 4;

pub struct SourceLines<'a> {
    pub locators: Pair<Locator<'a>>,
    pub changed: &'a Pair<HashSet<Place>>,
    pub groups: &'a [RenderedGroup<'a>],
    pub traces: &'a Traces,
    pub printed: PrintedBy,
}

impl SourceLines<'_> {
    /// Cells may print one change from different lines. The least is taken, so that shards agree.
    pub fn of_change(&self, difference: &Difference, pairs: &[Pair<Request>]) -> Option<SourceLine> {
        pairs.iter().filter_map(|pair| self.of_difference(difference, pair)).min()
    }

    pub fn of_difference(&self, difference: &Difference, pair: &Pair<Request>) -> Option<SourceLine> {
        let edit = &difference.edit;
        let is_removal = edit.after.is_none();
        let [before, after] =
            [&edit.before, &edit.after].map(|value| value.as_ref().map_or("", Lenient::text));
        let alike = before.lines().zip(after.lines()).take_while(|(old, new)| old == new).count();
        // A block of text begins on the line below its key.
        let skip = if before.contains('\n') && after.contains('\n') { alike + 1 } else { 0 };
        let (request, resource) =
            if is_removal { (&pair.base, &difference.base) } else { (&pair.head, &difference.head) };
        self.of_field(request, is_removal, resource.as_ref()?, &edit.path, skip)
    }

    /// The comparisons that some cells share.
    pub fn pairs(&self, phase: Phase, cells: &[String]) -> Vec<Pair<Request>> {
        let pairs = self.groups_with(cells).filter_map(|group| group.cells.first().pair.as_ref());
        pairs.map(|pair| pair.map(|request| request.in_phase(phase))).collect()
    }

    /// The secrets, with what became of them in the templates of a difference.
    pub fn secrets_of(&self, secrets: &Secrets, difference: &Difference, pairs: &[Pair<Request>]) -> Secrets {
        let pairs = pairs.iter().filter(|_| secrets.has_suspects());
        let sides = pairs.flat_map(|pair| [(&pair.base, &difference.base), (&pair.head, &difference.head)]);
        let lines = sides.filter_map(|(request, resource)| {
            Some(self.printed.secret_lines(&*self.traces.of(request)?, &resource.as_ref()?.template))
        });
        secrets.with_printed(&Vec::from_iter(lines.flatten()))
    }

    pub fn of_finding(&self, finding: &Finding, cells: &[String]) -> Option<SourceLine> {
        let path = finding.path.parse().unwrap_or_default();
        let in_group = |group: &RenderedGroup| {
            let head = &group.cells.first().head;
            if finding.rule == Rule::Render && group.own.install.is_err() {
                return self.of_failure(head);
            }
            let in_render = |request: &Request, is_base: bool, render: &MaskedRender| {
                let mut in_template = render.all().filter(|one| one.template == finding.template);
                let resource = in_template.find(|one| one.label() == finding.resource)?;
                self.of_field(request, is_base, resource, &path, 0)
            };
            let removed =
                || in_render(&group.cells.first().pair.as_ref()?.base, true, &group.compared()?.install.base);
            let in_phase = |(phase, render)| in_render(&head.in_phase(phase), false, render);
            group.head()?.each().find_map(in_phase).or_else(removed)
        };
        match cells {
            [] => self.groups.iter().find_map(in_group),
            _ => self.groups_with(cells).filter_map(in_group).min(),
        }
    }

    pub fn of_failure(&self, head: &Request) -> Option<SourceLine> {
        let traced = self.traces.of(head)?;
        let Some((Some(place), Stop::Fails(_))) = traced.trace.stop else { return None };
        self.locators.head.at(&traced.program.file(place.file).name, place.line as usize)
    }

    pub fn of_field(
        &self,
        request: &Request,
        is_base: bool,
        resource: &Resource,
        path: &FieldPath,
        skip: usize,
    ) -> Option<SourceLine> {
        let locator = if is_base { &self.locators.base } else { &self.locators.head };
        let changed = if is_base { &self.changed.base } else { &self.changed.head };
        let printed = self.traces.of(request).and_then(|traced| {
            // A helper in an archive has no file to point at, but the line that calls it may.
            let places = self.printed.places(&traced, resource, path, skip, changed, is_base)?;
            places.iter().find_map(|at| locator.at(&traced.program.file(at.file).name, at.line as usize))
        });
        printed.or_else(|| locator.written(resource, path))
    }

    /// The lines around a source line, with those that a request runs.
    pub fn excerpt(
        &self,
        source: &SourceLine,
        pair: &Pair<Request>,
        is_base: bool,
        hides: bool,
    ) -> Option<Vec<TemplateLine>> {
        let (request, locator) =
            if is_base { (&pair.base, &self.locators.base) } else { (&pair.head, &self.locators.head) };
        let traced = self.traces.of(request)?;
        let is_it = |name: &str| {
            source.file.ends_with(name.rsplit('/').next().unwrap_or(name))
                && locator.at(name, source.line).as_ref() == Some(source)
        };
        let (number, file) = traced.program.files().find(|(_, file)| is_it(&file.name))?;
        let ran = traced.trace.logs().flat_map(|log| &log.ran).map(|one| traced.program.statement(*one));
        let ran: HashSet<&u32> =
            ran.filter(|(own, _)| *own == number).flat_map(|(_, one)| &one.lines).collect();
        let line = |line: usize| {
            let reached = ran.contains(&(line as u32));
            Some(TemplateLine { line, text: file.line(line as u32)?.trim_end().to_owned(), reached })
        };
        let around = source.line.saturating_sub(LINES_ABOVE).max(1)..=source.line + LINES_BELOW;
        let lines = around.filter_map(line).collect();
        Some(if hides { excerpt::without_secrets(file.text(), lines) } else { lines })
    }

    fn groups_with(&self, cells: &[String]) -> impl Iterator<Item = &RenderedGroup<'_>> {
        let cells: HashSet<String> = cells.iter().cloned().collect();
        self.groups.iter().filter(move |group| group.cells.selected().any(|one| cells.contains(&one.cell.id)))
    }
}
