//! Medians, ratios and geometric means, with their 95% confidence intervals.
//!
//! Timings have a long upper tail, so a time is the median of its samples, and its interval is a
//! pair of those samples, which assumes nothing of their distribution. Ratios and means are sums of
//! logarithms, whose errors are taken to be independent and so add in squares.

use std::fmt;

/// With fewer, not even the least and the greatest enclose the median 95 times in 100.
pub const FEWEST_SAMPLES: usize = 6;
/// Where code lies in memory moves its time by about this much, in all samples alike.
const NOISE_FLOOR: f64 = 0.02;
/// The greatest factor, up or down, with which one program counts in a mean. One whose work is
/// folded away may gain a million, and would outweigh all the others together.
pub(crate) const GREATEST_FACTOR: f64 = 5.0;
/// A nanosecond.
const LEAST_MS: f64 = 1e-6;

/// A count, or a time in milliseconds.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Estimate {
    pub value: f64,
    /// `None` for a count, which is exact.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    pub fn exact(count: u64) -> Self {
        Self { value: count as f64, interval: None }
    }

    pub fn timed(ms: f64, [low, high]: [f64; 2]) -> Self {
        let value = ms.max(LEAST_MS);
        Self { value, interval: Some([low.clamp(LEAST_MS, value), high.max(value)]) }
    }

    /// The median of one to a thousand times, to the nanosecond.
    pub fn median(mut ms: Vec<f64>) -> Self {
        ms.sort_by(f64::total_cmp);
        let (last, outside) = (ms.len() - 1, outside_interval(ms.len()));
        let rounded = |ms: f64| (ms * 1e6).round() / 1e6;
        let middle = ms[last / 2].midpoint(ms[ms.len() / 2]);
        Self::timed(rounded(middle), [ms[outside], ms[last - outside]].map(rounded))
    }

    /// A count of 0 stands as 1, so that every ratio has a logarithm.
    pub fn over(self, base: Self) -> Ratio {
        let log = |it: Self| if it.interval.is_some() { it.value } else { it.value.max(1.0) }.ln();
        let errors = |it: Self| Some(it.interval?.map(|end| (end / it.value).ln().abs()));
        let errors = errors(self).zip(errors(base));
        let errors = errors.map(|(own, base)| [own[0].hypot(base[1]), own[1].hypot(base[0])]);
        Ratio { log: log(self) - log(base), errors }
    }
}

/// How many of `count` sorted samples, at each end, lie outside the interval of their median.
fn outside_interval(count: usize) -> usize {
    // How many samples fall below the true median is binomial.
    let mut exactly = 0.5_f64.powi(count as i32);
    let (mut at_most, mut below) = (exactly, 0);
    loop {
        exactly *= (count - below) as f64 / (below + 1) as f64;
        at_most += exactly;
        if at_most > 0.025 {
            return below;
        }
        below += 1;
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Ratio {
    log: f64,
    /// How far the logarithm may be lower, and higher.
    errors: Option<[f64; 2]>,
}

impl Ratio {
    /// The geometric mean, if there are any.
    pub fn mean(ratios: &[Self]) -> Option<Self> {
        let count = ratios.len() as f64;
        let error = |side: usize| {
            let errors = ratios.iter().filter_map(|it| Some(it.errors?[side]));
            errors.fold(0.0, f64::hypot) / count
        };
        let errors = ratios.first()?.errors.map(|_| [error(0), error(1)]);
        Some(Self { log: ratios.iter().map(|it| it.log).sum::<f64>() / count, errors })
    }

    /// The same, but no further from 1 than [`GREATEST_FACTOR`].
    pub(crate) fn bounded(self) -> Self {
        let bound = GREATEST_FACTOR.ln();
        Self { log: self.log.clamp(-bound, bound), ..self }
    }

    pub fn value(self) -> f64 {
        self.log.exp()
    }

    /// `None` for a ratio of counts.
    pub fn interval(self) -> Option<[f64; 2]> {
        let [down, up] = self.errors?.map(|error| error.max(NOISE_FLOOR));
        Some([(self.log - down).exp(), (self.log + up).exp()])
    }

    pub fn is_noise(self) -> bool {
        self.interval().is_some_and(|[low, high]| (low..=high).contains(&1.0))
    }

    /// How it compares with 1. One that is within noise is equal.
    pub fn sign(self) -> std::cmp::Ordering {
        if self.is_noise() { 0.0 } else { self.log }.total_cmp(&0.0)
    }

    /// Its interval in words.
    pub(crate) fn certainty(self) -> String {
        let Some(ends) = self.interval() else { return "exact".into() };
        let noise = if self.is_noise() { "within noise, " } else { "" };
        format!("{noise}{}", ends.map(ratio_digits).join(" to "))
    }

    /// As a change, such as `+2.50%`.
    pub(crate) fn percent(self) -> String {
        match self.log.exp_m1() * 100.0 {
            0.0 => "0".into(),
            percent if percent.abs() < 0.005 => format!("{percent:+.0e}%"),
            percent => format!("{percent:+.2}%"),
        }
    }
}

/// `1,234,567`, or `1.23 ms ±2%`.
impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { value, interval } = *self;
        match interval {
            Some([low, high]) => write!(f, "{} ±{:.0}%", time(value), 50.0 * (high - low) / value),
            None => f.write_str(&ovir_report::grouped(value as u64)),
        }
    }
}

/// `0.875×`, after a `~` if it is within noise.
impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}×", if self.is_noise() { "~" } else { "" }, ratio_digits(self.value()))
    }
}

pub(crate) fn time(ms: f64) -> String {
    match ms {
        ..1e-3 => format!("{:.0} ns", ms * 1e6),
        ..1.0 => format!("{} µs", three_digits(ms * 1e3)),
        ..1e3 => format!("{} ms", three_digits(ms)),
        _ => format!("{} s", three_digits(ms / 1e3)),
    }
}

/// As many decimals on either side of 1, so that a column lines up.
fn ratio_digits(ratio: f64) -> String {
    if (0.1..10.0).contains(&ratio) { format!("{ratio:.3}") } else { three_digits(ratio) }
}

fn three_digits(number: f64) -> String {
    let decimals = (2.0 - number.log10().floor()).clamp(0.0, 9.0) as usize;
    format!("{number:.decimals$}")
}
