//! The venue's own count of arrivals. It shares no code with the library.

use std::time::Duration;

/// One limit, as it applies to orders.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Orders per `period`.
    pub rate: f64,
    pub period: Duration,
    /// The orders that a bucket holds; `None` for a window.
    pub burst: Option<f64>,
}

pub struct Police {
    rule: Rule,
    accepted: Vec<Duration>,
    /// A bucket's level after the last accepted order.
    level: f64,
}

impl Police {
    pub fn new(rule: Rule) -> Self {
        Self { level: rule.burst.unwrap_or_default(), rule, accepted: Vec::new() }
    }

    fn level_at(&self, burst: f64, at: Duration) -> f64 {
        let idle = at - self.accepted.last().copied().unwrap_or_default();
        burst.min(self.level + self.rule.rate * idle.div_duration_f64(self.rule.period))
    }

    pub fn has_room(&self, at: Duration) -> bool {
        match self.rule.burst {
            // The allowance is for the rounding of floats.
            Some(burst) => self.level_at(burst, at) > 1.0 - 1e-9,
            None => in_period_up_to(&self.accepted, at, self.rule.period) as f64 + 1.0 <= self.rule.rate,
        }
    }

    pub fn accept(&mut self, at: Duration) {
        self.level = self.rule.burst.map_or(0.0, |burst| self.level_at(burst, at) - 1.0);
        self.accepted.push(at);
    }
}

fn in_period_up_to(times: &[Duration], end: Duration, period: Duration) -> usize {
    times.len() - times.partition_point(|&time| time + period <= end)
}

/// The most of `arrivals` in any half-open span of `period`.
pub fn busiest(arrivals: &[Duration], period: Duration) -> usize {
    (0..arrivals.len())
        .map(|last| in_period_up_to(&arrivals[..=last], arrivals[last], period))
        .max()
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdicts(burst: Option<f64>, milliseconds: [u64; 6]) -> [bool; 6] {
        let mut police = Police::new(Rule { rate: 2.0, period: Duration::from_secs(1), burst });
        milliseconds
            .map(Duration::from_millis)
            .map(|at| police.has_room(at).then(|| police.accept(at)).is_some())
    }

    #[test]
    fn it_rejects_exactly_the_excess() {
        assert_eq!(verdicts(None, [0, 400, 999, 1000, 1399, 1400]), [true, true, false, true, false, true]);
        assert_eq!(verdicts(Some(3.0), [0, 0, 0, 499, 500, 500]), [true, true, true, false, true, false]);
        assert_eq!(busiest(&[0, 400, 999, 1000, 1400].map(Duration::from_millis), Duration::from_secs(1)), 3);
    }
}
