//! Go's `fmt`: how values print, `printf`'s verbs, and the names of types.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use super::bytes::{bytes, stray};
use super::context::{Cx, Evaluated};
use super::time;
use super::value::{Data, IntType, ListType, MapType, Struct, Value};

/// What Go prints for a missing value. Helm takes it out of finished text, but not of an `include`'s.
pub const NO_VALUE: &str = "<no value>";
/// Go refuses a wider field.
const WIDEST: usize = 1_000_000;

static PRINTABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\pL\pM\pN\pP\pS]").expect("a valid pattern"));

#[derive(Clone, Copy, Default)]
struct Spec {
    verb: char,
    width: usize,
    precision: Option<usize>,
    left: bool,
    plus: bool,
    space: bool,
    zero: bool,
    sharp: bool,
}

/// What an action prints.
pub fn printed<'a>(cx: Cx<'a>, value: Value<'a>) -> Evaluated<Cow<'a, str>> {
    if value.is_nil() { Ok(NO_VALUE.into()) } else { plain(cx, value) }
}

/// `%v`.
pub fn plain<'a>(cx: Cx<'a>, value: Value<'a>) -> Evaluated<Cow<'a, str>> {
    if let Data::Text(text) = value.data {
        return Ok(text.into());
    }
    let mut out = String::new();
    write_value(cx, &mut out, value, Spec { verb: 'v', ..Spec::default() }, 0)?;
    Ok(out.into())
}

/// `%T`. `is_four` is for helm 4, which keeps its types in another package.
pub fn type_name(value: Value, is_four: bool) -> &'static str {
    let by_helm = |three, four| if is_four { four } else { three };
    match value.data {
        Data::Nil | Data::Missing => "<nil>",
        Data::Int(_, IntType::Duration) => "time.Duration",
        Data::Time(_) => "time.Time",
        Data::List(_, ListType::Any | ListType::Unmade) => "[]interface {}",
        Data::List(_, ListType::Strings | ListType::UnmadeStrings) => "[]string",
        Data::List(_, ListType::Ints) => "[]int",
        Data::Bytes(_) => "[]uint8",
        Data::List(_, ListType::Lists) => "[][]interface {}",
        Data::List(_, ListType::Apis) => by_helm("chartutil.VersionSet", "common.VersionSet"),
        Data::Map(map) => match map.kind.get() {
            MapType::Any | MapType::Unmade | MapType::Release => "map[string]interface {}",
            MapType::Strings => "map[string]string",
            MapType::Values => by_helm("chartutil.Values", "common.Values"),
            MapType::Files => "engine.files",
            MapType::Struct(Struct::Capabilities) => {
                by_helm("*chartutil.Capabilities", "*common.Capabilities")
            }
            MapType::Struct(Struct::KubeVersion) => by_helm("chartutil.KubeVersion", "common.KubeVersion"),
            MapType::Struct(Struct::HelmVersion) => "version.BuildInfo",
            MapType::Struct(Struct::Chart) => "struct { chart.Metadata; IsRoot bool }",
            MapType::Struct(Struct::Maintainer) => "*chart.Maintainer",
            MapType::Struct(Struct::Dependency) => "*chart.Dependency",
            MapType::Struct(Struct::Semver) => "*semver.Version",
            MapType::Struct(Struct::Certificate) => "sprig.certificate",
        },
        _ => kind_name(value),
    }
}

pub fn kind_name(value: Value) -> &'static str {
    match value.data {
        Data::Nil | Data::Missing => "invalid",
        Data::Bool(_) => "bool",
        Data::Int(_, IntType::Int) => "int",
        Data::Int(_, IntType::Int64 | IntType::Duration) => "int64",
        Data::Int(_, IntType::Uint64) => "uint64",
        Data::Int(_, IntType::Byte) => "uint8",
        Data::Float(_) => "float64",
        Data::Text(_) => "string",
        Data::List(..) | Data::Bytes(_) => "slice",
        Data::Map(map) if map.as_struct().is_none() => "map",
        Data::Map(_) if type_name(value, false).starts_with('*') => "ptr",
        Data::Map(_) | Data::Time(_) => "struct",
    }
}

/// A float in the fewest digits that give it back, with an exponent outside `plain_range`.
pub fn shortest(number: f64, plain_range: std::ops::Range<i32>) -> String {
    general(number, None, plain_range)
}

