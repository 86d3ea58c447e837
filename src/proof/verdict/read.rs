//! Reads one side: runs it, holds its terms against the tracer, and finds its resources.

use std::rc::Rc;

use foldhash::HashMap;

use super::Prover;
use crate::proof::reading::Read;
use crate::proof::replay::{Replayed, replay};
use crate::proof::run::{Setting, run};
use crate::proof::term::{Guard, Node, Term};
use crate::proof::{Side, slice, yaml};

impl<'a> Prover<'_, 'a> {
    pub(super) fn read(&mut self, side: Side<'a>, values: Term, replays: bool) -> Read<'a> {
        let terms = self.terms;
        let output = run(
            terms,
            side.program,
            values,
            Setting { examples: self.question.examples, defines_api: side.defines_api, costly: self.costly },
        );
        let mut read =
            Read { resources: Vec::new(), documents: HashMap::default(), unread: Vec::new(), output };
        (side.cells)(&mut |inputs, trace| {
            for (file, replayed) in replays
                .then(|| replay(terms, side.program, &read.output, inputs, trace))
                .into_iter()
                .flatten()
            {
                match replayed {
                    Replayed::Same => self.replayed.0 += 1,
                    Replayed::Unknown => self.replayed.1 += 1,
                    Replayed::Otherwise(text) => {
                        let own = trace.template(file).map_or("", |own| &own.text);
                        let line =
                            own.lines().zip(text.lines()).take_while(|(own, other)| own == other).count() + 1;
                        self.misread
                            .push(format!("line {line} of the render of {}", side.program.file(file).name));
                        read.unread.push((file, "the prover and the tracer disagree about it".into()));
                    }
                }
            }
        });
        for file in read.output.files.iter().filter(|file| !side.program.file(file.file).is_notes()) {
            let documents = file.text.clone().and_then(|text| {
                self.documents
                    .entry(text)
                    .or_insert_with(|| yaml::documents(terms, text).map(Rc::new))
                    .clone()
            });
            match documents {
                Ok(documents) => {
                    read.resources.extend(
                        documents
                            .all
                            .iter()
                            .flat_map(|one| slice::resources(terms, file.file, file.is_enabled, one)),
                    );
                    read.documents.insert(file.file, documents);
                }
                Err(reason) => read.unread.push((file.file, reason)),
            }
        }
        // What is in `crds/` is installed as it is, and need not be a definition.
        for (number, file) in side.program.files().filter(|(_, file)| file.is_in_crds()) {
            for text in file.text().split("\n---").filter(|text| !text.contains("CustomResourceDefinition")) {
                let documents = yaml::documents(terms, terms.make(Node::Str(text)))
                    .map(|documents| documents.all)
                    .unwrap_or_default();
                read.resources.extend(
                    documents.iter().flat_map(|one| slice::resources(terms, number, Guard::ALWAYS, one)),
                );
            }
        }
        read
    }
}
