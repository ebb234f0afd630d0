//! One choice of sessions, from their lines to their report.

use super::account::{Account, Tally};
use super::event::{Listener, News, Offer};
use super::figures::{Busiest, Figures, Gauge};
use super::options::Args;
use super::read::{Line, Omissions, Sessions};
use super::report::{AnswerReport, KeyReport, Kind, LimitReport, Moment, Part, PartName, Report, Use};
use super::stream::{LogTime, Stream};
use super::suggest::{Tape, suggest};
use crate::check::most_per_period;
use anyhow::{Result, ensure};
use fix_throttle::{Class, Config, Message};
use std::time::Duration;

/// All that takes a run's events.
struct Listeners<'a> {
    account: Account<'a>,
    figures: Figures<'a>,
    /// Only with `--suggest`.
    tape: Option<Tape>,
}

impl Listener for Listeners<'_> {
    #[inline]
    fn offer(&mut self, offer: &Offer) -> Result<()> {
        let refusal = self.account.decide(offer)?;
        self.figures.add(offer, refusal.as_ref())?;
        self.tape.as_mut().map_or(Ok(()), |tape| tape.offer(offer))
    }

    fn hear(&mut self, member: usize, news: News) -> Result<()> {
        if let News::Disconnect { .. } = news {
            let is_alone = self.account.tallies().count() == 1;
            self.figures.gauges.iter_mut().for_each(|gauge| gauge.disconnect(member, is_alone));
        }
        self.account.hear(member, news)?;
        self.tape.as_mut().map_or(Ok(()), |tape| tape.hear(member, news))
    }

    fn answered(&mut self, member: usize, message: &Message) {
        self.figures.answered(member, message);
    }
}

pub struct Run<'a> {
    config: &'a Config,
    is_queued: bool,
    stream: Stream<'a>,
    listeners: Listeners<'a>,
}

impl<'a> Run<'a> {
    pub fn new(config: &'a Config, args: &Args) -> Result<Self> {
        let (account, figures) = (Account::new(config, args.queue), Figures::new(config)?);
        let listeners =
            Listeners { account, figures, tape: args.suggest.then(|| Tape::new(config, args.queue)) };
        Ok(Self { config, is_queued: args.queue, stream: Stream::new(config), listeners })
    }

    /// Roughly what a run of one session takes.
    pub fn bytes(config: &Config, is_queued: bool) -> u64 {
        Account::bytes(config, is_queued)
            + Figures::BYTES * config.rules().limits.len() as u64
            + Stream::BYTES
    }

    #[inline]
    pub fn take(&mut self, member: usize, line: &Line) -> Result<()> {
        self.stream.take(member, line, &mut self.listeners)
    }

    #[inline]
    pub fn hear(&mut self, member: usize, line: &Line) -> Result<()> {
        self.stream.hear(member, line, &mut self.listeners)
    }

