//! Command lines as a user would type them.

/// A command line that a POSIX shell splits back into these words.
pub fn shell_line<W: AsRef<str>>(words: impl IntoIterator<Item = W>) -> String {
    let quoted: Vec<String> = words.into_iter().map(|word| shell_word(word.as_ref())).collect();
    quoted.join(" ")
}

/// A command line without a flag and its value.
pub fn without_flag(arguments: &str, flag: &str) -> String {
    let words = shlex::split(arguments).unwrap_or_default();
    let is_dropped = |at: usize| words[at] == flag || at > 0 && words[at - 1] == flag;
    shell_line((0..words.len()).filter(|at| !is_dropped(*at)).map(|at| &words[at]))
}

/// `shlex` would quote every `a=b`.
fn shell_word(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=@+,:".contains(c)) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
