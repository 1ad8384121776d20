//! Which route a line belongs to.
//!
//! A line is turned into the series that its gateway would have counted it in. Its preset then names it, so a route is
//! called the same from logs as from metrics, and changes to the preset apply.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::dialect::Dialect;
use super::field::{Field, Values, is_missing};
use super::json::unescaped;
use super::meaning::Meaning;
use super::options::{LogOptions, RouteBy};
use super::outcome::LeftOut;
use crate::ingest::Catalog;
use crate::model::{Batch, Origin, Request, RouteProfile, Series};

/// Twice the most routes that are kept. Beyond it the cache starts again.
const MAX_ROUTES_CACHED: usize = 10_000;
/// Of pairs of a route and an instance. Each log has its own, and there may be hundreds of logs.
const MAX_ORIGINS_CACHED: usize = 2000;
/// A host's name has at most this many bytes. Anything longer is cut.
const MAX_NAME_BYTES: usize = 253;

/// A route's name in the log, its namespace and its canary's name.
type Parts<T> = [T; 3];
/// With the log's dialect, and whether it names backends.
type RouteKey = (Dialect, bool, Parts<String>);
type Named<T> = Result<Arc<T>, LeftOut>;

/// How routes are named, and those that have been. All the logs of a run share it.
#[derive(Debug)]
pub struct Routes {
    pub options: Arc<LogOptions>,
    catalog: Arc<Catalog>,
    profiles: Mutex<HashMap<RouteKey, Named<RouteProfile>>>,
}

#[derive(Debug)]
struct Known {
    origin: Named<Origin>,
    /// Its index in the batch, if that is this origin's still.
    place: usize,
}

#[derive(Debug)]
pub struct Namer {
    pub routes: Arc<Routes>,
    /// For lines that name no instance of their own.
    pub instance: Arc<str>,
    key: Vec<u8>,
    known: HashMap<Box<[u8]>, Known>,
    /// The service that each of Traefik's routers, or the backend that each of HAProxy's frontends, last led to.
    services: HashMap<Box<[u8]>, Arc<[u8]>>,
}

impl Namer {
    pub fn new(routes: Arc<Routes>, instance: Arc<str>) -> Self {
        Self { routes, instance, key: Vec::new(), known: HashMap::default(), services: HashMap::default() }
    }

    /// The index of the line's origin in the batch.
    pub fn place(
        &mut self,
        meaning: &Meaning,
        values: &Values<'_>,
        request: &Request,
        batch: &mut Batch,
    ) -> Result<u32, LeftOut> {
        let (mut parts, instance) = (self.parts(meaning, values), value(values, Field::Instance));
        let recalled = self.refused_for(meaning, values, request, parts[0])?;
        parts[0] = recalled.as_deref().unwrap_or(parts[0]);
        self.key.clear();
        for part in parts.into_iter().chain([instance]) {
            self.key.extend_from_slice(&part[..part.len().min(MAX_NAME_BYTES)]);
            self.key.push(0);
        }
        let known = match self.known.get_mut(&*self.key) {
            Some(known) => known,
            None => {
                if self.known.len() == MAX_ORIGINS_CACHED {
                    self.known.clear();
                }
                let instance = if instance.is_empty() { self.instance.clone() } else { text(instance).into() };
                let origin =
                    self.routes.profile(meaning, parts.map(text)).map(|profile| Arc::new(Origin { profile, instance }));
                self.known.entry(self.key.as_slice().into()).or_insert(Known { origin, place: 0 })
            }
        };
        let origin = known.origin.as_ref().map_err(|why| *why)?;
        if !batch.origins.get(known.place).is_some_and(|other| Arc::ptr_eq(other, origin)) {
            known.place = batch.origins.len();
            batch.origins.push(origin.clone());
        }
        Ok(known.place as u32)
    }

