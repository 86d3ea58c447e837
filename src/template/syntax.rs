//! A template file, parsed by `gotmpl`, with its functions and variables resolved for running.

use std::sync::Arc;

use gotmpl::parse::{self, Expr, Node, Number, Parser, PipeNode, SmolStr};
use regex::regex;

pub struct Parsed {
    pub body: Body,
    pub defines: Vec<(SmolStr, Body)>,
    /// One for each statement of the body and of the defines, by its number.
    pub outline: Vec<Outline>,
    /// The oldest helm that has all its functions.
    pub needs: (u64, u64),
}

/// A template or a `define`.
#[derive(PartialEq)]
pub struct Body {
    pub statements: Vec<Statement>,
    /// How many variables it has, with `$`.
    pub slots: usize,
    /// A `define` that is only white space does not replace an earlier one.
    pub is_blank: bool,
}

pub struct Statement {
    /// Its number in the file.
    pub id: u32,
    pub line: u32,
    pub kind: Kind,
}

/// Where a statement stands does not change what it does.
impl PartialEq for Statement {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

#[derive(PartialEq)]
pub enum Kind {
    Text(Arc<str>),
    Action(Pipeline),
    Branch(Keyword, Pipeline, Vec<Statement>, Vec<Statement>),
    Template(SmolStr, Option<Pipeline>),
    Break,
    Continue,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Keyword {
    If,
    With,
    Range,
}

#[derive(PartialEq)]
pub struct Pipeline {
    /// The variables that take its value.
    pub targets: Vec<usize>,
    /// Whether they exist already: `=` and not `:=`.
    pub assigns: bool,
    pub commands: Vec<Vec<Term>>,
}

#[derive(PartialEq)]
pub enum Term {
    /// This and the next two come with the fields that follow them, as in `.a.b`.
    Dot(Vec<SmolStr>),
    Variable(usize, Vec<SmolStr>),
    Group(Pipeline, Vec<SmolStr>),
    Function(FunctionName),
    Text(Arc<str>),
    Int(i64),
    Float(f64),
    Bool(bool),
    Nil,
    /// A variable that has no value here.
    Unset,
}

/// A function, as far as the tree knows of it.
#[derive(Clone, Copy, PartialEq)]
pub struct FunctionName {
    /// The first of its names, so `mustToJson` is `toJson`.
    pub name: &'static str,
    /// Its place among all functions.
    pub number: usize,
    /// The oldest helm that has it.
    pub since: (u64, u64),
}

/// Says which function a word names, if any.
pub type FindFunction = fn(&str) -> Option<FunctionName>;

/// What can be known of a statement without running it.
pub struct Outline {
    /// The lines on which it can print or decide something. None for white space and YAML comments.
    pub lines: Vec<u32>,
    /// The branch that it is directly in, and whether that must be taken.
    pub inside: Option<(u32, bool)>,
    /// The `define` that it is in.
    pub define: Option<SmolStr>,
    /// The helpers that it includes; of a computed name, its constant end.
    pub includes: Vec<String>,
    /// Whether it calls a function that may change a map which was there before.
    pub writes: bool,
    /// Whether it calls `tpl`.
    pub runs_text: bool,
}

/// The line, and what helm would refuse there.
pub type SyntaxError = (u32, String);

/// `gotmpl` 0.6 trims what Go does not: white space beyond ASCII, and what follows `{{- /* a */}}`. It
/// trims in its private lexer, with no option, so the tree has already lost the text. This noncharacter is
/// put around those places to stop the trimming, and taken out after parsing.
const TRIM_GUARD: &str = "\u{fdd0}";

/// Whether a command may change a map. One merge into a deep copy changes only that; a second could go on into the maps
/// that the first has put there.
fn writes(command: &[Term], is_piped_into: bool) -> bool {
    let calls =
        |term: &Term, names: &[&str]| matches!(term, Term::Function(own) if names.contains(&own.name));
    let is_copy = |term: &Term| match term {
        Term::Group(pipeline, fields) if fields.is_empty() && pipeline.targets.is_empty() => pipeline
            .commands
            .last()
            .and_then(|last| last.first())
            .is_some_and(|own| calls(own, &["deepCopy"])),
        _ => false,
    };
    match command {
        [function, into, rest @ ..] if calls(function, &["merge", "mergeOverwrite"]) && is_copy(into) => {
            rest.len() + usize::from(is_piped_into) > 1
        }
        [function, ..] => calls(function, &["set", "unset", "merge", "mergeOverwrite"]),
        [] => false,
    }
}

fn without_guards(text: &Arc<str>) -> Arc<str> {
    if text.contains(TRIM_GUARD) { text.replace(TRIM_GUARD, "").into() } else { Arc::clone(text) }
}

pub fn parse(text: &str, find: FindFunction) -> Result<Parsed, SyntaxError> {
    let trimmed_wrongly = regex!(r"\*/\}\}|[\s--[ \t\r\n]]");
    let text = &*trimmed_wrongly.replace_all(text, format!("{TRIM_GUARD}$0{TRIM_GUARD}"));
    let read = |text: &str| Parser::new(text, "{{", "}}").and_then(Parser::parse);
    // Go lets a pipeline end in `|`, and `gotmpl` does not.
    let trailing_pipe = regex!(r"\|(\s*-?\}\})");
    let parsed = read(text).or_else(|error| read(&trailing_pipe.replace_all(text, " $1")).map_err(|_| error));
    let (body, defines) = parsed.map_err(|error| match error {
        gotmpl::TemplateError::Parse { line, message, .. }
        | gotmpl::TemplateError::Lex { line, message, .. } => (line as u32, message),
        other => (1, other.to_string()),
    })?;
    let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let mut compiler = Compiler { text, find: Some(find), line_starts, ..Compiler::default() };
    let body = compiler.body(None, &body)?;
    let defines = defines
        .iter()
        .map(|define| Ok((define.name.clone(), compiler.body(Some(&define.name), &define.body)?)));
    Ok(Parsed {
        body,
        defines: defines.collect::<Result<_, _>>()?,
        outline: compiler.outline,
        needs: compiler.needs,
    })
}

#[derive(Default)]
struct Compiler<'t> {
    text: &'t str,
    find: Option<FindFunction>,
    line_starts: Vec<usize>,
    outline: Vec<Outline>,
    needs: (u64, u64),
    define: Option<SmolStr>,
    /// The variables in scope, with their slots.
    scope: Vec<(SmolStr, usize)>,
    slots: usize,
    /// While in an `else`, the variables that the other half of the branch declared.
    unreachable: Vec<SmolStr>,
}

impl Compiler<'_> {
    fn line(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|start| *start <= offset) as u32
    }

    fn body(&mut self, define: Option<&SmolStr>, list: &parse::ListNode) -> Result<Body, SyntaxError> {
        self.define = define.cloned();
        self.scope = vec![("$".into(), 0)];
        self.slots = 1;
        let statements = self.statements(&list.nodes, None)?;
        let is_blank = statements
            .iter()
            .all(|statement| matches!(&statement.kind, Kind::Text(text) if text.trim().is_empty()));
        Ok(Body { statements, slots: self.slots, is_blank })
    }

    fn statements(
        &mut self,
        nodes: &[Node],
        inside: Option<(u32, bool)>,
    ) -> Result<Vec<Statement>, SyntaxError> {
        let mut statements = Vec::new();
        for node in nodes {
            match node {
                Node::List(list) => statements.extend(self.statements(&list.nodes, inside)?),
                Node::Define(_) => {}
                node => statements.push(self.statement(node, inside)?),
            }
        }
        Ok(statements)
    }

    fn statement(&mut self, node: &Node, inside: Option<(u32, bool)>) -> Result<Statement, SyntaxError> {
        let id = self.outline.len();
        self.outline.push(Outline {
            lines: Vec::new(),
            inside,
            define: self.define.clone(),
            includes: Vec::new(),
            writes: false,
            runs_text: false,
        });
        let (offset, kind) = match node {
            Node::Text(text) => return Ok(self.text(id, text)),
            Node::Action(action) => (action.pipe.pos.offset, Kind::Action(self.pipeline(&action.pipe)?)),
            Node::If(branch) => (branch.pipe.pos.offset, self.branch(id, Keyword::If, branch)?),
            Node::With(branch) => (branch.pipe.pos.offset, self.branch(id, Keyword::With, branch)?),
            Node::Range(branch) => (branch.pipe.pos.offset, self.branch(id, Keyword::Range, branch)?),
            Node::Template(call) => {
                self.outline[id].includes.push(call.name.to_string());
                let dot = call.pipe.as_ref().map(|pipe| self.pipeline(pipe)).transpose()?;
                (call.pos.offset, Kind::Template(call.name.clone(), dot))
            }
            Node::Break(at) => (at.offset, Kind::Break),
            Node::Continue(at) => (at.offset, Kind::Continue),
            Node::List(_) | Node::Define(_) => unreachable!("these are not statements"),
        };
        let line = self.line(offset);
        let lines = &mut self.outline[id].lines;
        lines.push(line);
        lines.sort_unstable();
        lines.dedup();
        Ok(Statement { id: id as u32, line, kind })
    }

    fn text(&mut self, id: usize, node: &parse::TextNode) -> Statement {
        // Its position may be from before white space was trimmed.
        let from = self.text.get(node.pos.offset..).and_then(|rest| rest.find(&*node.text));
        let line = self.line(node.pos.offset + from.unwrap_or(0));
        let says_something =
            |(text, _): &(&str, u32)| !matches!(text.trim_start().chars().next(), None | Some('#'));
        let text = without_guards(&node.text);
        self.outline[id].lines =
            text.split('\n').zip(line..).filter(says_something).map(|(_, line)| line).collect();
        Statement { id: id as u32, line, kind: Kind::Text(text) }
    }

    fn branch(
        &mut self,
        id: usize,
        keyword: Keyword,
        branch: &parse::BranchNode,
    ) -> Result<Kind, SyntaxError> {
        let outside = self.scope.len();
        let pipeline = self.pipeline(&branch.pipe)?;
        let declared = self.scope.len();
        let taken = self.statements(&branch.body.nodes, Some((id as u32, true)))?;
        let known = self.unreachable.len();
        self.unreachable.extend(self.scope.drain(declared..).map(|(name, _)| name));
        let otherwise = self.statements(
            branch.else_body.as_ref().map_or(&[], |list| &list.nodes),
            Some((id as u32, false)),
        )?;
        self.scope.truncate(outside);
        self.unreachable.truncate(known);
        Ok(Kind::Branch(keyword, pipeline, taken, otherwise))
    }

    fn pipeline(&mut self, pipe: &PipeNode) -> Result<Pipeline, SyntaxError> {
        let mut commands = Vec::new();
        for command in &pipe.commands {
            let terms: Vec<Term> = command.args.iter().map(|arg| self.term(arg)).collect::<Result<_, _>>()?;
            if let Some(outline) = self.outline.last_mut() {
                match &terms[..] {
                    [Term::Function(function), name, ..] if function.name == "include" => {
                        outline.includes.push(constant_end(name).to_owned())
                    }
                    _ => outline.writes |= writes(&terms, !commands.is_empty()),
                }
            }
            commands.push(terms);
        }
        let mut targets = Vec::new();
        for name in &pipe.decl {
            if !pipe.is_assign {
                self.scope.push((name.clone(), self.slots));
                self.slots += 1;
            }
            targets.push(self.slot(name, pipe.pos.offset)?);
        }
        Ok(Pipeline { targets, assigns: pipe.is_assign, commands })
    }

    fn slot(&self, name: &str, offset: usize) -> Result<usize, SyntaxError> {
        let found = self.scope.iter().rfind(|(own, _)| own == name);
        found.map(|(_, slot)| *slot).ok_or_else(|| (self.line(offset), format!("undefined variable {name}")))
    }

    fn term(&mut self, expr: &Expr) -> Result<Term, SyntaxError> {
        let line = self.line(expr.pos().offset);
        // A statement's own terms come before any statement inside it.
        if let Some(outline) = self.outline.last_mut() {
            outline.lines.push(line);
        }
        Ok(match expr {
            Expr::Dot(_) => Term::Dot(Vec::new()),
            Expr::Field(_, fields) => Term::Dot(fields.clone()),
            // One that was declared in the other half of a branch passes Go's parser, and fails only if it is reached.
            Expr::Variable(at, name, _)
                if self.slot(name, at.offset).is_err() && self.unreachable.contains(name) =>
            {
                Term::Unset
            }
            Expr::Variable(at, name, fields) => Term::Variable(self.slot(name, at.offset)?, fields.clone()),
            Expr::Identifier(_, name) => {
                let function = self
                    .find
                    .and_then(|find| find(name))
                    .ok_or_else(|| (line, format!("function {name} not defined")))?;
                self.needs = self.needs.max(function.since);
                if let Some(outline) = self.outline.last_mut() {
                    outline.runs_text |= function.name == "tpl";
                }
                Term::Function(function)
            }
            Expr::String(_, text) => Term::Text(without_guards(text)),
            Expr::Number(_, Number::Int(number)) => Term::Int(*number),
            Expr::Number(_, Number::Uint(number)) => return Err((line, format!("{number} overflows int"))),
            Expr::Number(_, Number::Float(number)) => Term::Float(*number),
            Expr::Bool(_, flag) => Term::Bool(*flag),
            Expr::Nil(_) => Term::Nil,
            Expr::Pipe(_, pipe) => Term::Group(self.pipeline(pipe)?, Vec::new()),
            Expr::Chain(_, start, fields) => {
                let commands = vec![vec![self.term(start)?]];
                Term::Group(Pipeline { targets: Vec::new(), assigns: false, commands }, fields.clone())
            }
        })
    }
}

/// What a name ends with, as in `(print $.Template.BasePath "/x.yaml")` or `(printf "%s.labels" $name)`.
fn constant_end(name: &Term) -> &str {
    match name {
        Term::Text(name) => name,
        Term::Group(inner, _) => match inner.commands.last().map(Vec::as_slice) {
            Some([Term::Function(print), .., Term::Text(end)]) if print.name == "print" => end,
            Some([Term::Function(print), Term::Text(format), ..]) if print.name == "printf" => {
                format.rsplit_once('%').map_or(format, |(_, rest)| rest.get(1..).unwrap_or_default())
            }
            _ => "",
        },
        _ => "",
    }
}
