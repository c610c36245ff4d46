//! Horizontal bar charts in inline SVG: panels side by side, which share their rows.
//!
//! All text is monospaced, so its width is known without a browser. Each bar's figure stands in a
//! column at the panel's right, where no bar or other figure can cover it.

use crate::Escaped;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Sizes, in the units of the picture.
const WIDTH: f64 = 1200.0;
const CHARACTER: f64 = 7.4;
const BAR: f64 = 14.0;
const ROW_GAP: f64 = 6.0;
const HEAD: f64 = 46.0;
const GUTTER: f64 = 30.0;
/// A longer name of a row loses its middle.
const NAME_LIMIT: usize = 36;
/// A ratio beyond this runs off its axis, so that one outlier does not flatten the rest.
const RATIO_LIMIT: f64 = 20.0;
/// How many the style sheet has.
const COLORS: usize = 6;

pub struct Chart {
    pub rows: Vec<String>,
    /// Whether the last row sums up the others.
    pub has_total: bool,
    /// The name of each, and the number of its colour. Each row has a place for one bar of each.
    pub series: Vec<(String, usize)>,
    pub panels: Vec<Panel>,
    pub caption: String,
}

pub struct Panel {
    pub title: String,
    pub scale: Scale,
    pub bars: Vec<Bar>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// Logarithmic, with bars that start at 1.
    Ratio,
    /// With bars that start at 0, and this unit.
    Linear(&'static str),
}

#[derive(Default)]
pub struct Bar {
    pub row: usize,
    pub series: usize,
    pub value: f64,
    pub interval: Option<[f64; 2]>,
    pub is_hollow: bool,
    pub figure: String,
}

/// Takes the values of a panel to places.
struct Axis {
    scale: Scale,
    values: [f64; 2],
    places: [f64; 2],
}

impl Axis {
    fn new(panel: &Panel, places: [f64; 2]) -> Self {
        let (least, limits) = match panel.scale {
            Scale::Ratio => ([0.95, 1.05], [RATIO_LIMIT.recip(), RATIO_LIMIT]),
            Scale::Linear(_) => ([0.0, 0.0], [f64::MIN, f64::MAX]),
        };
        let values = panel.bars.iter().map(|bar| bar.value.clamp(limits[0], limits[1]));
        let [low, high] = values.fold(least, |[low, high], it| [it.min(low), it.max(high)]);
        Self { scale: panel.scale, values: [low, if low < high { high } else { 1.0 }], places }
    }

    fn origin(&self) -> f64 {
        if self.scale == Scale::Ratio { 1.0 } else { 0.0 }
    }

    fn place(&self, value: f64) -> f64 {
        let warp = |value: f64| if self.scale == Scale::Ratio { value.ln() } else { value };
        let ([low, high], [left, right]) = (self.values.map(warp), self.places);
        left + (right - left) * ((warp(value) - low) / (high - low)).clamp(0.0, 1.0)
    }

    /// Round values with their labels, the origin first, of which no two touch.
    fn ticks(&self) -> Vec<(f64, String)> {
        let [low, high] = self.values;
        let round = (-6..16).flat_map(|power| [1.0, 2.0, 5.0].map(|it| it * 10_f64.powi(power)));
        let step = round.clone().find(|step| step * 10.0 >= high - low).unwrap_or(high - low);
        let steps = (1..=10).flat_map(|n| [-n, n]).map(|n| self.origin() + f64::from(n) * step);
        let is_wide = self.scale == Scale::Ratio && high / low > 4.0;
        let values: Vec<_> = if is_wide { round.collect() } else { steps.collect() };
        let mut ticks = Vec::<(f64, String)>::new();
        for value in [self.origin()].into_iter().chain(values) {
            let unit = if let Scale::Linear(unit) = self.scale { unit } else { "×" };
            let (place, label) = (self.place(value), format!("{}{unit}", value as f32));
            let is_clear = |(other, text): &(f64, String)| {
                (place - other).abs() > (width(&label) + width(text)) / 2.0 + CHARACTER
            };
            if (low..=high).contains(&value) && ticks.iter().all(is_clear) {
                ticks.push((place, label));
            }
        }
        ticks
    }
}

fn width(text: &str) -> f64 {
    text.width() as f64 * CHARACTER
}

fn shortened(name: &str) -> String {
    if name.width() <= NAME_LIMIT {
        return name.into();
    }
    let fitting = |chars: &mut dyn Iterator<Item = char>| {
        let widths = chars.scan(0, |sum, c| Some((*sum += c.width().unwrap_or(1), *sum).1));
        widths.take_while(|&sum| sum < NAME_LIMIT / 2).count()
    };
    let chars: Vec<_> = name.chars().collect();
    let (head, tail) = (fitting(&mut name.chars()), fitting(&mut name.chars().rev()));
    chars[..head].iter().chain(&['…']).chain(&chars[chars.len() - tail..]).collect()
}

impl Chart {
    /// A `figure` element, or nothing if there is no bar.
    pub fn html(&self) -> String {
        let panels: Vec<_> = self.panels.iter().filter(|panel| !panel.bars.is_empty()).collect();
        if panels.is_empty() {
            return String::new();
        }
        let names: Vec<_> = self.rows.iter().map(|name| shortened(name)).collect();
        let left = names.iter().map(|name| width(name)).fold(0.0, f64::max) + CHARACTER;
        let rows = self.rows.iter().zip(&names).enumerate();
        let mut svg: String =
            rows.map(|(row, (full, name))| self.row(row, full, name, left)).collect();
        let room = (WIDTH - left) / panels.len() as f64;
        for (index, panel) in panels.into_iter().enumerate() {
            let start = left + room * index as f64;
            svg += &self.panel(panel, start + GUTTER, start + room - CHARACTER);
        }
        let key = |(name, color): &(String, usize)| {
            format!("<span class=\"series{}\"><i></i>{}</span>", color % COLORS, Escaped(name))
        };
        let keys: String = self.series.iter().map(key).collect();
        format!(
            "<figure class=\"panel\" tabindex=\"0\"><p class=\"key\">{keys}</p>\n\
             <svg viewBox=\"0 0 {WIDTH} {}\" role=\"img\" aria-label=\"{caption}\">\n{svg}</svg>\n\
             <figcaption class=\"note\">{caption}</figcaption></figure>\n",
            self.top(self.rows.len()),
            caption = Escaped(&self.caption),
        )
    }

