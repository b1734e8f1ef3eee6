//! The selection rules, one function each, on tensors of `[words]` or `[words, tags]`.

use dsner_corpus::TagSet;
use dsner_device::Compute;
use tch::{Kind, Tensor};

use crate::tagging::UNKNOWN;

/// Eq. 1: the variance, over K dropout passes `[K, words, tags]`, of the pseudo-label's probability.
pub fn uncertainty(passes: &Tensor, labels: &Tensor) -> Tensor {
    let labels = labels
        .view([1, -1, 1])
        .expand([passes.size()[0], -1, 1], false);
    passes
        .gather(2, &labels, false)
        .squeeze_dim(2)
        .var_dim(0, false, false)
}

/// Eq. 2: each word's likeliest label, and its probability as the confidence.
pub fn pseudo_label(probabilities: &Tensor) -> (Tensor, Tensor) {
    let (confidence, labels) = probabilities.max_dim(-1, false);
    (labels, confidence)
}

/// Eq. 3, first half: s_co > σ_co.
pub fn is_confident(confidence: &Tensor, threshold: f64) -> Tensor {
    confidence.gt(threshold)
}

/// Eq. 3, second half: s_un < σ_ua.
pub fn is_certain(uncertainty: &Tensor, threshold: f64) -> Tensor {
    uncertainty.lt(threshold)
}

/// Whether each pseudo-label equals the word's current label. An unknown one agrees with any.
pub fn agrees(labels: &Tensor, current: &Tensor) -> Tensor {
    labels.eq_tensor(current).logical_or(&current.eq(UNKNOWN))
}

/// `[tags]`: a group id for each tag, which is 0 for O and one for each type.
pub fn type_groups(tags: &TagSet, compute: Compute) -> Tensor {
    let group = |id| TagSet::type_index(id).map_or(0, |index| index as i64 + 1);
    compute.upload(&(0..tags.len()).map(group).collect::<Vec<_>>())
}

/// Algorithm 1, line 9: in each group, the fewest smallest-loss words that make up at least
/// `share` of it. Group ids are below `group_count`. Ties go to the earlier word.
pub fn smallest_losses(losses: &Tensor, groups: &Tensor, group_count: i64, share: f64) -> Tensor {
    let order = losses.argsort_stable(true, 0, false);
    let groups = groups.index_select(0, &order);
    // Running down the words from the smallest loss, count each group's members so far.
    let seen = one_hot(&groups, group_count).cumsum(0, Kind::Float);
    let rank = seen.gather(1, &groups.unsqueeze(1), false).squeeze_dim(1) - 1;
    let size = seen.select(0, -1).index_select(0, &groups);
    // The margin keeps 0.3 × 10 from rounding up to a fourth word.
    let chosen = rank.lt_tensor(&(size * share - 1e-3));
    chosen.zeros_like().scatter(0, &order, &chosen)
}

/// BOND's soft labels: each probability squared, over its class's mean probability in the batch,
/// renormalised. `passes` may carry a leading dimension; the means come from `batch`.
pub fn sharpen(passes: &Tensor, batch: &Tensor) -> Tensor {
    let scores = passes.square() / batch.mean_dim(0, false, Kind::Float).clamp_min(1e-12);
    &scores / scores.sum_dim_intlist(-1, true, Kind::Float)
}

/// Unlike libtorch's, this never checks the ids on the host. An id out of range gives zeros.
pub fn one_hot(ids: &Tensor, count: i64) -> Tensor {
    ids.unsqueeze(-1)
        .eq_tensor(&Tensor::arange(count, (Kind::Int64, ids.device())))
        .to_kind(Kind::Float)
}

#[cfg(test)]
mod tests {
    use super::*;
    use dsner_device::download;

    fn floats(values: &[f32]) -> Tensor {
        Tensor::from_slice(values)
    }

    #[test]
    fn equation_1_is_the_variance_of_the_pseudo_labels_probability() {
        // Label 0 of the first word gets 0.9 then 0.5: mean 0.7, variance 0.04.
        let passes = floats(&[0.9, 0.1, 0.2, 0.8, 0.5, 0.5, 0.2, 0.8]).view([2, 2, 2]);
        let variance = uncertainty(&passes, &Tensor::from_slice(&[0i64, 1]));
        assert!(variance.allclose(&floats(&[0.04, 0.0]), 0.0, 1e-7, false));
    }

    #[test]
    fn equation_2_takes_the_likeliest_label() {
        let (labels, confidence) =
            pseudo_label(&Tensor::from_slice2(&[[0.25f32, 0.75], [0.6, 0.4]]));
        assert_eq!(
            (download::<i64>(&labels), download::<f32>(&confidence)),
            (vec![1, 0], vec![0.75, 0.6])
        );
    }

    #[test]
    fn equation_3_is_strict_on_both_sides() {
        assert_eq!(
            download::<i64>(&is_confident(&floats(&[0.5, 0.75, 0.8]), 0.75)),
            [0, 0, 1]
        );
        assert_eq!(
            download::<i64>(&is_certain(&floats(&[0.1, 0.25, 0.3]), 0.25)),
            [1, 0, 0]
        );
    }

    #[test]
    fn an_unknown_label_agrees_with_anything() {
        let agreed = agrees(
            &Tensor::from_slice(&[1i64, 1, 1]),
            &Tensor::from_slice(&[1i64, 0, -1]),
        );
        assert_eq!(download::<i64>(&agreed), [1, 0, 1]);
    }

    #[test]
    fn small_losses_are_counted_within_each_group() {
        let losses = floats(&[0.3, 9.0, 0.1, 0.2, 8.0, 0.4]);
        let groups = Tensor::from_slice(&[0i64, 2, 0, 0, 2, 0]);
        let chosen = |share| download::<i64>(&smallest_losses(&losses, &groups, 3, share));
        assert_eq!(chosen(0.0), [0; 6]);
        assert_eq!(chosen(0.25), [0, 0, 1, 0, 1, 0]);
        assert_eq!(chosen(0.3), [0, 0, 1, 1, 1, 0]);
        assert_eq!(chosen(1.0), [1; 6]);
    }

    #[test]
    fn sharpening_favours_the_rare_class() {
        // Class means 0.75 and 0.25, so the undecided word becomes 1/3 : 1.
        let batch = Tensor::from_slice2(&[[0.5f32, 0.5], [1.0, 0.0]]);
        let expected = Tensor::from_slice2(&[[0.25f32, 0.75], [1.0, 0.0]]);
        assert!(sharpen(&batch, &batch).allclose(&expected, 0.0, 1e-6, false));
    }
}
