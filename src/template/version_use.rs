//! Follows the Kubernetes version through a chart's templates, to learn which versions it cannot
//! tell apart. Any use that is not understood makes every version distinct.

use std::collections::{BTreeMap, BTreeSet};

use super::syntax::{Action, Keyword, Pipeline, Template, Term};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct VersionUse {
    /// Whether the version may reach the output in a way that the fields below do not describe.
    pub opaque: bool,
    /// The literal constraints that `semverCompare` tests it against.
    pub constraints: BTreeSet<String>,
    /// The literals that its minor number is compared with.
    pub minor_bounds: BTreeSet<String>,
    /// The literals that `.Capabilities.APIVersions.Has` is asked about.
    pub asked_apis: BTreeSet<String>,
    /// Whether the list of APIs is read in any other way.
    pub reads_all_apis: bool,
    /// What each helper prints, where that is the version.
    results: BTreeMap<String, Flow>,
    /// Helpers that print, or may print, their whole argument.
    dumping: BTreeSet<String>,
    /// Keys and positions at which the root context was put in a dictionary or a list.
    context_keys: BTreeSet<String>,
}

/// What a value may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Flow {
    #[default]
    Plain,
    /// The argument of the helper that we are in.
    Argument,
    /// The root context, or something that holds `.Capabilities`.
    Context,
    Minor,
    Version,
}

/// Functions that return one of their arguments, or a container of them, unread.
const CARRIERS: [&str; 16] = [
    "required",
    "dict",
    "list",
    "tuple",
    "set",
    "unset",
    "merge",
    "mustMerge",
    "mergeOverwrite",
    "mustMergeOverwrite",
    "deepCopy",
    "mustDeepCopy",
    "omit",
    "pick",
    "first",
    "last",
];
/// Functions whose answer is the same for every version.
const BLIND: [&str; 7] = ["not", "empty", "kindIs", "typeIs", "kindOf", "typeOf", "hasKey"];
/// The usual way to cut a vendor's suffix off. Only versions with no suffix share renders.
const RELEASE_PATTERN: &str = r"v[0-9]+\.[0-9]+\.[0-9]+";

impl VersionUse {
    pub fn add(&mut self, templates: &[Template]) {
        let mut variables = vec![BTreeMap::new(); templates.len()];
        // Helpers and variables may be used before they are seen, so repeat until nothing is new.
        loop {
            let before = (self.clone(), variables.clone());
            for (template, variables) in templates.iter().zip(&mut variables) {
                let is_notes = template.name.ends_with("/NOTES.txt");
                let mut walker =
                    Walker { found: self, variables, blocks: Vec::new(), helper: None, is_notes };
                template.actions.iter().for_each(|action| walker.action(action));
            }
            if (&before.0, &before.1) == (&*self, &variables) {
                return;
            }
        }
    }
}

struct Block {
    keyword: Keyword,
    dot: Flow,
    /// The most things printed by an earlier branch, and by this one.
    printed: (usize, usize),
}

struct Walker<'a> {
    found: &'a mut VersionUse,
    /// By helper and name. Scopes are ignored, which can only find more uses.
    variables: &'a mut BTreeMap<(Option<String>, String), Flow>,
    blocks: Vec<Block>,
    helper: Option<String>,
    is_notes: bool,
}

