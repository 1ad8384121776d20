//! The daemon on a whole fleet: `cargo bench --bench fleet`, or `-- PART...` for some of the parts.
//!
//! It needs Linux, `prometheus` and `promtool`. All parts but `soak`, which runs only when named, take 30 minutes.

#![allow(clippy::print_stdout, reason = "the figures are its result")]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a measurement that fails must stop it")]

mod measure;
mod model;
mod pods;
mod rules;
mod shipped;
mod soak;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/main/support/mod.rs"]
mod support;
mod synthetic;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::Command;
use std::time::Instant;

use self::measure::{CONFIG, STEP, cpu_seconds, follow, median, megabytes, peaks, run_to_end};
use self::model::{Fleet, Part};
use self::support::process::separatrix;
use self::support::prometheus::{Prometheus, SHIPPED_RULES};
use self::support::remote_write::RemoteWriter;
use self::support::scratch::Scratch;
use self::support::time::unix_seconds;

const MINUTE_MILLIS: i64 = 60_000;
/// In which every route has its turn for signals, and a third of them for a histogram.
const STEPS_PER_WINDOW: u32 = 20;

/// A real Prometheus that holds the fleet.
fn filled(fleet: Fleet, now: i64, has_recorded: bool) -> Prometheus {
    let prometheus = Prometheus::empty().with_flags(&["--web.enable-remote-write-receiver"]);
    // It reaches into the future, so that no time goes on taking the fleet's samples in.
    let (start, end, mut writer) =
        (now - 32 * MINUTE_MILLIS, now + 12 * MINUTE_MILLIS, RemoteWriter::new(prometheus.address));
    for part in Part::all() {
        fleet.each_series(part, start, end, |labels, samples| writer.add(&part.metric(), labels, samples));
    }
    pods::each_series(
        0..fleet.routes,
        (start, end),
        |_| true,
        |metric, labels, samples| writer.add(metric, labels, samples),
    );
    if has_recorded {
        rules::record(fleet, start, now, &mut writer);
    }
    writer.flush();
    prometheus
}

fn reconfigure(prometheus: &Prometheus, config: &str) {
    prometheus.files.write("prometheus.yaml", config);
    prometheus.process.as_ref().unwrap().signal("HUP");
}

/// All the CPU that the daemon uses or causes, against that of recording rules. Each has a Prometheus of its own, side
/// by side, so that both meet the same machine.
fn cpu() {
    let (fleet, now, scratch) = (Fleet::steady(1_000), 1000 * unix_seconds(), Scratch::new());
    let filling = [false, true].map(|has_recorded| std::thread::spawn(move || filled(fleet, now, has_recorded)));
    let [prometheus, rival] = filling.map(|one| one.join().unwrap());
    let (daemon, seconds) = measure::start(&prometheus.url(), CONFIG, &scratch);
    println!("1,000 routes on Prometheus: first verdicts after {seconds:.1} s");
    let evaluating =
        |file: &str| format!("global: {{evaluation_interval: 15s, scrape_interval: 15s}}\nrule_files: [{file:?}]\n");
    let job =
        format!("{{job_name: separatrix, honor_labels: true, static_configs: [{{targets: ['{}']}}]}}", daemon.address);
    reconfigure(&prometheus, &format!("{}scrape_configs: [{job}]", evaluating(SHIPPED_RULES)));
    reconfigure(&rival, &evaluating(&scratch.write("rules.json", rules::file())));
    // The first scrape and evaluation make their series.
    std::thread::sleep(2 * STEP);

    let server = prometheus.process.as_ref().unwrap();
    let processes = [&daemon.process, server, rival.process.as_ref().unwrap()];
    let (before, started) = (processes.map(cpu_seconds), Instant::now());
    std::thread::sleep(STEPS_PER_WINDOW * STEP);
    let steps = started.elapsed().div_duration_f64(STEP);
    let [own, caused, rules] = [0, 1, 2].map(|side| (cpu_seconds(processes[side]) - before[side]) / steps);
    // Only now, as it scrapes the daemon a second time.
    follow(&daemon, fleet.routes, 1);
    let count = |store: &Prometheus, series: &str| {
        store.query(&format!("count(last_over_time({series}[30s]))"))[0]["value"][1].clone()
    };
    rules::NAMES.iter().for_each(|name| assert_eq!(count(&rival, name), "1000", "{name}"));
    assert_eq!(
        [count(&prometheus, "separatrix_route_utilization"), count(&prometheus, "gateway_state:separatrix_worst:is")],
        ["1000", "1"]
    );
    println!(
        "CPU seconds a step: daemon {own:.3}, its queries, scrapes and rules {caused:.3}, recording rules {rules:.3}: {:.2} of theirs",
        (own + caused) / rules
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
    let parts: [(&str, fn()); 6] = [
        ("cpu", cpu),
        ("rules", shipped::run),
        ("size", size),
        ("churn", churn),
        ("replay", replay),
        ("soak", soak::run),
    ];
    let named: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let Some(unknown) = named.iter().find(|&word| parts.iter().all(|(name, _)| name != word)) {
        panic!("{unknown} is none of {}", parts.map(|(name, _)| name).join(", "));
    }
    let is_chosen = |name: &str| named.iter().any(|word| word == name) || (named.is_empty() && name != "soak");
    parts.into_iter().filter(|(name, _)| is_chosen(name)).for_each(|(_, run)| run());
}
