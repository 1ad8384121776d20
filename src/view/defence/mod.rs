//! A simulated defence as a gateway takes it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use config::{FileFormat, Format, Value};
use serde::Deserialize;

use super::rate_limit;
use super::snippet::{GatewayKind, Snippet};
use crate::model::RouteProfile;
use crate::simulate::Scenario;

#[derive(Deserialize)]
struct Form {
    note: String,
    text: String,
}

static FORMS: LazyLock<BTreeMap<String, BTreeMap<GatewayKind, Form>>> = LazyLock::new(|| {
    let table = FileFormat::Yaml.parse(None, include_str!("settings.yaml")).unwrap_or_default();
    Value::new(None, table).try_deserialize().unwrap_or_default()
});

const POLICY: &str = "apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata: {name: <id>-<setting>, namespace: \"<namespace>\"}
spec:
  mergeType: StrategicMerge
  targetRefs: [{group: gateway.networking.k8s.io, kind: <kind>, name: \"<name>\"}]
";
const MIDDLEWARE: &str = "apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata: {name: <id>-<setting>, namespace: \"<namespace>\"}
spec:
";
const MIDDLEWARE_FILE: &str = "http:\n  middlewares:\n    <id>-<setting>:\n";
const IF_IT_RETRIES: &str = "Use it only if the gateway already retries, and more than this allows. Clients' own retries must be changed there.";
/// No gateway that retries makes fewer by default, so a setting up to here adds none.
const MOST_ATTEMPTS: u8 = 2;

/// With less, rounding moves the total by over a fifth, and chance fills one instance's share while others are free.
const LEAST_SHARE_OF_A_LIMIT: usize = 5;
const TOO_FINE: &str =
    " Divided so finely, it will not act as the one limit that was simulated: set that in the backend.";

/// Where the settings are to go.
pub struct Site {
    pub gateway: GatewayKind,
    pub profile: RouteProfile,
    /// Each keeps its own count, so a limit is divided among them.
    pub instances: usize,
}

/// Whether it changes only what stands before the queue, which a gateway can do whoever its clients are.
pub fn is_for_a_gateway(base: &Scenario, defended: &Scenario) -> bool {
    Scenario { guards: base.guards, ..*defended } == *base
}

/// A snippet for each thing that `defended` changes. `None` unless the gateway can do them all.
pub fn settings(base: &Scenario, defended: &Scenario, site: &Site) -> Option<Vec<Snippet>> {
    fn changed<T: PartialEq>(old: T, new: T) -> Option<T> {
        (old != new).then_some(new)
    }
    let (old, new, mut rest) = (base, defended, *defended);
    let each = |limit: usize| (limit / site.instances).max(1).to_string();
    let (seconds, millis) =
        (|time: f64| format!("{:.3}", time.max(0.001)), |time: f64| format!("{:.0}", (1e3 * time).max(1.0)));
    let attempts =
        [("attempts", new.clients.attempts.to_string()), ("retries", (new.clients.attempts - 1).to_string())];
    let mut wanted: Vec<(&str, Vec<(&str, String)>)> = Vec::new();
    if let Some(limit) = changed(old.guards.max_in_flight, new.guards.max_in_flight) {
        wanted.push(("in_flight", vec![("limit", each(limit?))]));
    }
    if let Some(breaker) = changed(old.guards.breaker, new.guards.breaker) {
        wanted.push((
            "breaker",
            vec![("share", format!("{:.2}", breaker?.failure_share)), ("open_ms", millis(breaker?.open_seconds))],
        ));
    }
    if let Some(adaptive) = changed(old.guards.adaptive_concurrency, new.guards.adaptive_concurrency) {
        let (interval, target) = (seconds(adaptive?.interval_seconds), seconds(adaptive?.target_seconds));
        wanted.push((
            "adaptive",
            vec![("limit", each(adaptive?.max_in_flight)), ("interval_s", interval), ("target_s", target)],
        ));
    }
    if old.clients.attempts != new.clients.attempts {
        (new.clients.attempts <= MOST_ATTEMPTS).then(|| wanted.push(("attempts", Vec::new())))?;
    }
    if let Some(cap) = changed(old.clients.backoff_cap_seconds, new.clients.backoff_cap_seconds) {
        let base = new.clients.retry_delay_seconds.min(cap?);
        wanted.push(("backoff", vec![("base_s", seconds(base)), ("cap_s", seconds(cap?))]));
        (rest.clients.retry_delay_seconds, rest.clients.jitter) = (old.clients.retry_delay_seconds, old.clients.jitter);
    }
    if let Some(budget) = changed(old.clients.retry_budget, new.clients.retry_budget) {
        wanted.push(("budget", vec![("percent", format!("{:.0}", 100.0 * budget?))]));
    }
    let mut snippets = Vec::new();
    if let Some(limit) = changed(old.guards.rate_limit, new.guards.rate_limit) {
        snippets.push(rate_limit::on(site.gateway, &site.profile, limit? / site.instances as f64));
    }
    for (mechanism, values) in wanted {
        snippets.push(snippet(mechanism, site, &[&values[..], &attempts].concat())?);
    }
    let limits = [new.guards.max_in_flight, new.guards.adaptive_concurrency.map(|adaptive| adaptive.max_in_flight)];
    if site.instances > 1 && limits.into_iter().flatten().any(|limit| limit / site.instances < LEAST_SHARE_OF_A_LIMIT) {
        snippets.iter_mut().for_each(|snippet| snippet.note += TOO_FINE);
    }
    (rest.clients.attempts, rest.clients.backoff_cap_seconds, rest.clients.retry_budget) =
        (old.clients.attempts, old.clients.backoff_cap_seconds, old.clients.retry_budget);
    let is_in_the_backend =
        (old.guards.max_wait_seconds, old.guards.codel) != (new.guards.max_wait_seconds, new.guards.codel);
    Some(snippets).filter(|snippets| !snippets.is_empty() && !is_in_the_backend && is_for_a_gateway(base, &rest))
}

fn snippet(mechanism: &str, site: &Site, values: &[(&str, String)]) -> Option<Snippet> {
    let (gateway, frame, depth) = match site.gateway {
        GatewayKind::EnvoyGateway => (GatewayKind::EnvoyGateway, POLICY, 2),
        GatewayKind::TraefikKubernetes => (GatewayKind::Traefik, MIDDLEWARE, 2),
        GatewayKind::Traefik => (GatewayKind::Traefik, MIDDLEWARE_FILE, 6),
        other => (other, "", 0),
    };
    let form = FORMS.get(mechanism)?.get(&gateway)?;
    let body: String = form.text.lines().map(|line| format!("{:depth$}{line}\n", "")).collect();
    let is_about_retries = matches!(mechanism, "attempts" | "backoff" | "budget");
    let note = if is_about_retries { format!("{} {IF_IT_RETRIES}", form.note) } else { form.note.clone() };
    Some(site.gateway.fill(
        &format!("{frame}{body}").replace("<setting>", &mechanism.replace('_', "-")),
        &note,
        &site.profile,
        values,
    ))
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;
    use crate::config::{Layer, Question};
    use crate::simulate::defences::standard;

    #[test]
    fn every_form_is_reached_and_filled_and_no_name_can_add_to_it() {
        let example = Layer::yaml("test", include_str!("../../../config/what-if/simulate.yaml")).unwrap();
        let question = Question::default().with([example]);
        let base: Scenario = question.parse().unwrap();
        let mut profile = RouteProfile::default();
        profile.id.route = "x\";\n  evil: <limit>".to_owned();
        let mut texts = std::collections::BTreeSet::new();
        for &gateway in GatewayKind::value_variants() {
            let site = Site { gateway, profile: profile.clone(), instances: 2 };
            for defence in standard(&base).iter().filter(|defence| defence.name != "rate-limit") {
                let changes = defence.changes.iter().map(|(key, value)| Layer::setting("test", key, value.clone()));
                let snippets = settings(&base, &question.clone().with(changes).parse().unwrap(), &site);
                assert!(snippets.is_none() || !["codel", "shed-on-wait", "drop-expired"].contains(&defence.name));
                for Snippet { text, .. } in snippets.into_iter().flatten() {
                    assert!(!text.contains('<') && !text.contains("evil:"), "{text}");
                    assert!(
                        matches!(gateway, GatewayKind::Nginx | GatewayKind::Haproxy)
                            || yaml_rust2::YamlLoader::load_from_str(&text).is_ok(),
                        "{text}"
                    );
                    texts.insert(text);
                }
            }
        }
        let traefik_forms = FORMS.values().filter(|forms| forms.contains_key(&GatewayKind::Traefik)).count();
        assert_eq!((texts.len(), FORMS.len()), (FORMS.values().map(BTreeMap::len).sum::<usize>() + traefik_forms, 6));
    }
}
