//! Asks for a metric in parts, by the values of one label, when all at once is too much.
//!
//! A part that is refused is halved. The largest part that was answered sets the size for the next queries, so a limit
//! is found once and not at every step. A value that is refused even alone is left out, and hides no other.

use std::collections::BTreeSet;

use crate::model::time::MINUTE;
use crate::model::words::excerpt;
use crate::model::{Choice, Matcher, Millis, Span};
use crate::source::error::SourceError;
use crate::source::history::History;

/// In one matcher. Two such, escaped, stay under the 16 kB of query that VictoriaMetrics takes by default.
const MOST_VALUES: usize = 500;
const MOST_BYTES: usize = 6_000;
/// Enough to halve the largest part down to one value, and try its neighbours. Past that, size is not the trouble.
const MAX_REFUSALS_IN_A_ROW: usize = 12;
/// Each costs a refused query at every step.
const MAX_OVERSIZED: usize = 8;
/// A limit is taken to stand for this long.
const LIMIT_LIFETIME: Millis = 30 * MINUTE;

/// What one kind of query has run into.
#[derive(Clone, Debug, Default)]
pub struct Splitter {
    /// Since when, and the values that one query may name.
    limit: Option<(Millis, usize)>,
    label: Option<String>,
    oversized: BTreeSet<String>,
}

impl Splitter {
    pub async fn fetch(
        &mut self,
        store: &impl History,
        choice: &Choice,
        span: Span,
        mut ask: impl AsyncFnMut(&[Matcher]) -> Result<(), SourceError>,
    ) -> Result<(), SourceError> {
        if self.limit.is_some_and(|(since, _)| (span.end - since).abs() > LIMIT_LIFETIME) {
            *self = Self::default();
        }
        let mut matchers = choice.matchers.clone();
        let names_routes = |matcher: &Matcher| choice.route_labels.contains(&matcher.label);
        if !matchers.iter().any(names_routes) {
            let refusal = match self.limit {
                Some(_) => None,
                None => match ask(&matchers).await {
                    Err(refusal @ SourceError::TooLarge(_)) => Some(refusal),
                    outcome => return outcome,
                },
            };
            match (self.list(store, choice, span).await?, refusal) {
                (Some(all), None) => matchers.push(all),
                (Some(all), Some(_)) => {
                    self.limit = Some((span.end, all.values.len().div_ceil(2)));
                    matchers.push(all);
                }
                (None, Some(refusal)) => return Err(refusal),
                (None, None) => return ask(&matchers).await,
            }
        }
        matchers.sort_by_key(|matcher| (names_routes(matcher), matcher.values.len()));
        let Some(widest) = matchers.pop() else { return Ok(()) };
        // The others only narrow the answer, and a store may return more than was asked.
        matchers
            .retain(|matcher| !names_routes(matcher) || fits(&matcher.values.iter().collect::<Vec<_>>(), MOST_VALUES));
        self.ask_in_parts(matchers, &widest, span, ask).await
    }

    async fn ask_in_parts(
        &mut self,
        mut matchers: Vec<Matcher>,
        widest: &Matcher,
        span: Span,
        mut ask: impl AsyncFnMut(&[Matcher]) -> Result<(), SourceError>,
    ) -> Result<(), SourceError> {
        let (alone, together): (Vec<_>, Vec<_>) =
            widest.values.iter().partition(|&value| self.oversized.contains(value));
        let mut parts: Vec<&[&String]> =
            alone.chunks(1).chain([&together[..]]).filter(|part| !part.is_empty()).collect();
        let mut most = self.limit.map_or(MOST_VALUES, |(_, most)| most.min(MOST_VALUES));
        let (mut oversized, mut refusal, mut refusals_in_a_row) = (BTreeSet::new(), None, 0);
        let (mut largest_answered, mut was_halved) = (0, false);
        while let Some(part) = parts.pop() {
            let (first, second) = part.split_at(part.len() / 2);
            if part.len() > 1 && !fits(part, most) {
                parts.extend([second, first]);
                continue;
            }
            matchers.push(Matcher { label: widest.label.clone(), values: part.iter().copied().cloned().collect() });
            match ask(&matchers).await {
                Ok(()) => (largest_answered, refusals_in_a_row) = (largest_answered.max(part.len()), 0),
                Err(SourceError::TooLarge(said)) => {
                    refusals_in_a_row += 1;
                    if refusals_in_a_row >= MAX_REFUSALS_IN_A_ROW || oversized.len() >= MAX_OVERSIZED {
                        *self = Self::default();
                        return Err(SourceError::TooLarge(said));
                    }
                    match part {
                        [only] => drop(oversized.insert((*only).clone())),
                        _ => parts.extend([second, first]),
                    }
                    // One refusal may be one huge route's. Another, after an answer, is a limit.
                    if was_halved
                        && largest_answered > 1
                        && refusals_in_a_row == 1
                        && part.len() <= 2 * largest_answered + 1
                    {
                        most = largest_answered;
                    }
                    (was_halved, refusal) = (was_halved || part.len() > 1, Some(said));
                }
                Err(error) => return Err(error),
            }
            matchers.pop();
        }
        if was_halved && largest_answered > 0 {
            self.limit = Some((span.end, largest_answered));
        }
        self.oversized = oversized;
        match refusal.zip(self.oversized.first()) {
            None => Ok(()),
            Some((said, value)) => Err(SourceError::Incomplete(
                format!("series with {}={:?} are left out: {said}", widest.label, excerpt(value)),
                self.oversized.iter().map(|value| (widest.label.clone(), value.clone())).collect(),
            )),
        }
    }

