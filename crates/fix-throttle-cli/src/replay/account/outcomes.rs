//! What becomes of a session's messages.

use super::flights::Flights;
use fix_throttle::Class;
use hdrhistogram::Histogram;
use serde::Serialize;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Fates {
    pub admitted: u64,
    pub refused: u64,
    pub expired: u64,
    pub removed: u64,
}

/// Of the application messages that were sent, to three significant digits.
#[derive(Clone, Copy, Serialize)]
pub struct Delays {
    pub p50: u64,
    pub p90: u64,
    pub p99: u64,
    pub p999: u64,
    pub max: u64,
}

/// The messages of one class, or of any set of classes and sessions.
#[derive(Default)]
pub struct Tally {
    pub fates: Fates,
    /// Application messages that were sent at once, and the delays of the others.
    undelayed: u64,
    delays: Option<Histogram<u64>>,
    longest_ns: u64,
}

#[derive(Default)]
pub struct Outcomes {
    pub by_class: [Tally; Class::ALL.len()],
    pub(super) flights: Flights,
}

impl Fates {
    pub fn total(self) -> u64 {
        self.admitted + self.refused + self.expired + self.removed
    }

    pub fn unsent(self) -> u64 {
        self.total() - self.admitted
    }
}

fn histogram() -> Histogram<u64> {
    Histogram::new(3).expect("3 significant digits are in range")
}

impl Tally {
    pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        for Self { fates, undelayed, delays, longest_ns } in parts {
            sum.fates.admitted += fates.admitted;
            sum.fates.refused += fates.refused;
            sum.fates.expired += fates.expired;
            sum.fates.removed += fates.removed;
            (sum.undelayed, sum.longest_ns) = (sum.undelayed + undelayed, sum.longest_ns.max(*longest_ns));
            delays.iter().for_each(|delays| *sum.delays.get_or_insert_with(histogram) += delays);
        }
        sum
    }

    /// How many messages were sent late.
    pub fn delayed(&self) -> u64 {
        self.delays.as_ref().map_or(0, Histogram::len)
    }

    /// Whether any application message was sent, late or not.
    pub fn has_delays(&self) -> bool {
        self.undelayed + self.delayed() > 0
    }

    pub fn delays(&self) -> Delays {
        let mut all = self.delays.clone().unwrap_or_else(histogram);
        all.record_n(0, self.undelayed).expect("0 is in range");
        let [p50, p90, p99, p999] =
            [0.5, 0.9, 0.99, 0.999].map(|share| all.value_at_quantile(share).min(self.longest_ns));
        Delays { p50, p90, p99, p999, max: self.longest_ns }
    }
}

impl Outcomes {
    #[inline]
    pub(super) fn sent(&mut self, class: Class, ticket: Option<u64>, logged_ns: u64, now_ns: u64) {
        let tally = &mut self.by_class[class as usize];
        tally.fates.admitted += 1;
        if now_ns > logged_ns {
            *tally.delays.get_or_insert_with(histogram) += now_ns - logged_ns;
            tally.longest_ns = tally.longest_ns.max(now_ns - logged_ns);
        } else {
            tally.undelayed += u64::from(!matches!(class, Class::Admin | Class::Resend));
        }
        ticket.inspect(|&ticket| self.flights.send(ticket, now_ns));
    }

    /// Returns the counts of its class, for the caller to say why.
    #[inline]
    pub(super) fn unsent(&mut self, class: Class, ticket: Option<u64>) -> &mut Fates {
        ticket.inspect(|&ticket| self.flights.forget(ticket));
        &mut self.by_class[class as usize].fates
    }
}
