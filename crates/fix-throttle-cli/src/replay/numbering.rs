//! What MsgSeqNum(34) says of whether some messages are really one stream.

use crate::log::Record;
use fix_throttle::Class;

#[derive(Default)]
pub struct Numbering {
    last: u64,
    sub_ids: [Vec<u8>; 2],
    /// Messages whose number did not rise.
    pub backwards: u64,
    /// Those of them whose SubIDs differ from the message before.
    with_other_sub_ids: u64,
}

impl Numbering {
    pub fn follow(&mut self, record: &Record<'_>, class: Class) {
        let Some(number) = record.number().filter(|_| class != Class::Resend) else { return };
        let has_other_sub_ids = self
            .sub_ids
            .iter()
            .zip(record.sub_ids)
            .any(|(last, now)| last.len() + now.len() > 0 && last != now);
        // Only an admin message may restart the numbers.
        if number <= std::mem::replace(&mut self.last, number) && class != Class::Admin {
            self.backwards += 1;
            self.with_other_sub_ids += u64::from(has_other_sub_ids);
        }
        if has_other_sub_ids {
            self.sub_ids.iter_mut().zip(record.sub_ids).for_each(|(last, now)| now.clone_into(last));
        }
    }

    /// A SubID often names a trader inside one session, whose log can have a few lines out of order.
    pub fn is_split_by_sub_id(&self, messages: u64) -> bool {
        self.with_other_sub_ids > messages / 1000
    }
}
