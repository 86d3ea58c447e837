//! Reports what differs between the two sides.

use crate::diff::raw;
use crate::findings::Results;
use crate::model::TextDiff;
use crate::noise::Secrets;
use crate::render::RenderedGroup;

pub fn collect(groups: &[RenderedGroup]) -> Results {
    let mut results = Results::default();
    for group in groups {
        let cells = group.cells.ids();
        for (phase, compared) in group.each_compared() {
            for difference in &compared.differences {
                results.add_difference(difference, phase, &cells);
            }
        }
    }
    results
}

pub fn as_text(groups: &[RenderedGroup], secrets: Option<&Secrets>) -> Results {
    let mut results = Results::default();
    for group in groups {
        let diffs =
            group.each_compared().map(|(_, compared)| raw::diff(&compared.base, &compared.head, secrets));
        let entry = |diff| TextDiff { chart: String::new(), diff, cells: group.cells.ids() };
        results.report.raw.extend(diffs.filter(|diff| !diff.is_empty()).map(entry));
    }
    results
}
