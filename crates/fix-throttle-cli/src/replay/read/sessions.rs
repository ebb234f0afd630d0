//! Telling a log's sessions and directions apart.

use super::line::{Line, Standing};
use crate::log::{Direction, Record, SessionId};
use crate::replay::options::Args;
use anyhow::{Result, ensure};
use fix_throttle::{Class, Config, MsgType};
use std::collections::HashMap;

/// So their numbers fit in 16 bits.
const MOST_SESSIONS: usize = 10_000;

const QUOTE_REQUEST: MsgType = match MsgType::new(b"R") {
    Ok(msg_type) => msg_type,
    Err(_) => unreachable!(),
};

pub(super) fn is_order_flow(class: Class) -> bool {
    matches!(class, Class::Order | Class::Replace | Class::Cancel | Class::Quote)
}

/// One direction of one session.
pub struct Session {
    /// With no mark of a direction, unless only that tells it from the other direction.
    pub(super) name: String,
    pub(super) id: SessionId<Vec<u8>>,
    /// Which of several `--sub-id` it has.
    pub(super) sub_id: usize,
    /// Whether the options allow it.
    pub(super) is_wanted: bool,
    pub messages: u64,
    /// Orders, replaces, cancels and quotes.
    pub(super) orders: u64,
    pub(super) has_new_orders: bool,
    pub(super) asks_for_quotes: bool,
    /// Whether every one of its lines is marked so. One alone could be the name of a thread.
    pub(super) is_incoming: bool,
    /// The sessions of its other direction: unmarked, in and out.
    pub(super) peers: Vec<usize>,
}

pub struct Sessions<'a> {
    pub(super) config: &'a Config,
    args: &'a Args,
    pub all: Vec<Session>,
    by_name: HashMap<String, usize>,
    /// The sessions met last, which are usually the next.
    recent: [usize; 8],
    /// Messages that `--sub-id` leaves out.
    pub other_sub_ids: u64,
}

impl Session {
    fn id(&self) -> SessionId<&[u8]> {
        let SessionId { version, sender, target, direction } = &self.id;
        SessionId { version, sender, target, direction: *direction }
    }

    /// As printed, and as `--session` takes it.
    pub fn name(&self) -> String {
        let mark = if self.is_incoming && self.id.direction.is_none() { ":in" } else { "" };
        format!("{}{mark}", self.name)
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        name.trim()
            .strip_prefix(&self.name)
            .is_some_and(|rest| rest.is_empty() || rest == ":in" && !self.is_loop())
    }

    fn leads(&self) -> bool {
        self.is_wanted && self.orders > 0 && !self.is_incoming
    }

    /// Whether its sender is also its target.
    pub(super) fn is_loop(&self) -> bool {
        self.id.sender == self.id.target
    }

    /// Whether nothing tells its two directions apart.
    pub fn is_unmarked_loop(&self) -> bool {
        self.is_loop() && self.id.direction.is_none()
    }
}

impl<'a> Sessions<'a> {
    pub fn new(config: &'a Config, args: &'a Args) -> Self {
        Self { config, args, all: Vec::new(), by_name: HashMap::new(), recent: [0; 8], other_sub_ids: 0 }
    }

    fn name(&self, id: SessionId<&[u8]>, sub_id: usize) -> String {
        let [version, sender, target] = [id.version, id.sender, id.target].map(<[u8]>::escape_ascii);
        let sub_id = match &self.args.sub_id[..] {
            [] | [_] => String::new(),
            several => format!("/{}", several[sub_id].trim().as_bytes().escape_ascii()),
        };
        let direction =
            id.direction.map_or("", |direction| if direction == Direction::In { ":in" } else { ":out" });
        format!("{version}:{sender}->{target}{sub_id}{direction}")
    }

