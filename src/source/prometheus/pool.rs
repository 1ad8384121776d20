//! Which servers there are, and which of them are being read.
//!
//! Plain URLs, and the addresses of each, are replicas: one is read until it fails. The servers behind `dns+` URLs may
//! be shards as well, so they are read together, and one that fails is left out for a while.

use std::cell::Cell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Instant;

use super::server::Server;
use crate::source::http::Endpoint;
use crate::source::service::ServiceUrl;

pub struct Member {
    pub server: Server,
    /// For its series. No other server ever gets the same. The first needs none.
    pub mark: String,
    url: ServiceUrl,
    /// Whether the last lookup of its URL found several servers.
    has_siblings: Cell<bool>,
}

pub struct Pool {
    /// Empty until the first update, and so is `active`.
    members: Vec<Rc<Member>>,
    active: Vec<Rc<Member>>,
    /// The last to fail, since the last read that went well.
    culprit: Option<Rc<Member>>,
    new_server: Box<dyn Fn(Endpoint) -> Server>,
    admitted: usize,
}

impl Pool {
    pub fn new(new_server: impl Fn(Endpoint) -> Server + 'static) -> Self {
        Self { members: Vec::new(), active: Vec::new(), culprit: None, new_server: Box::new(new_server), admitted: 0 }
    }

    /// Between reads, takes in each URL with the addresses of its host, if known, and the servers that have rested.
    pub fn update(&mut self, found: &[(ServiceUrl, Vec<SocketAddr>)]) {
        let before = std::mem::take(&mut self.members);
        for (url, addresses) in found {
            let known: Vec<_> = before.iter().filter(|member| member.url == *url).collect();
            let mut endpoints = url.servers(addresses);
            let has_siblings = endpoints.len() > 1;
            // A failed lookup changes nothing, and nor does a large service that shows other addresses at each one.
            let stays = |member: &&&Rc<Member>| {
                let is_serving = !url.is_every_address && self.is_active(member) && self.culprit.is_none();
                addresses.is_empty() || (is_serving && member.server.endpoint.is_pinned())
            };
            endpoints.extend(known.iter().filter(stays).map(|member| member.server.endpoint.clone()));
            if endpoints.is_empty() {
                endpoints.push(url.endpoint.clone());
            }
            for endpoint in endpoints {
                if !self.members.iter().any(|member| member.server.endpoint == endpoint) {
                    let same = known.iter().find(|member| member.server.endpoint == endpoint);
                    let member = same.map_or_else(|| self.admit(url, endpoint), |&member| member.clone());
                    member.has_siblings.set(has_siblings);
                    self.members.push(member);
                }
            }
        }
        let last_url = self.active.first().map(|member| &member.url);
        let still_active = self.members.iter().find(|member| self.is_active(member));
        let successor = || self.members.iter().find(|member| Some(&member.url) == last_url);
        if let Some(first) = still_active.or_else(successor).or(self.members.first()).cloned() {
            self.turn_to(first);
        }
    }

    fn admit(&mut self, url: &ServiceUrl, endpoint: Endpoint) -> Rc<Member> {
        let mark = if self.admitted == 0 { String::new() } else { self.admitted.to_string() };
        self.admitted += 1;
        Rc::new(Member { server: (self.new_server)(endpoint), mark, url: url.clone(), has_siblings: Cell::new(false) })
    }

    fn turn_to(&mut self, first: Rc<Member>) {
        let is_fellow = |other: &&Rc<Member>| first.url.is_every_address && other.url.is_every_address;
        self.active = self.members.iter().filter(is_fellow).filter(|other| self.may_ask(other)).cloned().collect();
        if self.active.is_empty() {
            self.active.push(first);
        }
    }

    fn is_active(&self, member: &Member) -> bool {
        self.active.iter().any(|active| active.mark == member.mark)
    }

    /// Being told to slow down holds for every address of a plain URL, which may all lead to one service.
    fn may_ask(&self, member: &Member) -> bool {
        let now = Instant::now();
        let mut siblings = self.members.iter().filter(|other| other.url == member.url && !other.url.is_every_address);
        member.server.restraint.borrow().rest_until(now).is_none()
            && !siblings.any(|other| other.server.restraint.borrow().is_told_to_wait(now))
    }

    pub fn active(&self) -> Vec<Rc<Member>> {
        self.active.clone()
    }

    pub fn size(&self) -> usize {
        self.members.len()
    }

