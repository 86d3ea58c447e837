//! A forgiving parser for the actions of Go templates. Helm, not this, judges their syntax.

use crate::support::limits;

/// Commands joined by `|`, each a list of terms.
pub type Pipeline = Vec<Vec<Term>>;

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    /// A function, or `true`, `false` or `nil`.
    Word(String),
    /// `.`, `$` or `$name`, with the fields that follow.
    Field(String, Vec<String>),
    Text(String),
    Number(String),
    /// A pipeline in parentheses, with the fields that follow.
    Group(Pipeline, Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keyword {
    /// An action with no keyword prints or assigns.
    None,
    If,
    With,
    Range,
    Define,
    End,
}

#[derive(Clone, Debug)]
pub struct Action {
    /// Whether `else` comes first; with [`Keyword::None`] it is a bare `else`.
    pub is_else: bool,
    pub keyword: Keyword,
    pub variables: Vec<String>,
    pub pipeline: Pipeline,
    /// The literal text between the action before and this one, after trimming by `-`.
    pub text_before: String,
}

fn parse(name: &str, mut text: &str) -> Template {
    let mut actions = Vec::new();
    let mut pending = String::new();
    while let Some((before, inside)) = text.split_once("{{") {
        let trims = inside.starts_with('-') && inside[1..].starts_with(char::is_whitespace);
        pending += if trims { before.trim_end() } else { before };
        let mut lexer = Lexer { rest: inside[usize::from(trims)..].trim_start(), variables: Vec::new() };
        let is_comment = lexer.rest.starts_with("/*");
        if is_comment {
            lexer.rest = lexer.rest.split_once("*/").map_or("", |(_, after)| after);
        }
        let pipeline = lexer.pipeline(0);
        text = lexer
            .rest
            .strip_prefix("-}}")
            .map(str::trim_start)
            .or(lexer.rest.strip_prefix("}}"))
            .unwrap_or(lexer.rest);
        if !is_comment {
            actions.push(action(pipeline, lexer.variables, std::mem::take(&mut pending)));
        }
    }
    Template { name: name.to_owned(), actions, text_after: pending + text }
}

fn action(mut pipeline: Pipeline, variables: Vec<String>, text_before: String) -> Action {
    let first = &mut pipeline[0];
    let mut take = |wanted: &str| {
        let found = matches!(first.first(), Some(Term::Word(word)) if word == wanted);
        found.then(|| first.remove(0)).is_some()
    };
    let is_else = take("else");
    let keywords = [
        ("if", Keyword::If),
        ("with", Keyword::With),
        ("range", Keyword::Range),
        ("define", Keyword::Define),
        ("block", Keyword::Define),
        ("end", Keyword::End),
    ];
    let keyword =
        keywords.into_iter().find(|(word, _)| take(word)).map_or(Keyword::None, |(_, keyword)| keyword);
    Action { is_else, keyword, variables, pipeline, text_before }
}

struct Lexer<'a> {
    rest: &'a str,
    /// The variables that the action declares or assigns.
    variables: Vec<String>,
}

impl<'a> Lexer<'a> {
    fn pipeline(&mut self, depth: usize) -> Pipeline {
        let mut commands = Vec::new();
        let mut terms = Vec::new();
        loop {
            self.rest = self.rest.trim_start();
            let next = self
                .rest
                .chars()
                .next()
                .filter(|_| !self.rest.starts_with("}}") && !self.rest.starts_with("-}}"));
            let Some(next) = next else { break };
            let whole = self.rest;
            self.rest = &whole[next.len_utf8()..];
            match next {
                ')' if depth > 0 => break,
                '(' if depth < limits::NESTING => {
                    terms.push(Term::Group(self.pipeline(depth + 1), self.fields()))
                }
                '|' => commands.push(std::mem::take(&mut terms)),
                '"' | '`' | '\'' => terms.push(Term::Text(self.quoted(next))),
                '$' => terms.push(Term::Field(format!("${}", self.word()), self.fields())),
                '=' => terms.retain(|term| match term {
                    Term::Field(name, fields) if name.starts_with('$') && fields.is_empty() => {
                        self.variables.push(name.clone());
                        false
                    }
                    _ => true,
                }),
                '.' => {
                    self.rest = whole;
                    terms.push(Term::Field(".".into(), self.fields()));
                }
                '0'..='9' | '-' => terms
                    .push(Term::Number(format!("{next}{}", self.take(|c| c.is_alphanumeric() || c == '.')))),
                _ if next.is_alphabetic() || next == '_' => {
                    terms.push(Term::Word(format!("{next}{}", self.word())))
                }
                _ => {}
            }
        }
        commands.push(terms);
        commands
    }

    fn take(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn word(&mut self) -> &'a str {
        self.take(|c| c.is_alphanumeric() || c == '_')
    }

    fn fields(&mut self) -> Vec<String> {
        let mut fields = Vec::new();
        while let Some(rest) = self.rest.strip_prefix('.') {
            self.rest = rest;
            fields.extend(Some(self.word().to_owned()).filter(|word| !word.is_empty()));
        }
        fields
    }

    fn quoted(&mut self, quote: char) -> String {
        let mut text = String::new();
        let mut chars = self.rest.chars();
        while let Some(c) = chars.next().filter(|&c| c != quote && (c != '\n' || quote == '`')) {
            text.extend(match (c, quote) {
                ('\\', '"' | '\'') => chars.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped }),
                _ => Some(c),
            });
        }
        self.rest = chars.as_str();
        text
    }
}

/// Calls `visit` with every command of a pipeline, those in parentheses too.
pub fn each_command<'a>(pipeline: &'a Pipeline, visit: &mut impl FnMut(&'a [Term])) {
    for command in pipeline {
        visit(command);
        for term in command {
            if let Term::Group(inner, _) = term {
                each_command(inner, visit);
            }
        }
    }
}

impl Action {
    /// Every term, at any depth.
    pub fn terms(&self) -> Vec<&Term> {
        let mut terms = Vec::new();
        each_command(&self.pipeline, &mut |command| terms.extend(command));
        terms
    }

    /// The name that a `define` gives.
    pub fn defined_name(&self) -> &str {
        self.pipeline[0].first().and_then(Term::text).unwrap_or_default()
    }
}

impl Term {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn fields(&self) -> &[String] {
        match self {
            Self::Field(_, fields) | Self::Group(_, fields) => fields,
            _ => &[],
        }
    }
}

/// A template file, or a string that `tpl` may run.
#[derive(Clone)]
pub struct Template {
    pub name: String,
    pub actions: Vec<Action>,
    /// The literal text after the last action.
    pub text_after: String,
}

impl Template {
    /// The template, followed by the templates in its string literals.
    pub fn with_nested(name: &str, text: &str) -> Vec<Self> {
        let mut all = vec![parse(name, text)];
        let mut next = 0;
        while let Some(template) = all.get(next) {
            let literals = template
                .actions
                .iter()
                .flat_map(Action::terms)
                .filter_map(Term::text)
                .filter(|text| text.contains("{{"));
            let nested: Vec<Self> = literals.map(|text| parse(name, text)).collect();
            all.extend(nested);
            next += 1;
        }
        all
    }
}
