//! A simulated queue behind a gateway whose instances are scraped out of phase.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::cluster::Cluster;
use super::exporter::Exporter;
use super::parts::{Backend, Clients, Conditions, Reply};
use super::queue::Queue;
use crate::model::time::SECOND;
use crate::model::{Millis, Sink};

#[derive(Clone, Debug)]
pub struct SimulatedRoute {
    /// The route is `shop/<service>`.
    service: String,
    pub queue: Queue,
    pub exporters: Vec<Exporter>,
    /// Without one, there are only the gateway's metrics.
    pub cluster: Option<Cluster>,
    /// Whether what a rate limit refuses goes uncounted, as in Traefik.
    pub hides_refusals: bool,
    pub served: u64,
    pub scrape_seconds: i64,
    balancer: Pcg64Mcg,
    /// The Unix time of second 0.
    origin: Millis,
    /// How many seconds have been run.
    pub second: i64,
}

impl SimulatedRoute {
    pub fn new(service: &str, backend: Backend, clients: Clients, instances: usize, origin: Millis, seed: u64) -> Self {
        Self {
            service: service.to_owned(),
            queue: Queue::new(backend, clients, seed),
            exporters: vec![Exporter::default(); instances.max(1)],
            cluster: None,
            hides_refusals: false,
            served: 0,
            scrape_seconds: 15,
            balancer: Pcg64Mcg::seed_from_u64(!seed),
            origin,
            second: 0,
        }
    }

    pub fn time(&self) -> Millis {
        self.origin + self.second * SECOND
    }

    /// Runs one more second, and gives `sink` the scrapes that fall at its end.
    pub fn run_second(&mut self, conditions: &Conditions, sink: &mut dyn Sink) {
        self.second += 1;
        let (exporters, balancer) = (&mut self.exporters, &mut self.balancer);
        let instances = exporters.len();
        self.queue.run_until(self.second as f64, conditions, &mut |reply| {
            self.served += u64::from(reply.status == Reply::SERVED);
            if !(self.hides_refusals && reply.status == Reply::LIMITED) {
                exporters[balancer.random_range(0..instances)].count(reply);
            }
        });
        let time = self.time();
        if let Some(cluster) = self.cluster.as_mut().filter(|_| self.second % Cluster::SCRAPE_SECONDS == 7) {
            cluster.scrape(&self.queue, &self.service, time, sink);
        }
        for (exporter, index) in self.exporters.iter().zip(0..) {
            let phase = 2 + index * self.scrape_seconds / instances as i64;
            if (self.second - phase) % self.scrape_seconds == 0 {
                let pod = format!("edge-{index}");
                let labels = [
                    ("job", "edge"),
                    ("instance", &pod),
                    ("namespace", "shop"),
                    ("ingress", &self.service),
                    ("service", &self.service),
                ];
                exporter.scrape(time, &labels, sink);
            }
        }
    }
}
