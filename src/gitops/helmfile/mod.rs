//! What a helmfile deploys in each of its environments.

mod release;
pub mod safety;
mod set_aside;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use regex::regex;
use serde_json::Value;

use super::deployment::{Deployment, What};
use super::mentioned;
use super::object::{Id, Origin};
use super::side::Side;
use crate::config::Files;
use crate::manifest::{Lenient, reader, yaml};
use crate::sources::{Bundle, Content, Controller, Delivery, FileSet, Tree};
use crate::support::{Digest, absolute, has_extension, process, scratch, shown, slashed, write_scratch};
use crate::tools::Failure;
use crate::tools::helmfile::{Copied, Helmfile, State};
use safety::{Checked, ensure_plain, ensure_plain_values};

/// What helmfile looks for by itself.
pub const HELMFILES: [&str; 3] = ["helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.d"];

const DEFAULT: &str = "default";

pub fn deployments(side: &Side, file: &Path, environments: &[String]) -> Result<Vec<Arc<Deployment>>> {
    let folder = file.parent().unwrap_or(file);
    side.tree.locate(if side.loader.allow_programs { &side.root } else { folder })?;
    let states = if side.tree.is_file(file)? {
        vec![file.to_owned()]
    } else {
        side.tree.glob(file, "*.{yaml,yml,gotmpl}")?
    };
    if states.is_empty() {
        return Ok(Vec::new());
    }
    let origin = Origin { inputs: vec![Arc::new(inputs(side, &states)?)], ..Origin::default() };
    let mut names =
        if environments.is_empty() { declared_environments(side, &states)? } else { environments.to_vec() };
    // helmfile always has it, but a file that declares others need not work with it.
    let tries_default = environments.is_empty() && !names.contains(&DEFAULT.into());
    if tries_default {
        names.push(DEFAULT.into());
    }
    let root = root_for_helmfile(side, &states, &origin.inputs[0]).map_err(|error| {
        format!("{error:#}, which a pull request could abuse; pass --allow-programs if you trust it")
    });
    let in_environment = |environment: &String| {
        let whole = Deployment {
            id: Id { kind: "helmfile".into(), ..Id::default() },
            origin: Origin { cluster: environment.clone(), ..origin.clone() },
            file: states[0].clone(),
            delivery: Delivery { by: Controller::Helmfile, prunes: true, ..Delivery::default() },
            ..Deployment::default()
        };
        let is_a_guess = tries_default && environment == DEFAULT;
        let found = root
            .clone()
            .map_err(anyhow::Error::msg)
            .and_then(|root| releases(side, file, root.as_ref(), &whole, is_a_guess));
        found.unwrap_or_else(|error| {
            if is_a_guess {
                return Vec::new();
            }
            vec![Deployment {
                problem: Some(side.tree.in_users_terms(&format!("{error:#}"))),
                opaque: vec![mentioned::digest(FileSet::clone(&origin.inputs[0]))],
                ..whole
            }]
        })
    };
    Ok(names.par_iter().flat_map(in_environment).map(Arc::new).collect())
}

/// A copy of the repository's root for helmfile to work in, if anything had to be set aside.
fn root_for_helmfile(side: &Side, states: &[PathBuf], inputs: &FileSet) -> Result<Option<Copied>> {
    let mut checked = Checked::default();
    if !side.loader.allow_programs {
        states.iter().try_for_each(|state| ensure_plain(side, state, 0, &mut checked))?;
    }
    if !checked.is_edited {
        return Ok(None);
    }
    let root = scratch::folder()?;
    let files = FileSet::from_iter(inputs.clone().into_iter().chain(checked.files));
    for (file, bytes) in &files {
        write_scratch(&root.join(file.strip_prefix(&side.root)?), bytes)?;
    }
    Ok(Some(Copied { root, digest: Bundle { files, ..Bundle::default() }.digest() }))
}

pub fn in_folder(tree: &Tree, folder: &Path) -> Option<PathBuf> {
    let mut files = HELMFILES.iter().map(|name| folder.join(name));
    files.find(|file| tree.has(file))
}

