//! The daemon's HTTP routes.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use axum::extract::{RawQuery, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use tokio::sync::{Mutex, Semaphore, mpsc, oneshot, watch};
use tokio::task::spawn_blocking;

use super::packed::{Packed, Packer};
use super::status::Status;
use super::{access, reload};
use crate::config::Config;
use crate::model::Millis;
use crate::view::json::{RouteDetail, Verdicts};
use crate::view::page::{self, Scene};
use crate::view::{Filter, Trails, metrics, recovery};

/// Pages that are made at once, `/metrics` aside, so that a crowd leaves the poller a core.
const CONCURRENT_RENDERS: usize = 1;
/// What clients that read slowly may keep in memory between them. A fleet's verdicts pack to about 2 MB.
const UNSENT_BYTES: usize = 32 << 20;

/// The snapshot's time, whether it was stale, and when the configuration was read.
type Version = (Option<Millis>, bool, Millis);

#[derive(Clone)]
pub struct Shared {
    status: watch::Receiver<Status>,
    pub trails: Arc<RwLock<Trails>>,
    reloads: mpsc::Sender<reload::Request>,
    /// The routes' metrics, made once for all who scrape them.
    verdicts: Arc<Mutex<Option<(Version, Packed)>>>,
    renders: Arc<Semaphore>,
    unsent_bytes: Arc<Semaphore>,
}

impl Shared {
    pub fn new(status: watch::Receiver<Status>, reloads: mpsc::Sender<reload::Request>) -> Self {
        let [renders, unsent_bytes] =
            [CONCURRENT_RENDERS, UNSENT_BYTES].map(|permits| Arc::new(Semaphore::new(permits)));
        Self { status, trails: Arc::default(), reloads, verdicts: Arc::default(), renders, unsent_bytes }
    }

    /// In its turn, and off the threads that answer probes.
    async fn render(self, make: impl FnOnce(&Self) -> Result<Response, Refusal> + Send + 'static) -> Response {
        let turn = self.renders.clone().acquire_owned().await;
        let made = spawn_blocking(move || (make(&self), drop(turn)).0).await;
        made.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
    }

    /// A copy, so that no request holds up the next poll.
    fn status(&self) -> Status {
        self.status.borrow().clone()
    }

    fn trails(&self) -> RwLockReadGuard<'_, Trails> {
        self.trails.read().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn router(shared: Shared) -> Router {
    let routes = Router::new()
        .route("/", get(page))
        .route(
            "/shard-{index}/",
            get((StatusCode::NOT_FOUND, "this address leads to another shard; open that one's own\n")),
        )
        .route("/runbooks", get(async || html(page::runbooks())))
        .route("/runbooks/", get(Redirect::permanent("../runbooks")))
        .route("/metrics", get(metrics))
        .route("/api/v1/verdicts", get(verdicts))
        .route("/api/v1/route", get(route))
        .route("/-/reload", post(reload))
        .layer(middleware::map_request_with_state(shared.clone(), authorize))
        // Probes carry no credentials.
        .route("/-/healthy", get("healthy\n"))
        .route("/-/ready", get(ready))
        .fallback((StatusCode::NOT_FOUND, "no such page; there are /, /runbooks, /metrics and /api/v1/verdicts\n"))
        .with_state(shared.clone());
    // A layer runs after its own router has chosen, so this one needs a router of its own.
    Router::new().fallback_service(routes).layer(middleware::map_request_with_state(shared, without_prefix))
}

async fn authorize(State(shared): State<Shared>, request: Request) -> Result<Request, Response> {
    let config = shared.status.borrow().config.clone();
    if access::admits(&config.web, request.headers().get(header::AUTHORIZATION).map(HeaderValue::as_bytes)) {
        return Ok(request);
    }
    let challenge = if config.web.basic_auth.is_some() { "Basic realm=\"separatrix\"" } else { "Bearer" };
    Err((StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)], "credentials are needed\n").into_response())
}

/// A proxy may pass its path prefix on or strip it, and probes never have it.
async fn without_prefix(State(shared): State<Shared>, mut request: Request) -> Request {
    let config = shared.status.borrow().config.clone();
    let of_shard = config.shard.label().map(|index| format!("/shard-{index}"));
    for prefix in [&config.path_prefix].into_iter().chain(&of_shard) {
        let target = request.uri().path_and_query().map_or("", |target| target.as_str());
        let rest = target.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with(['/', '?']));
        if let Some(uri) = rest.and_then(|rest| format!("/{}", rest.strip_prefix('/').unwrap_or(rest)).parse().ok()) {
            *request.uri_mut() = uri;
        }
    }
    request
}

/// Ready once the first poll has ended, well or not: an unready pod is not scraped, which would hide the failure.
async fn ready(State(shared): State<Shared>) -> (StatusCode, &'static str) {
    match shared.status.borrow().health.polls {
        0 => (StatusCode::SERVICE_UNAVAILABLE, "reading history\n"),
        _ => (StatusCode::OK, "ready\n"),
    }
}

