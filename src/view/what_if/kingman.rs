//! `separatrix model kingman`

use super::figure::{Figure, Series};
use super::numbers::evenly;
use super::sheet::Sheet;
use crate::model::words::{duration, percent, rate};
use crate::theory::kingman::{Answer, Question};

pub fn sheet(question: &Question, answer: &Answer) -> Sheet {
    let (mut sheet, red) = (Sheet::default(), answer.red_zone_utilization);
    let place = match answer.is_in_red_zone {
        _ if red == 0.0 => "Over 1% would time out with no queue at all: the timeout is too short.".to_owned(),
        true => {
            format!("It is in the red zone: cut {} of its traffic, or add workers.", percent(-answer.headroom_ratio))
        }
        false => format!("Traffic can grow {} before the red zone.", percent(answer.headroom_ratio)),
    };
    sheet.say(format!(
        "At ρ = {:.2} a request waits {} on average. {place}",
        answer.utilization,
        duration((answer.queue_wait_seconds * 1e6).round() / 1e6)
    ));
    let because =
        if answer.timeout_share.is_some() { "under 1% time out" } else { "the wait is under 5.7 service times" };
    let if_all_retry = format!(
        "ρ = {:.2}{}",
        answer.storm_utilization,
        if answer.storm_utilization >= 1.0 { ", so a storm could last" } else { "" }
    );
    sheet.facts([
        ("Capacity", Some(rate(answer.capacity_rate))),
        ("Erlang's chance of waiting", Some(percent(answer.wait_probability))),
        ("Mean latency", Some(duration(answer.latency_seconds))),
        ("Requests that time out", answer.timeout_share.map(percent)),
        (
            "Red zone",
            (red > 0.0)
                .then_some(format!("from ρ = {red:.2}, or {}; until then {because}", rate(red * answer.capacity_rate))),
        ),
        ("If every attempt were made", (question.attempts > 1.0).then_some(if_all_retry)),
    ]);
    let curve = |low, high| evenly(low, high, 100).map(|utilization| [utilization, question.wait_seconds(utilization)]);
    let series = vec![
        Series::line("safe", curve(0.0, red)),
        Series::line("red zone", curve(red, 0.999)),
        Series::dots("now", [[answer.utilization, answer.queue_wait_seconds]]),
    ];
    let top = 3.0 * question.wait_seconds(red).max(answer.queue_wait_seconds);
    sheet.draw(Figure::curves(
        "The wait as load grows",
        ("utilization", percent),
        ("mean wait", duration),
        Some(top),
        series,
    ));
    sheet
}
