//! The report as text.

use super::{LimitReport, Moment, Part, PartName, Report};
use crate::replay::account::{Delays, Fates};
use crate::replay::suggest::{Knob, Suggestion, Trial};
use std::fmt;
use std::time::Duration;

fn short(ns: u64) -> String {
    if ns == 0 { "0".into() } else { format!("{:.1?}", Duration::from_nanos(ns)) }
}

/// The first column is set to the left, and the others to the right.
fn write_table(f: &mut fmt::Formatter<'_>, indent: usize, rows: &[Vec<String>]) -> fmt::Result {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    for row in rows {
        write!(f, "{:indent$}{:<2$}", "", row[0], width(0))?;
        (1..row.len()).try_for_each(|column| write!(f, "  {:>1$}", row[column], width(column)))?;
        writeln!(f)?;
    }
    Ok(())
}

fn texts(cells: &[&str]) -> Vec<String> {
    cells.iter().map(ToString::to_string).collect()
}

impl Report {
    fn write_parts(&self, f: &mut fmt::Formatter<'_>, heading: &str, parts: &[Part]) -> fmt::Result {
        let row = |name: &str, fates: Fates, delays: Option<Delays>| {
            let counts = [fates.total(), fates.admitted, fates.refused, fates.expired, fates.removed];
            let delays = delays
                .map_or(["-"; 3].map(String::from), |delays| [delays.p50, delays.p99, delays.max].map(short));
            [name.into()].into_iter().chain(counts.map(|count| count.to_string())).chain(delays).collect()
        };
        let mut rows = vec![texts(&[
            heading,
            "offered",
            "admitted",
            "refused",
            "expired",
            "removed",
            "delay p50",
            "p99",
            "max",
        ])];
        rows.extend(parts.iter().map(|part| match &part.name {
            PartName::Class(name) => row(name, part.fates, part.delay_ns),
            PartName::Session(name) => row(name, part.fates, part.delay_ns),
        }));
        rows.push(row("total", self.total, self.delay_ns));
        rows.iter_mut().filter(|_| self.delay_ns.is_none()).for_each(|row| row.truncate(4));
        writeln!(f)?;
        write_table(f, 0, &rows)
    }

    fn write_limit(&self, f: &mut fmt::Formatter<'_>, limit: &LimitReport) -> fmt::Result {
        let (LimitReport { size, peak, peak_use, .. }, (word, count)) = (limit, self.effect(limit));
        let on =
            |session: &Option<String>| session.as_ref().map_or(String::new(), |name| format!(" on {name}"));
        writeln!(f, "\n{}: {word} {count}; peak use {}%", limit.title(), peak_use.percent)?;
        if let Some(at) = &peak_use.at {
            writeln!(
                f,
                "  needed a size of {}, with what it keeps free, and has {size}, at {at}{}",
                peak_use.needed,
                on(&peak_use.session)
            )?;
        }
        if *peak > 0 {
            writeln!(f, "  peak demand {peak} {}{}{}", limit.span(), limit.whose(), on(&limit.peak_session))?;
        }
        limit
            .busiest
            .iter()
            .try_for_each(|Moment { ending, units }| writeln!(f, "{units:>10} up to {ending}"))?;
        match limit.suggestions.as_deref() {
            Some([]) => writeln!(f, "  It could refuse none of these messages, whatever its size."),
            all => all.unwrap_or_default().iter().try_for_each(|one| self.write_suggestion(f, limit, one)),
        }
    }

    fn write_suggestion(
        &self,
        f: &mut fmt::Formatter<'_>,
        limit: &LimitReport,
        suggestion: &Suggestion,
    ) -> fmt::Result {
        let (key, quote, condition) = match suggestion.key {
            Knob::Rate if limit.kind == super::Kind::Bucket => {
                ("rate", "\"", format!(" at a burst of {}", limit.size))
            }
            Knob::Rate => ("rate", "\"", String::new()),
            Knob::Burst => ("burst", "", format!(" at {}", limit.rate)),
            Knob::Outstanding => ("outstanding", "", String::new()),
        };
        let Some(value) = &suggestion.value else {
            let is_pace = suggestion.key == Knob::Rate && limit.kind == super::Kind::Bucket;
            let cause = if is_pace { ": too much comes within one margin" } else { "" };
            return writeln!(f, "  No value of {key}{condition} is enough to refuse nothing{cause}.");
        };
        writeln!(f, "  {key} = {quote}{value}{quote} is the smallest that refuses nothing{condition}.")?;
        let row = |trial: &Trial| {
            let unsent = format!(
                "{} ({:.2}%)",
                trial.fates.unsent(),
                100.0 * trial.fates.unsent() as f64 / self.messages as f64
            );
            let delays = trial.delayed.zip(trial.delay_ns).zip(trial.cancel_delay_ns);
            let delays = delays.map(|((count, all), cancels)| {
                [count.to_string(), short(all.p99), short(all.max), short(cancels.max)]
            });
            [trial.value.clone(), unsent].into_iter().chain(delays.into_iter().flatten()).collect()
        };
        let heading = match self.delay_ns {
            Some(_) => texts(&["smaller", "unsent", "delayed", "p99", "max", "max for a cancel"]),
            None => texts(&["smaller", "would refuse"]),
        };
        let rows: Vec<_> = [heading].into_iter().chain(suggestion.smaller.iter().map(row)).collect();
        if suggestion.smaller.is_empty() { Ok(()) } else { write_table(f, 4, &rows) }
    }

    /// The session, or how many there are.
    pub(super) fn subject(&self) -> String {
        if self.sessions.len() == 1 {
            self.session.clone()
        } else {
            format!("{} sessions as one account", self.sessions.len())
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}, {} to {}", self.subject(), self.first, self.last)?;
        self.write_parts(f, "class", &self.classes)?;
        if self.sessions.len() > 1 {
            self.write_parts(f, "session", &self.sessions)?;
        }
        self.limits.iter().try_for_each(|limit| self.write_limit(f, limit))?;
        let notes = self.notes();
        if notes.is_empty() { Ok(()) } else { writeln!(f, "\n{}", notes.join("\n")) }
    }
}
