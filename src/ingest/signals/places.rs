//! Where a series comes from, under the labels that the usual scrape configurations give it.

use crate::ingest::pattern::find_label;
use crate::model::Series;

pub const NAMESPACE: [&str; 3] = ["namespace", "kubernetes_namespace", "k8s_namespace_name"];
pub const POD: [&str; 3] = ["pod", "kubernetes_pod_name", "k8s_pod_name"];

/// The first of these that is set, or empty.
pub fn first<'a, 'b>(series: &'a Series<'_>, labels: impl IntoIterator<Item = &'b str>) -> &'a str {
    labels.into_iter().find_map(|name| find_label(series, name)).map_or("", |(_, value)| value)
}

/// A hash that stands for a name in a namespace of a scope, so that a look-up allocates nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(u64);

#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    pub scope: &'a str,
    /// Empty outside Kubernetes.
    pub namespace: &'a str,
}

impl<'a> Place<'a> {
    pub fn of(series: &'a Series<'_>, scope_label: &str) -> Self {
        Self { scope: series.label(scope_label).unwrap_or_default(), namespace: first(series, NAMESPACE) }
    }

    pub fn key(self, name: &str) -> Key {
        Key(crate::ingest::fingerprint::hash((self.scope, self.namespace, name)))
    }
}
