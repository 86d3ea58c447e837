//! Reads a `printf` format. As in Go, a mistake in it is printed, and is no error.

use super::printer::{Printer, plain};
use super::scalars::Spec;
use super::types::type_name;
use crate::template::runtime::context::{Cx, Evaluated};
use crate::template::runtime::value::{Data, Value};

/// Go refuses a wider field.
const WIDEST: usize = 1_000_000;

pub fn printf<'a>(cx: Cx<'a>, format: &str, args: &[Value<'a>]) -> Evaluated<String> {
    let mut printer = Printer { cx, out: String::new() };
    let mut reader = Reader { rest: format, args, next: 0, is_reordered: false, has_bad_index: false };
    while let Some((before, after)) = reader.rest.split_once('%') {
        printer.out.push_str(before);
        reader.rest = after;
        let Some(spec) = reader.directive(&mut printer.out) else {
            printer.out.push_str("%!(NOVERB)");
            break;
        };
        match args.get(reader.next) {
            _ if spec.verb == '%' => printer.out.push('%'),
            _ if reader.has_bad_index => printer.out += &format!("%!{}(BADINDEX)", spec.verb),
            None => printer.out += &format!("%!{}(MISSING)", spec.verb),
            Some(arg) => {
                reader.next += 1;
                printer.value(*arg, spec, 0)?;
            }
        }
    }
    let mut out = printer.out;
    out.push_str(reader.rest);
    if reader.next < args.len() && !reader.is_reordered {
        let extra = args[reader.next..].iter().map(|arg| with_type(cx, *arg));
        out += &format!("%!(EXTRA {})", extra.collect::<Evaluated<Vec<_>>>()?.join(", "));
    }
    Ok(out)
}

fn with_type<'a>(cx: Cx<'a>, value: Value<'a>) -> Evaluated<String> {
    if value.is_nil() {
        return Ok("<nil>".into());
    }
    Ok(format!("{}={}", type_name(value, cx.is_helm_4), plain(cx, value)?))
}

struct Reader<'f, 'a> {
    /// What is left of the format.
    rest: &'f str,
    args: &'f [Value<'a>],
    /// The argument that the next verb or `*` takes.
    next: usize,
    /// Whether any directive has had an index, after which unused arguments are no mistake.
    is_reordered: bool,
    /// Whether the latest directive has an index with no argument.
    has_bad_index: bool,
}

/// A width or a precision.
enum Size {
    Absent,
    Invalid,
    Given(i64),
}

impl<'f> Reader<'f, '_> {
    /// What follows a `%`; `None` if the format ends before the verb. Complaints go to `out`.
    fn directive(&mut self, out: &mut String) -> Option<Spec> {
        self.has_bad_index = false;
        let flags = self.take_while(|c| "+-# 0".contains(c));
        let mut spec = Spec {
            plus: flags.contains('+'),
            left: flags.contains('-'),
            sharp: flags.contains('#'),
            space: flags.contains(' '),
            ..Spec::default()
        };
        self.index();
        match self.size() {
            Size::Absent => {}
            Size::Invalid => out.push_str("%!(BADWIDTH)"),
            Size::Given(width) => {
                spec.width = width.unsigned_abs() as usize;
                spec.left |= width < 0;
            }
        }
        if let Some(after) = self.rest.strip_prefix('.').filter(|after| !after.is_empty()) {
            self.rest = after;
            self.index();
            match self.size() {
                Size::Absent => spec.precision = Some(0),
                Size::Invalid => out.push_str("%!(BADPREC)"),
                Size::Given(precision) => spec.precision = usize::try_from(precision).ok(),
            }
        }
        self.index();
        spec.zero = flags.contains('0') && !spec.left;
        spec.verb = self.rest.chars().next()?;
        self.rest = &self.rest[spec.verb.len_utf8()..];
        Some(spec)
    }

    fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'f str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !is_wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// An index such as `[2]`, if one comes next.
    fn index(&mut self) {
        let Some((index, after)) = self.rest.strip_prefix('[').and_then(|inner| inner.split_once(']')) else {
            return;
        };
        self.rest = after;
        self.is_reordered = true;
        match index.parse::<usize>() {
            Ok(index) if (1..=self.args.len()).contains(&index) => self.next = index - 1,
            _ => self.has_bad_index = true,
        }
    }

    /// In digits, or after a `*` from an argument.
    fn size(&mut self) -> Size {
        let number = if let Some(after) = self.rest.strip_prefix('*') {
            let given = self.args.get(self.next).map(|arg| arg.data);
            self.rest = after;
            self.next += usize::from(given.is_some());
            if let Some(Data::Int(number, _)) = given { Some(number) } else { None }
        } else {
            match self.take_while(|c| c.is_ascii_digit()) {
                "" => return Size::Absent,
                digits => digits.parse().ok(),
            }
        };
        number.filter(|size: &i64| size.unsigned_abs() as usize <= WIDEST).map_or(Size::Invalid, Size::Given)
    }
}
