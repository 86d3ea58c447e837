//! Numbers and strings, as each of Go's verbs prints them.

use std::fmt::Write;
use std::ops::Range;

use regex::regex;

use crate::template::bytes::{bytes, stray};

/// One directive of a format, such as `%-8.2f`.
#[derive(Clone, Copy, Default)]
pub struct Spec {
    pub verb: char,
    pub width: usize,
    pub precision: Option<usize>,
    pub left: bool,
    pub plus: bool,
    pub space: bool,
    pub zero: bool,
    pub sharp: bool,
}

impl Spec {
    /// Whether it is `%#v`, which prints a value as Go source.
    pub fn is_go_syntax(self) -> bool {
        self.verb == 'v' && self.sharp
    }
}

/// A float in the fewest digits that give it back, with an exponent outside `plain_range`.
pub fn shortest(number: f64, plain_range: Range<i32>) -> String {
    general(number, None, plain_range)
}

/// `%g`, to so many significant digits.
fn general(number: f64, digits: Option<usize>, plain_range: Range<i32>) -> String {
    let scientific =
        digits.map_or_else(|| format!("{number:e}"), |digits| format!("{number:.0$e}", digits.max(1) - 1));
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        let word = match number {
            f64::INFINITY => "+Inf",
            f64::NEG_INFINITY => "-Inf",
            _ => "NaN",
        };
        return word.into();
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
    c == ' ' || regex!(r"[\pL\pM\pN\pP\pS]").is_match(c.encode_utf8(&mut [0; 4]))
}

pub fn pad(out: &mut String, text: &str, spec: Spec) {
    let missing = spec.width.saturating_sub(text.chars().count());
    let fill = std::iter::repeat_n(if spec.zero { '0' } else { ' ' }, missing);
    if spec.left { out.extend(text.chars().chain(fill)) } else { out.extend(fill.chain(text.chars())) }
}

/// Zeros go between the sign and the digits.
fn write_signed(out: &mut String, is_negative: bool, prefix: &str, digits: &str, spec: Spec) {
    let sign = match is_negative {
        true => "-",
        false if spec.plus && spec.verb != 'v' => "+",
        false if spec.space => " ",
        false => "",
    };
    let width = if spec.zero { spec.width.saturating_sub(sign.len()) } else { 0 };
    let zeros = "0".repeat(width.saturating_sub(digits.len()));
    pad(out, &format!("{sign}{prefix}{zeros}{digits}"), Spec { zero: false, ..spec });
}

/// `None` if the verb is not one for this type; likewise the next two.
pub fn write_int(out: &mut String, number: i64, spec: Spec) -> Option<()> {
    let size = number.unsigned_abs();
    let character =
        || u32::try_from(number).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER);
    let mut padded = |text: String| {
        pad(out, &text, spec);
        Some(())
    };
    let (prefix, digits) = match spec.verb {
        'd' | 'v' => ("", size.to_string()),
        'b' => ("0b", format!("{size:b}")),
        'o' => ("0", format!("{size:o}")),
        'O' => ("0o", format!("{size:o}")),
        'x' => ("0x", format!("{size:x}")),
        'X' => ("0X", format!("{size:X}")),
        'c' => return padded(character().to_string()),
        'q' => return padded(quoted(&character().to_string(), '\'', spec.plus)),
        'U' => return padded(format!("U+{:04X}", number as u64)),
        _ => return None,
    };
    let digits = if spec.precision == Some(0) && size == 0 {
        String::new()
    } else {
        "0".repeat(spec.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits
    };
    let prefix = if spec.sharp || spec.verb == 'O' { prefix } else { "" };
    let zero = spec.zero && spec.precision.is_none();
    write_signed(out, number < 0, prefix, &digits, Spec { zero, ..spec });
    Some(())
}

pub fn write_float(out: &mut String, number: f64, spec: Spec) -> Option<()> {
    let size = number.abs();
    // Rust takes no larger precision, and the digits past it are all zeros.
    let precision = spec.precision.map(|precision| precision.min(60_000));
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

pub fn write_text(out: &mut String, text: &str, spec: Spec) -> Option<()> {
    let first_left_out = spec.precision.and_then(|most| text.char_indices().nth(most));
    let cut = first_left_out.map_or(text, |(at, _)| &text[..at]);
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
            let kept = all.iter().take(spec.precision.unwrap_or(usize::MAX));
            let pairs = kept.enumerate().map(|(index, byte)| format!("{}{byte:02x}", prefix(index)));
            let hex = pairs.collect::<Vec<_>>().join(if spec.space { " " } else { "" });
            pad(out, &if spec.verb == 'X' { hex.to_uppercase() } else { hex }, spec)
        }
        _ => return None,
    }
    Some(())
}
