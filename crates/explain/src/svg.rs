//! Draws a snapshot: a dashed box for each class, its nodes side by side, and an arrow from each
//! node to the class of each operand.

use crate::layout::{Edge, Layout, lay_out};
use crate::snapshot::{Class, Enode, Snapshot};
use ovir_report::Escaped;

/// The advance of a character in the two sizes of type that the style sheet gives.
const LARGE: f64 = 9.1;
const SMALL: f64 = 6.7;
/// How many characters of a label are drawn. The tooltip has all of them.
const LABEL_LIMIT: usize = 26;
const PADDING: f64 = 8.0;
const NAMES_HEIGHT: f64 = 14.0;
const LAYER_GAP: f64 = 46.0;
const MARGIN: f64 = 16.0;

fn clip(text: &str) -> String {
    match text.char_indices().nth(LABEL_LIMIT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

fn text_width(text: &str, advance: f64) -> f64 {
    clip(text).chars().count() as f64 * advance
}

/// The measures of a class.
struct Frame {
    width: f64,
    height: f64,
    /// How far down the nodes start, and how high they are.
    inset: f64,
    node_height: f64,
    /// The middle of each node from that of the class, and its width.
    nodes: Vec<(f64, f64)>,
}

impl Frame {
    fn new(class: &Class) -> Self {
        let width = |node: &Enode| {
            let caption = node.rule.as_deref().map_or(0.0, |rule| text_width(rule, SMALL));
            (text_width(&node.label, LARGE).max(caption) + 2.0 * PADDING).max(36.0)
        };
        let row: f64 = class.nodes.iter().map(|node| width(node) + PADDING).sum::<f64>() - PADDING;
        let nodes = class.nodes.iter().map(width).scan(-row / 2.0, |left, width| {
            *left += width + PADDING;
            Some((*left - PADDING - width / 2.0, width))
        });
        let inset = PADDING + if class.names.is_empty() { 0.0 } else { NAMES_HEIGHT };
        let node_height =
            if class.nodes.iter().any(|node| node.rule.is_some()) { 42.0 } else { 30.0 };
        let width = row.max(text_width(&class.names.join(" "), SMALL)) + 2.0 * PADDING;
        Self {
            width,
            height: inset + node_height + PADDING,
            inset,
            node_height,
            nodes: nodes.collect(),
        }
    }

    /// Where the arrow for an operand leaves a node, from the middle of the class.
    fn port(&self, node: usize, operand: usize, operands: usize) -> f64 {
        let (middle, width) = self.nodes[node];
        middle + width.min(64.0) * ((operand as f64 + 0.5) / operands as f64 - 0.5)
    }
}

struct Drawing<'a> {
    snapshot: &'a Snapshot,
    frames: Vec<Frame>,
    edges: Vec<Edge>,
    layout: Layout,
    /// Where each layer starts and ends.
    bands: Vec<(f64, f64)>,
}

pub(crate) fn draw(snapshot: &Snapshot, description: &str) -> String {
    let frames: Vec<_> = snapshot.classes.iter().map(Frame::new).collect();
    // The two arrows of a commutative node start as one, and take their sides once they are laid out.
    let (mut edges, mut pairs) = (Vec::new(), Vec::new());
    for (from, class) in snapshot.classes.iter().enumerate() {
        for (index, node) in class.nodes.iter().enumerate() {
            let (first, port) =
                (edges.len(), |at| frames[from].port(index, at, node.children.len()));
            for (operand, child) in node.children.iter().enumerate() {
                edges.extend(child.filter(|&to| to != from).map(|to| Edge {
                    from,
                    port: port(operand),
                    to,
                }));
            }
            if node.is_commutative && edges.len() == first + 2 {
                pairs.push((first, [port(0), port(1)]));
                edges[first..].iter_mut().for_each(|edge| edge.port = frames[from].nodes[index].0);
            }
        }
    }
    let layout = lay_out(&frames.iter().map(|frame| frame.width).collect::<Vec<_>>(), &edges);
    for (first, mut ports) in pairs {
        let heading = |edge: usize| {
            layout.lanes[edge].first().copied().unwrap_or(layout.boxes[edges[edge].to].1)
        };
        if heading(first) > heading(first + 1) {
            ports.reverse();
        }
        [edges[first].port, edges[first + 1].port] = ports;
    }
    let mut bands = Vec::<(f64, f64)>::new();
    for layer in 0..layout.boxes.iter().map(|&(layer, _)| layer + 1).max().unwrap_or(0) {
        let own = frames.iter().zip(&layout.boxes).filter(|(_, place)| place.0 == layer);
        let top = bands.last().map_or(0.0, |(_, bottom)| bottom + LAYER_GAP);
        bands.push((top, top + own.map(|(frame, _)| frame.height).fold(0.0, f64::max)));
    }
    Drawing { snapshot, frames, edges, layout, bands }.svg(description)
}

impl Drawing<'_> {
    /// The middle of a class's top side.
    fn top(&self, class: usize) -> (f64, f64) {
        let (layer, x) = self.layout.boxes[class];
        (x, self.bands[layer].0)
    }

    fn svg(&self, description: &str) -> String {
        let width = self.layout.width + 2.0 * MARGIN;
        let height = self.bands.last().map_or(0.0, |band| band.1) + 3.0 * MARGIN;
        let (mut boxes, mut nodes, mut edges) = (String::new(), String::new(), 0..);
        for (index, (class, frame)) in self.snapshot.classes.iter().zip(&self.frames).enumerate() {
            let (x, y) = self.top(index);
            let left = x - frame.width / 2.0;
            boxes += &format!(
                r#"<g class="class"><title>{}</title><rect x="{left:.0}" y="{y:.0}" width="{:.0}" height="{:.0}" rx="10"/><text x="{:.0}" y="{:.0}">{}</text></g>"#,
                Escaped(&format!("{} : {}", class.names.join(" "), class.ty)),
                frame.width,
                frame.height,
                left + PADDING,
                y + NAMES_HEIGHT + 1.0,
                Escaped(&clip(&class.names.join(" "))),
            );
            nodes.extend((0..class.nodes.len()).map(|node| self.node(index, node, &mut edges)));
        }
        // A wide picture shrinks, but scrolls before its type is too small to read.
        format!(
            r#"<svg role="img" aria-label="{}" viewBox="-{MARGIN} -{MARGIN} {width:.0} {height:.0}" width="{width:.0}" style="min-width:{:.0}px">{boxes}{nodes}</svg>"#,
            Escaped(description),
            width * 0.6,
        )
    }

    /// A node with its arrows, which take the next numbers of `edges`.
    fn node(&self, class: usize, index: usize, edges: &mut impl Iterator<Item = usize>) -> String {
        let (node, frame) = (&self.snapshot.classes[class].nodes[index], &self.frames[class]);
        let ((class_x, class_y), (middle, width)) = (self.top(class), frame.nodes[index]);
        let (x, top, height) = (class_x + middle, class_y + frame.inset, frame.node_height);
        let marks = [(node.is_chosen, " chosen"), (node.is_fresh, " fresh")];
        let marks: String = marks.iter().filter(|mark| mark.0).map(|mark| mark.1).collect();
        let cost =
            node.cost.map_or("cannot be written".into(), |cost| format!("cost {}", cost.floor()));
        let maker = node.rule.as_ref().map(|rule| format!(", added by {rule}")).unwrap_or_default();
        let mut svg = format!(
            r#"<g class="node{marks}"><title>{}, {cost}{}</title>"#,
            Escaped(&node.label),
            Escaped(&maker)
        );
        for (operand, &child) in node.children.iter().enumerate() {
            let (x, y) = (class_x + frame.port(index, operand, node.children.len()), top + height);
            svg += &match child {
                None => format!(r#"<path class="cut" d="M{x:.0} {y:.0}v26"/>"#),
                Some(to) if to == class => {
                    let turn = if x < class_x + middle { -16.0 } else { 16.0 };
                    let path = format!("M{x:.0} {y:.0}v{PADDING}c0 24 {turn} 24 {turn} 6");
                    arrow(&path, (x + turn, y + PADDING), -1.0)
                }
                Some(_) => self.edge(edges.next().expect("they never end"), [top, y]),
            };
        }
        let baseline = top + if node.rule.is_some() { 19.0 } else { height / 2.0 + 5.0 };
        svg += &format!(
            r#"<rect x="{:.0}" y="{top:.0}" width="{width:.0}" height="{height:.0}" rx="6"/><text x="{x:.0}" y="{baseline:.0}">{}</text>"#,
            x - width / 2.0,
            Escaped(&clip(&node.label)),
        );
        if let Some(rule) = &node.rule {
            svg += &format!(
                r#"<text class="rule" x="{x:.0}" y="{:.0}">{}</text>"#,
                top + 34.0,
                Escaped(&clip(rule))
            );
        }
        svg + "</g>"
    }

    /// An arrow from the top or the bottom of a node, whichever faces its operand.
    fn edge(&self, index: usize, [top, bottom]: [f64; 2]) -> String {
        let Edge { from, port, to } = self.edges[index];
        let mut x = self.top(from).0 + port;
        let [first, last] = [from, to].map(|class| self.layout.boxes[class].0);
        let passed = first.min(last) + 1..;
        let mut stops: Vec<_> = self.layout.lanes[index].iter().copied().zip(passed).collect();
        let is_down = first < last;
        if !is_down {
            stops.reverse();
        }
        let end = self.arrival(index);
        stops.push((end, last));
        // Each band is entered on one side and left on the other.
        let sides = |layer: usize| {
            if is_down { self.bands[layer] } else { (self.bands[layer].1, self.bands[layer].0) }
        };
        let (mut path, mut layer) =
            (format!("M{x:.0} {:.0}", if is_down { bottom } else { top }), first);
        let sign = if is_down { 1.0 } else { -1.0 };
        for (next_x, next) in stops {
            let (start, finish) =
                (sides(layer).1, sides(next).0 - if next == last { 6.0 * sign } else { 0.0 });
            let middle = (start + finish) / 2.0;
            path += &format!(
                "V{start:.0}C{x:.0} {middle:.0} {next_x:.0} {middle:.0} {next_x:.0} {finish:.0}"
            );
            (x, layer) = (next_x, next);
        }
        let tip = self.top(to).1 + if is_down { 0.0 } else { self.frames[to].height };
        arrow(&format!("{path}V{:.0}", tip - 5.0 * sign), (end, tip), sign)
    }

    /// Where an edge meets its class. Those of one class are spread out in the order they come in.
    fn arrival(&self, index: usize) -> f64 {
        let approach = |index: usize| {
            let (edge, lanes) = (&self.edges[index], &self.layout.lanes[index]);
            (lanes.last().copied().unwrap_or(self.top(edge.from).0 + edge.port), index)
        };
        let to = self.edges[index].to;
        let rivals: Vec<_> =
            (0..self.edges.len()).filter(|&other| self.edges[other].to == to).collect();
        let rank = rivals.iter().filter(|&&other| approach(other) < approach(index)).count();
        let spread = (self.frames[to].width - 2.0 * PADDING).min(16.0 * rivals.len() as f64);
        self.top(to).0 + spread * ((rank as f64 + 0.5) / rivals.len() as f64 - 0.5)
    }
}

/// A line, and a head whose tip points down if `sign` is 1 and up if it is -1.
fn arrow(path: &str, (x, y): (f64, f64), sign: f64) -> String {
    format!(r#"<path d="{path}"/><path class="head" d="M{x:.0} {y:.0}l-3.5 {}h7z"/>"#, -7.0 * sign)
}
