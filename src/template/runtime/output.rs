//! Text as it is printed, with where each of its lines came from.

use super::context::{Cx, Evaluated, LineOrigin, Origin};
use super::value::Value;
use crate::template::trace::Place;

/// How far ahead `follow_lines` looks for a line, which keeps it linear.
const LINES_SEARCHED: usize = 8;

#[derive(Default)]
pub struct Output<'a> {
    pub text: String,
    /// Kept only for a detailed trace. The last line may have none yet.
    pub lines: Vec<LineOrigin<'a>>,
    /// The number of the last line, from 0.
    line: usize,
    is_random: bool,
    is_mute: bool,
}

impl<'a> Output<'a> {
    /// One that keeps nothing.
    pub fn mute() -> Self {
        Self { is_mute: true, ..Self::default() }
    }

    /// Adds text. `origin_of` gives the origin of each of its lines, by number.
    fn add(&mut self, cx: Cx<'a>, text: &str, origin_of: impl Fn(usize) -> LineOrigin<'a>) -> Evaluated<()> {
        if self.is_mute {
            return Ok(());
        }
        if self.text.capacity() - self.text.len() < text.len() {
            cx.reserve(self.text.len() + text.len())?;
        }
        self.text.push_str(text);
        if !cx.detailed {
            return Ok(());
        }
        for (number, piece) in text.split('\n').enumerate() {
            self.line += usize::from(number > 0);
            self.lines.resize(self.line + 1, LineOrigin::default());
            let line = &mut self.lines[self.line];
            let added = origin_of(number);
            if !piece.trim().is_empty() {
                let other = added.place.filter(|place| line.place.is_some_and(|first| first != *place));
                let printed = other.map_or(Origin::NONE, |place| cx.printed_at(place));
                line.origin = cx.union(cx.union(line.origin, added.origin), printed);
                line.place = line.place.or(added.place);
            }
        }
        Ok(())
    }

    /// Adds a template's own text. In what `tpl` runs, all of it counts as the line that calls it.
    pub fn literal(
        &mut self,
        cx: Cx<'a>,
        text: &str,
        start: Place,
        within: Option<Origin<'a>>,
    ) -> Evaluated<()> {
        let place = |number: usize| Place { line: start.line + number as u32, ..start };
        self.add(cx, text, |number| match within {
            Some(origin) => LineOrigin { place: None, origin },
            None => LineOrigin { place: Some(place(number)), origin: Origin::NONE },
        })
    }

    /// Adds what an action printed.
    pub fn printed(
        &mut self,
        cx: Cx<'a>,
        text: &str,
        origin: Origin<'a>,
        by: Option<Place>,
    ) -> Evaluated<()> {
        self.is_random |= origin.is_random();
        self.add(cx, text, |number| {
            let own = origin.lines().get(number).copied().unwrap_or(LineOrigin { place: None, origin });
            match (own.place, by) {
                // The line that called the helper is a cause too, and may be the one that changed.
                (Some(_), Some(by)) => LineOrigin { origin: cx.union(own.origin, cx.printed_at(by)), ..own },
                _ => LineOrigin { place: own.place.or(by), ..own },
            }
        })
    }

    /// As `include` and `tpl` return it. `decided` is what the conditions in them read.
    pub fn into_value(self, cx: Cx<'a>, decided: Origin<'a>) -> Value<'a> {
        let mut origin = if self.is_random { Origin::RANDOM } else { Origin::NONE };
        if cx.detailed {
            let runs = self.lines.chunk_by(|a, b| a.origin.is_same(b.origin));
            origin = runs.fold(cx.union(origin, decided), |all, lines| cx.union(all, lines[0].origin));
            if let [LineOrigin { place: Some(place), .. }] = self.lines[..] {
                origin = cx.union(origin, cx.printed_at(place));
            }
            origin = cx.with_lines(origin, &self.lines);
        }
        Value::text(cx, &self.text).with(origin)
    }
}

/// The origins of the lines of `text`, which a function such as `nindent` or `trim` made from `from`.
pub fn follow_lines<'a>(cx: Cx<'a>, from: Value<'a>, text: &str, whole: Origin<'a>) -> Origin<'a> {
    let old: Vec<&str> = from.as_text().unwrap_or_default().split('\n').map(str::trim).collect();
    let mut next = 0;
    let follow = |line: &str| {
        let line = line.trim();
        let unmatched = LineOrigin { place: None, origin: whole };
        match old.iter().skip(next).take(LINES_SEARCHED).position(|old| *old == line) {
            Some(skipped) if !line.is_empty() => {
                next += skipped + 1;
                from.origin.lines().get(next - 1).copied().unwrap_or(unmatched)
            }
            _ => unmatched,
        }
    };
    cx.with_lines(whole, &text.split('\n').map(follow).collect::<Vec<_>>())
}
