//! Datasets in memory, and the built-in one.

use elbo::data::{Dataset, FeatureStatistics, ReadOptions};

use crate::support::*;

#[test]
fn statistics_match_a_plain_loop() {
    let (rows, width) = (700, 300);
    let bytes: Vec<u8> = (0..rows * width).map(|at: usize| (at * at % 251) as u8).collect();
    let cells: Vec<f64> = bytes.iter().map(|&byte| if byte == 4 { f64::NAN } else { 1e9 + f64::from(byte) }).collect();
    let table = Dataset::table_f64(&cells, (0..width).map(|at| at.to_string()).collect()).unwrap();
    for dataset in [table, Dataset::pictures(&bytes, 3, 10, 10).unwrap()] {
        let all = values(&dataset);
        for (feature, found) in dataset.statistics().into_iter().enumerate() {
            let present: Vec<f64> = all[feature..].iter().step_by(width).copied().filter(|x| !x.is_nan()).collect();
            let mean = present.iter().sum::<f64>() / present.len() as f64;
            let variance = present.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / present.len() as f64;
            let (min, max) = present.iter().fold((f64::MAX, f64::MIN), |(min, max), &x| (min.min(x), max.max(x)));
            assert_eq!((found.count, found.min, found.max), (present.len(), min, max));
            assert_close(&[found.mean, found.variance], &[mean, variance], 1e-6);
        }
    }
}

#[test]
fn whole_and_binary_features_are_known() {
    let kinds = |dataset: &Dataset| dataset.statistics().iter().map(|s| (s.whole, s.binary)).collect::<Vec<_>>();
    let table = Dataset::table(&[1.0, 1.0, 0.5, f32::NAN, 0.0, 2.0, 1.0, f32::NAN], 4).unwrap();
    assert_eq!(kinds(&table)[..3], [(true, true), (true, false), (false, false)]);
    assert_eq!(table.statistics()[3], FeatureStatistics::default());
    assert_eq!(kinds(&Dataset::pictures(&[0, 0, 255, 1], 1, 1, 2).unwrap()), [(true, true), (false, false)]);
}

#[test]
fn selecting_keeps_rows_labels_and_carried_cells_together() {
    let table = read_with("t.csv", "a,y\n1,p\n2,q\n3,r\n", &labelled("y")).unwrap().select(&[2, 0]);
    assert_eq!((values(&table), carried(&table)), (vec![3.0, 1.0], vec![("y", vec!["r", "p"])]));
    assert_eq!(table.labels().unwrap().of_example, [2, 0]);
    assert!(table.select(&[]).is_empty());
}

#[test]
fn the_fingerprint_sees_values_origin_and_labels() {
    let table = |values: &[f32]| Dataset::table(values, 1).unwrap();
    let with = |names: [&str; 2]| table(&[1.0, 1.0]).with_labels(&names).unwrap();
    let sets = [table(&[1.0, 1.0]), table(&[1.0, 2.0]), table(&[2.0, 2.0]), with(["a", "b"]), with(["b", "a"])];
    let distinct: std::collections::HashSet<u64> = sets.iter().map(Dataset::fingerprint).collect();
    assert_eq!(distinct.len(), sets.len());
    assert_eq!(sets[3].fingerprint(), 6_966_781_335_481_953_050, "saved models could no longer be resumed");
}

#[test]
fn bad_slices_are_refused() {
    assert_fails(Dataset::table(&[1.0; 5], 2), &["5 values"]);
    assert_fails(Dataset::table(&[1.0], 0), &["0 features"]);
    assert_fails(Dataset::table(&[], 2), &["no examples"]);
    assert_fails(Dataset::table(&[1.0, f32::INFINITY], 1), &["example 1", "inf"]);
    assert_fails(Dataset::float_pictures(&[f32::NAN], 1, 1, 1), &["NaN"]);
    assert_fails(Dataset::pictures(&[0; 5], 5, 1, 1), &["1 to 4 channels"]);
    assert_fails(Dataset::table(&[1.0], 1).unwrap().with_labels(&["a", "b"]), &["2 labels for 1"]);
}

#[test]
fn shapes_never_change() {
    let shapes = Dataset::read("shapes", &ReadOptions::default()).unwrap();
    assert_eq!(shapes.labels().unwrap().classes, ["cross", "disc", "ring", "square", "triangle"]);
    assert_eq!((shapes.len(), shapes.fingerprint()), (6000, 0xee6d_436b_0d89_91e9));
    assert_eq!(Dataset::read("shapes", &shaped("8x9x3")).unwrap().form().features(), 8 * 9 * 3);
}
