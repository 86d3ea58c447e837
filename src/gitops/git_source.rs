//! What an object asks of a git repository, or of an artifact in a registry.

pub const USUAL_BRANCHES: [&str; 3] = ["HEAD", "main", "master"];

pub struct GitSource {
    /// Empty if its definition is not here.
    pub url: String,
    pub revision: Revision,
    /// Whether it is the source that `flux bootstrap` made.
    pub is_bootstrap: bool,
}

#[derive(Debug)]
pub enum Revision {
    /// The change is taken to be bound for whichever branch is named.
    Branch(String),
    /// A tag, a commit or a range of versions.
    Fixed(String),
}

impl GitSource {
    /// The branch that it follows, unless that is the usual one.
    pub fn branch(&self) -> String {
        match &self.revision {
            Revision::Branch(name) if !USUAL_BRANCHES.contains(&name.as_str()) => name.clone(),
            _ => String::new(),
        }
    }

    pub fn address(&self) -> String {
        format!("{} {:?}", last_parts(&self.url, 2), self.revision)
    }
}

/// The end of a git address, which is the same over https and ssh.
pub fn last_parts(url: &str, parts: usize) -> String {
    let url = url.trim_end_matches('/').trim_end_matches(".git").to_lowercase();
    Vec::from_iter(url.rsplit(['/', ':']).take(parts)).join("/")
}
