//! `separatrix analyze`, on logs of a queue that the test simulates for itself.

use std::io::Write;
use std::process::Stdio;

use serde_json::Value;

use crate::support::access_log::{Attempt, START, WORKERS, ingress_nginx, json, simulate};
use crate::support::assert_contains;
use crate::support::process::{Process, run, separatrix};
use crate::support::rows::{self, evidence, parse, state, story, time};
use crate::support::scratch::Scratch;

fn analyze(args: &[&str]) -> Vec<Value> {
    parse(&run(&[&["analyze", "--output=jsonl"], args].concat()).success())
}

#[track_caller]
fn assert_figure(row: &Value, field: &str, expected: f64, tolerance: f64) {
    let found = row[field].as_f64().unwrap_or(f64::NAN);
    assert!((found / expected - 1.0).abs() <= tolerance, "{field} is {found}, not {expected}");
}

/// The mean, the squared coefficient of variation and a quantile, the long way.
fn describe(mut values: Vec<f64>, share: f64) -> (f64, f64, f64) {
    values.sort_by(f64::total_cmp);
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    (
        mean,
        values.iter().map(|value| (value / mean - 1.0).powi(2)).sum::<f64>() / count,
        values[(share * count) as usize],
    )
}

fn assert_gaps(row: &Value, attempts: &[Attempt]) {
    let mut starts: Vec<f64> = attempts.iter().map(|attempt| attempt.start).collect();
    starts.sort_by(f64::total_cmp);
    let (mean, scv, shortest) = describe(starts.windows(2).map(|pair| pair[1] - pair[0]).collect(), 0.05);
    assert_figure(row, "interarrival_seconds", mean, 1e-3);
    assert_figure(row, "arrival_scv", scv, 1e-3);
    assert_figure(row, "min_interarrival_seconds", shortest, 0.02);
}

#[test]
fn the_whole_input_has_exact_figures_for_the_route_and_each_instance() {
    let (all, scratch) = (simulate(500.0, 1), Scratch::new());
    // One instance takes the last tenth of each second, so its arrivals come in bursts.
    let (bursty, other): (Vec<Attempt>, Vec<Attempt>) = all.iter().partition(|attempt| attempt.start.fract() > 0.9);
    let files = [scratch.write("a.jsonl", json(&bursty, "cart")), scratch.write("b.jsonl", json(&other, "cart"))];
    let config = scratch.write("config.yaml", format!("routes: [{{workers: {WORKERS}}}]"));
    let [row] = &analyze(&[&files[0], &files[1], "--window=all", "--config", &config])[..] else {
        panic!("expected one row")
    };

    assert_gaps(row, &all);
    assert_gaps(&row["instances"][0], &bursty);
    assert_gaps(&row["instances"][1], &other);
    assert_eq!((state(row), &row["burstiest_instance"]), ("healthy", &files[0].as_str().into()));
    let (mean, scv, median) = describe(all.iter().map(|attempt| attempt.service).collect(), 0.5);
    assert_figure(row, "service_time_seconds", mean, 1e-3);
    assert_figure(row, "service_scv", scv, 1e-3);
    assert_figure(row, "median_service_time_seconds", median, 0.01);
    assert_figure(row, "utilization", all.len() as f64 / 500.0 * mean / WORKERS as f64, 2e-3);
    assert_eq!(row["estimates"]["min_interarrival_seconds"]["provenance"], "measured");
}

#[test]
fn whole_seconds_still_name_a_storm_and_no_row_knows_the_future() {
    let (all, scratch) = (simulate(900.0, 4), Scratch::new());
    let outcome = run(&["analyze", "--output=jsonl", &scratch.write("access.log", ingress_nginx(&all, "cart"))]);
    assert_contains(&outcome.stderr, "add ` $msec` to the end of log-format-upstream");
    let found = parse(&outcome.success());
    assert_eq!(story(&found), ["unknown", "healthy", "degraded", "sustaining_failure"]);
    let calm = found.iter().find(|row| time(row) == START + 585).unwrap();
    assert_contains(evidence(calm, "coarse_stamps"), "steps of 1 s");
    assert_eq!(calm["estimates"]["arrival_scv"]["provenance"], "inferred");
    assert_figure(found.last().unwrap(), "amplification", 4.0, 0.15);

    let before = all.partition_point(|attempt| attempt.start + attempt.duration < 668.0);
    let cut = analyze(&[&scratch.write("access.log", ingress_nginx(&all[..before], "cart"))]);
    rows::assert_same(&cut[..cut.len() - 1], &found[..cut.len() - 1]);
}

