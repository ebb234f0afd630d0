//! Reading the logs once, where that is enough.
//!
//! Which sessions are meant is known only at the end. So a first pass runs each likely choice. If the right one was
//! not among them, a second pass runs just that.

use super::options::Args;
use super::read::{self, Line, Sessions};
use super::report::Report;
use super::run::Run;
use anyhow::{Context, Result, ensure};
use fix_throttle::Config;

/// Until one session stands out, each is run by itself, as far as this much memory goes.
const CANDIDATE_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Seat {
    Unseen,
    Out,
    In { run: usize, member: usize },
}

struct Pass<'a> {
    args: &'a Args,
    config: &'a Config,
    /// The sessions to run, if an earlier pass has found them.
    known: Option<&'a [usize]>,
    /// For each session.
    seats: Vec<Seat>,
    /// A run that has failed matters only if it turns out to be the one that is meant.
    runs: Vec<Option<(Vec<usize>, Result<Run<'a>>)>>,
    spare_runs: u64,
    /// The first session to send orders that are not marked as incoming.
    leader: Option<usize>,
}

impl<'a> Pass<'a> {
    fn new(args: &'a Args, config: &'a Config, known: Option<&'a [usize]>) -> Self {
        let spare_runs = (CANDIDATE_BYTES / Run::bytes(config, args.queue)).max(2);
        Self { args, config, known, seats: Vec::new(), runs: Vec::new(), spare_runs, leader: None }
    }

    /// Whether all of its sessions are in one run.
    fn is_one_account(&self) -> bool {
        self.known.is_some() || self.args.names_several()
    }

    #[cold]
    fn seat(&mut self, index: usize, is_wanted: bool) -> Seat {
        if !self.known.map_or(is_wanted, |known| known.contains(&index)) {
            return Seat::Out;
        }
        if self.runs.is_empty() || !self.is_one_account() {
            let Some(spare_runs) = self.spare_runs.checked_sub(1) else { return Seat::Out };
            self.spare_runs = spare_runs;
            self.runs.push(Some((Vec::new(), Run::new(self.config, self.args))));
        }
        let run = self.runs.len() - 1;
        let Some((members, _)) = &mut self.runs[run] else { return Seat::Out };
        members.push(index);
        Seat::In { run, member: members.len() - 1 }
    }

    /// Once a session sends orders, no other can be meant by itself.
    #[cold]
    fn follow_only(&mut self, leader: usize) {
        (self.leader, self.spare_runs) = (Some(leader), 0);
        self.runs.iter_mut().for_each(|run| drop(run.take_if(|(members, _)| members[..] != [leader])));
    }

    #[inline]
    fn pass_on(&mut self, session: usize, take: impl FnOnce(&mut Run<'a>, usize) -> Result<()>) {
        if let Some(&Seat::In { run, member }) = self.seats.get(session)
            && let Some((_, outcome)) = &mut self.runs[run]
            && let Ok(run) = outcome
            && let Err(error) = take(run, member)
        {
            *outcome = Err(error);
        }
    }

    #[inline]
    fn take(&mut self, line: &Line) {
        if self.seats.len() <= line.session {
            self.seats.resize(line.session + 1, Seat::Unseen);
        }
        if self.seats[line.session] == Seat::Unseen {
            self.seats[line.session] = self.seat(line.session, line.standing.is_wanted);
        }
        if self.leader.is_none() && line.standing.leads && !self.is_one_account() {
            self.follow_only(line.session);
        }
        self.pass_on(line.session, |run, member| run.take(member, line));
        for peer in line.standing.peers.into_iter().flatten() {
            self.pass_on(peer.into(), |run, member| run.hear(member, line));
        }
    }

    /// The report, or else the sessions that another pass has to run.
    fn report(mut self) -> Result<Result<Report, Vec<usize>>> {
        let (args, mut sessions) = (self.args, Sessions::new(self.config, self.args));
        let omissions = read::read(args, &mut sessions, |line| self.take(line))?;
        let chosen = self
            .known
            .map_or_else(|| read::choose(&sessions, args, self.config), |known| Ok(known.into()))?;
        let is_chosen = |members: &[usize]| {
            members.len() == chosen.len() && members.iter().all(|one| chosen.contains(one))
        };
        if let Some((members, run)) = self.runs.into_iter().flatten().find(|(members, _)| is_chosen(members))
        {
            return run?.finish(&sessions, &members, omissions).map(Ok);
        }
        let flags = || {
            chosen
                .iter()
                .map(|&index| format!(" --session '{}'", sessions.all[index].name()))
                .collect::<String>()
        };
        ensure!(
            args.logs.iter().all(|path| read::can_be_read_again(path)),
            "a pipe can be read only once, and only its end shows which sessions are meant; run again with{}",
            flags()
        );
        Ok(Err(chosen))
    }
}

pub fn replay(args: &Args, config: &Config) -> Result<Report> {
    Pass::new(args, config, None).report()?.or_else(|chosen| {
        Pass::new(args, config, Some(&chosen))
            .report()?
            .ok()
            .context("the logs changed while they were being read")
    })
}
