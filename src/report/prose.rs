//! Sentences in Markdown. A chart chooses some of their words, which must become neither markup nor a mention.

use regex::regex;

use super::safe::one_line;

/// A run of backticks that is longer than any in the text.
pub fn backticks(text: &str, least: usize) -> String {
    "`".repeat(least.max(1 + text.split(|c| c != '`').map(str::len).max().unwrap_or(0)))
}

pub fn code(text: &str) -> String {
    let text = one_line(text);
    match backticks(&text, 1) {
        ticks if ticks.len() == 1 => format!("`{text}`"),
        ticks => format!("{ticks} {text} {ticks}"),
    }
}

/// Plain words stay as they are, and all else is code. `link` may have an address for a word.
pub fn sentence(text: &str, link: &dyn Fn(&str) -> Option<String>) -> String {
    let text = one_line(&text.replace('\n', " "));
    let token = |found: regex::Captures| {
        let (word, end) = match found.get(1) {
            Some(quoted) => (quoted.as_str(), &found[2]),
            None => found[0].split_at(found[0].trim_end_matches([',', ';', ':', '.']).len()),
        };
        // Not a host's name, a commit, an issue's number, an emoji's name or the start of a list.
        let is_plain = found.get(1).is_none()
            && regex!(r"^\(?([[:alpha:]]+(['-][[:alpha:]]+)*|[0-9]{1,6})\)?$|^$").is_match(word);
        match link(word) {
            Some(address) => format!("[{}]({address}){end}", code(word)),
            None if is_plain => format!("{word}{end}"),
            None => code(word) + end,
        }
    };
    let join = |mut all: String, token: String| {
        // What is code in a row is one span.
        let is_simple = |code: &str| code.starts_with('`') && !code.starts_with("``");
        if all.ends_with('`') && !all.ends_with("``") && is_simple(&token) {
            all.pop();
            return format!("{all} {}", &token[1..]);
        }
        format!("{all} {token}").trim_start().to_owned()
    };
    regex!(r"`([^`]+)`([,;:.]*)|\S+").captures_iter(&text).map(token).fold(String::new(), join)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_plain_words_stay_outside_code() {
        let plain = |text| super::sentence(text, &|word| (word == "a.yaml:3").then(|| "L".into()));
        assert_eq!(
            plain("it isn't set, so `a b` is lost; see a.yaml:3."),
            "it isn't set, so `a b` is lost; see [`a.yaml:3`](L)."
        );
        assert_eq!(
            plain("@team #12 <b>x</b> and www.example.com\n# :tada:"),
            "`@team #12 <b>x</b>` and `www.example.com # :tada`:"
        );
        assert_eq!(plain("a`b @c"), "`` a`b `` `@c`");
    }
}