fn general(number: f64, digits: Option<usize>, plain_range: std::ops::Range<i32>) -> String {
    let scientific =
        digits.map_or_else(|| format!("{number:e}"), |digits| format!("{number:.0$e}", digits.max(1) - 1));
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return if number.is_nan() {
            "NaN"
        } else if number > 0.0 {
            "+Inf"
        } else {
            "-Inf"
        }
        .into();
    };
    let exponent: i32 = exponent.parse().unwrap_or_default();
    if plain_range.contains(&exponent) {
        return scientific.parse::<f64>().unwrap_or(number).to_string();
    }
    let mantissa =
        if mantissa.contains('.') { mantissa.trim_end_matches('0').trim_end_matches('.') } else { mantissa };
    format!("{mantissa}e{exponent:+03}")
}

/// `%q`, between `quote`s.
pub fn quoted(text: &str, quote: char, only_ascii: bool) -> String {
    let mut out = String::from(quote);
    for c in text.chars() {
        let _ = match ("\x07\x08\x0c\n\r\t\x0b".find(c), stray(c)) {
            (Some(at), _) => write!(out, "\\{}", &"abfnrtv"[at..=at]),
            (_, Some(byte)) => write!(out, "\\x{byte:02x}"),
            _ if c == quote || c == '\\' => write!(out, "\\{c}"),
            _ if c.is_ascii_control() => write!(out, "\\x{:02x}", u32::from(c)),
            _ if c.is_ascii() || !only_ascii && is_printable(c) => out.write_char(c),
            _ if c <= '\u{ffff}' => write!(out, "\\u{:04x}", u32::from(c)),
            _ => write!(out, "\\U{:08x}", u32::from(c)),
        };
    }
    out.push(quote);
    out
}

pub fn is_printable(c: char) -> bool {
    c == ' ' || PRINTABLE.is_match(c.encode_utf8(&mut [0; 4]))
}

pub fn printf<'a>(cx: Cx<'a>, format: &str, args: &[Value<'a>]) -> Evaluated<String> {
    let (mut out, mut rest, mut next, mut is_reordered) = (String::new(), format, 0, false);
    while let Some((before, after)) = rest.split_once('%') {
        out.push_str(before);
        let mut spec = Spec::default();
        let flags;
        (flags, rest) = after.split_at(after.find(|c| !"+-# 0".contains(c)).unwrap_or(after.len()));
        [spec.plus, spec.left, spec.sharp, spec.space, spec.zero] =
            ['+', '-', '#', ' ', '0'].map(|flag| flags.contains(flag));
        let mut is_in_range = true;
        let mut choose = |rest: &mut &str, next: &mut usize| {
            if let Some((index, after)) = rest.strip_prefix('[').and_then(|inner| inner.split_once(']')) {
                let index = index.parse().ok().filter(|index| (1..=args.len()).contains(index));
                is_in_range &= index.is_some();
                (*next, *rest, is_reordered) = (index.map_or(*next, |index: usize| index - 1), after, true);
            }
        };
        choose(&mut rest, &mut next);
        match number(&mut rest, args, &mut next) {
            Some(Ok(width)) => {
                (spec.width, spec.left) = (width.unsigned_abs() as usize, spec.left || width < 0)
            }
            Some(Err(())) => out.push_str("%!(BADWIDTH)"),
            None => {}
        }
        if let Some(after) = rest.strip_prefix('.').filter(|after| !after.is_empty()) {
            rest = after;
            choose(&mut rest, &mut next);
            match number(&mut rest, args, &mut next) {
                Some(Err(())) => out.push_str("%!(BADPREC)"),
                given => spec.precision = usize::try_from(given.and_then(Result::ok).unwrap_or(0)).ok(),
            }
        }
        choose(&mut rest, &mut next);
        let Some(verb) = rest.chars().next() else {
            out.push_str("%!(NOVERB)");
            break;
        };
        (spec.verb, spec.zero, rest) = (verb, spec.zero && !spec.left, &rest[verb.len_utf8()..]);
        match args.get(next) {
            _ if verb == '%' => out.push('%'),
            _ if !is_in_range => out += &format!("%!{verb}(BADINDEX)"),
            None => out += &format!("%!{verb}(MISSING)"),
            Some(arg) => {
                next += 1;
                write_value(cx, &mut out, *arg, spec, 0)?;
            }
        }
    }
    out.push_str(rest);
    if next < args.len() && !is_reordered {
        let extra: Vec<String> = args[next..].iter().map(|arg| typed(cx, *arg)).collect::<Evaluated<_>>()?;
        out += &format!("%!(EXTRA {})", extra.join(", "));
    }
    Ok(out)
}

