mod teams;

use std::path::Path;

use super::*;
use crate::model::{RouteSettings, Series, Workers};

fn load(yaml: &str) -> Result<Config, String> {
    Layer::yaml("my.yaml", yaml).and_then(|layer| Config::from_layers(vec![layer])).map_err(|error| error.to_string())
}

fn read(path: &Path) -> Vec<Layer> {
    Layer::files(&Files::read(path).unwrap()).unwrap()
}

fn settings(config: &Config, namespace: &str, name: &str) -> RouteSettings {
    let labels = [("namespace", namespace), ("service", name), ("ingress", name), ("team", "web")];
    let series = Series { name: "".into(), labels: labels.map(|(name, value)| (name.into(), value.into())).into() };
    let preset = config.catalog.readers("nginx_ingress_controller_requests")[0].0;
    config.catalog.profile(preset, &config.catalog.name(preset, &series).unwrap(), &series).settings
}

fn variables(pairs: &[(&str, &str)]) -> Result<Vec<Layer>, ConfigError> {
    Layer::variables(pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())))
}

#[test]
fn the_example_loads_and_shows_the_true_defaults() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("config/example.yaml");
    let (example, bare) = (Config::from_layers(read(&path)).unwrap(), load("").unwrap());
    let shown = |config: &Config| {
        (
            config.listen,
            config.log_level,
            config.tuning,
            config.reach,
            config.delay,
            config.prometheus.timeout,
            config.catalog.limits,
        )
    };
    assert_eq!(shown(&example), shown(&bare));

    let cart = settings(&example, "shop", "cart-api");
    assert_eq!(
        (cart.workers, cart.client_timeout_seconds, cart.client_attempts),
        (Some(Workers::Fixed(16.0)), Some(1.0), Some(4.0))
    );
    assert_eq!((cart.pool.as_deref(), cart.labels["team"].as_str()), (Some("cart"), "payments"));
    let search = settings(&example, "shop", "search");
    assert_eq!((search.workers, search.labels["team"].as_str()), (Some(Workers::PerReplica(4.0)), "web"));
    let images = settings(&example, "shop", "images");
    assert_eq!((images.workers, images.capacity_rate), (None, Some(1200.0)));
    assert!(settings(&example, "chat", "events").ignore);
    assert_eq!(settings(&example, "workshop", "search").workers, None, "patterns are anchored");
}

#[test]
fn a_mistake_is_refused_with_its_file_its_key_and_the_fix() {
    let cases = [
        ("windw: 5m", "my.yaml: windw: unknown key `windw`", "did you mean `window`?"),
        ("routes: [{}, {Workers: 2}]", "my.yaml: routes[1].Workers", "did you mean `workers`?"),
        ("routes: [{client_timeout: 1}]", "my.yaml: routes[0].client_timeout", "with its unit"),
        ("routes: [{client_attempts: 2.5}]", "routes[0].client_attempts", "a whole number from 1"),
        ("routes: [{workers: 0}]", "routes[0].workers", "a number from 1"),
        ("routes: [{capacity_rate: NaN}]", "routes[0].capacity_rate", "above 0"),
        ("routes: [{workers: 2, workers_query: up}]", "my.yaml: routes[0]", "not both"),
        ("routes: [{match: {route: 'a)(b'}}]", "routes[0].match.route", "a regular expression"),
        ("routes: [{labels: {state: x}}]", "routes[0].labels", "reserved"),
        ("window: 20s", "my.yaml: window", "expected 60 s to 60 min, found 20 s"),
        ("step: 1500ms", "my.yaml: step", "whole number of seconds"),
        ("gateways: {nginx: {route: host}}", "my.yaml: gateways.nginx", "ingress-nginx"),
        ("gateways: {mine: {route: host, responses: hits}}", "gateways.mine", "expected `outcomes`"),
        ("a: b\n c: d", "my.yaml", "line 2"),
        ("step: 5s\nstep: 6s", "line 2", "duplicated"),
        ("step: 5s\n\0\0\0", "line 2", "damaged"),
        ("step: 5s\n---\nwindow: 5m", "line 3", "a second document"),
        ("- a", "my.yaml", "a YAML table"),
    ];
    for (yaml, place, fix) in cases {
        let message = load(yaml).unwrap_err();
        assert!(message.contains(place) && message.contains(fix), "{yaml:?} gave: {message}");
    }
}