    /// Anew each time, or a new route would be read from some metrics only. `None` if no label tells the series apart.
    async fn list(
        &mut self,
        store: &impl History,
        choice: &Choice,
        span: Span,
    ) -> Result<Option<Matcher>, SourceError> {
        let labels = if self.label.is_some() { self.label.as_slice() } else { &choice.route_labels };
        let all = most_varied(store, std::slice::from_ref(&choice.metric), labels, span).await?;
        self.label = all.as_ref().map(|all| all.label.clone());
        Ok(all)
    }
}

fn fits(values: &[&String], most: usize) -> bool {
    values.len() <= most && values.iter().map(|value| value.len() + 1).sum::<usize>() <= MOST_BYTES
}

/// Of these labels, the one with most values on these metrics: a matcher that all their series satisfy.
pub async fn most_varied(
    store: &impl History,
    metrics: &[String],
    labels: &[String],
    span: Span,
) -> Result<Option<Matcher>, SourceError> {
    let mut best: Option<Matcher> = None;
    for label in labels {
        let mut values = BTreeSet::from([String::new()]);
        for metric in metrics {
            values.append(&mut store.label_values(metric, label, span).await?);
        }
        if values.len() > best.as_ref().map_or(1, |best| best.values.len()) {
            best = Some(Matcher { label: label.clone(), values });
        }
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::model::{Selector, Sink};

    const ROUTES: usize = 1000;

    struct Listing;

    impl History for Listing {
        async fn fetch(&self, _: &[Selector], _: Span, _: Millis, _: &mut dyn Sink) -> Result<(), SourceError> {
            unreachable!()
        }

        async fn label_values(&self, _: &str, label: &str, _: Span) -> Result<BTreeSet<String>, SourceError> {
            Ok((0..if label == "service" { ROUTES } else { 3 }).map(|number| number.to_string()).collect())
        }
    }

    /// The outcome, the values that were answered, and the number of refusals.
    fn fetch(
        splitter: &mut Splitter,
        answers: impl Fn(&BTreeSet<String>) -> bool,
    ) -> (Result<(), SourceError>, usize, usize) {
        let choice = Choice { route_labels: vec!["namespace".into(), "service".into()], ..Choice::default() };
        let (mut answered, mut refusals) = (Vec::new(), 0);
        let ask = async |matchers: &[Matcher]| {
            let part = matchers.last().filter(|part| answers(&part.values));
            refusals += usize::from(part.is_none());
            answered.extend(part.ok_or(SourceError::TooLarge("too many".into()))?.values.clone());
            Ok(())
        };
        let outcome = splitter.fetch(&Listing, &choice, Span::new(0, 1), ask).now_or_never().unwrap();
        assert_eq!(answered.iter().collect::<BTreeSet<_>>().len(), answered.len(), "no value is asked for twice");
        (outcome, answered.len(), refusals)
    }

    #[test]
    fn a_limit_is_found_once() {
        let (mut splitter, answers) = (Splitter::default(), |part: &BTreeSet<String>| part.len() <= 40);
        let (outcome, answered, refusals) = fetch(&mut splitter, answers);
        assert_eq!((outcome, answered), (Ok(()), ROUTES + 1));
        assert!(refusals <= 6, "{refusals}");
        assert_eq!(fetch(&mut splitter, answers), (Ok(()), ROUTES + 1, 0));
    }

    #[test]
    fn one_huge_route_hides_no_other() {
        for huge in ["0", "417", "999"] {
            let (mut splitter, answers) = (Splitter::default(), |part: &BTreeSet<String>| !part.contains(huge));
            for most_refusals in [11, 1] {
                let (outcome, answered, refusals) = fetch(&mut splitter, answers);
                assert!(matches!(outcome, Err(SourceError::Incomplete(said, _)) if said.contains(huge)));
                assert!(answered == ROUTES && refusals <= most_refusals, "{answered} {refusals}");
            }
            assert!(splitter.limit.unwrap().1 > 100, "{splitter:?}");
        }
    }

    #[test]
    fn a_server_that_refuses_everything_is_soon_left_alone() {
        let mut splitter = Splitter::default();
        let (outcome, _, refusals) = fetch(&mut splitter, |_| false);
        assert_eq!((outcome, refusals), (Err(SourceError::TooLarge("too many".into())), 1 + MAX_REFUSALS_IN_A_ROW));
        assert!(splitter.limit.is_none());
    }
}
