//! The daemon on a whole fleet: `cargo bench --bench fleet`, or `-- PART...` for some of the parts.
//!
//! It needs Linux, `prometheus` and `promtool`. All parts but `soak`, which runs only when named, take 25 minutes.

#![allow(clippy::print_stdout, reason = "the figures are its result")]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a measurement that fails must stop it")]

mod measure;
mod model;
mod pods;
mod rules;
mod soak;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/main/support/mod.rs"]
mod support;
mod synthetic;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::Command;

use self::measure::{CONFIG, cpu_seconds, follow, median, megabytes, peaks, run_to_end};
use self::model::{Fleet, Part, SCRAPE_MILLIS};
use self::support::process::separatrix;
use self::support::prometheus::Prometheus;
use self::support::remote_write::RemoteWriter;
use self::support::scratch::Scratch;
use self::support::time::unix_seconds;

const MINUTE_MILLIS: i64 = 60_000;
/// In which every route has its turn for a histogram.
const STEPS_PER_WINDOW: usize = 20;

/// A real Prometheus that holds the fleet, and the CPU seconds a step of a daemon and of its queries there.
fn watch(fleet: Fleet, now: i64, has_signals: bool) -> (Prometheus, [f64; 2]) {
    let prometheus = Prometheus::empty().with_flags(&["--web.enable-remote-write-receiver"]);
    // It reaches into the future, so that no time goes on taking samples in while queries are measured.
    let (start, end, mut writer) =
        (now - 32 * MINUTE_MILLIS, now + 9 * MINUTE_MILLIS, RemoteWriter::new(prometheus.address));
    for part in Part::all() {
        fleet.each_series(part, start, end, |labels, samples| writer.add(&part.metric(), labels, samples));
    }
    pods::each_series(fleet.routes, start, end, |metric, labels, samples| writer.add(metric, labels, samples));
    rules::record(fleet, start, end, &mut writer);
    writer.flush();

    let (server, scratch) = (prometheus.process.as_ref().unwrap(), Scratch::new());
    let (daemon, seconds) = measure::start(&prometheus.url(), &format!("{CONFIG}signals: {has_signals}"), &scratch);
    println!("1,000 routes on Prometheus, signals {has_signals}: first verdicts after {seconds:.1} s");
    let before = [&daemon.process, server].map(cpu_seconds);
    follow(&daemon, fleet.routes, STEPS_PER_WINDOW);
    let used = |side: usize| (cpu_seconds([&daemon.process, server][side]) - before[side]) / STEPS_PER_WINDOW as f64;
    let used = [used(0), used(1)];
    assert_eq!(daemon.row("team-7/app-150").unwrap()["replicas"]["ready"] == 5.0, has_signals);
    (prometheus, used)
}

/// The daemon's CPU and its queries', with and without signals, against recording rules'.
fn cpu() {
    let (fleet, now, steps) = (Fleet::steady(1_000), 1000 * unix_seconds(), STEPS_PER_WINDOW as f64);
    // Side by side, so that both meet the same machine.
    let watchers = [false, true].map(|has_signals| std::thread::spawn(move || watch(fleet, now, has_signals)));
    let [(_, [_, bare_queries]), (prometheus, [own, queries])] = watchers.map(|one| one.join().unwrap());
    let added = 100.0 * (queries / bare_queries - 1.0);
    println!("signals add {added:.0}% to the {bare_queries:.3} CPU seconds a step that its queries take without them");

    let server = prometheus.process.as_ref().unwrap();
    let before = cpu_seconds(server);
    for time in (0..STEPS_PER_WINDOW as i64).map(|step| (now + step * SCRAPE_MILLIS) / 1000) {
        for rule in rules::expressions() {
            // Counted, so that no result is encoded.
            assert_eq!(prometheus.query_at(time as f64, &format!("count({rule})"))[0]["value"][1], "1000", "{rule}");
        }
    }
    let rules = (cpu_seconds(server) - before) / steps;
    println!(
        "CPU seconds a step: daemon {own:.3}, its queries {queries:.3}, rules {rules:.3}: {:.2} of the rules'",
        (own + queries) / rules
    );

    let before = cpu_seconds(server);
    run_to_end(&mut separatrix(&["plan", "--prometheus", &prometheus.url(), "--from=now-30m"]));
    let (planning, before) = (cpu_seconds(server) - before, cpu_seconds(server));
    for time in (0..30).map(|step| now / 1000 - 300 * (step % 6)) {
        let sum = format!("sum by (controller_class, namespace, service, status) (increase({}[5m]))", model::REQUESTS);
        prometheus.query_at(time as f64, &sum);
    }
    let sums = (cpu_seconds(server) - before) / 5.0;
    println!("plan over 30 minutes: {planning:.1} CPU seconds in the store, of which at most {sums:.2} for its sums");
}