    /// For a request that was turned away before a backend was chosen: the one that it was meant for.
    fn refused_for(
        &mut self,
        meaning: &Meaning,
        values: &Values<'_>,
        request: &Request,
        backend: &[u8],
    ) -> Result<Option<Arc<[u8]>>, LeftOut> {
        match meaning.dialect {
            _ if self.routes.options.route_by != RouteBy::Backend => Ok(None),
            // With no healthy server, or when a middleware refuses, it logs only the router.
            Dialect::Traefik if backend.is_empty() => {
                let router = value(values, Field::Route);
                match request.may_have_succeeded() {
                    _ if router.is_empty() => Err(LeftOut::NoRoute),
                    true => Err(LeftOut::Local),
                    false => Ok(Some(self.services.get(router).cloned().unwrap_or_else(|| router.into()))),
                }
            }
            Dialect::Traefik => {
                self.note(values[Field::Route], backend, |_| backend);
                Ok(None)
            }
            // It logs the frontend as the backend. That says which is meant only if the frontend has just one.
            Dialect::Haproxy => {
                let frontend = values[Field::Frontend].strip_suffix(b"~").unwrap_or(values[Field::Frontend]);
                if frontend == backend && matches!(values[Field::Flags], [b'P' | b'L', b'R' | b'T', ..]) {
                    let only = self.services.get(frontend).filter(|backend| !backend.is_empty());
                    return only.cloned().map(Some).ok_or(LeftOut::NoRoute);
                }
                self.note(frontend, backend, |is_first| if is_first { backend } else { b"" });
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    /// Where `entrance` has led to a backend other than the one noted, notes what `choose` gives.
    fn note<'a>(&mut self, entrance: &[u8], backend: &[u8], choose: impl Fn(bool) -> &'a [u8]) {
        let known = self.services.get(entrance);
        let chosen = choose(known.is_none());
        if known.is_none_or(|known| **known != *backend && **known != *chosen)
            && self.services.len() < MAX_ROUTES_CACHED
            && entrance.len().max(backend.len()) <= MAX_NAME_BYTES
        {
            self.services.insert(entrance.into(), chosen.into());
        }
    }

    fn parts<'a>(&self, meaning: &Meaning, values: &Values<'a>) -> Parts<&'a [u8]> {
        let (columns, options, value) = (&meaning.columns, &self.routes.options, |field| value(values, field));
        let by_service = columns.has(Field::Service)
            && !options.fields.contains_key(&Field::Route)
            && (meaning.dialect != Dialect::Other || !columns.has(Field::Route));
        let name = match options.route_by {
            RouteBy::Backend if by_service => value(Field::Service),
            RouteBy::Backend if columns.has(Field::Route) => value(Field::Route),
            RouteBy::Path => return [first_segment(value(Field::Path)), b"", b""],
            RouteBy::Backend | RouteBy::Host => return [without_port(value(Field::Host)), b"", b""],
        };
        [name, value(Field::Namespace), value(Field::Canary)]
    }
}

impl Routes {
    pub fn new(options: Arc<LogOptions>, catalog: Arc<Catalog>) -> Arc<Self> {
        Arc::new(Self { options, catalog, profiles: Mutex::default() })
    }

    fn profile(&self, meaning: &Meaning, parts: Parts<String>) -> Named<RouteProfile> {
        let names_backends = self.options.route_by == RouteBy::Backend
            && (meaning.columns.has(Field::Route) || meaning.columns.has(Field::Service));
        let mut profiles = self.profiles.lock().unwrap_or_else(PoisonError::into_inner);
        if profiles.len() == MAX_ROUTES_CACHED {
            profiles.clear();
        }
        let entry = profiles.entry((meaning.dialect, names_backends, parts));
        entry.or_insert_with_key(|(dialect, _, parts)| self.name(*dialect, names_backends, parts)).clone()
    }

    fn name(
        &self,
        dialect: Dialect,
        names_backends: bool,
        [name, namespace, canary]: &Parts<String>,
    ) -> Named<RouteProfile> {
        let is_by_backend = self.options.route_by == RouteBy::Backend;
        let name = match name.as_str() {
            "" | "upstream-default-backend" | "BlackHoleCluster" if names_backends && dialect != Dialect::Other => {
                return Err(LeftOut::NoRoute);
            }
            inbound if dialect == Dialect::Envoy && inbound.starts_with("InboundPassthroughCluster") => {
                return Err(LeftOut::Ignored);
            }
            "" => "all",
            // A target group's ARN ends in its name and its id.
            arn if dialect == Dialect::Alb && names_backends => arn.split('/').nth(1).unwrap_or(arn),
            name => name,
        };
        let in_namespace = || Some((&**namespace, name)).filter(|_| !namespace.is_empty());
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
                vec![("namespace", namespace), ("service", service), ("ingress", service), ("canary", canary)],
            ),
            (Dialect::Envoy, _) => match *name.trim_end_matches(';').split('|').collect::<Vec<_>>() {
                [direction, _, _, host] => {
                    // With no sidecar beside the caller, a waypoint is the first proxy to see a request.
                    gateway = if direction == "inbound-vip" { "waypoint" } else { "istio" };
                    let reporter = if direction == "inbound" { "destination" } else { "source" };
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
        self.catalog.logged(&series).map(Arc::new).ok_or(LeftOut::Ignored)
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

fn value<'a>(values: &Values<'a>, field: Field) -> &'a [u8] {
    if is_missing(values[field]) { b"" } else { values[field] }
}

fn text(part: &[u8]) -> String {
    unescaped(&String::from_utf8_lossy(&part[..part.len().min(MAX_NAME_BYTES)])).into_owned()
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
