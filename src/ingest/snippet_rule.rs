//! From a series' labels to the form and the names that a snippet for its route takes.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::pattern::{Conditions, Template, Text};
use crate::model::{ConfigHandle, GatewayKind, Series};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SnippetRule {
    #[serde(default)]
    when: Conditions,
    /// The rule fits only a route that has this name, after its namespace.
    route: Option<Template>,
    /// Without it the route gets no snippet.
    format: Option<GatewayKind>,
    #[serde(default)]
    names: BTreeMap<String, Text>,
}

/// By the first rule that fits, and all of whose names can be filled in.
pub fn handle(rules: &[SnippetRule], series: &Series<'_>, short_name: &str) -> Option<ConfigHandle> {
    let apply = |rule: &SnippetRule| {
        let fill = |template: &Template| template.fill(series, &rule.when);
        let is_named = rule.route.as_ref().is_none_or(|name| fill(name).as_deref() == Some(short_name));
        let names = rule.names.iter().map(|(key, Text(text))| Some((key.as_str().into(), fill(text)?.into())));
        (is_named && rule.when.all_match(series)).then(|| Some((rule.format, names.collect::<Option<_>>()?)))?
    };
    let (format, names) = rules.iter().find_map(apply)?;
    Some(ConfigHandle { kind: format?, names })
}
