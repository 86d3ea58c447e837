//! One side, as far as the prover has read it.

use std::rc::Rc;

use foldhash::HashMap;

use super::run::Output;
use super::slice::Resource;
use super::yaml::Documents;

pub struct Read<'a> {
    pub output: Output,
    pub resources: Vec<Resource<'a>>,
    /// Of each file whose YAML could be read.
    pub documents: HashMap<u32, Rc<Documents>>,
    /// The files that could not be read, each with the reason.
    pub unread: Vec<(u32, String)>,
}
