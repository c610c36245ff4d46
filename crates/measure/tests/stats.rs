//! The statistics, against values from tables and worked examples.

use ovir_measure::{Estimate, Ratio};

#[test]
fn the_interval_of_a_median_has_the_ranks_of_the_sign_test() {
    for (count, [low, high]) in
        [(6, [1, 6]), (9, [2, 8]), (10, [2, 9]), (20, [6, 15]), (100, [40, 61]), (1000, [469, 532])]
    {
        let median = Estimate::median((1..=count).rev().map(f64::from).collect());
        assert_eq!(median.value, f64::from(count + 1) / 2.0);
        assert_eq!(median.interval, Some([low, high].map(f64::from)));
    }
}

#[test]
fn zeros_leave_a_mean_finite() {
    let ratio = |(new, old)| Estimate::exact(new).over(Estimate::exact(old));
    let mean = Ratio::mean(&[(0, 0), (0, 16), (2, 0)].map(ratio)).unwrap();
    assert_eq!(mean.to_string(), "0.500×");
    let instant = Estimate::timed(0.0, [0.0, 0.0]);
    assert_eq!(instant.over(instant).to_string(), "~1.000×");
}

#[test]
fn many_programs_show_what_the_noise_of_one_hides() {
    let time = |ms: f64| Estimate::timed(ms, [ms / 1.1, ms * 1.1]);
    let ratio = time(0.9).over(time(1.0));
    assert!(ratio.is_noise());
    assert!(!Ratio::mean(&[ratio; 4]).unwrap().is_noise());
}

#[test]
fn one_percent_is_noise_in_a_time_and_not_in_a_count() {
    let time = |ms: f64| Estimate::timed(ms, [ms, ms]);
    assert!(Ratio::mean(&[time(0.99).over(time(1.0)); 100]).unwrap().is_noise());
    assert!(Estimate::exact(99).over(Estimate::exact(100)).sign().is_lt());
}