    fn top(&self, row: usize) -> f64 {
        HEAD + row as f64 * (BAR * self.series.len() as f64 + ROW_GAP)
    }

    fn is_total(&self, row: usize) -> bool {
        self.has_total && row + 1 == self.rows.len()
    }

    fn row(&self, row: usize, full: &str, name: &str, right: f64) -> String {
        let (top, bottom) = (self.top(row), self.top(row + 1));
        let class = if self.is_total(row) { "total" } else { ["even", "odd"][row % 2] };
        format!(
            "<g class=\"row {class}\"><title>{}</title>\
             <rect y=\"{top}\" width=\"{WIDTH}\" height=\"{}\" rx=\"3\"/>\
             <text x=\"{right:.1}\" y=\"{}\">{}</text></g>\n",
            Escaped(full),
            bottom - top,
            top.midpoint(bottom),
            Escaped(name),
        )
    }

    fn panel(&self, panel: &Panel, left: f64, right: f64) -> String {
        let figures = panel.bars.iter().map(|bar| width(&bar.figure)).fold(0.0, f64::max);
        let axis = Axis::new(panel, [left, right - figures - CHARACTER]);
        let (middle, title) = (left.midpoint(right), Escaped(&panel.title));
        let mut svg = format!("<text class=\"title\" x=\"{middle:.1}\" y=\"11\">{title}</text>\n");
        for (index, (x, label)) in axis.ticks().into_iter().enumerate() {
            svg += &format!(
                "<g class=\"{}\"><path d=\"M{x:.1} {HEAD}V{}\"/><text x=\"{x:.1}\" y=\"35\">{label}</text></g>\n",
                if index == 0 { "tick origin" } else { "tick" },
                self.top(self.rows.len()),
            );
        }
        svg.extend(panel.bars.iter().map(|bar| self.bar(bar, &axis, right)));
        svg
    }

    fn bar(&self, bar: &Bar, axis: &Axis, right: f64) -> String {
        let y = self.top(bar.row) + ROW_GAP / 2.0 + BAR * (bar.series as f64 + 0.5);
        let [from, to] = [axis.origin(), bar.value].map(|value| axis.place(value));
        let whisker = bar.interval.map(|ends| {
            let [low, high] = ends.map(|value| axis.place(value));
            format!("<path d=\"M{low:.1} {}v6m0 -3H{high:.1}m0 -3v6\"/>", y - 3.0)
        });
        format!(
            "<g class=\"bar series{}{}{}\"><rect x=\"{:.1}\" y=\"{}\" width=\"{:.1}\" height=\"{}\" rx=\"1.5\"/>\
             {}<text x=\"{right:.1}\" y=\"{y}\">{}</text></g>\n",
            self.series[bar.series].1 % COLORS,
            if bar.is_hollow { " hollow" } else { "" },
            if self.is_total(bar.row) { " total" } else { "" },
            from.min(to),
            y - BAR / 2.0 + 1.0,
            (to - from).abs(),
            BAR - 2.0,
            whisker.unwrap_or_default(),
            Escaped(&bar.figure),
        )
    }
}
