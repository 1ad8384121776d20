//! One route's rows, from a live feed.

use crate::cli::failure::Failure;
use crate::daemon::{self, Feed};
use crate::model::time::{floor_to, to_duration};
use crate::model::words::printable;
use crate::model::{Millis, RouteId, Row, Snapshot};

#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub route: &'a str,
    pub gateway: Option<&'a str>,
    pub scope: Option<&'a str>,
}

impl Wanted<'_> {
    fn fits(&self, id: &RouteId) -> bool {
        id.route == self.route
            && self.gateway.is_none_or(|name| name == id.gateway)
            && self.scope.is_none_or(|name| name == id.scope)
    }
}

pub struct Lookout<'a, F> {
    feed: F,
    wanted: Wanted<'a>,
    /// Once it has been found, another of the same name is not it.
    found: Option<RouteId>,
    has_polled: bool,
    /// Whether the last snapshot had other routes.
    sees_others: bool,
    error: Option<String>,
}

impl<'a, F: Feed> Lookout<'a, F> {
    pub fn new(feed: F, wanted: Wanted<'a>) -> Self {
        Self { feed, wanted, found: None, has_polled: false, sees_others: false, error: None }
    }

    /// By the source's clock.
    pub fn now(&self) -> Millis {
        daemon::now() + self.feed.clock_offset()
    }

    /// `None` if it brings no new step.
    async fn poll(&mut self) -> Option<Snapshot> {
        let ((interval, offset), time) = (self.feed.schedule(), self.now());
        if std::mem::replace(&mut self.has_polled, true) {
            tokio::time::sleep(to_duration(floor_to(time - offset, interval) + interval + offset - time + 1)).await;
        }
        let mut newest = None;
        let error = self.feed.poll(daemon::now(), |snapshot| newest = Some(snapshot)).await.err();
        if std::mem::replace(&mut self.error, error) != self.error {
            self.error.iter().for_each(|error| tracing::warn!("{}", printable(error)));
        }
        newest
    }

    /// Waits for the next step, and gives the route's row if that is fresh.
    pub async fn next(&mut self) -> Result<Option<Row>, Failure> {
        let deadline = self.now() + self.feed.stale_after();
        let newest = loop {
            match self.poll().await {
                None if self.error.is_none() && self.now() < deadline => {}
                newest => break newest.unwrap_or_default(),
            }
        };
        let is_fresh = self.now() - newest.time <= self.feed.stale_after();
        self.sees_others = !newest.rows.is_empty();
        let is_it =
            |row: &Row| self.found.as_ref().map_or(self.wanted.fits(&row.profile.id), |id| *id == row.profile.id);
        let mut rows = newest.rows.into_iter().filter(is_it);
        match (rows.next(), rows.next()) {
            (Some(one), Some(other)) => Err(Failure::Usage(format!(
                "there is {}, and {}; choose with --gateway or --scope",
                one.profile.id, other.profile.id
            ))),
            (row, _) => {
                self.found = row.as_ref().map(|row| row.profile.id.clone()).or(self.found.take());
                Ok(row.filter(|_| is_fresh))
            }
        }
    }

    /// Whether the source fails, or has routes and not this one.
    pub fn is_hopeless(&self) -> bool {
        self.found.is_none() && (self.sees_others || self.error.is_some())
    }

    pub fn absence(&self) -> Failure {
        let unknown = || {
            let name = printable(self.wanted.route);
            format!("no route named {name} has data; `separatrix doctor` lists their whole names")
        };
        Failure::Impossible(self.error.clone().unwrap_or_else(unknown))
    }
}
