//! Texts: joining them, and pushing `indent`, `trim` and their kin down to the holes.

use super::{Asked, Gather, Guard, Node, Op, Term, Terms};
use crate::template::functions::{Gives, effect_of};
use crate::template::runtime::format::NO_VALUE;

impl<'a> Terms<'a> {
    pub(super) fn gives_text(&self, node: Node) -> bool {
        match node {
            Node::Str(_) => true,
            Node::Input(name) => {
                [".Release.Name", ".Capabilities.KubeVersion"].iter().any(|start| name.starts_with(start))
            }
            Node::Choice(_, yes, no) => self.facts(yes).is_text && self.facts(no).is_text,
            Node::Call(Op::Function(name), _) => {
                effect_of(name).is_some_and(|(_, gives)| gives == Gives::Text)
            }
            Node::Call(Op::Draw, args) => self.facts(args[0]).is_text,
            Node::Call(op, _) => matches!(
                op,
                Op::Text
                    | Op::Print
                    | Op::Indent(_)
                    | Op::Clean
                    | Op::TrimStart
                    | Op::TrimEnd
                    | Op::Tpl
                    | Op::Include
                    | Op::Loop(_, Gather::Text)
            ),
            _ => false,
        }
    }

    pub fn parts(&self, text: Term) -> Vec<Term> {
        match self.node(text) {
            Node::Call(Op::Text, parts) => parts.to_vec(),
            Node::Str("") => Vec::new(),
            _ => vec![text],
        }
    }

    pub fn text(&self, parts: impl IntoIterator<Item = Term>) -> Term {
        let (mut all, mut run) = (Vec::new(), Vec::new());
        let end_run = |all: &mut Vec<Term>, run: &mut Vec<Term>| {
            if run.len() > 1 {
                let joined = String::from_iter(run.drain(..).filter_map(|part| self.as_str(part)));
                all.push(self.str(&joined));
            }
            all.append(run);
        };
        for whole in parts.into_iter().filter(|part| *part != Term::NO_TEXT && !self.is_exhausted()) {
            let one = [whole];
            for &part in if let Node::Call(Op::Text, parts) = self.node(whole) { parts } else { &one } {
                if self.as_str(part).is_some() {
                    run.push(part);
                } else {
                    end_run(&mut all, &mut run);
                    all.push(part);
                }
            }
        }
        end_run(&mut all, &mut run);
        match all[..] {
            [] => Term::NO_TEXT,
            [only] => only,
            _ => self.raw(Op::Text, &all),
        }
    }

    /// What an action prints.
    pub fn print(&self, value: Term) -> Term {
        if self.facts(value).is_text {
            value
        } else {
            self.each_way(value, &|one| {
                if self.facts(one).is_text { one } else { self.folded(Op::Print, &[one]) }
            })
        }
    }

    /// Applies to each piece of a text what works on characters alone.
    fn piecewise(&self, text: Term, inner: &dyn Fn(Term) -> Term, piece: impl FnOnce() -> Term) -> Term {
        match self.node(text) {
            Node::Call(Op::Text, parts) => self.text(parts.iter().map(|part| inner(*part))),
            Node::Choice(test, yes, no) => self.choice(test, inner(yes), inner(no)),
            Node::Call(Op::Loop(_, Gather::Text), args) => self.with_body(text, Gather::Text, inner(args[1])),
            Node::Call(op @ (Op::TrimStart | Op::TrimEnd), &[whole]) => self.raw(op, &[inner(whole)]),
            _ => piece(),
        }
    }

    /// The text with `width` spaces after each line end.
    pub fn indented(&self, text: Term, width: u32) -> Term {
        if width == 0 {
            return text;
        }
        self.remembered(Asked::Indent, text, width, || {
            self.piecewise(text, &|part| self.indented(part, width), || match self.node(text) {
                Node::Str(own) if !own.contains('\n') => text,
                Node::Str(own) => {
                    self.spend(own.matches('\n').count() * width as usize / 16);
                    if self.is_exhausted() {
                        text
                    } else {
                        self.str(&own.replace('\n', &format!("\n{}", " ".repeat(width as usize))))
                    }
                }
                Node::Call(Op::Indent(own), inner) => self.raw(Op::Indent(own + width), inner),
                _ if self.is_one_line(text) => text,
                _ => self.raw(Op::Indent(width), &[text]),
            })
        })
    }

    /// The text as it is if none of its holes has a line end, so that no indentation shows.
    pub fn on_one_line(&self, text: Term) -> Term {
        self.remembered(Asked::OneLine, text, 0, || {
            self.piecewise(text, &|part| self.on_one_line(part), || match self.node(text) {
                Node::Call(Op::Indent(_), &[inner]) if !self.is_written_data(inner) => inner,
                _ => text,
            })
        })
    }

    /// Whether a hole has no line end, whatever the values.
    pub fn is_one_line(&self, hole: Term) -> bool {
        match self.node(hole) {
            Node::Input(_) => true,
            Node::Call(Op::Clean | Op::TrimStart | Op::TrimEnd | Op::Draw, args) => self.is_one_line(args[0]),
            Node::Call(Op::Print, &[value]) => {
                matches!(self.node(value), Node::Test(_)) || self.is_whole_number(value)
            }
            Node::Call(Op::Function(name), _) => {
                matches!(
                    name,
                    "quote"
                        | "toJson"
                        | "toRawJson"
                        | "b64enc"
                        | "sha256sum"
                        | "sha1sum"
                        | "adler32sum"
                        | "randAlphaNum"
                )
            }
            _ => false,
        }
    }