#[test]
fn a_bad_url_is_not_quoted_since_it_may_hold_a_password() {
    for yaml in [
        "prometheus: {url: 'me:hunter2@host:9090'}",
        "prometheus: 'http://me:hunter2@host'",
        "window: 'http://host?token=hunter2'",
        "prometheus: {url:http://me:hunter2@host}",
    ] {
        let message = load(yaml).unwrap_err();
        assert!(message.contains("expected") && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_secret_in_the_wrong_place_is_not_quoted() {
    for yaml in [
        "hunter2",
        "prometheus: me:hunter2@host",
        "prometheus: {password:hunter2}",
        "prometheus: {basic_auth: {username: me, password: a,hunter2}}",
        "prometheus: {basic_auth: {password: !hunter2 }}",
        "prometheus: {basic_auth: {password: *hunter2 }}",
        "prometheus: {http_headers: {X-Key: hunter2}}",
        "web: {authorization: hunter2}",
        "{hunter2, hunter2}",
    ] {
        let message = load(yaml).unwrap_err();
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn text_stays_as_it_was_typed() {
    for text in ["007", "1.10", "12e3", "0x1F", "+5", "True", "null", "~", ".inf", "99999999999999999999"] {
        let config = load(&format!("routes: [{{labels: {{release: {text} }}}}]")).unwrap();
        assert_eq!(settings(&config, "shop", "cart").labels["release"], text);
    }
    let config = load("routes: [{match: {route_namespace: 007}, pool: 1.10}, {pool: null}]").unwrap();
    assert_eq!(settings(&config, "007", "cart").pool.as_deref(), Some("1.10"));
    assert_eq!(settings(&config, "7", "cart").pool, None);
    let login = load("web: {basic_auth: {username: 0, password: 012345}}").unwrap().web.basic_auth.unwrap();
    assert_eq!(login.header().unwrap(), "Basic MDowMTIzNDU=");
}

#[test]
fn numbers_are_read_as_yaml_and_helm_write_them() {
    for sixteen in ["16", "016", "+16", "16.0", "1.6e+01", "0x10", "'16'"] {
        let config = load(&format!("{{limits: {{routes: {sixteen}}}, routes: [{{workers: {sixteen}}}]}}")).unwrap();
        assert_eq!(config.catalog.limits.routes, 16);
        assert_eq!(settings(&config, "shop", "cart").workers, Some(Workers::Fixed(16.0)));
    }
}

#[test]
fn a_merge_key_fills_in_what_a_table_lacks() {
    let yaml = "
routes:
  - &a {match: {route: a/a}, workers: 1, client_timeout: 1s}
  - &b {<<: *a, match: {route: b/b}, client_timeout: 2s, client_attempts: 2}
  - {workers: 3, <<: [*a, *b], match: {route: c/c}}";
    let config = load(yaml).unwrap();
    let read = |name| {
        let settings = settings(&config, name, name);
        (settings.workers, settings.client_timeout_seconds, settings.client_attempts)
    };
    assert_eq!(read("b"), (Some(Workers::Fixed(1.0)), Some(2.0), Some(2.0)));
    assert_eq!(read("c"), (Some(Workers::Fixed(3.0)), Some(1.0), Some(2.0)));
    assert!(load("routes: [{<<: 5}]").unwrap_err().contains("after `<<`"));
}

#[test]
fn a_key_whose_absence_would_widen_the_effect_needs_its_value() {
    for (yaml, key) in [
        ("routes: [{}, {match: {gateway: , route: a}, ignore: true}]", "routes[1].match.gateway"),
        ("routes: [{match: {route: null}}]", "routes[0].match.route"),
        ("web:", "web"),
        ("web:\n  basic_auth:\n", "web.basic_auth"),
        (
            "web: {tls_server_config: {cert_file: a, key_file: b, client_ca_file: }}",
            "web.tls_server_config.client_ca_file",
        ),
        ("prometheus: {tls_config: {ca_file: }}", "prometheus.tls_config.ca_file"),
    ] {
        assert!(load(yaml).unwrap_err().starts_with(&format!("my.yaml: {key}: has no value")), "{yaml}");
    }
    assert!(load("web: {basic_auth: null}\nprometheus:\nroutes: [{match: {}, workers: }]").is_ok());
}

#[test]
fn files_as_editors_save_them_load_alike() {
    let config = load("\u{feff}---\r\n\r\nwindow: 10M\r\nroutes:\r\n# - workers: 2\r\n").unwrap();
    assert_eq!(config.tuning.window, 10 * MINUTE);
}

#[test]
fn a_document_that_would_exhaust_memory_is_refused() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10));
    let laughs = "a0: &a0 [x]\n".to_owned() + &(1..12).map(level).collect::<String>();
    let long_text = format!("a: &a ['{}']\nb: [{}]", "x".repeat(10_000), "*a,".repeat(20_000));
    let deep = "a0: &a0 x\n".to_owned() + &(1..99).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect::<String>();
    for yaml in [laughs, long_text, deep, format!("a: {}", "- ".repeat(100_000)).replace("a: ", "a:\n")] {
        assert!(load(&yaml).unwrap_err().contains("nested more than"));
    }
}

#[test]
fn variables_beat_files_and_flags_beat_both() {
    let mut layers = vec![Layer::yaml("my.yaml", "{window: 6m, step: 30s, listen: 'localhost:1'}").unwrap()];
    let kubernetes =
        [("SEPARATRIX_PORT", "tcp://x"), ("SEPARATRIX_SERVICE_HOST", "x"), ("SEPARATRIX_PORT_9797_TCP_ADDR", "x")];
    layers.extend(variables(&kubernetes).unwrap());
    layers.extend(
        variables(&[("SEPARATRIX_WINDOW", "7m"), ("SEPARATRIX_LISTEN", ":2"), ("SEPARATRIX_PROMETHEUS_DELAY", "9s")])
            .unwrap(),
    );
    layers.push(Layer::setting("--listen", "listen", "127.0.0.1:3"));
    let config = Config::from_layers(layers).unwrap();
    assert_eq!(
        (config.tuning.step, config.tuning.window, config.delay, config.listen.port()),
        (30 * SECOND, 7 * MINUTE, 9 * SECOND, 3)
    );
    assert!(variables(&[("SEPARATRIX_WINDOWS", "7m")]).unwrap_err().to_string().contains("SEPARATRIX_WINDOW,"));
}

#[test]
fn a_folder_adds_up_its_files_in_the_order_of_their_names() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("20-shop.YML", "routes: [{match: {route_namespace: shop}, workers: 8}]");
    write("10-all.yaml", "routes: [{workers: 2, client_timeout: 1.5s}]");
    write("README.md", "not: [yaml");
    let config = Config::from_layers(read(folder.path())).unwrap();
    let shop = settings(&config, "shop", "cart");
    assert_eq!((shop.workers, shop.client_timeout_seconds), (Some(Workers::Fixed(8.0)), Some(1.5)));

    write("30-bad.yaml", "routes: [{wokers: 8}]");
    let message = Config::from_layers(read(folder.path())).unwrap_err().to_string();
    assert!(message.contains("30-bad.yaml: routes[0].wokers"), "{message}");
}
