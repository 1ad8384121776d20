use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;

use super::outcome::LeftOut;
use super::*;
use crate::config::{Config, Layer};
use crate::model::{Batch, Outcome};
use crate::testing::seeded;

/// 2026-03-01T14:00:00Z
const T0: i64 = 1_772_373_600_000_000;

const INGRESS: &str = r#"10.0.0.1 - - [01/Mar/2026:14:00:01 +0000] "GET /cart/1?a=b HTTP/1.1" 200 12 "-" "curl \x22x\x22" 95 0.250 [shop-cart-80] [] 10.1.0.1:80 12 0.250 200 ccf79949"#;
const ENVOY: &str = r#"[2026-03-01T14:00:00.750Z] "GET /cart HTTP/1.1" 200 - 0 12 250 249 "-" "curl" "3c48" "cart.example:8443" "10.1.0.1:80""#;
const ISTIO: &str = r#"[2026-03-01T14:00:00.750Z] "GET /cart HTTP/1.1" 200 - via_upstream - "-" 0 12 250 249 "-" "curl" "3c48" "cart:80" "10.1.0.1:80" outbound|80|v1|cart.shop.svc.cluster.local 10.2.0.1:5 10.3.0.1:80 10.2.0.1:6 - default"#;
const HAPROXY: &str = r#"10.0.0.1:33598 [01/Mar/2026:14:00:00.750] web~ cart/s1 0/30/0/220/250 200 90 - - ---- 4/3/1/1/0 0/2 {a|b} "GET /cart HTTP/1.1""#;
const TRAEFIK: &str = r#"{"DownstreamStatus":200,"Duration":250000000,"RequestHost":"x","RouterName":"r@file","ServiceName":"shop-cart-80@kubernetes","StartUTC":"2026-03-01T14:00:00.75Z","time":"2026-03-01T14:00:01Z"}"#;
const CADDY: &str = r#"{"level":"info","ts":1772373601.0,"logger":"http.log.access","request":{"host":"cart.example","uri":"/","headers":{"Host":["other"]}},"duration":0.25,"status":200}"#;
const ENVOY_JSON: &str = r#"{":authority":"x","duration":250,"response_code":200,"response_flags":"-","start_time":"2026-03-01T14:00:00.750Z","upstream_cluster":"httproute/shop/cart/rule/0","x-request-id":null}"#;
const ALB: &str = r#"https 2026-03-01T14:00:01.000000Z app/edge/50dc 10.0.0.1:2817 10.1.0.1:80 0.001 0.248 0.001 200 200 0 57 "GET https://x:443/ HTTP/1.1" "curl/7" ECDHE TLSv1.2 arn:aws:elasticloadbalancing:us-east-2:1:targetgroup/cart/73e2 "Root=1-5" "x" "arn:cert" 1 2026-03-01T14:00:00.750000Z "forward" "-""#;
const CADDY_CONSOLE: &str = "2026/03/01 14:00:01.000\t\x1b[34mINFO\x1b[0m\thttp.log.access.log0\thandled request\t{\"request\": {\"host\": \"cart.example\"}, \"duration\": 0.25, \"status\": 200}";
const HAPROXY_CLF: &str = r#"10.0.0.1 - - [01/Mar/2026:14:00:00 +0000] "GET / HTTP/1.1" 200 49 "" "" 40952 417 "web" "cart" "s1" 0 30 0 220 250 ---- 3 1 0 0 0 0 0 "" """#;
const TRAEFIK_CLF: &str = r#"10.0.0.1 - - [01/Mar/2026:14:00:00 +0000] "GET / HTTP/1.1" 200 21 "-" "-" 3 "r@file" "http://10.1.0.1:80" 250ms"#;
const COMBINED: &str = r#"10.0.0.1 - - [01/Mar/2026:14:00:01 +0000] "GET / HTTP/1.1" 200 12 "-" "curl""#;
const LINES: [(&str, &str); 9] = [
    (CADDY_CONSOLE, "cart.example on caddy"),
    (INGRESS, "shop/cart on ingress-nginx"),
    (ENVOY, "cart.example on envoy"),
    (ISTIO, "shop/cart on istio"),
    (HAPROXY, "cart on haproxy"),
    (TRAEFIK, "shop/cart on traefik"),
    (CADDY, "cart.example on caddy"),
    (ENVOY_JSON, "shop/cart on envoy"),
    (ALB, "cart on alb"),
];

fn parser(options: &str) -> Parser {
    if options.is_empty() {
        return Parser::new("file".into(), Routes::new(Arc::default(), DEFAULTS.catalog.clone()));
    }
    let config = Config::from_layers(vec![Layer::yaml("test", &format!("logs: {{{options}}}")).unwrap()]).unwrap();
    Parser::new("file".into(), Routes::new(config.logs, config.catalog))
}

fn read_with(options: &str, text: impl AsRef<[u8]>) -> (Batch, Tally) {
    let mut parser = parser(options);
    (parser.read(text.as_ref()), parser.tally)
}

