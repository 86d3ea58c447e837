//! Makes a chart's text safe to print.

use percent_encoding::utf8_percent_encode;
use regex::{Captures, regex};

use crate::support::NOT_IN_A_URL;

/// Control characters made visible, so that a chart cannot drive a terminal or hide text.
pub fn tame(text: &str) -> String {
    let is_wild = |c: char| {
        c.is_control() && c != '\n' && c != '\t'
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}')
    };
    text.chars().flat_map(|c| if is_wild(c) { c.escape_default().collect() } else { vec![c] }).collect()
}

/// The same, on one line.
pub fn one_line(text: &str) -> String {
    tame(text).replace('\n', "\\n")
}

/// A file's path as part of a URL.
pub fn url_path(file: &str) -> String {
    utf8_percent_encode(file, const { &NOT_IN_A_URL.remove(b'/') }).to_string()
}

/// Breaks each command for a CI runner, by having `escape` write one of its marks another way.
pub fn disarm_with(text: &str, escape: fn(char) -> String) -> String {
    let broken = |found: &Captures| {
        let (_, [before, mark, after]) = found.extract();
        format!("{before}{}{after}", mark.chars().map(escape).collect::<String>())
    };
    // What a CI runner obeys in its log: `::` at the start of a line, and `##[` or `##vso[` anywhere.
    regex!(r"(?m)^([^\S\n]*)(:)(:)|(#)(#)(\w*\[)").replace_all(text, broken).into_owned()
}

/// The same for plain text, which has no escapes of its own.
pub fn disarm(text: &str) -> String {
    disarm_with(text, |mark| format!("\\{mark}"))
}

/// Plain text that neither a terminal nor a CI runner will act on.
pub fn for_log(text: &str) -> String {
    disarm(&tame(text))
}