#[test]
fn compression_order_and_pipes_change_nothing() {
    let (log, scratch) = (json(&simulate(300.0, 1), "cart"), Scratch::new());
    let of = |bytes: &[u8]| analyze(&[&scratch.write("access", bytes)]);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(log.as_bytes()).unwrap();
    let (plain, gzip) = (of(log.as_bytes()), gzip.finish().unwrap());
    let newest_first = log.lines().rev().collect::<Vec<_>>().join("\r");
    for variant in [&gzip, &zstd::encode_all(log.as_bytes(), 1).unwrap(), newest_first.as_bytes()] {
        rows::assert_same(&of(variant), &plain);
    }

    let cut_short = run(&["analyze", "--output=jsonl", &scratch.write("access", &gzip[..gzip.len() / 2])]);
    assert_contains(&cut_short.stderr, "damaged or cut short");
    rows::assert_same(&parse(&cut_short.success())[..5], &plain[..5]);

    let (reader, mut writer) = std::io::pipe().unwrap();
    let mut stream = Process::start(separatrix(&["analyze", "-", "--output=jsonl"]).stdin(Stdio::from(reader)));
    writer.write_all(log.as_bytes()).unwrap();
    stream.wait_for("rows while the pipe is open", |stream| stream.stdout().contains("\"arrival_rate\"").then_some(()));
    drop(writer);
    assert_eq!(parse(&stream.finish().success()).last().unwrap()["arrival_scv"], plain.last().unwrap()["arrival_scv"]);
}

#[test]
fn long_lines_wild_times_and_a_flood_of_routes_leave_the_real_route_exact() {
    let (all, scratch) = (simulate(60.0, 1), Scratch::new());
    let noise = |index: usize| match index {
        100 => format!("{}\n", "x".repeat(3 << 20)),
        200 => all[index].as_json(4_000_000_000, "cart"),
        _ => (0..5).map(|copy| all[index].as_json(START, &format!("probe-{index}-{copy}"))).collect(),
    };
    let log: String =
        all.iter().enumerate().map(|(index, attempt)| noise(index) + &attempt.as_json(START, "cart")).collect();
    let outcome = run(&["analyze", &scratch.write("noisy", log), "--window=all", "--output=jsonl"]);
    for part in
        ["2 lines could not be read", "line 601: it is over 1 MiB", "its time is far", "beyond the limit of 5000"]
    {
        assert_contains(&outcome.stderr, part);
    }
    let found = parse(&outcome.success());
    assert!(found.len() <= 5000);
    assert_gaps(&rows::of_route(&found, "cart")[0], &all);
}

#[test]
fn a_missing_stretch_is_no_gap_between_arrivals() {
    let (all, scratch) = (simulate(200.0, 1), Scratch::new());
    let next_day: String = all.iter().map(|attempt| attempt.as_json(START + 86_400, "cart")).collect();
    let outcome =
        run(&["analyze", &scratch.write("two-days", json(&all, "cart") + &next_day), "--window=all", "--output=jsonl"]);
    assert_contains(&outcome.stderr, "taken as missing");
    assert_gaps(&parse(&outcome.success())[0], &all);

    let holed: Vec<Attempt> = all.iter().copied().filter(|one| !(90.0..105.0).contains(&one.start)).collect();
    let [row] = &analyze(&[&scratch.write("holed", json(&holed, "cart")), "--window=all"])[..] else { panic!() };
    assert_figure(row, "arrival_scv", 1.0, 0.05);
    assert_figure(row, "arrival_rate", 45.0, 0.03);
}

#[test]
fn a_log_that_is_given_twice_is_not_twice_the_traffic() {
    let (all, scratch) = (simulate(120.0, 1), Scratch::new());
    let (first, second) = (json(&all[..4000], "cart"), json(&all[2000..], "cart"));
    let outcome =
        run(&["analyze", &scratch.write("a", first), &scratch.write("b", second), "--window=all", "--output=jsonl"]);
    assert_contains(&outcome.stderr, "2000 lines repeat others");
    assert_gaps(&parse(&outcome.success())[0], &all);
}

#[test]
fn an_unusable_log_is_an_error_that_hides_no_other() {
    let scratch = Scratch::new();
    let (good, bad) =
        (scratch.write("good", json(&simulate(20.0, 1), "cart")), scratch.write("bad", "{\"when\": 1772373600}\n"));
    let outcome = run(&["analyze", &good, &bad, &scratch.path("absent")]);
    assert_eq!(outcome.code, Some(1));
    assert_contains(&outcome.stderr, "absent: cannot be read");

    let outcome = run(&["analyze", &good, &bad]);
    assert_eq!((outcome.code, outcome.stdout.contains("cart")), (Some(1), true));
    for part in
        ["bad: 1 of 1 line could not be read", "{\"when\": 1772373600}", "nearest format is JSON", "--field time=NAME"]
    {
        assert_contains(&outcome.stderr, part);
    }
    assert_contains(&run(&["analyze", &bad, "--field=time=when"]).success(), "all ");
    let custom = "192.0.2.1 - - [01/Mar/2026:14:00:00 +0000] shop.example \"GET / HTTP/1.1\" 200 612 0.012 0.011 -\n";
    assert_contains(&run(&["analyze", &scratch.write("custom", custom)]).failure(1), "nearest format is ingress-nginx");
    rows::assert_same(&analyze(&[&good, &good]), &analyze(&[&good]));
    assert_contains(&run(&["analyze", &scratch.write("empty", "")]).failure(1), "no request");
    assert_contains(&run(&["analyze", &good, "--field=durration=x"]).failure(2), "expected one of");
}