    pub fn is_rested(&self) -> bool {
        self.active.iter().all(|member| self.may_ask(member))
    }

    pub fn blame(&mut self, member: &Rc<Member>) {
        self.culprit = Some(member.clone());
    }

    pub fn note_read(&mut self, has_succeeded: bool) {
        self.culprit.take_if(|_| has_succeeded);
        let concerned = self.culprit.as_ref().map_or(&self.active[..], std::slice::from_ref);
        for member in concerned {
            member.server.restraint.borrow_mut().note_read(has_succeeded, Instant::now());
        }
    }

    /// Goes on without the servers that are resting, or else turns to the next. Says whether it could do either.
    pub fn fail_over(&mut self) -> bool {
        let rested: Vec<_> = self.active.iter().filter(|member| self.may_ask(member)).cloned().collect();
        if (1..self.active.len()).contains(&rested.len()) {
            self.active = rested;
            return true;
        }
        let place = self.members.iter().position(|member| self.is_active(member)).unwrap_or(0);
        let mut in_turn = self.members[place..].iter().chain(&self.members[..place]);
        let next = in_turn.find(|member| !self.is_active(member) && self.may_ask(member)).cloned();
        next.map(|next| self.turn_to(next)).is_some()
    }

    /// The servers that may hold data that is not being read.
    pub fn hints(&self) -> Vec<String> {
        let Some(current) = self.active.first() else { return Vec::new() };
        if current.url.is_every_address {
            let left_out = self.members.iter().filter(|member| member.url.is_every_address && !self.is_active(member));
            let hint = |member: &Rc<Member>| {
                format!(
                    "{} is left out until it answers, and with it any gateway that only it scrapes",
                    member.server.endpoint
                )
            };
            return left_out.map(hint).collect();
        }
        let hint = format!(
            "{} has several addresses, and one is read at a time; if they are shards, or different servers, put dns+ \
             before the URL to read them all",
            current.url.endpoint.host_and_port()
        );
        current.has_siblings.get().then_some(hint).into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(url: &str, ports: &[u16]) -> [(ServiceUrl, Vec<SocketAddr>); 1] {
        [(url.to_owned().try_into().unwrap(), ports.iter().map(|&port| ([127, 0, 0, 1], port).into()).collect())]
    }

    fn pool(url: &str, ports: &[u16]) -> Pool {
        let mut pool = Pool::new(|endpoint| Server::new(endpoint, 1_000, 3_600_000, false));
        pool.update(&found(url, ports));
        pool
    }

    fn numbers(pool: &Pool) -> Vec<usize> {
        pool.active.iter().map(|member| member.mark.parse().unwrap_or(0)).collect()
    }

    fn fail(pool: &mut Pool, index: usize) -> bool {
        pool.blame(&pool.active()[index]);
        pool.note_read(false);
        pool.fail_over()
    }

    #[test]
    fn a_plain_url_stays_with_one_address_until_that_fails() {
        const URL: &str = "http://prometheus.test";
        let mut pool = pool(URL, &[1, 2]);
        for ports in [&[2, 1][..], &[], &[2, 3]] {
            pool.update(&found(URL, ports));
            assert_eq!(numbers(&pool), [0]);
        }
        assert!(pool.hints()[0].contains("several addresses"));
        assert!(fail(&mut pool, 0));
        assert_eq!(numbers(&pool), [1]);
    }

    #[test]
    fn retry_after_is_not_dodged_by_way_of_another_address() {
        let mut pool = pool("http://prometheus.test", &[1, 2]);
        pool.active[0].server.restraint.borrow_mut().note_retry_after("300", Instant::now());
        assert!(!fail(&mut pool, 0));
    }

    #[test]
    fn every_address_is_read_but_those_that_have_failed_or_gone() {
        const URL: &str = "dns+http://prometheus.test";
        let mut pool = pool(URL, &[1, 2, 3]);
        assert_eq!((numbers(&pool), pool.hints().len()), (vec![0, 1, 2], 0));
        assert!(fail(&mut pool, 1));
        assert_eq!((numbers(&pool), pool.hints().len()), (vec![0, 2], 1));
        pool.update(&found(URL, &[2, 3, 4]));
        assert_eq!(numbers(&pool), [2, 3], "a new address is a new server");
        assert_eq!([fail(&mut pool, 0), fail(&mut pool, 0)], [true, false]);
    }
}
