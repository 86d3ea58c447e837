//! Coverage in the two formats that CI systems and editors read.

use std::fmt::Write;

use anyhow::{Result, ensure};

use crate::model::{FileCoverage, LineCoverage, Report};

fn files(report: &Report) -> Result<Vec<&FileCoverage>> {
    let measured = || report.charts.iter().flat_map(|chart| &chart.coverage);
    ensure!(
        measured().next().is_some() || report.shard.is_some() || report.charts.is_empty(),
        "the report has no coverage: run `chartproof coverage`, or give the matrix a `coverage` key"
    );
    Ok(measured().flat_map(|coverage| &coverage.files).collect())
}

pub fn lcov(report: &Report) -> Result<String> {
    let mut out = String::new();
    for FileCoverage { file, lines } in files(report)? {
        writeln!(out, "SF:{}", super::safe::one_line(file))?;
        for LineCoverage { line, cells, branches } in lines {
            writeln!(out, "DA:{line},{cells}")?;
            for (block, branch) in branches.iter().enumerate() {
                for (way, count) in [branch.taken, branch.not_taken].into_iter().enumerate() {
                    let count =
                        if branch.taken + branch.not_taken == 0 { "-".to_owned() } else { count.to_string() };
                    writeln!(out, "BRDA:{line},{block},{way},{count}")?;
                }
            }
        }
        let ((run, all), (taken, ways)) = (LineCoverage::lines(lines), LineCoverage::branches(lines));
        writeln!(out, "BRF:{ways}\nBRH:{taken}\nLF:{all}\nLH:{run}\nend_of_record")?;
    }
    Ok(out)
}

pub fn cobertura(report: &Report) -> Result<String> {
    let share = |(some, all): (usize, usize)| if all == 0 { 1.0 } else { some as f64 / all as f64 };
    let rates = |lines: &[&LineCoverage]| {
        let (lines, branches) =
            (LineCoverage::lines(lines.iter().copied()), LineCoverage::branches(lines.iter().copied()));
        format!(r#"line-rate="{:.4}" branch-rate="{:.4}" complexity="0""#, share(lines), share(branches))
    };
    let quoted =
        |text: &str| minijinja::HtmlEscape(&super::safe::one_line(text)).to_string().replace("&#x2f;", "/");
    let all: Vec<&LineCoverage> = files(report)?.into_iter().flat_map(|file| &file.lines).collect();
    let ((run, lines), (taken, ways)) =
        (LineCoverage::lines(all.iter().copied()), LineCoverage::branches(all.iter().copied()));
    let mut out = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    write!(out, r#"<coverage {} lines-covered="{run}" lines-valid="{lines}" "#, rates(&all))?;
    writeln!(out, r#"branches-covered="{taken}" branches-valid="{ways}" version="1" timestamp="0">"#)?;
    out += "<sources><source>.</source></sources>\n<packages>\n";
    for (name, coverage) in
        report.charts.iter().filter_map(|chart| Some((&chart.name, chart.coverage.as_ref()?)))
    {
        let overall = rates(&Vec::from_iter(coverage.all_lines()));
        writeln!(out, r#"<package name="{}" {overall}><classes>"#, quoted(name))?;
        for FileCoverage { file, lines } in &coverage.files {
            let (file, rates) = (quoted(file), rates(&Vec::from_iter(lines)));
            writeln!(out, r#"<class name="{file}" filename="{file}" {rates}><methods/><lines>"#)?;
            for line in lines {
                let branch = match LineCoverage::branches([line]) {
                    (_, 0) => r#"branch="false""#.to_owned(),
                    (some, all) => {
                        format!(r#"branch="true" condition-coverage="{}% ({some}/{all})""#, 100 * some / all)
                    }
                };
                writeln!(out, r#"<line number="{}" hits="{}" {branch}/>"#, line.line, line.cells)?;
            }
            out += "</lines></class>\n";
        }
        out += "</classes></package>\n";
    }
    Ok(out + "</packages>\n</coverage>\n")
}