    #[inline]
    fn find(&mut self, id: SessionId<&[u8]>, sub_id: usize) -> Result<usize> {
        let is_it = |index: &usize| {
            self.all.get(*index).is_some_and(|known| (known.id(), known.sub_id) == (id, sub_id))
        };
        self.recent.into_iter().find(is_it).map_or_else(|| self.find_by_name(id, sub_id), Ok)
    }

    #[cold]
    fn find_by_name(&mut self, id: SessionId<&[u8]>, sub_id: usize) -> Result<usize> {
        let name = self.name(id, sub_id);
        let index = match self.by_name.get(&name) {
            Some(&index) => index,
            None => self.add(name, id, sub_id)?,
        };
        self.recent.rotate_right(1);
        self.recent[0] = index;
        Ok(index)
    }

    fn add(&mut self, name: String, id: SessionId<&[u8]>, sub_id: usize) -> Result<usize> {
        ensure!(self.all.len() < MOST_SESSIONS, "the log has more than {MOST_SESSIONS} sessions");
        let (index, peers, args) = (self.all.len(), self.peers(id, sub_id), self.args);
        peers.iter().for_each(|&peer| self.all[peer].peers.push(index));
        self.by_name.insert(name.clone(), index);
        let SessionId { version, sender, target, direction } = id;
        let id =
            SessionId { version: version.into(), sender: sender.into(), target: target.into(), direction };
        let mut session = Session {
            name,
            id,
            sub_id,
            is_wanted: false,
            messages: 0,
            orders: 0,
            has_new_orders: false,
            asks_for_quotes: false,
            is_incoming: true,
            peers,
        };
        let mut senders = args.senders().chain(args.sender.iter().map(|whole| whole.trim()));
        session.is_wanted = (args.sender.is_empty() || senders.any(|wanted| wanted.as_bytes() == sender))
            && (args.session.is_empty() || args.session.iter().any(|name| session.is_named(name)));
        self.all.push(session);
        Ok(index)
    }

    /// The known sessions that go the other way from a new one.
    fn peers(&self, id: SessionId<&[u8]>, sub_id: usize) -> Vec<usize> {
        let reverse = |direction| {
            self.name(SessionId { sender: id.target, target: id.sender, direction, ..id }, sub_id)
        };
        let is_in = |direction| direction == Some(Direction::In);
        [None, Some(Direction::In), Some(Direction::Out)]
            .into_iter()
            .filter(|&direction| id.sender != id.target || is_in(direction) != is_in(id.direction))
            .filter_map(|direction| self.by_name.get(&reverse(direction)).copied())
            .collect()
    }

    /// Counts a message in its session and sets `line` to it, unless `--sub-id` leaves it out.
    #[inline]
    pub(super) fn read(&mut self, record: &Record<'_>, line: &mut Option<Line>) -> Result<()> {
        let has = |wanted: &String| record.sub_ids.contains(&wanted.trim().as_bytes());
        let Some(sub_id) = self.args.sub_id.iter().position(has).or(self.args.sub_id.is_empty().then_some(0))
        else {
            self.other_sub_ids += 1;
            return Ok(());
        };
        let (index, class) = (self.find(record.session, sub_id)?, self.config.class(record.message));
        let session = &mut self.all[index];
        session.messages += 1;
        session.orders += u64::from(is_order_flow(class));
        session.has_new_orders |= class == Class::Order;
        session.asks_for_quotes |= record.message.msg_type() == QUOTE_REQUEST;
        session.is_incoming = session.is_incoming && record.is_marked_incoming();
        let session = &self.all[index];
        // Until one side sends orders, it is taken to be the side that spoke first.
        let is_ahead = |&peer: &usize| self.all[peer].leads() || peer < index;
        let standing = Standing {
            is_wanted: session.is_wanted,
            leads: session.leads(),
            follows: !session.leads() && session.peers.iter().any(is_ahead),
            peers: std::array::from_fn(|place| session.peers.get(place).map(|&peer| peer as u16)),
        };
        *line = Some(Line::new((index, standing), record, class, self.config));
        Ok(())
    }
}
