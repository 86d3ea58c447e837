//! Notes the charts and cases that only one side has.

use anyhow::Result;

use crate::findings::Results;
use crate::model::{BaselineState, Comparison, Finding, Rule};
use crate::render::RenderedGroup;
use crate::targets::Target;

pub fn check(groups: &[RenderedGroup], target: &Target) -> Result<Results> {
    let mut results = Results::default();
    let new = groups.iter().filter(|group| group.comparison() == Comparison::NewCase);
    for planned in new.flat_map(|group| group.cells.selected()) {
        let message = format!(
            "the case {} is new: the baseline lacks its values, so it was not compared",
            planned.cell.case.plain_name
        );
        results.add([Finding::new(Rule::NewCase, message)], std::slice::from_ref(&planned.cell.id));
    }
    if target.before.state == BaselineState::NewChart {
        let message =
            format!("{} is new: the baseline does not have it, so nothing was compared", target.name);
        results.add([Finding::new(Rule::NewChart, message)], &[]);
    }
    let Some((tree, source)) = target.before.side().filter(|_| target.part_of.is_none()) else {
        return Ok(results);
    };
    let before = target.before.matrix.as_ref().map_or(&target.matrix, |(_, matrix)| matrix);
    let now = target.matrix.cases(&target.files(), target.source.chart(), false)?;
    let files = now.iter().filter_map(|case| case.file.as_ref());
    let followed: Vec<_> = files.map(|file| target.file_before(file)).collect::<Result<_>>()?;
    for case in before.cases(tree, source.chart(), false).unwrap_or_default() {
        if !now.iter().any(|kept| kept.name == case.name)
            && (case.file.is_none() || !followed.contains(&case.file))
        {
            let message = format!(
                "the case {} was deleted: only the baseline has it, so it was not compared",
                case.name
            );
            results.add([Finding::new(Rule::DeletedCase, message)], &[]);
        }
    }
    Ok(results)
}
