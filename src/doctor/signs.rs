//! Gateways that seem to be running, but give no routes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::check::{Check, Level};
use crate::ingest::{Catalog, PresetId, Survey};
use crate::model::words::excerpt;
use crate::model::{Sample, Series, Sink};

pub struct Signs {
    catalog: Arc<Catalog>,
    /// The first series that showed each preset's gateway.
    seen: BTreeMap<PresetId, String>,
    /// Whether the store has the daemon's own metrics.
    pub has_own_metrics: bool,
}

impl Signs {
    const OWN_METRIC: &str = "separatrix_build_info";

    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, seen: BTreeMap::new(), has_own_metrics: false }
    }

    pub fn metrics(&self) -> BTreeSet<String> {
        let signs = self.catalog.presets().iter().flat_map(|preset| preset.setup.signs.iter());
        signs.map(|sign| sign.metric.0.clone()).chain([Self::OWN_METRIC.to_owned()]).collect()
    }

    pub(super) fn without_routes(&self, survey: &Survey) -> Vec<Check> {
        let with_routes: BTreeSet<&str> = survey.0.values().map(|seen| seen.profile.preset.as_str()).collect();
        let check = |(&id, sign): (&PresetId, &String)| {
            let preset = Some(&self.catalog.presets()[id]).filter(|preset| !with_routes.contains(&*preset.name))?;
            let finding =
                format!("{} seems to be running, but shows no requests. The sign of it is {sign}.", preset.name);
            Some(Check { fix: preset.setup.requests.clone(), ..Check::new(Level::Warn, finding) })
        };
        self.seen.iter().filter_map(check).collect()
    }
}

impl Sink for Signs {
    fn accept(&mut self, series: &Series<'_>, samples: &[Sample]) -> bool {
        /// Enough to find it by. Other labels may hold addresses with secrets in them.
        const SHOWN: [&str; 4] = ["job", "namespace", "pod", "image"];
        self.has_own_metrics |= series.name == Self::OWN_METRIC;
        for (id, preset) in self.catalog.presets().iter().enumerate() {
            if let Some(last) = samples.last().filter(|_| preset.setup.signs.iter().any(|sign| sign.fits(series))) {
                let mut shown = series.to_canonical();
                shown.labels.retain(|(name, _)| SHOWN.contains(&&**name));
                self.seen.entry(id).or_insert(format!("{} = {}", excerpt(&shown.to_string()), last.value));
            }
        }
        true
    }
}
