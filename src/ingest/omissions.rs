//! The traffic that could not be read or believed, with one example of each kind.

use std::collections::BTreeMap;

use super::counters::Doubt;
use super::preset::Preset;
use crate::model::{Millis, RouteId, Series};

/// What a series that counts requests lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lack {
    Route,
    Status,
    MetricName,
}

#[derive(Debug, Default)]
pub struct Omissions {
    /// By the preset's name.
    unreadable: BTreeMap<(String, Lack), String>,
    /// The first route with each doubt, and when any last had it.
    doubted: BTreeMap<Doubt, (RouteId, Millis)>,
}

impl Omissions {
    pub fn note_unreadable(&mut self, preset: &Preset, series: &Series<'_>, lack: Lack) {
        let name = &preset.name;
        self.unreadable.entry((name.clone(), lack)).or_insert_with(|| match lack {
            Lack::Route => {
                format!(
                    "series such as {series} are left out, as their labels give no route; see gateways.{name}.route"
                )
            }
            Lack::Status => format!(
                "series such as {series} count as neither successes nor failures, as their labels give no known \
                 status; see gateways.{name}.outcomes"
            ),
            Lack::MetricName => {
                let cause = preset.setup.misnamed.as_ref().map_or("", |misnamed| misnamed.cause.trim());
                format!("series such as {series} are left out, as {cause}")
            }
        });
    }

    pub fn note_doubt(&mut self, route: &RouteId, doubt: Doubt, time: Millis) {
        if !doubt.is_routine() {
            self.doubted.entry(doubt).or_insert_with(|| (route.clone(), time)).1 = time;
        }
    }

    pub fn forget_doubts_before(&mut self, time: Millis) {
        self.doubted.retain(|_, (_, last)| *last >= time);
    }

    pub fn unreadable(&self) -> impl Iterator<Item = String> {
        self.unreadable.values().cloned()
    }

    pub fn doubted(&self) -> impl Iterator<Item = String> {
        self.doubted.iter().map(|(doubt, (route, _))| {
            format!(
                "scrapes of routes such as {route} are left out, as {}; `separatrix doctor` lists them",
                doubt.cause()
            )
        })
    }
}
