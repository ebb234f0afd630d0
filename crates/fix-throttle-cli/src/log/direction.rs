//! What the text before a message says of its direction.

const IN: [&str; 7] = ["in", "incoming", "inbound", "received", "recv", "rcvd", "rx"];
const OUT: [&str; 7] = ["out", "outgoing", "outbound", "sent", "send", "sending", "tx"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    In,
    Out,
}

impl Direction {
    /// What the last telling word says, in the text before a message on its line.
    pub(super) fn of(prefix: &[u8]) -> Option<Self> {
        let line = &prefix[memchr::memrchr(b'\n', prefix).map_or(0, |at| at + 1)..];
        let (mut end, mut is_last) = (line.len(), true);
        loop {
            end = line[..end].iter().rposition(u8::is_ascii_alphabetic)? + 1;
            let start =
                line[..end].iter().rposition(|byte| !byte.is_ascii_alphabetic()).map_or(0, |at| at + 1);
            let (before, word, after) = (&line[..start], &line[start..end], &line[end..]);
            let is_among =
                |words: [&str; 7]| words.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(word));
            // "Sent in 3 ms" is prose: `in` tells only in capitals, or as the last word with no number after.
            let is_prose =
                || word.len() == 2 && word != b"IN" && (!is_last || after.iter().any(u8::is_ascii_digit));
            let said = (is_among(IN) && !is_prose())
                .then_some(Self::In)
                .or_else(|| is_among(OUT).then_some(Self::Out));
            if said.is_some() && !is_in_a_name(before, after) {
                return said;
            }
            (end, is_last) = (start, is_last && word.len() < 2);
        }
    }
}

/// Whether a word with this text around it is a part of a name, such as the thread's in `[inbound-1]`.
fn is_in_a_name(before: &[u8], after: &[u8]) -> bool {
    let joins = |joint: &u8, other: &u8| b"-_#".contains(joint) && other.is_ascii_alphanumeric();
    let bracket = before.iter().rposition(|byte| b"[]".contains(byte)).filter(|&at| before[at] == b'[');
    let is_alone =
        |at: usize| before[at + 1..].trim_ascii().is_empty() && after.trim_ascii().starts_with(b"]");
    matches!(before, [.., other, joint] if joins(joint, other))
        || matches!(after, [joint, other, ..] if joins(joint, other))
        || after.first().is_some_and(u8::is_ascii_digit)
        // A logger's name, as in `[quickfixj.msg.incoming]`, does tell.
        || bracket.is_some_and(|at| !is_alone(at) && !before.ends_with(b"."))
}