/// Ten times the routes, with a gateway pod replaced every 20 minutes.
fn size() {
    const STEPS: usize = 8;
    let [small, large] = [1_000, 10_000].map(|routes| {
        let (server, scratch) = (synthetic::serve(Fleet { routes, pod_scrapes: 240 }), Scratch::new());
        // An hour fills the page's charts.
        let (daemon, _) = measure::start(&server.url(), &format!("{CONFIG}backfill: 1h"), &scratch);
        let before = cpu_seconds(&daemon.process);
        let step = follow(&daemon, routes, STEPS);
        let cpu = (cpu_seconds(&daemon.process) - before) / STEPS as f64;
        ["/", "/api/v1/verdicts"].iter().for_each(|path| drop(daemon.page(path)));
        let peak = megabytes(&daemon.process, "VmHWM").unwrap();
        println!("{routes} routes: engine {:.0} ms and {cpu:.3} CPU seconds a step, {peak:.0} MB at most", 1e3 * step);
        [step, cpu, peak]
    });
    let [step, cpu, peak] = [0, 1, 2].map(|index| large[index] / small[index]);
    println!(
        "ten times the routes: {step:.1} times the engine's time, {cpu:.1} times the CPU, {peak:.1} times the memory"
    );
}

/// A week in which a gateway pod is replaced every 20 minutes. The same code reads and judges as in the daemon.
fn churn() {
    let (server, scratch) = (synthetic::serve(Fleet { routes: 100, pod_scrapes: 240 }), Scratch::new());
    let flags = ["--prometheus", &server.url(), "--from", "now-7d", "--config", &scratch.write("config.yaml", CONFIG)];
    let (_, sizes) = run_to_end(separatrix(&["replay"]).args(flags));
    println!("100 routes through a week of churn, MB at most on each day: {}", peaks(&sizes, 7));
}

fn replay() {
    let (scratch, fleet, end) = (Scratch::new(), Fleet::steady(50), 1_800_000_000_000);
    let (path, config) = (scratch.path("fleet.om"), scratch.write("config.yaml", CONFIG));
    let mut out = BufWriter::new(File::create(&path).unwrap());
    for (part, metric) in Part::all().map(|part| (part, part.metric())) {
        fleet.each_series(part, end - 60 * MINUTE_MILLIS, end, |labels, samples| {
            let labels = labels.iter().map(|(name, value)| format!("{name}={value:?}")).collect::<Vec<_>>().join(",");
            for (time, value) in samples {
                writeln!(out, "{metric}{{{labels}}} {value} {}", *time as f64 / 1e3).unwrap();
            }
        });
    }
    out.write_all(b"# EOF\n").and_then(|()| out.flush()).unwrap();
    let time = |command: &mut Command| median((0..3).map(|_| run_to_end(command).0).collect());
    let ours = time(&mut separatrix(&["replay", "--input", &path, "--config", &config, "--output", "jsonl"]));
    let theirs = time(Command::new("promtool").args([
        "tsdb",
        "create-blocks-from",
        "openmetrics",
        &path,
        &scratch.path("data"),
    ]));
    let megabytes = out.get_ref().metadata().unwrap().len() / 1_000_000;
    println!(
        "{megabytes} MB recording: replay {ours:.2} s, promtool {theirs:.2} s, {:.1} times as long",
        theirs / ours
    );
}

fn main() {
    let parts: [(&str, fn()); 5] =
        [("cpu", cpu), ("size", size), ("churn", churn), ("replay", replay), ("soak", soak::run)];
    let named: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let Some(unknown) = named.iter().find(|&word| parts.iter().all(|(name, _)| name != word)) {
        panic!("{unknown} is none of {}", parts.map(|(name, _)| name).join(", "));
    }
    let is_chosen = |name: &str| named.iter().any(|word| word == name) || (named.is_empty() && name != "soak");
    parts.into_iter().filter(|(name, _)| is_chosen(name)).for_each(|(_, run)| run());
}
