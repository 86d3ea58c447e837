//! Finds the parts of a render that come from inputs which git does not have.

use anyhow::Result;
use serde_json::Value;

use crate::manifest::{FieldPath, values, walk_mut};
use crate::noise::MaskedRender;
use crate::render::{Renderer, Request};
use crate::targets::Target;

pub enum Private {
    Nothing,
    /// Whatever differs in this render, which was made with every private value changed.
    WhatDiffersIn(MaskedRender),
    /// There is no telling which.
    Anything,
}

pub fn find(target: &Target, renderer: &Renderer, request: &Request) -> Result<Private> {
    if target.is_built_from_private_file()? || reads_private_file(target, renderer, request)? {
        return Ok(Private::Anything);
    }
    let mut other = Value::Null;
    for tree in target.private_values(&request.input.values)?.iter().filter(|tree| tree.is_object()) {
        values::overlay(&mut other, tree);
    }
    if other.is_null() {
        return Ok(Private::Nothing);
    }
    walk_mut(&mut other, &mut FieldPath::default(), &mut |_, value| {
        match value {
            Value::String(text) if !text.is_empty() => text.push('0'),
            Value::Number(number) => *value = number.as_i64().map_or(1, |number| number ^ 1).into(),
            _ => {}
        }
        true
    });
    // A file cannot override a setting, so the settings go into it.
    let mut given = request.input.values.clone();
    let mut all = Value::Null;
    for tree in given.settings.drain(..).map(|setting| setting.as_values()).chain([other]) {
        values::overlay(&mut all, &tree);
    }
    let varied = request.with(&request.input.release, given).with_values("other.yaml", all);
    Ok(renderer.render(&varied)?.map_or(Private::Anything, Private::WhatDiffersIn))
}

/// Whether a template gets such a file through `.Files`.
fn reads_private_file(target: &Target, renderer: &Renderer, request: &Request) -> Result<bool> {
    let (Some(traced), Some(chart)) = (renderer.traced(request), request.chart()) else { return Ok(false) };
    for (_, number) in traced.trace.logs().flat_map(|log| &log.files) {
        let file = chart.template_file(&traced.program.file(*number).name);
        if file.filter(|(path, _)| path.is_file()).map_or(Ok(false), |(path, _)| target.is_private(&path))? {
            return Ok(true);
        }
    }
    Ok(false)
}
