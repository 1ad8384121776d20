//! Which route a line belongs to.
//!
//! A line is turned into the series that its gateway would have counted it in. Its preset then names it, so a route is
//! called the same from logs as from metrics, and changes to the preset apply.

use std::sync::Arc;

use foldhash::HashMap;

use super::dialect::Dialect;
use super::field::{Field, Values};
use super::format::{Meaning, is_missing};
use super::json::unescaped;
use super::options::{LogOptions, RouteBy};
use crate::ingest::Catalog;
use crate::model::{Batch, Origin, Request, Series};

/// Twice the most routes that are kept. Beyond it the cache starts again.
const MAX_CACHED: usize = 10_000;
/// A host's name has at most this many bytes. Anything longer is cut.
const MAX_NAME_BYTES: usize = 253;

#[derive(Debug)]
struct Known {
    origin: Option<Arc<Origin>>,
    /// Its index in the batch, if that is this origin's still.
    place: usize,
}

#[derive(Debug)]
pub struct Namer {
    catalog: Arc<Catalog>,
    options: Arc<LogOptions>,
    /// For lines that name no instance of their own.
    pub instance: Arc<str>,
    key: Vec<u8>,
    known: HashMap<Box<[u8]>, Known>,
    /// The service that each of Traefik's routers last led to.
    services: HashMap<Box<[u8]>, Arc<[u8]>>,
}

impl Namer {
    pub fn new(catalog: Arc<Catalog>, options: Arc<LogOptions>, instance: Arc<str>) -> Self {
        Self { catalog, options, instance, key: Vec::new(), known: HashMap::default(), services: HashMap::default() }
    }

    /// The index of the line's origin in the batch. `None` if it has no route, or one that is ignored.
    pub fn place(
        &mut self,
        meaning: &Meaning,
        values: &Values<'_>,
        request: &Request,
        batch: &mut Batch,
    ) -> Option<u32> {
        let mut parts = self.parts(meaning, values);
        let is_by_router = meaning.dialect == Dialect::Traefik && self.options.route_by == RouteBy::Backend;
        let usual = is_by_router.then(|| self.service_behind(values[Field::Route], parts[0])).flatten();
        // With no healthy server, or when a middleware refuses, Traefik logs only the router.
        if is_by_router && parts[0].is_empty() && !request.may_have_succeeded() && !is_missing(values[Field::Route]) {
            parts[0] = usual.as_deref().unwrap_or(values[Field::Route]);
        }
        self.key.clear();
        for part in parts {
            self.key.extend_from_slice(&part[..part.len().min(MAX_NAME_BYTES)]);
            self.key.push(0);
        }
        let known = match self.known.get_mut(&*self.key) {
            Some(known) => known,
            None => {
                if self.known.len() == MAX_CACHED {
                    self.known.clear();
                }
                let text = |part: &[u8]| {
                    unescaped(&String::from_utf8_lossy(&part[..part.len().min(MAX_NAME_BYTES)])).into_owned()
                };
                let origin = self.origin(meaning, parts.map(text)).map(Arc::new);
                self.known.entry(self.key.as_slice().into()).or_insert(Known { origin, place: 0 })
            }
        };
        let origin = known.origin.as_ref()?;
        if !batch.origins.get(known.place).is_some_and(|other| Arc::ptr_eq(other, origin)) {
            known.place = batch.origins.len();
            batch.origins.push(origin.clone());
        }
        known.place.try_into().ok()
    }

    /// Notes the service if the line has one, and otherwise recalls it.
    fn service_behind(&mut self, router: &[u8], service: &[u8]) -> Option<Arc<[u8]>> {
        let known = self.services.get(router);
        if service.is_empty() {
            return known.cloned();
        }
        if known.is_none_or(|known| **known != *service)
            && self.services.len() < MAX_CACHED
            && router.len().max(service.len()) <= MAX_NAME_BYTES
        {
            self.services.insert(router.into(), service.into());
        }
        None
    }

