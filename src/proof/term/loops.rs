//! Loops over what is not known. Each keeps only those of its carried values that its body needs.

use super::{Gather, Node, Op, Term, Terms};

impl Terms<'_> {
    /// `carried` has a `Carried`, its start and its next value for each thing that a turn may leave to the next.
    pub fn looped(&self, level: u8, gather: Gather, over: Term, body: Term, carried: &[Term]) -> Term {
        if matches!((gather, body), (Gather::Text, Term::NO_TEXT) | (Gather::Block, Term::NIL)) {
            return body;
        }
        let mut args = vec![over, body];
        let (mut left, mut wanted) = (Vec::from_iter(carried.chunks(3)), vec![body]);
        let mut seen = foldhash::HashSet::default();
        while !left.is_empty() && !wanted.is_empty() {
            let mut read = Vec::new();
            self.walk(&std::mem::take(&mut wanted), &mut |term, node| {
                read.extend(matches!(node, Node::Carried(..)).then_some(term));
                self.facts(term).loops & 1 << level != 0 && seen.insert(term)
            });
            for one in left.extract_if(.., |one| read.contains(&one[0])) {
                args.extend(one);
                wanted.push(one[2]);
            }
        }
        self.raw(Op::Loop(level, gather), &args)
    }

    /// The same loop with another body.
    pub fn with_body(&self, looped: Term, gather: Gather, body: Term) -> Term {
        match self.node(looped) {
            Node::Call(Op::Loop(level, _), [over, _, carried @ ..]) => {
                self.looped(level, gather, *over, body, carried)
            }
            _ => body,
        }
    }
}