/// The one request's route, start, duration in milliseconds and outcome.
#[track_caller]
fn only(options: &str, text: &str) -> (String, i64, Option<u32>, Option<Outcome>) {
    let (batch, tally) = read_with(options, text);
    let [request] = batch.requests[..] else { panic!("{text}\n{tally:#?}") };
    let route = batch.origins[request.route as usize].profile.id.to_string();
    (route, (request.start() - T0) / 1000, request.duration_micros.map(|micros| micros / 1000), request.outcome)
}

/// Why the one line is no attempt.
#[track_caller]
fn left_out(line: &str) -> LeftOut {
    let (batch, tally) = read_with("", line);
    assert_eq!((batch.requests.len(), tally.read), (0, 1), "{line}\n{tally:#?}");
    *tally.left_out.keys().next().unwrap()
}

fn cautions(tally: &Tally) -> String {
    tally.cautions().cloned().collect::<Vec<_>>().join("\n")
}

fn route_names(batch: &Batch) -> Vec<&str> {
    batch.requests.iter().map(|request| &*batch.origins[request.route as usize].profile.id.route).collect()
}

#[test]
fn every_format_tells_of_the_same_request_under_any_wrapper() {
    type Wrap = fn(&str) -> String;
    let wrappers: [(Wrap, &str); 25] = [
        (|line| format!("\u{feff}\r\n{line}\r\n"), "file"),
        (|line| format!("<134>Mar  1 14:00:01 lb-1 haproxy[13]: {line}"), "lb-1"),
        (|line| format!("Mar  1 14:00:01 nginx: {line}"), "file"),
        (|line| format!("2026-03-01T14:00:01.5+00:00 lb-1 edge[13]: {line}"), "lb-1"),
        (|line| format!("<134>1 2026-03-01T14:00:01Z lb-1 edge 13 - - {line}"), "lb-1"),
        (|line| format!("2026-03-01T14:00:01.5Z stdout F {line}"), "file"),
        (
            |line| {
                serde_json::json!({"log": format!("{line}\n"), "stream": "stdout", "time": "2026-03-01T15:00:00Z"})
                    .to_string()
            },
            "file",
        ),
        (|line| format!("[pod/edge-7/proxy] 2026-03-01T14:00:01.5Z {line}"), "edge-7"),
        (|line| format!("edge-1  | {line}"), "edge-1"),
        (|line| format!("\x1b[36medge-1  | \x1b[0m2026-03-01T14:00:01.5Z {line}"), "edge-1"),
        (|line| format!("web_edge.1.k2m9@node-1    | {line}"), "web_edge.1.k2m9@node-1"),
        (|line| format!("edge-6c9d-x2v7 proxy {line}"), "edge-6c9d-x2v7"),
        (|line| format!("ingress edge-6c9d-x2v7 proxy {line}"), "edge-6c9d-x2v7"),
        (|line| format!("2026-03-01T14:00:01+0000 lb-1 edge[13]: {line}"), "lb-1"),
        (|line| format!(r#"2026-03-01T14:00:01Z {{app="edge", pod="edge-7"}} {line}"#), "edge-7"),
        (|line| format!("2026-03-01T14:00:01.500000+00:00 ecs/edge/4f1 {line}"), "ecs/edge/4f1"),
        (
            |line| json!({"date": 1772373601.5, "_p": "F", "log": line, "kubernetes": {"pod_name": "e-7"}}).to_string(),
            "e-7",
        ),
        (|line| format!("2026-03-01T14:00:01+00:00\tkube.edge\t{}", json!({"message": line})), "file"),
        (
            |line| json!({"labels": {"pod": "edge-7"}, "line": line, "timestamp": "2026-03-01T15:00:00Z"}).to_string(),
            "edge-7",
        ),
        (
            |line| json!({"textPayload": line, "severity": "INFO", "timestamp": "2026-03-01T15:00:00Z"}).to_string(),
            "file",
        ),
        (
            |line| {
                json!({"MESSAGE": line, "_HOSTNAME": "lb-1", "__REALTIME_TIMESTAMP": "1772373601000000"}).to_string()
            },
            "lb-1",
        ),
        (|line| json!({"_source": {"message": format!("2026-03-01T14:00:01Z stdout F {line}")}}).to_string(), "file"),
        (
            |line| {
                let shipped = json!({"log": line, "kubernetes": {"pod_name": "edge-7"}}).to_string();
                json!({"timestamp": 1772377200000_i64, "logStreamName": "node-1", "message": shipped}).to_string()
            },
            "edge-7",
        ),
        (|line| format!("@timestamp,@message\n2026-03-01 15:00:00.000,\"{}\"", line.replace('"', "\"\"")), "file"),
        (
            |line| match serde_json::from_str::<serde_json::Value>(line) {
                Ok(object) => json!({"jsonPayload": object, "timestamp": "2026-03-01T15:00:00Z"}).to_string(),
                Err(_) => json!({"textPayload": line}).to_string(),
            },
            "file",
        ),
    ];
    for (line, route) in LINES {
        for (wrap, instance) in wrappers {
            assert_eq!(
                only("", &wrap(line)),
                (route.to_owned(), 750, Some(250), Some(Outcome::Success)),
                "{}",
                wrap(line)
            );
            assert_eq!(&*read_with("", wrap(line)).0.origins[0].instance, instance, "{}", wrap(line));
        }
    }
}

#[test]
fn traefiks_own_refusals_count_against_the_routers_service() {
    let own = |status| TRAEFIK.replace(r#""ServiceName":"shop-cart-80@kubernetes","#, "").replace(":200", status);
    let (batch, tally) =
        read_with("", [own(":503"), TRAEFIK.to_owned(), own(":503"), own(":429"), own(":308")].join("\n"));
    assert_eq!(route_names(&batch), ["r@file", "shop/cart", "shop/cart", "shop/cart"]);
    assert_eq!(tally.left_out, [(LeftOut::Local, 1)].into());
}

#[test]
fn a_frontends_refusals_count_against_its_backend_only_if_it_has_just_one() {
    let refused = HAPROXY.replace("cart/s1", "web/<NOSRV>").replace("200 90 - - ----", "429 90 - - PR--");
    let (batch, tally) = read_with("", [HAPROXY, &refused, &HAPROXY.replace("cart/", "pay/"), &refused].join("\n"));
    assert_eq!(route_names(&batch), ["cart", "cart", "pay"]);
    assert!(cautions(&tally).contains("from line 4, some failed requests name no route"), "{tally:?}");
}

#[test]
fn no_odd_line_chooses_the_keys() {
    let starting = r#"{"level":"info","ts":1772373600.0,"logger":"http.auto_https","msg":"on","server_name":"srv0"}"#;
    let mut parser = parser("");
    assert!(parser.read(starting.as_bytes()).requests.is_empty());
    let batch = parser.read([&CADDY.replace("log.access", "log.error"), CADDY, starting].join("\n").as_bytes());
    assert_eq!((route_names(&batch), parser.tally.messages, parser.tally.unreadable), (vec!["cart.example"], 3, 0));

    let usual = r#"{"ts":1772373600,"host":"cart","status":200,"latency_ms":5}"#;
    let odd = r#"{"ts":1772373600,"start":1772373600,"host":"cart","service":"x","status":200,"duration_s":9}"#;
    let (batch, _) = read_with("", [odd, usual, usual].join("\n"));
    assert_eq!((route_names(&batch), batch.requests[2].duration_micros), (vec!["cart"; 3], Some(5000)));

    let (batch, tally) = read_with("", [usual, r#"{"ts":1772373600,"event":"gc"}"#, usual].join("\n"));
    assert_eq!((batch.requests.len(), tally.messages, tally.unreadable), (2, 1, 0));

    let wide: String = (0..2000).map(|key| format!(r#""a{key}":1,"#)).collect();
    assert_eq!(only("", &usual.replacen('{', &format!("{{{wide}"), 1)).2, Some(5));
}

#[test]
fn a_gateways_other_messages_are_no_fault_however_many() {
    let messages = [
        r#"2026/03/01 14:00:00 [error] 31#31: *7 connect() failed, request: "GET / HTTP/1.1", upstream: "http://a/""#,
        "I0301 14:00:00.123456       7 controller.go:190] \"Configuration changes detected\"",
        "-------------------------------------------------------------------------------",
        "[10.0.0.1] [01/Mar/2026:14:00:00 +0000] TCP 200 81 14 0.004",
        "[2026-03-01 14:00:00.123][1][warning][config] [source/server.cc:9] gRPC config stream closed",
        "2026-03-01T14:00:00.123456Z\tinfo\txdsproxy\tconnected to upstream XDS server",
        "\x1b[90m2026-03-01T14:00:00Z\x1b[0m \x1b[31mERR\x1b[0m Bad Gateway",
        r#"time="2026-03-01T14:00:00Z" level=info msg="Configuration loaded""#,
        r#"{"level":"error","time":"2026-03-01T14:00:00Z","message":"no such service"}"#,
        "Server cart/s1 is DOWN, reason: Layer4 timeout",
        "10.0.0.1:44220 [01/Mar/2026:14:00:00.442] db db/s 1/0/0 38 -- 2/1/0/0/0 0/0",
        "10.0.0.1:44220 [01/Mar/2026:14:00:00.442] web/1: SSL handshake failure",
    ];
    for (line, _) in LINES {
        for prefix in ["", "edge-1  | "] {
            let text: String = messages.iter().chain([&line]).map(|line| format!("{prefix}{line}\n")).collect();
            let (batch, tally) = read_with("", text.repeat(3));
            assert_eq!((batch.requests.len(), tally.messages, tally.unreadable), (3, 36, 0), "{line}\n{tally:#?}");
        }
    }
}

#[test]
fn other_programs_lines_may_outnumber_the_requests_but_misread_requests_may_not() {
    let failure =
        |other: &str, times| read_with("", [INGRESS, &format!("\n{other}").repeat(times)].concat()).1.failure();
    assert_eq!(failure("stack traceback:", 5), None);
    assert!(failure("stack traceback:", 10).is_some());
    assert!(failure(r#"cart.example "GET / HTTP/1.1" 200 12"#, 2).is_some());
}

#[test]
fn other_layouts_are_read_by_their_whole_shape() {
    let old_ingress = INGRESS.replace("10.0.0.1 - -", "10.0.0.1 - [10.0.0.1] - -");
    let waypoint = ISTIO.replace("outbound|80|v1", "inbound-vip|80|http");
    let cases = [
        (ISTIO.replace("via_upstream - ", ""), "shop/cart on istio", 750),
        (ISTIO.replace("via_upstream -", r#""-""#), "shop/cart on istio", 750),
        (ISTIO.replace("via_upstream", "reset{connection failure}"), "shop/cart on istio", 750),
        (waypoint, "shop/cart on waypoint", 750),
        (old_ingress.replace("] [] ", "] "), "shop/cart on ingress-nginx", 750),
        (old_ingress, "shop/cart on ingress-nginx", 750),
        (HAPROXY_CLF.to_owned(), "cart on haproxy", 0),
        (HAPROXY.replace(" HTTP/1.1\"", ""), "cart on haproxy", 750),
        (TRAEFIK_CLF.to_owned(), "r@file on traefik", 0),
    ];
    for (line, route, start) in cases {
        assert_eq!(only("", &line), (route.to_owned(), start, Some(250), Some(Outcome::Success)), "{line}");
    }
}

#[test]
fn a_near_miss_is_refused_and_not_read_as_another_format() {
    let cases = [
        (INGRESS.replace(" 95 ", " cart.example 95 "), "nearly in the format of ingress-nginx"),
        (HAPROXY_CLF.replace(" 0 30 0 220 250", ""), "nearly in the format of haproxy"),
        (ENVOY.replace("200 - 0", "200 - 7 0"), "could not be read"),
        (ENVOY.replace("200 - 0", "200 - via_upstream 0"), "could not be read"),
        (json!({"timestamp": "2026-03-01T14:00:00Z", "line": "GET / took 5"}).to_string(), "could not be read"),
        ("@timestamp,@message\n2026-03-01 14:00:00.000,GET / took 5".to_owned(), "could not be read"),
        (r#"{"ts":1772373600,"code":0}"#.to_owned(), "--field grpc_status=code"),
    ];
    for (text, cause) in cases {
        let (batch, tally) = read_with("", &text);
        assert!(
            batch.requests.is_empty() && tally.failure().is_some_and(|why| why.contains(cause)),
            "{text}\n{tally:#?}"
        );
    }
    assert_eq!(only("format: nginx", &INGRESS.replace(" 95 ", " cart.example 95 ")).0, "all on nginx");
}

#[test]
fn a_gateways_usual_unit_is_used_only_where_the_numbers_bear_it_out() {
    let nginx = r#"{"time":"2026-03-01T14:00:01Z","status":200,"request_time":250}"#;
    let cases = [
        (CADDY.replace("0.25", "250"), "duration"),
        (ENVOY_JSON.replace("250", "0.25"), "duration"),
        (TRAEFIK.replace("250000000", "0.25"), "Duration"),
        (nginx.to_owned(), "request_time"),
        (nginx.replace("250", "250.4"), "request_time"),
    ];
    for (line, key) in cases {
        let (batch, tally) = read_with("", &line);
        assert_eq!(batch.requests[0].duration_micros, None, "{line}");
        assert!(cautions(&tally).contains(&format!("--field duration={key}:ms")), "{tally:?}");
    }
    assert_eq!(only("fields: {duration: 'duration:ms'}", &CADDY.replace("0.25", "250")).2, Some(250));
    let (batch, tally) = read_with("", r#"{"ts":1772373600,"route":"a","status":200,"latency":"0.25s"}"#);
    assert_eq!((batch.requests[0].duration_micros, cautions(&tally)), (Some(250_000), String::new()));
}

#[test]
fn a_log_that_changes_its_format_is_read_on_in_the_new_one() {
    let mut parser = parser("");
    parser.read(format!("{TRAEFIK_CLF}\n").repeat(30).as_bytes());
    let batch = parser.read(format!("{TRAEFIK}\n").repeat(100).as_bytes());
    assert_eq!((batch.requests.len(), parser.tally.unreadable), (80, 20));
    assert!(cautions(&parser.tally).contains("from line 50, the format is not what it was"));
}

/// Each line is as its gateway writes it once the advice for the first has been taken.
#[test]
fn the_advice_for_coarse_stamps_gives_a_log_that_is_read_finely() {
    let ingress_json =
        r#"{"time":"2026-03-01T14:00:01+00:00","status":200,"request_time":0.25,"proxy_upstream_name":"a-b-80"}"#;
    let nginx_json = r#"{"time_local":"01/Mar/2026:14:00:01 +0000","status":"200","request_time":"0.250"}"#;
    let with_key = |line: &str| line.replace('}', r#", "msec": "1772373601.123"}"#);
    let old_ingress = INGRESS.replace("10.0.0.1 - -", "10.0.0.1 - [10.0.0.1] - -").replace("] [] ", "] ");
    let own = r#"format: '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent" $msec $request_time'"#;
    let cases = [
        (INGRESS, "` $msec` to the end", "", format!("{INGRESS} 1772373601.123")),
        (&old_ingress, "` $msec` to the end", "", format!("{old_ingress} 1772373601.123")),
        (ingress_json, r#"`"msec": "$msec"`"#, "", with_key(ingress_json)),
        (nginx_json, r#"`"msec": "$msec"`"#, "", with_key(nginx_json)),
        (COMBINED, "pass that string as --format", own, format!("{COMBINED} 1772373601.123 0.250")),
        (TRAEFIK_CLF, "--accesslog.format=json", "", TRAEFIK.replace("00.75Z", "00.873Z")),
        (ENVOY, "%S.%6fZ", "", ENVOY.replace("00.750Z", "00.873000Z")),
        (ISTIO, "%S.%6fZ", "", ISTIO.replace("00.750Z", "00.873000Z")),
        (ENVOY_JSON, "%S.%6fZ", "", ENVOY_JSON.replace("00.750Z", "00.873000Z")),
        (CADDY, "rfc3339_nano", "", CADDY.replace("1772373601.0", r#""2026-03-01T14:00:01.123000001Z""#)),
        (
            CADDY_CONSOLE,
            "rfc3339_nano",
            "",
            CADDY_CONSOLE.replace("2026/03/01 14:00:01.000", "2026-03-01T14:00:01.123Z"),
        ),
        (HAPROXY_CLF, "without `clf`", "", HAPROXY.replace("00.750", "00.873")),
    ];
    for (before, advice, options, after) in cases {
        assert!(read_with("", before).1.finer_stamps.unwrap().contains(advice), "{before}");
        assert_eq!(only(options, &after).1, 873, "{after}");
    }
}

#[test]
fn what_only_looks_like_grpc_a_mirror_or_a_denial_is_a_success() {
    let json =
        |rest: &str| format!(r#"{{"start":1772373600.5,"status":200,"route":"a","path":"/shop.Cart/Get",{rest}}}"#);
    let files = r#"{"msec":"1772373600.500","request":"GET / HTTP/1.1","status":"200","request_time":"0.050","upstream_addr":""}"#;
    let lines = [
        json(r#""method":"GET""#),
        json(r#""method":"POST","protocol":"HTTP/1.1""#),
        ENVOY.replace("cart.example:8443", "device-shadow"),
        files.to_owned(),
    ];
    lines.iter().for_each(|line| assert_eq!(only("", line).3, Some(Outcome::Success), "{line}"));
    assert_eq!(only("", &json(r#""method":"POST","protocol":"HTTP/2""#)).3, Some(Outcome::Unknown));
}

#[test]
fn a_null_status_is_a_request_that_got_none() {
    assert_eq!(only("", r#"{"ts":1772373600,"status":null}"#).3, Some(Outcome::Abandoned));
}

#[test]
fn any_run_of_lines_from_another_time_is_wild_if_the_log_goes_on_as_before() {
    for (late, copies) in [("2026-03-01T14:50", 1), ("2096-03-01T14:00", 5)] {
        let sound = format!("{ENVOY}\n").repeat(50);
        let wild = format!("{}\n", ENVOY.replace("2026-03-01T14:00", late)).repeat(copies);
        assert_eq!(read_with("", [&*sound, &wild, &sound].concat()).1.unreadable, copies as u64);
        assert_eq!(read_with("", [sound, wild].concat()).1.unreadable, 0);
    }
}

#[test]
fn a_line_that_the_runtime_cut_up_is_joined() {
    let (start, end) = INGRESS.split_at(50);
    let stamp = "2026-03-01T14:00:01Z stdout";
    let (batch, tally) = read_with("", format!("{stamp} F {INGRESS}\n{stamp} P {start}\n{stamp} F {end}\n"));
    assert_eq!((batch.requests[0].start(), tally.unreadable), (batch.requests[1].start(), 0));
}

#[test]
fn each_gateway_has_its_own_way_to_say_what_went_wrong() {
    use Outcome::*;
    let cases = [
        (INGRESS.replace("\" 200 12", "\" 499 0").replace("0.250 200", "0.250 -"), Abandoned),
        (ENVOY.replace("200 -", "0 DC"), Abandoned),
        (ENVOY.replace("200 -", "200 DC"), Abandoned),
        (ENVOY.replace("200 -", "504 URX,UT"), TimedOut),
        (ENVOY.replace("200 -", "0 UC"), Failed),
        (HAPROXY.replace("30/0/220/250 200 90 - - ----", "250/-1/-1/250 -1 0 - - CQ--"), Abandoned),
        (HAPROXY.replace("30/0/220/250 200 90 - - ----", "250/-1/-1/+250 503 0 - - sQ--"), TimedOut),
        (CADDY.replace(":200", ":0"), Abandoned),
        (ALB.replace("0.001 0.248 0.001 200 200", "0.001 -1 -1 460 -"), Abandoned),
        (TRAEFIK.replace(":200", ":429"), Failed),
        (ENVOY.replace("200 -", "0 DR"), Abandoned),
        (ENVOY.replace("200 -", "200 UH"), Failed),
        (ENVOY.replace("200 -", "200 UT"), TimedOut),
        (ENVOY.replace("200 -", "429 RL").replace("10.1.0.1:80", "-"), Failed),
        (ISTIO.replace("200 - via_upstream", "403 UAEX ext_authz_error"), Failed),
        (ENVOY.replace("GET /cart HTTP/1.1", "POST /shop.Cart/Get HTTP/2"), Unknown),
        (ENVOY_JSON.replace('{', r#"{"grpc_status":"DeadlineExceeded","#), TimedOut),
        (ENVOY_JSON.replace('{', r#"{"grpc_status":"Unknown","path":"/shop.Cart/Get","#), Failed),
        (ENVOY_JSON.replace('{', r#"{"grpc_status":"Unknown","path":"/cart","#), Success),
        (ENVOY_JSON.replace('{', r#"{"grpc_status":0,"#).replace(r#""-""#, r#""DR""#), Success),
        (CADDY.replace(":200", r#":200,"resp_headers":{"Grpc-Status":["14"]}"#), Failed),
        (HAPROXY.replace("200 90 - - ----", "429 90 - - PR--"), Failed),
        (INGRESS.replace("\" 200", "\" 503").replace("10.1.0.1:80 12 0.250 200", "- - - -"), Failed),
        (INGRESS.replace("\" 200", "\" 404").replace("0.250 200", "0.250 404"), ClientError),
    ];
    for (line, outcome) in cases {
        let (_, start, duration, found) = only("", &line);
        assert_eq!((start, duration, found), (750, Some(250), Some(outcome)), "{line}");
    }
}

#[test]
fn what_is_no_attempt_at_a_backend_is_left_out_for_its_reason() {
    use LeftOut::*;
    let unproxied = |status: &str| INGRESS.replace("\" 200", status).replace("10.1.0.1:80 12 0.250 200", "- - - -");
    let cases = [
        (INGRESS.replace("\" 200", "\" 101"), Stream),
        (TRAEFIK.replace(":200", ":0"), Stream),
        (TRAEFIK_CLF.replace(" 200 ", " - "), Stream),
        (CADDY.replace(":200", ":0").replace(r#""Host":["other"]"#, r#""Upgrade":["websocket"]"#), Stream),
        (ENVOY.replace("GET /cart HTTP/1.1\" 200", "- - -\" 0"), Stream),
        (ENVOY_JSON.replace(":200", r#":0,"path":null,"upstream_host":"10.1.0.1:5432""#), Stream),
        (ENVOY.replace("200 - 0 12 250 249", "200 DR 0 12 60000 3"), Stream),
        (HAPROXY.replace("220/250 200 90 - - ----", "3/60000 200 90 - - CD--"), Stream),
        (COMBINED.replace("GET / HTTP/1.1\" 200", "-\" 408"), NoRequest),
        (COMBINED.replace("GET / HTTP/1.1\" 200", "\" 400"), NoRequest),
        (HAPROXY.replace("cart/s1", "web/<NOSRV>").replace("----", "CR--"), NoRequest),
        (HAPROXY_CLF.replace("GET / HTTP/1.1\" 200", "<BADREQ>\" 400").replace("----", "PR--"), NoRequest),
        (unproxied("\" 401"), Local),
        (unproxied("\" 308"), Local),
        (COMBINED.replace(" 200 ", " 444 "), Local),
        (ENVOY.replace("200 -", "403 UAEX"), Local),
        (ISTIO.replace("200 - via_upstream", "403 - rbac_access_denied_matched_policy[none]"), Local),
        (HAPROXY.replace("200 90 - - ----", "401 90 - - LR--"), Local),
        (HAPROXY.replace("200 90 - - ----", "500 90 - - PT--"), Local),
        (TRAEFIK_CLF.replace(" 200 ", " 401 ").replace("http://10.1.0.1:80", "-"), Local),
        (ALB.replace("10.1.0.1:80 0.001 0.248 0.001 200 200", "- -1 -1 -1 403 -"), Local),
        (ENVOY.replace("cart.example:8443", "cart.example-shadow"), Mirrored),
        (unproxied("\" 503").replace("shop-cart-80", ""), NoRoute),
        (ISTIO.replace("outbound|80|v1|cart.shop.svc.cluster.local", "inbound|80||"), Ignored),
    ];
    for (line, why) in cases {
        assert_eq!(left_out(&line), why, "{line}");
    }
}

#[test]
fn a_status_that_means_nothing_to_us_is_an_arrival_with_no_outcome() {
    let (batch, tally) = read_with("", INGRESS.replace("\" 200", "\" 999"));
    assert_eq!(batch.requests[0].outcome, None);
    assert!(cautions(&tally).contains("some statuses are none of HTTP's"));

    let (batch, _) = read_with("", "ts,code\n1772373600,0\n1772373600,14");
    assert_eq!([0, 1].map(|line| batch.requests[line].outcome), [Some(Outcome::Success), Some(Outcome::Failed)]);
}

#[test]
fn attempts_are_counted_from_lists_and_retries_from_repeated_ids() {
    let lists = INGRESS.replace(
        "10.1.0.1:80 12 0.250 200",
        "a:80, b:80, c:80 : d:80 0, 0, 0 : 12 0.1, -, 0.1 : 0.05 504, 502, 302 : 200",
    );
    let request = read_with("", lists).0.requests[0];
    assert_eq!((request.retries, request.retried_timeouts), (2, 1));
    let timed = "format: '$msec $status $upstream_response_time', fields: {service_time: upstream_response_time}";
    let request = read_with(timed, "1772373601.000 200 0.001, 0.250").0.requests[0];
    assert_eq!((request.retries, request.service_seconds), (1, 0.25));
    assert_eq!(read_with("", TRAEFIK.replace('{', r#"{"RetryAttempts":2,"#)).0.requests[0].retries, 2);
    assert_eq!(read_with("", HAPROXY.replace("1/1/0", "1/1/+2")).0.requests[0].retries, 2);

    let failed = ENVOY.replace("200 -", "503 -");
    let repeats = |lines: [&str; 2]| read_with("", lines.join("\n")).0.requests[1].is_repeat;
    assert!(repeats([&failed, ENVOY]));
    assert!(!repeats([ENVOY, ENVOY]), "an id that is passed on is no retry");
    assert!(!repeats([&failed, &ENVOY.replace("3c48", "77aa")]));
}

#[test]
fn ingress_nginx_names_are_split_only_where_that_is_sure() {
    let route = |options, upstream| only(options, &INGRESS.replace("[shop-cart-80] []", upstream)).0;
    assert_eq!(route("", "[shop-cart-80] [shop-next-80]"), "shop/cart:canary on ingress-nginx");
    assert_eq!(route("gateway: edge", "[team-a-my-app-80] []"), "team-a-my-app-80 on edge");
    assert_eq!(route("namespaces: [team, team-a]", "[team-a-my-app-80] []"), "team-a/my-app on ingress-nginx");
    assert_eq!(route("route_by: path", "[shop-cart-80] []"), "/cart on ingress-nginx");
}

#[test]
fn any_nginx_format_is_read_from_its_directive() {
    let directive = r#"format: "log_format x '$time_local\\t${host} $uri$is_args$args '\n '$upstream_addr $status rt=$request_time \"$ua\" $msec';""#;
    let line = "01/Mar/2026:16:00:01 +0200\tcart.example /a?b a:80, b:80 503 rt=0.250 \"a \\\" b\" 1772373601.100";
    assert_eq!(only(directive, line), ("cart.example on nginx".into(), 850, Some(250), Some(Outcome::Failed)));
    assert_eq!(only("timezone: '+02:00'", HAPROXY).1, 750 - 7_200_000);
}

#[test]
fn tables_and_objects_are_read_by_their_names_and_never_by_a_guessed_unit() {
    let expected = ("cart on log".to_owned(), 750, Some(250), Some(Outcome::Success));
    let texts = [
        "Timestamp,Route,Status,Latency (ms)\n2026-03-01 14:00:00.75,cart,200,250",
        "\"status\";\"route\";\"start\";\"duration_s\";\r\n;;;;\r\n200;\"cart\";1772373600750;0,25;\r\n",
        "end\tservice\tcode\tdurationUs\n1772373601\tcart\t200\t250000",
        r#"{"ts": "2026-03-01T15:00:00.75+01:00", "http": {"status": 200}, "route": "c\u0061rt", "took": "250ms"}"#,
        r#"{"ts": 1772373600750, "db": {"duration_ms": 9}, "route": "cart", "res": {"statusCode": 200, "durationMs": 250}}"#,
        r#"{"started_at": 1772373600750, "service": {"name": "cart"}, "response": {"status": 200}, "latencies": {"request": 250}}"#,
    ];
    texts.into_iter().for_each(|text| assert_eq!(only("", text), expected, "{text}"));
    let own = r#"{"at": 1772373601, "t": 5, "a": {"b": {"name": "cart"}, "wait": 250}, "status": "200"}"#;
    assert_eq!(only("fields: {end: at, route: a.b.name, duration: 'a.wait:ms'}", own), expected);

    let (batch, tally) = read_with("", "time,duration\n1772373600,250");
    assert_eq!(batch.requests[0].duration_micros, None);
    assert!(cautions(&tally).contains("--field duration=duration:ms"), "{tally:?}");
    assert_eq!(only("", "2026-03-01T14:00:00.75Z"), ("all on log".into(), 750, None, None));
}

#[test]
fn bad_lines_are_counted_and_shown_without_secrets_and_hide_no_other() {
    let wild = INGRESS.replace("2026", "2099");
    let cut = INGRESS.replace("a=b", "key=hunter2").replace("95 0.250", "95 soon");
    let lines = [&["\u{1b}[2Jx", INGRESS, &cut, &wild][..], &[INGRESS; 20]].concat().join("\n");
    let (batch, tally) = read_with(
        "",
        [
            lines.as_bytes(),
            b"\n",
            &INGRESS.bytes().map(|byte| if byte == b'u' { 0xff } else { byte }).collect::<Vec<_>>(),
        ]
        .concat(),
    );
    assert_eq!((batch.requests.len(), tally.read, tally.unreadable, tally.failure()), (22, 22, 3, None));
    let shown = tally.examples.join("\n");
    for part in ["line 1: ", "line 3: it fits ingress-nginx up to field 9", "line 4: its time is far"] {
        assert!(shown.contains(part), "{part} in {shown}");
    }
    assert!(!shown.contains("hunter2") && !shown.contains('\u{1b}'), "{shown}");

    let failure = read_with("", HAPROXY.replace("01/Mar/2026", "03/01/2026")).1.failure().unwrap();
    assert!(failure.contains("line 1: ") && failure.contains("nearest format is haproxy"), "{failure}");
}

/// Another line of each kind, with a few bytes changed, dropped or brought in from elsewhere.
fn mangled() -> impl Strategy<Value = Vec<u8>> {
    let all: Vec<String> = (LINES.iter().map(|(line, _)| (*line).to_owned()))
        .chain([
            "1772373600.5,\"a,b\",200,0.25".to_owned(),
            format!("2026-03-01T14:00:01Z stdout F {ENVOY}"),
            format!("<1>Mar  1 14:00:01 h a: {HAPROXY}"),
        ])
        .collect();
    let piece = prop_oneof![
        prop::collection::vec(any::<u8>(), 0..3),
        "[-0-9\",:; \\\\{}\\[\\]/.e\n]{1,3}|9{20}".prop_map(String::into_bytes)
    ];
    (prop::sample::select(all), prop::collection::vec((any::<prop::sample::Index>(), 0..12usize, piece), 0..5))
        .prop_map(|(line, edits)| {
            let mut bytes = line.clone().into_bytes();
            for (place, length, piece) in edits {
                let start = place.index(bytes.len() + 1);
                bytes.splice(start..bytes.len().min(start + length), piece);
            }
            let header = if line.starts_with("1772") { "time,route,status,duration_s\n" } else { "" };
            [header.as_bytes(), line.as_bytes(), b"\n", &bytes].concat()
        })
}

/// `FUZZ_CASES` makes a long run of it, with new cases.
fn fuzzing() -> ProptestConfig {
    match std::env::var("FUZZ_CASES") {
        Ok(cases) => {
            ProptestConfig { cases: cases.parse().unwrap(), failure_persistence: None, ..ProptestConfig::default() }
        }
        Err(_) => ProptestConfig { cases: 500, ..seeded() },
    }
}

static DEFAULTS: std::sync::LazyLock<Config> = std::sync::LazyLock::new(|| Config::from_layers(Vec::new()).unwrap());

proptest! {
    #![proptest_config(fuzzing())]

    #[test]
    fn every_mangled_line_is_accounted_for(text in mangled(), reversed in any::<bool>()) {
        let mut lines: Vec<&[u8]> = text.split(|&byte| byte == b'\n').collect();
        if reversed {
            lines.reverse();
        }
        let mut parser = parser("");
        let (batch, tally) = (parser.read(&lines.join(&b'\n')), &parser.tally);
        prop_assert_eq!(batch.requests.len() as u64 + tally.left_out.values().sum::<u64>(), tally.read);
        prop_assert!((1..=lines.len() as u64).contains(&(tally.read + tally.messages + tally.unreadable)));
        prop_assert!(batch.requests.iter().all(|request| (request.route as usize) < batch.origins.len() && request.start() <= request.end));
    }

    #[test]
    fn a_template_gives_back_the_values_that_it_was_filled_with(
        pieces in prop::collection::vec(("[a-z0-9./-]{0,20}", "[ \"\\[\\]|=]{1,3}"), 1..6), noise in "[$a-z{}' _]{0,12}",
    ) {
        let _ = template::Template::from_nginx(&noise);
        let text: String = pieces.iter().map(|(_, until)| format!("${{v}}{until}")).collect();
        let line: String = pieces.iter().map(|(value, until)| format!("{value}{until}")).collect();
        let (fields, mut values) = (field::Field::ALL.iter().copied().map(Some).collect::<Vec<_>>(), field::Values::default());
        prop_assert_eq!(template::Template::new(&text).unwrap().cut(line.as_bytes(), &fields, &mut values), Ok(&b""[..]));
        prop_assert!(pieces.iter().zip(field::Field::ALL).all(|((value, _), &field)| values[field] == value.as_bytes()));
    }
}