    /// The name, the namespace, a canary's name and the instance.
    fn parts<'a>(&self, meaning: &Meaning, values: &Values<'a>) -> [&'a [u8]; 4] {
        let (columns, value) =
            (&meaning.columns, |field| Some(values[field]).filter(|value| !is_missing(value)).unwrap_or_default());
        let by_service = columns.has(Field::Service)
            && !self.options.fields.contains_key(&Field::Route)
            && (meaning.dialect != Dialect::Other || !columns.has(Field::Route));
        let name = match self.options.route_by {
            RouteBy::Backend if by_service => value(Field::Service),
            RouteBy::Backend if columns.has(Field::Route) => value(Field::Route),
            RouteBy::Path => return [first_segment(value(Field::Path)), b"", b"", value(Field::Instance)],
            RouteBy::Backend | RouteBy::Host => {
                return [without_port(value(Field::Host)), b"", b"", value(Field::Instance)];
            }
        };
        [name, value(Field::Namespace), value(Field::Canary), value(Field::Instance)]
    }

    fn origin(&self, meaning: &Meaning, [name, namespace, canary, instance]: [String; 4]) -> Option<Origin> {
        let (dialect, is_by_backend) = (meaning.dialect, self.options.route_by == RouteBy::Backend);
        let names_backends =
            is_by_backend && (meaning.columns.has(Field::Route) || meaning.columns.has(Field::Service));
        let name = match name.as_str() {
            // The gateway answered it itself.
            "" | "upstream-default-backend" if names_backends && dialect != Dialect::Other => return None,
            "" => "all",
            // A target group's ARN ends in its name and its id.
            arn if dialect == Dialect::Alb && names_backends => arn.split('/').nth(1).unwrap_or(arn),
            name => name,
        };
        let in_namespace = || Some((&*namespace, name)).filter(|_| !namespace.is_empty());
        let kubernetes = if dialect == Dialect::IngressNginx && names_backends {
            in_namespace().or_else(|| self.split(name))
        } else {
            in_namespace()
        };
        let mut gateway = dialect.name();
        let (metric, mut labels): (&str, Vec<(&str, &str)>) = match (dialect, kubernetes) {
            _ if !is_by_backend => ("", Vec::new()),
            (Dialect::IngressNginx, Some((namespace, service))) => (
                "nginx_ingress_controller_requests",
                vec![("namespace", namespace), ("service", service), ("ingress", service), ("canary", &canary)],
            ),
            (Dialect::Envoy, _) => match *name.trim_end_matches(';').split('|').collect::<Vec<_>>() {
                [direction, _, _, host] => {
                    gateway = "istio";
                    let reporter = if direction == "outbound" { "source" } else { "destination" };
                    ("istio_requests_total", vec![("reporter", reporter), ("destination_service", host)])
                }
                _ => ("envoy_cluster_upstream_rq", vec![("envoy_cluster_name", name)]),
            },
            (Dialect::Haproxy, _) => ("haproxy_backend_http_responses_total", vec![("proxy", name)]),
            (Dialect::Traefik, _) => ("traefik_service_requests_total", vec![("service", name)]),
            (Dialect::Caddy, _) => ("caddy_http_request_duration_seconds_count", vec![("host", name)]),
            (_, Some((namespace, _))) => ("", vec![("namespace", namespace)]),
            _ => ("", Vec::new()),
        };
        let aborts = if matches!(dialect, Dialect::Other | Dialect::Haproxy) { "hidden" } else { "" };
        labels.extend([
            ("job", self.options.gateway.as_deref().unwrap_or(gateway)),
            ("route", name),
            ("aborts", aborts),
        ]);
        let series = Series {
            name: metric.into(),
            labels: labels.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
        };
        let profile = Arc::new(self.catalog.logged(&series)?);
        Some(Origin { profile, instance: if instance.is_empty() { self.instance.clone() } else { instance.into() } })
    }

    /// ingress-nginx joins namespace, Service and port with dashes, which each may hold too.
    fn split<'a>(&self, upstream: &'a str) -> Option<(&'a str, &'a str)> {
        let (both, _port) = upstream.rsplit_once('-')?;
        let after =
            |namespace: &String| Some((both.get(..namespace.len())?, both.strip_prefix(namespace)?.strip_prefix('-')?));
        let known = self.options.namespaces.iter().filter_map(after).max_by_key(|(namespace, _)| namespace.len());
        known.or(both.split_once('-').filter(|(_, service)| !service.contains('-')))
    }
}

fn without_port(host: &[u8]) -> &[u8] {
    let colon = host.iter().rposition(|byte| !byte.is_ascii_digit()).filter(|&at| host[at] == b':');
    &host[..colon.unwrap_or(host.len())]
}

/// Of a path, a URL or a whole request line. The query is never part of it, as it may hold secrets.
fn first_segment(request: &[u8]) -> &[u8] {
    let target = request.split(|&byte| byte == b' ').find(|word| word.contains(&b'/')).unwrap_or_default();
    let target = target.split(|byte| b"?#;".contains(byte)).next().unwrap_or_default();
    let mut slashes = memchr::memchr_iter(b'/', target).skip(if target.starts_with(b"http") { 2 } else { 0 });
    slashes.next().map_or(b"/", |start| &target[start..slashes.next().unwrap_or(target.len())])
}
