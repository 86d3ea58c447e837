//! Holds the terms against the tracer on the inputs that helm has rendered.

use bumpalo::Bump;
use serde_json::Value as Json;
use typed_arena::Arena;

use super::Side;
use super::run::{Output, Printed};
use super::slice::{Resource, Slice};
use super::term::{Gather, Interpreter, Op, Terms};
use crate::template::runtime::context::Context;
use crate::template::{Depends, Inputs, Program, Stop, Trace};

/// Does the work with an interpreter for the input, unless helm refuses that outright.
pub fn with_input<'a, T>(
    terms: &Terms<'a>,
    program: &Program,
    inputs: &Inputs,
    work: impl FnOnce(&mut Interpreter<'_, 'a, '_>) -> T,
) -> Option<T> {
    let (bump, kept_json, kept_templates) = (Bump::new(), Arena::new(), Arena::new());
    let cx = &Context::new(&bump, program, &kept_json, &kept_templates, inputs.cluster, false, inputs.seed);
    let input = program.prepare(cx, inputs, &mut Trace::default()).ok()?;
    Some(work(&mut Interpreter::new(terms, cx, Some(input))))
}

pub fn in_first_cell<T>(side: Side, work: impl FnOnce(&Inputs) -> Option<T>) -> Option<T> {
    let (mut work, mut result) = (Some(work), None);
    (side.cells)(&mut |inputs, _| {
        if let Some(work) = work.take() {
            result = work(inputs);
        }
    });
    result
}

/// How the term of one file compares with its trace.
#[derive(Debug, PartialEq)]
pub enum Replayed {
    Same,
    /// The term has a part that cannot be given a value exactly.
    Unknown,
    /// What it gives instead.
    Otherwise(String),
}

/// For each file that the trace has. A trace that stops says nothing, since what fails may give anything.
pub fn replay<'a>(
    terms: &Terms<'a>,
    program: &Program,
    output: &Output,
    inputs: &Inputs,
    trace: &Trace,
) -> Vec<(u32, Replayed)> {
    let work = |interpreter: &mut Interpreter<'_, 'a, '_>| {
        let of_file = |file: &Printed| {
            let (text, own) = (*file.text.as_ref().ok()?, trace.template(file.file));
            interpreter.begin(file.file);
            let is_on = interpreter.holds(file.is_enabled);
            let text = is_on.and_then(|is_on| is_on.then(|| interpreter.text(text)).transpose());
            Some((
                file.file,
                match text {
                    Ok(text) if text == own.map(|own| own.text.as_str()) => Replayed::Same,
                    _ if interpreter.is_rough
                        || own.is_some_and(|own| own.depends.intersects(Depends::VARIES)) =>
                    {
                        Replayed::Unknown
                    }
                    Err(Stop::Beyond(_)) => Replayed::Unknown,
                    Err(Stop::Fails(message)) => Replayed::Otherwise(message),
                    Ok(text) => Replayed::Otherwise(text.unwrap_or_default().to_owned()),
                },
            ))
        };
        output.files.iter().filter_map(of_file).collect()
    };
    trace.stop.is_none().then(|| with_input(terms, program, inputs, work)).flatten().unwrap_or_default()
}

/// All that the slices of a side hold under one input.
pub fn slices_under<'a>(
    terms: &Terms<'a>,
    program: &Program,
    resources: &[Resource<'a>],
    inputs: &Inputs,
) -> Option<Json> {
    let of_resource = |one: &Resource| {
        let Slice { fields, labels, open } = &one.slice;
        let all = fields.iter().chain(labels.iter().chain(open).map(|(path, term)| (path, term)));
        let all = all.map(|(path, term)| terms.tuple([terms.str(&path.join(".")), *term]));
        let namespace = terms.get(terms.get(one.body, "metadata"), "namespace");
        let own = terms.tuple([terms.str(one.kind), one.name, namespace].into_iter().chain(all));
        one.loops.iter().rfold(terms.only(one.guard, terms.tuple([own])), |inner, looped| {
            terms.with_body(*looped, Gather::Block, inner)
        })
    };
    let sliced = resources.iter().filter(|one| one.slice != Slice::default());
    let all = terms.raw(Op::Block, &Vec::from_iter(sliced.map(of_resource)));
    with_input(terms, program, inputs, |interpreter| {
        interpreter.json(all).ok().filter(|_| !interpreter.is_rough)
    })?
}
