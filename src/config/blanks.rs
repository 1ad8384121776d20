//! Keys that are left without a value, as by a template whose variable is not set.
//!
//! Most such keys are simply not set. But some narrow or protect something, and without a value would do the opposite.

use config::{Value, ValueKind};

use super::yaml::is_blank;

/// Each key, in which `*` stands for any key or item, and what would follow if it were taken as not set.
const NEEDING_A_VALUE: [(&str, &str); 15] = [
    ("routes.*.match.*", "the rule would apply to every route"),
    ("routes.*.match.labels.*", "the rule would apply to the routes that lack it"),
    ("teams.*.match.*", "the team would have others' routes"),
    ("teams.*.match.*.*", "the team would have others' routes"),
    ("web", "anyone could reach the listener"),
    ("web.*", "the listener would go without it"),
    ("web.tls_server_config.*", "the listener would go without it"),
    ("prometheus.tls_config.*", "the connection would go without it"),
    ("prometheus.oauth2.tls_config.*", "the connection would go without it"),
    ("prometheus.proxy_url", "the proxy would be bypassed"),
    ("prometheus.oauth2.proxy_url", "the proxy would be bypassed"),
    ("alertmanager.urls", "no alert would be posted"),
    ("export.figures", "every figure would be exported"),
    ("shard", "this daemon would judge every route"),
    ("gateways.*.enabled", "the preset would be on"),
];

/// The first such key that lacks its value, and what is wrong with that.
pub fn find(tree: &Value) -> Option<(String, String)> {
    NEEDING_A_VALUE.iter().find_map(|(pattern, outcome)| {
        // `null` says that a key is not set, except where it could as well be the name of a route.
        let is_missing = |value: &Value| is_blank(value) || (value.kind == ValueKind::Nil && pattern.contains("match"));
        let key = find_key(tree, &pattern.split('.').collect::<Vec<_>>(), &is_missing)?;
        let fault = format!("has no value, so {outcome}; give it one, or take the key out");
        Some((key.trim_start_matches('.').to_owned(), fault))
    })
}

fn find_key(tree: &Value, pattern: &[&str], is_missing: &impl Fn(&Value) -> bool) -> Option<String> {
    let Some((first, rest)) = pattern.split_first() else { return is_missing(tree).then(String::new) };
    match &tree.kind {
        ValueKind::Table(table) => table
            .iter()
            .filter(|(key, _)| *first == "*" || key == first)
            .find_map(|(key, value)| Some(format!(".{key}{}", find_key(value, rest, is_missing)?))),
        ValueKind::Array(items) if *first == "*" => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| Some(format!("[{index}]{}", find_key(item, rest, is_missing)?))),
        _ => None,
    }
}