async fn reload(State(shared): State<Shared>, headers: HeaderMap) -> (StatusCode, String) {
    if !shared.status().config.http_reload {
        return (StatusCode::FORBIDDEN, "reloading over HTTP is off; set http_reload: true, or send SIGHUP\n".into());
    }
    // Any site can make its visitor's browser post here, and only browsers send this header.
    if headers.contains_key(header::ORIGIN) {
        return (StatusCode::FORBIDDEN, "a reload cannot be asked for from a web page\n".into());
    }
    let (reply, outcome) = oneshot::channel();
    let _ = shared.reloads.send(Some(reply)).await;
    match outcome.await.unwrap_or_else(|_| Err("the daemon is stopping".into())) {
        Ok(()) => (StatusCode::OK, "reloaded\n".into()),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")),
    }
}

async fn metrics(State(shared): State<Shared>) -> Result<Response, StatusCode> {
    let mut kept = shared.verdicts.clone().lock_owned().await;
    let status = shared.status();
    let (now, routes) = (status.now(), status.snapshot.as_ref().map_or(0, |snapshot| snapshot.rows.len()));
    let version = (status.snapshot.as_ref().map(|one| one.time), status.is_stale(now), status.health.configured_at);
    let mut health = String::new();
    metrics::write_health(&mut health, status.health.clone(), routes, now)
        .or(Err(StatusCode::INTERNAL_SERVER_ERROR))?;
    let verdicts = match kept.as_ref().filter(|(known, _)| *known == version) {
        Some((_, verdicts)) => Some(verdicts.clone()),
        // The lock goes along, so the work is kept even if this client leaves.
        None => spawn_blocking(move || {
            let (mut packer, config) = (Packer::default(), &status.config);
            let snapshot = status.current(now).unwrap_or_default();
            metrics::write_verdicts(&mut packer, snapshot, status.alarms.clone(), config.export.clone(), config.shard)
                .ok()?;
            Some(kept.insert((version, packer.finish().ok()?)).1.clone())
        })
        .await
        .unwrap_or_default(),
    };
    let body = verdicts.ok_or(StatusCode::INTERNAL_SERVER_ERROR)?.into_response(health, ());
    Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], body).into_response())
}

struct Refusal(StatusCode, String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(serde_json::json!({ "error": self.1 }))).into_response()
    }
}

/// A mistyped filter must not pass for one that lets everything through.
fn strict_filter(RawQuery(query): RawQuery) -> Result<Filter, Refusal> {
    match Filter::parse(&query.unwrap_or_default()) {
        (filter, None) => Ok(filter),
        (_, Some(fault)) => Err(Refusal(StatusCode::BAD_REQUEST, fault)),
    }
}

async fn verdicts(State(shared): State<Shared>, query: RawQuery) -> Response {
    let make = |shared: &Shared| {
        let (filter, status, mut packer) = (strict_filter(query)?, shared.status(), Packer::default());
        let snapshot = status.current(status.now()).unwrap_or_default();
        let verdicts = Verdicts::new(&snapshot, &filter, status.health.error.as_deref());
        let packed = serde_json::to_writer(&mut packer, &verdicts).map_err(Into::into).and_then(|()| packer.finish());
        let packed = packed.map_err(|error| Refusal(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
        let room = shared.unsent_bytes.clone().try_acquire_many_owned(packed.size_bytes().min(UNSENT_BYTES) as u32);
        let busy =
            |_| Refusal(StatusCode::SERVICE_UNAVAILABLE, "too many replies are still being read; try again".into());
        let body = packed.into_response(String::new(), room.map_err(busy)?);
        Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
    };
    shared.render(make).await
}

async fn route(State(shared): State<Shared>, query: RawQuery) -> Response {
    let make = |shared: &Shared| {
        let (filter, status) = (strict_filter(query)?, shared.status());
        match filter.select(&status.current(status.now()).unwrap_or_default())[..] {
            [row] => Ok(Json(RouteDetail::new(row, &shared.trails().of(&row.profile.id))).into_response()),
            [] => Err(Refusal(StatusCode::NOT_FOUND, "no route matches; /api/v1/verdicts lists them".into())),
            _ => Err(Refusal(StatusCode::BAD_REQUEST, "several routes match; give route, gateway and scope".into())),
        }
    };
    shared.render(make).await
}

/// The URLs are shown without their credentials.
fn source_flags(config: &Config) -> String {
    let stores = config.prometheus.urls.iter().map(|url| ("prometheus", url.endpoint.to_string()));
    let pages = config.scrape_targets.iter().map(|target| ("scrape", target.to_string()));
    let logs = config.logs.follow.iter().map(|path| ("log", path.to_string()));
    let flags = stores.chain(pages).chain(logs).map(|(flag, value)| format!("--{flag}={}", recovery::quoted(&value)));
    flags.reduce(|one, other| format!("{one} {other}")).unwrap_or("--prometheus=URL".to_owned())
}

async fn page(State(shared): State<Shared>, RawQuery(query): RawQuery) -> Response {
    let make = |shared: &Shared| {
        let status = shared.status();
        let (health, step) = (&status.health, status.config.tuning.step);
        let snapshot = status.current(status.now()).unwrap_or_default();
        let (trails, source_flags) = (&shared.trails(), &source_flags(&status.config));
        let scene = Scene { snapshot: &snapshot, trails, health, source_flags, step };
        Ok(html(page::render(&scene, &query.unwrap_or_default())))
    };
    shared.render(make).await
}

fn html(page: String) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, page::CONTENT_SECURITY_POLICY.as_str()),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, Html(page)).into_response()
}
