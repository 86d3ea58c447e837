//! Compares what two matrices let through, so that a change cannot open the gate for itself.

use std::collections::HashSet;
use std::path::Path;

use super::file::Case;
use super::files::Files;
use super::matrix::Matrix;
use super::noise::NoiseRule;
use crate::model::Class;

impl Matrix {
    /// Whether it is the file that says what to compare with.
    pub fn names_baseline(&self) -> bool {
        let own = self.file.baseline.as_ref().and_then(|baseline| baseline.reference.as_ref());
        own.is_some() && own == self.baseline.reference.as_ref()
    }

    /// This matrix, made as strict about scheduling as the baseline's, and the keys that had to be taken back.
    /// `files` and `chart` are the baseline's.
    pub fn with_gate_of(&self, old: &Self, files: &dyn Files, chart: Option<&Path>) -> (Self, Vec<String>) {
        let mut strict = self.clone();
        let mut loosened = Vec::new();
        let mut takes_back = |key: &str, is_looser: bool| {
            loosened.extend(is_looser.then(|| key.to_owned()));
            is_looser
        };
        let gates = |matrix: &Self| matrix.fail_on.contains(&Class::Scheduling);
        if takes_back("fail_on", gates(old) && !gates(self)) {
            strict.fail_on.insert(0, Class::Scheduling);
        }
        takes_back("ignore", drop_new(&mut strict.noise.ignore, &old.noise.ignore));
        takes_back("mask", drop_new(&mut strict.noise.mask, &old.noise.mask));
        takes_back("rules", strict.severities.take_back(&old.severities));
        strict.explore |= takes_back("explore", old.explore && !self.explore);
        strict.upgrades |= takes_back("upgrade", old.upgrades && !self.upgrades);
        strict.wiring.is_off &= !takes_back("wiring", !old.wiring.is_off && self.wiring.is_off);
        if takes_back("releases", old.releases != Some(false) && self.releases == Some(false)) {
            strict.releases = old.releases;
        }
        takes_back("cases", strict.compare_cases_again(old, files, chart));
        takes_back("axes", strict.compare_options_again(old));
        // What every case sets hides a change to its default.
        if takes_back("set", self.file.set.is_some() && self.file.set != old.file.set) {
            strict.file.set.clone_from(&old.file.set);
        }
        (strict, loosened)
    }

    /// Brings back the options of axes that the baseline compares, and says whether there was any.
    fn compare_options_again(&mut self, old: &Self) -> bool {
        let mut any = false;
        for (axis, options) in self.file.axes.iter_mut().flatten() {
            for (name, option) in options {
                let before = old.file.axes.as_ref().and_then(|axes| axes.get(axis)?.get(name));
                if let (Some(option), Some(before)) = (option, before)
                    && before.as_ref().is_none_or(|before| before.compare != Some(false))
                {
                    any |= option.compare.take() == Some(false);
                }
            }
        }
        any
    }

    /// Brings back the cases that the baseline compares, and that are now skipped or not compared.
    fn compare_cases_again(&mut self, old: &Self, files: &dyn Files, chart: Option<&Path>) -> bool {
        let mut compared = old.cases(files, chart, false).unwrap_or_default();
        compared.retain(|case| case.entry.is_none_or(|entry| entry.compare != Some(false)));
        let names: HashSet<&String> = compared.iter().map(|case| &case.name).collect();
        let is_taken_out = |case: &Case| {
            let mut entries = compared.iter().filter_map(|case| case.entry);
            let was_compared = match &case.name {
                Some(name) => names.contains(name),
                None => entries.any(|entry| entry.each[..] == case.each[..]),
            };
            was_compared && (case.skip || case.compare == Some(false))
        };
        let any = self.file.cases.iter().any(|case| is_taken_out(case));
        // An entry with nothing but a name only takes a case out of an `each`.
        let is_bare =
            |case: &Case| case.skip && case.each.is_empty() && case.values.is_empty() && case.set.is_none();
        self.file.cases.0.retain(|case| !(is_taken_out(case) && is_bare(case)));
        for case in self.file.cases.0.iter_mut().filter(|case| is_taken_out(case)) {
            (case.0.skip, case.0.compare) = (false, None);
        }
        any
    }
}

/// Drops the rules that the baseline does not have, and says whether there was any.
fn drop_new(rules: &mut Vec<NoiseRule>, old: &[NoiseRule]) -> bool {
    let (known, all) = (HashSet::<_>::from_iter(old.iter().map(|rule| format!("{rule:?}"))), rules.len());
    rules.retain(|rule| known.contains(&format!("{rule:?}")));
    rules.len() < all
}