    /// The text as `tpl` and helm hand it on.
    pub fn cleaned(&self, text: Term) -> Term {
        self.remembered(Asked::Clean, text, 0, || {
            self.piecewise(text, &|part| self.cleaned(part), || match self.node(text) {
                Node::Str(own) if own.contains(NO_VALUE) => self.str(&own.replace(NO_VALUE, "")),
                Node::Str(_) | Node::Input(_) | Node::Call(Op::Clean | Op::Tpl, _) => text,
                Node::Call(op @ Op::Indent(_), &[inner]) => self.raw(op, &[self.cleaned(inner)]),
                _ => self.raw(Op::Clean, &[text]),
            })
        })
    }

    /// Where the text is only white space.
    pub(super) fn is_blank(&self, text: Term) -> Guard {
        self.remembered_guard(Asked::Blank, text, 0, || match self.node(text) {
            Node::Str(own) => Guard::of(own.trim().is_empty()),
            Node::Call(Op::Text, parts)
                if parts.iter().any(|part| self.as_str(*part).is_some_and(|own| !own.trim().is_empty())) =>
            {
                Guard::NEVER
            }
            Node::Call(Op::Text, parts) => self.all(parts.iter().map(|part| self.is_blank(*part))),
            Node::Choice(test, yes, no) => self.either(test, self.is_blank(yes), self.is_blank(no)),
            Node::Call(Op::Indent(_) | Op::TrimStart | Op::TrimEnd, &[inner]) => self.is_blank(inner),
            Node::Call(Op::Loop(_, Gather::Text), args) if self.is_blank(args[1]) == Guard::NEVER => {
                self.not(self.truth(args[0]))
            }
            _ if self.is_written_data(text) => Guard::NEVER,
            _ => self.not(self.atom(self.raw(Op::TrimStart, &[text]))),
        })
    }

    /// The value that a hole prints as YAML or JSON, and whether it is JSON.
    pub fn written_data(&self, hole: Term) -> Option<(Term, bool)> {
        match self.node(hole) {
            Node::Call(Op::Clean, &[inner]) => self.written_data(inner),
            Node::Call(Op::Function("toYaml" | "mustToYaml" | "toYamlPretty" | "toPrettyJson"), &[value]) => {
                Some((value, false))
            }
            Node::Call(Op::Function("toJson" | "toRawJson"), &[value]) => Some((value, true)),
            _ => None,
        }
    }

    /// Such text is never empty, and has no white space at its ends.
    pub(super) fn is_written_data(&self, hole: Term) -> bool {
        self.written_data(hole).is_some()
    }

    pub fn trimmed(&self, text: Term) -> Term {
        let text = self.trimmed_at(text, true, Guard::ALWAYS);
        let trimmed = self.trimmed_end(text);
        // Before a line end the trim changes nothing, and every line of the text can stay as it is.
        if self.facts(trimmed).has_newline && self.facts(trimmed).is_unknown {
            self.raw(Op::TrimEnd, &[text])
        } else {
            trimmed
        }
    }

    pub fn trimmed_end(&self, text: Term) -> Term {
        self.trimmed_at(text, false, Guard::ALWAYS)
    }

    /// The text without the white space at one end, where `when` holds. Nothing is repeated but that space.
    fn trimmed_at(&self, text: Term, is_start: bool, when: Guard) -> Term {
        if when == Guard::NEVER {
            return text;
        }
        self.remembered(Asked::Trim(is_start), text, when.0, || match self.node(text) {
            Node::Str(own) => {
                let at = if is_start { own.len() - own.trim_start().len() } else { own.trim_end().len() };
                let mut halves = [self.str(&own[..at]), self.str(&own[at..])];
                let space = &mut halves[usize::from(!is_start)];
                *space = self.choice(when, Term::NO_TEXT, *space);
                self.text(halves)
            }
            Node::Choice(test, yes, no) => {
                self.choice(test, self.trimmed_at(yes, is_start, when), self.trimmed_at(no, is_start, when))
            }
            Node::Call(Op::Text, parts) => {
                let (mut parts, mut when) = (parts.to_vec(), when);
                let last = parts.len() - 1;
                for at in (0..=last).map(|at| if is_start { at } else { last - at }) {
                    if when != Guard::NEVER {
                        let is_blank = self.is_blank(parts[at]);
                        parts[at] = self.trimmed_at(parts[at], is_start, when);
                        when = self.and(when, is_blank);
                    }
                }
                self.text(parts)
            }
            Node::Call(Op::TrimEnd, _) if !is_start => text,
            Node::Call(Op::TrimEnd, &[inner]) if self.facts(inner).has_newline => {
                self.raw(Op::TrimEnd, &[self.trimmed_at(inner, true, when)])
            }
            Node::Call(Op::Indent(_), &[inner]) if self.is_written_data(inner) => text,
            _ if self.is_written_data(text) => text,
            _ => {
                self.choice(when, self.raw(if is_start { Op::TrimStart } else { Op::TrimEnd }, &[text]), text)
            }
        })
    }

    /// `printf` as a text, if its format has only plain verbs, one for each argument.
    pub(super) fn formatted(&self, format: &str, args: &[Term]) -> Option<Term> {
        let mut pieces = format.split('%');
        let (mut parts, mut args) = (vec![self.str(pieces.next()?)], args.iter());
        for piece in pieces {
            let (verb, rest) = piece.split_at_checked(1).filter(|(verb, _)| "svdq".contains(verb))?;
            let one = |arg: Term| match verb {
                "s" | "v" if self.facts(arg).is_text => arg,
                _ => self.folded(Op::Function("printf"), &[self.str(&format!("%{verb}")), arg]),
            };
            let arg = *args.next()?;
            parts.extend([
                if self.facts(arg).is_text { one(arg) } else { self.each_way(arg, &one) },
                self.str(rest),
            ]);
        }
        args.next().is_none().then(|| self.text(parts))
    }
}
