//! Reads one line as far as YAML's punctuation goes: where its key ends, and whether it leaves a quote or a bracket
//! open. A hole is taken to hold none of that.

use crate::proof::term::{Guard, Node, Op, Term, Terms};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum In {
    /// No value has begun.
    #[default]
    Start,
    Plain,
    /// The same, after a space.
    Space,
    Single,
    Double,
    Escape,
    /// A quote or a bracket has been closed.
    Closed,
    /// An anchor or a tag.
    Property,
    /// After `|` or `>`.
    Header,
    Comment,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct State {
    pub inside: In,
    pub brackets: u8,
    pub has_alias: bool,
    pub has_anchor: bool,
    pub is_block: bool,
}

impl State {
    /// Whether the next line goes on with this one, wherever it begins.
    pub fn is_open(self) -> bool {
        self.brackets > 0 || matches!(self.inside, In::Single | In::Double | In::Escape)
    }

    /// As the next line finds it.
    pub fn after_line(self) -> Self {
        let inside = match self.inside {
            In::Escape => In::Double,
            In::Single | In::Double => self.inside,
            _ => In::Start,
        };
        Self { inside, ..self }
    }

    fn after(mut self, character: u8, is_before_space: bool) -> Self {
        let in_flow = self.brackets > 0;
        self.inside = match (self.inside, character) {
            (In::Comment, _) => In::Comment,
            (In::Escape, _) => In::Double,
            (In::Double, b'\\') => In::Escape,
            (In::Double, b'"') | (In::Single, b'\'') => In::Closed,
            (In::Single | In::Double, _) => self.inside,
            (In::Start | In::Space | In::Closed | In::Header, b'#') => In::Comment,
            (In::Header, _) => In::Header,
            (In::Start | In::Property, b' ' | b'\t') => In::Start,
            (In::Closed, b' ' | b'\t') => In::Closed,
            (_, b' ' | b'\t') => In::Space,
            (In::Start, b'"') => In::Double,
            (In::Start | In::Closed, b'\'') => In::Single,
            (inside, b'[' | b'{') if inside == In::Start || in_flow => {
                self.brackets = self.brackets.saturating_add(1);
                In::Start
            }
            (_, b']' | b'}') if in_flow => {
                self.brackets -= 1;
                In::Closed
            }
            (_, b',') if in_flow => In::Start,
            (inside, b':') if in_flow && (is_before_space || inside == In::Closed) => In::Start,
            (In::Start, b'|' | b'>') if !in_flow => {
                self.is_block = true;
                In::Header
            }
            (In::Start, b'&' | b'!') => {
                self.has_anchor = true;
                In::Property
            }
            (In::Property, _) => In::Property,
            (inside, _) => {
                self.has_alias |= inside == In::Start && character == b'*';
                In::Plain
            }
        };
        self
    }
}

/// A line, taken apart.
#[derive(Default)]
pub struct Scanned {
    pub key: Option<Term>,
    /// Without a comment, or the space around it.
    pub value: Term,
    pub end: State,
}

/// Reads a line that has no indentation. It gives a choice instead, if that must be made first.
pub fn scan(
    terms: &Terms,
    line: Term,
    mut state: State,
    wants_key: bool,
) -> Result<Scanned, (Guard, Term, Term)> {
    let parts = terms.parts(line);
    let (mut key, mut value) = (None, Vec::new());
    for (number, &part) in parts.iter().enumerate() {
        let seeks_key = |key: &Option<Term>| wants_key && key.is_none();
        let Some(text) = terms.as_str(part) else {
            let is_first = state.inside == In::Start && !state.is_open();
            let follows_colon = number > 0
                && terms.as_str(parts[number - 1]).is_some_and(|text| text.ends_with(':'))
                && seeks_key(&key);
            let after = after_hole(terms, part, state, seeks_key(&key), &mut 64);
            if let Node::Choice(test, yes, no) = terms.node(part)
                && (after.is_none() || is_first || follows_colon)
            {
                let with = |arm| terms.text([&parts[..number], &[arm], &parts[number + 1..]].concat());
                return Err((test, with(yes), with(no)));
            }
            value.extend((state.inside != In::Comment).then_some(part));
            // A loop that opens more than it closes may go on for any number of lines.
            state = after.unwrap_or(State { brackets: u8::MAX, ..state });
            continue;
        };
        let (bytes, mut from, mut to) =
            (text.as_bytes(), 0, if state.inside == In::Comment { 0 } else { text.len() });
        for (at, &character) in bytes.iter().enumerate() {
            let is_before_space =
                bytes.get(at + 1).map_or(number + 1 == parts.len(), |next| matches!(next, b' ' | b'\t'));
            if character == b':'
                && is_before_space
                && seeks_key(&key)
                && !state.is_open()
                && matches!(state.inside, In::Plain | In::Space | In::Closed)
            {
                key = Some(terms.text(value.drain(..).chain([terms.str(text[..at].trim_end())])));
                (from, state.inside) = (at + 1, In::Start);
                continue;
            }
            let was_comment = state.inside == In::Comment;
            state = state.after(character, is_before_space);
            if state.inside == In::Comment && !was_comment {
                to = at;
            }
        }
        let own = if value.is_empty() { text[from..to].trim_start() } else { &text[from..to] };
        let is_last = to < text.len() || number + 1 == parts.len();
        value.extend(
            Some(if is_last && !state.is_open() { own.trim_end() } else { own })
                .filter(|own| !own.is_empty())
                .map(|own| terms.make(Node::Str(own))),
        );
    }
    Ok(Scanned { key, value: terms.text(value), end: state })
}

/// The state after something that is no literal, if that is the same whichever way it goes.
fn after_hole(terms: &Terms, hole: Term, state: State, seeks_key: bool, left: &mut usize) -> Option<State> {
    *left = left.checked_sub(1)?;
    let settled =
        |state: State| if state.inside == In::Space { State { inside: In::Plain, ..state } } else { state };
    match terms.node(hole) {
        _ if state.inside == In::Comment => Some(state),
        Node::Str(text)
            if seeks_key && !state.is_open() && (text.contains(": ") || text.ends_with(':'))
                || text.starts_with('#') && !state.is_open() =>
        {
            None
        }
        Node::Str(text) => Some(
            text.bytes()
                .enumerate()
                .fold(state, |state, (at, one)| state.after(one, text.as_bytes().get(at + 1) == Some(&b' '))),
        ),
        Node::Call(Op::Text, parts) => {
            parts.iter().try_fold(state, |state, part| after_hole(terms, *part, state, seeks_key, left))
        }
        Node::Choice(_, yes, no) => {
            let [yes, no] = [yes, no].map(|arm| after_hole(terms, arm, state, seeks_key, left).map(settled));
            (yes == no).then_some(yes?)
        }
        Node::Call(Op::Loop(..), &[_, body, ..]) => {
            let after = after_hole(terms, body, state, false, &mut 256)
                .unwrap_or(State { inside: In::Plain, ..state });
            (after.brackets == state.brackets && after.is_open() == state.is_open()).then_some(after)
        }
        _ => Some(match state.inside {
            In::Start | In::Space => State { inside: In::Plain, ..state },
            In::Escape => State { inside: In::Double, ..state },
            _ => state,
        }),
    }
}
