//! The cases of `init --cover`, as lines of a matrix file.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use regex::regex;

use super::lines::{quoted, relative};
use crate::checks::Validation;
use crate::config::{Command, Flags, Settings};
use crate::manifest::{emit, is_set};
use crate::run::{Tools, plan};
use crate::support::{scratch, some_of, write_scratch};
use crate::targets::DEFAULT_MATRIX;
use crate::values::cover::{Case, Cover, Printed, cover};

pub struct Covering {
    cover: Cover,
    /// The sets of files that the cases start from, each of which is named by its place here.
    files: Vec<Vec<PathBuf>>,
}

impl Covering {
    /// `head` gives the lines before the cases, as a file in some folder would have them.
    pub fn find(
        head: &dyn Fn(&Path) -> Vec<String>,
        files: Vec<Vec<PathBuf>>,
        flags: &Flags,
    ) -> Result<Self> {
        let folder = scratch::folder()?;
        let cases = files
            .iter()
            .enumerate()
            .map(|(at, own)| format!("  - {{name: '{at}', values: {}}}", list(own, &folder)));
        let lines = head(&folder).into_iter().chain(["cases:\n  - default".into()]).chain(cases);
        write_scratch(&folder.join(DEFAULT_MATRIX), Vec::from_iter(lines).join("\n"))?;
        let flags = Flags { matrix: vec![folder.join(DEFAULT_MATRIX)], ..flags.clone() };
        let settings = Settings::new(Command::Render, Vec::new(), None, flags)?;
        let tools = Tools::new(&settings);
        let (plans, _) = plan(&settings, &tools)?;
        let plan = plans.first().context("it has no cell")?;
        let validation = Validation::new(&tools.validator, &plan.target, &plan.releases.head)?;
        let cover = cover(plan, &tools.runs, &validation).context("its templates cannot be traced")?;
        Ok(Self { cover, files })
    }

    /// `refused` are the cases that helm does not render after all.
    pub fn lines(&self, folder: &Path, refused: &BTreeSet<String>) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.cover.api_versions.is_empty() {
            lines.push("\n# What the templates ask the cluster for.\napi_versions:".to_owned());
            lines.extend(self.cover.api_versions.iter().map(|api| format!("  - {}", quoted(api))));
        }
        lines.push("\n# A case is a set of values. Those under `set` were found by a search, and their words are made up.\ncases:".into());
        let named = self.named();
        if named.iter().all(|(name, ..)| name != "default") {
            lines.push("  - name: default # renders nothing as it is\n    skip: true".into());
        }
        for (name, case, files) in named {
            let adds = Vec::from_iter(case.adds.iter().map(|printed| self.word_for(printed)));
            lines.push(format!("  - name: {} # {}", quoted(&name), some_of(&adds, 4)));
            lines.extend(
                refused.contains(&name).then(|| "    skip: true # helm does not render it".to_owned()),
            );
            lines.extend(files.map(|files| format!("    values: {}", list(files, folder))));
            if is_set(&case.values) {
                lines.push("    set:".into());
                lines.extend(emit::to_yaml(&case.values).lines().map(|line| format!("      {line}")));
            }
        }
        lines
    }

    /// The cases that add anything, with their names and files.
    fn named(&self) -> Vec<(String, &Case, Option<&Vec<PathBuf>>)> {
        let mut taken = HashSet::from(["default".to_owned()]);
        let adding = self.cover.cases.iter().enumerate().filter(|(_, case)| !case.adds.is_empty());
        let named = adding.map(|(at, case)| {
            let files = case.start.parse().ok().map(|at: usize| &self.files[at]);
            if at == 0 && files.is_none() {
                return ("default".to_owned(), case, None);
            }
            let plain = self.name(case, files);
            let mut names =
                [plain.clone()].into_iter().chain((2..).map(|number| format!("{plain}-{number}")));
            (names.find(|name| taken.insert(name.clone())).unwrap_or_default(), case, files)
        });
        named.collect()
    }

    /// After its last file, or else after the first thing that it adds.
    fn name(&self, case: &Case, files: Option<&Vec<PathBuf>>) -> String {
        let text = match files.and_then(|files| files.last()).filter(|_| !is_set(&case.values)) {
            Some(file) => {
                let stem = file.file_stem().unwrap_or_default().to_string_lossy();
                let own = regex!("^values[-._]?|[-._]values$").replace(&stem, "").into_owned();
                let of_folder = || {
                    file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
                };
                if own.is_empty() { of_folder() } else { own }
            }
            None => self.word_for(&case.adds[0]) + if case.adds.len() > 1 { "-and-more" } else { "" },
        };
        regex!(r"[^\w.]+").replace_all(&text.to_lowercase(), "-").trim_matches(['-', '.']).to_owned()
    }

    /// The template's name, unless it prints several kinds.
    fn word_for(&self, (template, kind): &Printed) -> String {
        let all = self.cover.cases.iter().flat_map(|case| &case.adds);
        match all.filter(|(own, _)| own == template).count() {
            1 => Path::new(template.trim_start_matches("templates/"))
                .with_extension("")
                .to_string_lossy()
                .into_owned(),
            _ => kind.clone(),
        }
    }

    pub fn remark(&self, refused: &BTreeSet<String>) -> String {
        let rendered = self
            .named()
            .into_iter()
            .filter(|(name, ..)| !refused.contains(name))
            .flat_map(|(_, case, _)| &case.adds);
        let rendered = HashSet::<_>::from_iter(rendered.map(|(template, _)| template));
        let (templates, left) = (
            self.cover.templates.len(),
            &Vec::from_iter(self.cover.templates.iter().filter(|name| !rendered.contains(name))),
        );
        let rest =
            if left.is_empty() { String::new() } else { format!("; none renders {}", some_of(left, 6)) };
        format!("its cases render {} of {templates} templates{rest}", templates - left.len())
    }
}

fn list(files: &[PathBuf], folder: &Path) -> String {
    format!("[{}]", Vec::from_iter(files.iter().map(|file| relative(file, folder))).join(", "))
}
