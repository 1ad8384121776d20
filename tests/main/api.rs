//! Filters and per-route history.

use serde_json::Value;

use crate::support::daemon::Daemon;
use crate::support::rows::story;
use crate::support::{assert_contains, http};

#[test]
fn the_api_has_what_the_page_shows() {
    let daemon = Daemon::start(&["demo"]);
    let json = |path: &str| serde_json::from_str::<Value>(&daemon.page(path)).unwrap();

    let failing = json("/api/v1/verdicts?state=degraded,sustaining_failure&order=worst&limit=1");
    assert_eq!((&failing["total"], failing["routes"].as_array().unwrap().len()), (&5.into(), 1));
    assert_eq!(failing["routes"][0]["route"], "shop/checkout");

    let detail = json("/api/v1/route?route=shop%2Fcheckout");
    let history = detail["history"].as_array().unwrap();
    assert_eq!(story(history), ["unknown", "healthy", "degraded", "sustaining_failure"]);
    assert!(history[0]["goodput_rate"].is_null(), "{}", history[0]);
    let newest = history.iter().find(|point| point["time"] == detail["row"]["time"]).unwrap();
    for (field, value) in newest.as_object().unwrap().iter().filter(|(field, _)| *field != "standing_wait_seconds") {
        assert_eq!(value, &detail["row"][field], "{field}");
    }
    let each = detail["row"]["admit_rate_per_instance"].as_f64().unwrap().floor();
    assert_contains(detail["rate_limit"]["text"].as_str().unwrap(), &format!("rate={each}r/s"));
    assert!(json("/api/v1/route?route=shop/catalog")["rate_limit"].is_null());

    for (path, status, hint) in [
        ("/api/v1/verdicts?sate=healthy", 400, "a parameter among"),
        ("/api/v1/route?route=nothing", 404, "no route matches"),
        ("/api/v1/route?gateway=edge", 400, "several routes"),
    ] {
        let reply = http::get(daemon.address, path).unwrap();
        assert_eq!(reply.status, status, "{path}");
        assert_contains(&reply.body, hint);
    }
}
