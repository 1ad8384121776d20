//! A healthy fleet behind ingress-nginx, whose counters are a function of time, so that any stretch can be asked for.

pub const SCRAPE_MILLIS: i64 = 15_000;
pub const REQUESTS: &str = "nginx_ingress_controller_requests";
pub const LATENCY: &str = "nginx_ingress_controller_request_duration_seconds";
/// Each bound, and the share of requests above it.
pub const BUCKETS: [(&str, f64); 12] = [
    ("0.005", 0.99),
    ("0.01", 0.95),
    ("0.025", 0.72),
    ("0.05", 0.41),
    ("0.1", 0.15),
    ("0.25", 0.017),
    ("0.5", 0.002),
    ("1", 0.0002),
    ("2.5", 0.0),
    ("5", 0.0),
    ("10", 0.0),
    ("+Inf", 0.0),
];
pub const MEAN_LATENCY_SECONDS: f64 = 0.059;
/// Each status, and its requests in a scrape of one instance.
pub const STATUSES: [(&str, f64); 3] = [("200", 600.0), ("404", 12.0), ("500", 2.0)];
const INSTANCES: i64 = 3;

/// What a series counts.
#[derive(Clone, Copy)]
pub enum Part {
    Requests,
    Count,
    Sum,
    Bucket(usize),
}

impl Part {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Requests, Self::Count, Self::Sum].into_iter().chain((0..BUCKETS.len()).map(Self::Bucket))
    }

    pub fn metric(self) -> String {
        match self {
            Self::Requests => REQUESTS.to_owned(),
            Self::Count => format!("{LATENCY}_count"),
            Self::Sum => format!("{LATENCY}_sum"),
            Self::Bucket(_) => format!("{LATENCY}_bucket"),
        }
    }
}

pub type Labels = Vec<(&'static str, String)>;

#[derive(Clone, Copy)]
pub struct Fleet {
    pub routes: usize,
    /// How long a gateway pod lasts before another takes its place, in scrapes.
    pub pod_scrapes: i64,
}

impl Fleet {
    pub fn steady(routes: usize) -> Self {
        Self { routes, pod_scrapes: 1_000_000 }
    }

    /// Every series of this part with samples after `start` and up to `end`, both in Unix milliseconds.
    pub fn each_series(&self, part: Part, start: i64, end: i64, mut take: impl FnMut(&Labels, &[(i64, f64)])) {
        let mut samples = Vec::new();
        for slot in 0..INSTANCES {
            let phase = 1_000 + 4_700 * slot;
            let [first, last] = [start, end].map(|time| (time - phase).div_euclid(SCRAPE_MILLIS));
            let birth_of = |scrape: i64| scrape - (scrape + slot * self.pod_scrapes / INSTANCES) % self.pod_scrapes;
            for birth in (birth_of(first + 1)..=last).step_by(self.pod_scrapes as usize) {
                let scrapes = (first + 1).max(birth)..=last.min(birth + self.pod_scrapes - 1);
                let pod = [
                    ("controller_pod", format!("ingress-nginx-controller-{slot}-{birth:x}")),
                    ("instance", format!("10.{slot}.{}.{}:10254", birth / 250 % 250, birth % 250)),
                ];
                for (route, (status, mean)) in (0..self.routes).flat_map(|route| STATUSES.map(|status| (route, status)))
                {
                    let mut labels = route_labels(route, status, part);
                    labels.extend(pod.clone());
                    labels.sort();
                    let seed = (route as u64) << 32 | (mean as u64) << 8 | slot as u64;
                    let sample =
                        |scrape: i64| (scrape * SCRAPE_MILLIS + phase, value(part, seed, mean, 1 + scrape - birth));
                    samples.clear();
                    samples.extend(scrapes.clone().map(sample));
                    take(&labels, &samples);
                }
            }
        }
    }
}

pub fn namespace(route: usize) -> String {
    format!("team-{}", route / 20)
}

/// All but the pod's.
pub fn route_labels(route: usize, status: &str, part: Part) -> Labels {
    let mut labels = vec![
        ("controller_class", "k8s.io/ingress-nginx".to_owned()),
        ("ingress", format!("app-{route}")),
        ("job", "ingress-nginx".to_owned()),
        ("namespace", namespace(route)),
        ("service", format!("app-{route}")),
        ("status", status.to_owned()),
    ];
    if let Part::Bucket(index) = part {
        labels.push(("le", BUCKETS[index].0.to_owned()));
    }
    labels
}

/// A steady rise, with noise that is too small to make it fall.
fn value(part: Part, seed: u64, mean: f64, age: i64) -> f64 {
    let noise = |salt: u64| {
        let mixed =
            (seed ^ (age as u64 * 2 + salt).wrapping_mul(0x9e37_79b9_7f4a_7c15)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 31).wrapping_mul(0x94d0_49bb_1331_11eb) >> 40) as f64 / f64::from(1 << 24) * mean.sqrt()
    };
    let count = (mean * age as f64 + noise(0)).floor();
    match part {
        Part::Requests | Part::Count => count,
        Part::Sum => ((count + noise(1) / 2.0) * MEAN_LATENCY_SECONDS * 1e3).round() / 1e3,
        Part::Bucket(index) => (count * (1.0 - BUCKETS[index].1)).floor(),
    }
}