    /// `members` are the numbers of its sessions.
    pub fn finish(mut self, sessions: &Sessions, members: &[usize], omissions: Omissions) -> Result<Report> {
        self.stream.finish(&mut self.listeners)?;
        let Self { config, is_queued, stream, listeners: Listeners { mut account, mut figures, tape } } =
            self;
        let members: Vec<_> = members.iter().map(|&index| &sessions.all[index]).collect();
        for (session, own) in members.iter().zip(&stream.members) {
            let name = session.name();
            ensure!(
                !session.is_unmarked_loop() || own.numbering.backwards == 0,
                "{name} has both directions in it, and no IN or OUT on its lines to tell them apart"
            );
            ensure!(
                !own.numbering.is_split_by_sub_id(session.messages),
                "{name} is several sessions that differ in tag 50 or 57; choose with --sub-id ID, which can be repeated"
            );
        }
        let (stranded, time) = (account.finish(), &stream.time);
        let names: Vec<_> = members.iter().map(|session| session.name()).collect();

        let limits = figures.gauges.iter_mut().enumerate();
        let mut limits: Vec<_> =
            limits.map(|(index, gauge)| limit_report(config, index, gauge, &account, &names, time)).collect();
        if let Some(tape) = tape {
            let guesses: Vec<_> = figures.gauges.iter().map(|gauge| gauge.most_counted).collect();
            let all = suggest(&figures.enforced, &tape, &guesses, is_queued)?;
            limits.iter_mut().zip(all).for_each(|(limit, own)| limit.suggestions = Some(own));
        }

        let of_class = |class: Class| Tally::sum(account.tallies().map(|by_class| &by_class[class as usize]));
        let classes =
            Class::ALL.map(|class| Part::new(PartName::Class(class.name()), &of_class(class), is_queued));
        let of_session = |(name, by_class): (&String, _)| {
            Part::new(PartName::Session(name.clone()), &Tally::sum(by_class), is_queued)
        };
        let total = Tally::sum(account.tallies().flatten());
        let answers = stream.replies.as_ref().map(|replies| {
            let answered = replies.answers.iter().map(|answers| answers.matched).sum();
            let expected: u64 = replies.answers.iter().map(|answers| answers.expected).sum();
            AnswerReport { answered, unanswered: expected - answered, stranded }
        });
        let repeated = stream.members.iter().map(|member| member.repeats.count).sum();
        let logged =
            sessions.other_sub_ids + sessions.all.iter().map(|session| session.messages).sum::<u64>();
        Ok(Report {
            session: names.join(", "),
            messages: total.fates.total(),
            total: total.fates,
            first: time.print(figures.timeline.start_ns.unwrap_or_default()),
            last: time.print(time.latest_ns),
            classes: classes.into_iter().filter(|class| class.fates.total() > 0).collect(),
            sessions: names.iter().zip(account.tallies()).map(of_session).collect(),
            limits,
            delay_ns: is_queued.then(|| total.delays()),
            answers,
            other_messages: logged - total.fates.total() - repeated,
            repeated,
            numbers_backwards: repeated
                + stream.members.iter().map(|member| member.numbering.backwards).sum::<u64>(),
            numbers_reused: stream.members.iter().map(|member| member.numbering.clashes).sum(),
            cut: omissions.cut,
            skipped: omissions.skipped.values().sum(),
            skipped_by_cause: omissions.skipped.clone(),
            time_backwards: time.backwards,
            furthest_back_ns: time.furthest_back_ns,
            time_resolution_ns: time.resolution_ns(),
            omissions,
            timeline: figures.timeline,
        })
    }
}

fn limit_report(
    config: &Config,
    index: usize,
    gauge: &mut Gauge,
    account: &Account,
    names: &[String],
    time: &LogTime,
) -> LimitReport {
    let (limit, margin) =
        (&config.rules().limits[index], config.sizing().nth(index).map(|sizing| sizing.margin));
    let (member, Busiest { key, spans, left_out }) = gauge.busiest();
    let whose = |member: usize| (names.len() > 1 && !limit.shared).then(|| names[member].clone());
    let (kind, size, need) = (Kind::of(limit), limit.size(), gauge.most_needed);
    let would_refuse = (!limit.enforce).then(|| account.would_refuse(index));
    // As in the gauge, the throttle has the last word.
    let needed = would_refuse
        .map_or(need.units, |count| if count > 0 { need.units.max(size + 1) } else { need.units.min(size) });
    LimitReport {
        name: limit.name.clone(),
        kind,
        rate: limit
            .outstanding
            .map_or_else(|| limit.rate.to_string(), |units| format!("{units} outstanding")),
        shared: limit.shared,
        keys: limit.per.map(|tag| KeyReport {
            tag,
            busiest: key.and_then(KeyReport::name),
            table_full: gauge.table_full,
            left_out,
        }),
        period: limit.rate.period(),
        size,
        most_per_period: most_per_period(limit, margin.unwrap_or_default()),
        peak: spans.first().map_or(0, |span| span.0),
        peak_session: whose(member),
        peak_use: Use::new(needed, size, (needed > 0).then(|| time.print(need.at_ns)), whose(need.member)),
        bound: gauge.bound,
        would_refuse,
        time_too_coarse: kind != Kind::Outstanding
            && Duration::from_nanos(time.resolution_ns()) * 10 > limit.rate.period(),
        busiest: spans
            .into_iter()
            .map(|(units, at_ns)| Moment { ending: time.print(at_ns), units })
            .collect(),
        suggestions: None,
    }
}
