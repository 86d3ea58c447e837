//! Asks the author about each snapshot change.

use std::io::IsTerminal;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use console::{Key, Term};

use super::output::print;
use crate::checks::{Proposal, ProposalKind};
use crate::report::text;
use crate::support::{lock, some_of};

/// Remembers that the author quit, or that nothing has been answered yet.
#[derive(Default)]
pub struct Review(Mutex<State>);

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Unanswered,
    Answered,
    Quit,
}

impl Review {
    pub fn decide(&self, proposal: &Proposal) -> Result<bool> {
        let mut state = lock(&self.0);
        if *state == State::Quit {
            return Ok(false);
        }
        let (what, changes) = match &proposal.kind {
            ProposalKind::Missing => ("New snapshots", &[][..]),
            ProposalKind::Orphaned => ("Orphaned snapshots to remove", &[][..]),
            ProposalKind::Differs(changes) => ("Changed snapshots", &changes[..]),
        };
        let title = format!("{what} of {}: {}", proposal.chart, some_of(&proposal.cells, 6));
        print(&text::changes_only(&title, changes))?;
        print("\n  a accept   r reject, keeping the old   s skip   q quit\n")?;
        loop {
            let answer = answer()?;
            ensure!(
                answer.is_some() || *state == State::Answered,
                "`snapshot review` needs a terminal, or answers on standard input; \
                 `snapshot update` accepts everything"
            );
            let (accepted, said) = match answer.unwrap_or('q').to_ascii_lowercase() {
                'a' => (true, "accepted"),
                'r' => (false, "rejected"),
                's' => (false, "skipped"),
                'q' => (false, "quit"),
                _ => continue,
            };
            *state = if said == "quit" { State::Quit } else { State::Answered };
            print(&format!("  {said}\n"))?;
            return Ok(accepted);
        }
    }
}

/// One key from a terminal, or the first letter of a line from a pipe. `None` at its end.
fn answer() -> Result<Option<char>> {
    if std::io::stdin().is_terminal()
        && let Some(terminal) = [Term::stdout(), Term::stderr()].into_iter().find(Term::is_term)
    {
        return Ok(Some(match terminal.read_key_raw()? {
            Key::Char(key) => key,
            Key::Escape | Key::CtrlC => 'q',
            _ => ' ',
        }));
    }
    Ok(std::io::stdin().lines().next().transpose()?.map(|line| line.trim().chars().next().unwrap_or(' ')))
}
