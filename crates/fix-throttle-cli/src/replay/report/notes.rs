//! What a reader should know of how the log was read.

use super::{AnswerReport, Report};
use crate::printable::printable;
use std::time::Duration;

impl Report {
    fn answer_notes(&self) -> Vec<String> {
        let Some(AnswerReport { answered, unanswered, stranded }) = self.answers else { return Vec::new() };
        let unanswered = match (answered, unanswered) {
            (_, 0) => None,
            (0, _) => Some(
                "The log holds no answers to this session, so only a Logon or Logout freed outstanding units. \
                 For true figures, replay a log with both directions."
                    .into(),
            ),
            _ => Some(format!(
                "The log holds no answer to {unanswered} messages; those sent stayed outstanding until a Logon or Logout."
            )),
        };
        let stranded = (stranded > 0).then(|| {
            format!("{stranded} messages were left queued for want of an answer; they count as refused.")
        });
        let clock = self.omissions.is_by_the_venues_clock.then(|| {
            "The answers are in a file of their own, so the outstanding units are only as right as the venue's clock.".into()
        });
        unanswered.into_iter().chain(stranded).chain(clock).collect()
    }

    fn limit_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for limit in &self.limits {
            let name = printable(&limit.name);
            let (table_full, left_out) =
                limit.keys.as_ref().map_or((0, 0), |keys| (keys.table_full, keys.left_out));
            if table_full > 0 {
                notes.push(format!(
                    "{name} had no room for the keys of {table_full} messages; raise its `keys`."
                ));
            }
            if left_out > 0 {
                notes.push(format!(
                    "{name} met too many keys to follow: its peak leaves out {left_out} messages."
                ));
            }
            if limit.time_too_coarse {
                let (step, period) = (Duration::from_nanos(self.time_resolution_ns), limit.period);
                notes.push(format!("SendingTime moves in steps of {step:?}, too coarse for the {period:?} of {name}: its figures are rough."));
            }
        }
        notes
    }

    fn log_notes(&self) -> Vec<String> {
        let Self {
            other_messages, repeated, cut, skipped, numbers_reused, time_backwards, omissions, ..
        } = self;
        let (files, back) = (&omissions.files_without_fix, Duration::from_nanos(self.furthest_back_ns));
        let notes = [
            (*other_messages, format!("Left out {other_messages} messages of other sessions or directions.")),
            (*repeated, format!("The log repeats {repeated} messages; each counts once.")),
            (
                *cut,
                format!(
                    "The lines of {cut} messages are cut after the header; each counts by the fields that are left, \
                     which may lack its weight or its PossDupFlag."
                ),
            ),
            (*skipped, format!("Skipped {skipped} messages: {}.", omissions.list_skipped())),
            (
                files.len() as u64,
                format!(
                    "Found no FIX in {} of the files, such as {}.",
                    files.len(),
                    printable(files.first().map_or("", |first| first))
                ),
            ),
            (
                *numbers_reused,
                format!(
                    "MsgSeqNum did not rise on {numbers_reused} messages that are not repeats; each is counted."
                ),
            ),
            (
                *time_backwards,
                format!(
                    "SendingTime ran backwards on {time_backwards} messages, by up to {back:?}; they were put back in order."
                ),
            ),
        ];
        notes.into_iter().filter(|note| note.0 > 0).map(|note| note.1).collect()
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let all = [self.answer_notes(), self.limit_notes(), self.log_notes()].concat();
        all.iter().map(|note| note.replace(" 1 messages", " 1 message")).collect()
    }
}
