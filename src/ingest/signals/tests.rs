use std::sync::Arc;

use super::{Schedule, Tie, When};
use crate::config::{Config, Layer};
use crate::engine::Tuning;
use crate::ingest::exporter::Detail;
use crate::model::time::SECOND;
use crate::model::{Bottleneck, RouteProfile, Signals, State};
use crate::source::Recording;
use crate::testing::row;

/// Each line is a series with its values at 0, 15, 30 and 45 s, or one value for all four.
fn read(yaml: &str, route: &RouteProfile, lines: &str) -> (Option<Tie>, Option<Signals>) {
    const START: i64 = 1_800_000_000;
    let mut text = String::new();
    for (series, values) in lines.lines().filter_map(|line| line.trim().split_once("} ")) {
        for (value, scrape) in values.split(' ').cycle().zip(0..4) {
            text += &format!("{series}}} {value} {}\n", START + 15 * scrape);
        }
    }
    let catalog = Config::from_layers(vec![Layer::yaml("test", yaml).unwrap()]).unwrap().catalog;
    let (tuning, now) = (Tuning::default(), (START + 45) * SECOND);
    let mut schedule = Schedule::new(Some(Detail::Close));
    Recording::read(format!("{text}# EOF\n").as_bytes(), "test", |_| true).unwrap().give_all(&mut schedule);
    schedule.follow([&Arc::new(route.clone())].into_iter(), now, &tuning);
    schedule.read_held(When { now, horizon: now, catalog: &catalog, tuning: &tuning });
    let mut last = None;
    schedule.drain(now, |_, signals| last = Some(signals.clone()));
    (schedule.join(&route.id).map(|join| join.tie.clone()), last)
}

fn route(name: &str, namespace: Option<&str>) -> RouteProfile {
    RouteProfile { namespace: namespace.map(str::to_owned), ..(*row(name, State::Healthy, 0).profile).clone() }
}

fn cart() -> RouteProfile {
    route("shop/cart", Some("shop"))
}

/// The Service `cart` leads to the Deployment `basket`. A Deployment named `cart` is something else.
const CLUSTER: &str = r#"
    kube_endpointslice_endpoints{namespace="shop",endpointslice="cart-x1",targetref_name="basket-5f-a"} 1
    kube_pod_info{namespace="shop",pod="basket-5f-a",created_by_kind="ReplicaSet",created_by_name="basket-5f"} 1
    kube_pod_info{namespace="shop",pod="cart-77-a",created_by_kind="ReplicaSet",created_by_name="cart-77"} 1
    kube_deployment_status_replicas_ready{namespace="shop",deployment="basket"} 1
    kube_deployment_status_replicas_ready{namespace="shop",deployment="cart"} 9
    container_cpu_usage_seconds_total{namespace="shop",pod="basket-5f-a",container="app"} 0 3 6 9
    container_cpu_usage_seconds_total{namespace="shop",pod="basket-5f-a",container=""} 0 4 8 12
    container_cpu_usage_seconds_total{namespace="shop",pod="cart-77-a",container="app"} 0 90 180 270
    container_cpu_usage_seconds_total{namespace="other",pod="basket-5f-a",container="app"} 0 90 180 270
    kube_pod_container_resource_limits{namespace="shop",pod="basket-5f-a",container="app",resource="cpu"} 2
    kube_pod_container_resource_limits{namespace="shop",pod="basket-5f-a",container="app",resource="memory"} 1e9
"#;

fn amounts(signals: &Signals) -> Vec<(Bottleneck, f32, Option<f64>)> {
    signals.resources.iter().map(|one| (one.kind, one.used as f32, one.allowed)).collect()
}

