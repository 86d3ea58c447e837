//! What is tried: a cell, with some values that it does not have.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::manifest::{FieldPath, KubeVersion};
use crate::proof::Knob;
use crate::support::Digest;

pub use crate::model::MADE_UP_WORD as WORD;

/// Few releases have a longer name.
const USUAL_RELEASE: usize = 30;

/// How likely it is that users write a value like this. The less likely, the fewer failures it may show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Plausibility {
    /// It has another type, or template text, to see whether the chart takes that.
    Odd,
    GuessedShape,
    /// It has the right type, but a word that we made up.
    MadeUpWord,
    #[default]
    Usual,
}

/// Contents, with how likely it is that users write them.
pub type Contents = (Value, Plausibility);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub path: FieldPath,
    pub value: Value,
    pub plausibility: Plausibility,
    /// For a scheduling value, the word by which its contents can be known wherever they land.
    pub mark: Option<String>,
    /// Whether the baseline neither reads nor declares it, so that nobody has it yet.
    pub is_new: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// Which of the starting cells.
    pub start: usize,
    pub settings: Vec<Setting>,
    pub version: Option<String>,
    pub apis: Vec<String>,
    pub is_upgrade: bool,
    pub release: Option<String>,
    pub namespace: Option<String>,
}

impl Setting {
    pub fn usual(path: FieldPath, value: Value) -> Self {
        Self { path, value, plausibility: Plausibility::Usual, mark: None, is_new: false }
    }

    /// Whether a template reads this inside it. `.Values` or `.Release` there is a slip about the dot, and no field.
    pub fn has_field(&self, path: &FieldPath) -> bool {
        path.parent().starts_with(&self.path)
            && !path.keys().iter().any(|key| matches!(*key, "Values" | "Release" | "Chart"))
    }
}

impl Input {
    /// One of the starting cells, as it is.
    pub fn of_cell(start: usize) -> Self {
        Self { start, ..Self::default() }
    }

    /// With another release name, namespace, version, API or phase.
    pub fn with_knob(&self, knob: &Knob, value: &Value) -> Self {
        let (mut input, text) = (self.clone(), value.as_str().map(str::to_owned));
        match knob {
            Knob::Value(_) => {}
            Knob::Release => input.release = text,
            Knob::Namespace => input.namespace = text,
            Knob::Version => input.version = text,
            Knob::Api(api) => input.apis.extend((!self.apis.contains(api)).then(|| api.clone())),
            Knob::Upgrade => input.is_upgrade = true,
        }
        input
    }

    /// Whether all that we made up is a `true` for a value that users can have today.
    pub fn guesses_only_switches(&self) -> bool {
        let mut guessed = self.settings.iter().filter(|one| one.plausibility != Plausibility::Usual);
        guessed.all(|one| one.value == true && one.plausibility > Plausibility::Odd && !one.is_new)
    }

    pub fn with(&self, setting: Setting) -> Self {
        self.with_all(vec![setting])
    }

    pub fn with_all(&self, settings: Vec<Setting>) -> Self {
        let mut input = self.keeping(|old| !settings.iter().any(|new| old.path.starts_with(&new.path)));
        input.settings.extend(settings);
        // A list comes before what is set in its items.
        input.settings.sort_by(|a, b| a.path.cmp(&b.path));
        input
    }

    /// With only some of its settings.
    pub fn keeping(&self, is_kept: impl Fn(&Setting) -> bool) -> Self {
        let mut input = self.clone();
        input.settings.retain(is_kept);
        input
    }

    /// Without that value, also where it is a part of a setting.
    pub fn without(&self, path: &FieldPath) -> Self {
        let mut input = self.keeping(|one| one.path != *path);
        for outer in input.settings.iter_mut().filter(|one| path.starts_with(&one.path)) {
            FieldPath(path.0[outer.path.0.len()..].to_vec()).remove(&mut outer.value);
        }
        input
    }

    /// The input without each thing that it can lose and still show something.
    pub fn minimized(mut self, shows: impl Fn(&Self) -> bool) -> Self {
        // Settings are dropped in large runs first, which takes fewer tries.
        let mut size = self.settings.len() / 2;
        while size > 1 {
            let without = |at: usize| {
                let mut smaller = self.clone();
                smaller.settings.drain(at..(at + size).min(self.settings.len()));
                smaller
            };
            match (0..self.settings.len()).step_by(size).map(without).find(&shows) {
                Some(smaller) => self = smaller,
                None => size /= 2,
            }
        }
        while let Some(smaller) = self.smaller().into_iter().find(&shows) {
            self = smaller;
        }
        self
    }

    /// Each input that lacks one thing of this one.
    fn smaller(&self) -> Vec<Self> {
        let mut all = Vec::new();
        for at in 0..self.settings.len() {
            let mut input = self.clone();
            input.settings.remove(at);
            all.push(input);
        }
        for at in 0..self.apis.len() {
            let mut input = self.clone();
            input.apis.remove(at);
            all.push(input);
        }
        let plainer = [
            Self { version: None, ..self.clone() },
            Self { is_upgrade: false, ..self.clone() },
            Self { release: None, ..self.clone() },
            Self { namespace: None, ..self.clone() },
        ];
        all.extend(plainer.into_iter().filter(|other| other != self));
        all
    }

    /// `None` if it keeps the cell's.
    pub fn kube_version(&self) -> Option<KubeVersion> {
        KubeVersion::parse(self.version.as_ref()?).ok()
    }

    pub fn size(&self) -> usize {
        let names = [&self.version, &self.release, &self.namespace].into_iter().flatten().count();
        self.settings.len() + self.apis.len() + names + usize::from(self.is_upgrade)
    }

    pub fn plausibility(&self) -> Plausibility {
        let of_name =
            self.release.as_ref().filter(|name| name.len() > USUAL_RELEASE).map(|_| Plausibility::MadeUpWord);
        self.settings.iter().map(|setting| setting.plausibility).chain(of_name).min().unwrap_or_default()
    }

    pub fn is_new(&self) -> bool {
        self.settings.iter().any(|setting| setting.is_new)
    }

    /// Whether it is likely enough that a user of the baseline has values like these. The rules about upgrades know only
    /// the matrix's namespace.
    pub fn users_may_have(&self) -> bool {
        !self.is_new() && self.plausibility() >= Plausibility::MadeUpWord && self.namespace.is_none()
    }

    pub fn has_marks(&self) -> bool {
        self.settings.iter().any(|setting| setting.mark.is_some())
    }

    pub fn sets(&self, path: &FieldPath) -> bool {
        self.settings.iter().any(|setting| setting.path == *path)
    }

    pub fn digest(&self) -> Digest {
        Digest::of(serde_json::to_vec(self))
    }
}