/// Whether a file under any name is one: it lists releases of charts, and has nothing that helmfile does not know.
pub fn is_helmfile(text: &str) -> bool {
    const KEYS: &str = "releases repositories environments helmDefaults helmfiles bases templates values commonLabels hooks \
        missingFileHandler missingFileHandlerConfig namespace kubeVersion apiVersions helmBinary kustomizeBinary lockFilePath";
    let keys =
        Vec::from_iter(regex!(r"(?m)^([[:word:]]+):").captures_iter(text).map(|found| found[1].to_owned()));
    let has_charts = regex!(r"(?m)^releases: *(#.*)?\r?\n(\s*(#|\{\{).*\n|\s*\n)*\s*- ").is_match(text)
        && regex!(r#"[ {,]"?chart"?: "#).is_match(text);
    has_charts && keys.iter().all(|key| KEYS.split_whitespace().any(|known| known == key))
}

/// What it may be made from: its own files, those that they name, and so on.
fn inputs(side: &Side, states: &[PathBuf]) -> Result<FileSet> {
    let mut all = Bundle::of_manifests(&side.tree, states)?.files;
    let mut unread = states.to_vec();
    let mut asked = HashSet::new();
    while let Some(file) = unread.pop() {
        let paths = mentioned::paths_in(&String::from_utf8_lossy(&all[&file]));
        // What a base names is taken from the folder of the file that includes it.
        for folder in [&file, &states[0]].into_iter().filter_map(|one| one.parent()) {
            let new = paths.iter().filter(|path| asked.insert(folder.join(path)));
            for (path, bytes) in new.flat_map(|path| mentioned::at(side, folder, path)) {
                let may_name_others = has_extension(&path, &["gotmpl"])
                    || ["releases:", "environments:", "helmfiles:", "templates:"].iter().any(|key| {
                        bytes.split(|byte| *byte == b'\n').any(|line| line.starts_with(key.as_bytes()))
                    });
                let is_new = all.insert(path.clone(), bytes).is_none();
                if is_new && may_name_others {
                    unread.push(path);
                }
            }
        }
    }
    Ok(all)
}

/// Those that the files and their bases name where no template is in the way; else `default`.
fn declared_environments(side: &Side, states: &[PathBuf]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    let mut files = states.to_vec();
    let mut read = 0;
    while let Some(file) = files.get(read).cloned() {
        read += 1;
        let text = side.tree.read(&file)?.unwrap_or_default();
        let block = text.lines().skip_while(|line| line.trim_end() != "environments:").skip(1);
        let block = Vec::from_iter(
            block
                .take_while(|line| !line.starts_with(|c: char| c.is_alphabetic() || c == '-'))
                .filter(|line| line.starts_with(' ') && !line.trim_start().starts_with(['#', '{'])),
        );
        let depth = block.first().map_or(0, |line| line.len() - line.trim_start().len());
        let keys = block.iter().filter_map(|line| line.get(depth..)?.split_once(':'));
        let keys = keys.map(|(name, _)| name.trim_matches(['"', '\'']));
        names.extend(keys.filter(|name| name.starts_with(char::is_alphanumeric)).map(str::to_owned));
        for fields in reader::split(&text).filter_map(|(_, text)| yaml::parse_one(text).ok()) {
            names.extend(fields["environments"].entries().map(|(name, _)| name.clone()));
            let path = |base: &Value| side.path(file.parent()?, base.as_str()?).ok();
            let bases = fields["bases"].items().iter().filter_map(path);
            let new = Vec::from_iter(bases.filter(|base| !files.contains(base)));
            files.extend(new);
        }
    }
    names.sort();
    names.dedup();
    Ok(if names.is_empty() { vec![DEFAULT.into()] } else { names })
}

/// `copy` stands for the repository's root. An environment that `is_a_guess` must load whole.
fn releases(
    side: &Side,
    file: &Path,
    copy: Option<&Copied>,
    whole: &Deployment,
    is_a_guess: bool,
) -> Result<Vec<Deployment>> {
    let loader = side.loader;
    let real = match copy {
        Some(copy) => copy.root.join(file.strip_prefix(&side.root)?),
        None => side.tree.locate(file)?,
    };
    let program = Helmfile {
        helm: &loader.helm,
        file: &real,
        environment: &whole.origin.cluster,
        is_trusted: loader.allow_programs,
        copy,
        cache: &loader.cache,
    };
    let states = |embed, only: &[String]| {
        let in_users_terms = |failure: Failure| {
            let text = failure.to_string();
            anyhow::Error::msg(
                copy.map_or(text.clone(), |copy| text.replace(&format!("{}/", slashed(&copy.root)), "")),
            )
        };
        let in_tree = |state: State| State {
            file: pathdiff::diff_paths(&state.file, &real)
                .map_or(file.to_owned(), |way| absolute(&file.join(way))),
            ..state
        };
        anyhow::Ok(Vec::from_iter(
            program.states(embed, only)?.map_err(in_users_terms)?.into_iter().map(in_tree),
        ))
    };
    let described = |only: &[String]| {
        let states = states(true, only)?;
        let each =
            |(state, one): (&State, _)| release::deployment(side, &state.file, &state.fields, one, whole);
        anyhow::Ok(Vec::from_iter(enabled(&states, only).map(each)))
    };
    if loader.allow_programs {
        match described(&[]) {
            Ok(all) if process::is_offline() || all.iter().all(|one| one.problem.is_none()) => {
                return Ok(all);
            }
            // Only helmfile itself can patch a chart, or make one of a folder.
            _ if !process::is_offline() => return Ok(vec![rendered_whole(side, file, &program, whole)?]),
            _ => {}
        }
    }
    let listed = states(false, &[])?;
    let of = |only: &[String]| {
        for (state, one) in all_releases(&listed, only).filter(|_| !loader.allow_programs) {
            ensure_plain_values(side, &state.file, one)?;
        }
        described(only)
    };
    let all_at_once = of(&[]);
    if is_a_guess || all_at_once.is_ok() {
        return all_at_once;
    }
    let failed = |only: &[String], error: &anyhow::Error| {
        let each = |(state, one): (&State, _)| {
            release::unrendered(side, &state.file, &state.fields, one, whole, error)
        };
        enabled(&listed, only).map(each).collect()
    };
    let names = BTreeSet::from_iter(enabled(&listed, &[]).map(|(_, one)| one["name"].printed()));
    Ok(by_halves(&Vec::from_iter(names), &of, &failed))
}

type OfNames<'a, T> = &'a (dyn Fn(&[String]) -> T + Sync);
type Failed<'a> = &'a (dyn Fn(&[String], &anyhow::Error) -> Vec<Deployment> + Sync);

/// The values of one release must not hide the others, so a set that fails is split until the faults stand alone.
fn by_halves(
    names: &[String],
    describe: OfNames<Result<Vec<Deployment>>>,
    failed: Failed,
) -> Vec<Deployment> {
    let of_half = |half: &[String]| match describe(half) {
        Ok(described) => described,
        Err(error) if half.len() == 1 => failed(half, &error),
        Err(_) => by_halves(half, describe, failed),
    };
    names.par_chunks(names.len().div_ceil(2).max(1)).flat_map(of_half).collect()
}

/// `only` has their names, or is empty.
fn all_releases<'a>(states: &'a [State], only: &'a [String]) -> impl Iterator<Item = (&'a State, &'a Value)> {
    let all =
        states.iter().flat_map(|state| state.fields["releases"].items().iter().map(move |one| (state, one)));
    all.filter(move |(_, one)| only.is_empty() || only.contains(&one["name"].printed()))
}

fn enabled<'a>(states: &'a [State], only: &'a [String]) -> impl Iterator<Item = (&'a State, &'a Value)> {
    all_releases(states, only).filter(|(state, one)| release::is_enabled(one, &state.fields))
}

fn rendered_whole(side: &Side, file: &Path, program: &Helmfile, whole: &Deployment) -> Result<Deployment> {
    let texts = (0..2).map(|_| Ok(program.template()??)).collect::<Result<Vec<String>>>()?;
    let renders =
        texts.iter().map(|text| Arc::new(side.loader.reader.rendered(text, &shown(file)))).collect();
    Ok(Deployment { what: What::Printed(Content::repeated(renders, || Digest::of(&texts))), ..whole.clone() })
}
