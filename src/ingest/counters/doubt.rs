//! The reasons for leaving a scrape interval out.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Restart,
    LongGap,
    SeriesChanged,
    FrequentRestarts,
    Dip,
    Jump,
    SeveralProcesses,
    SeriesLost,
}

impl Doubt {
    /// Whether it is part of any gateway's life. PromQL's `increase` allows for these, and not for the others.
    pub fn is_routine(self) -> bool {
        matches!(self, Self::Restart | Self::LongGap | Self::SeriesChanged)
    }

    /// Follows "as".
    pub fn cause(self) -> &'static str {
        match self {
            Self::Restart => "the gateway restarted or reloaded",
            Self::LongGap => "scrapes were missing for minutes",
            Self::SeriesChanged => "series came or went",
            Self::FrequentRestarts => "the gateway restarts so often that a restart may hide between two scrapes",
            Self::Dip => "a counter fell without a restart, as a sum over pods does when one of them misses a scrape",
            Self::Jump => "a counter jumped once by far more than its traffic, as a sum does when a pod joins it",
            Self::SeveralProcesses => "the counters keep falling, as when several processes answer at one address",
            Self::SeriesLost => "a series that counts one of the outcomes has vanished or reads NaN",
        }
    }

    pub fn fix(self) -> &'static str {
        match self {
            Self::Restart => {
                "Each reload costs one interval. If they are frequent, reload less often or scrape more often."
            }
            Self::LongGap => "Check that the gateway is scraped at least once a minute.",
            Self::SeriesChanged => {
                "Check that every scrape is stored whole: see sample_limit and metric_relabel_configs."
            }
            Self::FrequentRestarts => {
                "Keep the metric that gives its start time, which the preset names as `start_time`, or reload less often."
            }
            Self::Dip | Self::Jump => "Read each pod's own series, and not a recording rule's or a federation's sum.",
            Self::SeveralProcesses => {
                "Scrape each process at its own address, and not through a Service or a balancer."
            }
            Self::SeriesLost => "Check the store's limits on series, and any rule that drops them.",
        }
    }
}
