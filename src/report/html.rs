//! One self-contained page. It has no script: links and CSS open cells and filter entries.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexSet;
use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};

use super::entries::{self, Entry};
use super::items::Item;
use super::outline::{self, Detail, Outline};
use super::safe::{one_line, tame};
use super::topics::Topic;
use super::{commands, headline, tables, wording};
use crate::manifest::emit;
use crate::model::{CellRecord, ChartRecord, Comparison, Report, Severity, TemplateLine, Witness};

/// Removed and added lines beside each other.
fn side_by_side(lines: &[(char, String)]) -> Vec<Value> {
    let mut rows = Vec::new();
    for run in lines.chunk_by(|a, b| a.0 != ' ' && b.0 != ' ') {
        let without = |mark| Vec::from_iter(run.iter().filter(|line| line.0 != mark).map(|line| &line.1));
        let (old, new) = (without('+'), without('-'));
        let row = |at: usize| json!({"old": old.get(at), "new": new.get(at), "changed": run[0].0 != ' '});
        rows.extend((0..old.len().max(new.len())).map(row));
    }
    rows
}

/// An item of the outline, with each of its changes and findings.
struct Article<'a> {
    title: String,
    topic: Topic,
    members: Vec<Member<'a>>,
}

struct Member<'a> {
    entry: Entry<'a>,
    witness: &'a Option<Witness>,
    excerpt: &'a [TemplateLine],
}

fn articles<'a>(report: &'a Report, outline: &Outline<'a>) -> Vec<Article<'a>> {
    let article = |topic, item: &Item<'a>| {
        let changes =
            item.changes.iter().map(|one| (entries::of_change(report, one), &one.witness, &one.excerpt));
        let findings =
            item.findings.iter().map(|one| (entries::of_finding(report, one), &one.witness, &one.excerpt));
        let members =
            changes.chain(findings).map(|(entry, witness, excerpt)| Member { entry, witness, excerpt });
        Article { title: one_line(&item.title), topic, members: members.collect() }
    };
    let sections = outline.sections.iter().filter_map(|section| Some((section.topic?, &section.items)));
    let items = sections.flat_map(|(topic, items)| items.iter().map(move |item| (topic, item)));
    let mut all =
        Vec::from_iter(items.map(|(topic, item)| article(topic, item)).filter(|one| !one.members.is_empty()));
    let of_text = |entry: Entry<'a>| Article {
        title: entry.title.clone(),
        topic: entry.topic,
        members: vec![Member { entry, witness: &None, excerpt: &[] }],
    };
    all.extend(report.raw.iter().map(|diff| of_text(entries::of_text(report, diff))));
    all
}

/// A name for a checkbox and a class.
fn group(topic: Topic) -> String {
    topic.heading().to_lowercase().replace(' ', "-")
}

fn member(Member { entry, witness, excerpt }: &Member) -> Value {
    let line = |line: &TemplateLine| json!({"number": line.line, "text": one_line(&line.text), "reached": line.reached, "is_source": entry.line == Some(line.line)});
    json!({
        "title": entry.title,
        "details": entry.details,
        "commands": entry.commands,
        "rows": side_by_side(&entry.lines),
        "witness": witness.as_ref().map(|witness| tame(&emit::to_yaml(&witness.values))),
        "file": entry.file.map(one_line),
        "excerpt": excerpt.iter().map(line).collect::<Value>(),
    })
}

fn chart(report: &Report, chart: &ChartRecord, articles: &[Article]) -> Value {
    let mut by_cell: HashMap<&String, IndexSet<usize>> = HashMap::new();
    for (number, article) in articles.iter().enumerate() {
        let own = article.members.iter().filter(|one| one.entry.chart == chart.name);
        own.flat_map(|one| one.entry.cells).for_each(|id| by_cell.entry(id).or_default().extend([number]));
    }
    let cells: Vec<&CellRecord> = report.cells.iter().filter(|cell| cell.chart == chart.name).collect();
    let describe = |cell: &&CellRecord| {
        let numbers = by_cell.get(&cell.id).cloned().unwrap_or_default();
        let has =
            |test: fn(&Entry) -> bool| numbers.iter().any(|number| test(&articles[*number].members[0].entry));
        let state = match cell.comparison {
            _ if has(|entry| entry.severity == Severity::Error) => "fail",
            _ if has(|entry| entry.class.is_some()) => "changed",
            Comparison::Compared => "same",
            _ => "uncompared",
        };
        let commands = [commands::command(report, &chart.name, Some(&cell.id))]
            .into_iter()
            .chain(commands::with_helm(report, cell));
        json!({
            "id": tame(&cell.id),
            "anchor": cell.position,
            "state": state,
            "entries": numbers,
            "commands": Vec::from_iter(commands.map(|command| tame(&command))),
        })
    };
    let cases: IndexSet<&String> = cells.iter().map(|cell| &cell.case).collect();
    let mut versions = Vec::from_iter(cells.iter().map(|cell| &cell.kube_version).collect::<IndexSet<_>>());
    versions.sort();
    let places: HashMap<_, _> = cells.iter().map(|cell| ((&cell.case, &cell.kube_version), cell)).collect();
    let row = |case: &&String| {
        let cells = versions.iter().map(|version| places.get(&(*case, *version)).copied().map(describe));
        json!({"case": tame(case), "cells": Vec::from_iter(cells)})
    };
    let tamed = |table: tables::Table| {
        table.iter().map(|row| row.iter().map(|text| tame(text)).collect()).collect::<tables::Table>()
    };
    json!({
        "name": tame(&chart.name),
        "versions": versions,
        "rows": cases.iter().map(row).collect::<Value>(),
        "tables": [["Wiring", tamed(tables::wiring(report, chart))], ["Placement", tamed(tables::pools(report, chart))]],
    })
}

pub fn render(report: &Report) -> Result<String> {
    let outline = outline::of(report, Detail::Folded);
    let articles = articles(report, &outline);
    let entry = |article: &Article| {
        let members = Value::from_iter(article.members.iter().map(member));
        json!({"title": article.title, "group": group(article.topic), "fails": article.topic.fails(), "members": members})
    };
    let lists = outline.sections.iter().filter(|section| section.topic.is_none());
    let lists = lists
        .map(|section| (section.title, Vec::from_iter(section.items.iter().map(|item| tame(&item.title)))));
    let advice = commands::advice(report).into_iter().map(|text| {
        let (sentence, code) = text.split_once('\n').unwrap_or((&text, ""));
        (tame(sentence), tame(code))
    });
    let reproduce = commands::reproductions(report)
        .into_iter()
        .map(|command| (String::new(), tame(&command)))
        .chain(advice);
    let page = json!({
        "verdict": headline::verdict(report),
        "headline": tame(&headline::text(report)),
        "footer": tame(&wording::footer(report)),
        "groups": articles.iter().map(|article| group(article.topic)).collect::<IndexSet<_>>(),
        "entries": articles.iter().map(entry).collect::<Value>(),
        "charts": report.charts.iter().map(|record| chart(report, record, &articles)).collect::<Value>(),
        "reproduce": Vec::from_iter(reproduce),
        "lists": Vec::from_iter(lists),
    });
    // The name's ending switches escaping on.
    Ok(Environment::new().render_named_str("page.html", include_str!("page.html"), Serde(page))? + "\n")
}
