//! Which of a log's sessions are meant.

use super::sessions::{Session, Sessions};
use crate::log::Direction;
use crate::replay::options::Args;
use anyhow::{Result, bail, ensure};
use fix_throttle::Config;

fn choices(sessions: &Sessions) -> String {
    let mut listed: Vec<_> = sessions.all.iter().collect();
    listed.sort_by_key(|session| std::cmp::Reverse((session.is_wanted, session.orders)));
    let line = |session: &&Session| {
        format!(
            "\n  '{}': {} messages, {} of them order flow",
            session.name(),
            session.messages,
            session.orders
        )
    };
    let more = (listed.len() > 20).then(|| format!("\n  and {} more", listed.len() - 20));
    listed.iter().take(20).map(line).chain(more).collect()
}

/// The highest are the ones to replay: those that send orders, and then those not marked as incoming.
fn rank(session: &Session, sessions: &Sessions) -> (bool, bool) {
    // Beside unmarked lines between the same CompIDs, the mark may be no more than a word in some of them.
    let is_unsure = session.peers.iter().any(|&peer| sessions.all[peer].is_unmarked_loop())
        && !session.peers.iter().any(|&peer| sessions.all[peer].id.direction == Some(Direction::Out));
    (session.orders > 0, !session.is_incoming || is_unsure)
}

/// The sessions to replay as one account, in the order in which they first came.
pub fn choose(sessions: &Sessions, args: &Args, config: &Config) -> Result<Vec<usize>> {
    ensure!(
        !sessions.all.is_empty() || sessions.other_sub_ids > 0,
        "no FIX message found in any of the logs"
    );
    ensure!(!sessions.all.is_empty(), "no message has that SubID");
    let wanted = || sessions.all.iter().enumerate().filter(|(_, session)| session.is_wanted);
    // One that is misspelt must not just be missing from the account.
    for name in &args.session {
        let is_found = wanted().any(|(_, session)| session.is_named(name));
        ensure!(is_found, "no session named {name:?}. The log has:{}", choices(sessions));
    }
    let is_sender = |name: &str| wanted().any(|(_, session)| session.id.sender == name.trim().as_bytes());
    for name in args.sender.iter().filter(|whole| !is_sender(whole)).flat_map(|list| list.split(',')) {
        ensure!(is_sender(name), "no session from sender {name:?}. The log has:{}", choices(sessions));
    }
    for (place, id) in args.sub_id.iter().enumerate() {
        ensure!(
            sessions.all.iter().any(|session| session.sub_id == place),
            "no message has the SubID {id:?}"
        );
    }
    if !args.session.is_empty() {
        return Ok(wanted().map(|(index, _)| index).collect());
    }

    let top = wanted().map(|(_, session)| rank(session, sessions)).max().unwrap_or_default();
    // Each sender or SubID that is named belongs to the account, even if it sends no orders.
    let is_best = |own: &Session| {
        let is_rival = |other: &Session| {
            (args.sender.is_empty() || other.id.sender == own.id.sender) && other.sub_id == own.sub_id
        };
        let is_higher = |other: &Session| rank(other, sessions) > rank(own, sessions);
        rank(own, sessions) == top
            || args.names_several() && !wanted().any(|(_, other)| is_rival(other) && is_higher(other))
    };
    let (indices, best): (Vec<_>, Vec<_>) = wanted().filter(|(_, session)| is_best(session)).unzip();
    // A dealer answers requests with quotes, and so does a venue.
    let may_be_the_venue = |own: &&Session| {
        let is_as_likely = |peer: &Session| peer.asks_for_quotes && peer.is_wanted && !peer.is_incoming;
        own.peers
            .iter()
            .any(|&peer| indices.contains(&peer) || !own.has_new_orders && is_as_likely(&sessions.all[peer]))
    };
    ensure!(
        !top.0 || !best.iter().any(may_be_the_venue),
        "either direction of a session could be yours; choose with --sender COMPID or --session NAME:{}",
        choices(sessions)
    );
    let have_one = |part: fn(&Session) -> &[u8]| best.iter().all(|session| part(session) == part(best[0]));
    let has_shared_limit = config.rules().limits.iter().any(|limit| limit.shared);
    let is_one_account = args.all
        || args.names_several() && best.len() <= args.senders().count().max(1) * args.sub_id.len().max(1)
        || (args.names_several() || has_shared_limit)
            && have_one(|session| &session.id.target)
            && !best[0].is_loop();
    match top.0 {
        _ if best.len() == 1 => Ok(indices),
        true if is_one_account => Ok(indices),
        true => bail!(
            "more than one session sends orders. Choose with --sender COMPID or --session NAME; \
             repeat either, or give --all, to replay several as one account:{}",
            choices(sessions)
        ),
        false => bail!(
            "no session sends orders; choose with --sender COMPID or --session NAME:{}",
            choices(sessions)
        ),
    }
}
