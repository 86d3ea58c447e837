//! Follows a path of keys by indentation, in text that a YAML parser cannot take or would not look into.

/// What is known of each line that the latest one stands under, outermost first, and of that one.
#[derive(Clone)]
pub struct Nesting<T>(Vec<(usize, T)>);

impl<T> Default for Nesting<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Nesting<T> {
    /// A blank line is no step. The items of a list may have the indent of its key, and are still inside it.
    pub fn enter(&mut self, line: &str, about: T) {
        let rest = line.trim_start();
        if !rest.is_empty() {
            self.enter_at(line.len() - rest.len() + usize::from(rest.starts_with("- ")), about);
        }
    }

    pub fn enter_at(&mut self, indent: usize, about: T) {
        self.0.retain(|(outer, _)| *outer < indent);
        self.0.push((indent, about));
    }

    pub fn open(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.0.iter().map(|(_, about)| about)
    }
}