/// A width or a precision, in digits or from an argument.
fn number(rest: &mut &str, args: &[Value], next: &mut usize) -> Option<Result<i64, ()>> {
    let number = if let Some(after) = rest.strip_prefix('*') {
        let given = args.get(*next).map(|arg| arg.data);
        (*rest, *next) = (after, *next + usize::from(given.is_some()));
        if let Some(Data::Int(number, _)) = given { Some(number) } else { None }
    } else {
        let digits;
        (digits, *rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
        Some(digits).filter(|digits| !digits.is_empty())?.parse().ok()
    };
    Some(number.filter(|number: &i64| number.unsigned_abs() as usize <= WIDEST).ok_or(()))
}

fn typed<'a>(cx: Cx<'a>, value: Value<'a>) -> Evaluated<String> {
    Ok(if value.is_nil() {
        "<nil>".into()
    } else {
        format!("{}={}", type_name(value, cx.is_four), plain(cx, value)?)
    })
}

fn pad(out: &mut String, text: &str, spec: Spec) {
    let fill = std::iter::repeat_n(
        if spec.zero { '0' } else { ' ' },
        spec.width.saturating_sub(text.chars().count()),
    );
    if spec.left { out.extend(text.chars().chain(fill)) } else { out.extend(fill.chain(text.chars())) }
}

fn write_value<'a>(
    cx: Cx<'a>,
    out: &mut String,
    value: Value<'a>,
    spec: Spec,
    depth: usize,
) -> Evaluated<()> {
    let inner = cx.descend(depth)?;
    cx.reserve_beyond(out.len(), spec.width + value.as_text().map_or(0, str::len))?;
    let as_go = spec.verb == 'v' && spec.sharp;
    let stringer = match value.data {
        _ if !"vsqxX".contains(spec.verb) => None,
        Data::Time(time) => Some(time::to_string(time)),
        Data::Int(nanoseconds, IntType::Duration) => Some(time::duration(nanoseconds)),
        Data::Map(map) if map.as_struct() == Some(Struct::Semver) => {
            map.peek(cx, "String").and_then(Value::as_text).map(str::to_owned)
        }
        Data::Bytes(text) if spec.verb != 'v' => Some(text.to_owned()),
        _ => None,
    };
    let is_written =
        match (stringer.map_or(value.data, |text| Data::Text(cx.bump.alloc_str(&text))), spec.verb) {
            (_, 'T') => {
                pad(out, type_name(value, cx.is_four), spec);
                Some(())
            }
            (Data::Nil | Data::Missing, _) if as_go && depth > 0 => {
                out.push_str("interface {}(nil)");
                Some(())
            }
            (Data::Nil | Data::Missing, verb) if verb == 'v' || depth > 0 => {
                pad(out, "<nil>", spec);
                Some(())
            }
            (Data::Bool(flag), 't' | 'v') => {
                pad(out, &flag.to_string(), spec);
                Some(())
            }
            (Data::Int(number, _), _) => write_int(out, number, spec),
            (Data::Float(number), _) => write_float(out, number, spec),
            (Data::Text(text), _) => write_text(out, text, spec),
            (Data::List(..) | Data::Bytes(_) | Data::Map(_), _) => {
                Some(write_parts(cx, out, value, spec, inner)?)
            }
            _ => None,
        };
    if is_written.is_none() {
        *out += &format!("%!{}(", spec.verb);
        if !value.is_nil() {
            *out += &format!("{}=", type_name(value, cx.is_four));
        }
        write_value(cx, out, value, Spec { verb: 'v', ..spec }, inner)?;
        out.push(')');
    }
    Ok(())
}

fn write_parts<'a>(
    cx: Cx<'a>,
    out: &mut String,
    value: Value<'a>,
    spec: Spec,
    depth: usize,
) -> Evaluated<()> {
    let as_go = spec.verb == 'v' && spec.sharp;
    let (open, close, parts): (_, _, Vec<_>) = match value.data {
        // Helm has the version twice: as it was given, and without a vendor's suffix.
        Data::Map(map)
            if map.as_struct() == Some(Struct::KubeVersion)
                && cx.program.tracer.dialect.is_at_least((4, 1)) =>
        {
            let fields = map.to_vec(cx);
            ("{", "}", fields.iter().take(1).chain(&fields).map(|(_, value)| (None, *value)).collect())
        }
        Data::Map(map) if map.as_struct().is_some() => {
            ("{", "}", map.to_vec(cx).into_iter().map(|(_, value)| (None, value)).collect())
        }
        Data::Map(map) => {
            ("map[", "]", map.to_vec(cx).into_iter().map(|(key, value)| (Some(key), value)).collect())
        }
        _ => ("[", "]", value.items(cx).unwrap_or_default().iter().map(|item| (None, *item)).collect()),
    };
    if as_go {
        *out += &format!("{}{{", type_name(value, cx.is_four))
    } else {
        out.push_str(open)
    }
    for (index, (key, part)) in parts.into_iter().enumerate() {
        out.push_str(if index == 0 {
            ""
        } else if as_go {
            ", "
        } else {
            " "
        });
        if let Some(key) = key {
            write_value(cx, out, key.into(), spec, depth)?;
            out.push(':');
        }
        write_value(cx, out, part, spec, depth)?;
    }
    out.push_str(if as_go { "}" } else { close });
    Ok(())
}

