//! What helm's manifests pass through: a program on PATH or among one side's files, or Flux's patches.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

use super::repo::tree::Tree;
use crate::config::NamedProgram;
use crate::manifest::{FieldPath, Lenient, Reader, Resource, emit};
use crate::support::{Digest, absolute, read_bytes, scratch, shell_line, shown, slashed, write_scratch};
use crate::tools::{Outcome, PostRenderer, kustomize};

/// Kustomize drops comments, so this annotation carries a resource's template through it.
const TEMPLATE: &str = "chartproof.internal/template";

pub enum PostRender {
    Program(PostRenderer),
    /// The fields of some kustomizations, which have only `patches` and `images`.
    Overlays {
        overlays: Vec<Value>,
        skips_hooks: bool,
    },
}

impl PostRender {
    pub fn program(&self) -> Option<&PostRenderer> {
        if let Self::Program(program) = self { Some(program) } else { None }
    }

    pub fn digest(&self) -> Digest {
        match self {
            Self::Program(program) => program.digest,
            Self::Overlays { overlays, skips_hooks } => Digest::of([format!("{overlays:?} {skips_hooks}")]),
        }
    }

    /// Does to helm's text what is not done inside helm.
    pub fn finish(&self, text: String, reader: &Reader) -> Result<Outcome<String>> {
        let render = reader.rendered(&text, "");
        let (Self::Overlays { overlays, skips_hooks }, None) = (self, render.problems().next()) else {
            return Ok(Ok(text));
        };
        let (aside, patched): (Vec<&Resource>, Vec<&Resource>) = render
            .resources()
            .map(AsRef::as_ref)
            .partition(|one| one.is_from_crds_folder() || *skips_hooks && one.is_hook());
        let mark = FieldPath::of(["metadata", "annotations", TEMPLATE]);
        let marked = |one: &Resource| {
            let mut body = one.body.clone();
            mark.insert(&mut body, one.template.as_str().into());
            format!("---\n{}", emit::to_yaml(&body))
        };
        let mut stream: String = patched.into_iter().map(marked).collect();
        for overlay in overlays.iter().filter(|_| !render.chunks.is_empty()) {
            let folder = scratch::folder()?;
            let mut fields = overlay.clone();
            fields["resources"] = vec!["all.yaml"].into();
            write_scratch(&folder.join("all.yaml"), &stream)?;
            write_scratch(&folder.join("kustomization.yaml"), emit::to_yaml(&fields))?;
            match kustomize::build(&folder, |message| message.replace(&slashed(&folder), "postRenderers"))? {
                Ok(built) => stream = built,
                Err(failure) => {
                    return Ok(Err(failure.reworded(|message| format!("in `postRenderers`: {message}"))));
                }
            }
        }
        let document = |one: &Resource| {
            let mut body = one.body.clone();
            let template = mark.remove(&mut body).map_or(one.template.clone(), |template| template.printed());
            if mark.parent().get(&body).is_some_and(|left| left.entries().next().is_none()) {
                mark.parent().remove(&mut body);
            }
            format!("---\n# Source: {template}\n{}", emit::to_yaml(&body))
        };
        let built = reader.rendered(&stream, "postRenderers");
        Ok(Ok(aside.into_iter().chain(built.resources().map(AsRef::as_ref)).map(document).collect()))
    }
}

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
