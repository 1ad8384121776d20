//! `separatrix model capacity`

use super::figure::{Figure, Series, Show};
use super::numbers::{evenly, precise};
use super::sheet::Sheet;
use crate::model::words::{number, percent, rate};
use crate::theory::capacity::{Answer, LoadKind, Point};

/// A law that is further off than this does not describe the data.
const POOR_FIT: f64 = 0.1;

/// `notes` say how a load test's file was read.
pub fn sheet(answer: &Answer, notes: &[String]) -> Sheet {
    let mut sheet = Sheet::default();
    let (load_name, show): (_, Show) = match answer.load_kind {
        LoadKind::Concurrency => ("concurrency", number),
        LoadKind::OfferedRate => ("offered load", rate),
    };
    let at = |throughput, load| format!("{} at {load_name} {}", rate(throughput), show(load));
    let plan = match answer.knee {
        Some(knee) if rate(knee.throughput) == rate(answer.peak.throughput) => {
            format!("Plan for the knee, {}: more load adds only latency.", rate(knee.throughput))
        }
        Some(knee) => format!(
            "Plan for the knee, {}: the best seen, {}, cannot be held.",
            rate(knee.throughput),
            rate(answer.peak.throughput)
        ),
        None if answer.has_levelled_off => {
            format!("Throughput tops out at {}. The data shows no knee.", rate(answer.peak.throughput))
        }
        None => {
            format!(
                "The capacity is unknown: at {}, the most seen, throughput was still growing with load.",
                rate(answer.peak.throughput)
            )
        }
    };
    let drop = answer
        .capacity_drop_ratio
        .map(|drop| format!(" Once jammed, it serves {} less than that best.", percent(drop)));
    sheet.say(plan + &drop.unwrap_or_default());
    let law = answer.usl.map_or(
        "none: it needs latency or concurrency, at five levels over a factor of two".to_owned(),
        |usl| {
            let verdict = if usl.error_ratio > POOR_FIT { ", which is a poor fit" } else { "" };
            format!(
                "γ = {}, σ = {}, κ = {}; off by {}{verdict}",
                precise(usl.gamma),
                precise(usl.sigma),
                precise(usl.kappa),
                percent(usl.error_ratio)
            )
        },
    );
    let law_peak = answer
        .usl_peak
        .map(|[concurrency, throughput]| format!("{} at concurrency {}", rate(throughput), number(concurrency)));
    let hidden =
        answer.least_visible_drop_ratio.map(|drop| format!("; a drop of under {} would pass for noise", percent(drop)));
    let never_jammed = format!("never seen{}", hidden.unwrap_or_default());
    sheet.facts([
        (
            "Knee",
            answer.knee.map(|knee| {
                format!(
                    "{}, where latency{} climbs",
                    at(knee.throughput, knee.load),
                    if knee.found_by == "variance" { "'s variance" } else { "" }
                )
            }),
        ),
        ("Best seen", Some(at(answer.peak.throughput, answer.peak.load))),
        ("Jammed", Some(answer.jammed_throughput.map_or(never_jammed, rate))),
        ("Scalability law", Some(law)),
        ("Its peak", answer.usl.map(|_| law_peak.unwrap_or("not within the data".to_owned()))),
    ]);

    let is_knee_inferred = answer.knee.is_some_and(|knee| knee.found_by == "latency")
        && answer.free_branch.iter().any(|point| point.latency_seconds.is_none());
    let inferred =
        is_knee_inferred.then_some("Latency is taken as concurrency over throughput, as if users never paused.");
    let remarks: Vec<&str> = notes.iter().map(String::as_str).chain(inferred).collect();
    if !remarks.is_empty() {
        sheet.say(remarks.join(" "));
    }

    let places = |branch: &[Point]| branch.iter().map(|point| [point.load, point.throughput]).collect::<Vec<_>>();
    let ends =
        answer.free_branch.first().zip(answer.free_branch.last()).filter(|_| answer.load_kind == LoadKind::Concurrency);
    let fitted = answer.usl.zip(ends).into_iter().flat_map(|(usl, (first, last))| {
        evenly(first.load, last.load, 100).map(move |load| [load, usl.throughput(load)])
    });
    let series = vec![
        Series::line("scalability law", fitted),
        Series::dots("free", places(&answer.free_branch)),
        Series::dots("jammed", places(&answer.jammed_branch)),
        Series::dots("knee", answer.knee.map(|knee| [knee.load, knee.throughput])),
    ];
    sheet.draw(Figure::curves("Both branches", (load_name, show), ("throughput", rate), None, series));
    sheet
}