/// Zeros go between the sign and the digits.
fn write_signed(out: &mut String, is_negative: bool, prefix: &str, digits: &str, spec: Spec) {
    let sign = if is_negative {
        "-"
    } else if spec.plus && spec.verb != 'v' {
        "+"
    } else if spec.space {
        " "
    } else {
        ""
    };
    let width = if spec.zero { spec.width.saturating_sub(sign.len()) } else { 0 };
    let zeros = "0".repeat(width.saturating_sub(digits.len()));
    pad(out, &format!("{sign}{prefix}{zeros}{digits}"), Spec { zero: false, ..spec });
}

fn write_int(out: &mut String, number: i64, spec: Spec) -> Option<()> {
    let size = number.unsigned_abs();
    let character = u32::try_from(number)
        .ok()
        .and_then(char::from_u32)
        .unwrap_or(char::REPLACEMENT_CHARACTER)
        .to_string();
    let (prefix, digits) = match spec.verb {
        'd' | 'v' => ("", size.to_string()),
        'b' => ("0b", format!("{size:b}")),
        'o' => ("0", format!("{size:o}")),
        'O' => ("0o", format!("{size:o}")),
        'x' => ("0x", format!("{size:x}")),
        'X' => ("0X", format!("{size:X}")),
        'c' => {
            pad(out, &character, spec);
            return Some(());
        }
        'q' => {
            pad(out, &quoted(&character, '\'', spec.plus), spec);
            return Some(());
        }
        'U' => {
            pad(out, &format!("U+{:04X}", number as u64), spec);
            return Some(());
        }
        _ => return None,
    };
    let digits = if spec.precision == Some(0) && size == 0 {
        String::new()
    } else {
        "0".repeat(spec.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits
    };
    let prefix = if spec.sharp || spec.verb == 'O' { prefix } else { "" };
    write_signed(
        out,
        number < 0,
        prefix,
        &digits,
        Spec { zero: spec.zero && spec.precision.is_none(), ..spec },
    );
    Some(())
}

fn write_float(out: &mut String, number: f64, spec: Spec) -> Option<()> {
    // Rust takes no larger precision, and the digits past it are all zeros.
    let (size, precision) = (number.abs(), spec.precision.map(|precision| precision.min(60_000)));
    let digits = match spec.verb.to_ascii_lowercase() {
        'v' | 'g' | 'e' | 'f' if !number.is_finite() => {
            pad(out, &shortest(number, 0..0), Spec { zero: false, ..spec });
            return Some(());
        }
        'v' if spec.sharp => general(size, precision, -4..21),
        'v' | 'g' => general(size, precision, -4..precision.map_or(6, |digits| digits.max(1) as i32)),
        'f' => format!("{size:.0$}", precision.unwrap_or(6)),
        'e' => {
            let text = format!("{size:.0$e}", precision.unwrap_or(6));
            let (mantissa, exponent) = text.split_once('e')?;
            format!("{mantissa}e{:+03}", exponent.parse::<i32>().ok()?)
        }
        _ => return None,
    };
    let digits = if spec.verb.is_uppercase() { digits.to_uppercase() } else { digits };
    write_signed(out, number.is_sign_negative(), "", &digits, spec);
    Some(())
}

fn write_text(out: &mut String, text: &str, spec: Spec) -> Option<()> {
    let cut = &text
        [..spec.precision.and_then(|most| text.char_indices().nth(most)).map_or(text.len(), |(at, _)| at)];
    match spec.verb {
        'v' if spec.sharp => pad(out, &quoted(cut, '"', false), spec),
        's' | 'v' if spec.width == 0 => out.push_str(cut),
        's' | 'v' => pad(out, cut, spec),
        'q' if spec.sharp && !cut.contains(|c: char| c == '`' || c.is_control() && c != '\t') => {
            pad(out, &format!("`{cut}`"), spec)
        }
        'q' => pad(out, &quoted(cut, '"', spec.plus), spec),
        'x' | 'X' => {
            let all = bytes(text);
            let prefix = |index: usize| if spec.sharp && (spec.space || index == 0) { "0x" } else { "" };
            let pairs = all
                .iter()
                .take(spec.precision.unwrap_or(usize::MAX))
                .enumerate()
                .map(|(index, byte)| format!("{}{byte:02x}", prefix(index)));
            let hex = pairs.collect::<Vec<_>>().join(if spec.space { " " } else { "" });
            pad(out, &if spec.verb == 'X' { hex.to_uppercase() } else { hex }, spec)
        }
        _ => return None,
    }
    Some(())
}
