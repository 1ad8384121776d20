//! What a server's own words say. Statuses cannot tell a limit from other failures, nor warnings a note from a loss.

use std::sync::LazyLock;

use regex::Regex;

static QUOTED: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*""#).ok());

/// VictoriaMetrics repeats the query first, which would crowd the cause out of an excerpt.
pub fn without_query(error: &str) -> String {
    let shorten = |quoted: &regex::Captures<'_>| if quoted[0].contains('{') { "…" } else { &quoted[0] }.to_owned();
    QUOTED.as_ref().map_or(error.into(), |quoted| quoted.replace_all(error, shorten)).into_owned()
}

/// Whether asking for less may work. Names in quotes are users' words, and not the server's.
pub fn is_size(error: &str) -> bool {
    const SIGNS: &[&str] =
        &["too many", "too large", "too long", "larger than", "exceed", "limit", "more than", "not enough memory"];
    const OTHER_CAUSES: &[&str] = &[
        "deadline",
        "timeout exceeded",
        "i/o timeout",
        "timed out",
        "concurren",
        "rate limit",
        "too old",
        "open files",
        "unhealthy",
        "outstanding",
    ];
    let error = QUOTED.as_ref().map_or(error.into(), |quoted| quoted.replace_all(error, "")).to_lowercase();
    SIGNS.iter().any(|sign| error.contains(sign)) && !OTHER_CAUSES.iter().any(|cause| error.contains(cause))
}

/// Whether a warning is about the query or says that there is nothing, and not that a part of the store was missed.
pub fn is_remark(warning: &str) -> bool {
    ["PromQL info", "PromQL warning", "annotations omitted", "No StoreAPIs matched"]
        .iter()
        .any(|sign| warning.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_told_from_other_failures_whatever_the_routes_are_called() {
        let limits = [
            "query processing would load too many samples into memory in query execution",
            "the query exceeded the maximum number of series (limit: 1 series) (err-mimir-max-series-per-query)",
            "rpc error: code = ResourceExhausted desc = grpc: received message larger than max",
            r#"error for query="{__name__=\"rq_per_try_timeout\",a=\"concurrent\"}": the number of matching timeseries exceeds 45"#,
        ];
        let others = [
            "query timed out in expression evaluation",
            "context deadline exceeded",
            "too many unhealthy instances in the ring",
            r#"error for query="{service=\"ratelimit\"}": connection refused"#,
        ];
        assert_eq!((limits.map(is_size), others.map(is_size)), ([true; 4], [false; 4]));
        assert_eq!(without_query(others[3]), "error for query=…: connection refused");
    }
}
