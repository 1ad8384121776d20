use std::sync::Arc;

use proptest::prelude::*;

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
const LINES: [(&str, &str); 8] = [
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
    let config = Config::from_layers(vec![Layer::yaml("test", &format!("logs: {{{options}}}")).unwrap()]).unwrap();
    Parser::new("file".into(), config.logs, config.catalog)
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

#[test]
fn every_format_tells_of_the_same_request_under_any_wrapper() {
    type Wrap = fn(&str) -> String;
    let wrappers: [(Wrap, &str); 9] = [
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
    let routes = batch.requests.iter().map(|request| &batch.origins[request.route as usize].profile.id.route);
    assert_eq!(routes.collect::<Vec<_>>(), ["r@file", "shop/cart", "shop/cart", "shop/cart"]);
    assert_eq!(tally.left_out, 1);
}

#[test]
fn caddys_other_logs_are_no_requests_and_do_not_settle_the_format() {
    let (mut parser, starting) = (parser(""), r#"{"level":"info","ts":1772373600.0,"msg":"serving"}"#);
    assert!(parser.read(starting.as_bytes()).requests.is_empty());
    let batch = parser.read([&CADDY.replace("log.access", "log.error"), CADDY, starting].join("\n").as_bytes());
    assert_eq!((batch.requests.len(), parser.tally.left_out), (1, 2));
    assert_eq!(batch.origins[0].profile.id.to_string(), "cart.example on caddy");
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
    ];
    for (line, outcome) in cases {
        let (_, start, duration, found) = only("", &line);
        assert_eq!((start, duration, found), (750, Some(250), Some(outcome)), "{line}");
    }
    let of_no_queue = [
        INGRESS.replace("\" 200", "\" 101"),
        INGRESS.replace("[shop-cart-80] [] 10.1.0.1:80 12 0.250 200", "[] [] - - - -"),
        ISTIO.replace("outbound|80|v1|cart.shop.svc.cluster.local", "inbound|80||"),
        HAPROXY.replace("cart/s1", "web/<NOSRV>").replace("----", "CR--"),
    ];
    for line in of_no_queue {
        let (batch, tally) = read_with("", &line);
        assert_eq!((batch.requests.len(), tally.left_out, tally.unreadable), (0, 1, 0), "{line}");
    }
}

#[test]
fn attempts_are_counted_from_lists_and_retries_from_repeated_ids() {
    let lists = INGRESS.replace(
        "10.1.0.1:80 12 0.250 200",
        "a:80, b:80, c:80 : d:80 0, 0, 0 : 12 0.1, -, 0.1 : 0.05 504, 502, 302 : 200",
    );
    let request = read_with("", lists).0.requests[0];
    assert_eq!((request.retries, request.retried_timeouts), (2, 1));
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
    assert_eq!(only("", &format!("{INGRESS} 1772373601.123")).1, 873, "the advised $msec is read");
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
    ];
    texts.into_iter().for_each(|text| assert_eq!(only("", text), expected, "{text}"));
    let own = r#"{"at": 1772373601, "t": 5, "a": {"b": {"name": "cart"}, "wait": 250}, "status": "200"}"#;
    assert_eq!(only("fields: {end: at, route: a.b.name, duration: 'a.wait:ms'}", own), expected);

    let (batch, tally) = read_with("", "time,duration\n1772373600,250");
    assert_eq!(batch.requests[0].duration_micros, None);
    assert!(tally.warnings[0].contains("--field duration=duration:ms"), "{tally:?}");
    assert_eq!(only("", "2026-03-01T14:00:00.75Z"), ("all on log".into(), 750, None, None));
}

#[test]
fn bad_lines_are_counted_and_shown_without_secrets_and_hide_no_other() {
    let wild = INGRESS.replace("2026", "2099");
    let cut = INGRESS.replace("a=b", "key=hunter2").replace("95 0.250", "95 soon");
    let lines = [&["\u{1b}[2J", INGRESS, &cut, &wild][..], &[INGRESS; 20]].concat().join("\n");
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
    let shown = tally.complaints().join("\n");
    for part in ["3 lines could not be read", "line 1: ", "line 3: expected a duration", "line 4: its time is far"] {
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
        let mut parser = Parser::new("file".into(), Arc::default(), DEFAULTS.catalog.clone());
        let (batch, tally) = (parser.read(&lines.join(&b'\n')), &parser.tally);
        prop_assert_eq!(batch.requests.len() as u64 + tally.left_out, tally.read);
        prop_assert!((1..=lines.len() as u64).contains(&(tally.read + tally.unreadable)));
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
