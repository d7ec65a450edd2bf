//! Prints explanations, witnesses, races and hangs as indented text.

use super::{
    HangReport, Link, RaceReport, RepeatedRead, Step, Waiter, Why, Witness, edge_name, thread_name,
};
use crate::columns;
use itertools::Itertools;
use litmuskit_format::Name;
use std::fmt::{self, Display, Formatter};

/// How many of the model's names for an edge are printed.
const MOST_NAMES: usize = 3;

impl Step {
    /// Who does what: `P0 W x=1`.
    fn head(&self) -> String {
        format!("{} {}", thread_name(self.thread), self.action)
    }

    /// Where it is in the test: `line 5: MOV [x],$1`.
    fn origin(&self) -> String {
        match self.line {
            Some(line) => format!("line {line}: {}", self.code),
            None => String::new(),
        }
    }

    /// Its action, with the marks that it has in a witness.
    fn marked_action(&self) -> String {
        let mut text = self.action.clone();
        if self.unexplained {
            text.push_str(" (!)");
        }
        if self.races {
            text.push_str(" <- race");
        }
        text
    }
}

impl Link {
    fn label(&self) -> String {
        if let Some(fence) = &self.fence {
            return format!("po, through {}", fence.action);
        }
        let threads = [self.from.thread, self.to.thread];
        edge_name(&self.relation, threads, self.inverse)
    }

    /// What stands beside its label: the place of its fence, and the model's names for it.
    fn notes(&self) -> String {
        let mut notes = Vec::new();
        if let Some(fence) = &self.fence {
            notes.push(fence.origin());
        }
        // A name is left out if it says no more than the label and the two events do.
        let label = self.label();
        let is_telling = |name: &&Name| {
            let is_common = matches!(name.as_str(), "ca" | "com" | "po-loc");
            !is_common && !label.starts_with(name.as_str())
        };
        let names = self.within.iter().filter(is_telling);
        let within = names.take(MOST_NAMES).join(", ");
        if !within.is_empty() {
            notes.push(format!("(in {within})"));
        }
        notes.join("  ")
    }
}

/// Prints rows of cells, with each column as wide as its widest.
fn write_rows(f: &mut Formatter<'_>, rows: &[Vec<String>]) -> fmt::Result {
    let widths = columns::widths(rows);
    for row in rows {
        writeln!(f, "    {}", columns::line(row, &widths))?;
    }
    Ok(())
}

/// Prints a row for each event of a cycle, and one for each edge between them.
fn write_cycle(f: &mut Formatter<'_>, cycle: &[Link]) -> fmt::Result {
    let Some(last) = cycle.last() else {
        return Ok(());
    };
    let mut rows = Vec::new();
    for link in cycle {
        rows.push(vec![link.from.head(), link.from.origin()]);
        rows.push(vec![format!("  -> {}", link.label()), link.notes()]);
    }
    let is_closed = last.to.event == cycle[0].from.event;
    let note = if is_closed {
        "(the start again)".into()
    } else {
        last.to.origin()
    };
    rows.push(vec![last.to.head(), note]);
    write_rows(f, &rows)
}

/// Prints the cycle that makes the execution above weak, if there is one.
fn write_weak_cycle(f: &mut Formatter<'_>, cycle: &[Link]) -> fmt::Result {
    if !cycle.is_empty() {
        f.write_str("  It is not sequentially consistent, because of this cycle:\n")?;
    }
    write_cycle(f, cycle)
}

impl Display for Witness {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(steps) = self;
        let threads = steps.iter().filter_map(|step| step.thread);
        let threads = threads.sorted().dedup().collect_vec();
        let headings = threads.iter().map(ToString::to_string).collect();
        let mut rows = vec![headings];
        for step in steps {
            let mut row = vec![String::new(); threads.len()];
            if let Some(column) = threads.iter().position(|&own| step.thread == Some(own)) {
                row[column] = step.marked_action();
            }
            row.push(step.origin());
            rows.push(row);
        }
        write_rows(f, &rows)?;
        if steps.iter().any(|step| step.unexplained) {
            f.write_str(
                "    (!) no interleaving of the threads explains this read together with the \
                 others\n",
            )?;
        }
        Ok(())
    }
}

