//! Labels from Kubernetes.

use super::*;
use crate::model::{AlertKind, RouteSettings};

fn label(ingest: &mut Ingest, metric: &str, labels: &[(&str, &str)], scrape: usize) {
    push(ingest, metric, labels, &[vec![GAP; scrape], vec![1.0]].concat());
}

/// The settings of `shop/cart`, if they have just changed.
fn relabelled(ingest: &mut Ingest) -> Option<RouteSettings> {
    let mut changed = None;
    ingest.forget_before(0);
    ingest.drain(1000 * SCRAPE, |news| {
        if let News::Relabelled { route } = news {
            changed = Some(route.settings.clone());
        }
    });
    changed
}

#[test]
fn the_nearest_object_names_the_owner_and_rules_follow_its_labels() {
    let yaml =
        "kubernetes_labels: [team, tier]\nroutes: [{match: {labels: {tier: batch}}, alerts: {SeparatrixOutage: off}}]";
    let ingest = &mut ingest(yaml);
    push(ingest, COUNTER, &[("status", "200")], &[0.0, 5.0]);
    label(ingest, "kube_service_labels", &[("service", "other"), ("label_team", "elsewhere")], 0);
    assert_eq!(relabelled(ingest), None);

    label(ingest, "kube_namespace_labels", &[("label_team", "retail"), ("label_tier", "batch"), ("label_x", "y")], 0);
    let settings = relabelled(ingest).unwrap();
    assert_eq!(settings.labels.values().collect::<Vec<_>>(), ["retail", "batch"]);
    assert!(!settings.raises(AlertKind::Outage));

    // Scraped without `honor_labels`, and with its old labels still in the range.
    for (team, scrape) in [("carts", 2), ("former", 1)] {
        let labels = [("service", "kube-state-metrics"), ("exported_service", "cart"), ("label_team", team)];
        label(ingest, "kube_service_labels", &labels, scrape);
    }
    assert_eq!(relabelled(ingest).unwrap().labels["team"], "carts");

    label(ingest, "kube_namespace_labels", &[("cluster", "another"), ("label_team", "retail")], 200);
    assert_eq!(relabelled(ingest), None, "this cluster's exporter may only be down");

    ingest.restart_with(ingest.catalog().clone());
    push(ingest, COUNTER, &[("status", "200")], &[0.0, 5.0]);
    label(ingest, "kube_namespace_labels", &[("label_team", "retail")], 200);
    assert_eq!(relabelled(ingest).unwrap().labels.values().collect::<Vec<_>>(), ["retail"], "the rest were taken off");
}