impl Walker<'_> {
    fn dot(&self) -> Flow {
        self.blocks.last().map_or(Flow::Context, |block| block.dot)
    }

    fn count_printed(&mut self, things: usize) {
        if let Some(block) = self.blocks.last_mut() {
            block.printed.1 += things;
        }
    }

    fn action(&mut self, action: &Action) {
        self.count_printed(usize::from(!action.text_before.is_empty()));
        let mut printed = (0, 0);
        if action.is_else
            && let Some(block) = self.blocks.pop()
        {
            printed.0 = block.printed.0.max(block.printed.1);
        }
        let flow = self.pipeline(&action.pipeline);
        for name in &action.variables {
            let key = (self.helper.clone(), name.clone());
            let joined = self.join([flow, self.variables.get(&key).copied().unwrap_or_default()]);
            self.variables.insert(key, joined);
        }
        let dot = match action.keyword {
            Keyword::End => return self.end(),
            Keyword::None if !action.is_else => {
                return if action.variables.is_empty() {
                    self.print(flow)
                };
            }
            Keyword::None | Keyword::If => self.dot(),
            Keyword::With => flow,
            Keyword::Range => {
                self.found.opaque |= flow >= Flow::Minor;
                flow
            }
            Keyword::Define => {
                self.helper = Some(action.defined_name().to_owned());
                // `block` also runs its body, with the argument that follows the name.
                if action.pipeline[0].len() > 1 { Flow::Context } else { Flow::Argument }
            }
        };
        self.blocks.push(Block { keyword: action.keyword, dot, printed });
    }

    fn end(&mut self) {
        let Some(block) = self.blocks.pop() else { return };
        let printed =
            block.printed.0.max(block.printed.1) * if block.keyword == Keyword::Range { 2 } else { 1 };
        if block.keyword != Keyword::Define {
            self.count_printed(printed.min(2));
        } else if let Some(helper) = self.helper.take() {
            // A helper stands for the version only if it prints nothing beside it.
            self.found.opaque |= printed > 1 && self.found.results.contains_key(&helper);
        }
    }

    fn print(&mut self, flow: Flow) {
        self.count_printed(1);
        match (&self.helper, flow) {
            (Some(helper), Flow::Minor | Flow::Version) => {
                let earlier = *self.found.results.entry(helper.clone()).or_insert(flow);
                self.found.opaque |= earlier != flow;
            }
            (None, _) if self.is_notes => {}
            _ => self.leak(flow),
        }
    }

    /// The value is used in a way that we do not follow.
    fn leak(&mut self, flow: Flow) {
        match flow {
            Flow::Plain => {}
            Flow::Argument => self.found.dumping.extend(self.helper.clone()),
            Flow::Context | Flow::Minor | Flow::Version => self.found.opaque = true,
        }
    }

    fn join(&mut self, flows: impl IntoIterator<Item = Flow>) -> Flow {
        let flows: BTreeSet<Flow> = flows.into_iter().collect();
        self.found.opaque |= flows.range(Flow::Context..).count() > 1;
        flows.last().copied().unwrap_or_default()
    }

    fn pipeline(&mut self, pipeline: &Pipeline) -> Flow {
        let mut piped: Option<(Flow, Option<&Term>)> = None;
        for command in pipeline {
            let Some((first, rest)) = command.split_first() else { continue };
            let mut args: Vec<(Flow, Option<&Term>)> =
                rest.iter().map(|term| (self.term(term), Some(term))).collect();
            args.extend(piped);
            let flow = match (first, first.fields()) {
                (Term::Word(function), _) => self.call(function, &args),
                (Term::Field(..), [.., apis, has]) if apis == "APIVersions" && has == "Has" => {
                    args.iter().for_each(|arg| self.leak(arg.0));
                    match args.first().and_then(|arg| arg.1?.text()) {
                        Some(api) => self.found.asked_apis.extend([api.to_owned()]),
                        None => self.found.reads_all_apis = true,
                    }
                    Flow::Plain
                }
                _ => {
                    args.iter().for_each(|arg| self.leak(arg.0));
                    self.term(first)
                }
            };
            piped = Some((flow, (args.is_empty()).then_some(first)));
        }
        piped.map_or(Flow::Plain, |(flow, _)| flow)
    }

    fn term(&mut self, term: &Term) -> Flow {
        let base = match term {
            Term::Field(name, _) if name == "." => self.dot(),
            Term::Field(name, _) if name == "$" => {
                if self.helper.is_some() {
                    Flow::Argument
                } else {
                    Flow::Context
                }
            }
            Term::Field(name, _) => {
                self.variables.get(&(self.helper.clone(), name.clone())).copied().unwrap_or_default()
            }
            Term::Group(inner, _) => self.pipeline(inner),
            Term::Text(text) => {
                // A name in a string can reach the version through `index` or `dig`.
                self.found.opaque |= text == "KubeVersion";
                self.found.reads_all_apis |= text == "APIVersions";
                Flow::Plain
            }
            Term::Word(_) | Term::Number(_) => Flow::Plain,
        };
        let fields: Vec<&str> = term.fields().iter().map(String::as_str).collect();
        self.found.reads_all_apis |= fields.contains(&"APIVersions");
        match fields[..] {
            [] => base,
            [.., "Chart", "KubeVersion"] | [.., "KubeVersion", "Major"] => Flow::Plain,
            [.., "KubeVersion", "Version" | "GitVersion"] => Flow::Version,
            [.., "KubeVersion", "Minor"] => Flow::Minor,
            _ if fields.contains(&"KubeVersion") => {
                self.found.opaque |= !self.is_notes;
                Flow::Version
            }
            [.., "Subcharts", _] => Flow::Context,
            _ if fields.contains(&"Values") => Flow::Plain,
            [.., last] => self.field(last),
        }
    }

    fn field(&self, name: &str) -> Flow {
        if matches!(name, "Capabilities" | "Subcharts") || self.found.context_keys.contains(name) {
            Flow::Context
        } else {
            Flow::Plain
        }
    }

    fn call(&mut self, function: &str, args: &[(Flow, Option<&Term>)]) -> Flow {
        let literal = |index: usize| match args.get(index)?.1? {
            Term::Text(text) | Term::Number(text) => Some(text.as_str()),
            _ => None,
        };
        let flows: Vec<Flow> = args.iter().map(|arg| arg.0).collect();
        let most = flows.iter().copied().max().unwrap_or_default();
        match (function, &flows[..], literal(0)) {
            ("include" | "template", _, name) => return self.include(name, args),
            ("tpl", [text, context], _) if *context < Flow::Minor => self.leak(*text),
            ("semverCompare", [_, Flow::Version], Some(constraint)) => {
                self.found.constraints.extend([constraint.to_owned()])
            }
            ("eq" | "ne" | "lt" | "le" | "gt" | "ge", [Flow::Minor, _] | [_, Flow::Minor], first)
                if first.or(literal(1)).is_some() =>
            {
                self.found.minor_bounds.extend(first.or(literal(1)).map(str::to_owned));
            }
            ("toString" | "trim" | "print", [Flow::Minor | Flow::Version], _)
            | ("int" | "int64" | "atoi", [Flow::Minor], _)
            | ("trimPrefix", [_, Flow::Version], Some("v"))
            | ("regexFind", [_, Flow::Version], Some(RELEASE_PATTERN))
            | ("trimSuffix" | "replace", [Flow::Plain, .., Flow::Minor], Some("+")) => return most,
            ("default" | "coalesce" | "ternary" | "and" | "or", ..) => return self.join(flows),
            _ if BLIND.contains(&function) => {}
            ("len", ..) if most < Flow::Minor => {}
            ("set", [_, _, Flow::Context], _)
                if args[0].1.is_some_and(|target| target.fields().iter().any(|field| field == "Values")) =>
            {
                self.leak(most)
            }
            ("index" | "get" | "dig", ..) if most < Flow::Minor => {
                let key = literal(args.len().saturating_sub(if function == "dig" { 3 } else { 1 }));
                return key.map_or(most, |key| self.field(key));
            }
            _ if CARRIERS.contains(&function) && most < Flow::Minor => {
                for (index, _) in flows.iter().enumerate().filter(|(_, flow)| **flow == Flow::Context) {
                    self.found.context_keys.extend(match function {
                        "dict" | "set" => index.checked_sub(1).and_then(literal).map(str::to_owned),
                        "list" | "tuple" => Some(index.to_string()),
                        _ => None,
                    });
                }
                return most;
            }
            _ => flows.iter().for_each(|flow| self.leak(*flow)),
        }
        Flow::Plain
    }

    fn include(&mut self, name: Option<&str>, args: &[(Flow, Option<&Term>)]) -> Flow {
        let argument = args.get(1).map_or(Flow::Plain, |arg| arg.0);
        let names_a_file = matches!(args.first(), Some((_, Some(Term::Group(inner, _))))
            if inner.iter().flatten().any(|term| term.fields().last().is_some_and(|field| field == "BasePath")));
        let dumps = match name {
            Some(name) => self.found.dumping.contains(name),
            None if names_a_file => false,
            None => {
                self.found.opaque |= !self.found.results.is_empty();
                !self.found.dumping.is_empty()
            }
        };
        if dumps || argument >= Flow::Minor {
            self.leak(argument);
        }
        self.leak(args.first().map_or(Flow::Plain, |arg| arg.0));
        name.and_then(|name| self.found.results.get(name)).copied().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn analyse(text: &str) -> VersionUse {
        let mut found = VersionUse::default();
        found.add(&Template::with_nested("t", &text.replace("@V", ".Capabilities.KubeVersion")));
        found
    }

    #[test]
    fn the_usual_forms_are_understood() {
        for text in [
            r#"{{ if semverCompare ">=1.30-0" @V.Version }}{{ end }}"#,
            r#"{{ if $@V.GitVersion | semverCompare ">=1.30-0" }}{{ end }}"#,
            r#"{{ include "h" (list . "x") }}{{ define "h" }}{{ len . }}{{ index . 1 }}{{ semverCompare ">=1.30-0" (index . 0)@V.Version }}{{ end }}"#,
            r#"{{ $v := default @V.Version .Values.v }}{{ if and (not (empty $v)) (semverCompare ">=1.30-0" $v) }}{{ end }}"#,
            r#"{{ if semverCompare ">=1.30-0" (include "v" $) }}{{ end }}
               {{- define "v" -}} {{- if .Values.v -}} {{ .Values.v }} {{- else -}} {{ @V.Version }} {{- end -}} {{- end }}"#,
            r#"{{ with .Values.a }}{{ toYaml . }}{{ end }}{{ include "h" (dict "ctx" $ "x" 1) }}
               {{ define "h" }}{{ toYaml .x }}{{ semverCompare ">=1.30-0" .ctx@V.Version }}{{ end }}"#,
        ] {
            let found = analyse(text);
            assert!(!found.opaque && found.constraints.contains(">=1.30-0"), "{text}");
        }
        let minor = analyse("{{ if ge (@V.Minor | int) 30 }}{{ end }}");
        assert!(!minor.opaque && minor.minor_bounds.contains("30"));
    }

    #[test]
    fn any_other_use_is_opaque() {
        for text in [
            "{{ @V.Version }}",
            "{{ @V.Minor | quote }}",
            "{{ with @V }}{{ .Minor }}{{ end }}",
            "{{ with @V.Minor }}{{ . }}{{ end }}",
            "{{ semverCompare .Values.range @V.Version }}",
            "{{ toJson .Capabilities }}",
            "{{ toYaml . | sha256sum }}",
            "{{ range $k, $v := . }}{{ $v }}{{ end }}",
            r#"{{ index . "Capabilities" | toJson }}"#,
            r#"{{ $c := .Capabilities }}{{ $c.KubeVersion.Minor }}"#,
            r#"{{ $x := "" }}{{ range .Values.l }}{{ $x }}{{ $x = @V.Version }}{{ end }}"#,
            r#"{{ include "v" . }}{{ define "v" }}{{ @V.Version }}{{ end }}"#,
            r#"{{ semverCompare "<2" (include "v" .) }}{{ define "v" }}{{ @V.Version }}-x{{ end }}"#,
            r#"{{ include "d" (dict "top" $) }}{{ define "d" }}{{ toJson .top }}{{ end }}"#,
            r#"{{ include "d" . }}{{ define "d" }}{{ include "e" . }}{{ end }}{{ define "e" }}{{ toJson . }}{{ end }}"#,
            r#"{{ include "d" (list "x" $) }}{{ define "d" }}{{ index . 1 | toJson }}{{ end }}"#,
            r#"{{ $_ := set .Values "v" @V.Version }}"#,
            r#"{{ tpl "{{ @V.Minor }}" . }}"#,
            r#"{{ eq (add1 (int @V.Minor)) 30 }}"#,
        ] {
            assert!(analyse(text).opaque, "{text}");
        }
    }
}