impl Why {
    fn write_reasons(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let has_one_reason = self.reasons.len() == 1 && !self.may_have_other_reasons;
        for (index, reason) in self.reasons.iter().enumerate() {
            let opening = if has_one_reason {
                "Every candidate execution breaks"
            } else if index == 0 {
                "Some candidate executions break"
            } else {
                "Others break"
            };
            let axiom = &reason.axiom;
            let demands = &reason.demands;
            let ending = if reason.cycle.is_empty() { "." } else { ":" };
            writeln!(f, "  {opening} the axiom `{axiom}` ({demands}){ending}")?;
            write_cycle(f, &reason.cycle)?;
        }
        if self.may_have_other_reasons {
            f.write_str(
                "  There were too many candidates to try them all, so others may break other \
                 axioms.\n",
            )?;
        }
        Ok(())
    }

    fn write_outcome(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "  The outcome {} is {}", self.outcome, self.verdict)?;
        if self.bounded {
            f.write_str(", as far as loops were followed")?;
        }
        f.write_str(".\n")?;
        if let Some(witness) = &self.witness {
            write!(f, "  An execution that has it:\n{witness}")?;
        } else if self.reasons.is_empty() && !self.may_have_other_reasons {
            f.write_str(
                "  No choice of a write for each read gives it, so no axiom is needed to rule it \
                 out.\n",
            )?;
        }
        write_weak_cycle(f, &self.weak_cycle)?;
        self.write_reasons(f)
    }
}

impl Display for Why {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(race) = &self.race {
            let location = &race.location;
            writeln!(
                f,
                "  Behaviour is undefined, because of a race on {location}:"
            )?;
            race.write_accesses_and_witness(f)?;
        } else {
            self.write_outcome(f)?;
        }
        for hang in &self.hangs {
            hang.fmt(f)?;
        }
        Ok(())
    }
}

impl Display for RepeatedRead {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "Each round has {}", self.read.action)?;
        match &self.source {
            None => Ok(()),
            Some(Step { thread: None, .. }) => f.write_str(", the initial value"),
            Some(write) => write!(f, ", from {} ({})", write.head(), write.origin()),
        }
    }
}

impl Display for Waiter {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self {
            thread, line, code, ..
        } = self;
        if self.loops {
            writeln!(f, "  {thread} can wait for ever at line {line}: {code}")?;
        } else {
            writeln!(
                f,
                "  {thread} can wait for ever for a lock at line {line}: {code}"
            )?;
        }
        for read in &self.reads {
            writeln!(f, "    {read}.")?;
        }
        Ok(())
    }
}

impl Display for HangReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for waiter in &self.waiting {
            waiter.fmt(f)?;
        }
        let Witness(steps) = &self.witness;
        if steps.is_empty() {
            return Ok(());
        }
        writeln!(f, "  After this execution nothing changes any more:")?;
        self.witness.fmt(f)?;
        write_weak_cycle(f, &self.weak_cycle)
    }
}

impl Display for RaceReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Race on {}", self.location)?;
        self.write_accesses_and_witness(f)
    }
}

impl RaceReport {
    fn write_accesses_and_witness(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::new();
        for access in &self.accesses {
            let thread = access.thread.unwrap_or_default();
            let verb = if access.kind.writes() {
                "writes"
            } else {
                "reads"
            };
            let line = access.line.unwrap_or_default();
            rows.push(vec![
                format!("{thread} {verb}"),
                format!("{}:{line}", self.file),
                access.code.clone(),
            ]);
        }
        write_rows(f, &rows)?;
        write!(f, "  Witness:\n{}", self.witness)
    }
}
