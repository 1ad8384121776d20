//! A stand-in for a store that holds more than this machine could: it works out each answer when asked.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::io::{BufWriter, Write};

use crate::model::{BUCKETS, Fleet, Labels, MEAN_LATENCY_SECONDS, Part, STATUSES, namespace, route_labels};
use crate::pods;
use crate::support::http::{Request, Server, free_address};

const EXPORTERS: [&str; 3] = ["kube_", "container_cpu_", "hikaricp_connections_"];

pub fn serve(fleet: Fleet) -> Server {
    Server::start_parallel(free_address(), move |request| {
        let (mut out, mut line, mut is_first) =
            (BufWriter::with_capacity(1 << 17, &request.stream), String::new(), true);
        let head = "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n";
        let _ = write!(out, r#"{head}{{"status":"success","data":{{"resultType":"matrix","result":["#);
        answer(fleet, &request, |labels, samples| {
            line.clear();
            line += if std::mem::take(&mut is_first) { r#"{"metric":{"# } else { r#",{"metric":{"# };
            labels.iter().for_each(|(name, value)| line.extend(["\"", name, "\":\"", value, "\","]));
            line += r#""__name__":"m"},"values":["#;
            samples
                .iter()
                .for_each(|(time, value)| write!(line, r#"[{}.{:03},"{value}"],"#, time / 1000, time % 1000).unwrap());
            let _ = write!(out, "{}]}}", line.trim_end_matches(','));
        });
        let _ = out.write_all(b"]}}");
    })
}

/// Knows just the forms of query that the daemon sends about this fleet.
fn answer(fleet: Fleet, request: &Request, mut give: impl FnMut(&Labels, &[(i64, f64)])) -> Option<()> {
    let query = request.parameter("query")?;
    let between = |before: &str, after: &str| Some(query.split_once(before)?.1.split_once(after)?.0);
    let millis = |name: &str| Some(1000 * request.parameter(name)?.parse::<i64>().ok()?);
    let (metric, length) = (between("__name__=\"", "\"")?, 1000 * between("}[", "s]")?.parse::<i64>().ok()?);
    let values = |label: &str| {
        let written = between(&format!(",{label}=~\""), "\"").or(between(&format!(",{label}=\""), "\""));
        written.map(|all| all.split('|').collect::<Vec<_>>())
    };
    let is_asked = |part: &Part| match (part, values("le")) {
        (Part::Bucket(index), Some(bounds)) => bounds.contains(&BUCKETS[*index].0),
        _ => true,
    };
    let end = millis("time").or(millis("end"))?;
    let start = millis("start").unwrap_or(end);
    if EXPORTERS.iter().any(|prefix| metric.starts_with(prefix)) && !query.contains("exported_") {
        let namespaces: Option<HashSet<_>> = values("namespace").map(HashSet::from_iter);
        let routes =
            (0..fleet.routes).filter(|&route| namespaces.as_ref().is_none_or(|all| all.contains(&*namespace(route))));
        pods::each_series(
            routes,
            (end - length, end),
            |name| name == metric,
            |_, labels, samples| give(labels, samples),
        );
    }
    for part in Part::all().filter(|part| part.metric() == metric).filter(is_asked) {
        if !query.starts_with("sum by") {
            fleet.each_series(part, end - length, end, &mut give);
            continue;
        }
        let share = if let Part::Bucket(index) = part { 1.0 - BUCKETS[index].1 } else { MEAN_LATENCY_SECONDS };
        let routes = values("service")?.into_iter().filter_map(|name| name.strip_prefix("app-")?.parse().ok());
        for (route, (status, mean)) in routes.flat_map(|route| STATUSES.map(|status| (route, status))) {
            let times = (start..=end).step_by(length as usize);
            give(
                &route_labels(route, status, part),
                &times.map(|time| (time, 60.0 * mean * share)).collect::<Vec<_>>(),
            );
        }
    }
    Some(())
}