#[test]
fn a_route_is_joined_through_its_service_and_not_by_a_name_that_looks_alike() {
    for route in [cart(), route("shop-cart-80@kubernetes", None), route("shop_cart_http", None)] {
        let (tie, signals) = read("", &route, CLUSTER);
        let signals = signals.unwrap();
        assert_eq!((tie, &*signals.workload), (Some(Tie::Service("shop/cart".into())), "shop/basket"));
        assert_eq!(signals.replicas.unwrap().ready, 1.0);
        assert_eq!(amounts(&signals), [(Bottleneck::Cpu, 0.2, Some(2.0))]);
    }
}

#[test]
fn a_service_before_two_workloads_joins_neither_until_one_is_configured() {
    let canary =
        r#"kube_endpointslice_endpoints{namespace="shop",endpointslice="cart-x1",targetref_name="cart-77-a"} 1"#;
    let (tie, signals) = read("", &cart(), &format!("{CLUSTER}{canary}"));
    assert_eq!((tie, signals), (Some(Tie::Ambiguous(vec!["shop/basket".into(), "shop/cart".into()])), None));

    let mut named = cart();
    named.settings.workload = Some("cart".into());
    let (tie, signals) = read("", &named, &format!("{CLUSTER}{canary}"));
    assert_eq!((tie, signals.unwrap().replicas.unwrap().ready), (Some(Tie::Configured), 9.0));
}

#[test]
fn a_series_that_is_scraped_twice_counts_once_and_a_reset_gives_no_rate() {
    let copy =
        r#"container_cpu_usage_seconds_total{namespace="shop",pod="basket-5f-a",container="app",job="again"} 0 3 6 9"#;
    let (_, signals) = read("", &cart(), &format!("{CLUSTER}{copy}"));
    assert_eq!(amounts(&signals.unwrap()), [(Bottleneck::Cpu, 0.2, Some(2.0))]);

    let (_, signals) = read("", &cart(), &CLUSTER.replace("0 3 6 9", "0 3 6 1"));
    assert_eq!(amounts(&signals.unwrap()), []);
}

#[test]
fn outside_kubernetes_series_join_by_a_label_that_names_the_service() {
    let lines = r#"
        go_sql_in_use_connections{job="cart",instance="a:1",db_name="main"} 3
        go_sql_in_use_connections{job="cart",instance="b:1",db_name="main"} 1
        go_sql_max_open_connections{job="cart",instance="a:1",db_name="main"} 10
        go_sql_max_open_connections{job="cart",instance="b:1",db_name="main"} 10
        go_sql_in_use_connections{job="till",instance="c:1",db_name="main"} 7
        redis_keyspace_hits_total{job="sessions",instance="d:1"} 0 135 270 405
        redis_keyspace_misses_total{job="sessions",instance="d:1"} 0 15 30 45
    "#;
    let mut cart = route("cart@file", None);
    let signals = read("", &cart, lines).1.unwrap();
    assert_eq!((amounts(&signals), signals.cache), (vec![(Bottleneck::ConnectionPool, 4.0, Some(20.0))], None));

    cart.settings.uses = ["sessions".to_owned()].into();
    assert_eq!(read("", &cart, lines).1.unwrap().cache.unwrap().miss_share(), Some(0.1));
}

#[test]
fn a_pool_with_no_limit_has_no_size() {
    let lines = "go_sql_in_use_connections{job=\"cart\"} 3\ngo_sql_max_open_connections{job=\"cart\"} 0";
    assert_eq!(amounts(&read("", &route("cart", None), lines).1.unwrap()), [(Bottleneck::ConnectionPool, 3.0, None)]);
}

#[test]
fn a_users_own_exporter_is_read_like_a_preset() {
    let yaml = "exporters: {mine: {resource: workers, service: app, in_use: my_busy, size: my_size}}";
    let (_, signals) = read(yaml, &route("cart", None), "my_busy{app=\"cart\"} 5\nmy_size{app=\"cart\"} 8");
    assert_eq!(amounts(&signals.unwrap()), [(Bottleneck::Workers, 5.0, Some(8.0))]);
}
