//! Finds a post-renderer on PATH, or among one side's files.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};

use super::tree::Tree;
use crate::config::NamedProgram;
use crate::support::{Digest, absolute, read_bytes, shell_line, shown};
use crate::tools::PostRenderer;

/// `None` if this side lacks the script.
pub fn find(
    tree: &Tree,
    NamedProgram { folder, program, args, .. }: &NamedProgram,
) -> Result<Option<PostRenderer>> {
    let is_path = program.contains(['/', std::path::MAIN_SEPARATOR]);
    let path = match is_path {
        true => absolute(&folder.join(program)),
        false => absolute(
            &which::which(program).with_context(|| format!("the post-renderer {program} is not on PATH"))?,
        ),
    };
    let mut parts = vec![Digest::of(args), Digest::of([program])];
    let mut neighbours = Vec::new();
    if let Some(home) = path.parent().filter(|_| tree.relative(&path).is_some()) {
        if !tree.is_file(&path)? {
            return Ok(None);
        }
        neighbours = tree.walk(home, usize::MAX, &|_, _| true)?.files;
        for (name, real) in &neighbours {
            parts.push(Digest::of([name.as_bytes(), &read_bytes(real)?]));
        }
    }
    ensure!(!neighbours.is_empty() || path.is_file(), "the post-renderer {} does not exist", shown(&path));
    let name = if is_path {
        Path::new(".").join(shown(&path)).to_string_lossy().into_owned()
    } else {
        program.to_owned()
    };
    let command_line = shell_line([name].iter().chain(args));
    let digest = Digest::of(parts);
    Ok(Some(PostRenderer { program: path, args: args.to_vec(), neighbours, command_line, digest }))
}
