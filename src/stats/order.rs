//! Quantiles and trimmed means.

/// Linear interpolation between order statistics. `None` for no values.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let position = share * values.len().checked_sub(1)? as f64;
    let index = Some(position as usize).filter(|&index| index < values.len())?;
    let (_, &mut below, larger) = values.select_nth_unstable_by(index, f64::total_cmp);
    let part = position - index as f64;
    let above = if part > 0.0 { larger.iter().copied().reduce(f64::min)? } else { below };
    Some(below + (above - below) * part)
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

/// The mean without this share of the values at each end.
pub fn trimmed_mean(values: &mut [f64], share: f64) -> Option<f64> {
    let cut = (share * values.len() as f64) as usize;
    // A few passes that each move the least and the most to the ends cost less than a sort.
    let mut kept = values;
    for _ in 0..cut {
        let [least, middle @ .., most] = kept else { return None };
        (*least, *most) = (least.min(*most), least.max(*most));
        for value in middle.iter_mut() {
            (*least, *most, *value) = (least.min(*value), most.max(*value), value.max(*least).min(*most));
        }
        kept = middle;
    }
    (!kept.is_empty()).then(|| kept.iter().sum::<f64>() / kept.len() as f64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_trimmed_mean_is_that_of_the_sorted_middle(mut values in prop::collection::vec(-9.0..9.0, 1..50)) {
            let (found, cut) = (trimmed_mean(&mut values.clone(), 0.1).unwrap(), values.len() / 10);
            values.sort_by(f64::total_cmp);
            let middle = &values[cut..values.len() - cut];
            prop_assert!((found - middle.iter().sum::<f64>() / middle.len() as f64).abs() < 1e-9);
        }
    }

    #[test]
    fn quantiles_interpolate() {
        assert_eq!(median([4.0, 1.0, 3.0, 2.0]), Some(2.5));
        assert_eq!(quantile([10.0, 20.0, 30.0], 0.25), Some(15.0));
        assert_eq!(median([]), None);
    }
}
